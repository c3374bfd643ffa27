/* What the hooks cost a miniport for each packet, with so many endpoints known. */
#include "base/table.h"
#include "bench/bench.h"

#include <stdlib.h>

#include <iba/ipoib_hooks.h>

enum {
    PACKETS = 1 << 22,
    ORDER_LENGTH = 1 << 17
};

static CRITICAL_SECTION lock;
static size_t locks;

static void *IBAT_CALL allocate(void *context, size_t size)
{
    (void)context;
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
    locks++;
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

/* Nothing that is measured here leaves work for later. */
static void IBAT_CALL queue_work(void *context)
{
    (void)context;
}

static IPOIB_ADAPTER *open_adapter(void)
{
    static const UINT16 default_partition = 0xffff;
    IBAT_GID gid = endpoint_of(UINT32_MAX).Gid;
    IPOIB_PORT_CONFIG_2 port_config = {{.Size = sizeof(port_config),
                                        .PortNum = 1,
                                        .LinkLayer = IBAT_LINK_INFINIBAND,
                                        .CaGuid = gid.unicast.interface_id,
                                        .PortGuid = gid.unicast.interface_id,
                                        .Context = &lock,
                                        .Allocate = allocate,
                                        .Free = release,
                                        .Lock = enter,
                                        .Unlock = leave},
                                       .QueueWork = queue_work};
    IPOIB_ADAPTER_CONFIG config = {.Size = sizeof(config), .PKey = default_partition};
    IPOIB_ADAPTER *adapter;
    IPOIB_PORT *port;

    InitializeCriticalSection(&lock);
    if (IpoibPortCreate(&port_config.Base, &port) || IpoibAdapterOpen(port, &config, &adapter))
        give_up("opening an adapter", E_FAIL);
    IpoibPortSetAddress(port, &gid, swap16(1));
    IpoibPortSetPKeys(port, &default_partition, 1);
    IpoibLinkUp(adapter, 0x48, 0, &(IBAT_GROUP){.Scope = 2});
    return adapter;
}

/* ---- The least that the receive hook could cost: hash, compare, copy out ---- */

static struct bare_slot {
    IPOIB_ENDPOINT key;
    UINT8 mac[IBAT_MAC_LEN];
} * bare;
static size_t bare_mask;

static struct bare_slot *bare_find(const IPOIB_ENDPOINT *key)
{
    size_t i = (size_t)hash_mix(1, key->Gid.unicast.interface_id) & bare_mask;

    while (bare[i].key.Qpn &&
           (!gid_equal(&bare[i].key.Gid, &key->Gid) || bare[i].key.Qpn != key->Qpn))
        i = (i + 1) & bare_mask;
    return &bare[i];
}

static IBAT_STATUS IBAT_CALL bare_source_to_mac(IPOIB_ADAPTER *adapter,
                                                const IPOIB_ENDPOINT *source,
                                                UINT8 mac[IBAT_MAC_LEN])
{
    (void)adapter;
    memcpy(mac, bare_find(source)->mac, IBAT_MAC_LEN);
    return IBAT_OK;
}

/* ---- Packets from every peer, in a random order ---- */

struct receiver {
    IPOIB_ADAPTER *adapter;
    const IPOIB_ENDPOINT *sources;
    __typeof__(IpoibSourceToMac) *volatile hook;
};

static struct receiver meet_peers(uint32_t count)
{
    IPOIB_ENDPOINT *sources = must_allocate(ORDER_LENGTH, sizeof(*sources));
    struct receiver receiver = {open_adapter(), sources, IpoibSourceToMac};
    uint32_t *order = random_order(ORDER_LENGTH, count);

    for (size_t i = 0; i < ORDER_LENGTH; i++)
        sources[i] = endpoint_of(order[i]);
    free(order);
    for (bare_mask = 63; 3 * bare_mask < 4 * (size_t)count;)
        bare_mask = 2 * bare_mask + 1;
    bare = must_allocate(bare_mask + 1, sizeof(*bare));
    for (uint32_t i = 0; i < count; i++) {
        IPOIB_ENDPOINT endpoint = endpoint_of(i);
        struct bare_slot *slot = bare_find(&endpoint);

        slot->key = endpoint;
        if (IpoibLearnEndpoint(receiver.adapter, &endpoint, slot->mac))
            give_up("learning a peer", E_FAIL);
    }
    return receiver;
}

static DWORD WINAPI receive(void *argument)
{
    const struct receiver *receiver = argument;
    UINT8 mac[IBAT_MAC_LEN];

    for (size_t i = 0; i < PACKETS; i++) {
        if (receiver->hook(receiver->adapter, &receiver->sources[i % ORDER_LENGTH], mac))
            give_up("a hook", E_FAIL);
    }
    return 0;
}

/* Of one packet, while so many threads each receive their own. */
static double time_packet(struct receiver *receiver, uint32_t threads)
{
    double start = stopwatch();
    HANDLE second = threads > 1 ? CreateThread(NULL, 0, receive, receiver, 0, NULL) : NULL;

    receive(receiver);
    if (second)
        WaitForSingleObject(second, INFINITE);
    return stopwatch_since(start) / PACKETS;
}

void bench_hooks(const struct bench *bench)
{
    struct receiver ours = meet_peers(bench->peers), yardstick = ours;

    yardstick.hook = bare_source_to_mac;
    receive(&ours);
    for (uint32_t turn = 0; turn < bench->number; turn++) {
        locks = 0;
        fact(bench, "seconds", time_packet(&ours, 1));
        fact(bench, "locks", (double)locks / PACKETS);
        fact(bench, "bare.seconds", time_packet(&yardstick, 1));
        fact(bench, "parallel.seconds", time_packet(&ours, 2));
    }
}
