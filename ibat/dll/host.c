#include "dll/host.h"
#include "dll/cache.h"
#include "dll/device.h"
#include "dll/journal.h"
#include "dll/watch.h"

static struct host *current;
static _Atomic uint32_t deadline_ms = IBAT_DEFAULT_DEADLINE_MS;

const IBAT_INTERFACE *host_interface(const struct host *host, uint32_t id)
{
    for (size_t i = 0; i < host->topology->InterfaceCount; i++) {
        if (host->interfaces[i].Id == id)
            return &host->interfaces[i];
    }
    return NULL;
}

uint32_t host_index_of(const struct host *host, const IBAT_INTERFACE *rdma)
{
    for (size_t i = 0; rdma->Identity.Luid && i < host->stack.address_count; i++) {
        if (host->stack.addresses[i].luid == rdma->Identity.Luid)
            return host->stack.addresses[i].index;
    }
    for (size_t i = 0; i < host->source_count; i++) {
        if (host->sources[i].rdma == rdma && host->sources[i].known)
            return host->sources[i].known->index;
    }
    return 0;
}

const IBAT_GID_ENTRY *host_find_gid(const struct host *host, const void *gid,
                                    const IBAT_GID_FILTER *filter, uint32_t interface_id)
{
    for (size_t i = 0; i < host->topology->GidCount; i++) {
        const IBAT_GID_ENTRY *entry = &host->gids[i];

        if (!memcmp(&entry->Gid, gid, sizeof(entry->Gid)) &&
            (!interface_id || entry->InterfaceId == interface_id) &&
            (!filter->PortGuid || entry->PortGuid == filter->PortGuid) &&
            (!filter->Luid || entry->Luid == filter->Luid) &&
            (!filter->MatchVlan || entry->Vlan == filter->Vlan) &&
            (!filter->Type || entry->Type == filter->Type))
            return entry;
    }
    return NULL;
}

const IBAT_GID_ENTRY *host_gid_in_slot(const struct host *host, uint64_t port_guid, uint64_t index)
{
    for (size_t i = 0; i < host->topology->GidCount; i++) {
        if (host->gids[i].PortGuid == port_guid && host->gids[i].Index == index)
            return &host->gids[i];
    }
    return NULL;
}

/* Where either side has no LUID, the address alone says which interface is which. */
static void find_in_stack(const struct host *host, struct source *source)
{
    uint64_t luid = source->rdma->Identity.Luid;

    for (size_t i = 0; i < host->stack.address_count; i++) {
        const struct stack_address *address = &host->stack.addresses[i];

        if (ip_equal(&address->ip, &source->ip) &&
            (!luid || !address->luid || address->luid == luid)) {
            source->known = address;
            source->index = address->index;
            return;
        }
    }
    source->index = host_index_of(host, source->rdma);
}

static IBAT_REASON join(struct host *host)
{
    const IBAT_TOPOLOGY *topology = host->topology;
    const IBAT_LOCAL_ADDRESS *addresses;
    struct source *sources;

    host->interfaces = (const IBAT_INTERFACE *)(topology + 1);
    addresses = (const IBAT_LOCAL_ADDRESS *)(host->interfaces + topology->InterfaceCount);
    host->gids = (const IBAT_GID_ENTRY *)(addresses + topology->AddressCount);
    sources = calloc(topology->AddressCount + 1, sizeof(*sources));
    host->sources = sources;
    if (!sources)
        return IBAT_REASON_NO_MEMORY;
    for (size_t i = 0; i < topology->AddressCount; i++) {
        struct source source = {.ip = addresses[i].Ip,
                                .rdma = host_interface(host, addresses[i].InterfaceId)};

        if (!source.rdma)
            continue;
        find_in_stack(host, &source);
        sources[host->source_count++] = source;
    }
    return IBAT_REASON_NONE;
}

static IBAT_REASON read_hop_limits(struct host *host)
{
    for (size_t i = 0; i < host->topology->InterfaceCount; i++) {
        if (host->interfaces[i].Identity.LinkLayer == IBAT_LINK_ROCE) {
            IBAT_REASON reason = stack_read_hop_limit(AF_INET, &host->hop_limit_v4);

            return reason ? reason : stack_read_hop_limit(AF_INET6, &host->hop_limit_v6);
        }
    }
    return IBAT_REASON_NONE;
}

static void drop(struct host *host)
{
    if (!host || --host->users)
        return;
    stack_free(&host->stack);
    free(host->topology);
    free(host->sources);
    free(host);
}

static void drop_current(void)
{
    drop(current);
    current = NULL;
}

static IBAT_REASON fill(struct host *host)
{
    IBAT_DRIVER_INFO info;
    IBAT_REASON reason = device_connect(&info);

    host->capabilities = info.Capabilities;
    if (!reason)
        reason = device_get_topology(&host->topology);
    if (!reason)
        reason = stack_read(&host->stack);
    if (!reason)
        reason = join(host);
    if (reason)
        return reason;
    deadline_ms = host->topology->Settings.DeadlineMs;
    return read_hop_limits(host);
}

/* The tick count wraps after 49 days, and an answer that had lain untouched would look young again.
 */
static void expire_before_ticks_wrap(uint32_t tick)
{
    static uint32_t half;

    if (tick >> 31 != half)
        cache_apply(&(IBAT_CHANGE){.Kind = IBAT_CHANGE_EVERYTHING}, 1);
    half = tick >> 31;
}

static IBAT_REASON read_current(bool watched)
{
    IBAT_REASON reason;

    drop_current();
    current = malloc(sizeof(*current));
    if (!current)
        return IBAT_REASON_NO_MEMORY;
    *current = (struct host){.users = 1,
                             .watched = watched,
                             .position = journal_position(),
                             .read_at = runtime_now(),
                             .tick = GetTickCount()};
    expire_before_ticks_wrap(current->tick);
    reason = fill(current);
    if (reason)
        drop_current();
    return reason;
}

static bool is_good(const struct host *host, uint64_t not_before)
{
    return host && host->watched && host->read_at >= not_before &&
           host->position >= journal_host_position() &&
           (runtime_now() - host->read_at) / MS < host->topology->Settings.AgeLimitMs &&
           GetTickCount() - host->tick < host->topology->Settings.AgeLimitMs;
}

IBAT_REASON host_acquire(uint64_t not_before, struct host **host)
{
    IBAT_REASON reason = runtime_start();
    bool watched;

    *host = NULL;
    if (reason)
        return reason;
    runtime_lock(LOCK_STATE);
    watched = watch_catch_up();
    if (!watched || !is_good(current, not_before))
        reason = read_current(watched);
    if (current)
        current->users++;
    *host = current;
    runtime_unlock(LOCK_STATE);
    return reason;
}

void host_release(struct host *host)
{
    runtime_lock(LOCK_STATE);
    drop(host);
    runtime_unlock(LOCK_STATE);
}

void host_outdate(const struct host *host)
{
    runtime_lock(LOCK_STATE);
    if (current == host)
        drop_current();
    runtime_unlock(LOCK_STATE);
}

uint32_t host_deadline_ms(void)
{
    return deadline_ms;
}
