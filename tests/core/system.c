#include "system.h"

#include <stdlib.h>
#include <string.h>

struct system host;

void *seam_allocate(size_t size)
{
    return kernel_allocate(size);
}

void seam_free(void *memory)
{
    kernel_free(memory);
}

void seam_lock(void)
{
    kernel_lock(LOCK_CORE);
}

void seam_unlock(void)
{
    kernel_unlock(LOCK_CORE);
}

void seam_mutex_lock(void)
{
    kernel_lock(LOCK_CORE_MUTEX);
}

void seam_mutex_unlock(void)
{
    kernel_unlock(LOCK_CORE_MUTEX);
}

uint64_t seam_uptime(void)
{
    return atomic_load_explicit(&host.now, memory_order_relaxed);
}

IBAT_SETTINGS seam_read_registry(void)
{
    REQUIRE(!kernel_holds_spin_lock());
    return host.registry;
}

bool seam_read_file(struct saved **file, bool is_retry)
{
    const struct saved *saved = host.file;
    void (*after_read)(void) = host.after_read;
    bool is_read = !host.file_is_held;

    REQUIRE(!kernel_holds_spin_lock() && !kernel_holds(LOCK_CORE_MUTEX));
    host.file_reads++;
    *file = saved && is_read ? kernel_allocate(saved_size(saved)) : NULL;
    if (*file)
        memcpy(*file, saved, saved_size(saved));
    is_read &= !saved || *file;
    host.logged += !is_read && !is_retry;
    if (after_read) {
        host.after_read = NULL;
        after_read();
    }
    return is_read;
}

void seam_wake_worker(void)
{
    atomic_store_explicit(&host.worker_woken, true, memory_order_relaxed);
}

void system_wait(uint32_t ms)
{
    for (;;) {
        uint32_t step;

        while (atomic_exchange(&host.worker_woken, false) || !host.worker_sleep)
            host.worker_sleep = core_work();
        if (!ms)
            return;
        step = ms < host.worker_sleep ? ms : host.worker_sleep;
        host.now += step;
        ms -= step;
        if (host.worker_sleep != CORE_IDLE)
            host.worker_sleep -= step;
    }
}

enum core_status seam_pin_driver(void **pin)
{
    REQUIRE(!kernel_holds_spin_lock());
    if (host.refuses_pins)
        return CORE_NOT_RUNNING;
    host.pins++;
    *pin = &host;
    return CORE_OK;
}

void seam_unpin_driver(void *pin)
{
    REQUIRE(!kernel_holds_spin_lock() && pin == &host && host.pins);
    host.pins--;
}

void seam_take_winofed_name(void)
{
    REQUIRE(!kernel_holds_spin_lock() && !kernel_holds(LOCK_CORE_MUTEX) && host.pins);
}

bool seam_request_arm(void *request, struct pending *pending)
{
    struct request *irp = request;

    REQUIRE(kernel_holds(LOCK_CORE) && !irp->was_armed);
    irp->cancel_routine = pending;
    irp->was_armed = !(irp->cancelled && seam_request_disarm(irp));
    return irp->was_armed;
}

bool seam_request_disarm(void *request)
{
    REQUIRE(kernel_holds(LOCK_CORE));
    return atomic_exchange(&((struct request *)request)->cancel_routine, NULL) != NULL;
}

static void complete(struct request *request, enum core_status status, size_t length)
{
    REQUIRE(!kernel_holds_spin_lock());
    REQUIRE(!request->done && !request->cancel_routine);
    REQUIRE(status != CORE_PENDING && status < CORE_STATUS_COUNT);
    REQUIRE(length <= (status == CORE_OK ? request->call.output_length : 0));
    request->status = status;
    request->length = length;
    atomic_fetch_sub_explicit(&host.open_requests, 1, memory_order_relaxed);
    request->done = true;
}

void seam_request_complete(void *request, enum core_status status, size_t length)
{
    REQUIRE(((struct request *)request)->was_armed);
    complete(request, status, length);
}

static void *poisoned(size_t size)
{
    void *memory;

    if (!size)
        return NULL;
    memory = malloc(size);
    REQUIRE(memory);
    return memset(memory, kernel.poison, size);
}

struct request *request_create(struct handle *handle, uint32_t code, const void *input,
                               size_t input_length, size_t room)
{
    struct request *request = calloc(1, sizeof(*request));
    bool direct = code == IOCTL_IBAT_WAIT_CHANGE;
    void *buffer = poisoned(direct || input_length > room ? input_length : room);

    REQUIRE(request);
    if (input_length)
        memcpy(buffer, input, input_length);
    request->reply = direct ? poisoned(room) : buffer;
    request->call =
        (struct core_call){handle, request, code, buffer, input_length, request->reply, room};
    request->status = CORE_PENDING;
    return request;
}

struct request *request_start(struct request *request)
{
    enum core_status status;
    size_t length;

    atomic_fetch_add_explicit(&host.open_requests, 1, memory_order_relaxed);
    status = core_ioctl(&request->call, &length);
    REQUIRE(!kernel_holds_spin_lock() && !kernel_holds(LOCK_CORE_MUTEX));
    REQUIRE(request->was_armed == (status == CORE_PENDING));
    if (status != CORE_PENDING)
        complete(request, status, length);
    return request;
}

struct pending *request_take_cancel_routine(struct request *request)
{
    request->cancelled = true;
    return atomic_exchange(&request->cancel_routine, NULL);
}

void request_cancel(struct request *request)
{
    struct pending *pending = request_take_cancel_routine(request);

    if (pending)
        core_cancel(pending);
}

void request_free(struct request *request)
{
    REQUIRE(request->done);
    if (request->reply != request->call.input)
        free(request->reply);
    free((void *)request->call.input);
    free(request);
}
