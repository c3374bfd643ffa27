#include "miniport.h"

#include <stdlib.h>

struct miniport miniport;

const IBAT_GROUP miniport_broadcast = {
    .Lid = BROADCAST_LID >> 8, .Scope = 2, .Mtu = 4, .Rate = 3, .Lifetime = 0x12};

static void *IBAT_CALL allocate(void *context, size_t size)
{
    REQUIRE(context == &miniport && kernel_holds(LOCK_PORT));
    return kernel_allocate(size);
}

static void IBAT_CALL release(void *context, void *memory)
{
    REQUIRE(context == &miniport);
    kernel_free(memory);
}

static void IBAT_CALL lock(void *context)
{
    REQUIRE(context == &miniport);
    kernel_lock(LOCK_PORT);
    miniport.locks++;
}

static void IBAT_CALL unlock(void *context)
{
    REQUIRE(context == &miniport);
    kernel_unlock(LOCK_PORT);
}

static struct miniport *enter_callback(void *context)
{
    REQUIRE(!kernel_holds_spin_lock() && !miniport.holds_own_lock);
    return context;
}

static void IBAT_CALL on_change(void *context, const UINT8 *mac)
{
    enter_callback(context)->changes++;
    miniport.changed_mac = bytes_of(mac, IBAT_MAC_LEN);
}

static void IBAT_CALL on_send(void *context, const IPOIB_ENDPOINT *to, UINT16 ethertype,
                              const void *packet, size_t length)
{
    enter_callback(context)->sends++;
    miniport.sent_to = *to;
    miniport.sent_ethertype = ethertype;
    miniport.sent = bytes_of(packet, length);
}

static void IBAT_CALL on_mad(void *context, const void *mad)
{
    enter_callback(context)->mads++;
    miniport.mad = bytes_of(mad, IPOIB_MAD_SIZE);
}

static void IBAT_CALL on_work(void *context)
{
    REQUIRE(context == &miniport);
    miniport.work_is_queued = true;
}

static const IBAT_PROVIDER *IBAT_CALL on_open(void *context)
{
    REQUIRE(!enter_callback(context)->provider_is_open);
    miniport.provider_is_open = miniport.provider;
    return miniport.provider;
}

static void IBAT_CALL on_close(void *context)
{
    REQUIRE(enter_callback(context)->provider_is_open);
    miniport.provider_is_open = false;
}

static size_t place_of_group(const IBAT_GID *mgid)
{
    size_t i = 0;

    while (i < miniport.group_count && !gid_equal(&miniport.groups[i], mgid))
        i++;
    return i;
}

static void IBAT_CALL on_join(void *context, const IBAT_GID *mgid)
{
    enter_callback(context)->joins++;
    if (place_of_group(mgid) < miniport.group_count)
        return;
    REQUIRE(miniport.group_count < COUNT_OF(miniport.groups));
    miniport.groups[miniport.group_count++] = *mgid;
}

static void IBAT_CALL on_leave(void *context, const IBAT_GID *mgid)
{
    size_t place = place_of_group(mgid);

    enter_callback(context)->leaves++;
    REQUIRE(place < miniport.group_count);
    miniport.groups[place] = miniport.groups[--miniport.group_count];
}

static void IBAT_CALL on_free_context(void *context, void *endpoint_context)
{
    enter_callback(context)->contexts_freed++;
    miniport.freed_context = endpoint_context;
}

IPOIB_PORT_CONFIG_2 miniport_port_config(void)
{
    return (IPOIB_PORT_CONFIG_2){{.Size = sizeof(IPOIB_PORT_CONFIG_2),
                                  .PortNum = 1,
                                  .LinkLayer = IBAT_LINK_INFINIBAND,
                                  .CaGuid = gid("::2:c903:12:3455").unicast.interface_id,
                                  .PortGuid = gid(OWN_GID).unicast.interface_id,
                                  .Seed = 1,
                                  .Context = &miniport,
                                  .Allocate = allocate,
                                  .Free = release,
                                  .Lock = lock,
                                  .Unlock = unlock},
                                 on_work,
                                 on_open,
                                 on_close};
}

IPOIB_ADAPTER_CONFIG miniport_adapter_config(uint16_t partition)
{
    return (IPOIB_ADAPTER_CONFIG){.Size = sizeof(IPOIB_ADAPTER_CONFIG),
                                  .PKey = swap16(partition),
                                  .Luid = partition,
                                  .Context = &miniport,
                                  .EndpointChanged = on_change,
                                  .Send = on_send,
                                  .SendMad = on_mad};
}

void miniport_create(IPOIB_PORT_CONFIG_2 config, const IBAT_PROVIDER *provider)
{
    const uint16_t pkeys[] = {swap16(0xffff), swap16(0x8001)};
    IBAT_GID own = gid(OWN_GID);

    memset(&miniport, 0, sizeof(miniport));
    miniport.provider = provider;
    REQUIRE(IpoibPortCreate(&config.Base, &miniport.port) == IBAT_OK);
    if (config.Base.LinkLayer == IBAT_LINK_ROCE)
        return;
    IpoibPortSetAddress(miniport.port, &own, swap16(OWN_LID));
    REQUIRE(IpoibPortSetPKeys(miniport.port, pkeys, COUNT_OF(pkeys)) == IBAT_OK);
}

static IPOIB_ADAPTER *open_and_link(const IPOIB_ADAPTER_CONFIG *config)
{
    IPOIB_ADAPTER *adapter;

    REQUIRE(IpoibAdapterOpen(miniport.port, config, &adapter) == IBAT_OK);
    REQUIRE(IpoibLinkUp(adapter, OWN_QPN, 0, &miniport_broadcast) != IBAT_INVALID);
    return adapter;
}

IPOIB_ADAPTER *miniport_open(IPOIB_ADAPTER_CONFIG config)
{
    return open_and_link(&config);
}

void miniport_start(const IBAT_PROVIDER *provider)
{
    miniport_create(miniport_port_config(), provider);
    miniport.adapter = miniport_open(miniport_adapter_config(0xffff));
}

void miniport_start_full(const IBAT_PROVIDER *provider)
{
    IPOIB_ADAPTER_CONFIG_2 adapter = {
        miniport_adapter_config(0xffff), on_join, on_leave, on_free_context, true, {0}};

    adapter.Base.Size = sizeof(adapter);
    adapter.Base.EndpointChanged = NULL;
    miniport_create(miniport_port_config(), provider);
    miniport.adapter = open_and_link(&adapter.Base);
}

void miniport_work(void)
{
    if (!miniport.work_is_queued)
        return;
    miniport.work_is_queued = false;
    IpoibPortWork(miniport.port);
}

void miniport_stop(void)
{
    if (miniport.adapter)
        IpoibAdapterHalt(miniport.adapter);
    if (miniport.port)
        IpoibPortDestroy(miniport.port);
    REQUIRE(!miniport.provider_is_open && !miniport.group_count);
    miniport.adapter = NULL;
    miniport.port = NULL;
}

static IBAT_STATUS rewrite(const uint16_t *lid, uint16_t ethertype, const struct bytes *packet,
                           struct bytes *out)
{
    uint8_t *exact = malloc(packet->length ? packet->length : 1);
    struct bytes result = {.length = sizeof(result.data)};
    IBAT_STATUS status;

    REQUIRE(exact);
    memcpy(exact, packet->data, packet->length);
    memset(result.data, kernel.poison, sizeof(result.data));
    if (lid)
        status = IpoibRewriteReceive(miniport.adapter, *lid, ethertype, exact, packet->length,
                                     result.data, &result.length);
    else
        status = IpoibRewriteSend(miniport.adapter, ethertype, exact, packet->length, result.data,
                                  &result.length);
    free(exact);
    if (out)
        *out = result;
    return status;
}

IBAT_STATUS miniport_send(uint16_t ethertype, struct bytes packet, struct bytes *out)
{
    return rewrite(NULL, ethertype, &packet, out);
}

IBAT_STATUS miniport_receive(uint16_t lid, uint16_t ethertype, struct bytes packet,
                             struct bytes *out)
{
    return rewrite(&lid, ethertype, &packet, out);
}

struct bytes miniport_learn(IPOIB_ENDPOINT endpoint)
{
    struct bytes mac = {.length = IBAT_MAC_LEN};

    REQUIRE(IpoibLearnEndpoint(miniport.adapter, &endpoint, mac.data) == IBAT_OK);
    return mac;
}
