/* Memory and locks for the core and the hooks, which enforce the rules that Windows has and Wine
 * does not. A broken rule ends the program, on whichever thread and in a fuzzer too. */
#ifndef TESTS_KERNEL_H
#define TESTS_KERNEL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REQUIRE(condition) ((condition) ? (void)0 : kernel_crash(#condition, __FILE__, __LINE__))

/* In the only order in which they may be taken. */
enum lock {
    LOCK_CORE_MUTEX,
    LOCK_PORT,
    LOCK_CORE,
    LOCK_COUNT
};

struct kernel {
    uint8_t poison;   /* what new memory holds */
    uint64_t failing; /* the allocation that fails, counted from 1; or 0 */
    _Atomic uint64_t allocations;
    _Atomic size_t blocks, bytes; /* in use */
};

extern struct kernel kernel;

_Noreturn void kernel_crash(const char *rule, const char *file, int line);

/* Requires that no memory is left and no lock is held, and starts afresh. */
void kernel_reset(void);

void *kernel_allocate(size_t size);
void kernel_free(void *memory);
/* Makes the nth allocation from now fail. kernel_has_failed says whether it came to that. */
void kernel_fail(unsigned nth);
bool kernel_has_failed(void);

void kernel_lock(enum lock lock);
void kernel_unlock(enum lock lock);
/* Of the calling thread. */
bool kernel_holds(enum lock lock);
bool kernel_holds_spin_lock(void);
/* A measure of the work that it has done under a spin lock without a break. */
unsigned kernel_most_freed_in_one_hold(void);

#endif
