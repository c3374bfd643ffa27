/* Which address of which RDMA interface a lookup starts from. */
#include "dll/policy/plan.h"

/* Higher is better. */
static unsigned health(const struct rdma_address *source)
{
    return (unsigned)rdma_is_active(source->rdma) << 2 | (unsigned)address_is_usable(source) << 1 |
           source->has_gid;
}

/* Of equals, the one on the oldest interface. */
const struct rdma_address *source_find(const struct snapshot *snapshot, const IBAT_IP *ip,
                                       uint32_t index)
{
    const struct rdma_address *best = NULL;

    FOR_EACH_HOLDER (holder, snapshot, ip) {
        if ((!index || holder->index == index) && (!best || health(holder) > health(best)))
            best = holder;
    }
    return best;
}

/* fe80::/10, groups of that scope, and 169.254/16. */
static bool has_link_scope(const IBAT_IP *ip)
{
    return ip_is_v4(ip) ? ip_v4_value(ip) >> 16 == 0xa9fe : ip_needs_scope(ip);
}

/* Ranks the addresses of an interface; higher is better. In order of weight: it works, it has the
 * peer's scope, it is not deprecated, on IPv4 the next hop is in its subnet, and it is near the
 * peer. On IPv6 those are the rules of RFC 6724 that apply. */
static unsigned merit(const struct rdma_address *source, const IBAT_IP *peer,
                      const IBAT_IP *next_hop)
{
    const struct ip_address *own = source->in_stack;
    const IBAT_IP *ip = &source->key.ip;

    return health(source) << 11 | (unsigned)(has_link_scope(ip) == has_link_scope(peer)) << 10 |
           (unsigned)(own && own->preferred) << 9 |
           (unsigned)(own && ip_is_v4(ip) && ip_common_bits(ip, next_hop) >= own->prefix_length)
               << 8 |
           (ip_is_unicast(peer) ? ip_common_bits(ip, peer) : 0);
}

/* On one interface or, with an index of 0, on any. Of equals, the one on the oldest interface. */
static const struct rdma_address *best_for(const struct ports *ports, const IBAT_IP *peer,
                                           const IBAT_IP *next_hop, uint32_t index)
{
    const struct rdma_address *best = NULL;
    unsigned best_merit = 0;

    for (size_t i = 0; i < ports->address_count; i++) {
        const struct rdma_address *source = &ports->addresses[i];

        if (ip_is_v4(&source->key.ip) == ip_is_v4(peer) && (!index || source->index == index) &&
            !(source->in_stack && source->in_stack->skipped) &&
            (!best || merit(source, peer, next_hop) > best_merit)) {
            best = source;
            best_merit = merit(source, peer, next_hop);
        }
    }
    return best;
}

static bool is_rdma(const struct ports *ports, uint32_t index)
{
    for (size_t i = 0; i < ports->interface_count; i++) {
        if (ports->interfaces[i].index == index)
            return true;
    }
    return false;
}

static bool is_on_two_links(const struct snapshot *snapshot, const struct rdma_address *source)
{
    FOR_EACH_HOLDER (holder, snapshot, &source->key.ip) {
        if (holder->index != source->index)
            return true;
    }
    return false;
}

/* Of several interfaces that hold one address, the one with the best route to the peer is meant. */
static const struct rdma_address *best_routed(const struct snapshot *snapshot,
                                              const struct rdma_address *best, const IBAT_IP *peer)
{
    FOR_EACH_HOLDER (holder, snapshot, &best->key.ip) {
        if (holder->index && holder->index != best->index && health(holder) >= health(best) &&
            route_is_better(snapshot_best_route(snapshot, peer, holder->index),
                            snapshot_best_route(snapshot, peer, best->index)))
            best = holder;
    }
    return best;
}

static IBAT_REASON take(const struct rdma_address *source, struct plan *plan)
{
    plan->source = *source;
    return IBAT_REASON_NONE;
}

static IBAT_REASON by_address(const struct snapshot *snapshot, const IBAT_IP *ip, uint32_t scope,
                              struct plan *plan)
{
    const struct rdma_address *source = source_find(snapshot, ip, scope);
    const struct ip_address *elsewhere = snapshot_ip_address(snapshot, ip, 0);

    if (source && (scope || !ip_is_link_local(ip) || !is_on_two_links(snapshot, source)))
        return take(scope ? source : best_routed(snapshot, source, &plan->destination), plan);
    if (source_find(snapshot, ip, 0))
        return IBAT_REASON_BAD_SCOPE;
    if (!elsewhere)
        return IBAT_REASON_FOREIGN_SOURCE;
    plan->answer.interface_index = elsewhere->index;
    return is_rdma(&snapshot->ports, elsewhere->index) ? IBAT_REASON_TENTATIVE_SOURCE
                                                       : IBAT_REASON_NOT_RDMA_SOURCE;
}

/* The best route decides, and if it leaves by an ordinary interface there is no second best. */
static IBAT_REASON by_route(const struct snapshot *snapshot, uint32_t scope, struct plan *plan)
{
    const IBAT_IP *destination = &plan->destination;
    const struct rdma_address *source = source_find(snapshot, destination, scope);
    const struct ip_route *route;
    uint32_t index;

    if (!scope && ip_needs_scope(destination))
        return IBAT_REASON_BAD_SCOPE;
    if (source)
        return take(source, plan);
    route = plan_route(snapshot, plan, scope);
    index = route ? route->index : scope;
    if (!scope && !route && ip_is_unicast(destination))
        return IBAT_REASON_NO_ROUTE;
    plan->answer.interface_index = index;
    source =
        best_for(&snapshot->ports, destination,
                 route && !ip_is_wildcard(&route->gateway) ? &route->gateway : destination, index);
    if (source)
        return take(source, plan);
    return !index || is_rdma(&snapshot->ports, index) ? IBAT_REASON_NO_SOURCE
                                                      : IBAT_REASON_NOT_RDMA_ROUTE;
}

/* Where the GID indexes are unknown, the port stands for all of its slots. */
static IBAT_REASON by_port(const struct snapshot *snapshot, uint64_t id, struct plan *plan)
{
    for (size_t i = 0; IBAT_ID_IS_MADE_UP(id) && i < snapshot->ports.interface_count; i++) {
        if (snapshot->ports.interfaces[i].info.Identity.PortGuid == id)
            return by_route(snapshot, snapshot->ports.interfaces[i].index, plan);
    }
    return IBAT_REASON_NO_SUCH_GID;
}

/* A slot's GID need not be an address that the IP stack knows: a default GID seldom is. */
static IBAT_REASON by_slot(const struct snapshot *snapshot, const struct key *key,
                           struct plan *plan)
{
    const IBAT_GID_ENTRY *entry = snapshot_gid_of_key(snapshot, key);
    struct rdma_interface *rdma =
        entry ? ports_interface(&snapshot->ports, entry->InterfaceId) : NULL;

    if (!rdma || rdma->info.Identity.LinkLayer != IBAT_LINK_ROCE)
        return IBAT_REASON_NO_SUCH_GID;
    plan->source = (struct rdma_address){
        .key.ip = ip_from_v6(&entry->Gid), .rdma = rdma, .index = rdma->index};
    return IBAT_REASON_NONE;
}

IBAT_REASON source_choose(const struct snapshot *snapshot, const struct key *key, struct plan *plan)
{
    IBAT_IP wanted = key->source;
    IBAT_REASON reason;

    plan->destination = key->destination;
    if (key->by_slot == BY_SLOT && key->source.Halves[1] == IBAT_NO_INDEX) {
        reason = by_port(snapshot, key->source.Halves[0], plan);
    } else if (key->by_slot) {
        reason = by_slot(snapshot, key, plan);
    } else if (pair_apply_loopback(&wanted, &plan->destination)) {
        const struct rdma_address *source =
            best_for(&snapshot->ports, &plan->destination, &plan->destination, 0);

        reason = source ? take(source, plan) : IBAT_REASON_NO_SOURCE;
    } else if (ip_is_wildcard(&wanted)) {
        reason = by_route(snapshot, key->scope, plan);
    } else {
        reason = by_address(snapshot, &wanted, key->scope, plan);
    }
    if (!reason && ip_is_loopback(&plan->destination))
        plan->destination = plan->source.key.ip;
    return reason;
}
