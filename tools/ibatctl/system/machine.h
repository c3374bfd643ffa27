/* This host as ibat.dll's back ends see it, joined with the IP stack's names and prefixes. */
#ifndef IBATCTL_MACHINE_H
#define IBATCTL_MACHINE_H

#include "output/console.h"

#include "base/adapter_key.h"

#define VENDOR_DEVICE (IBAT_INTERFACE_VENDOR_V5 | IBAT_INTERFACE_VENDOR_V6)

struct adapter_address {
    IBAT_ADDRESS address;
    unsigned prefix_length; /* 0 where the system does not say */
};

/* A network interface of the IP stack. */
struct adapter {
    char *name;
    char *guid;    /* in braces. Unlike the rest, it lasts as long as the adapter */
    uint64_t luid; /* the index, on a system without LUIDs */
    uint32_t index;
    uint8_t mac[IBAT_MAC_LEN];
    struct adapter_key key;
    HKEY open_key; /* its registry key itself, or NULL */
    size_t address_count;
    struct adapter_address *addresses;
};

struct machine {
    HRESULT status; /* of IbatQueryTopology. After a failure the topology is empty */
    IBAT_TOPOLOGY *topology;
    const IBAT_INTERFACE *interfaces;
    const IBAT_LOCAL_ADDRESS *addresses;
    const IBAT_GID_ENTRY *gids;
    size_t adapter_count;
    struct adapter *adapters;
};

/* Read on first use. */
const struct machine *machine_get(void);
void machine_forget_adapters(void);

#define FOR_EACH_INTERFACE(each) \
    FOR_EACH (each, machine_get()->interfaces, machine_get()->topology->InterfaceCount)
#define FOR_EACH_ADDRESS(each) \
    FOR_EACH (each, machine_get()->addresses, machine_get()->topology->AddressCount)
#define FOR_EACH_ADAPTER(each) \
    FOR_EACH (each, machine_get()->adapters, machine_get()->adapter_count)

/* Each returns NULL if there is none. */
const struct adapter_address *adapter_address(const struct adapter *adapter, const IBAT_IP *ip);
const IBAT_LOCAL_ADDRESS *machine_first_address(const IBAT_INTERFACE *rdma, size_t *count);
const IBAT_INTERFACE *machine_interface_with(const SOCKADDR_INET *own_address);
const IBAT_INTERFACE *machine_interface(uint32_t id);
const IBAT_INTERFACE *machine_interface_of(const IBAT_RESULT *result);
const struct adapter *machine_adapter_with_luid(uint64_t luid);
const struct adapter *machine_adapter_with_guid(const char *guid);
const struct adapter *machine_adapter(const IBAT_INTERFACE *rdma);
const char *machine_name(const IBAT_INTERFACE *rdma);

unsigned machine_prefix_length(const IBAT_LOCAL_ADDRESS *address);

/* False where the prefix length is unknown, and for a link-local address. */
bool machine_subnet_holds(const IBAT_LOCAL_ADDRESS *local, const IBAT_IP *ip);

/* A bond is one adapter on several ports, of which the active one holds the GIDs. */
bool machine_is_bond_leg(const IBAT_INTERFACE *rdma);
bool machine_has_gids(const IBAT_INTERFACE *rdma);

static inline bool interface_is(const IBAT_INTERFACE *rdma, uint32_t any_capability)
{
    return rdma && rdma->Identity.Capabilities & any_capability;
}

static inline bool interface_has_hooks(const IBAT_INTERFACE *rdma)
{
    return rdma && !interface_is(rdma, VENDOR_DEVICE | IBAT_INTERFACE_NO_DRIVER);
}

const char *back_end_name(const IBAT_INTERFACE *rdma); /* NULL for NULL */
const char *link_layer_name(uint8_t link_layer);
const char *gid_type_name(uint8_t type);

#endif
