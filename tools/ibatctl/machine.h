/* This host as the driver sees it, joined with the IP stack's names and prefixes. */
#ifndef IBATCTL_MACHINE_H
#define IBATCTL_MACHINE_H

#include "device.h"

struct adapter_address {
    IBAT_ADDRESS address;
    unsigned prefix_length; /* 0 where the system does not say */
};

/* A network interface of the IP stack. */
struct adapter {
    char *name;
    uint64_t luid; /* the index, on a system without LUIDs */
    uint32_t index;
    uint8_t mac[IBAT_MAC_LEN];
    size_t address_count;
    struct adapter_address *addresses;
};

struct machine {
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

/* Each returns NULL if there is none. */
const IBAT_INTERFACE *machine_interface(uint32_t id);
const IBAT_INTERFACE *machine_interface_of(const IBAT_RESULT *result);
const struct adapter *machine_adapter_with_luid(uint64_t luid);
const struct adapter *machine_adapter(const IBAT_INTERFACE *rdma);
const char *machine_name(const IBAT_INTERFACE *rdma);

unsigned machine_prefix_length(const IBAT_LOCAL_ADDRESS *address);

const char *link_layer_name(uint8_t link_layer);
const char *gid_type_name(uint8_t type);

#endif
