/* A token bucket, which limits the packets and table entries that one party can cause. */
#ifndef CORE_BUDGET_H
#define CORE_BUDGET_H

#include "core/state.h"

/* The burst covers a job start; the steady rate is what a hostile process is left with. */
enum {
    BUDGET_BURST = 16384,
    BUDGET_PER_MS = 2,
    BUDGET_REFILL_MS = BUDGET_BURST / BUDGET_PER_MS
};

/* All zero is full. */
struct budget {
    uint32_t spent;
    uint32_t at;
};

/* shares multiplies both the burst and the rate. */
static inline bool budget_take(struct budget *budget, uint32_t shares, uint32_t now)
{
    uint32_t earned = time_sooner(now - budget->at, BUDGET_REFILL_MS) * BUDGET_PER_MS * shares;

    budget->spent = earned < budget->spent ? budget->spent - earned : 0;
    budget->at = now;
    if (budget->spent >= BUDGET_BURST * shares) {
        core.statistics.Throttled++;
        return false;
    }
    budget->spent++;
    return true;
}

#endif
