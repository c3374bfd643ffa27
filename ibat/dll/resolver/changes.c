/* The log of changes. Subscribers read it in order, and a lookup checks it for those that have
 * happened while its own facts were on their way. */
#include "dll/resolver/state.h"

/* The cache comes first, so that a subscriber who resolves on being told gets the new answer. */
void changes_record(struct resolver *r, const struct change *change)
{
    cache_expire(r->cache, &change->change);
    r->log[r->change_count++ % COUNT_OF(r->log)] = *change;
    if (!change_is_of_peer(&change->change))
        r->outdated_at = r->now;
    if (change->change.Kind == IBAT_CHANGE_EVERYTHING ||
        change->change.Kind == IBAT_CHANGE_INTERFACE)
        r->reset_at = r->now;
    poll_by(r, r->now);
}

uint64_t resolver_change_count(const struct resolver *r)
{
    return r->change_count;
}

bool resolver_next_change(const struct resolver *r, uint64_t *seen, struct change *change)
{
    if (*seen == r->change_count)
        return false;
    if (r->change_count - *seen > COUNT_OF(r->log)) {
        *change = (struct change){.change.Kind = IBAT_CHANGE_EVERYTHING};
        *seen = r->change_count;
    } else {
        *change = r->log[(*seen)++ % COUNT_OF(r->log)];
    }
    return true;
}

bool changes_overtake(const struct resolver *r, const struct lookup *lookup)
{
    uint64_t seen = lookup->changes_seen;
    struct change change;

    while (resolver_next_change(r, &seen, &change)) {
        if (answer_is_outdated_by(&lookup->answer, &change.change))
            return true;
    }
    return false;
}
