/* A host for the policy to decide on, described in text. It needs no operating system. */
#ifndef POLICY_HOST_H
#define POLICY_HOST_H

#include "test.h"

#include "base/list.h"
#include "dll/policy/plan.h"

/* Interface indexes. A port's GUID is 0002c90300000100 plus its index, and its MAC ends in it. */
enum {
    A1 = 1,
    A2,
    A1_8001, /* a second partition on A1's port */
    ETH0,
    OFFICE,
    SPARE,
    OTHER
};

struct nic {
    uint32_t index;
    uint8_t link; /* 0 for an ordinary adapter */
    /* With prefix lengths, and spaces between. ? before one makes it tentative, ~ deprecated,
     * and ! SkipAsSource. */
    const char *addresses;
    uint32_t port_of;         /* the interface whose port it shares */
    uint16_t partition, vlan; /* 0 for the default partition, and for untagged */
    uint32_t metric, mtu, capabilities;
    bool down, no_pkey, no_gids;
};

/* Starts again from A1 to OFFICE, with a gateway on A1 and two on ETH0. */
void host_reset(void);
/* Gives the interface, to be adjusted. Its addresses get on-link routes and, on RoCE, two GID slots
 * each from slot 2, for v1 and then v2. */
struct rdma_interface *host_add(struct nic nic);
struct rdma_interface *host_interface(uint32_t index);
/* gateway may be NULL. */
void host_route(const char *prefix, const char *gateway, uint32_t index, uint32_t metric);
/* Once, after the last change. */
struct snapshot *host_snapshot(void);

IBAT_IP ip_of(const char *text);
/* A NULL source is the wildcard. */
struct key key_of(const char *source, const char *destination);

/* The text is good until the next call. IPv4 comes out in its mapped form. */
const char *text_of_gid(const void *gid);
const char *text_of_mac(const uint8_t *mac);

#endif
