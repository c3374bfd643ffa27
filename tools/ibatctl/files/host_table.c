/* A host list that has a header: a spreadsheet, Export-Csv, PowerShell's table or sinfo's. One
 * column holds the hosts. The other columns and the titles above are ignored. */
#include "files/formats.h"

#include <stdio.h>

#include "base/list.h"

/* The best first. A launcher is given names, and an address beside one is often not RDMA's. */
#define HEADINGS \
    " hostname hostnames host nodename nodelist node computername computer servername " \
    "machinename machine netbiosname name dnshostname fqdn server pscomputername hosts nodes " \
    "servers computers machines names ipoib ipoibaddress ipoibip ibip ip ipaddress address addr " \
    "ipv4 ipv4address ipv6 ipv6address "

#define BY_BLANKS " \t"

struct header {
    const char *separators;
    const char *rule;        /* the dashes below it, whose runs then mark the columns; or NULL */
    char heading[WORD_SIZE]; /* of the hosts' column */
    size_t column;           /* from 1; 0 if no heading is known */
    size_t width;            /* cells that are not empty */
    bool has_data;           /* it has a number, an address, a launcher's option or a comment */
};

static bool consists_of(const char *line, const char *characters)
{
    return at_line_end(line + strspn(line, characters));
}

static bool is_rule(const char *line)
{
    return consists_of(line, ANY_SEPARATOR "-=+|:") && !at_line_end(line + strcspn(line, "-=\n"));
}

/* The next line that holds anything. */
static const char *next_row(struct reader *reader)
{
    const char *line;

    do
        line = reader_line(reader);
    while (line && (table_is_comment(line) || consists_of(line, ANY_SEPARATOR "\"-=+|:")));
    return line;
}

static const char *skip_characters(const char *at, size_t count)
{
    for (; !at_line_end(at) && (count || (*at & 0xc0) == 0x80); at++)
        count -= (*at & 0xc0) != 0x80;
    return at;
}

/* Reads the cell at *at, and moves on both that and the rule, if there is one. */
static size_t take_cell(const char **at, const char **rule, const char *separators,
                        char cell[WORD_SIZE])
{
    const char *start = *at;
    size_t width, length;

    if (!*rule)
        return table_take_cell(at, separators, cell);
    width = strspn(*rule, " ");
    width += strcspn(*rule + width, " \n");
    width += strspn(*rule + width, " ");
    *rule += width;
    *at = skip_characters(start, at_line_end(*rule) ? SIZE_MAX : width);
    start += strspn(start, " ");
    length = start < *at ? *at - start : 0;
    while (length && start[length - 1] == ' ')
        length--;
    snprintf(cell, WORD_SIZE, "%.*s", length < WORD_SIZE ? (int)length : WORD_SIZE - 1, start);
    return length;
}

static struct header read_header(const char *line, const char *below)
{
    static const char *const separators[] = {",", ";", "\t", "|"};
    static const char headings[] = HEADINGS;
    const char *hash = line + strcspn(line, "#\n");
    struct header header = {.separators = BY_BLANKS,
                            .has_data = *hash == '#' && !strchr(",;\"", hash[1])};
    const char *best = NULL, *rule;

    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        if (line[strcspn(line, ",;\t|\n")] == *separators[i])
            header.separators = separators[i];
    }
    rule = header.rule = *header.separators == ' ' && is_rule(below) ? below : NULL;
    for (size_t column = 1; !at_line_end(line) && column <= WORD_SIZE; column++) {
        char cell[WORD_SIZE];
        const char *found;

        if (!take_cell(&line, &rule, header.separators, cell))
            continue;
        header.width++;
        header.has_data |= strchr(DIGITS, *cell) || strpbrk(cell, "=:@*");
        found = table_find_heading(headings, cell);
        if (found && (!best || found < best)) {
            best = found;
            header.column = column;
            memcpy(header.heading, cell, sizeof(cell));
        }
    }
    if (header.width == 1 && *header.separators == ' ')
        header.separators = "\n"; /* the whole line is the cell */
    return header;
}

static bool starts_with_numbered_host(const char *line)
{
    char cell[WORD_SIZE];

    table_take_cell(&line, ANY_SEPARATOR, cell);
    return strpbrk(cell, DIGITS) != NULL;
}

/* A header with no known heading shows by its rule, or as words above as many cells with a number.
 */
static bool is_unknown_header(const struct header *header, const char *line, const char *below)
{
    struct header row = read_header(below, "");

    return is_rule(below) || (header->width > 1 && at_line_end(line + strcspn(line, DIGITS "\n")) &&
                              row.width == header->width && row.has_data);
}

/* Leaves the reader below the header, if there is one. A line of a single word, or of words with
 * blanks between, may be a title, so a later header is preferred to it. */
static bool find_header(struct reader *reader, struct header *found)
{
    struct reader ahead = *reader;
    const char *line;

    *found = (struct header){0};
    for (int row = 0; row < MOST_TITLES && (line = next_row(&ahead)) != NULL; row++) {
        struct header header = read_header(line, ahead.next);
        bool is_certain = is_rule(ahead.next) || (header.width > 1 && *header.separators != ' ');
        bool is_lower_case = *header.heading >= 'a';

        if (header.has_data || !header.column) {
            if (starts_with_numbered_host(line))
                break;
            if (header.has_data || found->column || !is_unknown_header(&header, line, ahead.next))
                continue;
            header.column = header.width == 1;
        } else if (is_lower_case && !is_rule(ahead.next) && *line != '"' &&
                   ((row && header.width == 1) ||
                    (strcmp(header.heading, "server") == 0 &&
                     !is_unknown_header(&header, line, ahead.next)))) {
            continue; /* a host of that name */
        }
        *found = header;
        *reader = ahead;
        if (is_certain || !header.column)
            break;
    }
    return found->width;
}

/* A quoted cell may hold line ends, so a row may take several lines. */
static bool read_cell(struct reader *reader, const char *at, const struct header *header,
                      char hosts[WORD_SIZE])
{
    const char *rule = header->rule;

    hosts[0] = '\0';
    for (size_t column = 1; !at_line_end(at); column++) {
        char cell[WORD_SIZE];
        size_t length = take_cell(&at, &rule, header->separators, cell);

        if (column == header->column && !reader_copy(reader, cell, length, hosts))
            return false;
    }
    while (reader->next < at)
        reader_line(reader);
    return true;
}

bool host_list_read(struct reader *reader, entry_visitor *visit, void *context)
{
    struct header header;

    if (!find_header(reader, &header))
        return host_lines_read(reader, visit, context);
    if (!header.column)
        return reader_reject(reader, "is a header, but no column is headed Host, Name or Address");
    for (const char *line; (line = next_row(reader)) != NULL;) {
        struct reader cell = *reader;
        char hosts[WORD_SIZE];

        if (!read_cell(reader, line, &header, hosts))
            return false;
        if (!hosts[0])
            return reader_reject(reader, "has no host under \"%s\"", header.heading);
        /* The header of another export that was joined on, or a spreadsheet's last row. */
        if (strcmp(hosts, header.heading) == 0 || strcmp(hosts, "Total") == 0)
            continue;
        cell.next = hosts;
        cell.line--;
        if (!host_lines_read(&cell, visit, context)) {
            *reader = cell;
            reader->next = "";
            return false;
        }
        reader->count = cell.count;
    }
    return true;
}
