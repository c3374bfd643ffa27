/* The back end on a vendor's IBAT device: version 5 as in WinOFED 2, or 6 as in WinOFED 3.2. Later
 * vendors' layouts are unpublished, so a reply counts only if its length and contents make sense.
 * The device is never kept open, which would keep the vendor's driver from stopping. */
#define IBAT_IOCTL_VERSION 6
#include "base/sockaddr.h"
#include "dll/backend/backend.h"

enum {
    LIST_HEADER = offsetof(IOCTL_IBAT_IP_ADDRESSES_OUT, Address),
    MOST_ADDRESSES = 4096,
    LIST_ROOM = LIST_HEADER + MOST_ADDRESSES * sizeof(SOCKADDR_INET),
    LINK_LOCAL_SCOPE = 2
};

struct device {
    HANDLE handle;
    uint32_t version;
};

static size_t address_size(const struct device *device)
{
    return device->version == 5 ? sizeof(IP_ADDRESS) : sizeof(SOCKADDR_INET);
}

static DWORD list_addresses(const struct device *device, IOCTL_IBAT_IP_ADDRESSES_OUT *list)
{
    IOCTL_IBAT_IP_ADDRESSES_IN request = {.Version = device->version};
    DWORD returned = 0;

    if (!DeviceIoControl(device->handle, IOCTL_IBAT_IP_ADDRESSES, &request, sizeof(request), list,
                         LIST_ROOM, &returned, NULL))
        return GetLastError();
    return returned >= LIST_HEADER && (ULONG)list->AddressCount <= MOST_ADDRESSES &&
                   LIST_HEADER + list->AddressCount * address_size(device) <= returned
               ? NO_ERROR
               : ERROR_INVALID_DATA;
}

/* entry is one of the list's, in the form of the device's version. */
static DWORD ask_port(const struct device *device, const void *entry, IBAT_PORT_RECORD *port)
{
    struct {
        uint32_t version;
        uint8_t address[sizeof(SOCKADDR_INET)];
    } request = {.version = device->version};
    DWORD error;

    memcpy(request.address, entry, address_size(device));
    error =
        device_ask(device->handle, IOCTL_IBAT_IP_TO_PORT, &request,
                   (sizeof(request.version) + address_size(device) + 3) & ~3U, port, sizeof(*port));
    return error || (port->PortGuid && port->PortNum) ? error : ERROR_INVALID_DATA;
}

/* Version 5. The zero MAC is the port itself. */
static DWORD ask_path(HANDLE device, uint64_t port_guid, const uint8_t *mac, IBAT_PATH_BLOB *path)
{
    IOCTL_IBAT_MAC_TO_PATH_IN request = {.Version = 5, .PortGuid = port_guid};
    DWORD error;

    memcpy(request.DestMac, mac, IBAT_MAC_LEN);
    error =
        device_ask(device, IOCTL_IBAT_MAC_TO_PATH, &request, sizeof(request), path, sizeof(*path));
    return error || path_is_sane(&path->Record) ? error : ERROR_INVALID_DATA;
}

/* Version 5's port record has no real P_Key, but a path to the port itself has. */
static void describe_v5(const struct device *device, IBAT_INTERFACE *info)
{
    IBAT_PATH_BLOB path;

    info->Identity.Capabilities = IBAT_INTERFACE_VENDOR_V5 | INTERFACE_IPV4_ONLY;
    info->State.Up =
        !ask_path(device->handle, info->Identity.PortGuid, (uint8_t[IBAT_MAC_LEN]){0}, &path);
    if (!info->State.Up)
        return;
    info->State.Gid = path.Record.SourceGid;
    info->State.Lid = path.Record.SourceLid;
    info->State.PKey = path.Record.PKey;
}

/* Version 6 has the P_Key in host order, knows no prefix but fe80::, and on RoCE makes v1 GIDs of
 * MACs. IPoIB poses as Ethernet, so the sign of RoCE is a port GUID that was made of a MAC too. */
static void describe_v6(const struct adapter *adapter, uint16_t pkey, IBAT_INTERFACE *info)
{
    const uint8_t *mac = adapter->mac, *guid = (const uint8_t *)&info->Identity.PortGuid;

    info->Identity.Capabilities = IBAT_INTERFACE_VENDOR_V6;
    info->State.Up = true;
    info->State.PKey = swap16(pkey);
    info->State.Gid = (IBAT_GID){
        .raw = {0xfe, 0x80, [8] = mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}};
    if (guid[3] != 0xff || guid[4] != 0xfe)
        info->State.Gid.unicast.interface_id = info->Identity.PortGuid;
    else
        info->Identity.LinkLayer = IBAT_LINK_ROCE;
}

static const struct adapter *adapter_with(const struct ip_tables *ip, const IBAT_IP *address,
                                          uint32_t scope)
{
    FOR_EACH_WITH_IP (own, ip->addresses, ip->address_count, address) {
        for (size_t i = 0; (!scope || scope == own->index) && i < ip->adapter_count; i++) {
            if (ip->adapters[i].index == own->index)
                return &ip->adapters[i];
        }
    }
    return NULL;
}

static IBAT_REASON add_interface_of(const struct device *device, const void *entry,
                                    const struct ip_tables *ip, struct ports *ports)
{
    IBAT_IP address = ip_from_v4(((const IP_ADDRESS *)entry)->Address + IP_V4_OFFSET);
    const struct adapter *adapter;
    IBAT_PORT_RECORD port = {0};
    IBAT_INTERFACE info;
    uint32_t scope = 0;

    if (device->version == 5 ? ((const IP_ADDRESS *)entry)->IpVersion != 4
                             : !sockaddr_read(entry, &address, &scope))
        return IBAT_REASON_NONE;
    adapter = adapter_with(ip, &address, scope);
    if (!adapter || ask_port(device, entry, &port))
        return IBAT_REASON_NONE;
    info = (IBAT_INTERFACE){.Identity = {.CaGuid = port.CaGuid,
                                         .PortGuid = port.PortGuid,
                                         .Vlan = IBAT_UNTAGGED,
                                         .PortNum = port.PortNum,
                                         .LinkLayer = IBAT_LINK_INFINIBAND},
                            .State = {.PKeyIndex = IBAT_NO_INDEX, .Group.Scope = LINK_LOCAL_SCOPE}};
    if (device->version == 5)
        describe_v5(device, &info);
    else
        describe_v6(adapter, port.PKey, &info);
    info.Identity.Partition = info.State.PKey ? pkey_as_full_member(info.State.PKey) : 0;
    return info.Identity.LinkLayer == IBAT_LINK_ROCE ? IBAT_REASON_NONE
                                                     : claim_adapter(ip, adapter, info, ports);
}

static bool share_port(const struct rdma_interface *a, const struct rdma_interface *b)
{
    return a != b && a->info.Identity.PortGuid == b->info.Identity.PortGuid;
}

/* Version 5 answers for a port through the first of its interfaces that can, in the order in which
 * it lists them. So the P_Key that it gave is that one's alone. */
static void forget_borrowed_pkeys(struct rdma_interface *first, const struct rdma_interface *end)
{
    for (struct rdma_interface *rdma = first; rdma < end; rdma++) {
        rdma->port_pkey = rdma->info.State.PKey;
        for (const struct rdma_interface *earlier = first; earlier < rdma; earlier++) {
            if (share_port(earlier, rdma) && earlier->info.State.Up)
                rdma->info.State.PKey = rdma->info.Identity.Partition = 0;
        }
    }
}

/* For the same reason, a path may be another partition's. A second interface's own is known by not
 * being the first's. */
static bool is_own_pkey(const struct ports *ports, const struct rdma_interface *rdma, uint16_t pkey)
{
    size_t others = 0;

    for (size_t i = 0; i < ports->interface_count; i++)
        others += share_port(&ports->interfaces[i], rdma);
    return rdma->info.State.PKey ? pkey == rdma->info.State.PKey
                                 : pkey != rdma->port_pkey && others == 1;
}

static IBAT_REASON add_interfaces(struct device *device, struct ip_tables *ip, struct ports *ports)
{
    IOCTL_IBAT_IP_ADDRESSES_OUT *list = calloc(1, LIST_ROOM);
    size_t before = ports->interface_count;
    IBAT_REASON reason;

    if (!list)
        return IBAT_REASON_NO_MEMORY;
    reason = device_reason(list_addresses(device, list));
    if (reason == IBAT_REASON_DRIVER_VERSION) {
        device->version = 5;
        reason = device_reason(list_addresses(device, list));
    }
    if (!reason)
        reason = adapters_read(ip, true);
    for (LONG i = 0; !reason && i < list->AddressCount; i++)
        reason = add_interface_of(device, (char *)list + LIST_HEADER + i * address_size(device), ip,
                                  ports);
    free(list);
    if (device->version == 5 && ports->interfaces)
        forget_borrowed_pkeys(ports->interfaces + before,
                              ports->interfaces + ports->interface_count);
    return reason || ports->interface_count > before ? reason : IBAT_REASON_NO_DRIVER;
}

static IBAT_REASON list_ports(struct ip_tables *ip, struct ports *ports)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};
    struct device device = {.version = 6};
    IBAT_DRIVER_INFO info;
    IBAT_REASON reason = device_open(IBAT_WIN32_NAME, 0, &device.handle);

    if (reason)
        return reason;
    /* Only ibat.sys knows this code. */
    reason = device_reason(device_ask(device.handle, IOCTL_IBAT_GET_INFO, &request, sizeof(request),
                                      &info, sizeof(info)));
    if (reason == IBAT_REASON_DRIVER_VERSION)
        reason = add_interfaces(&device, ip, ports);
    else if (!reason)
        reason = IBAT_REASON_NO_DRIVER;
    CloseHandle(device.handle);
    return reason;
}

/* A peer may have a GID but no path, such as one that the miniport knows no LID of. */
static DWORD ask_gid(HANDLE device, const struct answer *answer, IBAT_PATH_LOOKUP *request)
{
    IOCTL_IBAT_MAC_TO_GID_IN query = {.Version = 5, .PortGuid = answer->port_guid};
    IBAT_GID gid = {{0}};
    DWORD error;

    memcpy(query.DestMac, answer->destination_mac, IBAT_MAC_LEN);
    error = device_ask(device, IOCTL_IBAT_MAC_TO_GID, &query, sizeof(query), &gid, sizeof(gid));
    request->Path.Record.DestinationGid = gid;
    request->State = error ? IBAT_PATH_UNKNOWN : IBAT_PATH_NONE;
    return error;
}

static IBAT_REASON find_path_v5(HANDLE *device, const struct ports *ports,
                                const struct answer *answer, IBAT_PATH_LOOKUP *request)
{
    bool to_itself = gid_equal(&answer->destination_gid, &answer->source_gid);
    IBAT_REASON reason = *device ? IBAT_REASON_NONE : device_open(IBAT_WIN32_NAME, 0, device);
    DWORD error;

    if (reason)
        return reason;
    error =
        ask_path(*device, answer->port_guid,
                 to_itself ? (uint8_t[IBAT_MAC_LEN]){0} : answer->destination_mac, &request->Path);
    request->Flags = 0;
    request->State = IBAT_PATH_FOUND;
    if (error || !request->Path.Record.DestinationLid)
        error = ask_gid(*device, answer, request);
    else if (!to_itself && !is_own_pkey(ports, ports_interface(ports, answer->interface_id),
                                        request->Path.Record.PKey))
        request->Path.Record.PKey = 0;
    return error == ERROR_INVALID_PARAMETER ? IBAT_REASON_NONE /* an unknown MAC */
                                            : device_reason(error);
}

static IBAT_REASON find_paths(const struct ports *ports, struct batch *batch)
{
    IBAT_REASON reason = IBAT_REASON_NONE;
    HANDLE device = NULL;

    for (size_t i = 0; !reason && i < batch->header.Count; i++) {
        const struct answer *answer = batch->answers[i];
        const struct rdma_interface *rdma = ports_interface(ports, answer->interface_id);
        IBAT_PATH_LOOKUP *request = &batch->paths[i];

        if (!rdma)
            request->State = IBAT_PATH_NO_INTERFACE;
        else if (bytes_are_zero(answer->destination_mac, IBAT_MAC_LEN))
            request->State =
                IBAT_PATH_NONE; /* a static mapping, of which the device knows nothing */
        else if (rdma->capabilities & IBAT_INTERFACE_VENDOR_V5)
            reason = find_path_v5(&device, ports, answer, request);
        else
            reason = vendor_query(answer, ports->settings.AgeLimitMs, request);
    }
    if (device)
        CloseHandle(device);
    return reason;
}

const struct backend vendor_backend = {.list_ports = list_ports, .find_paths = find_paths};
