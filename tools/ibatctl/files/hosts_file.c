/* Without a header, a line is a host and then its GID. With one, as a spreadsheet saves it, the
 * columns are found by their headings, and the other columns and the lines above are ignored. */
#include "files/formats.h"

#include "base/list.h"

enum column {
    COLUMN_ADDRESS,
    COLUMN_NAME,
    COLUMN_GID,
    COLUMN_GUID, /* stands in for a GID column, so that its first cell gets a helpful message */
    COLUMNS
};

static const char *const headings[COLUMNS + 1] = {
    " ip ipaddress address addr ipv4 ipv6 ipv4address ipv6address ipoib ipoibaddress ipoibip ibip ",
    " host hostname name node nodename server servername computer computername fqdn ",
    " gid dgid portgid ibgid ", " guid portguid "};

/* ---- The header ---- */

static bool read_header(const char *line, struct table_layout *table)
{
    static const char *const separators[] = {",", ";", "\t", "|", BLANKS};
    const size_t *has = table->positions;

    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        *table = (struct table_layout){.separators = separators[i]};
        table_read_header(line, headings, table);
        if ((has[COLUMN_ADDRESS] || has[COLUMN_NAME]) && (has[COLUMN_GID] || has[COLUMN_GUID]))
            return true;
    }
    return false;
}

static bool has_gid(const char *line)
{
    char cell[WORD_SIZE];
    IBAT_GID gid;

    while (!at_line_end(line)) {
        table_take_cell(&line, ANY_SEPARATOR "|", cell);
        if (gid_parse(cell, &gid))
            return true;
    }
    return false;
}

/* A header counts only above the first GID. If there is one, the reader is left below it. */
static bool find_header(struct reader *reader, struct table_layout *table)
{
    struct reader ahead = *reader;
    const char *line;

    for (int row = 0; row < MOST_TITLES && (line = table_next_row(&ahead)) && !has_gid(line);
         row++) {
        if (read_header(line, table)) {
            *reader = ahead;
            return true;
        }
    }
    return false;
}

/* ---- The rows ---- */

/* Signs that 128 bits are a GID and no IPv6 address: a subnet prefix that subnet managers use, and
 * a vendor's GUID, which is a universal OUI and then 03:00, ff:ff or the like. */
static int gid_likeness(const uint8_t *bytes)
{
    const uint8_t *guid = bytes + 8;

    return (bytes[0] == 0xfe && (bytes[1] == 0x80 || bytes[1] == 0xc0)) +
           (!bytes_are_zero(guid, 3) && !(guid[0] & 3) && (guid[3] <= 3 || guid[3] == 0xff) &&
            (guid[4] <= 1 || guid[4] >= 0xfe));
}

static bool is_swapped(const char *host, const char *gid, bool has_header)
{
    IBAT_GID first, second;
    IBAT_IP ip;

    if (!gid_parse(host, &first))
        return false;
    if (gid_parse(gid, &second))
        return gid_likeness(first.raw) - gid_likeness(second.raw) > has_header;
    return ip_parse(gid, &ip) || (gid_likeness(first.raw) && !host_mistake(gid));
}

/* Eight bytes with colons between are an IPv6 address too, but nobody writes one so. */
static bool is_guid(const char *text, uint64_t *guid)
{
    IBAT_GID gid;
    bool by_bytes = strlen(text) == 23;

    for (size_t i = 2; by_bytes && i < 23; i += 3)
        by_bytes = text[i] == ':';
    return (by_bytes || !gid_parse(text, &gid)) && !strstr(text, "::") && guid_parse(text, guid);
}

static bool read_mapping(struct reader *reader, const char *host, const char *text, bool has_header,
                         IBAT_GID *gid)
{
    IBAT_GID suggested = {.raw = {0xfe, 0x80}};
    const char *cause = host_mistake(host);

    if (!host[0])
        return reader_reject(reader, "\"%s\" has no host", text);
    if (is_swapped(host, text, has_header))
        return reader_reject(reader,
                             "\"%s\" looks like a GID and \"%s\" like its host; the host "
                             "comes first, or under the heading \"address\"",
                             host, text);
    if (is_guid(host, &suggested.unicast.interface_id) && strchr(host, ':'))
        return reader_reject(reader, "\"%s\" is a GUID; the host comes first, and then its GID",
                             host);
    if (cause)
        return reader_reject(reader, "\"%s\" %s", host, cause);
    if (strchr(host, '%'))
        return reader_reject(reader, "\"%s\" has a scope, but a mapping serves every interface",
                             host);
    if (!text[0])
        return reader_reject(reader, "\"%s\" has no GID after it", host);
    if (is_guid(text, &suggested.unicast.interface_id))
        return reader_reject(reader,
                             "\"%s\" is a GUID, not a GID; with the usual subnet prefix, "
                             "write %s",
                             text, gid_text(&suggested).text);
    if (!gid_parse(text, gid) && !ipoib_address_parse(text, gid))
        return reader_reject(reader, "\"%s\" is not a GID, such as fe80::2:c903:0:201", text);
    if (gid_is_zero(gid) || gid_is_multicast(gid))
        return reader_reject(reader, "\"%s\" is not the GID of a port", text);
    return reader_count(reader, 1);
}

bool hosts_file_read(struct reader *reader, entry_visitor *visit, void *context)
{
    struct table_layout table;
    bool has_header = find_header(reader, &table);

    if (!has_header) /* the third column must be empty */
        table = (struct table_layout){ANY_SEPARATOR,
                                      .positions = {[COLUMN_ADDRESS] = 1, [COLUMN_GID] = 2, 3}};
    if (table.matches[COLUMN_ADDRESS] > 1 || table.matches[COLUMN_NAME] > 1 ||
        table.matches[COLUMN_GID] > 1)
        return reader_reject(reader, "two columns are headed as addresses, names or GIDs; rename "
                                     "the one that is not to be loaded");
    for (const char *line; (line = table_next_row(reader)) != NULL;) {
        char cells[MOST_WANTED][WORD_SIZE] = {""};
        const char *gid = cells[table.positions[COLUMN_GID] ? COLUMN_GID : COLUMN_GUID];
        struct entry entry = {.line = reader->line};

        if (!table_read_row(reader, line, &table, cells))
            return false;
        entry.host = entry.rdma_host =
            cells[cells[COLUMN_ADDRESS][0] ? COLUMN_ADDRESS : COLUMN_NAME];
        if (!entry.host[0] && !gid[0])
            continue;
        if (!read_mapping(reader, entry.host, gid, has_header, &entry.gid))
            return false;
        if (!has_header && cells[COLUMN_GUID][0])
            return reader_reject(reader, "\"%s\" follows the GID; a comment starts with #",
                                 cells[COLUMN_GUID]);
        visit(context, &entry);
    }
    return true;
}
