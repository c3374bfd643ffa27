/* A save writes a draft beside the file and renames it over that. The draft is open from before the
 * old data is read until after the rename, which keeps a second writer out. Both inherit the
 * folder's permissions: everybody reads, and administrators write. */
#include "system/saved.h"

#include <stdlib.h>

#include "files/file.h"

enum {
    RETRY_MS = 20,
    RETRIES = 500
};

static struct saved_data data;
static bool is_read;
static wchar_t *draft_path;
static HANDLE draft;

static void *copy_of(const void *array, size_t count, size_t size)
{
    return memcpy(reallocate(NULL, count, size), array, count * size);
}

static const char *damage_of(const struct saved *saved, size_t size)
{
    if (size >= offsetof(struct saved, port_count) &&
        !memcmp(saved->magic, SAVED_MAGIC, sizeof(saved->magic)) && saved->version > SAVED_VERSION)
        return "is in a later release's format; use that release's ibatctl";
    if (!saved_is_whole(saved, size))
        return "is damaged; restore it, or move it away and then attach and load again";
    return NULL;
}

static void take_file(HANDLE file, const char *name)
{
    size_t size;
    struct saved *saved = (struct saved *)file_read_bytes(file, name, &size);
    const char *damage = damage_of(saved, size);

    if (!damage) {
        struct saved *bytes = saved;

        size = saved_upgraded_size(*bytes);
        saved = memset(reallocate(NULL, size, 1), 0, size);
        saved_upgrade(bytes, saved);
        free(bytes);
    }
    if (damage)
        data.damage = text_of("%s %s", name, damage);
    else
        data = (struct saved_data){
            .settings = saved->settings,
            .port_count = saved->port_count,
            .mapping_count = saved->mapping_count,
            .listed_count = saved->listed_count,
            .ports = copy_of(saved_ports(saved), saved->port_count, sizeof(*data.ports)),
            .mappings = copy_of(saved_mappings(saved), saved->mapping_count, sizeof(IBAT_MAPPING)),
            .listed = copy_of(saved_by_guid(saved), saved->listed_count, sizeof(*data.listed))};
    free(saved);
}

const struct saved_data *saved_peek(void)
{
    wchar_t *path;
    char *name;
    HANDLE file;

    if (is_read)
        return &data;
    is_read = true;
    data = (struct saved_data){0};
    path = system_file(SAVED_FILE);
    name = utf8_from_wide(path, wcslen(path), NULL);
    file = CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                       NULL, OPEN_EXISTING, 0, NULL);
    if (file != INVALID_HANDLE_VALUE)
        take_file(file, name);
    else if (GetLastError() != ERROR_FILE_NOT_FOUND && GetLastError() != ERROR_PATH_NOT_FOUND)
        fail_system(GetLastError(), "open %s", name);
    free(name);
    free(path);
    return &data;
}

const struct saved_data *saved_get(void)
{
    if (saved_peek()->damage)
        fail(EXIT_REFUSED, "bad_saved_data", "%s", data.damage);
    return &data;
}

/* The folder's permissions are not left to refuse: Windows would let a 32-bit program succeed, and
 * put the file in the user's own VirtualStore. */
static void require_administrator(void)
{
    char administrators[SECURITY_MAX_SID_SIZE];
    DWORD size = sizeof(administrators);
    BOOL is_member = FALSE;

    if (!CreateWellKnownSid(WinBuiltinAdministratorsSid, NULL, administrators, &size) ||
        !CheckTokenMembership(NULL, administrators, &is_member) || !is_member)
        fail_system(ERROR_ACCESS_DENIED, "change the saved data");
}

/* Another writer has the draft, or a reader has the file, or either is about to be deleted. */
static void wait_unless_failed(int tries)
{
    DWORD error = GetLastError();

    if (error != ERROR_SHARING_VIOLATION && error != ERROR_ACCESS_DENIED)
        fail_system(error, "write the saved data");
    if (tries == RETRIES)
        fail(EXIT_REFUSED, "busy",
             "the saved data is read-only, or another program keeps it open; nothing has changed");
    Sleep(RETRY_MS);
}

static void discard_draft(void)
{
    if (draft)
        DeleteFileW(draft_path);
}

struct saved_data *saved_begin(void)
{
    HANDLE file;

    require_administrator();
    draft_path = system_file(SAVED_FILE L".new");
    for (int tries = 0;
         (file = CreateFileW(draft_path, GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL,
                             CREATE_ALWAYS, FILE_ATTRIBUTE_NORMAL, NULL)) == INVALID_HANDLE_VALUE;
         tries++)
        wait_unless_failed(tries);
    draft = file;
    atexit(discard_draft);
    is_read = false;
    saved_get();
    return &data;
}

static void put(void *to, const void *array, size_t size)
{
    if (size)
        memcpy(to, array, size);
}

static struct saved *pack(void)
{
    struct saved header = {.version = SAVED_VERSION,
                           .port_count = (uint32_t)data.port_count,
                           .mapping_count = (uint32_t)data.mapping_count,
                           .listed_count = (uint32_t)data.listed_count,
                           .settings = data.settings};
    struct saved *saved;

    memcpy(header.magic, SAVED_MAGIC, sizeof(header.magic));
    if (!saved_size(&header))
        fail(EXIT_REFUSED, "too_many",
             "that would pass the limit of %d interfaces, %d mappings or %d listed ports",
             IBAT_MAX_INTERFACES, IBAT_MAX_MAPPINGS, SAVED_MAX_LISTED);
    saved = reallocate(NULL, saved_size(&header), 1);
    *saved = header;
    put(saved_ports(saved), data.ports, data.port_count * sizeof(*data.ports));
    put(saved_mappings(saved), data.mappings, data.mapping_count * sizeof(*data.mappings));
    put(saved_by_guid(saved), data.listed, data.listed_count * sizeof(*data.listed));
    put(saved_by_mac(saved), data.listed, data.listed_count * sizeof(*data.listed));
    qsort(saved_by_mac(saved), data.listed_count, sizeof(*data.listed), compare_listed_macs);
    saved->checksum = saved_checksum(saved);
    return saved;
}

void saved_commit(void)
{
    wchar_t *path = system_file(SAVED_FILE);
    struct saved *saved = pack();
    DWORD written;

    if (!WriteFile(draft, saved, (DWORD)saved_size(saved), &written, NULL) ||
        !FlushFileBuffers(draft))
        fail_system(GetLastError(), "write the saved data");
    for (int tries = 0; !MoveFileExW(draft_path, path, MOVEFILE_REPLACE_EXISTING); tries++)
        wait_unless_failed(tries);
    CloseHandle(draft);
    draft = NULL;
    free(saved);
    free(path);
}
