/* The back end for stock Windows, with no IBAT device. Its interfaces are those that an
 * administrator has attached, and the adapters whose registry keys say that they run RoCE. */
#include "base/declared.h"
#include "dll/backend/backend.h"

enum {
    IPOIB_HEADER = 4,
    LINK_LOCAL_SCOPE = 2
};

/* Stands in for a GUID that only the vendor's driver knows. Equal seeds give equal ids. */
static uint64_t make_up_id(const void *seed, size_t size)
{
    uint64_t id = 0;

    for (size_t i = 0; i < size; i++)
        id = hash_mix(id, ((const uint8_t *)seed)[i]);
    return id << 24 | IBAT_MADE_UP_ID;
}

static IBAT_INTERFACE roce_interface(const struct adapter *adapter, const struct key_verdict *roce)
{
    uint64_t id = make_up_id(adapter->name, strlen(adapter->name));
    uint32_t version = roce->gid_type == IBAT_GID_ROCE_V1 ? IBAT_INTERFACE_ROCE_V1 : 0;

    return (IBAT_INTERFACE){
        .Identity = {.CaGuid = id,
                     .PortGuid = id,
                     .Vlan = roce->vlan,
                     .Capabilities = INTERFACE_ONE_GID_TYPE | version,
                     .Partition = UINT16_MAX,
                     .LinkLayer = IBAT_LINK_ROCE},
        .State = {.PKey = UINT16_MAX,
                  .Up = true,
                  .Ethernet.Mtu = min(adapter->mtu, (uint32_t)roce->mtu + ROCE_HEADER_ROOM)}};
}

/* A port's adapter and number never change, so a listing knows them better than `attach` does. The
 * broadcast group stays unknown, so there is no path to any group. */
static IBAT_INTERFACE infiniband_interface(const struct saved *saved, const struct saved_port *port,
                                           const struct listed_port *own)
{
    uint64_t guid = own ? own->guid : port->gid.unicast.interface_id;
    uint64_t ca_guid = own && own->ca_guid ? own->ca_guid : port->ca_guid;

    return (IBAT_INTERFACE){
        .Identity = {.CaGuid = ca_guid ? ca_guid : make_up_id(&guid, sizeof(guid)),
                     .PortGuid = guid,
                     .Vlan = IBAT_UNTAGGED,
                     .Capabilities = saved->listed_count ? IBAT_INTERFACE_LISTED : 0,
                     .Partition = pkey_as_full_member(port->pkey),
                     .PortNum = own && own->port_number ? own->port_number : port->port_number,
                     .LinkLayer = IBAT_LINK_INFINIBAND},
        .State = {.Gid.unicast = {port->gid.unicast.prefix, guid},
                  .Lid = declared_lid(port, own),
                  .PKey = port->pkey,
                  .PKeyIndex = port->pkey_index,
                  .Up = true,
                  .Group.Scope = LINK_LOCAL_SCOPE}};
}

/* The link carries the interface's packets whole, which shows an MTU of up to 2,048 bytes. Packets
 * that no MTU holds are those of connected mode, and show nothing. */
static uint8_t static_path_mtu(const struct adapter *adapter, const struct saved_port *port)
{
    uint32_t bytes = port->mtu;
    uint8_t mtu = PATH_MTU_256;

    if (!bytes)
        bytes =
            adapter->mtu > 4096 - IPOIB_HEADER ? SAFE_MTU : min(adapter->mtu + IPOIB_HEADER, 2048);
    while (mtu < PATH_MTU_4096 && path_mtu_bytes(mtu) < bytes)
        mtu++;
    return mtu;
}

static const struct saved_port *declaration_of(const struct adapter *adapter,
                                               const struct saved *saved)
{
    for (size_t i = 0; saved && i < saved->port_count; i++) {
        if (!strncmp(saved_ports(saved)[i].adapter, adapter->name, ADAPTER_NAME_SIZE))
            return &saved_ports(saved)[i];
    }
    return NULL;
}

static IBAT_REASON consider(const struct ip_tables *ip, struct adapter *adapter,
                            struct ports *ports)
{
    const struct saved_port *port = declaration_of(adapter, ports->saved);
    struct key_verdict verdict = adapter_key_judge(&adapter->key, port);
    bool is_infiniband = ports->saved && port && port->link_layer == IBAT_LINK_INFINIBAND;
    const struct listed_port *own = NULL;
    size_t added = ports->interface_count;
    IBAT_INTERFACE info;
    IBAT_REASON reason;

    if (is_infiniband && !verdict.reason)
        verdict.reason = declared_identify(ports->saved, port, adapter->mac, &own);
    adapter->not_rdma = verdict.not_rdma;
    adapter->fault = verdict.reason;
    adapter->fault_detail = verdict.detail;
    if (verdict.reason || (!is_infiniband && !verdict.gid_type))
        return IBAT_REASON_NONE;
    info = is_infiniband ? infiniband_interface(ports->saved, port, own)
                         : roce_interface(adapter, &verdict);
    info.Identity.Capabilities |= IBAT_INTERFACE_NO_DRIVER | (port ? IBAT_INTERFACE_DECLARED : 0);
    reason = claim_adapter(ip, adapter, info, ports);
    if (is_infiniband && ports->interface_count > added) {
        ports->interfaces[added].declared = port;
        ports->interfaces[added].listing = declared_listing(ports->saved, port, own);
        ports->interfaces[added].path_mtu = static_path_mtu(adapter, port);
    }
    return reason;
}

/* An adapter with a fault counts as something to offer, so that lookups name that fault. */
static IBAT_REASON list_ports(struct ip_tables *ip, struct ports *ports)
{
    size_t before = ports->interface_count;
    IBAT_REASON reason = adapters_read(ip, ports->saved && ports->saved->port_count);
    bool has_fault = false;

    for (size_t i = 0; !reason && i < ip->adapter_count; i++) {
        reason = consider(ip, &ip->adapters[i], ports);
        has_fault |= ip->adapters[i].fault != IBAT_REASON_NONE;
    }
    return reason || has_fault || ports->interface_count > before ? reason : IBAT_REASON_NO_DRIVER;
}

const struct backend stock_backend = {.list_ports = list_ports};
