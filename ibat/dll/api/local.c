/* Questions about this host. None sends a packet. */
#include "dll/api/arguments.h"

/* Gives NULL on failure. */
static HRESULT acquire(uint32_t flags, const struct snapshot **snapshot)
{
    IBAT_REASON reason = snapshot_acquire(flags, snapshot);

    if (*snapshot && (*snapshot)->ports.absent) {
        reason = (*snapshot)->ports.absent;
        snapshot_release(*snapshot);
        *snapshot = NULL;
    }
    return reason_status(reason);
}

/* Lists are seldom asked for, and often follow a change that the caller has just made. */
static HRESULT read_now(const struct snapshot **snapshot)
{
    return acquire(IBAT_REFRESH, snapshot);
}

static HRESULT check_room(const void *buffer, UINT32 *count, size_t needed)
{
    bool fits = *count >= needed && (buffer || !needed);

    *count = (UINT32)needed;
    return fits ? S_OK : IBAT_E_TOO_SMALL;
}

HRESULT WINAPI IbatQueryInterfaces(IBAT_INTERFACE *interfaces, UINT32 *count)
{
    const struct snapshot *snapshot = NULL;
    HRESULT status = count ? read_now(&snapshot) : E_POINTER;

    if (!snapshot)
        return status;
    status = check_room(interfaces, count, snapshot->ports.interface_count);
    for (size_t i = 0; interfaces && status == S_OK && i < *count; i++)
        interfaces[i] = snapshot->ports.interfaces[i].info;
    snapshot_release(snapshot);
    return status;
}

static size_t list_gids(const struct snapshot *snapshot, uint64_t port_guid,
                        IBAT_GID_ENTRY *entries)
{
    size_t count = 0;

    for (size_t i = 0; i < snapshot->ports.gid_count; i++) {
        if (port_guid && snapshot->ports.gids[i].PortGuid != port_guid)
            continue;
        if (entries)
            entries[count] = snapshot->ports.gids[i];
        count++;
    }
    return count;
}

static void write_topology(const struct snapshot *snapshot, UINT32 size, IBAT_TOPOLOGY *topology)
{
    const struct ports *ports = &snapshot->ports;
    IBAT_INTERFACE *interfaces = (IBAT_INTERFACE *)(topology + 1);
    IBAT_LOCAL_ADDRESS *addresses = (IBAT_LOCAL_ADDRESS *)(interfaces + ports->interface_count);

    *topology = (IBAT_TOPOLOGY){size,
                                (UINT32)ports->interface_count,
                                (UINT32)ports->address_count,
                                (UINT32)ports->gid_count,
                                ports->generation,
                                ports->settings};
    for (size_t i = 0; i < ports->interface_count; i++)
        interfaces[i] = ports->interfaces[i].info;
    for (size_t i = 0; i < ports->address_count; i++) {
        const struct rdma_address *own = &ports->addresses[i];

        addresses[i] = (IBAT_LOCAL_ADDRESS){
            own->key.ip, ip_is_link_local(&own->key.ip) ? own->index : 0, own->interface_id};
    }
    list_gids(snapshot, 0, (IBAT_GID_ENTRY *)(addresses + ports->address_count));
}

HRESULT WINAPI IbatQueryTopology(IBAT_TOPOLOGY *topology, UINT32 *size)
{
    const struct snapshot *snapshot = NULL;
    HRESULT status = size ? read_now(&snapshot) : E_POINTER;

    if (!snapshot)
        return status;
    status =
        check_room(topology, size,
                   sizeof(*topology) + snapshot->ports.interface_count * sizeof(IBAT_INTERFACE) +
                       snapshot->ports.address_count * sizeof(IBAT_LOCAL_ADDRESS) +
                       snapshot->ports.gid_count * sizeof(IBAT_GID_ENTRY));
    if (topology && status == S_OK)
        write_topology(snapshot, *size, topology);
    snapshot_release(snapshot);
    return status;
}

HRESULT WINAPI IbatQueryGidTable(UINT64 portGuid, IBAT_GID_ENTRY *entries, UINT32 *count)
{
    const struct snapshot *snapshot = NULL;
    HRESULT status = count ? read_now(&snapshot) : E_POINTER;

    if (!snapshot)
        return status;
    status = check_room(entries, count, list_gids(snapshot, portGuid, NULL));
    if (status == S_OK)
        list_gids(snapshot, portGuid, entries);
    snapshot_release(snapshot);
    return status;
}

HRESULT WINAPI IbatFindGid(const IN6_ADDR *gid, const IBAT_GID_FILTER *filter,
                           IBAT_GID_ENTRY *entry)
{
    static const IBAT_GID_FILTER any;
    const IBAT_GID_ENTRY *found;
    const struct snapshot *snapshot = NULL;
    HRESULT status = gid && entry ? acquire(0, &snapshot) : E_POINTER;

    if (!snapshot)
        return status;
    found = snapshot_find_gid(snapshot, gid, filter ? filter : &any, 0);
    if (found)
        *entry = *found;
    snapshot_release(snapshot);
    return found ? S_OK : IBAT_E_NOT_RDMA;
}

/* Both ports of a bond have the address, and it is listed once. */
static bool is_listed(const struct snapshot *snapshot, const struct rdma_address *source,
                      uint64_t ca_guid)
{
    return (!ca_guid || source->rdma->info.Identity.CaGuid == ca_guid) &&
           address_is_usable(source) && rdma_is_active(source->rdma) &&
           source_find(snapshot, &source->key.ip, source->index) == source;
}

static void write_addresses(const struct snapshot *snapshot, uint64_t ca_guid, size_t count,
                            SOCKET_ADDRESS_LIST *list)
{
    SOCKET_ADDRESS *entry = list->Address;
    SOCKADDR_INET *address = (SOCKADDR_INET *)(entry + count);

    list->iAddressCount = (INT)count;
    for (size_t i = 0; i < snapshot->ports.address_count; i++) {
        if (!is_listed(snapshot, &snapshot->ports.addresses[i], ca_guid))
            continue;
        *address =
            sockaddr_make(&snapshot->ports.addresses[i].key.ip, snapshot->ports.addresses[i].index);
        *entry++ = (SOCKET_ADDRESS){(SOCKADDR *)address, sockaddr_length(address)};
        address++;
    }
}

HRESULT WINAPI IbatQueryAddressList(UINT64 caGuid, SOCKET_ADDRESS_LIST *list, SIZE_T *size)
{
    const struct snapshot *snapshot = NULL;
    HRESULT status = size ? read_now(&snapshot) : E_POINTER;
    size_t count = 0, needed;

    if (!snapshot)
        return status;
    for (size_t i = 0; i < snapshot->ports.address_count; i++)
        count += is_listed(snapshot, &snapshot->ports.addresses[i], caGuid);
    needed = offsetof(SOCKET_ADDRESS_LIST, Address) +
             count * (sizeof(SOCKET_ADDRESS) + sizeof(SOCKADDR_INET));
    if (list && *size >= needed)
        write_addresses(snapshot, caGuid, count, list);
    else
        status = IBAT_E_TOO_SMALL;
    *size = needed;
    snapshot_release(snapshot);
    return status;
}

HRESULT WINAPI IbatAddressToPort(const struct sockaddr *address, IBAT_PORT_RECORD *port)
{
    const struct rdma_address *source;
    const struct snapshot *snapshot = NULL;
    HRESULT status;
    uint32_t scope;
    IBAT_IP ip;

    if (!address || !port)
        return E_POINTER;
    status = sockaddr_read(address, &ip, &scope) ? acquire(0, &snapshot) : E_INVALIDARG;
    if (!snapshot)
        return status;
    source = source_find(snapshot, &ip, scope);
    if (source)
        *port = port_record_of(&source->rdma->info.Identity, &source->rdma->info.State);
    snapshot_release(snapshot);
    return source ? S_OK : IBAT_E_NOT_RDMA;
}

HRESULT WINAPI IbatBestLocalAddress(const struct sockaddr *destination, SOCKADDR_INET *source)
{
    struct lookup lookup;
    struct key key;
    IBAT_REASON reason = source ? key_read(NULL, destination, &key) : IBAT_REASON_NULL_ARGUMENT;

    if (reason)
        return reason_status(reason);
    lookup_init(&lookup, &key, WANTS_PLAN);
    loop_resolve(&lookup, 1, &(IBAT_OPTIONS_QOS){.Options.TimeoutMs = INFINITE});
    if (!lookup.reason)
        *source = sockaddr_make(&lookup.answer.source, lookup.answer.interface_index);
    return reason_status(lookup.reason);
}
