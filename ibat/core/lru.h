/* A bounded table of what is learnt from the network, keyed by an interface id and 16 bytes.
 *
 * At the limit the least recently heard entry is evicted. Entries that a client may have cached are
 * on a list of their own, so that a flood of invented peers evicts only its own entries. */
#ifndef CORE_LRU_H
#define CORE_LRU_H

#include "core/state.h"

/* The first member of whatever such a table holds. */
struct entry {
    struct table_node node;
    struct list recency;
    uint32_t interface_id;
    bool is_cached; /* a client has been given it, and so must be told when it ends */
    union {
        IBAT_IP ip;
        IBAT_GID gid;
        uint8_t mac[IBAT_MAC_LEN]; /* and then zeros */
    } key;
};

struct lru {
    struct table table;
    struct list uncached, cached; /* oldest first */
    uint32_t cached_count;
    size_t entry_size;
    void (*forget)(struct entry *entry); /* called before an entry is freed */
};

LOCKED void lru_init(struct lru *lru, size_t entry_size, void (*forget)(struct entry *entry));
LOCKED void lru_clear(struct lru *lru);

LOCKED void *lru_find(const struct lru *lru, uint32_t interface_id, const void *key);
/* Another entry with the same key, or NULL. From lru_find on, this visits them all. */
LOCKED void *lru_find_next(const struct entry *entry);
/* Returns a zeroed entry, or NULL. Only a few may have one key. */
LOCKED void *lru_add(struct lru *lru, uint32_t interface_id, const void *key);
LOCKED void lru_remove(struct lru *lru, struct entry *entry);

LOCKED void lru_mark_heard(struct lru *lru, struct entry *entry);
LOCKED void lru_mark_cached(struct lru *lru, struct entry *entry);

/* Removes what the test picks, taking the lock for one bucket at a time. */
UNLOCKED void lru_purge(struct lru *lru, bool (*test)(const struct entry *entry));

#endif
