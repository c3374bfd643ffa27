#include "core/query.h"
#include "core/local_address.h"
#include "core/neighbour.h"
#include "core/path.h"

enum {
    TICK_MS = 250,
    NEIGHBOUR_PATIENCE_MS = 3000,
    SA_PATIENCE_MS = 15000 /* outlasts the retries, and bounds the wait for a turn to ask */
};

struct progress {
    uint32_t interface_id;
    uint32_t since;    /* the present stage began */
    bool is_neighbour; /* and so may move while the SA is asked */
    bool has_gid;
    IBAT_IP source, destination;
    IBAT_GID gid;
};

struct query {
    struct pending pending;
    struct table_node by_subject;
    uint32_t due;
    struct progress progress;
};

static struct list woken, ticking; /* the second in order of due time */
static struct table by_subject;

void query_start(void)
{
    list_init(&woken);
    list_init(&ticking);
    core_table_init(&by_subject);
}

void query_stop(void)
{
    table_destroy(&by_subject);
}

static void enter_stage(struct progress *progress, bool has_gid, uint32_t now)
{
    if (progress->has_gid != has_gid)
        progress->since = now;
    progress->has_gid = has_gid;
}

static enum core_status find_gid(struct client *client, struct progress *progress, uint32_t now)
{
    IBAT_LOOKUP lookup = {.InterfaceId = progress->interface_id,
                          .Address = progress->destination,
                          .Source = progress->source};

    neighbour_lookup(client, &lookup);
    if (!lookup.Found)
        return CORE_PORT_GONE;
    if (lookup.Found & (IBAT_FOUND_MAPPING | IBAT_FOUND_CLAIM)) {
        progress->gid = lookup.Found & IBAT_FOUND_MAPPING ? lookup.Gid : lookup.ClaimGid;
        enter_stage(progress, true, now);
        return CORE_OK;
    }
    enter_stage(progress, false, now);
    if (now - progress->since >= NEIGHBOUR_PATIENCE_MS)
        return CORE_NEIGHBOUR_SILENT;
    lookup.Flags = IBAT_LOOKUP_SOLICIT;
    neighbour_lookup(client, &lookup);
    return CORE_PENDING;
}

static enum core_status advance(struct client *client, struct progress *progress, void *output)
{
    uint32_t now = seam_now();
    enum core_status status = progress->is_neighbour ? find_gid(client, progress, now) : CORE_OK;
    IBAT_PATH_LOOKUP lookup = {.InterfaceId = progress->interface_id,
                               .Flags = IBAT_PATH_QUERY,
                               .Path.Record.DestinationGid = progress->gid};

    if (status != CORE_OK)
        return status;
    path_lookup(client, &lookup);
    switch (lookup.State) {
    case IBAT_PATH_FOUND:
        memcpy(output, &lookup.Path, sizeof(lookup.Path));
        return CORE_OK;
    case IBAT_PATH_PENDING:
        return now - progress->since < SA_PATIENCE_MS ? CORE_PENDING : CORE_SA_SILENT;
    case IBAT_PATH_SA_SILENT:
        return CORE_SA_SILENT;
    case IBAT_PATH_NO_INTERFACE:
        return CORE_PORT_GONE;
    default:
        return CORE_NO_PATH;
    }
}

static uint32_t hash_of(uint32_t interface_id, const void *subject)
{
    return hash_key(core.seed, interface_id, subject, sizeof(IBAT_IP));
}

static void await_news(struct query *query)
{
    const struct progress *progress = &query->progress;
    const void *subject = progress->has_gid ? (const void *)&progress->gid : &progress->destination;

    table_insert(&by_subject, &query->by_subject, hash_of(progress->interface_id, subject));
    query->due = seam_now() + TICK_MS;
    list_move_to_end(&ticking, &query->pending.link);
}

static void detach(struct pending *pending)
{
    table_remove(&by_subject, &CONTAINER_OF(pending, struct query, pending)->by_subject);
}

static const struct interface *first_active(void)
{
    FOR_EACH_INTERFACE (interface) {
        if (interface_is_active(interface) && interface_is_infiniband(interface))
            return interface;
    }
    return NULL;
}

/* Settles the destinations that no neighbour answers for: this host and groups. */
static enum core_status aim(const struct interface *interface, const IBAT_ADDRESS *destination,
                            struct progress *progress)
{
    const IBAT_IP *ip = &destination->Ip;
    const struct interface *local = NULL;

    if (ip_is_loopback(ip) || local_address_is_on(interface, ip))
        local = interface;
    else if (!ip_is_link_local(ip))
        local = local_address_owner(ip, 0);
    if (local && (!interface_is_active(local) || !interface_is_infiniband(local)))
        return CORE_NO_PATH;
    progress->is_neighbour = !local && ip_is_unicast(ip);
    progress->has_gid = !progress->is_neighbour;
    if (local)
        progress->gid = local->state.Gid;
    else if (progress->has_gid)
        progress->gid = gid_of_group(ip, interface->state.PKey, interface->state.Group.Scope);
    return CORE_OK;
}

static enum core_status plan(IBAT_ADDRESS *source, IBAT_ADDRESS *destination,
                             struct progress *progress)
{
    const struct interface *interface;

    if (ip_is_v4(&source->Ip) != ip_is_v4(&destination->Ip) || ip_is_wildcard(&destination->Ip))
        return CORE_INVALID;
    if (source->ScopeId && destination->ScopeId && source->ScopeId != destination->ScopeId)
        return CORE_INVALID;
    if (ip_apply_loopback(&source->Ip, &destination->Ip))
        interface = first_active();
    else
        interface = local_address_owner(&source->Ip,
                                        source->ScopeId ? source->ScopeId : destination->ScopeId);
    if (!interface)
        return CORE_BAD_SOURCE;
    if (!interface_is_infiniband(interface))
        return CORE_NOT_SUPPORTED; /* RoCE needs routes, which only the DLL has */
    if (!interface_is_active(interface))
        return CORE_PORT_GONE;
    *progress = (struct progress){.interface_id = interface->id,
                                  .since = seam_now(),
                                  .source = source->Ip,
                                  .destination = destination->Ip};
    return aim(interface, destination, progress);
}

enum core_status query_begin(const struct core_call *call, IBAT_ADDRESS source,
                             IBAT_ADDRESS destination)
{
    struct progress progress;
    struct pending *pending;
    struct query *query;
    enum core_status status = plan(&source, &destination, &progress);

    if (status == CORE_OK)
        status = advance(call->handle->client, &progress, call->output);
    if (status == CORE_PENDING)
        status = pending_begin(call, sizeof(*query), &pending);
    if (status != CORE_PENDING)
        return status;
    pending->detach = detach;
    query = CONTAINER_OF(pending, struct query, pending);
    query->progress = progress;
    await_news(query);
    core.has_work = true;
    return status;
}

static void wake(struct query *query)
{
    list_move_to_end(&woken, &query->pending.link);
    core.has_work = true;
}

/* A query that only shares the hash looks again for nothing, which is harmless. */
void query_wake(uint32_t interface_id, const void *subject)
{
    uint32_t hash = hash_of(interface_id, subject);

    TABLE_FOR_EACH (node, &by_subject, hash)
        wake(CONTAINER_OF(node, struct query, by_subject));
}

void query_wake_interface(uint32_t interface_id)
{
    LIST_FOR_EACH (link, &ticking) {
        struct query *query = CONTAINER_OF(link, struct query, pending.link);

        if (query->progress.interface_id == interface_id)
            wake(query);
    }
}

uint32_t query_next(uint32_t now)
{
    struct list *queue = list_is_empty(&woken) ? &ticking : &woken;
    struct query *query;
    enum core_status status;

    if (list_is_empty(queue))
        return CORE_IDLE;
    query = CONTAINER_OF(queue->next, struct query, pending.link);
    if (queue == &ticking && time_until(query->due, now))
        return time_until(query->due, now);
    status = advance(query->pending.handle->client, &query->progress, query->pending.output);
    if (status == CORE_PENDING) {
        detach(&query->pending);
        await_news(query);
    } else {
        pending_finish(&query->pending, status, status == CORE_OK ? sizeof(IBAT_PATH_BLOB) : 0);
    }
    return 0;
}
