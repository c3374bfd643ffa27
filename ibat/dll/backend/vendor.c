/* The back end on a vendor's IBAT device: version 5 as in WinOFED 2, or 6 as in WinOFED 3.2. It
 * serves InfiniBand alone. Later vendors' layouts are unpublished, so a reply counts only if its
 * length and contents make sense. The device is never kept open, which would keep the vendor's
 * driver from stopping. */
#define IBAT_IOCTL_VERSION 6
#include "base/sockaddr.h"
#include "dll/backend/backend.h"

enum {
    LIST_HEADER = offsetof(IOCTL_IBAT_IP_ADDRESSES_OUT, Address),
    LIST_ROOM = LIST_HEADER + 4096 * sizeof(SOCKADDR_INET),
    LINK_LOCAL_SCOPE = 2,
    LAST_UNICAST_LID = 0xbfff
};

/* In MAC_TO_PATH, this stands for the port itself. */
static const uint8_t own_port[IBAT_MAC_LEN];

struct device {
    HANDLE handle;
    uint32_t version;
};

/* An adapter that holds one of the device's addresses. */
struct holder {
    struct adapter *adapter;
    IBAT_PORT_RECORD port;
};

/* ---- Requests. Each returns Windows's error. ---- */

static size_t address_size(const struct device *device)
{
    return device->version == 5 ? sizeof(IP_ADDRESS) : sizeof(SOCKADDR_INET);
}

/* Both of the device's lists start with their size and their count. list has LIST_ROOM. */
static DWORD ask_list(const struct device *device, DWORD code, size_t request_size,
                      size_t entry_size, void *list)
{
    IOCTL_IBAT_IP_ADDRESSES_IN request = {.Version = device->version};
    const IOCTL_IBAT_PORTS_OUT *header = list;
    DWORD returned = 0;

    if (!DeviceIoControl(device->handle, code, &request, (DWORD)request_size, list, LIST_ROOM,
                         &returned, NULL))
        return GetLastError();
    return returned >= LIST_HEADER &&
                   (ULONG)header->NumPorts <= (returned - LIST_HEADER) / entry_size
               ? NO_ERROR
               : ERROR_INVALID_DATA;
}

static DWORD ask_addresses(const struct device *device, void *list)
{
    return ask_list(device, IOCTL_IBAT_IP_ADDRESSES, sizeof(IOCTL_IBAT_IP_ADDRESSES_IN),
                    address_size(device), list);
}

/* address is in the form of the device's version. */
static DWORD ask_port(const struct device *device, const void *address, IBAT_PORT_RECORD *port)
{
    struct {
        uint32_t version;
        uint8_t address[sizeof(SOCKADDR_INET)];
    } request = {.version = device->version};
    DWORD error;

    memcpy(request.address, address, address_size(device));
    error =
        device_ask(device->handle, IOCTL_IBAT_IP_TO_PORT, &request,
                   (sizeof(request.version) + address_size(device) + 3) & ~3U, port, sizeof(*port));
    return error || (port->PortGuid && port->PortNum) ? error : ERROR_INVALID_DATA;
}

/* A path of RoCE has no LIDs. One to a peer that the miniport has no LID for lacks only that. */
static bool is_infiniband_path(const IBAT_PATH_RECORD *path, uint64_t port_guid)
{
    return path->SourceGid.unicast.interface_id == port_guid &&
           !gid_is_multicast(&path->SourceGid) && !gid_is_zero(&path->DestinationGid) &&
           !gid_is_multicast(&path->DestinationGid) && path->SourceLid &&
           swap16(path->SourceLid) <= LAST_UNICAST_LID &&
           swap16(path->DestinationLid) <= LAST_UNICAST_LID &&
           swap16(path->PKey) & ~PKEY_FULL_MEMBER && path_mtu_bytes(path_value(path->Mtu));
}

/* Only for a device that has just answered as version 5: WinOFED 3.2 completes this request twice,
 * which stops the machine. */
static DWORD ask_path_by_mac(const struct device *device, uint64_t port_guid, const uint8_t *mac,
                             IBAT_PATH_RECORD *path)
{
    IOCTL_IBAT_MAC_TO_PATH_IN request = {.Version = 5, .PortGuid = port_guid};
    DWORD error;

    memcpy(request.DestMac, mac, IBAT_MAC_LEN);
    error = device_ask(device->handle, IOCTL_IBAT_MAC_TO_PATH, &request, sizeof(request), path,
                       sizeof(*path));
    return error || is_infiniband_path(path, port_guid) ? error : ERROR_INVALID_DATA;
}

/* Version 6. It may wait ten seconds for the SA, and cannot be cancelled. */
static DWORD ask_path_by_address(const struct device *device, const struct answer *answer,
                                 IBAT_PATH_RECORD *path)
{
    IOCTL_IBAT_QUERY_PATH_IN request = {6, sockaddr_make(&answer->source, answer->interface_index),
                                        sockaddr_make(&answer->next_hop, answer->interface_index)};
    DWORD error = device_ask(device->handle, IOCTL_IBAT_QUERY_PATH, &request, sizeof(request), path,
                             sizeof(*path));

    return error || is_infiniband_path(path, answer->port_guid) ? error : ERROR_INVALID_DATA;
}

/* ---- The interfaces ---- */

/* A disconnected adapter may keep an address that another now uses. */
static struct adapter *adapter_with(const struct device *device, const void *entry,
                                    const struct ip_tables *ip)
{
    const IP_ADDRESS *v5 = entry;
    IBAT_IP address = ip_from_v4(v5->Address + IP_V4_OFFSET);
    struct adapter *found = NULL;
    uint32_t scope = 0;

    if (device->version == 5 ? v5->IpVersion != 4 : !sockaddr_read(entry, &address, &scope))
        return NULL;
    FOR_EACH_WITH_IP (own, ip->addresses, ip->address_count, &address) {
        for (size_t i = 0; (!scope || scope == own->index) && i < ip->adapter_count; i++) {
            if (ip->adapters[i].index == own->index && (!found || own->usable))
                found = &ip->adapters[i];
        }
    }
    return found;
}

/* Gives each adapter once, in the device's order, and returns their number. */
static size_t find_holders(const struct device *device, const IOCTL_IBAT_IP_ADDRESSES_OUT *list,
                           const struct ip_tables *ip, struct holder *holders)
{
    size_t count = 0;

    for (LONG i = 0; i < list->AddressCount; i++) {
        const char *entry = (const char *)list + LIST_HEADER + i * address_size(device);
        struct holder holder = {.adapter = adapter_with(device, entry, ip)};
        size_t known = 0;

        while (known < count && holders[known].adapter != holder.adapter)
            known++;
        if (holder.adapter && known == count && !ask_port(device, entry, &holder.port))
            holders[count++] = holder;
    }
    return count;
}

/* Version 5 answers for a whole port through its first adapter, even one that has no address. It
 * lists addresses in the order of their adapters, and PORTS has a record for each adapter. So the
 * first holder is known to be that adapter only if no adapter of the port is without an address. */
static bool is_first_on_port(const struct holder *holder, const struct holder *holders,
                             size_t count, const IOCTL_IBAT_PORTS_OUT *records)
{
    LONG without_address = 0;

    for (LONG i = 0; i < records->NumPorts; i++)
        without_address += (records->Ports + i)->PortGuid == holder->port.PortGuid;
    for (const struct holder *other = holders; other < holders + count; other++) {
        if (other->port.PortGuid == holder->port.PortGuid && other < holder)
            return false;
        without_address -= other->port.PortGuid == holder->port.PortGuid;
    }
    return !without_address;
}

/* Version 5's port record always has the P_Key 0xffff, but a path to the port itself has the first
 * adapter's own. The miniport starts in any other partition only as a full member. */
static void describe_v5(const struct device *device, bool is_first, IBAT_INTERFACE *info)
{
    IBAT_PATH_RECORD path;
    DWORD error = ask_path_by_mac(device, info->Identity.PortGuid, own_port, &path);

    info->Identity.Capabilities |= IBAT_INTERFACE_VENDOR_V5 | INTERFACE_IPV4_ONLY;
    info->State.Up = !is_first || error != ERROR_INVALID_PARAMETER;
    if (error)
        return;
    info->State.Gid = path.SourceGid;
    info->State.Lid = path.SourceLid;
    info->State.PKey = is_first ? path.PKey : 0;
    info->Identity.Partition = is_first ? pkey_as_full_member(path.PKey) : 0;
}

/* Version 6's port record has the key that the adapter was configured with, in host order. That
 * names the partition, but the port may hold it as a limited member, so it is no P_Key to give out.
 * The default partition is the exception: the vendor's own stack takes 0xffff for granted. */
static void describe_v6(uint16_t configured, IBAT_INTERFACE *info)
{
    info->Identity.Capabilities |= IBAT_INTERFACE_VENDOR_V6;
    info->Identity.Partition = pkey_as_full_member(swap16(configured));
    info->State.PKey = configured == UINT16_MAX ? configured : 0;
}

/* No reply says which link layer a port has, and IPoIB may pose as Ethernet. Where the adapter's
 * key does not say either, a GUID in the form that is made of a MAC may be an Ethernet port's. */
static bool may_be_ethernet(const struct device *device, const struct holder *holder)
{
    const uint8_t *guid = (const uint8_t *)&holder->port.PortGuid;
    const uint32_t *numbers = holder->adapter->key.numbers;

    return device->version == 6 && numbers[KEYWORD_MEDIUM] != MEDIUM_INFINIBAND &&
           !numbers[KEYWORD_TECHNOLOGY] && guid[3] == 0xff && guid[4] == 0xfe;
}

static IBAT_REASON add_interface(const struct device *device, const struct holder *holder,
                                 bool is_first, const struct ip_tables *ip, struct ports *ports)
{
    IBAT_INTERFACE info = {.Identity = {.CaGuid = holder->port.CaGuid,
                                        .PortGuid = holder->port.PortGuid,
                                        .Vlan = IBAT_UNTAGGED,
                                        .Capabilities = INTERFACE_NAMES_BY_PATH,
                                        .PortNum = holder->port.PortNum,
                                        .LinkLayer = IBAT_LINK_INFINIBAND},
                           .State = {.Gid.raw = {0xfe, 0x80}, /* the only prefix that it knows */
                                     .PKeyIndex = IBAT_NO_INDEX,
                                     .Up = true,
                                     .Group.Scope = LINK_LOCAL_SCOPE}};

    if (may_be_ethernet(device, holder)) {
        if (!holder->adapter->not_rdma)
            holder->adapter->not_rdma = IBAT_NOT_RDMA_UNDECLARED;
        return IBAT_REASON_NONE;
    }
    info.State.Gid.unicast.interface_id = holder->port.PortGuid;
    if (device->version == 5)
        describe_v5(device, is_first, &info);
    else
        describe_v6(holder->port.PKey, &info);
    return claim_adapter(ip, holder->adapter, info, ports);
}

/* list has the device's addresses, and is then used for version 5's port records. */
static IBAT_REASON add_interfaces(const struct device *device, void *list,
                                  const struct ip_tables *ip, struct ports *ports)
{
    struct holder *holders = calloc(ip->adapter_count + 1, sizeof(*holders));
    IBAT_REASON reason = IBAT_REASON_NONE;
    bool has_records;
    size_t count;

    if (!holders)
        return IBAT_REASON_NO_MEMORY;
    count = find_holders(device, list, ip, holders);
    has_records =
        device->version == 5 && !ask_list(device, IOCTL_IBAT_PORTS, sizeof(IOCTL_IBAT_PORTS_IN),
                                          sizeof(IBAT_PORT_RECORD), list);
    for (const struct holder *holder = holders; !reason && holder < holders + count; holder++)
        reason =
            add_interface(device, holder,
                          has_records && is_first_on_port(holder, holders, count, list), ip, ports);
    free(holders);
    return reason;
}

static IBAT_REASON list_vendor_ports(HANDLE handle, struct ip_tables *ip, struct ports *ports)
{
    struct device device = {handle, 6};
    void *list = calloc(1, LIST_ROOM);
    IBAT_REASON reason;

    if (!list)
        return IBAT_REASON_NO_MEMORY;
    reason = device_reason(ask_addresses(&device, list));
    if (reason == IBAT_REASON_DRIVER_VERSION) {
        device.version = 5;
        reason = device_reason(ask_addresses(&device, list));
    }
    if (!reason)
        reason = adapters_read(ip, true);
    if (!reason)
        reason = add_interfaces(&device, list, ip, ports);
    free(list);
    return reason;
}

static IBAT_REASON list_ports(struct ip_tables *ip, struct ports *ports)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};
    size_t before = ports->interface_count;
    IBAT_DRIVER_INFO info;
    HANDLE handle;
    IBAT_REASON reason = device_open(IBAT_WIN32_NAME, 0, &handle);

    if (reason)
        return reason;
    /* The name may be ibat.sys's, which alone knows this code. */
    reason = device_reason(
        device_ask(handle, IOCTL_IBAT_GET_INFO, &request, sizeof(request), &info, sizeof(info)));
    if (reason == IBAT_REASON_DRIVER_VERSION)
        reason = list_vendor_ports(handle, ip, ports);
    CloseHandle(handle);
    return reason || ports->interface_count > before ? reason : IBAT_REASON_NO_DRIVER;
}

/* ---- Paths ---- */

/* *error is left with the number of a failure that is the device's own. */
static IBAT_REASON path_from_v5(const struct device *device, const struct rdma_interface *rdma,
                                const struct answer *answer, IBAT_PATH_RECORD *path, DWORD *error)
{
    bool to_itself = gid_equal(&answer->destination_gid, &answer->source_gid);
    IP_ADDRESS source = {.IpVersion = 4};
    IBAT_PORT_RECORD port;

    /* Version 6 may have taken the name since the ports were listed, and refuses this safely. */
    memcpy(source.Address, &answer->source, sizeof(source.Address));
    *error = ask_port(device, &source, &port);
    if (*error)
        return IBAT_REASON_DEVICE_ERROR;
    *error = ask_path_by_mac(device, answer->port_guid,
                             to_itself ? own_port : answer->destination_mac, path);
    if (*error && *error != ERROR_INVALID_PARAMETER)
        return IBAT_REASON_DEVICE_ERROR;
    if (!rdma->info.State.PKey || (!*error && path->PKey != rdma->info.State.PKey))
        return IBAT_REASON_UNKNOWN_PKEY;
    if (!*error)
        return IBAT_REASON_NONE;
    /* An unknown MAC and a port that is down give the same error. */
    return ask_path_by_mac(device, answer->port_guid, own_port, path) ? IBAT_REASON_PORT_DOWN
                                                                      : IBAT_REASON_PEER_HAS_NO_GID;
}

/* WinOFED 3.2 asks the SA with the bytes of the P_Key swapped. Unless they are equal, it finds no
 * path, or one in another partition. */
static IBAT_REASON path_from_v6(const struct device *device, const struct rdma_interface *rdma,
                                const struct answer *answer, IBAT_PATH_RECORD *path, DWORD *error)
{
    uint16_t partition = rdma->info.Identity.Partition;

    *error = ask_path_by_address(device, answer, path);
    switch (*error) {
    case NO_ERROR:
        return pkey_as_full_member(path->PKey) == partition ? IBAT_REASON_NONE
                                                            : IBAT_REASON_DEVICE_PKEY;
    case ERROR_HOST_UNREACHABLE:
        return swap16(partition) == partition ? IBAT_REASON_NO_PATH : IBAT_REASON_DEVICE_PKEY;
    case ERROR_BAD_NET_NAME:
        return IBAT_REASON_NO_ANSWER;
    case ERROR_SEM_TIMEOUT:
        return IBAT_REASON_DEVICE_TIMEOUT;
    default:
        return IBAT_REASON_DEVICE_ERROR;
    }
}

static IBAT_REASON path_to_neighbour(const struct rdma_interface *rdma, const struct answer *answer,
                                     IBAT_PATH_RECORD *path, uint32_t *detail)
{
    struct device device = {.version = rdma->capabilities & IBAT_INTERFACE_VENDOR_V5 ? 5 : 6};
    bool is_loopback = !gid_is_zero(&answer->destination_gid);
    IBAT_PATH_RECORD found = {0};
    IBAT_REASON reason;
    DWORD error;

    *path = found;
    if (device_open(IBAT_WIN32_NAME, 0, &device.handle)) {
        *detail = GetLastError();
        return IBAT_REASON_DEVICE_ERROR;
    }
    reason =
        (device.version == 5 ? path_from_v5 : path_from_v6)(&device, rdma, answer, &found, &error);
    CloseHandle(device.handle);
    if (reason == IBAT_REASON_DEVICE_ERROR)
        *detail = error;
    if (!reason) {
        *path = found;
        return found.DestinationLid ? IBAT_REASON_NONE : IBAT_REASON_NO_PATH;
    }
    /* No packet passes between two ports of this host, so asking again would teach it nothing. */
    return is_loopback && (reason == IBAT_REASON_PEER_HAS_NO_GID || reason == IBAT_REASON_NO_ANSWER)
               ? IBAT_REASON_NO_PATH
               : reason;
}

const struct backend vendor_backend = {list_ports, path_to_neighbour};
