/* What nobody reports is caught by age: an answer expires when its oldest fact has reached the age
 * limit. So that callers go on hitting the cache, a round of renewals looks up again the answers
 * that are in use, shortly before. With subscribers it takes every answer that was ever given. */
#include "dll/resolver/state.h"

enum {
    SHORTEST_PERIOD_MS = 10,
    LONGEST_PERIOD_MS = 5000, /* without subscribers, so that disuse is noticed */
    SHORTEST_SLICE_MS = 100,
    FAMILIES = 2
};

/* The time that a round is given before the answers expire. */
static uint64_t margin(const struct resolver *r)
{
    return later(age_limit(r) / 8, sooner(3 * r->round_took, age_limit(r) * 3 / 4));
}

/* Two rounds fall into the last third of a claim's life: one asks, and the next finds the reply. */
static uint64_t period(const struct resolver *r)
{
    uint64_t longest = r->has_subscribers ? NEVER : LONGEST_PERIOD_MS * MS;
    uint64_t by_age = age_limit(r) - sooner(age_limit(r), margin(r));

    return later(sooner(sooner(by_age, r->confirm_limit / 7), longest), SHORTEST_PERIOD_MS * MS);
}

uint64_t renewal_due(const struct resolver *r)
{
    if (r->in_round)
        return r->renewal.pending ? NEVER : r->now;
    return r->round_started ? r->round_started + period(r) : NEVER;
}

bool resolver_is_at_rest(const struct resolver *r)
{
    return !r->round_started;
}

void renewal_note_request(struct resolver *r)
{
    r->asked_at = r->now;
    r->round_started = r->round_started ? r->round_started : r->now;
}

/* The cache's clock wraps after 49 days, and an answer that was left in it would look young. */
static void come_to_rest(struct resolver *r)
{
    cache_expire(r->cache, &(IBAT_CHANGE){.Kind = IBAT_CHANGE_EVERYTHING});
    hops_forget(r, NEVER);
    for (size_t i = 0; i < COUNT_OF(r->copies); i++) {
        free(r->copies[i].table.rows);
        r->copies[i] = (struct table_copy){0};
    }
    free(r->heap);
    r->heap = NULL;
    r->heap_room = r->round_started = r->round_took = 0;
}

static void end_round(struct resolver *r)
{
    r->in_round = false;
    r->round_took = later(r->now - r->round_started, r->round_took / 2);
    background_forget(r);
    if (r->has_subscribers)
        return;
    hops_forget(r, r->now - sooner(r->now, IDLE_MS * MS));
    if (!r->walk.saw_use && !r->request_count && !r->background.count &&
        r->now >= r->asked_at + IDLE_MS * MS)
        come_to_rest(r);
}

static void free_slice(struct resolver *r, struct request *request)
{
    (void)r;
    free(request->lookups);
}

/* A peer is worth a packet if it was wanted within half the confirm limit. One that was wanted only
 * when it was first heard never is, since its confirmation falls due later than that. */
static size_t fill_slice(struct resolver *r, struct lookup *lookups, size_t room, size_t count)
{
    const uint32_t flags = IS_RENEWAL | IBAT_NO_WAIT;

    for (size_t i = 0; i < count; i++)
        lookup_init_for_table(&lookups[i], i, flags);
    while (count < room && cache_walk_on(r->cache, &r->walk)) {
        bool is_unused = !r->has_subscribers && r->walk.unused * MS >= r->confirm_limit / 2;

        lookup_init(&lookups[count++], &r->walk.key,
                    flags | (r->walk.has_path ? IBAT_WANT_PATH : 0) | (is_unused ? IS_UNUSED : 0));
    }
    return count;
}

/* A round takes the cache a slice at a time. Facts that will outlast the next round serve it. */
void renewal_step(struct resolver *r)
{
    uint64_t ahead = period(r) + margin(r), since, ends;
    size_t tables = !r->in_round && r->has_subscribers ? FAMILIES : 0, count = 0;
    size_t room = (size_t)sooner(r->cache->filled + tables + 1, IBAT_MAX_BATCH);
    struct lookup *lookups = malloc(room * sizeof(*lookups));

    if (!r->in_round) {
        r->round_started = r->now;
        r->walk = (struct cache_walk){.margin = (uint32_t)sooner(ahead / MS, INT32_MAX),
                                      .idle = r->has_subscribers ? UINT32_MAX : IDLE_MS};
    }
    r->in_round = true;
    r->walk.now = r->tick;
    r->walk.saw_use |= !lookups;
    since =
        r->round_started - sooner(age_limit(r) - sooner(age_limit(r), ahead), r->round_started - 1);
    if (lookups)
        count = fill_slice(r, lookups, room, tables);
    for (size_t i = 0; i < count; i++)
        lookups[i].since = since;
    r->renewal = (struct request){.lookups = lookups, .count = count, .finish = free_slice};
    /* What is still waiting when the next round is due goes on in the background. */
    ends = later(r->round_started + later(period(r), table_allowance(r)),
                 r->now + SHORTEST_SLICE_MS * MS);
    r->renewal.options.Options.TimeoutMs = (uint32_t)((ends - r->now) / MS + 1);
    if (!count || request_begin(r, &r->renewal)) {
        free(lookups);
        end_round(r);
    }
}
