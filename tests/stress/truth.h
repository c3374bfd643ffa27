/* What the process that changes the fabric shares with those that resolve through it.
 *
 * Each move gives a peer its next version, which shows in its GUID, LID or MAC. An answer is true
 * if its version had begun by the end of the call, and had not been replaced in any step of which
 * the process had been notified at the start. A step ends by moving a marker peer of its own, and
 * since changes arrive in order, to be notified of that is to have been notified of the step.
 *
 * Silent changes notify nobody, so there the measure is time: an answer is as stale as its version
 * had been gone when the call began. */
#ifndef STRESS_TRUTH_H
#define STRESS_TRUTH_H

#include <stdatomic.h>
#include <stdbool.h>

#include "lab_client.h"

enum {
    PEERS = 12, /* the last four are on RoCE */
    IB_PEERS = 8,
    FIRST_HOST = 10, /* the last byte of peer 0's addresses, and of marker 0's */
    MAX_STEPS = 100,
    PROCESSES = 3,
    THREADS = 4,
    VERSIONS = 256
};

#define TRUTH_NAME L"stress-truth"
#define NAME_OF(peer, version) (0x10000 + ((peer) << 8) + (version))
#define LID_OF(peer, version) (0x100 + ((peer) << 8) + (version))

struct truth {
    bool managed; /* with OpenSM, where a move changes the LID alone */
    unsigned seed;
    atomic_uint begun[PEERS];
    atomic_uint steps;
    UINT8 after_step[MAX_STEPS + 1][PEERS];
    atomic_bool calm; /* nothing will change any more, so every call must succeed */

    bool silent;
    unsigned burst;                         /* plain lookups that follow each of the others */
    _Atomic DWORD gone_at[PEERS][VERSIONS]; /* the tick count, or 0 */
    atomic_uint newest_seen[PEERS], silences[PEERS];

    _Atomic UINT64 successes;
    atomic_uint paths, failures, lies;
};

/* The C library's rand() differs from one Windows to the next. */
static inline unsigned random_below(unsigned *seed, unsigned limit)
{
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 16) % limit;
}

static inline void raise_to(atomic_uint *most, unsigned value)
{
    for (unsigned old = *most; old < value && !atomic_compare_exchange_weak(most, &old, value);)
        continue;
}

int run_worker(void);

#endif
