/* The machine's cache of path records, and the SA queries that fill it. */
#include "core/peers.h"

enum {
    ABANDON_MS = 1000, /* a query that nobody has asked about for this long is not sent again */
    FAILURE_MEMORY_MS = 300, /* long enough for everyone who shared the query to look */
    SA_ALIVE_MS = 1000,      /* an SA that answered this recently is not why a query waits */
    RECHECK_MS = 750,        /* two tries */
    MOST_VARIANTS = 16,      /* of service id and QoS class, for one destination */
    FIELDS = IBAT_PATH_SERVICE_ID | IBAT_PATH_QOS_CLASS,
    QOS_CLASS_BITS = 0xfff0
};

/* How long each try waits, before jitter. A busy SA is treated as a silent one. */
static const uint16_t timeouts_ms[] = {250, 500, 1000, 2000, 3125, 3125};

/* What a query holds besides its GIDs and P_Key. */
struct variant {
    uint64_t service_id;
    uint16_t qos;
    uint8_t fields;
};

/* The record is kept apart from the latest query, so that it stays in use during a refresh. */
struct path {
    struct entry entry;    /* keyed by destination GID, which its variants share */
    struct sa_place place; /* once the query is sent, its link is on the port's list of those */
    struct port *port;
    struct variant variant;
    uint64_t waiting_slots; /* the answer slots of the processes that wait for it */
    uint32_t epoch;
    uint32_t transaction;
    uint32_t wanted_at, found_at;
    uint32_t checked_at; /* when the peer's LID was last heard, or the SA last asked */
    uint32_t due;        /* of the next try, or when a failure is forgotten */
    uint8_t state;       /* of the latest query: IBAT_PATH_* */
    uint8_t tries;       /* 0 unless it is in flight */
    bool gid_is_unknown;
    bool is_rechecking; /* the query is under way because the record is old */
    bool has_record;
    uint8_t tail[PATH_TAIL_SIZE]; /* of the record; the GIDs are the key and the interface's */
};

struct lru paths;

static GUARDED uint32_t transactions;

/* The path's interface, or NULL if a change there has outdated the path. */
static LOCKED const struct interface *interface_of(const struct path *path)
{
    const struct interface *interface = interface_find(path->entry.interface_id);

    return interface && interface->path_epoch == path->epoch ? interface : NULL;
}

static IBAT_PATH_RECORD question_of(const IBAT_GID *gid, const struct variant *variant)
{
    return (IBAT_PATH_RECORD){
        .ServiceId = variant->service_id, .DestinationGid = *gid, .QosAndSl = variant->qos};
}

static IBAT_PATH_RECORD record_of(const struct interface *interface, const struct path *path)
{
    IBAT_PATH_RECORD record = question_of(&path->entry.key.gid, &path->variant);

    record.SourceGid = interface->state.Gid;
    if (path->has_record)
        memcpy((uint8_t *)&record + PATH_TAIL_OFFSET, path->tail, sizeof(path->tail));
    return record;
}

static LOCKED void conclude(struct path *path, uint8_t state)
{
    if (path->tries) {
        list_remove(&path->place.link);
        path->port->sent_count--;
        core.statistics.SaInFlight--;
        core.has_work |= !list_is_empty(&path->port->sa_queues);
    }
    sa_queue_leave(&path->place);
    path->tries = 0;
    path->state = state;
    path->is_rechecking = false;
    path->due = seam_now() + FAILURE_MEMORY_MS;
    waiter_wake(&path->entry.key, &path->waiting_slots);
}

static LOCKED void withdraw_record(struct path *path)
{
    const struct interface *interface = interface_of(path);

    if (interface && path->has_record && path->entry.is_cached)
        change_record(IBAT_CHANGE_PATH, interface, &path->entry.key);
    path->has_record = false;
}

static LOCKED void forget(struct entry *entry)
{
    struct path *path = CONTAINER_OF(entry, struct path, entry);

    if (path->state == IBAT_PATH_PENDING)
        conclude(path, IBAT_PATH_UNKNOWN);
    withdraw_record(path);
}

void path_start(void)
{
    lru_init(&paths, sizeof(struct path), forget);
    /* So that a reply to an earlier run of the driver matches nothing. */
    transactions = (uint32_t)hash_mix(core.seed, 0);
}

/* ---- Lookups ---- */

static LOCKED struct path *find(const struct interface *interface, const IBAT_GID *gid,
                                const struct variant *variant)
{
    struct path *path = lru_find(&paths, interface->id, gid);

    while (path && (path->variant.fields != variant->fields || path->variant.qos != variant->qos ||
                    path->variant.service_id != variant->service_id))
        path = lru_find_next(&path->entry);
    if (!path)
        return NULL;
    if ((path->state == IBAT_PATH_NONE || path->state == IBAT_PATH_SA_SILENT) &&
        path->due - seam_now() > FAILURE_MEMORY_MS)
        path->state = IBAT_PATH_UNKNOWN;
    if (interface_of(path) && (path->has_record || path->state != IBAT_PATH_UNKNOWN))
        return path;
    lru_remove(&paths, &path->entry);
    return NULL;
}

/* At the limit the variant that was wanted longest ago goes, unless its answer is still awaited. */
static LOCKED bool make_room_for_variant(const struct interface *interface, const IBAT_GID *gid)
{
    uint32_t now = seam_now(), count = 0;
    struct path *oldest = NULL;

    for (struct path *path = lru_find(&paths, interface->id, gid); path;
         path = lru_find_next(&path->entry)) {
        uint32_t idle = now - path->wanted_at;

        count += path->variant.fields != 0;
        if (path->variant.fields &&
            (idle > ABANDON_MS || (path->entry.is_cached && path->state == IBAT_PATH_FOUND)) &&
            (!oldest || idle > now - oldest->wanted_at))
            oldest = path;
    }
    if (count == MOST_VARIANTS && oldest)
        lru_remove(&paths, &oldest->entry);
    return count < MOST_VARIANTS || oldest;
}

static LOCKED struct path *add(const struct interface *interface, const IBAT_GID *gid,
                               const struct variant *variant)
{
    struct path *path = NULL;

    if (!variant->fields || make_room_for_variant(interface, gid))
        path = lru_add(&paths, interface->id, gid);
    if (path) {
        path->port = interface->port;
        path->variant = *variant;
        path->epoch = interface->path_epoch;
    }
    return path;
}

static LOCKED bool is_old(const struct path *path)
{
    return path->has_record && seam_now() - path->checked_at > core.settings.ConfirmLimitMs;
}

static LOCKED bool begin_query(struct requester requester, struct path *path)
{
    if (!sa_queue_join(requester, path->port, &path->place))
        return false;
    path->state = IBAT_PATH_PENDING;
    path->gid_is_unknown = false;
    path->is_rechecking = is_old(path);
    path->checked_at = seam_now();
    core.has_work |= path->port->sent_count < core.settings.SaLimit;
    return true;
}

/* A peer that is never solicited, such as a mapped one, could change its LID unheard. So its path
 * is asked for again when it is used after the confirm limit. */
static LOCKED bool needs_query(const struct path *path, uint32_t flags)
{
    if (path && path->state == IBAT_PATH_PENDING)
        return false;
    if (flags & IBAT_PATH_REFRESH)
        return true;
    if (!(flags & IBAT_PATH_QUERY))
        return false;
    return !path || (path->state == IBAT_PATH_UNKNOWN && flags & IBAT_PATH_AWAIT_REFRESH) ||
           is_old(path);
}

/* Whether the caller wants the latest query's result, in place of the record from before it. */
static bool wants_outcome(uint32_t flags)
{
    return flags & (IBAT_PATH_REFRESH | IBAT_PATH_AWAIT_REFRESH);
}

/* A query that waits in a queue is held up by our limit, unless the SA has stopped answering. */
static uint32_t throttled_if_sa_answers(const struct port *port)
{
    return port->sa_heard_at && seam_uptime() - port->sa_heard_at < SA_ALIVE_MS
               ? IBAT_PATH_THROTTLED
               : 0;
}

static LOCKED void answer(struct requester requester, const struct interface *interface,
                          struct path *path, IBAT_PATH_LOOKUP *lookup)
{
    bool gets_record = path->has_record && !wants_outcome(lookup->Flags);

    lookup->State = gets_record ? IBAT_PATH_FOUND : path->state;
    lookup->Flags &= ~IBAT_PATH_REFRESH;
    path->wanted_at = seam_now();
    if (lookup->State == IBAT_PATH_FOUND) {
        lru_mark_cached(&paths, &path->entry);
        lookup->Path.Record = record_of(interface, path);
        lookup->AgeMs = path->wanted_at - path->found_at;
    } else if (lookup->State == IBAT_PATH_NONE && path->gid_is_unknown) {
        lookup->Flags |= IBAT_PATH_UNKNOWN_GID;
    } else if (lookup->State == IBAT_PATH_PENDING) {
        path->waiting_slots |= answer_slot_bit(requester.client);
        if (path->place.queue && sa_queue_join(requester, path->port, &path->place))
            lookup->Flags |= throttled_if_sa_answers(path->port);
    }
}

static LOCKED void look_in_cache(struct requester requester, const struct interface *interface,
                                 const struct variant *variant, IBAT_PATH_LOOKUP *lookup)
{
    const IBAT_GID *gid = &lookup->Path.Record.DestinationGid;
    struct path *path = find(interface, gid, variant);
    uint32_t throttled = IBAT_PATH_THROTTLED;
    bool is_deferred = needs_query(path, lookup->Flags);

    if (is_deferred && sa_queue_is_full(requester, interface->port)) {
        throttled = throttled_if_sa_answers(interface->port);
    } else if (is_deferred &&
               budget_take(&requester.client->sa_queries,
                           BUDGET_BURST + (requester.is_bulk ? 0 : BUDGET_RESERVE), 1)) {
        path = path ? path : add(interface, gid, variant);
        is_deferred = !path || !begin_query(requester, path);
    }
    if (is_deferred && (!path || !path->has_record || wants_outcome(lookup->Flags))) {
        lookup->State = IBAT_PATH_PENDING;
        lookup->Flags |= throttled;
    } else if (path) {
        answer(requester, interface, path, lookup);
    }
}

static struct variant variant_of(const IBAT_PATH_LOOKUP *lookup)
{
    const IBAT_PATH_RECORD *record = &lookup->Path.Record;

    return (struct variant){
        .service_id = lookup->Flags & IBAT_PATH_SERVICE_ID ? record->ServiceId : 0,
        .qos = lookup->Flags & IBAT_PATH_QOS_CLASS ? record->QosAndSl & swap16(QOS_CLASS_BITS) : 0,
        .fields = lookup->Flags & FIELDS};
}

void path_lookup(struct requester requester, IBAT_PATH_LOOKUP *lookup)
{
    const struct interface *interface = interface_find(lookup->InterfaceId);
    IBAT_GID gid = lookup->Path.Record.DestinationGid;
    bool is_usable =
        interface && interface_is_active(interface) && interface_is_infiniband(interface);
    bool is_own = is_usable && gid_equal(&gid, &interface->state.Gid);
    bool asks_sa = is_usable && !is_own && !gid_is_zero(&gid) &&
                   interface_has(interface, IBAT_INTERFACE_ASKS_SA);
    struct variant variant;

    lookup->Flags &= ~(IBAT_PATH_THROTTLED | IBAT_PATH_UNKNOWN_GID);
    if (is_usable && !asks_sa)
        lookup->Flags &= ~FIELDS;
    variant = variant_of(lookup);
    lookup->State = is_usable ? IBAT_PATH_UNKNOWN : IBAT_PATH_NO_INTERFACE;
    lookup->AgeMs = 0;
    lookup->Path.Record = question_of(&gid, &variant);
    if (asks_sa) {
        look_in_cache(requester, interface, &variant, lookup);
    } else if (is_usable) {
        lookup->Flags &= ~IBAT_PATH_REFRESH;
        lookup->State = local_path_build(interface, &gid, &lookup->Path.Record) ? IBAT_PATH_FOUND
                                                                                : IBAT_PATH_NONE;
        if (is_own && lookup->State == IBAT_PATH_FOUND)
            lookup->Path.Record.ReversibleAndCount |= PATH_REVERSIBLE;
    }
}

bool path_is_rechecking(uint32_t interface_id, const IBAT_GID *gid)
{
    const struct path *path = find(interface_find(interface_id), gid, &(struct variant){0});

    return path && path->is_rechecking && seam_now() - path->checked_at < RECHECK_MS;
}

bool path_describe(const struct entry *entry, void *ibat_path_lookup)
{
    const struct path *path = CONTAINER_OF(entry, struct path, entry);
    const struct interface *interface = interface_of(path);

    if (!interface || (!path->has_record && path->state == IBAT_PATH_UNKNOWN))
        return false;
    *(IBAT_PATH_LOOKUP *)ibat_path_lookup =
        (IBAT_PATH_LOOKUP){.InterfaceId = interface->id,
                           .Flags = path->variant.fields,
                           .State = path->has_record ? IBAT_PATH_FOUND : path->state,
                           .AgeMs = path->has_record ? seam_now() - path->found_at : 0,
                           .Path.Record = record_of(interface, path)};
    return true;
}

/* ---- When a peer moves or goes ---- */

void path_drop(const struct interface *interface, const IBAT_GID *gid)
{
    struct path *path;

    while ((path = lru_find(&paths, interface->id, gid)))
        lru_remove(&paths, &path->entry);
}

bool path_take_lid(const struct interface *interface, const IBAT_GID *gid, uint16_t lid)
{
    bool moved = endpoint_take_lid(interface, gid, lid);
    /* Packets from another subnet bear a router's LID, and the SA may choose another router. */
    bool compares = lid && gid->unicast.prefix == interface->state.Gid.unicast.prefix;
    struct path *next;

    for (struct path *path = lru_find(&paths, interface->id, gid); path; path = next) {
        next = lru_find_next(&path->entry);
        if (compares &&
            (path->has_record
                 ? !interface_same_port(interface, record_of(interface, path).DestinationLid, lid)
                 : moved)) {
            lru_remove(&paths, &path->entry);
        } else {
            path->checked_at = seam_now();
            path->is_rechecking = false;
        }
    }
    return moved;
}

/* ---- The SA ---- */

static LOCKED void conclude_with_none(struct path *path, bool gid_is_unknown)
{
    withdraw_record(path);
    path->gid_is_unknown = gid_is_unknown;
    conclude(path, IBAT_PATH_NONE);
}

static LOCKED void accept_record(const struct interface *interface, struct path *path,
                                 const IBAT_PATH_RECORD *record)
{
    const uint8_t *tail = (const uint8_t *)record + PATH_TAIL_OFFSET;

    if (!gid_equal(&record->DestinationGid, &path->entry.key.gid) ||
        !gid_equal(&record->SourceGid, &interface->state.Gid) ||
        pkey_as_full_member(record->PKey) != interface->identity.Partition)
        return; /* the answer to some other question */
    if (!record->DestinationLid) {
        conclude_with_none(path, false);
        return;
    }
    if (!bytes_equal(path->tail, tail, sizeof(path->tail)))
        withdraw_record(path);
    memcpy(path->tail, tail, sizeof(path->tail));
    path->has_record = true;
    path->found_at = seam_now();
    conclude(path, IBAT_PATH_FOUND);
    path_take_lid(interface, &record->DestinationGid, record->DestinationLid);
}

void path_reply(const struct interface *interface, uint32_t transaction, IBAT_SA_OUTCOME outcome,
                const IBAT_PATH_RECORD *record)
{
    LIST_FOR_EACH_OF (struct path, path, place.link, &interface->port->sent_paths) {
        if (path->transaction != transaction || path->entry.interface_id != interface->id)
            continue;
        if (outcome != IBAT_SA_BUSY)
            interface->port->sa_heard_at = seam_uptime();
        if (!interface_of(path))
            lru_remove(&paths, &path->entry);
        else if (outcome == IBAT_SA_FOUND)
            accept_record(interface, path, record);
        else if (outcome == IBAT_SA_NO_PATH || outcome == IBAT_SA_UNKNOWN_GID)
            conclude_with_none(path, outcome == IBAT_SA_UNKNOWN_GID);
        else if (outcome == IBAT_SA_REFUSED)
            conclude(path, IBAT_PATH_NONE); /* which says nothing against an old record */
        return;
    }
}

/* Up to a quarter either way, so that hosts which failed together do not retry together. */
static LOCKED uint32_t with_jitter(uint32_t ms)
{
    return ms - ms / 4 + (uint32_t)hash_mix(core.seed, core.statistics.SaQueries) % (ms / 2);
}

static LOCKED void put_in_flight(struct path *path)
{
    struct port *port = path->port;

    path->transaction = ++transactions;
    list_append(&port->sent_paths, &path->place.link);
    core.statistics.SaInFlight++;
    if (++port->sent_count > core.statistics.SaMostInFlight)
        core.statistics.SaMostInFlight = port->sent_count;
}

static LOCKED void try_next(struct path *path, uint32_t now, struct path_call *call)
{
    const struct interface *interface = interface_of(path);
    bool is_abandoned = now - path->wanted_at > ABANDON_MS;

    path->port->sent_due = now;
    if (!interface || (is_abandoned && !path->has_record)) {
        lru_remove(&paths, &path->entry);
        return;
    }
    /* Nobody need be waiting for the recheck of an old record, so it always gets its first try. */
    if (is_abandoned && path->tries) {
        conclude(path, IBAT_PATH_UNKNOWN);
        return;
    }
    if (path->tries == COUNT_OF(timeouts_ms)) {
        core.statistics.SaTimeouts++;
        conclude(path, IBAT_PATH_SA_SILENT);
        return;
    }
    if (path->tries)
        core.statistics.SaRetries++;
    else
        put_in_flight(path);
    core.statistics.SaQueries++;
    path->due = now + with_jitter(timeouts_ms[path->tries++]);
    *call = (struct path_call){interface, path->transaction, path->variant.fields,
                               question_of(&path->entry.key.gid, &path->variant)};
    call->query.SourceGid = interface->state.Gid;
    call->query.PKey = interface->state.PKey;
}

/* Tries one path in flight that is due, or else finds when the first will be. */
static LOCKED void check_sent(struct port *port, uint32_t now, struct path_call *call)
{
    uint32_t wait = CORE_IDLE;

    LIST_FOR_EACH_OF (struct path, path, place.link, &port->sent_paths) {
        wait = interface_of(path) ? time_sooner(wait, time_until(path->due, now)) : 0;
        if (!wait) {
            try_next(path, now, call);
            return;
        }
    }
    port->sent_due = now + wait;
}

uint32_t path_next(uint32_t now, struct path_call *call)
{
    uint32_t wait = CORE_IDLE;

    FOR_EACH_INTERFACE (interface) {
        struct port *port = interface->port;

        if (port->sent_count)
            wait = time_sooner(wait, time_until(port->sent_due, now));
        if (!wait) {
            check_sent(port, now, call);
            return 0;
        }
        if (!list_is_empty(&port->sa_queues) && port->sent_count < core.settings.SaLimit) {
            try_next(CONTAINER_OF(sa_queue_take(port), struct path, place), now, call);
            return 0;
        }
    }
    return wait;
}

void path_call(const struct path_call *call)
{
    const struct interface *interface = call->interface;

    interface->callbacks.QueryPath(interface->context, call->transaction, &call->query,
                                   call->fields);
}
