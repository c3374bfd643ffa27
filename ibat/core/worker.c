/* The one thread that runs timers and calls adapters. It holds the mutex across its callouts, which
 * is what deregistration waits on. */
#include "core/neighbour.h"
#include "core/path.h"
#include "core/query.h"
#include "core/solicit.h"

/* Before the mutex is let go and finished requests are completed. */
enum {
    STEPS_PER_TURN = 256
};

static void call_out(const struct callout *callout)
{
    if (callout->callbacks.Solicit)
        callout->callbacks.Solicit(callout->context, &callout->source, &callout->target);
    if (callout->callbacks.QueryPath)
        callout->callbacks.QueryPath(callout->context, callout->transaction, &callout->query);
}

/* One step of each kind, so that none can starve another. */
static uint32_t step(void)
{
    struct callout solicitation = {0}, path_query = {0};
    uint32_t now, wait;

    seam_lock();
    now = seam_now();
    wait = query_next(now);
    wait = time_sooner(wait, solicit_next(now, &solicitation));
    wait = time_sooner(wait, path_next(now, &path_query));
    wait = time_sooner(wait, client_expire(now));
    core.has_work = false;
    seam_unlock();
    call_out(&solicitation);
    call_out(&path_query);
    return wait;
}

uint32_t core_work(void)
{
    uint32_t wait = 0;

    seam_mutex_lock();
    for (unsigned i = 0; !wait && i < STEPS_PER_TURN; i++)
        wait = step();
    seam_mutex_unlock();
    core_deliver();
    return core_free_retired() ? 0 : wait;
}
