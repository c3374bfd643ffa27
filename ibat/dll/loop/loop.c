/* The loop's thread, the pool, and callers that wait. */
#include "dll/loop/loop.h"

enum {
    LINGER_MS = 3000, /* before a thread of the pool that has no work exits */
    NO_THREAD_MS = 10
};

struct cache cache;
loop_chore *chore_of_subscriptions, *chore_of_callbacks;

/* Under LOCK_RESOLVER. */
static struct resolver *resolver;
static uint64_t now;
static bool has_loop;
static uint64_t loop_wakes_at; /* 0 while it is awake, or has been woken */
static unsigned idle_threads;
static bool is_thread_coming; /* to take the next job */
static atomic_bool is_at_rest = true;

static void set_time(bool is_caught_up)
{
    now = runtime_now();
    resolver_set_time(resolver, now, GetTickCount(), is_caught_up);
}

/* What is reported from here on comes after whatever the holder of the lock is about to start. */
static void catch_up(void)
{
    if (doorbell.flags & DOORBELL_IP_CHANGED) {
        set_time(false);
        doorbell_apply_ip_change(resolver);
    }
    set_time(doorbell_is_quiet());
}

static void lock(void)
{
    runtime_lock(LOCK_RESOLVER);
    catch_up();
}

static void on_ip_change(void)
{
    doorbell.flags |= DOORBELL_IP_CHANGED;
    if (!is_at_rest)
        SetEvent(runtime_event(EVENT_LOOP));
}

static DWORD WINAPI run_pool(void *unused);

/* Wakes a thread for the next job, and returns when the loop is next needed. */
static uint64_t delegate(void)
{
    uint64_t at = resolver_wake_at(resolver);

    if (!is_thread_coming && resolver_has_job(resolver)) {
        is_thread_coming =
            idle_threads ? SetEvent(runtime_event(EVENT_POOL)) : runtime_spawn(run_pool);
        at = is_thread_coming ? at : sooner(at, now + NO_THREAD_MS * MS);
    }
    if (chore_of_subscriptions)
        chore_of_subscriptions(resolver, now);
    if (chore_of_callbacks)
        at = sooner(at, chore_of_callbacks(resolver, now));
    is_at_rest = resolver_is_at_rest(resolver);
    return at;
}

/* A wait is in whole milliseconds, so less is no reason to wake the loop. It may also oversleep,
 * since a wait does not count the time for which the machine is suspended. */
static void unlock(void)
{
    uint64_t needed_at = delegate();
    bool wakes_loop = loop_wakes_at && (needed_at < loop_wakes_at - MS || loop_wakes_at < now ||
                                        doorbell_needs_loop(resolver, now));

    loop_wakes_at = wakes_loop ? 0 : loop_wakes_at;
    runtime_unlock(LOCK_RESOLVER);
    if (wakes_loop)
        SetEvent(runtime_event(EVENT_LOOP));
}

/* With the lock, which it lets go of meanwhile. */
static void run_job(struct job *job)
{
    unlock();
    job_run(job, on_ip_change);
    lock();
    if (job->kind == JOB_HOST && job->new_host && job->new_host->snapshot.ports.has_driver) {
        doorbell_expect(job->new_host->snapshot.ports.change_count);
        catch_up();
    }
    resolver_end_job(resolver, job);
    resolver_step(resolver);
}

/* The resolver hands out only so many jobs at once, which bounds the number of these threads. */
static DWORD WINAPI run_pool(void *unused)
{
    bool is_wanted = true;

    (void)unused;
    lock();
    for (;;) {
        struct job *job;

        is_thread_coming = false;
        for (; (job = resolver_take_job(resolver)); is_wanted = true)
            run_job(job);
        if (!is_wanted)
            break;
        idle_threads++;
        unlock();
        is_wanted = WaitForSingleObject(runtime_event(EVENT_POOL), LINGER_MS) == WAIT_OBJECT_0;
        lock();
        idle_threads--;
    }
    unlock();
    return 0;
}

/* It never exits, since that would cancel the requests that it keeps pending. */
static DWORD WINAPI run_loop(void *unused)
{
    HANDLE events[3] = {runtime_event(EVENT_LOOP)};

    (void)unused;
    for (;;) {
        uint64_t until, wait_ms;
        DWORD count;

        lock();
        set_time(doorbell_serve(resolver, now) && !(doorbell.flags & DOORBELL_IP_CHANGED));
        resolver_step(resolver);
        until = delegate();
        count = 1 + doorbell_events(resolver, events + 1, &until);
        loop_wakes_at = until;
        wait_ms =
            until == NEVER ? INFINITE : sooner((later(until, now) - now + MS - 1) / MS, INT_MAX);
        runtime_unlock(LOCK_RESOLVER);
        WaitForMultipleObjects(count, events, FALSE, (DWORD)wait_ms);
    }
    return 0;
}

IBAT_REASON loop_enter(struct resolver **entered)
{
    IBAT_REASON reason = runtime_start();

    if (reason)
        return reason;
    runtime_lock(LOCK_RESOLVER);
    resolver = resolver ? resolver : resolver_create(&cache);
    has_loop = has_loop || (resolver && runtime_spawn(run_loop));
    if (!has_loop) {
        runtime_unlock(LOCK_RESOLVER);
        return IBAT_REASON_NO_MEMORY;
    }
    catch_up();
    *entered = resolver;
    return IBAT_REASON_NONE;
}

void loop_leave(void)
{
    resolver_step(resolver);
    unlock();
}

/* ---- Callers that wait ---- */

struct caller {
    struct request request;
    bool is_done;
    HANDLE done; /* only once it has to wait */
};

static void wake_caller(struct resolver *unused, struct request *request)
{
    struct caller *caller = CONTAINER_OF(request, struct caller, request);

    (void)unused;
    caller->is_done = true;
    if (caller->done)
        SetEvent(caller->done);
}

/* With the lock, which it lets go of. The loop keeps the deadline. */
static void await(struct caller *caller)
{
    struct job *job;
    HANDLE done;

    resolver_step(resolver);
    job = caller->is_done ? NULL : resolver_take_own_job(resolver, &caller->request);
    if (job)
        run_job(job);
    done = caller->done = caller->is_done ? NULL : CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!caller->is_done && !done)
        resolver_cancel(resolver, &caller->request, IBAT_REASON_NO_MEMORY);
    unlock();
    if (done) {
        WaitForSingleObject(done, INFINITE);
        CloseHandle(done);
    }
}

void loop_resolve(struct lookup *lookups, size_t count, const IBAT_OPTIONS_QOS *options)
{
    struct caller caller = {
        .request = {
            .options = *options, .lookups = lookups, .count = count, .finish = wake_caller}};
    struct resolver *entered;
    bool is_pending = false;
    IBAT_REASON failure;

    for (size_t i = 0; i < count; i++) {
        if (lookups[i].reason == IBAT_REASON_PENDING)
            is_pending |= options->Options.Trace || !resolve_if_cached(&lookups[i]);
    }
    if (!is_pending)
        return;
    failure = loop_enter(&entered);
    if (!failure) {
        failure = resolver_begin(entered, &caller.request);
        if (failure)
            unlock();
        else
            await(&caller);
    }
    for (size_t i = 0; failure && i < count; i++)
        lookups[i].reason = lookups[i].reason == IBAT_REASON_PENDING ? failure : lookups[i].reason;
}

/* With no deadline, so that only a failure that lasts ends it. */
IBAT_REASON snapshot_acquire(uint32_t flags, const struct snapshot **snapshot)
{
    struct lookup lookup;

    lookup_init(&lookup, &(struct key){.scope = 0}, flags | WANTS_HOST);
    loop_resolve(&lookup, 1, &(IBAT_OPTIONS_QOS){.Options.TimeoutMs = INFINITE});
    *snapshot = lookup.host ? &lookup.host->snapshot : NULL;
    return lookup.reason;
}

void snapshot_release(const struct snapshot *snapshot)
{
    if (snapshot)
        host_release(CONTAINER_OF(snapshot, struct host, snapshot));
}
