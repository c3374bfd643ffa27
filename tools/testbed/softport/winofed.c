/* Stand-ins for the devices that WinOFED 2.x (ioctl version 5) and 3.2 (version 6) put behind
 * \\.\ibat, faults included. They take their layouts from no header of IBAT's, so that a mistake
 * there cannot be matched by one here. Everything runs under softport's mutex. */
#include "softport.h"

enum {
    PORTS = 0x222004,
    IP_ADDRESSES = 0x222008,
    MAC_TO_GID = 0x22200c,
    IP_TO_PORT = 0x222010,
    MAC_TO_PATH = 0x222014,
    QUERY_PATH = 0x222018,

    LIST_HEADER = 8,
    PORT_RECORD = 24,
    PATH_RECORD = 64,
    SOCKADDR = 28,
    FAMILY_V4 = 2,
    FAMILY_V6 = 23,
    MOST_INTERFACES_IN_V6 = 4,
    MAD_RECORD = 56
};

static const UINT16 sa_waits_ms[] = {250, 500, 1000, 2000, 3125, 3125};
static const UINT8 v4_mapped[12] = {[10] = 0xff, 0xff};
static UNICODE_STRING link_name = RTL_CONSTANT_STRING(L"\\DosDevices\\Global\\ibat");

static struct vendor {
    UINT8 version;
    UNICODE_STRING name;
    DEVICE_OBJECT *device;
} vendors[] = {{5, RTL_CONSTANT_STRING(L"\\Device\\ibat"), NULL},
               {6, RTL_CONSTANT_STRING(L"\\Device\\ibal"), NULL}};

/* A QUERY_PATH that waits for its neighbour, and then for the SA. One that the SA has answered is
 * kept with its path, until the link goes down. */
struct query {
    LIST_ENTRY link;
    IRP *irp;
    const struct adapter *adapter;
    UINT32 ticket, tries;
    IPOIB_ENDPOINT to;
    UINT8 path[PATH_RECORD];
};

static LIST_ENTRY queries = {&queries, &queries}, kept = {&kept, &kept};
static DRIVER_OBJECT *driver;

/* One ioctl. The input is a copy, since the output shares its buffer. */
struct call {
    UINT8 version, in[4 + 2 * SOCKADDR], *out;
    ULONG in_size, room, written;
};

/* Whether no earlier adapter has its port. */
static BOOLEAN is_first_on_port(const struct adapter *adapter)
{
    for (const struct adapter *each = adapters; each < adapter; each++)
        if (each->hooks && each->port == adapter->port)
            return FALSE;
    return TRUE;
}

/* Starts with NULL. Version 5 knows no RoCE. Version 6 registers interfaces by their MACs, and a
 * port's second has the MAC of its first. */
static const struct adapter *next_interface(UINT8 version, const struct adapter *after)
{
    unsigned count = 0;

    for (const struct adapter *each = adapters; each < adapters + SOFTPORT_ADAPTERS; each++) {
        if (!each->hooks || each->settings.winofed != version ||
            (version == 5 ? each->settings.link_layer == IBAT_LINK_ROCE : !is_first_on_port(each)))
            continue;
        if (version == 6 && ++count > MOST_INTERFACES_IN_V6)
            break;
        if (!after || each > after)
            return each;
    }
    return NULL;
}

#define FOR_EACH_INTERFACE(each, version) \
    for (const struct adapter *each = NULL; (each = next_interface(version, each));)

static BOOLEAN same(const void *a, const void *b, size_t size)
{
    return RtlCompareMemory(a, b, size) == size;
}

static BOOLEAN holds(const struct adapter *adapter, const IBAT_IP *ip)
{
    for (UINT32 i = 0; i < adapter->address_count; i++)
        if (same(&adapter->addresses[i].Ip, ip, sizeof(*ip)))
            return TRUE;
    return FALSE;
}

static const struct adapter *interface_with(UINT8 version, const IBAT_IP *ip)
{
    FOR_EACH_INTERFACE (each, version)
        if (holds(each, ip))
            return each;
    return NULL;
}

/* Gives ::, which no interface has, for a family that the version does not know. */
static IBAT_IP read_address(UINT8 version, const UINT8 *at)
{
    IBAT_IP ip = {0};

    if (at[0] == (version == 5 ? 4 : FAMILY_V4)) {
        memcpy(ip.Bytes, v4_mapped, sizeof(v4_mapped));
        memcpy(ip.Bytes + 12, at + (version == 5 ? 13 : 4), 4);
    } else if (version == 6 && at[0] == FAMILY_V6) {
        memcpy(ip.Bytes, at + 8, 16);
    }
    return ip;
}

/* Whether the port's table has the key, in the bits of the mask. Both are in network order. */
static BOOLEAN port_holds(const struct adapter *adapter, UINT16 pkey, UINT16 mask)
{
    for (UINT32 i = 0; i < adapter->pkey_count; i++)
        if (!((adapter->state.pkeys[i] ^ pkey) & mask))
            return TRUE;
    return FALSE;
}

/* The key that the adapter was configured with, whatever the port holds, and in host order. */
static UINT16 recorded_pkey(const struct adapter *adapter)
{
    return adapter->settings.winofed == 5 ? 0xffff : __builtin_bswap16(adapter->settings.pkey);
}

static void write_port(UINT8 *at, const struct adapter *adapter)
{
    UINT16 pkey = recorded_pkey(adapter);

    memset(at, 0, PORT_RECORD);
    memcpy(at, &adapter->settings.ca_guid, 8);
    memcpy(at + 8, &adapter->settings.port_guid, 8);
    memcpy(at + 16, &pkey, 2);
    at[18] = adapter->settings.port_number;
}

/* Counts an entry of a list. Returns its zeroed place, or NULL if it does not fit. */
static UINT8 *add_entry(struct call *call, ULONG stride)
{
    ULONG *size = (ULONG *)call->out, *count = size + 1;

    *size += stride;
    return *size > call->room ? NULL
                              : memset(call->out + LIST_HEADER + (*count)++ * stride, 0, stride);
}

static BOOLEAN begin_list(struct call *call, ULONG in_size, ULONG least_room, ULONG empty_size)
{
    if (call->in_size != in_size || call->room < least_room)
        return FALSE;
    memset(call->out, 0, call->room);
    *(ULONG *)call->out = empty_size;
    return TRUE;
}

static NTSTATUS end_list(struct call *call)
{
    call->written = min(*(ULONG *)call->out, call->room);
    return STATUS_SUCCESS;
}

static NTSTATUS list_ports(struct call *call)
{
    if (!begin_list(call, 4, LIST_HEADER + PORT_RECORD, LIST_HEADER))
        return STATUS_INVALID_PARAMETER;
    FOR_EACH_INTERFACE (each, 5) {
        UINT8 *at = add_entry(call, PORT_RECORD);

        if (at)
            write_port(at, each);
    }
    *(ULONG *)call->out = max(*(ULONG *)call->out, LIST_HEADER + PORT_RECORD);
    return end_list(call);
}

static void add_address(struct call *call, const IBAT_ADDRESS *address)
{
    BOOLEAN v4 = same(&address->Ip, v4_mapped, sizeof(v4_mapped));
    UINT8 *at = call->version == 6 ? add_entry(call, SOCKADDR) : v4 ? add_entry(call, 17) : NULL;

    if (at && v4) {
        at[0] = call->version == 5 ? 4 : FAMILY_V4;
        memcpy(at + (call->version == 5 ? 13 : 4), address->Ip.Bytes + 12, 4);
    } else if (at) {
        at[0] = FAMILY_V6;
        memcpy(at + 8, &address->Ip, 16);
        memcpy(at + 24, &address->ScopeId, 4);
    }
}

static NTSTATUS list_addresses(struct call *call)
{
    UINT64 guid;

    if (!(call->version == 5 ? begin_list(call, 16, 28, 11) : begin_list(call, 16, 36, 8)))
        return STATUS_INVALID_PARAMETER;
    memcpy(&guid, call->in + 8, 8);
    FOR_EACH_INTERFACE (each, call->version)
        for (UINT32 i = 0; (!guid || guid == each->settings.port_guid) && i < each->address_count;
             i++)
            add_address(call, &each->addresses[i]);
    return end_list(call);
}

static BOOLEAN has_lengths(struct call *call, ULONG in_size, ULONG out_size)
{
    call->written = out_size;
    return call->in_size == in_size && call->room == out_size;
}

static NTSTATUS ip_to_port(struct call *call)
{
    IBAT_IP ip = read_address(call->version, call->in + 4);
    const struct adapter *adapter = interface_with(call->version, &ip);

    if (!has_lengths(call, call->version == 5 ? 24 : 4 + SOCKADDR, PORT_RECORD) ||
        (call->version == 5 && call->in[4] != 4))
        return STATUS_INVALID_PARAMETER;
    if (!adapter)
        return STATUS_NOT_FOUND;
    write_port(call->out, adapter);
    return STATUS_SUCCESS;
}

static IBAT_GID gid_of_mac(const UINT8 *mac)
{
    return (IBAT_GID){
        {0xfe, 0x80, [8] = mac[0] | 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}};
}

static IPOIB_ENDPOINT own_endpoint(const struct adapter *adapter)
{
    return (IPOIB_ENDPOINT){.Gid.unicast = {__builtin_bswap16(0xfe80), adapter->settings.port_guid},
                            .Lid = adapter->state.lid};
}

/* Version 6 takes the key of its port record to be in network order. */
static UINT16 pkey_of_paths(const struct adapter *adapter)
{
    return adapter->settings.winofed == 5 ? adapter->settings.pkey : recorded_pkey(adapter);
}

static void build_path(UINT8 *path, const struct adapter *adapter, const IPOIB_ENDPOINT *to)
{
    const IBAT_GROUP *group = &adapter->link.broadcast;
    IPOIB_ENDPOINT own = own_endpoint(adapter);
    BOOLEAN roce = adapter->settings.link_layer == IBAT_LINK_ROCE;
    UINT16 pkey = pkey_of_paths(adapter);

    memset(path, 0, PATH_RECORD);
    memcpy(path + 8, &to->Gid, 16);
    memcpy(path + 24, &own.Gid, 16);
    memcpy(path + 40, &to->Lid, 2);
    memcpy(path + 42, &own.Lid, 2);
    path[47] = roce ? 255 : group->HopLimit;
    path[49] = adapter->settings.winofed == 5 ? 0x01 : 0x81;
    memcpy(path + 50, &pkey, 2);
    path[53] = roce ? 0 : group->Sl;
    path[54] = 0x80 | (roce ? 4 : group->Mtu);
    path[55] = 0x80 | group->Rate;
    path[56] = 0x80 | (same(&to->Gid, &own.Gid, 16) ? 0 : group->Lifetime);
}

/* The miniport takes the default partition's key for granted. Any other must be in the port's table
 * as it was configured, which is as a full member's. */
static BOOLEAN has_started(const struct adapter *adapter)
{
    return adapter->link.up && (adapter->settings.pkey == 0xffff ||
                                port_holds(adapter, adapter->settings.pkey, 0xffff));
}

/* Only the port's first adapter is asked. */
static NTSTATUS translate_mac(struct call *call, BOOLEAN wants_path)
{
    static const UINT8 zero[IBAT_MAC_LEN];
    const struct adapter *adapter = next_interface(5, NULL);
    const UINT8 *mac = call->in + 16;
    IPOIB_ENDPOINT to;

    while (adapter && !same(call->in + 8, &adapter->settings.port_guid, 8))
        adapter = next_interface(5, adapter);
    if (!has_lengths(call, 24, wants_path ? PATH_RECORD : 16) || !adapter || !has_started(adapter))
        return STATUS_INVALID_PARAMETER;
    if (same(mac, adapter->mac, IBAT_MAC_LEN) || (wants_path && same(mac, zero, IBAT_MAC_LEN)))
        to = own_endpoint(adapter);
    else if (adapter->winofed_error)
        return adapter->winofed_error;
    else if (IpoibMacToEndpoint(adapter->hooks, mac, &to) != IBAT_OK)
        return STATUS_INVALID_PARAMETER;
    else if (to.Gid.unicast.prefix != adapter->state.gid.unicast.prefix)
        to.Lid = 0; /* of a peer in another subnet, the miniport keeps none */
    if (wants_path)
        build_path(call->out, adapter, &to);
    else
        memcpy(call->out, &to.Gid, 16);
    return STATUS_SUCCESS;
}

static NTSTATUS complete(IRP *irp, NTSTATUS status, ULONG written)
{
    irp->IoStatus.Status = status;
    irp->IoStatus.Information = NT_SUCCESS(status) ? written : 0;
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return status;
}

static void finish(struct query *query, NTSTATUS status)
{
    RemoveEntryList(&query->link);
    if (NT_SUCCESS(status))
        memcpy(query->irp->AssociatedIrp.SystemBuffer, query->path, PATH_RECORD);
    complete(query->irp, status, PATH_RECORD);
    if (NT_SUCCESS(status) && query->tries)
        InsertTailList(&kept, &query->link);
    else
        ExFreePoolWithTag(query, POOL_TAG);
}

/* The real driver blocks for the neighbour. Wine has one thread for every ioctl, so this pends
 * instead; with no cancel routine, so that it cannot be cut short either. */
static NTSTATUS query_path(struct call *call, IRP *irp)
{
    static UINT32 last_ticket;
    struct resolve_message request = {.source = read_address(6, call->in + 4),
                                      .target = read_address(6, call->in + 4 + SOCKADDR)};
    const struct adapter *adapter = interface_with(6, &request.source);
    struct query *query;

    if (!has_lengths(call, sizeof(call->in), PATH_RECORD))
        return STATUS_INVALID_PARAMETER;
    if (!adapter || !adapter->link.up)
        return adapter ? STATUS_NETWORK_UNREACHABLE : STATUS_NOT_FOUND;
    if (adapter->winofed_error)
        return adapter->winofed_error;
    if (!(query = ExAllocatePoolWithTag(NonPagedPool, sizeof(*query), POOL_TAG)))
        return STATUS_INSUFFICIENT_RESOURCES;
    *query = (struct query){.irp = irp, .adapter = adapter, .ticket = ++last_ticket};
    InsertTailList(&queries, &query->link);
    IoMarkIrpPending(irp);
    request.ticket = query->ticket;
    channel_send(MESSAGE_RESOLVE, adapter->number, &request, sizeof(request), NULL, 0);
    return STATUS_PENDING;
}

static void ask_sa(struct query *query)
{
    /* SubnAdmGet(PathRecord) by both GIDs and the P_Key. */
    UINT8 mad[IPOIB_MAD_SIZE] = {1, 3, 2, 1, [17] = 0x35, [54] = 0x20, 0x0c};
    struct alarm_message alarm = {query->ticket, sa_waits_ms[query->tries++]};
    IPOIB_ENDPOINT own = own_endpoint(query->adapter);
    UINT16 pkey = pkey_of_paths(query->adapter);

    memcpy(mad + 12, &query->ticket, 4);
    memcpy(mad + MAD_RECORD + 8, &query->to.Gid, 16);
    memcpy(mad + MAD_RECORD + 24, &own.Gid, 16);
    memcpy(mad + MAD_RECORD + 50, &pkey, 2);
    channel_queue(MESSAGE_MAD, query->adapter->number, mad, sizeof(mad), NULL, 0);
    channel_queue(MESSAGE_ALARM, query->adapter->number, &alarm, sizeof(alarm), NULL, 0);
}

/* A peer that comes back with another LID or queue pair is a new endpoint, with no path yet. */
static BOOLEAN take_kept_path(struct query *query)
{
    for (LIST_ENTRY *link = kept.Flink; link != &kept; link = link->Flink) {
        const struct query *old = CONTAINING_RECORD(link, struct query, link);

        if (old->adapter == query->adapter && same(&old->to.Gid, &query->to.Gid, 16) &&
            old->to.Lid == query->to.Lid && old->to.Qpn == query->to.Qpn) {
            memcpy(query->path, old->path, PATH_RECORD);
            return TRUE;
        }
    }
    return FALSE;
}

/* A lab with no subnet manager gives a path in any partition that this port is in. */
static void find_path(struct query *query)
{
    const struct adapter *adapter = query->adapter;

    if (take_kept_path(query)) {
        finish(query, STATUS_SUCCESS);
    } else if (adapter->settings.asks_sa) {
        ask_sa(query);
    } else if (adapter->settings.link_layer == IBAT_LINK_ROCE ||
               port_holds(adapter, pkey_of_paths(adapter), __builtin_bswap16(0x7fff))) {
        build_path(query->path, adapter, &query->to);
        finish(query, STATUS_SUCCESS);
    } else {
        finish(query, STATUS_HOST_UNREACHABLE);
    }
}

static void take_neighbour(struct query *query, const struct resolve_message *answer)
{
    static const NTSTATUS failures[] = {[RESOLVE_SILENT] = STATUS_BAD_NETWORK_NAME,
                                        [RESOLVE_INCOMPLETE] = STATUS_IO_TIMEOUT,
                                        [RESOLVE_NO_ROUTE] = STATUS_NETWORK_UNREACHABLE};
    const struct adapter *adapter = query->adapter;
    NTSTATUS status = failures[answer->outcome];

    if (answer->outcome == RESOLVE_OWN)
        query->to = own_endpoint(adapter);
    else if (adapter->settings.link_layer == IBAT_LINK_ROCE)
        query->to.Gid = gid_of_mac(answer->mac);
    else if (!status && IpoibMacToEndpoint(adapter->hooks, answer->mac, &query->to) != IBAT_OK)
        status = STATUS_HOST_UNREACHABLE;
    if (status)
        finish(query, status);
    else
        find_path(query);
}

void winofed_take(const struct message *message)
{
    const UINT8 *body = (const UINT8 *)(message + 1);
    struct query *query = NULL;

    for (LIST_ENTRY *link = queries.Flink; !query && link != &queries; link = link->Flink)
        if (same(&CONTAINING_RECORD(link, struct query, link)->ticket,
                 message->kind == MESSAGE_MAD ? body + 12 : body, 4))
            query = CONTAINING_RECORD(link, struct query, link);
    if (!query)
        return;
    if (message->kind == MESSAGE_RESOLVE) {
        take_neighbour(query, (const void *)body);
    } else if (message->kind == MESSAGE_ALARM && query->tries < RTL_NUMBER_OF(sa_waits_ms)) {
        ask_sa(query);
    } else if (message->kind == MESSAGE_ALARM) {
        finish(query, STATUS_IO_TIMEOUT);
    } else if (!body[5]) { /* else the SA is busy, and the alarm asks again */
        memcpy(query->path, body + MAD_RECORD, PATH_RECORD);
        finish(query, body[4] ? STATUS_HOST_UNREACHABLE : STATUS_SUCCESS);
    }
}

void winofed_cut_off(const struct adapter *adapter)
{
    for (LIST_ENTRY *link = queries.Flink, *next; link != &queries; link = next) {
        struct query *query = CONTAINING_RECORD(link, struct query, link);

        next = link->Flink;
        if (query->adapter == adapter)
            finish(query, STATUS_NETWORK_UNREACHABLE);
    }
    for (LIST_ENTRY *link = kept.Flink, *next; link != &kept; link = next) {
        struct query *query = CONTAINING_RECORD(link, struct query, link);

        next = link->Flink;
        if (query->adapter == adapter) {
            RemoveEntryList(link);
            ExFreePoolWithTag(query, POOL_TAG);
        }
    }
}

static NTSTATUS serve(struct call *call, ULONG code, IRP *irp)
{
    BOOLEAN v5 = call->version == 5;

    if (!v5 && (code == MAC_TO_GID || code == MAC_TO_PATH))
        channel_send(MESSAGE_CRASH, 0, NULL, 0, NULL, 0);
    if (code != IP_ADDRESSES && code != IP_TO_PORT &&
        (v5 ? code != PORTS && code != MAC_TO_GID && code != MAC_TO_PATH : code != QUERY_PATH))
        return v5 ? STATUS_INVALID_PARAMETER : STATUS_INVALID_DEVICE_REQUEST;
    if (!call->out || call->in_size < 4 || !same(call->in, &(UINT32){call->version}, 4))
        return STATUS_INVALID_PARAMETER;
    switch (code) {
    case PORTS:
        return list_ports(call);
    case IP_ADDRESSES:
        return list_addresses(call);
    case IP_TO_PORT:
        return ip_to_port(call);
    case QUERY_PATH:
        return query_path(call, irp);
    default:
        return translate_mac(call, code == MAC_TO_PATH);
    }
}

static NTSTATUS NTAPI on_ioctl(DEVICE_OBJECT *device, IRP *irp)
{
    const IO_STACK_LOCATION *stack = IoGetCurrentIrpStackLocation(irp);
    struct call call = {.version = *(UINT8 *)device->DeviceExtension,
                        .out = irp->AssociatedIrp.SystemBuffer,
                        .in_size = stack->Parameters.DeviceIoControl.InputBufferLength,
                        .room = stack->Parameters.DeviceIoControl.OutputBufferLength};
    NTSTATUS status;

    if (call.out)
        memcpy(call.in, call.out, min(call.in_size, sizeof(call.in)));
    softport_lock();
    status = serve(&call, stack->Parameters.DeviceIoControl.IoControlCode, irp);
    softport_unlock();
    return status == STATUS_PENDING ? status : complete(irp, status, call.written);
}

static NTSTATUS NTAPI succeed(DEVICE_OBJECT *device, IRP *irp)
{
    (void)device;
    return complete(irp, STATUS_SUCCESS, 0);
}

void winofed_start(DRIVER_OBJECT *softport)
{
    driver = softport;
    driver->MajorFunction[IRP_MJ_CREATE] = driver->MajorFunction[IRP_MJ_CLOSE] = succeed;
    driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = on_ioctl;
}

/* Version 5 goes without a device if its name is taken. Version 6 takes the link from anyone. */
static BOOLEAN create(struct vendor *vendor)
{
    if (!NT_SUCCESS(IoCreateDevice(driver, 1, &vendor->name, FILE_DEVICE_UNKNOWN, 0, FALSE,
                                   &vendor->device)))
        return FALSE;
    *(UINT8 *)vendor->device->DeviceExtension = vendor->version;
    vendor->device->Flags &= ~DO_DEVICE_INITIALIZING;
    if (vendor->version == 6)
        IoDeleteSymbolicLink(&link_name);
    return NT_SUCCESS(IoCreateSymbolicLink(&link_name, &vendor->name));
}

BOOLEAN winofed_set_devices(UINT32 versions)
{
    BOOLEAN created = TRUE;

    for (struct vendor *each = vendors; each < vendors + RTL_NUMBER_OF(vendors); each++) {
        if (each->device && !(versions & 1U << each->version)) {
            if (each->version == 6 || !vendors[1].device) /* else version 6 has the link */
                IoDeleteSymbolicLink(&link_name);
            IoDeleteDevice(each->device);
            each->device = NULL;
        }
    }
    for (struct vendor *each = vendors; each < vendors + RTL_NUMBER_OF(vendors); each++)
        if (!each->device && versions & 1U << each->version)
            created &= create(each);
    return created;
}
