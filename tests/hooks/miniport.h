/* A miniport with one port, which keeps what the hooks hand to it. */
#ifndef TESTS_MINIPORT_H
#define TESTS_MINIPORT_H

#include "kernel.h"
#include "packets.h"

enum {
    BROADCAST_LID = 0xc000
};

struct miniport {
    IPOIB_PORT *port;
    IPOIB_ADAPTER *adapter; /* of the default partition */

    unsigned changes, sends, mads;
    struct bytes changed_mac, sent, mad;
    IPOIB_ENDPOINT sent_to;
    uint16_t sent_ethertype;

    const IBAT_PROVIDER *provider; /* what opening gives */
    bool provider_is_open, work_is_queued;
    bool holds_own_lock; /* a test sets it, and then only QueueWork may be called */
    unsigned locks;      /* times that the hooks have taken the port's */
    unsigned contexts_freed, joins, leaves;
    void *freed_context;
    IBAT_GID groups[2 * IPOIB_MAX_GROUPS + 2];
    size_t group_count;
};

extern struct miniport miniport;
extern const IBAT_GROUP miniport_broadcast;

IPOIB_PORT_CONFIG_2 miniport_port_config(void);
/* The partition is in host order, and is the LUID too. */
IPOIB_ADAPTER_CONFIG miniport_adapter_config(uint16_t partition);

/* A port with OWN_GID, OWN_LID and the P_Keys 0xffff and 0x8001, and no adapter. */
void miniport_create(IPOIB_PORT_CONFIG_2 config, const IBAT_PROVIDER *provider);
/* An adapter whose link is up. */
IPOIB_ADAPTER *miniport_open(IPOIB_ADAPTER_CONFIG config);
/* Both, for the default partition. */
void miniport_start(const IBAT_PROVIDER *provider);
/* The same with IPOIB_ADAPTER_CONFIG_2, and every callback but EndpointChanged. */
void miniport_start_full(const IBAT_PROVIDER *provider);
/* Runs the work item, if it is queued. */
void miniport_work(void);
void miniport_stop(void);

/* out may be NULL. The hooks are given a buffer of exactly the packet's length. */
IBAT_STATUS miniport_send(uint16_t ethertype, struct bytes packet, struct bytes *out);
IBAT_STATUS miniport_receive(uint16_t lid, uint16_t ethertype, struct bytes packet,
                             struct bytes *out);
/* Returns the MAC. */
struct bytes miniport_learn(IPOIB_ENDPOINT endpoint);

#endif
