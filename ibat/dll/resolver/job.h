/* A job is one call to Windows or to a driver that the resolver wants made. Whoever takes it makes
 * the call, without the resolver's lock, fills in the fields marked "out", and hands it back. */
#ifndef RESOLVER_JOB_H
#define RESOLVER_JOB_H

#include <stdatomic.h>

#include "base/list.h"
#include "base/neighbours.h"
#include "dll/policy/plan.h"

/* One reading of this machine. It never changes, so its users need no lock. */
struct host {
    struct snapshot snapshot;
    bool is_notified;       /* Windows reports each change of routes and addresses */
    bool reads_entries;     /* one neighbour entry can be read without the whole table */
    IBAT_VIA blocking_call; /* with which the IP stack resolves a neighbour, or IBAT_VIA_NOBODY */
    atomic_uint users;
    void (*destroy)(struct host *host);
};

static inline struct host *host_hold(struct host *host)
{
    host->users++;
    return host;
}

static inline void host_release(struct host *host) /* or NULL */
{
    if (host && !--host->users)
        host->destroy(host);
}

/* In the order in which they are handed out. */
enum job_kind {
    JOB_HOST,     /* read the ports, addresses, routes and saved data */
    JOB_ROUTE,    /* ask the IP stack for its own choice of route */
    JOB_ENTRY,    /* read one neighbour entry */
    JOB_TABLE_V6, /* read all of one family's */
    JOB_TABLE_V4,
    JOB_PEERS,     /* ibat.sys's LOOKUP */
    JOB_PATHS,     /* ibat.sys's GET_PATHS */
    JOB_VENDOR,    /* have a vendor's device name a peer and its path */
    JOB_FLUSH,     /* the blocking call, for a neighbour whose entry is in doubt */
    JOB_RESOLVE,   /* the blocking call, unless the neighbour has a usable entry by now */
    JOB_DATAGRAMS, /* a byte to each neighbour, for which the IP stack must find its MAC */
    JOB_AWAIT,     /* ibat.sys's RESOLVE, which a caller's own thread may make */
    JOB_KINDS
};

/* First come, first served, except that large batches and renewals yield to the rest. */
struct queue {
    struct list urgent, bulk;
};

struct route_question {
    IBAT_IP destination;
    uint32_t index;        /* of the source's interface, or 0 for any */
    bool interface_only;   /* the route's index is enough */
    bool is_answered;      /* out: false if this Windows does not say */
    struct ip_route route; /* out: its index is 0 if there is none */
    /* The resolver's own. */
    struct ip_route row; /* of the route table: all its destinations get the same answer */
    uint64_t asked_at;
};

struct probe {
    struct neighbour neighbour;
    bool was_sent;                /* out */
    struct neighbour_entry entry; /* out, from a blocking call */
    struct hop *hop;              /* the resolver's own */
};

struct vendor_question {
    const struct rdma_interface *rdma;
    struct answer answer;  /* as far as the lookup has got */
    IBAT_PATH_RECORD path; /* out */
    uint32_t detail;       /* out */
};

struct job {
    enum job_kind kind;
    IBAT_REASON failure; /* out */
    struct host *host;   /* JOB_HOST: NULL, or the last reading, which may prove still true */
    size_t count;        /* of probes */
    union {
        struct host *new_host; /* out; NULL if the last reading is still true */
        struct route_question route;
        struct neighbour_table table; /* out */
        IBAT_ARRAY *batch;            /* and its requests, which are answered in place */
        IBAT_RESOLVE await;           /* likewise */
        struct vendor_question vendor;
        struct probe *probes; /* also JOB_ENTRY's one neighbour, and its entry */
    };
    /* The resolver's own. */
    uint64_t started;
    struct queue lookups; /* that wait for it */
};

#endif
