/* Ports and adapters of both link layers, and their registration. */
#include "suite.h"

static IBAT_STATUS link_up(void)
{
    return IpoibLinkUp(miniport.adapter, OWN_QPN, 0, &miniport_broadcast);
}

static void set_pkeys(const char *table)
{
    struct bytes bytes = hex(table);
    uint16_t pkeys[8];

    memcpy(pkeys, bytes.data, sizeof(pkeys));
    assert_int_equal(IpoibPortSetPKeys(miniport.port, pkeys, (UINT32)bytes.length / 2), IBAT_OK);
}

static void assert_pkey(uint16_t pkey, uint16_t index)
{
    assert_int_equal(swap16(recorder.state.PKey), pkey);
    assert_int_equal(recorder.state.PKeyIndex, index);
}

static void restart_as_roce(void)
{
    IPOIB_PORT_CONFIG_2 config = miniport_port_config();

    config.Base.LinkLayer = IBAT_LINK_ROCE;
    miniport_stop();
    miniport_create(config, &recorder_provider);
}

static IPOIB_ADAPTER *open_vlan(uint16_t vlan)
{
    IPOIB_ADAPTER_CONFIG config = miniport_adapter_config(0);
    IPOIB_ADAPTER *adapter;

    config.Vlan = vlan;
    config.TracksNeighbours = 1;
    memcpy(config.Mac, hex("0002c9aabb01").data, IBAT_MAC_LEN);
    assert_int_equal(IpoibAdapterOpen(miniport.port, &config, &adapter), IBAT_OK);
    recorder_take_calls();
    return adapter;
}

TEST(the_driver_is_told_what_the_port_and_the_link_are)
{
    IBAT_GID moved = gid("fec0::b:2:c903:12:3456");

    assert_bytes(bytes_of(&recorder.identity, sizeof(recorder.identity)),
                 hex("0002c90300123455 0002c90300123456 ffff000000000000" OWN_MAC
                     "ffff 03000000 ffff 01 01"));
    assert_true(recorder.state.Up);
    assert_memory_equal(&recorder.state.Group, &miniport_broadcast, sizeof(IBAT_GROUP));

    IpoibPortSetAddress(miniport.port, &moved, swap16(12));
    IpoibPortManagerChanged(miniport.port);
    IpoibLinkDown(miniport.adapter);
    assert_calls("SetState Deliver SetState Deliver SetState Deliver");
    assert_gid(recorder.state.Gid, moved);
    assert_int_equal(recorder.state.Lid, swap16(12));
    assert_int_equal(recorder.state.SubnetEpoch, 1);
    assert_false(recorder.state.Up);
}

TEST(the_broadcast_lid_is_unknown_from_a_new_manager_until_the_group_is_joined_again)
{
    IpoibPortManagerChanged(miniport.port);
    assert_int_equal(recorder.state.Group.Lid, 0);
    link_up();
    assert_int_equal(recorder.state.Group.Lid, swap16(BROADCAST_LID));
}

TEST(a_port_with_no_gid_assumes_none)
{
    IpoibPortSetAddress(miniport.port, &(IBAT_GID){0}, 0);
    assert_false(recorder.state.Up);
    assert_int_equal(
        miniport_send(ARP, arp_packet(1, hex(OWN_MAC), ip(OWN_IP), hex(NO_MAC), peer_ip(1)), NULL),
        IBAT_DROPPED);
}

TEST(the_pkey_is_the_best_entry_of_the_ports_table)
{
    IPOIB_ADAPTER *adapter = miniport_open(miniport_adapter_config(0x0042));

    assert_int_equal(swap16(recorder.identity.Partition), 0x8042);
    set_pkeys("7fff 0042");
    assert_pkey(0x0042, 1);
    set_pkeys("0042 0000 8000 8042 8042");
    assert_pkey(0x8042, 3);
    set_pkeys("ffff 0000 8000 4200");
    assert_pkey(0x8042, IBAT_NO_INDEX);
    IpoibAdapterHalt(adapter);
}

TEST(peers_are_reported_again_when_the_pkey_returns)
{
    miniport_learn(peer(1));
    set_pkeys("8001 ffff");
    set_pkeys("8001");
    miniport_work();
    assert_int_equal(recorder.endpoints_set, 1);
    set_pkeys("7fff");
    miniport_work();
    assert_int_equal(recorder.endpoints_set, 2);
}

TEST(traffic_flows_without_the_driver_which_later_learns_everything)
{
    IBAT_ADDRESS address = {.Ip = ip(OWN_IP)};

    miniport_stop();
    recorder_refuse("Register", IBAT_NOT_RUNNING);
    miniport_start(&recorder_provider);
    assert_int_equal(link_up(), IBAT_NOT_RUNNING);
    assert_int_equal(IpoibSetAddresses(miniport.adapter, &address, 1), IBAT_OK);
    for (uint32_t n = 1; n <= 1000; n++)
        assert_int_equal(miniport_receive(1, ARP, arp_from(n, ARP_REPLY, peer_ip(n)), NULL),
                         IBAT_OK);

    recorder_take_calls();
    recorder_refuse("SetAddresses", IBAT_NO_MEMORY);
    assert_int_equal(link_up(), IBAT_NO_MEMORY);
    assert_calls("Register SetAddresses Deliver Deregister");

    recorder_refuse(NULL, IBAT_OK);
    assert_int_equal(link_up(), IBAT_OK);
    assert_true(recorder.state.Up);
    assert_ip(recorder.addresses[0].Ip, address.Ip);
    assert_int_equal(recorder.endpoints_set, 1000);
}

TEST(the_driver_is_found_let_go_and_found_again_while_the_link_stays_up)
{
    miniport_stop();
    miniport_start_full(NULL);
    assert_true(miniport.work_is_queued);
    assert_int_equal(IpoibPortWork(miniport.port), 1000);
    miniport_learn(peer(1));

    for (unsigned run = 1; run <= 2; run++) {
        miniport.provider = &recorder_provider;
        recorder_refuse(NULL, IBAT_OK);
        assert_int_equal(IpoibPortWork(miniport.port), 0);
        assert_true(recorder.registered && recorder.state.Up);
        assert_int_equal(recorder.endpoints_set, run);

        miniport.work_is_queued = false;
        recorder.callbacks.Release(recorder.context);
        assert_true(miniport.work_is_queued && recorder.registered);
        recorder_refuse("Register", IBAT_NOT_RUNNING);
        for (int try = 0; try < 2; try++) {
            assert_int_equal(IpoibPortWork(miniport.port), 1000);
            assert_false(recorder.registered || miniport.provider_is_open);
        }
        assert_int_equal(miniport_receive(1, ARP, arp_from(1, ARP_REPLY, peer_ip(1)), NULL),
                         IBAT_OK);
    }
    assert_int_equal(miniport.leaves, 0);
}

TEST(only_a_miniport_that_consents_is_given_one_peer_to_ask)
{
    const char *addresses[][2] = {{OWN_IP, "10.0.0.1"}, {OWN_IPV6, "2001:db8::2"}};
    IPOIB_ENDPOINT asked = peer(1);

    assert_true(recorder.identity.Capabilities & IBAT_INTERFACE_CONFIRMS);
    miniport_learn(asked);
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        IBAT_IP source = ip(addresses[i][0]), target = ip(addresses[i][1]);
        struct bytes to_group;

        recorder.callbacks.Solicit(recorder.context, &source, &target);
        to_group = miniport.sent;
        recorder.callbacks.Confirm(recorder.context, &source, &target, peer_mac(1).data);
        assert_memory_equal(&miniport.sent_to, &asked, sizeof(asked));
        assert_bytes(miniport.sent, to_group);
        recorder.callbacks.Confirm(recorder.context, &source, &target, peer_mac(2).data);
    }
    assert_int_equal(miniport.sends, 4);

    IpoibAdapterHalt(miniport.adapter);
    miniport.adapter = miniport_open(miniport_adapter_config(0xffff));
    assert_false(recorder.identity.Capabilities & IBAT_INTERFACE_CONFIRMS);
}

TEST(roce_adapters_share_a_vlan_if_their_macs_differ)
{
    IPOIB_ADAPTER_CONFIG config = miniport_adapter_config(1);
    IPOIB_ADAPTER *second;

    restart_as_roce();
    miniport.adapter = open_vlan(7);
    config.Vlan = 7;
    memcpy(config.Mac, recorder.identity.Mac, IBAT_MAC_LEN);
    assert_int_equal(IpoibAdapterOpen(miniport.port, &config, &second), IBAT_INVALID);
    config.Mac[5]++;
    assert_int_equal(IpoibAdapterOpen(miniport.port, &config, &second), IBAT_OK);
    assert_int_equal(recorder.registered, 2);
    IpoibAdapterHalt(second);
}

TEST(a_port_needs_a_work_item_and_takes_no_provider_of_its_own)
{
    IPOIB_PORT_CONFIG_2 configs[] = {miniport_port_config(), miniport_port_config(),
                                     miniport_port_config(), miniport_port_config()};
    IPOIB_PORT *port;

    configs[0].Base.Size = sizeof(IPOIB_PORT_CONFIG);
    configs[1].Base.Provider = &recorder_provider;
    configs[2].QueueWork = NULL;
    configs[3].CloseProvider = NULL;
    for (size_t i = 0; i < COUNT_OF(configs); i++)
        assert_int_equal(IpoibPortCreate(&configs[i].Base, &port), IBAT_INVALID);
}

TEST(a_bad_adapter_is_refused)
{
    IPOIB_ADAPTER_CONFIG configs[] = {
        miniport_adapter_config(0x8001), miniport_adapter_config(0x8001),
        miniport_adapter_config(0x8000), miniport_adapter_config(0x7fff) /* already open */};
    IPOIB_ADAPTER *adapter;

    configs[0].Size--;
    configs[1].Mac[0] = 1;
    for (size_t i = 0; i < COUNT_OF(configs); i++)
        assert_int_equal(IpoibAdapterOpen(miniport.port, &configs[i], &adapter), IBAT_INVALID);
    assert_int_equal(IpoibLinkUp(miniport.adapter, 0xffffff, 0, &miniport_broadcast), IBAT_INVALID);
    assert_int_equal(RoceLinkUp(miniport.adapter, &(IBAT_ETHERNET){0}), IBAT_INVALID);
    assert_calls("");
}

TEST(a_port_takes_adapters_and_pkeys_up_to_its_limits)
{
    static const uint16_t pkeys[IPOIB_MAX_PKEYS + 1] = {[IPOIB_MAX_PKEYS - 1] = 0xffff};
    IPOIB_ADAPTER_CONFIG config = miniport_adapter_config(0x1000);
    IPOIB_ADAPTER *adapters[IBAT_MAX_INTERFACES];

    assert_int_equal(IpoibPortSetPKeys(miniport.port, pkeys, COUNT_OF(pkeys)), IBAT_OVER_LIMIT);
    assert_int_equal(IpoibPortSetPKeys(miniport.port, pkeys, IPOIB_MAX_PKEYS), IBAT_OK);
    assert_pkey(0xffff, IPOIB_MAX_PKEYS - 1);

    for (size_t i = 1; i < COUNT_OF(adapters); i++)
        adapters[i] = miniport_open(miniport_adapter_config((uint16_t)i));
    assert_int_equal(IpoibAdapterOpen(miniport.port, &config, adapters), IBAT_OVER_LIMIT);
    for (size_t i = 1; i < COUNT_OF(adapters); i++)
        IpoibAdapterHalt(adapters[i]);
}

TEST(creating_and_opening_may_lack_memory)
{
    IPOIB_PORT_CONFIG_2 port_config = miniport_port_config();
    IPOIB_ADAPTER_CONFIG config = miniport_adapter_config(0x8001);
    IPOIB_ADAPTER *adapter;
    IPOIB_PORT *port;

    kernel_fail(1);
    assert_int_equal(IpoibPortCreate(&port_config.Base, &port), IBAT_NO_MEMORY);
    kernel_fail(1);
    assert_int_equal(IpoibAdapterOpen(miniport.port, &config, &adapter), IBAT_NO_MEMORY);
    IpoibAdapterHalt(miniport_open(config));
}

TEST(roce_reports_its_link_gids_and_neighbours)
{
    IBAT_GID value = gid("::ffff:192.0.2.1");
    IBAT_IP neighbour = peer_ip(1);

    restart_as_roce();
    miniport.adapter = open_vlan(0);
    assert_int_equal(recorder.identity.Vlan, 0);
    assert_int_equal(recorder.identity.Capabilities, IBAT_INTERFACE_TRACKS_NEIGHBOURS);
    assert_int_equal(link_up(), IBAT_INVALID);
    assert_int_equal(RoceLinkUp(miniport.adapter, &(IBAT_ETHERNET){.Mtu = 1500}), IBAT_OK);
    assert_true(recorder.state.Up);
    assert_int_equal(recorder.state.Ethernet.Mtu, 1500);
    assert_pkey(0xffff, 0);

    assert_int_equal(RoceSetGid(miniport.adapter, 256, &value, IBAT_GID_ROCE_V2), IBAT_OVER_LIMIT);
    assert_int_equal(RoceSetGid(miniport.adapter, 3, &value, IBAT_GID_INFINIBAND), IBAT_INVALID);
    assert_int_equal(RoceSetGid(miniport.adapter, 255, &value, IBAT_GID_ROCE_V2), IBAT_OK);
    assert_int_equal(RoceSetNeighbour(miniport.adapter, &neighbour, peer_mac(1).data), IBAT_OK);
    assert_calls("SetState Deliver SetGid Deliver Claim Deliver");
    assert_int_equal(recorder.index, 255);
    assert_bytes(recorder.mac, peer_mac(1));
    assert_int_equal(recorder.how, IBAT_CLAIM_UNASKED);
}

TEST(a_late_registration_gets_the_slots_that_its_adapter_holds)
{
    IBAT_GID first = gid("2001:db8::1"), second = gid("2001:db8::2");
    IPOIB_ADAPTER *early;

    restart_as_roce();
    early = open_vlan(IBAT_UNTAGGED);
    RoceSetGid(early, 4, &first, IBAT_GID_ROCE_V2);
    RoceSetGid(early, 5, &first, IBAT_GID_ROCE_V1);
    recorder_refuse("Register", IBAT_NO_MEMORY);
    miniport.adapter = open_vlan(7);

    RoceSetGid(miniport.adapter, 4, &second, IBAT_GID_ROCE_V2);
    assert_calls("SetGid Deliver");
    assert_true(gid_is_zero(&recorder.gid));
    RoceSetGid(early, 4, NULL, 0);
    RoceSetGid(miniport.adapter, 6, &first, IBAT_GID_ROCE_V1);
    RoceSetGid(miniport.adapter, 6, NULL, 0);
    recorder_refuse("SetGid", IBAT_NO_MEMORY);
    assert_int_equal(RoceSetGid(early, 4, &first, IBAT_GID_ROCE_V2), IBAT_NO_MEMORY);
    recorder_take_calls();

    recorder_refuse(NULL, IBAT_OK);
    assert_int_equal(RoceLinkUp(miniport.adapter, &(IBAT_ETHERNET){.Mtu = 1500}), IBAT_OK);
    assert_calls("Register SetGid SetState Deliver");
    assert_gid(recorder.gid, second);

    /* A slot does not go on pointing to an adapter that has halted. */
    IpoibAdapterHalt(early);
    recorder_refuse("Register", IBAT_NO_MEMORY);
    early = open_vlan(8);
    RoceSetGid(early, 5, &first, IBAT_GID_ROCE_V1);
    assert_calls("");
    IpoibAdapterHalt(early);
}

int run_adapters(void)
{
    const struct CMUnitTest adapters[] = {
        CASE(the_driver_is_told_what_the_port_and_the_link_are),
        CASE(the_broadcast_lid_is_unknown_from_a_new_manager_until_the_group_is_joined_again),
        CASE(a_port_with_no_gid_assumes_none),
        CASE(the_pkey_is_the_best_entry_of_the_ports_table),
        CASE(peers_are_reported_again_when_the_pkey_returns),
        CASE(traffic_flows_without_the_driver_which_later_learns_everything),
        CASE(the_driver_is_found_let_go_and_found_again_while_the_link_stays_up),
        CASE_FULL(only_a_miniport_that_consents_is_given_one_peer_to_ask),
        CASE(roce_adapters_share_a_vlan_if_their_macs_differ),
        CASE(a_port_needs_a_work_item_and_takes_no_provider_of_its_own),
        CASE(a_bad_adapter_is_refused),
        CASE(a_port_takes_adapters_and_pkeys_up_to_its_limits),
        CASE(creating_and_opening_may_lack_memory),
        CASE(roce_reports_its_link_gids_and_neighbours),
        CASE(a_late_registration_gets_the_slots_that_its_adapter_holds),
    };

    return cmocka_run_group_tests(adapters, NULL, NULL);
}
