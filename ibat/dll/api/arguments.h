/* From a caller's arguments to a key, and from an answer to a caller's result. */
#ifndef API_ARGUMENTS_H
#define API_ARGUMENTS_H

#include "base/sockaddr.h"
#include "dll/loop/loop.h"

/* For the calls that take options, a source with no family is the wildcard too. */
static inline const void *null_if_unspecified(const void *source)
{
    return source && ((const struct sockaddr *)source)->sa_family != AF_UNSPEC ? source : NULL;
}

/* A NULL source is the wildcard. On failure the key holds what could be read. */
CACHE_INLINE IBAT_REASON key_read(const void *source, const void *destination, struct key *key)
{
    uint32_t source_scope = 0;
    IBAT_REASON reason;

    *key = (struct key){.scope = 0};
    if (!destination)
        return IBAT_REASON_NULL_ARGUMENT;
    if (!sockaddr_read(destination, &key->destination, &key->scope) ||
        (source && !sockaddr_read(source, &key->source, &source_scope)))
        return IBAT_REASON_BAD_FAMILY;
    if (!source && ip_is_v4(&key->destination))
        key->source = ip_from_v4(&(uint32_t){0});
    reason = pair_check(&key->source, source_scope, &key->destination, key->scope);
    /* Two scopes that conflict are both dropped, or the result would show one with the other's. */
    if (reason != IBAT_REASON_MIXED_FAMILIES)
        key->scope = reason == IBAT_REASON_BAD_SCOPE ? 0 : key->scope | source_scope;
    return reason;
}

/* given may be NULL. Flags outside allowed are refused. */
IBAT_REASON options_read(const IBAT_OPTIONS *given, uint32_t allowed, IBAT_OPTIONS_QOS *valid);
void options_apply(const IBAT_OPTIONS *options, struct key *key);

enum {
    UNCACHED_FLAGS = IBAT_REFRESH | IBAT_CHECK | IBAT_SET_SERVICE_ID | IBAT_SET_QOS_CLASS,
    EVERY_FLAG = UNCACHED_FLAGS | IBAT_NO_WAIT | IBAT_WANT_PATH | IBAT_SET_TRAFFIC_CLASS
};

HRESULT reason_status(IBAT_REASON reason);

/* S_OK if the caller's result may be written, which its Size decides. */
HRESULT result_check(const IBAT_RESULT *result);
HRESULT result_write(const struct key *key, const struct answer *answer, IBAT_REASON reason,
                     UINT32 size, IBAT_RESULT *result);
HRESULT result_of_lookup(const struct lookup *lookup, const IBAT_OPTIONS_QOS *options, UINT32 size,
                         IBAT_RESULT *result);

#endif
