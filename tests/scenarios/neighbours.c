/* Finding an InfiniBand neighbour: who is asked, how often, and what holds nobody up. */
#include "scenario.h"

#define STRANGE_MAC "02:de:ad:00:00:01"

enum {
    EQUAL_REQUESTS = 32,
    SILENT_PEERS = 40,
    CALLS_FOR_FIRST_TRIES = 4,
    CALLS_FOR_RETRIES = 2
};

NEUTRAL_SCENARIO(a_usable_entry_is_neither_flushed_nor_asked_again)
{
    static const char *const states[] = {"reachable", "stale", "permanent"};
    struct peer peer = peer_absent(&link_eth0);

    for (size_t i = 0; i < COUNT_OF(states); i++) {
        stack_set_neighbour(&peer, peer.mac, states[i]);
        forget_everything();
        assert_mac(resolve(ETH0, peer.ip).DestinationMac, peer.mac);
    }
    assert_int_equal(times_asked(peer.ip), 0);
}

SCENARIO(a_peer_that_the_stack_has_evicted_is_known_from_the_hooks)
{
    struct peer peer = peer_new(&link_a1, "");
    IBAT_TRACE trace;

    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    lab_do("ip neigh flush to %s", peer.ip);
    assert_resolves(resolve_with(A1, peer.ip, .Trace = &trace), A1_GID, peer.gid);
    assert_int_equal(trace.Via, IBAT_VIA_DRIVER);
    assert_int_equal(trace.Tries, 0);
}

SCENARIO(an_entry_on_another_interface_does_not_count)
{
    struct peer peer = peer_new(&link_a1, "");

    lab_do("ip neigh replace %s dev a2 lladdr 02:02:c9:00:02:01 nud permanent", peer.ip);
    forget_everything();
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
}

SCENARIO(a_static_entry_wins_over_what_the_hooks_have_heard)
{
    struct peer peer = peer_new(&link_a1, "");

    stack_set_neighbour(&peer, "02:02:c9:00:02:01", "permanent");
    forget_everything();
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
    peer_move(&peer, "");
    assert_resolves(resolve(A1, peer.ip), A1_GID, B1_GID);
}

SCENARIO(equal_requests_share_one_resolution)
{
    struct peer peer = peer_new(&link_a1, "delay=100");
    struct call *calls[EQUAL_REQUESTS];

    for (size_t i = 0; i < EQUAL_REQUESTS; i++)
        calls[i] = call_start(i % 2 ? A1 : NULL, peer.ip, OPTIONS(.Tries = 1));
    for (size_t i = 0; i < EQUAL_REQUESTS; i++)
        assert_resolves(call_finish(calls[i]), A1_GID, peer.gid);
    assert_int_equal(times_asked(peer.ip), 1);
}

SCENARIO(silent_peers_delay_no_one_else)
{
    struct peer peer = peer_new(&link_eth0, "");
    struct call *silent[SILENT_PEERS];
    char nobody[TEXT_SIZE];
    /* Server 2003's first try is a datagram. */
    int calls = posing_as(STANDIN_SERVER_2003) ? CALLS_FOR_RETRIES : CALLS_FOR_FIRST_TRIES;

    local_add(SPARE_IB "solicit=no");
    /* Held, the blocking calls cannot make room by timing out. */
    if (standin)
        standin->hold(1U << STANDIN_RESOLVE, STANDIN_ON_ENTRY);
    for (size_t i = 0; i < SILENT_PEERS; i++) {
        snprintf(nobody, sizeof(nobody), "198.19.16.%zu", i + 2);
        silent[i] = call_start(SPARE, nobody, OPTIONS(.TimeoutMs = INFINITE));
        if (standin && (int)i < calls)
            AWAIT(standin->state->held > (int)i);
    }
    assert_mac(resolve(ETH0, peer.ip).DestinationMac, peer.mac);
    for (size_t i = 0; i < SILENT_PEERS; i++)
        assert_int_equal(silent[i]->completions, 0);
    if (standin)
        assert_int_equal(standin->state->most_resolving, calls);
}

NEUTRAL_SCENARIO(a_lost_reply_is_asked_for_again)
{
    struct peer peer = peer_new(&link_a1, "loss=100");
    struct call *call = call_start(A1, peer.ip, OPTIONS(.TimeoutMs = 10000, .Tries = 100));

    AWAIT(times_asked(peer.ip));
    peer_set(&peer, "");
    assert_resolves(call_finish(call), A1_GID, peer.gid);
}

SCENARIO(a_mac_unknown_to_the_hooks_is_asked_for_until_it_answers)
{
    struct peer peer = peer_absent(&link_a1);
    struct call *call;

    stack_set_neighbour(&peer, STRANGE_MAC, "reachable");
    forget_everything();
    call = call_start(A1, peer.ip, OPTIONS(.TimeoutMs = INFINITE));
    AWAIT(times_asked(peer.ip));
    peer_set(&peer, "");
    assert_resolves(call_finish(call), A1_GID, peer.gid);
}

SCENARIO(a_mac_that_stays_unknown_means_that_the_peer_has_no_gid)
{
    struct peer nobody = peer_absent(&link_a1);

    stack_set_neighbour(&nobody, STRANGE_MAC, "reachable");
    forget_everything();
    assert_fails(resolve_with(A1, nobody.ip, .TimeoutMs = BRIEF_MS), (HRESULT)0x800704D0,
                 IBAT_REASON_PEER_HAS_NO_GID);
}

SCENARIO(a_peer_forgotten_by_the_hooks_is_learnt_again)
{
    struct peer peer = peer_new(&link_a1, "");
    unsigned asked;

    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    asked = times_asked(peer.ip);
    lab_do("lab forget a1 %s", peer.ip);
    await_change(IBAT_CHANGE_ENDPOINT, peer.gid);
    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    assert_int_equal(times_asked(peer.ip), asked + 1);
}

static void resolve_behind_a_firewall(const struct link *link, const char *source_gid)
{
    struct peer peer = peer_new(link, "");

    at_end("nft delete table inet firewall");
    lab_do("nft 'add table inet firewall; add chain inet firewall out "
           "{ type filter hook output priority 0; }; "
           "add rule inet firewall out meta l4proto udp drop'");
    assert_resolves(resolve_with(NULL, peer.ip, .Tries = 100), source_gid, peer.gid);
}

SCENARIO(a_firewall_against_udp_does_not_stop_a_probe)
{
    resolve_behind_a_firewall(&link_a1, A1_GID);
}

SCENARIO(a_firewall_against_udp_does_not_stop_a_roce_probe)
{
    need_standin();
    resolve_behind_a_firewall(&link_eth0, ROCE_GID(ETH0));
}

SCENARIO(an_adapter_that_cannot_solicit_still_resolves_behind_that_firewall)
{
    need_standin();
    local_add(SPARE_IB "solicit=no");
    resolve_behind_a_firewall(&link_spare_ib, SPARE_GID);
}
