/* What the core knows of other hosts, and how it finds out. Each part uses only those above it. */
#ifndef CORE_PEERS_H
#define CORE_PEERS_H

#include "core/client.h"
#include "core/interface.h"

/* ---- saved.c: the settings and the static IP -> GID mappings ---- */

PASSIVE void saved_read_registry(void);
/* Reads the registry and the file, and reports a change of everything. */
PASSIVE void saved_reload(void);
/* Reads the file unless that has been tried. Returns whether it did. */
PASSIVE bool saved_read_once(void);
/* For the worker. Returns the milliseconds until it should be called again, or CORE_IDLE. */
PASSIVE uint32_t saved_retry(void);
LOCKED void saved_forget(void);

/* Whether every read of the file has failed, so that any address might have a mapping. */
LOCKED bool saved_is_unreadable(void);
LOCKED bool saved_find_mapping(const IBAT_IP *address, IBAT_GID *gid);

/* ---- endpoint.c: the remote InfiniBand queue pairs that each interface knows, by MAC ---- */

/* Endpoints that have one GID are siblings. Only the primary one is indexed by GID, and holds the
 * port's LID, so that a GID with many endpoints makes no hash chain long. */
struct endpoint {
    struct entry entry;   /* keyed by MAC */
    struct list siblings; /* a ring with no head */
    struct table_node by_gid;
    IBAT_GID gid;
    IBAT_IP address; /* the IP address that it last claimed */
    uint32_t lid_epoch;
    uint16_t lid; /* 0 if unknown */
    bool is_primary;
};

extern struct lru endpoints;

LOCKED void endpoint_start(void);

LOCKED enum core_status endpoint_set(const struct interface *interface, const uint8_t *mac,
                                     const IBAT_GID *gid);

LOCKED struct endpoint *endpoint_by_gid(const struct interface *interface, const IBAT_GID *gid);
LOCKED struct endpoint *endpoint_by_mac(const struct interface *interface, const uint8_t *mac);

/* Takes a port's LID, or 0, from a packet or from the SA. Returns whether the LID has changed. */
LOCKED bool endpoint_take_lid(const struct interface *interface, const IBAT_GID *gid, uint16_t lid);
/* Whether the port was last heard under an earlier subnet manager. */
LOCKED bool endpoint_lid_is_outdated(const struct interface *interface, const IBAT_GID *gid);
/* 0 if it is unknown or outdated. */
LOCKED uint16_t endpoint_lid(const struct interface *interface, const IBAT_GID *gid);

/* ---- solicit.c: solicitations that wait for the worker to hand them to an adapter ---- */

struct solicitation {
    IBAT_IP source, target;
    uint32_t serial; /* of the target's last claim; if it is heard again first, nothing is sent */
    uint8_t mac[IBAT_MAC_LEN]; /* if not zero, the first packet goes to this endpoint by unicast */
    uint8_t repeats;           /* broadcasts that follow, SOLICIT_REPEAT_MS apart */
};

enum {
    SOLICIT_REPEAT_MS = 150
};

typedef bool solicit_test(uint32_t interface_id, const IBAT_IP *target, uint32_t serial);

LOCKED void solicit_start(solicit_test *is_unheard);
LOCKED void solicit_stop(void);

/* Each returns false if a limit is reached. The interface must be one that solicits. */
LOCKED bool solicit_to_resolve(struct requester requester, const struct interface *interface,
                               const struct solicitation *solicitation, bool is_retry);
LOCKED bool solicit_to_confirm(struct client *client, const struct interface *interface,
                               const struct solicitation *solicitation);
/* For a challenge: broadcasts now, and again once a live owner has had time to answer. */
LOCKED bool solicit_twice(const struct interface *interface, const IBAT_IP *target);

/* A callback that the worker is to make once it has released the lock, if interface is set. */
struct solicit_call {
    const struct interface *interface;
    struct solicitation solicitation;
};

/* Takes one step, which may fill in the call. Returns the milliseconds until the next step: 0 if
 * it took one, CORE_IDLE if none is left. */
LOCKED uint32_t solicit_next(uint32_t now, struct solicit_call *call);
PASSIVE void solicit_call(const struct solicit_call *call);

/* ---- neighbour.c: who has each IP address, which is how a peer is seen to move.
 *
 * A claim is an ARP or neighbour discovery packet in which a peer says that it has an address. The
 * owner is the peer whose claim is believed, and a rival is another that has claimed the address. A
 * challenge solicits the address again, to see which of the two still answers. ---- */

struct neighbour {
    struct entry entry;     /* keyed by IP address */
    uint64_t heard_at;      /* uptime, which does not wrap however long the peer is idle */
    uint64_t waiting_slots; /* the answer slots of the processes that wait for it */
    uint32_t serial; /* of the last claim heard; 0 while the address has only been asked for */
    uint32_t moved_at, challenged_at, solicited_at;
    uint8_t owner[IBAT_MAC_LEN];
    uint8_t rival[IBAT_MAC_LEN]; /* the last other claimant, or zero */
    bool announced : 1;          /* the owner took the address unasked, at moved_at */
    bool challenged : 1;         /* the owner has been silent since challenged_at */
    bool duplicated : 1;         /* the owner and the rival both answered the challenge */
    /* Until it is next heard: */
    bool solicited : 1;  /* last at solicited_at */
    bool unanswered : 1; /* a recent solicitation has had time to be answered */
    bool withdrawn : 1;  /* a client has found the peer silent, so the claim has ended */
};

extern struct lru neighbours;

LOCKED void neighbour_start(void);

/* The address must be new. Returns NULL without memory. */
LOCKED struct neighbour *neighbour_add(const struct interface *interface, const IBAT_IP *ip);

/* Returns CORE_DENIED if a newer claim stands. */
LOCKED enum core_status neighbour_claim(const struct interface *interface, const IBAT_IP *ip,
                                        const uint8_t *mac, IBAT_CLAIM how);
LOCKED void neighbour_remove(const struct interface *interface, const IBAT_IP *ip);

LOCKED bool neighbour_has_rival(const struct neighbour *neighbour);
LOCKED solicit_test neighbour_is_unheard;

/* Returns false for an address that nobody has claimed. */
LOCKED bool neighbour_describe(const struct entry *entry, void *ibat_neighbour);

/* ---- lookup.c: what a client is told of a peer, and when the peer is asked ---- */

/* Answers from endpoints and claims, and does what the flags ask. */
LOCKED void lookup_peer(struct requester requester, IBAT_LOOKUP *lookup);

/* MAC -> GID, for a caller that cannot wait. Has the peer confirmed as a lookup would, and fails
 * once it is stale and has not answered. */
LOCKED bool lookup_mac(struct client *client, const struct interface *interface, const uint8_t *mac,
                       IBAT_GID *gid);

/* ---- sa_queue.c: path queries that wait for room in flight. On each port a process has a queue
 * for its small requests and one for its large, and the queues take turns. ---- */

struct sa_place {
    struct list link;
    struct sa_queue *queue; /* NULL if it is not waiting */
};

LOCKED void sa_queue_start(void);

LOCKED bool sa_queue_is_full(struct requester requester, const struct port *port);
/* A query that already waits moves only to a much shorter queue. False without memory. */
LOCKED bool sa_queue_join(struct requester requester, struct port *port, struct sa_place *place);
LOCKED void sa_queue_leave(struct sa_place *place);
/* Takes out the query whose turn it is. The port must have a queue. */
LOCKED struct sa_place *sa_queue_take(struct port *port);

/* ---- local_path.c: paths that need no SA ---- */

/* From two endpoints and the broadcast group. Returns false, and writes nothing, if either LID is
 * unknown. */
LOCKED bool local_path_build(const struct interface *interface, const IBAT_GID *gid,
                             IBAT_PATH_RECORD *path);

/* ---- path.c: the machine's one cache of path records, and the queries that fill it ---- */

extern struct lru paths;

LOCKED void path_start(void);

/* Answers a lookup, and starts a query if it asks for that and none is under way. */
LOCKED void path_lookup(struct requester requester, IBAT_PATH_LOOKUP *lookup);

/* After a lookup has found a path: whether that is so old that the SA has just been asked again,
 * and its answer is worth waiting for. */
LOCKED bool path_is_rechecking(uint32_t interface_id, const IBAT_GID *gid);

LOCKED void path_reply(const struct interface *interface, uint32_t transaction,
                       IBAT_SA_OUTCOME outcome, const IBAT_PATH_RECORD *record);

LOCKED void path_drop(const struct interface *interface, const IBAT_GID *gid);
/* The port with that GID has been heard of, with that LID or 0. Drops the paths that say otherwise.
 * Returns whether its LID has changed. */
LOCKED bool path_take_lid(const struct interface *interface, const IBAT_GID *gid, uint16_t lid);

/* A query that the worker is to send once it has released the lock, if interface is set. */
struct path_call {
    const struct interface *interface;
    uint32_t transaction, fields;
    IBAT_PATH_RECORD query;
};

/* Takes one step, and returns what solicit_next would. */
LOCKED uint32_t path_next(uint32_t now, struct path_call *call);
PASSIVE void path_call(const struct path_call *call);

/* Returns false for a path that no longer holds. */
LOCKED bool path_describe(const struct entry *entry, void *ibat_path_lookup);

/* ---- query.c: requests that pend while a neighbour, and then the SA, is asked ---- */

/* Each writes its reply to the call's output, now or, after CORE_PENDING, later. */
LOCKED enum core_status query_resolve(const struct core_call *call, const IBAT_RESOLVE *resolve);
LOCKED enum core_status query_path(const struct core_call *call, IBAT_ADDRESS source,
                                   IBAT_ADDRESS destination);

/* Advances one query that is due. Returns the milliseconds until the next is, or CORE_IDLE. */
LOCKED uint32_t query_next(uint32_t now);

#endif
