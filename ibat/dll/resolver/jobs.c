/* Makes a job of what waits in a queue, and hands its result to those that waited. */
#include "dll/resolver/state.h"

enum {
    PROMPT_MS = 100, /* after this, the table is read in place of one entry */
    NO_MEMORY_MS = 10,
    AWAIT_MS = 250 /* until the first retry */
};

/* How many of each kind may run at once, so that none starves another. Together they bound the
 * pool. A check of many hosts flushes the entry of each, and a dead one holds its job for seconds.
 */
static const uint8_t shares[JOB_KINDS] = {
    [JOB_HOST] = 1,     [JOB_ROUTE] = 1,   [JOB_ENTRY] = 1,    [JOB_TABLE_V6] = 1,
    [JOB_TABLE_V4] = 1, [JOB_PEERS] = 1,   [JOB_PATHS] = 1,    [JOB_VENDOR] = 8,
    [JOB_FLUSH] = 32,   [JOB_RESOLVE] = 4, [JOB_DATAGRAMS] = 1};

static bool is_due(const struct resolver *r, enum job_kind kind)
{
    if (r->running[kind] >= shares[kind])
        return false;
    if (kind == JOB_DATAGRAMS)
        return !list_is_empty(&r->checks) ||
               (!queue_is_empty(&r->wanted[kind]) && r->datagrams_left);
    return !queue_is_empty(&r->wanted[kind]);
}

/* JOB_KINDS if none is. */
static enum job_kind kind_due(const struct resolver *r)
{
    enum job_kind kind = r->now < r->no_jobs_until ? JOB_KINDS : JOB_HOST;

    while (kind < JOB_KINDS && !is_due(r, kind))
        kind++;
    return kind;
}

bool resolver_has_job(const struct resolver *r)
{
    return kind_due(r) != JOB_KINDS;
}

static size_t count_up_to(const struct list *head, size_t most)
{
    size_t count = 0;

    for (const struct list *link = head->next; link != head && count < most; link = link->next)
        count++;
    return count;
}

/* With room after it for a batch, or for probes. */
static struct job *new_job(struct resolver *r, enum job_kind kind, size_t extra_size)
{
    struct job *job = calloc(1, sizeof(*job) + extra_size);

    if (!job) {
        r->no_jobs_until = r->now + NO_MEMORY_MS * MS;
        return NULL;
    }
    job->kind = kind;
    job->started = ++r->now;
    queue_init(&job->lookups);
    r->running[kind]++;
    return job;
}

/* ibat.sys keeps part of its budgets for small batches, so the two lanes do not share one. */
static struct job *take_batch(struct resolver *r, enum job_kind kind)
{
    struct list *lane = queue_front(&r->wanted[kind]);
    size_t count = count_up_to(lane, IBAT_MAX_BATCH);
    size_t each = kind == JOB_PEERS ? sizeof(IBAT_LOOKUP) : sizeof(IBAT_PATH_LOOKUP);
    struct job *job = new_job(r, kind, sizeof(IBAT_ARRAY) + count * each);

    if (!job)
        return NULL;
    job->batch = (IBAT_ARRAY *)(job + 1);
    for (; job->batch->Count < count; job->batch->Count++) {
        struct lookup *lookup = FIRST_LOOKUP(lane);

        lookup->place = (uint16_t)job->batch->Count;
        if (kind == JOB_PEERS)
            ((IBAT_LOOKUP *)(job->batch + 1))[lookup->place] = lookup_peer_request(lookup);
        else
            ((IBAT_PATH_LOOKUP *)(job->batch + 1))[lookup->place] = lookup_path_request(r, lookup);
        queue_add(&job->lookups, lookup);
    }
    return job;
}

static struct job *take_probes(struct resolver *r, enum job_kind kind)
{
    const struct queue *queue = &r->wanted[kind];
    size_t count = kind != JOB_DATAGRAMS ? 1
                                         : count_up_to(&queue->urgent, NEIGHBOUR_LIMIT) +
                                               count_up_to(&queue->bulk, IBAT_MAX_BATCH) +
                                               count_up_to(&r->checks, NEIGHBOUR_LIMIT);
    struct job *job = new_job(r, kind, count * sizeof(struct probe));

    if (job) {
        job->probes = (struct probe *)(job + 1);
        job->count = count;
        probes_start_job(r, job);
    }
    return job;
}

/* A job for the first lookup of the queue alone. */
static struct job *take_one(struct resolver *r, enum job_kind kind)
{
    struct lookup *lookup = FIRST_LOOKUP(queue_front(&r->wanted[kind]));
    struct job *job = new_job(r, kind, sizeof(struct probe));

    if (!job)
        return NULL;
    queue_add(&job->lookups, lookup);
    if (kind == JOB_ENTRY) {
        job->probes = (struct probe *)(job + 1);
        *job->probes = (struct probe){.neighbour = lookup->hop->neighbour, .hop = lookup->hop};
        lookup->hop->users++;
        r->entry_job = job;
    } else {
        job->host = host_hold(lookup->host);
        job->vendor = (struct vendor_question){.rdma = lookup->rdma, .answer = lookup->answer};
        if (!lookup->has_peer) /* it may hold the mapping that a check is to verify */
            job->vendor.answer.destination_gid = (IBAT_GID){{0}};
        lookup->timeout_reason = IBAT_REASON_DEVICE_TIMEOUT;
    }
    return job;
}

/* A job that serves the whole queue. */
static struct job *take_all(struct resolver *r, enum job_kind kind)
{
    struct job *job = new_job(r, kind, 0);

    if (!job)
        return NULL;
    queue_splice(&job->lookups, &r->wanted[kind]);
    if (kind == JOB_HOST)
        host_start_job(r, job);
    if (kind == JOB_ROUTE)
        job->route = r->next_route;
    return job;
}

struct job *resolver_take_job(struct resolver *r)
{
    enum job_kind kind = kind_due(r);

    switch (kind) {
    case JOB_KINDS:
        return NULL;
    case JOB_PEERS:
    case JOB_PATHS:
        return take_batch(r, kind);
    case JOB_FLUSH:
    case JOB_RESOLVE:
    case JOB_DATAGRAMS:
        return take_probes(r, kind);
    case JOB_ENTRY:
    case JOB_VENDOR:
        return take_one(r, kind);
    default:
        return take_all(r, kind);
    }
}

/* One request in place of a look, a probe, a wait and another look, and no change of thread. */
struct job *resolver_take_own_job(struct resolver *r, struct request *request)
{
    const uint32_t needed = INTERFACE_HEARS_PEERS | IBAT_INTERFACE_SOLICITS;
    const IBAT_OPTIONS *options = &request->options.Options;
    struct lookup *lookup = request->lookups;
    struct job *job;

    if (request->count > 1 || r->wanted[JOB_PEERS].urgent.previous != &lookup->link ||
        options->Flags & (REFRESHES | IBAT_NO_WAIT) || options->Tries || options->Trace ||
        request->is_surplus || (lookup->rdma->capabilities & needed) != needed ||
        lookup->entry.state == NEIGHBOUR_PERMANENT || lookup->solicits ||
        r->now >= request->deadline)
        return NULL;
    job = new_job(r, JOB_AWAIT, 0);
    if (!job)
        return NULL;
    job->await.TimeoutMs = (uint32_t)sooner((request->deadline - r->now) / MS / 2, AWAIT_MS);
    job->await.Peer = lookup_peer_request(lookup);
    if (lookup->flags & IBAT_WANT_PATH)
        job->await.Path = lookup_path_request(r, lookup);
    queue_add(&job->lookups, lookup);
    return job;
}

/* No renewal is urgent enough to wake the loop for. */
uint64_t jobs_entry_due(const struct resolver *r)
{
    if (!r->entry_job || (!r->polls[0].pending && r->now < r->entry_job->started + PROMPT_MS * MS))
        return NEVER;
    return r->entry_job->started + PROMPT_MS * MS;
}

void jobs_give_up_entry(struct resolver *r)
{
    queue_splice(&r->ready, &r->entry_job->lookups);
    queue_splice(&r->ready, &r->wanted[JOB_ENTRY]);
    r->entry_job = NULL;
}

/* ---- Results ---- */

static void take_awaited(struct resolver *r, struct lookup *lookup, const struct job *job)
{
    const IBAT_PATH_LOOKUP *path = &job->await.Path;
    const struct list *wants_path = &r->wanted[JOB_PATHS].urgent;

    lookup_take_peer(r, lookup, &job->await.Peer, job);
    if (wants_path->previous == &lookup->link &&
        gid_equal(&path->Path.Record.DestinationGid, &lookup->answer.destination_gid))
        lookup_take_path(r, lookup, path, job->started);
}

static bool is_lasting(const struct resolver *r, const struct job *job)
{
    return job->kind == JOB_HOST &&
           (job->failure == IBAT_REASON_BAD_SAVED_DATA ||
            (job->failure == IBAT_REASON_ACCESS_DENIED && !host_refusal_may_pass(r, job->failure)));
}

static void hand_out(struct resolver *r, struct lookup *lookup, const struct job *job)
{
    list_remove(&lookup->link);
    if (job->kind == JOB_VENDOR)
        lookup_take_vendor_reply(r, lookup, job);
    else if (is_lasting(r, job))
        lookup_end(r, lookup, job->failure);
    else if (job->failure)
        lookup_retry(r, lookup, job->failure);
    else if (job->kind == JOB_PEERS)
        lookup_take_peer(r, lookup, (IBAT_LOOKUP *)(job->batch + 1) + lookup->place, job);
    else if (job->kind == JOB_PATHS)
        lookup_take_path(r, lookup, (IBAT_PATH_LOOKUP *)(job->batch + 1) + lookup->place,
                         job->started);
    else
        take_awaited(r, lookup, job);
}

/* A driver that fails, or whose ports are not those of the reading, has stopped or changed. */
static void check_driver(struct resolver *r, const struct job *job, uint64_t generation)
{
    if (job->failure || generation > r->host->snapshot.ports.generation)
        r->outdated_at = r->now;
}

/* Keeps what the job has found. Returns true if that is for any lookup to pick up. */
static bool keep_facts(struct resolver *r, struct job *job)
{
    switch (job->kind) {
    case JOB_HOST:
        host_end_job(r, job);
        return true;
    case JOB_ROUTE:
        job->route.asked_at = job->started;
        if (!job->failure)
            r->routes[r->route_count++ % COUNT_OF(r->routes)] = job->route;
        return true;
    case JOB_ENTRY:
        if (!job->failure)
            hop_take_entry(r, job->probes->hop, &job->probes->entry, job->started, r->now);
        hop_release(r, job->probes->hop);
        probes_note_read(r, job->started);
        r->entry_job = NULL;
        return true;
    case JOB_TABLE_V6:
    case JOB_TABLE_V4:
        if (job->failure)
            return true;
        hops_take_table(r, job->kind == JOB_TABLE_V4, job->table, job->started);
        probes_note_read(r, job->started);
        return true;
    case JOB_PEERS:
    case JOB_PATHS:
        check_driver(r, job, job->batch->TopologyGeneration);
        return false;
    case JOB_AWAIT:
        check_driver(r, job, job->await.TopologyGeneration);
        return false;
    case JOB_VENDOR:
        return false;
    default:
        probes_end_job(r, job);
        return false;
    }
}

void resolver_end_job(struct resolver *r, struct job *job)
{
    r->running[job->kind]--;
    if (keep_facts(r, job) && !job->failure) {
        queue_splice(&r->ready, &job->lookups);
        queue_splice(&r->ready, &r->wanted[job->kind]);
    }
    while (!queue_is_empty(&job->lookups))
        hand_out(r, FIRST_LOOKUP(queue_front(&job->lookups)), job);
    host_release(job->host);
    free(job);
}
