/* The driver's entry, and the thread that hands it the fabric's events. */
#include "softport.h"

DRIVER_INITIALIZE DriverEntry;

static HANDLE thread;

static IBAT_STATUS keep_addresses(struct adapter *adapter, const void *addresses, UINT32 size)
{
    if (adapter->addresses)
        ExFreePoolWithTag(adapter->addresses, POOL_TAG);
    adapter->addresses = size ? ExAllocatePoolWithTag(NonPagedPool, size, POOL_TAG) : NULL;
    adapter->address_count = adapter->addresses ? size / sizeof(IBAT_ADDRESS) : 0;
    if (adapter->addresses)
        memcpy(adapter->addresses, addresses, size);
    return IpoibSetAddresses(adapter->hooks, addresses, size / sizeof(IBAT_ADDRESS));
}

static void halt(struct adapter *adapter)
{
    winofed_cut_off(adapter);
    miniport_halt(adapter);
    if (adapter->addresses)
        ExFreePoolWithTag(adapter->addresses, POOL_TAG);
    memset(adapter, 0, sizeof(*adapter));
}

static IBAT_STATUS dispatch(struct adapter *adapter, const struct message *message)
{
    const void *body = message + 1;
    const struct gid_message *gid = body;
    const struct neighbour_message *neighbour = body;
    const struct packet_header *header = body;
    UINT32 size = message->size;

    switch (message->kind) {
    case MESSAGE_HALT:
        halt(adapter);
        break;
    case MESSAGE_PORT:
        memcpy(&adapter->state, body, size);
        adapter->pkey_count = (size - (UINT32)offsetof(struct port_message, pkeys)) / 2;
        return miniport_port_changed(adapter, body, adapter->pkey_count);
    case MESSAGE_NEW_MANAGER:
        return miniport_manager_changed(adapter);
    case MESSAGE_MULTICAST:
        return IpoibSetMulticastList(adapter->hooks, body, size / IBAT_MAC_LEN);
    case MESSAGE_LINK:
        memcpy(&adapter->link, body, size);
        if (!adapter->link.up)
            winofed_cut_off(adapter);
        return miniport_link_changed(adapter, body);
    case MESSAGE_ADDRESSES:
        return keep_addresses(adapter, body, size);
    case MESSAGE_GID:
        return RoceSetGid(adapter->hooks, gid->index, gid->type ? &gid->gid : NULL,
                          (UINT8)gid->type);
    case MESSAGE_NEIGHBOUR:
        RoceSetNeighbour(adapter->hooks, &neighbour->address,
                         neighbour->known ? neighbour->mac : NULL);
        break;
    case MESSAGE_FORGET:
        IpoibRemoveEndpoint(adapter->hooks, body);
        break;
    case MESSAGE_ERROR:
        adapter->winofed_error = *(const NTSTATUS *)body;
        break;
    case MESSAGE_FRAME:
        datapath_send(adapter, body, size);
        break;
    case MESSAGE_PACKET:
        datapath_receive(adapter, header, (const UINT8 *)(header + 1), size - sizeof(*header));
        break;
    case MESSAGE_MAD:
    case MESSAGE_RESOLVE:
    case MESSAGE_ALARM:
        if (adapter->settings.winofed)
            winofed_take(message);
        else if (message->kind == MESSAGE_MAD)
            IpoibReceiveMad(adapter->hooks, body, size);
        break;
    default:
        return IBAT_INVALID;
    }
    return IBAT_OK;
}

static void handle(const struct message *message)
{
    struct adapter *adapter = &adapters[message->adapter % SOFTPORT_ADAPTERS];
    struct refusal refusal = {message->kind, IBAT_OK};

    softport_lock();
    adapter->number = message->adapter;
    if (message->kind == MESSAGE_ECHO)
        miniport_work();
    if (message->kind == MESSAGE_WINOFED)
        refusal.status =
            winofed_set_devices(*(const UINT32 *)(message + 1)) ? IBAT_OK : IBAT_INVALID;
    else if (message->kind == MESSAGE_ECHO)
        channel_queue(MESSAGE_ECHO, 0, NULL, 0, NULL, 0);
    else if (adapter->hooks)
        refusal.status = dispatch(adapter, message);
    else if (message->kind == MESSAGE_OPEN)
        refusal.status = miniport_initialize(adapter, (const void *)(message + 1));
    softport_unlock();
    if (refusal.status != IBAT_OK)
        channel_queue(MESSAGE_REFUSED, message->adapter, &refusal, sizeof(refusal), NULL, 0);
}

static void NTAPI serve(void *context)
{
    const struct message *message;

    (void)context;
    channel_queue(MESSAGE_HELLO, 0, NULL, 0, NULL, 0);
    while ((message = channel_read()) && message->kind != MESSAGE_STOP)
        handle(message);
    softport_lock();
    for (size_t i = 0; i < SOFTPORT_ADAPTERS; i++)
        if (adapters[i].hooks)
            halt(&adapters[i]);
    winofed_set_devices(0);
    softport_unlock();
    PsTerminateSystemThread(STATUS_SUCCESS);
}

static void NTAPI unload(DRIVER_OBJECT *driver)
{
    (void)driver;
    channel_send(MESSAGE_GOODBYE, 0, NULL, 0, NULL, 0);
    thread_join(thread);
    work_stop();
    channel_close();
}

NTSTATUS NTAPI DriverEntry(DRIVER_OBJECT *driver, UNICODE_STRING *service_key)
{
    NTSTATUS status = channel_open();

    (void)service_key;
    if (!NT_SUCCESS(status))
        return status;
    winofed_start(driver);
    status = work_start(miniport_work);
    if (!NT_SUCCESS(status))
        goto close_channel;
    status = thread_start(serve, &thread);
    if (NT_SUCCESS(status)) {
        driver->DriverUnload = unload;
        return status;
    }
    work_stop();
close_channel:
    channel_close();
    return status;
}
