/* The data path, and the table behind it. */
#include "suite.h"

static IBAT_STATUS find(struct bytes mac, IPOIB_ENDPOINT *endpoint)
{
    return IpoibMacToEndpoint(miniport.adapter, mac.data, endpoint);
}

static bool is_known(uint32_t n)
{
    IPOIB_ENDPOINT endpoint;

    return find(peer_mac(n), &endpoint) == IBAT_OK;
}

/* Empty if there is none. */
static struct bytes source_mac(IPOIB_ENDPOINT source)
{
    struct bytes mac = {0};

    if (IpoibSourceToMac(miniport.adapter, &source, mac.data) == IBAT_OK)
        mac.length = IBAT_MAC_LEN;
    return mac;
}

static struct bytes mac_at(uint16_t lid)
{
    return source_mac((IPOIB_ENDPOINT){.Lid = lid});
}

static void assert_on_file(uint32_t n, IPOIB_ENDPOINT expected)
{
    IPOIB_ENDPOINT found;

    assert_int_equal(find(peer_mac(n), &found), IBAT_OK);
    assert_memory_equal(&found, &expected, sizeof(found));
}

TEST(a_known_peer_costs_no_allocation_and_no_report)
{
    IPOIB_ENDPOINT endpoint = peer(1);
    uint64_t allocations;

    endpoint.Flags = 0x80;
    miniport_learn(endpoint);
    assert_calls("SetEndpoint Deliver");
    allocations = kernel.allocations;
    assert_on_file(1, endpoint);
    assert_bytes(source_mac(peer(1)), peer_mac(1));
    assert_bytes(mac_at(endpoint.Lid), peer_mac(1));
    assert_calls("");
    assert_int_equal(miniport_receive(endpoint.Lid, ARP, arp_from(1, ARP_REPLY, peer_ip(1)), NULL),
                     IBAT_OK);
    assert_int_equal(kernel.allocations, allocations);
}

TEST(a_source_is_learnt_from_its_gid_but_not_from_a_lid)
{
    assert_int_equal(mac_at(peer(1).Lid).length, 0);
    assert_bytes(source_mac(peer(1)), peer_mac(1));
    assert_calls("SetEndpoint Deliver");
    assert_on_file(1, peer(1));
    assert_int_equal(mac_at(0).length, 0);
}

TEST(a_data_packet_moves_the_lid_but_not_the_queue_pair)
{
    IPOIB_ENDPOINT moved = peer(1), source = {.Gid = moved.Gid, .Qpn = 9, .Lid = swap16(7)};

    miniport_learn(peer(1));
    source_mac(source);
    moved.Lid = source.Lid;
    assert_on_file(1, moved);
    assert_int_equal(recorder.lid, source.Lid);
    assert_int_equal(mac_at(peer(1).Lid).length, 0);
    assert_bytes(mac_at(moved.Lid), peer_mac(1));
    IpoibRemoveEndpoint(miniport.adapter, &moved.Gid);
    assert_int_equal(mac_at(moved.Lid).length, 0);
}

TEST(a_lid_names_the_peer_last_heard_there)
{
    IPOIB_ENDPOINT successor = peer(2);

    successor.Lid = peer(1).Lid;
    miniport_learn(peer(1));
    miniport_learn(successor);
    assert_bytes(mac_at(successor.Lid), peer_mac(2));
    miniport_learn(peer(1));
    IpoibRemoveEndpoint(miniport.adapter, &successor.Gid);
    assert_bytes(mac_at(successor.Lid), peer_mac(1));
}

TEST(the_miniport_hears_of_each_change_and_of_nothing_else)
{
    IPOIB_ENDPOINT endpoint = peer(1);

    miniport_learn(endpoint);
    miniport_learn(endpoint);
    endpoint.Lid = 0;
    miniport_learn(endpoint);
    assert_int_equal(miniport.changes, 0);
    assert_on_file(1, peer(1));

    endpoint.Qpn++;
    miniport_learn(endpoint);
    endpoint.Flags++;
    miniport_learn(endpoint);
    endpoint.Lid++;
    miniport_learn(endpoint);
    assert_int_equal(miniport.changes, 3);
    assert_bytes(miniport.changed_mac, peer_mac(1));
}

TEST(removal_is_reported_both_ways)
{
    IBAT_GID gone = peer(1).Gid;

    miniport_learn(peer(1));
    recorder_take_calls();
    assert_int_equal(IpoibRemoveEndpoint(miniport.adapter, &gone), IBAT_OK);
    assert_calls("RemoveEndpoint Deliver");
    assert_bytes(miniport.changed_mac, peer_mac(1));
    assert_false(is_known(1));
    assert_int_equal(IpoibRemoveEndpoint(miniport.adapter, &gone), IBAT_NOT_FOUND);
}

TEST(link_down_forgets_one_partitions_peers_a_few_at_a_time)
{
    IPOIB_ADAPTER *other = miniport_open(miniport_adapter_config(0x8001));
    IPOIB_ENDPOINT endpoint = peer(1);
    uint8_t mac[IBAT_MAC_LEN];

    for (uint32_t n = 1; n <= 1000; n++)
        miniport_learn(peer(n));
    assert_int_equal(IpoibMacToEndpoint(other, peer_mac(1).data, &endpoint), IBAT_NOT_FOUND);
    assert_int_equal(IpoibLearnEndpoint(other, &endpoint, mac), IBAT_OK);

    IpoibLinkDown(miniport.adapter);
    assert_int_equal(miniport.changes, 1000);
    assert_in_range(kernel_most_freed_in_one_hold(), 1, 2);
    assert_false(is_known(1));
    assert_int_equal(IpoibLearnEndpoint(miniport.adapter, &endpoint, mac), IBAT_DROPPED);
    assert_int_equal(IpoibMacToEndpoint(other, peer_mac(1).data, &endpoint), IBAT_OK);
    IpoibAdapterHalt(other);
}

TEST(groups_map_to_mgids)
{
    static const struct {
        const char *group;
        uint16_t pkey;
        const char *mgid;
    } cases[] = {{"224.0.0.1", 0xffff, "ff12:401b:ffff::1"},
                 {"239.129.2.3", 0x8001, "ff12:401b:8001::f81:203"},
                 {"239.255.255.250", 0x0123, "ff12:401b:8123::fff:fffa"},
                 {"ff02::1:ff00:14a5", 0xffff, "ff12:601b:ffff::1:ff00:14a5"},
                 {"ff05::1:3", 0x8001, "ff12:601b:8001::1:3"},
                 {"192.0.2.255", 0x8001, "ff12:401b:8001::ffff:ffff"},
                 {"255.255.255.255", 0xffff, "ff12:401b:ffff::ffff:ffff"}};
    IPOIB_ENDPOINT endpoint;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        IBAT_IP group = ip(cases[i].group);

        IpoibAdapterHalt(miniport.adapter);
        miniport.adapter = miniport_open(miniport_adapter_config(cases[i].pkey));
        assert_int_equal(IpoibGroupToEndpoint(miniport.adapter, &group, &endpoint), IBAT_OK);
        assert_gid(endpoint.Gid, gid(cases[i].mgid));
        assert_int_equal(endpoint.Qpn, 0xffffff);
    }
    assert_int_equal(find(hex("01005e000001"), &endpoint), IBAT_INVALID);
    assert_int_equal(find(hex("ffffffffffff"), &endpoint), IBAT_OK);
    assert_gid(endpoint.Gid, gid("ff12:401b:ffff::ffff:ffff"));
    assert_int_equal(endpoint.Lid, swap16(BROADCAST_LID));
}

/* 300 peers are enough to make each table grow. */
TEST(each_allocation_may_fail)
{
    bool failed = true;

    for (unsigned nth = 1; failed; nth++) {
        miniport_stop();
        miniport_start(NULL);
        kernel_fail(nth);
        for (uint32_t n = 1; n <= 300; n++) {
            IPOIB_ENDPOINT endpoint = peer(n);
            uint8_t mac[IBAT_MAC_LEN];
            IBAT_STATUS status = IpoibLearnEndpoint(miniport.adapter, &endpoint, mac);

            if (status == IBAT_OK)
                continue;
            assert_int_equal(status, IBAT_NO_MEMORY);
            assert_false(is_known(n));
            assert_bytes(miniport_learn(endpoint), peer_mac(n));
        }
        failed = kernel_has_failed();
        assert_true(is_known(1) && is_known(300));
    }
}

/* All from one LID, and each answered once, as the IP stack answers a request for its address. */
static void flood(uint32_t first, uint32_t last, uint32_t in_use)
{
    for (uint32_t n = first; n <= last; n++) {
        IPOIB_ENDPOINT invented = peer(n);
        uint8_t mac[IBAT_MAC_LEN];

        invented.Lid = 1;
        REQUIRE(IpoibLearnEndpoint(miniport.adapter, &invented, mac) == IBAT_OK);
        REQUIRE(IpoibMacToEndpoint(miniport.adapter, mac, &invented) == IBAT_OK);
        if (n % 256 == 0)
            assert_true(is_known(1 + n / 256 % in_use));
    }
}

TEST(a_flood_is_bounded_spares_peers_in_use_and_reuses_no_mac)
{
    enum {
        IN_USE = 100,
        LIMIT = IBAT_MAX_ENDPOINTS
    };
    size_t bytes;

    for (uint32_t n = 1; n <= IN_USE; n++)
        miniport_learn(peer(n));
    flood(IN_USE + 1, LIMIT, IN_USE);
    assert_int_equal(miniport.changes, 0);
    assert_in_range(kernel.bytes, 0, 256 * LIMIT);
    flood(LIMIT + 1, LIMIT + 1, IN_USE);
    assert_int_equal(miniport.changes, 1);

    flood(LIMIT + 2, 2 * LIMIT + 1, IN_USE);
    bytes = kernel.bytes;
    flood(2 * LIMIT + 2, 2 * LIMIT + 20000, IN_USE);
    assert_int_equal(kernel.bytes, bytes);
    assert_int_equal(recorder.endpoints_removed, 0);
    for (uint32_t n = 1; n <= IN_USE; n++)
        assert_on_file(n, peer(n));

    /* The first invented peers have now lost their names too. */
    for (uint32_t n = IN_USE + 1; n <= 2 * IN_USE; n++) {
        IPOIB_ENDPOINT namesake = peer(n);

        namesake.Gid.raw[7] = 1;
        assert_memory_not_equal(miniport_learn(namesake).data, peer_mac(n).data, IBAT_MAC_LEN);
    }
}

int run_endpoints(void)
{
    const struct CMUnitTest endpoints[] = {
        CASE(a_known_peer_costs_no_allocation_and_no_report),
        CASE(a_source_is_learnt_from_its_gid_but_not_from_a_lid),
        CASE(a_data_packet_moves_the_lid_but_not_the_queue_pair),
        CASE(a_lid_names_the_peer_last_heard_there),
        CASE(the_miniport_hears_of_each_change_and_of_nothing_else),
        CASE(removal_is_reported_both_ways),
        CASE(link_down_forgets_one_partitions_peers_a_few_at_a_time),
        CASE(groups_map_to_mgids),
        CASE(each_allocation_may_fail),
        CASE(a_flood_is_bounded_spares_peers_in_use_and_reuses_no_mac),
    };

    return cmocka_run_group_tests(endpoints, NULL, NULL);
}
