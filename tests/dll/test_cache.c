/* The cache cannot be emptied, as in life, so each test has peers of its own. */
#include "peers.h"
#include "test.h"

static void an_answer_lasts_for_its_lifetime_across_the_tick_wrap(void **state)
{
    (void)state;
    assert_int_equal(read_peer(1, 0), MISS);
    store_peer(1, 7, UINT32_MAX - 499, 2000);
    assert_int_equal(read_peer(1, UINT32_MAX), 7);
    assert_int_equal(read_peer(1, 1499), 7);
    assert_int_equal(read_peer(1, 1500), MISS);
    store_peer(1, 8, 1500, 2000);
    assert_int_equal(read_peer(1, 1500), 8);
}

static void every_byte_of_the_key_counts(void **state)
{
    union cache_key plain = key_of_peer(0x10000);
    union cache_answer read;

    (void)state;
    store_peer(0x10000, 7, 0, 2000);
    for (size_t i = 0; i < sizeof(struct key); i++) {
        union cache_key key = key_of_peer(0x10000);

        ((uint8_t *)&key)[i] ^= 0x40;
        assert_false(cache_read(&cache, &key, false, 0, &read, CACHE_GIDS, &(uint16_t){0}));
        cache_store(&cache, &key.key, &(struct answer){0}, 0, 2000, true);
    }
    /* Nor do those keys pass for the plain pair, even in its bucket. */
    cache_remove(&cache, &plain.key);
    assert_false(cache_read(&cache, &plain, true, 0, &read, CACHE_GIDS, &(uint16_t){0}));
}

/* An answer made of the byte b has interface id bbbb, and a next hop and a GID of sixteen b's. */
static void apply(uint32_t kind, uint8_t interface, uint8_t subject)
{
    IBAT_CHANGE change = {.Kind = kind, .InterfaceId = interface * 0x01010101U};

    memset(&change.Subject, subject, sizeof(change.Subject));
    cache_expire(&cache, &change);
}

static void a_change_outdates_only_what_it_names(void **state)
{
    static const uint32_t kinds[] = {IBAT_CHANGE_NEIGHBOUR, IBAT_CHANGE_ENDPOINT, IBAT_CHANGE_PATH};

    (void)state;
    for (size_t i = 0; i < 3; i++) {
        store_peer(20, 20, 0, 2000);
        store_peer(21, 21, 0, 2000);
        apply(kinds[i], 21, 20);
        assert_int_equal(read_peer(20, 0), 20);
        apply(kinds[i], 20, 20);
        assert_int_equal(read_peer(20, 0), MISS);
        assert_int_equal(read_peer(21, 0), 21);
    }
}

static void a_change_of_a_later_releases_kind_outdates_everything(void **state)
{
    (void)state;
    store_peer(30, 30, 0, 2000);
    apply(1000, 1, 1);
    assert_int_equal(read_peer(30, 0), MISS);
}

/* With a margin of 1,000 and 5,000 until it is idle. */
static size_t times_due(uint32_t peer, uint32_t now)
{
    struct cache_walk walk = {.now = now, .margin = 1000, .idle = 5000};
    union cache_key wanted = key_of_peer(peer);
    size_t times = 0;

    while (cache_walk_on(&cache, &walk))
        times += !memcmp(&walk.key, &wanted.key, sizeof(walk.key));
    return times;
}

static void a_walk_finds_what_is_both_ageing_and_in_use(void **state)
{
    union cache_key key = key_of_peer(40);

    (void)state;
    store_peer(40, 40, 100, 9000);
    assert_int_equal(times_due(40, 200), 0);
    assert_int_equal(times_due(40, 8200), 0);
    assert_int_equal(read_peer(40, 8200), 40);
    assert_int_equal(times_due(40, 8300), 1);
    assert_int_equal(times_due(40, 20000), 0);
    /* It has expired for good, also for a clock that has wrapped. The miss counts as a use. */
    assert_int_equal(read_peer(40, 100), MISS);
    assert_int_equal(times_due(40, 20001), 1);
    cache_remove(&cache, &key.key);
    assert_int_equal(times_due(40, 20001), 0);
}

/* Peers share 50 next hops, change them and leave, while the index grows. */
static void a_change_finds_its_answers_wherever_they_have_been(void **state)
{
    enum {
        FIRST = 500,
        PEERS = 400,
        HOPS = 50
    };

    (void)state;
    for (uint32_t round = 0; round < 3; round++) {
        for (uint32_t peer = FIRST; peer < FIRST + PEERS; peer++) {
            union cache_key key = key_of_peer(peer);

            store_peer(peer, (uint8_t)(100 + (peer + round) % HOPS), 0, 2000);
            if (round < 2 && peer % 3 == round)
                cache_remove(&cache, &key.key);
        }
    }
    for (int hop = 100; hop < 100 + HOPS; hop += 2)
        apply(hop % 4 ? IBAT_CHANGE_NEIGHBOUR : IBAT_CHANGE_ENDPOINT, (uint8_t)hop, (uint8_t)hop);
    for (uint32_t peer = FIRST; peer < FIRST + PEERS; peer++)
        assert_int_equal(read_peer(peer, 0), peer % 2 ? 100 + (int)(peer + 2) % HOPS : MISS);
}

/* With one of the other slabs taken away, a walk through the whole cache would crash. */
static void a_move_visits_no_other_answer(void **state)
{
    static struct cache large;
    struct key moved = key_of_peer(1).key, other = key_of_peer(2).key;
    IBAT_CHANGE move = {.Kind = IBAT_CHANGE_NEIGHBOUR, .Subject.Ip = moved.destination};
    char *slab;
    struct answer answer = {.interface_id = 0};

    (void)state;
    for (uint32_t peer = 1; peer <= 100 * CACHE_SLAB_ENTRIES; peer++) {
        struct key key = key_of_peer(peer).key;

        answer.next_hop = key.destination;
        answer.destination_gid.raw[0] = 0xfe;
        cache_store(&large, &key, &answer, 0, 2000, true);
    }
    slab = large.slabs[50];
    large.slabs[50] = NULL;
    cache_expire(&large, &move);
    large.slabs[50] = slab;
    assert_int_equal(cache_peek(&large, &moved, &answer), CACHE_OUTDATED);
    assert_int_equal(cache_peek(&large, &other, &answer), CACHE_STANDING);
}

static void past_its_capacity_the_cache_keeps_the_newest(void **state)
{
    enum {
        FIRST = 1000,
        EXTRA = 5000,
        END = FIRST + CACHE_CAPACITY + EXTRA
    };
    size_t kept = 0;

    (void)state;
    for (uint32_t peer = FIRST; peer < END; peer++)
        store_peer(peer, (uint8_t)peer, 0, 2000);
    for (uint32_t peer = FIRST; peer < END; peer++) {
        int byte = read_peer(peer, 0);

        if (byte != MISS || peer >= END - EXTRA)
            assert_int_equal(byte, (uint8_t)peer);
        kept += byte != MISS;
    }
    assert_int_equal(kept, CACHE_CAPACITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_lasts_for_its_lifetime_across_the_tick_wrap),
        cmocka_unit_test(every_byte_of_the_key_counts),
        cmocka_unit_test(a_change_outdates_only_what_it_names),
        cmocka_unit_test(a_change_of_a_later_releases_kind_outdates_everything),
        cmocka_unit_test(a_walk_finds_what_is_both_ageing_and_in_use),
        cmocka_unit_test(a_change_finds_its_answers_wherever_they_have_been),
        cmocka_unit_test(a_move_visits_no_other_answer),
        cmocka_unit_test(past_its_capacity_the_cache_keeps_the_newest),
    };

    return cmocka_run_group_tests_name("cache", tests, NULL, NULL);
}
