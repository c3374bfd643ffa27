#include "names.h"

#include <stdlib.h>

static void look_up_name(const char *name, struct host_addresses *addresses)
{
    static bool started;
    /* One socket type, or each address would come once for every type. */
    const ADDRINFOW hints = {.ai_socktype = SOCK_STREAM};
    wchar_t *wide = wide_from_utf8(name);
    ADDRINFOW *found = NULL;
    WSADATA winsock;
    int error = started ? 0 : WSAStartup(MAKEWORD(2, 2), &winsock);

    if (error)
        fail_system(error, "start Winsock");
    started = true;
    if (GetAddrInfoW(wide, NULL, &hints, &found) == 0) {
        for (ADDRINFOW *a = found; a && addresses->count < NAMES_MAX_ADDRESSES; a = a->ai_next) {
            if (a->ai_family == AF_INET || a->ai_family == AF_INET6)
                memcpy(&addresses->list[addresses->count++], a->ai_addr,
                       min(a->ai_addrlen, sizeof(SOCKADDR_INET)));
        }
        FreeAddrInfoW(found);
    }
    free(wide);
}

void names_look_up(const char *host, struct host_addresses *addresses)
{
    memset(addresses, 0, sizeof(*addresses));
    if (sockaddr_parse(host, &addresses->list[0]))
        addresses->count = 1;
    else
        look_up_name(host, addresses);
}

void names_require(const char *host, struct host_addresses *addresses)
{
    const char *cause = hosts_check_host(host);

    if (cause)
        fail(EXIT_USAGE, "usage", "\"%s\" %s", host, cause);
    names_look_up(host, addresses);
    if (!addresses->count)
        fail(EXIT_REFUSED, "unknown_host", "no address was found for the name \"%s\"", host);
}

static HANDLE open_file(const char *path)
{
    wchar_t *wide;
    HANDLE file;
    DWORD error;
    DWORD attributes;

    if (strcmp(path, "-") == 0)
        return GetStdHandle(STD_INPUT_HANDLE);
    wide = wide_from_utf8(path);
    attributes = GetFileAttributesW(wide);
    /* An editor may still have it open. */
    file = CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                       NULL, OPEN_EXISTING, 0, NULL);
    error = GetLastError();
    free(wide);
    if (attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY)
        fail(EXIT_REFUSED, "bad_file", "%s is a folder", path);
    if (file == INVALID_HANDLE_VALUE)
        fail_system(error, "open %s", path);
    return file;
}

static char *read_bytes(const char *path, size_t *size)
{
    HANDLE file = open_file(path);
    char *bytes = NULL;
    size_t room = 0;
    DWORD got;

    *size = 0;
    do {
        if (*size == room) {
            room = min(max(room * 2, 4096), (NAMES_MAX_FILE_MIB << 20) + 1);
            bytes = reallocate(bytes, room, 1);
        }
        got = 0;
        if (!ReadFile(file, bytes + *size, (DWORD)(room - *size), &got, NULL) &&
            GetLastError() != ERROR_BROKEN_PIPE)
            fail_system(GetLastError(), "read %s", path);
        *size += got;
        if (*size > NAMES_MAX_FILE_MIB << 20)
            fail(EXIT_REFUSED, "too_many", "%s is larger than %d MiB", path, NAMES_MAX_FILE_MIB);
    } while (got);
    CloseHandle(file);
    return bytes;
}

/* A byte order mark declares UTF-16; anything else is taken as UTF-8. */
static char *read_text(const char *path, size_t *size)
{
    char *bytes = read_bytes(path, size);
    bool big_endian = *size >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0;
    char *text;

    if (!big_endian && (*size < 2 || memcmp(bytes, "\xff\xfe", 2) != 0))
        return bytes;
    if (*size % 2)
        fail(EXIT_REFUSED, "bad_file",
             "%s starts as UTF-16 but has an odd length; save all of it in one encoding", path);
    if (big_endian)
        _swab(bytes, bytes, (int)*size);
    text = utf8_from_wide((const wchar_t *)bytes, *size / 2, size);
    free(bytes);
    return text;
}

void names_read_file(const char *path, bool with_gids, size_t most, names_visitor *visit,
                     void *context)
{
    size_t size;
    char *text = read_text(path, &size);
    const struct hosts_reader start = {.next = text, .end = text + size, .with_gids = with_gids};
    struct hosts_reader reader = start;
    struct hosts_entry entry;
    size_t total = 0;

    while (hosts_next(&reader, &entry)) {
        if (++total > most)
            fail(EXIT_REFUSED, "too_many", "%s, line %u: there are more than %zu hosts", path,
                 reader.line, most);
    }
    if (reader.error[0])
        fail(EXIT_REFUSED, "bad_file", "%s, line %u: %s", path, reader.line, reader.error);
    for (reader = start; hosts_next(&reader, &entry);)
        visit(context, &entry, reader.line, total);
    free(text);
}
