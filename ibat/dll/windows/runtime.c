#include "dll/windows/ip_helper.h"

#include <stdatomic.h>

enum {
    NOT_STARTED,
    STARTING,
    STARTED,
    SPIN_COUNT = 1000,
    SMALL_STACK = 256 * 1024 /* IP Helper and Winsock's providers run on it too */
};

static atomic_int phase;
static CRITICAL_SECTION locks[LOCK_COUNT];
static size_t locks_made;
static HANDLE events[EVENT_COUNT];
static uint64_t counts_per_second;

/* Picks up where a failed attempt stopped. */
static bool set_up(void)
{
    LARGE_INTEGER frequency;
    HMODULE self;

    /* Threads, callbacks and a pending ioctl all outlive the call that started them. */
    if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                            (const WCHAR *)locks, &self) ||
        !QueryPerformanceFrequency(&frequency))
        return false;
    counts_per_second = (uint64_t)frequency.QuadPart;
    for (; locks_made < LOCK_COUNT; locks_made++) {
        if (!InitializeCriticalSectionAndSpinCount(&locks[locks_made], SPIN_COUNT))
            return false;
    }
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        if (!events[i])
            events[i] = CreateEventW(NULL, i >= EVENT_DOORBELL, FALSE, NULL);
        if (!events[i])
            return false;
    }
    return ip_helper_bind();
}

/* Server 2003 has neither InitOnce nor a lock that needs no initialising. */
IBAT_REASON runtime_start(void)
{
    while (phase != STARTED) {
        int expected = NOT_STARTED;

        if (!atomic_compare_exchange_strong(&phase, &expected, STARTING)) {
            Sleep(1);
        } else if (set_up()) {
            phase = STARTED;
        } else {
            phase = NOT_STARTED;
            return IBAT_REASON_SYSTEM;
        }
    }
    return IBAT_REASON_NONE;
}

void runtime_lock(enum lock lock)
{
    EnterCriticalSection(&locks[lock]);
}

void runtime_unlock(enum lock lock)
{
    LeaveCriticalSection(&locks[lock]);
}

HANDLE runtime_event(enum event event)
{
    return events[event];
}

bool runtime_spawn(LPTHREAD_START_ROUTINE routine)
{
    HANDLE thread =
        CreateThread(NULL, SMALL_STACK, routine, NULL, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);

    if (thread)
        CloseHandle(thread);
    return thread != NULL;
}

HMODULE runtime_hold_module(void (*callback)(void))
{
    HMODULE module;

    return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (const void *)callback,
                              &module)
               ? module
               : NULL;
}

IBAT_REASON runtime_resize(void *rows, size_t count, size_t row_size)
{
    void *resized = realloc(*(void **)rows, (count + 1) * row_size); /* never of 0 bytes */

    if (!resized)
        return IBAT_REASON_NO_MEMORY;
    *(void **)rows = resized;
    return IBAT_REASON_NONE;
}

uint64_t runtime_now(void)
{
    LARGE_INTEGER counter;
    uint64_t counts;

    QueryPerformanceCounter(&counter);
    counts = (uint64_t)counter.QuadPart;
    return counts / counts_per_second * 1000000 +
           counts % counts_per_second * 1000000 / counts_per_second;
}
