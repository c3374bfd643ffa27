#include "files/file.h"

#include <stdlib.h>

enum {
    MOST_MIB = 64
};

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
        refuse("bad_file", "%s is a folder", path);
    if (file == INVALID_HANDLE_VALUE)
        fail_system(error, "open %s", path);
    return file;
}

char *file_read_bytes(HANDLE file, const char *path, size_t *size)
{
    char *bytes = NULL;
    size_t room = 0;
    DWORD got;

    *size = 0;
    do {
        if (*size == room) {
            room = min(max(room * 2, 4096), (MOST_MIB << 20) + 1);
            bytes = reallocate(bytes, room, 1);
        }
        got = 0;
        if (!ReadFile(file, bytes + *size, (DWORD)(room - *size), &got, NULL) &&
            GetLastError() != ERROR_BROKEN_PIPE)
            fail_system(GetLastError(), "read %s", path);
        *size += got;
        if (*size > MOST_MIB << 20)
            refuse("too_many", "%s is larger than %d MiB", path, MOST_MIB);
    } while (got);
    CloseHandle(file);
    return bytes;
}

static char *read_utf8(const char *path, size_t *size)
{
    char *bytes = file_read_bytes(open_file(path), path, size);
    bool big_endian = *size >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0;
    int units = (int)(*size / 2);
    char *text;

    if (!big_endian && (*size < 2 || memcmp(bytes, "\xff\xfe", 2) != 0))
        return bytes;
    if (*size % 2)
        refuse("bad_file",
               "%s starts as UTF-16 but has an odd length; save all of it in one encoding", path);
    if (big_endian)
        _swab(bytes, bytes, (int)*size);
    text = reallocate(NULL, units, 3);
    *size = WideCharToMultiByte(CP_UTF8, 0, (wchar_t *)bytes, units, text, 3 * units, NULL, NULL);
    free(bytes);
    return text;
}

struct reader file_read_text(const char *path, size_t most_entries)
{
    struct reader reader;
    size_t size;
    char *text = read_utf8(path, &size);

    reader_start(&reader, text, size, most_entries);
    file_require_no_mistake(path, &reader);
    return reader;
}

void file_require_no_mistake(const char *path, const struct reader *reader)
{
    if (reader->error[0])
        refuse(reader->count > reader->most ? "too_many" : "bad_file", "%s, line %u: %s", path,
               reader->line, reader->error);
    if (reader->warning)
        warn("%s %s", path, reader->warning);
}
