#include "dll/engine/internal.h"

static void describe_claim(const struct snapshot *snapshot, const struct rdma_interface *rdma,
                           IBAT_DIFFERENCE *difference)
{
    struct batch *batch = malloc(sizeof(*batch));
    const IBAT_LOOKUP *reply;

    if (!batch)
        return;
    batch->header = (IBAT_ARRAY){.Count = 1};
    batch->peers[0] = (IBAT_LOOKUP){.InterfaceId = rdma->info.Id,
                                    .Flags = IBAT_LOOKUP_FORMER,
                                    .Address = difference->Change.Subject.Ip};
    reply = rdma->backend->find_peers(&snapshot->ports, batch) ? NULL : &batch->peers[0];
    if (reply && rdma->info.Identity.LinkLayer == IBAT_LINK_INFINIBAND) {
        difference->Aspect = IBAT_ASPECT_PEER_GID;
        difference->From.Gid = reply->Gid;
        difference->To.Gid = reply->ClaimGid;
    } else if (reply) {
        difference->Aspect = IBAT_ASPECT_PEER_MAC;
        memcpy(difference->From.Mac, reply->Mac, IBAT_MAC_LEN);
        memcpy(difference->To.Mac, reply->ClaimMac, IBAT_MAC_LEN);
    }
    free(batch);
}

static void describe_neighbour(const struct snapshot *snapshot, IBAT_DIFFERENCE *difference)
{
    const struct rdma_interface *rdma =
        ports_interface(&snapshot->ports, difference->Change.InterfaceId);

    if (rdma && rdma->capabilities & (INTERFACE_HEARS_PEERS | IBAT_INTERFACE_TRACKS_NEIGHBOURS))
        describe_claim(snapshot, rdma, difference);
    else
        served_describe(difference);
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

void details_report(const IBAT_CHANGE *change, const struct snapshot **seen,
                    difference_handler *report, void *context)
{
    IBAT_DIFFERENCE difference = {.Change = *change};
    struct counter counter = {report, context, 0};
    const struct snapshot *now;

    snapshot_acquire(0, &now);
    if (now && change->Kind == IBAT_CHANGE_NEIGHBOUR)
        describe_neighbour(now, &difference);
    if (change->Kind != IBAT_CHANGE_INTERFACE)
        report(context, &difference);
    if (now && *seen && now != *seen)
        snapshot_compare(*seen, now, 0, count, &counter);
    /* What has changed and changed back between two snapshots shows in neither. */
    if (change->Kind == IBAT_CHANGE_INTERFACE && !counter.count && (!now || now != *seen))
        report(context, &difference);
    if (now) {
        snapshot_release(*seen);
        *seen = now;
    }
}
