/* ibnetdiscover prints each node as a block with a line for each port, or with -p the ports alone:
 *
 *   Ca  2 "H-0002c90300000200"  # "node2"
 *   [1](2c90300000201)  "S-0002c90200000001"[2]  # lid 12 lmc 0 "switch" lid 1 4xSDR
 *
 *   CA  12  1 0x0002c90300000201 4x SDR - SW  1  2 0x0002c90200000001 ( 'node2' - 'switch' )
 *
 * Switches and routers are no peers. Lines of any other kind, such as warnings, are ignored. */
#include "files/formats.h"

#include <stdlib.h>

enum {
    LAST_UNICAST_LID = 0xbfff
};

static void skip_blanks(const char **at)
{
    *at += strspn(*at, " \t");
}

static bool take_text(const char **at, const char *text)
{
    skip_blanks(at);
    if (strncmp(*at, text, strlen(text)) != 0)
        return false;
    *at += strlen(text);
    return true;
}

static bool take_number(const char **at, unsigned long *number)
{
    size_t digits;

    skip_blanks(at);
    digits = strspn(*at, DIGITS);
    *number = digits ? strtoul(*at, NULL, 10) : 0;
    *at += digits;
    return digits;
}

/* Returns how many digits it had. */
static size_t take_guid(const char **at, uint64_t *guid)
{
    char padded[] = "0000000000000000";
    size_t digits = strspn(*at, HEX_DIGITS);

    if (digits > 16)
        return 0;
    memcpy(padded + 16 - digits, *at, digits);
    *at += digits;
    return guid_parse(padded, guid) && *guid ? digits : 0;
}

/* The kind of node, a blank, and its number of ports or its LID. */
static bool starts_node(const char *at, const char *kind)
{
    unsigned long number;

    return take_text(&at, kind) && (*at == ' ' || *at == '\t') && take_number(&at, &number) &&
           (*at == ' ' || *at == '\t');
}

bool is_listing(const struct reader *reader)
{
    struct reader ahead = *reader;

    for (const char *line; (line = reader_line(&ahead)) != NULL;) {
        if (starts_node(line, "Ca") || starts_node(line, "Switch") || starts_node(line, "CA") ||
            starts_node(line, "SW") || take_text(&line, "Ca\t : 0x"))
            return true;
    }
    return false;
}

/* What follows the LID shows that the line was not cut within it. */
static bool read_port_of_block(const char *at, uint64_t *guid, unsigned long *port,
                               unsigned long *lid)
{
    if (!take_number(&at, port))
        return false;
    at += strcspn(at, "(\"#\n");
    if (!take_text(&at, "(") || !take_guid(&at, guid) || !take_text(&at, ")"))
        return false;
    at += strcspn(at, "#\n");
    return take_text(&at, "#") && take_text(&at, "lid") && take_number(&at, lid) &&
           take_text(&at, "lmc");
}

static bool read_port_of_report(const char *at, uint64_t *guid, unsigned long *port,
                                unsigned long *lid)
{
    return take_text(&at, "CA") && take_number(&at, lid) && take_number(&at, port) &&
           take_text(&at, "0x") && take_guid(&at, guid) == 16;
}

static uint64_t node_guid_of(const char *at)
{
    uint64_t guid;

    at += strcspn(at, "\"\n");
    return take_text(&at, "\"H-") && take_guid(&at, &guid) ? guid : 0;
}

bool listing_read(struct reader *reader, entry_visitor *visit, void *context)
{
    bool in_adapter = false;
    uint64_t ca_guid = 0;

    for (const char *line; (line = reader_line(reader)) != NULL;) {
        struct entry entry = {.line = reader->line};
        uint64_t *guid = &entry.gid.unicast.interface_id;
        bool in_report = starts_node(line, "CA");
        unsigned long port = 0, lid = 0;

        if (line[strcspn(line, "\x1b\n")] == '\x1b') /* it would hide a port */
            return reader_reject(reader, "holds a terminal's colour code; save the plain output");
        if (starts_node(line, "Ca") || starts_node(line, "Switch") || starts_node(line, "Rt")) {
            in_adapter = starts_node(line, "Ca");
            ca_guid = node_guid_of(line);
        }
        if (!in_report && !(in_adapter && take_text(&line, "[")))
            continue;
        if (!(in_report ? read_port_of_report : read_port_of_block)(line, guid, &port, &lid) ||
            lid > UINT16_MAX || port > UINT8_MAX)
            return reader_reject(reader,
                                 "is not a whole port of ibnetdiscover's, with GUID and LID");
        entry.lid = lid <= LAST_UNICAST_LID ? swap16((uint16_t)lid) : 0;
        entry.port_number = (uint8_t)port;
        entry.ca_guid = in_report ? 0 : ca_guid;
        if (!reader_count(reader, 1))
            return false;
        visit(context, &entry);
    }
    return reader->count ||
           reader_reject(reader, "the listing ends with no adapter's port; make it with "
                                 "ibnetdiscover or ibnetdiscover -p");
}
