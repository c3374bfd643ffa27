/* The peers and paths of a declared InfiniBand port, from the saved fabric listings. */
#include "base/declared.h"
#include "dll/policy/plan.h"

enum {
    LIFETIME = 0x12 /* about a second: it only sets timeouts, and no subnet's packets live longer */
};

/* A listing has no prefix, so a peer's is the local port's. */
IBAT_REASON listing_name_peer(const struct snapshot *snapshot, const struct rdma_interface *rdma,
                              const uint8_t *mac, IBAT_GID *gid)
{
    const struct listed_port *peer;
    IBAT_REASON reason = rdma->declared
                             ? listed_with_mac(snapshot->ports.saved, rdma->listing, mac, &peer)
                             : IBAT_REASON_NOT_LISTED;

    if (!reason)
        *gid = (IBAT_GID){.unicast = {rdma->info.State.Gid.unicast.prefix, peer->guid}};
    return reason;
}

/* Whether a port of this host is known to have that LID but another GUID, or the other way round.
 */
static bool is_contradicted(const struct ports *ports, const struct listed_port *peer)
{
    for (size_t i = 0; i < ports->interface_count; i++) {
        const struct rdma_interface *local = &ports->interfaces[i];

        if (local->listing == peer->listing && local->declared->lid &&
            (local->declared->lid == peer->lid) != (local->info.Identity.PortGuid == peer->guid))
            return true;
    }
    return false;
}

static uint16_t lid_of(const struct ports *ports, const struct rdma_interface *rdma,
                       const IBAT_GID *gid)
{
    const IBAT_INTERFACE_STATE *own = &rdma->info.State;
    const struct listed_port *peer = listed_with_guid(ports->saved, gid->unicast.interface_id);

    if (gid_equal(gid, &own->Gid))
        return own->Lid;
    if (!peer || peer->listing != rdma->listing || gid->unicast.prefix != own->Gid.unicast.prefix ||
        peer->shares_lid || is_contradicted(ports, peer))
        return 0;
    return peer->lid;
}

bool listing_path(const struct snapshot *snapshot, const struct rdma_interface *rdma,
                  const IBAT_GID *gid, IBAT_PATH_RECORD *path)
{
    IBAT_INTERFACE_STATE source = rdma->info.State;
    uint16_t lid = rdma->declared && rdma->declared->has_static_paths && source.Lid
                       ? lid_of(&snapshot->ports, rdma, gid)
                       : 0;

    if (!lid)
        return false;
    source.Group =
        (IBAT_GROUP){.Sl = rdma->declared->sl, .Mtu = rdma->path_mtu, .Lifetime = LIFETIME};
    *path = path_build(&source, gid, lid);
    path->ReversibleAndCount |= PATH_REVERSIBLE;
    return true;
}
