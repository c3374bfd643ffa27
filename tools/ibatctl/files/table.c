/* Cells and headings, as spreadsheets and PowerShell write them. */
#include "files/formats.h"

#include <stdio.h>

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
    while (start < end && (*start == ' ' || *start == '\t'))
        start++;
    while (start < end && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    snprintf(cell, WORD_SIZE, "%.*s", end - start < WORD_SIZE ? (int)(end - start) : WORD_SIZE - 1,
             start);
    if (by_blanks)
        at += strspn(at, separators);
    else
        at += !at_line_end(at);
    *text = by_blanks && *at == '#' ? at + strcspn(at, "\n") : at;
    return end - start;
}

const char *table_find_heading(const char *headings, const char *cell)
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

bool table_is_comment(const char *line)
{
    line += strspn(line, ANY_SEPARATOR);
    return line[*line == '"'] == '#';
}
