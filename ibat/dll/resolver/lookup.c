/* One lookup, from its plan to its path.
 *
 *     plan --> read_entry --> name the peer --> find_path --> lookup_end
 *       ^                       | nobody can
 *       '------ poll <------- probe
 *
 * Each step goes on to the next if the resolver has the fact that it needs. Otherwise it queues the
 * lookup for the job that fetches that fact, and returns. Read from the bottom up for that order.
 */
#include "dll/resolver/state.h"

static bool can(const struct lookup *lookup, uint32_t capability)
{
    return lookup->rdma->capabilities & capability;
}

/* A trace charges the time since the last step to the first of those that have passed now. */
static void pass(struct resolver *r, struct lookup *lookup, unsigned steps)
{
    struct request *request = lookup->request;
    IBAT_TRACE *trace = request->options.Options.Trace;

    if (trace && steps & ~lookup->trace.passed) {
        trace->Microseconds[__builtin_ctz(steps & ~lookup->trace.passed)] +=
            (UINT32)(r->now - request->timed_at);
        request->timed_at = r->now;
    }
    lookup->trace.passed |= (uint8_t)steps;
}

static void wait_for(struct resolver *r, struct lookup *lookup, enum stage stage,
                     enum job_kind kind)
{
    lookup->stage = stage;
    queue_add(&r->wanted[kind], lookup);
}

/* ---- Ending ---- */

static void stop_soliciting(struct lookup *lookup)
{
    if (lookup->solicits && lookup->hop)
        lookup->hop->is_probing = false;
    lookup->solicits = false;
}

void lookup_end(struct resolver *r, struct lookup *lookup, IBAT_REASON reason)
{
    list_remove(&lookup->link);
    lookup->reason = reason;
    answers_remember(r, lookup);
    stop_soliciting(lookup);
    hop_release(r, lookup->hop);
    lookup->hop = NULL;
    if (reason || !(lookup->flags & WANTS_HOST)) {
        host_release(lookup->host);
        lookup->host = NULL;
    }
    request_count_down(r, lookup->request);
}

/* The lookup needs an answer from the network. Returns false, having ended it, if it may not wait.
 */
static bool may_wait(struct resolver *r, struct lookup *lookup)
{
    if (lookup->flags & (IS_UNUSED | WANTS_TABLE))
        lookup_end(r, lookup, IBAT_REASON_PENDING);
    else if (lookup->flags & IBAT_NO_WAIT)
        lookup_end(r, lookup,
                   background_pursue(r, lookup, lookup->flags & ~(uint32_t)IBAT_NO_WAIT));
    else if (lookup->request->is_surplus)
        lookup_end(r, lookup, IBAT_REASON_TOO_MANY);
    else
        return true;
    return false;
}

/* A call to Windows that fails may well work a moment later. A lookup with no deadline gives it as
 * long as the others would. */
void lookup_retry(struct resolver *r, struct lookup *lookup, IBAT_REASON failure)
{
    bool is_endless = lookup->request->deadline == NEVER;

    stop_soliciting(lookup);
    lookup->failing_since = lookup->failing_since ? lookup->failing_since : r->now;
    lookup->timeout_reason = host_refusal_may_pass(r, failure) ? IBAT_REASON_SLOW_SYSTEM : failure;
    if (lookup->stage == WITHDRAWING) {
        queue_add(&r->wanted[JOB_PEERS], lookup);
    } else if (is_endless && r->now >= lookup->failing_since + r->default_timeout) {
        lookup_end(r, lookup, lookup->timeout_reason);
    } else {
        lookup->stage = PLANNING;
        lookup->since = r->now;
        poll_later(r, lookup, NEVER);
    }
}

void lookup_time_out(struct resolver *r, struct lookup *lookup, bool is_final)
{
    /* The machine must not go on naming a peer that a refresh has found silent. */
    bool withdraws =
        lookup->timeout_reason == IBAT_REASON_NO_ANSWER && lookup->refresh_peer &&
        !(lookup->flags & IBAT_CHECK) && lookup->hop &&
        lookup->hop->capabilities & (INTERFACE_HEARS_PEERS | IBAT_INTERFACE_TRACKS_NEIGHBOURS);

    if (withdraws && !is_final) {
        stop_soliciting(lookup);
        lookup->timeout_reason = IBAT_REASON_SLOW_SYSTEM;
        wait_for(r, lookup, WITHDRAWING, JOB_PEERS);
    } else if (is_final && (!(lookup->flags & IBAT_NO_WAIT) || may_wait(r, lookup))) {
        lookup_end(r, lookup, withdraws ? IBAT_REASON_SLOW_SYSTEM : lookup->timeout_reason);
    }
}

/* ---- The path ---- */

static void found_path(struct resolver *r, struct lookup *lookup, const IBAT_PATH_RECORD *path)
{
    answer_set_path(&lookup->answer, path);
    pass(r, lookup, STEP_BIT(PATH));
    lookup_end(r, lookup, IBAT_REASON_NONE);
}

/* Nobody solicits a mapped peer, which could so change its LID unheard. The driver therefore asks
 * the SA again for a path that is old, and that is worth a short wait. A silent SA proves nothing.
 */
static bool awaits_recheck(const struct resolver *r, const struct lookup *lookup)
{
    enum {
        RECHECK_MS = 750
    };
    const struct request *request = lookup->request;

    return lookup->trace.via == IBAT_VIA_MAPPING && !(lookup->flags & (REFRESHES | IS_RENEWAL)) &&
           r->now - request->started < sooner(request_duration(r, request) / 2, RECHECK_MS * MS);
}

IBAT_PATH_LOOKUP lookup_path_request(const struct resolver *r, const struct lookup *lookup)
{
    const IBAT_OPTIONS_QOS *options = &lookup->request->options;
    uint32_t refresh = lookup->refresh_path ? IBAT_PATH_REFRESH : IBAT_PATH_AWAIT_REFRESH;

    return (IBAT_PATH_LOOKUP){
        .InterfaceId = lookup->answer.interface_id,
        .Flags = (lookup->flags & IS_UNUSED ? 0 : IBAT_PATH_QUERY) |
                 (lookup->flags & REFRESHES || awaits_recheck(r, lookup) ? refresh : 0) |
                 (lookup->flags & IBAT_SET_SERVICE_ID ? IBAT_PATH_SERVICE_ID : 0) |
                 (lookup->flags & IBAT_SET_QOS_CLASS ? IBAT_PATH_QOS_CLASS : 0),
        .Path.Record = {.ServiceId = options->ServiceId,
                        .DestinationGid = lookup->answer.destination_gid,
                        .QosAndSl = swap16((uint16_t)(options->QosClass << 4))}};
}

/* The SA's time counts from when the driver took the query to the last look at it. */
static void await_sa(struct resolver *r, struct lookup *lookup, bool is_put_off, uint64_t looked_at)
{
    uint64_t silent_at;

    if (!lookup->awaits_sa_since || is_put_off)
        lookup->awaits_sa_since = r->now;
    silent_at = lookup->awaits_sa_since + request_enough_silence(r, lookup->request);
    lookup->timeout_reason = looked_at >= silent_at ? IBAT_REASON_SA_SILENT : IBAT_REASON_THROTTLED;
    lookup->failing_since = 0;
    lookup->since = r->now;
    r->expects_answers = true;
    poll_later(r, lookup, looked_at >= silent_at ? NEVER : silent_at);
}

void lookup_take_path(struct resolver *r, struct lookup *lookup, const IBAT_PATH_LOOKUP *reply,
                      uint64_t looked_at)
{
    lookup->refresh_path = reply->Flags & IBAT_PATH_REFRESH;
    lookup->has_service_id = reply->State == IBAT_PATH_FOUND && reply->Flags & IBAT_PATH_SERVICE_ID;
    if (reply->State == IBAT_PATH_FOUND) {
        found_path(r, lookup, &reply->Path.Record);
    } else if (reply->State == IBAT_PATH_NONE) {
        lookup_end(r, lookup, IBAT_REASON_NO_PATH);
    } else if (reply->State == IBAT_PATH_SA_SILENT &&
               (!(reply->Flags & IBAT_PATH_AWAIT_REFRESH) || lookup->flags & REFRESHES)) {
        lookup_end(r, lookup, IBAT_REASON_SA_SILENT);
    } else if (reply->State == IBAT_PATH_NO_INTERFACE) {
        lookup_retry(r, lookup, IBAT_REASON_SLOW_SYSTEM);
    } else if (may_wait(r, lookup)) {
        await_sa(r, lookup, reply->Flags & IBAT_PATH_THROTTLED, looked_at);
    }
}

static void find_path(struct resolver *r, struct lookup *lookup)
{
    const IBAT_INTERFACE_STATE *source = &lookup->rdma->info.State;
    const IBAT_GID *gid = &lookup->answer.destination_gid;
    IBAT_PATH_RECORD path;

    if (gid_is_multicast(gid)) {
        /* No SA has a path to a group: it comes with the join, and shares the link's parameters. */
        path = path_to_group(source, gid);
        if (source->Group.Mtu)
            found_path(r, lookup, &path);
        else
            lookup_end(r, lookup, IBAT_REASON_NO_PATH);
    } else if (can(lookup, INTERFACE_FINDS_PATHS)) {
        wait_for(r, lookup, FINDING_PATH, JOB_PATHS);
    } else if (can(lookup, INTERFACE_NAMES_BY_PATH) && lookup->trace.via == IBAT_VIA_LOOPBACK) {
        wait_for(r, lookup, FINDING_PATH, JOB_VENDOR);
    } else if (listing_path(&lookup->host->snapshot, lookup->rdma, gid, &path)) {
        found_path(r, lookup, &path);
    } else {
        lookup_end(r, lookup, IBAT_REASON_NO_PATH);
    }
}

/* ---- The peer ---- */

/* gid and mac are NULL where the answer has them already. */
static void name_peer(struct resolver *r, struct lookup *lookup, IBAT_VIA via, const IBAT_GID *gid,
                      const uint8_t *mac)
{
    if (gid)
        lookup->answer.destination_gid = *gid;
    if (mac)
        memcpy(lookup->answer.destination_mac, mac, IBAT_MAC_LEN);
    lookup->has_peer = true;
    lookup->refresh_peer = false;
    lookup->trace.via = (uint8_t)via;
    lookup->timeout_reason = IBAT_REASON_SLOW_SYSTEM;
    pass(r, lookup, STEP_BIT(ROUTE) | STEP_BIT(NEIGHBOUR) | STEP_BIT(GID));
    /* The caller may have been the last probe's only witness. */
    if (lookup->hop && !lookup->probing.tries &&
        lookup->hop->probed_at > lookup->request->started) {
        lookup->probing.tries = 1;
        lookup->probing.last_try = lookup->hop->probed_at;
        lookup->trace.asked_via = lookup->hop->asked_via;
    }
    lookup->probing.first_try = 0; /* it may have to be asked again while the SA is slow */
}

static void found_peer(struct resolver *r, struct lookup *lookup, IBAT_VIA via, const IBAT_GID *gid,
                       const uint8_t *mac)
{
    name_peer(r, lookup, via, gid, mac);
    if (lookup->flags & IBAT_WANT_PATH && !lookup->answer.has_path) {
        find_path(r, lookup);
        return;
    }
    pass(r, lookup, lookup->answer.has_path ? STEP_BIT(PATH) : 0);
    lookup_end(r, lookup, IBAT_REASON_NONE);
}

/* A look that began at looked_at has found nobody to believe, so the peer must be asked. */
static void probe(struct resolver *r, struct lookup *lookup, IBAT_REASON reason, uint64_t looked_at)
{
    uint64_t next_try;

    if (!may_wait(r, lookup))
        return;
    /* How the IP stack is made to ask depends on its entry, of which hooks need only an old copy.
     */
    if (can(lookup, INTERFACE_HEARS_PEERS) && !can(lookup, IBAT_INTERFACE_SOLICITS) &&
        !lookup->probing.since && lookup->probing.looked_at < lookup->request->started) {
        lookup->probing.since = r->now;
        lookup->stage = PLANNING;
        queue_add(&r->ready, lookup);
        return;
    }
    next_try = probe_if_due(r, lookup);
    lookup->timeout_reason =
        probe_proves_silence(r, lookup, looked_at) ? reason : IBAT_REASON_THROTTLED;
    lookup->failing_since = 0;
    if (lookup->solicits) {
        wait_for(r, lookup, FINDING_PEER, JOB_PEERS);
        return;
    }
    lookup->stage = PLANNING;
    lookup->since = r->now;
    r->expects_answers |= can(lookup, INTERFACE_HEARS_PEERS);
    poll_later(r, lookup, next_try);
}

static void found_neighbour(struct resolver *r, struct lookup *lookup)
{
    memcpy(lookup->answer.destination_mac, lookup->entry.mac, IBAT_MAC_LEN);
    lookup->trace.via = lookup->entry.via;
    pass(r, lookup, STEP_BIT(NEIGHBOUR));
}

/* The neighbour table has a MAC that the back end cannot turn into a GID. The entry may be out of
 * date, unless the peer has just spoken. */
static void lacks_gid(struct resolver *r, struct lookup *lookup, IBAT_REASON reason, bool is_heard,
                      uint64_t looked_at)
{
    found_neighbour(r, lookup);
    if (is_heard && lookup->has_mapping) /* a check, which has proved that somebody answers */
        found_peer(r, lookup, IBAT_VIA_MAPPING, NULL, NULL);
    else if (is_heard)
        lookup_end(r, lookup, reason);
    else
        probe(r, lookup, reason, looked_at);
}

/* The peer may be named until then without being heard again. In the last third of that time it is
 * asked, unless ibat.sys has the adapter do that. */
static void confirm_by(struct resolver *r, struct lookup *lookup, uint64_t time)
{
    lookup->expires = sooner(lookup->expires, time);
    if (time < r->now + r->confirm_limit / 3 && !(lookup->flags & (IS_UNUSED | IBAT_CHECK)) &&
        !(can(lookup, INTERFACE_HEARS_PEERS) && can(lookup, IBAT_INTERFACE_SOLICITS)))
        background_pursue(r, lookup, IBAT_CHECK | IS_RENEWAL);
}

/* ---- Without hooks, and on RoCE: the IP stack's entry names the peer ---- */

/* Whether the entry is the peer's answer to a question that was asked during this lookup. Where
 * Windows cannot be made to drop an entry, what it holds after a probe has to do. */
static bool stack_has_heard(const struct lookup *lookup)
{
    if (lookup->host->blocking_call == IBAT_VIA_RESOLVE_ENTRY2)
        return lookup->hop->missing_at > lookup->request->started;
    return lookup->probing.tries && lookup->hop->read_at >= lookup->probing.first_try;
}

static bool entry_is_final(const struct lookup *lookup)
{
    return stack_has_heard(lookup) || lookup->entry.state == NEIGHBOUR_PERMANENT;
}

void lookup_take_vendor_reply(struct resolver *r, struct lookup *lookup, const struct job *job)
{
    const IBAT_PATH_RECORD *path = &job->vendor.path;
    IBAT_REASON reason = job->failure;
    bool is_named =
        !reason || (reason == IBAT_REASON_NO_PATH && !gid_is_zero(&path->DestinationGid));

    lookup->detail = job->vendor.detail;
    lookup->expires = sooner(lookup->expires, job->started + age_limit(r));
    if (is_named && !lookup->has_peer)
        name_peer(r, lookup, lookup->entry.via, &path->DestinationGid, NULL);
    if (is_named) {
        lookup->answer.source_gid = path->SourceGid;
        lookup->answer.pkey = path->PKey;
    }
    if (!reason) {
        found_path(r, lookup, path);
    } else if (is_named && !(lookup->flags & IBAT_WANT_PATH)) {
        lookup_end(r, lookup, IBAT_REASON_NONE);
    } else if (reason == IBAT_REASON_NO_MEMORY) {
        lookup_retry(r, lookup, reason);
    } else if (reason == IBAT_REASON_PEER_HAS_NO_GID && !lookup->has_peer) {
        lacks_gid(r, lookup, reason, entry_is_final(lookup), job->started);
    } else if (reason == IBAT_REASON_NO_ANSWER && !lookup->has_peer) {
        probe(r, lookup, reason, job->started);
    } else {
        lookup_end(r, lookup, reason);
    }
}

static void take_entry(struct resolver *r, struct lookup *lookup)
{
    const struct neighbour_entry *entry = &lookup->entry;
    uint64_t recalled_until = lookup->flags & REFRESHES ? 0 : hop_recall_entry(r, lookup);
    IBAT_REASON reason = IBAT_REASON_NOT_MAPPED;
    IBAT_GID gid;

    if (!neighbour_has_mac(entry) || (lookup->refresh_peer && !entry_is_final(lookup))) {
        probe(r, lookup, IBAT_REASON_NO_ANSWER, lookup->hop->read_at);
        return;
    }
    if (recalled_until)
        confirm_by(r, lookup, recalled_until);
    if (entry->is_stale)
        probe_check_stale(r, lookup);
    if (lookup_is_roce(lookup)) { /* the GID is the address */
        found_peer(r, lookup, entry->via, NULL, entry->mac);
    } else if (can(lookup, INTERFACE_NAMES_BY_PATH)) {
        found_neighbour(r, lookup);
        wait_for(r, lookup, FINDING_PEER, JOB_VENDOR);
    } else if (can(lookup, INTERFACE_FINDS_PATHS)) {
        wait_for(r, lookup, FINDING_PEER, JOB_PEERS);
    } else if (can(lookup, IBAT_INTERFACE_LISTED) &&
               !(reason =
                     listing_name_peer(&lookup->host->snapshot, lookup->rdma, entry->mac, &gid))) {
        found_peer(r, lookup, entry->via, &gid, entry->mac);
    } else {
        lacks_gid(r, lookup, reason, entry_is_final(lookup), lookup->hop->read_at);
    }
}

/* A few entries are read more cheaply one by one than as a table. But GetIpNetEntry2 is reported to
 * block at times, and with hooks one copy of the table serves every peer for the age limit. */
static enum job_kind way_to_read(const struct resolver *r, const struct lookup *lookup)
{
    enum {
        FEW = 8
    };

    if (lookup->host->reads_entries && r->polls[0].pending + r->polls[1].pending <= FEW &&
        !can(lookup, INTERFACE_HEARS_PEERS) && !lookup->failing_since &&
        (r->entry_job || !r->running[JOB_ENTRY]))
        return JOB_ENTRY;
    return ip_is_v4(&lookup->answer.next_hop) ? JOB_TABLE_V4 : JOB_TABLE_V6;
}

static void read_entry(struct resolver *r, struct lookup *lookup)
{
    if (!hop_give_entry(r, lookup)) {
        wait_for(r, lookup, READING_ENTRY, way_to_read(r, lookup));
        return;
    }
    /* A move that this very read has shown does not outdate it. */
    if (lookup->host == r->host && r->outdated_at <= r->host_verified_at)
        lookup->changes_seen = r->change_count;
    if (lookup->entry.state == NEIGHBOUR_MALFORMED)
        lookup_end(r, lookup, IBAT_REASON_BAD_LINK_ADDRESS);
    else if (can(lookup, INTERFACE_HEARS_PEERS))
        wait_for(r, lookup, FINDING_PEER, JOB_PEERS);
    else
        take_entry(r, lookup);
}

/* ---- With hooks: the last claim to the address that the adapter has heard names the peer ---- */

IBAT_LOOKUP lookup_peer_request(const struct lookup *lookup)
{
    bool is_pinned = lookup->entry.state == NEIGHBOUR_PERMANENT;
    IBAT_LOOKUP request = {.InterfaceId = lookup->answer.interface_id,
                           .Flags =
                               (neighbour_has_mac(&lookup->entry) ? IBAT_LOOKUP_MAC : 0) |
                               (lookup->flags & IS_UNUSED || is_pinned ? 0 : IBAT_LOOKUP_CONFIRM),
                           .Address = lookup->answer.next_hop,
                           .Source = lookup->answer.source};

    memcpy(request.Mac, lookup->entry.mac, IBAT_MAC_LEN);
    if (lookup->solicits)
        request.Flags |= IBAT_LOOKUP_SOLICIT | (lookup->hop->probed_at ? IBAT_LOOKUP_RETRY : 0);
    /* Where the IP stack did the asking, the driver learns of that only now. */
    if (lookup->stage == WITHDRAWING)
        request.Flags =
            IBAT_LOOKUP_WITHDRAW |
            (lookup->hop->capabilities & IBAT_INTERFACE_SOLICITS ? 0 : IBAT_LOOKUP_SOLICIT);
    return request;
}

static void take_claim(struct resolver *r, struct lookup *lookup, const IBAT_LOOKUP *reply,
                       const struct job *job)
{
    /* RESOLVE, if it has found nobody, has looked for the last time at its own timeout. */
    uint64_t looked_at =
        sooner(job->started + (job->kind == JOB_AWAIT ? job->await.TimeoutMs * MS : 0), r->now);
    struct probing *probing = &lookup->probing;
    bool is_heard, has_gid = reply->Found & IBAT_FOUND_MAC;

    if (!probing->since)
        probing->first_claim = reply->ClaimSerial;
    is_heard = reply->ClaimSerial && reply->ClaimSerial != probing->first_claim;
    lookup->hop->seen_at = is_heard ? r->now : lookup->hop->seen_at;
    lookup->trace.contested |= (reply->Found & IBAT_FOUND_CONTESTED) != 0;

    /* An administrator has pinned the address, so whoever else answers for it is not the peer. */
    if (lookup->entry.state == NEIGHBOUR_PERMANENT && has_gid) {
        found_peer(r, lookup, lookup->entry.via, &reply->Gid, lookup->entry.mac);
    } else if (lookup->entry.state == NEIGHBOUR_PERMANENT) {
        lacks_gid(r, lookup, IBAT_REASON_PEER_HAS_NO_GID, is_heard, looked_at);
    } else if ((reply->Found & (IBAT_FOUND_CLAIM | IBAT_FOUND_STALE)) == IBAT_FOUND_CLAIM &&
               (is_heard || !lookup->refresh_peer)) {
        confirm_by(r, lookup, job->started + reply->LifeMs * MS);
        found_peer(r, lookup, IBAT_VIA_DRIVER, &reply->ClaimGid, reply->ClaimMac);
    } else if (neighbour_has_mac(&lookup->entry) && !has_gid && !lookup->refresh_peer) {
        lacks_gid(r, lookup, IBAT_REASON_PEER_HAS_NO_GID, false, looked_at);
    } else {
        probe(r, lookup, IBAT_REASON_NO_ANSWER, looked_at);
    }
}

void lookup_take_peer(struct resolver *r, struct lookup *lookup, const IBAT_LOOKUP *reply,
                      const struct job *job)
{
    bool is_put_off = lookup->solicits && !(reply->Found & IBAT_FOUND_SOLICITED);

    if (reply->Found & IBAT_FOUND_SOLICITED) /* which RESOLVE does as it starts */
        probe_note_sent(r, lookup->hop, job->kind == JOB_AWAIT ? job->started : r->now);
    if (job->kind == JOB_AWAIT && !lookup->probing.since) {
        lookup->probing.since = job->started;
        lookup->probing.first_claim = reply->ClaimSerial;
    }
    stop_soliciting(lookup);
    if (is_put_off)
        lookup->hop->held_until = r->now + 1;
    if (lookup->stage == WITHDRAWING) {
        lookup_end(r, lookup, IBAT_REASON_NO_ANSWER);
    } else if (!(reply->Found & IBAT_FOUND_INTERFACE)) {
        lookup_retry(r, lookup, IBAT_REASON_SLOW_SYSTEM); /* the next plan will see why */
    } else if (can(lookup, INTERFACE_HEARS_PEERS)) {
        take_claim(r, lookup, reply, job);
    } else if (!lookup_is_roce(lookup) && reply->Found & IBAT_FOUND_MAC) {
        found_peer(r, lookup, lookup->entry.via, &reply->Gid, lookup->entry.mac);
    } else if (!lookup_is_roce(lookup)) {
        lacks_gid(r, lookup, IBAT_REASON_PEER_HAS_NO_GID, entry_is_final(lookup), job->started);
    } else if (reply->Found & IBAT_FOUND_CLAIM) {
        probe_check_stale(r, lookup); /* the adapter does not say in which state the entry is */
        found_peer(r, lookup, IBAT_VIA_DRIVER, NULL, reply->ClaimMac);
    } else {
        read_entry(r, lookup);
    }
}

/* ---- The plan: all that this host decides alone ---- */

static void find_peer(struct resolver *r, struct lookup *lookup, const struct plan *plan)
{
    bool is_on_link = ip_equal(&lookup->answer.next_hop, &plan->destination);

    lookup->has_mapping = plan->mapping;
    if (plan->mapping)
        lookup->answer.destination_gid = *plan->mapping;
    if (plan->via)
        found_peer(r, lookup, plan->via, NULL, NULL);
    else if (plan->mapping && !(lookup->flags & IBAT_CHECK && is_on_link))
        found_peer(r, lookup, IBAT_VIA_MAPPING, NULL, NULL);
    else if (!hop_join(r, lookup))
        lookup_retry(r, lookup, IBAT_REASON_NO_MEMORY);
    else if (lookup_is_roce(lookup) && can(lookup, IBAT_INTERFACE_TRACKS_NEIGHBOURS) &&
             !lookup->refresh_peer)
        wait_for(r, lookup, FINDING_PEER, JOB_PEERS);
    else
        read_entry(r, lookup);
}

/* For subscribers, who are told how each read of a table differs from the last. */
static void read_table(struct resolver *r, struct lookup *lookup)
{
    bool is_v4 = ip_is_v4(&lookup->key.destination);

    if (r->copies[is_v4].read_at > lookup->since || !r->host->snapshot.ports.interface_count)
        lookup_end(r, lookup, IBAT_REASON_NONE);
    else
        wait_for(r, lookup, PLANNING, is_v4 ? JOB_TABLE_V4 : JOB_TABLE_V6);
}

static void plan(struct resolver *r, struct lookup *lookup)
{
    struct plan plan = {0};
    IBAT_REASON failure;

    lookup->stage = PLANNING;
    lookup->has_peer = false;
    lookup->rdma = NULL;
    host_release(lookup->host);
    lookup->host = NULL;
    if (r->caught_up_at >= lookup->request->started && !lookup->request->options.Options.Trace &&
        lookup_from_cache(lookup, r->cache, r->tick)) {
        lookup_end(r, lookup, IBAT_REASON_NONE);
        return;
    }
    failure = host_plan(r, lookup, &plan);
    if (failure == IBAT_REASON_PENDING)
        return;
    if (host_refusal_may_pass(r, failure)) {
        r->outdated_at = r->now;
        lookup_retry(r, lookup, failure);
        return;
    }
    lookup->host = host_hold(r->host);
    /* A refresh starts with the first next hop, and again with any other. */
    if (!ip_equal(&lookup->answer.next_hop, &plan.answer.next_hop))
        lookup->refresh_peer = lookup->refresh_path = lookup->flags & REFRESHES;
    lookup->answer = plan.answer;
    lookup->detail = plan.detail;
    lookup->trace.not_rdma = plan.not_rdma;
    lookup->entry = (struct neighbour_entry){.state = NEIGHBOUR_ABSENT};
    lookup->rdma = failure ? NULL : plan.source.rdma;
    pass(r, lookup, plan.passed);
    if (failure || lookup->flags & (WANTS_PLAN | WANTS_HOST))
        lookup_end(r, lookup, failure);
    else if (lookup->flags & WANTS_TABLE)
        read_table(r, lookup);
    else
        find_peer(r, lookup, &plan);
}

void lookup_advance(struct resolver *r, struct lookup *lookup)
{
    if (lookup->stage == READING_ENTRY)
        read_entry(r, lookup);
    else if (lookup->stage == FINDING_PATH && r->now < lookup->expires &&
             !changes_overtake(r, lookup))
        find_path(r, lookup);
    else
        plan(r, lookup);
}
