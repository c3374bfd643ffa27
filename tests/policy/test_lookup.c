/* A lookup's transitions: whom it believes, how it ends, and when it probes. */
#include "host.h"

#include <stdlib.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

enum {
    TABLE = 1, /* the last byte of the MAC, and of the GID, that each source gives */
    CLAIM,
    MAPPING,
    HOOKED = IBAT_FOUND_MAC | IBAT_FOUND_CLAIM
};

static struct lookup start(const char *destination, uint32_t flags)
{
    struct key key = key_of(NULL, destination);
    struct lookup lookup;
    struct plan plan;
    IBAT_REASON failure;

    host_reset();
    failure = plan_make(host_snapshot(), &key, NULL, &plan);
    lookup_init(&lookup, &key, flags);
    lookup_take_plan(&lookup, &plan, failure);
    return lookup;
}

static void give_entry(struct lookup *lookup, unsigned state)
{
    assert_int_equal(lookup->state, LOOKUP_READING_ENTRY);
    lookup_take_entry(lookup, &(struct neighbour_entry){.state = state, .mac[5] = TABLE});
}

static void give_peer(struct lookup *lookup, uint32_t found, uint32_t claim_serial)
{
    assert_int_equal(lookup->state, LOOKUP_FINDING_PEER);
    lookup_take_peer(lookup,
                     &(IBAT_LOOKUP){.Found = IBAT_FOUND_INTERFACE | found,
                                    .Gid.raw[15] = TABLE,
                                    .ClaimGid.raw[15] = CLAIM,
                                    .ClaimMac[5] = CLAIM,
                                    .ClaimSerial = found & IBAT_FOUND_CLAIM ? claim_serial : 0});
}

TEST(whom_to_believe)
{
    static const struct {
        unsigned entry;
        uint32_t found, flags;
        int believed;
        IBAT_REASON ends_with, times_out_with;
    } rows[] = {
        {NEIGHBOUR_PERMANENT, HOOKED, .believed = TABLE},
        {NEIGHBOUR_PERMANENT, HOOKED, IBAT_REFRESH, .believed = TABLE},
        {NEIGHBOUR_PERMANENT, IBAT_FOUND_CLAIM, .times_out_with = IBAT_REASON_PEER_HAS_NO_GID},
        {NEIGHBOUR_DYNAMIC, HOOKED, .believed = CLAIM},
        {NEIGHBOUR_DYNAMIC, IBAT_FOUND_MAC, .believed = TABLE},
        {NEIGHBOUR_DYNAMIC, IBAT_FOUND_MAC | IBAT_FOUND_STALE,
         .times_out_with = IBAT_REASON_NO_ANSWER},
        {NEIGHBOUR_PERMANENT, IBAT_FOUND_MAC | IBAT_FOUND_STALE, .believed = TABLE},
        {NEIGHBOUR_DYNAMIC, 0, .times_out_with = IBAT_REASON_PEER_HAS_NO_GID},
        {NEIGHBOUR_DYNAMIC, HOOKED, IBAT_REFRESH, .times_out_with = IBAT_REASON_NO_ANSWER},
        {NEIGHBOUR_ABSENT, IBAT_FOUND_CLAIM, .believed = CLAIM},
        {NEIGHBOUR_ABSENT, 0, .times_out_with = IBAT_REASON_NO_ANSWER},
        {NEIGHBOUR_SILENT, IBAT_FOUND_CLAIM, .times_out_with = IBAT_REASON_NO_ANSWER},
        {NEIGHBOUR_MALFORMED, IBAT_FOUND_CLAIM, .ends_with = IBAT_REASON_BAD_LINK_ADDRESS},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct lookup lookup = start("192.0.2.2", rows[i].flags);

        give_entry(&lookup, rows[i].entry);
        give_peer(&lookup, rows[i].found, 1);
        assert_int_equal(lookup.answer.destination_gid.raw[15], rows[i].believed);
        assert_int_equal(lookup.state, rows[i].times_out_with ? LOOKUP_PROBING : LOOKUP_ENDED);
        assert_int_equal(rows[i].times_out_with ? lookup.timeout_reason : lookup.reason,
                         rows[i].times_out_with | rows[i].ends_with);
    }
}

static void plan_again(struct lookup *lookup)
{
    struct plan plan;

    host_reset();
    lookup_resume(lookup, false);
    assert_int_equal(lookup->state, LOOKUP_PLANNING);
    assert_int_equal(plan_make(host_snapshot(), &lookup->key, NULL, &plan), IBAT_REASON_NONE);
    lookup_take_plan(lookup, &plan, IBAT_REASON_NONE);
}

TEST(a_refresh_ends_only_when_the_peer_is_heard_again)
{
    struct lookup lookup = start("192.0.2.2", IBAT_REFRESH);

    for (int pass = 0; pass < 2; pass++) {
        give_entry(&lookup, NEIGHBOUR_ABSENT);
        give_peer(&lookup, IBAT_FOUND_CLAIM, 7);
        assert_int_equal(lookup.state, LOOKUP_PROBING);
        plan_again(&lookup);
    }
    give_entry(&lookup, NEIGHBOUR_ABSENT);
    give_peer(&lookup, IBAT_FOUND_CLAIM, 8);
    assert_int_equal(lookup.reason, IBAT_REASON_NONE);
}

TEST(behind_an_ip_gateway_only_a_mapping_names_the_peer)
{
    struct lookup unmapped = start("198.19.1.2", 0);
    IBAT_LOOKUP request = lookup_peer_request(&unmapped);

    assert_string_equal(text_of_gid(&request.Address), "::ffff:198.19.1.2");
    give_peer(&unmapped, HOOKED, 1);
    assert_int_equal(unmapped.reason, IBAT_REASON_IP_GATEWAY);
}

TEST(on_roce_the_neighbour_entry_is_all_that_is_needed)
{
    struct lookup lookup = start("203.0.113.2", IBAT_WANT_PATH);

    give_entry(&lookup, NEIGHBOUR_DYNAMIC);
    assert_int_equal(lookup.reason, IBAT_REASON_NONE);
    assert_int_equal(lookup.answer.destination_mac[5], TABLE);
}

TEST(what_each_reply_about_the_path_leads_to)
{
    static const uint32_t rows[][3] = {
        {IBAT_PATH_FOUND, LOOKUP_ENDED, IBAT_REASON_NONE},
        {IBAT_PATH_NONE, LOOKUP_ENDED, IBAT_REASON_NO_PATH},
        {IBAT_PATH_SA_SILENT, LOOKUP_ENDED, IBAT_REASON_SA_SILENT},
        {IBAT_PATH_PENDING, LOOKUP_FINDING_PATH, IBAT_REASON_PENDING},
        {IBAT_PATH_NO_INTERFACE, LOOKUP_PLANNING, IBAT_REASON_PENDING}};

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct lookup lookup = start("192.0.2.2", IBAT_WANT_PATH);

        give_entry(&lookup, NEIGHBOUR_DYNAMIC);
        give_peer(&lookup, IBAT_FOUND_MAC, 0);
        assert_int_equal(lookup.timeout_reason, IBAT_REASON_SA_SILENT);
        lookup_take_path(&lookup, &(IBAT_PATH_LOOKUP){.State = rows[i][0]});
        assert_int_equal(lookup.state, rows[i][1]);
        assert_int_equal(lookup.reason, rows[i][2]);
    }
}

TEST(only_a_cancellation_changes_how_a_lookup_has_ended)
{
    struct lookup lookup = start("127.0.0.1", 0);

    lookup_fail(&lookup, IBAT_REASON_NO_MEMORY);
    assert_int_equal(lookup.reason, IBAT_REASON_NONE);
    lookup_cancel(&lookup);
    assert_int_equal(lookup.reason, IBAT_REASON_CANCELLED);
}

/* Polls each millisecond until the deadline, and notes when probes go out. */
static size_t probe_silent_peer(const struct wait_limits *limits, uint64_t *sent_ms, size_t room)
{
    struct lookup lookup = start("192.0.2.2", 0);
    struct next_hop hop = {0};
    size_t count = 0;

    give_entry(&lookup, NEIGHBOUR_ABSENT);
    give_peer(&lookup, 0, 0);
    for (uint64_t now = 0; now < wait_limits_duration(limits) && count < room; now += MS) {
        if (probe_ways(&lookup, &hop, limits, IBAT_VIA_NOBODY, now)) {
            hop = (struct next_hop){.is_probed = true, .probed_at = now};
            sent_ms[count++] = now / MS;
        }
        probe_count_try(&lookup, &hop, limits, now);
    }
    assert_int_equal(lookup.trace.tries, count);
    return count;
}

TEST(retries_start_at_four_a_second_and_slow_to_one)
{
    static const uint64_t expected[] = {0,    250,  500,  750,  1000, 1500, 2000, 2500,
                                        3000, 3750, 4500, 5250, 6000, 7000, 8000, 9000};
    uint64_t sent[32];

    assert_int_equal(probe_silent_peer(&(struct wait_limits){.timeout_ms = 10000}, sent, 32), 16);
    assert_memory_equal(sent, expected, sizeof(expected));
}

TEST(tries_are_all_made_and_none_more)
{
    unsigned seed = 1;
    uint64_t sent[32];

    for (int i = 0; i < 200; i++) {
        struct wait_limits limits = {.timeout_ms = 200 + (unsigned)rand_r(&seed) % 4000,
                                     .tries = 1 + (unsigned)rand_r(&seed) % 10};

        assert_int_equal(probe_silent_peer(&limits, sent, COUNT_OF(sent)), limits.tries);
    }
}

TEST(no_number_of_tries_floods_the_link)
{
    uint64_t sent[32];

    assert_int_equal(
        probe_silent_peer(&(struct wait_limits){.timeout_ms = 200, .tries = UINT32_MAX}, sent, 32),
        20);
}

TEST(a_peer_is_called_dead_only_if_it_had_its_chance)
{
    static const struct {
        uint32_t tries, silent_ms;
        bool was_held_back;
        IBAT_REASON reason;
    } rows[] = {{0, 1000, true, IBAT_REASON_THROTTLED},
                {1, 10, true, IBAT_REASON_THROTTLED},
                {1, 250, true, IBAT_REASON_NO_ANSWER},
                {1, 10, false, IBAT_REASON_NO_ANSWER}};

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct lookup lookup = start("203.0.113.2", 0);

        give_entry(&lookup, NEIGHBOUR_ABSENT);
        lookup.probing =
            (struct probing){.tries = rows[i].tries, .was_held_back = rows[i].was_held_back};
        probe_report(&lookup, &(struct next_hop){0}, (uint64_t)rows[i].silent_ms * MS);
        lookup_time_out(&lookup);
        assert_int_equal(lookup.reason, rows[i].reason);
    }
}

TEST(a_stale_entry_is_checked_once_a_limit_and_an_evicted_one_lasts_one)
{
    struct neighbour_entry stale = {NEIGHBOUR_DYNAMIC, {2}, .is_stale = true}, entry = {0};
    struct served_neighbour served = {0};

    assert_false(served_neighbour_see(&served, &stale, 100));
    assert_true(served_neighbour_check(&served, &stale, 100, 30000));
    assert_false(served_neighbour_check(&served, &stale, 30099, 30000));
    assert_true(served_neighbour_check(&served, &stale, 30100, 30000));
    assert_int_equal(served_neighbour_recall(&served, &entry, 10100, 30000), 20000);
    assert_int_equal(entry.mac[0], 2);
    entry = (struct neighbour_entry){0};
    served_neighbour_recall(&served, &entry, 30100, 30000);
    assert_int_equal(entry.state, NEIGHBOUR_ABSENT);
    assert_true(
        served_neighbour_see(&served, &(struct neighbour_entry){.state = NEIGHBOUR_SILENT}, 200));
}

TEST(how_a_peer_is_probed)
{
    static const struct {
        const char *peer; /* the first's adapter can solicit */
        uint32_t flags;
        bool in_batch, is_retry;
        unsigned ways;
    } rows[] = {
        {"192.0.2.2", .ways = PROBE_BY_ADAPTER},
        {"192.0.2.2", IBAT_REFRESH, .ways = PROBE_BY_ADAPTER},
        {"198.18.0.2", .ways = PROBE_BY_CALL | PROBE_BY_DATAGRAM},
        {"198.18.0.2", IBAT_REFRESH, .ways = PROBE_BY_CALL},
        {"203.0.113.2", .in_batch = true, .ways = PROBE_BY_DATAGRAM},
        {"203.0.113.2", .is_retry = true,
         .ways = PROBE_BY_CALL | PROBE_BY_DATAGRAM | PROBE_EVERY_WAY},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct lookup lookup = start(rows[i].peer, rows[i].flags);
        struct wait_limits limits = {.timeout_ms = 3000, .in_batch = rows[i].in_batch};
        struct next_hop hop = {.is_probed = rows[i].is_retry};

        assert_int_equal(
            probe_ways(&lookup, &hop, &limits, IBAT_VIA_RESOLVE_ENTRY2, (uint64_t)250 * MS),
            rows[i].ways);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whom_to_believe),
        cmocka_unit_test(a_refresh_ends_only_when_the_peer_is_heard_again),
        cmocka_unit_test(behind_an_ip_gateway_only_a_mapping_names_the_peer),
        cmocka_unit_test(on_roce_the_neighbour_entry_is_all_that_is_needed),
        cmocka_unit_test(what_each_reply_about_the_path_leads_to),
        cmocka_unit_test(only_a_cancellation_changes_how_a_lookup_has_ended),
        cmocka_unit_test(retries_start_at_four_a_second_and_slow_to_one),
        cmocka_unit_test(tries_are_all_made_and_none_more),
        cmocka_unit_test(no_number_of_tries_floods_the_link),
        cmocka_unit_test(a_peer_is_called_dead_only_if_it_had_its_chance),
        cmocka_unit_test(a_stale_entry_is_checked_once_a_limit_and_an_evicted_one_lasts_one),
        cmocka_unit_test(how_a_peer_is_probed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
