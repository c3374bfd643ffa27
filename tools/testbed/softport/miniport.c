/* An adapter's life: what MiniportInitializeEx, MiniportHaltEx and the port's events do. */
#include "softport.h"

/* Wine's ZwOpenFile returns before the driver has seen the open, and until it has, the handle has
 * no file object. A request that follows shows when. The wait is bounded, because Wine's one thread
 * for requests may be waiting for softport's mutex. */
static NTSTATUS open_and_wait(HANDLE *handle, ACCESS_MASK access, OBJECT_ATTRIBUTES *attributes,
                              IO_STATUS_BLOCK *outcome, ULONG sharing, ULONG options)
{
    static IO_STATUS_BLOCK refused;
    LARGE_INTEGER second = {.QuadPart = -10000000};
    NTSTATUS status =
        ZwOpenFile(handle, access | SYNCHRONIZE, attributes, outcome, sharing, options);

    if (NT_SUCCESS(status) &&
        ZwDeviceIoControlFile(*handle, NULL, NULL, NULL, &refused, 0, NULL, 0, NULL, 0) ==
            STATUS_PENDING &&
        ZwWaitForSingleObject(*handle, FALSE, &second) == STATUS_TIMEOUT) {
        ZwClose(*handle);
        return STATUS_IO_TIMEOUT;
    }
    return status;
}

#define ZwOpenFile open_and_wait
#include <iba/ibat_wdm.h>

/* Wine unloads a driver that has open handles, so the lab also holds its image, by Wine's loader.
 * A real miniport needs nothing of the kind. */
#define FROM_ADDRESS 4
__declspec(dllimport) int NTAPI GetModuleHandleExW(ULONG flags, const void *address, void **image);
__declspec(dllimport) int NTAPI FreeLibrary(void *image);

struct adapter adapters[SOFTPORT_ADAPTERS];
static struct port ports[SOFTPORT_ADAPTERS];

/* Where the system has it, a real miniport asks for NonPagedPoolNx. */
static void *IBAT_CALL port_allocate(void *context, size_t size)
{
    (void)context;
    return ExAllocatePoolWithTag(NonPagedPool, size, POOL_TAG);
}

static void IBAT_CALL port_free(void *context, void *memory)
{
    (void)context;
    ExFreePoolWithTag(memory, POOL_TAG);
}

static void IBAT_CALL port_lock(void *context)
{
    struct port *port = context;
    KIRQL irql;

    KeAcquireSpinLock(&port->lock, &irql);
    port->irql_before_lock = irql;
}

static void IBAT_CALL port_unlock(void *context)
{
    struct port *port = context;

    KeReleaseSpinLock(&port->lock, port->irql_before_lock);
}

static const IBAT_PROVIDER *IBAT_CALL open_provider(void *context)
{
    struct port *port = context;
    const IBAT_PROVIDER *provider = IbatOpenProvider(IBAT_PROVIDER_VERSION_2, &port->ibat);

    if (provider)
        GetModuleHandleExW(FROM_ADDRESS, provider, &port->ibat_image);
    return provider;
}

static void IBAT_CALL close_provider(void *context)
{
    struct port *port = context;

    ZwClose(port->ibat);
    FreeLibrary(port->ibat_image);
}

static IBAT_STATUS port_create(struct port *port, const struct open_message *settings)
{
    IPOIB_PORT_CONFIG_2 config = {.Base = {.Size = sizeof(config),
                                           .PortNum = settings->port_number,
                                           .LinkLayer = settings->link_layer,
                                           .GuidMask = settings->guid_mask,
                                           .CaGuid = settings->ca_guid,
                                           .PortGuid = settings->port_guid,
                                           .Seed = (UINT64)KeQueryPerformanceCounter(NULL).QuadPart,
                                           .Context = port,
                                           .Allocate = port_allocate,
                                           .Free = port_free,
                                           .Lock = port_lock,
                                           .Unlock = port_unlock},
                                  .QueueWork = work_queue,
                                  .OpenProvider = settings->feeds_ibat ? open_provider : NULL,
                                  .CloseProvider = settings->feeds_ibat ? close_provider : NULL};

    port->guid = settings->port_guid;
    KeInitializeSpinLock(&port->lock);
    return IpoibPortCreate(&config.Base, &port->hooks);
}

/* The partitions or VLANs of a port share one IPOIB_PORT, so that a peer has one MAC on all. */
static IBAT_STATUS port_join(struct adapter *adapter, const struct open_message *settings)
{
    struct port *port = NULL;
    IBAT_STATUS status = IBAT_OK;

    for (struct port *each = ports; each < ports + SOFTPORT_ADAPTERS; each++)
        if (each->adapters ? each->guid == settings->port_guid : !port)
            port = each;
    if (!port)
        return IBAT_OVER_LIMIT;
    if (!port->adapters)
        status = port_create(port, settings);
    if (status == IBAT_OK)
        port->adapters++;
    adapter->port = port;
    return status;
}

static void port_leave(struct port *port)
{
    if (--port->adapters == 0)
        IpoibPortDestroy(port->hooks);
}

UINT32 miniport_work(void)
{
    UINT32 delay_ms = 0;

    for (struct port *port = ports; port < ports + SOFTPORT_ADAPTERS; port++) {
        UINT32 wanted = port->adapters ? IpoibPortWork(port->hooks) : 0;

        if (wanted && (!delay_ms || wanted < delay_ms))
            delay_ms = wanted;
    }
    return delay_ms;
}

static void IBAT_CALL join(void *adapter, const IBAT_GID *mgid)
{
    channel_send(MESSAGE_JOIN, ((struct adapter *)adapter)->number, mgid, sizeof(*mgid), NULL, 0);
}

static void IBAT_CALL leave(void *adapter, const IBAT_GID *mgid)
{
    channel_send(MESSAGE_LEAVE, ((struct adapter *)adapter)->number, mgid, sizeof(*mgid), NULL, 0);
}

/* A real miniport also sets FreeContext, and keeps its address handles as contexts. */
IBAT_STATUS miniport_initialize(struct adapter *adapter, const struct open_message *settings)
{
    IPOIB_ADAPTER_CONFIG_2 config = {
        .Base = {.Size = sizeof(config),
                 .PKey = settings->pkey,
                 .Vlan = settings->vlan,
                 .Luid = settings->luid,
                 .TracksNeighbours = settings->tracks_neighbours,
                 .Context = adapter,
                 .Send = settings->solicits ? datapath_send_for_hooks : NULL,
                 .SendMad = settings->asks_sa ? datapath_send_mad : NULL},
        .Join = join,
        .Leave = leave,
        .SendsUnicast = TRUE};
    IBAT_STATUS status = port_join(adapter, settings);

    if (status != IBAT_OK)
        return status;
    memcpy(config.Base.Mac, settings->mac, IBAT_MAC_LEN);
    adapter->settings = *settings;
    status = IpoibAdapterOpen(adapter->port->hooks, &config.Base, &adapter->hooks);
    if (status != IBAT_OK) {
        adapter->hooks = NULL;
        port_leave(adapter->port);
        return status;
    }
    IpoibAdapterGetMac(adapter->hooks, adapter->mac);
    channel_queue(MESSAGE_MAC, adapter->number, adapter->mac, IBAT_MAC_LEN, NULL, 0);
    return IBAT_OK;
}

void miniport_halt(struct adapter *adapter)
{
    IpoibAdapterHalt(adapter->hooks);
    adapter->hooks = NULL;
    port_leave(adapter->port);
}

IBAT_STATUS miniport_port_changed(struct adapter *adapter, const struct port_message *state,
                                  UINT32 pkey_count)
{
    IpoibPortSetAddress(adapter->port->hooks, &state->gid, state->lid);
    return IpoibPortSetPKeys(adapter->port->hooks, state->pkeys, pkey_count);
}

IBAT_STATUS miniport_link_changed(struct adapter *adapter, const struct link_message *link)
{
    IBAT_ETHERNET ethernet = link->ethernet;
    IBAT_STATUS status;

    if (!link->up) {
        IpoibLinkDown(adapter->hooks);
        return IBAT_OK;
    }
    ethernet.RoceFrameSize = 4096; /* a real miniport gives its *NetworkDirectRoCEFrameSize */
    if (adapter->settings.link_layer == IBAT_LINK_ROCE)
        status = RoceLinkUp(adapter->hooks, &ethernet);
    else
        status = IpoibLinkUp(adapter->hooks, link->qpn, 0, &link->broadcast);
    return status == IBAT_NOT_RUNNING ? IBAT_OK : status; /* IP needs no ibat.sys */
}

/* A real miniport joins the broadcast group again between the two. */
IBAT_STATUS miniport_manager_changed(struct adapter *adapter)
{
    IpoibPortManagerChanged(adapter->port->hooks);
    return miniport_link_changed(adapter, &adapter->link);
}
