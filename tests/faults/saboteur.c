#include "saboteur.h"

#include <stdatomic.h>

static _Atomic int own_countdown;
static const char *_Atomic victim;
static _Atomic int held;
static atomic_bool fails_ioctl;

static _Atomic HMODULE watched;

/* Copies that were loaded earlier still have threads, which are left alone. */
static bool is_watched(const void *caller)
{
    MEMORY_BASIC_INFORMATION memory;

    return VirtualQuery(caller, &memory, sizeof(memory)) && memory.AllocationBase == watched;
}

#define FROM_WATCHED is_watched(__builtin_return_address(0))

static _Atomic int *countdown(void)
{
    return standin ? &standin->state->fail_in : &own_countdown;
}

static bool is_turn_of(const char *name)
{
    bool is_due = !strcmp(name, "DeviceIoControl") && atomic_exchange(&fails_ioctl, false);

    if (!is_due && (*countdown() <= 0 || --*countdown()))
        return false;
    victim = name;
    SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    return true;
}

/* Each row: convention, result, name, parameters, arguments, the value that means failure, and what
 * any other value adds to the things held. Calls that cannot fail on valid arguments are absent. */
/* clang-format off */
#define FALLIBLE(X) \
    X(__cdecl, void *, malloc, (size_t a), (a), NULL, 1) \
    X(__cdecl, void *, calloc, (size_t a, size_t b), (a, b), NULL, 1) \
    X(__cdecl, void *, realloc, (void *a, size_t b), (a, b), NULL, !a) \
    X(WINAPI, HMODULE, LoadLibraryExW, (LPCWSTR a, HANDLE b, DWORD c), (a, b, c), NULL, 0) \
    X(WINAPI, BOOL, GetModuleHandleExW, (DWORD a, LPCWSTR b, HMODULE *c), (a, b, c), FALSE, 0) \
    X(WINAPI, FARPROC, GetProcAddress, (HMODULE a, LPCSTR b), (a, b), NULL, 0) \
    X(WINAPI, BOOL, InitializeCriticalSectionAndSpinCount, (CRITICAL_SECTION *a, DWORD b), (a, b), \
      FALSE, 1) \
    X(WINAPI, HANDLE, CreateEventW, (void *a, BOOL b, BOOL c, LPCWSTR d), (a, b, c, d), NULL, 1) \
    X(WINAPI, HANDLE, CreateThread, \
      (void *a, SIZE_T b, LPTHREAD_START_ROUTINE c, void *d, DWORD e, DWORD *f), \
      (a, b, c, d, e, f), NULL, 1) \
    X(WINAPI, BOOL, QueueUserWorkItem, (LPTHREAD_START_ROUTINE a, void *b, ULONG c), (a, b, c), \
      FALSE, 0) \
    X(WINAPI, HANDLE, CreateFileW, (LPCWSTR a, DWORD b, DWORD c, void *d, DWORD e, DWORD f, HANDLE g), \
      (a, b, c, d, e, f, g), INVALID_HANDLE_VALUE, 1) \
    X(WINAPI, BOOL, DeviceIoControl, \
      (HANDLE a, DWORD b, void *c, DWORD d, void *e, DWORD f, DWORD *g, OVERLAPPED *h), \
      (a, b, c, d, e, f, g, h), FALSE, 0) \
    X(WINAPI, BOOL, GetOverlappedResult, (HANDLE a, OVERLAPPED *b, DWORD *c, BOOL d), (a, b, c, d), \
      FALSE, 0) \
    X(WINAPI, int, WSAStartup, (WORD a, WSADATA *b), (a, b), WSASYSNOTREADY, 1) \
    X(WINAPI, SOCKET, socket, (int a, int b, int c), (a, b, c), INVALID_SOCKET, 1) \
    X(WINAPI, int, setsockopt, (SOCKET a, int b, int c, const char *d, int e), (a, b, c, d, e), \
      SOCKET_ERROR, 0) \
    X(WINAPI, int, ioctlsocket, (SOCKET a, long b, u_long *c), (a, b, c), SOCKET_ERROR, 0) \
    X(WINAPI, int, bind, (SOCKET a, const SOCKADDR *b, int c), (a, b, c), SOCKET_ERROR, 0) \
    X(WINAPI, int, sendto, (SOCKET a, const char *b, int c, int d, const SOCKADDR *e, int f), \
      (a, b, c, d, e, f), SOCKET_ERROR, 0)
/* clang-format on */

#define DEFINE(convention, type, name, parameters, arguments, failure, gain) \
    static type convention fallible_##name parameters \
    { \
        bool counts = FROM_WATCHED; \
        int gained = counts * (gain); \
        type result = counts && is_turn_of(#name) ? failure : name arguments; \
\
        if (result != failure) \
            held += gained; \
        return result; \
    }
FALLIBLE(DEFINE)

static void __cdecl counted_free(void *memory)
{
    held -= memory && FROM_WATCHED;
    free(memory);
}

static BOOL WINAPI counted_close_handle(HANDLE handle)
{
    held -= FROM_WATCHED;
    return CloseHandle(handle);
}

static int WINAPI counted_close_socket(SOCKET handle)
{
    held -= FROM_WATCHED;
    return closesocket(handle);
}

static int WINAPI counted_cleanup(void)
{
    held -= FROM_WATCHED;
    return WSACleanup();
}

static _Atomic DWORD skipped_ms;

static DWORD WINAPI read_ticks(void)
{
    return GetTickCount() + skipped_ms;
}

static BOOL WINAPI read_counter(LARGE_INTEGER *counter)
{
    LARGE_INTEGER frequency;

    QueryPerformanceFrequency(&frequency);
    QueryPerformanceCounter(counter);
    counter->QuadPart += skipped_ms * frequency.QuadPart / 1000;
    return TRUE;
}

void saboteur_skip_a_minute(void)
{
    skipped_ms += 60000;
}

struct library saboteur_load(void)
{
    struct library library = library_load();

#define REPLACE(convention, type, name, ...) \
    library_replace(&library, #name, (any_function)fallible_##name);
    FALLIBLE(REPLACE)
    library_replace(&library, "free", (any_function)counted_free);
    library_replace(&library, "CloseHandle", (any_function)counted_close_handle);
    library_replace(&library, "closesocket", (any_function)counted_close_socket);
    library_replace(&library, "WSACleanup", (any_function)counted_cleanup);
    library_replace(&library, "GetTickCount", (any_function)read_ticks);
    library_replace(&library, "QueryPerformanceCounter", (any_function)read_counter);
    watched = library.module;
    held = 0;
    return library;
}

void saboteur_arm(int nth)
{
    victim = "a call to IP Helper";
    *countdown() = nth;
}

void saboteur_fail_one_ioctl(void)
{
    fails_ioctl = true;
}

const char *saboteur_disarm(void)
{
    int left = *countdown();

    *countdown() = 0;
    return left > 0 ? NULL : victim;
}

int saboteur_held(void)
{
    return held + (standin ? *standin->tables : 0);
}
