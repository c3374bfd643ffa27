/* What the hooks cost a miniport for each packet, with so many endpoints known. */
#include "bench/bench.h"

#include <stdlib.h>

#include <iba/ipoib_hooks.h>

enum {
    PACKETS = 1 << 22,
    ORDER_LENGTH = 1 << 17
};

static CRITICAL_SECTION lock;
static size_t allocations;

static void *IBAT_CALL allocate(void *context, size_t size)
{
    (void)context;
    allocations++;
    return malloc(size);
}

static void IBAT_CALL release(void *context, void *memory)
{
    (void)context;
    free(memory);
}

static void IBAT_CALL enter(void *context)
{
    EnterCriticalSection(context);
}

static void IBAT_CALL leave(void *context)
{
    LeaveCriticalSection(context);
}

static IPOIB_ENDPOINT endpoint_of(uint32_t peer)
{
    IPOIB_ENDPOINT endpoint = {.Gid.raw = {0xfe, 0x80, [9] = 0x02, [10] = 0xc9, [11] = 0x03},
                               .Qpn = 0x48,
                               .Lid = swap16((uint16_t)(2 + peer % 0xbffe))};
    uint32_t serial = swap32(peer + 2);

    memcpy(endpoint.Gid.raw + 12, &serial, sizeof(serial));
    return endpoint;
}

static IPOIB_ADAPTER *open_adapter(void)
{
    static const UINT16 default_partition = 0xffff;
    IBAT_GID gid = endpoint_of(UINT32_MAX).Gid;
    IPOIB_PORT_CONFIG port_config = {.Size = sizeof(port_config),
                                     .PortNum = 1,
                                     .LinkLayer = IBAT_LINK_INFINIBAND,
                                     .CaGuid = gid.unicast.interface_id,
                                     .PortGuid = gid.unicast.interface_id,
                                     .Context = &lock,
                                     .Allocate = allocate,
                                     .Free = release,
                                     .Lock = enter,
                                     .Unlock = leave};
    IPOIB_ADAPTER_CONFIG config = {.Size = sizeof(config), .PKey = default_partition};
    IPOIB_ADAPTER *adapter;
    IPOIB_PORT *port;

    InitializeCriticalSection(&lock);
    if (IpoibPortCreate(&port_config, &port) || IpoibAdapterOpen(port, &config, &adapter))
        give_up("opening an adapter", E_FAIL);
    IpoibPortSetAddress(port, &gid, swap16(1));
    IpoibPortSetPKeys(port, &default_partition, 1);
    IpoibLinkUp(adapter, 0x48, 0, &(IBAT_GROUP){.Scope = 2});
    return adapter;
}

/* The packets come from as many peers as the case's number, spread over all of them. */
void bench_hooks(const struct bench *bench)
{
    IPOIB_ADAPTER *adapter = open_adapter();
    uint32_t *order = random_order(ORDER_LENGTH, bench->number);
    uint32_t spread = bench->peers / bench->number;
    UINT8 mac[IBAT_MAC_LEN];
    unsigned failures = 0;
    double start;

    for (uint32_t i = 0; i < bench->peers; i++) {
        IPOIB_ENDPOINT endpoint = endpoint_of(i);

        failures += IpoibLearnEndpoint(adapter, &endpoint, mac) != IBAT_OK;
    }
    allocations = 0;
    start = stopwatch();
    for (size_t i = 0; i < PACKETS; i++) {
        IPOIB_ENDPOINT source = endpoint_of(order[i % ORDER_LENGTH] * spread);

        failures += IpoibSourceToMac(adapter, &source, mac) != IBAT_OK;
    }
    fact(bench, "seconds", stopwatch_since(start) / PACKETS);
    fact(bench, "allocations", (double)allocations);
    if (failures)
        give_up("a hook", E_FAIL);
    free(order);
}
