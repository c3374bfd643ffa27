/* IbatResolve and the path calls. Their warm path is the one that providers run for every
 * connection, so it is written for the compiler to keep it all in registers. */
#include "dll/api/arguments.h"

#define OUT_OF_LINE static __attribute__((noinline))

OUT_OF_LINE HRESULT resolve_cold(const void *source, const void *destination,
                                 const IBAT_OPTIONS *options, struct answer *answer)
{
    struct lookup lookup;
    struct key key;
    IBAT_REASON reason = key_read(source, destination, &key);

    lookup_init(&lookup, &key, options->Flags);
    lookup.reason = reason ? reason : lookup.reason;
    loop_resolve(&lookup, 1, &(IBAT_OPTIONS_QOS){.Options = *options});
    *answer = lookup.answer;
    return reason_status(lookup.reason);
}

/* Whole chunks, as they were read. Named fields would go through the stack. */
CACHE_INLINE HRESULT put_gids(const union cache_answer *cached, uint16_t cached_pkey,
                              IN6_ADDR *source_gid, IN6_ADDR *destination_gid, USHORT *pkey)
{
    cache_chunk destination = cached->chunks[0], source = cached->chunks[1];

    memcpy(destination_gid, &destination, sizeof(*destination_gid));
    memcpy(source_gid, &source, sizeof(*source_gid));
    *pkey = cached_pkey;
    return S_OK;
}

CACHE_INLINE HRESULT put_path(const union cache_answer *cached, IBAT_PATH_BLOB *path)
{
    cache_chunk destination = cached->chunks[0], source = cached->chunks[1];
    cache_chunk lids = cached->chunks[2], rest = cached->chunks[3];

    path->Record.ServiceId = 0;
    memcpy(&path->Record.DestinationGid, &destination, sizeof(destination));
    memcpy(&path->Record.SourceGid, &source, sizeof(source));
    memcpy(path->byte + PATH_TAIL_OFFSET, &lids, sizeof(lids));
    memcpy(path->byte + PATH_TAIL_OFFSET + sizeof(lids), &rest, sizeof(rest) / 2);
    return S_OK;
}

_Static_assert(offsetof(struct answer, source_gid) == 16 && CACHE_GIDS == 32 && CACHE_PATH == 56,
               "the chunks above");

/* Only valid keys are ever stored, so these have next to nothing to check. Addresses with a scope
 * id, and a pair of unlike families, are left to key_read. */
CACHE_INLINE bool read_v4(const void *source, const void *destination, uint32_t now,
                          union cache_answer *cached, size_t bytes, uint16_t *pkey)
{
    const SOCKADDR_IN *from = source, *to = destination;
    union cache_key key = cache_key_v4(from->sin_addr.s_addr, to->sin_addr.s_addr);

    return LIKELY(to->sin_addr.s_addr) && resolve_from_cache(&key, true, now, cached, bytes, pkey);
}

CACHE_INLINE bool read_v6(const void *source, const void *destination, uint32_t now,
                          union cache_answer *cached, size_t bytes, uint16_t *pkey)
{
    const SOCKADDR_IN6 *from = source, *to = destination;
    IBAT_IP from_ip = ip_from_v6(&from->sin6_addr), to_ip = ip_from_v6(&to->sin6_addr);
    union cache_key key = {
        .quads = {from_ip.Halves[0], from_ip.Halves[1], to_ip.Halves[0], to_ip.Halves[1]}};

    return !(from->sin6_scope_id | to->sin6_scope_id) &&
           resolve_from_cache(&key, false, now, cached, bytes, pkey);
}

CACHE_INLINE bool both_are(int family, const struct sockaddr *a, const struct sockaddr *b)
{
    return LIKELY(a->sa_family == family) && LIKELY(b->sa_family == family);
}

OUT_OF_LINE HRESULT resolve_gids_cold(const void *source, const void *destination,
                                      IN6_ADDR *source_gid, IN6_ADDR *destination_gid, USHORT *pkey)
{
    static const IBAT_OPTIONS defaults;
    union cache_answer found;
    HRESULT status = resolve_cold(source, destination, &defaults, &found.answer);

    return status == S_OK ? put_gids(&found, found.answer.pkey, source_gid, destination_gid, pkey)
                          : status;
}

OUT_OF_LINE HRESULT resolve_gids_v6(const void *source, const void *destination,
                                    IN6_ADDR *source_gid, IN6_ADDR *destination_gid, USHORT *pkey)
{
    union cache_answer cached;
    uint16_t cached_pkey;

    if (both_are(AF_INET6, source, destination) &&
        read_v6(source, destination, GetTickCount(), &cached, CACHE_GIDS, &cached_pkey))
        return put_gids(&cached, cached_pkey, source_gid, destination_gid, pkey);
    return resolve_gids_cold(source, destination, source_gid, destination_gid, pkey);
}

CACHE_INLINE HRESULT resolve_gids_v4(const void *source, const void *destination,
                                     IN6_ADDR *source_gid, IN6_ADDR *destination_gid, USHORT *pkey)
{
    union cache_answer cached;
    uint16_t cached_pkey;

    if (read_v4(source, destination, GetTickCount(), &cached, CACHE_GIDS, &cached_pkey))
        return put_gids(&cached, cached_pkey, source_gid, destination_gid, pkey);
    return resolve_gids_cold(source, destination, source_gid, destination_gid, pkey);
}

HRESULT WINAPI IbatResolve(const struct sockaddr *source, const struct sockaddr *destination,
                           IN6_ADDR *sourceGid, IN6_ADDR *destinationGid, USHORT *pkey)
{
    if (!LIKELY(source) || !LIKELY(destination) || !LIKELY(sourceGid) || !LIKELY(destinationGid) ||
        !LIKELY(pkey))
        return E_POINTER;
    if (both_are(AF_INET, source, destination))
        return resolve_gids_v4(source, destination, sourceGid, destinationGid, pkey);
    return resolve_gids_v6(source, destination, sourceGid, destinationGid, pkey);
}

OUT_OF_LINE HRESULT resolve_other_path(const void *source, const void *destination,
                                       IBAT_PATH_BLOB *path, uint32_t flags, uint32_t timeout_ms)
{
    IBAT_OPTIONS options = {.Flags = flags | IBAT_WANT_PATH, .TimeoutMs = timeout_ms};
    union cache_answer found;
    HRESULT status = S_OK;

    if (!both_are(AF_INET6, source, destination) ||
        !read_v6(source, destination, GetTickCount(), &found, CACHE_PATH, &(uint16_t){0}))
        status = resolve_cold(source, destination, &options, &found.answer);
    return status == S_OK ? put_path(&found, path) : status;
}

CACHE_INLINE HRESULT resolve_path(const void *source, const void *destination, IBAT_PATH_BLOB *path,
                                  uint32_t flags, uint32_t timeout_ms)
{
    union cache_answer cached;

    if (!source || !destination || !path)
        return E_POINTER;
    if (both_are(AF_INET, source, destination) &&
        read_v4(source, destination, GetTickCount(), &cached, CACHE_PATH, &(uint16_t){0}))
        return put_path(&cached, path);
    return resolve_other_path(source, destination, path, flags, timeout_ms);
}

HRESULT WINAPI IbatQueryPath(const struct sockaddr *source, const struct sockaddr *destination,
                             IBAT_PATH_BLOB *path)
{
    return resolve_path(source, destination, path, 0, 0);
}

HRESULT WINAPI IbatResolvePath(const struct sockaddr *source, const struct sockaddr *destination,
                               IBAT_PATH_BLOB *path, DWORD timeoutMs)
{
    return resolve_path(source, destination, path, timeoutMs ? 0 : IBAT_NO_WAIT, timeoutMs);
}
