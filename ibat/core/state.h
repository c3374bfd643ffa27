/* What every part of the core shares. Unless its declaration says otherwise, a function of the core
 * is called with the spin lock held, and neither releases it nor calls out. */
#ifndef CORE_STATE_H
#define CORE_STATE_H

#include "base/address.h"
#include "base/list.h"
#include "base/table.h"
#include "core/seam.h"

struct core_state {
    bool running;
    bool has_work; /* the worker should be woken */
    uint64_t seed;
    IBAT_SETTINGS settings;
    IBAT_STATISTICS statistics;
};

extern struct core_state core;

/* Zeroed. Needs no lock. */
void *core_allocate(size_t size);

void core_table_init(struct table *table);
bool core_settings_are_valid(const IBAT_SETTINGS *settings);

/* Without the lock: completes the requests that are ready, and wakes the worker if it has work. */
void core_deliver(void);

/* Without the lock: frees what was learnt under ids that have since been retired, if any were. */
bool core_free_retired(void);

/* Without the lock, once the driver has stopped: frees the tables if no adapter is left. */
void core_release_if_unused(void);

/* Times are only ever subtracted, so the clock may wrap. */
static inline uint32_t time_until(uint32_t due, uint32_t now)
{
    return (int32_t)(due - now) > 0 ? due - now : 0;
}

static inline uint32_t time_sooner(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

#endif
