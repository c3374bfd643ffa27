/* The requests that pend for an answer: QUERY_PATH, RESOLVE and WAIT_ANSWERS. */
#include "suite.h"

#define PEER_IP "10.0.0.1"

static struct request *query(const char *source, const char *destination)
{
    struct request *request = client_query_path(rig.user, source, destination);

    system_wait(0);
    return request;
}

static void hear(uint32_t n, IBAT_CLAIM how)
{
    adapter_hear(ib0, n, ip(PEER_IP), how);
    system_wait(0);
}

static void assert_path(const struct request *request, IBAT_GID source, IBAT_GID destination)
{
    assert_int_equal(request->status, CORE_OK);
    assert_int_equal(request->length, 64);
    assert_memory_equal(request->reply + 8, &destination, 16);
    assert_memory_equal(request->reply + 24, &source, 16);
}

TEST(a_cold_peer_takes_one_solicitation_and_one_query_for_all)
{
    struct request *first = query(OWN_IP, PEER_IP);
    struct request *second = client_query_path(client_open(3), "::ffff:" OWN_IP, PEER_IP);

    hear(1, IBAT_CLAIM_REPLY);
    assert_false(first->done);
    adapter_answer(0, IBAT_SA_FOUND, 101);
    assert_path(first, gid(OWN_GID), peer(1).Gid);
    assert_path(second, gid(OWN_GID), peer(1).Gid);
    assert_path(client_query_path(rig.user, OWN_IP, PEER_IP), gid(OWN_GID), peer(1).Gid);
    assert_int_equal(rig.solicitations, 1);
    assert_int_equal(rig.query_count, 1);
}

TEST(a_silent_neighbour_is_asked_again_for_three_seconds)
{
    struct request *request = query(OWN_IPV6, "2001:db8::2");

    system_wait(2999);
    assert_false(request->done);
    assert_ip(rig.solicited, ip("2001:db8::2"));
    assert_in_range(rig.solicitations, 3, 15);
    system_wait(1);
    assert_int_equal(request->status, CORE_NEIGHBOUR_SILENT);
}

TEST(a_silent_sa_and_a_missing_path_have_their_own_errors)
{
    struct request *request = query(OWN_IP, PEER_IP);

    hear(1, IBAT_CLAIM_REPLY);
    system_wait(7000);
    assert_false(request->done);
    system_wait(6000);
    assert_int_equal(request->status, CORE_SA_SILENT);
    assert_int_equal(rig.query_count, 6);

    request = query(OWN_IP, PEER_IP);
    adapter_answer(6, IBAT_SA_NO_PATH, 0);
    assert_int_equal(request->status, CORE_NO_PATH);
}

TEST(a_failover_while_the_sa_is_asked_gives_the_new_owners_path)
{
    struct request *request = query(OWN_IP, PEER_IP);

    hear(1, IBAT_CLAIM_REPLY);
    hear(2, IBAT_CLAIM_UNASKED);
    adapter_answer(0, IBAT_SA_FOUND, 101);
    assert_false(request->done);
    adapter_answer(1, IBAT_SA_FOUND, 102);
    assert_path(request, gid(OWN_GID), peer(2).Gid);
}

TEST(a_query_that_is_outdated_in_flight_is_sent_again_at_once)
{
    struct request *request = query(OWN_IP, PEER_IP);
    IBAT_GID moved = peer(1).Gid;

    hear(1, IBAT_CLAIM_REPLY);
    ib0->state.SubnetEpoch++;
    adapter_report_state(ib0);
    system_wait(0);
    assert_int_equal(rig.query_count, 2);
    core_provider.SetEndpoint(ib0->registration, peer_mac(1).data, &moved, swap16(7));
    adapter_deliver();
    assert_int_equal(rig.query_count, 3);

    adapter_answer(1, IBAT_SA_FOUND, 101);
    adapter_answer(2, IBAT_SA_FOUND, 7);
    assert_int_equal(REPLY(request, IBAT_PATH_RECORD).DestinationLid, swap16(7));
}

TEST(it_ends_with_its_caller_its_link_or_its_adapter_at_either_stage)
{
    for (unsigned i = 0; i < 8; i++) {
        struct handle *handle;
        struct request *request;

        suite_restart();
        handle = client_open(3);
        request = client_query_path(handle, OWN_IP, PEER_IP);
        if (i % 2)
            hear(1, IBAT_CLAIM_REPLY);
        if (i / 2 == 0)
            request_cancel(request);
        else if (i / 2 == 1)
            core_close(handle);
        else if (i / 2 == 2)
            adapter_set_link(ib0, false);
        else
            adapter_halt(ib0);
        system_wait(0);
        assert_int_equal(request->status, i < 4 ? CORE_CANCELLED : CORE_PORT_GONE);
        system_wait(20000);
        assert_int_equal(client_statistics().SaInFlight, 0);
    }
}

TEST(loopback_sends_nothing)
{
    static const char *const pairs[][2] = {{OWN_IP, OWN_IP},         {OWN_IP, "127.9.9.9"},
                                           {"127.0.0.1", OWN_IP},    {"127.0.0.1", "127.0.0.1"},
                                           {"0.0.0.0", "127.0.0.1"}, {OWN_IPV6, "::1"}};

    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_path(query(pairs[i][0], pairs[i][1]), gid(OWN_GID), gid(OWN_GID));
    assert_int_equal(rig.solicitations + rig.query_count, 0);
}

/* As when the other port announces its address on a link that they share. */
static void hear_port(struct adapter *listener, const struct adapter *other)
{
    core_provider.SetEndpoint(listener->registration, other->identity.Mac, &other->state.Gid,
                              other->state.Lid);
}

/* On another fabric, the other port's LID is some other machine's. */
TEST(with_no_sa_two_ports_have_a_path_only_once_one_has_heard_the_other)
{
    struct adapter *second = adapter_add(2, 0xffff, 0, "192.0.2.11");

    assert_int_equal(query("192.0.2.11", OWN_IP)->status, CORE_NO_PATH);
    hear_port(ib0, second);
    assert_int_equal(REPLY(query("192.0.2.11", OWN_IP), IBAT_PATH_RECORD).DestinationLid,
                     swap16(OWN_LID));
}

TEST(a_stale_claim_is_no_answer_even_where_the_adapter_cannot_ask)
{
    struct adapter *mute = adapter_add(2, 0xffff, 0, "192.0.2.11");
    struct request *request;

    adapter_hear(mute, 1, ip(PEER_IP), IBAT_CLAIM_REPLY);
    system_wait(IBAT_DEFAULT_CONFIRM_LIMIT_MS);
    assert_int_equal(client_lookup(mute, ip(PEER_IP), 0, peer_mac(2).data).Found,
                     IBAT_FOUND_INTERFACE | IBAT_FOUND_STALE);
    request = query("192.0.2.11", PEER_IP);
    assert_false(request->done);
    adapter_hear(mute, 2, ip(PEER_IP), IBAT_CLAIM_REPLY);
    assert_path(request, mute->state.Gid, peer(2).Gid);
}

/* Nobody solicits a mapped peer, so only the SA can tell that it has another LID. */
TEST(an_old_path_is_given_only_after_the_sa_has_had_time_to_correct_it)
{
    struct request *request;

    admin_map(ip(PEER_IP), peer(5).Gid);
    for (uint16_t lid = 105; lid <= 106; lid++) {
        request = query(OWN_IP, PEER_IP);
        adapter_answer(rig.query_count - 1, IBAT_SA_FOUND, lid);
        assert_int_equal(REPLY(request, IBAT_PATH_RECORD).DestinationLid, swap16(lid));
        assert_true(query(OWN_IP, PEER_IP)->done);
        system_wait(IBAT_DEFAULT_CONFIRM_LIMIT_MS + 1);
    }
    request = query(OWN_IP, PEER_IP); /* a silent SA says nothing against the path */
    system_wait(1000);
    assert_int_equal(request->status, CORE_OK);
    assert_int_equal(REPLY(request, IBAT_PATH_RECORD).DestinationLid, swap16(106));
}

TEST(a_source_on_two_interfaces_needs_a_peer_or_a_scope_to_choose)
{
    struct adapter *second = adapter_add(2, 0x8001, RIG_HOOKED, "fe80::1%8");
    struct request *request;

    adapter_set_addresses(ib0, "fe80::1%7");
    admin_map(ip("2001:db8::5"), peer(5).Gid);
    assert_int_equal(query("fe80::1", "2001:db8::5")->status, CORE_BAD_SOURCE);
    assert_int_equal(query("fe80::1", "ff05::2")->status, CORE_BAD_SOURCE);
    assert_int_equal(rig.query_count, 0);
    query("fe80::1%8", "2001:db8::5");
    assert_ptr_equal(rig.queries[0].adapter, second);

    request = query("fe80::1", "2001:db8::2");
    adapter_hear(second, 2, ip("2001:db8::2"), IBAT_CLAIM_REPLY);
    adapter_answer(1, IBAT_SA_FOUND, 102);
    assert_path(request, second->state.Gid, peer(2).Gid);
}

TEST(local_ports_groups_and_mappings_need_no_neighbour)
{
    struct adapter *second = adapter_add(2, 0xffff, 0, "192.0.2.11");

    hear_port(second, ib0);
    assert_path(query("192.0.2.11", OWN_IP), second->state.Gid, gid(OWN_GID));
    assert_path(query("192.0.2.11", "255.255.255.255"), second->state.Gid,
                gid("ff12:401b:ffff::ffff:ffff"));
    query(OWN_IP, "224.0.0.1");
    assert_gid(rig.queries[0].record.DestinationGid, gid("ff12:401b:ffff::1"));
    admin_map(ip("198.51.100.2"), peer(5).Gid);
    query(OWN_IP, "198.51.100.2");
    assert_gid(rig.queries[1].record.DestinationGid, peer(5).Gid);
    assert_int_equal(rig.solicitations, 0);
}

TEST(a_bad_pair_is_refused_at_once)
{
    adapter_set_addresses(adapter_add_roce(2, IBAT_UNTAGGED), "203.0.113.1");
    adapter_set_addresses(ib0, OWN_IP " fe80::1%7");
    assert_int_equal(query("192.0.2.99", PEER_IP)->status, CORE_BAD_SOURCE);
    assert_int_equal(query(OWN_IP, "2001:db8::2")->status, CORE_INVALID);
    assert_int_equal(query(OWN_IP, "0.0.0.0")->status, CORE_INVALID);
    assert_int_equal(query("fe80::1%7", "fe80::2%8")->status, CORE_INVALID);
    assert_int_equal(query("203.0.113.1", "203.0.113.2")->status, CORE_BAD_SOURCE); /* no GID yet */
    adapter_set_link(ib0, false);
    assert_int_equal(query(OWN_IP, PEER_IP)->status, CORE_PORT_GONE);
}

TEST(a_roce_address_that_is_listed_has_a_path)
{
    struct adapter *roce = adapter_add_roce(2, IBAT_UNTAGGED);
    IBAT_GID own = gid("::ffff:203.0.113.1");

    adapter_set_addresses(roce, "203.0.113.1");
    core_provider.SetGid(roce->registration, 2, &own, IBAT_GID_ROCE_V2);
    assert_path(query("203.0.113.1", "203.0.113.2"), own, gid("::ffff:203.0.113.2"));
}

TEST(on_a_bond_the_path_is_from_the_port_that_holds_the_gid)
{
    struct adapter *backup = adapter_add_roce(2, IBAT_UNTAGGED),
                   *active = adapter_add_roce(3, IBAT_UNTAGGED);
    IBAT_GID own = gid("::ffff:203.0.113.1");

    adapter_set_addresses(backup, "203.0.113.1");
    adapter_set_addresses(active, "203.0.113.1");
    core_provider.SetGid(active->registration, 2, &own, IBAT_GID_ROCE_V2);
    assert_path(query("203.0.113.1", "203.0.113.2"), own, gid("::ffff:203.0.113.2"));
}

TEST(a_roce_mtu_is_within_the_adapters_frame_size_which_is_1024_unless_stated)
{
    static const struct {
        uint32_t ip_mtu;
        uint16_t frame_size;
        uint8_t path_mtu;
    } rows[] = {{9000, 0, 0x83},    {9000, 1024, 0x83}, {9000, 2048, 0x84}, {9000, 4096, 0x85},
                {1500, 4096, 0x83}, {1000, 0, 0x82},    {9000, 256, 0x81}};
    struct adapter *roce = adapter_add_roce(2, IBAT_UNTAGGED);
    IBAT_GID own = gid("::ffff:203.0.113.1");

    adapter_set_addresses(roce, "203.0.113.1");
    core_provider.SetGid(roce->registration, 2, &own, IBAT_GID_ROCE_V2);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        roce->state.Ethernet =
            (IBAT_ETHERNET){.Mtu = rows[i].ip_mtu, .RoceFrameSize = rows[i].frame_size};
        adapter_report_state(roce);
        assert_int_equal(REPLY(query("203.0.113.1", "203.0.113.2"), IBAT_PATH_RECORD).Mtu,
                         rows[i].path_mtu);
    }
}

TEST(resolve_completes_with_the_reply_and_then_the_path)
{
    struct request *gid_alone = client_resolve(rig.user, ib0, ip(PEER_IP), 0, 1000);
    struct request *with_path = client_resolve(rig.user, ib0, ip(PEER_IP), IBAT_PATH_QUERY, 1000);

    system_wait(0);
    hear(1, IBAT_CLAIM_REPLY);
    assert_gid(REPLY(gid_alone, IBAT_RESOLVE).Peer.ClaimGid, peer(1).Gid);
    assert_false(with_path->done);
    adapter_answer(0, IBAT_SA_FOUND, 101);
    assert_int_equal(REPLY(with_path, IBAT_RESOLVE).Path.Path.Record.DestinationLid, swap16(101));
    assert_int_equal(rig.solicitations, 1);
}

TEST(resolve_succeeds_at_its_timeout_and_shows_what_is_missing)
{
    struct request *request = client_resolve(rig.user, ib0, ip(PEER_IP), 0, 77);

    system_wait(76);
    assert_false(request->done);
    system_wait(1);
    assert_int_equal(request->status, CORE_OK);
    assert_int_equal(REPLY(request, IBAT_RESOLVE).Peer.Found,
                     IBAT_FOUND_INTERFACE | IBAT_FOUND_SOLICITED | IBAT_FOUND_STALE);
}

TEST(an_answer_wakes_the_process_that_asked_and_no_other)
{
    struct handle *other = client_open(3);
    uint64_t count = REPLY(client_wait_answers(rig.user, UINT64_MAX), IBAT_WAIT).Generation;
    struct request *own = client_wait_answers(rig.user, count);
    struct request *others = client_wait_answers(other, count);

    client_lookup(ib0, ip(PEER_IP), IBAT_LOOKUP_SOLICIT, NULL);
    assert_false(own->done);
    hear(1, IBAT_CLAIM_REPLY);
    assert_true(own->done);
    assert_false(others->done);
    assert_true(client_wait_answers(rig.user, count)->done); /* nothing is lost between two waits */
}

int run_queries(void)
{
    const struct CMUnitTest queries[] = {
        CASE(a_cold_peer_takes_one_solicitation_and_one_query_for_all),
        CASE(a_silent_neighbour_is_asked_again_for_three_seconds),
        CASE(a_silent_sa_and_a_missing_path_have_their_own_errors),
        CASE(a_failover_while_the_sa_is_asked_gives_the_new_owners_path),
        CASE(a_query_that_is_outdated_in_flight_is_sent_again_at_once),
        CASE(it_ends_with_its_caller_its_link_or_its_adapter_at_either_stage),
        CASE(loopback_sends_nothing),
        CASE(with_no_sa_two_ports_have_a_path_only_once_one_has_heard_the_other),
        CASE(a_stale_claim_is_no_answer_even_where_the_adapter_cannot_ask),
        CASE(an_old_path_is_given_only_after_the_sa_has_had_time_to_correct_it),
        CASE(a_source_on_two_interfaces_needs_a_peer_or_a_scope_to_choose),
        CASE(local_ports_groups_and_mappings_need_no_neighbour),
        CASE(a_bad_pair_is_refused_at_once),
        CASE(a_roce_address_that_is_listed_has_a_path),
        CASE(on_a_bond_the_path_is_from_the_port_that_holds_the_gid),
        CASE(a_roce_mtu_is_within_the_adapters_frame_size_which_is_1024_unless_stated),
        CASE(resolve_completes_with_the_reply_and_then_the_path),
        CASE(resolve_succeeds_at_its_timeout_and_shows_what_is_missing),
        CASE(an_answer_wakes_the_process_that_asked_and_no_other),
    };

    return cmocka_run_group_tests(queries, NULL, NULL);
}
