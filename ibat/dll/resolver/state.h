/* What the resolver's files share. Each uses only those that stand above it here; resolver.c stands
 * below them all. To follow a lookup, read lookup.c. */
#ifndef RESOLVER_STATE_H
#define RESOLVER_STATE_H

#include "dll/resolver/resolver.h"

enum {
    IDLE_MS = 45000, /* after its last use, an answer is left to expire */
    REFRESHES = IBAT_REFRESH | IBAT_CHECK
};

/* An address on a link. All the lookups that go by it share its entry and its probes. */
struct hop {
    struct table_node node;
    struct neighbour neighbour;
    uint64_t luid;
    uint32_t interface_id;
    uint32_t capabilities; /* its interface's */
    uint32_t users;        /* lookups and jobs */
    struct list unused;    /* while it has none, and is worth remembering */
    uint64_t used_at;

    /* What the IP stack has said of it. */
    struct neighbour_entry entry;
    uint64_t read_at, read_ended_at; /* a read that overlaps that one may be the older */
    uint64_t ignore_before; /* a read that began earlier may have missed a blocking call's work */
    uint64_t missing_at;    /* when it last had no MAC, so any that it has now is newer */
    uint64_t seen_at;       /* when it last had one, or the hooks heard it */
    uint8_t mac[IBAT_MAC_LEN]; /* that one, or zero */
    bool was_silent;           /* since */

    /* Its probes. */
    struct list turn; /* while one is queued */
    uint64_t probed_at, probed_before;
    uint64_t checked_at; /* when the stack was last made to check a stale entry */
    uint64_t held_until; /* after a datagram could not be sent */
    uint8_t asked_via;   /* IBAT_VIA: the last blocking call */
    bool is_probing;     /* a datagram or a solicitation is on its way out */
    bool is_calling, was_called, call_failed;
};

/* The lookups that wait for a peer or the SA, and look again from time to time. */
struct poll {
    struct list lookups;
    uint64_t due, last;
    size_t pending; /* all the lookups of this urgency, whether they wait here or not */
};

struct resolver {
    struct cache *cache;
    uint64_t now;
    uint32_t tick;
    uint64_t least_age_limit, confirm_limit, default_timeout; /* the settings */

    /* requests.c */
    struct request **heap; /* the soonest due first */
    size_t request_count, heap_room;
    struct queue ready;
    struct poll polls[2];           /* urgent, and bulk */
    struct queue wanted[JOB_KINDS]; /* by lookups; or from JOB_FLUSH to JOB_DATAGRAMS by hops */
    uint64_t active_at;             /* the last probe, or the last request that had to wait */
    bool expects_answers;

    /* changes.c */
    struct change log[IBAT_REMEMBERED_CHANGES];
    uint64_t change_count;
    uint64_t outdated_at;  /* the last change to ports, addresses, routes or saved data */
    uint64_t reset_at;     /* the last that may have emptied an interface's table of peers */
    uint64_t moved_at;     /* no neighbour entry that was read before this may be taken anew */
    uint64_t caught_up_at; /* all that was reported before this has been applied */
    uint64_t behind_since; /* 0 while that is so now */
    bool has_subscribers;

    /* hops.c */
    struct table hops;
    struct list unused_hops; /* least recently used first */
    struct table_copy {
        struct neighbour_table table;
        uint64_t read_at, ended_at;
        uint32_t counted_index; /* of the interface that is_crowded is about */
        bool is_crowded;
    } copies[2]; /* IPv6, and IPv4 */

    /* probes.c */
    struct list checks; /* hops with a stale entry, which are due a datagram */
    size_t calls;       /* hops that have a blocking call queued or running */
    size_t
        datagrams_left; /* to hops with no entry, until a read has had time to find the answers */
    uint64_t sent_at;   /* the last such datagram */

    /* host.c */
    struct host *host;
    uint64_t host_read_at, host_verified_at;
    uint64_t refused_since, refused_at; /* one reading after another has been refused */
    bool refusal_lasts;
    bool wants_whole_read;
    struct route_question routes[16], next_route;
    size_t route_count;

    /* background.c */
    struct table background;
    struct list outcomes; /* uncollected, oldest first */

    /* jobs.c */
    unsigned running[JOB_KINDS];
    struct job *entry_job;
    uint64_t no_jobs_until; /* after memory has run out */

    /* renewal.c */
    struct request renewal;
    struct cache_walk walk;
    uint64_t round_started; /* 0 at rest */
    uint64_t round_took;
    uint64_t asked_at; /* the last call that missed the cache */
    bool in_round;
};

/* ---- Ages ---- */

/* Three reads of a neighbour table that is slow because it is large, as under Wine. A machine that
 * is merely busy gets little of that: a read counts for at most 1 ms a row, and not at all for a
 * table of the usual size. */
static inline uint64_t table_allowance(const struct resolver *r)
{
    uint64_t time = 0;

    for (const struct table_copy *copy = r->copies; copy < r->copies + COUNT_OF(r->copies); copy++)
        if (copy->table.count > NEIGHBOUR_LIMIT)
            time = later(time, sooner(copy->ended_at - copy->read_at, copy->table.count * MS));
    return 3 * time;
}

/* A fact's age counts from the start of its read, and it has to last until the next has ended. */
static inline uint64_t age_limit(const struct resolver *r)
{
    return later(r->least_age_limit, table_allowance(r));
}

/* ---- Queues ---- */

static inline bool queue_is_empty(const struct queue *queue)
{
    return list_is_empty(&queue->urgent) && list_is_empty(&queue->bulk);
}

static inline void queue_init(struct queue *queue)
{
    list_init(&queue->urgent);
    list_init(&queue->bulk);
}

static inline struct list *queue_lane(struct queue *queue, bool is_bulk)
{
    return is_bulk ? &queue->bulk : &queue->urgent;
}

/* The lane whose turn it is. */
static inline struct list *queue_front(struct queue *queue)
{
    return queue_lane(queue, list_is_empty(&queue->urgent));
}

static inline void queue_splice(struct queue *queue, struct queue *from)
{
    list_splice(&queue->urgent, &from->urgent);
    list_splice(&queue->bulk, &from->bulk);
}

static inline void queue_add(struct queue *queue, struct lookup *lookup)
{
    list_move_to_end(queue_lane(queue, lookup->request->is_bulk), &lookup->link);
}

#define FIRST_LOOKUP(head) CONTAINER_OF((head)->next, struct lookup, link)

static inline bool lookup_is_roce(const struct lookup *lookup)
{
    return lookup->answer.link_layer == IBAT_LINK_ROCE;
}

/* ---- requests.c: their deadlines, and their lookups' turns ---- */

IBAT_REASON request_begin(struct resolver *r, struct request *request);
/* One of its lookups has ended. With the last, the request is finished, and may be gone. */
void request_count_down(struct resolver *r, struct request *request);
void request_set_due(struct resolver *r, struct request *request, uint64_t due);
/* The time that it may take in all, or NEVER. */
uint64_t request_duration(const struct resolver *r, const struct request *request);
/* How long a peer or the SA must leave a question unanswered before it is called silent. */
uint64_t request_enough_silence(const struct resolver *r, const struct request *request);
/* After the default timeout has changed. */
void requests_reschedule(struct resolver *r);

/* Has the lookup start again from its plan, or its path: soon, and at the latest at not_after. */
void poll_later(struct resolver *r, struct lookup *lookup, uint64_t not_after);
void poll_by(struct resolver *r, uint64_t time);
uint64_t poll_due(const struct poll *poll);

/* ---- changes.c: the log that lookups and subscribers read ---- */

/* Expires the answers that it outdates. */
void changes_record(struct resolver *r, const struct change *change);
/* Whether one since the lookup was planned bears on its answer. */
bool changes_overtake(const struct resolver *r, const struct lookup *lookup);

/* ---- hops.c: the table of next hops, and what the IP stack says of each ---- */

/* Makes lookup->hop the next hop of its answer. Returns false without memory. */
bool hop_join(struct resolver *r, struct lookup *lookup);
void hop_release(struct resolver *r, struct hop *hop);
/* Forgets those that nobody has used since then. */
void hops_forget(struct resolver *r, uint64_t unused_since);

/* Takes in an entry, which a read has found at some moment between those two, and reports a move.
 */
void hop_take_entry(struct resolver *r, struct hop *hop, const struct neighbour_entry *entry,
                    uint64_t read_at, uint64_t ended_at);
void hops_take_table(struct resolver *r, bool is_v4, struct neighbour_table table,
                     uint64_t read_at);
/* ibat.sys has reported a change of this neighbour. */
void hops_take_change(struct resolver *r, const IBAT_CHANGE *change);
/* Reports that it has stopped answering. */
void hop_report_gone(struct resolver *r, struct hop *hop);

/* Sets lookup->entry, if one is known that is new enough. */
bool hop_give_entry(struct resolver *r, struct lookup *lookup);
/* Whether the last copy of the table was so full that a missing entry says nothing. */
bool hop_may_be_evicted(struct resolver *r, const struct hop *hop);
/* Gives the lookup an entry that a full table has evicted. Returns until when that may be, or 0. */
uint64_t hop_recall_entry(struct resolver *r, struct lookup *lookup);

/* ---- probes.c: when a next hop is asked for its link address, and in which way ---- */

/* Counts the hop's last probe as the lookup's try, whoever sent it, and queues another if one is
 * due, or sets lookup->solicits. Returns when the next is due, or NEVER. */
uint64_t probe_if_due(struct resolver *r, struct lookup *lookup);
/* Whether a look at that time proves that the peer does not answer. */
bool probe_proves_silence(const struct resolver *r, const struct lookup *lookup,
                          uint64_t looked_at);
void probe_note_sent(struct resolver *r, struct hop *hop, uint64_t sent_at);
/* Has the IP stack check a stale entry that is in use. */
void probe_check_stale(struct resolver *r, const struct lookup *lookup);

void probes_start_job(struct resolver *r, struct job *job);
void probes_end_job(struct resolver *r, const struct job *job);
void probes_note_read(struct resolver *r, uint64_t read_at);

/* ---- host.c: the reading of this machine that lookups share ---- */

/* Plans the lookup on a reading that is new enough. IBAT_REASON_PENDING: there is none, and the
 * lookup has been queued for it. */
IBAT_REASON host_plan(struct resolver *r, struct lookup *lookup, struct plan *plan);
/* A driver that is starting or stopping refuses for a moment, and that is not yet an answer. */
bool host_refusal_may_pass(const struct resolver *r, IBAT_REASON reason);
void host_start_job(struct resolver *r, struct job *job);
void host_end_job(struct resolver *r, struct job *job);

/* ---- background.c: IBAT_NO_WAIT, and what a renewal cannot do at once ---- */

/* Before an IBAT_NO_WAIT lookup starts: a refresh that has succeeded is not started again. */
void background_resume(struct resolver *r, struct lookup *lookup);
/* Has a copy of the lookup, with these flags, go on by itself. Gives IBAT_REASON_PENDING, or once
 * the failure of an earlier copy. */
IBAT_REASON background_pursue(struct resolver *r, struct lookup *lookup, uint32_t flags);
void background_forget(struct resolver *r);

/* ---- answers.c: what the cache keeps of a lookup that has ended ---- */

void answers_remember(struct resolver *r, const struct lookup *lookup);

/* ---- lookup.c ---- */

void lookup_advance(struct resolver *r, struct lookup *lookup);
void lookup_end(struct resolver *r, struct lookup *lookup, IBAT_REASON reason);
/* Its job has failed. */
void lookup_retry(struct resolver *r, struct lookup *lookup, IBAT_REASON failure);
/* is_final is false for the look at a refresh that comes shortly before its deadline. */
void lookup_time_out(struct resolver *r, struct lookup *lookup, bool is_final);

IBAT_LOOKUP lookup_peer_request(const struct lookup *lookup);
void lookup_take_peer(struct resolver *r, struct lookup *lookup, const IBAT_LOOKUP *reply,
                      const struct job *job);
IBAT_PATH_LOOKUP lookup_path_request(const struct resolver *r, const struct lookup *lookup);
void lookup_take_path(struct resolver *r, struct lookup *lookup, const IBAT_PATH_LOOKUP *reply,
                      uint64_t looked_at);
void lookup_take_vendor_reply(struct resolver *r, struct lookup *lookup, const struct job *job);

/* ---- jobs.c: makes jobs of the queues, and hands out their results ---- */

/* Gives up on a read of one entry that is taking long. Returns when to call it again, or NEVER. */
uint64_t jobs_entry_due(const struct resolver *r);
void jobs_give_up_entry(struct resolver *r);

/* ---- renewal.c: renews answers before they expire, while they are in use or under watch ---- */

void renewal_note_request(struct resolver *r);
uint64_t renewal_due(const struct resolver *r);
void renewal_step(struct resolver *r);

#endif
