#include "output/record.h"

#include <stdlib.h>

enum {
    MOST_DEPTH = 8,
    MOST_COLUMNS = 32
};

static char closers[MOST_DEPTH]; /* of what is open */
static size_t depth;
static bool needs_comma;

/* The labelled fields that have yet to be printed, row after row. */
static struct cell {
    const char *label;
    char *text;
} * cells;
static size_t cell_count, row_count;
static struct cell *latest; /* NULL if the latest field is unknown, or is no cell */

/* ---- Text ---- */

static size_t count_characters(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static void print_lines(void)
{
    size_t width = 0;

    FOR_EACH (cell, cells, cell_count)
        width = max(width, strlen(cell->label));
    FOR_EACH (cell, cells, cell_count)
        console_line(stdout, "%-*s %s", (int)width + 1, text_of("%s:", cell->label), cell->text);
}

static void print_row(const struct cell *row, const size_t *widths, size_t columns, bool is_heading)
{
    char line[CONSOLE_MAX_LINE] = "";
    size_t padding = 0;

    for (size_t i = 0; i < columns; i++) {
        const char *text = is_heading ? row[i].label : row[i].text;
        size_t used = strlen(line);

        snprintf(line + used, sizeof(line) - used, "%*s%s", (int)padding, "", text);
        padding = widths[i] - count_characters(text) + 2;
    }
    console_line(stdout, "%s", line);
}

static void print_table(size_t columns)
{
    size_t widths[MOST_COLUMNS] = {0};

    for (size_t i = 0; i < cell_count; i++)
        widths[i % columns] =
            max(widths[i % columns], max(strlen(cells[i].label), count_characters(cells[i].text)));
    print_row(cells, widths, columns, true);
    for (size_t i = 0; i < cell_count; i += columns)
        print_row(cells + i, widths, columns, false);
}

static void close_text(bool is_array)
{
    if (!is_array && depth && closers[depth - 1] == ']') {
        row_count++;
        return;
    }
    if (!is_array)
        print_lines();
    else if (cell_count)
        print_table(cell_count / row_count);
    else if (!depth)
        console_line(stderr, "There are none.");
    cell_count = row_count = 0;
}

/* ---- Records and arrays ---- */

static void start_member(const char *key)
{
    if (needs_comma)
        fputs(", ", stdout);
    if (key)
        printf("\"%s\": ", key);
    needs_comma = true;
}

static void open_with(const char *key, const char *brackets)
{
    closers[depth++] = brackets[1];
    if (!console_json)
        return;
    start_member(key);
    putchar(brackets[0]);
    /* What warn() has kept goes first in a command's own warnings, or else at its very end. */
    needs_comma = key && strcmp(key, "warnings") == 0 && console_json_warnings("", "");
}

void record_open(const char *key)
{
    open_with(key, "{}");
}

void record_open_array(const char *key)
{
    open_with(key, "[]");
}

void record_close(void)
{
    char closer = closers[--depth];

    if (!console_json) {
        close_text(closer == ']');
        return;
    }
    if (!depth && closer == '}')
        console_json_warnings(needs_comma ? ", \"warnings\": [" : "\"warnings\": [", "]");
    printf(depth ? "%c" : "%c\n", closer);
    needs_comma = depth;
}

void record_blank_line(void)
{
    if (!console_json)
        putchar('\n');
}

int record_done(const char *format, ...)
{
    char sentence[CONSOLE_MAX_LINE];

    FORMAT(sentence, format);
    record_text("message", NULL, sentence);
    record_close();
    if (!console_json)
        console_line(stdout, "%s", sentence);
    return 0;
}

/* ---- Fields ---- */

static void add(const char *key, const char *label, const char *value, bool is_quoted)
{
    latest = NULL;
    if (!console_json && label) {
        APPEND(cells, cell_count) = (struct cell){label, text_of("%s", value ? value : "-")};
        latest = value ? &cells[cell_count - 1] : NULL;
    }
    if (!console_json || !key)
        return;
    start_member(key);
    if (value && is_quoted)
        console_json_string(value);
    else
        fputs(value ? value : "null", stdout);
}

void record_show_as(const char *format, ...)
{
    char text[CONSOLE_MAX_LINE];

    if (!latest)
        return;
    FORMAT(text, format);
    free(latest->text);
    latest->text = text_of("%s", text);
}

void record_text(const char *key, const char *label, const char *text)
{
    add(key, label, text, true);
}

void record_literal(const char *key, const char *label, const char *json)
{
    add(key, label, json, false);
}

void record_flag(const char *key, const char *label, bool flag)
{
    record_literal(key, label, flag ? "true" : "false");
    record_show_as(flag ? "yes" : "no");
}

void record_number_if(bool is_known, const char *key, const char *label, uint64_t number)
{
    char digits[24];

    snprintf(digits, sizeof(digits), "%llu", number);
    record_literal(key, label, is_known ? digits : NULL);
}

void record_number(const char *key, const char *label, uint64_t number)
{
    record_number_if(true, key, label, number);
}

void record_nonzero(const char *key, const char *label, uint64_t number)
{
    record_number_if(number, key, label, number);
}

void record_gid(const char *key, const char *label, const void *gid)
{
    record_text(key, label, bytes_are_zero(gid, sizeof(IBAT_GID)) ? NULL : gid_text(gid).text);
}

const char *hardware_guid_text(uint64_t guid)
{
    return guid && !IBAT_ID_IS_MADE_UP(guid) ? text_of("%s", guid_text(guid).text) : NULL;
}

void record_guid(const char *key, const char *label, uint64_t guid)
{
    record_text(key, label, hardware_guid_text(guid));
}

void record_mac(const char *key, const char *label, const uint8_t *mac)
{
    record_text(key, label, bytes_are_zero(mac, IBAT_MAC_LEN) ? NULL : mac_text(mac).text);
}

void record_index(const char *key, const char *label, uint16_t index)
{
    record_number_if(index != IBAT_NO_INDEX, key, label, index);
}

void record_pkey(const char *label, uint16_t pkey)
{
    record_nonzero("pkey", label, swap16(pkey));
    record_show_as("0x%04x", swap16(pkey));
}

void record_vlan(const char *label, uint16_t vlan)
{
    record_number_if(vlan != IBAT_UNTAGGED, "vlan", label, vlan);
}
