/* The back end on ibat.sys. */
#include "dll/backend/backend.h"

#include <stdatomic.h>

enum {
    TOPOLOGY_GUESS = 4096,
    MOST_TRIES = 8
};

/* Requests on a synchronous handle take turns, so each borrows one of its own. */
static _Atomic HANDLE spares[4];

static HANDLE take_spare(void)
{
    HANDLE device = NULL;

    for (size_t i = 0; !device && i < COUNT_OF(spares); i++)
        device = atomic_exchange(&spares[i], NULL);
    return device;
}

/* After a failure the driver may have gone, and every spare handle with it. */
IBAT_REASON driver_call(DWORD code, void *buffer, size_t size, size_t room)
{
    HANDLE device = take_spare();
    IBAT_REASON reason = device ? IBAT_REASON_NONE : device_open(IBAT_OWN_WIN32_NAME, 0, &device);
    DWORD returned;

    *(UINT32 *)buffer = IBAT_DEVICE_VERSION;
    if (!reason &&
        !DeviceIoControl(device, code, buffer, (DWORD)size, buffer, (DWORD)room, &returned, NULL))
        reason = device_reason(GetLastError());
    for (size_t i = 0; !reason && device && i < COUNT_OF(spares); i++)
        device = atomic_exchange(&spares[i], device);
    for (; device; device = reason ? take_spare() : NULL)
        CloseHandle(device);
    return reason;
}

/* The caller frees *topology, even after a failure. */
static IBAT_REASON get_topology(IBAT_TOPOLOGY **topology)
{
    size_t room = TOPOLOGY_GUESS;

    for (int tries = 0; tries < MOST_TRIES; tries++) {
        IBAT_REASON reason = IBAT_REASON_NO_MEMORY;

        free(*topology);
        *topology = calloc(1, room);
        if (*topology)
            reason = driver_call(IOCTL_IBAT_GET_TOPOLOGY, *topology, sizeof(IBAT_REQUEST), room);
        if (reason || (*topology)->Size <= room)
            return reason;
        room = (*topology)->Size + TOPOLOGY_GUESS;
    }
    return IBAT_REASON_SYSTEM;
}

static uint32_t capabilities_of(const IBAT_INTERFACE_IDENTITY *adapter)
{
    return adapter->Capabilities | INTERFACE_REPORTS_CHANGES | INTERFACE_SEES_PKEY_TABLE |
           (adapter->LinkLayer == IBAT_LINK_INFINIBAND
                ? INTERFACE_HEARS_PEERS | INTERFACE_FINDS_PATHS
                : 0);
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
            .info = interfaces[i], .capabilities = capabilities_of(&interfaces[i].Identity)};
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

/* A driver of another package refuses the second request for its version. */
static IBAT_REASON list_ports(struct ip_tables *ip, struct ports *ports)
{
    IBAT_TOPOLOGY *topology = NULL;
    IBAT_DRIVER_INFO info = {0};
    IBAT_REASON reason =
        driver_call(IOCTL_IBAT_GET_INFO, &info, sizeof(IBAT_REQUEST), sizeof(info));

    (void)ip;
    ports->change_count = info.Generation;
    if (!reason)
        reason = get_topology(&topology);
    if (!reason)
        reason = add_topology(topology, ports);
    free(topology);
    return reason;
}

const struct backend driver_backend = {.list_ports = list_ports};
