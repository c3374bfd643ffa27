/* Subscribers read the resolver's log of changes, each from its own place. One callback serves them
 * all in turn, so that no two notifications run at once. */
#include "dll/loop/loop.h"

struct subscription {
    struct list link;
    IBAT_TICKET ticket;
    struct subscriber subscriber;
    uint64_t changes_seen;
    const struct snapshot *snapshot_seen; /* for differences */
    atomic_bool has_ended;
};

static void notify_all(struct callback *callback);

/* Under LOCK_RESOLVER. */
static struct list subscriptions = {&subscriptions, &subscriptions};
static const struct resolver *source;
static struct callback notifier = {.run = notify_all};
static bool is_notifying; /* the notifier is queued or running */
static uint64_t changes_noticed;
static struct subscription *being_called;
static DWORD calling_thread;

static void discard(struct subscription *subscription)
{
    snapshot_release(subscription->snapshot_seen);
    free(subscription);
}

static void notify_of_difference(void *context, const IBAT_DIFFERENCE *difference)
{
    const struct subscription *subscription = context;

    if (!subscription->has_ended)
        subscription->subscriber.on_difference(subscription->subscriber.context, difference);
}

/* Returns the subscriber's module, which it could otherwise unload before it has returned. */
static HMODULE notify(struct subscription *due, const struct change *change)
{
    const struct subscriber *to = &due->subscriber;
    HMODULE module = runtime_hold_module(to->on_change ? (void (*)(void))to->on_change
                                                       : (void (*)(void))to->on_difference);

    if (to->on_change)
        to->on_change(to->context, &change->change);
    else
        details_report(change, &due->snapshot_seen, notify_of_difference, due);
    runtime_lock(LOCK_RESOLVER);
    being_called = NULL;
    if (due->has_ended)
        discard(due);
    runtime_unlock(LOCK_RESOLVER);
    return module;
}

static struct subscription *next_due(struct change *change)
{
    struct subscription *due = NULL;

    runtime_lock(LOCK_RESOLVER);
    LIST_FOR_EACH_OF (struct subscription, subscription, link, &subscriptions) {
        if (resolver_next_change(source, &subscription->changes_seen, change)) {
            due = subscription;
            list_move_to_end(&subscriptions, &subscription->link);
            break;
        }
    }
    being_called = due;
    calling_thread = GetCurrentThreadId();
    is_notifying = due;
    runtime_unlock(LOCK_RESOLVER);
    return due;
}

static void notify_all(struct callback *callback)
{
    (void)callback;
    for (bool has_news = true; has_news;) {
        struct subscription *due;
        struct change change;
        HMODULE module;

        runtime_lock(LOCK_NOTIFICATION);
        due = next_due(&change);
        has_news = due;
        module = due ? notify(due, &change) : NULL;
        runtime_unlock(LOCK_NOTIFICATION);
        if (module)
            FreeLibrary(module);
    }
}

static uint64_t look_for_news(struct resolver *resolver, uint64_t now)
{
    (void)now;
    if (changes_noticed != resolver_change_count(resolver) && !is_notifying) {
        is_notifying = true;
        callback_queue(&notifier);
    }
    changes_noticed = resolver_change_count(resolver);
    return NEVER;
}

/* Later readings are compared with these. Without them, the next are the first. */
static const struct snapshot *read_baseline(void)
{
    const struct snapshot *snapshot;
    struct lookup tables[2];

    snapshot_acquire(IBAT_REFRESH, &snapshot);
    for (size_t is_v4 = 0; is_v4 < COUNT_OF(tables); is_v4++)
        lookup_init_for_table(&tables[is_v4], is_v4, 0);
    if (snapshot)
        loop_resolve(tables, COUNT_OF(tables), &(IBAT_OPTIONS_QOS){.Options.Flags = 0});
    return snapshot;
}

/* GCC's analyser loses track of memory that is linked in through one of its members. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wanalyzer-malloc-leak"
IBAT_REASON subscription_start(struct subscriber subscriber, IBAT_TICKET *ticket)
{
    struct subscription *subscription = calloc(1, sizeof(*subscription));
    struct resolver *resolver;
    IBAT_REASON reason;

    if (!subscription)
        return IBAT_REASON_NO_MEMORY;
    subscription->subscriber = subscriber;
    subscription->snapshot_seen = read_baseline();
    reason = loop_enter(&resolver);
    if (reason) {
        discard(subscription);
        return reason;
    }
    *ticket = subscription->ticket = ticket_issue();
    subscription->changes_seen = resolver_change_count(resolver);
    list_append(&subscriptions, &subscription->link);
    source = resolver;
    chore_of_subscriptions = look_for_news;
    resolver_watch(resolver, true);
    loop_leave();
    return IBAT_REASON_NONE;
}
#pragma GCC diagnostic pop

bool subscription_end(IBAT_TICKET ticket)
{
    struct resolver *resolver;
    bool was_found = false, must_wait;

    if (loop_enter(&resolver))
        return false;
    must_wait =
        being_called && being_called->ticket == ticket && calling_thread != GetCurrentThreadId();
    LIST_FOR_EACH_OF (struct subscription, subscription, link, &subscriptions) {
        if (subscription->ticket != ticket)
            continue;
        list_remove(&subscription->link);
        subscription->has_ended = was_found = true;
        if (subscription != being_called)
            discard(subscription);
    }
    if (was_found && list_is_empty(&subscriptions)) {
        chore_of_subscriptions = NULL;
        resolver_watch(resolver, false);
    }
    loop_leave();
    if (must_wait) {
        runtime_lock(LOCK_NOTIFICATION);
        runtime_unlock(LOCK_NOTIFICATION);
    }
    return was_found;
}
