/* How the RDMA interfaces of two snapshots differ. */
#include "dll/policy/plan.h"

/* One interface, as one snapshot has it. */
struct side {
    const struct snapshot *snapshot;
    const struct rdma_interface *rdma;
};

struct comparison {
    difference_handler *report;
    void *context;
    IBAT_CHANGE change;
    bool has_reported;
    bool is_reversed; /* the later side comes first */
};

static void differ(struct comparison *comparison, IBAT_ASPECT aspect, IBAT_VALUE first,
                   IBAT_VALUE second)
{
    IBAT_DIFFERENCE difference = {comparison->change, aspect, 0, first, second};

    if (comparison->is_reversed) {
        difference.From = second;
        difference.To = first;
    }
    comparison->report(comparison->context, &difference);
    comparison->has_reported = true;
}

static IBAT_VALUE number(uint32_t value)
{
    IBAT_VALUE whole = {.Ip = {{0}}};

    whole.Number = value;
    return whole;
}

static void compare_numbers(struct comparison *comparison, IBAT_ASPECT aspect, uint32_t before,
                            uint32_t after)
{
    if (before != after)
        differ(comparison, aspect, number(before), number(after));
}

/* An interface of ibat.sys gets a new id when its link goes down, and a vendor's may then hide its
 * partition. Neither loses both. */
static const struct rdma_interface *counterpart(const struct snapshot *in, const IBAT_INTERFACE *of)
{
    for (size_t i = 0; i < in->ports.interface_count; i++) {
        const IBAT_INTERFACE *info = &in->ports.interfaces[i].info;

        if (info->Id == of->Id || !memcmp(&info->Identity, &of->Identity, sizeof(of->Identity)))
            return &in->ports.interfaces[i];
    }
    return NULL;
}

static bool has_source(struct side side, const IBAT_IP *ip)
{
    FOR_EACH_HOLDER (holder, side.snapshot, ip) {
        if (holder->rdma == side.rdma && address_is_usable(holder))
            return true;
    }
    return false;
}

/* Reports the addresses and RoCE GIDs that one has and the other lacks. */
static void report_surplus(struct comparison *comparison, struct side one, struct side other)
{
    const struct ports *ports = &one.snapshot->ports;

    for (size_t i = 0; i < ports->address_count; i++) {
        const struct rdma_address *own = &ports->addresses[i];

        if (own->rdma == one.rdma && address_is_usable(own) && !has_source(other, &own->key.ip))
            differ(comparison, IBAT_ASPECT_ADDRESS, (IBAT_VALUE){.Ip = own->key.ip}, number(0));
    }
    for (size_t i = 0; i < ports->gid_count; i++) {
        const IBAT_GID_ENTRY *entry = &ports->gids[i];

        if (entry->InterfaceId == one.rdma->info.Id && entry->Type != IBAT_GID_INFINIBAND &&
            entry->Index != IBAT_NO_INDEX &&
            snapshot_find_gid(one.snapshot, &entry->Gid, &(IBAT_GID_FILTER){0},
                              entry->InterfaceId) == entry &&
            !snapshot_find_gid(other.snapshot, &entry->Gid, &(IBAT_GID_FILTER){0},
                               other.rdma->info.Id))
            differ(comparison, IBAT_ASPECT_GID, (IBAT_VALUE){.Gid = entry->Gid}, number(0));
    }
}

static uint32_t pkey_held(const struct rdma_interface *rdma)
{
    return rdma->capabilities & INTERFACE_SEES_PKEY_TABLE &&
                   rdma->info.State.PKeyIndex == IBAT_NO_INDEX
               ? 0
               : swap16(rdma->info.State.PKey);
}

static void compare(struct comparison *comparison, struct side before, struct side after)
{
    const IBAT_INTERFACE_STATE *old = &before.rdma->info.State, *new = &after.rdma->info.State;

    compare_numbers(comparison, IBAT_ASPECT_LINK, old->Up, new->Up);
    compare_numbers(comparison, IBAT_ASPECT_PKEY, pkey_held(before.rdma), pkey_held(after.rdma));
    if (!comparison->has_reported && before.rdma->info.Id != after.rdma->info.Id)
        differ(comparison, IBAT_ASPECT_LINK, number(old->Up), number(new->Up));
    compare_numbers(comparison, IBAT_ASPECT_LID, swap16(old->Lid), swap16(new->Lid));
    compare_numbers(comparison, IBAT_ASPECT_MANAGER, old->SubnetEpoch, new->SubnetEpoch);
    compare_numbers(comparison, IBAT_ASPECT_MTU, old->Ethernet.Mtu, new->Ethernet.Mtu);
    if (!gid_equal(&old->Gid, &new->Gid))
        differ(comparison, IBAT_ASPECT_GID, (IBAT_VALUE){.Gid = old->Gid},
               (IBAT_VALUE){.Gid = new->Gid});
    if (!comparison->has_reported &&
        !bytes_equal(&before.rdma->info, &after.rdma->info, sizeof(IBAT_INTERFACE)))
        differ(comparison, IBAT_ASPECT_UNKNOWN, number(0), number(0));
    report_surplus(comparison, before, after);
    comparison->is_reversed = true;
    report_surplus(comparison, after, before);
}

void snapshot_compare(const struct snapshot *before, const struct snapshot *after,
                      uint32_t left_out, difference_handler *report, void *context)
{
    for (int is_later = 0; is_later < 2; is_later++) {
        const struct ports *ports = is_later ? &after->ports : &before->ports;

        for (size_t i = 0; i < ports->interface_count; i++) {
            const struct rdma_interface *rdma = &ports->interfaces[i];
            const struct rdma_interface *other =
                counterpart(is_later ? before : after, &rdma->info);
            struct comparison comparison = {
                report, context,
                .change = {
                    IBAT_CHANGE_INTERFACE, rdma->info.Id, rdma->info.Identity.Luid, {{{0}}}}};

            if (rdma->capabilities & left_out)
                continue;
            if (!other)
                compare_numbers(&comparison, IBAT_ASPECT_PRESENCE, !is_later, (uint32_t)is_later);
            else if (is_later)
                compare(&comparison, (struct side){before, other}, (struct side){after, rdma});
        }
    }
}
