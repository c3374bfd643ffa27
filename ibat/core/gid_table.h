/* Each port's GID table. */
#ifndef CORE_GID_TABLE_H
#define CORE_GID_TABLE_H

#include "core/interface.h"

enum core_status gid_table_set(const struct interface *interface, uint32_t index,
                               const IBAT_GID *gid, uint8_t type);

/* Empties the slots of an interface that has just left its port's list. */
void gid_table_leave(const struct interface *interface);

/* Counts the filled slots of every port, and writes them unless entries is NULL. */
uint32_t gid_table_list(IBAT_GID_ENTRY *entries);

#endif
