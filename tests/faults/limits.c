/* The DLL at the stated limits. */
#include "imports.h"

SCENARIO(the_last_slot_of_a_gid_table_is_found)
{
    local_add(SPARE_ROCE "ip=" SPARE "/24 slot=254");
    assert_int_equal(resolve(SPARE, SPARE).GidIndex, IBAT_MAX_GIDS - 1);
}

static IBAT_PEER *peers;
static IBAT_RESULT *results;
static HRESULT batch_status;

static DWORD WINAPI resolve_the_most(void *unused)
{
    (void)unused;
    batch_status = IbatResolveBatch(peers, IBAT_MAX_PEERS, OPTIONS(.TimeoutMs = INFINITE), results);
    return 0;
}

SCENARIO(the_most_peers_resolve_and_one_more_is_refused)
{
    /* They share an address, so the link carries next to nothing. */
    struct peer peer = peer_absent(&link_eth0);
    struct peer one_more = peer_new(&link_a1, "");
    IBAT_PEER each = {address(ETH0), address(peer.ip)};
    HANDLE thread;

    peers = calloc(IBAT_MAX_PEERS + 1, sizeof(*peers));
    results = calloc(IBAT_MAX_PEERS + 1, sizeof(*results));
    if (!peers || !results)
        abort();
    for (size_t i = 0; i <= IBAT_MAX_PEERS; i++)
        peers[i] = each;
    results[0].Size = sizeof(*results);
    assert_status(IbatResolveBatch(peers, IBAT_MAX_PEERS + 1, NULL, results), IBAT_E_TOO_MANY);
    assert_int_equal(times_asked(peer.ip), 0);

    thread = CreateThread(NULL, 0, resolve_the_most, NULL, 0, NULL);
    AWAIT(times_asked(peer.ip));
    assert_fails(resolve_with(A1, one_more.ip, .Tries = 1), IBAT_E_TOO_MANY, IBAT_REASON_TOO_MANY);
    assert_resolves(resolve(A1, A2), A1_GID, A2_GID);
    stack_set_neighbour(&peer, peer.mac, "stale");
    join(thread);
    assert_status(batch_status, S_OK);
    assert_mac(results[IBAT_MAX_PEERS - 1].DestinationMac, peer.mac);
    assert_resolves(resolve(A1, one_more.ip), A1_GID, one_more.gid);
    free(peers);
    free(results);
}
