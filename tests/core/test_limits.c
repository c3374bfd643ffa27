/* Each limit at and past its value, floods from the link, and a client that means harm. */
#include "suite.h"

enum {
    HOSTILE = 666,
    BURST = 16384, /* what docs/security.md promises each process, and then each second */
    RATE = 2000
};

/* Asks about a batch of peers from the first on, each time through a new handle. */
static void ask_in_bulk(uintptr_t process, uint32_t code, uint32_t flags, uint32_t first)
{
    static IBAT_LOOKUP lookups[IBAT_MAX_BATCH];
    static IBAT_PATH_LOOKUP paths[IBAT_MAX_BATCH];
    struct handle *handle = client_open(process);
    IBAT_LOOKUP lookup = {adapter_id(ib0), flags, .Source = ip(OWN_IP),
                          .Mac = {2, 2, 0xc9, 0, 0, 1}};
    struct request *request;

    for (uint32_t i = 0; i < IBAT_MAX_BATCH; i++) {
        lookup.Address = peer_ip(first + i);
        lookups[i] = lookup;
        paths[i] = (IBAT_PATH_LOOKUP){lookup.InterfaceId, flags,
                                      .Path.Record.DestinationGid = peer(first + i).Gid};
    }
    if (code == IOCTL_IBAT_LOOKUP)
        request = client_array(handle, code, lookups, IBAT_MAX_BATCH, sizeof(*lookups));
    else
        request = client_array(handle, code, paths, IBAT_MAX_BATCH, sizeof(*paths));
    assert_int_equal(request->status, CORE_OK);
    core_close(handle);
}

TEST(interfaces_and_addresses_fill_to_their_limits)
{
    static IBAT_ADDRESS addresses[IBAT_MAX_ADDRESSES + 1];
    struct adapter *extra;

    for (uint32_t port = 2; port <= IBAT_MAX_INTERFACES; port++) {
        IBAT_REGISTRATION *registration = adapter_add(port, 0xffff, 0, "")->registration;

        for (uint32_t i = 0; i < COUNT_OF(addresses); i++)
            addresses[i].Ip = peer_ip(port << 12 | i);
        assert_int_equal(core_provider.SetAddresses(registration, addresses, 1024), IBAT_OK);
        assert_int_equal(core_provider.SetAddresses(registration, addresses, 1025),
                         IBAT_OVER_LIMIT);
    }
    assert_in_range(kernel.bytes, 0, 64 * 256 * 1024);
    assert_int_equal(
        REPLY(client_hex(IOCTL_IBAT_GET_TOPOLOGY, "02000000", 8 << 20), IBAT_TOPOLOGY).AddressCount,
        2 + 255 * 1024);

    extra = adapter_describe(1, 0x8001, 0);
    assert_int_equal(adapter_register(extra), IBAT_OVER_LIMIT);
    adapter_halt(ib0);
    assert_int_equal(adapter_register(extra), IBAT_OK);
}

TEST(a_flood_of_peers_is_bounded_and_spares_those_in_use)
{
    uint64_t before = client_generation();
    size_t bytes;

    for (uint32_t n = 1; n <= IBAT_MAX_ENDPOINTS; n++) {
        adapter_hear(ib0, n, peer_ip(n), IBAT_CLAIM_UNASKED);
        if (n <= 100)
            owner_of(peer_ip(n));
    }
    bytes = kernel.bytes;
    assert_in_range(bytes, 0, 256 * IBAT_MAX_ENDPOINTS);
    assert_int_equal(client_statistics().Evictions, 0);

    for (uint32_t n = IBAT_MAX_ENDPOINTS + 1; n <= IBAT_MAX_ENDPOINTS + 20000; n++)
        adapter_hear(ib0, n, peer_ip(n), IBAT_CLAIM_UNASKED);
    assert_int_equal(kernel.bytes, bytes);
    assert_int_equal(client_generation(), before);
    for (uint32_t n = 1; n <= 200; n++)
        assert_int_equal(owner_of(peer_ip(n)), n <= 100 ? n : 0);
    assert_int_equal(owner_of(peer_ip(IBAT_MAX_ENDPOINTS + 1)), IBAT_MAX_ENDPOINTS + 1);

    rig_stop();
    assert_in_range(kernel_most_freed_in_one_hold(), 1, 4096); /* at most, the tables' buckets */
    rig_start();
}

/* The clock moves on, so that the client's budget keeps up. */
static void fetch_paths(uint32_t first, uint32_t last)
{
    for (unsigned answered = rig.query_count; first <= last; first += IBAT_MAX_BATCH) {
        system_wait(IBAT_MAX_BATCH * 1000 / RATE);
        ask_in_bulk(HOSTILE, IOCTL_IBAT_GET_PATHS, IBAT_PATH_QUERY, first);
        system_wait(0);
        while (answered < rig.query_count)
            adapter_answer(answered++, IBAT_SA_FOUND, 101);
    }
}

TEST(paths_are_bounded_and_those_in_use_are_spared)
{
    enum {
        LIMIT = IBAT_MAX_ENDPOINTS
    };
    uint64_t before = client_generation();
    size_t bytes;

    fetch_paths(1, IBAT_MAX_BATCH);
    assert_int_equal(client_path(rig.user, ib0, peer(1).Gid, 0).State, IBAT_PATH_FOUND);
    fetch_paths(IBAT_MAX_BATCH + 1, LIMIT);
    bytes = kernel.bytes;
    assert_in_range(bytes, 0, 192 * LIMIT);
    assert_int_equal(client_statistics().Paths, LIMIT);
    assert_int_equal(client_statistics().Evictions, 0);

    fetch_paths(LIMIT + 1, LIMIT + IBAT_MAX_BATCH);
    assert_int_equal(kernel.bytes, bytes);
    assert_int_equal(client_generation(), before);
    assert_int_equal(client_path(rig.user, ib0, peer(1).Gid, 0).State, IBAT_PATH_FOUND);
    assert_int_equal(client_path(rig.user, ib0, peer(2).Gid, 0).State, IBAT_PATH_UNKNOWN);
    assert_int_equal(client_path(rig.user, ib0, peer(LIMIT + 1).Gid, 0).State, IBAT_PATH_FOUND);
}

TEST(a_flood_of_disputes_is_not_amplified_without_bound)
{
    for (uint32_t n = 1; n <= 2 * BURST; n++) {
        adapter_hear(ib0, 1, peer_ip(n), IBAT_CLAIM_REPLY);
        adapter_hear(ib0, 2, peer_ip(n), IBAT_CLAIM_REPLY);
    }
    system_wait(1000);
    assert_int_equal(rig.solicitations, 2 * BURST);
}

TEST(thousands_of_handles_share_one_quota_of_pending_requests)
{
    uint64_t generation = client_generation();
    struct request *last = NULL;

    for (unsigned i = 0; i < 4000; i++) {
        struct request *wait = client_wait(client_open(HOSTILE), generation, 1);

        assert_int_equal(wait->status, i < 1024 ? CORE_PENDING : CORE_OVER_LIMIT);
        last = wait->done ? last : wait;
    }
    assert_int_equal(client_query_path(client_open(HOSTILE), OWN_IP, "10.0.0.1")->status,
                     CORE_OVER_LIMIT);
    assert_int_equal(client_query_path(rig.user, OWN_IP, "10.0.0.1")->status, CORE_PENDING);
    request_cancel(last);
    assert_int_equal(client_wait(client_open(HOSTILE), generation, 1)->status, CORE_PENDING);
}

static struct request *query_with_room(uintptr_t process, size_t room)
{
    struct bytes input = hex("06000000 0200 0000 c0000201");
    struct request *query;

    memcpy(input.data + 32, hex("0200 0000 0a000001").data, 8);
    query = request_create(client_open(process), IOCTL_IBAT_QUERY_PATH, input.data, 60, 64);
    query->call.output_length = room; /* it never gets an answer to write */
    list_append(&rig.requests, &query->link);
    return request_start(query);
}

/* Windows holds a buffer of the caller's size in non-paged pool for as long as a request pends. */
TEST(a_large_buffer_takes_more_of_the_quota)
{
    const size_t share = 64 << 20;
    struct request *whole = query_with_room(HOSTILE, share);

    assert_int_equal(whole->status, CORE_PENDING);
    assert_int_equal(query_with_room(HOSTILE, 64)->status, CORE_OVER_LIMIT);
    request_cancel(whole);
    assert_int_equal(query_with_room(HOSTILE, share + 1)->status, CORE_OVER_LIMIT);
    assert_int_equal(query_with_room(HOSTILE, UINT32_MAX)->status, CORE_OVER_LIMIT);
    for (unsigned i = 0; i <= 16; i++)
        assert_int_equal(query_with_room(HOSTILE + i, share)->status,
                         i < 16 ? CORE_PENDING : CORE_OVER_LIMIT);
}

TEST(the_machine_has_a_quota_too)
{
    uint64_t generation = client_generation();

    for (unsigned i = 0; i <= IBAT_MAX_PENDING; i++)
        assert_int_equal(client_wait(client_open(100 + i / 512), generation, 1)->status,
                         i < IBAT_MAX_PENDING ? CORE_PENDING : CORE_OVER_LIMIT);
    core_provider.SetState(ib0->registration, &(IBAT_INTERFACE_STATE){0});
    core_provider.Deliver();
    assert_int_equal(host.open_requests, IBAT_MAX_PENDING); /* none completes at DISPATCH_LEVEL */
    system_wait(0);
    assert_int_equal(host.open_requests, 0);
}

TEST(one_client_cannot_flood_the_link_even_by_reopening)
{
    size_t idle = kernel.blocks;

    for (uint32_t i = 0; i < 40; i++) {
        ask_in_bulk(HOSTILE, IOCTL_IBAT_LOOKUP, IBAT_LOOKUP_SOLICIT, 1 + i * IBAT_MAX_BATCH);
        system_wait(25);
    }
    assert_in_range(rig.solicitations, BURST, BURST + RATE);
    assert_true(client_lookup(ib0, ip("192.0.2.2"), IBAT_LOOKUP_SOLICIT, NULL).Found &
                IBAT_FOUND_SOLICITED);
    system_wait(10000);
    assert_int_equal(kernel.blocks - client_statistics().Neighbours - idle,
                     (client_statistics().Neighbours - 1) / 256); /* the buckets, and no client */
}

TEST(retries_leave_room_for_first_questions_and_a_large_request_for_a_small_one)
{
    for (uint32_t i = 0; i < 40; i++)
        ask_in_bulk(1, IOCTL_IBAT_LOOKUP, IBAT_LOOKUP_SOLICIT | (i < 20 ? IBAT_LOOKUP_RETRY : 0),
                    1 + i * IBAT_MAX_BATCH);
    assert_int_equal(client_statistics().Neighbours, BURST);
    assert_int_equal(client_statistics().Throttled, 40 * IBAT_MAX_BATCH - BURST);
    assert_true(client_lookup(ib0, ip("192.0.2.2"), IBAT_LOOKUP_SOLICIT, NULL).Found &
                IBAT_FOUND_SOLICITED);
    system_wait(0);
    assert_in_range(ip_v4_value(&rig.solicited) & 0xffffff, 1,
                    20 * IBAT_MAX_BATCH); /* a retry went last */
}

TEST(nor_can_many_clients)
{
    for (uint32_t i = 0; i < 80; i++)
        ask_in_bulk(100 + i, IOCTL_IBAT_LOOKUP, IBAT_LOOKUP_SOLICIT, 1 + i * IBAT_MAX_BATCH);
    system_wait(0);
    assert_int_equal(rig.solicitations, 4 * BURST);
}

TEST(one_client_cannot_fill_the_neighbour_table_by_asking)
{
    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    for (uint32_t i = 0; i < 40; i++)
        ask_in_bulk(HOSTILE, IOCTL_IBAT_LOOKUP, IBAT_LOOKUP_MAC, 1 + i * IBAT_MAX_BATCH);
    assert_int_equal(client_statistics().Neighbours, 1 + BURST);
}

TEST(one_client_cannot_flood_the_sa)
{
    unsigned answered = 0;

    for (uint32_t i = 0; i < 40; i++) {
        ask_in_bulk(HOSTILE, IOCTL_IBAT_GET_PATHS, IBAT_PATH_REFRESH, 1);
        system_wait(25);
        while (answered < rig.query_count)
            adapter_answer(answered++, IBAT_SA_FOUND, 101);
    }
    assert_in_range(rig.query_count, BURST, BURST + RATE);
    assert_int_equal(client_statistics().SaMostInFlight, 8);
}

TEST(nor_keep_another_waiting_behind_all_its_queries)
{
    struct request *query;
    unsigned answered = 0;

    for (uint32_t i = 0; i < 16; i++)
        ask_in_bulk(HOSTILE, IOCTL_IBAT_GET_PATHS, IBAT_PATH_QUERY, 100 + i * IBAT_MAX_BATCH);
    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    query = client_query_path(rig.user, OWN_IP, "10.0.0.1");
    system_wait(0);
    while (!query->done)
        adapter_answer(answered++, IBAT_SA_FOUND, 101);
    assert_int_equal(query->status, CORE_OK);
    assert_in_range(answered, 1, IBAT_DEFAULT_SA_LIMIT + 2);
}

/* Others keep the queries wanted, and a silent SA keeps most of them waiting for their turn. */
TEST(a_client_may_leave_long_before_its_queries_are_sent)
{
    ask_in_bulk(HOSTILE, IOCTL_IBAT_GET_PATHS, IBAT_PATH_QUERY, 1);
    for (unsigned ms = 0; ms < 20000; ms += 500) {
        system_wait(500);
        ask_in_bulk(3, IOCTL_IBAT_GET_PATHS, 0, 1);
    }
    assert_in_range(client_statistics().Paths, 1000, IBAT_MAX_BATCH);
    system_wait(20000);
    assert_int_equal(client_statistics().SaInFlight, 0);
}

int run_limits(void)
{
    const struct CMUnitTest limits[] = {
        CASE(interfaces_and_addresses_fill_to_their_limits),
        CASE(a_flood_of_peers_is_bounded_and_spares_those_in_use),
        CASE(paths_are_bounded_and_those_in_use_are_spared),
        CASE(a_flood_of_disputes_is_not_amplified_without_bound),
        CASE(thousands_of_handles_share_one_quota_of_pending_requests),
        CASE(a_large_buffer_takes_more_of_the_quota),
        CASE(the_machine_has_a_quota_too),
        CASE(one_client_cannot_flood_the_link_even_by_reopening),
        CASE(retries_leave_room_for_first_questions_and_a_large_request_for_a_small_one),
        CASE(nor_can_many_clients),
        CASE(one_client_cannot_fill_the_neighbour_table_by_asking),
        CASE(one_client_cannot_flood_the_sa),
        CASE(nor_keep_another_waiting_behind_all_its_queries),
        CASE(a_client_may_leave_long_before_its_queries_are_sent),
    };

    return cmocka_run_group_tests(limits, NULL, NULL);
}
