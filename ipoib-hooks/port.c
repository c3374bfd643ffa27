/* A port: its lock, its memory, and what the subnet manager has assigned to it. */
#include "hooks.h"

void ipoib_lock(IPOIB_PORT *port)
{
    port->config.Lock(port->config.Context);
}

void ipoib_unlock(IPOIB_PORT *port)
{
    struct ipoib_news news = port->news;

    port->news.for_provider = false;
    port->news.changed = NULL;
    port->config.Unlock(port->config.Context);
    if (news.changed && news.changed->config.EndpointChanged)
        news.changed->config.EndpointChanged(news.changed->config.Context, news.mac);
    if (news.for_provider)
        port->config.Provider->Deliver();
}

static void *allocate_zeroed(const IPOIB_PORT_CONFIG *config, size_t size)
{
    void *memory = config->Allocate(config->Context, size);

    return memory ? memset(memory, 0, size) : NULL;
}

void *ipoib_allocate(IPOIB_PORT *port, size_t size)
{
    return allocate_zeroed(&port->config, size);
}

void ipoib_free(IPOIB_PORT *port, void *memory)
{
    if (memory)
        port->config.Free(port->config.Context, memory);
}

static void *allocate_buckets(void *port, size_t size)
{
    return ipoib_allocate(port, size);
}

static void free_buckets(void *port, void *memory)
{
    ipoib_free(port, memory);
}

static bool config_is_valid(const IPOIB_PORT_CONFIG *config)
{
    return config->Size == sizeof(*config) && config->PortGuid &&
           (config->LinkLayer == IBAT_LINK_INFINIBAND || config->LinkLayer == IBAT_LINK_ROCE) &&
           ipoib_guid_mask_is_valid(config->GuidMask) && config->Allocate && config->Free &&
           config->Lock && config->Unlock;
}

/* The IP stack wants the MAC before any subnet manager has given a prefix, and it must not change
 * with one, so it is the MAC of the link-local GID. */
static void choose_own_mac(IPOIB_PORT *port)
{
    IBAT_GID gid = {.raw = {0xfe, 0x80}};

    gid.unicast.interface_id = port->config.PortGuid;
    if (!ipoib_mac_from_guid(gid.raw + 8, port->config.GuidMask, port->mac))
        ipoib_mac_from_gid(&gid, 0, port->mac);
}

IBAT_STATUS IBAT_CALL IpoibPortCreate(const IPOIB_PORT_CONFIG *config, IPOIB_PORT **port)
{
    struct table_memory memory = {allocate_buckets, free_buckets, NULL};
    IPOIB_PORT *made;

    if (!config || !port || !config_is_valid(config))
        return IBAT_INVALID;
    config->Lock(config->Context);
    made = allocate_zeroed(config, sizeof(*made));
    config->Unlock(config->Context);
    if (!made)
        return IBAT_NO_MEMORY;

    made->config = *config;
    choose_own_mac(made);
    list_init(&made->adapters);
    list_init(&made->idle_names);
    memory.context = made;
    table_init(&made->names_by_mac, memory);
    table_init(&made->names_by_gid, memory);
    table_init(&made->endpoints_by_lid, memory);
    *port = made;
    return IBAT_OK;
}

void IBAT_CALL IpoibPortDestroy(IPOIB_PORT *port)
{
    IPOIB_PORT_CONFIG config = port->config;

    while (port->idle_name_count) {
        ipoib_lock(port);
        ipoib_name_forget_oldest(port);
        ipoib_unlock(port);
    }
    config.Lock(config.Context);
    table_destroy(&port->endpoints_by_lid);
    table_destroy(&port->names_by_gid);
    table_destroy(&port->names_by_mac);
    config.Free(config.Context, port);
    config.Unlock(config.Context);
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

static void report_states(IPOIB_PORT *port)
{
    LIST_FOR_EACH (link, &port->adapters)
        ipoib_report_state(CONTAINER_OF(link, IPOIB_ADAPTER, link));
}

void IBAT_CALL IpoibPortSetAddress(IPOIB_PORT *port, const IBAT_GID *gid, UINT16 lid)
{
    ipoib_lock(port);
    port->gid = *gid;
    port->lid = lid;
    report_states(port);
    ipoib_unlock(port);
}

/* Whether some adapter knows peers that ibat.sys forgot when the adapter lost its P_Key. */
static bool has_unreported_endpoints(const IPOIB_PORT *port)
{
    LIST_FOR_EACH (link, &port->adapters) {
        const IPOIB_ADAPTER *adapter = CONTAINER_OF(link, IPOIB_ADAPTER, link);

        if (adapter->endpoint_count &&
            ipoib_pkey_index(port, adapter->config.PKey) == IBAT_NO_INDEX)
            return true;
    }
    return false;
}

IBAT_STATUS IBAT_CALL IpoibPortSetPKeys(IPOIB_PORT *port, const UINT16 *table, UINT32 count)
{
    bool report_endpoints;

    if (!ipoib_is_infiniband(port) || (count && !table))
        return IBAT_INVALID;
    if (count > IPOIB_MAX_PKEYS)
        return IBAT_OVER_LIMIT;

    ipoib_lock(port);
    report_endpoints = has_unreported_endpoints(port);
    if (count)
        memcpy(port->pkeys, table, count * sizeof(*table));
    port->pkey_count = count;
    report_states(port);
    ipoib_unlock(port);
    if (report_endpoints)
        ipoib_endpoints_report_all(port);
    return IBAT_OK;
}

void IBAT_CALL IpoibPortManagerChanged(IPOIB_PORT *port)
{
    ipoib_lock(port);
    port->subnet_epoch++;
    report_states(port);
    ipoib_unlock(port);
}
