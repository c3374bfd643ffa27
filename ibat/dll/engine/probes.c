#include "dll/engine/internal.h"

/* A next hop that some lookup is waiting for. */
struct shared_hop {
    struct next_hop hop;
    struct table_node node;
    uint32_t interface_id;
    IBAT_IP ip;
    unsigned users;
};

/* Probes that go to one back end together. */
struct solicitations {
    const struct backend *backend;
    struct solicitation {
        struct lookup *lookup; /* NULL for a withdrawal */
        struct probe_state *state;
        struct next_hop before;
    } of[IBAT_MAX_BATCH];
    struct batch batch;
};

static struct table hops;

static uint32_t hash_of(uint32_t interface_id, const IBAT_IP *ip)
{
    return hash_key(0, interface_id, ip, sizeof(*ip));
}

static bool is_hop(const struct next_hop *hop, uint32_t interface_id, const IBAT_IP *ip)
{
    const struct shared_hop *shared = (const struct shared_hop *)hop;

    return shared && shared->interface_id == interface_id && ip_equal(&shared->ip, ip);
}

static struct shared_hop *find(uint32_t interface_id, const IBAT_IP *ip)
{
    uint32_t hash = hash_of(interface_id, ip);

    runtime_table_init(&hops);
    TABLE_FOR_EACH (struct shared_hop, shared, node, &hops, hash) {
        if (is_hop(&shared->hop, interface_id, ip))
            return shared;
    }
    return NULL;
}

void probes_leave(struct lookup *lookup)
{
    struct shared_hop *shared = (struct shared_hop *)lookup->next_hop;

    lookup->next_hop = NULL;
    if (shared && !--shared->users) {
        table_remove(&hops, &shared->node);
        free(shared);
    }
}

static struct next_hop *join(struct lookup *lookup)
{
    const struct answer *answer = &lookup->answer;
    struct shared_hop *shared;

    if (is_hop(lookup->next_hop, answer->interface_id, &answer->next_hop))
        return lookup->next_hop;
    probes_leave(lookup);
    shared = find(answer->interface_id, &answer->next_hop);
    if (!shared) {
        shared = malloc(sizeof(*shared));
        if (!shared)
            return NULL;
        *shared = (struct shared_hop){.interface_id = answer->interface_id, .ip = answer->next_hop};
        table_insert(&hops, &shared->node, hash_of(shared->interface_id, &shared->ip));
    }
    shared->users++;
    return lookup->next_hop = &shared->hop;
}

/* ---- Blocking calls cannot be cancelled, so each has a thread that nobody waits for ---- */

static struct call {
    _Atomic enum {
        FREE,
        RUNNING,
        RETURNED
    } state;
    struct answer answer;
    bool flush, was_asked;
    struct neighbour_entry entry;
} calls[4];

static DWORD WINAPI run_call(void *argument)
{
    struct call *call = argument;

    call->was_asked = neighbours_resolve(&call->answer, call->flush, &call->entry);
    call->state = RETURNED;
    SetEvent(runtime_event(EVENT_ANSWERS));
    return 0;
}

/* Returns false if too many threads are taken, or one is taken by this very neighbour. Retries are
 * mostly for dead peers, which hold a thread for seconds, so they leave half of them free. */
static bool start_call(const struct answer *answer, bool flush, bool is_retry)
{
    struct call *call = NULL;
    size_t unused = 0;

    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (calls[i].state == FREE)
            call = &calls[i], unused++;
        else if (calls[i].answer.interface_index == answer->interface_index &&
                 ip_equal(&calls[i].answer.next_hop, &answer->next_hop))
            return false; /* before Windows 8, a second call would restart the first */
    }
    if (!call || (is_retry && unused <= COUNT_OF(calls) / 2))
        return false;
    *call = (struct call){RUNNING, *answer, .flush = flush};
    if (runtime_spawn(run_call, call))
        return true;
    call->state = FREE;
    return false;
}

void probes_collect(void)
{
    for (struct call *call = calls; call < calls + COUNT_OF(calls); call++) {
        struct shared_hop *shared;

        if (call->state != RETURNED)
            continue;
        shared = find(call->answer.interface_id, &call->answer.next_hop);
        if (shared)
            probe_take_call(&shared->hop, call->was_asked, &call->entry);
        call->state = FREE;
    }
}

/* ---- Sending ---- */

void probes_report(struct lookup *lookup, uint64_t now)
{
    if (is_hop(lookup->next_hop, lookup->answer.interface_id, &lookup->answer.next_hop))
        probe_report(lookup, lookup->next_hop, now);
}

static void hold_back(struct lookup *lookup, struct probe_state *state)
{
    lookup->probing.was_held_back |= !lookup->probing.tries;
    state->is_held_back = true;
}

void probes_flush(struct probes *probes)
{
    struct solicitations *queue = probes->solicitations;
    IBAT_REASON failure;

    if (!queue)
        return;
    failure = queue->backend->find_peers(NULL, &queue->batch);
    for (size_t i = 0; i < queue->batch.header.Count; i++) {
        const struct solicitation *sent = &queue->of[i];
        uint32_t found = failure ? 0 : queue->batch.peers[i].Found;

        if (!sent->lookup)
            continue;
        /* Where the driver or the interface has gone, the next pass says so. */
        if (found & IBAT_FOUND_SOLICITED || !(found & IBAT_FOUND_INTERFACE)) {
            sent->state->sent_at = probes->now;
        } else {
            *sent->lookup->next_hop = sent->before;
            hold_back(sent->lookup, sent->state);
        }
    }
    free(queue);
    probes->solicitations = NULL;
}

static bool enqueue(struct probes *probes, const struct lookup *lookup, uint32_t flags,
                    struct solicitation solicitation)
{
    struct solicitations *queue = probes->solicitations;

    if (queue && (queue->backend != lookup->backend || queue->batch.header.Count == IBAT_MAX_BATCH))
        probes_flush(probes);
    if (!probes->solicitations) {
        queue = probes->solicitations = malloc(sizeof(*queue));
        if (!queue)
            return false;
        queue->backend = lookup->backend;
        queue->batch.header = (IBAT_ARRAY){0};
    }
    queue->of[queue->batch.header.Count] = solicitation;
    queue->batch.peers[queue->batch.header.Count++] =
        (IBAT_LOOKUP){.InterfaceId = lookup->answer.interface_id,
                      .Flags = flags,
                      .Address = lookup->answer.next_hop,
                      .Source = lookup->answer.source};
    return true;
}

/* Where the IP stack did the asking, the driver learns of that only now. */
void probes_withdraw(struct probes *probes, const struct lookup *lookup)
{
    enqueue(probes, lookup,
            IBAT_LOOKUP_WITHDRAW |
                (lookup->capabilities & IBAT_INTERFACE_SOLICITS ? 0 : IBAT_LOOKUP_SOLICIT),
            (struct solicitation){0});
}

/* The answers to more datagrams than the neighbour table has room for would evict each other. */
static bool send_datagram(struct probes *probes, const struct lookup *lookup, bool in_batch)
{
    if (max(probes->datagrams[in_batch], in_batch ? datagrams_waiting() : 0) >= neighbours_room())
        return false;
    probes->datagrams[in_batch]++;
    return datagram_send(&lookup->answer);
}

/* Returns false if nothing could be done, so that the probe is still due. */
static bool ask_stack(struct probes *probes, struct lookup *lookup, unsigned ways, bool in_batch)
{
    struct next_hop *hop = lookup->next_hop;
    /* With hooks the lookup's entry is an old one, and only a reply that they hear will do. */
    bool flush = probe_needs_flush(lookup) || lookup->capabilities & INTERFACE_HEARS_PEERS;
    bool called = ways & PROBE_BY_CALL && start_call(&lookup->answer, flush, hop->is_probed);

    if (called)
        lookup->trace.asked_via = (uint8_t)neighbours_blocking_call(&lookup->answer.next_hop);
    else if (hop->call_failed)
        lookup->trace.asked_via = IBAT_VIA_NOBODY;
    hop->call_running |= called;
    if (called && !(ways & PROBE_EVERY_WAY))
        return true;
    return (ways & PROBE_BY_DATAGRAM && send_datagram(probes, lookup, in_batch)) || called;
}

/* GCC's analyser loses track of memory that is linked in through one of its members. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wanalyzer-malloc-leak"
void probes_send_due(struct probes *probes, struct lookup *lookup, struct probe_state *state)
{
    struct next_hop *hop;
    unsigned ways;
    bool sent;

    if (state->is_held_back) {
        hold_back(lookup, state);
        return;
    }
    hop = join(lookup);
    if (!hop) {
        lookup_fail(lookup, IBAT_REASON_NO_MEMORY);
        return;
    }
    ways = probe_ways(lookup, hop, &state->limits,
                      neighbours_blocking_call(&lookup->answer.next_hop), probes->now);
    if (!ways)
        return;
    if (ways & PROBE_BY_ADAPTER) {
        sent =
            enqueue(probes, lookup, IBAT_LOOKUP_SOLICIT | (hop->is_probed ? IBAT_LOOKUP_RETRY : 0),
                    (struct solicitation){lookup, state, *hop});
    } else {
        sent = ask_stack(probes, lookup, ways, state->limits.in_batch);
        state->sent_at = sent ? probes->now : state->sent_at;
    }
    if (!sent) {
        hold_back(lookup, state);
        return;
    }
    hop->is_probed = true;
    hop->probed_at = probes->now;
}
#pragma GCC diagnostic pop
