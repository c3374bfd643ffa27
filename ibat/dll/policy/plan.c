#include "dll/policy/plan.h"

static bool is_roce(const struct plan *plan)
{
    return plan->answer.link_layer == IBAT_LINK_ROCE;
}

static void describe_source(const struct rdma_address *source, struct answer *answer)
{
    const IBAT_INTERFACE_IDENTITY *identity = &source->rdma->info.Identity;
    const IBAT_INTERFACE_STATE *state = &source->rdma->info.State;

    *answer = (struct answer){.pkey = state->PKey,
                              .pkey_index = state->PKeyIndex,
                              .vlan = identity->Vlan,
                              .ca_guid = identity->CaGuid,
                              .port_guid = identity->PortGuid,
                              .luid = identity->Luid,
                              .source = source->key.ip,
                              .interface_id = source->rdma->info.Id,
                              .interface_index = source->index,
                              .port_number = identity->PortNum,
                              .link_layer = identity->LinkLayer};
    memcpy(answer->source_mac, identity->Mac, IBAT_MAC_LEN);
    if (identity->LinkLayer == IBAT_LINK_INFINIBAND) {
        answer->source_gid = state->Gid;
        answer->gid_type = IBAT_GID_INFINIBAND;
        answer->vlan = IBAT_UNTAGGED;
    }
}

/* A port that is down has tentative addresses, so the port is blamed first. */
static IBAT_REASON check_port(const struct key *key, struct plan *plan)
{
    const IBAT_INTERFACE_STATE *state = &plan->source.rdma->info.State;

    if (state->Up && !key->by_slot && !address_is_usable(&plan->source))
        return rdma_is_active(plan->source.rdma) ? IBAT_REASON_TENTATIVE_SOURCE
                                                 : IBAT_REASON_NO_PKEY;
    plan->passed |= STEP_BIT(SOURCE);
    if (!state->Up)
        return IBAT_REASON_PORT_DOWN;
    plan->passed |= STEP_BIT(PORT);
    if (!rdma_is_active(plan->source.rdma))
        return IBAT_REASON_NO_PKEY;
    plan->passed |= STEP_BIT(PKEY);
    return IBAT_REASON_NONE;
}

/* The last address of one of the interface's IPv4 subnets. A /31 or /32 has no broadcast. */
static bool is_subnet_broadcast(const struct ports *ports, const struct plan *plan)
{
    for (size_t i = 0; ip_is_v4(&plan->destination) && i < ports->address_count; i++) {
        const struct ip_address *own = ports->addresses[i].in_stack;

        if (ports->addresses[i].rdma == plan->source.rdma && own && ip_is_v4(&own->key.ip) &&
            own->prefix_length <= V4_PREFIX_BITS + 30 &&
            (ip_v4_value(&own->key.ip) | UINT32_MAX >> (own->prefix_length - V4_PREFIX_BITS)) ==
                ip_v4_value(&plan->destination))
            return true;
    }
    return false;
}

static IBAT_REASON to_group(struct plan *plan)
{
    struct answer *answer = &plan->answer;

    if (is_roce(plan) && !ip_is_multicast(&plan->destination))
        return IBAT_REASON_ROCE_BROADCAST;
    if (!answer->pkey)
        return IBAT_REASON_UNKNOWN_PKEY;
    mac_of_group(&plan->destination, answer->destination_mac);
    answer->destination_gid =
        gid_of_group(&plan->destination, answer->pkey, plan->source.rdma->info.State.Group.Scope);
    plan->via = IBAT_VIA_ARITHMETIC;
    return IBAT_REASON_NONE;
}

/* On InfiniBand the source's partition may be on the holder's port under another interface. */
static bool can_cross(const struct ports *ports, const struct rdma_interface *from,
                      const struct rdma_interface *holder)
{
    const IBAT_INTERFACE *source = &from->info;

    if (from->listing && holder->listing && from->listing != holder->listing)
        return false; /* they are on two fabrics */
    for (size_t i = 0; i < ports->interface_count; i++) {
        const struct rdma_interface *other = &ports->interfaces[i];

        if ((other == holder ||
             (source->Identity.LinkLayer == IBAT_LINK_INFINIBAND &&
              other->info.Identity.PortGuid == holder->info.Identity.PortGuid)) &&
            rdma_is_active(other) &&
            loopback_crosses(&source->Identity, &source->State, &other->info.Identity,
                             &other->info.State))
            return true;
    }
    return false;
}

static bool is_own_address(const struct snapshot *snapshot, const IBAT_IP *ip, uint32_t index)
{
    FOR_EACH_WITH_IP (own, snapshot->ip.addresses, snapshot->ip.address_count, ip) {
        if (own->index == index)
            return true;
    }
    return false;
}

static IBAT_REASON to_peer(const struct snapshot *snapshot, struct plan *plan)
{
    uint32_t capabilities = plan->source.rdma->capabilities;

    if (!ip_is_link_local(&plan->destination)) {
        const struct ip_route *route = plan_route(snapshot, plan, plan->source.index);

        if (!route || !plan->source.index)
            return IBAT_REASON_NO_ROUTE;
        if (!ip_is_wildcard(&route->gateway) &&
            !is_own_address(snapshot, &route->gateway, plan->source.index))
            plan->answer.next_hop = route->gateway;
    }
    if (is_roce(plan))
        return IBAT_REASON_NONE;
    plan->mapping = snapshot_mapping(snapshot, &plan->destination);
    /* Through an IP gateway, ARP would give the gateway's GID, which is the wrong peer. */
    plan->needs_mapping =
        !ip_equal(&plan->answer.next_hop, &plan->destination) ||
        (capabilities & IBAT_INTERFACE_DECLARED && !(capabilities & IBAT_INTERFACE_LISTED));
    return plan->mapping && !plan->answer.pkey ? IBAT_REASON_UNKNOWN_PKEY : IBAT_REASON_NONE;
}

static IBAT_REASON to_this_host(const struct snapshot *snapshot,
                                const struct rdma_interface *holder, struct plan *plan)
{
    const struct rdma_interface *source = plan->source.rdma;

    if (!rdma_is_active(holder) || holder->info.Identity.LinkLayer != plan->answer.link_layer)
        return IBAT_REASON_LOCAL_UNREACHABLE;
    if (!can_cross(&snapshot->ports, source, holder)) /* a router joins VLANs */
        return is_roce(plan) ? to_peer(snapshot, plan) : IBAT_REASON_LOCAL_UNREACHABLE;
    if (!plan->answer.pkey)
        return IBAT_REASON_UNKNOWN_PKEY;
    plan->answer.destination_gid = holder->info.State.Gid;
    memcpy(plan->answer.destination_mac, holder->info.Identity.Mac, IBAT_MAC_LEN);
    plan->via = IBAT_VIA_LOOPBACK;
    return IBAT_REASON_NONE;
}

static IBAT_REASON find_next_hop(const struct snapshot *snapshot, struct plan *plan)
{
    const IBAT_IP *ip = &plan->destination;
    const struct rdma_address *own = ip_equal(ip, &plan->source.key.ip)
                                         ? &plan->source
                                         : source_find(snapshot, ip, plan->source.index);
    const struct rdma_address *holder = own ? own : source_find(snapshot, ip, 0);
    enum destination kind = destination_classify(ip, own, holder);

    plan->answer.next_hop = *ip;
    if (holder && kind <= DESTINATION_OTHER_INTERFACE)
        return to_this_host(snapshot, holder->rdma, plan);
    if (kind == DESTINATION_GROUP || is_subnet_broadcast(&snapshot->ports, plan))
        return to_group(plan);
    if (!ip_is_link_local(ip) && snapshot_ip_address(snapshot, ip, 0))
        return IBAT_REASON_LOCAL_UNREACHABLE;
    return to_peer(snapshot, plan);
}

/* Where no RDMA interface is known, saying why one adapter is none is still the more useful. An
 * InfiniBand adapter, though, lacks nothing but a back end. */
static IBAT_REASON blame_adapter(const struct snapshot *snapshot, IBAT_REASON reason,
                                 struct plan *plan)
{
    for (size_t i = 0; i < snapshot->ip.adapter_count; i++) {
        const struct adapter *adapter = &snapshot->ip.adapters[i];

        if (adapter->index != plan->answer.interface_index ||
            (reason != IBAT_REASON_NOT_RDMA_SOURCE && reason != IBAT_REASON_NOT_RDMA_ROUTE))
            continue;
        plan->not_rdma = (uint8_t)adapter->not_rdma;
        if (!adapter->fault)
            continue;
        plan->answer.luid = adapter->luid;
        plan->detail = adapter->fault_detail;
        return adapter->fault;
    }
    if (!snapshot->ports.absent || (plan->not_rdma && plan->not_rdma != IBAT_NOT_RDMA_UNATTACHED))
        return reason;
    plan->answer.interface_index = 0;
    return snapshot->ports.absent;
}

IBAT_REASON plan_make(const struct snapshot *snapshot, const struct key *key,
                      const struct ip_route *stack_route, struct plan *plan)
{
    IBAT_REASON reason;

    *plan = (struct plan){.stack_route = stack_route};
    if (!ip_is_v4(&key->destination) && !snapshot->ip.has_ipv6 && !key->by_slot)
        return IBAT_REASON_NO_IPV6;
    reason = source_choose(snapshot, key, plan);
    if (reason)
        return blame_adapter(snapshot, reason, plan);
    describe_source(&plan->source, &plan->answer);
    reason = check_port(key, plan);
    if (!reason)
        reason = find_next_hop(snapshot, plan);
    if (!reason && is_roce(plan))
        return roce_plan(snapshot, key, plan);
    if (!reason && ip_equal(&plan->answer.next_hop, &plan->destination))
        plan->passed |= STEP_BIT(ROUTE);
    return reason;
}
