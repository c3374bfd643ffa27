/* ibat.dll's paths, held against what the same OpenSM tells saquery. */
#include "job_start.h"
#include "lab_client.h"
#include "saquery.h"

#define PEER_5 "peer ib0 guid=0002c90300000501 prefix=fec0:0:0:7:: ip=192.0.2.5"
#define PEER_4 "peer ib0.8042 guid=0002c90300000401 prefix=fec0:0:0:7:: ip=203.0.113.4"

static HANDLE notified, completed;
static IBAT_RESULT result;

static HRESULT resolve_within(const char *source, const char *destination, UINT32 flags,
                              UINT32 timeout)
{
    IBAT_OPTIONS options = {.Size = sizeof(options), .Flags = flags, .TimeoutMs = timeout};

    result = (IBAT_RESULT){.Size = sizeof(result)};
    return IbatResolveEx(SOCKADDR_OF(source), SOCKADDR_OF(destination), &options, &result);
}

static HRESULT find_path(const char *source, const char *destination, UINT32 flags)
{
    return resolve_within(source, destination, IBAT_WANT_PATH | flags, WATCHDOG_MS);
}

static void CALLBACK on_change(void *luid, const IBAT_CHANGE *change)
{
    if (change->Luid == *(const UINT64 *)luid)
        SetEvent(notified);
}

/* Changes arrive in order. Once this process has heard of a later one, to an interface that exists
 * for the purpose, it has heard of them all. */
static void catch_up(void)
{
    static unsigned round;

    lab_do("lab set 'local mark link=roce guid=0002c9fffe00ff01 ip=198.19.0.1/24 tclass=%u'",
           ++round);
    assert_int_equal(WaitForSingleObject(notified, WATCHDOG_MS), WAIT_OBJECT_0);
}

static int subscribe(void **state)
{
    static UINT64 luid;
    IBAT_TICKET ticket;

    (void)state;
    notified = CreateEventW(NULL, FALSE, FALSE, NULL);
    completed = CreateEventW(NULL, FALSE, FALSE, NULL);
    lab_do("lab set 'local mark link=roce guid=0002c9fffe00ff01 ip=198.19.0.1/24'");
    assert_int_equal(resolve_within("198.19.0.1", "198.19.0.1", 0, WATCHDOG_MS), S_OK);
    luid = result.InterfaceLuid;
    return IbatSubscribe(on_change, &luid, &ticket);
}

static void paths_match_saquery_in_every_partition(void **state)
{
    static const struct {
        const char *source, *destination, *gid;
        unsigned pkey, sl;
    } cases[] = {
        {"192.0.2.1", "192.0.2.2", GID("0:201"), 0xffff, 1},
        {"2001:db8::1", "2001:db8::2", GID("0:201"), 0xffff, 1},
        {"198.51.100.1", "198.51.100.2", GID("0:201"), 0x8001, 3},
        {"198.51.100.1", "198.51.100.4", GID("0:401"), 0x8001, 3}, /* the peer is limited */
        {"203.0.113.1", "203.0.113.2", GID("0:201"), 0x0042, 5},   /* this host is */
        {"192.0.2.1", "198.18.0.1", GID("0:102"), 0xffff, 1},
    };

    (void)state;
    for (size_t i = 0; i < ARRAYSIZE(cases); i++) {
        assert_int_equal(find_path(cases[i].source, cases[i].destination, 0), S_OK);
        assert_path_is_opensms(result.Path.byte, GID("0:101"), cases[i].gid, cases[i].pkey);
        assert_int_equal(ntohs(result.PKey), cases[i].pkey);
        assert_int_equal(result.Sl, cases[i].sl);
        assert_int_equal(result.Mtu, 128 << (result.Path.byte[54] & 0x3f));
        assert_int_equal(ntohs(result.Path.Record.SourceLid), 11);
    }
}

static void CALLBACK on_completion(void *context, const IBAT_RESULT *outcome)
{
    *(IBAT_RESULT *)context = *outcome;
    SetEvent(completed);
}

static void every_form_of_call_gives_that_path(void **state)
{
    IBAT_OPTIONS options = {
        .Size = sizeof(options), .Flags = IBAT_WANT_PATH, .TimeoutMs = WATCHDOG_MS};
    IBAT_PEER peer = {address("192.0.2.1"), address("192.0.2.5")};
    IBAT_PATH_BLOB path;

    (void)state;
    assert_int_equal(IbatResolveAsync(SOCKADDR_OF("192.0.2.1"), SOCKADDR_OF("192.0.2.3"), &options,
                                      on_completion, &result, NULL),
                     S_OK);
    assert_int_equal(WaitForSingleObject(completed, 2 * WATCHDOG_MS), WAIT_OBJECT_0);
    assert_path_is_opensms(result.Path.byte, GID("0:101"), GID("0:301"), 0xffff);
    assert_int_equal(IbatResolveBatch(&peer, 1, &options, &result), S_OK);
    assert_path_is_opensms(result.Path.byte, GID("0:101"), GID("0:501"), 0xffff);
    assert_int_equal(
        IbatResolvePath(SOCKADDR_OF("203.0.113.1"), SOCKADDR_OF("203.0.113.4"), &path, INFINITE),
        S_OK);
    assert_path_is_opensms(path.byte, GID("0:101"), GID("0:401"), 0x0042);
    assert_int_equal(IbatQueryPath(SOCKADDR_OF("192.0.2.1"), SOCKADDR_OF("192.0.2.3"), &path),
                     S_OK);
    assert_path_is_opensms(path.byte, GID("0:101"), GID("0:301"), 0xffff);
}

static void a_peer_in_another_subnet_has_a_gid_but_no_path(void **state)
{
    (void)state;
    assert_int_equal(resolve_within("192.0.2.1", "192.0.2.9", 0, WATCHDOG_MS), S_OK);
    assert_int_equal(result.DestinationGid.s6_addr[7], 0xb);
    assert_int_equal(find_path("192.0.2.1", "192.0.2.9", 0), IBAT_E_NO_PATH);
}

static void two_limited_members_have_no_path(void **state)
{
    (void)state;
    assert_int_equal(find_path("203.0.113.1", "203.0.113.4", 0), S_OK);
    lab_do("lab set '" PEER_4 " pkey=0x0042'");
    catch_up();
    assert_false(saquery_has_path(GID("0:101"), GID("0:401"), 0x0042));
    assert_int_equal(find_path("203.0.113.1", "203.0.113.4", 0), IBAT_E_NO_PATH);
    lab_do("lab set '" PEER_4 "'");
    catch_up();
    assert_int_equal(find_path("203.0.113.1", "203.0.113.4", 0), S_OK);
}

/* No other case asks for this peer's path, so nothing has it cached. */
static void an_unlinked_peer_has_no_path_until_it_is_back(void **state)
{
    (void)state;
    assert_int_equal(resolve_within("192.0.2.1", "192.0.2.6", 0, WATCHDOG_MS), S_OK);
    lab_do("lab unlink ib0 192.0.2.6");
    assert_false(saquery_has_path(GID("0:101"), GID("0:601"), 0xffff));
    assert_int_equal(find_path("192.0.2.1", "192.0.2.6", 0), IBAT_E_NO_PATH);
    lab_do("lab relink ib0 192.0.2.6");
    AWAIT(find_path("192.0.2.1", "192.0.2.6", 0) == S_OK);
    assert_path_is_opensms(result.Path.byte, GID("0:101"), GID("0:601"), 0xffff);

    lab_do("lab unlink ib0 192.0.2.6");
    assert_int_equal(resolve_within("192.0.2.1", "192.0.2.6", IBAT_WANT_PATH | IBAT_REFRESH, 300),
                     IBAT_E_NO_ANSWER);
    lab_do("lab relink ib0 192.0.2.6");
}

static void a_restart_with_a_changed_lid_drops_the_old_path(void **state)
{
    (void)state;
    assert_int_equal(find_path("192.0.2.1", "192.0.2.5", 0), S_OK);
    assert_int_not_equal(ntohs(result.Path.Record.DestinationLid), 777);
    lab_do("lab sm stop && lab set '" PEER_5 " lid=777 announce=no' && lab sm start");
    catch_up();
    assert_int_equal(find_path("192.0.2.1", "192.0.2.5", 0), S_OK);
    assert_int_equal(ntohs(result.Path.Record.DestinationLid), 777);
    assert_path_is_opensms(result.Path.byte, GID("0:101"), GID("0:501"), 0xffff);
}

static void only_a_refresh_asks_again_and_a_busy_sa_is_retried(void **state)
{
    (void)state;
    assert_int_equal(find_path("192.0.2.1", "192.0.2.2", 0), S_OK);
    lab_do("lab counters reset && lab set 'sm opensm busy=1'");
    assert_int_equal(find_path("192.0.2.1", "192.0.2.2", 0), S_OK);
    assert_int_equal(lab_counter("sa_queries"), 0);
    assert_int_equal(find_path("192.0.2.1", "192.0.2.2", IBAT_REFRESH), S_OK);
    assert_in_range(lab_counter("sa_queries"), 2, 6);
    assert_path_is_opensms(result.Path.byte, GID("0:101"), GID("0:201"), 0xffff);
}

static void a_service_id_is_given_to_the_sa(void **state)
{
    IBAT_OPTIONS_QOS options = {
        {.Size = sizeof(options),
         .Flags = IBAT_WANT_PATH | IBAT_SET_SERVICE_ID | IBAT_SET_QOS_CLASS},
        .ServiceId = _byteswap_uint64(0x0106c350),
        .QosClass = 5};

    (void)state;
    assert_int_equal(find_path("192.0.2.1", "192.0.2.2", 0), S_OK);
    lab_do("lab counters reset");
    assert_int_equal(IbatResolveEx(NULL, SOCKADDR_OF("192.0.2.2"), &options.Options, &result),
                     S_OK);
    assert_memory_equal(result.Path.byte, "\0\0\0\0\x01\x06\xc3\x50", 8);
    assert_true(lab_counter("sa_queries"));
}

static void a_stopped_sa_has_its_own_error_and_delays_no_plain_lookup(void **state)
{
    uint64_t timeouts = driver_statistics().SaTimeouts;
    IBAT_PATH_BLOB path;
    HRESULT status;

    (void)state;
    lab_do("lab restart ib0 && lab sm stop && lab counters reset");
    catch_up();
    assert_int_equal(resolve_within("192.0.2.1", "192.0.2.2", 0, WATCHDOG_MS), S_OK);
    assert_int_equal(lab_counter("sa_queries"), 0);
    assert_int_equal(IbatResolvePath(SOCKADDR_OF("192.0.2.1"), SOCKADDR_OF("192.0.2.2"), &path, 0),
                     E_PENDING);
    do /* on a loaded machine the SA may not get its share of the time */
        status = IbatResolvePath(SOCKADDR_OF("192.0.2.1"), SOCKADDR_OF("192.0.2.2"), &path, 400);
    while (status == IBAT_E_BUSY && driver_statistics().SaTimeouts == timeouts);
    assert_int_equal(status, IBAT_E_SA_SILENT);
    /* So the caller's deadline ended it, and not the driver's last retry. */
    assert_int_equal(driver_statistics().SaTimeouts, timeouts);
    lab_do("lab sm start");
    assert_int_equal(find_path("192.0.2.1", "192.0.2.2", 0), S_OK);
}

/* A subscriber asks again for the paths that it has been given, whenever they are withdrawn. So the
 * cases that count the SA's queries come first. */
int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stopped_sa_has_its_own_error_and_delays_no_plain_lookup),
        cmocka_unit_test(only_a_refresh_asks_again_and_a_busy_sa_is_retried),
        cmocka_unit_test(a_service_id_is_given_to_the_sa),
        cmocka_unit_test(paths_match_saquery_in_every_partition),
        cmocka_unit_test(every_form_of_call_gives_that_path),
        cmocka_unit_test(a_peer_in_another_subnet_has_a_gid_but_no_path),
        cmocka_unit_test(two_limited_members_have_no_path),
        cmocka_unit_test(an_unlinked_peer_has_no_path_until_it_is_back),
        cmocka_unit_test(a_restart_with_a_changed_lid_drops_the_old_path),
    };
    int failures;

    if (count > 1 && !strcmp(words[1], "rank"))
        return run_rank();
    failures = run_job_start_tests();
    return failures + cmocka_run_group_tests(tests, subscribe, NULL);
}
