/* Makes an RDMA interface of an adapter, for the back ends that have no list of addresses. */
#include "dll/backend/backend.h"

/* ibat.sys counts its ids upwards from the bottom. */
#define ID_OF_INDEX(index) (0x80000000U | (index))

static bool is_claimed(const struct ip_tables *ip, const struct adapter *adapter,
                       const struct ports *ports)
{
    for (size_t i = 0; i < ports->interface_count; i++) {
        const struct rdma_interface *rdma = &ports->interfaces[i];
        bool has_luids = adapter->luid && rdma->info.Identity.Luid;

        if (rdma->index == adapter->index ||
            (has_luids && rdma->info.Identity.Luid == adapter->luid))
            return true;
        /* Where either side has no LUID, an address that both have says which is which. */
        for (size_t j = 0; !has_luids && j < ports->address_count; j++) {
            if (ports->addresses[j].interface_id != rdma->info.Id)
                continue;
            FOR_EACH_WITH_IP (own, ip->addresses, ip->address_count, &ports->addresses[j].key.ip) {
                if (own->index == adapter->index)
                    return true;
            }
        }
    }
    return false;
}

static void add_gid(const IBAT_INTERFACE *info, const void *gid, struct ports *ports)
{
    const IBAT_INTERFACE_IDENTITY *identity = &info->Identity;
    IBAT_GID_ENTRY *entry = &ports->gids[ports->gid_count++];

    *entry = (IBAT_GID_ENTRY){.PortGuid = identity->PortGuid,
                              .Luid = identity->Luid,
                              .InterfaceId = info->Id,
                              .Index = IBAT_NO_INDEX,
                              .Vlan = identity->Vlan,
                              .Type = identity->Capabilities & IBAT_INTERFACE_ROCE_V1
                                          ? IBAT_GID_ROCE_V1
                                          : IBAT_GID_ROCE_V2};
    if (identity->LinkLayer == IBAT_LINK_INFINIBAND) {
        entry->Index = 0; /* where every port has its own GID */
        entry->Type = IBAT_GID_INFINIBAND;
    }
    memcpy(&entry->Gid, gid, sizeof(entry->Gid));
    memcpy(entry->Mac, identity->Mac, IBAT_MAC_LEN);
}

static bool has_gid_of_port(const struct ports *ports, const IBAT_INTERFACE *info)
{
    for (size_t i = 0; i < ports->gid_count; i++) {
        if (gid_equal(&ports->gids[i].Gid, &info->State.Gid) && ports->gids[i].Index == 0)
            return true;
    }
    return false;
}

IBAT_REASON claim_adapter(const struct ip_tables *ip, const struct adapter *adapter,
                          IBAT_INTERFACE info, struct ports *ports)
{
    uint32_t capabilities = info.Identity.Capabilities;
    bool is_roce = info.Identity.LinkLayer == IBAT_LINK_ROCE;

    /* No later back end may answer where a declaration or a key is at fault, or says otherwise. */
    if (adapter->fault || (!is_roce && adapter_key_says_ethernet(&adapter->key)) ||
        is_claimed(ip, adapter, ports))
        return IBAT_REASON_NONE;
    if (RESIZE(ports->interfaces, ports->interface_count + 1) ||
        RESIZE(ports->addresses, ports->address_count + ip->address_count) ||
        RESIZE(ports->gids, ports->gid_count + ip->address_count + 1))
        return IBAT_REASON_NO_MEMORY;
    info.Id = ID_OF_INDEX(adapter->index);
    info.Identity.Luid = adapter->luid;
    info.Identity.Capabilities &= INTERFACE_PUBLIC_CAPABILITIES;
    memcpy(info.Identity.Mac, adapter->mac, IBAT_MAC_LEN);
    info.State.Up &= adapter->up;
    ports->interfaces[ports->interface_count++] = (struct rdma_interface){
        .info = info, .capabilities = capabilities, .index = adapter->index};
    if (!gid_is_zero(&info.State.Gid) && !has_gid_of_port(ports, &info))
        add_gid(&info, &info.State.Gid, ports);
    for (size_t i = 0; i < ip->address_count; i++) {
        const struct ip_address *address = &ip->addresses[i];

        if (address->index != adapter->index || !ip_is_unicast(&address->key.ip) ||
            (capabilities & INTERFACE_IPV4_ONLY && !ip_is_v4(&address->key.ip)))
            continue;
        ports->addresses[ports->address_count++] =
            (struct rdma_address){.key.ip = address->key.ip, .interface_id = info.Id};
        if (address->usable && is_roce)
            add_gid(&info, &address->key.ip, ports);
    }
    return IBAT_REASON_NONE;
}
