/* The process's answers. Readers take no lock, and write only to mark an entry as used; writers
 * exclude each other by a lock of their own.
 *
 * Entries and bucket arrays are never freed, so a reader may follow any pointer that it finds. Each
 * entry has a sequence number, odd during a write. A reader that meets a writer, or is led astray
 * by one, simply misses. Times are ticks, in milliseconds. No system header is needed. */
#ifndef CACHE_CACHE_H
#define CACHE_CACHE_H

#include <stdatomic.h>

#include "base/answer.h"

#define WORDS(bytes) ((bytes) / sizeof(uintptr_t))

enum {
    CACHE_CAPACITY = 262144,
    CACHE_LONGEST_WALK = 32,
    CACHE_LINE = 64,
    CACHE_KEY_WORDS = WORDS(sizeof(struct key)),
    CACHE_ANSWER_WORDS = WORDS(sizeof(struct answer)),
    CACHE_SLAB_ENTRIES = 64,
    /* A reader takes the first so many bytes of an answer, or all of it, and its P_Key. */
    CACHE_GIDS = offsetof(struct answer, path_tail),
    CACHE_PATH = offsetof(struct answer, pkey),
    CACHE_NEAR_WORDS = WORDS(CACHE_PATH)
};

/* One line of the processor's cache holds all that IbatResolve reads for IPv4, and the next all
 * that the other short calls do. The rest of the answer lies further on in the entry's slab. */
struct cache_entry {
    _Alignas(2 * CACHE_LINE) _Atomic(struct cache_entry *) next;
    _Atomic uint32_t sequence;
    _Atomic uint32_t stamp;    /* when it was stored */
    _Atomic uint32_t lifetime; /* from the stamp; 0 once a change has outdated it */
    _Atomic uint16_t pkey;
    _Atomic uint8_t place;                      /* its number in the slab, and CACHE_HAS_PATH */
    _Atomic bool was_used;                      /* since the last walk */
    _Atomic uint32_t v4_source, v4_destination; /* or 0, if the key holds more than these */
    _Alignas(16) _Atomic uintptr_t near_words[CACHE_NEAR_WORDS];
    _Atomic uintptr_t key[CACHE_KEY_WORDS];
};

#define CACHE_HAS_PATH 0x80

struct cache_slab {
    struct cache_entry entries[CACHE_SLAB_ENTRIES];
    _Atomic uintptr_t far_words[CACHE_SLAB_ENTRIES][CACHE_ANSWER_WORDS - CACHE_NEAR_WORDS];
    /* The writers' own. */
    size_t first_position;                /* of its entries, among all */
    uint32_t used_at[CACHE_SLAB_ENTRIES]; /* when a walk last found it marked */
    uint8_t state[CACHE_SLAB_ENTRIES];    /* enum cache_state */
    /* Chains through which a change finds the answers with its next hop, and with its GID. */
    struct cache_link {
        uint32_t next, previous;
    } links[CACHE_SLAB_ENTRIES][2];
};

struct cache_index {
    const struct cache_index *older; /* readers may still be in it */
    unsigned shift;
    _Atomic(struct cache_entry *) buckets[]; /* and after them as many heads of those chains */
};

union cache_key {
    struct key key;
    uintptr_t words[CACHE_KEY_WORDS];
    uint64_t quads[sizeof(struct key) / sizeof(uint64_t)];
};

/* Sixteen bytes of an answer, which one instruction moves. */
typedef uint32_t cache_chunk __attribute__((vector_size(16), aligned(4), may_alias));

union cache_answer {
    struct answer answer;
    cache_chunk chunks[sizeof(struct answer) / sizeof(cache_chunk)];
    uintptr_t words[CACHE_ANSWER_WORDS];
};

/* Starts zeroed. */
struct cache {
    _Atomic(struct cache_index *) index; /* NULL until the first store */
    /* The writers' own. */
    size_t allocated, filled, next_victim;
    struct cache_entry *unused;                       /* removed, and linked by next */
    char *slabs[CACHE_CAPACITY / CACHE_SLAB_ENTRIES]; /* as allocated, which is not as aligned */
};

#define CACHE_INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), true)
#define CACHE_LOAD(object) atomic_load_explicit(object, memory_order_acquire)

/* Addresses differ in their last bytes, which are the high bits of a word, and a product carries
 * differences only upwards. So the bytes are reversed first. For IPv4 one product is left. */
CACHE_INLINE size_t cache_bucket_of(const struct cache_index *index, const union cache_key *key)
{
    const uint64_t *quads = key->quads;
    uint64_t hosts = __builtin_bswap64(quads[3] + (quads[1] >> 32));
    uint64_t rest = (quads[0] + quads[4]) * 0xc2b2ae3d27d4eb4fU + quads[2] * 0xd6e8feb86659fd93U;

    return (size_t)((hosts + (rest ^ rest >> 32)) * 0x9e3779b97f4a7c15U >> index->shift);
}

CACHE_INLINE bool cache_entry_has_key(struct cache_entry *entry, const union cache_key *key)
{
#pragma GCC unroll 10
    for (size_t i = 0; i < CACHE_KEY_WORDS; i++) {
        if (!LIKELY(CACHE_LOAD(&entry->key[i]) == key->words[i]))
            return false;
    }
    return true;
}

CACHE_INLINE size_t cache_place(struct cache_entry *entry)
{
    return CACHE_LOAD(&entry->place) % CACHE_SLAB_ENTRIES;
}

CACHE_INLINE struct cache_slab *cache_slab_of(struct cache_entry *entry)
{
    return (struct cache_slab *)(entry - cache_place(entry));
}

CACHE_INLINE _Atomic uintptr_t *cache_word(struct cache_entry *entry, size_t word)
{
    if (word < CACHE_NEAR_WORDS)
        return &entry->near_words[word];
    return &cache_slab_of(entry)->far_words[cache_place(entry)][word - CACHE_NEAR_WORDS];
}

/* A copy that races a writer is thrown away, but C has no way to say so of a wide load. So under
 * ThreadSanitizer the same bytes are read as atomic words. */
CACHE_INLINE void cache_copy(struct cache_entry *entry, union cache_answer *out, size_t bytes)
{
#ifdef __SANITIZE_THREAD__
    for (size_t i = 0; i < WORDS(bytes); i++)
        out->words[i] = CACHE_LOAD(cache_word(entry, i));
#else
#pragma GCC unroll 4
    for (size_t i = 0; i * sizeof(cache_chunk) < (bytes < CACHE_PATH ? bytes : CACHE_PATH); i++)
        out->chunks[i] = ((const cache_chunk *)entry->near_words)[i];
    if (bytes > CACHE_PATH)
        memcpy((char *)out + CACHE_PATH, (void *)cache_word(entry, CACHE_NEAR_WORDS),
               sizeof(out->answer) - CACHE_PATH);
    atomic_thread_fence(memory_order_acquire);
#endif
}

/* The key of a plain IPv4 pair. */
CACHE_INLINE union cache_key cache_key_v4(uint32_t source, uint32_t destination)
{
    return (union cache_key){
        .quads = {0, ip_from_v4(&source).Halves[1], 0, ip_from_v4(&destination).Halves[1]}};
}

CACHE_INLINE bool cache_entry_has_pair(struct cache_entry *entry, const union cache_key *key)
{
    return LIKELY(CACHE_LOAD(&entry->v4_destination) == key->quads[3] >> 32) &&
           LIKELY(CACHE_LOAD(&entry->v4_source) == key->quads[1] >> 32);
}

/* Copies the first bytes of a fresh answer; with CACHE_PATH, only of one that has a path. is_v4
 * promises a key from cache_key_v4 whose destination is not 0. On a miss, the outputs are left in
 * any state. */
CACHE_INLINE bool cache_read(const struct cache *cache, const union cache_key *key, bool is_v4,
                             uint32_t now, union cache_answer *out, size_t bytes, uint16_t *pkey)
{
    struct cache_index *index = CACHE_LOAD(&cache->index);
    struct cache_entry *entry =
        LIKELY(index) ? CACHE_LOAD(&index->buckets[cache_bucket_of(index, key)]) : NULL;

    for (unsigned walked = 0; LIKELY(entry) && walked < CACHE_LONGEST_WALK; walked++) {
        uint32_t sequence = CACHE_LOAD(&entry->sequence);

        if (LIKELY(is_v4 ? cache_entry_has_pair(entry, key) : cache_entry_has_key(entry, key))) {
            if (!LIKELY(atomic_load_explicit(&entry->was_used, memory_order_relaxed)))
                atomic_store_explicit(&entry->was_used, true, memory_order_relaxed);
            if (!LIKELY(now - CACHE_LOAD(&entry->stamp) < CACHE_LOAD(&entry->lifetime)) ||
                (bytes == CACHE_PATH && !LIKELY(CACHE_LOAD(&entry->place) & CACHE_HAS_PATH)))
                return false;
            *pkey = CACHE_LOAD(&entry->pkey);
            cache_copy(entry, out, bytes);
            return LIKELY(CACHE_LOAD(&entry->sequence) == (sequence & ~1U));
        }
        entry = CACHE_LOAD(&entry->next);
    }
    return false;
}

/* ---- For writers ---- */

enum cache_state {
    CACHE_ABSENT,
    CACHE_STANDING, /* though it may have expired */
    CACHE_OUTDATED  /* by a change */
};

#define CACHE_OUTDATED_LIFE UINT32_MAX /* as a lifetime: a change has outdated it already */

/* Returns false without memory. At capacity, entries make room in turn. */
bool cache_store(struct cache *cache, const struct key *key, const struct answer *answer,
                 uint32_t now, uint32_t lifetime, bool is_use);
void cache_remove(struct cache *cache, const struct key *key);
/* Gives the answer, however old, unless there is none. */
enum cache_state cache_peek(struct cache *cache, const struct key *key, struct answer *answer);

/* Ends the lifetime of what the change outdates. The keys stay, so that they can be renewed. */
void cache_expire(struct cache *cache, const IBAT_CHANGE *change);

/* A walk through the cache for the answers that are due for renewal. */
struct cache_walk {
    uint32_t now;
    uint32_t margin;    /* an answer is due when it has less time left than this, */
    uint32_t idle;      /* unless it has not been used for this long */
    size_t cursor, end; /* start at 0. Entries that are added later wait for the next walk */
    bool saw_use;       /* out: some answer is not idle */
    /* Out, of the answer found: */
    struct key key;
    bool has_path;
    uint32_t unused;
};

bool cache_walk_on(struct cache *cache, struct cache_walk *walk);

#endif
