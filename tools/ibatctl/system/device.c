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
static bool is_probed;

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

const IBAT_DRIVER_INFO *device_info(void)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};

    if (is_probed)
        return &info;
    public_device = open_device(IBAT_OWN_WIN32_NAME);
    if (!public_device ||
        !call(public_device, IOCTL_IBAT_GET_INFO, &request, sizeof(request), &info, sizeof(info)) ||
        IBAT_DEVICE_VERSION < info.OldestVersion || IBAT_DEVICE_VERSION > info.NewestVersion)
        device_close();
    is_probed = true;
    return &info;
}

bool device_is_running(void)
{
    return device_info()->NewestVersion;
}

bool device_is_installed(void)
{
    HKEY key;
    LONG error = RegOpenKeyExW(HKEY_LOCAL_MACHINE, SERVICE_KEY, 0, KEY_QUERY_VALUE, &key);

    if (!error)
        RegCloseKey(key);
    return error != ERROR_FILE_NOT_FOUND;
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
    if (!device_is_running())
        fail(EXIT_NO_DRIVER, "no_driver", "ibat.sys has stopped");
    if (!call(public_device, code, input, size, reply, room))
        fail_system(GetLastError(), "query the driver");
}

const IBAT_STATISTICS *device_statistics(void)
{
    static IBAT_STATISTICS statistics;
    static bool is_read;
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};

    if (!is_read && device_is_running())
        query(IOCTL_IBAT_GET_STATISTICS, &request, sizeof(request), &statistics,
              sizeof(statistics));
    is_read = true;
    return &statistics;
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

bool device_has_duplicate(uint32_t interface_id, const IBAT_IP *ip)
{
    IBAT_LOOKUP request = {.InterfaceId = interface_id, .Address = *ip};

    device_exchange(IOCTL_IBAT_LOOKUP, &request, 1, sizeof(request));
    return request.Found & IBAT_FOUND_DUPLICATE;
}

/* A table that grows between two pages may give an entry twice. */
static void *list(DWORD code, size_t size, int (*compare)(const void *, const void *),
                  size_t *count)
{
    size_t page_size = sizeof(IBAT_PAGE) + PAGE_ENTRIES * size, total = 0;
    IBAT_PAGE *page = reallocate(NULL, page_size, 1);
    IBAT_PAGE request = {.Version = IBAT_DEVICE_VERSION};
    char *entries = reallocate(NULL, 0, size);

    for (bool has_more = device_is_running(); has_more; has_more = request.Cursor) {
        query(code, &request, sizeof(request), page, page_size);
        entries = reallocate(entries, total + page->Count, size);
        memcpy(entries + total * size, page + 1, page->Count * size);
        total += page->Count;
        request.Cursor = page->Cursor;
    }
    free(page);
    qsort(entries, total, size, compare);
    *count = 0;
    for (char *entry = entries; entry < entries + total * size; entry += size) {
        if (!*count || compare(entries + (*count - 1) * size, entry) != 0)
            memmove(entries + (*count)++ * size, entry, size);
    }
    return entries;
}

static int compare_peers(uint32_t a_id, const void *a, uint32_t b_id, const void *b)
{
    return a_id == b_id ? memcmp(a, b, sizeof(IBAT_IP)) : a_id < b_id ? -1 : 1;
}

static int compare_neighbours(const void *left, const void *right)
{
    const IBAT_NEIGHBOUR *a = left, *b = right;

    return compare_peers(a->InterfaceId, &a->Address, b->InterfaceId, &b->Address);
}

static int compare_paths(const void *left, const void *right)
{
    const IBAT_PATH_LOOKUP *a = left, *b = right;

    return compare_peers(a->InterfaceId, &a->Path.Record.DestinationGid, b->InterfaceId,
                         &b->Path.Record.DestinationGid);
}

const IBAT_NEIGHBOUR *device_neighbours(size_t *count)
{
    static IBAT_NEIGHBOUR *all;
    static size_t total;

    if (!all)
        all = list(IOCTL_IBAT_LIST_NEIGHBOURS, sizeof(*all), compare_neighbours, &total);
    *count = total;
    return all;
}

const IBAT_NEIGHBOUR *device_neighbour(uint32_t interface_id, const IBAT_IP *ip)
{
    IBAT_NEIGHBOUR wanted = {.Address = *ip, .InterfaceId = interface_id};
    size_t count;
    const IBAT_NEIGHBOUR *all = device_neighbours(&count);

    return bsearch(&wanted, all, count, sizeof(wanted), compare_neighbours);
}

const IBAT_PATH_LOOKUP *device_paths(size_t *count)
{
    return list(IOCTL_IBAT_LIST_PATHS, sizeof(IBAT_PATH_LOOKUP), compare_paths, count);
}
