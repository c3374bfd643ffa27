/* A line is hosts with commas between, and then a launcher's options:
 *
 *   MS-MPI    node1 4,0xf
 *   MPICH     node1:4:ifhn=node1-ib    node1:4 ifhn=node1-ib    node1 -ifhn node1-ib
 *   Open MPI  user@node1 slots = 4
 *   Slurm     node[001-200,300],rack[1-2]n[1-4],node7*4
 *
 * Only ifhn, the name of the host's RDMA interface, matters here. */
#include "files/formats.h"

#include <stdio.h>
#include <stdlib.h>

#define BLANKS " \t"
#define WORD_ENDS BLANKS "#\n"

enum {
    MOST_BRACKETS = 8,
    MOST_DIGITS = 9
};

/* One wheel of the odometer that counts through a pattern. */
struct bracket {
    const char *open, *close;
    const char *next; /* the comma or bracket after the present range */
    unsigned long value, last;
    int width;
};

struct pattern {
    const char *start, *end;
    size_t count;
    struct bracket brackets[MOST_BRACKETS];
};

struct line {
    struct reader *reader;
    char rdma_host[WORD_SIZE]; /* empty without ifhn */
    entry_visitor *visit;
    void *context;
};

static bool reject_span(struct reader *reader, const char *start, const char *end,
                        const char *cause)
{
    return reader_reject(reader, "\"%.*s\" %s",
                         end - start < WORD_SIZE ? (int)(end - start) : WORD_SIZE - 1, start,
                         cause);
}

/* ---- Ranges ---- */

/* Returns its digits, or 0 for no number. */
static int take_number(const char **text, unsigned long *number)
{
    size_t digits = strspn(*text, DIGITS);

    *number = digits ? strtoul(*text, NULL, 10) : 0;
    *text += digits;
    return digits <= MOST_DIGITS ? (int)digits : 0;
}

/* Reads "7" or "001-200". The first number's digits set the width of all. */
static bool next_range(struct bracket *bracket)
{
    bracket->next++;
    bracket->width = take_number(&bracket->next, &bracket->value);
    bracket->last = bracket->value;
    if (*bracket->next == '-') {
        bracket->next++;
        if (!take_number(&bracket->next, &bracket->last))
            return false;
    }
    return bracket->width && bracket->value <= bracket->last &&
           (*bracket->next == ',' || *bracket->next == ']');
}

static void rewind_bracket(struct bracket *bracket)
{
    bracket->next = bracket->open;
    next_range(bracket);
}

/* Returns how many numbers it stands for, or 0 if it is malformed. */
static uint64_t measure_bracket(struct bracket *bracket, const char *open)
{
    uint64_t size = 0;

    *bracket = (struct bracket){.open = open, .next = open};
    while (*bracket->next != ']') {
        if (!next_range(bracket))
            return 0;
        size += bracket->last - bracket->value + 1;
    }
    bracket->close = bracket->next;
    rewind_bracket(bracket);
    return size;
}

static bool measure_pattern(struct reader *reader, struct pattern *pattern)
{
    uint64_t hosts = 1;

    for (const char *at = pattern->start; at < pattern->end; at++) {
        uint64_t size = 0;

        if (*at != '[')
            continue;
        if (pattern->count < MOST_BRACKETS)
            size = measure_bracket(&pattern->brackets[pattern->count++], at);
        if (!size)
            return reject_span(reader, pattern->start, pattern->end,
                               "is not a range of hosts, such as node[001-200,300]");
        hosts = (hosts | size) > UINT32_MAX ? UINT64_MAX : hosts * size;
    }
    return reader_count(reader, hosts);
}

static bool spell(struct reader *reader, const struct pattern *pattern, char host[WORD_SIZE])
{
    const struct bracket *bracket = pattern->brackets;
    char text[WORD_SIZE + MOST_DIGITS + 1];
    size_t used = 0;

    for (const char *at = pattern->start; at < pattern->end && used < WORD_SIZE; at++) {
        if (*at != '[') {
            text[used++] = *at;
            continue;
        }
        used += snprintf(text + used, sizeof(text) - used, "%0*lu", bracket->width, bracket->value);
        at = bracket++->close;
    }
    return reader_copy(reader, text, used, host);
}

/* False once every combination has been given. */
static bool advance(struct pattern *pattern)
{
    for (size_t i = pattern->count; i--;) {
        struct bracket *bracket = &pattern->brackets[i];

        if (bracket->value++ < bracket->last || (*bracket->next == ',' && next_range(bracket)))
            return true;
        rewind_bracket(bracket);
    }
    return false;
}

/* ---- Options ---- */

/* "4", or with MS-MPI's affinity masks, "4,0xf:0". */
static bool is_slot_count(const char *word, size_t length)
{
    size_t digits = strspn(word, DIGITS);

    return digits >= length ||
           (digits && word[digits] == ',' && strspn(word, HEX_DIGITS "xX,:") >= length);
}

static bool is_word(const char *text, size_t length, const char *lower_case)
{
    for (size_t i = 0; i < length; i++) {
        if ((text[i] | 0x20) != lower_case[i])
            return false;
    }
    return !lower_case[length];
}

static bool read_options(struct line *line, const char *at)
{
    for (at += strspn(at, BLANKS); *at && !strchr("#\n", *at); at += strspn(at, BLANKS)) {
        const char *key = at;
        size_t length = strcspn(key, WORD_ENDS "=");
        bool is_flag = is_word(key, length, "-ifhn") || is_word(key, length, "-ifip");

        at += length + strspn(key + length, BLANKS);
        if (*at != '=' && !is_flag) {
            if (is_slot_count(key, length))
                continue;
            return reject_span(line->reader, key, key + length,
                               "follows the host; put each host on a line of its own");
        }
        at += *at == '=';
        at += strspn(at, BLANKS);
        if ((is_flag || is_word(key, length, "ifhn")) &&
            !reader_copy(line->reader, at, strcspn(at, WORD_ENDS), line->rdma_host))
            return false;
        at += strcspn(at, WORD_ENDS);
    }
    return true;
}

/* ---- Hosts ---- */

static bool is_address(const char *text)
{
    IBAT_ADDRESS address;

    return scoped_ip_parse(text, &address);
}

/* Cuts the user from before the host, and from after it the slots and MPICH's options. */
static bool trim_host(struct line *line, char **host)
{
    char *at = strchr(*host, '@');
    char *rest;

    *host = at ? at + 1 : *host;
    rest = *host + strcspn(*host, ":*");
    if (!*rest || is_address(*host))
        return true;
    at = rest + 1 + strspn(rest + 1, DIGITS);
    at += *at == ':' && at > rest + 1;
    if (*at ? at[strcspn(at, ":=")] != '=' : at == rest + 1 || at[-1] == ':')
        return true; /* a mistyped IPv6 address, perhaps */
    *rest = '\0';
    return read_options(line, at);
}

static bool check_host(struct reader *reader, const char *host)
{
    const char *cause = host_mistake(host);

    return !cause || reader_reject(reader, "\"%s\" %s", host, cause);
}

static bool read_pattern(const struct line *options, const char *start, const char *end)
{
    struct pattern pattern = {.start = start, .end = end};

    if (!measure_pattern(options->reader, &pattern))
        return false;
    do {
        struct line line = *options;
        char word[WORD_SIZE];
        char *host = word;

        if (!spell(line.reader, &pattern, word) || !trim_host(&line, &host) ||
            !check_host(line.reader, host) ||
            (line.rdma_host[0] && !check_host(line.reader, line.rdma_host)))
            return false;
        if (line.rdma_host[0] && pattern.count)
            return reject_span(line.reader, start, end, "is a range, but ifhn names one host");
        line.visit(line.context,
                   &(struct entry){.host = host,
                                   .rdma_host = line.rdma_host[0] ? line.rdma_host : host,
                                   .line = line.reader->line});
    } while (advance(&pattern));
    return true;
}

/* At a comma outside brackets, or with the word. */
static const char *end_of_pattern(const char *at)
{
    for (bool inside = false; *at && !strchr(WORD_ENDS, *at) && (inside || *at != ','); at++)
        inside = *at == '[' || (inside && *at != ']');
    return at;
}

static const char *after_pattern(const char *at)
{
    at = end_of_pattern(at);
    return *at == ',' ? at + strspn(at, "," BLANKS) : NULL;
}

static bool read_line(struct line *line, const char *first)
{
    const char *last = first;

    while (after_pattern(last))
        last = after_pattern(last);
    if (!read_options(line, end_of_pattern(last)))
        return false;
    for (const char *at = first; at; at = after_pattern(at)) {
        size_t length = end_of_pattern(at) - at;

        if (length && (at == first || strspn(at, DIGITS) != length) &&
            !read_pattern(line, at, at + length))
            return false;
    }
    return true;
}

bool host_list_read(struct reader *reader, entry_visitor *visit, void *context)
{
    for (const char *text; (text = reader_line(reader)) != NULL;) {
        struct line line = {.reader = reader, .visit = visit, .context = context};

        if (!read_line(&line, text + strspn(text, BLANKS)))
            return false;
    }
    return true;
}
