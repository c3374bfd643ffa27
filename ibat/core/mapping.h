/* The administrator's static IP -> GID mappings. */
#ifndef CORE_MAPPING_H
#define CORE_MAPPING_H

#include "core/state.h"

/* Without the lock, at PASSIVE_LEVEL. Each does all or nothing. A count of 0 removes all. */
enum core_status mapping_add(const IBAT_MAPPING *mappings, uint32_t count);
enum core_status mapping_remove(const IBAT_IP *addresses, uint32_t count);

bool mapping_find(const IBAT_IP *address, IBAT_GID *gid);

/* For a walk from slot 0: NULL past the last, and a zero address in one that is empty. */
const IBAT_MAPPING *mapping_at(uint64_t slot);

#endif
