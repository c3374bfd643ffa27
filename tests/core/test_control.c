/* What an administrator saves, lists and flushes. */
#include <stdio.h>

#include "suite.h"

#define FAR_IP "198.51.100.2"

/* Reads the smallest pages, whose rows all start with the address of a peer from 1 to count. */
static void assert_lists_each_once(uint32_t code, size_t row_size, uint32_t count)
{
    static bool seen[IBAT_MAX_MAPPINGS + 1];
    IBAT_PAGE page = {IBAT_DEVICE_VERSION, 0, 0};

    memset(seen, 0, sizeof(seen));
    do {
        struct request *request =
            client_call(rig.user, code, &page, sizeof(page), 16 + IBAT_MIN_PAGE * row_size);

        page = REPLY(request, IBAT_PAGE);
        assert_int_equal(request->length, 16 + page.Count * row_size);
        for (size_t at = 16; at < request->length; at += row_size) {
            uint32_t n = ip_v4_value((IBAT_IP *)(request->reply + at)) & 0xffffff;

            assert_false(n > count || seen[n]);
            seen[n] = true;
        }
    } while (page.Cursor);
    assert_null(memchr(seen + 1, false, count));
}

/* The number of the peer about whose GID QUERY_PATH asks the SA, or 0 if it does not get so far. */
static uint32_t peer_queried_for(const char *destination)
{
    unsigned before = rig.query_count;
    struct request *query = client_query_path(rig.user, OWN_IP, destination);

    system_wait(0);
    request_cancel(query);
    if (rig.query_count == before)
        return 0;
    adapter_answer(before, IBAT_SA_NO_PATH, 0);
    system_wait(1000);
    return ip_v4_value((const IBAT_IP *)&rig.queries[before].record.DestinationGid) & 0xffffff;
}

static IBAT_SETTINGS settings_in_force(void)
{
    return REPLY(client_hex(IOCTL_IBAT_GET_INFO, "02000000", 64), IBAT_DRIVER_INFO).Settings;
}

TEST(a_mapping_wins_over_arp_in_query_path_alone)
{
    uint64_t before = client_generation();

    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_UNASKED);
    admin_map(peer_ip(1), peer(2).Gid);
    assert_true(changed_only(before, IBAT_CHANGE_EVERYTHING, NULL));
    assert_int_equal(peer_queried_for("10.0.0.1"), 2);
    assert_int_equal(owner_of(peer_ip(1)), 1);
    admin_configure((IBAT_SETTINGS){0});
    assert_int_equal(peer_queried_for("10.0.0.1"), 1);
}

TEST(each_mapping_of_a_full_file_is_found_and_no_address_between)
{
    static IBAT_MAPPING mappings[IBAT_MAX_MAPPINGS];

    for (uint32_t i = 0; i < COUNT_OF(mappings); i++)
        mappings[i] = (IBAT_MAPPING){peer_ip(2 * (i + 1)), peer(i + 1).Gid};
    admin_write((IBAT_SETTINGS){0}, mappings, IBAT_MAX_MAPPINGS);
    admin_reload();
    assert_in_range(kernel.bytes, 0, 33 * IBAT_MAX_MAPPINGS);
    assert_int_equal(client_statistics().Mappings, IBAT_MAX_MAPPINGS);
    assert_int_equal(peer_queried_for("10.0.0.1") + peer_queried_for("10.2.0.1"), 0);
    assert_int_equal(peer_queried_for("10.0.0.2"), 1);
    assert_int_equal(peer_queried_for("10.2.0.0"), IBAT_MAX_MAPPINGS);
    for (uint32_t n = 1001; n < 1600; n++) {
        char address[16];

        sprintf(address, "10.0.%u.%u", n >> 8, n & 0xff);
        assert_int_equal(peer_queried_for(address), n % 2 ? 0 : n / 2);
    }
}

TEST(a_setting_is_the_registrys_or_else_the_files_or_else_the_default)
{
    IBAT_SETTINGS settings;

    host.registry = (IBAT_SETTINGS){.AgeLimitMs = 11, .DeadlineMs = 600001};
    admin_configure(
        (IBAT_SETTINGS){.AgeLimitMs = 21, .DeadlineMs = 22, .SaLimit = 257, .Reserved[1] = 9});
    settings = settings_in_force();
    assert_memory_equal(&settings, ((UINT32[8]){11, 22, 8, 30000}), sizeof(settings));
    host.registry.AgeLimitMs = 0;
    admin_reload();
    assert_int_equal(settings_in_force().AgeLimitMs, 21);
}

TEST(the_file_is_read_once_after_each_start)
{
    admin_write((IBAT_SETTINGS){0}, &(IBAT_MAPPING){ip(FAR_IP), peer(5).Gid}, 1);
    for (unsigned run = 1; run <= 2; run++) {
        core_read_saved_once();
        core_read_saved_once();
        assert_int_equal(peer_queried_for(FAR_IP), 5);
        assert_int_equal(host.file_reads, run);
        core_stop();
        core_start(1, 0);
        rig.user = client_open(1);
    }
}

TEST(while_the_file_is_held_the_last_copy_stays_and_the_new_one_follows_unasked)
{
    uint64_t before;

    admin_map(ip(FAR_IP), peer(5).Gid);
    host.file_is_held = true;
    before = client_generation();
    admin_map(ip(FAR_IP), peer(6).Gid);
    system_wait(60000);
    assert_true(changed_only(before, IBAT_CHANGE_EVERYTHING, NULL));
    assert_int_equal(peer_queried_for(FAR_IP), 5);
    assert_in_range(host.file_reads, 60, 70);
    assert_int_equal(host.logged, 1);

    before = client_generation();
    host.file_is_held = false;
    system_wait(1000);
    assert_true(changed_only(before, IBAT_CHANGE_EVERYTHING, NULL));
    assert_int_equal(peer_queried_for(FAR_IP), 6);
    before = host.file_reads;
    system_wait(60000);
    assert_int_equal(host.file_reads, before);
}

/* Whoever answers for the address may be a gateway, which the mapping is there to overrule. */
TEST(with_no_copy_query_path_waits_for_the_file_and_does_not_guess)
{
    struct request *query;

    admin_write((IBAT_SETTINGS){0}, &(IBAT_MAPPING){ip(FAR_IP), peer(5).Gid}, 1);
    adapter_hear(ib0, 1, ip(FAR_IP), IBAT_CLAIM_REPLY);
    host.file_is_held = true;
    core_read_saved_once();
    query = client_query_path(rig.user, OWN_IP, FAR_IP);
    system_wait(3000);
    assert_int_equal(query->status, CORE_SAVED_UNREADABLE);
    assert_int_equal(client_query_path(rig.user, OWN_IP, OWN_IP)->status, CORE_OK);
    assert_int_equal(owner_of(ip(FAR_IP)), 1);

    query = client_query_path(rig.user, OWN_IP, FAR_IP);
    host.file_is_held = false;
    system_wait(1000);
    adapter_answer(0, IBAT_SA_FOUND, 105);
    assert_gid(REPLY(query, IBAT_PATH_RECORD).DestinationGid, peer(5).Gid);
}

static void save_a_later_deadline(void)
{
    admin_configure((IBAT_SETTINGS){.DeadlineMs = 2});
}

TEST(a_slow_read_does_not_undo_a_later_save)
{
    host.after_read = save_a_later_deadline;
    admin_configure((IBAT_SETTINGS){.DeadlineMs = 1});
    assert_int_equal(settings_in_force().DeadlineMs, 2);
}

TEST(neighbours_list_in_pages)
{
    for (uint32_t n = 1; n <= 1000; n++)
        adapter_hear(ib0, n, peer_ip(n), IBAT_CLAIM_REPLY);
    assert_lists_each_once(IOCTL_IBAT_LIST_NEIGHBOURS, 64, 1000);
    assert_reply(client_hex(IOCTL_IBAT_LIST_NEIGHBOURS, "02000000 00000000 0000000001000000", 8192),
                 "02000000 00000000 0000000000000000");
}

TEST(a_flush_keeps_only_endpoints_and_mappings)
{
    IBAT_REQUEST flush = {IBAT_DEVICE_VERSION};
    uint64_t before;

    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    admin_map(peer_ip(2), peer(2).Gid);
    client_path(rig.user, ib0, peer(1).Gid, IBAT_PATH_QUERY);
    system_wait(0);
    before = client_generation();
    assert_int_equal(client_call(rig.admin, IOCTL_IBAT_FLUSH, &flush, 4, 0)->status, CORE_OK);
    assert_true(changed_only(before, IBAT_CHANGE_EVERYTHING, NULL));
    /* Interfaces, endpoints, neighbours, paths, mappings, pending requests, queries in flight. */
    assert_reply(client_hex(IOCTL_IBAT_GET_STATISTICS, "02000000", 56),
                 "0100000000000000 0100000000000000 0000000000000000 0000000000000000"
                 "0100000000000000 0000000000000000 0000000000000000");
}

int run_control(void)
{
    const struct CMUnitTest control[] = {
        CASE(a_mapping_wins_over_arp_in_query_path_alone),
        CASE(each_mapping_of_a_full_file_is_found_and_no_address_between),
        CASE(a_setting_is_the_registrys_or_else_the_files_or_else_the_default),
        CASE(the_file_is_read_once_after_each_start),
        CASE(while_the_file_is_held_the_last_copy_stays_and_the_new_one_follows_unasked),
        CASE(with_no_copy_query_path_waits_for_the_file_and_does_not_guess),
        CASE(a_slow_read_does_not_undo_a_later_save),
        CASE(neighbours_list_in_pages),
        CASE(a_flush_keeps_only_endpoints_and_mappings),
    };

    return cmocka_run_group_tests(control, NULL, NULL);
}
