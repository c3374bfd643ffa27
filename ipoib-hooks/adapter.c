/* The life of an adapter: open, link up and down, halt. */
#include "cache.h"

enum {
    MAX_VLAN = 4094,
    MAX_SCOPE = 0xf
};

/* Fills in what the link layer implies, and says whether the result makes sense. */
static bool complete_config(const IPOIB_PORT *port, IPOIB_ADAPTER_CONFIG *config)
{
    if (ipoib_is_infiniband(port)) {
        config->PKey = pkey_as_full_member(config->PKey);
        config->Vlan = IBAT_UNTAGGED;
        if (bytes_are_zero(config->Mac, IBAT_MAC_LEN))
            memcpy(config->Mac, port->mac, IBAT_MAC_LEN);
    } else {
        config->PKey = 0xffff;
    }
    return ipoib_mac_is_unicast(config->Mac) && config->PKey != pkey_as_full_member(0) &&
           (config->Vlan <= MAX_VLAN || config->Vlan == IBAT_UNTAGGED);
}

/* On RoCE, virtual adapters may share a VLAN. */
static LOCKED bool conflicts(const IPOIB_PORT *port, const IPOIB_ADAPTER_CONFIG *config)
{
    LIST_FOR_EACH (link, &port->adapters) {
        const IPOIB_ADAPTER_CONFIG *other = &CONTAINER_OF(link, IPOIB_ADAPTER, link)->config;

        if (other->PKey == config->PKey && other->Vlan == config->Vlan &&
            (ipoib_is_infiniband(port) || mac_equal(other->Mac, config->Mac)))
            return true;
    }
    return ipoib_binding_by_mac(port, config->Mac) != NULL;
}

static LOCKED IBAT_STATUS add_adapter(IPOIB_PORT *port, const IPOIB_ADAPTER_CONFIG_2 *config,
                                      IPOIB_ADAPTER **added)
{
    IPOIB_ADAPTER *adapter;

    if (conflicts(port, &config->Base))
        return IBAT_INVALID;
    if (port->adapter_count == IBAT_MAX_INTERFACES)
        return IBAT_OVER_LIMIT;
    adapter = ipoib_allocate(port, sizeof(*adapter));
    if (!adapter)
        return IBAT_NO_MEMORY;

    adapter->port = port;
    adapter->config = config->Base;
    adapter->join = ipoib_is_infiniband(port) ? config->Join : NULL;
    adapter->leave = config->Leave;
    adapter->free_context = config->FreeContext;
    adapter->sends_unicast = config->SendsUnicast;
    adapter->seed = hash_mix(port->config.Seed, config->Base.PKey);
    list_init(&adapter->endpoints);
    list_init(&adapter->groups);
    list_append(&port->adapters, &adapter->link);
    port->adapter_count++;
    *added = adapter;
    return ipoib_groups_start(adapter);
}

static PASSIVE IBAT_STATUS register_now_or_later(IPOIB_ADAPTER *adapter)
{
    IBAT_STATUS status = ipoib_register(adapter);

    if (status != IBAT_OK && adapter->port->open_provider) {
        ipoib_lock(adapter->port);
        ipoib_defer(adapter->port, WORK_REGISTER);
        ipoib_unlock(adapter->port);
    }
    return status;
}

PASSIVE IBAT_STATUS IBAT_CALL IpoibAdapterOpen(IPOIB_PORT *port, const IPOIB_ADAPTER_CONFIG *config,
                                               IPOIB_ADAPTER **adapter)
{
    IPOIB_ADAPTER_CONFIG_2 whole = {0};
    IPOIB_ADAPTER *added = NULL;
    IBAT_STATUS status;

    if (!config || !adapter || (config->Size != sizeof(*config) && config->Size != sizeof(whole)))
        return IBAT_INVALID;
    memcpy(&whole, config, config->Size);
    if (!whole.Join != !whole.Leave || !complete_config(port, &whole.Base))
        return IBAT_INVALID;

    ipoib_lock(port);
    status = add_adapter(port, &whole, &added);
    ipoib_unlock(port);
    if (status == IBAT_OK) {
        *adapter = added;
        (void)register_now_or_later(added);
    } else if (added) {
        IpoibAdapterHalt(added);
    }
    return status;
}

PASSIVE void IBAT_CALL IpoibAdapterHalt(IPOIB_ADAPTER *adapter)
{
    IPOIB_PORT *port = adapter->port;

    ipoib_deregister(adapter);
    IpoibLinkDown(adapter);
    ipoib_groups_free(adapter);
    cache_free(adapter);

    ipoib_lock(port);
    /* A call for the whole port may still be inside EndpointChanged, on another processor. */
    while (adapter->callbacks_running) {
        ipoib_unlock(port);
        ipoib_lock(port);
    }
    ipoib_gids_release(adapter);
    list_remove(&adapter->link);
    port->adapter_count--;
    ipoib_free(port, adapter->addresses);
    ipoib_free(port, adapter);
    ipoib_unlock(port);
}

void IBAT_CALL IpoibAdapterGetMac(IPOIB_ADAPTER *adapter, UINT8 mac[IBAT_MAC_LEN])
{
    memcpy(mac, adapter->config.Mac, IBAT_MAC_LEN);
}

PASSIVE IBAT_STATUS IBAT_CALL IpoibLinkUp(IPOIB_ADAPTER *adapter, UINT32 qpn, UINT8 flags,
                                          const IBAT_GROUP *broadcast)
{
    if (!ipoib_is_infiniband(adapter->port) || qpn >= IPOIB_GROUP_QPN || !broadcast ||
        broadcast->Scope > MAX_SCOPE)
        return IBAT_INVALID;

    ipoib_lock(adapter->port);
    adapter->link_up = true;
    adapter->qpn = qpn;
    adapter->flags = flags;
    adapter->broadcast = *broadcast;
    adapter->broadcast_epoch = adapter->port->subnet_epoch;
    ipoib_report_state(adapter);
    ipoib_unlock(adapter->port);
    ipoib_groups_settle(adapter);
    return register_now_or_later(adapter);
}

PASSIVE IBAT_STATUS IBAT_CALL RoceLinkUp(IPOIB_ADAPTER *adapter, const IBAT_ETHERNET *ethernet)
{
    if (ipoib_is_infiniband(adapter->port) || !ethernet)
        return IBAT_INVALID;

    ipoib_lock(adapter->port);
    adapter->link_up = true;
    adapter->ethernet = *ethernet;
    ipoib_report_state(adapter);
    ipoib_unlock(adapter->port);
    return register_now_or_later(adapter);
}

PASSIVE void IBAT_CALL IpoibLinkDown(IPOIB_ADAPTER *adapter)
{
    ipoib_lock(adapter->port);
    adapter->link_up = false;
    ipoib_report_state(adapter);
    ipoib_unlock(adapter->port);
    ipoib_endpoints_drop_all(adapter);
    ipoib_contexts_free_retired(adapter);
    ipoib_groups_settle(adapter);
}
