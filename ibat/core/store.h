/* A bounded table of facts that come from the network, keyed by interface and 16 bytes.
 *
 * At the limit the least recently heard entry goes, but entries that a client has been served are
 * kept apart, so that a flood of invented peers only displaces itself. */
#ifndef CORE_STORE_H
#define CORE_STORE_H

#include "core/state.h"

/* The first member of whatever a store holds. */
struct entry {
    struct table_node node;
    struct list recency;
    uint32_t interface_id;
    bool served; /* some process may have cached it, so its end is a change */
    union {
        IBAT_IP ip;
        IBAT_GID gid;
    } key;
};

struct store {
    struct table table;
    struct list heard, served; /* oldest first */
    uint32_t served_count;
    size_t entry_size;
    void (*forget)(struct entry *entry); /* told before an entry is freed */
};

void store_init(struct store *store, size_t entry_size, void (*forget)(struct entry *entry));
void store_destroy(struct store *store);

void *store_find(const struct store *store, uint32_t interface_id, const void *key);
/* The key must be new. Returns a zeroed entry, or NULL. */
void *store_add(struct store *store, uint32_t interface_id, const void *key);
void store_remove(struct store *store, struct entry *entry);

void store_mark_heard(struct store *store, struct entry *entry);
void store_mark_served(struct store *store, struct entry *entry);

/* Without the lock, which it takes for one bucket at a time: removes what the test picks. */
void store_purge(struct store *store, bool (*test)(const struct entry *entry));

#endif
