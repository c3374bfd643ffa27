#include "dll/round.h"
#include "dll/cache.h"
#include "dll/device.h"
#include "dll/journal.h"
#include "dll/plan.h"
#include "dll/verdict.h"

/* The lookups of a batch that have a question for the driver, and the ioctl that carries them. */
struct exchange {
    IBAT_ARRAY *array;
    struct asker {
        struct lookup *lookup;
        struct sighting sighting;
    } * askers;
};

_Static_assert(sizeof(IBAT_LOOKUP) >= sizeof(IBAT_PATH_LOOKUP), "one buffer serves both");

/* The position is read before anything that it will stamp. */
static void acquire_host(struct round *round, uint64_t not_before)
{
    runtime_lock(LOCK_STATE);
    host_release(round->host);
    round->failure = host_acquire(not_before, &round->host);
    round->position = journal_position();
    runtime_unlock(LOCK_STATE);
}

void round_begin(struct round *round, enum round_kind kind)
{
    round->kind = kind;
    round->started = runtime_now();
    round->host = NULL;
    round->neighbours = (struct neighbours){.one_by_one = kind == ROUND_LONE};
    round->count = 0;
    acquire_host(round, 0);
}

static void end_if_failed(struct lookup *lookup, IBAT_REASON reason)
{
    if (reason)
        lookup->reason = reason;
}

static IBAT_REASON plan(struct round *round, struct lookup *lookup)
{
    uint32_t interface_id = lookup->answer.interface_id;
    IBAT_IP next_hop = lookup->answer.next_hop;
    IBAT_REASON reason = round->failure ? round->failure : plan_make(round->host, lookup);

    /* A caller may have added the address or the route a moment ago. So a failure is believed, and
     * a refresh is done, only from a host that was read during the call. */
    if ((reason || lookup->is_refresh) && !round->failure && round->kind != ROUND_SWEEP &&
        !interface_id && round->host->read_at < round->started) {
        acquire_host(round, round->started);
        reason = round->failure ? round->failure : plan_make(round->host, lookup);
    }
    if (reason)
        return reason;
    if (lookup->answer.interface_id != interface_id ||
        !ip_equal(&lookup->answer.next_hop, &next_hop))
        lookup->inquiry = (struct inquiry){0};
    lookup->position = round->position;
    lookup->cacheable = round->host->watched;
    lookup->tick = round->host->tick;
    lookup->lifetime = round->host->topology->Settings.AgeLimitMs;
    return IBAT_REASON_NONE;
}

static bool is_outdated(const struct lookup *lookup)
{
    bool outdated;

    runtime_lock(LOCK_STATE);
    outdated = journal_outdates(lookup->position, &lookup->answer);
    runtime_unlock(LOCK_STATE);
    return outdated;
}

/* ---- The next hop ---- */

static IBAT_REASON look_in_stack(struct round *round, const struct lookup *lookup,
                                 struct sighting *sighting)
{
    /* On Server 2003, SendARP leaves its answer nowhere else. */
    if (lookup->inquiry.told.state != SIGHTING_NONE) {
        *sighting = lookup->inquiry.told;
        return IBAT_REASON_NONE;
    }
    return neighbours_find(&round->neighbours, lookup->answer.interface_index,
                           &lookup->answer.next_hop, sighting);
}

static IBAT_REASON judge_roce(struct round *round, struct lookup *lookup, const IBAT_LOOKUP *driver)
{
    struct sighting sighting;
    IBAT_REASON reason = IBAT_REASON_NONE;

    if (driver && driver->Found & IBAT_FOUND_CLAIM && !lookup->refresh_neighbour)
        sighting = sighting_of_mac(driver->ClaimMac, IBAT_MAC_LEN, IBAT_VIA_DRIVER);
    else
        reason = look_in_stack(round, lookup, &sighting);
    return reason ? reason : verdict_roce(lookup, &sighting);
}

static bool both_can(const struct round *round, const struct lookup *lookup, uint32_t driver,
                     uint32_t adapter)
{
    const IBAT_INTERFACE *rdma = host_interface(round->host, lookup->answer.interface_id);

    return round->host->capabilities & driver && rdma && rdma->Identity.Capabilities & adapter;
}

static IBAT_REASON pose_next_hop(struct round *round, struct lookup *lookup,
                                 const struct exchange *exchange)
{
    IBAT_LOOKUP *question = (IBAT_LOOKUP *)(exchange->array + 1) + exchange->array->Count;
    struct asker *asker = &exchange->askers[exchange->array->Count];
    IBAT_REASON reason = IBAT_REASON_NONE;

    *asker = (struct asker){.lookup = lookup};
    *question = (IBAT_LOOKUP){.InterfaceId = lookup->answer.interface_id,
                              .Address = lookup->answer.next_hop};
    if (lookup->answer.link_layer == IBAT_LINK_ROCE) {
        if (!both_can(round, lookup, IBAT_DRIVER_NEIGHBOURS, IBAT_INTERFACE_TRACKS_NEIGHBOURS))
            return judge_roce(round, lookup, NULL);
    } else if (lookup->stage == STAGE_MAPPING) {
        question->Address = lookup->key.destination;
    } else {
        lookup->inquiry.can_solicit =
            both_can(round, lookup, IBAT_DRIVER_SOLICITS, IBAT_INTERFACE_SOLICITS);
        reason = look_in_stack(round, lookup, &asker->sighting);
        question->Flags = sighting_has_mac(&asker->sighting) ? IBAT_LOOKUP_MAC : 0;
        memcpy(question->Mac, asker->sighting.mac, IBAT_MAC_LEN);
    }
    exchange->array->Count += !reason;
    return reason;
}

static IBAT_REASON send_questions(const struct round *round, const struct exchange *exchange,
                                  DWORD code, size_t question_size)
{
    IBAT_REASON reason;

    if (!exchange->array->Count)
        return IBAT_REASON_NONE;
    reason = device_exchange(code, exchange->array, question_size);
    if (!reason && exchange->array->TopologyGeneration != round->host->topology->Generation)
        host_outdate(round->host);
    return reason;
}

static void find_next_hops(struct round *round, const struct exchange *exchange)
{
    const IBAT_LOOKUP *replies = (IBAT_LOOKUP *)(exchange->array + 1);
    IBAT_REASON failure;

    *exchange->array = (IBAT_ARRAY){0};
    for (size_t i = 0; i < round->count; i++) {
        struct lookup *lookup = round->batch[i];

        if (lookup_is_pending(lookup) && lookup->stage != STAGE_PATH)
            end_if_failed(lookup, pose_next_hop(round, lookup, exchange));
    }
    failure = send_questions(round, exchange, IOCTL_IBAT_LOOKUP, sizeof(*replies));
    for (size_t i = 0; i < exchange->array->Count; i++) {
        struct lookup *lookup = exchange->askers[i].lookup;

        if (failure)
            lookup->reason = failure;
        else if (!(replies[i].Found & IBAT_FOUND_INTERFACE))
            lookup->stage = STAGE_PLAN; /* it has just changed, and the next round will see how */
        else if (lookup->answer.link_layer == IBAT_LINK_ROCE)
            end_if_failed(lookup, judge_roce(round, lookup, &replies[i]));
        else
            end_if_failed(lookup,
                          verdict_infiniband(lookup, &exchange->askers[i].sighting, &replies[i]));
    }
}

/* ---- The path ---- */

static IBAT_REASON pose_path(const struct round *round, struct lookup *lookup,
                             const struct exchange *exchange)
{
    IBAT_PATH_LOOKUP *question = (IBAT_PATH_LOOKUP *)(exchange->array + 1) + exchange->array->Count;

    if (lookup->answer.has_path)
        trace_pass(lookup, IBAT_STEP_PATH);
    if (lookup->answer.has_path || !lookup->wants_path)
        return IBAT_REASON_NONE;
    if (!(round->host->capabilities & IBAT_DRIVER_PATHS))
        return IBAT_REASON_DRIVER_VERSION;
    *question = (IBAT_PATH_LOOKUP){.InterfaceId = lookup->answer.interface_id,
                                   .Flags = (round->kind == ROUND_SWEEP ? 0 : IBAT_PATH_QUERY) |
                                            (lookup->refresh_path ? IBAT_PATH_REFRESH : 0),
                                   .Path.Record.DestinationGid = lookup->answer.destination_gid};
    exchange->askers[exchange->array->Count++].lookup = lookup;
    lookup->excuse = IBAT_REASON_SA_SILENT;
    return IBAT_REASON_PENDING;
}

static IBAT_REASON judge_path(struct lookup *lookup, const IBAT_PATH_LOOKUP *reply)
{
    lookup->refresh_path = reply->Flags & IBAT_PATH_REFRESH;
    switch (reply->State) {
    case IBAT_PATH_FOUND:
        answer_set_path(&lookup->answer, &reply->Path.Record);
        trace_pass(lookup, IBAT_STEP_PATH);
        return IBAT_REASON_NONE;
    case IBAT_PATH_NONE:
        return IBAT_REASON_NO_PATH;
    case IBAT_PATH_SA_SILENT:
        return IBAT_REASON_SA_SILENT;
    case IBAT_PATH_NO_INTERFACE:
        lookup->stage = STAGE_PLAN;
        return IBAT_REASON_PENDING;
    default:
        return IBAT_REASON_PENDING;
    }
}

static void find_paths(const struct round *round, const struct exchange *exchange)
{
    const IBAT_PATH_LOOKUP *replies = (IBAT_PATH_LOOKUP *)(exchange->array + 1);
    IBAT_REASON failure;

    *exchange->array = (IBAT_ARRAY){0};
    for (size_t i = 0; i < round->count; i++) {
        struct lookup *lookup = round->batch[i];

        if (lookup_is_pending(lookup) && lookup->stage == STAGE_PATH)
            lookup->reason = pose_path(round, lookup, exchange);
    }
    failure = send_questions(round, exchange, IOCTL_IBAT_GET_PATHS, sizeof(*replies));
    for (size_t i = 0; i < exchange->array->Count; i++) {
        struct lookup *lookup = exchange->askers[i].lookup;

        lookup->reason = failure ? failure : judge_path(lookup, &replies[i]);
    }
}

/* ---- The pass ---- */

/* An answer that a change has overtaken was true during the call, so it is returned. It is stored
 * as expired, since the change has been applied already and will not come by again. */
static void remember(const struct round *round)
{
    runtime_lock(LOCK_STATE);
    for (size_t i = 0; i < round->count; i++) {
        const struct lookup *lookup = round->batch[i];

        if (lookup->reason || !lookup->cacheable) {
            if (lookup->stage != STAGE_PATH || lookup->is_refresh || round->kind == ROUND_SWEEP)
                cache_remove(&lookup->key);
            continue;
        }
        cache_store(&lookup->key, &lookup->answer, lookup->tick,
                    journal_outdates(lookup->position, &lookup->answer) ? 0 : lookup->lifetime);
    }
    runtime_unlock(LOCK_STATE);
}

void round_flush(struct round *round)
{
    struct exchange exchange;

    if (!round->count)
        return;
    exchange.array = malloc(sizeof(IBAT_ARRAY) + round->count * sizeof(IBAT_LOOKUP));
    exchange.askers = calloc(round->count, sizeof(*exchange.askers));
    if (exchange.array && exchange.askers && round->host) {
        find_next_hops(round, &exchange);
        find_paths(round, &exchange);
    } else {
        for (size_t i = 0; i < round->count; i++)
            round->batch[i]->reason = round->host ? IBAT_REASON_NO_MEMORY : round->failure;
    }
    remember(round);
    free(exchange.array);
    free(exchange.askers);
    round->count = 0;
}

void round_add(struct round *round, struct lookup *lookup)
{
    if (lookup->stage != STAGE_PATH || is_outdated(lookup)) {
        lookup->stage = STAGE_PLAN;
        end_if_failed(lookup, plan(round, lookup));
    }
    round->batch[round->count++] = lookup;
    if (round->count == COUNT_OF(round->batch))
        round_flush(round);
}

void round_end(struct round *round)
{
    round_flush(round);
    neighbours_free(&round->neighbours);
    host_release(round->host);
}
