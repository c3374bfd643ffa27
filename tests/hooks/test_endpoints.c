/* The data path, and the table behind it. */
#include <stdio.h>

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

static struct bytes hear(uint32_t n, uint32_t qpn, const char *address)
{
    IPOIB_ENDPOINT sender = peer(n);
    struct bytes out;

    sender.Qpn = qpn;
    assert_int_equal(miniport_receive(sender.Lid, ARP,
                                      arp_packet(ARP_REQUEST, link_address(sender), ip(address),
                                                 link_address((IPOIB_ENDPOINT){0}), ip(OWN_IP)),
                                      &out),
                     IBAT_OK);
    return bytes_of(out.data + 8, IBAT_MAC_LEN);
}

/* Often enough for the answer to be cached. */
static IPOIB_ENDPOINT use(struct bytes mac)
{
    IPOIB_ENDPOINT found;

    for (int i = 0; i < 5; i++)
        assert_int_equal(find(mac, &found), IBAT_OK);
    return found;
}

TEST(peers_with_one_gid_have_a_mac_each_and_keep_it_through_a_restart)
{
    struct bytes first = hear(1, 7, "10.0.0.1"), second = hear(1, 8, "10.0.0.2");
    IBAT_GID shared = peer(1).Gid;

    assert_bytes(first, peer_mac(1));
    assert_int_equal(use(first).Qpn, 7);
    assert_int_equal(use(second).Qpn, 8);
    assert_gid(use(second).Gid, shared);
    assert_gid(recorder.gid, shared);
    assert_bytes(source_mac((IPOIB_ENDPOINT){.Qpn = 7, .Lid = peer(1).Lid}), first);
    assert_bytes(source_mac((IPOIB_ENDPOINT){.Gid = shared, .Qpn = 8}), second);

    assert_bytes(hear(1, 7, "10.0.0.11"), first);
    assert_bytes(hear(1, 9, "10.0.0.1"), first);
    assert_bytes(hear(1, 10, "10.0.0.2"), second);
    assert_int_equal(use(first).Qpn, 9);
    assert_int_equal(use(second).Qpn, 10);

    assert_int_equal(IpoibRemoveEndpoint(miniport.adapter, &shared), IBAT_OK);
    assert_int_equal(find(first, &(IPOIB_ENDPOINT){0}), IBAT_NOT_FOUND);
    assert_bytes(hear(1, 10, "10.0.0.2"), second);
}

TEST(a_peer_that_takes_one_address_from_another_does_not_go_on_sharing_its_mac)
{
    hear(1, 7, "10.0.0.1");
    hear(1, 7, "10.0.0.2");
    assert_int_equal(use(hear(1, 8, "10.0.0.2")).Qpn, 8);
    assert_int_equal(use(hear(1, 7, "10.0.0.1")).Qpn, 7);
    assert_int_equal(use(peer_mac(1)).Qpn, 8);
}

TEST(past_the_limit_of_one_gid_the_least_recently_heard_makes_room)
{
    char address[16];

    for (uint32_t qpn = 1; qpn <= IPOIB_MAX_QUEUE_PAIRS + 1; qpn++) {
        sprintf(address, "10.0.0.%u", qpn);
        hear(1, qpn, address);
        assert_int_equal(use(peer_mac(1)).Qpn, qpn <= IPOIB_MAX_QUEUE_PAIRS ? 1 : qpn);
    }
}

TEST(a_peer_may_send_from_any_lid_of_its_range)
{
    IPOIB_ENDPOINT base = peer(1), other = base;

    base.Lid = swap16(12);
    other.Lid = swap16(13);
    assert_int_equal(IpoibPortSetLmc(miniport.port, 8), IBAT_INVALID);
    assert_int_equal(IpoibPortSetLmc(miniport.port, 1), IBAT_OK);
    assert_int_equal(recorder.state.Lmc, 1);
    miniport_work();
    miniport_learn(base);
    assert_bytes(mac_at(other.Lid), peer_mac(1));
    assert_bytes(source_mac(other), peer_mac(1));
    assert_int_equal(mac_at(swap16(11)).length + mac_at(swap16(14)).length, 0);
    assert_on_file(1, base);
    assert_int_equal(miniport.changes, 0);
}

TEST(no_lid_outlasts_its_subnet_manager)
{
    IBAT_GID own = gid(OWN_GID);

    for (unsigned cause = 1; cause <= 3; cause++) {
        for (uint32_t n = 1; n <= 500; n++)
            miniport_learn(peer(n));
        use(peer_mac(1));
        assert_bytes(mac_at(peer(1).Lid), peer_mac(1));
        miniport.changes = 0;
        if (cause == 1)
            IpoibPortManagerChanged(miniport.port);
        else if (cause == 2)
            IpoibPortSetAddress(miniport.port, &own, swap16(OWN_LID + 1));
        else
            IpoibPortSetLmc(miniport.port, 2);
        assert_int_equal(use(peer_mac(1)).Lid, 0);
        assert_int_equal(mac_at(peer(1).Lid).length, 0);
        miniport_work();
        assert_int_equal(miniport.changes, 500);
    }
    assert_int_equal(use(hex("ffffffffffff")).Lid, 0);
    IpoibLinkUp(miniport.adapter, OWN_QPN, 0, &miniport_broadcast);
    assert_int_equal(use(hex("ffffffffffff")).Lid, swap16(BROADCAST_LID));
}

static void *context_of(uint32_t n)
{
    IPOIB_ENDPOINT endpoint;
    void *context;

    use(peer_mac(n));
    assert_int_equal(IpoibMacToContext(miniport.adapter, peer_mac(n).data, &endpoint, &context),
                     IBAT_OK);
    return context;
}

static IBAT_STATUS set_context(IPOIB_ENDPOINT endpoint, void *context)
{
    return IpoibSetContext(miniport.adapter, peer_mac(1).data, &endpoint, context);
}

/* The miniport's callbacks end the program if they run while it holds its lock. */
TEST(a_context_ends_with_its_endpoint_and_comes_back_outside_the_callers_lock)
{
    static char handles[3];
    IPOIB_ENDPOINT restarted = peer(1);

    restarted.Qpn = 9;
    miniport.holds_own_lock = true;
    hear(1, peer(1).Qpn, "10.0.0.1");
    assert_null(context_of(1));
    kernel_fail(1);
    assert_int_equal(set_context(peer(1), handles), IBAT_NO_MEMORY);
    assert_int_equal(set_context(peer(1), handles), IBAT_OK);
    assert_int_equal(set_context(peer(1), handles + 1), IBAT_NOT_FOUND);
    assert_ptr_equal(context_of(1), handles);

    hear(1, restarted.Qpn, "10.0.0.1");
    assert_null(context_of(1));
    assert_int_equal(set_context(peer(1), handles + 1), IBAT_NOT_FOUND);
    assert_int_equal(set_context(restarted, handles + 1), IBAT_OK);
    assert_ptr_equal(context_of(1), handles + 1);

    IpoibPortManagerChanged(miniport.port);
    assert_null(context_of(1));
    assert_int_equal(use(peer_mac(1)).Lid + use(hex("ffffffffffff")).Lid, 0);
    miniport.holds_own_lock = false;
    miniport_work();
    assert_int_equal(miniport.contexts_freed, 2);

    assert_int_equal(set_context(use(peer_mac(1)), handles + 2), IBAT_OK);
    IpoibLinkDown(miniport.adapter);
    assert_ptr_equal(miniport.freed_context, handles + 2);
}

TEST(packets_of_peers_in_use_take_no_lock)
{
    for (uint32_t n = 1; n <= 3000; n++)
        miniport_learn(peer(n));
    for (int round = 0; round < 3; round++) {
        miniport.locks = 0;
        for (uint32_t n = 1; n <= 3000; n++) {
            assert_on_file(n, peer(n));
            assert_bytes(source_mac(peer(n)), peer_mac(n));
            assert_bytes(mac_at(peer(n).Lid), peer_mac(n));
        }
    }
    assert_in_range(miniport.locks, 0, 3 * 3000 / 100); /* those whose keys collide */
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
    assert_in_range(kernel.bytes, 0, 272 * LIMIT);
    flood(LIMIT + 1, LIMIT + 1, IN_USE);
    assert_int_equal(miniport.changes, 1);

    flood(LIMIT + 2, 2 * LIMIT + 1, IN_USE);
    bytes = kernel.bytes;
    flood(2 * LIMIT + 2, 2 * LIMIT + 20000, IN_USE);
    assert_int_equal(kernel.bytes, bytes);
    assert_int_equal(recorder.endpoints_removed, 0);
    for (uint32_t n = 1; n <= IN_USE; n++)
        assert_on_file(n, peer(n));

    /* The first invented peers have now lost their MACs too. */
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
        CASE(peers_with_one_gid_have_a_mac_each_and_keep_it_through_a_restart),
        CASE(a_peer_that_takes_one_address_from_another_does_not_go_on_sharing_its_mac),
        CASE(past_the_limit_of_one_gid_the_least_recently_heard_makes_room),
        CASE(a_peer_may_send_from_any_lid_of_its_range),
        CASE(no_lid_outlasts_its_subnet_manager),
        CASE_FULL(a_context_ends_with_its_endpoint_and_comes_back_outside_the_callers_lock),
        CASE(packets_of_peers_in_use_take_no_lock),
        CASE(groups_map_to_mgids),
        CASE(each_allocation_may_fail),
        CASE(a_flood_is_bounded_spares_peers_in_use_and_reuses_no_mac),
    };

    return cmocka_run_group_tests(endpoints, NULL, NULL);
}
