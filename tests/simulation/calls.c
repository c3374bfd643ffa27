#include "world.h"

static struct list running;
static bool is_subscribed;
static uint64_t changes_seen;

void calls_reset(void)
{
    list_init(&running);
    is_subscribed = false;
}

static void finish(struct resolver *resolver, struct request *request)
{
    struct call *call = CONTAINER_OF(request, struct call, request);

    (void)resolver;
    if (call->ended)
        violation("a call has ended twice");
    call->ended = world.now;
    list_remove(&call->link);
    promises_on_end(call);
}

static void begin(struct call *call, bool waits)
{
    IBAT_REASON failure;
    struct job *job;

    loop_enter();
    failure = resolver_begin(world.resolver, &call->request);
    for (size_t i = 0; failure && i < call->request.count; i++) {
        if (call->lookups[i].reason == IBAT_REASON_PENDING)
            call->lookups[i].reason = failure;
    }
    if (failure)
        finish(world.resolver, &call->request);
    resolver_step(world.resolver);
    job = waits && !call->ended ? resolver_take_own_job(world.resolver, &call->request) : NULL;
    if (job)
        loop_start_job(job);
    loop_leave();
}

struct call *call_start(int first_peer, size_t count, IBAT_OPTIONS options, bool waits)
{
    struct call *call = model_allocate(sizeof(*call) + count * sizeof(struct lookup));
    size_t hits = 0;

    note("a call for %zu from peer %d, with flags %#x, timeout %u and %u tries", count, first_peer,
         options.Flags, options.TimeoutMs, options.Tries);
    call->request = (struct request){
        .options.Options = options, .lookups = call->lookups, .count = count, .finish = finish};
    call->started = ++world.now;
    call->first_peer = first_peer;
    list_append(&running, &call->link);
    promises_on_start(call);
    for (size_t i = 0; i < count; i++) {
        struct key key = {ip_from_v4(&(uint32_t){0}), ip_of_peer(first_peer + (int)i), .scope = 0};

        lookup_init(&call->lookups[i], &key, options.Flags);
        hits +=
            loop_is_caught_up() && lookup_from_cache(&call->lookups[i], &world.cache, tick_now());
    }
    tally.hits += hits;
    if (hits == count)
        finish(world.resolver, &call->request);
    else
        begin(call, waits);
    return call;
}

struct call *call_make(int first_peer, size_t count, IBAT_OPTIONS options)
{
    struct call *call = call_start(first_peer, count, options, true);

    while (!call->ended)
        run_for(MS + (world.now - call->started) / 8);
    return call;
}

void call_cancel(struct call *call)
{
    if (call->ended)
        return;
    call->was_cancelled = true;
    loop_enter();
    resolver_cancel(world.resolver, &call->request, IBAT_REASON_CANCELLED);
    if (!call->ended)
        violation("a call has outlived its cancellation");
    loop_leave();
}

void calls_cancel_all(void)
{
    while (!list_is_empty(&running))
        call_cancel(CONTAINER_OF(running.next, struct call, link));
}

void calls_check_deadlines(void)
{
    LIST_FOR_EACH_OF (struct call, call, link, &running) {
        if (world.now - call->started > promised_duration(&call->request.options.Options))
            violation("a call for peer %d is still running after its deadline", call->first_peer);
    }
}

void subscribe(bool wanted)
{
    if (is_subscribed == wanted)
        return;
    note("the program %s", wanted ? "subscribes" : "unsubscribes");
    is_subscribed = wanted;
    promises_on_subscription(wanted);
    loop_enter();
    changes_seen = resolver_change_count(world.resolver);
    resolver_watch(world.resolver, wanted);
    loop_leave();
}

void calls_notify(void)
{
    struct change change;

    while (is_subscribed && resolver_next_change(world.resolver, &changes_seen, &change))
        promises_on_notification(&change);
}
