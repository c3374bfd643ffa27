/* Reading ibat.dat. */
#include "driver/driver.h"
#include "core/seam.h"

static PASSIVE bool has_system_root(void)
{
    static UNICODE_STRING name = RTL_CONSTANT_STRING(L"\\SystemRoot");
    OBJECT_ATTRIBUTES attributes;
    NTSTATUS status;
    HANDLE link;

    InitializeObjectAttributes(&attributes, &name, OBJ_KERNEL_HANDLE, NULL, NULL);
    status = ZwOpenSymbolicLinkObject(&link, GENERIC_READ, &attributes);
    if (NT_SUCCESS(status))
        ZwClose(link);
    return status != STATUS_OBJECT_NAME_NOT_FOUND;
}

/* Every Windows has \SystemRoot, and only Wine needs the drive letter. On Windows that would be
 * unsafe: this runs in a caller's process, and a user can give a letter another meaning there. */
static PASSIVE NTSTATUS open_file(HANDLE *handle)
{
    static UNICODE_STRING path = RTL_CONSTANT_STRING(L"\\SystemRoot\\System32" SAVED_FILE);
    static UNICODE_STRING wine_path =
        RTL_CONSTANT_STRING(L"\\??\\C:\\windows\\system32" SAVED_FILE);
    OBJECT_ATTRIBUTES attributes;
    IO_STATUS_BLOCK outcome;

    InitializeObjectAttributes(&attributes, has_system_root() ? &path : &wine_path,
                               OBJ_KERNEL_HANDLE | OBJ_CASE_INSENSITIVE, NULL, NULL);
    /* A save renames a new file over this one, and must not be kept from it. */
    return ZwOpenFile(handle, FILE_READ_DATA | SYNCHRONIZE, &attributes, &outcome,
                      FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                      FILE_SYNCHRONOUS_IO_NONALERT | FILE_NON_DIRECTORY_FILE);
}

/* The header says how much follows. One byte more is asked for, to find a file that is too long. */
static PASSIVE NTSTATUS read_whole(HANDLE handle, struct saved **file)
{
    LARGE_INTEGER start = {.QuadPart = 0};
    struct saved header = {0}, *whole;
    IO_STATUS_BLOCK outcome;
    NTSTATUS status =
        ZwReadFile(handle, NULL, NULL, NULL, &outcome, &header, sizeof(header), &start, NULL);
    ULONG room = (ULONG)saved_size(&header) + 1;

    if (!NT_SUCCESS(status))
        return status;
    whole = seam_allocate(room);
    if (!whole)
        return STATUS_INSUFFICIENT_RESOURCES;
    status = ZwReadFile(handle, NULL, NULL, NULL, &outcome, whole, room, &start, NULL);
    if (NT_SUCCESS(status) && !saved_is_whole(whole, outcome.Information))
        status = STATUS_FILE_CORRUPT_ERROR;
    if (NT_SUCCESS(status))
        *file = whole;
    else
        seam_free(whole);
    return status;
}

bool seam_read_file(struct saved **file, bool is_retry)
{
    static const UNICODE_STRING name = RTL_CONSTANT_STRING(L"ibat.dat");
    HANDLE handle;
    NTSTATUS status = open_file(&handle);

    *file = NULL;
    if (status == STATUS_OBJECT_NAME_NOT_FOUND || status == STATUS_OBJECT_PATH_NOT_FOUND)
        return true;
    if (NT_SUCCESS(status)) {
        status = read_whole(handle, file);
        ZwClose(handle);
    }
    if (!NT_SUCCESS(status) && !is_retry)
        log_event(EVENT_UNREADABLE_FILE, &name, status);
    return NT_SUCCESS(status);
}
