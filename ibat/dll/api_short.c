/* IbatResolve and the path calls. */
#include "dll/arguments.h"
#include "dll/reason.h"
#include "dll/resolve.h"

/* Kept apart, so that the warm path needs no stack frame to speak of. */
static __attribute__((noinline)) HRESULT resolve_cold(const void *source, const void *destination,
                                                      const IBAT_OPTIONS *options,
                                                      struct answer *answer)
{
    struct lookup lookup;
    struct key key;
    IBAT_REASON reason = key_read(source, destination, &key);

    lookup_init(&lookup, &key, options->Flags);
    lookup_end_if(&lookup, reason);
    resolve(&lookup, 1, options);
    *answer = lookup.answer;
    return reason_status(lookup.reason);
}

CACHE_INLINE void write_gids(const struct answer *answer, IN6_ADDR *source_gid,
                             IN6_ADDR *destination_gid, USHORT *pkey)
{
    memcpy(source_gid, &answer->source_gid, sizeof(*source_gid));
    memcpy(destination_gid, &answer->destination_gid, sizeof(*destination_gid));
    *pkey = answer->pkey;
}

static __attribute__((noinline)) HRESULT resolve_gids_cold(const void *source,
                                                           const void *destination,
                                                           IN6_ADDR *source_gid,
                                                           IN6_ADDR *destination_gid, USHORT *pkey)
{
    static const IBAT_OPTIONS defaults;
    struct answer answer;
    HRESULT status = resolve_cold(source, destination, &defaults, &answer);

    if (status == S_OK)
        write_gids(&answer, source_gid, destination_gid, pkey);
    return status;
}

HRESULT WINAPI IbatResolve(const struct sockaddr *source, const struct sockaddr *destination,
                           IN6_ADDR *sourceGid, IN6_ADDR *destinationGid, USHORT *pkey)
{
    union cache_key key;
    union cache_answer cached;

    if (!source || !destination || !sourceGid || !destinationGid || !pkey)
        return E_POINTER;
    if (key_read(source, destination, &key.key) ||
        !resolve_from_cache(&key, &cached, CACHE_SHORT_WORDS))
        return resolve_gids_cold(source, destination, sourceGid, destinationGid, pkey);
    write_gids(&cached.answer, sourceGid, destinationGid, pkey);
    return S_OK;
}

static HRESULT resolve_path(const void *source, const void *destination, IBAT_PATH_BLOB *path,
                            uint32_t flags, uint32_t timeout_ms)
{
    union cache_key key;
    union cache_answer cached;
    HRESULT status = S_OK;

    if (!source || !destination || !path)
        return E_POINTER;
    if (key_read(source, destination, &key.key) ||
        !resolve_from_cache(&key, &cached, CACHE_ANSWER_WORDS) || !cached.answer.has_path) {
        IBAT_OPTIONS options = {.Flags = flags | IBAT_WANT_PATH, .TimeoutMs = timeout_ms};

        status = resolve_cold(source, destination, &options, &cached.answer);
    }
    if (status == S_OK)
        answer_get_path(&cached.answer, path);
    return status;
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
