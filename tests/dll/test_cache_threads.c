/* Readers race a writer that rewrites, removes and reuses entries and makes the index grow. */
#include <pthread.h>

#include "peers.h"
#include "test.h"

enum {
    HOT_PEERS = 8,
    READERS = 2,
    LEAST_WRITES = 100000,
    LEAST_HITS = 100000,
    GROWTH = 4096
};

static atomic_bool writing = true;
static atomic_uint hits, wrong;

/* A hot peer's answers are all made of bytes that equal its number, modulo HOT_PEERS. */
static void *read_until_told(void *argument)
{
    for (uint32_t peer = 0; atomic_load_explicit(&writing, memory_order_relaxed);
         peer = (peer + 1) % HOT_PEERS) {
        int byte = read_peer(peer, 0);

        if (byte != MISS)
            atomic_fetch_add_explicit(byte != TORN && (uint32_t)byte % HOT_PEERS == peer ? &hits
                                                                                         : &wrong,
                                      1, memory_order_relaxed);
    }
    return argument;
}

static void readers_see_whole_answers_for_their_own_keys(void **state)
{
    pthread_t readers[READERS];

    (void)state;
    for (size_t i = 0; i < READERS; i++)
        assert_int_equal(pthread_create(&readers[i], NULL, read_until_told, NULL), 0);
    for (uint32_t i = 0; i < LEAST_WRITES || hits + wrong < LEAST_HITS; i++) {
        union cache_key other = key_of_peer((i + 3) % HOT_PEERS);

        if (i % 5 == 0)
            cache_remove(&cache, &other.key);
        store_peer(i % HOT_PEERS, (uint8_t)i, 0, 1);
        if (i % 16 == 0)
            store_peer(HOT_PEERS + i / 16 % GROWTH, 0, 0, 1);
    }
    writing = false;
    for (size_t i = 0; i < READERS; i++)
        pthread_join(readers[i], NULL);
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_see_whole_answers_for_their_own_keys),
    };

    return cmocka_run_group_tests_name("cache threads", tests, NULL, NULL);
}
