#include "lab_client.h"

#include <stdio.h>
#include <stdlib.h>

ULONG interface_index(const char *name)
{
    char text[16];

    return strtoul(lab_output(text, sizeof(text), "ip -o link show %s | cut -d: -f1", name), NULL,
                   10);
}

SOCKADDR_INET address(const char *text)
{
    SOCKADDR_INET inet = {.Ipv6 = {0}};
    char bare[INET6_ADDRSTRLEN];
    const char *scope;

    if (!text)
        return inet;
    if (inet_pton(AF_INET, text, &inet.Ipv4.sin_addr) == 1) {
        inet.si_family = AF_INET;
        return inet;
    }
    scope = text + strcspn(text, "%");
    snprintf(bare, sizeof(bare), "%.*s", (int)(scope - text), text);
    assert_int_equal(inet_pton(AF_INET6, bare, &inet.Ipv6.sin6_addr), 1);
    inet.si_family = AF_INET6;
    inet.Ipv6.sin6_scope_id = *scope ? interface_index(scope + 1) : 0;
    return inet;
}

SOCKADDR_INET address_after(const char *text, unsigned steps)
{
    SOCKADDR_INET inet = address(text);

    if (inet.si_family == AF_INET)
        inet.Ipv4.sin_addr.S_un.S_un_b.s_b4 += (UINT8)steps;
    else
        inet.Ipv6.sin6_addr.s6_addr[15] += (UINT8)steps;
    return inet;
}

uint32_t tail_of(const void *bytes, size_t size)
{
    u_long tail;

    memcpy(&tail, (const char *)bytes + size - sizeof(tail), sizeof(tail));
    return ntohl(tail);
}

/* The device is open only briefly, so that a test can stop the driver. */
static void control(DWORD code, const void *input, size_t input_size, void *output, DWORD room)
{
    HANDLE device = CreateFileW(IBAT_CONTROL_WIN32_NAME, GENERIC_READ | GENERIC_WRITE, 0, NULL,
                                OPEN_EXISTING, 0, NULL);
    DWORD size;
    BOOL done =
        DeviceIoControl(device, code, (void *)input, (DWORD)input_size, output, room, &size, NULL);
    DWORD error = done ? NO_ERROR : GetLastError();

    CloseHandle(device);
    assert_int_equal(error, NO_ERROR);
}

void driver_order(DWORD code, const void *input, size_t size)
{
    control(code, input, size, NULL, 0);
}

UINT64 driver_generation(void)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};
    IBAT_DRIVER_INFO info = {0};

    control(IOCTL_IBAT_GET_INFO, &request, sizeof(request), &info, sizeof(info));
    return info.Generation;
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
    static const WCHAR *const names[] = {L"AgeLimitMs", L"DeadlineMs", L"SaLimit",
                                         L"ConfirmLimitMs"};
    const DWORD values[] = {settings.AgeLimitMs, settings.DeadlineMs, settings.SaLimit,
                            settings.ConfirmLimitMs};

    for (size_t i = 0; i < ARRAYSIZE(names); i++) {
        if (values[i])
            assert_int_equal(
                RegSetKeyValueW(HKEY_LOCAL_MACHINE,
                                L"SYSTEM\\CurrentControlSet\\Services\\ibat\\Parameters", names[i],
                                REG_DWORD, &values[i], sizeof(*values)),
                NO_ERROR);
    }
    driver_order(IOCTL_IBAT_RELOAD, &(IBAT_REQUEST){IBAT_DEVICE_VERSION}, sizeof(IBAT_REQUEST));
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
