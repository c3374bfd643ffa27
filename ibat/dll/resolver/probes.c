/* A probe is anything that makes a next hop be asked for its link address: a solicitation by the
 * adapter, a blocking call of the IP stack, or a datagram that the stack must find a MAC for. */
#include "base/retry.h"
#include "dll/resolver/state.h"

enum {
    SHORTEST_GAP_MS = 10,
    /* A blocking call cannot be cancelled, and a dead peer holds its thread for seconds. So beyond
     * these a datagram is sent instead. */
    CALLS_FOR_FIRST_TRIES = 4,
    CALLS_FOR_RETRIES = 2,
    ROUND_TRIP_MS = 10 /* after a datagram, the table has the answer if it ever will */
};

static bool solicits(const struct lookup *lookup)
{
    return lookup->hop->capabilities & IBAT_INTERFACE_SOLICITS && !lookup_is_roce(lookup);
}

/* From the lookup's last try to its next. */
static uint64_t gap(const struct resolver *r, const struct lookup *lookup)
{
    uint32_t most = lookup->request->options.Options.Tries, tries = lookup->probing.tries;

    if (!most)
        return retry_gap_ms(tries ? tries - 1 : 0) * MS;
    return later(request_duration(r, lookup->request) / most, SHORTEST_GAP_MS * MS);
}

static uint64_t next_try(const struct resolver *r, const struct lookup *lookup)
{
    uint32_t most = lookup->request->options.Options.Tries, tries = lookup->probing.tries;

    if (most && tries >= most)
        return NEVER;
    return tries ? lookup->probing.last_try + gap(r, lookup) : 0;
}

static bool may_have_lost_answer(struct resolver *r, const struct lookup *lookup)
{
    return !solicits(lookup) && lookup->entry.state == NEIGHBOUR_ABSENT &&
           hop_may_be_evicted(r, lookup->hop);
}

/* The IP stack asks nobody while it has an entry, and one that it has asked for in vain shows as
 * silent. A missing entry may also mean that a blocking call has yet to ask. */
static bool was_asked(const struct lookup *lookup)
{
    if (solicits(lookup))
        return lookup->probing.tries;
    if (lookup->entry.state == NEIGHBOUR_ABSENT)
        return lookup->probing.tries > lookup->hop->is_calling;
    return lookup->probing.tries && lookup->entry.state != NEIGHBOUR_DYNAMIC;
}

/* The answer to a probe that was sent before this may have come and gone. */
static uint64_t clean_since(const struct resolver *r, const struct hop *hop)
{
    return later(hop->seen_at, r->reset_at);
}

/* Time counts from a probe that went out to a look that began, so that neither a queue nor a slow
 * read passes for silence. One probe may be lost, so a retry that is long overdue proves nothing.
 */
bool probe_proves_silence(const struct resolver *r, const struct lookup *lookup, uint64_t looked_at)
{
    const struct probing *probing = &lookup->probing;
    uint64_t enough = request_enough_silence(r, lookup->request);
    uint64_t next = next_try(r, lookup);

    return was_asked(lookup) && clean_since(r, lookup->hop) < probing->first_try &&
           looked_at >= later(probing->first_try, lookup->request->started) + enough &&
           (probing->tries > 1 || next == NEVER || looked_at < next + gap(r, lookup));
}

/* Whether the hop's last probe may stand for the lookup's next. A refresh needs an answer to its
 * own question, since an earlier one may have come before it looked. So does any lookup, once that
 * answer has come and gone. */
static bool is_shared(const struct resolver *r, const struct lookup *lookup)
{
    uint64_t probed_at = lookup->hop->probed_at;

    if (probed_at <= lookup->probing.last_try)
        return false;
    if (lookup->probing.tries)
        return r->now - probed_at < gap(r, lookup);
    return probed_at >= lookup->probing.since ||
           (!lookup->refresh_peer && clean_since(r, lookup->hop) < probed_at &&
            r->now - probed_at < retry_gap_ms(0) * MS);
}

/* Whether the IP stack would not ask by itself, since it has an entry that does not serve. With
 * hooks the lookup's copy of that entry is an old one, and only a reply that they hear will do. */
static bool needs_flush(const struct lookup *lookup)
{
    return neighbour_has_mac(&lookup->entry) ||
           (lookup->refresh_peer && lookup->hop->capabilities & INTERFACE_HEARS_PEERS);
}

static bool prefers_call(const struct resolver *r, const struct lookup *lookup)
{
    const struct hop *hop = lookup->hop;
    bool is_send_arp = lookup->host->blocking_call == IBAT_VIA_SEND_ARP;

    /* Before Windows 8, a second call for one neighbour would restart the first. */
    if (!lookup->host->blocking_call || (is_send_arp && !ip_is_v4(&hop->neighbour.ip)) ||
        hop->is_calling || hop->call_failed || lookup->entry.state == NEIGHBOUR_PERMANENT)
        return false;
    if (needs_flush(lookup))
        return true;
    if (hop->probed_at || hop->held_until) /* a firewall may have dropped the datagram */
        return !hop->was_called && r->calls < CALLS_FOR_RETRIES;
    /* On Server 2003 SendARP fills no entry, so nobody would remember its result. */
    return lookup->request->count == 1 && !lookup->request->is_bulk &&
           r->calls < CALLS_FOR_FIRST_TRIES && !is_send_arp;
}

/* An adapter that can ask is best: no firewall hinders it, it takes a thousand peers in one call,
 * and the driver reports the reply as an event. */
static void send(struct resolver *r, struct lookup *lookup)
{
    struct hop *hop = lookup->hop;
    enum job_kind way = JOB_DATAGRAMS;

    if (solicits(lookup)) {
        hop->is_probing = lookup->solicits = true;
        return;
    }
    if (prefers_call(r, lookup))
        way = needs_flush(lookup) || hop->capabilities & INTERFACE_HEARS_PEERS ? JOB_FLUSH
                                                                               : JOB_RESOLVE;
    hop->was_called = way != JOB_DATAGRAMS;
    hop->is_calling |= hop->was_called;
    hop->is_probing = !hop->was_called;
    hop->call_failed = false;
    r->calls += hop->was_called;
    list_move_to_end(queue_lane(&r->wanted[way], lookup->request->is_bulk), &hop->turn);
}

uint64_t probe_if_due(struct resolver *r, struct lookup *lookup)
{
    struct probing *probing = &lookup->probing;
    struct hop *hop = lookup->hop;
    bool is_queued = hop->is_probing || (hop->is_calling && !list_is_empty(&hop->turn));

    probing->since = probing->since ? probing->since : r->now;
    if (hop->probed_at < probing->last_try) { /* that call turned out to have asked nobody */
        probing->tries--;
        probing->last_try = hop->probed_at;
        lookup->trace.asked_via = IBAT_VIA_NOBODY;
    }
    if (probing->looked_at > probing->first_try && may_have_lost_answer(r, lookup))
        probing->first_try = 0; /* the silence counts from the next try */
    if (r->now >= next_try(r, lookup) && is_shared(r, lookup)) {
        if (!probing->tries++ || probing->first_try <= clean_since(r, hop))
            probing->first_try = hop->probed_at;
        probing->last_try = hop->probed_at;
        lookup->trace.asked_via = hop->asked_via;
    }
    if (r->now < next_try(r, lookup))
        return next_try(r, lookup);
    if (!is_queued && r->now >= hop->held_until)
        send(r, lookup);
    return NEVER;
}

void probe_note_sent(struct resolver *r, struct hop *hop, uint64_t sent_at)
{
    hop->probed_before = hop->probed_at;
    hop->probed_at = later(hop->probed_at, sent_at);
    r->active_at = r->now;
}

/* RDMA traffic bypasses the IP stack, which would keep a Stale entry for ever. */
void probe_check_stale(struct resolver *r, const struct lookup *lookup)
{
    struct hop *hop = lookup->hop;

    if (lookup->flags & IS_UNUSED ||
        (hop->checked_at && r->now < hop->checked_at + r->confirm_limit))
        return;
    hop->checked_at = r->now;
    if (!hop->probed_at && list_is_empty(&hop->turn))
        list_append(&r->checks, &hop->turn);
}

/* ---- Their jobs ---- */

/* The answers to more datagrams than the table has room for would evict each other before they were
 * read. A table that holds more than the usual limit has had it raised. */
void probes_note_read(struct resolver *r, uint64_t read_at)
{
    uint64_t rows = later(r->copies[0].table.count, r->copies[1].table.count);

    if (!r->running[JOB_DATAGRAMS] && read_at >= r->sent_at + ROUND_TRIP_MS * MS)
        r->datagrams_left = (size_t)later(rows, NEIGHBOUR_LIMIT) / 2;
}

static void add_probe(struct job *job, struct list *queue)
{
    struct hop *hop = CONTAINER_OF(queue->next, struct hop, turn);

    list_remove(&hop->turn);
    list_remove(&hop->unused);
    hop->users++;
    job->probes[job->count++] = (struct probe){.neighbour = hop->neighbour, .hop = hop};
}

void probes_start_job(struct resolver *r, struct job *job)
{
    struct queue *queue = &r->wanted[job->kind];
    size_t most = job->count;

    job->count = 0;
    if (job->kind != JOB_DATAGRAMS) {
        add_probe(job, queue_front(queue));
        job->probes->hop->asked_via = (uint8_t)r->host->blocking_call;
        probe_note_sent(r, job->probes->hop, r->now);
        return;
    }
    for (; job->count < most && !queue_is_empty(queue) && r->datagrams_left; r->datagrams_left--)
        add_probe(job, queue_front(queue));
    while (job->count < most && !list_is_empty(&r->checks))
        add_probe(job, &r->checks);
}

static void end_datagram(struct resolver *r, const struct probe *probe)
{
    struct hop *hop = probe->hop;

    if (!hop->is_probing || !list_is_empty(&hop->turn)) { /* the check of a stale entry */
        hop->checked_at = probe->was_sent ? hop->checked_at : 0;
        return;
    }
    hop->is_probing = false;
    r->sent_at = r->now;
    if (probe->was_sent)
        probe_note_sent(r, hop, r->now);
    else
        hop->held_until = r->now + SHORTEST_GAP_MS * MS;
}

/* A read that was made during the call may be older or newer than its result, so the entry is read
 * again. But on Server 2003 the result is all there is. */
static void end_call(struct resolver *r, const struct job *job)
{
    const struct probe *probe = job->probes;
    struct hop *hop = probe->hop;
    bool is_latest = hop->read_at < job->started ||
                     (probe->entry.via == IBAT_VIA_SEND_ARP && !neighbour_has_mac(&hop->entry));

    hop->is_calling = false;
    r->calls--;
    if (!probe->was_sent) {
        hop->call_failed = true;
        hop->asked_via = IBAT_VIA_NOBODY;
        hop->probed_at = hop->probed_at == job->started ? hop->probed_before : hop->probed_at;
        return;
    }
    if (job->kind == JOB_FLUSH && hop->asked_via == IBAT_VIA_RESOLVE_ENTRY2)
        hop->missing_at = later(hop->missing_at, job->started);
    hop->read_at = hop->read_ended_at = 0;
    if (is_latest && probe->entry.state != NEIGHBOUR_ABSENT)
        hop_take_entry(r, hop, &probe->entry, job->started, r->now);
    hop->ignore_before = r->now;
}

void probes_end_job(struct resolver *r, const struct job *job)
{
    if (job->kind != JOB_DATAGRAMS)
        end_call(r, job);
    for (size_t i = 0; i < job->count; i++) {
        if (job->kind == JOB_DATAGRAMS)
            end_datagram(r, &job->probes[i]);
        hop_release(r, job->probes[i].hop);
    }
    poll_by(r, r->now + (job->kind == JOB_DATAGRAMS ? MS : 0));
}
