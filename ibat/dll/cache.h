/* The process's answers. Readers take no lock and write nothing; writers exclude each other by a
 * lock of their own.
 *
 * Entries and bucket arrays are never freed, so a reader may follow any pointer that it finds. Each
 * entry has a sequence number, odd during a write. A reader that meets a writer, or is led astray
 * by one, simply misses. No system header is needed. */
#ifndef DLL_CACHE_H
#define DLL_CACHE_H

#include <stdatomic.h>

#include "dll/answer.h"

enum {
    CACHE_CAPACITY = 262144,
    CACHE_LONGEST_WALK = 32,
    CACHE_KEY_WORDS = sizeof(struct key) / sizeof(uintptr_t),
    CACHE_ANSWER_WORDS = sizeof(struct answer) / sizeof(uintptr_t),
    /* The GIDs and the P_Key. */
    CACHE_SHORT_WORDS = offsetof(struct answer, pkey) / sizeof(uintptr_t) + 1
};

struct cache_entry {
    _Atomic(struct cache_entry *) next;
    _Atomic uint32_t sequence;
    _Atomic uint32_t stamp;    /* the tick at which its oldest ingredient was read */
    _Atomic uint32_t lifetime; /* 0 once a change has outdated it */
    bool in_use;
    _Atomic uintptr_t key[CACHE_KEY_WORDS];
    _Atomic uintptr_t answer[CACHE_ANSWER_WORDS];
};

struct cache_index {
    const struct cache_index *older; /* readers may still be in it */
    unsigned shift;
    _Atomic(struct cache_entry *) buckets[];
};

union cache_key {
    struct key key;
    uintptr_t words[CACHE_KEY_WORDS];
    uint64_t quads[sizeof(struct key) / sizeof(uint64_t)];
};

union cache_answer {
    struct answer answer;
    uintptr_t words[CACHE_ANSWER_WORDS];
};

extern _Atomic(struct cache_index *) cache_index; /* NULL until the first store */

#define CACHE_INLINE static inline __attribute__((always_inline))
#define CACHE_LOAD(object) atomic_load_explicit(object, memory_order_acquire)

/* Addresses differ in their last bytes, which are the high bits of a word, and a product carries
 * differences only upwards. So the bytes are reversed first. */
CACHE_INLINE size_t cache_bucket_of(const struct cache_index *index, const union cache_key *key)
{
    const uint64_t *quads = key->quads;
    uint64_t source = quads[0] + __builtin_bswap64(quads[1]) + quads[4];
    uint64_t destination = quads[2] * 0xd6e8feb86659fd93U + __builtin_bswap64(quads[3]);

    return (size_t)((source * 0xc2b2ae3d27d4eb4fU + destination * 0x9e3779b97f4a7c15U) >>
                    index->shift);
}

CACHE_INLINE bool cache_entry_has_key(struct cache_entry *entry, const union cache_key *key)
{
    uintptr_t difference = 0;

#pragma GCC unroll 10
    for (size_t i = 0; i < CACHE_KEY_WORDS; i++)
        difference |= CACHE_LOAD(&entry->key[i]) ^ key->words[i];
    return !difference;
}

/* Copies the first words of a fresh answer. On a miss, *out is left in any state. */
CACHE_INLINE bool cache_read(const union cache_key *key, uint32_t now, union cache_answer *out,
                             size_t words)
{
    struct cache_index *index = CACHE_LOAD(&cache_index);
    struct cache_entry *entry =
        index ? CACHE_LOAD(&index->buckets[cache_bucket_of(index, key)]) : NULL;

    for (unsigned walked = 0; entry && walked < CACHE_LONGEST_WALK; walked++) {
        uint32_t sequence = CACHE_LOAD(&entry->sequence);

        if (cache_entry_has_key(entry, key)) {
#pragma GCC unroll 36
            for (size_t i = 0; i < words; i++)
                out->words[i] = CACHE_LOAD(&entry->answer[i]);
            return now - CACHE_LOAD(&entry->stamp) < CACHE_LOAD(&entry->lifetime) &&
                   CACHE_LOAD(&entry->sequence) == (sequence & ~1U);
        }
        entry = CACHE_LOAD(&entry->next);
    }
    return false;
}

/* ---- For writers ---- */

/* Without memory the answer is just not kept. At capacity, entries make room in turn. */
void cache_store(const struct key *key, const struct answer *answer, uint32_t stamp,
                 uint32_t lifetime);
void cache_remove(const struct key *key);

/* Ends the lifetime of what the changes outdate. The keys stay, so a sweep can renew them. */
void cache_apply(const IBAT_CHANGE *changes, size_t count);

bool cache_is_expired(const struct key *key, uint32_t now);

/* Finds the next expired entry from *cursor, which starts at 0. */
bool cache_next_expired(size_t *cursor, uint32_t now, struct key *key, bool *had_path);

#endif
