/* How the process hears of changes without a system call: one WAIT_CHANGE request is kept pending,
 * and a lookup reads the memory in which its completion will show. */
#ifndef DLL_WATCH_H
#define DLL_WATCH_H

#include <stdatomic.h>

#include "dll/runtime.h"

enum {
    WATCH_CHANGES_AT_ONCE = 64
};

struct watch {
    atomic_uint doubts; /* WATCH_* bits */
    OVERLAPPED overlapped;
    struct {
        IBAT_CHANGES header;
        IBAT_CHANGE changes[WATCH_CHANGES_AT_ONCE];
    } reply;
};

extern struct watch watch;

/* True if every change that has been reported has also been applied to the cache.
 *
 * Windows writes the status a moment after completion, in the thread that made the request, but
 * the driver writes Ready itself, beforehand. The doubts are read last, because they are raised
 * before the other two are reset for the next request. */
static inline bool watch_is_quiet(void)
{
    DWORD status = (DWORD)__atomic_load_n(&watch.overlapped.Internal, __ATOMIC_ACQUIRE);
    UINT32 ready = __atomic_load_n(&watch.reply.header.Ready, __ATOMIC_ACQUIRE);

    return !((status ^ STATUS_PENDING) | ready |
             atomic_load_explicit(&watch.doubts, memory_order_acquire));
}

/* Under LOCK_STATE. Applies what has been reported and waits anew. Returns false if changes cannot
 * be heard at present, in which case nothing that was read earlier may be trusted. */
bool watch_catch_up(void);

#endif
