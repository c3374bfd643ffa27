#include "cache.h"

enum {
    SLOTS_PER_ENDPOINT = 8 /* for three keys: its MAC, its GID and its LID */
};

_Static_assert(sizeof(union cache_slot) == 64, "one cache line");

static uintptr_t shard_of(const struct ipoib_endpoint *endpoint)
{
    return endpoint->binding->by_gid.hash % CACHE_SHARDS;
}

static union cache_slot *choose_slot(const struct ipoib_cache *cache, union cache_slot *segment,
                                     uintptr_t hash)
{
    uintptr_t writes = 0;

    for (unsigned probe = 0; probe < CACHE_PROBES; probe++) {
        union cache_slot *slot = &segment[(hash + probe) % CACHE_SEGMENT];

        if (!slot->sequence || slot->generation != cache->generations[slot->shard])
            return slot;
        writes += slot->sequence / 2;
    }
    return &segment[(hash + writes % CACHE_PROBES) % CACHE_SEGMENT]; /* each in turn */
}

void cache_add(struct ipoib_endpoint *endpoint, const struct cache_answer *answer)
{
    struct ipoib_cache *cache = &endpoint->adapter->cache;
    uintptr_t hash = cache_hash(endpoint->adapter, answer, answer->mac.value >= CACHE_FOR_SENDING);
    union cache_slot *slot = cache_segment(cache, hash);

    if (!slot)
        return;
    slot = choose_slot(cache, slot, hash);
    endpoint->cached = true;
    STORE_RELEASE(slot->sequence, slot->sequence + 1);
    STORE_RELEASE(slot->shard, shard_of(endpoint));
    STORE_RELEASE(slot->generation, cache->generations[slot->shard]);
    for (size_t i = 0; i < CACHE_SENDER_WORDS; i++)
        STORE_RELEASE(slot->answer.endpoint.words[i], answer->endpoint.words[i]);
    for (size_t i = 0; i < CACHE_MAC_WORDS; i++)
        STORE_RELEASE(slot->answer.mac.words[i], answer->mac.words[i]);
    STORE_RELEASE(slot->answer.context, answer->context);
    STORE_RELEASE(slot->sequence, slot->sequence + 1);
}

static void next_generation(struct ipoib_cache *cache, uintptr_t shard)
{
    STORE_RELEASE(cache->generations[shard], cache->generations[shard] + 1);
}

/* Only an endpoint that is cached withdraws its shard, so a flood of invented peers empties
 * nothing. */
void cache_forget(struct ipoib_endpoint *endpoint)
{
    if (endpoint->cached)
        next_generation(&endpoint->adapter->cache, shard_of(endpoint));
    endpoint->cached = false;
}

void cache_forget_all(IPOIB_ADAPTER *adapter)
{
    for (uintptr_t shard = 0; shard < CACHE_SHARDS; shard++)
        next_generation(&adapter->cache, shard);
}

/* Segments are added one at a time, and come into use when their number has doubled. */
void cache_grow(IPOIB_ADAPTER *adapter)
{
    struct ipoib_cache *cache = &adapter->cache;
    uint32_t count = cache->segment_count;
    void *segment;

    if (count == CACHE_SEGMENTS ||
        count * CACHE_SEGMENT >= adapter->endpoint_count * SLOTS_PER_ENDPOINT)
        return;
    segment = ipoib_allocate(adapter->port, CACHE_SEGMENT * sizeof(union cache_slot));
    if (!segment)
        return;
    STORE_RELEASE(cache->segments[count], (uintptr_t)segment);
    cache->segment_count++;
    if (count & (count + 1))
        return;
    STORE_RELEASE(cache->mask, (uintptr_t)cache->segment_count * CACHE_SEGMENT - 1);
    cache_forget_all(adapter);
}

void cache_free(IPOIB_ADAPTER *adapter)
{
    for (uint32_t i = 0; i < adapter->cache.segment_count; i++) {
        ipoib_lock(adapter->port);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): every shared word has one type */
        ipoib_free(adapter->port, (void *)adapter->cache.segments[i]);
        ipoib_unlock(adapter->port);
    }
}
