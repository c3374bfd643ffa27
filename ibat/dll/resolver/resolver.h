/* The resolver is every lookup of a process, as one state machine. It has no clock, thread or I/O:
 * it is told the time and what has happened, and says which jobs it wants done and when to wake it.
 * dll/loop drives it on Windows, and tests/simulation against a model. One thread at a time may
 * call it. Times are in microseconds, and never 0. */
#ifndef RESOLVER_RESOLVER_H
#define RESOLVER_RESOLVER_H

#include <stdlib.h>

#include "dll/cache/cache.h"
#include "dll/resolver/job.h"

#define MS ((uint64_t)1000)
#define NEVER UINT64_MAX

static inline uint64_t sooner(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* A lookup's flags, beside those of IBAT_OPTIONS. */
enum {
    WANTS_PLAN = 0x10000,     /* ends once this host has decided its part, and asks nobody */
    WANTS_HOST = 0x20000,     /* ends with a reading of this host, which its caller releases */
    WANTS_TABLE = 0x40000,    /* ends once the neighbour table of its key's family has been read */
    IS_RENEWAL = 0x80000,     /* of a cached answer; no caller waits for it */
    IS_UNUSED = 0x100000,     /* a renewal that nobody has wanted lately, so no packet is due */
    IS_OLD_OUTCOME = 0x200000 /* it has ended with the failure of an earlier IBAT_NO_WAIT call */
};

/* What has passed between a lookup and its next hop. It starts again if the next hop changes. */
struct probing {
    uint64_t since;     /* the lookup first found nobody to believe; 0 until then */
    uint64_t first_try; /* since the peer was last seen */
    uint64_t last_try;
    uint64_t looked_at; /* when the entry that it has last seen was read */
    uint32_t tries;
    uint32_t first_claim; /* the adapter's serial number for the peer's claim, as it was then */
};

/* One peer on its way to being resolved. Set the first three fields, and zero the rest. */
struct lookup {
    struct key key;
    uint32_t flags;
    IBAT_REASON reason; /* IBAT_REASON_PENDING until it ends; one that has ended is left alone */

    struct answer answer; /* as far as it has got */
    uint32_t detail;      /* of the reason, as in IBAT_RESULT */
    struct {
        uint8_t passed, via, asked_via, contested, not_rdma;
    } trace;             /* as in IBAT_TRACE */
    bool has_service_id; /* the SA was told of it */
    struct host *host;   /* that it was planned on */
    struct probing probing;

    /* The resolver's own. */
    struct list link; /* on one queue, or among one job's lookups */
    struct request *request;
    const struct rdma_interface *rdma;
    struct hop *hop;
    struct neighbour_entry entry;
    enum stage {
        PLANNING,
        READING_ENTRY,
        FINDING_PEER,
        FINDING_PATH,
        WITHDRAWING
    } stage;
    IBAT_REASON timeout_reason; /* what the reason becomes if time runs out now */
    uint64_t since;             /* what is read after this is new enough, however old it grows */
    uint64_t expires;           /* when the oldest fact in the answer is too old */
    uint64_t changes_seen;      /* when it was planned */
    uint64_t failing_since;     /* 0 unless its jobs keep failing */
    uint64_t awaits_sa_since;   /* 0 until it has had to wait for a path */
    uint16_t place;             /* of its request in a job's batch */
    bool refresh_peer, refresh_path; /* what is left to do of a refresh */
    bool has_mapping, has_peer;
    bool solicits; /* its next LOOKUP has the adapter ask for the peer */
};

struct resolver;

/* One call's lookups. The caller owns both, and leaves them alone until finish is called. */
struct request {
    IBAT_OPTIONS_QOS options; /* its Flags are for lookup_init; Trace gets the steps' times */
    struct lookup *lookups;
    size_t count;
    /* Called once, from within the resolver, when the last lookup has ended. */
    void (*finish)(struct resolver *resolver, struct request *request);

    /* The resolver's own. */
    uint64_t started, deadline;
    uint64_t due;      /* when it is next looked at: its deadline, or a while before */
    uint64_t timed_at; /* the end of the last step of its trace */
    size_t pending, place_in_heap;
    bool is_bulk;
    bool is_surplus; /* beyond IBAT_MAX_PEERS, so it may not wait for the network */
};

static inline void lookup_init(struct lookup *lookup, const struct key *key, uint32_t flags)
{
    *lookup = (struct lookup){.key = *key, .flags = flags, .reason = IBAT_REASON_PENDING};
}

static inline void lookup_init_for_table(struct lookup *lookup, bool is_v4, uint32_t flags)
{
    lookup_init(lookup, &(struct key){.destination = is_v4 ? IP_BROADCAST : (IBAT_IP){{0}}},
                flags | WANTS_TABLE);
}

/* Ends the lookup if the cache has all that it wants. Needs no lock, but every change that has been
 * reported must have been applied. */
bool lookup_from_cache(struct lookup *lookup, const struct cache *cache, uint32_t tick);

/* A change, and for a neighbour that the resolver has itself seen move, its MACs. */
struct change {
    IBAT_CHANGE change;
    uint8_t from[IBAT_MAC_LEN], to[IBAT_MAC_LEN];
};

/* NULL without memory. It is never freed. */
struct resolver *resolver_create(struct cache *cache);

/* ---- What has happened. Each of these may finish requests. ---- */

/* Comes first, each time. tick is the cache's clock, in milliseconds. is_caught_up says that every
 * change that has been reported so far has also been passed to resolver_apply. */
void resolver_set_time(struct resolver *resolver, uint64_t now, uint32_t tick, bool is_caught_up);

/* On failure the request was not taken, and finish is not called. */
IBAT_REASON resolver_begin(struct resolver *resolver, struct request *request);
void resolver_cancel(struct resolver *resolver, struct request *request, IBAT_REASON reason);

void resolver_end_job(struct resolver *resolver, struct job *job); /* and frees it */
void resolver_apply(struct resolver *resolver, const IBAT_CHANGE *changes, size_t count);
/* ibat.sys says that a peer or the SA has answered. */
void resolver_take_answers(struct resolver *resolver);
/* While there are subscribers, every answer that was given is kept under watch. */
void resolver_watch(struct resolver *resolver, bool has_subscribers);

/* Comes last. Does a bounded amount of the work that is due. */
void resolver_step(struct resolver *resolver);

/* ---- What it wants ---- */

bool resolver_has_job(const struct resolver *resolver);
/* Only when a thread is ready to run it at once, since its time counts from now. May be NULL. */
struct job *resolver_take_job(struct resolver *resolver);
/* The same for the thread that waits for the request: a job that ends before the deadline. */
struct job *resolver_take_own_job(struct resolver *resolver, struct request *request);

uint64_t resolver_wake_at(const struct resolver *resolver); /* or NEVER */
/* If so, changes can wait until the next request. */
bool resolver_is_at_rest(const struct resolver *resolver);
bool resolver_expects_answers(const struct resolver *resolver);
bool resolver_is_full(const struct resolver *resolver);

uint64_t resolver_change_count(const struct resolver *resolver);
/* Takes the change that follows the first *seen, if there is one. Those that are forgotten read as
 * one change of everything. */
bool resolver_next_change(const struct resolver *resolver, uint64_t *seen, struct change *change);

/* An empty table that takes its buckets from malloc. */
void table_init_on_heap(struct table *table);

#endif
