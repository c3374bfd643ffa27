/* The back end on ibat.sys. */
#include "dll/backend/backend.h"

enum {
    TOPOLOGY_GUESS = 4096,
    MOST_TRIES = 8
};

/* The caller frees *topology. */
static IBAT_REASON get_topology(IBAT_TOPOLOGY **topology)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};
    IBAT_REASON reason = IBAT_REASON_NONE;
    size_t room = TOPOLOGY_GUESS;

    for (int tries = 0; !reason && tries < MOST_TRIES; tries++) {
        IBAT_TOPOLOGY *reply = calloc(1, room);

        if (!reply)
            return IBAT_REASON_NO_MEMORY;
        reason = driver_call(IOCTL_IBAT_GET_TOPOLOGY, &request, sizeof(request), reply, room);
        if (!reason && reply->Size <= room) {
            *topology = reply;
            return IBAT_REASON_NONE;
        }
        room = reply->Size + TOPOLOGY_GUESS;
        free(reply);
    }
    return reason ? reason : IBAT_REASON_SYSTEM;
}

static uint32_t usable_capabilities(const IBAT_INTERFACE_IDENTITY *adapter)
{
    uint32_t usable = adapter->Capabilities | INTERFACE_REPORTS_CHANGES |
                      INTERFACE_SEES_PKEY_TABLE | INTERFACE_FINDS_PATHS;

    if (adapter->LinkLayer == IBAT_LINK_INFINIBAND)
        usable |= INTERFACE_HEARS_PEERS;
    return usable;
}

static IBAT_REASON add_topology(const IBAT_TOPOLOGY *topology, struct ports *ports)
{
    const IBAT_INTERFACE *interfaces = (const void *)(topology + 1);
    const IBAT_LOCAL_ADDRESS *addresses = (const void *)(interfaces + topology->InterfaceCount);
    const IBAT_GID_ENTRY *gids = (const void *)(addresses + topology->AddressCount);

    if (RESIZE(ports->interfaces, ports->interface_count + topology->InterfaceCount) ||
        RESIZE(ports->addresses, ports->address_count + topology->AddressCount) ||
        RESIZE(ports->gids, ports->gid_count + topology->GidCount))
        return IBAT_REASON_NO_MEMORY;
    for (size_t i = 0; i < topology->InterfaceCount; i++)
        ports->interfaces[ports->interface_count++] = (struct rdma_interface){
            .info = interfaces[i], .capabilities = usable_capabilities(&interfaces[i].Identity)};
    for (size_t i = 0; i < topology->AddressCount; i++)
        ports->addresses[ports->address_count++] = (struct rdma_address){
            .key.ip = addresses[i].Ip, .interface_id = addresses[i].InterfaceId};
    for (size_t i = 0; i < topology->GidCount; i++)
        ports->gids[ports->gid_count++] = gids[i];
    ports->has_driver = true;
    ports->settings = topology->Settings;
    ports->generation = topology->Generation;
    return IBAT_REASON_NONE;
}

static IBAT_REASON list_ports(struct ip_tables *ip, struct ports *ports)
{
    IBAT_TOPOLOGY *topology = NULL;
    IBAT_DRIVER_INFO info;
    IBAT_REASON reason = driver_connect(&info);

    (void)ip;
    if (!reason)
        reason = get_topology(&topology);
    if (topology)
        reason = add_topology(topology, ports);
    free(topology);
    return reason;
}

static IBAT_REASON exchange(DWORD code, struct batch *batch, size_t request_size)
{
    size_t size = sizeof(batch->header) + batch->header.Count * request_size;

    batch->header.Version = IBAT_DEVICE_VERSION;
    return driver_call(code, batch, size, batch, size);
}

static IBAT_REASON find_peers(const struct ports *ports, struct batch *batch)
{
    (void)ports;
    return exchange(IOCTL_IBAT_LOOKUP, batch, sizeof(IBAT_LOOKUP));
}

static IBAT_REASON find_paths(const struct ports *ports, struct batch *batch)
{
    (void)ports;
    return exchange(IOCTL_IBAT_GET_PATHS, batch, sizeof(IBAT_PATH_LOOKUP));
}

static bool await_peer(IBAT_RESOLVE *request)
{
    request->Version = IBAT_DEVICE_VERSION;
    return !driver_call(IOCTL_IBAT_RESOLVE, request, sizeof(*request), request, sizeof(*request));
}

const struct backend driver_backend = {
    list_ports, find_peers, find_paths, await_peer, driver_expect_answers, driver_catch_up, NULL};
