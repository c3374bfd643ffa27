/* QUERY_PATH, and every way in which it can end. */
#include "old_client.h"

#include <process.h>
#include <stdlib.h>

#include "saquery.h"

#define SILENT "192.0.2.99"
#define MAPPED "10.77.0.3" /* on no link of this host */

static DWORD outcome_of(const char *local, const char *remote)
{
    struct call call = query_of(local, remote);

    return call_make(&call, 64);
}

static void assert_finds(const char *local, const char *remote, const char *gid, unsigned pkey)
{
    struct call call = query_of(local, remote);

    assert_int_equal(call_make(&call, 64), 0);
    assert_int_equal(call.returned, 64);
    assert_path_is_opensms(call.out, GID("0:101"), gid, pkey);
}

/* The driver takes requests in order, so once a later one has returned, this one is pending. */
static void begin(HANDLE handle, struct call *call, const char *remote)
{
    struct call later = call_of(PORTS, 5, 4);

    *call = query_of("192.0.2.1", remote);
    assert_int_equal(call_begin(handle, call, 64), ERROR_IO_PENDING);
    assert_int_equal(call_make(&later, 32), 0);
}

static void a_cold_peer_gets_opensms_path(void **state)
{
    (void)state;
    assert_int_equal(lab_counter("asked 192.0.2.5"), 0);
    assert_finds("192.0.2.1", "192.0.2.5", GID("0:501"), 0xffff);
    assert_int_equal(lab_counter("asked 2001:db8::3"), 0);
    assert_finds("2001:db8::1", "2001:db8::3", GID("0:301"), 0xffff);
    assert_int_equal(lab_counter("asked 198.51.100.4"), 0);
    assert_finds("198.51.100.1", "198.51.100.4", GID("0:401"), 0x8001);
}

static void a_local_destination_gets_the_path_to_its_port(void **state)
{
    struct call itself = query_of("192.0.2.1", "192.0.2.1");

    (void)state;
    assert_finds("192.0.2.1", "198.18.0.1", GID("0:102"), 0xffff);
    /* From a port to itself the path is built as MAC_TO_PATH builds it, with no SA. */
    assert_int_equal(call_make(&itself, 64), 0);
    assert_memory_equal(itself.out + 8, itself.out + 24, 16);
    assert_memory_equal(itself.out + 40, "\0\x0b\0\x0b", 4);
}

static void a_foreign_source_is_refused(void **state)
{
    (void)state;
    assert_int_equal(outcome_of("192.0.2.77", "192.0.2.2"), 59);
    assert_int_equal(outcome_of("2001:db8::77", "2001:db8::2"), 59);
}

static void a_peer_in_another_subnet_has_no_path(void **state)
{
    (void)state;
    assert_int_equal(outcome_of("192.0.2.1", "192.0.2.9"), 1232);
}

static void a_silent_neighbour_and_a_silent_sa_differ(void **state)
{
    static struct call neighbour, administrator;

    (void)state;
    lab_do("lab restart ib0 && lab sm stop");
    begin(device, &neighbour, SILENT);
    begin(device, &administrator, "192.0.2.2");
    assert_int_equal(call_end(&neighbour), 67);
    assert_int_equal(call_end(&administrator), 121);
    lab_do("lab sm start");
    assert_finds("192.0.2.1", "192.0.2.2", GID("0:201"), 0xffff);
}

/* A query that waits for the SA pends for ten seconds, which outlasts any pause of this program. */
static int silence_the_sa(void **state)
{
    (void)state;
    return lab_status("lab restart ib0 && lab set 'sm opensm drop=1000'");
}

static int restore_the_sa(void **state)
{
    (void)state;
    return lab_status("lab set 'sm opensm' && lab up ib0 && lab restart ib0");
}

static void cancelling_one_query_leaves_its_twin(void **state)
{
    static struct call cancelled, twin;

    (void)state;
    begin(device, &cancelled, "192.0.2.2");
    begin(device, &twin, "192.0.2.2");
    assert_true(CancelIoEx(device, &cancelled.overlapped));
    assert_int_equal(call_end(&cancelled), ERROR_OPERATION_ABORTED);
    lab_do("lab set 'sm opensm'");
    assert_int_equal(call_end(&twin), 0);
    assert_path_is_opensms(twin.out, GID("0:101"), GID("0:201"), 0xffff);
}

static void closing_the_handle_ends_its_query(void **state)
{
    static struct call call;
    HANDLE handle = open_device();

    (void)state;
    begin(handle, &call, "192.0.2.2");
    CloseHandle(handle);
    assert_int_equal(call_end(&call), ERROR_OPERATION_ABORTED);
}

int abandon_a_query(void)
{
    static struct call call;

    begin(device, &call, "192.0.2.2");
    return 42;
}

static uint64_t statistic(const char *name)
{
    char text[32];

    lab_output(text, sizeof(text), "wine ibatctl stats --json | jq -e .%s", name);
    return strtoull(text, NULL, 10);
}

/* A query that outlived its caller would end only by timing out. */
static void a_query_ends_when_its_caller_exits(void **state)
{
    uint64_t timeouts = statistic("sa_timeouts");
    DWORD start = GetTickCount();
    char path[MAX_PATH];

    (void)state;
    GetModuleFileNameA(NULL, path, sizeof(path));
    assert_int_equal(_spawnl(_P_WAIT, path, "self", "abandon", NULL), 42);
    while (statistic("pending_requests"))
        assert_in_range(GetTickCount() - start, 0, WATCHDOG_MS);
    assert_int_equal(statistic("sa_timeouts"), timeouts);
}

static void a_halted_adapter_ends_its_queries(void **state)
{
    static struct call call;

    (void)state;
    begin(device, &call, "192.0.2.2");
    lab_do("lab halt ib0");
    assert_int_equal(call_end(&call), 1231);
    assert_int_equal(outcome_of("192.0.2.1", "192.0.2.2"), 59);
}

static void a_link_that_goes_down_ends_its_queries(void **state)
{
    static struct call call;

    (void)state;
    begin(device, &call, "192.0.2.2");
    lab_do("lab down ib0");
    assert_int_equal(call_end(&call), 1231);
    assert_int_equal(outcome_of("192.0.2.1", "192.0.2.2"), 1231);
}

static void the_driver_stops_and_starts_again_with_its_saved_mappings(void **state)
{
    (void)state;
    lab_do("echo " MAPPED " " GID("0:301") " | wine ibatctl load - >/dev/null");
    assert_finds("192.0.2.1", MAPPED, GID("0:301"), 0xffff);
    for (int round = 0; round < 2; round++) {
        CloseHandle(device);
        lab_do("lab driver stop");
        assert_ptr_equal(open_device(), INVALID_HANDLE_VALUE);
        assert_int_equal(GetLastError(), ERROR_FILE_NOT_FOUND);
        lab_do("lab driver start");
        device = open_device();
        assert_finds("192.0.2.1", MAPPED, GID("0:301"), 0xffff);
        assert_finds("192.0.2.1", "192.0.2.2", GID("0:201"), 0xffff);
    }
}

#define WITH_A_SILENT_SA(test) cmocka_unit_test_setup_teardown(test, silence_the_sa, restore_the_sa)

int run_query_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cold_peer_gets_opensms_path),
        cmocka_unit_test(a_local_destination_gets_the_path_to_its_port),
        cmocka_unit_test(a_foreign_source_is_refused),
        cmocka_unit_test(a_peer_in_another_subnet_has_no_path),
        cmocka_unit_test(a_silent_neighbour_and_a_silent_sa_differ),
        WITH_A_SILENT_SA(cancelling_one_query_leaves_its_twin),
        WITH_A_SILENT_SA(closing_the_handle_ends_its_query),
        WITH_A_SILENT_SA(a_query_ends_when_its_caller_exits),
        WITH_A_SILENT_SA(a_halted_adapter_ends_its_queries),
        WITH_A_SILENT_SA(a_link_that_goes_down_ends_its_queries),
        cmocka_unit_test(the_driver_stops_and_starts_again_with_its_saved_mappings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
