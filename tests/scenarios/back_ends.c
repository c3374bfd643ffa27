/* What each back end knows, and what it says of the rest. */
#define IBAT_IOCTL_VERSION 6
#include "imports.h"

SCENARIO_ON(ANY_DRIVER & ~HOOKS, an_interface_names_its_back_end_and_guesses_no_index)
{
    const UINT32 expected = lab_driver() == WINOFED2   ? IBAT_INTERFACE_VENDOR_V5
                            : lab_driver() == WINOFED3 ? IBAT_INTERFACE_VENDOR_V6
                                                       : IBAT_INTERFACE_NO_DRIVER;
    IBAT_INTERFACE interfaces[4];
    UINT32 count = COUNT_OF(interfaces);

    assert_status(IbatQueryInterfaces(interfaces, &count), S_OK);
    assert_int_equal(count, lab_driver() == WINOFED3 ? 3 : 4); /* it has one on each port */
    for (size_t i = 0; i < count; i++) {
        const IBAT_INTERFACE_IDENTITY *identity = &interfaces[i].Identity;

        assert_true(identity->Capabilities &
                    (identity->LinkLayer == IBAT_LINK_ROCE ? IBAT_INTERFACE_NO_DRIVER : expected));
    }
    assert_int_equal(resolve(A2, A2).PKeyIndex, IBAT_NO_INDEX);
}

NEUTRAL_SCENARIO(a_path_has_both_lids_and_the_real_pkey)
{
    IBAT_PATH_BLOB path;

    assert_status(IbatQueryPath(SOCKADDR_OF(A2), SOCKADDR_OF(B2), &path), S_OK);
    assert_gid(path.byte + 8, B2_GID);
    assert_memory_equal(path.byte + 40, "\x00\x16\x00\x15", 4);
    assert_memory_equal(path.byte + 50, "\xff\xff", 2);
}

NEUTRAL_SCENARIO(a_second_partition_has_its_own_pkey_or_fails)
{
    IBAT_RESULT second = resolve(A1_SECOND_PARTITION, B1_SECOND_PARTITION);

    assert_int_equal(resolve(A1, B1).PKey, 0xffff);
    if (lab_driver() == WINOFED2)
        assert_fails(second, IBAT_E_NO_PATH, IBAT_REASON_UNKNOWN_PKEY);
    else if (lab_driver() == WINOFED3)
        assert_fails(second, IBAT_E_NOT_RDMA, IBAT_REASON_NOT_RDMA_SOURCE);
    else
        assert_true(second.Status == S_OK && second.PKey == htons(0x8001));
}

SCENARIO_ON(ANY_DRIVER & ~HOOKS, an_announced_move_shows_within_the_age_limit_and_is_notified)
{
    struct peer peer = peer_new(&link_a1, "");

    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    peer_move(&peer, "");
    forget_everything();
    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    peer_move(&peer, "");
    await_change(IBAT_CHANGE_NEIGHBOUR, peer.ip);
}

static _Atomic int queries;

static BOOL WINAPI block_for_ever(HANDLE device, DWORD code, void *input, DWORD size, void *output,
                                  DWORD room, DWORD *returned, OVERLAPPED *overlapped)
{
    if (code == IOCTL_IBAT_QUERY_PATH && ++queries)
        Sleep(INFINITE);
    return DeviceIoControl(device, code, input, size, output, room, returned, overlapped);
}

static void CALLBACK keep_status(void *status, const IBAT_RESULT *result)
{
    *(HRESULT *)status = result->Status;
}

SCENARIO_ON(WINOFED3, deadlines_and_cancellation_hold_while_the_device_blocks)
{
    struct library library = library_load();
    static HRESULT status;
    IBAT_TICKET ticket;

    assert_true(library_replace(&library, "DeviceIoControl", (any_function)block_for_ever));
    assert_status(library.resolve_async(NULL, SOCKADDR_OF(B1), OPTIONS(.TimeoutMs = INFINITE),
                                        keep_status, &status, &ticket),
                  S_OK);
    AWAIT(queries);
    assert_fails(library_lookup(&library, A1, B1, OPTIONS(.TimeoutMs = BRIEF_MS)), IBAT_E_SA_SILENT,
                 IBAT_REASON_DEVICE_TIMEOUT);
    assert_status(EXPORT(library.module, IbatCancel)(ticket), S_OK);
    assert_status(EXPORT(library.module, IbatWait)(ticket, WATCHDOG_MS), S_OK);
    assert_status(status, IBAT_E_CANCELLED);
}

static const struct damage {
    size_t offset, length;
    UINT8 byte;
} * _Atomic damage;

static BOOL WINAPI damage_paths(HANDLE device, DWORD code, void *input, DWORD size, void *output,
                                DWORD room, DWORD *returned, OVERLAPPED *overlapped)
{
    BOOL done = DeviceIoControl(device, code, input, size, output, room, returned, overlapped);

    if (!done || (code != IOCTL_IBAT_QUERY_PATH && code != IOCTL_IBAT_MAC_TO_PATH))
        return done;
    memset((UINT8 *)output + damage->offset, damage->byte, damage->length);
    *returned -= !damage->length;
    return TRUE;
}

SCENARIO_ON(VENDORS, a_path_that_makes_no_sense_is_an_error_of_the_device)
{
    static const struct damage cases[] = {
        {8, 16, 0},    /* no destination */
        {8, 1, 0xff},  /* a group */
        {39, 1, 0x77}, /* from another port */
        {40, 1, 0xc0}, /* a multicast LID */
        {42, 2, 0},    /* no LID of its own, as on RoCE */
        {50, 2, 0},    /* no partition */
        {54, 1, 0x86}, /* no MTU */
        {0, 0, 0}      /* a byte short */
    };
    struct library library = library_load();

    assert_true(library_replace(&library, "DeviceIoControl", (any_function)damage_paths));
    for (damage = cases;; damage++) {
        IBAT_RESULT result = library_lookup(&library, A1, B1, NULL);

        assert_fails(result, E_FAIL, IBAT_REASON_DEVICE_ERROR);
        assert_int_equal(result.Detail, ERROR_INVALID_DATA);
        if (!damage->length)
            break;
    }
}

/* The ports are listed on a handle whose first request is GET_INFO. */
static _Thread_local bool is_listing;
static _Atomic int fatal_requests;

static BOOL WINAPI close_and_note(HANDLE handle)
{
    is_listing = false;
    return CloseHandle(handle);
}

static BOOL WINAPI be_version_6_after_listing(HANDLE device, DWORD code, void *input, DWORD size,
                                              void *output, DWORD room, DWORD *returned,
                                              OVERLAPPED *overlapped)
{
    is_listing |= code == IOCTL_IBAT_GET_INFO;
    if (is_listing)
        return DeviceIoControl(device, code, input, size, output, room, returned, overlapped);
    fatal_requests += code == IOCTL_IBAT_MAC_TO_GID || code == IOCTL_IBAT_MAC_TO_PATH;
    SetLastError(ERROR_INVALID_PARAMETER);
    return FALSE;
}

SCENARIO_ON(WINOFED2, version_6_gets_no_request_by_mac_when_it_has_just_taken_the_name)
{
    struct library library = library_load();

    assert_true(library_replace(&library, "CloseHandle", (any_function)close_and_note));
    assert_true(
        library_replace(&library, "DeviceIoControl", (any_function)be_version_6_after_listing));
    assert_fails(library_lookup(&library, A1, B1, NULL), E_FAIL, IBAT_REASON_DEVICE_ERROR);
    assert_int_equal(fatal_requests, 0);
}

SCENARIO_ON(VENDORS, ibat_sys_runs_beside_a_vendor_device_and_leaves_it_whole)
{
    for (int running = 1; running >= 0; running--) {
        lab_do("wine net %s ibat >/dev/null", running ? "start" : "stop");
        assert_int_equal(lab_status("wine ibatctl flush | grep -q Flushed"), !running);
        forget_everything();
        assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
    }
}

SCENARIO_ON(NO_DRIVER, roce_needs_nothing_but_the_registry_and_the_ip_stack)
{
    IBAT_RESULT result = resolve(NULL, BEYOND_ROCE_GATEWAY);

    assert_resolves(result, ROCE_GID(ETH0), ROCE_GID(BEYOND_ROCE_GATEWAY));
    assert_mac(result.SourceMac, ETH0_MAC);
    assert_mac(result.DestinationMac, ROCE_GATEWAY_MAC);
    assert_true(result.GidIndex == IBAT_NO_INDEX && IBAT_ID_IS_MADE_UP(result.Port.PortGuid) &&
                !result.Tagged);
    result = resolve(NULL, "2001:db8:e::2");
    assert_resolves(result, ETH0_V6, "2001:db8:e::2");
    assert_mac(result.DestinationMac, ROCE_PEER_MAC);

    local_add(SPARE_ROCE "ip=" SPARE "/24 vlan=100 mtu=9000 technology=v1 reg:RoceFrameSize=4096");
    result = resolve(SPARE, SPARE);
    assert_true(result.Vlan == 100 && result.Mtu == 4096 && result.GidType == IBAT_GID_ROCE_V1);
    lab_do("lab remove 'local spare'");
    forget_everything();
    assert_status(resolve(SPARE, SPARE).Status, IBAT_E_NOT_RDMA);
    lab_do("lab set 'local spare link=none'");
}

SCENARIO_ON(NO_DRIVER, the_trace_says_why_an_adapter_is_no_roce_source)
{
    static const struct {
        const char *technology;
        IBAT_NOT_RDMA why;
    } cases[] = {{"iwarp", IBAT_NOT_RDMA_IWARP},
                 {"off", IBAT_NOT_RDMA_DISABLED},
                 {"absent", IBAT_NOT_RDMA_UNDECLARED}};
    IBAT_TRACE trace;

    local_add(SPARE_ROCE "ip=" SPARE "/24");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        lab_do("lab set 'local " SPARE_ROCE "ip=" SPARE "/24 technology=%s'", cases[i].technology);
        forget_everything();
        assert_fails(resolve_with(SPARE, SPARE_PEER, .Trace = &trace), IBAT_E_NOT_RDMA,
                     IBAT_REASON_NOT_RDMA_SOURCE);
        assert_int_equal(trace.NotRdma, cases[i].why);
    }
}
