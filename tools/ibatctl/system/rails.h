/* A rail is one way from this host to another: a local interface and an address of that host. */
#ifndef IBATCTL_RAILS_H
#define IBATCTL_RAILS_H

#include "output/findings.h"
#include "system/echo.h"
#include "system/lookup.h"
#include "system/machine.h"

/* Whom a lookup asked. */
enum asked {
    ASKED_PEER,
    ASKED_STACK,   /* which may have answered from its neighbour table */
    ASKED_GATEWAY, /* or nobody, for an InfiniBand peer that is mapped behind one */
    ASKED_NOBODY,  /* the neighbour table's entry is static, or the address is a group's */
    ASKED_SELF
};

enum claim {
    CLAIM_PEER, /* the host itself answered */
    CLAIM_GID,
    CLAIM_PATH, /* the SA gave one, now */
    CLAIM_MTU,
    CLAIMS
};

enum proof {
    NOT_APPLICABLE, /* as the SA's path on RoCE, and all on a rail that failed */
    UNPROVED,
    PROVED
};

struct rail {
    const struct host *host;
    IBAT_IP ip;
    bool is_off_link; /* no local subnet has the address, which may be of another network */

    /* What rails_check learns. */
    struct query query;
    const IBAT_INTERFACE *rdma;  /* these two may be NULL */
    const IBAT_MAPPING *mapping; /* of its address */
    enum asked asked;
    bool is_contested;
    uint32_t sa_state; /* IBAT_PATH_UNKNOWN unless the SA was asked */
    /* Where the SA has no path: whether the peer's port is in the subnet at all. */
    enum {
        MAYBE_IN_SUBNET,
        IN_SUBNET,
        NOT_IN_SUBNET
    } presence;
    struct echo echo;

    /* What rail_judge makes of that. */
    const char *error; /* NULL if the rail has passed */
    enum proof proofs[CLAIMS];
    struct findings findings; /* the error's cause, or else why a claim is unproved */
};

/* Asks every host and the SA now. Gives at least one rail for each host, in the hosts' order. */
struct rail *rails_check(const struct lookup *lookup, const struct hosts *hosts, size_t *count);

/* The peer's own GID, or that which a silent peer is believed to have. NULL if there is none. */
const IBAT_GID *rail_peer_gid(const struct rail *rail);

bool rail_has_wrong_mapping(const struct rail *rail);

/* In verdict.c. */
void rail_judge(struct rail *rail);

#endif
