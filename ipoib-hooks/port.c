/* A port: its creation, its work item, and what the subnet manager has assigned to it. */
#include "cache.h"
#include "base/guid_mac.h"

enum {
    MAX_LMC = 7,
    REGISTER_RETRY_MS = 1000
};

static LOCKED void *allocate_buckets(void *port, size_t size)
{
    return ipoib_allocate(port, size);
}

static LOCKED void free_buckets(void *port, void *memory)
{
    ipoib_free(port, memory);
}

static bool config_is_valid(const IPOIB_PORT_CONFIG *config)
{
    const IPOIB_PORT_CONFIG_2 *whole = (const IPOIB_PORT_CONFIG_2 *)config;

    if (config->Size != sizeof(*whole) || config->Provider || !whole->QueueWork ||
        !whole->OpenProvider != !whole->CloseProvider)
        return false;
    return config->PortGuid &&
           (config->LinkLayer == IBAT_LINK_INFINIBAND || config->LinkLayer == IBAT_LINK_ROCE) &&
           guid_mask_is_valid(config->GuidMask) && config->Allocate && config->Free &&
           config->Lock && config->Unlock;
}

PASSIVE IBAT_STATUS IBAT_CALL IpoibPortCreate(const IPOIB_PORT_CONFIG *config, IPOIB_PORT **port)
{
    const IPOIB_PORT_CONFIG_2 *whole = (const IPOIB_PORT_CONFIG_2 *)config;
    struct table_memory memory = {allocate_buckets, free_buckets, NULL};
    IPOIB_PORT *made;

    if (!config || !port || !config_is_valid(config))
        return IBAT_INVALID;
    config->Lock(config->Context);
    made = ipoib_allocate_zeroed(config, sizeof(*made));
    config->Unlock(config->Context);
    if (!made)
        return IBAT_NO_MEMORY;

    made->config = *config;
    made->queue_work = whole->QueueWork;
    made->open_provider = whole->OpenProvider;
    made->close_provider = whole->CloseProvider;
    ipoib_mac_of_port(config, made->mac);
    list_init(&made->adapters);
    list_init(&made->idle_bindings);
    memory.context = made;
    table_init(&made->bindings_by_mac, memory);
    table_init(&made->bindings_by_gid, memory);
    table_init(&made->endpoints_by_lid, memory);
    table_init(&made->groups_by_mac, memory);
    *port = made;
    return IBAT_OK;
}

PASSIVE void IBAT_CALL IpoibPortDestroy(IPOIB_PORT *port)
{
    IPOIB_PORT_CONFIG config = port->config;

    for (bool more = true; more;) {
        ipoib_lock(port);
        more = port->idle_binding_count;
        if (more)
            ipoib_binding_forget_oldest(port);
        ipoib_unlock(port);
    }
    config.Lock(config.Context);
    table_destroy(&port->groups_by_mac);
    table_destroy(&port->endpoints_by_lid);
    table_destroy(&port->bindings_by_gid);
    table_destroy(&port->bindings_by_mac);
    config.Free(config.Context, port);
    config.Unlock(config.Context);
}

PASSIVE UINT32 IBAT_CALL IpoibPortWork(IPOIB_PORT *port)
{
    bool lacks_driver = false;
    unsigned work;

    ipoib_lock(port);
    work = port->work;
    port->work = 0;
    ipoib_unlock(port);

    if (work & (WORK_LIDS | WORK_REPORT))
        ipoib_endpoints_update_all(port, work & WORK_REPORT);
    FOR_EACH_ADAPTER (adapter, port) {
        ipoib_contexts_free_retired(adapter);
        if (work & WORK_GROUPS)
            ipoib_groups_settle(adapter);
        if (work & WORK_RELEASE)
            ipoib_deregister(adapter);
        /* While ibat.sys is away, one try tells for all. */
        lacks_driver |= work & WORK_RELEASE || (lacks_driver && !port->provider) ||
                        ipoib_register(adapter) != IBAT_OK;
    }
    return lacks_driver && port->open_provider ? REGISTER_RETRY_MS : 0;
}

/* The peers' old LIDs are out of use at once. The work item tells the miniport of each. */
static LOCKED void forget_lids(IPOIB_PORT *port)
{
    port->lid_epoch++;
    LIST_FOR_EACH_OF (IPOIB_ADAPTER, adapter, link, &port->adapters)
        cache_forget_all(adapter);
    ipoib_defer(port, WORK_LIDS);
}

static LOCKED void report_states(IPOIB_PORT *port)
{
    LIST_FOR_EACH (link, &port->adapters)
        ipoib_report_state(CONTAINER_OF(link, IPOIB_ADAPTER, link));
}

UNLOCKED void IBAT_CALL IpoibPortSetAddress(IPOIB_PORT *port, const IBAT_GID *gid, UINT16 lid)
{
    ipoib_lock(port);
    if (port->lid && port->lid != lid)
        forget_lids(port);
    port->gid = *gid;
    port->lid = lid;
    report_states(port);
    ipoib_unlock(port);
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibPortSetLmc(IPOIB_PORT *port, UINT8 lmc)
{
    if (!ipoib_is_infiniband(port) || lmc > MAX_LMC)
        return IBAT_INVALID;

    ipoib_lock(port);
    if (port->lmc != lmc) {
        port->lmc = lmc;
        report_states(port);
        forget_lids(port);
    }
    ipoib_unlock(port);
    return IBAT_OK;
}

/* Whether some adapter knows peers that ibat.sys forgot when the adapter lost its P_Key. */
static LOCKED bool has_unreported_endpoints(const IPOIB_PORT *port)
{
    LIST_FOR_EACH_OF (const IPOIB_ADAPTER, adapter, link, &port->adapters) {
        if (adapter->endpoint_count &&
            ipoib_pkey_index(port, adapter->config.PKey) == IBAT_NO_INDEX)
            return true;
    }
    return false;
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibPortSetPKeys(IPOIB_PORT *port, const UINT16 *table,
                                                 UINT32 count)
{
    if (!ipoib_is_infiniband(port) || (count && !table))
        return IBAT_INVALID;
    if (count > IPOIB_MAX_PKEYS)
        return IBAT_OVER_LIMIT;

    ipoib_lock(port);
    if (has_unreported_endpoints(port))
        ipoib_defer(port, WORK_REPORT);
    if (count)
        memcpy(port->pkeys, table, count * sizeof(*table));
    port->pkey_count = count;
    report_states(port);
    ipoib_unlock(port);
    return IBAT_OK;
}

UNLOCKED void IBAT_CALL IpoibPortManagerChanged(IPOIB_PORT *port)
{
    ipoib_lock(port);
    port->subnet_epoch++;
    report_states(port);
    ipoib_defer(port, WORK_GROUPS);
    forget_lids(port);
    ipoib_unlock(port);
}
