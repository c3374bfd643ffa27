/* The requests under way, in a binary heap by deadline, and the polling of lookups that wait. */
#include "dll/resolver/state.h"

enum {
    LEAST_SILENCE_MS = 10,
    MOST_SILENCE_MS = 1000,
    NO_WAIT_MS = 100,      /* how long IBAT_NO_WAIT waits for this host's own tables */
    ENDLESS_TRY_MS = 1000, /* what each try may take where there is no timeout */
    WITHDRAWAL_MS = 50,
    /* Some answers show only in tables, which are read soon after a probe, and then less often. */
    SHORTEST_POLL_MS = 1,
    LONGEST_POLL_MS = 50,
    POLL_FRACTION = 4,
    REST_PER_LOOKUP = 3 /* microseconds, which is a few times what its poll costs */
};

static void place(struct resolver *r, struct request *request, size_t at)
{
    r->heap[at] = request;
    request->place_in_heap = at;
}

void request_set_due(struct resolver *r, struct request *request, uint64_t due)
{
    size_t at = request->place_in_heap;

    request->due = due;
    for (; at && r->heap[(at - 1) / 2]->due > due; at = (at - 1) / 2)
        place(r, r->heap[(at - 1) / 2], at);
    for (size_t child; (child = 2 * at + 1) < r->request_count; at = child) {
        child += child + 1 < r->request_count && r->heap[child + 1]->due < r->heap[child]->due;
        if (r->heap[child]->due >= due)
            break;
        place(r, r->heap[child], at);
    }
    place(r, request, at);
}

uint64_t request_duration(const struct resolver *r, const struct request *request)
{
    const IBAT_OPTIONS *options = &request->options.Options;

    if (options->TimeoutMs == UINT32_MAX)
        return options->Tries ? options->Tries * MS * ENDLESS_TRY_MS : NEVER;
    return options->TimeoutMs ? options->TimeoutMs * MS : r->default_timeout;
}

uint64_t request_enough_silence(const struct resolver *r, const struct request *request)
{
    return later(sooner(request_duration(r, request) / 3, MOST_SILENCE_MS * MS),
                 LEAST_SILENCE_MS * MS);
}

/* A refresh that fails must tell the driver so before it returns, and keeps some time for that. */
static void schedule(struct resolver *r, struct request *request)
{
    uint32_t flags = request->options.Options.Flags;
    uint64_t duration = flags & IBAT_NO_WAIT ? NO_WAIT_MS * MS : request_duration(r, request);
    bool may_withdraw = (flags & (REFRESHES | IBAT_NO_WAIT)) == IBAT_REFRESH && duration != NEVER;

    request->deadline = duration == NEVER ? NEVER : request->started + duration;
    request_set_due(r, request,
                    request->deadline -
                        (may_withdraw ? sooner(duration / 4, WITHDRAWAL_MS * MS) : 0));
}

/* Builds the heap again, one request at a time. */
void requests_reschedule(struct resolver *r)
{
    size_t count = r->request_count;

    for (r->request_count = 0; r->request_count < count;)
        schedule(r, r->heap[r->request_count++]);
}

static bool make_room(struct resolver *r)
{
    size_t room = 2 * r->heap_room + 8;
    struct request **heap;

    if (r->request_count < r->heap_room)
        return true;
    heap = realloc(r->heap, room * sizeof(struct request *));
    if (heap) {
        r->heap = heap;
        r->heap_room = room;
    }
    return heap;
}

bool resolver_is_full(const struct resolver *r)
{
    return r->polls[0].pending + r->polls[1].pending - r->renewal.pending >= IBAT_MAX_PEERS;
}

IBAT_REASON request_begin(struct resolver *r, struct request *request)
{
    if (!make_room(r))
        return IBAT_REASON_NO_MEMORY;
    request->started = request->timed_at = r->now;
    request->is_bulk = request->count > IBAT_SMALL_BATCH || request->lookups->flags & IS_RENEWAL;
    request->pending = 0;
    for (struct lookup *lookup = request->lookups; lookup < request->lookups + request->count;
         lookup++) {
        if (lookup->reason != IBAT_REASON_PENDING)
            continue;
        lookup->request = request;
        lookup->timeout_reason = IBAT_REASON_SLOW_SYSTEM;
        lookup->since = lookup->since ? lookup->since : r->now;
        list_init(&lookup->link);
        queue_add(&r->ready, lookup);
        request->pending++;
    }
    /* The request's last lookup decides whether it fits. */
    r->polls[request->is_bulk].pending += request->pending - 1;
    request->is_surplus = resolver_is_full(r);
    r->polls[request->is_bulk].pending++;
    request->place_in_heap = r->request_count++;
    schedule(r, request);
    return IBAT_REASON_NONE;
}

void request_count_down(struct resolver *r, struct request *request)
{
    struct request *last;

    r->polls[request->is_bulk].pending--;
    if (--request->pending)
        return;
    last = r->heap[--r->request_count];
    if (last != request) {
        last->place_in_heap = request->place_in_heap;
        request_set_due(r, last, last->due);
    }
    request->finish(r, request);
}

void poll_by(struct resolver *r, uint64_t time)
{
    for (size_t i = 0; i < COUNT_OF(r->polls); i++)
        r->polls[i].due = sooner(r->polls[i].due, time);
}

void poll_later(struct resolver *r, struct lookup *lookup, uint64_t not_after)
{
    struct poll *poll = &r->polls[lookup->request->is_bulk];
    uint64_t quiet = r->now - later(r->active_at, lookup->request->started);
    uint64_t gap = sooner(SHORTEST_POLL_MS * MS + quiet / POLL_FRACTION, LONGEST_POLL_MS * MS);

    list_move_to_end(&poll->lookups, &lookup->link);
    poll->due = sooner(poll->due, sooner(r->now + gap, not_after));
}

/* Poll less often as more lookups wait, because each poll visits them all. */
uint64_t poll_due(const struct poll *poll)
{
    if (list_is_empty(&poll->lookups))
        return NEVER;
    return later(poll->due, poll->last + (poll->pending - 1) * REST_PER_LOOKUP);
}
