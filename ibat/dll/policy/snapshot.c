#include "dll/policy/plan.h"

#include <stdlib.h>

const struct ip_address *snapshot_ip_address(const struct snapshot *snapshot, const IBAT_IP *ip,
                                             uint64_t luid)
{
    FOR_EACH_WITH_IP (address, snapshot->ip.addresses, snapshot->ip.address_count, ip) {
        if (!luid || !address->luid || address->luid == luid)
            return address;
    }
    return NULL;
}

/* A disconnected interface's route comes last, but it still says whose port is down. */
bool route_is_better(const struct ip_route *route, const struct ip_route *other)
{
    if (!route || !other)
        return route;
    if (route->connected != other->connected)
        return route->connected;
    if (route->prefix_length != other->prefix_length)
        return route->prefix_length > other->prefix_length;
    return route->metric < other->metric;
}

const struct ip_route *snapshot_best_route(const struct snapshot *snapshot,
                                           const IBAT_IP *destination, uint32_t index)
{
    const struct ip_route *best = NULL;

    for (size_t i = 0; i < snapshot->ip.route_count; i++) {
        const struct ip_route *route = &snapshot->ip.routes[i];

        if ((!index || route->index == index) &&
            ip_is_v4(&route->prefix) == ip_is_v4(destination) && route_is_better(route, best) &&
            ip_common_bits(&route->prefix, destination) >= route->prefix_length)
            best = route;
    }
    return best;
}

const IBAT_GID *snapshot_mapping(const struct snapshot *snapshot, const IBAT_IP *ip)
{
    const struct saved *saved = snapshot->ports.saved;
    const IBAT_MAPPING *found = saved ? bsearch(ip, saved_mappings(saved), saved->mapping_count,
                                                sizeof(*found), compare_addresses)
                                      : NULL;

    return found ? &found->Gid : NULL;
}

const IBAT_GID_ENTRY *snapshot_gid_of_key(const struct snapshot *snapshot, const struct key *key)
{
    if (key->by_slot == BY_GID)
        return snapshot_find_gid(snapshot, &key->source, &(IBAT_GID_FILTER){0}, key->scope);
    for (size_t i = 0; i < snapshot->ports.gid_count; i++) {
        const IBAT_GID_ENTRY *entry = &snapshot->ports.gids[i];

        if (entry->PortGuid == key->source.Halves[0] && entry->Index == key->source.Halves[1] &&
            entry->Index != IBAT_NO_INDEX)
            return entry;
    }
    return NULL;
}

/* A port whose GUID is unknown may be the one that a caller names by the hardware's. */
static bool may_be_port(uint64_t known, uint64_t named)
{
    return !named || named == known || (IBAT_ID_IS_MADE_UP(known) && !IBAT_ID_IS_MADE_UP(named));
}

const IBAT_GID_ENTRY *snapshot_find_gid(const struct snapshot *snapshot, const void *gid,
                                        const IBAT_GID_FILTER *filter, uint32_t interface_id)
{
    for (size_t i = 0; i < snapshot->ports.gid_count; i++) {
        const IBAT_GID_ENTRY *entry = &snapshot->ports.gids[i];

        if (!memcmp(&entry->Gid, gid, sizeof(entry->Gid)) &&
            (!interface_id || entry->InterfaceId == interface_id) &&
            may_be_port(entry->PortGuid, filter->PortGuid) &&
            (!filter->Luid || entry->Luid == filter->Luid) &&
            (!filter->MatchVlan || entry->Vlan == filter->Vlan) &&
            (!filter->Type || entry->Type == filter->Type))
            return entry;
    }
    return NULL;
}

static uint32_t index_of_luid(const struct ip_tables *ip, uint64_t luid)
{
    for (size_t i = 0; luid && i < ip->address_count; i++) {
        if (ip->addresses[i].luid == luid)
            return ip->addresses[i].index;
    }
    return 0;
}

/* Drops an address whose interface was not listed. */
static void join_addresses(struct snapshot *snapshot)
{
    struct ports *ports = &snapshot->ports;
    struct rdma_interface *rdma = NULL;
    size_t kept = 0;

    for (size_t i = 0; i < ports->address_count; i++) {
        struct rdma_address address = ports->addresses[i];

        if (!rdma || rdma->info.Id != address.interface_id)
            rdma = ports_interface(ports, address.interface_id);
        if (!rdma)
            continue;
        address.rdma = rdma;
        address.in_stack = snapshot_ip_address(snapshot, &address.key.ip, rdma->info.Identity.Luid);
        address.has_gid = rdma->info.Identity.LinkLayer != IBAT_LINK_ROCE;
        /* Where either side has no LUID, an address that both have says which is which. */
        if (address.in_stack && !rdma->index)
            rdma->index = address.in_stack->index;
        ports->addresses[kept++] = address;
    }
    ports->address_count = kept;
    for (size_t i = 0; i < kept; i++) {
        struct rdma_address *address = &ports->addresses[i];

        address->index = address->in_stack ? address->in_stack->index : address->rdma->index;
    }
}

void snapshot_join(struct snapshot *snapshot)
{
    struct ports *ports = &snapshot->ports;

    for (size_t i = 0; i < ports->interface_count; i++) {
        if (!ports->interfaces[i].index)
            ports->interfaces[i].index =
                index_of_luid(&snapshot->ip, ports->interfaces[i].info.Identity.Luid);
    }
    join_addresses(snapshot);
    ip_keys_index(ports->addresses, ports->address_count, sizeof(struct rdma_address));
    for (size_t i = 0; i < ports->gid_count; i++) {
        IBAT_IP ip = ip_from_v6(&ports->gids[i].Gid);

        FOR_EACH_HOLDER (holder, snapshot, &ip)
            holder->has_gid |= holder->interface_id == ports->gids[i].InterfaceId;
    }
}
