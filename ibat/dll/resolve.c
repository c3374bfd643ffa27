#include "dll/resolve.h"
#include "dll/background.h"
#include "dll/engine.h"
#include "dll/round.h"
#include "dll/sweep.h"

bool resolve_if_cached(struct lookup *lookup)
{
    union cache_answer cached;

    if (lookup->is_refresh || lookup->tracer ||
        !resolve_from_cache(&(union cache_key){lookup->key}, &cached, CACHE_ANSWER_WORDS) ||
        (lookup->wants_path && !cached.answer.has_path))
        return false;
    lookup->answer = cached.answer;
    lookup->reason = IBAT_REASON_NONE;
    return true;
}

static bool any_missed(struct lookup *lookups, size_t count)
{
    bool missed = false;

    runtime_lock(LOCK_STATE);
    watch_catch_up();
    runtime_unlock(LOCK_STATE);
    if (count == 1 && lookup_is_pending(lookups))
        sweep_consider(&lookups->key);
    for (size_t i = 0; i < count; i++)
        missed |= lookup_is_pending(&lookups[i]) && !resolve_if_cached(&lookups[i]);
    return missed;
}

/* Returns true if any lookup is left pending. */
static bool first_round(struct lookup *lookups, size_t count, bool no_wait)
{
    struct round round;
    bool pending = false;

    round_begin(&round, count == 1 ? ROUND_LONE : ROUND_FIRST);
    for (size_t i = 0; i < count; i++) {
        if (!lookup_is_pending(&lookups[i]))
            continue;
        if (no_wait)
            background_resume(&lookups[i]);
        round_add(&round, &lookups[i]);
    }
    round_end(&round);
    for (size_t i = 0; i < count; i++)
        pending |= lookup_is_pending(&lookups[i]);
    return pending;
}

void resolve(struct lookup *lookups, size_t count, const IBAT_OPTIONS *options)
{
    struct job job = {.lookups = lookups,
                      .count = count,
                      .patience = {options->TimeoutMs, options->Tries, count > 1}};
    bool no_wait = options->Flags & IBAT_NO_WAIT;
    IBAT_REASON failure = runtime_start();

    if (!failure) {
        job.started = runtime_now();
        if (!any_missed(lookups, count) || !first_round(lookups, count, no_wait))
            return;
        if (!no_wait)
            engine_run(&job);
    }
    for (size_t i = 0; i < count; i++) {
        if (lookup_is_pending(&lookups[i]))
            lookups[i].reason = failure ? failure : background_pursue(&lookups[i], &job.patience);
    }
}
