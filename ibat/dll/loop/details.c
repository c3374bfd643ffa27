#include "dll/loop/loop.h"

/* ibat.sys remembers who had an address before. */
static void describe_claim(const struct rdma_interface *rdma, IBAT_DIFFERENCE *difference)
{
    struct {
        IBAT_ARRAY header;
        IBAT_LOOKUP peer;
    } batch = {{.Count = 1},
               {.InterfaceId = rdma->info.Id,
                .Flags = IBAT_LOOKUP_FORMER,
                .Address = difference->Change.Subject.Ip}};

    if (driver_call(IOCTL_IBAT_LOOKUP, &batch, sizeof(batch), sizeof(batch)))
        return;
    if (rdma->info.Identity.LinkLayer == IBAT_LINK_INFINIBAND) {
        difference->Aspect = IBAT_ASPECT_PEER_GID;
        difference->From.Gid = batch.peer.Gid;
        difference->To.Gid = batch.peer.ClaimGid;
    } else {
        difference->Aspect = IBAT_ASPECT_PEER_MAC;
        memcpy(difference->From.Mac, batch.peer.Mac, IBAT_MAC_LEN);
        memcpy(difference->To.Mac, batch.peer.ClaimMac, IBAT_MAC_LEN);
    }
}

static void describe_neighbour(const struct snapshot *snapshot, const struct change *change,
                               IBAT_DIFFERENCE *difference)
{
    const struct rdma_interface *rdma =
        snapshot ? ports_interface(&snapshot->ports, change->change.InterfaceId) : NULL;

    if (!mac_equal(change->from, change->to)) {
        difference->Aspect = IBAT_ASPECT_PEER_MAC;
        memcpy(difference->From.Mac, change->from, IBAT_MAC_LEN);
        memcpy(difference->To.Mac, change->to, IBAT_MAC_LEN);
    } else if (rdma && rdma->capabilities & INTERFACE_REPORTS_MOVES) {
        describe_claim(rdma, difference);
    }
}

struct counter {
    difference_handler *report;
    void *context;
    size_t count;
};

static void count(void *context, const IBAT_DIFFERENCE *difference)
{
    struct counter *counter = context;

    counter->count++;
    counter->report(counter->context, difference);
}

void details_report(const struct change *change, const struct snapshot **seen,
                    difference_handler *report, void *context)
{
    IBAT_DIFFERENCE difference = {.Change = change->change};
    struct counter counter = {report, context, 0};
    UINT32 kind = change->change.Kind;
    const struct snapshot *now;

    snapshot_acquire(0, &now);
    if (kind == IBAT_CHANGE_NEIGHBOUR)
        describe_neighbour(now, change, &difference);
    if (kind != IBAT_CHANGE_INTERFACE)
        report(context, &difference);
    if (now && *seen && now != *seen)
        snapshot_compare(*seen, now, 0, count, &counter);
    /* What has changed and changed back between two snapshots shows in neither. */
    if (kind == IBAT_CHANGE_INTERFACE && !counter.count && (!now || now != *seen))
        report(context, &difference);
    if (now) {
        snapshot_release(*seen);
        *seen = now;
    }
}
