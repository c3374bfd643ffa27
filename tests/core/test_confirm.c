/* The confirm limit: who is asked, when and how, and what is answered meanwhile. */
#include "suite.h"

enum {
    LIMIT = IBAT_DEFAULT_CONFIRM_LIMIT_MS,
    DUE = LIMIT - LIMIT / 3,
    USING = IBAT_LOOKUP_CONFIRM
};

/* ib0 becomes an adapter that consents to unicast, and peer 1 has just been heard. */
static int set_up(void **state)
{
    suite_set_up(state);
    adapter_halt(ib0);
    ib0 = adapter_add(1, 0xffff, RIG_CONFIRMING, OWN_IP);
    return adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
}

static uint32_t found(uint32_t flags)
{
    uint32_t bits = client_lookup(ib0, peer_ip(1), flags, NULL).Found;

    system_wait(0);
    return bits & (IBAT_FOUND_CLAIM | IBAT_FOUND_STALE);
}

static IBAT_PATH_LOOKUP path(uint32_t flags)
{
    IBAT_PATH_LOOKUP lookup = client_path(rig.user, ib0, peer(1).Gid, flags);

    system_wait(0);
    return lookup;
}

static void learn_path(void)
{
    path(IBAT_PATH_QUERY);
    adapter_answer(rig.query_count - 1, IBAT_SA_FOUND, 101);
    assert_int_equal(path(0).State, IBAT_PATH_FOUND);
}

TEST(an_idle_peer_costs_nothing_and_is_not_named_past_the_limit)
{
    system_wait(LIMIT - 1);
    assert_int_equal(client_lookup(ib0, peer_ip(1), 0, NULL).LifeMs, 1);
    system_wait(1);
    assert_int_equal(found(0), IBAT_FOUND_STALE);
    system_wait(10 * LIMIT);
    assert_int_equal(rig.confirmations + rig.solicitations, 0);
}

TEST(a_peer_in_use_costs_the_machine_one_unicast_a_period_and_nobody_waits)
{
    struct handle *processes[] = {client_open(3), client_open(4), client_open(5)};
    unsigned answered = 0;
    uint64_t before;

    learn_path();
    before = client_generation();
    for (unsigned ms = 0; ms <= 5 * DUE; ms += 500) {
        for (size_t i = 0; i < COUNT_OF(processes); i++)
            assert_int_equal(client_query_path(processes[i], OWN_IP, "10.0.0.1")->status, CORE_OK);
        system_wait(0);
        for (; answered < rig.confirmations; answered++)
            adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
        system_wait(500);
    }
    assert_int_equal(rig.confirmations, 5);
    assert_memory_equal(rig.confirmed, peer_mac(1).data, IBAT_MAC_LEN);
    assert_int_equal(rig.solicitations, 0);
    assert_int_equal(rig.query_count, 1);
    assert_int_equal(client_generation(), before);
}

TEST(an_unanswered_unicast_goes_to_the_link_and_finds_a_silent_move)
{
    system_wait(DUE);
    assert_int_equal(found(USING), IBAT_FOUND_CLAIM);
    assert_int_equal(rig.solicitations, 0);
    system_wait(200);
    assert_int_equal(rig.solicitations, 1);
    adapter_hear(ib0, 2, peer_ip(1), IBAT_CLAIM_REPLY);
    assert_int_equal(owner_of(peer_ip(1)), 2);
    assert_gid(client_lookup(ib0, peer_ip(1), IBAT_LOOKUP_FORMER, NULL).Gid, peer(1).Gid);
}

TEST(a_miniport_that_has_not_consented_is_never_asked_for_unicast)
{
    suite_restart();
    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    system_wait(DUE);
    found(USING);
    assert_int_equal(rig.confirmations, 0);
    assert_int_equal(rig.solicitations, 1);
}

TEST(query_path_waits_for_a_stale_peer_and_fails_a_dead_one)
{
    struct request *query;

    learn_path();
    system_wait(LIMIT);
    query = client_query_path(rig.user, OWN_IP, "10.0.0.1");
    system_wait(0);
    assert_false(query->done);
    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    system_wait(0);
    assert_int_equal(query->status, CORE_OK);
    system_wait(LIMIT);
    query = client_query_path(rig.user, OWN_IP, "10.0.0.1");
    system_wait(3000);
    assert_int_equal(query->status, CORE_NEIGHBOUR_SILENT);
}

TEST(the_limit_is_a_setting_of_at_least_a_second)
{
    admin_configure((IBAT_SETTINGS){.ConfirmLimitMs = 999});
    assert_int_equal(client_lookup(ib0, peer_ip(1), 0, NULL).LifeMs, LIMIT);
    admin_configure((IBAT_SETTINGS){.ConfirmLimitMs = 1000});
    system_wait(1000);
    assert_int_equal(found(0), IBAT_FOUND_STALE);
}

TEST(only_a_peer_that_was_asked_and_stayed_silent_can_be_withdrawn)
{
    uint64_t before = client_generation();

    assert_int_equal(found(IBAT_LOOKUP_WITHDRAW), IBAT_FOUND_CLAIM);
    found(IBAT_LOOKUP_SOLICIT);
    assert_int_equal(found(IBAT_LOOKUP_WITHDRAW), IBAT_FOUND_STALE);
    assert_true(changed_only(before, IBAT_CHANGE_NEIGHBOUR, peer_ip(1).Bytes));
    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    assert_int_equal(found(0), IBAT_FOUND_CLAIM);
}

TEST(a_refresh_keeps_the_path_until_the_sa_says_otherwise)
{
    const uint32_t refresh = IBAT_PATH_REFRESH | IBAT_PATH_AWAIT_REFRESH;
    uint64_t before;

    learn_path();
    before = client_generation();
    assert_int_equal(path(refresh).State, IBAT_PATH_PENDING);
    while (path(IBAT_PATH_AWAIT_REFRESH).State == IBAT_PATH_PENDING)
        system_wait(100);
    assert_int_equal(path(IBAT_PATH_AWAIT_REFRESH).State, IBAT_PATH_SA_SILENT);
    assert_int_equal(client_path(client_open(3), ib0, peer(1).Gid, 0).State, IBAT_PATH_FOUND);
    assert_int_equal(client_generation(), before);
    path(refresh);
    adapter_answer(rig.query_count - 1, IBAT_SA_NO_PATH, 0);
    assert_true(changed_only(before, IBAT_CHANGE_PATH, peer(1).Gid.raw));
}

TEST(a_path_does_not_outlive_its_lid_or_its_subnet_manager)
{
    IBAT_GID own = peer(1).Gid;

    learn_path();
    core_provider.SetEndpoint(ib0->registration, peer_mac(1).data, &own, swap16(7));
    assert_int_equal(path(0).State, IBAT_PATH_UNKNOWN);
    learn_path();
    ib0->state.SubnetEpoch++;
    adapter_report_state(ib0);
    assert_int_equal(path(0).State, IBAT_PATH_UNKNOWN);
}

TEST(a_refusal_that_cannot_change_is_not_retried)
{
    path(IBAT_PATH_QUERY);
    adapter_answer(0, IBAT_SA_REFUSED, 0);
    assert_int_equal(path(0).State, IBAT_PATH_NONE);
    system_wait(20000);
    assert_int_equal(rig.query_count, 1);
}

TEST(a_service_id_reaches_the_sa_and_has_a_path_of_its_own)
{
    IBAT_PATH_LOOKUP lookup = {adapter_id(ib0), IBAT_PATH_QUERY | IBAT_PATH_SERVICE_ID,
                               .Path.Record = {.ServiceId = 42, .DestinationGid = peer(1).Gid}};

    learn_path();
    client_array(rig.user, IOCTL_IBAT_GET_PATHS, &lookup, 1, sizeof(lookup));
    system_wait(0);
    assert_int_equal(rig.query_count, 2);
    assert_int_equal(rig.queries[1].fields, IBAT_PATH_SERVICE_ID);
    assert_int_equal(rig.queries[1].record.ServiceId, 42);
    adapter_answer(1, IBAT_SA_NO_PATH, 0);
    assert_int_equal(path(0).State, IBAT_PATH_FOUND);
}

TEST(a_release_is_asked_once_of_the_adapters_that_can_be_asked)
{
    static const IBAT_REQUEST plain = {IBAT_DEVICE_VERSION};
    struct adapter *staying = adapter_describe(2, 0xffff, 0);

    assert_int_equal(
        core_provider.Register2(&staying->identity, NULL, staying, &staying->registration),
        IBAT_OK);
    for (int i = 0; i < 2; i++) {
        assert_reply(client_call(rig.admin, IOCTL_IBAT_RELEASE_ADAPTERS, &plain, sizeof(plain), 8),
                     "01000000 01000000");
        system_wait(0);
    }
    assert_int_equal(ib0->releases, 1);
    adapter_halt(ib0);
    assert_int_equal(adapter_register(ib0), IBAT_NOT_RUNNING);
    system_wait(IBAT_RELEASE_MS);
    assert_int_equal(adapter_register(ib0), IBAT_OK);
}

#undef CASE
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, suite_tear_down)

int run_confirm(void)
{
    const struct CMUnitTest confirm[] = {
        CASE(an_idle_peer_costs_nothing_and_is_not_named_past_the_limit),
        CASE(a_peer_in_use_costs_the_machine_one_unicast_a_period_and_nobody_waits),
        CASE(an_unanswered_unicast_goes_to_the_link_and_finds_a_silent_move),
        CASE(a_miniport_that_has_not_consented_is_never_asked_for_unicast),
        CASE(query_path_waits_for_a_stale_peer_and_fails_a_dead_one),
        CASE(the_limit_is_a_setting_of_at_least_a_second),
        CASE(only_a_peer_that_was_asked_and_stayed_silent_can_be_withdrawn),
        CASE(a_refresh_keeps_the_path_until_the_sa_says_otherwise),
        CASE(a_path_does_not_outlive_its_lid_or_its_subnet_manager),
        CASE(a_refusal_that_cannot_change_is_not_retried),
        CASE(a_service_id_reaches_the_sa_and_has_a_path_of_its_own),
        CASE(a_release_is_asked_once_of_the_adapters_that_can_be_asked),
    };

    return cmocka_run_group_tests(confirm, NULL, NULL);
}
