/* The road that every entry point takes: the cache, then a round, then the engine. */
#ifndef DLL_RESOLVE_H
#define DLL_RESOLVE_H

#include "dll/cache.h"
#include "dll/lookup.h"
#include "dll/watch.h"

/* The warm path. It makes no system call, takes no lock and writes no shared memory. */
CACHE_INLINE bool resolve_from_cache(const union cache_key *key, uint32_t now,
                                     union cache_answer *answer, size_t bytes)
{
    return LIKELY(watch_is_quiet()) && cache_read(key, now, answer, bytes);
}

/* The same for a pending lookup, which it ends if the cache has all that is wanted. */
bool resolve_if_cached(struct lookup *lookup);

/* Ends each pending lookup, except that with IBAT_NO_WAIT some may stay pending. */
void resolve(struct lookup *lookups, size_t count, const IBAT_OPTIONS *options);

#endif
