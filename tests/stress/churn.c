/* Changes the fabric at random under several clients. IBAT_SEED chooses another sequence. */
#include "truth.h"

#include <stdlib.h>

enum {
    SUCCESSES_A_STEP = 60,
    FLAPS = 40,
    BYSTANDERS = 100
};

#define MARKER \
    "lab set 'peer mark prefix=fec0:0:0:b:: guid=0002c9030%u000%03x ip=198.51.100.%u count=%u'"

static struct truth *truth;
static HANDLE workers[PROCESSES], flapped;

static void place(unsigned peer, unsigned version, const char *keys)
{
    unsigned name = NAME_OF(peer, truth->managed && peer < IB_PEERS ? 0 : version);

    truth->begun[peer] = version;
    if (peer < IB_PEERS)
        lab_do("lab set 'peer ib0 guid=0002c903%08x lid=%u ip=192.0.2.%u,2001:db8::%x %s'", name,
               LID_OF(peer, version), FIRST_HOST + peer, FIRST_HOST + peer, keys);
    else
        lab_do("lab set 'peer eth0 mac=0200%08x ip=203.0.113.%u %s'", name, FIRST_HOST + peer,
               keys);
}

static void move(unsigned peer)
{
    place(peer, truth->begun[peer] + 1, "");
}

static void start_workers(void)
{
    for (unsigned i = 0; i < PROCESSES; i++)
        workers[i] = start_self("worker");
}

static void finish_workers(void)
{
    truth->calm = true;
    for (unsigned i = 0; i < PROCESSES; i++)
        assert_int_equal(finish_process(workers[i]), 0);
    print_message("seed %u: %.0f true answers, %u of them with paths, and %u failures\n",
                  truth->seed, (double)truth->successes, truth->paths, truth->failures);
    assert_int_equal(truth->lies, 0);
}

static void replace_worker(unsigned index)
{
    assert_true(TerminateProcess(workers[index], 9));
    assert_int_equal(finish_process(workers[index]), 9);
    workers[index] = start_self("worker");
}

static void disturb(unsigned *seed)
{
    const char *name = random_below(seed, 3) ? "ib0" : "eth0";
    unsigned peer = random_below(seed, PEERS), choice = random_below(seed, 20);

    if (choice < 2) {
        lab_do("lab down %s", name);
        move(peer);
        lab_do("lab up %s", name);
    } else if (choice < 4) {
        lab_do("lab halt %s", name);
        move(peer);
        lab_do("lab restart %s", name);
    } else if (choice == 4) {
        replace_worker(peer % PROCESSES);
    } else if (choice < 10 && truth->managed) {
        lab_do("lab sm stop");
        for (unsigned each = 0; each < IB_PEERS; each++)
            move(each);
        lab_do("lab sm start");
    } else {
        move(peer);
    }
}

/* The floor: a client that failed every call would never let the next step begin. */
static void await_successes(void)
{
    UINT64 successes = truth->successes;
    unsigned paths = truth->paths;

    AWAIT(truth->lies || (truth->successes - successes >= SUCCESSES_A_STEP &&
                          truth->paths - paths >= SUCCESSES_A_STEP / 4));
    assert_int_equal(truth->lies, 0);
}

static void end_step(unsigned step)
{
    for (unsigned peer = 0; peer < PEERS; peer++)
        truth->after_step[step][peer] = (UINT8)truth->begun[peer];
    truth->steps = step;
    lab_do(MARKER, 2, step, FIRST_HOST + step, 1);
    await_successes();
}

static void every_answer_was_true_during_its_call(void **state)
{
    unsigned seed = truth->seed, steps = truth->managed ? 16 : MAX_STEPS;

    (void)state;
    for (unsigned peer = 0; peer < PEERS; peer++)
        place(peer, 0, "");
    /* The second time they announce themselves, so that their next move is a change. */
    for (int round = 0; round < 2; round++)
        lab_do(MARKER, 1, 0, FIRST_HOST, MAX_STEPS + 1);
    start_workers();
    for (unsigned step = 1; step <= steps; step++) {
        disturb(&seed);
        end_step(step);
    }
    finish_workers();
    AWAIT(driver_statistics().PendingRequests == 0);
}

/* ---- Silent changes ---- */

static void end_version(unsigned peer, unsigned version)
{
    if (!truth->gone_at[peer][version])
        truth->gone_at[peer][version] = GetTickCount() | 1;
}

static void move_silently(unsigned peer, const char *keys)
{
    unsigned version = truth->begun[peer];

    place(peer, version + 1, keys);
    end_version(peer, version);
}

/* One peer moves, to a port that loses packets, and one dies. Meanwhile the SA is silent. Every
 * client must find all that out, and then that the dead one is back. */
static void change_silently(unsigned *seed)
{
    unsigned moved = random_below(seed, 4), dead = 4 + random_below(seed, 4);

    move_silently(moved, "announce=no loss=20");
    place(dead, truth->begun[dead], "announce=no loss=100");
    end_version(dead, truth->begun[dead]);
    truth->silences[dead] = 0;
    lab_do("lab set 'sm opensm drop=1000000'");
    AWAIT(truth->lies || truth->silences[dead]);
    lab_do("lab set 'sm opensm'");
    move_silently(dead, "announce=no");
    for (unsigned peer = 0; peer < PEERS; peer++)
        AWAIT(truth->lies || truth->newest_seen[peer] == truth->begun[peer]);
    await_successes();
}

static void silent_changes_are_found_within_the_confirm_limit(void **state)
{
    unsigned seed = truth->seed;

    (void)state;
    truth->burst = 100;
    lab_do("wine ibatctl config confirm-limit %u >/dev/null", IBAT_MIN_CONFIRM_LIMIT_MS);
    for (unsigned peer = 0; peer < PEERS; peer++)
        place(peer, 0, "announce=no");
    start_workers();
    await_successes();
    for (unsigned round = 0; round < 2; round++)
        change_silently(&seed);
    finish_workers();
}

/* ---- A change concerns its own peer alone ---- */

static void CALLBACK on_change(void *context, const IBAT_CHANGE *change)
{
    (void)context;
    if (change->Kind == IBAT_CHANGE_NEIGHBOUR && change->Subject.Ip.Bytes[15] == 99)
        SetEvent(flapped);
}

static void assert_resolves(unsigned host, unsigned name)
{
    IBAT_OPTIONS options = {.Size = sizeof(options), .TimeoutMs = WATCHDOG_MS};
    SOCKADDR_INET peer = address_after("198.18.0.0", host);
    IBAT_RESULT result = {.Size = sizeof(result)};

    assert_int_equal(
        IbatResolveEx(SOCKADDR_OF("198.18.0.1"), (const void *)&peer, &options, &result), S_OK);
    assert_int_equal(tail_of(&result.DestinationGid, 16), name);
}

static void one_flapping_address_leaves_the_others_warm(void **state)
{
    IBAT_TICKET ticket;
    uint64_t lookups = 0;

    (void)state;
    driver_configure((IBAT_SETTINGS){
        IBAT_MAX_AGE_LIMIT_MS, IBAT_DEFAULT_DEADLINE_MS, 1, {IBAT_MAX_CONFIRM_LIMIT_MS}});
    lab_do("lab set 'local ib1 guid=0002c90300000103 ip=198.18.0.1/24' &&"
           "lab set 'peer ib1 guid=0002c90300050000 ip=198.18.0.99 count=%u'",
           BYSTANDERS + 1);
    flapped = CreateEventW(NULL, FALSE, FALSE, NULL);
    assert_int_equal(IbatSubscribe(on_change, NULL, &ticket), S_OK);
    for (unsigned i = 0; i <= BYSTANDERS; i++)
        assert_resolves(99 + i, 0x50000 + i);
    for (unsigned flap = 0; flap < FLAPS; flap++) {
        lab_do("lab set 'peer ib1 guid=0002c9030006000%u ip=198.18.0.99'", flap % 2);
        assert_int_equal(WaitForSingleObject(flapped, WATCHDOG_MS), WAIT_OBJECT_0);
        assert_resolves(99, 0x60000 + flap % 2);
        lookups -= driver_statistics().Lookups;
        for (unsigned i = 1; i <= BYSTANDERS; i++)
            assert_resolves(99 + i, 0x50000 + i);
        lookups += driver_statistics().Lookups;
    }
    assert_int_equal(lookups, 0);
    IbatUnsubscribe(ticket);
}

static int end_workers(void **state)
{
    (void)state;
    truth->calm = true;
    return 0;
}

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_answer_was_true_during_its_call, end_workers),
        cmocka_unit_test(one_flapping_address_leaves_the_others_warm),
    };
    const struct CMUnitTest silent[] = {
        cmocka_unit_test_teardown(silent_changes_are_found_within_the_confirm_limit, end_workers)};
    const char *role = count > 1 ? words[1] : "", *seed = getenv("IBAT_SEED");

    if (!strcmp(role, "worker"))
        return run_worker();
    truth = MapViewOfFile(CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0,
                                             sizeof(*truth), TRUTH_NAME),
                          FILE_MAP_WRITE, 0, 0, 0);
    if (!truth)
        return 1;
    truth->seed = seed ? strtoul(seed, NULL, 10) : 1;
    truth->managed = !strcmp(role, "manager");
    truth->silent = !strcmp(role, "silent");
    if (truth->silent)
        return cmocka_run_group_tests(silent, NULL, NULL);
    if (truth->managed)
        cmocka_set_test_filter("every_*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
