/* Who is calling: processes, their handles and their pending requests. Limits are per process, so
 * that opening more handles gains a client nothing. */
#ifndef CORE_CLIENT_H
#define CORE_CLIENT_H

#include "core/state.h"

/* A budget is a token bucket, which limits the packets and table entries that a process, or the
 * machine, can cause. The burst covers a job start; a hostile process is left with the steady rate.
 * Only small requests may spend the reserve, so that a large one cannot hold them up. */
enum {
    BUDGET_BURST = 16384,
    BUDGET_RESERVE = 1024,
    BUDGET_PER_MS = 2,
    BUDGET_REFILL_MS = (BUDGET_BURST + BUDGET_RESERVE) / BUDGET_PER_MS
};

/* All zero is a full bucket. */
struct budget {
    uint32_t spent;
    uint32_t at; /* when spent was last brought up to date */
};

/* Takes a token, unless the ceiling has been reached. scale multiplies the ceiling and the rate. */
static inline LOCKED bool budget_take(struct budget *budget, uint32_t ceiling, uint32_t scale)
{
    uint32_t now = seam_now();
    uint32_t earned = time_sooner(now - budget->at, BUDGET_REFILL_MS) * BUDGET_PER_MS * scale;

    budget->spent = earned < budget->spent ? budget->spent - earned : 0;
    budget->at = now;
    if (budget->spent >= ceiling * scale) {
        core.statistics.Throttled++;
        return false;
    }
    budget->spent++;
    return true;
}

/* A process. */
struct client {
    struct table_node node;
    struct list idle; /* while it has no handle */
    uintptr_t process;
    uint32_t handles;
    uint32_t quota_used; /* by its pending requests */
    uint32_t idle_since;
    struct budget solicitations, confirmations, sa_queries, entries;
    uint64_t doorbell_generation; /* at which doorbells was counted */
    uint8_t doorbells;            /* see change.c */
    uint8_t answer_slot;          /* see ANSWER_SLOTS */
};

/* Whose budgets and queues a lookup uses. */
struct requester {
    struct client *client;
    bool is_bulk; /* its request is larger than IBAT_SMALL_BATCH */
};

struct handle {
    struct list link;
    struct list requests;
    struct client *client;
    /* The interface that IP_TO_PORT last gave, which MAC_TO_PATH takes its caller to mean. */
    uint64_t port_guid;
    uint16_t partition;
    bool control;
    bool closing;
};

/* The first member of each kind of request that pends. */
struct pending {
    struct list link; /* its kind's list while it waits, then the list of those to complete */
    struct list of_handle;
    struct handle *handle; /* NULL once it has stopped waiting */
    void *request;
    void *output;
    uint32_t quota_used;
    void (*detach)(struct pending *pending); /* optional: takes it out of any other index */
    enum core_status status;
    size_t length;
};

LOCKED void client_start(void);
LOCKED void client_stop(void);
/* These three release the lock between requests. */
LOCKED void handle_end_requests(struct handle *handle);
LOCKED void handle_free(struct handle *handle);
LOCKED void client_close_all(void);
/* Frees one client that has long had no handle. Returns the milliseconds until the next one is due,
 * or CORE_IDLE. */
LOCKED uint32_t client_expire(uint32_t now);

/* Allocates size bytes, zeroed, and makes the call pend. Returns CORE_PENDING or a failure. */
LOCKED enum core_status pending_begin(const struct core_call *call, size_t size,
                                      struct pending **pending);
/* Ends the wait, after which the caller must not touch the request. Returns true if core_deliver
 * will complete it, and false if its cancellation will. */
LOCKED bool pending_finish(struct pending *pending, enum core_status status, size_t length);
/* Releases the lock meanwhile. Returns false if no request has finished. */
LOCKED bool pending_complete_one(void);

/* ---- waiter.c: requests that wait for a peer to be heard, or for the SA to answer. Waking them
 * takes a fixed amount of work, however many there are. ---- */

/* WAIT_ANSWERS watches a counter. There are this many counters, and processes take them in turn, so
 * that a neighbour or a path can keep the set of processes that wait for it in one 64-bit word. */
enum {
    ANSWER_SLOTS = 64
};

static inline uint64_t answer_slot_bit(const struct client *client)
{
    return (uint64_t)1 << client->answer_slot;
}

/* A pending RESOLVE or QUERY_PATH, which the worker tries again when it is woken or due. */
struct waiter {
    struct pending pending; /* linked in order of due time */
    struct list by_subject;
    uint32_t due; /* when it is tried again, even if nothing wakes it */
};

LOCKED void waiter_start(void);

/* Begins to wait, or waits anew, for 1 to most_ms. The subject is an IP address or a GID. */
LOCKED void waiter_await(struct waiter *waiter, const void *subject, uint32_t most_ms);

/* Wakes the waiters for an IP address or a GID. Also raises the counters in the set, and empties
 * it. */
LOCKED void waiter_wake(const void *subject, uint64_t *waiting_slots);
LOCKED void waiter_wake_all(void);

/* A waiter that is woken or due; else NULL, with *wait set to the milliseconds until one is due. */
LOCKED struct waiter *waiter_next(uint32_t now, uint32_t *wait);

/* WAIT_ANSWERS: answers at once if the count is not the one given, and otherwise pends. */
LOCKED enum core_status waiter_wait_for_answers(const struct core_call *call, uint64_t count);
/* Finishes one such wait whose count has risen, if there is one. */
LOCKED void waiter_finish_one_wait(void);

#endif
