/* Paths that are built here, without the SA. */
#include "core/peers.h"

static LOCKED uint16_t lid_of(const struct interface *interface, const IBAT_GID *gid)
{
    IBAT_GID group =
        gid_of_group(&IP_BROADCAST, interface->state.PKey, interface->state.Group.Scope);
    struct endpoint *endpoint = endpoint_by_gid(interface, gid);

    if (gid_equal(gid, &interface->state.Gid))
        return interface->state.Lid;
    if (gid_equal(gid, &group))
        return interface->state.Group.Lid;
    /* Another port of this host may be on another fabric, unless one has heard the other. */
    FOR_EACH_INTERFACE (other) {
        if (interface_is_active(other) && gid_equal(gid, &other->state.Gid) &&
            (endpoint || endpoint_by_gid(other, &interface->state.Gid)))
            return other->state.Lid;
    }
    if (!endpoint)
        return 0;
    lru_mark_cached(&endpoints, &endpoint->entry);
    return endpoint_lid(interface, gid);
}

bool local_path_build(const struct interface *interface, const IBAT_GID *gid,
                      IBAT_PATH_RECORD *path)
{
    uint16_t lid = lid_of(interface, gid);

    if (!lid || !interface->state.Lid)
        return false;
    *path = path_build(&interface->state, gid, lid);
    return true;
}
