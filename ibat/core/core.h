/* The portable core of ibat.sys, as the driver's shell sees it. */
#ifndef CORE_CORE_H
#define CORE_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <iba/ibat_device.h>
#include <iba/ibat_provider.h>

#include "base/locking.h"

enum core_status {
    CORE_OK,
    CORE_PENDING,
    CORE_INVALID,
    CORE_BAD_VERSION,
    CORE_BAD_CODE,
    CORE_DENIED,
    CORE_NOT_FOUND,
    CORE_NO_MEMORY,
    CORE_OVER_LIMIT,
    CORE_CANCELLED,
    CORE_NOT_RUNNING,
    CORE_BAD_SOURCE,
    CORE_PORT_GONE,
    CORE_NEIGHBOUR_SILENT,
    CORE_SA_SILENT,
    CORE_NO_PATH,
    CORE_SAVED_UNREADABLE,
    CORE_STATUS_COUNT
};

#define CORE_IDLE UINT32_MAX /* as a time to wait: there is nothing to wait for */

struct handle;
struct pending;

struct core_call {
    struct handle *handle;
    void *request; /* the IRP, for seam_request_* */
    uint32_t code;
    const void *input; /* aligned to 8 bytes */
    size_t input_length;
    void *output; /* the same memory as input, except with METHOD_OUT_DIRECT */
    size_t output_length;
};

/* The first generation should differ from those of earlier runs, so that a client which outlives
 * one notices. */
PASSIVE void core_start(uint64_t seed, uint64_t first_generation);

/* Call before each request from user mode, which shows that the file system has started. */
PASSIVE void core_read_saved_once(void);

/* Once core_work has stopped. Ends every request and frees every handle. Wine may still deliver
 * requests for those handles, so the calls below then leave them alone. */
PASSIVE void core_stop(void);

PASSIVE enum core_status core_open(uintptr_t process, bool control, struct handle **handle);
PASSIVE void core_cleanup(struct handle *handle); /* ends its requests; is optional */
PASSIVE void core_close(struct handle *handle);

/* Sets *length, unless the result is CORE_PENDING: then seam_request_complete follows. */
PASSIVE enum core_status core_ioctl(const struct core_call *call, size_t *length);
UNLOCKED void core_cancel(struct pending *pending);

/* Runs timers and adapter callbacks, on one thread. Returns the milliseconds until
 * it should run again, or CORE_IDLE. */
PASSIVE uint32_t core_work(void);

/* The calls for network drivers. */
extern const IBAT_PROVIDER core_provider;

#endif
