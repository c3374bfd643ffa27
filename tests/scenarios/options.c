/* IbatResolveEx: its options, its result, and other releases' sizes of both. */
#include "scenario.h"

NEUTRAL_SCENARIO(the_result_says_how_the_peer_is_reached)
{
    IBAT_RESULT result = resolve(NULL, B2);

    assert_resolves(result, A2_GID, B2_GID);
    assert_address(&result.Source, A2);
    assert_address(&result.Destination, B2);
    assert_address(&result.NextHop, B2);
    assert_int_equal(result.InterfaceIndex, interface_index("a2"));
    assert_int_equal(result.Port.CaGuid, guid(IB_CA_GUID));
    assert_int_equal(result.Port.PortGuid, guid(A2_GUID));
    assert_int_equal(result.Port.PortNum, 2);
    assert_int_equal(result.Port.PKey, 0xffff);
    assert_int_equal(result.LinkLayer, IBAT_LINK_INFINIBAND);
    assert_int_equal(result.GidType, IBAT_GID_INFINIBAND);
    assert_mac(result.SourceMac, "02:02:c9:00:01:02");
    assert_mac(result.DestinationMac, "02:02:c9:00:02:02");
    assert_int_equal(result.Vlan, IBAT_UNTAGGED);
    assert_int_equal(result.HasPath, !!(lab_driver() & VENDORS)); /* who name a peer by its path */
}

SCENARIO(an_all_zero_source_is_the_wildcard_in_each_call_with_options)
{
    IBAT_PEER peer = {.Destination = address(B2)};
    IBAT_RESULT result = {.Size = sizeof(result)};

    IbatResolveEx((SOCKADDR *)&peer.Source, (SOCKADDR *)&peer.Destination, NULL, &result);
    assert_resolves(result, A2_GID, B2_GID);
    IbatResolveBatch(&peer, 1, NULL, &result);
    assert_resolves(result, A2_GID, B2_GID);
}

SCENARIO(a_failure_shows_no_source_or_scope_that_was_not_decided)
{
    IBAT_RESULT result = resolve("fe80::a1%a1", "fe80::b%a2");

    assert_address(&result.Source, "fe80::a1");
    assert_address(&result.Destination, "fe80::b");
    assert_int_equal(resolve(NULL, NO_ROUTE_TO).Source.si_family, AF_UNSPEC);
}

SCENARIO_ON(HOOKS | NO_DRIVER, a_warm_result_equals_the_cold_one_in_every_byte)
{
    static const char *const destinations[] = {B1, A2, "192.0.2.255", BEYOND_ROCE_GATEWAY};
    IBAT_RESULT results[2];

    forget_everything();
    for (size_t i = 0; i < 2 * COUNT_OF(destinations); i++) {
        /* Only a port with hooks knows the broadcast group's path. */
        bool has_no_path =
            i % 2 && lab_driver() == NO_DRIVER && strstr(destinations[i / 2], ".255");

        for (int warm = 0; warm < 2; warm++) {
            memset(&results[warm], warm ? 0xaa : 0x55, sizeof(*results));
            results[warm].Size = sizeof(*results);
            assert_status(IbatResolveEx(NULL, SOCKADDR_OF(destinations[i / 2]),
                                        OPTIONS(.Flags = i % 2 ? IBAT_WANT_PATH : 0),
                                        &results[warm]),
                          has_no_path ? IBAT_E_NO_PATH : S_OK);
        }
        assert_memory_equal(&results[0], &results[1], sizeof(*results));
    }
}

SCENARIO(a_later_release_s_larger_structures_are_accepted)
{
    struct {
        IBAT_OPTIONS known;
        UINT64 later;
    } options = {.known.Size = sizeof(options)};
    struct {
        IBAT_RESULT known;
        UINT64 later;
    } result = {.known.Size = sizeof(result), .later = UINT64_MAX};

    assert_status(IbatResolveEx(NULL, SOCKADDR_OF(B1), &options.known, &result.known), S_OK);
    assert_gid(&result.known.DestinationGid, B1_GID);
    assert_int_equal(result.later, 0);

    /* An option that this release cannot honour must not be dropped in silence. */
    options.later = 1;
    assert_status(IbatResolveEx(NULL, SOCKADDR_OF(B1), &options.known, &result.known),
                  E_INVALIDARG);
}

SCENARIO(a_result_with_too_small_a_size_is_refused_and_untouched)
{
    IBAT_RESULT result;
    IBAT_RESULT before;

    memset(&result, 0x5a, sizeof(result));
    for (result.Size = 0; result.Size < 16; result.Size += 4) {
        before = result;
        assert_status(IbatResolveEx(NULL, SOCKADDR_OF(B1), NULL, &result), E_INVALIDARG);
        assert_memory_equal(&result, &before, sizeof(result));
    }
    assert_status(IbatResolveEx(NULL, SOCKADDR_OF(B1), NULL, NULL), E_POINTER);
}

SCENARIO(options_that_mean_nothing_are_refused)
{
    static const IBAT_OPTIONS bad[] = {{.Size = 0},
                                       {.Size = sizeof(*bad), .Flags = 0x80000000},
                                       {.Size = sizeof(*bad), .GidType = 9},
                                       {.Size = sizeof(*bad), .Reserved[5] = 1}};

    assert_resolves(resolve_with(A1, B1, .GidType = IBAT_GID_INFINIBAND), A1_GID, B1_GID);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(lookup(A1, B1, &bad[i]), E_INVALIDARG, IBAT_REASON_BAD_OPTIONS);
}

SCENARIO(no_wait_starts_the_work_and_a_later_call_has_the_outcome)
{
    struct peer peer = peer_new(&link_a1, "delay=50");
    IBAT_RESULT result = resolve_with(A1, peer.ip, .Flags = IBAT_NO_WAIT, .Tries = 1);

    assert_fails(result, E_PENDING, IBAT_REASON_PENDING);
    AWAIT(times_asked(peer.ip));
    AWAIT((result = resolve_with(A1, peer.ip, .Flags = IBAT_NO_WAIT, .Tries = 1)).Status !=
          E_PENDING);
    assert_resolves(result, A1_GID, peer.gid);
    assert_int_equal(times_asked(peer.ip), 1);
}

static void refresh_finds_a_quiet_move(const struct link *link, const char *source)
{
    struct peer peer = peer_new(link, "");
    struct peer before = peer;

    assert_mac(resolve(source, peer.ip).DestinationMac, peer.mac);
    peer_move(&peer, "announce=no");
    assert_mac(resolve(source, peer.ip).DestinationMac, before.mac);
    assert_mac(resolve_with(source, peer.ip, .Flags = IBAT_REFRESH).DestinationMac, peer.mac);
    assert_mac(resolve(source, peer.ip).DestinationMac, peer.mac);
}

NEUTRAL_SCENARIO(a_refresh_finds_a_peer_that_moved_without_a_word)
{
    refresh_finds_a_quiet_move(&link_a1, A1);
}

NEUTRAL_SCENARIO(a_refresh_finds_a_roce_peer_that_moved_without_a_word)
{
    need_new_ip_helper();
    refresh_finds_a_quiet_move(&link_eth0, ETH0);
}

NEUTRAL_SCENARIO(a_refresh_can_be_polled_and_never_gives_the_old_answer)
{
    const IBAT_OPTIONS *polling = OPTIONS(.Flags = IBAT_REFRESH | IBAT_NO_WAIT | IBAT_WANT_PATH);
    struct peer peer = peer_new(&link_a1, "");
    IBAT_RESULT result;

    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    peer_move(&peer, "announce=no");
    AWAIT((result = lookup(A1, peer.ip, polling)).Status != E_PENDING);
    assert_resolves(result, A1_GID, peer.gid);
    assert_true(result.HasPath);
}

NEUTRAL_SCENARIO(a_refresh_of_a_dead_peer_fails)
{
    struct peer peer = peer_new(&link_a1, "");

    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    peer_set(&peer, "loss=100");
    assert_fails(resolve_with(A1, peer.ip, .Flags = IBAT_REFRESH, .TimeoutMs = BRIEF_MS),
                 IBAT_E_NO_ANSWER, IBAT_REASON_NO_ANSWER);
}

NEUTRAL_SCENARIO(a_trace_shows_the_step_that_failed)
{
    static const struct {
        const char *source;
        const char *destination;
        IBAT_STEP step;
    } cases[] = {{OFFICE, B1, IBAT_STEP_SOURCE},
                 {A1, NO_ROUTE_TO, IBAT_STEP_ROUTE},
                 {A1, "192.0.2.9", IBAT_STEP_NEIGHBOUR},
                 {A1, A1, IBAT_STEP_COUNT}};
    IBAT_TRACE trace;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        resolve_with(cases[i].source, cases[i].destination, .TimeoutMs = BRIEF_MS, .Trace = &trace);
        assert_int_equal(trace.FailedStep, cases[i].step);
        assert_false(trace.Passed & 1U << cases[i].step);
        assert_int_equal(trace.Passed & 1U << IBAT_STEP_SOURCE, i > 0);
    }
}
