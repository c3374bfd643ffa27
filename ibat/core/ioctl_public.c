/* IBAT's own questions, which are what ibat.dll asks. */
#include "core/ioctl.h"
#include "core/peers.h"

enum core_status ioctl_get_info(struct ioctl *ioctl)
{
    *(IBAT_DRIVER_INFO *)ioctl->out = (IBAT_DRIVER_INFO){.OldestVersion = IBAT_DEVICE_VERSION,
                                                         .NewestVersion = IBAT_DEVICE_VERSION,
                                                         .OldestLegacyVersion = 5,
                                                         .NewestLegacyVersion = 6,
                                                         .Generation = core.generation,
                                                         .Settings = core.settings};
    return CORE_OK;
}

enum core_status ioctl_get_statistics(struct ioctl *ioctl)
{
    IBAT_STATISTICS statistics = core.statistics;

    statistics.Endpoints = endpoints.table.count;
    statistics.Neighbours = neighbours.table.count;
    statistics.Paths = paths.table.count;
    /* Endpoints are indexed twice. */
    statistics.Bytes += sizeof(void *) * (2 * endpoints.table.buckets + neighbours.table.buckets +
                                          paths.table.buckets);
    ioctl->length = ioctl->room < sizeof(statistics) ? ioctl->room : sizeof(statistics);
    memcpy(ioctl->out, &statistics, ioctl->length);
    return CORE_OK;
}

enum core_status ioctl_wait_change(struct ioctl *ioctl)
{
    return change_wait(ioctl->call, ioctl->in.wait.Generation, &ioctl->length);
}

/* Counts the rows of a topology, and writes them too if room has been made for those counts.
 * Returns false if it must start again. */
static LOCKED bool walk_topology(IBAT_TOPOLOGY *counts, IBAT_TOPOLOGY *room)
{
    IBAT_INTERFACE *rows = room ? (IBAT_INTERFACE *)(room + 1) : NULL;
    IBAT_LOCAL_ADDRESS *addresses =
        room ? (IBAT_LOCAL_ADDRESS *)(rows + room->InterfaceCount) : NULL;
    IBAT_GID_ENTRY *gids = room ? (IBAT_GID_ENTRY *)(addresses + room->AddressCount) : NULL;
    uint32_t done = 0;

    *counts = (IBAT_TOPOLOGY){.Generation = core.topology_generation, .Settings = core.settings};
    FOR_EACH_INTERFACE (interface) {
        const struct address_set *set = &interface->addresses;
        uint32_t work = 1 + (room ? set->count : 0);

        if (room)
            rows[counts->InterfaceCount] =
                (IBAT_INTERFACE){interface->id, 0, interface->identity, interface->state};
        for (uint32_t i = 0; room && i < set->count; i++)
            addresses[counts->AddressCount + i] =
                (IBAT_LOCAL_ADDRESS){set->list[i].Ip, set->list[i].ScopeId, interface->id};
        if (interface_is_first_of_port(interface)) {
            counts->GidCount += gid_table_list(interface, room ? gids + counts->GidCount : NULL);
            work += interface->port->gids ? IBAT_MAX_GIDS : 0;
        }
        counts->InterfaceCount++;
        counts->AddressCount += set->count;
        if (!ioctl_pace_walk(&done, work))
            return false;
    }
    counts->Size =
        (UINT32)(sizeof(*counts) + counts->InterfaceCount * sizeof(*rows) +
                 counts->AddressCount * sizeof(*addresses) + counts->GidCount * sizeof(*gids));
    return true;
}

enum core_status ioctl_get_topology(struct ioctl *ioctl)
{
    IBAT_TOPOLOGY *topology = ioctl->out, written;

    while (!walk_topology(topology, NULL) ||
           (topology->Size <= ioctl->room && !walk_topology(&written, topology)))
        continue;
    if (topology->Size > ioctl->room)
        topology->InterfaceCount = topology->AddressCount = topology->GidCount = 0;
    else
        ioctl->length = topology->Size;
    return CORE_OK;
}

/* The generation is read last: if it is that of the client's topology, nothing changed in the
 * batch. */
static UNLOCKED enum core_status stamp(IBAT_ARRAY *array)
{
    seam_lock();
    array->TopologyGeneration = core.topology_generation;
    seam_unlock();
    return CORE_OK;
}

static struct requester requester_of(const struct ioctl *ioctl)
{
    return (struct requester){ioctl->call->handle->client,
                              ioctl->in.array.Count > IBAT_SMALL_BATCH};
}

enum core_status ioctl_lookup(struct ioctl *ioctl)
{
    IBAT_ARRAY *array = ioctl->out;
    IBAT_LOOKUP *lookups = (IBAT_LOOKUP *)(array + 1);

    for (uint32_t i = 0; i < ioctl->in.array.Count; i++) {
        seam_lock();
        lookup_peer(requester_of(ioctl), &lookups[i]);
        seam_unlock();
    }
    return stamp(array);
}

enum core_status ioctl_get_paths(struct ioctl *ioctl)
{
    IBAT_ARRAY *array = ioctl->out;
    IBAT_PATH_LOOKUP *lookups = (IBAT_PATH_LOOKUP *)(array + 1);

    for (uint32_t i = 0; i < ioctl->in.array.Count; i++) {
        seam_lock();
        path_lookup(requester_of(ioctl), &lookups[i]);
        seam_unlock();
    }
    return stamp(array);
}

enum core_status ioctl_resolve(struct ioctl *ioctl)
{
    return query_resolve(ioctl->call, &ioctl->in.resolve);
}

enum core_status ioctl_wait_answers(struct ioctl *ioctl)
{
    return waiter_wait_for_answers(ioctl->call, ioctl->in.wait.Generation);
}
