#include "system/device.h"

#include <stdlib.h>

#ifndef ERROR_NO_SUCH_DEVICE /* mingw-w64 lacks it */
#define ERROR_NO_SUCH_DEVICE 433
#endif

enum {
    PAGE_ENTRIES = 1024
};

static HANDLE public_device;
static IBAT_DRIVER_INFO info;
static bool is_probed, shares_no_version;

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

void device_close(void)
{
    if (public_device)
        CloseHandle(public_device);
    public_device = NULL;
    info = (IBAT_DRIVER_INFO){0};
    is_probed = false;
}

static void probe(void)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};
    bool answers;

    public_device = open_device(IBAT_OWN_WIN32_NAME);
    answers = public_device && call(public_device, IOCTL_IBAT_GET_INFO, &request, sizeof(request),
                                    &info, sizeof(info));
    shares_no_version = answers && (IBAT_DEVICE_VERSION < info.OldestVersion ||
                                    IBAT_DEVICE_VERSION > info.NewestVersion);
    if (!answers || shares_no_version)
        device_close();
    is_probed = true;
}

const IBAT_DRIVER_INFO *device_info(void)
{
    if (!is_probed)
        probe();
    return &info;
}

bool device_is_running(void)
{
    return device_info()->NewestVersion;
}

static void require_driver(void)
{
    if (device_is_running())
        return;
    if (shares_no_version)
        fail(EXIT_NO_DRIVER, "driver_version",
             "ibat.sys and ibatctl share no version; take both from one package");
    fail(EXIT_NO_DRIVER, "no_driver",
         "ibat.sys is not running; as an administrator, run ibatctl install");
}

DWORD device_order(DWORD code)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};
    HANDLE control = open_device(IBAT_CONTROL_WIN32_NAME);
    DWORD error = control && call(control, code, &request, sizeof(request), NULL, 0)
                      ? NO_ERROR
                      : GetLastError();

    if (control)
        CloseHandle(control);
    return error;
}

void device_reload(void)
{
    DWORD error = device_is_running() ? device_order(IOCTL_IBAT_RELOAD) : NO_ERROR;

    if (error)
        warn("this is saved, but the running ibat.sys did not take it: %s", system_words(error));
    device_close();
}

static void query(DWORD code, const void *input, size_t size, void *reply, size_t room)
{
    require_driver();
    if (!call(public_device, code, input, size, reply, room))
        fail_system(GetLastError(), "query the driver");
}

void device_ask(DWORD code, void *reply, size_t size)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};

    memset(reply, 0, size);
    query(code, &request, sizeof(request), reply, size);
}

void device_exchange(DWORD code, void *entries, size_t count, size_t entry_size)
{
    size_t size = sizeof(IBAT_ARRAY) + count * entry_size;
    IBAT_ARRAY *array = reallocate(NULL, size, 1);

    *array = (IBAT_ARRAY){.Version = IBAT_DEVICE_VERSION, .Count = (UINT32)count};
    memcpy(array + 1, entries, count * entry_size);
    query(code, array, size, array, size);
    memcpy(entries, array + 1, count * entry_size);
    free(array);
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
    bool is_unfinished = device_is_running();
    size_t room = PAGE_ENTRIES;
    char *entries = reallocate(NULL, room, entry_size);

    *count = 0;
    while (is_unfinished) {
        query(code, &request, sizeof(request), page, page_size);
        if (*count + page->Count > room) {
            room *= 2;
            entries = reallocate(entries, room, entry_size);
        }
        memcpy(entries + *count * entry_size, page + 1, page->Count * entry_size);
        *count += page->Count;
        request.Cursor = page->Cursor;
        is_unfinished = request.Cursor;
    }
    free(page);
    qsort(entries, *count, entry_size, compare);
    *count = drop_repeats(entries, *count, entry_size, compare);
    return entries;
}
