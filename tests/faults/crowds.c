/* Large jobs, many threads and slow callers: every call ends, and no live peer is called dead. */
#include "scenario.h"

enum {
    SUBNET = 49000,
    DEAD = 5000,
    THREADS = 256,
    FIRST_NAME = 0x900000,
    PATIENT_MS = 120000
};

#define OWN "10.0.0.1"

static IBAT_PEER peers[SUBNET];
static IBAT_RESULT results[SUBNET];

/* The peers are 10.0.0.2 and up, and the first so many of them answer. */
static void make_job(const char *local, const char *first_peer, unsigned alive)
{
    local_add(local);
    lab_do("lab set 'peer spare %s ip=10.0.0.2 count=%u announce=no'", first_peer, alive);
    for (ULONG i = 0; i < SUBNET; i++) {
        peers[i].Destination.si_family = AF_INET;
        peers[i].Destination.Ipv4.sin_addr.s_addr = htonl(0x0a000002 + i);
    }
    results[0].Size = sizeof(*results);
}

static void make_infiniband_job(unsigned alive)
{
    make_job("spare guid=0002c90300000501 ip=" OWN "/16", "guid=0002c90300900000", alive);
}

static void assert_names(unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        assert_fails(results[i], S_OK, IBAT_REASON_NONE);
        assert_int_equal(tail_of(results[i].DestinationMac, IBAT_MAC_LEN) & 0xffffff,
                         FIRST_NAME + i);
    }
}

SCENARIO(a_whole_subnet_is_put_off_but_never_called_dead_and_resolves_given_the_time)
{
    unsigned put_off = 0;

    make_infiniband_job(SUBNET);
    assert_status(IbatResolveBatch(peers, SUBNET, OPTIONS(.TimeoutMs = BRIEF_MS), results),
                  S_FALSE);
    for (unsigned i = 0; i < SUBNET; i++)
        put_off += results[i].Status == IBAT_E_BUSY;
    for (unsigned i = 0; i < SUBNET; i++)
        assert_true(results[i].Status == S_OK || results[i].Status == IBAT_E_BUSY);
    assert_in_range(put_off, SUBNET / 2, SUBNET);
    IbatResolveBatch(peers, SUBNET, OPTIONS(.TimeoutMs = PATIENT_MS), results);
    assert_names(SUBNET);
}

static DWORD WINAPI await_the_dead(void *unused)
{
    (void)unused;
    results[THREADS].Size = sizeof(*results);
    return (DWORD)IbatResolveBatch(peers + THREADS, DEAD, OPTIONS(.TimeoutMs = INFINITE),
                                   results + THREADS);
}

static DWORD WINAPI refresh(void *result)
{
    IBAT_RESULT *own = result;

    own->Size = sizeof(*own);
    return (DWORD)IbatResolveEx(NULL, (const void *)&peers[own - results].Destination,
                                OPTIONS(.Flags = IBAT_REFRESH | IBAT_WANT_PATH), own);
}

SCENARIO(threads_that_refresh_all_succeed_while_a_batch_waits_for_the_dead)
{
    HANDLE batch, threads[THREADS];

    make_infiniband_job(THREADS);
    batch = CreateThread(NULL, 0, await_the_dead, NULL, 0, NULL);
    AWAIT(times_asked("10.0.19.0") > 1);
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = CreateThread(NULL, 0, refresh, &results[i], 0, NULL);
    for (size_t i = 0; i < THREADS; i++)
        join(threads[i]);
    lab_do("lab down spare");
    join(batch);
    assert_names(THREADS);
}

SCENARIO(a_job_may_have_more_peers_than_the_neighbour_table_holds)
{
    enum {
        JOB = 600
    };

    make_job(SPARE_ROCE "ip=" OWN "/16", "mac=02:00:00:90:00:00", JOB);
    standin->state->neighbour_limit = STANDIN_USUAL_NEIGHBOUR_LIMIT;
    IbatResolveBatch(peers, JOB, OPTIONS(.TimeoutMs = PATIENT_MS), results);
    assert_names(JOB);
}
