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
    GUARDED bool has_retired_ids;         /* what was learnt under them waits to be freed */
    GUARDED uint64_t generation;          /* counts changes */
    GUARDED uint64_t topology_generation; /* of the last that concerned ports or settings */
    GUARDED uint64_t refuse_until;        /* no adapter may register before this uptime */
    uint64_t seed;
    GUARDED IBAT_SETTINGS settings;
    GUARDED IBAT_STATISTICS statistics;
};

extern struct core_state core;

/* Zeroed. */
void *core_allocate(size_t size);

/* The table lasts until core_tables_destroy, by which time it must be empty. */
void core_table_init(struct table *table);
void core_tables_destroy(void);

/* Lets go of the lock for a moment, so that no hold of it is more than a fixed amount of work. */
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

/* ---- store.c: a bounded table of facts that come from the network, keyed by interface and 16
 * bytes.
 *
 * At the limit the least recently heard entry goes, but entries that a client has been served are
 * kept apart, so that a flood of invented peers only displaces itself. */

/* The first member of whatever a store holds. */
struct entry {
    struct table_node node;
    struct list recency;
    uint32_t interface_id;
    bool served; /* some process may have cached it, so its end is a change */
    union {
        IBAT_IP ip;
        IBAT_GID gid;
        uint8_t mac[IBAT_MAC_LEN]; /* and then zeros */
    } key;
};

struct store {
    struct table table;
    struct list heard, served; /* oldest first */
    uint32_t served_count;
    size_t entry_size;
    void (*forget)(struct entry *entry); /* told before an entry is freed */
};

LOCKED void store_init(struct store *store, size_t entry_size, void (*forget)(struct entry *entry));
LOCKED void store_clear(struct store *store);

LOCKED void *store_find(const struct store *store, uint32_t interface_id, const void *key);
/* Another entry with the same key, or NULL. From store_find on, this visits them all. */
LOCKED void *store_find_next(const struct entry *entry);
/* Returns a zeroed entry, or NULL. Only a few may have one key. */
LOCKED void *store_add(struct store *store, uint32_t interface_id, const void *key);
LOCKED void store_remove(struct store *store, struct entry *entry);

LOCKED void store_mark_heard(struct store *store, struct entry *entry);
LOCKED void store_mark_served(struct store *store, struct entry *entry);

/* Removes what the test picks, taking the lock for one bucket at a time. */
UNLOCKED void store_purge(struct store *store, bool (*test)(const struct entry *entry));

#endif
