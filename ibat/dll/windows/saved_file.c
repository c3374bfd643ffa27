/* The file of saved data. It is read whole only when its header has changed, and shared. */
#include "dll/windows/system.h"

#include <stdatomic.h>

struct shared_file {
    _Alignas(8) atomic_uint users;
    struct saved saved; /* and its arrays */
};

static struct shared_file *latest; /* NULL until a file has been read, and once it has gone */

void saved_file_release(const struct saved *saved)
{
    if (saved && !--CONTAINER_OF(saved, struct shared_file, saved)->users)
        free(CONTAINER_OF(saved, struct shared_file, saved));
}

static IBAT_REASON set_latest(struct shared_file *shared)
{
    saved_file_release(latest ? &latest->saved : NULL);
    latest = shared;
    return IBAT_REASON_NONE;
}

static IBAT_REASON reason_of_last_error(void)
{
    DWORD error = GetLastError();

    return error == ERROR_SHARING_VIOLATION || error == ERROR_LOCK_VIOLATION
               ? IBAT_REASON_SAVED_DATA_BUSY
               : reason_of_error(error);
}

static IBAT_REASON read_bytes(HANDLE file, void *bytes, size_t size)
{
    DWORD got = 0;

    if (!ReadFile(file, bytes, (DWORD)size, &got, NULL))
        return reason_of_last_error();
    return got == size ? IBAT_REASON_NONE : IBAT_REASON_BAD_SAVED_DATA;
}

static IBAT_REASON share(const struct saved *bytes, size_t size)
{
    struct shared_file *shared;

    if (!saved_is_whole(bytes, size))
        return IBAT_REASON_BAD_SAVED_DATA;
    shared = calloc(1, offsetof(struct shared_file, saved) + saved_upgraded_size(*bytes));
    if (!shared)
        return IBAT_REASON_NO_MEMORY;
    shared->users = 1;
    saved_upgrade(bytes, &shared->saved);
    return set_latest(shared);
}

static IBAT_REASON read_if_changed(HANDLE file)
{
    struct saved header, *bytes;
    IBAT_REASON reason = read_bytes(file, &header, sizeof(header));
    size_t size;

    if (reason)
        return reason;
    size = saved_size(&header);
    if (!size || size != GetFileSize(file, NULL))
        return IBAT_REASON_BAD_SAVED_DATA;
    if (latest && latest->saved.checksum == header.checksum)
        return IBAT_REASON_NONE;
    bytes = malloc(size);
    if (!bytes)
        return IBAT_REASON_NO_MEMORY;
    *bytes = header;
    reason = read_bytes(file, bytes + 1, size - sizeof(header));
    if (!reason)
        reason = share(bytes, size);
    free(bytes);
    return reason;
}

static IBAT_REASON update_latest(void)
{
    WCHAR path[SYSTEM_PATH_SIZE];
    IBAT_REASON reason;
    HANDLE file;

    if (!system_path(SAVED_FILE, path))
        return IBAT_REASON_SYSTEM;
    /* A save renames a new file over this one, and still has that open for a moment. */
    file = CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                       NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return error_is_not_found(GetLastError()) ? set_latest(NULL) : reason_of_last_error();
    reason = read_if_changed(file);
    CloseHandle(file);
    return reason;
}

IBAT_REASON saved_file_read(const struct saved **saved)
{
    IBAT_REASON reason = update_latest();

    /* A backup or a virus scanner may hold the file with no sharing, but does not change it. */
    if (reason == IBAT_REASON_SAVED_DATA_BUSY && latest)
        reason = IBAT_REASON_NONE;
    if (!reason && latest) {
        latest->users++;
        *saved = &latest->saved;
    }
    return reason;
}
