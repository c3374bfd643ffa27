/* The ioctl handlers. By the time one runs, dispatch.c has checked the caller, the version and both
 * lengths, and has taken the spin lock unless its table says that the handler locks for itself. */
#ifndef CORE_IOCTL_H
#define CORE_IOCTL_H

#include "core/state.h"

enum {
    SOCKET_FAMILY_V4 = 2,
    SOCKET_FAMILY_V6 = 23
};

/* SOCKADDR_INET, for code that has no Windows header. */
struct socket_address {
    uint16_t family;
    uint16_t port;
    uint8_t v4[4]; /* the flow label in IPv6 */
    uint8_t v6[16];
    uint32_t scope_id;
};

struct ip_to_port_v6 {
    uint32_t version;
    struct socket_address address;
};

struct query_path_v6 {
    uint32_t version;
    struct socket_address local, remote;
};

struct ioctl {
    const struct core_call *call;
    /* A copy of the fixed part, because the reply overwrites the input. */
    union {
        uint32_t version;
        IOCTL_IBAT_IP_ADDRESSES_IN addresses;
        IOCTL_IBAT_MAC_TO_GID_IN mac;
        IOCTL_IBAT_IP_TO_PORT_IN ip_to_port_v5;
        struct ip_to_port_v6 ip_to_port_v6;
        struct query_path_v6 query_path;
        IBAT_ARRAY array;
        IBAT_WAIT wait;
        IBAT_RESOLVE resolve;
        IBAT_PAGE page;
    } in;
    void *out;
    size_t room;
    size_t length; /* of the reply; starts as the least that the table allows */
};

/* For a walk over all interfaces that must give a consistent reply. Adds to the count of rows done,
 * and releases the lock after every thousand or so. Returns false if the topology changed
 * meanwhile: the walk must then start again. */
static inline LOCKED bool ioctl_pace_walk(uint32_t *done, uint32_t rows)
{
    enum {
        ROWS_PER_HOLD = 1024
    };
    uint64_t generation = core.topology_generation;

    *done += rows;
    if (*done >= ROWS_PER_HOLD) {
        *done = 0;
        core_pause();
    }
    return generation == core.topology_generation;
}

typedef enum core_status ioctl_handler(struct ioctl *ioctl);

LOCKED ioctl_handler ioctl_ports, ioctl_ip_addresses, ioctl_mac_to_gid, ioctl_mac_to_path,
    ioctl_ip_to_port, ioctl_query_path;

LOCKED ioctl_handler ioctl_get_info, ioctl_get_statistics, ioctl_wait_change, ioctl_get_topology,
    ioctl_resolve, ioctl_wait_answers;
PASSIVE ioctl_handler ioctl_lookup, ioctl_get_paths;

PASSIVE ioctl_handler ioctl_list_neighbours, ioctl_list_paths;

LOCKED ioctl_handler ioctl_release_adapters;
PASSIVE ioctl_handler ioctl_reload, ioctl_flush;

#endif
