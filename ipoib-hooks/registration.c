/* An adapter's registration with ibat.sys, which may come long after the adapter has opened. */
#include "hooks.h"

static PASSIVE void send_solicitation(IPOIB_ADAPTER *adapter, struct ipoib_solicitation ask)
{
    /* From no address, a solicitation would tell the target that its own is a duplicate. */
    if (!ip_is_unicast(ask.source) || !ip_is_unicast(ask.target) ||
        ip_is_v4(ask.source) != ip_is_v4(ask.target))
        return;
    if (ip_is_v4(ask.target))
        ipoib_arp_solicit(adapter, ask);
    else
        ipoib_nd_solicit(adapter, ask);
}

static PASSIVE void IBAT_CALL solicit(void *adapter, const IBAT_IP *source, const IBAT_IP *target)
{
    send_solicitation(adapter, (struct ipoib_solicitation){source, target, NULL});
}

/* A peer whose LID is unknown is left to the question on the link, whose answer gives that too. */
static PASSIVE void IBAT_CALL confirm(void *adapter, const IBAT_IP *source, const IBAT_IP *target,
                                      const UINT8 *mac)
{
    IPOIB_ENDPOINT peer;

    if (IpoibMacToEndpoint(adapter, mac, &peer) == IBAT_OK && peer.Lid)
        send_solicitation(adapter, (struct ipoib_solicitation){source, target, &peer});
}

static PASSIVE void IBAT_CALL release(void *adapter)
{
    IPOIB_PORT *port = ((IPOIB_ADAPTER *)adapter)->port;

    ipoib_lock(port);
    ipoib_defer(port, WORK_RELEASE);
    ipoib_unlock(port);
}

static const IBAT_ADAPTER_CALLBACKS_2 callbacks = {solicit, ipoib_sa_query, confirm, release};

static uint32_t capabilities_of(const IPOIB_ADAPTER *adapter)
{
    if (!ipoib_is_infiniband(adapter->port))
        return adapter->config.TracksNeighbours ? IBAT_INTERFACE_TRACKS_NEIGHBOURS : 0;
    return (adapter->config.Send ? IBAT_INTERFACE_SOLICITS : 0) |
           (adapter->config.Send && adapter->sends_unicast ? IBAT_INTERFACE_CONFIRMS : 0) |
           (adapter->config.SendMad ? IBAT_INTERFACE_ASKS_SA : 0);
}

static IBAT_INTERFACE_IDENTITY identity_of(const IPOIB_ADAPTER *adapter)
{
    const IPOIB_PORT_CONFIG *port = &adapter->port->config;
    IBAT_INTERFACE_IDENTITY identity = {.CaGuid = port->CaGuid,
                                        .PortGuid = port->PortGuid,
                                        .Luid = adapter->config.Luid,
                                        .Vlan = adapter->config.Vlan,
                                        .Capabilities = capabilities_of(adapter),
                                        .Partition = adapter->config.PKey,
                                        .PortNum = port->PortNum,
                                        .LinkLayer = port->LinkLayer};

    memcpy(identity.Mac, adapter->config.Mac, IBAT_MAC_LEN);
    return identity;
}

void ipoib_report_state(IPOIB_ADAPTER *adapter)
{
    IPOIB_PORT *port = adapter->port;
    IBAT_INTERFACE_STATE state = {.PKey = adapter->config.PKey};

    if (!adapter->registration)
        return;
    if (ipoib_is_infiniband(port)) {
        state.Up = ipoib_carries_ipoib(adapter);
        state.Gid = port->gid;
        state.Lid = port->lid;
        state.Lmc = port->lmc;
        state.SubnetEpoch = port->subnet_epoch;
        state.Group = adapter->broadcast;
        state.Group.Lid = ipoib_broadcast_lid(adapter);
        state.PKeyIndex = ipoib_pkey_index(port, adapter->config.PKey);
        if (state.PKeyIndex != IBAT_NO_INDEX)
            state.PKey = port->pkeys[state.PKeyIndex];
    } else {
        state.Up = adapter->link_up;
        state.Ethernet = adapter->ethernet;
    }
    ipoib_provider(port)->SetState(adapter->registration, &state);
}

/* The state goes last, so that no client finds the interface up with only part of the rest. */
static LOCKED IBAT_STATUS report_interface(IPOIB_ADAPTER *adapter)
{
    IBAT_STATUS status = ipoib_gids_report(adapter);

    if (status == IBAT_OK && adapter->address_count)
        status =
            ipoib_provider(adapter->port)
                ->SetAddresses(adapter->registration, adapter->addresses, adapter->address_count);
    if (status == IBAT_OK)
        ipoib_report_state(adapter);
    return status;
}

/* Only the two functions below write this, and they never overlap, so they need no lock for it. */
static UNCHECKED IBAT_REGISTRATION *registration_of(const IPOIB_ADAPTER *adapter)
{
    return adapter->registration;
}

/* An open provider keeps ibat.sys loaded, and ibat.sys can ask only a registered adapter to let go.
 * So a port with none must not keep it open. */
static PASSIVE void close_provider_if_unused(IPOIB_PORT *port)
{
    if (!port->provider || port->registrations)
        return;
    port->provider = NULL;
    port->close_provider(port->config.Context);
}

static PASSIVE IBAT_STATUS call_register(IPOIB_ADAPTER *adapter, IBAT_REGISTRATION **registration)
{
    IPOIB_PORT *port = adapter->port;
    IBAT_INTERFACE_IDENTITY identity = identity_of(adapter);

    if (!port->provider && port->open_provider)
        port->provider = port->open_provider(port->config.Context);
    if (!port->provider)
        return IBAT_NOT_RUNNING;
    return port->provider->Register2(&identity, &callbacks, adapter, registration);
}

IBAT_STATUS ipoib_register(IPOIB_ADAPTER *adapter)
{
    IPOIB_PORT *port = adapter->port;
    IBAT_REGISTRATION *registration;
    IBAT_STATUS status;
    bool has_endpoints;

    if (registration_of(adapter))
        return IBAT_OK;
    status = call_register(adapter, &registration);
    if (status != IBAT_OK) {
        close_provider_if_unused(port);
        return status;
    }

    port->registrations++;
    ipoib_lock(port);
    adapter->registration = registration;
    status = report_interface(adapter);
    has_endpoints = adapter->endpoint_count != 0;
    ipoib_unlock(port);
    if (status != IBAT_OK)
        ipoib_deregister(adapter);
    else if (has_endpoints)
        ipoib_endpoints_update_all(port, true);
    return status;
}

void ipoib_deregister(IPOIB_ADAPTER *adapter)
{
    IBAT_REGISTRATION *registration = registration_of(adapter);
    IPOIB_PORT *port = adapter->port;

    if (!registration)
        return;
    ipoib_lock(port);
    adapter->registration = NULL;
    ipoib_unlock(port);
    port->provider->Deregister(registration);
    port->registrations--;
    close_provider_if_unused(port);
}
