#ifndef IBATCTL_PEERS_H
#define IBATCTL_PEERS_H

#include "device.h"
#include "record.h"

/* The caller frees them. */
IBAT_NEIGHBOUR *peers_list_neighbours(size_t *count);

/* Adds a path's fields but for its GIDs and P_Key, by ib_acme's names; null unless known. */
void peers_describe_path(struct record *record, const IBAT_PATH_RECORD *path, bool known,
                         bool in_table);

#endif
