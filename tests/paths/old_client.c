#include "old_client.h"

#include <string.h>
#include <winternl.h>

HANDLE device;

HANDLE open_device(void)
{
    return CreateFileW(L"\\\\.\\ibat", GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                       FILE_FLAG_OVERLAPPED, NULL);
}

struct call call_of(DWORD code, uint32_t version, DWORD size)
{
    struct call call = {.code = code, .size = size};

    memset(call.in, RUBBISH, sizeof(call.in));
    memcpy(call.in, &version, sizeof(version));
    return call;
}

/* The port stays rubbish, and so does everything after an IPv4 address. */
void put_sockaddr(uint8_t *at, const char *address)
{
    uint16_t family = strchr(address, ':') ? AF_INET6 : AF_INET;

    memcpy(at, &family, sizeof(family));
    if (family == AF_INET6)
        memset(at + 24, 0, 4);
    assert_int_equal(inet_pton(family, address, at + (family == AF_INET ? 4 : 8)), 1);
}

struct call query_of(const char *local, const char *remote)
{
    struct call call = call_of(QUERY_PATH, 6, 60);

    put_sockaddr(call.in + 4, local);
    put_sockaddr(call.in + 32, remote);
    return call;
}

DWORD call_begin(HANDLE handle, struct call *call, DWORD room)
{
    DWORD error = 0;

    memset(call->out, RUBBISH, sizeof(call->out));
    call->overlapped = (OVERLAPPED){.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    if (!DeviceIoControl(handle, call->code, call->in, call->size, call->out, room, &call->returned,
                         &call->overlapped))
        error = GetLastError();
    if (error != ERROR_IO_PENDING)
        CloseHandle(call->overlapped.hEvent);
    return error;
}

/* Needs no handle, which may have been closed. */
DWORD call_end(struct call *call)
{
    assert_int_equal(WaitForSingleObject(call->overlapped.hEvent, WATCHDOG_MS), WAIT_OBJECT_0);
    CloseHandle(call->overlapped.hEvent);
    call->returned = (DWORD)call->overlapped.InternalHigh;
    return RtlNtStatusToDosError((NTSTATUS)call->overlapped.Internal);
}

DWORD call_make(struct call *call, DWORD room)
{
    DWORD error = call_begin(device, call, room);

    return error == ERROR_IO_PENDING ? call_end(call) : error;
}

int main(int count, char **words)
{
    device = open_device();
    if (count > 1 && !strcmp(words[1], "abandon"))
        return abandon_a_query();
    return run_table_tests() + run_query_tests();
}
