/* This host's ports, with their interfaces, IP addresses and GID tables, and changes to them. */
#ifndef CORE_INTERFACE_H
#define CORE_INTERFACE_H

#include "base/addressing.h"
#include "core/lru.h"

struct gid_slot {
    const struct interface *holder; /* NULL if empty */
    IBAT_GID gid;
    uint8_t type;
};

/* Ports are never freed, only reused, so a path may outlive the interface that asked for it. */
struct port {
    struct list interfaces; /* oldest first; empty if the port is unused */
    struct gid_slot *gids;  /* RoCE: IBAT_MAX_GIDS of them */
    struct list sa_queues;  /* path queries that wait to be sent, in the order of their turns */
    struct list sent_paths; /* queries in flight */
    uint32_t sent_count;
    uint32_t sent_due;    /* no sent path needs looking at before this */
    uint64_t sa_heard_at; /* uptime of the SA's last answer, or 0 */
};

/* The IP addresses of an interface, with an index. All zero is empty. */
struct address_set {
    IBAT_ADDRESS *list;
    uint16_t *slots; /* a hash table of places in the list, counted from 1 */
    uint32_t count, mask;
};

struct interface {
    struct list link, of_port;
    struct table_node by_port_guid;
    struct port *port;
    /* Endpoints, neighbours and paths are keyed by this id. So giving the interface a new id
     * forgets them all in one step, and the worker frees them later. */
    uint32_t id;
    uint32_t path_epoch; /* raising it outdates the paths alone */
    uint32_t lid_epoch;  /* raising it outdates peers' LIDs, as a new subnet manager does */
    IBAT_INTERFACE_IDENTITY identity;
    IBAT_INTERFACE_STATE state;
    struct address_set addresses;
    /* These do not change while it is registered, so the core's mutex is enough to use them. */
    IBAT_ADAPTER_CALLBACKS_2 callbacks;
    void *context;
    void *pin; /* keeps the driver loaded */
    enum {
        RELEASE_UNWANTED,
        RELEASE_WANTED,
        RELEASE_CALLED
    } release;
};

extern GUARDED struct list interfaces;

/* Oldest first. The body may remove the interface that it is given. */
#define FOR_EACH_INTERFACE(each) LIST_FOR_EACH_OF (struct interface, each, link, &interfaces)

LOCKED void interface_start(void);

LOCKED enum core_status interface_add(const IBAT_INTERFACE_IDENTITY *identity,
                                      struct interface **added);
LOCKED void interface_remove(struct interface *interface);
LOCKED void interface_set_state(struct interface *interface, const IBAT_INTERFACE_STATE *state);

LOCKED struct interface *interface_find(uint32_t id);
LOCKED struct port *port_find(uint64_t guid);

/* An interface whose adapter has yet to be asked to deregister, or NULL. */
LOCKED const struct interface *interface_next_to_release(void);

/* Whether the interface id in an entry is no longer in use. */
LOCKED bool interface_has_left(const struct entry *entry);

static inline bool interface_is_active(const struct interface *interface)
{
    return state_is_active(&interface->state);
}

static inline bool interface_is_first_of_port(const struct interface *interface)
{
    return interface->port->interfaces.next == &interface->of_port;
}

static inline bool interface_is_infiniband(const struct interface *interface)
{
    return interface->identity.LinkLayer == IBAT_LINK_INFINIBAND;
}

static inline bool interface_has(const struct interface *interface, uint32_t capability)
{
    return interface->identity.Capabilities & capability;
}

/* Whether two LIDs are one port's. With an LMC of n, a port has 2^n. */
static inline bool interface_same_port(const struct interface *interface, uint16_t a, uint16_t b)
{
    return !(swap16(a ^ b) >> interface->state.Lmc);
}

/* ---- local_address.c ---- */

/* Checks and copies a list. This is the long part, so it is done without the lock. */
UNLOCKED enum core_status local_address_prepare(const IBAT_ADDRESS *addresses, uint32_t count,
                                                struct address_set *prepared);

static inline void local_address_free(const struct address_set *set)
{
    if (set->list)
        seam_free(set->list);
}

/* Takes over a prepared set. */
LOCKED void local_address_set(struct interface *interface, const struct address_set *prepared);

/* The interface that has the address; of several, an active one. A scope id of 0 matches any. */
LOCKED struct interface *local_address_owner(const IBAT_IP *ip, uint32_t scope_id);
LOCKED bool local_address_is_on(const struct interface *interface, const IBAT_IP *ip,
                                uint32_t scope_id);

/* The interface's address that is most like the peer's, or NULL if it has none of that family. */
LOCKED const IBAT_IP *local_address_nearest(const struct interface *interface, const IBAT_IP *peer);

/* ---- gid_table.c ---- */

LOCKED enum core_status gid_table_set(const struct interface *interface, uint32_t index,
                                      const IBAT_GID *gid, uint8_t type);

/* The type of the interface's slot for that GID: v2 if it has both, IBAT_GID_ANY if none. */
LOCKED uint8_t gid_table_type_of(const struct interface *interface, const IBAT_GID *gid);

/* Empties the slots of an interface that has just left its port's list. */
LOCKED void gid_table_leave(const struct interface *interface);

/* Counts the filled slots of the interface's port, and writes them unless entries is NULL. */
LOCKED uint32_t gid_table_list(const struct interface *interface, IBAT_GID_ENTRY *entries);

/* ---- change.c: the recent changes, and the clients that wait to hear of them ---- */

LOCKED void change_start(void);

/* interface and subject, which is 16 bytes long, may be NULL. */
LOCKED void change_record(uint32_t kind, const struct interface *interface, const void *subject);

/* WAIT_CHANGE: answers at once if there are changes since that generation, and otherwise pends. */
LOCKED enum core_status change_wait(const struct core_call *call, uint64_t since, size_t *length);

/* Finishes the oldest wait that has a change to report, if there is one. */
LOCKED void change_finish_one_wait(void);

#endif
