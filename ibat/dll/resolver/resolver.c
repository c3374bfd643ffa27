/* The resolver's inputs, and the step that does what they have made due. */
#include "dll/resolver/state.h"

enum {
    SLICE = IBAT_MAX_BATCH /* lookups that one step advances, since it holds the lock */
};

static void *allocate_buckets(void *context, size_t size)
{
    (void)context;
    return malloc(size);
}

static void free_buckets(void *context, void *memory)
{
    (void)context;
    free(memory);
}

void table_init_on_heap(struct table *table)
{
    table_init(table, (struct table_memory){allocate_buckets, free_buckets, NULL});
}

struct resolver *resolver_create(struct cache *cache)
{
    struct resolver *r = calloc(1, sizeof(*r));

    if (!r)
        return NULL;
    r->cache = cache;
    r->least_age_limit = IBAT_DEFAULT_AGE_LIMIT_MS * MS;
    r->confirm_limit = IBAT_DEFAULT_CONFIRM_LIMIT_MS * MS;
    r->default_timeout = IBAT_DEFAULT_DEADLINE_MS * MS;
    r->datagrams_left = NEIGHBOUR_LIMIT / 2;
    queue_init(&r->ready);
    for (size_t i = 0; i < JOB_KINDS; i++)
        queue_init(&r->wanted[i]);
    for (size_t i = 0; i < COUNT_OF(r->polls); i++)
        list_init(&r->polls[i].lookups);
    list_init(&r->unused_hops);
    list_init(&r->checks);
    list_init(&r->outcomes);
    table_init_on_heap(&r->hops);
    table_init_on_heap(&r->background);
    return r;
}

/* No two inputs have one time, so times say which came first. */
void resolver_set_time(struct resolver *r, uint64_t now, uint32_t tick, bool is_caught_up)
{
    r->now = later(now, r->now + 1);
    r->tick = tick;
    if (is_caught_up && r->behind_since)
        poll_by(r, r->now);
    if (is_caught_up)
        r->caught_up_at = r->now;
    r->behind_since = is_caught_up ? 0 : r->behind_since ? r->behind_since : r->now;
}

IBAT_REASON resolver_begin(struct resolver *r, struct request *request)
{
    IBAT_REASON reason = request_begin(r, request);

    if (reason)
        return reason;
    renewal_note_request(r);
    for (size_t i = 0; request->options.Options.Flags & IBAT_NO_WAIT && i < request->count; i++) {
        if (request->lookups[i].request && request->lookups[i].flags & REFRESHES)
            background_resume(r, &request->lookups[i]);
    }
    return IBAT_REASON_NONE;
}

/* The request may be gone with its last lookup, so those are counted beforehand. */
#define FOR_EACH_PENDING(lookup, request) \
    for (struct lookup *lookup = (request)->lookups, *end = last_pending(request) + 1; \
         lookup < end; lookup++) \
        if (!has_ended(lookup))

static bool has_ended(const struct lookup *lookup)
{
    return !lookup->request || list_is_empty(&lookup->link);
}

static struct lookup *last_pending(const struct request *request)
{
    struct lookup *lookup = request->lookups + request->count - 1;

    while (has_ended(lookup))
        lookup--;
    return lookup;
}

void resolver_cancel(struct resolver *r, struct request *request, IBAT_REASON reason)
{
    FOR_EACH_PENDING (lookup, request)
        lookup_end(r, lookup, reason);
}

static void time_out(struct resolver *r, struct request *request)
{
    bool is_final = r->now >= request->deadline;

    request_set_due(r, request, request->deadline);
    FOR_EACH_PENDING (lookup, request)
        lookup_time_out(r, lookup, is_final);
}

void resolver_apply(struct resolver *r, const IBAT_CHANGE *changes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (changes[i].Kind == IBAT_CHANGE_NEIGHBOUR)
            hops_take_change(r, &changes[i]);
        changes_record(r, &(struct change){.change = changes[i]});
    }
}

void resolver_take_answers(struct resolver *r)
{
    poll_by(r, r->now);
}

bool resolver_expects_answers(const struct resolver *r)
{
    return r->expects_answers;
}

void resolver_watch(struct resolver *r, bool has_subscribers)
{
    r->has_subscribers = has_subscribers;
    renewal_note_request(r);
}

void resolver_step(struct resolver *r)
{
    while (r->request_count && r->heap[0]->due <= r->now)
        time_out(r, r->heap[0]);
    if (jobs_entry_due(r) <= r->now)
        jobs_give_up_entry(r);
    for (size_t is_bulk = 0; is_bulk < COUNT_OF(r->polls); is_bulk++) {
        struct poll *poll = &r->polls[is_bulk];

        if (poll_due(poll) <= r->now) {
            list_splice(queue_lane(&r->ready, is_bulk), &poll->lookups);
            poll->last = r->now;
        }
        if (list_is_empty(&poll->lookups))
            poll->due = NEVER;
    }
    if (renewal_due(r) <= r->now)
        renewal_step(r);
    for (size_t i = 0; i < SLICE && !queue_is_empty(&r->ready); i++)
        lookup_advance(r, FIRST_LOOKUP(queue_front(&r->ready)));
    if (renewal_due(r) <= r->now && r->in_round)
        renewal_step(r);
    r->expects_answers &= r->request_count != 0;
}

uint64_t resolver_wake_at(const struct resolver *r)
{
    uint64_t at = sooner(renewal_due(r), jobs_entry_due(r));

    if (!queue_is_empty(&r->ready))
        return r->now;
    if (r->request_count)
        at = sooner(at, r->heap[0]->due);
    if (r->no_jobs_until > r->now)
        at = sooner(at, r->no_jobs_until);
    return sooner(at, sooner(poll_due(&r->polls[0]), poll_due(&r->polls[1])));
}
