#include "lab_client.h"

#include <stdio.h>

SOCKADDR_INET address_of(const char *text, unsigned steps)
{
    SOCKADDR_INET address = {.Ipv6 = {.sin6_family = strchr(text, ':') ? AF_INET6 : AF_INET}};
    UINT8 *bytes = address.si_family == AF_INET ? (UINT8 *)&address.Ipv4.sin_addr
                                                : address.Ipv6.sin6_addr.s6_addr;

    assert_int_equal(inet_pton(address.si_family, text, bytes), 1);
    bytes[address.si_family == AF_INET ? 3 : 15] += (UINT8)steps;
    return address;
}

uint32_t tail_of(const void *bytes, size_t size)
{
    u_long tail;

    memcpy(&tail, (const char *)bytes + size - sizeof(tail), sizeof(tail));
    return ntohl(tail);
}

static void control(DWORD code, void *input, DWORD input_size, void *output, DWORD output_size)
{
    HANDLE device = CreateFileW(IBAT_CONTROL_WIN32_NAME, GENERIC_READ | GENERIC_WRITE, 0, NULL,
                                OPEN_EXISTING, 0, NULL);
    DWORD size;

    assert_true(DeviceIoControl(device, code, input, input_size, output, output_size, &size, NULL));
    CloseHandle(device);
}

IBAT_STATISTICS driver_statistics(void)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};
    IBAT_STATISTICS statistics = {0};

    control(IOCTL_IBAT_GET_STATISTICS, &request, sizeof(request), &statistics, sizeof(statistics));
    return statistics;
}

void driver_configure(IBAT_SETTINGS settings)
{
    IBAT_CONFIGURE order = {.Version = IBAT_DEVICE_VERSION, .Settings = settings};

    control(IOCTL_IBAT_CONFIGURE, &order, sizeof(order), NULL, 0);
}

HANDLE start_self(const char *argument)
{
    STARTUPINFOW startup = {.cb = sizeof(startup)};
    PROCESS_INFORMATION started = {0};
    WCHAR path[MAX_PATH], line[64];

    GetModuleFileNameW(NULL, path, MAX_PATH);
    _snwprintf(line, ARRAYSIZE(line), L"self %hs", argument);
    assert_true(CreateProcessW(path, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &started));
    CloseHandle(started.hThread);
    return started.hProcess;
}

DWORD finish_process(HANDLE process)
{
    DWORD code = STILL_ACTIVE;

    assert_int_equal(WaitForSingleObject(process, WATCHDOG_MS), WAIT_OBJECT_0);
    GetExitCodeProcess(process, &code);
    CloseHandle(process);
    return code;
}
