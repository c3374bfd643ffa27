/* The doorbell is the memory in which a pending request for ibat.sys's changes will complete. A
 * warm lookup reads it, and so learns without a system call that its cached answer may be out of
 * date. */
#ifndef LOOP_DOORBELL_H
#define LOOP_DOORBELL_H

#include "dll/backend/backend.h"
#include "dll/resolver/resolver.h"

/* Other reasons to distrust the cache. */
enum {
    DOORBELL_UNARMED = 0x1,   /* ibat.sys is running, and no request is known to be pending in it */
    DOORBELL_IP_CHANGED = 0x2 /* Windows has reported a change of routes, addresses or interfaces */
};

extern struct doorbell {
    atomic_uint flags;
    OVERLAPPED overlapped;
    struct {
        IBAT_CHANGES header;
        IBAT_CHANGE changes[64];
    } reply;
} doorbell;

/* Windows writes the status a moment after completion, in the thread that made the request, but the
 * driver writes Ready itself, beforehand. Nonzero if either shows news. */
static inline DWORD doorbell_news(void)
{
    DWORD status = (DWORD)__atomic_load_n(&doorbell.overlapped.Internal, __ATOMIC_ACQUIRE);

    return (status ^ STATUS_PENDING) |
           __atomic_load_n(&doorbell.reply.header.Ready, __ATOMIC_ACQUIRE);
}

/* True if every change that has been reported has also been applied to the cache. The flags are
 * read last, because one is raised before the doorbell is reset for the next request. */
static inline bool doorbell_is_quiet(void)
{
    DWORD news = doorbell_news();

    return !(news | atomic_load_explicit(&doorbell.flags, memory_order_acquire));
}

/* ---- The rest need LOCK_RESOLVER ---- */

void doorbell_apply_ip_change(struct resolver *resolver);
/* A reading has found ibat.sys, which had made so many changes before. */
void doorbell_expect(uint64_t change_count);
/* Whether the loop's thread has something to do for it now. */
bool doorbell_needs_loop(const struct resolver *resolver, uint64_t now);

/* For the loop's thread alone, since Windows cancels a request when the thread that made it exits.
 * Hands the resolver the changes and answers so far, and makes the next requests. Returns true if
 * all that had been reported when it was called has been applied. */
bool doorbell_serve(struct resolver *resolver, uint64_t now);
/* Adds the events to wait for, at most two, and brings *until forward to a retry. */
DWORD doorbell_events(const struct resolver *resolver, HANDLE *events, uint64_t *until);

#endif
