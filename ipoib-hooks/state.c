/* What every file of the hooks needs of a port: its lock, its memory, its MACs and P_Keys. */
#include "hooks.h"

/* The thread-safety analysis takes these two for the lock itself, and does not look inside. */
UNCHECKED void ipoib_lock(IPOIB_PORT *port)
{
    port->config.Lock(port->config.Context);
}

/* The provider may be closed as soon as the lock is free, so Deliver is called before that. */
UNCHECKED void ipoib_unlock(IPOIB_PORT *port)
{
    struct ipoib_owed_calls owed = port->owed;

    port->owed = (struct ipoib_owed_calls){0};
    if (owed.changed)
        owed.changed->callbacks_running++;
    if (owed.for_provider)
        port->provider->Deliver();
    port->config.Unlock(port->config.Context);
    if (owed.changed) {
        owed.changed->config.EndpointChanged(owed.changed->config.Context, owed.mac);
        port->config.Lock(port->config.Context);
        owed.changed->callbacks_running--;
        port->config.Unlock(port->config.Context);
    }
    if (owed.for_worker)
        port->queue_work(port->config.Context);
}

IPOIB_ADAPTER *ipoib_next_adapter(IPOIB_PORT *port, const IPOIB_ADAPTER *after)
{
    IPOIB_ADAPTER *next;

    ipoib_lock(port);
    next = list_entry(after ? after->link.next : port->adapters.next, &port->adapters,
                      offsetof(IPOIB_ADAPTER, link));
    ipoib_unlock(port);
    return next;
}

void *ipoib_allocate_zeroed(const IPOIB_PORT_CONFIG *config, size_t size)
{
    void *memory = config->Allocate(config->Context, size);

    return memory ? memset(memory, 0, size) : NULL;
}

void *ipoib_allocate(IPOIB_PORT *port, size_t size)
{
    return ipoib_allocate_zeroed(&port->config, size);
}

void ipoib_free(IPOIB_PORT *port, void *memory)
{
    if (memory)
        port->config.Free(port->config.Context, memory);
}

bool ipoib_mac_is_local(const IPOIB_PORT *port, const uint8_t *mac)
{
    LIST_FOR_EACH (link, &port->adapters) {
        if (mac_equal(mac, CONTAINER_OF(link, IPOIB_ADAPTER, link)->config.Mac))
            return true;
    }
    return mac_equal(mac, port->mac);
}

/* partition has the full-member bit and is not empty, so it matches no empty slot. */
uint16_t ipoib_pkey_index(const IPOIB_PORT *port, uint16_t partition)
{
    uint16_t limited = IBAT_NO_INDEX;

    for (uint32_t i = 0; i < port->pkey_count; i++) {
        if (port->pkeys[i] == partition)
            return (uint16_t)i;
        if (limited == IBAT_NO_INDEX && pkey_as_full_member(port->pkeys[i]) == partition)
            limited = (uint16_t)i;
    }
    return limited;
}
