/* Readers that take no lock, beside a writer that restarts their peers and makes the cache grow. */
#include <pthread.h>
#include <sched.h>

#include "checks.h"
#include "miniport.h"

enum {
    PEERS = 16,
    RESTARTS = 20000
};

/* A peer's QPN only rises, and its LID and flags follow from it, so a torn answer shows. */
static _Atomic uint32_t newest_qpn[PEERS + 1];
static _Atomic bool writing = true;

static IPOIB_ENDPOINT restarted(uint32_t n, uint32_t qpn)
{
    return (IPOIB_ENDPOINT){peer(n).Gid, qpn, (uint16_t)(qpn % 1000 * 32 + n), (uint8_t)qpn, 0};
}

static void *send_and_receive(void *reads)
{
    for (uint32_t n = 1; atomic_load_explicit(&writing, memory_order_relaxed); n = n % PEERS + 1) {
        uint32_t at_least = newest_qpn[n];
        IPOIB_ENDPOINT found, whole, source = {.Gid = peer(n).Gid};
        uint8_t mac[IBAT_MAC_LEN];

        REQUIRE(IpoibSourceToMac(miniport.adapter, &source, mac) == IBAT_OK);
        REQUIRE(IpoibMacToEndpoint(miniport.adapter, mac, &found) == IBAT_OK);
        whole = restarted(n, found.Qpn);
        REQUIRE(found.Qpn >= at_least && bytes_equal(&found, &whole, sizeof(found)));
        atomic_fetch_add_explicit((_Atomic unsigned *)reads, 1, memory_order_relaxed);
    }
    return NULL;
}

TEST(no_answer_is_torn_or_older_than_a_change_that_has_returned)
{
    _Atomic unsigned reads = 0;
    pthread_t readers[2];

    miniport_start_full(NULL);
    for (uint32_t n = 1; n <= PEERS; n++)
        miniport_learn(restarted(n, 0));
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        assert_int_equal(pthread_create(&readers[i], NULL, send_and_receive, &reads), 0);
    for (uint32_t qpn = 1; qpn <= RESTARTS; qpn++) {
        miniport_learn(restarted(1 + qpn % PEERS, qpn));
        newest_qpn[1 + qpn % PEERS] = qpn;
        miniport_learn((IPOIB_ENDPOINT){.Gid = peer(PEERS + 1 + qpn / 8).Gid});
        while (atomic_load_explicit(&reads, memory_order_relaxed) < 4 * qpn)
            sched_yield();
    }
    writing = false;
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        assert_int_equal(pthread_join(readers[i], NULL), 0);
    miniport_stop();
}

int main(void)
{
    const struct CMUnitTest threads[] = {
        cmocka_unit_test(no_answer_is_torn_or_older_than_a_change_that_has_returned)};

    return cmocka_run_group_tests(threads, NULL, NULL);
}
