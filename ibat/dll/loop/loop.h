/* Drives the resolver on Windows. There are three kinds of thread beside the callers': the loop,
 * which keeps time and listens to ibat.sys; the pool, which runs jobs; and those that run the
 * program's callbacks. Any of them may step the resolver, under its lock. */
#ifndef LOOP_LOOP_H
#define LOOP_LOOP_H

#include "dll/loop/doorbell.h"

/* ---- The warm path: no system call and no lock ---- */

extern struct cache cache;

CACHE_INLINE bool resolve_from_cache(const union cache_key *key, bool is_v4, uint32_t now,
                                     union cache_answer *answer, size_t bytes, uint16_t *pkey)
{
    return LIKELY(doorbell_is_quiet()) && cache_read(&cache, key, is_v4, now, answer, bytes, pkey);
}

/* Ends a pending lookup if the cache has all that it wants. */
static inline bool resolve_if_cached(struct lookup *lookup)
{
    return doorbell_is_quiet() && lookup_from_cache(lookup, &cache, GetTickCount());
}

/* ---- jobs.c ---- */

/* Makes the job's call, which may block. Windows's notifications will call on_ip_change. */
void job_run(struct job *job, void (*on_ip_change)(void));

/* ---- loop.c ---- */

/* Takes the lock, and starts the loop if need be. Without a failure, loop_leave must follow. */
IBAT_REASON loop_enter(struct resolver **entered);
/* Steps the resolver, wakes the threads that it needs, and lets go of the lock. */
void loop_leave(void);

/* What the files below want done each time before the lock is let go. Each returns when it is next
 * due, or NEVER. Set them under the lock. */
typedef uint64_t loop_chore(struct resolver *resolver, uint64_t now);
extern loop_chore *chore_of_subscriptions, *chore_of_callbacks;

/* Returns when each of the lookups has ended. */
void loop_resolve(struct lookup *lookups, size_t count, const IBAT_OPTIONS_QOS *options);

/* Gives this host as a lookup would find it now, or with IBAT_REFRESH as it is read anew. On
 * failure it gives NULL, which may be released too. */
IBAT_REASON snapshot_acquire(uint32_t flags, const struct snapshot **snapshot);
void snapshot_release(const struct snapshot *snapshot);

/* ---- callbacks.c: the threads that run the program's code. Under the lock. ---- */

struct callback {
    struct list link;
    void (*run)(struct callback *callback); /* without the lock */
};

void callback_queue(struct callback *callback);
IBAT_TICKET ticket_issue(void);

/* ---- async.c ---- */

/* Copies the lookup and starts it. Unless this fails, deliver runs once, as a callback. */
typedef void async_delivery(const struct lookup *lookup, const IBAT_OPTIONS_QOS *options,
                            IBAT_COMPLETION completion, void *context);
IBAT_REASON async_start(const struct lookup *lookup, const IBAT_OPTIONS_QOS *options,
                        async_delivery *deliver, IBAT_COMPLETION completion, void *context,
                        IBAT_TICKET *ticket);
bool async_cancel(IBAT_TICKET ticket);
/* PENDING if deliver has not returned in time. */
IBAT_REASON async_wait(IBAT_TICKET ticket, uint32_t timeout_ms);

/* ---- subscriptions.c ---- */

/* Has one of the two callbacks. */
struct subscriber {
    IBAT_NOTIFICATION on_change;
    IBAT_NOTIFICATION_EX on_difference;
    void *context;
};

IBAT_REASON subscription_start(struct subscriber subscriber, IBAT_TICKET *ticket);
bool subscription_end(IBAT_TICKET ticket);

/* ---- details.c: what a change has altered, for IbatSubscribeEx. Not under the lock. ---- */

/* Reports any number of differences. *seen is the snapshot that the subscriber was last told of, or
 * NULL, and may be released and replaced. */
void details_report(const struct change *change, const struct snapshot **seen,
                    difference_handler *report, void *context);

#endif
