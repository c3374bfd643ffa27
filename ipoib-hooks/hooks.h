/* What the files of the hooks share. */
#ifndef IPOIB_HOOKS_INTERNAL_H
#define IPOIB_HOOKS_INTERNAL_H

#include <iba/ipoib_hooks.h>

#include "base/address.h"
#include "base/list.h"
#include "base/locking.h"
#include "base/table.h"

enum {
    ADDRESSES_REMEMBERED = 3, /* of each peer */
    CACHE_SEGMENTS = 1024,
    CACHE_SHARDS = 256
};

/* A binding ties a MAC to a peer's GID, on every partition of a port. A GID has as many bindings as
 * it has had peers in one partition. A binding outlives its endpoints, since the IP stack and
 * ibat.sys may still hold its MAC. */
struct ipoib_binding {
    struct table_node by_mac;
    struct ipoib_endpoint *endpoints; /* one for each adapter that knows the peer */
    uint32_t last_qpn;
    uint8_t nth; /* how many bindings the GID had before */
    uint8_t mac[IBAT_MAC_LEN];
    IBAT_GID gid;
    struct table_node by_gid;
    struct list idle; /* on the port's list while it has no endpoint */
};

/* The miniport's context of an endpoint, which outlives it until FreeContext has been called. */
struct ipoib_context {
    void *value;
    struct ipoib_context *next_retired;
};

/* A peer's queue pair, as one adapter knows it. */
struct ipoib_endpoint {
    IPOIB_ADAPTER *adapter;
    struct ipoib_endpoint *sibling; /* the same binding on another adapter */
    struct ipoib_binding *binding;
    struct ipoib_context *context;
    uint32_t qpn;
    uint32_t lid_epoch; /* lid and context count only while this is the port's */
    uint32_t heard;     /* the adapter's learn_count when it was last heard */
    uint32_t addresses[ADDRESSES_REMEMBERED]; /* hashes of its latest IP addresses, or 0 */
    uint16_t lid;
    uint8_t flags;
    uint8_t uses;   /* by the data path, lately */
    bool cached;    /* the cache may hold an answer that rests on it */
    bool holds_lid; /* it is the one last heard at its LID, and by_lid is in the table */
    struct table_node by_lid;
    struct list by_age;
};

/* Written under the lock, and read without it. */
struct ipoib_cache {
    uintptr_t mask;
    uintptr_t segments[CACHE_SEGMENTS];
    uintptr_t generations[CACHE_SHARDS];
    uint32_t segment_count;
};

/* What the IP stack had in a DHCP request, for its reply. */
struct ipoib_dhcp_request {
    bool sent, broadcast, had_identifier, replaced_identifier;
    uint32_t transaction;
};

struct ipoib_gid_slot {
    IPOIB_ADAPTER *holder;
    IBAT_GID gid;
    uint8_t type;
};

/* Calls that are owed, and that ipoib_unlock makes. */
struct ipoib_owed_calls {
    bool for_provider;      /* Deliver */
    bool for_worker;        /* QueueWork */
    IPOIB_ADAPTER *changed; /* EndpointChanged, with this MAC */
    uint8_t mac[IBAT_MAC_LEN];
};

/* What IpoibPortWork has been asked to do. */
enum ipoib_work {
    WORK_REGISTER = 1,
    WORK_RELEASE = 2,
    WORK_LIDS = 4,   /* tell the miniport of each peer whose LID is outdated */
    WORK_REPORT = 8, /* tell ibat.sys of every endpoint again */
    WORK_CONTEXTS = 16,
    WORK_GROUPS = 32
};

struct IPOIB_PORT {
    IPOIB_PORT_CONFIG config;
    void(IBAT_CALL *queue_work)(void *context);
    const IBAT_PROVIDER *(IBAT_CALL *open_provider)(
        void *context); /* this and the next may be NULL */
    void(IBAT_CALL *close_provider)(void *context);
    /* Written by PASSIVE_LEVEL calls, and the provider only while nothing is registered. */
    const IBAT_PROVIDER *provider;
    uint32_t registrations;

    GUARDED struct ipoib_owed_calls owed;
    GUARDED unsigned work;
    GUARDED struct list adapters;
    GUARDED uint32_t adapter_count;

    GUARDED IBAT_GID gid;
    GUARDED uint16_t lid;
    GUARDED uint8_t lmc;
    uint8_t mac[IBAT_MAC_LEN];
    GUARDED uint32_t subnet_epoch;
    GUARDED uint32_t lid_epoch; /* differs whenever peers' LIDs may have been reassigned */
    GUARDED uint32_t pkey_count;
    GUARDED uint16_t pkeys[IPOIB_MAX_PKEYS];

    GUARDED struct list idle_bindings; /* oldest first */
    GUARDED uint32_t idle_binding_count;
    GUARDED bool has_forgotten_bindings;
    GUARDED struct table bindings_by_mac;
    GUARDED struct table bindings_by_gid;
    GUARDED struct table endpoints_by_lid;
    GUARDED struct table groups_by_mac;

    GUARDED struct ipoib_gid_slot gid_slots[IBAT_MAX_GIDS];
};

struct IPOIB_ADAPTER {
    IPOIB_PORT *port;
    IPOIB_ADAPTER_CONFIG config; /* with Mac, PKey and Vlan as IBAT_INTERFACE_IDENTITY has them */
    void(IBAT_CALL *join)(void *context, const IBAT_GID *mgid);
    void(IBAT_CALL *leave)(void *context, const IBAT_GID *mgid);
    void(IBAT_CALL *free_context)(void *context, void *endpoint_context);
    bool sends_unicast;
    uint64_t seed;
    struct ipoib_cache cache;

    GUARDED struct list link;
    GUARDED IBAT_REGISTRATION *registration;
    GUARDED uint32_t callbacks_running; /* of EndpointChanged */

    GUARDED bool link_up;
    GUARDED uint8_t flags;
    GUARDED uint32_t qpn;
    GUARDED IBAT_GROUP broadcast;
    GUARDED uint32_t broadcast_epoch; /* the port's subnet_epoch at link-up */
    GUARDED IBAT_ETHERNET ethernet;

    GUARDED IBAT_ADDRESS *addresses;
    GUARDED uint32_t address_count;
    GUARDED struct list endpoints; /* least recently heard first */
    GUARDED uint32_t endpoint_count, learn_count;
    GUARDED struct ipoib_context *retired_contexts;

    GUARDED struct list groups;
    GUARDED uint32_t group_count;
    uint32_t multicast_lists; /* how many have been set */
    GUARDED struct ipoib_dhcp_request dhcp[4];
    GUARDED uint32_t dhcp_requests;
};

static inline bool ipoib_is_infiniband(const IPOIB_PORT *port)
{
    return port->config.LinkLayer == IBAT_LINK_INFINIBAND;
}

static inline bool ipoib_mac_is_group(const uint8_t *mac)
{
    return mac[0] & 1;
}

static inline bool ipoib_mac_is_unicast(const uint8_t *mac)
{
    return !ipoib_mac_is_group(mac) && !bytes_are_zero(mac, IBAT_MAC_LEN);
}

/* A link is of no use for IPoIB until the port has a GID to put in its packets. */
static inline LOCKED bool ipoib_carries_ipoib(const IPOIB_ADAPTER *adapter)
{
    return adapter->link_up && ipoib_is_infiniband(adapter->port) &&
           !gid_is_zero(&adapter->port->gid);
}

/* Every report to ibat.sys goes through this, so that none is left undelivered. */
static inline LOCKED const IBAT_PROVIDER *ipoib_provider(IPOIB_PORT *port)
{
    port->owed.for_provider = true;
    return port->provider;
}

/* The broadcast group's LID, or 0 if the subnet manager has changed since the group was joined. */
static inline LOCKED uint16_t ipoib_broadcast_lid(const IPOIB_ADAPTER *adapter)
{
    return adapter->broadcast_epoch == adapter->port->subnet_epoch ? adapter->broadcast.Lid : 0;
}

static inline LOCKED void ipoib_defer(IPOIB_PORT *port, enum ipoib_work work)
{
    port->owed.for_worker |= !port->work;
    port->work |= work;
}

/* ---- state.c ---- */

ACQUIRES_LOCK void ipoib_lock(IPOIB_PORT *port);
RELEASES_LOCK void ipoib_unlock(IPOIB_PORT *port);
/* The memory is zeroed. The first serves before there is a port. */
void *ipoib_allocate_zeroed(const IPOIB_PORT_CONFIG *config, size_t size);
LOCKED void *ipoib_allocate(IPOIB_PORT *port, size_t size);
LOCKED void ipoib_free(IPOIB_PORT *port, void *memory);
/* The best entry for a partition in the port's table, or IBAT_NO_INDEX. */
LOCKED uint16_t ipoib_pkey_index(const IPOIB_PORT *port, uint16_t partition);
LOCKED bool ipoib_mac_is_local(const IPOIB_PORT *port, const uint8_t *mac);
/* The port's adapters in turn, without holding the lock between them. NULL follows the last. */
PASSIVE IPOIB_ADAPTER *ipoib_next_adapter(IPOIB_PORT *port, const IPOIB_ADAPTER *after);

#define FOR_EACH_ADAPTER(each, port) \
    for (IPOIB_ADAPTER *each = NULL; (each = ipoib_next_adapter(port, each));)

/* ---- registration.c ---- */

/* Each does nothing if there is nothing to do. */
PASSIVE IBAT_STATUS ipoib_register(IPOIB_ADAPTER *adapter);
PASSIVE void ipoib_deregister(IPOIB_ADAPTER *adapter);

LOCKED void ipoib_report_state(IPOIB_ADAPTER *adapter);

/* ---- macs.c ---- */

/* The MAC that the port itself has. */
void ipoib_mac_of_port(const IPOIB_PORT_CONFIG *config, uint8_t *mac);
/* A GID's bindings in turn: after is NULL for the first, and NULL follows the last. */
LOCKED struct ipoib_binding *ipoib_binding_by_gid(const IPOIB_PORT *port, const IBAT_GID *gid,
                                                  const struct ipoib_binding *after);
LOCKED struct ipoib_binding *ipoib_binding_by_mac(const IPOIB_PORT *port, const uint8_t *mac);
/* binding may be NULL. */
LOCKED struct ipoib_endpoint *ipoib_endpoint_of(const IPOIB_ADAPTER *adapter,
                                                const struct ipoib_binding *binding);
/* Finds or makes a binding that the adapter is not using, for an endpoint that it will add. */
LOCKED IBAT_STATUS ipoib_binding_acquire(IPOIB_ADAPTER *adapter, const IPOIB_ENDPOINT *peer,
                                         struct ipoib_binding **binding);
/* After its last endpoint has gone. */
LOCKED void ipoib_binding_release(IPOIB_PORT *port, struct ipoib_binding *binding);
LOCKED void ipoib_binding_forget_oldest(IPOIB_PORT *port);

/* ---- endpoints.c ---- */

/* The peer with this GID and QPN, or else the GID's peer last heard, or NULL. */
LOCKED struct ipoib_endpoint *ipoib_endpoint_by_gid(const IPOIB_ADAPTER *adapter,
                                                    const IBAT_GID *gid, uint32_t qpn);
LOCKED struct ipoib_endpoint *ipoib_endpoint_by_lid(const IPOIB_ADAPTER *adapter, uint16_t lid);
LOCKED bool ipoib_endpoint_has_lid(const struct ipoib_endpoint *endpoint, uint16_t lid);
/* What the data path may use of it. context may be NULL. */
LOCKED IPOIB_ENDPOINT ipoib_endpoint_read(const struct ipoib_endpoint *endpoint, void **context);
/* Counts a packet. Returns whether the peer is in use, and so belongs in the cache. */
LOCKED bool ipoib_endpoint_use(struct ipoib_endpoint *endpoint);
/* Each of these three may queue one EndpointChanged callback for ipoib_unlock to make. There is
 * room for only one, so release the lock between two such calls. address is one that the peer has
 * or wants, by which it is known after a restart; or NULL. */
LOCKED IBAT_STATUS ipoib_endpoint_learn(IPOIB_ADAPTER *adapter, const IPOIB_ENDPOINT *peer,
                                        const IBAT_IP *address, struct ipoib_endpoint **learnt);
LOCKED IBAT_STATUS ipoib_endpoint_set_context(struct ipoib_endpoint *endpoint, void *context);
LOCKED void ipoib_endpoint_drop(struct ipoib_endpoint *endpoint);
/* Tells ibat.sys, if the adapter is registered. */
LOCKED IBAT_STATUS ipoib_endpoint_report(const struct ipoib_endpoint *endpoint);
/* These hold the lock for a little work at a time. The first forgets the LIDs of an earlier epoch,
 * and may also report every endpoint to ibat.sys. */
UNLOCKED void ipoib_endpoints_update_all(IPOIB_PORT *port, bool report);
UNLOCKED void ipoib_endpoints_drop_all(IPOIB_ADAPTER *adapter);
PASSIVE void ipoib_contexts_free_retired(IPOIB_ADAPTER *adapter);

/* ---- datapath.c ---- */

/* The adapter's own link address. IBAT_DROPPED while its link is down. */
UNLOCKED IBAT_STATUS ipoib_own_endpoint(IPOIB_ADAPTER *adapter, IPOIB_ENDPOINT *own);

/* What a packet says of an address. */
struct ipoib_claim {
    const IBAT_IP *address;
    IBAT_CLAIM how;
    bool tentative; /* the sender only wants it, or does not insist, so ibat.sys is not told */
};

/* Learns a peer from ARP or neighbour discovery. */
UNLOCKED IBAT_STATUS ipoib_learn_sender(IPOIB_ADAPTER *adapter, const IPOIB_ENDPOINT *peer,
                                        struct ipoib_claim claim, uint8_t *mac);

/* ---- groups.c ---- */

LOCKED IBAT_STATUS ipoib_groups_start(IPOIB_ADAPTER *adapter);
/* The IP stack has reported that it is a member, or no longer. */
UNLOCKED void ipoib_group_report(IPOIB_ADAPTER *adapter, const IBAT_IP *address, bool member);
/* Calls Join and Leave until the miniport is in the groups that it should be in. */
PASSIVE void ipoib_groups_settle(IPOIB_ADAPTER *adapter);
PASSIVE void ipoib_groups_free(IPOIB_ADAPTER *adapter);

/* ---- arp.c, nd.c, dhcp.c and reports.c ---- */

struct ipoib_rewrite {
    const uint8_t *in;
    size_t length;
    uint8_t *out;
    size_t size; /* the room, and on success the length */
};

/* A solicitation goes to the target's group, unless one peer is given. */
struct ipoib_solicitation {
    const IBAT_IP *source, *target;
    const IPOIB_ENDPOINT *peer;
};

UNLOCKED IBAT_STATUS ipoib_arp_send(IPOIB_ADAPTER *adapter, struct ipoib_rewrite *rewrite);
UNLOCKED IBAT_STATUS ipoib_arp_receive(IPOIB_ADAPTER *adapter, uint16_t lid,
                                       struct ipoib_rewrite *rewrite);
PASSIVE void ipoib_arp_solicit(IPOIB_ADAPTER *adapter, struct ipoib_solicitation ask);

bool ipoib_is_nd(const uint8_t *packet, size_t length);
UNLOCKED IBAT_STATUS ipoib_nd_send(IPOIB_ADAPTER *adapter, struct ipoib_rewrite *rewrite);
UNLOCKED IBAT_STATUS ipoib_nd_receive(IPOIB_ADAPTER *adapter, uint16_t lid,
                                      struct ipoib_rewrite *rewrite);
PASSIVE void ipoib_nd_solicit(IPOIB_ADAPTER *adapter, struct ipoib_solicitation ask);

bool ipoib_is_dhcp(const uint8_t *packet, size_t length);
/* IBAT_NOT_FOUND: the message is not the adapter's own, and should pass as it is. */
UNLOCKED IBAT_STATUS ipoib_dhcp_send(IPOIB_ADAPTER *adapter, struct ipoib_rewrite *rewrite);
UNLOCKED IBAT_STATUS ipoib_dhcp_receive(IPOIB_ADAPTER *adapter, struct ipoib_rewrite *rewrite);

bool ipoib_is_report(uint16_t ethertype, const uint8_t *packet, size_t length);
UNLOCKED void ipoib_report_read(IPOIB_ADAPTER *adapter, uint16_t ethertype, const uint8_t *packet,
                                size_t length);

/* ---- sa.c ---- */

PASSIVE void IBAT_CALL ipoib_sa_query(void *context, uint32_t transaction,
                                      const IBAT_PATH_RECORD *query, uint32_t fields);

/* ---- roce.c ---- */

LOCKED IBAT_STATUS ipoib_gids_report(IPOIB_ADAPTER *adapter);
LOCKED void ipoib_gids_release(IPOIB_ADAPTER *adapter);

#endif
