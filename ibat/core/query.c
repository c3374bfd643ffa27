/* RESOLVE is a LOOKUP and then a GET_PATHS, repeated whenever the peer or the SA is heard.
 * QUERY_PATH is the same with fixed timeouts, once it has chosen the interface as the DLL does. */
#include "base/retry.h"
#include "base/roce.h"
#include "core/peers.h"

enum {
    NEIGHBOUR_TIMEOUT_MS = 3000,
    SA_TIMEOUT_MS = 15000, /* outlasts the retries, and bounds the wait for a turn to ask */
    MOST_CANDIDATES = 4,
    ROCE_HOP_LIMIT = 128 /* Windows's default; kernel code cannot read the interface's */
};

struct progress {
    IBAT_RESOLVE resolve; /* the request, and the reply so far */
    /* The ids of the interfaces that have the source. The driver has no route table, so it
     * solicits on them all and takes the one that hears the peer. None means the GID is known. */
    uint32_t candidates[MOST_CANDIDATES], candidate_count;
    uint32_t since; /* when the timeout began */
    uint32_t tries, next_try;
    uint32_t asked; /* IBAT_FOUND_SOLICITED or IBAT_FOUND_THROTTLED, from the last try */
    bool is_query_path;
    bool has_gid;
};

struct query {
    struct waiter waiter;
    struct progress progress;
};

static uint32_t time_left(const struct progress *progress, uint32_t now)
{
    uint32_t timeout = time_sooner(progress->resolve.TimeoutMs, IBAT_MAX_DEADLINE_MS);

    if (progress->is_query_path)
        timeout = progress->has_gid ? SA_TIMEOUT_MS : NEIGHBOUR_TIMEOUT_MS;
    return time_until(progress->since + timeout, now);
}

static void enter_stage(struct progress *progress, bool has_gid, uint32_t now)
{
    if (progress->is_query_path && progress->has_gid != has_gid)
        progress->since = now;
    progress->has_gid = has_gid;
}

/* Looks on each candidate until one names the peer. Returns all that their lookups found. */
static LOCKED uint32_t look(struct requester requester, struct progress *progress, uint32_t flags)
{
    IBAT_LOOKUP *peer = &progress->resolve.Peer;
    uint32_t given = peer->Flags, found = 0;

    peer->Flags = (given & IBAT_LOOKUP_MAC) | IBAT_LOOKUP_CONFIRM | flags;
    for (uint32_t i = 0; i < progress->candidate_count && !(found & IBAT_FOUND_CLAIM); i++) {
        peer->InterfaceId = progress->candidates[i];
        lookup_peer(requester, peer);
        found |= peer->Found;
    }
    peer->Flags = given;
    return found;
}

static LOCKED void solicit(struct requester requester, struct progress *progress, uint32_t now)
{
    uint32_t found =
        look(requester, progress, IBAT_LOOKUP_SOLICIT | (progress->tries ? IBAT_LOOKUP_RETRY : 0));

    progress->asked = found & (IBAT_FOUND_SOLICITED | IBAT_FOUND_THROTTLED);
    if (!(found & IBAT_FOUND_THROTTLED))
        progress->next_try = now + retry_gap_ms(progress->tries++);
}

static LOCKED enum core_status find_gid(struct requester requester, struct progress *progress,
                                        uint32_t now)
{
    IBAT_LOOKUP *peer = &progress->resolve.Peer;
    IBAT_PATH_LOOKUP *path = &progress->resolve.Path;
    uint32_t found = look(requester, progress, 0);

    path->InterfaceId = peer->InterfaceId;
    path->State = IBAT_PATH_UNKNOWN;
    if (!found)
        return CORE_PORT_GONE;
    enter_stage(progress, found & IBAT_FOUND_CLAIM, now);
    if (progress->has_gid)
        path->Path.Record.DestinationGid = peer->ClaimGid;
    else if (!progress->tries || (time_left(progress, now) && !time_until(progress->next_try, now)))
        solicit(requester, progress, now);
    peer->Found |= progress->asked & (progress->has_gid ? IBAT_FOUND_SOLICITED : UINT32_MAX);
    if (progress->has_gid)
        return CORE_OK;
    return time_left(progress, now) ? CORE_PENDING : CORE_NEIGHBOUR_SILENT;
}

/* For QUERY_PATH, a static mapping goes before any claim. */
static LOCKED enum core_status find_mapped_gid(struct requester requester,
                                               struct progress *progress, uint32_t now)
{
    IBAT_PATH_LOOKUP *path = &progress->resolve.Path;

    if (saved_is_unreadable())
        return time_left(progress, now) ? CORE_PENDING : CORE_SAVED_UNREADABLE;
    if (!saved_find_mapping(&progress->resolve.Peer.Address, &path->Path.Record.DestinationGid))
        return find_gid(requester, progress, now);
    if (progress->candidate_count > 1)
        return CORE_BAD_SOURCE; /* no reply will show which of them is meant */
    path->InterfaceId = progress->candidates[0];
    enter_stage(progress, true, now);
    return CORE_OK;
}

static LOCKED enum core_status find_path(struct requester requester, struct progress *progress,
                                         uint32_t now)
{
    IBAT_PATH_LOOKUP *path = &progress->resolve.Path;
    IBAT_PATH_RECORD *record = &path->Path.Record;

    if (path->Flags & IBAT_PATH_REFRESH)
        path->Flags |= IBAT_PATH_QUERY | IBAT_PATH_AWAIT_REFRESH;
    if (!(path->Flags & IBAT_PATH_QUERY))
        return CORE_OK;
    path_lookup(requester, path);
    switch (path->State) {
    case IBAT_PATH_FOUND:
        return progress->is_query_path &&
                       path_is_rechecking(path->InterfaceId, &record->DestinationGid)
                   ? CORE_PENDING
                   : CORE_OK;
    case IBAT_PATH_PENDING:
        return time_left(progress, now) ? CORE_PENDING : CORE_SA_SILENT;
    case IBAT_PATH_SA_SILENT:
        return CORE_SA_SILENT;
    case IBAT_PATH_NO_INTERFACE:
        return CORE_PORT_GONE;
    default:
        if (progress->candidate_count || !gid_is_multicast(&record->DestinationGid))
            return CORE_NO_PATH;
        /* The SA knows a group only once somebody has joined it. */
        *record = path_to_group(&interface_find(path->InterfaceId)->state, &record->DestinationGid);
        return CORE_OK;
    }
}

/* Takes the request as far as it can go now, and writes the reply if that is its end. */
static LOCKED enum core_status advance(struct client *client, struct progress *progress,
                                       void *output)
{
    struct requester requester = {.client = client};
    uint32_t now = seam_now();
    enum core_status status = CORE_OK;

    if (progress->candidate_count)
        status = (progress->is_query_path ? find_mapped_gid : find_gid)(requester, progress, now);
    if (status == CORE_OK)
        status = find_path(requester, progress, now);
    if (status == CORE_PENDING)
        return status;
    if (progress->is_query_path) {
        memcpy(output, &progress->resolve.Path.Path, sizeof(IBAT_PATH_BLOB));
        return status;
    }
    progress->resolve.TopologyGeneration = core.topology_generation;
    memcpy(output, &progress->resolve, sizeof(progress->resolve));
    return CORE_OK;
}

static LOCKED void await_answer(struct query *query)
{
    const struct progress *progress = &query->progress;
    const IBAT_RESOLVE *resolve = &progress->resolve;

    waiter_await(&query->waiter,
                 progress->has_gid ? (const void *)&resolve->Path.Path.Record.DestinationGid
                                   : &resolve->Peer.Address,
                 time_left(progress, seam_now()));
}

static LOCKED enum core_status begin(const struct core_call *call, struct progress *progress)
{
    struct pending *pending;
    struct query *query;
    enum core_status status;

    progress->since = seam_now();
    status = advance(call->handle->client, progress, call->output);
    if (status == CORE_PENDING)
        status = pending_begin(call, sizeof(*query), &pending);
    if (status != CORE_PENDING)
        return status;
    query = CONTAINER_OF(pending, struct query, waiter.pending);
    query->progress = *progress;
    await_answer(query);
    core.has_work = true;
    return status;
}

uint32_t query_next(uint32_t now)
{
    uint32_t wait;
    struct waiter *waiter = waiter_next(now, &wait);
    struct query *query = (struct query *)waiter;
    enum core_status status;
    size_t length;

    if (!waiter)
        return wait;
    status = advance(waiter->pending.handle->client, &query->progress, waiter->pending.output);
    length = query->progress.is_query_path ? sizeof(IBAT_PATH_BLOB) : sizeof(IBAT_RESOLVE);
    if (status == CORE_PENDING)
        await_answer(query);
    else
        pending_finish(&waiter->pending, status, status == CORE_OK ? length : 0);
    return 0;
}

enum core_status query_resolve(const struct core_call *call, const IBAT_RESOLVE *resolve)
{
    struct progress progress = {*resolve, {resolve->Peer.InterfaceId}, .candidate_count = 1};
    const IBAT_PATH_LOOKUP *path = &resolve->Path;

    progress.resolve.Path =
        (IBAT_PATH_LOOKUP){.Flags = path->Flags & ~(IBAT_PATH_THROTTLED | IBAT_PATH_UNKNOWN_GID)};
    if (path->Flags & IBAT_PATH_SERVICE_ID)
        progress.resolve.Path.Path.Record.ServiceId = path->Path.Record.ServiceId;
    if (path->Flags & IBAT_PATH_QOS_CLASS)
        progress.resolve.Path.Path.Record.QosAndSl = path->Path.Record.QosAndSl;
    return begin(call, &progress);
}

/* ---- QUERY_PATH's choice of interface and destination ---- */

static bool is_live_infiniband(const struct interface *interface)
{
    return interface_is_active(interface) && interface_is_infiniband(interface);
}

static LOCKED const struct interface *first_active(void)
{
    FOR_EACH_INTERFACE (interface) {
        if (is_live_infiniband(interface))
            return interface;
    }
    return NULL;
}

/* Whether the hardware could get from the source to the port of another interface of this host. */
static LOCKED bool reaches_port(const struct interface *source, const struct interface *holder)
{
    LIST_FOR_EACH_OF (const struct interface, other, of_port, &holder->port->interfaces) {
        if (interface_is_active(other) &&
            loopback_crosses(&source->identity, &source->state, &other->identity, &other->state))
            return true;
    }
    return false;
}

/* The RoCE interface that has the source's GID. Of a bond's ports, only the active one does. */
static LOCKED const struct interface *find_roce_source(const IBAT_ADDRESS *source,
                                                       const IBAT_GID *gid)
{
    FOR_EACH_INTERFACE (interface) {
        if (interface_is_active(interface) &&
            local_address_is_on(interface, &source->Ip, source->ScopeId) &&
            gid_table_type_of(interface, gid) != IBAT_GID_ANY)
            return interface;
    }
    return NULL;
}

/* A RoCE path holds no MAC, so it needs neither a route nor a neighbour. */
static LOCKED enum core_status answer_roce(const IBAT_ADDRESS *source, const IBAT_IP *destination,
                                           IBAT_PATH_RECORD *output)
{
    IBAT_GID own = roce_gid_of(&source->Ip, false);
    const struct interface *interface = find_roce_source(source, &own);
    const IBAT_ETHERNET *ethernet;
    bool is_v1;

    if (!interface)
        return CORE_BAD_SOURCE;
    if (ip_is_broadcast(destination))
        return CORE_NO_PATH;
    ethernet = &interface->state.Ethernet;
    is_v1 = gid_table_type_of(interface, &own) == IBAT_GID_ROCE_V1;
    *output = roce_path_build(ethernet, interface->state.PKey, ethernet->DefaultTrafficClass,
                              is_v1 && ip_is_multicast(destination) ? 1 : ROCE_HOP_LIMIT);
    output->SourceGid = own;
    output->DestinationGid = roce_gid_of(destination, is_v1);
    return CORE_OK;
}

static LOCKED void list_candidates(const IBAT_ADDRESS *source, struct progress *progress)
{
    FOR_EACH_INTERFACE (interface) {
        if (progress->candidate_count < MOST_CANDIDATES && is_live_infiniband(interface) &&
            local_address_is_on(interface, &source->Ip, source->ScopeId))
            progress->candidates[progress->candidate_count++] = interface->id;
    }
}

enum core_status query_path(const struct core_call *call, IBAT_ADDRESS source,
                            IBAT_ADDRESS destination)
{
    struct progress progress = {.resolve.Path.Flags = IBAT_PATH_QUERY, .is_query_path = true};
    IBAT_GID *gid = &progress.resolve.Path.Path.Record.DestinationGid;
    const IBAT_IP *ip = &destination.Ip;
    const struct interface *interface, *holder;
    enum destination kind;

    if (pair_check(&source.Ip, source.ScopeId, ip, destination.ScopeId))
        return CORE_INVALID;
    source.ScopeId = source.ScopeId ? source.ScopeId : destination.ScopeId;
    interface = pair_apply_loopback(&source.Ip, &destination.Ip)
                    ? first_active()
                    : local_address_owner(&source.Ip, source.ScopeId);
    if (!interface)
        return CORE_BAD_SOURCE;
    if (!interface_is_active(interface))
        return CORE_PORT_GONE;
    holder = local_address_owner(ip, 0);
    kind = destination_classify(ip, local_address_is_on(interface, ip, 0), holder);
    if (kind != DESTINATION_OTHER_INTERFACE)
        holder = interface;
    if (!loopback_reaches(interface->identity.LinkLayer, &holder->identity, &holder->state))
        return CORE_NO_PATH;
    if (!interface_is_infiniband(interface))
        return answer_roce(&source, ip, call->output);
    if (kind == DESTINATION_OTHER_INTERFACE && !reaches_port(interface, holder))
        return CORE_NO_PATH;

    progress.resolve.Peer.Source = source.Ip;
    progress.resolve.Peer.Address = *ip;
    progress.resolve.Path.InterfaceId = interface->id;
    list_candidates(&source, &progress);
    if (kind == DESTINATION_PEER)
        return begin(call, &progress);
    if (kind != DESTINATION_OWN_INTERFACE && progress.candidate_count > 1)
        return CORE_BAD_SOURCE; /* no reply will show which of them is meant */
    progress.candidate_count = 0;
    progress.has_gid = true;
    *gid = kind == DESTINATION_GROUP
               ? gid_of_group(ip, interface->state.PKey, interface->state.Group.Scope)
               : holder->state.Gid;
    return begin(call, &progress);
}
