/* IbatResolveBatch. */
#include "scenario.h"

enum {
    JOB = 200
};

static IBAT_PEER peers[JOB];
static IBAT_RESULT results[JOB];

/* A job's nodes are 198.18.BLOCK.1 and up. */
static void address_job(unsigned block)
{
    char text[TEXT_SIZE];

    for (unsigned i = 0; i < JOB; i++) {
        snprintf(text, sizeof(text), "198.18.%u.%u", block, i + 1);
        peers[i] = (IBAT_PEER){.Source = address(i % 2 ? A2 : NULL), .Destination = address(text)};
    }
    memset(results, 0, sizeof(results));
    results[0].Size = sizeof(*results);
}

SCENARIO(a_cold_job_resolves_with_few_blocking_calls_and_shared_reads)
{
    UINT64 ioctls;
    char expected[TEXT_SIZE];

    lab_do("lab set 'peer a2 guid=0002c90300810001 ip=198.18.1.1 count=%d'", JOB);
    address_job(1);
    ioctls = driver_statistics().Ioctls;
    assert_status(IbatResolveBatch(peers, JOB, NULL, results), S_OK);
    assert_in_range(driver_statistics().Ioctls - ioctls, 1, JOB / 2);
    for (unsigned i = 0; i < JOB; i++) {
        snprintf(expected, sizeof(expected), "fe80::2:c903:81:%x", i + 1);
        assert_resolves(results[i], A2_GID, expected);
    }
    if (standin) {
        _Atomic int *calls = standin->state->calls;

        assert_in_range(standin->state->most_resolving, 0, 4);
        assert_in_range(calls[STANDIN_READ_ENTRY] + calls[STANDIN_READ_NEIGHBOURS], 0, 1);
    }
}

/* Linux makes no entry for a reply that it did not ask for, so its neighbour table stays small. */
SCENARIO(a_job_may_need_more_solicitations_than_one_ioctl_holds)
{
    static IBAT_PEER nodes[IBAT_MAX_BATCH + JOB];
    static IBAT_RESULT found[COUNT_OF(nodes)];

    local_add("spare guid=0002c90300000501 ip=198.19.24.1/21");
    lab_do("lab set 'peer spare guid=0002c90300820000 ip=198.19.24.2 count=%zu'", COUNT_OF(nodes));
    for (ULONG i = 0; i < COUNT_OF(nodes); i++) {
        nodes[i].Destination.si_family = AF_INET;
        nodes[i].Destination.Ipv4.sin_addr.s_addr = htonl(0xc6131802 + i);
    }
    found[0].Size = sizeof(*found);
    assert_status(IbatResolveBatch(nodes, COUNT_OF(nodes), NULL, found), S_OK);
    for (ULONG i = 0; i < COUNT_OF(nodes); i++)
        assert_int_equal(tail_of(&found[i].DestinationGid, sizeof(IN6_ADDR)), 0x820000 + i);
}

NEUTRAL_SCENARIO(each_peer_has_its_own_result)
{
    struct peer cold = peer_new(&link_a1, "");
    const IBAT_PEER mixed[] = {
        {address(A1), address(cold.ip)},     {address(OFFICE), address(B1)},
        {address(A1), address(NO_ROUTE_TO)}, {address(A1), address(NULL)},
        {address(NULL), address(ROCE_PEER)}, {address(A1), address(cold.ip)}};

    results[0].Size = sizeof(*results);
    assert_status(IbatResolveBatch(mixed, COUNT_OF(mixed), NULL, results), S_FALSE);
    assert_resolves(results[0], A1_GID, cold.gid);
    assert_fails(results[1], IBAT_E_NOT_RDMA, IBAT_REASON_NOT_RDMA_SOURCE);
    assert_fails(results[2], IBAT_E_NO_ROUTE, IBAT_REASON_NO_ROUTE);
    assert_fails(results[3], E_INVALIDARG, IBAT_REASON_BAD_FAMILY);
    assert_resolves(results[4], ROCE_GID(ETH0), ROCE_GID(ROCE_PEER));
    assert_resolves(results[5], A1_GID, cold.gid);
}

SCENARIO(the_first_result_s_size_is_the_stride)
{
    const IBAT_PEER two[] = {{address(A1), address(B1)}, {address(A2), address(B2)}};
    struct {
        IBAT_RESULT known;
        UINT64 later[3];
    } larger[2] = {{.known.Size = sizeof(*larger)}};

    assert_status(IbatResolveBatch(two, 2, NULL, &larger[0].known), S_OK);
    assert_resolves(larger[0].known, A1_GID, B1_GID);
    assert_resolves(larger[1].known, A2_GID, B2_GID);
}

NEUTRAL_SCENARIO(a_batch_can_be_polled)
{
    struct peer cold = peer_absent(&link_a1);
    const IBAT_PEER two[] = {{address(A1), address(A1)}, {address(A1), address(cold.ip)}};
    const IBAT_OPTIONS *options = OPTIONS(.Flags = IBAT_NO_WAIT, .TimeoutMs = INFINITE);

    results[0].Size = sizeof(*results);
    AWAIT(IbatResolveBatch(two, 2, options, results) == S_FALSE && results[0].Status != E_PENDING);
    assert_resolves(results[0], A1_GID, A1_GID);
    assert_fails(results[1], E_PENDING, IBAT_REASON_PENDING);
    peer_set(&cold, "");
    AWAIT(IbatResolveBatch(two, 2, options, results) == S_OK);
    assert_resolves(results[1], A1_GID, cold.gid);
}

SCENARIO(a_batch_s_own_arguments_are_checked)
{
    address_job(7);
    assert_status(IbatResolveBatch(peers, 0, NULL, results), S_OK);
    assert_status(IbatResolveBatch(NULL, 1, NULL, results), E_POINTER);
    assert_status(IbatResolveBatch(peers, 1, NULL, NULL), E_POINTER);
    assert_status(IbatResolveBatch(peers, 1, &(IBAT_OPTIONS){0}, results), E_INVALIDARG);
    results[0].Size = 0;
    assert_status(IbatResolveBatch(peers, 1, NULL, results), E_INVALIDARG);
}
