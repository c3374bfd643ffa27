/* Which source, interface and next hop an InfiniBand lookup takes. */
#include "scenario.h"

/* A lookup that must succeed with nobody asked. */
static IBAT_RESULT silently(const char *source, const char *destination)
{
    IBAT_TRACE trace;
    IBAT_RESULT result;

    /* A loaded machine may not read its own tables in time. */
    AWAIT((result = resolve_with(source, destination, .Flags = IBAT_NO_WAIT, .Trace = &trace))
              .Status != E_PENDING);
    assert_int_equal(trace.Tries, 0);
    assert_int_equal(times_asked(destination), 0);
    return result;
}

NEUTRAL_SCENARIO(localhost_means_the_address_on_the_other_side)
{
    assert_resolves(silently(A1, "127.0.0.1"), A1_GID, A1_GID);
    assert_resolves(silently(A1, "127.9.9.9"), A1_GID, A1_GID);
    assert_resolves(resolve(A2, "127.0.0.1"), A2_GID, A2_GID);
    assert_resolves(resolve("127.0.0.1", A2), A2_GID, A2_GID);
    assert_int_equal(resolve("127.0.0.1", A1_SECOND_PARTITION).PKey,
                     lab_driver() & VENDORS ? 0 : htons(0x8001));
    assert_status(resolve("127.0.0.1", B1).Status, IBAT_E_NOT_RDMA);
}

SCENARIO(the_source_gid_is_the_port_s_own_whatever_the_peer_s_prefix)
{
    struct peer peer;

    assert_resolves(resolve(A1, "192.0.2.3"), A1_GID, "fec0:0:0:b:2:c903:0:301");
    local_add(SPARE_IB "prefix=fec0:0:0:a::");
    peer = peer_new(&link_spare_ib, "prefix=fe80::");
    assert_resolves(resolve(SPARE, peer.ip), "fec0:0:0:a:2:c903:0:501", peer.gid);
}

NEUTRAL_SCENARIO(mapped_addresses_mean_ipv4_on_either_side)
{
    IBAT_RESULT result = resolve("::ffff:" A1, "::ffff:" B1);

    assert_resolves(result, A1_GID, B1_GID);
    assert_address(&result.Source, A1);
    assert_resolves(resolve(A1, "::ffff:" B1), A1_GID, B1_GID);
    assert_resolves(resolve("::ffff:" A1, "127.0.0.1"), A1_GID, A1_GID);
    assert_fails(resolve(A1_V6, "::ffff:" B1), E_INVALIDARG, IBAT_REASON_MIXED_FAMILIES);
}

SCENARIO(a_wildcard_source_follows_the_best_route)
{
    IBAT_RESULT result = resolve("0.0.0.0", B2);

    assert_resolves(result, A2_GID, B2_GID);
    assert_address(&result.Source, A2);
    result = resolve(NULL, B1_SECOND_PARTITION);
    assert_address(&result.Source, A1_SECOND_PARTITION);
    assert_int_equal(result.PKey, htons(0x8001));
    assert_fails(resolve(NULL, NO_ROUTE_TO), IBAT_E_NO_ROUTE, IBAT_REASON_NO_ROUTE);
}

NEUTRAL_SCENARIO(a_best_route_that_is_not_rdma_has_no_second_best)
{
    at_end("ip route del 192.0.2.2/31");
    lab_do("ip route add 192.0.2.2/31 dev office");
    forget_everything();
    assert_fails(resolve(NULL, B1), IBAT_E_NO_ROUTE, IBAT_REASON_NOT_RDMA_ROUTE);
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
}

static void map(const char *mapped_ip, const char *to)
{
    lab_do("echo %s %s | wine ibatctl load - >/dev/null", mapped_ip, to);
    await_driver();
}

SCENARIO(a_static_mapping_passes_a_gateway_and_wins_over_arp)
{
    IBAT_RESULT beyond;
    IBAT_RESULT on_link;

    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
    map(BEYOND_IB_GATEWAY, "fec0::1");
    map(B1, "fec0::2");
    beyond = resolve(A1, BEYOND_IB_GATEWAY);
    on_link = resolve(A1, B1);
    lab_do("wine ibatctl unmap --all >/dev/null");
    await_driver();
    assert_resolves(beyond, A1_GID, "fec0::1");
    assert_resolves(on_link, A1_GID, "fec0::2");
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
}

SCENARIO(ipv4_groups_and_broadcasts_give_their_mgids)
{
    local_add(SPARE_IB "pkey=0x0123");
    assert_resolves(silently(A1, "224.0.0.1"), A1_GID, "ff12:401b:ffff::1");
    assert_resolves(resolve(A1_SECOND_PARTITION, "239.129.2.3"), A1_GID, "ff12:401b:8001::f81:203");
    assert_resolves(resolve(SPARE, "239.255.255.250"), SPARE_GID, "ff12:401b:8123::fff:fffa");
    assert_resolves(resolve(A1, "255.255.255.255"), A1_GID, "ff12:401b:ffff::ffff:ffff");
    assert_resolves(silently(A1, "192.0.2.255"), A1_GID, "ff12:401b:ffff::ffff:ffff");
    assert_resolves(resolve(NULL, "224.0.0.1"), A1_GID, "ff12:401b:ffff::1");
    assert_resolves(resolve(NULL, "198.18.7.255"), A2_GID, "ff12:401b:ffff::ffff:ffff");
}

NEUTRAL_SCENARIO(a_cold_ipv6_peer_is_found_by_neighbour_discovery)
{
    struct peer peer;
    IBAT_RESULT result;

    need_ipv6();
    peer = peer_new(&link_a1, "");
    result = resolve("::", peer.ip6);
    assert_resolves(result, A1_GID, peer.gid);
    assert_address(&result.Source, A1_V6);
    assert_address(&result.NextHop, peer.ip6);
    assert_true(times_asked(peer.ip6));
    assert_fails(resolve(A2_V6, peer.ip6), IBAT_E_NO_ROUTE, IBAT_REASON_NO_ROUTE);
}

NEUTRAL_SCENARIO(one_link_local_address_is_a_different_peer_on_each_link)
{
    need_ipv6();
    for (int cold_then_warm = 0; cold_then_warm < 2; cold_then_warm++) {
        assert_resolves(resolve(NULL, "fe80::b%a1"), A1_GID, B1_GID);
        assert_resolves(resolve(NULL, "fe80::b%a2"), A2_GID, B2_GID);
    }
}

NEUTRAL_SCENARIO(a_missing_or_conflicting_scope_is_invalid)
{
    need_ipv6();
    assert_fails(resolve(NULL, "fe80::b"), E_INVALIDARG, IBAT_REASON_BAD_SCOPE);
    assert_fails(resolve(A1_V6, "fe80::b%a2"), E_INVALIDARG, IBAT_REASON_BAD_SCOPE);
    assert_fails(resolve("fe80::a1%a1", "fe80::b%a2"), E_INVALIDARG, IBAT_REASON_BAD_SCOPE);
}
