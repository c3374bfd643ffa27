#include "dll/cache/cache.h"

#include <stdlib.h>

#include "base/table.h"

#define STORE(object, value) atomic_store_explicit(object, value, memory_order_release)

enum {
    SLAB_ENTRIES = CACHE_SLAB_ENTRIES,
    FIRST_INDEX_BITS = 6,
    BY_NEXT_HOP = 0,
    BY_GID_OF_PEER = 1
};

_Static_assert(sizeof(struct cache_entry) == 2 * CACHE_LINE &&
                   offsetof(struct cache_entry, near_words) + CACHE_GIDS == CACHE_LINE,
               "layout");

static struct cache_slab *slab_at(const struct cache *cache, size_t position)
{
    char *memory = cache->slabs[position / SLAB_ENTRIES];

    return (struct cache_slab *)(memory + (-(uintptr_t)memory & (_Alignof(struct cache_slab) - 1)));
}

static struct cache_entry *entry_at(const struct cache *cache, size_t position)
{
    return &slab_at(cache, position)->entries[position % SLAB_ENTRIES];
}

static size_t position_of(struct cache_entry *entry)
{
    return cache_slab_of(entry)->first_position + cache_place(entry);
}

static uint8_t *state_of(struct cache_entry *entry)
{
    return &cache_slab_of(entry)->state[cache_place(entry)];
}

static union cache_key key_of(struct cache_entry *entry)
{
    union cache_key key;

    for (size_t i = 0; i < CACHE_KEY_WORDS; i++)
        key.words[i] = CACHE_LOAD(&entry->key[i]);
    return key;
}

static struct answer answer_of(struct cache_entry *entry)
{
    union cache_answer copy;

    for (size_t i = 0; i < CACHE_ANSWER_WORDS; i++)
        copy.words[i] = CACHE_LOAD(cache_word(entry, i));
    return copy.answer;
}

/* ---- By key, for readers too ---- */

/* The pointer to the key's entry, or the null one at the end of its chain. */
static _Atomic(struct cache_entry *) *link_to(struct cache_index *index, const union cache_key *key)
{
    _Atomic(struct cache_entry *) *link = &index->buckets[cache_bucket_of(index, key)];

    while (CACHE_LOAD(link) && !cache_entry_has_key(CACHE_LOAD(link), key))
        link = &CACHE_LOAD(link)->next;
    return link;
}

static struct cache_entry *find(struct cache *cache, const struct key *key)
{
    struct cache_index *index = CACHE_LOAD(&cache->index);

    return index ? CACHE_LOAD(link_to(index, &(union cache_key){*key})) : NULL;
}

static void link_by_key(struct cache_index *index, struct cache_entry *entry)
{
    union cache_key key = key_of(entry);

    STORE(&entry->next, NULL);
    STORE(link_to(index, &key), entry);
}

/* ---- By the subject of a change. A link's number is 0 for none, and else counts from 1 through
 * the two links of each entry in turn. ---- */

static struct cache_link *link_at(const struct cache *cache, uint32_t number)
{
    size_t position = (number - 1) / 2;

    return &slab_at(cache, position)->links[position % SLAB_ENTRIES][(number - 1) % 2];
}

static uint32_t *chain_of(struct cache_index *index, uint32_t interface_id, const void *subject)
{
    size_t size = (size_t)1 << (64 - index->shift);

    return (uint32_t *)&index->buckets[size] +
           hash_key(0, interface_id, subject, sizeof(IBAT_IP)) % size;
}

static void set_subjects(struct cache *cache, struct cache_index *index, struct cache_entry *entry,
                         bool is_linked)
{
    struct answer answer = answer_of(entry);
    const void *subjects[] = {
        [BY_NEXT_HOP] = &answer.next_hop, [BY_GID_OF_PEER] = &answer.destination_gid};

    for (uint32_t i = 0; i < 2; i++) {
        uint32_t number = (uint32_t)position_of(entry) * 2 + i + 1;
        uint32_t *head = chain_of(index, answer.interface_id, subjects[i]);
        struct cache_link *link = link_at(cache, number);

        if (is_linked)
            *link = (struct cache_link){.next = *head};
        *(link->previous ? &link_at(cache, link->previous)->next : head) =
            is_linked ? number : link->next;
        if (link->next)
            link_at(cache, link->next)->previous = is_linked ? number : link->previous;
    }
}

static void outdate(struct cache_entry *entry)
{
    STORE(&entry->lifetime, 0);
    *state_of(entry) = *state_of(entry) ? CACHE_OUTDATED : CACHE_ABSENT;
}

void cache_expire(struct cache *cache, const IBAT_CHANGE *change)
{
    struct cache_index *index = CACHE_LOAD(&cache->index);

    if (!index || !change_is_of_peer(change)) {
        for (size_t i = 0; i < cache->allocated; i++)
            outdate(entry_at(cache, i));
        return;
    }
    for (uint32_t number = *chain_of(index, change->InterfaceId, &change->Subject); number;
         number = link_at(cache, number)->next) {
        struct cache_entry *entry = entry_at(cache, (number - 1) / 2);
        struct answer answer = answer_of(entry);

        if (answer_is_outdated_by(&answer, change))
            outdate(entry);
    }
}

/* ---- Storing ---- */

/* Keeps the buckets at most three quarters full, memory permitting. */
static struct cache_index *index_with_room(struct cache *cache)
{
    struct cache_index *old = CACHE_LOAD(&cache->index);
    unsigned bits = old ? 64 - old->shift + 1 : FIRST_INDEX_BITS;
    size_t size = (size_t)1 << bits;
    struct cache_index *index;

    if (old && cache->filled < size / 8 * 3)
        return old;
    index = calloc(1, sizeof(*index) + size * (sizeof(index->buckets[0]) + sizeof(uint32_t)));
    if (!index)
        return old;
    index->older = old;
    index->shift = 64 - bits;
    for (size_t i = 0; i < cache->allocated; i++) {
        if (*state_of(entry_at(cache, i))) {
            link_by_key(index, entry_at(cache, i));
            set_subjects(cache, index, entry_at(cache, i), true);
        }
    }
    STORE(&cache->index, index);
    return index;
}

void cache_remove(struct cache *cache, const struct key *key)
{
    struct cache_index *index = CACHE_LOAD(&cache->index);
    struct cache_entry *entry = find(cache, key);

    if (!entry)
        return;
    STORE(&entry->lifetime, 0);
    STORE(link_to(index, &(union cache_key){*key}), CACHE_LOAD(&entry->next));
    STORE(&entry->next, cache->unused);
    set_subjects(cache, index, entry, false);
    *state_of(entry) = CACHE_ABSENT;
    cache->unused = entry;
    cache->filled--;
}

static struct cache_entry *new_entry(struct cache *cache)
{
    size_t position = cache->allocated, place = position % SLAB_ENTRIES;
    char **slab = &cache->slabs[position / SLAB_ENTRIES];

    if (!place)
        *slab = calloc(1, sizeof(struct cache_slab) + _Alignof(struct cache_slab));
    if (!*slab)
        return NULL;
    slab_at(cache, position)->first_position = position - place;
    STORE(&entry_at(cache, position)->place, (uint8_t)place);
    return entry_at(cache, cache->allocated++);
}

static struct cache_entry *take_entry(struct cache *cache)
{
    struct cache_entry *entry;

    if (!cache->unused && cache->allocated == CACHE_CAPACITY) {
        union cache_key victim = key_of(entry_at(cache, cache->next_victim++ % CACHE_CAPACITY));

        cache_remove(cache, &victim.key);
    }
    entry = cache->unused;
    if (!entry)
        return new_entry(cache);
    cache->unused = CACHE_LOAD(&entry->next);
    return entry;
}

static void write_entry(struct cache_entry *entry, const struct key *key,
                        const struct answer *answer, uint32_t now, uint32_t lifetime)
{
    const union cache_key key_words = {*key};
    const union cache_answer answer_words = {*answer};
    uint32_t source = (uint32_t)(key_words.quads[1] >> 32);
    uint32_t destination = (uint32_t)(key_words.quads[3] >> 32);
    bool is_v4 = !memcmp(key, (union cache_key[]){cache_key_v4(source, destination)}, sizeof(*key));

    STORE(&entry->sequence, CACHE_LOAD(&entry->sequence) + 1);
    for (size_t i = 0; i < CACHE_KEY_WORDS; i++)
        STORE(&entry->key[i], key_words.words[i]);
    for (size_t i = 0; i < CACHE_ANSWER_WORDS; i++)
        STORE(cache_word(entry, i), answer_words.words[i]);
    STORE(&entry->v4_source, is_v4 ? source : 0);
    STORE(&entry->v4_destination, is_v4 ? destination : 0);
    STORE(&entry->pkey, answer->pkey);
    STORE(&entry->place, (uint8_t)(cache_place(entry) | (answer->has_path ? CACHE_HAS_PATH : 0)));
    STORE(&entry->stamp, now);
    STORE(&entry->lifetime, lifetime);
    STORE(&entry->sequence, CACHE_LOAD(&entry->sequence) + 1);
}

bool cache_store(struct cache *cache, const struct key *key, const struct answer *answer,
                 uint32_t now, uint32_t lifetime, bool is_use)
{
    struct cache_index *index = index_with_room(cache);
    struct cache_entry *entry = find(cache, key);
    bool is_new = !entry, is_outdated = lifetime == CACHE_OUTDATED_LIFE, has_new_subjects = true;

    if (entry) {
        struct answer old = answer_of(entry);

        has_new_subjects = old.interface_id != answer->interface_id ||
                           !ip_equal(&old.next_hop, &answer->next_hop) ||
                           !gid_equal(&old.destination_gid, &answer->destination_gid);
        if (has_new_subjects)
            set_subjects(cache, index, entry, false);
    } else if (!index || !(entry = take_entry(cache))) {
        return false;
    }
    write_entry(entry, key, answer, now, is_outdated ? 0 : lifetime);
    *state_of(entry) = is_outdated ? CACHE_OUTDATED : CACHE_STANDING;
    if (has_new_subjects)
        set_subjects(cache, index, entry, true);
    if (is_use || is_new)
        STORE(&entry->was_used, true);
    if (is_new) {
        link_by_key(index, entry);
        cache->filled++;
    }
    return true;
}

enum cache_state cache_peek(struct cache *cache, const struct key *key, struct answer *answer)
{
    struct cache_entry *entry = find(cache, key);

    if (!entry)
        return CACHE_ABSENT;
    *answer = answer_of(entry);
    return *state_of(entry);
}

/* One that has expired loses its lifetime, or it would look young again once the ticks wrap. */
static uint32_t time_left(struct cache_entry *entry, uint32_t now)
{
    uint32_t age = now - CACHE_LOAD(&entry->stamp), lifetime = CACHE_LOAD(&entry->lifetime);

    if (age < lifetime)
        return lifetime - age;
    STORE(&entry->lifetime, 0);
    return 0;
}

bool cache_walk_on(struct cache *cache, struct cache_walk *walk)
{
    if (!walk->cursor)
        walk->end = cache->allocated;
    while (walk->cursor < walk->end) {
        struct cache_entry *entry = entry_at(cache, walk->cursor++);
        uint32_t *used_at = &cache_slab_of(entry)->used_at[cache_place(entry)];
        uint32_t left = time_left(entry, walk->now);

        if (!*state_of(entry))
            continue;
        if (CACHE_LOAD(&entry->was_used)) {
            STORE(&entry->was_used, false);
            *used_at = walk->now;
        }
        walk->unused = walk->now - *used_at;
        walk->saw_use |= walk->unused < walk->idle;
        if (walk->unused < walk->idle && left < walk->margin) {
            walk->key = key_of(entry).key;
            walk->has_path = CACHE_LOAD(&entry->place) & CACHE_HAS_PATH;
            return true;
        }
    }
    return false;
}
