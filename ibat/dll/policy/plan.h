/* All of a lookup that this host alone decides: source, port, route and source GID. */
#ifndef POLICY_PLAN_H
#define POLICY_PLAN_H

#include "base/answer.h"
#include "base/facts.h"

/* ---- snapshot.c: this host at one moment, its RDMA ports joined with the IP stack's addresses and
 * routes. Once joined, a snapshot never changes, so threads share it without a lock. ---- */

struct snapshot {
    struct ip_tables ip;
    struct ports ports;
};

#define FOR_EACH_HOLDER(holder, snapshot, ip) \
    FOR_EACH_WITH_IP (holder, (snapshot)->ports.addresses, (snapshot)->ports.address_count, ip)

/* Indexes the ports' addresses, and works out which IP interface each RDMA interface is. */
void snapshot_join(struct snapshot *snapshot);

/* The first that the IP stack lists: on the interface with that LUID or, with 0, on any. */
const struct ip_address *snapshot_ip_address(const struct snapshot *snapshot, const IBAT_IP *ip,
                                             uint64_t luid);

/* The route that the IP stack would choose: of one interface or, with an index of 0, of all. */
const struct ip_route *snapshot_best_route(const struct snapshot *snapshot,
                                           const IBAT_IP *destination, uint32_t index);

/* Whether the IP stack would choose the first. Either may be NULL, which is the worst. */
bool route_is_better(const struct ip_route *route, const struct ip_route *other);

/* The address's static mapping, or NULL. */
const IBAT_GID *snapshot_mapping(const struct snapshot *snapshot, const IBAT_IP *ip);

/* The source of a key that has by_slot. NULL for a slot that is empty or is IBAT_NO_INDEX. */
const IBAT_GID_ENTRY *snapshot_gid_of_key(const struct snapshot *snapshot, const struct key *key);

/* An interface_id of 0 means any. */
const IBAT_GID_ENTRY *snapshot_find_gid(const struct snapshot *snapshot, const void *gid,
                                        const IBAT_GID_FILTER *filter, uint32_t interface_id);

static inline bool address_is_usable(const struct rdma_address *address)
{
    return address->in_stack && address->in_stack->usable;
}

/* ---- difference.c ---- */

typedef void difference_handler(void *context, const IBAT_DIFFERENCE *difference);

/* Reports how the interfaces differ, but for those with one of the capabilities left_out. */
void snapshot_compare(const struct snapshot *before, const struct snapshot *after,
                      uint32_t left_out, difference_handler *report, void *context);

/* ---- plan.c ---- */

#define STEP_BIT(step) (1U << IBAT_STEP_##step)

/* After a failure, what had been decided is set and the rest is zero. */
struct plan {
    struct answer answer;
    struct rdma_address source;
    IBAT_IP destination;     /* the key's, or the address that a loopback one stands for */
    IBAT_VIA via;            /* how the peer was named; IBAT_VIA_NOBODY if that is still to do */
    bool needs_mapping;      /* only an administrator's static mapping can name it */
    const IBAT_GID *mapping; /* one that is known already */
    uint8_t passed;          /* a STEP_BIT for each step that has succeeded */
    uint8_t not_rdma;        /* IBAT_NOT_RDMA, of the interface to blame */
    uint32_t detail;         /* of a failure, as in IBAT_RESULT */
    const struct ip_route *table_route; /* the best row for the destination, if a route mattered */
    const struct ip_route *stack_route;
};

/* stack_route is NULL, or the IP stack's own choice, which then stands in for the table's. Its
 * index is 0 if the stack has no route. */
IBAT_REASON plan_make(const struct snapshot *snapshot, const struct key *key,
                      const struct ip_route *stack_route, struct plan *plan);

/* The route to the plan's destination: of one interface or, with an index of 0, of all. */
static inline const struct ip_route *plan_route(const struct snapshot *snapshot, struct plan *plan,
                                                uint32_t index)
{
    const struct ip_route *stack = plan->stack_route;

    plan->table_route = snapshot_best_route(snapshot, &plan->destination, index);
    if (!stack)
        return plan->table_route;
    return stack->index && (!index || stack->index == index) ? stack : NULL;
}

/* The table's rows do not show dead gateways, or that an interface's default routes are off. */
static inline bool plan_doubts_route(const struct plan *plan)
{
    const struct ip_route *route = plan->table_route;

    return route && route->connected && ip_is_unicast(&plan->destination) &&
           (!ip_is_wildcard(&route->gateway) ||
            route->prefix_length == (ip_is_v4(&route->prefix) ? V4_PREFIX_BITS : 0));
}

/* ---- source.c ---- */

/* Sets the plan's source and destination. On failure, the answer's interface_index is the IP
 * interface to blame, if any is. */
IBAT_REASON source_choose(const struct snapshot *snapshot, const struct key *key,
                          struct plan *plan);

/* The best holder of one of this host's addresses: on one interface or, with index 0, on any. */
const struct rdma_address *source_find(const struct snapshot *snapshot, const IBAT_IP *ip,
                                       uint32_t index);

/* ---- listing.c: for a declared InfiniBand port ---- */

/* The GID of the peer that has this MAC. Fails with NOT_LISTED or AMBIGUOUS_MAC. */
IBAT_REASON listing_name_peer(const struct snapshot *snapshot, const struct rdma_interface *rdma,
                              const uint8_t *mac, IBAT_GID *gid);

/* To a peer or a port of this host. False unless paths are stated to be static, and both LIDs are
 * set, are listed once, and agree with what was stated. */
bool listing_path(const struct snapshot *snapshot, const struct rdma_interface *rdma,
                  const IBAT_GID *gid, IBAT_PATH_RECORD *path);

/* ---- roce.c ---- */

/* Once the plan has its next hop: adds both GIDs and the path. Only a peer's MAC is then open. */
IBAT_REASON roce_plan(const struct snapshot *snapshot, const struct key *key, struct plan *plan);

/* The address that a destination GID stands for. */
IBAT_IP roce_ip_of_gid(const void *gid);

#endif
