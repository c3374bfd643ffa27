/* A host list that has a header: a spreadsheet, Export-Csv, PowerShell's table or sinfo's. One
 * column holds the hosts. The other columns and the titles above are ignored. */
#include "files/formats.h"

#include "base/list.h"

/* A launcher is given names, and an address beside one is often not RDMA's, so names come first. */
static const char *const headings[] = {
    " hostname hostnames host nodename nodelist node computername computer servername machinename "
    "machine netbiosname name dnshostname fqdn server pscomputername hosts nodes servers computers "
    "machines names ipoib ipoibaddress ipoibip ibip ip ipaddress address addr ipv4 ipv4address "
    "ipv6 ipv6address ",
    NULL};

static bool is_rule(const char *line)
{
    return at_line_end(line + strspn(line, ANY_SEPARATOR RULE_CHARACTERS)) &&
           !at_line_end(line + strcspn(line, "-=\n"));
}

/* The line's first separator is the table's. A comment shows that the line is no header. */
static struct table_layout read_header(const char *line, const char *below)
{
    static const char *const separators[] = {",", ";", "\t", "|"};
    const char *hash = line + strcspn(line, "#\n");
    struct table_layout table = {BLANKS, .has_data = *hash == '#' && !strchr(",;\"", hash[1])};

    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        if (line[strcspn(line, ",;\t|\n")] == *separators[i])
            table.separators = separators[i];
    }
    table.rule = *table.separators == ' ' && is_rule(below) ? below : NULL;
    table_read_header(line, headings, &table);
    if (table.width == 1 && *table.separators == ' ')
        table.separators = "\n"; /* the whole line is the cell */
    return table;
}

static bool starts_with_numbered_host(const char *line)
{
    char cell[WORD_SIZE];

    table_take_cell(&line, ANY_SEPARATOR, cell);
    return strpbrk(cell, DIGITS) != NULL;
}

/* A header with no known heading has a rule below it, or has no digit and stands above a row of
 * data that is as wide. */
static bool is_unknown_header(const struct table_layout *header, const char *line,
                              const char *below)
{
    struct table_layout row = read_header(below, "");

    return is_rule(below) || (header->width > 1 && at_line_end(line + strcspn(line, DIGITS "\n")) &&
                              row.width == header->width && row.has_data);
}

/* Leaves the reader below the header, if there is one. A line of a single word, or of words with
 * blanks between, may be a title, so a later header is preferred to it. */
static bool find_header(struct reader *reader, struct table_layout *found)
{
    struct reader ahead = *reader;
    const char *line;

    *found = (struct table_layout){0};
    for (int row = 0; row < MOST_TITLES && (line = table_next_row(&ahead)) != NULL; row++) {
        struct table_layout header = read_header(line, ahead.next);
        bool is_certain = is_rule(ahead.next) || (header.width > 1 && *header.separators != ' ');
        bool is_lower_case = *header.heading >= 'a';

        if (header.has_data || !header.positions[0]) {
            if (starts_with_numbered_host(line))
                break;
            if (header.has_data || found->positions[0] ||
                !is_unknown_header(&header, line, ahead.next))
                continue;
            header.positions[0] = header.width == 1;
        } else if (is_lower_case && !is_rule(ahead.next) && *line != '"' &&
                   ((row && header.width == 1) ||
                    (strcmp(header.heading, "server") == 0 &&
                     !is_unknown_header(&header, line, ahead.next)))) {
            continue; /* a host of that name */
        }
        *found = header;
        *reader = ahead;
        if (is_certain || !header.positions[0])
            break;
    }
    return found->width;
}

bool host_list_read(struct reader *reader, entry_visitor *visit, void *context)
{
    struct table_layout header;

    if (!find_header(reader, &header))
        return host_lines_read(reader, visit, context);
    if (!header.positions[0])
        return reader_reject(reader, "is a header, but no column is headed Host, Name or Address");
    for (const char *line; (line = table_next_row(reader)) != NULL;) {
        struct reader cell = *reader;
        char cells[MOST_WANTED][WORD_SIZE] = {""};
        const char *hosts = cells[0];

        if (!table_read_row(reader, line, &header, cells))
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
