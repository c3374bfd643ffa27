#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only the native tests have threads. */
#ifdef _WIN32
#define PER_THREAD
#define EXCLUDE(lock) ((void)0)
#define ADMIT(lock) ((void)0)
#else
#include <pthread.h>
#define PER_THREAD _Thread_local
#define EXCLUDE(lock) pthread_mutex_lock(&mutexes[lock])
#define ADMIT(lock) pthread_mutex_unlock(&mutexes[lock])
static pthread_mutex_t mutexes[LOCK_COUNT] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                              PTHREAD_MUTEX_INITIALIZER};
#endif

enum {
    POISON = 0xa5,
    HEADER = 16 /* holds the size, and keeps the pool's alignment */
};

struct kernel kernel = {.poison = POISON};

static PER_THREAD unsigned held, freed_in_this_hold, most_freed;

void kernel_crash(const char *rule, const char *file, int line)
{
    fprintf(stderr, "%s:%d: broken rule: %s\n", file, line, rule);
    abort();
}

void kernel_reset(void)
{
    REQUIRE(!held);
    REQUIRE(!kernel.blocks);
    kernel = (struct kernel){.poison = POISON};
    most_freed = 0;
}

/* Relaxed, so that the counters order no threads and hide no race from ThreadSanitizer. */
#define COUNT(counter, amount) \
    atomic_fetch_add_explicit(&kernel.counter, amount, memory_order_relaxed)

void *kernel_allocate(size_t size)
{
    uint8_t *block;

    REQUIRE(size);
    if (COUNT(allocations, 1) + 1 == kernel.failing)
        return NULL;
    block = malloc(HEADER + size);
    REQUIRE(block);
    memcpy(block, &size, sizeof(size));
    COUNT(blocks, 1);
    COUNT(bytes, size);
    return memset(block + HEADER, kernel.poison, size);
}

void kernel_free(void *memory)
{
    uint8_t *block;
    size_t size;

    REQUIRE(memory);
    block = (uint8_t *)memory - HEADER;
    memcpy(&size, block, sizeof(size));
    COUNT(blocks, (size_t)-1);
    COUNT(bytes, -size);
    freed_in_this_hold += kernel_holds_spin_lock();
    free(block);
}

void kernel_fail(unsigned nth)
{
    kernel.failing = kernel.allocations + nth;
}

bool kernel_has_failed(void)
{
    bool failed = kernel.failing && kernel.allocations >= kernel.failing;

    kernel.failing = 0;
    return failed;
}

void kernel_lock(enum lock lock)
{
    REQUIRE(held >> lock == 0); /* neither this lock nor a later one */
    EXCLUDE(lock);
    held |= 1U << lock;
}

void kernel_unlock(enum lock lock)
{
    REQUIRE(held >> lock == 1); /* the last one taken */
    held &= ~(1U << lock);
    ADMIT(lock);
    if (kernel_holds_spin_lock())
        return;
    if (freed_in_this_hold > most_freed)
        most_freed = freed_in_this_hold;
    freed_in_this_hold = 0;
}

bool kernel_holds(enum lock lock)
{
    return held & 1U << lock;
}

bool kernel_holds_spin_lock(void)
{
    return kernel_holds(LOCK_PORT) || kernel_holds(LOCK_CORE);
}

unsigned kernel_most_freed_in_one_hold(void)
{
    return most_freed;
}
