/* Registration, the topology and the GID tables. */
#include "suite.h"

static const IBAT_TOPOLOGY *topology(size_t room)
{
    struct request *request = client_hex(IOCTL_IBAT_GET_TOPOLOGY, "02000000", room);

    assert_int_equal(request->status, CORE_OK);
    return &REPLY(request, IBAT_TOPOLOGY);
}

static const IBAT_GID_ENTRY *gids_of(const IBAT_TOPOLOGY *all)
{
    return (const IBAT_GID_ENTRY *)((const char *)all + all->Size) - all->GidCount;
}

static IBAT_STATUS set_gid(const struct adapter *adapter, uint32_t index, const char *text)
{
    IBAT_GID value = gid(text ? text : "::");

    return core_provider.SetGid(adapter->registration, index, text ? &value : NULL,
                                index % 2 ? IBAT_GID_ROCE_V2 : IBAT_GID_ROCE_V1);
}

TEST(the_topology_holds_interfaces_addresses_and_gids)
{
    struct adapter *second = adapter_add(1, 0x0042, 0, "fe80::1%7");
    const IBAT_TOPOLOGY *all = topology(4096);
    const IBAT_INTERFACE *interfaces = (const IBAT_INTERFACE *)(all + 1);
    const IBAT_LOCAL_ADDRESS *addresses = (const IBAT_LOCAL_ADDRESS *)(interfaces + 2);

    assert_int_equal(all->Size, 56 + 2 * 168 + 3 * 24 + 48);
    assert_int_equal(all->Generation, client_generation());
    assert_memory_equal(&interfaces[0].Identity, &ib0->identity, sizeof(ib0->identity));
    assert_memory_equal(&interfaces[1].State, &second->state, sizeof(second->state));
    assert_ip(addresses[2].Ip, ip("fe80::1"));
    assert_int_equal(addresses[2].ScopeId, 7);
    assert_int_equal(addresses[2].InterfaceId, interfaces[1].Id);
    assert_gid(gids_of(all)->Gid, gid(OWN_GID));
    assert_int_equal(gids_of(all)->Type, IBAT_GID_INFINIBAND);

    assert_int_equal(topology(all->Size)->InterfaceCount, 2);
    assert_int_equal(topology(all->Size - 1)->InterfaceCount, 0);
    assert_int_equal(topology(56)->Size, all->Size);
}

TEST(a_batch_is_stamped_with_the_topologys_generation)
{
    uint64_t generation = topology(56)->Generation;

    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_UNASKED);
    adapter_hear(ib0, 2, peer_ip(1), IBAT_CLAIM_UNASKED);
    assert_int_not_equal(client_generation(), generation);
    assert_int_equal(
        REPLY(client_array(rig.user, IOCTL_IBAT_LOOKUP, NULL, 0, 0), IBAT_ARRAY).TopologyGeneration,
        generation);
}

TEST(repeating_a_state_or_a_list_is_no_change)
{
    uint64_t before = client_generation();

    ib0->state.Reserved[1] = 1;
    adapter_report_state(ib0);
    adapter_set_addresses(ib0, OWN_IP " " OWN_IPV6);
    assert_int_equal(client_generation(), before);
    adapter_set_addresses(ib0, OWN_IP);
    assert_true(changed_only(before, IBAT_CHANGE_INTERFACE, NULL));
}

TEST(going_down_or_losing_the_pkey_forgets_the_peers)
{
    for (unsigned loses_pkey = 0; loses_pkey < 2; loses_pkey++) {
        uint32_t id = adapter_id(ib0);

        adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
        ib0->state.PKeyIndex = loses_pkey ? IBAT_NO_INDEX : 0;
        adapter_set_link(ib0, loses_pkey);
        assert_int_equal(client_lookup(ib0, peer_ip(1), 0, NULL).Found, 0);
        ib0->state.PKeyIndex = 0;
        adapter_set_link(ib0, true);
        assert_int_not_equal(adapter_id(ib0), id);
        assert_int_equal(client_lookup(ib0, peer_ip(1), 0, peer_mac(1).data).Found,
                         IBAT_FOUND_INTERFACE | IBAT_FOUND_STALE);
        system_wait(0);
        assert_int_equal(client_statistics().Endpoints + client_statistics().Neighbours, 0);
    }
}

TEST(going_down_with_no_pkey_forgets_them_too)
{
    ib0->state.PKeyIndex = IBAT_NO_INDEX;
    adapter_report_state(ib0);
    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    adapter_set_link(ib0, false);
    ib0->state.PKeyIndex = 0;
    adapter_set_link(ib0, true);
    assert_int_equal(owner_of(peer_ip(1)), 0);
}

static void flap(uint32_t times)
{
    for (uint32_t i = 0; i < 2 * times; i++) {
        ib0->state.Up = i % 2;
        core_provider.SetState(ib0->registration, &ib0->state);
    }
    adapter_deliver();
}

/* An id has 24 bits besides the interface's slot. */
TEST(an_id_that_comes_round_again_is_not_zero_and_has_no_old_peers)
{
    uint32_t first = adapter_id(ib0);
    unsigned last_flaps = 0;

    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    for (flap((1 << 24) - 8); adapter_id(ib0) != first; flap(1)) {
        assert_int_not_equal(adapter_id(ib0), 0);
        assert_in_range(++last_flaps, 1, 8);
    }
    assert_int_equal(owner_of(peer_ip(1)), 0);
    adapter_hear(ib0, 2, peer_ip(1), IBAT_CLAIM_REPLY);
    assert_int_equal(owner_of(peer_ip(1)), 2);
}

TEST(a_bad_registration_is_refused)
{
    struct adapter *adapter = adapter_describe(1, 0x8001, IBAT_INTERFACE_DECLARED);
    IBAT_REGISTRATION *registration;

    assert_int_equal(adapter_register(adapter), IBAT_INVALID);
    adapter->identity.Capabilities = IBAT_INTERFACE_SOLICITS;
    assert_int_equal(core_provider.Register2(&adapter->identity, NULL, NULL, &registration),
                     IBAT_INVALID);
    adapter->identity.LinkLayer = IBAT_LINK_ROCE; /* on an InfiniBand port */
    assert_int_equal(adapter_register(adapter), IBAT_INVALID);
    adapter->identity.PortGuid = 0;
    assert_int_equal(adapter_register(adapter), IBAT_INVALID);
    assert_int_equal(host.pins, 1);
}

TEST(a_stopped_driver_takes_nobody_and_can_start_again)
{
    struct adapter *late = adapter_describe(2, 0xffff, 0);
    struct request *wait = client_wait(rig.user, client_generation(), 1);

    host.refuses_pins = true;
    assert_int_equal(adapter_register(late), IBAT_NOT_RUNNING);
    host.refuses_pins = false;
    core_stop();
    assert_int_equal(wait->status, CORE_CANCELLED);
    assert_int_equal(adapter_register(late), IBAT_NOT_RUNNING);
    assert_int_equal(core_open(1, false, &rig.user), CORE_NOT_RUNNING);

    /* Only Wine stops a driver that an adapter holds. */
    assert_int_equal(adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY), IBAT_OK);
    host.registry = (IBAT_SETTINGS){.SaLimit = 257, .DeadlineMs = 5};
    core_start(2, 0);
    rig.user = client_open(1);
    assert_int_equal(owner_of(peer_ip(1)), 1);
    assert_int_equal(topology(56)->Settings.SaLimit, 8);
    assert_int_equal(topology(56)->Settings.DeadlineMs, 5);
}

/* Windows would put the stop off. Wine does not, and may deliver a handle's last requests later. */
TEST(a_handle_that_outlives_the_driver_is_not_touched)
{
    core_stop();
    core_read_saved_once();
    assert_int_equal(host.file_reads, 0);
    assert_int_equal(client_hex(IOCTL_IBAT_FLUSH, "02000000", 0)->status, CORE_NOT_RUNNING);
    core_cleanup(rig.user);
    core_close(rig.user);
}

TEST(nothing_is_called_once_an_adapter_has_gone)
{
    client_lookup(ib0, peer_ip(1), IBAT_LOOKUP_SOLICIT, NULL);
    client_path(rig.user, ib0, peer(1).Gid, IBAT_PATH_QUERY);
    adapter_halt(ib0);
    adapter_add(1, 0xffff, RIG_HOOKED, OWN_IP);
    system_wait(20000);
    assert_int_equal(rig.solicitations + rig.query_count, 0);
}

TEST(a_gid_table_has_holes_and_each_slot_its_interface)
{
    struct adapter *plain = adapter_add_roce(2, IBAT_UNTAGGED), *tagged = adapter_add_roce(2, 0);
    const IBAT_TOPOLOGY *all;

    assert_int_equal(set_gid(plain, 255, "::ffff:192.0.2.1"), IBAT_OK);
    assert_int_equal(set_gid(tagged, 6, "fd00:1::1"), IBAT_OK);
    assert_int_equal(set_gid(plain, 6, NULL), IBAT_OK); /* not its slot */
    assert_int_equal(set_gid(plain, 256, "fd00:1::1"), IBAT_OVER_LIMIT);
    assert_int_equal(set_gid(plain, 0, "::"), IBAT_INVALID);
    assert_int_equal(set_gid(ib0, 0, "fd00:1::1"), IBAT_INVALID);

    all = topology(4096);
    assert_int_equal(all->GidCount, 3);
    assert_int_equal(gids_of(all)[1].InterfaceId, adapter_id(tagged));
    assert_bytes(bytes_of(&gids_of(all)[1].Index, 12), hex("0600 0000 0202c9123457 01 00"));
    assert_bytes(bytes_of(&gids_of(all)[2].Index, 12), hex("ff00 ffff 0202c9123457 02 00"));
    assert_gid(gids_of(all)[2].Gid, gid("::ffff:192.0.2.1"));

    adapter_set_link(plain, false);
    adapter_halt(tagged);
    all = topology(4096);
    assert_int_equal(all->GidCount, 2);
    assert_int_equal(gids_of(all)[1].InterfaceId, adapter_id(plain));
}

TEST(taking_a_slot_changes_the_interface_that_had_it)
{
    struct adapter *first = adapter_add_roce(2, 1), *second = adapter_add_roce(2, 2);
    const IBAT_CHANGE *changes;
    struct request *wait;

    set_gid(first, 3, "fd00:1::1");
    wait = client_wait(rig.user, client_generation(), 4);
    set_gid(first, 3, "fd00:1::1");
    set_gid(second, 3, "fd00:2::1");
    adapter_deliver();
    changes = (const IBAT_CHANGE *)(wait->reply + sizeof(IBAT_CHANGES));
    assert_int_equal(REPLY(wait, IBAT_CHANGES).Count, 2);
    assert_int_equal(changes[0].Luid, first->identity.Luid);
    assert_int_equal(changes[1].Luid, second->identity.Luid);
}

int run_interfaces(void)
{
    const struct CMUnitTest interfaces[] = {
        CASE(the_topology_holds_interfaces_addresses_and_gids),
        CASE(a_batch_is_stamped_with_the_topologys_generation),
        CASE(repeating_a_state_or_a_list_is_no_change),
        CASE(going_down_or_losing_the_pkey_forgets_the_peers),
        CASE(going_down_with_no_pkey_forgets_them_too),
        CASE(an_id_that_comes_round_again_is_not_zero_and_has_no_old_peers),
        CASE(a_bad_registration_is_refused),
        CASE(a_stopped_driver_takes_nobody_and_can_start_again),
        CASE(a_handle_that_outlives_the_driver_is_not_touched),
        CASE(nothing_is_called_once_an_adapter_has_gone),
        CASE(a_gid_table_has_holes_and_each_slot_its_interface),
        CASE(taking_a_slot_changes_the_interface_that_had_it),
    };

    return cmocka_run_group_tests(interfaces, NULL, NULL);
}
