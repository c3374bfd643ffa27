/* Text on its way in and out. Inside the program all of it is UTF-8. */
#ifndef IBATCTL_CONSOLE_H
#define IBATCTL_CONSOLE_H

#include <stdio.h>

#include "common/sockaddr.h"

#define PRINTF_LIKE(position) \
    __attribute__((format(__MINGW_PRINTF_FORMAT, position, (position) + 1)))

/* Fills an array from the arguments that follow the calling function's format. */
#define FORMAT(array, format) \
    do { \
        va_list rest; \
        va_start(rest, format); \
        vsnprintf(array, sizeof(array), format, rest); \
        va_end(rest); \
    } while (0)

#define FOR_EACH(each, array, count) \
    for (__typeof__(&*(array)) each = (array); each < (array) + (count); each++)

enum {
    CONSOLE_MAX_LINE = 2048, /* longer text is cut */
    CONSOLE_PROGRESS_MS = 100
};

enum exit_code {
    EXIT_REFUSED = 1, /* or unresolved */
    EXIT_USAGE = 2,
    EXIT_NO_DRIVER = 3
};

extern bool console_json;

void console_start(void);

/* Writes control characters as \x1b, so that no file or name can steer a terminal. */
void console_line(FILE *stream, const char *format, ...) PRINTF_LIKE(2);

/* Shows on a terminal only, and at most every CONSOLE_PROGRESS_MS. No activity clears the line. */
void console_progress(const char *activity, size_t done, size_t total);

/* A quoted string on standard output, in ASCII, which reads alike in every code page. */
void console_json_string(const char *text);

/* Reports in the chosen format and exits. error is one word for scripts. */
_Noreturn void fail(enum exit_code code, const char *error, const char *format, ...) PRINTF_LIKE(3);
#define refuse(...) fail(EXIT_REFUSED, __VA_ARGS__)
#define fail_usage(...) fail(EXIT_USAGE, "usage", __VA_ARGS__)

/* The same for a Windows call: "cannot ACTION: the system's words". */
_Noreturn void fail_system(DWORD error, const char *action, ...) PRINTF_LIKE(2);
const char *system_words(DWORD error);

/* On standard error. With --json it is also kept for the "warnings" of the command's object. */
void warn(const char *format, ...) PRINTF_LIKE(1);

/* Prints the kept warnings as JSON objects between these two texts, and forgets them. With no
 * warning it prints nothing, and returns false. */
bool console_json_warnings(const char *before, const char *after);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

struct notation time_text(void); /* now, in UTC */

/* These exit when memory runs out. A command is short-lived, so it frees only what is large. */
void *reallocate(void *memory, size_t count, size_t size);
char *text_of(const char *format, ...) PRINTF_LIKE(1);
wchar_t *system_file(const wchar_t *below_system_directory);
wchar_t *wide_from_utf8(const char *text);
char *utf8_from_wide(const wchar_t *text);

/* The new last element of an array that has only ever grown in this way. */
#define APPEND(array, count) \
    (*((array) = make_room(array, count, sizeof(__typeof__(*(array)))), &(array)[(count)++]))
void *make_room(void *array, size_t count, size_t size);

#endif
