/* A rail is one way from this host to another: a local interface and an address of that host. */
#ifndef IBATCTL_RAILS_H
#define IBATCTL_RAILS_H

#include "system/batch.h"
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

/* What has been learnt of a rail. */
struct rail {
    const struct host *host;
    IBAT_RESULT *result;             /* means nothing for an unknown name */
    const IBAT_INTERFACE *rdma;      /* these three may be NULL */
    const IBAT_MAPPING *mapping;     /* of its address */
    const IBAT_NEIGHBOUR *neighbour; /* as ibat.sys has heard it */
    const struct echo *echo;
    bool is_off_link; /* no local subnet has the address, which may be of another network */
    bool is_contested;
    enum asked asked;
    uint32_t sa_state; /* IBAT_PATH_UNKNOWN unless the SA was asked */
    /* Where the SA has no path: whether the peer's port is in the subnet at all. */
    enum {
        MAYBE_IN_SUBNET,
        IN_SUBNET,
        NOT_IN_SUBNET
    } presence;
};

/* Asks every host and the SA now. Gives at least one rail for each host, in the hosts' order. */
struct rail *rails_check(const struct lookup *lookup, const struct hosts *hosts, size_t *count);

/* The peer's own GID, or that which a silent peer is believed to have. NULL if there is none. */
const IBAT_GID *rails_peer_gid(const struct rail *rail);

bool rails_has_wrong_mapping(const struct rail *rail);

#endif
