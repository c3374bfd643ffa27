#include "files/formats.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/list.h"

enum {
    MOST_LINE_MIB = 8 /* the longest host list fits on one line */
};

/* Bytes that stand for a blank or a line end, the longest first. Pasted text has no-break spaces;
 * joining files leaves a BOM or Ctrl-Z anywhere; and CRLF that was converted twice has two CRs. */
static const struct {
    const char *text;
    char plain;
} spellings[] = {{"\xef\xbb\xbf", ' '}, {"\xc2\xa0", ' '}, {"\x1a", ' '},
                 {"\r\r\n", '\n'},      {"\r\n", '\n'},    {"\r", '\n'}};

static char take_character(const char **next)
{
    bool is_printable = **next >= ' ' && **next <= '~';

    for (size_t i = 0; !is_printable && i < COUNT_OF(spellings); i++) {
        const char *text = spellings[i].text;

        if (**next == *text && strncmp(*next, text, strlen(text)) == 0) {
            *next += strlen(text);
            return spellings[i].plain;
        }
    }
    return *(*next)++;
}

/* The length of a terminal's colour code, as PowerShell and grep write them; or 0. */
static size_t colour_code_at(const char *text)
{
    size_t length = text[0] == '\x1b' && text[1] == '[' ? 2 + strspn(text + 2, DIGITS ";") : 0;

    return length && (text[length] == 'm' || text[length] == 'K') ? length + 1 : 0;
}

bool reader_start(struct reader *reader, char *text, size_t size, size_t most)
{
    const char *next = text;
    char *out = text, *line_start = text;
    unsigned line = 1;

    *reader = (struct reader){.next = text, .most = most};
    text[size] = '\0';
    while (*next && out - line_start <= MOST_LINE_MIB << 20) {
        size_t colour_code = colour_code_at(next);

        next += colour_code;
        if (colour_code)
            continue;
        *out = take_character(&next);
        if (*out++ == '\n') {
            line++;
            line_start = out;
        }
    }
    if (next == text + size) {
        *out = '\0';
        return true;
    }
    reader->line = line;
    if (*next)
        return reader_reject(reader, "is longer than %d MiB, so this is no list", MOST_LINE_MIB);
    /* Even in a comment: the lines after it are probably in another encoding. */
    return reader_reject(reader, "holds a NUL byte; save the whole file as UTF-8, or as UTF-16 "
                                 "with a byte order mark");
}

const char *reader_line(struct reader *reader)
{
    const char *line = reader->next;

    if (!*line)
        return NULL;
    reader->line++;
    while (!at_line_end(reader->next))
        reader->next++;
    reader->next += *reader->next == '\n';
    return line;
}

bool reader_copy(struct reader *reader, const char *text, size_t length, char word[WORD_SIZE])
{
    word[0] = '\0';
    if (length >= WORD_SIZE)
        return reader_reject(reader, "a word is longer than %d bytes", WORD_SIZE - 1);
    memcpy(word, text, length);
    word[length] = '\0';
    return true;
}

bool reader_count(struct reader *reader, uint64_t entries)
{
    bool fits = entries <= reader->most - reader->count;

    reader->count = fits ? reader->count + (size_t)entries : SIZE_MAX;
    return fits || reader_reject(reader, "there are more than %u hosts", (unsigned)reader->most);
}

bool reader_reject(struct reader *reader, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reader->error, sizeof(reader->error), format, arguments);
    va_end(arguments);
    return false;
}

/* Decimal or hexadecimal numbers, with dots or slashes between. */
static bool is_all_numbers(const char *text)
{
    for (;; text++) {
        bool hex = text[0] == '0' && (text[1] | 0x20) == 'x';

        text += hex ? 2 + strspn(text + 2, HEX_DIGITS) : strspn(text, DIGITS);
        if (*text != '.' && *text != '/')
            return !*text;
    }
}

const char *host_mistake(const char *text)
{
    IBAT_ADDRESS address;

    if (scoped_ip_parse(text, &address))
        return NULL;
    /* The system would look up 192.0.2 or 0xc0.0.2.1 as some other address. */
    if (strchr(text, ':') || is_all_numbers(text))
        return "is not an IP address";
    if (*text == '-')
        return "is neither an IP address nor a host name";
    for (; *text; text++) {
        bool letter = (*text | 0x20) >= 'a' && (*text | 0x20) <= 'z';

        if (!letter && !(*text & 0x80) && !strchr(DIGITS "._-", *text))
            return "is neither an IP address nor a host name";
    }
    return NULL;
}
