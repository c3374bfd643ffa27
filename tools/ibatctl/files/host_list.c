/* A line is hosts with commas between, and then a launcher's options:
 *
 *   MS-MPI       node1 4,0xf    node1 ,0x3
 *   MPICH        node1:4:ifhn=node1-ib    node1:4 ifhn=node1-ib    node1 -ifhn node1-ib
 *   Open MPI     user@node1 slots = 4    rank 0=node1 slot=0
 *   Slurm        node[001-200,300],rack[1-2]n[1-4],node7*4
 *   Grid Engine  node1 8 all.q@node1 UNDEFINED
 *
 * Blanks part hosts only where the line shows that its words are hosts:
 *
 *   HPC Pack     2 node1 8 node2 8
 *   LSF          node1 8 node2 8    node1 node1 node2 node2
 *
 * Only ifhn, the name of the host's RDMA interface, matters here. */
#include "files/formats.h"

#include <stdio.h>
#include <stdlib.h>

#define WORD_ENDS BLANKS "#\n"

enum {
    MOST_BRACKETS = 8,
    MOST_DIGITS = 9
};

/* One [...] of a pattern, and the number that it stands for at present. */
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
    char *previous; /* the host that was given last, with room for a word */
    bool has_count; /* the line starts with its number of hosts */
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
    return hosts <= reader->most || reader_count(reader, hosts);
}

static bool spell(struct reader *reader, const struct pattern *pattern, char host[WORD_SIZE])
{
    const struct bracket *bracket = pattern->brackets;
    char text[WORD_SIZE + MOST_DIGITS + 1];
    size_t used = 0;

    for (const char *at = pattern->start; at < pattern->end && used < WORD_SIZE; at++) {
        if (bracket == pattern->brackets + pattern->count || at != bracket->open) {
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

static bool at_end(const char *at)
{
    return at_line_end(at) || *at == '#';
}

static const char *next_word(const char *at)
{
    at += strcspn(at, WORD_ENDS);
    return at + strspn(at, BLANKS);
}

static bool is_number(const char *word)
{
    size_t digits = strspn(word, DIGITS);

    return digits && digits == strcspn(word, WORD_ENDS);
}

static bool differ_in_numbers_alone(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, DIGITS);
        b += strspn(b, DIGITS);
        if (strchr(WORD_ENDS, *a) || *a != *b)
            return strchr(WORD_ENDS, *a) && strchr(WORD_ENDS, *b);
    }
}

/* Reads the options that follow this host, and moves *next to the next host or the line's end. */
static bool read_options(struct line *line, const char *host, const char **next)
{
    const char *at = *next + strspn(*next, BLANKS);

    for (bool has_slots = false; !at_end(at);) {
        const char *key = at;
        size_t length = strcspn(key, WORD_ENDS "=");
        bool is_flag = is_word(key, length, "-ifhn") || is_word(key, length, "-ifip");

        at += length + strspn(key + length, BLANKS);
        if (*at == '=' || is_flag) {
            at += *at == '=';
            at += strspn(at, BLANKS);
            if ((is_flag || is_word(key, length, "ifhn")) &&
                !reader_copy(line->reader, at, strcspn(at, WORD_ENDS), line->rdma_host))
                return false;
            at = next_word(at);
        } else if (is_slot_count(key, length)) {
            has_slots = true;
        } else if (has_slots && memchr(key, '@', length) && !is_number(at)) {
            at += strcspn(at, "\n"); /* Grid Engine's queue, and its binding */
        } else if (line->has_count || (has_slots && is_number(at)) ||
                   differ_in_numbers_alone(host, key)) {
            at = key;
            break;
        } else {
            return reject_span(line->reader, key, key + length,
                               "follows the host; put each host on a line of its own");
        }
    }
    *next = at;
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
    return read_options(line, *host, &(const char *){at});
}

static bool check_host(struct reader *reader, const char *host)
{
    const char *cause = host_mistake(host);

    return !cause || reader_reject(reader, "\"%s\" %s", host, cause);
}

/* A run of one host counts once: PBS has a line for each core, and a large job would pass the
 * limit. */
static bool give_host(const struct line *line, const char *host)
{
    bool has_ifhn = line->rdma_host[0];

    if (!has_ifhn && strcmp(host, line->previous) == 0)
        return true;
    if (!reader_count(line->reader, 1))
        return false;
    snprintf(line->previous, WORD_SIZE, "%s", has_ifhn ? "" : host);
    line->visit(line->context, &(struct entry){.host = host,
                                               .rdma_host = has_ifhn ? line->rdma_host : host,
                                               .line = line->reader->line});
    return true;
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
        if (!give_host(&line, host))
            return false;
    } while (advance(&pattern));
    return true;
}

/* A pattern ends with its word, or at a comma or semicolon outside brackets. */
static const char *end_of_pattern(const char *at)
{
    for (bool inside = false; !at_end(at) && *at != ' ' && *at != '\t'; at++) {
        if (!inside && (*at == ',' || *at == ';'))
            break;
        inside = *at == '[' || (inside && *at != ']');
    }
    return at;
}

static const char *after_pattern(const char *at)
{
    at = end_of_pattern(at);
    at += strspn(at, BLANKS);
    return *at == ',' || *at == ';' ? at + strspn(at, ANY_SEPARATOR) : NULL;
}

/* After a comma, a number of slots or an affinity mask. */
static bool is_no_host(const char *word, size_t length)
{
    return strspn(word, DIGITS) >= length ||
           (strncmp(word, "0x", 2) == 0 && strspn(word, HEX_DIGITS "x:") >= length);
}

/* Reads hosts with commas between and their options, and moves *next past them. */
static bool read_hosts(struct line line, const char **next)
{
    const char *first = *next, *last = first;

    for (const char *at = first; at; at = after_pattern(at))
        last = at;
    *next = end_of_pattern(last);
    if (!read_options(&line, last, next))
        return false;
    for (const char *at = first; at; at = after_pattern(at)) {
        const char *start = at, *end = end_of_pattern(at);
        bool is_quoted = end - start >= 2 && *start == '"' && end[-1] == '"';

        start += is_quoted;
        end -= is_quoted;
        if (start < end && (at == first || !is_no_host(start, end - start)) &&
            !read_pattern(&line, start, end))
            return false;
    }
    return true;
}

/* The host in a rankfile's "rank 0=node1", or else the line itself. */
static const char *after_rank(const char *line)
{
    const char *at;

    if (!is_word(line, strcspn(line, WORD_ENDS), "rank"))
        return line;
    at = next_word(line);
    at += strspn(at, DIGITS BLANKS);
    return *at == '=' ? at + 1 + strspn(at + 1, BLANKS) : line;
}

static bool read_line(struct line line, const char *at)
{
    unsigned long stated = 0, found = 0;

    at = after_rank(at + strspn(at, BLANKS));
    line.has_count = is_number(at) && !at_end(next_word(at));
    if (line.has_count) {
        stated = strtoul(at, NULL, 10);
        at = next_word(at);
    }
    for (; !at_end(at); found++) {
        if (!read_hosts(line, &at))
            return false;
    }
    return !line.has_count || stated == found ||
           reader_reject(line.reader, "starts with %lu as its number of hosts, but has %lu", stated,
                         found);
}

bool host_lines_read(struct reader *reader, entry_visitor *visit, void *context)
{
    char previous[WORD_SIZE] = "";
    struct line line = {.reader = reader, .visit = visit, .context = context, .previous = previous};

    for (const char *text; (text = reader_line(reader)) != NULL;) {
        if (!read_line(line, text))
            return false;
    }
    return true;
}
