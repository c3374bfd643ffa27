#include "output/console.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>

enum {
    PROGRESS_WIDTH = 40
};

bool console_json;
static char **warnings;
static size_t warning_count;
static bool stdout_is_terminal;
static bool stderr_is_terminal;

static HANDLE handle_of(FILE *stream)
{
    return GetStdHandle(stream == stdout ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

void console_start(void)
{
    DWORD mode;

    stdout_is_terminal = GetConsoleMode(handle_of(stdout), &mode);
    stderr_is_terminal = GetConsoleMode(handle_of(stderr), &mode);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
}

/* C0, DEL and C1, and the marks that reverse the direction of what follows. */
static bool is_control(wchar_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

static void write_wide(FILE *stream, const wchar_t *text, int length)
{
    static char bytes[CONSOLE_MAX_LINE * 8];
    DWORD written;

    if (stream == stdout ? stdout_is_terminal : stderr_is_terminal) {
        fflush(stream);
        WriteConsoleW(handle_of(stream), text, length, &written, NULL);
        return;
    }
    length = WideCharToMultiByte(CP_UTF8, 0, text, length, bytes, sizeof(bytes), NULL, NULL);
    fwrite(bytes, 1, length, stream);
}

void console_line(FILE *stream, const char *format, ...)
{
    char text[CONSOLE_MAX_LINE];
    wchar_t wide[CONSOLE_MAX_LINE] = L""; /* no byte gives more than one unit */
    wchar_t safe[CONSOLE_MAX_LINE * 6];
    int used = 0;

    FORMAT(text, format);
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, CONSOLE_MAX_LINE);
    for (int i = 0; wide[i]; i++) {
        if (is_control(wide[i]))
            used += swprintf(safe + used, 7, wide[i] > 0xff ? L"\\u%04x" : L"\\x%02x", wide[i]);
        else
            safe[used++] = wide[i];
    }
    safe[used++] = L'\n';
    if (stream == stderr)
        fflush(stdout);
    write_wide(stream, safe, used);
    if (stream == stderr)
        fflush(stderr);
}

void console_progress(const char *activity, size_t done, size_t total)
{
    static DWORD shown_at;
    char text[PROGRESS_WIDTH + 1] = "";
    char line[PROGRESS_WIDTH + 3];
    DWORD written;

    if (!stderr_is_terminal || (activity && GetTickCount() - shown_at < CONSOLE_PROGRESS_MS))
        return;
    shown_at = GetTickCount();
    if (activity)
        snprintf(text, sizeof(text), "%s: %zu of %zu", activity, done, total);
    snprintf(line, sizeof(line), "\r%-*s\r", PROGRESS_WIDTH, text);
    WriteConsoleA(handle_of(stderr), line, (DWORD)strlen(line), &written, NULL);
}

void console_json_string(const char *text)
{
    wchar_t *wide = wide_from_utf8(text);

    putchar('"');
    for (const wchar_t *c = wide; *c; c++) {
        if (*c == '"' || *c == '\\')
            putchar('\\');
        if (*c < 0x20 || *c >= 0x7f)
            printf("\\u%04x", *c);
        else
            putchar(*c);
    }
    putchar('"');
    free(wide);
}

void warn(const char *format, ...)
{
    char message[CONSOLE_MAX_LINE];

    FORMAT(message, format);
    console_line(stderr, "ibatctl: warning: %s", message);
    if (console_json)
        APPEND(warnings, warning_count) = text_of("%s", message);
}

bool console_json_warnings(const char *before, const char *after)
{
    size_t count = warning_count;

    for (size_t i = 0; i < count; i++) {
        printf("%s{\"warning\": \"notice\", \"message\": ", i ? ", " : before);
        console_json_string(warnings[i]);
        printf("}%s", i + 1 == count ? after : "");
    }
    warning_count = 0;
    return count;
}

struct notation time_text(void)
{
    struct notation out;
    SYSTEMTIME now;

    GetSystemTime(&now);
    snprintf(out.text, sizeof(out.text), "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", now.wYear,
             now.wMonth, now.wDay, now.wHour, now.wMinute, now.wSecond, now.wMilliseconds);
    return out;
}

void fail(enum exit_code code, const char *error, const char *format, ...)
{
    char message[CONSOLE_MAX_LINE];

    FORMAT(message, format);
    if (console_json) {
        printf("{\"error\": \"%s\", \"message\": ", error);
        console_json_string(message);
        console_json_warnings(", \"warnings\": [", "]");
        puts("}");
    } else {
        console_line(stderr, "ibatctl: %s", message);
    }
    exit(code);
}

const char *system_words(DWORD error)
{
    const DWORD flags =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    wchar_t wide[CONSOLE_MAX_LINE / 4];
    size_t length = FormatMessageW(flags, NULL, error, 0, wide, ARRAYSIZE(wide), NULL);

    while (length && wide[length - 1] <= L' ')
        length--;
    wide[length] = L'\0';
    return text_of("%s (error %lu)", utf8_from_wide(wide), error);
}

void fail_system(DWORD error, const char *action, ...)
{
    char what[CONSOLE_MAX_LINE];

    FORMAT(what, action);
    if (error == ERROR_ACCESS_DENIED)
        refuse("access_denied",
               "cannot %s: access is denied; try a prompt that runs as administrator", what);
    refuse("system", "cannot %s: %s", what, system_words(error));
}

/* GCC's analyser takes a second realloc of NULL for a second free. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wanalyzer-double-free"
void *reallocate(void *memory, size_t count, size_t size)
{
    memory = count < SIZE_MAX / size ? realloc(memory, count * size + 1) : NULL;
    if (memory)
        return memory;
    /* Not fail(), which needs memory. */
    if (console_json)
        puts("{\"error\": \"no_memory\", \"message\": \"out of memory\"}");
    else
        console_line(stderr, "ibatctl: out of memory");
    exit(EXIT_REFUSED);
}
#pragma GCC diagnostic pop

void *make_room(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : reallocate(array, count ? 2 * count : 1, size);
}

char *text_of(const char *format, ...)
{
    char text[CONSOLE_MAX_LINE];

    FORMAT(text, format);
    return memcpy(reallocate(NULL, strlen(text) + 1, 1), text, strlen(text) + 1);
}

wchar_t *system_file(const wchar_t *below_system_directory)
{
    wchar_t folder[MAX_PATH];

    if (!GetSystemDirectoryW(folder, MAX_PATH))
        fail_system(GetLastError(), "find the system folder");
    return wide_from_utf8(text_of("%s%ls", utf8_from_wide(folder), below_system_directory));
}

wchar_t *wide_from_utf8(const char *text)
{
    int size = (int)strlen(text) + 1;
    wchar_t *wide = reallocate(NULL, size, sizeof(*wide));

    MultiByteToWideChar(CP_UTF8, 0, text, size, wide, size);
    return wide;
}

char *utf8_from_wide(const wchar_t *text)
{
    size_t size = 3 * wcslen(text) + 1;
    char *bytes = reallocate(NULL, size, 1);

    WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, (int)size, NULL, NULL);
    return bytes;
}
