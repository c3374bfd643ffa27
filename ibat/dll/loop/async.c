/* Lookups that complete through a callback. */
#include "dll/loop/loop.h"

struct call {
    struct request request;
    struct lookup lookup;
    struct callback callback;
    struct table_node node;
    IBAT_TICKET ticket;
    async_delivery *deliver;
    IBAT_COMPLETION completion;
    void *context;
    HMODULE module; /* the completion's */
    bool has_ended;
    _Atomic DWORD thread; /* that runs the completion */
    struct list waiters;
};

struct waiter {
    struct list link;
    HANDLE done;
};

static struct table calls; /* by ticket, under LOCK_RESOLVER */

static struct call *find(IBAT_TICKET ticket)
{
    if (!calls.count)
        return NULL;
    TABLE_FOR_EACH (struct call, call, node, &calls, (uint32_t)ticket) {
        if (call->ticket == ticket)
            return call;
    }
    return NULL;
}

static void complete(struct callback *callback)
{
    struct call *call = CONTAINER_OF(callback, struct call, callback);

    call->thread = GetCurrentThreadId();
    call->deliver(&call->lookup, &call->request.options, call->completion, call->context);
    if (call->module)
        FreeLibrary(call->module);
    runtime_lock(LOCK_RESOLVER);
    table_remove(&calls, &call->node);
    LIST_FOR_EACH_OF (struct waiter, waiter, link, &call->waiters) {
        list_remove(&waiter->link);
        SetEvent(waiter->done);
    }
    runtime_unlock(LOCK_RESOLVER);
    free(call);
}

static void finish(struct resolver *resolver, struct request *request)
{
    struct call *call = CONTAINER_OF(request, struct call, request);

    (void)resolver;
    call->has_ended = true;
    callback_queue(&call->callback);
}

static IBAT_REASON submit(struct call *call, IBAT_TICKET *ticket)
{
    bool is_cached = resolve_if_cached(&call->lookup);
    struct resolver *resolver;
    IBAT_REASON reason = loop_enter(&resolver);

    if (reason)
        return reason;
    if (!is_cached)
        reason = resolver_is_full(resolver) ? IBAT_REASON_TOO_MANY
                                            : resolver_begin(resolver, &call->request);
    if (!calls.buckets)
        table_init_on_heap(&calls);
    if (!reason) {
        call->ticket = ticket_issue();
        table_insert(&calls, &call->node, (uint32_t)call->ticket);
    }
    if (!reason && ticket)
        *ticket = call->ticket;
    if (is_cached)
        finish(resolver, &call->request);
    loop_leave();
    return reason;
}

IBAT_REASON async_start(const struct lookup *lookup, const IBAT_OPTIONS_QOS *options,
                        async_delivery *deliver, IBAT_COMPLETION completion, void *context,
                        IBAT_TICKET *ticket)
{
    struct call *call = malloc(sizeof(*call));
    IBAT_REASON reason;

    if (!call)
        return IBAT_REASON_NO_MEMORY;
    *call = (struct call){
        .request = {.options = *options, .lookups = &call->lookup, .count = 1, .finish = finish},
        .lookup = *lookup,
        .callback.run = complete,
        .deliver = deliver,
        .completion = completion,
        .context = context,
        .module = runtime_hold_module((void (*)(void))completion)};
    list_init(&call->waiters);
    reason = submit(call, ticket);
    if (reason && call->module)
        FreeLibrary(call->module);
    if (reason)
        free(call);
    return reason;
}

bool async_cancel(IBAT_TICKET ticket)
{
    struct resolver *resolver;
    struct call *call;
    bool is_in_time;

    if (loop_enter(&resolver))
        return false;
    call = find(ticket);
    is_in_time = call && !call->has_ended;
    if (is_in_time)
        resolver_cancel(resolver, &call->request, IBAT_REASON_CANCELLED);
    loop_leave();
    return is_in_time;
}

IBAT_REASON async_wait(IBAT_TICKET ticket, uint32_t timeout_ms)
{
    IBAT_REASON reason = runtime_start();
    struct waiter waiter = {.done = reason ? NULL : CreateEventW(NULL, TRUE, FALSE, NULL)};
    struct call *call;

    if (!waiter.done)
        return reason ? reason : IBAT_REASON_NO_MEMORY;
    runtime_lock(LOCK_RESOLVER);
    call = find(ticket);
    if (call && call->thread != GetCurrentThreadId()) {
        list_append(&call->waiters, &waiter.link);
        runtime_unlock(LOCK_RESOLVER);
        WaitForSingleObject(waiter.done, timeout_ms);
        runtime_lock(LOCK_RESOLVER);
        list_remove(&waiter.link);
        call = find(ticket);
    }
    runtime_unlock(LOCK_RESOLVER);
    CloseHandle(waiter.done);
    return call ? IBAT_REASON_PENDING : IBAT_REASON_NONE;
}
