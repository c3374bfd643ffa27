/* Tables, as spreadsheets and PowerShell write them. */
#include "files/formats.h"

#include <stdio.h>

enum {
    MOST_COLUMNS = 16384, /* as in Excel; a header's further cells are not looked at */
    MOST_RULED_COLUMNS = 256
};

/* ---- Cells ---- */

static size_t copy_trimmed(const char *start, const char *end, char cell[WORD_SIZE])
{
    while (start < end && (*start == ' ' || *start == '\t'))
        start++;
    while (start < end && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    snprintf(cell, WORD_SIZE, "%.*s", end - start < WORD_SIZE ? (int)(end - start) : WORD_SIZE - 1,
             start);
    return end - start;
}

size_t table_take_cell(const char **text, const char *separators, char cell[WORD_SIZE])
{
    bool by_blanks = strchr(separators, ' ') != NULL;
    const char *at = *text + strspn(*text, by_blanks ? separators : " ");
    const char *start = at, *end = *at == '"' ? strchr(at + 1, '"') : NULL;

    while (end && end[1] == '"')
        end = strchr(end + 2, '"');
    if (end && !at_line_end(end + 1) && !strchr(ANY_SEPARATOR "|#", end[1]))
        end = NULL; /* the quote is part of the text */
    at = end ? end : at;
    while (!at_line_end(at) && !strchr(separators, *at) && !(by_blanks && *at == '#'))
        at++;
    start += end != NULL;
    if (!end)
        for (end = start; end < at && *end != '#';)
            end++;
    at += by_blanks ? strspn(at, separators) : !at_line_end(at);
    *text = by_blanks && *at == '#' ? at + strcspn(at, "\n") : at;
    return copy_trimmed(start, end, cell);
}

static const char *skip_characters(const char *at, size_t count)
{
    for (; !at_line_end(at) && (count || (*at & 0xc0) == 0x80); at++)
        count -= (*at & 0xc0) != 0x80;
    return at;
}

/* Where the cell ends that stands under the next run of dashes, which it moves *dashes past. A word
 * that is aligned to the right starts before its own dashes. NULL if it starts under these. */
static const char *end_of_cell(const char *line, const char *rule, const char **dashes)
{
    const char *gap = *dashes + strspn(*dashes, " "), *end;

    gap += strcspn(gap, " \n");
    *dashes = gap + strspn(gap, " ");
    end = skip_characters(line, at_line_end(*dashes) ? SIZE_MAX : (size_t)(*dashes - rule));
    while (end > line && !at_line_end(end) && *end != ' ' && end[-1] != ' ')
        end--;
    return end < skip_characters(line, gap - rule) ? NULL : end;
}

/* Dashes that were typed by hand need not line up with a row, whose cells blanks then part. */
static const char *rule_that_fits(const char *line, const char *rule)
{
    const char *dashes = rule;

    for (size_t column = 1; rule && !at_line_end(dashes); column++) {
        if (column > MOST_RULED_COLUMNS || !end_of_cell(line, rule, &dashes))
            return NULL;
    }
    return rule;
}

struct cursor {
    const char *line, *at, *separators, *rule, *dashes;
};

static struct cursor start_row(const char *line, const struct table_layout *table)
{
    const char *rule = rule_that_fits(line, table->rule);

    return (struct cursor){line, line, table->separators, rule, rule};
}

static size_t take_cell(struct cursor *row, char cell[WORD_SIZE])
{
    const char *start = row->at;

    if (!row->rule)
        return table_take_cell(&row->at, row->separators, cell);
    row->at = end_of_cell(row->line, row->rule, &row->dashes);
    return copy_trimmed(start, row->at, cell);
}

/* ---- Rows ---- */

/* Where a cell stands, less its case and punctuation, in a list such as " host name "; or NULL. */
static const char *find_heading(const char *headings, const char *cell)
{
    char key[WORD_SIZE + 2] = " ";
    size_t used = 1;

    for (; *cell; cell++) {
        if (strchr(DIGITS, *cell) || ((*cell | 0x20) >= 'a' && (*cell | 0x20) <= 'z'))
            key[used++] = *cell | 0x20;
    }
    key[used] = ' ';
    return strstr(headings, key);
}

void table_read_header(const char *line, const char *const headings[], struct table_layout *table)
{
    struct cursor row = start_row(line, table);
    const char *best[MOST_WANTED] = {0};

    for (size_t position = 1; position <= MOST_COLUMNS && !at_line_end(row.at); position++) {
        char cell[WORD_SIZE];

        if (!take_cell(&row, cell))
            continue;
        table->width++;
        table->has_data |= strchr(DIGITS, *cell) || strpbrk(cell, "=:@*");
        for (size_t i = 0; headings[i]; i++) {
            const char *found = find_heading(headings[i], cell);

            table->matches[i] += found != NULL;
            if (!found || (best[i] && found >= best[i]))
                continue;
            best[i] = found;
            table->positions[i] = position;
            if (i == 0)
                memcpy(table->heading, cell, sizeof(cell));
        }
    }
}

const char *table_next_row(struct reader *reader)
{
    for (const char *line; (line = reader_line(reader)) != NULL;) {
        const char *first = line + strspn(line, ANY_SEPARATOR);

        if (first[*first == '"'] != '#' &&
            !at_line_end(line + strspn(line, ANY_SEPARATOR RULE_CHARACTERS "\"")))
            return line;
    }
    return NULL;
}

bool table_read_row(struct reader *reader, const char *line, const struct table_layout *table,
                    char cells[MOST_WANTED][WORD_SIZE])
{
    struct cursor row = start_row(line, table);
    size_t position = 0;

    while (!at_line_end(row.at)) {
        char cell[WORD_SIZE];
        size_t length = take_cell(&row, cell);

        position++;
        for (size_t i = 0; i < MOST_WANTED; i++) {
            if (table->positions[i] == position && !reader_copy(reader, cell, length, cells[i]))
                return false;
        }
    }
    if (table->rule != row.rule && position != table->width)
        return reader_reject(reader, "does not line up with the dashes under the header");
    while (reader->next < row.at)
        reader_line(reader);
    return true;
}
