/* Every process of a job asks for every peer at once, and the SA must hear each question once.
 *
 * On a loaded machine an answer can take longer than the driver waits for it. The driver counts
 * those retries, and the fabric's own counts are held to the figure that remains. */
#include "job_start.h"

#include <stdio.h>

#include "lab_client.h"

enum {
    RANKS = 64,
    PEERS = 100,
    SA_LIMIT = 8
};

#define READY L"job-ready"
#define GO L"job-go"

static HRESULT resolve_all(const IBAT_PEER *peers, IBAT_RESULT *results)
{
    IBAT_OPTIONS options = {
        .Size = sizeof(options), .Flags = IBAT_WANT_PATH, .TimeoutMs = WATCHDOG_MS};
    HRESULT status = S_OK;

    results[0].Size = sizeof(*results);
    if (GetCurrentProcessId() / 4 % 8)
        return IbatResolveBatch(peers, PEERS, &options, results);
    for (size_t i = 0; i < PEERS && status == S_OK; i++)
        status =
            IbatResolvePath((const void *)&peers[i].Source, (const void *)&peers[i].Destination,
                            &results[i].Path, WATCHDOG_MS);
    return status;
}

int run_rank(void)
{
    static IBAT_PEER peers[PEERS];
    static IBAT_RESULT results[PEERS];
    HRESULT status;

    for (unsigned i = 0; i < PEERS; i++)
        peers[i] = (IBAT_PEER){address("198.18.0.1"), address_after("198.18.0.100", i)};
    SignalObjectAndWait(OpenSemaphoreW(SEMAPHORE_ALL_ACCESS, FALSE, READY),
                        OpenEventW(SYNCHRONIZE, FALSE, GO), INFINITE, FALSE);
    status = resolve_all(peers, results);
    for (unsigned i = 0; i < PEERS; i++) {
        const IBAT_PATH_RECORD *path = &results[i].Path.Record;

        if (status != S_OK || tail_of(&path->DestinationGid, 16) != 0x10000 + i ||
            ntohs(path->SourceLid) != 21 || !path->DestinationLid) {
            fprintf(stderr, "peer %u: %#lx, %#lx\n", i, status, results[i].Status);
            return 1;
        }
    }
    return 0;
}

/* Returns how many queries were retries. */
static uint64_t run_job(size_t size)
{
    HANDLE ready = CreateSemaphoreW(NULL, 0, RANKS, READY),
           go = CreateEventW(NULL, TRUE, FALSE, GO);
    uint64_t retries = driver_statistics().SaRetries;
    HANDLE ranks[RANKS];

    lab_do("lab counters reset");
    ResetEvent(go);
    for (size_t i = 0; i < size; i++)
        ranks[i] = start_self("rank");
    for (size_t i = 0; i < size; i++)
        assert_int_equal(WaitForSingleObject(ready, WATCHDOG_MS), WAIT_OBJECT_0);
    SetEvent(go);
    for (size_t i = 0; i < size; i++)
        assert_int_equal(finish_process(ranks[i]), 0);
    CloseHandle(go);
    CloseHandle(ready);
    return driver_statistics().SaRetries - retries;
}

static void a_job_asks_once_for_each_peer_and_a_lost_query_once_more(void **state)
{
    uint64_t retries;

    (void)state;
    lab_do("lab set 'sm opensm delay=20 drop=1'");
    retries = run_job(RANKS);
    print_message("%u retries\n", (unsigned)retries);
    assert_in_range(retries, 1, RANKS - 1);
    assert_int_equal(lab_counter("sa_queries"), PEERS + retries);
    assert_in_range(lab_counter("sa_most_in_flight"), 2, SA_LIMIT + retries - 1);
}

static void a_second_job_asks_nothing(void **state)
{
    (void)state;
    run_job(8);
    assert_int_equal(lab_counter("sa_queries"), 0);
}

static void a_new_manager_is_asked_again_within_a_lower_limit(void **state)
{
    uint64_t retries;

    (void)state;
    driver_configure((IBAT_SETTINGS){IBAT_DEFAULT_AGE_LIMIT_MS, IBAT_DEFAULT_DEADLINE_MS, 2, {0}});
    lab_do("lab set 'sm opensm delay=2' && lab sm restart");
    retries = run_job(4);
    assert_int_equal(lab_counter("sa_queries"), PEERS + retries);
    assert_in_range(lab_counter("sa_most_in_flight"), 1, 2 + retries);
}

static int restore_the_sa(void **state)
{
    (void)state;
    driver_configure((IBAT_SETTINGS){.SaLimit = SA_LIMIT});
    return lab_status("lab set 'sm opensm'");
}

int run_job_start_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_asks_once_for_each_peer_and_a_lost_query_once_more),
        cmocka_unit_test(a_second_job_asks_nothing),
        cmocka_unit_test(a_new_manager_is_asked_again_within_a_lower_limit),
    };

    return cmocka_run_group_tests(tests, NULL, restore_the_sa);
}
