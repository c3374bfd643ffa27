/* A save writes a draft beside the file and renames it over that. The draft is open from before the
 * old data is read until after the rename, which keeps a second writer out. Both inherit the
 * folder's permissions: everybody reads, and administrators write. */
#include "system/saved.h"

#include <stdlib.h>

#include "files/file.h"
#include "system/device.h"

enum {
    RETRY_MS = 20,
    READ_RETRIES = IBAT_DEFAULT_DEADLINE_MS / RETRY_MS,
    WRITE_RETRIES = 500
};

static struct saved_data data;
static const char *damage_word;
static wchar_t *draft_path;
static HANDLE draft;

static int compare_listings_and_lids(const void *left, const void *right)
{
    const struct listed_port *a = left, *b = right;

    return a->listing != b->listing ? a->listing - b->listing : swap16(a->lid) - swap16(b->lid);
}

static void take_whole(const struct saved *bytes)
{
    size_t size = saved_upgraded_size(*bytes);
    struct saved *file = memset(reallocate(NULL, size, 1), 0, size);

    saved_upgrade(bytes, file);
    data = (struct saved_data){.file = file,
                               .settings = file->settings,
                               .mapping_count = file->mapping_count,
                               .mappings = saved_mappings(file)};
    FOR_EACH (port, saved_ports(file), file->port_count)
        APPEND(data.ports, data.port_count) = *port;
    FOR_EACH (port, saved_by_guid(file), file->listed_count)
        APPEND(data.listed, data.listed_count) = *port;
    if (data.listed)
        qsort(data.listed, data.listed_count, sizeof(*data.listed), compare_listings_and_lids);
}

static void take_file(HANDLE file, const char *name)
{
    size_t size;
    struct saved *bytes = (struct saved *)file_read_bytes(file, name, &size);

    damage_word = "bad_saved_data";
    if (saved_is_whole(bytes, size))
        take_whole(bytes);
    else if (size >= offsetof(struct saved, port_count) &&
             !memcmp(bytes->magic, SAVED_MAGIC, sizeof(bytes->magic)) &&
             bytes->version > SAVED_VERSION)
        data.damage =
            text_of("%s is in a later release's format; use that release's ibatctl", name);
    else
        data.damage = text_of(
            "%s is damaged; restore it, or move it away and then attach and load again", name);
    free(bytes);
}

/* A backup or a virus scanner may hold the file with no sharing for a while. */
static void read_file(const wchar_t *path)
{
    const char *name = utf8_from_wide(path);
    DWORD error = ERROR_SHARING_VIOLATION;

    for (int tries = 0; error == ERROR_SHARING_VIOLATION && tries < READ_RETRIES; tries++) {
        HANDLE file;

        Sleep(tries ? RETRY_MS : 0);
        file =
            CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                        NULL, OPEN_EXISTING, 0, NULL);
        error = file == INVALID_HANDLE_VALUE ? GetLastError() : NO_ERROR;
        if (!error)
            take_file(file, name);
    }
    if (error == ERROR_SHARING_VIOLATION) {
        damage_word = "saved_data_busy";
        data.damage = text_of("another program keeps %s from being read; try again once the backup "
                              "or virus scan has passed",
                              name);
    } else if (error && error != ERROR_FILE_NOT_FOUND && error != ERROR_PATH_NOT_FOUND) {
        fail_system(error, "open %s", name);
    }
}

const struct saved_data *saved_peek(void)
{
    static const struct saved empty = {.magic = SAVED_MAGIC, .version = SAVED_VERSION};

    if (!data.file) {
        take_whole(&empty);
        read_file(system_file(SAVED_FILE));
    }
    return &data;
}

const struct saved_data *saved_get(void)
{
    if (saved_peek()->damage)
        refuse(damage_word, "%s", data.damage);
    return &data;
}

struct saved_port *saved_port_of(const char *adapter)
{
    FOR_EACH (port, saved_peek()->ports, data.port_count) {
        if (_stricmp(port->adapter, adapter) == 0)
            return port;
    }
    return NULL;
}

IBAT_MAPPING *saved_mapping_of(const IBAT_IP *ip)
{
    saved_get();
    return bsearch(ip, data.mappings, data.mapping_count, sizeof(IBAT_MAPPING), compare_addresses);
}

uint32_t saved_now(void)
{
    const uint64_t ticks_a_second = 10000000, seconds_from_1601_to_1970 = 11644473600;
    FILETIME now;

    GetSystemTimeAsFileTime(&now);
    return (uint32_t)(((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) / ticks_a_second -
                      seconds_from_1601_to_1970);
}

/* ---- Saving ---- */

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
    if (tries == WRITE_RETRIES)
        refuse(
            "busy",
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
    data = (struct saved_data){0};
    saved_get();
    return &data;
}

static void pack_listed(struct saved *saved, struct listed_port *ports, size_t count)
{
    qsort(ports, count, sizeof(*ports), compare_listings_and_lids);
    for (size_t i = 0; i < count; i++)
        ports[i].shares_lid =
            ports[i].lid &&
            ((i && !compare_listings_and_lids(&ports[i], &ports[i - 1])) ||
             (i + 1 < count && !compare_listings_and_lids(&ports[i], &ports[i + 1])));
    memcpy(saved_by_guid(saved), ports, count * sizeof(*ports));
    memcpy(saved_by_mac(saved), ports, count * sizeof(*ports));
    qsort(saved_by_guid(saved), count, sizeof(*ports), compare_listed_guids);
    qsort(saved_by_mac(saved), count, sizeof(*ports), compare_listed_macs);
}

static struct saved *pack(void)
{
    struct saved header = {.magic = SAVED_MAGIC,
                           .version = SAVED_VERSION,
                           .port_count = (uint32_t)data.port_count,
                           .mapping_count = (uint32_t)data.mapping_count,
                           .listed_count = (uint32_t)data.listed_count,
                           .settings = data.settings};
    struct saved *saved;

    if (!saved_size(&header))
        refuse("too_many",
               "that would pass the limit of %d interfaces, %d mappings or %d listed ports",
               IBAT_MAX_INTERFACES, IBAT_MAX_MAPPINGS, SAVED_MAX_LISTED);
    saved = reallocate(NULL, saved_size(&header), 1);
    *saved = header;
    for (size_t i = 0; i < data.port_count; i++)
        saved_ports(saved)[i] = data.ports[i];
    memcpy(saved_mappings(saved), data.mappings, data.mapping_count * sizeof(*data.mappings));
    if (data.listed_count)
        pack_listed(saved, data.listed, data.listed_count);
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
    device_reload();
    free(saved);
    free(path);
}
