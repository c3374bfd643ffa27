/* A fabric listing: the ports of a subnet, as one of these prints them.
 *
 * ibnetdiscover     Ca  2 "H-0002c90300000200"  # "node2"
 *                   [1](2c90300000201)  "S-0002c90200000001"[2]  # lid 12 lmc 0 "switch" lid 1
 * ibnetdiscover -p  CA  12  1 0x0002c90300000201 4x SDR - SW  1  2 0x0002c90200000001 ( ... )
 * iblinkinfo        CA: node2:
 *                     0x0002c90300000201  12  1[  ] ==( ... )==>  1  2[  ] "switch"
 * iblinkinfo -l     0x0002c90300000201 "node2"  12  1[  ] ==( ... )==>  0x0002c90200000001  1  2[ ]
 * guid2lid          0x0002c90300000201 0x000c 0x000c
 *
 * Switches and routers are no peers. Other lines, such as warnings and prompts, are ignored.
 *
 * Each link shows once from either end, so a listing that was cut short names a far end that it
 * never describes. */
#include "files/formats.h"

#include <stdlib.h>

#include "base/list.h"

#define MAKE_ONE "make a listing with ibnetdiscover"

enum {
    LAST_UNICAST_LID = 0xbfff
};

enum node {
    NODE_NONE, /* above the first block */
    NODE_ADAPTER,
    NODE_SWITCH,
    NODE_ROUTER
};

/* One end of a link. */
struct port {
    enum node node;
    uint64_t guid;
    unsigned long lid, number;
};

/* A port, as a line describes it or names it as the far end of a link. */
struct mention {
    uint64_t name; /* the GUID, or in iblinkinfo's output the LID */
    unsigned long port_number;
    unsigned line;
    bool is_far_end;
    bool is_switch;
};

struct listing {
    struct reader *reader;
    entry_visitor *visit;
    void *context;
    enum node block; /* the node whose lines these are */
    uint64_t ca_guid, previous_guid;
    bool has_switches, has_names;
    size_t count;
    struct mention *mentions;
};

/* What people try that holds no listing, by how one of its lines starts. */
static const struct {
    const char *start, *complaint;
} others[] = {
    {"Ca : 0x", "ibhosts, ibnodes and ibnetdiscover -l give the GUIDs of nodes, not of ports"},
    {"Switch : 0x", "ibswitches lists no adapter"},
    {"CA '", "ibstat shows one host alone"},
    {"Infiniband device '", "ibstatus shows one host alone"},
    {"hca_id:", "ibv_devinfo shows one host alone"},
    {"NodeRecord dump:", "saquery's records are not read"},
};

/* ---- Words ---- */

static const char *after_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

/* A blank in the text stands for any number of them. */
static bool take_text(const char **at, const char *text)
{
    const char *next = after_blanks(*at);

    for (; *text; text++) {
        if (*text == ' ')
            next = after_blanks(next);
        else if (*next++ != *text)
            return false;
    }
    *at = next;
    return true;
}

/* Moves past the next occurrence of the text in this line. */
static bool take_through(const char **at, const char *text)
{
    for (const char *next = *at; !at_line_end(next); next++) {
        if (*next == *text && take_text(&next, text)) {
            *at = next;
            return true;
        }
    }
    return false;
}

static bool take_number(const char **at, unsigned long *number)
{
    size_t digits = strspn(*at = after_blanks(*at), DIGITS);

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

static bool take_whole_guid(const char **at, uint64_t *guid)
{
    return take_text(at, "0x") && take_guid(at, guid) == 16;
}

/* The word for a kind of node, a blank, and its number of ports or its LID. */
static enum node node_at(const char *line, const char *adapter, const char *switch_,
                         const char *router)
{
    enum node node = take_text(&line, adapter)   ? NODE_ADAPTER
                     : take_text(&line, switch_) ? NODE_SWITCH
                     : take_text(&line, router)  ? NODE_ROUTER
                                                 : NODE_NONE;
    unsigned long number;

    return node && after_blanks(line) != line && take_number(&line, &number) &&
                   after_blanks(line) != line
               ? node
               : NODE_NONE;
}

/* ---- What the lines say ---- */

static bool reject_port(struct listing *listing)
{
    return reader_reject(listing->reader, "is not a whole port with GUID and LID, so the listing "
                                          "is incomplete or damaged; " MAKE_ONE);
}

static bool mention(struct listing *listing, uint64_t name, const struct port *port,
                    bool is_far_end)
{
    bool is_switch = port->node == NODE_SWITCH;

    if (!(listing->count & (listing->count - 1))) {
        void *more = realloc(listing->mentions, (2 * listing->count + 1) * sizeof(struct mention));

        if (!more)
            return reader_reject(listing->reader, "there is not enough memory");
        listing->mentions = more;
    }
    listing->mentions[listing->count++] =
        (struct mention){name, port->number, listing->reader->line, is_far_end, is_switch};
    listing->has_switches |= is_switch && !is_far_end;
    return true;
}

static bool add_port(struct listing *listing, const struct port *port, uint64_t ca_guid)
{
    struct entry entry = {.gid.unicast.interface_id = port->guid,
                          .ca_guid = ca_guid,
                          .lid = port->lid <= LAST_UNICAST_LID ? swap16((uint16_t)port->lid) : 0,
                          .port_number = (uint8_t)port->number,
                          .line = listing->reader->line};

    if (port->node != NODE_ADAPTER)
        return true;
    if (port->lid > UINT16_MAX || port->number > UINT8_MAX)
        return reject_port(listing);
    if (!reader_count(listing->reader, 1))
        return false;
    listing->visit(listing->context, &entry);
    return true;
}

/* ---- ibnetdiscover ---- */

/* A port line starts as "[1](" does, unlike a shell's "[admin@head ~]$" or "[1]+ Done". */
static bool is_port_of_block(const char *at)
{
    unsigned long number;

    return take_text(&at, "[") && take_number(&at, &number) && take_text(&at, "]") &&
           (at_line_end(after_blanks(at)) || strchr("([\"", *after_blanks(at)));
}

static bool read_port_of_block(struct listing *listing, const char *line)
{
    struct port port = {.node = listing->block}, far_end = {.node = NODE_ADAPTER};
    const char *at = line;

    if (!listing->block)
        return reader_reject(listing->reader, "is a port of no node, so the listing is incomplete: "
                                              "its start is missing; " MAKE_ONE);
    if (take_through(&at, "\"H-") && take_through(&at, "[") && take_number(&at, &far_end.number) &&
        take_through(&at, "(") && take_guid(&at, &far_end.guid) &&
        !mention(listing, far_end.guid, &far_end, true))
        return false;
    if (port.node != NODE_ADAPTER)
        return true;
    at = strchr(line, '[') + 1;
    take_number(&at, &port.number);
    at += strcspn(at, "(\"#\n");
    /* "lmc" after the LID shows that no digit of the LID was cut off. */
    if (!take_text(&at, "(") || !take_guid(&at, &port.guid) || !take_text(&at, ")") ||
        !take_through(&at, "# lid") || !take_number(&at, &port.lid) || !take_text(&at, "lmc"))
        return reject_port(listing);
    return mention(listing, port.guid, &port, false) && add_port(listing, &port, listing->ca_guid);
}

/* ---- ibnetdiscover -p ---- */

static bool take_port_of_report(const char **at, struct port *port)
{
    port->node = node_at(*at, "CA", "SW", "RT");
    if (!port->node)
        return false;
    *at = after_blanks(*at) + strlen("CA");
    return take_number(at, &port->lid) && take_number(at, &port->number) &&
           take_whole_guid(at, &port->guid);
}

static bool read_report_line(struct listing *listing, const char *at)
{
    const char *rest = listing->reader->next;
    struct port near_end, far_end;
    bool has_names;

    if (!take_port_of_report(&at, &near_end))
        return near_end.node == NODE_ROUTER || reject_port(listing);
    if (take_through(&at, "- ") && take_port_of_report(&at, &far_end) &&
        far_end.node != NODE_ROUTER && !mention(listing, far_end.guid, &far_end, true))
        return false;
    /* A file that was cut before its switches shows that only by a last line with no names. */
    has_names = take_text(&at, "( '") ? take_through(&at, "' )") : take_through(&at, "'");
    if (listing->has_names && !has_names && !rest[strspn(rest, " \t\n")])
        return reject_port(listing);
    listing->has_names |= has_names;
    return mention(listing, near_end.guid, &near_end, false) && add_port(listing, &near_end, 0);
}

/* ---- iblinkinfo ---- */

static bool is_link(const char *at)
{
    return strchr(DIGITS, *after_blanks(at)) && take_through(&at, "] ==(");
}

static bool take_end_of_link(const char **at, struct port *port)
{
    return take_number(at, &port->lid) && take_number(at, &port->number) && **at == '[';
}

static bool read_link(struct listing *listing, const char *at)
{
    struct port near_end = {.node = listing->block}, far_end = {.node = NODE_SWITCH};
    const char *next = listing->reader->next;
    uint64_t next_guid = 0;

    /* With -l there are no blocks, and a switch is a GUID that has several lines. */
    if (take_whole_guid(&at, &near_end.guid) && take_text(&at, "\"") && take_through(&at, "\"")) {
        take_whole_guid(&next, &next_guid);
        near_end.node = near_end.guid == next_guid || near_end.guid == listing->previous_guid
                            ? NODE_SWITCH
                            : NODE_ADAPTER;
        listing->previous_guid = near_end.guid;
    }
    if (!near_end.node || (near_end.node == NODE_ADAPTER && !near_end.guid) ||
        !take_end_of_link(&at, &near_end) || !take_through(&at, ")==>"))
        return reject_port(listing);
    take_whole_guid(&at, &far_end.guid);
    if (take_end_of_link(&at, &far_end) && !(mention(listing, near_end.lid, &near_end, false) &&
                                             mention(listing, far_end.lid, &far_end, true)))
        return false;
    return add_port(listing, &near_end, 0);
}

/* ---- OpenSM's guid2lid, which does not tell switches from adapters ---- */

static bool is_guid_and_lids(const char *at)
{
    uint64_t guid;

    return take_whole_guid(&at, &guid) && take_text(&at, "0x");
}

static bool read_guid_and_lids(struct listing *listing, const char *at)
{
    struct port port = {.node = NODE_ADAPTER};

    if (!take_whole_guid(&at, &port.guid) || !take_text(&at, "0x") || strspn(at, HEX_DIGITS) != 4)
        return reject_port(listing);
    port.lid = strtoul(at, NULL, 16);
    return add_port(listing, &port, 0);
}

/* ---- The whole ---- */

static enum node block_started_by(const char *line)
{
    if (take_text(&line, "Switch: 0x"))
        return NODE_SWITCH;
    if (take_text(&line, "CA:"))
        return NODE_ADAPTER;
    return take_text(&line, "Router:") ? NODE_ROUTER : node_at(line, "Ca", "Switch", "Rt");
}

static const char *complaint_about(const char *line)
{
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (take_text(&line, others[i].start))
            return others[i].complaint;
    }
    return NULL;
}

bool is_listing(const struct reader *reader)
{
    struct reader ahead = *reader;

    for (const char *line; (line = reader_line(&ahead)) != NULL;) {
        if (node_at(line, "Ca", "Switch", "Rt") || node_at(line, "CA", "SW", "RT") ||
            is_link(line) || is_guid_and_lids(line) || complaint_about(line) ||
            take_text(&line, "vendid=0x"))
            return true;
    }
    return false;
}

static bool read_line(struct listing *listing, const char *line)
{
    enum node block = block_started_by(line);

    if (block) {
        listing->block = block;
        if (!take_through(&line, "\"H-") || !take_guid(&line, &listing->ca_guid))
            listing->ca_guid = 0;
        return true;
    }
    if (node_at(line, "CA", "SW", "RT"))
        return read_report_line(listing, line);
    if (is_port_of_block(line))
        return read_port_of_block(listing, line);
    if (is_link(line))
        return read_link(listing, line);
    if (is_guid_and_lids(line))
        return read_guid_and_lids(listing, line);
    /* Any other line that starts with a GUID is one of iblinkinfo or guid2lid that was cut. */
    return !take_text(&line, "0x") || reject_port(listing);
}

static int compare_ports(const struct mention *a, const struct mention *b)
{
    if (a->name != b->name)
        return a->name < b->name ? -1 : 1;
    return (a->port_number > b->port_number) - (a->port_number < b->port_number);
}

static int compare_mentions(const void *left, const void *right)
{
    const struct mention *a = left, *b = right;
    int order = compare_ports(a, b);

    return order ? order : a->is_far_end - b->is_far_end;
}

/* A listing with no switch at all may have been filtered on purpose, as by grep ^CA. */
static bool require_both_ends(struct listing *listing)
{
    struct mention *mentions = listing->mentions;

    if (!mentions)
        return true;
    qsort(mentions, listing->count, sizeof(*mentions), compare_mentions);
    for (size_t i = 0; i < listing->count; i++) {
        if (!mentions[i].is_far_end || (i && !compare_ports(&mentions[i], &mentions[i - 1])))
            continue;
        if (mentions[i].is_switch && !listing->has_switches) {
            listing->reader->warning = "lists no switch, so nothing shows whether it is complete";
            continue;
        }
        listing->reader->line = mentions[i].line;
        return reader_reject(listing->reader,
                             "links to a port that is never described, so the listing is "
                             "incomplete; " MAKE_ONE);
    }
    return true;
}

bool listing_read(struct reader *reader, entry_visitor *visit, void *context)
{
    struct listing listing = {.reader = reader, .visit = visit, .context = context};
    const char *complaint = NULL;
    bool is_read = true;

    for (const char *line; is_read && (line = reader_line(reader)) != NULL;) {
        complaint = complaint ? complaint : complaint_about(line);
        is_read = read_line(&listing, line);
    }
    is_read = is_read && require_both_ends(&listing);
    free(listing.mentions);
    if (!is_read || reader->count)
        return is_read;
    return reader_reject(reader, "%s; " MAKE_ONE,
                         complaint ? complaint
                                   : "the listing is incomplete: it ends with no adapter's port");
}
