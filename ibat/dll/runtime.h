/* What the DLL sets up on first use, since DllMain must do nothing: locks, clock and threads.
 *
 * Throughout the DLL a failure is an IBAT_REASON, and becomes an HRESULT only on the way out. */
#ifndef DLL_RUNTIME_H
#define DLL_RUNTIME_H

#include <stdlib.h>

#include <iba/ibat.h>
#include <iba/ibat_device.h>

#include "base/list.h"
#include "base/table.h"
#include "dll/answer.h"

/* Taken in this order. Each may be taken again by the thread that holds it. */
enum lock {
    LOCK_NOTIFICATION, /* while a subscriber is being called */
    LOCK_SWEEP,
    LOCK_STATE, /* the watch, the journal, the subscribers, the host and writes to the cache */
    LOCK_DEVICE,
    LOCK_JOBS,
    LOCK_COUNT
};

enum event {
    EVENT_WATCH,     /* manual reset: the wait for changes has completed */
    EVENT_REQUESTED, /* the requester has made it */
    EVENT_REQUESTER, /* these three wake the threads of the same names */
    EVENT_NOTIFIER,
    EVENT_ENGINE,
    EVENT_COUNT
};

/* Comes before anything else here. Pins the DLL. After a failure, the next call tries again. */
IBAT_REASON runtime_start(void);

void runtime_lock(enum lock lock);
void runtime_unlock(enum lock lock);
HANDLE runtime_event(enum event event);

bool runtime_spawn(LPTHREAD_START_ROUTINE routine, void *argument);
IBAT_TICKET runtime_new_ticket(void);
void runtime_table_init(struct table *table); /* leaves one that is initialised alone */

/* Microseconds, for deadlines. The cache's ages are in GetTickCount's cheaper milliseconds. */
uint64_t runtime_now(void);

enum {
    MS = 1000
};
#define NEVER UINT64_MAX

static inline uint64_t sooner(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline IBAT_REASON reason_of_error(DWORD error)
{
    if (error == NO_ERROR)
        return IBAT_REASON_NONE;
    return error == ERROR_NOT_ENOUGH_MEMORY || error == ERROR_OUTOFMEMORY ||
                   error == ERROR_NO_SYSTEM_RESOURCES
               ? IBAT_REASON_NO_MEMORY
               : IBAT_REASON_SYSTEM;
}

#endif
