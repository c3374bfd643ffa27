/* The fabric that the lines describe. Nothing in this folder touches the system.
 * A change that is refused leaves the model as it was. */
#ifndef FABRIC_MODEL_H
#define FABRIC_MODEL_H

#include <sys/queue.h>

#include "file/line.h"

enum {
    MAX_FILE_SIZE = 32 << 20,
    BUCKETS = 1 << 16
};

/* An InfiniBand port, here or remote. It outlasts its lines, so that it keeps its LID. */
struct node {
    SLIST_ENTRY(node) bucket;
    STAILQ_ENTRY(node) all;
    uint64_t guid;
    uint64_t prefix; /* 0 for a port of this host */
    unsigned users;
    uint16_t lid;
    bool lid_given;
    bool unlinked;
};

struct local {
    struct line line;
    unsigned id;       /* its place in the model */
    unsigned serial;   /* greater for a later line */
    struct node *node; /* InfiniBand */
    unsigned slot;     /* RoCE: of the first address, or NO_SLOT */
    bool down, halted;
};

struct peer_address {
    LIST_ENTRY(peer_address) bucket;
    struct peer *peer;
    struct ip ip;
};

struct peer {
    TAILQ_ENTRY(peer) all;
    struct local *local;
    struct node *node; /* InfiniBand */
    uint64_t mac;      /* Ethernet */
    uint32_t delay;
    uint16_t path_mtu;
    uint8_t loss, copies;
    bool limited;
    bool replaced; /* it took the place of another */
    size_t address_count;
    struct peer_address addresses[];
};

struct model {
    bool live; /* the file has been read, so a line replaces its like and is no duplicate */
    uint64_t default_driver;
    unsigned serial;
    struct local *locals[MAX_LOCALS];

    TAILQ_HEAD(, peer) peers;
    size_t peer_count, address_count;
    LIST_HEAD(, peer_address) addresses[BUCKETS];

    STAILQ_HEAD(, node) nodes;
    size_t nodes_in_use;
    SLIST_HEAD(, node) guids[BUCKETS];
    struct node *lids[MAX_LID + 1];
    unsigned last_lid;

    struct route routes[MAX_ROUTES];
    size_t route_count;

    bool managed; /* by OpenSM */
    uint32_t sa_delay, sa_drop, sa_busy;
};

#define FOR_EACH_INTERFACE(each, model) \
    for (struct local *each = local_from(model, 0); each; each = local_from(model, each->id + 1))

/* model.c. Reads a file's bytes, in any encoding that it may have; NULL on a mistake. */
struct model *model_load(const void *bytes, size_t size, struct mistake *mistake);
void model_free(struct model *model);
bool model_set(struct model *model, const struct line *line, struct mistake *mistake);
bool model_remove(struct model *model, const struct line *line, struct mistake *mistake);

/* locals.c */
bool local_set(struct model *model, const struct line *line, struct mistake *mistake);
void local_remove(struct model *model, struct local *local);
struct local *local_from(const struct model *model, unsigned id);
struct local *local_named(const struct model *model, const char *name, struct mistake *mistake);
bool share_port(const struct line *a, const struct line *b);
/* What the lines that share the interface's port say of it, the latest first; else the default. */
uint64_t port_value(const struct model *model, const struct local *local, enum key key);
size_t port_pkeys(const struct model *model, const struct local *local, uint16_t table[MAX_PKEYS]);
/* The key that the port holds for the interface's partition, or 0. */
uint16_t local_pkey(const struct model *model, const struct local *local);
/* Whether RoCE slots 0 and 1 of the port are this interface's, for the default GID. */
bool local_holds_defaults(const struct model *model, const struct local *local);

/* peers.c */
bool peers_set(struct model *model, const struct line *line, struct mistake *mistake);
bool peers_remove(struct model *model, const struct line *line, struct mistake *mistake);
void peer_remove(struct model *model, struct peer *peer);
/* The peers that have an address, in turn: start with after = NULL. */
struct peer_address *peer_with(const struct model *model, const struct local *local,
                               const struct ip *ip, const struct peer_address *after);
/* The peer that a line stands for, or with count=, its nth. */
struct peer *peer_of_line(const struct model *model, const struct line *line, uint32_t nth);

/* nodes.c. A lid of 0 leaves the choice to nodes_assign_lids. */
struct node *node_find(const struct model *model, uint64_t guid, uint64_t prefix);
struct node *node_use(struct model *model, uint64_t guid, uint64_t prefix, uint16_t lid);
void node_release(struct model *model, struct node *node);
void node_set_lid(struct model *model, struct node *node, uint16_t lid);
/* The port whose line asked for this LID, if any. */
struct node *node_given_lid(const struct model *model, uint64_t lid);
void nodes_assign_lids(struct model *model);

/* routes.c */
bool route_set(struct model *model, const struct route *route, struct mistake *mistake);
bool route_remove(struct model *model, const struct route *route, struct mistake *mistake);

/* Zeroed. Ends the process if there is no memory. */
void *allocate(size_t size) __attribute__((returns_nonnull));

#endif
