#include "core/lru.h"

/* A quarter of the table is kept for new peers, so that each lasts until a client asks for it. */
enum {
    MOST_CACHED = IBAT_MAX_ENDPOINTS / 4 * 3
};

static uint32_t hash_of(uint32_t interface_id, const void *key)
{
    return hash_key(core.seed, interface_id, key, sizeof(IBAT_IP));
}

static struct entry *oldest(const struct list *list)
{
    return CONTAINER_OF(list->next, struct entry, recency);
}

void lru_init(struct lru *lru, size_t entry_size, void (*forget)(struct entry *entry))
{
    core_table_init(&lru->table);
    list_init(&lru->uncached);
    list_init(&lru->cached);
    lru->cached_count = 0;
    lru->entry_size = entry_size;
    lru->forget = forget;
}

void lru_clear(struct lru *lru)
{
    LIST_FOR_EACH (link, &lru->uncached)
        lru_remove(lru, CONTAINER_OF(link, struct entry, recency));
    LIST_FOR_EACH (link, &lru->cached)
        lru_remove(lru, CONTAINER_OF(link, struct entry, recency));
}

static struct entry *first_match(struct table_node *node, uint32_t hash, uint32_t interface_id,
                                 const void *key)
{
    for (; node; node = node->next) {
        struct entry *entry = CONTAINER_OF(node, struct entry, node);

        if (node->hash == hash && entry->interface_id == interface_id &&
            bytes_equal(&entry->key, key, sizeof(entry->key)))
            return entry;
    }
    return NULL;
}

void *lru_find(const struct lru *lru, uint32_t interface_id, const void *key)
{
    uint32_t hash = hash_of(interface_id, key);

    return first_match(*table_chain(&lru->table, hash), hash, interface_id, key);
}

void *lru_find_next(const struct entry *entry)
{
    return first_match(entry->node.next, entry->node.hash, entry->interface_id, &entry->key);
}

void *lru_add(struct lru *lru, uint32_t interface_id, const void *key)
{
    struct entry *entry = core_allocate(lru->entry_size);

    if (!entry)
        return NULL;
    if (lru->table.count == IBAT_MAX_ENDPOINTS) {
        lru_remove(lru, oldest(lru->cached_count > MOST_CACHED ? &lru->cached : &lru->uncached));
        core.statistics.Evictions++;
    }
    entry->interface_id = interface_id;
    memcpy(&entry->key, key, sizeof(entry->key));
    table_insert(&lru->table, &entry->node, hash_of(interface_id, key));
    list_append(&lru->uncached, &entry->recency);
    core.statistics.Bytes += lru->entry_size;
    return entry;
}

void lru_remove(struct lru *lru, struct entry *entry)
{
    lru->forget(entry);
    lru->cached_count -= entry->is_cached;
    table_remove(&lru->table, &entry->node);
    list_remove(&entry->recency);
    core.statistics.Bytes -= lru->entry_size;
    seam_free(entry);
}

void lru_mark_heard(struct lru *lru, struct entry *entry)
{
    list_move_to_end(entry->is_cached ? &lru->cached : &lru->uncached, &entry->recency);
}

void lru_mark_cached(struct lru *lru, struct entry *entry)
{
    lru->cached_count += !entry->is_cached;
    entry->is_cached = true;
    list_move_to_end(&lru->cached, &entry->recency);
}

void lru_purge(struct lru *lru, bool (*test)(const struct entry *entry))
{
    bool more = true;

    for (uint32_t bucket = 0; more; bucket++) {
        struct table_node *next;

        seam_lock();
        for (struct table_node *node = *table_bucket(&lru->table, bucket); node; node = next) {
            struct entry *entry = CONTAINER_OF(node, struct entry, node);

            next = node->next;
            if (test(entry))
                lru_remove(lru, entry);
        }
        more = bucket + 1 < lru->table.buckets;
        seam_unlock();
    }
}
