/* What ibat.sys has learnt or been told. Without it, the lists are empty. */
#ifndef IBATCTL_PEERS_H
#define IBATCTL_PEERS_H

#include "system/device.h"
#include "system/machine.h"
#include "output/record.h"

/* The caller frees them. */
IBAT_NEIGHBOUR *peers_list_neighbours(size_t *count);
const IBAT_NEIGHBOUR *peers_find_neighbour(const IBAT_NEIGHBOUR *neighbours, size_t count,
                                           uint32_t interface_id, const IBAT_IP *ip);

/* Adds a path's fields but for its GIDs and P_Key, by ib_acme's names; null unless known. */
void peers_describe_path(struct record *record, const IBAT_INTERFACE *rdma,
                         const IBAT_PATH_RECORD *path, bool known, bool in_table);

struct counter {
    const char *key, *label;
    size_t offset;
    bool only_rises;
};

extern const struct counter counters[]; /* ends with a NULL key */

IBAT_STATISTICS peers_counters(void);
void peers_describe_counters(struct record *record);

static inline uint64_t counter_in(const IBAT_STATISTICS *statistics, const struct counter *counter)
{
    return *(const uint64_t *)((const char *)statistics + counter->offset);
}

#endif
