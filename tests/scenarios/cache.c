/* What a repeated lookup does not do, and what makes it work again. */
#include "imports.h"

enum {
    REPEATS = 10000,
    AGE_LIMIT_MS = 40
};

static void repeat_each_form(const struct library *library, const IBAT_PEER *peer, int times)
{
    const struct sockaddr *source = (const struct sockaddr *)&peer->Source;
    const struct sockaddr *destination = (const struct sockaddr *)&peer->Destination;
    IBAT_RESULT result = {.Size = sizeof(result)};

    while (times--) {
        assert_status(library->resolve(source, destination, &result.SourceGid,
                                       &result.DestinationGid, &result.PKey),
                      S_OK);
        assert_status(
            library->resolve_ex(source, destination, OPTIONS(.Flags = IBAT_WANT_PATH), &result),
            S_OK);
    }
}

SCENARIO(a_warm_lookup_calls_nothing_in_windows)
{
    const IBAT_PEER peers[] = {{address(A1), address(B1)},
                               {address("0.0.0.0"), address(BEYOND_ROCE_GATEWAY)},
                               {address(A1), address("127.0.0.1")},
                               {address(A1_V6), address(B1_V6)}};
    size_t count = COUNT_OF(peers) - posing_as(STANDIN_SERVER_2003);
    struct library fresh = library_load();
    const char *busiest;
    unsigned calls;

    mute_stack_notifications();
    for (size_t i = 0; i < count; i++)
        repeat_each_form(&fresh, &peers[i], 1);
    library_count_calls(&fresh);
    for (size_t i = 0; i < count; i++)
        repeat_each_form(&fresh, &peers[i], REPEATS);

    /* The DLL's own threads may still be winding down, hence the few calls allowed. */
    busiest = library_busiest_import(" GetTickCount memcmp memcpy memset ", &calls);
    if (calls > REPEATS / 100)
        fail_msg("%u calls to %s", calls, busiest);
    library_lookup(&fresh, A1, B1, OPTIONS(.Trace = &(IBAT_TRACE){0}));
    library_busiest_import(" GetTickCount memcmp memcpy memset ", &calls);
    assert_int_not_equal(calls, 0);
}

static _Atomic DWORD requests; /* to the driver, about peers */

static BOOL WINAPI watch_requests(HANDLE device, DWORD code, void *input, DWORD input_size,
                                  void *output, DWORD room, DWORD *size, OVERLAPPED *overlapped)
{
    requests += code == IOCTL_IBAT_LOOKUP || code == IOCTL_IBAT_RESOLVE;
    return DeviceIoControl(device, code, input, input_size, output, room, size, overlapped);
}

static struct library watched_library(void)
{
    struct library library = library_load();

    mute_stack_notifications();
    assert_true(library_replace(&library, "DeviceIoControl", (any_function)watch_requests));
    return library;
}

static DWORD requests_for(const struct library *library, const char *destination)
{
    requests = 0;
    assert_status(library_lookup(library, A1, destination, NULL).Status, S_OK);
    return requests;
}

SCENARIO(learning_a_peer_is_no_change)
{
    struct peer known = peer_new(&link_a1, "");
    struct peer stranger = peer_new(&link_a1, "");
    struct library library = watched_library();
    UINT64 generation = driver_generation();

    requests_for(&library, known.ip);
    assert_int_not_equal(requests_for(&library, stranger.ip), 0);
    assert_int_equal(driver_generation(), generation);
    assert_int_equal(requests_for(&library, known.ip), 0);
}

SCENARIO(one_failover_leaves_the_other_peers_cached)
{
    struct peer peer = peer_new(&link_a1, "");
    struct library library = watched_library();

    requests_for(&library, B1);
    requests_for(&library, peer.ip);
    peer_move(&peer, "");
    AWAIT(requests_for(&library, peer.ip));
    assert_int_equal(requests_for(&library, B1), 0);
}

SCENARIO(a_new_process_asks_no_peer_that_the_machine_knows)
{
    struct peer peer = peer_new(&link_a1, "");
    struct library fresh = library_load();

    assert_resolves(resolve_with(A1, peer.ip, .Tries = 1), A1_GID, peer.gid);
    assert_resolves(library_lookup(&fresh, A1, peer.ip, NULL), A1_GID, peer.gid);
    assert_int_equal(times_asked(peer.ip), 1);
}

SCENARIO(what_the_hooks_cannot_see_shows_after_the_age_limit)
{
    struct peer peer = peer_new(&link_a1, "");

    scenario_configure(AGE_LIMIT_MS, 0);
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    stack_set_neighbour(&peer, "02:02:c9:00:02:01", "permanent");
    Sleep(2 * AGE_LIMIT_MS);
    assert_resolves(resolve(A1, peer.ip), A1_GID, B1_GID);
    lab_do("ip route add %s via 192.0.2.254", peer.ip);
    Sleep(2 * AGE_LIMIT_MS);
    assert_fails(resolve(A1, peer.ip), IBAT_E_NO_ROUTE, IBAT_REASON_IP_GATEWAY);
}

SCENARIO(each_source_and_option_has_its_own_entry)
{
    for (int cold_then_warm = 0; cold_then_warm < 2; cold_then_warm++) {
        assert_int_equal(resolve(A1, "224.0.0.1").PKey, 0xffff);
        assert_int_equal(resolve(A1_SECOND_PARTITION, "224.0.0.1").PKey, htons(0x8001));
        assert_true(resolve_with(A1, B1, .Flags = IBAT_WANT_PATH).HasPath);
        assert_int_equal(resolve_with(ETH0, ETH0, .GidType = IBAT_GID_ROCE_V1).GidIndex, 2);
        assert_int_equal(resolve(ETH0, ETH0).GidIndex, 3);
    }
}
