/* One peer on its way to being resolved, as a state machine. The state says which fact the lookup
 * needs next. The engine fetches that fact and hands it over, and lookup.c alone then changes the
 * state, or sets the reason for which the lookup ends. */
#ifndef POLICY_LOOKUP_H
#define POLICY_LOOKUP_H

#include "dll/policy/plan.h"

enum lookup_state {
    LOOKUP_PLANNING,      /* needs a plan: lookup_take_plan */
    LOOKUP_READING_ENTRY, /* needs the next hop's neighbour entry: lookup_take_entry */
    LOOKUP_FINDING_PEER,  /* needs the back end's word on the peer: lookup_take_peer */
    LOOKUP_PROBING,       /* nobody knows the peer, so it must be asked: lookup_resume */
    LOOKUP_FINDING_PATH,  /* needs the back end's path: lookup_take_path */
    LOOKUP_ENDED
};

/* What has passed between a lookup and its next hop. It starts again if the next hop changes. */
struct probing {
    uint64_t first_try, last_try, next_try;
    uint32_t tries;
    uint32_t first_claim; /* the adapter's serial number for the peer's claim, when first read */
    bool has_read_claim;
    bool was_answered;  /* no hooks: a probe has gone out, and no blocking call is still waiting */
    bool was_held_back; /* by a rate limit, or by the size of its job */
    bool had_time;      /* a pass has looked for the answer well after the first probe */
    struct neighbour_entry blocking_call_result;
};

/* What the SA is to choose a path by. */
struct qos {
    uint64_t service_id;
    uint32_t fields; /* IBAT_PATH_SERVICE_ID and IBAT_PATH_QOS_CLASS */
    uint32_t class;
};

struct lookup {
    struct key key;
    struct answer answer; /* as far as it has got */
    enum lookup_state state;
    IBAT_REASON reason;         /* IBAT_REASON_PENDING until it ends */
    IBAT_REASON timeout_reason; /* what the reason becomes if time runs out now */
    uint32_t detail;            /* of the reason, as in IBAT_RESULT */
    struct qos qos;
    bool wants_path, is_refresh, is_check;
    bool is_idle; /* renewed for a caller who has not asked lately, so no packet is due */
    bool refresh_peer, refresh_path; /* what is left to do of a refresh */
    bool needs_mapping, has_peer;
    bool has_service_id;           /* the SA was told of it */
    const struct backend *backend; /* this and capabilities are its interface's */
    uint32_t capabilities;
    struct neighbour_entry entry;
    struct probing probing;
    uint32_t life_ms;     /* from now, how long the peer may be named without being heard again */
    uint32_t path_age_ms; /* where nothing reports that a path has changed */
    struct {
        uint8_t passed, via, asked_via, contested, not_rdma;
        uint32_t tries;
    } trace; /* as in IBAT_TRACE */

    /* The engine's own. */
    uint64_t change_count; /* read before anything that the answer rests on */
    uint32_t tick;         /* when its snapshot was read */
    uint32_t lifetime;     /* from then, where something ends sooner than the age limit */
    bool is_cacheable;
    struct next_hop *next_hop;
    struct stopwatch *stopwatch; /* or NULL */
};

void lookup_init(struct lookup *lookup, const struct key *key, uint32_t flags);

/* Starts another pass. Only a lookup that waits for its path, and whose answer no change has
 * outdated, goes on from where it was. */
void lookup_resume(struct lookup *lookup, bool is_outdated);

void lookup_take_cached(struct lookup *lookup, const struct answer *answer);
void lookup_take_plan(struct lookup *lookup, const struct plan *plan, IBAT_REASON failure);
void lookup_take_entry(struct lookup *lookup, const struct neighbour_entry *entry);

IBAT_LOOKUP lookup_peer_request(const struct lookup *lookup);
void lookup_take_peer(struct lookup *lookup, const IBAT_LOOKUP *reply);

IBAT_PATH_LOOKUP lookup_path_request(const struct lookup *lookup, bool may_ask_sa);
void lookup_take_path(struct lookup *lookup, const IBAT_PATH_LOOKUP *reply);

/* Does nothing if the lookup has ended, or if failure is IBAT_REASON_NONE or PENDING. */
void lookup_fail(struct lookup *lookup, IBAT_REASON failure);
void lookup_time_out(struct lookup *lookup);
/* Even a lookup that has ended, since IbatCancel has promised its caller this outcome. */
void lookup_cancel(struct lookup *lookup);

static inline bool lookup_is_pending(const struct lookup *lookup)
{
    return lookup->state != LOOKUP_ENDED;
}

static inline bool lookup_is_unasked(const struct lookup *lookup)
{
    return lookup->state == LOOKUP_PROBING && !lookup->probing.tries;
}

/* Whether only the IP stack can tell that the next hop has moved or died. */
static inline bool lookup_relies_on_stack(const struct lookup *lookup)
{
    return lookup->answer.link_layer == IBAT_LINK_ROCE || lookup->capabilities & INTERFACE_NO_HOOKS;
}

/* A refresh has failed, so what the machine remembers of the peer must go. */
static inline bool lookup_withdraws_peer(const struct lookup *lookup)
{
    return lookup->reason == IBAT_REASON_NO_ANSWER && lookup->refresh_peer && !lookup->is_check &&
           lookup->capabilities & (INTERFACE_HEARS_PEERS | IBAT_INTERFACE_TRACKS_NEIGHBOURS);
}

static inline size_t lookups_pending(const struct lookup *lookups, size_t count)
{
    size_t pending = 0;

    for (size_t i = 0; i < count; i++)
        pending += lookup_is_pending(&lookups[i]);
    return pending;
}

/* ---- probe_schedule.c: when a silent next hop is probed, and in which way. Times are in
 * microseconds ---- */

enum {
    MS = 1000,
    FIRST_GAP = 250 * MS /* between probes */
};
#define NEVER UINT64_MAX

static inline uint64_t sooner(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* How long, and how hard, a caller wants its lookups pursued. */
struct wait_limits {
    uint32_t timeout_ms; /* UINT32_MAX for no limit */
    uint32_t tries;      /* 0 for as many as fit */
    bool in_batch;
};

/* The probes of one next hop, which all the lookups that wait for it share. */
struct next_hop {
    bool is_probed;                 /* at probed_at */
    bool call_running, call_failed; /* a blocking call: ResolveIpNetEntry2 or SendARP */
    uint64_t probed_at;
    struct neighbour_entry blocking_call_result;
};

/* Ways to probe. Those of a set are tried in this order, until one works. */
enum {
    PROBE_BY_CALL = 0x1,     /* a blocking call */
    PROBE_BY_DATAGRAM = 0x2, /* a UDP datagram, for which the IP stack must ask */
    PROBE_BY_ADAPTER = 0x4,  /* the adapter sends the ARP request or solicitation itself */
    PROBE_EVERY_WAY = 0x8    /* go on although one has worked */
};

/* The time that a lookup may take in all, or NEVER. */
uint64_t wait_limits_duration(const struct wait_limits *limits);

/* The ways in which to probe now, or 0 if no probe is due. blocking_call is the one that this
 * system has for the address, or IBAT_VIA_NOBODY. */
unsigned probe_ways(const struct lookup *lookup, const struct next_hop *hop,
                    const struct wait_limits *limits, IBAT_VIA blocking_call, uint64_t now);

/* Counts the hop's last probe, whoever sent it, as a try if one was due. Returns when the next is
 * due; or NEVER, also while one is being held back. */
uint64_t probe_count_try(struct lookup *lookup, const struct next_hop *hop,
                         const struct wait_limits *limits, uint64_t now);

/* A blocking call has returned; was_asked is false if it failed without asking the neighbour. */
void probe_take_call(struct next_hop *hop, bool was_asked, const struct neighbour_entry *entry);

/* Tells a lookup what has come of its next hop's probes. */
void probe_report(struct lookup *lookup, const struct next_hop *hop, uint64_t now);

/* Whether the IP stack would not ask by itself, since it has an entry that does not serve. */
static inline bool probe_needs_flush(const struct lookup *lookup)
{
    return neighbour_has_mac(&lookup->entry) || lookup->refresh_peer;
}

/* ---- stack_check.c: RDMA traffic bypasses the IP stack, which therefore never checks the entries
 * that IBAT serves, and evicts them first. Times are ticks, in milliseconds ---- */

/* What a process remembers of a next hop that only the IP stack knows. Starts zeroed. */
struct served_neighbour {
    struct neighbour_entry entry; /* the last that had a MAC */
    uint8_t former_mac[IBAT_MAC_LEN];
    uint32_t seen_at, checked_at;
    bool was_checked;
};

/* Takes in the table's entry. Returns true if that shows the neighbour to have moved or died. */
bool served_neighbour_see(struct served_neighbour *served, const struct neighbour_entry *entry,
                          uint32_t now);

/* For an entry that a full table may have evicted: puts back what was seen within the limit.
 * Returns how long *entry may be relied on. */
uint32_t served_neighbour_recall(const struct served_neighbour *served,
                                 struct neighbour_entry *entry, uint32_t now, uint32_t limit_ms);

/* Whether serving the entry should start the stack's own check now, by a datagram. */
bool served_neighbour_check(struct served_neighbour *served, const struct neighbour_entry *entry,
                            uint32_t now, uint32_t limit_ms);

#endif
