/* One process that outlives things: the driver, its adapter, its own hold on the DLL, and the range
 * of the tick count. */
#include <stdatomic.h>
#include <stdbool.h>

#include "lab_client.h"

#include <tlhelp32.h>
#include <winternl.h>

enum {
    LOADS = 1000,
    MISSED_THE_WRAP = 75
};

#define FIND(dll, name) ((__typeof__(&name))(void (*)(void))GetProcAddress(dll, #name))

static HMODULE dll;
static atomic_uint completions;
static _Atomic HRESULT expected;
static atomic_uint surprises;

struct usage {
    unsigned handles, threads, blocks;
};

static HRESULT resolve(const char *destination, UINT32 timeout, uint32_t *name)
{
    IBAT_OPTIONS options = {.Size = sizeof(options), .TimeoutMs = timeout};
    IBAT_RESULT result = {.Size = sizeof(result)};

    FIND(dll, IbatResolveEx)(SOCKADDR_OF("192.0.2.1"), SOCKADDR_OF(destination), &options, &result);
    *name = tail_of(&result.DestinationGid, 16);
    return result.Status;
}

static bool peer_is(uint32_t wanted)
{
    uint32_t name;

    return resolve("192.0.2.2", 500, &name) == S_OK && name == wanted;
}

static bool fails_with(HRESULT wanted)
{
    return resolve("192.0.2.2", 500, &(uint32_t){0}) == wanted;
}

static void place_peer(uint32_t name)
{
    lab_do("lab set 'peer ib0 guid=0002c903%08x ip=192.0.2.2'", name);
}

static void CALLBACK on_completion(void *context, const IBAT_RESULT *result)
{
    (void)context;
    surprises += result->Status != expected;
    completions++;
}

static IBAT_TICKET ask_for_nobody(HMODULE library, unsigned host, UINT32 timeout, HRESULT outcome)
{
    IBAT_OPTIONS options = {.Size = sizeof(options), .TimeoutMs = timeout};
    SOCKADDR_INET nobody = address_after("192.0.2.100", host);
    IBAT_TICKET ticket;

    expected = outcome;
    assert_int_equal(FIND(library, IbatResolveAsync)(SOCKADDR_OF("192.0.2.1"),
                                                     (const void *)&nobody, &options, on_completion,
                                                     NULL, &ticket),
                     S_OK);
    return ticket;
}

static void a_client_that_starts_before_the_driver_recovers(void **state)
{
    (void)state;
    place_peer(0x201);
    assert_true(fails_with(IBAT_E_NO_DRIVER));
    lab_do("lab driver start");
    AWAIT(peer_is(0x201));
}

static void a_client_that_outlives_its_adapter_recovers(void **state)
{
    (void)state;
    completions = 0;
    ask_for_nobody(dll, 0, INFINITE, IBAT_E_NOT_RDMA);
    lab_do("lab halt ib0");
    AWAIT(completions == 1);
    assert_int_equal(surprises, 0);
    AWAIT(fails_with(IBAT_E_NOT_RDMA));
    place_peer(0x202);
    lab_do("lab restart ib0");
    AWAIT(peer_is(0x202));
}

/* Windows would put the stop off until the client had gone. Wine does not. */
static void a_client_that_outlives_the_driver_recovers(void **state)
{
    (void)state;
    lab_do("lab driver stop");
    AWAIT(fails_with(IBAT_E_NO_DRIVER));
    place_peer(0x203);
    lab_do("lab driver start");
    AWAIT(peer_is(0x203));
    place_peer(0x204);
    AWAIT(peer_is(0x204));
}

/* Wine's GetProcessHandleCount always says 0. */
static unsigned count_handles(void)
{
    static union {
        SYSTEM_HANDLE_INFORMATION list;
        char room[1 << 20];
    } all;
    const SYSTEM_HANDLE_ENTRY *entries = all.list.Handle;
    unsigned count = 0;

    assert_int_equal(NtQuerySystemInformation(SystemHandleInformation, &all, sizeof(all), NULL), 0);
    for (ULONG i = 0; i < all.list.Count; i++)
        count += entries[i].OwnerPid == GetCurrentProcessId();
    return count;
}

static struct usage measure(void)
{
    struct usage usage = {.handles = count_handles()};
    HANDLE threads = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0), heaps[32];
    THREADENTRY32 thread = {.dwSize = sizeof(thread)};
    DWORD heap_count = GetProcessHeaps(ARRAYSIZE(heaps), heaps);

    for (BOOL more = Thread32First(threads, &thread); more; more = Thread32Next(threads, &thread))
        usage.threads += thread.th32OwnerProcessID == GetCurrentProcessId();
    CloseHandle(threads);
    for (DWORD i = 0; i < heap_count; i++) {
        HeapLock(heaps[i]);
        for (PROCESS_HEAP_ENTRY block = {0}; HeapWalk(heaps[i], &block);)
            usage.blocks += (block.wFlags & PROCESS_HEAP_ENTRY_BUSY) != 0;
        HeapUnlock(heaps[i]);
    }
    assert_true(usage.handles && usage.threads && usage.blocks);
    return usage;
}

static struct usage load_and_free(unsigned times)
{
    completions = 0;
    for (unsigned i = 0; i < times; i++) {
        HMODULE library = LoadLibraryW(L"ibat.dll");
        IBAT_TICKET ticket = ask_for_nobody(library, i % 16, INFINITE, IBAT_E_CANCELLED);

        assert_true(FreeLibrary(library));
        assert_int_equal(FIND(library, IbatCancel)(ticket), S_OK); /* since it stays loaded */
        AWAIT(i - completions + 1 <= 32);
    }
    AWAIT(completions == times);
    assert_int_equal(surprises, 0);
    return measure();
}

/* Pool threads come and go, each with a few handles and heap blocks, and the DLL's own threads hold
 * a few large blocks while they work. So count blocks, not bytes: a leak comes a thousandfold. */
static void loading_and_freeing_with_work_in_flight_leaks_nothing(void **state)
{
    struct usage before, after;

    (void)state;
    FreeLibrary(dll);
    before = load_and_free(200);
    after = load_and_free(LOADS);
    print_message("handles %u to %u, threads %u to %u, blocks %u to %u\n", before.handles,
                  after.handles, before.threads, after.threads, before.blocks, after.blocks);
    assert_in_range(after.threads, 1, before.threads + 32);
    assert_in_range(after.handles, 1, before.handles + 100);
    assert_in_range(after.blocks, 1, before.blocks + LOADS / 4);
}

static void the_tick_count_wraps_without_harm(void **state)
{
    IBAT_OPTIONS options = {.Size = sizeof(options), .TimeoutMs = WATCHDOG_MS};
    IBAT_RESULT result = {.Size = sizeof(result)};
    uint32_t name = 0x300;
    LONG left;

    (void)state;
    /* Only the age limit reveals a change to a static entry. */
    lab_do("ip neigh add 203.0.113.9 lladdr 02:00:00:00:00:01 dev eth0 &&"
           "lab set 'local eth0 guid=0002c9fffe000401 link=roce ip=203.0.113.1/24'");
    AWAIT((LONG)GetTickCount() > -800);
    assert_int_equal(FIND(dll, IbatResolveEx)(NULL, SOCKADDR_OF("203.0.113.9"), &options, &result),
                     S_OK);
    lab_do("ip neigh replace 203.0.113.9 lladdr 02:00:00:00:00:02 dev eth0");
    left = -(LONG)GetTickCount();
    ask_for_nobody(dll, 0, left > 0 ? left + 1000 : 1000, IBAT_E_NO_ANSWER);
    while (!completions) {
        assert_true((LONG)GetTickCount() < WATCHDOG_MS);
        place_peer(++name);
        AWAIT(peer_is(name));
    }
    assert_int_equal(surprises, 0);
    assert_in_range(GetTickCount(), 400, WATCHDOG_MS); /* its deadline lay beyond the wrap */
    AWAIT(FIND(dll, IbatResolveEx)(NULL, SOCKADDR_OF("203.0.113.9"), &options, &result) == S_OK &&
          result.DestinationMac[5] == 2);
}

int main(int count, char **words)
{
    const struct CMUnitTest wrap[] = {cmocka_unit_test(the_tick_count_wraps_without_harm)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_that_starts_before_the_driver_recovers),
        cmocka_unit_test(a_client_that_outlives_its_adapter_recovers),
        cmocka_unit_test(a_client_that_outlives_the_driver_recovers),
        cmocka_unit_test(loading_and_freeing_with_work_in_flight_leaks_nothing),
    };

    dll = LoadLibraryW(L"ibat.dll");
    if (count < 2 || strcmp(words[1], "wrap"))
        return cmocka_run_group_tests(tests, NULL, NULL);
    if ((LONG)GetTickCount() > -1500 || (LONG)GetTickCount() < -WATCHDOG_MS)
        return MISSED_THE_WRAP;
    return cmocka_run_group_tests(wrap, NULL, NULL);
}
