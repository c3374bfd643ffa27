/* Asks the device, not ibat.dll, whose handle would keep the driver from unloading. */
#include "system/handover.h"

#include <stdlib.h>

#include "base/saved.h"

struct handover handover_take(void)
{
    struct handover handover = {0};
    size_t room = 0, needed = sizeof(IBAT_TOPOLOGY);

    if (!device_is_running())
        return handover;
    for (; needed > room; needed = handover.topology->Size) {
        room = 2 * needed;
        handover.topology = reallocate(handover.topology, room, 1);
        device_ask(IOCTL_IBAT_GET_TOPOLOGY, handover.topology, room);
    }
    for (size_t i = 0; i < handover.topology->InterfaceCount; i++) {
        const IBAT_INTERFACE *rdma = (const IBAT_INTERFACE *)(handover.topology + 1) + i;

        handover.with_hooks += !(rdma->Identity.Capabilities & IBAT_INTERFACE_DECLARED);
    }
    handover.mappings = device_list(IOCTL_IBAT_LIST_MAPPINGS, sizeof(IBAT_MAPPING),
                                    compare_addresses, &handover.mapping_count);
    return handover;
}

static void attach_again(const IBAT_INTERFACE *rdma, const IBAT_LOCAL_ADDRESS *all,
                         size_t all_count)
{
    IBAT_ATTACH order = {IBAT_DEVICE_VERSION, 0, rdma->Identity, rdma->State};
    IBAT_ADDRESS *addresses = NULL;
    size_t count = 0;

    for (size_t i = 0; i < all_count; i++) {
        if (all[i].InterfaceId == rdma->Id)
            APPEND(addresses, count) = (IBAT_ADDRESS){.Ip = all[i].Ip, .ScopeId = all[i].ScopeId};
    }
    device_order_array(IOCTL_IBAT_ATTACH, &order, sizeof(order), addresses, count,
                       sizeof(*addresses), ERROR_ALREADY_EXISTS);
    free(addresses);
}

void handover_give(const struct handover *handover)
{
    const IBAT_TOPOLOGY *topology = handover->topology;
    const IBAT_ARRAY header = {.Version = IBAT_DEVICE_VERSION};
    const IBAT_INTERFACE *first, *end;

    if (!topology)
        return;
    first = (const IBAT_INTERFACE *)(topology + 1);
    end = first + topology->InterfaceCount;
    for (const IBAT_INTERFACE *rdma = first; rdma < end; rdma++) {
        if (rdma->Identity.Capabilities & IBAT_INTERFACE_DECLARED)
            attach_again(rdma, (const IBAT_LOCAL_ADDRESS *)end, topology->AddressCount);
    }
    if (handover->mapping_count)
        device_order_array(IOCTL_IBAT_ADD_MAPPINGS, &header, sizeof(header), handover->mappings,
                           handover->mapping_count, sizeof(IBAT_MAPPING), NO_ERROR);
}
