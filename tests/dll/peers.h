/* Invented peers whose answers can be checked on their own: every byte of one is the same. */
#ifndef DLL_TEST_PEERS_H
#define DLL_TEST_PEERS_H

#include "dll/cache/cache.h"

static struct cache cache;

static inline union cache_key key_of_peer(uint32_t peer)
{
    uint32_t source = swap32(0x0a000001), destination = swap32(0x0b000000 + peer);

    return (union cache_key){
        {.source = ip_from_v4(&source), .destination = ip_from_v4(&destination)}};
}

static inline struct answer answer_of_byte(uint8_t byte)
{
    struct answer answer;

    memset(&answer, byte, sizeof(answer));
    return answer;
}

static inline void store_peer(uint32_t peer, uint8_t byte, uint32_t stamp, uint32_t lifetime)
{
    union cache_key key = key_of_peer(peer);
    struct answer answer = answer_of_byte(byte);

    cache_store(&cache, &key.key, &answer, stamp, lifetime, true);
}

enum {
    MISS = -1,
    TORN = -2
};

/* The byte that the peer's answer is made of. */
static inline int read_peer(uint32_t peer, uint32_t now)
{
    union cache_key key = key_of_peer(peer);
    union cache_answer read;
    struct answer whole;
    uint16_t pkey;

    if (!cache_read(&cache, &key, peer % 2, now, &read, sizeof(struct answer), &pkey))
        return MISS;
    whole = answer_of_byte(read.answer.port_number);
    return memcmp(&whole, &read.answer, sizeof(whole)) || pkey != whole.pkey
               ? TORN
               : read.answer.port_number;
}

#endif
