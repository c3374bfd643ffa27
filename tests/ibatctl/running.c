/* A machine with no driver, as a program that is already running sees it; and who may save. */
#include "import_table.h"
#include "lab_client.h"

#include <sddl.h>

enum {
    AGE_LIMIT_MS = 200,
    TICK_MS = 32 /* the tick count moves in steps */
};

/* The last bytes of the peer's GID, or the failure. */
static uint32_t resolve(void)
{
    IN6_ADDR own, peers;
    USHORT pkey;
    HRESULT status =
        IbatResolve(SOCKADDR_OF("192.0.2.1"), SOCKADDR_OF("192.0.2.2"), &own, &peers, &pkey);

    return FAILED(status) ? (uint32_t)status : tail_of(&peers, sizeof(peers));
}

/* The promise is one of time, so this waits for time. A slow machine only waits longer. */
static void assert_seen(const char *command, uint32_t outcome)
{
    lab_do("%s >/dev/null", command);
    Sleep(AGE_LIMIT_MS + TICK_MS);
    assert_int_equal(resolve(), outcome);
}

static void a_save_is_seen_within_the_age_limit(void **state)
{
    (void)state;
    lab_do("wine ibatctl config age-limit %d >/dev/null", AGE_LIMIT_MS);
    assert_int_equal(resolve(), (uint32_t)IBAT_E_NOT_RDMA);
    assert_seen("wine ibatctl attach ib0 --guid 0002c90300000101 --pkey 0xffff",
                (uint32_t)IBAT_E_NO_PATH);
    assert_seen("echo 192.0.2.2 fe80::7 | wine ibatctl load -", 7);
    assert_seen("echo 192.0.2.2 fe80::8 | wine \"$IBAT_BIN32/ibatctl.exe\" load -", 8);
}

/* As a backup or a virus scanner may. */
static void a_held_file_stops_only_a_process_that_has_no_copy(void **state)
{
    char path[2 * MAX_PATH];
    HANDLE file;

    (void)state;
    strcpy(path + GetSystemDirectoryA(path, MAX_PATH), "\\drivers\\etc\\ibat.dat");
    file = CreateFileA(path, GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
    assert_ptr_not_equal(file, INVALID_HANDLE_VALUE);
    assert_seen("true", 8);
    assert_int_equal(finish_process(start_self("new")), IBAT_REASON_SAVED_DATA_BUSY);
    lab_do("wine ibatctl mappings --json | grep -q saved_data_busy");
    CloseHandle(file);
    assert_int_equal(finish_process(start_self("new")), IBAT_REASON_NONE);
}

static int resolve_in_new_process(void)
{
    IBAT_RESULT result = {.Size = sizeof(result)};

    IbatResolveEx(NULL, SOCKADDR_OF("192.0.2.2"), NULL, &result);
    return (int)result.Reason;
}

static void a_provider_can_be_built_on_made_up_ids(void **state)
{
    IBAT_OPTIONS options = {.Size = sizeof(options), .TimeoutMs = WATCHDOG_MS};
    IBAT_RESULT found = {.Size = sizeof(found)}, again = found;
    union {
        SOCKET_ADDRESS_LIST list;
        char room[512];
    } own;
    SIZE_T size = sizeof(own);
    IBAT_PORT_RECORD other;
    IBAT_RECEIVED packet;

    (void)state;
    assert_int_equal(IbatResolveEx(NULL, SOCKADDR_OF("198.51.100.2"), &options, &found), S_OK);
    assert_int_equal(IbatAddressToPort(SOCKADDR_OF("203.0.113.1"), &other), S_OK);
    assert_true(IBAT_ID_IS_MADE_UP(found.Port.CaGuid) && IBAT_ID_IS_MADE_UP(other.CaGuid));
    assert_int_not_equal(found.Port.CaGuid, other.CaGuid);
    assert_int_equal(IbatQueryAddressList(found.Port.CaGuid, &own.list, &size), S_OK);
    assert_int_equal(own.list.iAddressCount, 1);
    assert_memory_equal(own.list.Address[0].lpSockaddr, SOCKADDR_OF("198.51.100.1"), 8);

    assert_int_equal(IbatResolveAddressHandle(found.Port.PortGuid, found.GidIndex,
                                              &found.DestinationGid, &options, &again),
                     S_OK);
    assert_memory_equal(&again.SourceGid, &found.SourceGid, sizeof(IN6_ADDR));
    assert_int_equal(tail_of(again.DestinationMac, IBAT_MAC_LEN), 0xfe);
    assert_int_equal(again.Vlan, 7);
    assert_int_equal(IbatResolveAddressHandle(other.PortGuid, found.GidIndex, &found.DestinationGid,
                                              &options, &again),
                     IBAT_E_NO_ROUTE);

    packet = (IBAT_RECEIVED){found.Port.PortGuid, found.DestinationGid, found.SourceGid,
                             found.Vlan,          found.GidType,        {0}};
    assert_int_equal(IbatResolveReply(&packet, &options, &again), S_OK);
    assert_int_equal(tail_of(again.DestinationMac, IBAT_MAC_LEN), 0xfe);
    packet.PortGuid = other.PortGuid;
    assert_int_equal(IbatResolveReply(&packet, &options, &again), IBAT_E_NOT_RDMA);
}

/* NOLINTBEGIN(readability-non-const-parameter): these stand in for Windows's calls */
static LONG WINAPI fail_to_open(HKEY key, const char *name, DWORD options, REGSAM access,
                                HKEY *opened)
{
    (void)key, (void)name, (void)options, (void)access, (void)opened;
    return ERROR_NO_SYSTEM_RESOURCES;
}

static LONG WINAPI fail_to_list(HKEY key, DWORD index, char *name, DWORD size)
{
    (void)key, (void)index, (void)name, (void)size;
    return ERROR_NO_SYSTEM_RESOURCES;
}

static LONG WINAPI fail_to_read(HKEY key, const char *name, DWORD *reserved, DWORD *type,
                                BYTE *data, DWORD *size)
{
    return strcmp(name, "VlanID") ? RegQueryValueExA(key, name, reserved, type, data, size)
                                  : ERROR_NO_SYSTEM_RESOURCES;
}
/* NOLINTEND(readability-non-const-parameter) */

static void a_registry_that_fails_is_not_an_empty_one(void **state)
{
    static const struct {
        const char *name;
        any_function failing;
    } calls[] = {{"RegOpenKeyExA", (any_function)fail_to_open},
                 {"RegEnumKeyA", (any_function)fail_to_list},
                 {"RegQueryValueExA", (any_function)fail_to_read}};
    struct import imports[MAX_IMPORTS];
    size_t import_count = imports_list(GetModuleHandleW(L"ibat.dll"), imports);

    (void)state;
    for (size_t i = 0; i < ARRAYSIZE(calls); i++) {
        const struct import *import = imports;
        any_function real;
        HRESULT status;

        while (strcmp(import->name, calls[i].name) != 0)
            assert_true(++import < imports + import_count);
        real = *import->slot;
        import_redirect(import, calls[i].failing);
        status = IbatQueryInterfaces(NULL, &(UINT32){0});
        import_redirect(import, real);
        assert_int_equal(status, E_OUTOFMEMORY);
    }
}

static void an_ordinary_user_cannot_save(void **state)
{
    SID_AND_ATTRIBUTES administrators = {0};
    STARTUPINFOW start = {.cb = sizeof(start)};
    wchar_t command[] = L"ibatctl.exe unmap --all";
    PROCESS_INFORMATION process;
    HANDLE own, restricted;

    (void)state;
    assert_true(ConvertStringSidToSidW(L"S-1-5-32-544", &administrators.Sid));
    assert_true(OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &own));
    assert_true(CreateRestrictedToken(own, 0, 1, &administrators, 0, NULL, 0, NULL, &restricted));
    assert_true(CreateProcessAsUserW(restricted, NULL, command, NULL, NULL, FALSE, 0, NULL, NULL,
                                     &start, &process));
    assert_int_equal(finish_process(process.hProcess), 1);
    assert_seen("true", 8);
    assert_seen("wine ibatctl unmap --all", (uint32_t)IBAT_E_NO_PATH);
}

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_save_is_seen_within_the_age_limit),
        cmocka_unit_test(a_held_file_stops_only_a_process_that_has_no_copy),
        cmocka_unit_test(a_provider_can_be_built_on_made_up_ids),
        cmocka_unit_test(a_registry_that_fails_is_not_an_empty_one),
        cmocka_unit_test(an_ordinary_user_cannot_save)};

    (void)words;
    return count > 1 ? resolve_in_new_process() : cmocka_run_group_tests(tests, NULL, NULL);
}
