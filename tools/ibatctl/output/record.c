#include "output/record.h"

#include <assert.h>

static unsigned json_depth;
static bool json_needs_comma;

struct record *record_start(void)
{
    static struct record record;

    record.count = 0;
    return &record;
}

static void add(struct record *record, const char *key, const char *label, const char *value,
                bool quoted)
{
    struct field *field = &record->fields[record->count++];

    assert(record->count <= RECORD_MAX_FIELDS);
    field->key = key;
    field->label = label;
    field->quoted = quoted;
    snprintf(field->value, sizeof(field->value), "%s", value);
    snprintf(field->shown, sizeof(field->shown), "%s", value);
}

void record_text(struct record *record, const char *key, const char *label, const char *text)
{
    add(record, key, label, text ? text : "", true);
    record_null_if(record, !text);
}

void record_number(struct record *record, const char *key, const char *label, uint64_t number)
{
    char digits[24];

    snprintf(digits, sizeof(digits), "%llu", number);
    add(record, key, label, digits, false);
}

void record_tenths(struct record *record, const char *key, const char *label, unsigned tenths)
{
    char digits[24];

    snprintf(digits, sizeof(digits), tenths % 10 ? "%u.%u" : "%u", tenths / 10, tenths % 10);
    add(record, key, label, digits, false);
}

void record_flag(struct record *record, const char *key, const char *label, bool flag)
{
    add(record, key, label, flag ? "true" : "false", false);
    record_show_as(record, "%s", flag ? "yes" : "no");
}

void record_pkey(struct record *record, const char *label, uint16_t pkey)
{
    record_number(record, "pkey", label, swap16(pkey));
    record_show_as(record, "0x%04x", swap16(pkey));
    record_null_if(record, !pkey);
}

const char *hardware_guid_text(uint64_t guid)
{
    return guid && !IBAT_ID_IS_MADE_UP(guid) ? text_of("%s", guid_text(guid).text) : NULL;
}

void record_guid(struct record *record, const char *key, const char *label, uint64_t guid)
{
    record_text(record, key, label, hardware_guid_text(guid));
}

void record_index(struct record *record, const char *key, const char *label, uint16_t index)
{
    record_number(record, key, label, index);
    record_null_if(record, index == IBAT_NO_INDEX);
}

void record_vlan(struct record *record, const char *label, uint16_t vlan)
{
    record_number(record, "vlan", label, vlan);
    record_null_if(record, vlan == IBAT_UNTAGGED);
}

void record_show_as(struct record *record, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(record->fields[record->count - 1].shown, RECORD_MAX_TEXT, format, arguments);
    va_end(arguments);
}

void record_null_if(struct record *record, bool condition)
{
    struct field *field = &record->fields[record->count - 1];

    if (!condition)
        return;
    field->quoted = false;
    strcpy(field->value, "null");
    strcpy(field->shown, "-");
}

static void json_member(const char *key)
{
    if (json_needs_comma)
        fputs(", ", stdout);
    if (key)
        printf("\"%s\": ", key);
    json_needs_comma = true;
}

void json_open(const char *key, char bracket)
{
    if (!console_json)
        return;
    json_member(key);
    putchar(bracket);
    json_depth++;
    json_needs_comma = key && strcmp(key, "warnings") == 0 && console_json_warnings("", "");
}

void json_fields(const struct record *record)
{
    for (size_t i = 0; console_json && i < record->count; i++) {
        const struct field *field = &record->fields[i];

        if (!field->key)
            continue;
        json_member(field->key);
        if (field->quoted)
            console_json_string(field->value);
        else
            fputs(field->value, stdout);
    }
}

void json_text(const char *key, const char *text)
{
    if (!console_json)
        return;
    json_member(key);
    console_json_string(text);
}

void json_close(char bracket)
{
    if (!console_json)
        return;
    if (json_depth == 1 && bracket == '}')
        console_json_warnings(json_needs_comma ? ", \"warnings\": [" : "\"warnings\": [", "]");
    putchar(bracket);
    json_needs_comma = --json_depth > 0;
    if (!json_depth)
        putchar('\n');
}

void json_object(const char *key, const struct record *record)
{
    json_open(key, '{');
    json_fields(record);
    json_close('}');
}

void record_print(const struct record *record)
{
    size_t width = 0;

    json_object(NULL, record);
    if (console_json)
        return;
    for (size_t i = 0; i < record->count; i++) {
        if (record->fields[i].label)
            width = max(width, strlen(record->fields[i].label));
    }
    for (size_t i = 0; i < record->count; i++) {
        const struct field *field = &record->fields[i];

        if (field->label)
            console_line(stdout, "%s:%*s %s", field->label, (int)(width - strlen(field->label)), "",
                         field->shown);
    }
}

int record_done(struct record *record, const char *format, ...)
{
    char sentence[RECORD_MAX_TEXT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(sentence, sizeof(sentence), format, arguments);
    va_end(arguments);
    record_text(record, "message", NULL, sentence);
    if (console_json)
        record_print(record);
    else
        console_line(stdout, "%s", sentence);
    return 0;
}

static size_t count_characters(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static void widen_columns(const struct record *record, size_t *widths)
{
    for (size_t i = 0; i < record->count; i++) {
        const struct field *field = &record->fields[i];

        if (field->label)
            widths[i] = max(widths[i], max(strlen(field->label), count_characters(field->shown)));
    }
}

static void print_row(const struct record *record, const size_t *widths, bool heading)
{
    char line[CONSOLE_MAX_LINE] = "";
    size_t padding = 0;

    for (size_t i = 0; i < record->count; i++) {
        const char *cell = heading ? record->fields[i].label : record->fields[i].shown;
        size_t used = strlen(line);

        if (!record->fields[i].label || !*cell)
            continue;
        snprintf(line + used, sizeof(line) - used, "%*s%s", (int)padding, "", cell);
        padding = widths[i] - count_characters(cell) + 2;
    }
    console_line(stdout, "%s", line);
}

static const struct record *row_at(const void *rows, size_t index, record_describer *describe)
{
    struct record *record = record_start();

    describe(record, rows, index);
    return record;
}

void record_print_table(const char *key, const void *rows, size_t count, record_describer *describe)
{
    size_t widths[RECORD_MAX_FIELDS] = {0};

    if (console_json) {
        json_open(key, '[');
        for (size_t i = 0; i < count; i++)
            record_print(row_at(rows, i, describe));
        json_close(']');
        return;
    }
    if (!count)
        console_line(stderr, "There are none.");
    for (size_t i = 0; i < count; i++)
        widen_columns(row_at(rows, i, describe), widths);
    for (size_t i = 0; i < count; i++) {
        const struct record *record = row_at(rows, i, describe);

        if (i == 0)
            print_row(record, widths, true);
        print_row(record, widths, false);
    }
}
