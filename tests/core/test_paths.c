/* The path cache and the queries that fill it. */
#include "suite.h"

static uint32_t ask(uint32_t n)
{
    uint32_t state = client_path(rig.user, ib0, peer(n).Gid, IBAT_PATH_QUERY).State;

    system_wait(0);
    return state;
}

static uint32_t state_of(uint32_t n)
{
    return client_path(rig.user, ib0, peer(n).Gid, 0).State;
}

static void answer_last(IBAT_SA_OUTCOME outcome)
{
    adapter_answer(rig.query_count - 1, outcome, 101);
}

static void fetch(uint32_t n)
{
    assert_int_equal(ask(n), IBAT_PATH_PENDING);
    answer_last(IBAT_SA_FOUND);
    assert_int_equal(ask(n), IBAT_PATH_FOUND);
}

/* Returns how it ended. */
static uint32_t keep_asking(uint32_t n, bool busy)
{
    uint32_t state;

    for (unsigned ms = 0; (state = ask(n)) == IBAT_PATH_PENDING && ms < 20000; ms += 50) {
        if (busy)
            answer_last(IBAT_SA_BUSY);
        system_wait(50);
    }
    return state;
}

TEST(the_record_from_the_sa_is_given_as_it_came)
{
    IBAT_PATH_RECORD *record = &rig.queries[0].record;
    IBAT_PATH_LOOKUP lookup;
    struct request *page;

    ib0->state.PKey = swap16(0x7fff);
    adapter_report_state(ib0);
    assert_int_equal(state_of(1), IBAT_PATH_UNKNOWN);
    ask(1);
    assert_gid(record->SourceGid, gid(OWN_GID));
    assert_int_equal(record->PKey, swap16(0x7fff));
    memcpy(&record->FlowAndHops, hex("0abcde09 20 80 ffff 0003 84 83 92 01").data, 14);
    answer_last(IBAT_SA_FOUND);

    lookup = client_path(rig.admin, ib0, peer(1).Gid, 0);
    assert_bytes(bytes_of(&lookup.Path, 64),
                 hex("0000000000000000 fe800000000000000002c90300000001"
                     "fe800000000000000002c90300123456"
                     "0065 000b 0abcde09 20 80 ffff 0003 84 83 92 01 000000000000"));
    page = client_hex(IOCTL_IBAT_LIST_PATHS, "02000000 00000000 0000000000000000", 8192);
    assert_bytes(bytes_of(page->reply + 16, page->length - 16), bytes_of(&lookup, sizeof(lookup)));
}

static unsigned ask_for_all(struct handle *const *clients, size_t count)
{
    IBAT_PATH_LOOKUP lookups[100];
    unsigned found = 0;

    for (uint32_t i = 0; i < COUNT_OF(lookups); i++)
        lookups[i] = (IBAT_PATH_LOOKUP){adapter_id(ib0), IBAT_PATH_QUERY,
                                        .Path.Record.DestinationGid = peer(1 + i).Gid};
    while (count--) {
        struct request *request = client_array(clients[count], IOCTL_IBAT_GET_PATHS, lookups,
                                               COUNT_OF(lookups), sizeof(*lookups));

        for (size_t i = 0; i < COUNT_OF(lookups); i++)
            found += ((IBAT_PATH_LOOKUP *)(request->reply + 16))[i].State == IBAT_PATH_FOUND;
    }
    system_wait(0);
    return found;
}

TEST(a_job_start_asks_once_for_each_peer_and_eight_at_a_time)
{
    struct handle *clients[64];

    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = client_open(100 + i);
    assert_int_equal(ask_for_all(clients, 64), 0);
    assert_int_equal(rig.query_count, 8);
    for (unsigned query = 1; query < 100; query++) /* the first is lost */
        adapter_answer(query, IBAT_SA_FOUND, 101);
    assert_int_equal(ask_for_all(clients, 64), 64 * 99);

    system_wait(400);
    assert_int_equal(rig.query_count, 101);
    answer_last(IBAT_SA_FOUND);
    assert_int_equal(ask_for_all(clients, 64), 64 * 100);
    system_wait(60000);
    assert_int_equal(rig.query_count, 101);
    assert_int_equal(client_statistics().SaMostInFlight, 8);
}

TEST(the_limit_is_each_ports_and_can_be_raised)
{
    struct adapter *partition = adapter_add(1, 0x8001, RIG_HOOKED, "");
    struct adapter *port = adapter_add(2, 0xffff, RIG_HOOKED, "");

    admin_configure((IBAT_SETTINGS){.SaLimit = 1});
    client_path(rig.user, ib0, peer(1).Gid, IBAT_PATH_QUERY);
    client_path(rig.user, partition, peer(1).Gid, IBAT_PATH_QUERY);
    client_path(rig.user, port, peer(1).Gid, IBAT_PATH_QUERY);
    system_wait(0);
    assert_int_equal(rig.query_count, 2);
    admin_configure((IBAT_SETTINGS){.SaLimit = 2});
    system_wait(0);
    assert_int_equal(rig.query_count, 3);
    assert_int_equal(rig.queries[2].record.PKey, swap16(0x8001));
}

TEST(a_silent_or_busy_sa_is_asked_less_and_less_often)
{
    static const uint32_t patience[] = {250, 500, 1000, 2000, 3125};

    for (unsigned busy = 0; busy < 2; busy++) {
        unsigned exact = 0;

        rig.query_count = 0;
        assert_int_equal(keep_asking(1, busy), IBAT_PATH_SA_SILENT);
        assert_int_equal(rig.query_count, 6);
        for (size_t i = 0; i < COUNT_OF(patience); i++) {
            uint32_t waited = rig.queries[i + 1].at - rig.queries[i].at;

            assert_in_range(waited, patience[i] * 3 / 4, patience[i] * 5 / 4);
            exact += waited == patience[i];
        }
        assert_in_range(exact, 0, 1);
        system_wait(1000);
    }
    assert_int_equal(client_statistics().SaTimeouts, 2);
}

TEST(a_failure_is_remembered_only_briefly)
{
    ask(1);
    answer_last(IBAT_SA_NO_PATH);
    assert_int_equal(ask(1), IBAT_PATH_NONE);
    system_wait(1000);
    fetch(1);
}

TEST(a_query_that_nobody_waits_for_is_abandoned)
{
    ask(1);
    system_wait(60000);
    assert_in_range(rig.query_count, 2, 3);
    assert_int_equal(client_statistics().Paths + client_statistics().SaInFlight, 0);
}

TEST(a_reply_must_match_its_query)
{
    struct sa_query *query = &rig.queries[0], good;

    ask(1);
    good = *query;
    for (unsigned field = 0; field < 5; field++) {
        query->transaction += field == 0;
        query->record.DestinationGid.raw[15] ^= field == 1;
        query->record.SourceGid.raw[15] ^= field == 2;
        query->record.PKey ^= field == 3;
        if (field == 4)
            query->adapter = adapter_add(1, 0x8001, RIG_HOOKED, "");
        answer_last(IBAT_SA_FOUND);
        assert_int_equal(state_of(1), IBAT_PATH_PENDING);
        *query = good;
    }
    answer_last(IBAT_SA_FOUND);
    answer_last(IBAT_SA_NO_PATH);
    assert_int_equal(state_of(1), IBAT_PATH_FOUND);
}

TEST(a_change_of_lid_gid_pkey_or_manager_drops_every_path)
{
    for (unsigned field = 0; field < 4; field++) {
        fetch(1);
        ask(2);
        ib0->state.Lid ^= field == 0;
        ib0->state.Gid.raw[7] ^= field == 1;
        ib0->state.PKey ^= field == 2 ? swap16(0x8000) : 0;
        ib0->state.SubnetEpoch += field == 3;
        adapter_report_state(ib0);
        answer_last(IBAT_SA_FOUND); /* from before the change */
        assert_int_equal(state_of(1), IBAT_PATH_UNKNOWN);
        assert_int_equal(state_of(2), IBAT_PATH_UNKNOWN);
    }
}

TEST(a_peers_new_lid_drops_its_path_alone)
{
    IBAT_GID moved = peer(1).Gid;
    uint64_t before = client_generation();

    fetch(1);
    fetch(2);
    core_provider.SetEndpoint(ib0->registration, peer_mac(1).data, &moved, swap16(101));
    assert_int_equal(state_of(1), IBAT_PATH_FOUND);
    core_provider.SetEndpoint(ib0->registration, peer_mac(1).data, &moved, swap16(7));
    assert_true(changed_only(before, IBAT_CHANGE_PATH, &moved));
    assert_int_equal(state_of(1), IBAT_PATH_UNKNOWN);
    assert_int_equal(state_of(2), IBAT_PATH_FOUND);
}

TEST(a_refresh_asks_again_once_and_tells_everyone_of_a_difference)
{
    IBAT_GID refreshed = peer(1).Gid;
    uint64_t before = client_generation();

    fetch(1);
    for (unsigned i = 0; i < 2; i++) {
        IBAT_PATH_LOOKUP lookup = client_path(rig.user, ib0, refreshed, IBAT_PATH_REFRESH);

        assert_int_equal(lookup.State, IBAT_PATH_PENDING);
        assert_int_equal(lookup.Flags & IBAT_PATH_REFRESH, 0);
        system_wait(0);
    }
    assert_int_equal(rig.query_count, 2);
    answer_last(IBAT_SA_FOUND);
    assert_int_equal(client_generation(), before);
    client_path(rig.user, ib0, refreshed, IBAT_PATH_REFRESH);
    system_wait(0);
    adapter_answer(2, IBAT_SA_FOUND, 7);
    assert_true(changed_only(before, IBAT_CHANGE_PATH, &refreshed));
}

TEST(without_an_sa_a_path_follows_the_endpoint)
{
    struct adapter *alone = adapter_add(2, 0xffff, 0, "");
    IBAT_GID moved = peer(1).Gid;
    uint64_t before = client_generation();

    assert_int_equal(client_path(rig.user, alone, moved, IBAT_PATH_QUERY).State, IBAT_PATH_NONE);
    adapter_hear(alone, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    assert_int_equal(client_path(rig.user, alone, moved, 0).Path.Record.DestinationLid,
                     swap16(101));
    core_provider.SetEndpoint(alone->registration, peer_mac(1).data, &moved, swap16(7));
    assert_true(changed_only(before, IBAT_CHANGE_PATH, &moved));
    assert_int_equal(client_path(rig.user, alone, moved, 0).Path.Record.DestinationLid, swap16(7));
}

TEST(some_questions_never_reach_the_sa)
{
    struct adapter *roce = adapter_add_roce(2, IBAT_UNTAGGED);

    assert_int_equal(client_path(rig.user, ib0, gid(OWN_GID), IBAT_PATH_QUERY).State,
                     IBAT_PATH_FOUND);
    assert_int_equal(client_path(rig.user, ib0, gid("::"), IBAT_PATH_QUERY).State, IBAT_PATH_NONE);
    assert_int_equal(client_path(rig.user, roce, peer(1).Gid, IBAT_PATH_QUERY).State,
                     IBAT_PATH_NO_INTERFACE);
    system_wait(0);
    adapter_set_link(ib0, false);
    assert_int_equal(ask(1), IBAT_PATH_NO_INTERFACE);
    assert_int_equal(rig.query_count, 0);
}

int run_paths(void)
{
    const struct CMUnitTest paths[] = {
        CASE(the_record_from_the_sa_is_given_as_it_came),
        CASE(a_job_start_asks_once_for_each_peer_and_eight_at_a_time),
        CASE(the_limit_is_each_ports_and_can_be_raised),
        CASE(a_silent_or_busy_sa_is_asked_less_and_less_often),
        CASE(a_failure_is_remembered_only_briefly),
        CASE(a_query_that_nobody_waits_for_is_abandoned),
        CASE(a_reply_must_match_its_query),
        CASE(a_change_of_lid_gid_pkey_or_manager_drops_every_path),
        CASE(a_peers_new_lid_drops_its_path_alone),
        CASE(a_refresh_asks_again_once_and_tells_everyone_of_a_difference),
        CASE(without_an_sa_a_path_follows_the_endpoint),
        CASE(some_questions_never_reach_the_sa),
    };

    return cmocka_run_group_tests(paths, NULL, NULL);
}
