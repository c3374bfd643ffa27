/* The reading of this machine that lookups share, and when it is new enough to plan on. */
#include "dll/resolver/state.h"

enum {
    CATCH_UP_MS =
        20, /* how long lookups wait for reported changes, before they read for themselves */
    RESTART_MS = 100 /* how long a driver that starts or stops may refuse */
};

static IBAT_REASON wait_for(struct resolver *r, struct lookup *lookup, enum job_kind kind)
{
    queue_add(&r->wanted[kind], lookup);
    return IBAT_REASON_PENDING;
}

static IBAT_REASON wait_for_whole_read(struct resolver *r, struct lookup *lookup)
{
    r->wants_whole_read = true;
    return wait_for(r, lookup, JOB_HOST);
}

/* What was read during the call serves it, whatever has happened since. */
static bool is_new_enough(const struct resolver *r, const struct lookup *lookup, uint64_t read_at)
{
    if (read_at > later(lookup->since, lookup->request->started))
        return true;
    return read_at >= r->outdated_at && r->now < read_at + age_limit(r) &&
           (read_at > lookup->since || !(lookup->flags & IS_RENEWAL));
}

/* ---- Routes ---- */

static bool has_source(const struct key *key)
{
    return key->by_slot || key->scope || !ip_is_wildcard(&key->source);
}

static bool is_same_question(const struct route_question *a, const struct route_question *b)
{
    if (a->interface_only || b->interface_only)
        return a->interface_only && b->interface_only && ip_equal(&a->destination, &b->destination);
    return a->index == b->index && a->row.index == b->row.index &&
           a->row.prefix_length == b->row.prefix_length && ip_equal(&a->row.prefix, &b->row.prefix);
}

/* The latest answer; or NULL, and then the question is the next to be asked. */
static const struct route_question *find_answer(struct resolver *r,
                                                const struct route_question *question)
{
    for (size_t age = 1; age <= sooner(r->route_count, COUNT_OF(r->routes)); age++) {
        const struct route_question *asked =
            &r->routes[(r->route_count - age) % COUNT_OF(r->routes)];

        if (is_same_question(asked, question))
            return asked;
    }
    return NULL;
}

static IBAT_REASON ask_stack(struct resolver *r, struct lookup *lookup,
                             const struct route_question *question)
{
    r->next_route = *question;
    return wait_for(r, lookup, JOB_ROUTE);
}

/* The table's rows hide dead gateways, and that an interface's default routes are off. */
static IBAT_REASON plan_with_stack(struct resolver *r, struct lookup *lookup, struct plan *plan)
{
    struct route_question question = {.destination = plan->destination, .row = *plan->table_route};
    const struct route_question *asked;

    question.index = has_source(&lookup->key) ? question.row.index : 0;
    asked = find_answer(r, &question);
    if (!asked || !is_new_enough(r, lookup, asked->asked_at))
        return ask_stack(r, lookup, &question);
    lookup->expires = asked->asked_at < r->outdated_at
                          ? 0
                          : sooner(lookup->expires, asked->asked_at + age_limit(r));
    return plan_make(&r->host->snapshot, &lookup->key, asked->is_answered ? &asked->route : NULL,
                     plan);
}

/* The caller may just have added the address or the route, so a failure needs a new reading. But a
 * provider is asked about many hosts that have no RDMA. For those it is enough that Windows has
 * reported no change, or else one question to the IP stack. */
static IBAT_REASON confirm_failure(struct resolver *r, struct lookup *lookup,
                                   const struct plan *plan, IBAT_REASON failure)
{
    struct route_question question = {.destination = lookup->key.destination,
                                      .interface_only = true};
    const struct route_question *asked;

    if (r->host_read_at > lookup->request->started || lookup->flags & IS_RENEWAL)
        return failure;
    if (has_source(&lookup->key) ||
        (failure != IBAT_REASON_NOT_RDMA_ROUTE && failure != IBAT_REASON_NO_ROUTE))
        return wait_for_whole_read(r, lookup);
    if (r->host->is_notified)
        return failure;
    asked = find_answer(r, &question);
    if (asked && asked->asked_at > lookup->request->started)
        return asked->is_answered && asked->route.index == plan->answer.interface_index
                   ? failure
                   : wait_for_whole_read(r, lookup);
    return r->running[JOB_ROUTE] || !queue_is_empty(&r->wanted[JOB_ROUTE])
               ? wait_for_whole_read(r, lookup)
               : ask_stack(r, lookup, &question);
}

IBAT_REASON host_plan(struct resolver *r, struct lookup *lookup, struct plan *plan)
{
    uint64_t started = lookup->request->started;
    IBAT_REASON reason;

    if (!r->host || (lookup->flags & REFRESHES && r->host_read_at <= started))
        return wait_for_whole_read(r, lookup);
    if (!is_new_enough(r, lookup, r->host_verified_at))
        return wait_for(r, lookup, JOB_HOST);
    if (r->caught_up_at < started && r->host_verified_at <= started) {
        if (r->now >= r->behind_since + CATCH_UP_MS * MS)
            return wait_for_whole_read(r, lookup);
        poll_later(r, lookup, NEVER);
        return IBAT_REASON_PENDING;
    }
    lookup->changes_seen = r->change_count;
    lookup->expires = r->host_verified_at < r->outdated_at ? 0 : r->host_verified_at + age_limit(r);
    if (lookup->flags & (WANTS_HOST | WANTS_TABLE))
        return host_refusal_may_pass(r, r->host->snapshot.ports.absent)
                   ? r->host->snapshot.ports.absent
                   : IBAT_REASON_NONE;
    reason = plan_make(&r->host->snapshot, &lookup->key, NULL, plan);
    if (plan_doubts_route(plan))
        reason = plan_with_stack(r, lookup, plan);
    if (!reason && plan->needs_mapping && !plan->mapping && !(lookup->flags & WANTS_PLAN))
        reason = ip_equal(&plan->answer.next_hop, &plan->destination) ? IBAT_REASON_NOT_MAPPED
                                                                      : IBAT_REASON_IP_GATEWAY;
    return reason && reason != IBAT_REASON_PENDING ? confirm_failure(r, lookup, plan, reason)
                                                   : reason;
}

/* ---- Reading it ---- */

static bool is_refusal(IBAT_REASON reason)
{
    return reason == IBAT_REASON_ACCESS_DENIED || reason == IBAT_REASON_DRIVER_VERSION;
}

bool host_refusal_may_pass(const struct resolver *r, IBAT_REASON reason)
{
    return is_refusal(reason) && !r->refusal_lasts;
}

void host_start_job(struct resolver *r, struct job *job)
{
    if (r->host && !r->wants_whole_read && !r->behind_since &&
        r->host_verified_at >= r->outdated_at)
        job->host = host_hold(r->host);
    r->wants_whole_read = false;
}

struct comparison {
    struct resolver *resolver;
    uint32_t last_id;
};

/* An interface is one change, however much of it differs. One that reports its own has done so. */
static void record_difference(void *context, const IBAT_DIFFERENCE *difference)
{
    struct comparison *comparison = context;

    if (comparison->last_id != difference->Change.InterfaceId)
        changes_record(comparison->resolver, &(struct change){.change = difference->Change});
    comparison->last_id = difference->Change.InterfaceId;
}

/* Makes changes of the differences that nobody has reported. They are no reason to read again. */
static void compare(struct resolver *r, const struct snapshot *before, const struct snapshot *after)
{
    uint64_t outdated_at = r->outdated_at, count = r->change_count;
    bool was_reported = before->ports.has_driver && r->host_verified_at < outdated_at;

    snapshot_compare(before, after, INTERFACE_REPORTS_CHANGES, record_difference,
                     &(struct comparison){r, 0});
    if ((before->ports.saved != after->ports.saved && !was_reported) ||
        after->ports.has_driver > before->ports.has_driver)
        changes_record(r, &(struct change){.change.Kind = IBAT_CHANGE_EVERYTHING});
    if (r->change_count != count)
        r->outdated_at = later(outdated_at, r->host_read_at);
}

static void take_settings(struct resolver *r, const IBAT_SETTINGS *settings)
{
    bool has_new_timeout = r->default_timeout != settings->DeadlineMs * MS;

    r->least_age_limit = settings->AgeLimitMs * MS;
    r->confirm_limit = settings->ConfirmLimitMs * MS;
    r->default_timeout = settings->DeadlineMs * MS;
    if (has_new_timeout)
        requests_reschedule(r);
}

/* A claim must be heard again within the confirm limit. If neither the adapter nor Windows can be
 * made to ask a peer that the stack has an entry for, IBAT can only be as fresh as that entry. */
static void fall_back_on_stack(struct host *host)
{
    for (size_t i = 0; i < host->snapshot.ports.interface_count; i++) {
        uint32_t *capabilities = &host->snapshot.ports.interfaces[i].capabilities;

        if (!(*capabilities & IBAT_INTERFACE_SOLICITS) &&
            host->blocking_call != IBAT_VIA_RESOLVE_ENTRY2)
            *capabilities &= ~(uint32_t)INTERFACE_HEARS_PEERS;
    }
}

static void note_refusal(struct resolver *r, const struct job *job)
{
    bool is_refused = is_refusal(job->failure ? job->failure : r->host->snapshot.ports.absent);

    if (!r->refused_at || job->started > r->refused_at + RESTART_MS * MS)
        r->refused_since = r->now;
    r->refused_at = is_refused ? r->now : 0;
    r->refusal_lasts = is_refused && job->started >= r->refused_since + RESTART_MS * MS;
}

void host_end_job(struct resolver *r, struct job *job)
{
    struct host *before = r->host;

    if (!job->failure && job->new_host) {
        r->host = job->new_host;
        fall_back_on_stack(r->host);
        r->host_read_at = job->started;
        take_settings(r, &r->host->snapshot.ports.settings);
        if (before)
            compare(r, &before->snapshot, &r->host->snapshot);
        host_release(before);
    }
    if (!job->failure)
        r->host_verified_at = job->started;
    note_refusal(r, job);
}
