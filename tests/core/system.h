/* core/seam.h for tests: a clock, a worker thread and an I/O manager. */
#ifndef TESTS_SYSTEM_H
#define TESTS_SYSTEM_H

#include "base/list.h"
#include "core/seam.h"
#include "kernel.h"

struct system {
    _Atomic uint64_t now;
    _Atomic bool worker_woken;
    uint32_t worker_sleep;
    bool refuses_pins;
    _Atomic unsigned pins, open_requests;

    IBAT_SETTINGS registry;
    _Atomic(struct saved *) file; /* ibat.dat, or NULL */
    bool file_is_held;            /* so that it cannot be read */
    void (*after_read)(void);     /* runs once, as another processor might */
    _Atomic unsigned file_reads, logged;
};

/* An IRP. Its buffers are no larger than it says, and hold poison past the input. */
struct request {
    struct list link; /* for whoever sent it */
    struct core_call call;
    uint8_t *reply;
    enum core_status status;
    size_t length;
    _Atomic bool done, cancelled;
    _Atomic(struct pending *) cancel_routine;
    bool was_armed;
};

extern struct system host;

/* Lets time pass. The worker runs only when it has been woken or its own timeout ends, so a missing
 * wake-up shows. */
void system_wait(uint32_t ms);

struct request *request_create(struct handle *handle, uint32_t code, const void *input,
                               size_t input_length, size_t room);
struct request *request_start(struct request *request);
void request_cancel(struct request *request);
/* The first half of that. The caller owes core_cancel a result that is not NULL. */
struct pending *request_take_cancel_routine(struct request *request);
void request_free(struct request *request);

#endif
