/* The IP stack's neighbour table, which gives the MAC of an IP address, as plain data. */
#ifndef BASE_NEIGHBOURS_H
#define BASE_NEIGHBOURS_H

#include "base/facts.h"

enum {
    NEIGHBOUR_LIMIT = 256 /* entries on one interface, unless an administrator has raised it */
};

struct neighbour_entry {
    enum {
        NEIGHBOUR_ABSENT,
        NEIGHBOUR_SILENT, /* incomplete or unreachable */
        NEIGHBOUR_DYNAMIC,
        NEIGHBOUR_PERMANENT,
        NEIGHBOUR_MALFORMED /* its link address is no MAC */
    } state;
    uint8_t mac[IBAT_MAC_LEN];
    uint8_t via;   /* IBAT_VIA: the call that read it */
    bool is_stale; /* the stack would check it if it had anything to send */
};

struct neighbour_row {
    struct ip_key key;
    uint32_t index;
    struct neighbour_entry entry;
};

/* A copy of one family's table, indexed by ip_keys_index. Its owner frees the rows. */
struct neighbour_table {
    size_t count;
    struct neighbour_row *rows;
};

/* A next hop as the IP stack is asked about it. */
struct neighbour {
    IBAT_IP source, ip;
    uint32_t index;
};

static inline bool neighbour_has_mac(const struct neighbour_entry *entry)
{
    return entry->state == NEIGHBOUR_DYNAMIC || entry->state == NEIGHBOUR_PERMANENT;
}

static inline struct neighbour_entry neighbours_find(const struct neighbour_table *table,
                                                     uint32_t index, const IBAT_IP *ip)
{
    FOR_EACH_WITH_IP (row, table->rows, table->count, ip) {
        if (row->index == index)
            return row->entry;
    }
    return (struct neighbour_entry){.state = NEIGHBOUR_ABSENT};
}

/* Whether an interface has so many entries that the stack may be evicting some. */
static inline bool neighbours_are_crowded(const struct neighbour_table *table, uint32_t index)
{
    size_t wanted = NEIGHBOUR_LIMIT * 3 / 4;

    for (size_t i = 0; wanted && i < table->count; i++)
        wanted -= table->rows[i].index == index;
    return !wanted;
}

#endif
