/* Lookups that go on with nobody waiting. An IBAT_NO_WAIT call, or a renewal, that would have to
 * wait for the network leaves a copy of its lookup here and returns. A success then shows in the
 * cache. A failure is kept for a while, for the call that asks again. */
#include "dll/resolver/state.h"

enum {
    QUESTION_FLAGS =
        REFRESHES | IBAT_WANT_PATH | IBAT_SET_SERVICE_ID | IBAT_SET_QOS_CLASS | IS_RENEWAL
};

struct task {
    struct request request;
    struct lookup lookup; /* once it has ended, its link is among the outcomes */
    struct table_node node;
    uint64_t ended_at;
};

static uint32_t hash_of(const struct key *key)
{
    return hash_key(key->source.Halves[0], key->source.Halves[1], &key->destination,
                    sizeof(key->destination));
}

static struct task *find(struct resolver *r, const struct lookup *lookup, uint32_t flags)
{
    const IBAT_OPTIONS_QOS *options = &lookup->request->options;

    TABLE_FOR_EACH (struct task, task, node, &r->background, hash_of(&lookup->key)) {
        if (!memcmp(&task->lookup.key, &lookup->key, sizeof(lookup->key)) &&
            !((task->lookup.flags ^ flags) & QUESTION_FLAGS) &&
            task->request.options.ServiceId == options->ServiceId &&
            task->request.options.QosClass == options->QosClass)
            return task;
    }
    return NULL;
}

static void discard(struct resolver *r, struct task *task)
{
    list_remove(&task->lookup.link);
    table_remove(&r->background, &task->node);
    free(task);
}

/* An outcome says no more about a peer, after the confirm limit, than an answer would. */
void background_forget(struct resolver *r)
{
    LIST_FOR_EACH_OF (struct task, task, lookup.link, &r->outcomes) {
        if (r->now < task->ended_at + sooner(r->confirm_limit, IDLE_MS * MS) &&
            r->background.count <= IBAT_MAX_PEERS)
            return;
        discard(r, task);
    }
}

static void finish(struct resolver *r, struct request *request)
{
    struct task *task = CONTAINER_OF(request, struct task, request);
    uint32_t flags = task->lookup.flags;

    task->ended_at = r->now;
    list_append(&r->outcomes, &task->lookup.link);
    if (flags & IS_RENEWAL || (!task->lookup.reason && !(flags & REFRESHES)))
        discard(r, task);
    background_forget(r);
}

void background_resume(struct resolver *r, struct lookup *lookup)
{
    struct task *task;

    background_forget(r);
    task = find(r, lookup, lookup->flags);
    if (task && task->ended_at && !task->lookup.reason) {
        lookup->answer.next_hop = task->lookup.answer.next_hop; /* which has been refreshed */
        discard(r, task);
    }
}

/* GCC's analyser loses track of memory that is linked in through one of its members. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wanalyzer-malloc-leak"
static IBAT_REASON start(struct resolver *r, const struct lookup *lookup, uint32_t flags)
{
    struct task *task = malloc(sizeof(*task));

    if (!task)
        return IBAT_REASON_NO_MEMORY;
    *task = (struct task){.request = {.options = lookup->request->options,
                                      .lookups = &task->lookup,
                                      .count = 1,
                                      .finish = finish}};
    task->request.options.Options.Flags = flags;
    task->request.options.Options.Trace = NULL;
    if (flags & IS_RENEWAL)
        task->request.options.Options.TimeoutMs = task->request.options.Options.Tries = 0;
    lookup_init(&task->lookup, &lookup->key, flags);
    if (request_begin(r, &task->request)) {
        free(task);
        return IBAT_REASON_NO_MEMORY;
    }
    table_insert(&r->background, &task->node, hash_of(&lookup->key));
    return IBAT_REASON_PENDING;
}
#pragma GCC diagnostic pop

IBAT_REASON background_pursue(struct resolver *r, struct lookup *lookup, uint32_t flags)
{
    struct task *task;
    IBAT_REASON reason;

    background_forget(r);
    task = find(r, lookup, flags);
    /* The peer may have answered since, or this caller may give it longer. */
    if (task && task->ended_at &&
        ((lookup->has_peer && !task->lookup.has_peer) ||
         request_duration(r, lookup->request) > request_duration(r, &task->request))) {
        discard(r, task);
        task = NULL;
    }
    if (!task)
        return resolver_is_full(r) ? IBAT_REASON_TOO_MANY : start(r, lookup, flags);
    if (!task->ended_at || !task->lookup.reason)
        return IBAT_REASON_PENDING;
    reason = task->lookup.reason;
    lookup->flags |= IS_OLD_OUTCOME;
    lookup->answer = task->lookup.answer;
    lookup->detail = task->lookup.detail;
    discard(r, task);
    return reason;
}
