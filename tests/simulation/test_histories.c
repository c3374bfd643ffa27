/* Histories with exact outcomes. promises.c checks every step of these too. */
#include "test.h"
#include "world.h"

#define FOR_EACH_MACHINE(setup, peer_count) \
    for (int each_ = 0; each_ < LINKS * GENERATIONS; each_++) \
        for (struct setup setup = {each_ % LINKS, each_ / LINKS, .peers = (peer_count)}, \
                          *once_ = (world_start(each_, setup), &setup); \
             once_; once_ = NULL)

static void start(enum link link, enum windows windows, int peers)
{
    world_start(1, (struct setup){.link = link, .windows = windows, .peers = peers});
}

static struct lookup *ask(int peer, IBAT_OPTIONS options)
{
    return call_make(peer, 1, options)->lookups;
}

#define ASK(peer, ...) ask(peer, (IBAT_OPTIONS){.Size = 0, __VA_ARGS__})

static int version_of(const struct lookup *lookup)
{
    assert_int_equal(lookup->reason, IBAT_REASON_NONE);
    return lookup->answer.destination_mac[5];
}

static void assert_all(const struct call *call, IBAT_REASON reason)
{
    for (size_t i = 0; i < call->request.count; i++)
        assert_int_equal(call->lookups[i].reason, reason);
}

static uint64_t ms_taken(const struct call *call)
{
    return (call->ended - call->started) / MS;
}

/* ---- Probes ---- */

static void retries_start_at_four_a_second_and_slow_to_one(void **state)
{
    static const unsigned expected_ms[] = {0,    250,  500,  750,  1000, 1500, 2000, 2500,
                                           3000, 3750, 4500, 5250, 6000, 7000, 8000, 9000};
    uint64_t started;

    (void)state;
    start(HOOKS, CURRENT, 1);
    peer_set_dead(0, true);
    started = call_start(0, 1, (IBAT_OPTIONS){.TimeoutMs = 10000}, true)->started;
    for (unsigned i = 0; i < COUNT_OF(expected_ms); i++) {
        if (i) {
            run_for(started + expected_ms[i] * MS - world.now);
            assert_int_equal(world.peers[0].asked, i);
        }
        run_for(20 * MS);
        assert_int_equal(world.peers[0].asked, i + 1);
    }
}

static void tries_are_all_made_and_none_more(void **state)
{
    (void)state;
    for (uint32_t tries = 1; tries <= 10; tries++) {
        FOR_EACH_MACHINE (setup, 1) {
            peer_set_dead(0, true);
            assert_int_equal(ASK(0, .TimeoutMs = 300 * tries, .Tries = tries)->reason,
                             IBAT_REASON_NO_ANSWER);
            assert_int_equal(world.peers[0].asked, tries);
        }
    }
    start(HOOKS, CURRENT, 1);
    peer_set_dead(0, true);
    ASK(0, .TimeoutMs = 200, .Tries = 900);
    assert_in_range(world.peers[0].asked, 19, 20); /* a hundred a second */
}

static void equal_calls_share_one_probe(void **state)
{
    (void)state;
    FOR_EACH_MACHINE (setup, 1) {
        struct call *calls[32];

        world.peers[0].delay = 100 * MS;
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            calls[i] = call_start(0, 1, (IBAT_OPTIONS){0}, false);
            run_for(MS);
        }
        run_for(200 * MS);
        for (size_t i = 0; i < COUNT_OF(calls); i++)
            assert_all(calls[i], IBAT_REASON_NONE);
        assert_int_equal(world.peers[0].asked, 1);
    }
}

static void two_hundred_silent_peers_are_all_called_dead_at_one_deadline(void **state)
{
    (void)state;
    FOR_EACH_MACHINE (setup, 200) {
        struct call *call;

        for (int peer = 0; peer < setup.peers; peer++)
            peer_set_dead(peer, true);
        call = call_make(0, 200, (IBAT_OPTIONS){.TimeoutMs = 300});
        assert_all(call, IBAT_REASON_NO_ANSWER);
        assert_int_equal(ms_taken(call), 300);
    }
}

static void a_job_may_have_many_more_peers_than_the_neighbour_table_holds(void **state)
{
    (void)state;
    FOR_EACH_MACHINE (setup, 4000) {
        assert_all(call_make(0, 4000, (IBAT_OPTIONS){0}), IBAT_REASON_NONE);
        run_for(10 * SECOND);
        tally.hits = 0;
        assert_all(call_make(0, 4000, (IBAT_OPTIONS){0}), IBAT_REASON_NONE);
        /* An adapter that tracks neighbours reports each one that is evicted. */
        assert_int_equal(tally.hits, setup.link == TRACKED_ROCE ? NEIGHBOUR_LIMIT : 4000);
    }
}

static void a_check_of_a_job_names_the_dead_and_nobody_else(void **state)
{
    (void)state;
    for (enum link link = HOOKS; link < LINKS; link++) {
        struct call *call;

        start(link, CURRENT, 400);
        assert_all(call_make(0, 400, (IBAT_OPTIONS){0}), IBAT_REASON_NONE);
        for (int peer = 380; peer < 396; peer++)
            peer_set_dead(peer, true);
        call = call_make(0, 400, (IBAT_OPTIONS){.Flags = IBAT_CHECK});
        for (int peer = 0; peer < 400; peer++)
            assert_int_equal(call->lookups[peer].reason,
                             world.peers[peer].is_dead ? IBAT_REASON_NO_ANSWER : IBAT_REASON_NONE);
    }
}

/* ---- A slow or failing machine ---- */

static void a_deadline_holds_while_tables_are_slow(void **state)
{
    (void)state;
    FOR_EACH_MACHINE (setup, 1) {
        struct call *call;

        world_set_weather((struct weather){.table_time = 2800 * MS});
        call = call_make(0, 1, (IBAT_OPTIONS){.TimeoutMs = 50});
        assert_all(call, IBAT_REASON_SLOW_SYSTEM);
        assert_int_equal(ms_taken(call), 50);
    }
}

static void time_spent_reading_is_not_the_silence_of_a_peer(void **state)
{
    (void)state;
    start(PLAIN_ROCE, WINE, 300);
    world_set_weather((struct weather){.table_time = 1200 * MS});
    assert_all(call_make(0, 100, (IBAT_OPTIONS){0}), IBAT_REASON_THROTTLED);
    assert_all(call_make(0, 300, (IBAT_OPTIONS){.TimeoutMs = 20000}), IBAT_REASON_NONE);
}

/* Wine makes a system call for each row. */
static void a_table_that_takes_longer_to_read_than_the_age_limit_still_serves(void **state)
{
    (void)state;
    for (size_t used = 1; used <= 10000; used *= 100) {
        world_start(1, (struct setup){PLAIN_ROCE, WINE, 10000, .row_time = 700});
        assert_all(call_make(0, 10000, (IBAT_OPTIONS){.TimeoutMs = 60000}), IBAT_REASON_NONE);
        for (int second = -70; second < 20; second++) {
            tally.hits = 0;
            call_make(0, used, (IBAT_OPTIONS){.TimeoutMs = 60000});
            if (second >= 0)
                assert_int_equal(tally.hits, used);
            run_for(SECOND);
        }
        peer_move(0, true);
        run_for(age_limit());
        assert_int_equal(version_of(ASK(0)), 1);
    }
}

static void a_small_table_that_is_slow_to_read_leaves_the_age_limit_as_set(void **state)
{
    (void)state;
    world_start(1, (struct setup){PLAIN_ROCE, WINE, 100, .age_limit_ms = 30});
    world_set_weather((struct weather){.table_time = 50 * MS});
    assert_all(call_make(0, 100, (IBAT_OPTIONS){0}), IBAT_REASON_NONE);
    peer_move(0, true);
    run_for(31 * MS);
    assert_int_equal(version_of(ASK(0)), 1);
}

static void a_call_to_windows_that_fails_is_tried_again(void **state)
{
    (void)state;
    FOR_EACH_MACHINE (setup, 100) {
        struct call *call;

        world_set_weather((struct weather){.failed = 1000});
        call = call_start(0, 100, (IBAT_OPTIONS){0}, true);
        run_for(SECOND);
        world_set_weather((struct weather){0});
        run_for(SECOND);
        assert_all(call, IBAT_REASON_NONE);
        world_set_weather((struct weather){.failed = 1000});
        assert_int_equal(ASK(0, .Flags = IBAT_REFRESH, .TimeoutMs = UINT32_MAX)->reason,
                         IBAT_REASON_NO_MEMORY);
    }
}

static void a_new_process_waits_for_saved_data_that_is_held(void **state)
{
    struct call *call;

    (void)state;
    start(PLAIN_ROCE, CURRENT, 1);
    host_hold_saved_data(true);
    call = call_make(0, 1, (IBAT_OPTIONS){0});
    assert_all(call, IBAT_REASON_SAVED_DATA_BUSY);
    assert_int_equal(ms_taken(call), IBAT_DEFAULT_DEADLINE_MS);
    call = call_start(0, 1, (IBAT_OPTIONS){0}, true);
    run_for(SECOND);
    host_hold_saved_data(false);
    run_for(100 * MS);
    assert_all(call, IBAT_REASON_NONE);
}

static void a_driver_that_stops_is_missing_and_nothing_else(void **state)
{
    (void)state;
    start(HOOKS, CURRENT, 1);
    assert_int_equal(version_of(ASK(0)), 0);
    run_for(SECOND);
    host_set_driver(false);
    assert_int_equal(ASK(0)->reason, IBAT_REASON_NO_DRIVER);
    host_set_driver(true);
    assert_int_equal(version_of(ASK(0)), 0);
}

static void a_silent_sa_fails_a_path_and_never_holds_up_the_gids(void **state)
{
    (void)state;
    start(HOOKS, CURRENT, 2);
    assert_true(ASK(1, .Flags = IBAT_WANT_PATH)->answer.has_path);
    world.sa_is_silent = true;
    assert_int_equal(ms_taken(call_make(0, 1, (IBAT_OPTIONS){0})), 0);
    assert_int_equal(ASK(0, .Flags = IBAT_WANT_PATH)->reason, IBAT_REASON_SA_SILENT);
    assert_int_equal(ASK(1, .Flags = IBAT_WANT_PATH | IBAT_REFRESH)->reason, IBAT_REASON_SA_SILENT);
    assert_true(ASK(1, .Flags = IBAT_WANT_PATH)->answer.has_path);
}

static void an_sa_that_has_had_no_time_is_not_called_silent(void **state)
{
    (void)state;
    start(HOOKS, CURRENT, 1);
    ASK(0);
    world.sa_is_silent = true;
    assert_int_equal(ASK(0, .Flags = IBAT_WANT_PATH, .TimeoutMs = 5)->reason,
                     IBAT_REASON_THROTTLED);
    assert_int_equal(ASK(0, .Flags = IBAT_WANT_PATH, .TimeoutMs = 50)->reason,
                     IBAT_REASON_SA_SILENT);
}

/* ---- IBAT_NO_WAIT ---- */

static void a_polled_failure_is_reported_once_and_a_success_comes(void **state)
{
    (void)state;
    FOR_EACH_MACHINE (setup, 2) {
        peer_set_dead(0, true);
        for (int round = 0; round < 2; round++) {
            assert_int_equal(ASK(0, .Flags = IBAT_NO_WAIT)->reason, IBAT_REASON_PENDING);
            assert_int_equal(ASK(1, .Flags = IBAT_NO_WAIT | IBAT_REFRESH)->reason,
                             IBAT_REASON_PENDING);
            run_for(20 * SECOND);
            assert_int_equal(ASK(0, .Flags = IBAT_NO_WAIT)->reason, IBAT_REASON_NO_ANSWER);
            assert_int_equal(version_of(ASK(1, .Flags = IBAT_NO_WAIT | IBAT_REFRESH)), 0);
        }
    }
}

static void a_hasty_poll_leaves_no_failure_for_a_patient_one(void **state)
{
    (void)state;
    start(HOOKS, CURRENT, 1);
    peer_set_dead(0, true);
    ASK(0, .Flags = IBAT_NO_WAIT, .TimeoutMs = 100);
    run_for(SECOND);
    assert_int_equal(ASK(0, .Flags = IBAT_NO_WAIT)->reason, IBAT_REASON_PENDING);
    run_for(4 * SECOND);
    assert_int_equal(ASK(0, .Flags = IBAT_NO_WAIT, .TimeoutMs = 100)->reason,
                     IBAT_REASON_NO_ANSWER);
}

static void failures_that_nobody_collects_age_and_go(void **state)
{
    (void)state;
    start(HOOKS, CURRENT, 20000);
    for (int peer = 0; peer < 20000; peer++)
        peer_set_dead(peer, true);
    call_make(0, 20000, (IBAT_OPTIONS){.Flags = IBAT_NO_WAIT, .TimeoutMs = 1000});
    run_for(2 * SECOND);
    assert_in_range(blocks_held(), 20000, 20100);
    run_for(confirm_limit());
    assert_int_equal(ASK(0, .Flags = IBAT_NO_WAIT)->reason, IBAT_REASON_PENDING);
    assert_in_range(blocks_held(), 1, 100);
    run_for(60 * SECOND);
    promises_check_rest();
}

/* ---- Staying fresh ---- */

static void a_peer_in_use_always_hits_the_cache_and_is_asked_once_a_confirm_limit(void **state)
{
    (void)state;
    FOR_EACH_MACHINE (setup, 1) {
        ASK(0);
        run_for(SECOND);
        tally.hits = 0;
        for (int i = 0; i < 600; i++) {
            ASK(0);
            run_for(SECOND / 2);
        }
        assert_int_equal(tally.hits, 600);
        assert_in_range(world.peers[0].asked, 1, 1 + 300 * SECOND / (confirm_limit() * 2 / 3));
        run_for(60 * SECOND);
        promises_check_rest();
    }
}

static void a_peer_that_was_wanted_once_is_asked_once(void **state)
{
    (void)state;
    for (enum link link = HOOKS; link <= MUTE_HOOKS; link++) {
        start(link, CURRENT, 1);
        ASK(0);
        run_for(120 * SECOND);
        assert_int_equal(world.peers[0].asked, 1);
    }
}

static void one_peer_that_flaps_leaves_the_others_cached(void **state)
{
    (void)state;
    start(HOOKS, CURRENT, 100);
    call_make(0, 100, (IBAT_OPTIONS){0});
    for (int version = 1; version < VERSIONS; version++) {
        peer_move(0, true);
        assert_int_equal(version_of(ASK(0)), version);
        tally.hits = 0;
        call_make(1, 99, (IBAT_OPTIONS){0});
        assert_int_equal(tally.hits, 99);
    }
}

static void a_failed_refresh_withdraws_the_answer_and_a_check_does_not(void **state)
{
    (void)state;
    for (enum link link = HOOKS; link <= MUTE_HOOKS; link++) {
        start(link, CURRENT, 1);
        ASK(0);
        peer_set_dead(0, true);
        assert_int_equal(ASK(0, .Flags = IBAT_CHECK)->reason, IBAT_REASON_NO_ANSWER);
        assert_int_equal(version_of(ASK(0)), 0);
        assert_int_equal(ASK(0, .Flags = IBAT_REFRESH)->reason, IBAT_REASON_NO_ANSWER);
        assert_int_equal(ASK(0)->reason, IBAT_REASON_NO_ANSWER);
    }
}

static void a_check_asks_a_mapped_peer_too(void **state)
{
    (void)state;
    for (enum link link = HOOKS; link < LINKS; link++) {
        world_start(1, (struct setup){link, CURRENT, 3, .has_mapping = true});
        peer_set_dead(MAPPED_PEER, true);
        if (link_is_roce())
            continue;
        assert_int_equal(ASK(MAPPED_PEER)->trace.via, IBAT_VIA_MAPPING);
        assert_int_equal(world.peers[MAPPED_PEER].asked, 0);
        assert_int_equal(ASK(MAPPED_PEER, .Flags = IBAT_CHECK)->reason, IBAT_REASON_NO_ANSWER);
    }
}

static void a_permanent_entry_wins_over_what_the_hooks_hear_and_subscribers_are_told(void **state)
{
    (void)state;
    start(HOOKS, CURRENT, 1);
    subscribe(true);
    ASK(0);
    peer_move(0, true);
    assert_int_equal(version_of(ASK(0)), 1);
    run_for(age_limit());
    tally.notifications = 0;
    stack_pin(0, 0);
    run_for(age_limit());
    assert_int_equal(tally.notifications, 1);
    assert_int_equal(version_of(ASK(0)), 0);
    assert_int_equal(version_of(ASK(0, .Flags = IBAT_REFRESH)), 0);
}

/* ---- Subscribers ---- */

static void wait_70_seconds(void)
{
    run_for(70 * SECOND);
}

static void do_nothing(void)
{
}

static void a_subscriber_hears_of_a_move_whatever_came_before(void **state)
{
    static void (*const befores[])(void) = {do_nothing, wait_70_seconds, host_change_unrelated,
                                            host_restart_manager};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(befores); i++) {
        FOR_EACH_MACHINE (setup, 1) {
            subscribe(true);
            ASK(0);
            befores[i]();
            run_for(befores[i] == do_nothing ? 0 : 2 * age_limit());
            tally.notifications = 0;
            peer_move(0, true);
            run_for(age_limit());
            assert_int_equal(tally.notifications, 1);
            assert_int_equal(version_of(ASK(0)), 1);
        }
    }
}

static void a_subscriber_that_falls_too_far_behind_is_told_that_everything_changed(void **state)
{
    IBAT_CHANGE move = {.Kind = IBAT_CHANGE_NEIGHBOUR};
    uint64_t seen = 0;
    struct change change;

    (void)state;
    start(HOOKS, CURRENT, 1);
    loop_enter();
    for (int i = 0; i < IBAT_REMEMBERED_CHANGES; i++)
        resolver_apply(world.resolver, &move, 1);
    assert_true(resolver_next_change(world.resolver, &(uint64_t){0}, &change));
    assert_int_equal(change.change.Kind, IBAT_CHANGE_NEIGHBOUR);
    resolver_apply(world.resolver, &move, 1);
    assert_true(resolver_next_change(world.resolver, &seen, &change));
    assert_int_equal(change.change.Kind, IBAT_CHANGE_EVERYTHING);
    assert_false(resolver_next_change(world.resolver, &seen, &change));
}

/* ---- Work ---- */

/* Each caller's own job names its peer. The round falls due at 1750 ms, and has one slice. */
static void a_round_of_renewals_does_not_chase_callers_that_meet_new_peers(void **state)
{
    (void)state;
    start(HOOKS, CURRENT, 1000);
    ASK(0);
    run_for(1730 * MS);
    world.jobs[JOB_PEERS] = 0;
    for (int peer = 1; peer < 1000; peer++) {
        call_start(peer, 1, (IBAT_OPTIONS){.Flags = IBAT_WANT_PATH}, true);
        run_for(30);
    }
    run_for(100 * MS);
    assert_int_equal(world.jobs[JOB_PEERS], 1);
}

static void a_refusal_starts_no_job_where_windows_reports_routes(void **state)
{
    uint64_t last_job_at;

    (void)state;
    start(HOOKS, CURRENT, 2);
    host_set_gateway(NO_GATEWAY);
    run_for(10 * MS);
    assert_int_equal(ASK(FAR_HOST)->reason, IBAT_REASON_NOT_RDMA_ROUTE);
    last_job_at = world.last_job_at;
    assert_int_equal(ASK(FAR_HOST)->reason, IBAT_REASON_NOT_RDMA_ROUTE);
    assert_int_equal(world.last_job_at, last_job_at);
}

static void elsewhere_a_new_route_serves_the_very_next_call(void **state)
{
    (void)state;
    start(PLAIN_ROCE, SERVER_2003, 2);
    host_set_gateway(NO_GATEWAY);
    assert_int_equal(ASK(FAR_HOST)->reason, IBAT_REASON_NOT_RDMA_ROUTE);
    assert_int_equal(ASK(FAR_HOST)->reason, IBAT_REASON_NOT_RDMA_ROUTE);
    assert_int_equal(world.jobs[JOB_HOST], 1);
    host_set_gateway(1);
    assert_int_equal(ASK(FAR_HOST)->answer.destination_mac[4], 1);
}

/* About one random history in 100,000 has any of these. */
static void rare_histories_keep_their_promises(void **state)
{
    static const uint64_t seeds[] = {
        13585,  /* SendARP's result comes just after a read of the table */
        153485, /* hooks that cannot solicit, with an old copy of the table and one try */
        279493, /* the last probe has been answered, and the answer has gone */
        473584, /* the gateway changes before a polled refresh is collected */
        577301, /* a full table evicts the first reply, and the second is on its way */
        583457, /* a peer that has answered must be asked again, while the SA is slow */
        766976, /* the driver forgets a reply, when the subnet manager restarts */
        293268  /* of two reads that overlap, the one that began later shows the older entry */
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        uint64_t lookups = tally.lookups;

        history_run(seeds[i]);
        assert_true(tally.lookups > lookups);
    }
}

static int free_the_world(void **state)
{
    (void)state;
    clock_reset();
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(retries_start_at_four_a_second_and_slow_to_one),
        cmocka_unit_test(tries_are_all_made_and_none_more),
        cmocka_unit_test(equal_calls_share_one_probe),
        cmocka_unit_test(two_hundred_silent_peers_are_all_called_dead_at_one_deadline),
        cmocka_unit_test(a_job_may_have_many_more_peers_than_the_neighbour_table_holds),
        cmocka_unit_test(a_check_of_a_job_names_the_dead_and_nobody_else),
        cmocka_unit_test(a_deadline_holds_while_tables_are_slow),
        cmocka_unit_test(time_spent_reading_is_not_the_silence_of_a_peer),
        cmocka_unit_test(a_table_that_takes_longer_to_read_than_the_age_limit_still_serves),
        cmocka_unit_test(a_small_table_that_is_slow_to_read_leaves_the_age_limit_as_set),
        cmocka_unit_test(a_call_to_windows_that_fails_is_tried_again),
        cmocka_unit_test(a_new_process_waits_for_saved_data_that_is_held),
        cmocka_unit_test(a_driver_that_stops_is_missing_and_nothing_else),
        cmocka_unit_test(a_silent_sa_fails_a_path_and_never_holds_up_the_gids),
        cmocka_unit_test(an_sa_that_has_had_no_time_is_not_called_silent),
        cmocka_unit_test(a_polled_failure_is_reported_once_and_a_success_comes),
        cmocka_unit_test(a_hasty_poll_leaves_no_failure_for_a_patient_one),
        cmocka_unit_test(failures_that_nobody_collects_age_and_go),
        cmocka_unit_test(a_peer_in_use_always_hits_the_cache_and_is_asked_once_a_confirm_limit),
        cmocka_unit_test(a_peer_that_was_wanted_once_is_asked_once),
        cmocka_unit_test(one_peer_that_flaps_leaves_the_others_cached),
        cmocka_unit_test(a_failed_refresh_withdraws_the_answer_and_a_check_does_not),
        cmocka_unit_test(a_check_asks_a_mapped_peer_too),
        cmocka_unit_test(a_permanent_entry_wins_over_what_the_hooks_hear_and_subscribers_are_told),
        cmocka_unit_test(a_subscriber_hears_of_a_move_whatever_came_before),
        cmocka_unit_test(a_subscriber_that_falls_too_far_behind_is_told_that_everything_changed),
        cmocka_unit_test(a_round_of_renewals_does_not_chase_callers_that_meet_new_peers),
        cmocka_unit_test(a_refusal_starts_no_job_where_windows_reports_routes),
        cmocka_unit_test(elsewhere_a_new_route_serves_the_very_next_call),
        cmocka_unit_test(rare_histories_keep_their_promises),
    };

    return cmocka_run_group_tests(tests, NULL, free_the_world);
}
