/* What every part of the core shares. */
#ifndef CORE_STATE_H
#define CORE_STATE_H

#include "base/address.h"
#include "base/list.h"
#include "base/table.h"
#include "core/seam.h"

struct core_state {
    GUARDED bool running;
    GUARDED bool has_work;                /* the worker should be woken */
    GUARDED bool has_completions;         /* some request may be ready to complete */
    GUARDED bool has_releases;            /* some adapter may be owed a call of Release */
    GUARDED bool has_retired_ids;         /* entries with an old interface id wait to be freed */
    GUARDED uint64_t generation;          /* counts changes */
    GUARDED uint64_t topology_generation; /* of the last change to ports or settings */
    GUARDED uint64_t refuse_until;        /* no adapter may register before this uptime */
    uint64_t seed;                        /* of every hash */
    GUARDED IBAT_SETTINGS settings;
    GUARDED IBAT_STATISTICS statistics;
};

extern struct core_state core;

/* Zeroed. */
void *core_allocate(size_t size);

/* The table lasts until core_tables_destroy, by which time it must be empty. */
void core_table_init(struct table *table);
void core_tables_destroy(void);

/* Releases the spin lock for a moment, so that a long loop does not keep other processors out. */
static inline LOCKED void core_pause(void)
{
    seam_unlock();
    seam_lock();
}

static inline uint32_t time_until(uint32_t due, uint32_t now)
{
    return (int32_t)(due - now) > 0 ? due - now : 0;
}

static inline uint32_t time_sooner(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* ---- core.c, for the files that take calls from outside ---- */

/* Releases the lock, and wakes the worker if there is work for it. */
RELEASES_LOCK void core_unlock_and_wake(void);

/* Completes the requests that are ready, and then does the same. */
PASSIVE void core_deliver(void);

/* Once the driver has stopped: frees the tables if no adapter is left. */
PASSIVE void core_release_if_unused(void);

#endif
