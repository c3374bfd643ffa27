#include "output/console.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>

enum {
    PROGRESS_WIDTH = 40
};

bool console_json;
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

static bool is_terminal(FILE *stream)
{
    return stream == stdout ? stdout_is_terminal : stderr_is_terminal;
}

/* No byte gives more than one unit, so a line always fits. */
static int widen_line(const char *text, wchar_t wide[CONSOLE_MAX_LINE])
{
    size_t length = strlen(text);

    return MultiByteToWideChar(CP_UTF8, 0, text, (int)min(length, CONSOLE_MAX_LINE), wide,
                               CONSOLE_MAX_LINE);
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

    if (is_terminal(stream)) {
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
    wchar_t wide[CONSOLE_MAX_LINE];
    wchar_t safe[CONSOLE_MAX_LINE * 6];
    int used = 0;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    for (int i = 0, length = widen_line(text, wide); i < length; i++) {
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

static void print_json_string(const wchar_t *wide, size_t length)
{
    putchar('"');
    for (size_t i = 0; i < length; i++) {
        if (wide[i] == '"' || wide[i] == '\\')
            putchar('\\');
        if (wide[i] < 0x20 || wide[i] >= 0x7f)
            printf("\\u%04x", wide[i]);
        else
            putchar(wide[i]);
    }
    putchar('"');
}

void console_json_string(const char *text)
{
    wchar_t *wide = wide_from_utf8(text);

    print_json_string(wide, wcslen(wide));
    free(wide);
}

void warn(const char *format, ...)
{
    char message[CONSOLE_MAX_LINE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    console_line(stderr, "ibatctl: warning: %s", message);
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
    wchar_t wide[CONSOLE_MAX_LINE]; /* not allocated, since memory may have run out */
    char message[CONSOLE_MAX_LINE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    if (console_json) {
        printf("{\"error\": \"%s\", \"message\": ", error);
        print_json_string(wide, widen_line(message, wide));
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
    return text_of("%s (error %lu)", utf8_from_wide(wide, length, NULL), error);
}

void fail_system(DWORD error, const char *action, ...)
{
    char what[CONSOLE_MAX_LINE];
    va_list arguments;

    va_start(arguments, action);
    vsnprintf(what, sizeof(what), action, arguments);
    va_end(arguments);
    if (error == ERROR_ACCESS_DENIED)
        fail(EXIT_REFUSED, "access_denied",
             "cannot %s: access is denied; try a prompt that runs as administrator", what);
    fail(EXIT_REFUSED, "system", "cannot %s: %s", what, system_words(error));
}

/* GCC's analyser takes a second realloc of NULL for a second free. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wanalyzer-double-free"
void *reallocate(void *memory, size_t count, size_t size)
{
    memory = count < SIZE_MAX / size ? realloc(memory, count * size + 1) : NULL;
    if (!memory)
        fail(EXIT_REFUSED, "no_memory", "out of memory");
    return memory;
}
#pragma GCC diagnostic pop

void *make_room(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : reallocate(array, count ? 2 * count : 1, size);
}

char *text_of(const char *format, ...)
{
    char text[CONSOLE_MAX_LINE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return memcpy(reallocate(NULL, strlen(text) + 1, 1), text, strlen(text) + 1);
}

wchar_t *system_file(const wchar_t *below_system_directory)
{
    wchar_t folder[MAX_PATH];

    if (!GetSystemDirectoryW(folder, MAX_PATH))
        fail_system(GetLastError(), "find the system folder");
    return wide_from_utf8(
        text_of("%s%ls", utf8_from_wide(folder, wcslen(folder), NULL), below_system_directory));
}

wchar_t *wide_from_utf8(const char *text)
{
    int size = (int)strlen(text) + 1;
    wchar_t *wide = reallocate(NULL, size, sizeof(*wide));

    MultiByteToWideChar(CP_UTF8, 0, text, size, wide, size);
    return wide;
}

char *utf8_from_wide(const wchar_t *text, size_t length, size_t *size)
{
    int needed = WideCharToMultiByte(CP_UTF8, 0, text, (int)length, NULL, 0, NULL, NULL);
    char *bytes = reallocate(NULL, (size_t)needed + 1, 1);

    WideCharToMultiByte(CP_UTF8, 0, text, (int)length, bytes, needed, NULL, NULL);
    bytes[needed] = '\0';
    if (size)
        *size = needed;
    return bytes;
}
