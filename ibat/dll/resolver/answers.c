/* What the cache keeps of a lookup that has ended, and what subscribers are told where it differs
 * from the answer before. */
#include "dll/resolver/state.h"

enum {
    TICK_MS = 16, /* what the cache's clock may lag by */
    NEVER_CACHED = IBAT_CHECK | IBAT_SET_SERVICE_ID | IBAT_SET_QOS_CLASS | WANTS_PLAN | WANTS_HOST |
                   WANTS_TABLE | IS_OLD_OUTCOME
};

bool lookup_from_cache(struct lookup *lookup, const struct cache *cache, uint32_t tick)
{
    union cache_answer cached;

    if (lookup->flags & (NEVER_CACHED | IBAT_REFRESH | IS_RENEWAL) ||
        !cache_read(cache, &(union cache_key){lookup->key}, false, tick, &cached,
                    sizeof(struct answer), &(uint16_t){0}) ||
        (lookup->flags & IBAT_WANT_PATH && !cached.answer.has_path))
        return false;
    lookup->answer = cached.answer;
    lookup->reason = IBAT_REASON_NONE;
    return true;
}

/* Whether the reason is about the peer or the way to it, and not about this attempt. */
static bool is_verdict(IBAT_REASON reason)
{
    switch (reason) {
    case IBAT_REASON_PENDING:
    case IBAT_REASON_CANCELLED:
    case IBAT_REASON_THROTTLED:
    case IBAT_REASON_SLOW_SYSTEM:
    case IBAT_REASON_TOO_MANY:
    case IBAT_REASON_NO_MEMORY:
    case IBAT_REASON_SYSTEM:
    case IBAT_REASON_SAVED_DATA_BUSY:
    case IBAT_REASON_SA_SILENT:
    case IBAT_REASON_DEVICE_TIMEOUT:
    case IBAT_REASON_DEVICE_ERROR:
        return false;
    default:
        return true;
    }
}

/* All that comes before the next hop's MAC. */
static bool has_same_plan(const struct answer *a, const struct answer *b)
{
    return a->interface_id == b->interface_id && ip_equal(&a->source, &b->source) &&
           ip_equal(&a->next_hop, &b->next_hop);
}

/* Nobody reports a route on Server 2003, a gateway that has died, or a vendor's new path. */
static void report_difference(struct resolver *r, const struct lookup *lookup,
                              const struct answer *old)
{
    const struct answer *new = &lookup->answer;
    struct change change = {{IBAT_CHANGE_PATH, old->interface_id, old->luid, {{{0}}}}, {0}, {0}};

    change.change.Subject.Gid = old->destination_gid;
    if (!lookup->rdma || !has_same_plan(old, new))
        changes_record(r, &(struct change){.change.Kind = IBAT_CHANGE_ROUTES});
    else if (lookup->has_peer && old->has_path && (new->has_path || lookup->reason) &&
             !(lookup->rdma->capabilities & INTERFACE_FINDS_PATHS && !lookup_is_roce(lookup)) &&
             !bytes_equal(old->path_tail, new->path_tail, sizeof(old->path_tail)))
        changes_record(r, &change);
}

/* One that there is no memory for cannot be watched, so subscribers must not rely on it. */
static void store(struct resolver *r, const struct lookup *lookup, bool is_outdated)
{
    uint64_t life_ms = (lookup->expires - sooner(lookup->expires, r->now + TICK_MS * MS)) / MS;

    if (!cache_store(r->cache, &lookup->key, &lookup->answer, r->tick,
                     is_outdated ? CACHE_OUTDATED_LIFE : (uint32_t)life_ms,
                     !(lookup->flags & IS_RENEWAL)) &&
        r->has_subscribers)
        changes_record(r, &(struct change){.change.Kind = IBAT_CHANGE_EVERYTHING});
}

/* An answer that a change has overtaken was true during the call, so it is returned. It is kept as
 * outdated, which leaves it under watch. A lookup that lacks only its path still gives the GIDs. */
void answers_remember(struct resolver *r, const struct lookup *lookup)
{
    struct answer old;
    enum cache_state state;
    bool is_overtaken;

    if (lookup->flags & NEVER_CACHED || !is_verdict(lookup->reason) || !lookup->host)
        return;
    state = cache_peek(r->cache, &lookup->key, &old);
    is_overtaken = !lookup->expires || changes_overtake(r, lookup);
    if (is_overtaken && state == CACHE_STANDING)
        return;
    if (state == CACHE_STANDING)
        report_difference(r, lookup, &old);
    if (lookup->has_peer) {
        store(r, lookup, is_overtaken);
        return;
    }
    cache_remove(r->cache, &lookup->key);
    /* After a refresh, that goes for every answer by that next hop. ibat.sys says so itself. */
    if (lookup->hop && lookup->rdma &&
        (state != CACHE_ABSENT || (lookup->refresh_peer && lookup->stage != WITHDRAWING)))
        hop_report_gone(r, lookup->hop);
}
