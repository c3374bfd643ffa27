/* The DLL against the corners of IP Helper's contract, which only the stand-in has. */
#include "imports.h"

#define OTHER_MAC "02:02:c9:00:02:01"

/* Shows this entry for a peer on eth0, with the first bytes of OTHER_MAC. */
static void override(const struct peer *peer, NL_NEIGHBOR_STATE state, ULONG length)
{
    standin->state->neighbour = (MIB_IPNET_ROW2){.Address = address(peer->ip),
                                                 .InterfaceIndex = interface_index("eth0"),
                                                 .PhysicalAddress = {2, 2, 0xc9, 0, 2, 1},
                                                 .PhysicalAddressLength = length,
                                                 .State = state};
}

SCENARIO(a_cold_peer_is_asked_by_the_best_call_that_the_system_has)
{
    struct peer peer = peer_absent(&link_spare_ib);
    bool calls = !posing_as(STANDIN_SERVER_2003); /* whose SendARP fills no entry */
    IBAT_TRACE trace;

    local_add(SPARE_IB "solicit=no");
    peer_set(&peer, "");
    assert_resolves(resolve_with(SPARE, peer.ip, .Tries = 1, .Trace = &trace), SPARE_GID, peer.gid);
    assert_int_equal(times_asked(peer.ip), 1);
    if (standin) {
        assert_int_equal(trace.AskedVia, calls ? IBAT_VIA_RESOLVE_ENTRY2 : IBAT_VIA_NOBODY);
        assert_int_equal(standin->state->calls[STANDIN_RESOLVE], calls);
        assert_int_equal(standin->state->usable_flushed, 0);
    }
}

SCENARIO(send_arp_follows_a_datagram_that_has_brought_nothing)
{
    struct peer peer = peer_absent(&link_spare_ib);
    struct call *call;

    need(posing_as(STANDIN_SERVER_2003), "later systems have ResolveIpNetEntry2");
    local_add(SPARE_IB "solicit=no");
    call = call_start(SPARE, peer.ip, OPTIONS(.TimeoutMs = INFINITE));
    AWAIT(standin->state->calls[STANDIN_RESOLVE]);
    peer_set(&peer, "");
    assert_resolves(call_finish(call), SPARE_GID, peer.gid);
}

static IBAT_VIA via_of_known(const struct peer *peer)
{
    IBAT_TRACE trace;

    assert_mac(resolve_with(ETH0, peer->ip, .Trace = &trace).DestinationMac, OTHER_MAC);
    return trace.Via;
}

SCENARIO(a_known_peer_is_read_by_the_best_call_that_the_system_has)
{
    struct peer peer = peer_absent(&link_eth0);
    IBAT_VIA best = posing_as(STANDIN_SERVER_2003) ? IBAT_VIA_NET_TABLE : IBAT_VIA_NET_ENTRY2;

    stack_set_neighbour(&peer, OTHER_MAC, "permanent");
    /* On a busy machine one call may be too slow, and the table is read instead. */
    AWAIT(via_of_known(&peer) == (standin ? best : IBAT_VIA_NET_TABLE2));
}

SCENARIO(the_mac_is_taken_in_each_usable_state)
{
    struct peer peer = peer_absent(&link_eth0);

    need_standin();
    for (NL_NEIGHBOR_STATE usable = NlnsProbe; usable <= NlnsPermanent; usable++) {
        override(&peer, usable, IBAT_MAC_LEN);
        via_of_known(&peer);
    }
    assert_int_equal(standin->state->calls[STANDIN_RESOLVE], 0);
}

SCENARIO(the_mac_left_in_an_unusable_entry_is_not_taken)
{
    need_new_ip_helper();
    for (NL_NEIGHBOR_STATE unusable = NlnsUnreachable; unusable <= NlnsIncomplete; unusable++) {
        struct peer peer = peer_new(&link_eth0, "");

        override(&peer, unusable, IBAT_MAC_LEN);
        assert_mac(resolve(ETH0, peer.ip).DestinationMac, peer.mac);
        standin->reset();
    }
}

SCENARIO(a_link_address_that_is_not_six_bytes_is_unexpected)
{
    static const ULONG lengths[] = {4, 8, 20};
    struct peer peer = peer_absent(&link_eth0);

    need_standin();
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        override(&peer, NlnsReachable, lengths[i]);
        assert_fails(resolve(ETH0, peer.ip), E_UNEXPECTED, IBAT_REASON_BAD_LINK_ADDRESS);
    }
}

SCENARIO(a_deadline_holds_while_the_blocking_call_does_not_return)
{
    struct peer nobody = peer_absent(&link_eth0);

    need_new_ip_helper();
    standin->hold(1U << STANDIN_RESOLVE, STANDIN_ON_ENTRY);
    call_start(ETH0, nobody.ip, OPTIONS(.TimeoutMs = INFINITE, .Tries = 1000));
    AWAIT(standin->state->held == 1);
    assert_fails(resolve_with(ETH0, nobody.ip, .TimeoutMs = 10 * BRIEF_MS), IBAT_E_NO_ANSWER,
                 IBAT_REASON_NO_ANSWER);
}

SCENARIO(a_lookup_ends_while_reading_one_entry_does_not)
{
    struct peer peer = peer_new(&link_eth0, "");

    need_new_ip_helper();
    standin->state->miss_blocks_ms = 2 * WATCHDOG_MS;
    assert_mac(call_finish(call_on_thread(IbatResolveEx, ETH0, peer.ip)).DestinationMac, peer.mac);
}

SCENARIO(a_resolution_restarted_by_another_caller_still_succeeds)
{
    struct peer peer = peer_absent(&link_eth0);
    MIB_IPNET_ROW2 row = {.Address = address(peer.ip), .InterfaceIndex = interface_index("eth0")};
    struct call *call;

    need(posing_as(STANDIN_WINDOWS_7), "no other Windows restarts a resolution");
    call = call_start(ETH0, peer.ip, OPTIONS(.Tries = 1));
    AWAIT(times_asked(peer.ip));
    peer_set(&peer, "");
    assert_int_equal(IP_HELPER(ResolveIpNetEntry2)(&row, NULL), NO_ERROR);
    assert_mac(call_finish(call).DestinationMac, peer.mac);
}

SCENARIO(tables_that_outgrow_the_buffer_are_read_again)
{
    need_standin();
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
    forget_everything();
    standin->state->growths = 2;
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
}

SCENARIO(a_table_that_never_stops_growing_is_given_up)
{
    IBAT_RESULT result;

    need(posing_as(STANDIN_SERVER_2003), "only Server 2003's tables go in the caller's buffer");
    standin->state->growths = INT_MAX;
    forget_everything();
    result = resolve_with(A1, B1, .TimeoutMs = BRIEF_MS);
    assert_true(FAILED(result.Status));
    standin->state->growths = 0;
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
}

SCENARIO(tentative_and_duplicate_addresses_are_no_sources)
{
    static const NL_DAD_STATE unfit[] = {IpDadStateTentative, IpDadStateDuplicate};

    need_new_ip_helper();
    at_end("true"); /* so that the next scenario starts from a flush */
    standin->state->address = address(A2);
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        standin->state->address_state = unfit[i];
        forget_everything();
        assert_fails(resolve(A2, B2), IBAT_E_NOT_RDMA, IBAT_REASON_TENTATIVE_SOURCE);
        assert_status(resolve(NULL, B2).Status, IBAT_E_NOT_RDMA);
    }
    standin->state->address_state = IpDadStateDeprecated;
    forget_everything();
    assert_resolves(resolve(A2, B2), A2_GID, B2_GID);
}

static void assert_best_source(const char *destination, const char *expected)
{
    SOCKADDR_INET source;

    forget_everything();
    assert_status(IbatBestLocalAddress(SOCKADDR_OF(destination), &source), S_OK);
    assert_address(&source, expected);
}

SCENARIO(an_interface_s_metric_adds_to_its_routes)
{
    need_standin();
    at_end("ip route flush 198.19.3.0/24");
    lab_do(
        "ip route add 198.19.3.0/24 dev a1 metric 5; ip route add 198.19.3.0/24 dev a2 metric 9");
    assert_best_source("198.19.3.3", A1);
    standin->state->slow_interface = interface_index("a1");
    standin->state->slow_metric = 20;
    assert_best_source("198.19.3.3", A2);
}

SCENARIO(a_disconnected_interface_s_route_loses_even_to_a_shorter_one)
{
    need_new_ip_helper();
    at_end("ip route flush root 198.19.3.0/24");
    lab_do("ip route add 198.19.3.0/24 dev a1; ip route add 198.19.3.0/25 dev a2");
    standin->state->unplugged_interface = interface_index("a2");
    assert_best_source("198.19.3.3", A1);
    assert_best_source(B2, A2);
}

SCENARIO(what_the_route_table_hides_still_counts)
{
    need_new_ip_helper();
    at_end("ip route flush exact 0/0");
    lab_do("ip route add default via 192.0.2.254 metric 5; ip route add default via " ROCE_GATEWAY
           " metric 9");
    assert_best_source(NO_ROUTE_TO, A1);
    standin->state->dead_gateway = address("192.0.2.254");
    assert_best_source(NO_ROUTE_TO, ETH0);
    standin->state->dead_gateway = address(NULL);
    standin->state->no_default_routes_interface = interface_index("a1");
    assert_best_source(NO_ROUTE_TO, ETH0);
    assert_fails(resolve(A1, NO_ROUTE_TO), IBAT_E_NO_ROUTE, IBAT_REASON_NO_ROUTE);
}

SCENARIO(an_interface_that_cannot_be_read_has_the_worst_routes)
{
    need_new_ip_helper();
    at_end("ip route flush 198.19.3.0/24");
    lab_do(
        "ip route add 198.19.3.0/24 dev a1 metric 5; ip route add 198.19.3.0/24 dev a2 metric 9");
    standin->state->unreadable_interface = interface_index("a1");
    assert_best_source("198.19.3.3", A2);
}

SCENARIO(a_route_change_shows_at_its_notification)
{
    need_new_ip_helper();
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
    at_end("ip route del " B1);
    lab_do("ip route add " B1 " via 192.0.2.254");
    await_change(IBAT_CHANGE_ROUTES, NULL);
    assert_fails(resolve(A1, B1), IBAT_E_NO_ROUTE, IBAT_REASON_IP_GATEWAY);
}

SCENARIO(routes_read_just_before_a_change_are_not_kept)
{
    struct call *call;

    need_new_ip_helper();
    at_end("ip route del " B1);
    forget_everything();
    standin->hold(1U << STANDIN_READ_ROUTES, STANDIN_ON_RETURN);
    call = call_on_thread(IbatResolveEx, A1, B1);
    AWAIT(standin->state->held);
    lab_do("ip route add " B1 " via 192.0.2.254");
    standin->settle();
    standin->release();
    call_finish(call);
    await_change(IBAT_CHANGE_ROUTES, NULL);
    assert_fails(resolve(A1, B1), IBAT_E_NO_ROUTE, IBAT_REASON_IP_GATEWAY);
}
