#include "device.h"

#include <stdlib.h>

#ifndef ERROR_NO_SUCH_DEVICE /* mingw-w64 lacks it */
#define ERROR_NO_SUCH_DEVICE 433
#endif

enum {
    PAGE_ENTRIES = 1024
};

static HANDLE open_device(const wchar_t *name)
{
    HANDLE device = CreateFileW(name, GENERIC_READ | GENERIC_WRITE,
                                FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    DWORD error = GetLastError();

    if (device != INVALID_HANDLE_VALUE)
        return device;
    /* The last two come from a driver that is waiting to unload. */
    if (error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND ||
        error == ERROR_DELETE_PENDING || error == ERROR_NO_SUCH_DEVICE)
        return NULL;
    fail_system(error, "open %ls", name);
}

static bool call(HANDLE device, DWORD code, const void *input, size_t size, void *reply,
                 size_t room)
{
    DWORD returned;

    return DeviceIoControl(device, code, (void *)input, (DWORD)size, reply, (DWORD)room, &returned,
                           NULL);
}

static void check_version(HANDLE device)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};
    IBAT_DRIVER_INFO info = {0};

    if (!call(device, IOCTL_IBAT_GET_INFO, &request, sizeof(request), &info, sizeof(info)))
        fail(EXIT_NO_DRIVER, "driver_version",
             "\\\\.\\ibat belongs to another driver, probably WinOFED's; IBAT cannot run with it");
    if (IBAT_DEVICE_VERSION < info.OldestVersion || IBAT_DEVICE_VERSION > info.NewestVersion)
        fail(EXIT_NO_DRIVER, "driver_version",
             "ibat.sys and ibatctl share no version; take both from one package");
}

static HANDLE public_device(void)
{
    static HANDLE device;

    if (!device) {
        device = open_device(IBAT_WIN32_NAME);
        if (device)
            check_version(device);
    }
    return device;
}

static _Noreturn void fail_no_driver(void)
{
    fail(EXIT_NO_DRIVER, "no_driver",
         "ibat.sys is not running; as an administrator, run ibatctl install");
}

bool device_name_is_taken(void)
{
    HANDLE device = open_device(IBAT_WIN32_NAME);

    return device && CloseHandle(device);
}

bool device_is_running(void)
{
    return public_device() != NULL;
}

void device_require(void)
{
    if (!device_is_running())
        fail_no_driver();
}

static HANDLE control_device(void)
{
    static HANDLE device;

    device_require();
    if (!device)
        device = open_device(IBAT_CONTROL_WIN32_NAME);
    if (!device)
        fail_no_driver();
    return device;
}

void device_require_control(void)
{
    control_device();
}

static void query(DWORD code, const void *input, size_t size, void *reply, size_t room)
{
    device_require();
    if (!call(public_device(), code, input, size, reply, room))
        fail_system(GetLastError(), "query the driver");
}

void device_ask(DWORD code, void *reply, size_t size)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};

    memset(reply, 0, size);
    query(code, &request, sizeof(request), reply, size);
}

static size_t drop_repeats(char *entries, size_t count, size_t size,
                           int (*compare)(const void *, const void *))
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        if (!kept || compare(entries + (kept - 1) * size, entries + i * size) != 0)
            memmove(entries + kept++ * size, entries + i * size, size);
    }
    return kept;
}

void *device_list(DWORD code, size_t entry_size, int (*compare)(const void *, const void *),
                  size_t *count)
{
    size_t page_size = sizeof(IBAT_PAGE) + PAGE_ENTRIES * entry_size;
    IBAT_PAGE *page = reallocate(NULL, page_size, 1);
    IBAT_PAGE request = {.Version = IBAT_DEVICE_VERSION};
    size_t room = PAGE_ENTRIES;
    char *entries = reallocate(NULL, room, entry_size);

    *count = 0;
    do {
        query(code, &request, sizeof(request), page, page_size);
        if (*count + page->Count > room) {
            room *= 2;
            entries = reallocate(entries, room, entry_size);
        }
        memcpy(entries + *count * entry_size, page + 1, page->Count * entry_size);
        *count += page->Count;
        request.Cursor = page->Cursor;
    } while (request.Cursor);
    free(page);
    qsort(entries, *count, entry_size, compare);
    *count = drop_repeats(entries, *count, entry_size, compare);
    return entries;
}

bool device_order(DWORD code, const void *input, size_t size, DWORD refusal)
{
    if (call(control_device(), code, input, size, NULL, 0))
        return true;
    if (GetLastError() != refusal)
        fail_system(GetLastError(), "give the driver this order");
    return false;
}
