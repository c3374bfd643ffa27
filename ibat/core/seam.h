/* The seam between the core and an operating system: all that the core needs from one.
 * ibat.sys supplies it on WDM, and the tests natively. */
#ifndef CORE_SEAM_H
#define CORE_SEAM_H

#include "base/saved.h"
#include "core/core.h"

/* Non-paged and not zeroed. Both are called with and without the spin lock. */
void *seam_allocate(size_t size);
void seam_free(void *memory);

/* The one spin lock. */
ACQUIRES_LOCK void seam_lock(void);
RELEASES_LOCK void seam_unlock(void);

/* The one lock that may be held while waiting. */
PASSIVE void seam_mutex_lock(void);
PASSIVE void seam_mutex_unlock(void);

/* Milliseconds on a clock that never steps back. */
uint64_t seam_uptime(void);

/* The same in 32 bits, which wrap. Such times are only ever subtracted. */
static inline uint32_t seam_now(void)
{
    return (uint32_t)seam_uptime();
}

/* The settings in the service's key. One that is missing or unusable is 0 or out of range. */
PASSIVE IBAT_SETTINGS seam_read_registry(void);

/* Gives all of ibat.dat, for seam_free; or NULL if there is no such file. Returns false if it is
 * damaged or cannot be read, and logs why unless this is a retry. */
PASSIVE bool seam_read_file(struct saved **file, bool is_retry);

/* Has core_work called soon. */
UNLOCKED void seam_wake_worker(void);

/* Keeps the driver from unloading, if it is running. */
PASSIVE enum core_status seam_pin_driver(void **pin);
PASSIVE void seam_unpin_driver(void *pin);

/* An interface has registered, so there is now something to offer under WinOFED's device name. */
PASSIVE void seam_take_winofed_name(void);

/* From arming on, cancelling the request calls core_cancel(pending). Arming
 * fails if it is cancelled already; disarming fails if core_cancel is on its way. */
LOCKED bool seam_request_arm(void *request, struct pending *pending);
LOCKED bool seam_request_disarm(void *request);

/* Ends a request that was armed. */
UNLOCKED void seam_request_complete(void *request, enum core_status status, size_t length);

#endif
