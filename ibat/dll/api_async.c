/* Resolution that completes through a callback. */
#include "dll/arguments.h"
#include "dll/engine.h"
#include "dll/reason.h"
#include "dll/resolve.h"

struct request {
    struct job job;
    struct lookup lookup;
    struct table_node node;
    IBAT_TICKET ticket;
    IBAT_COMPLETION completion;
    void *context;
};

static struct table cancellable; /* under LOCK_JOBS */

static uint32_t hash_of(IBAT_TICKET ticket)
{
    return (uint32_t)ticket;
}

static DWORD WINAPI complete(void *argument)
{
    struct request *request = argument;
    IBAT_RESULT result;

    result_write(&request->lookup.key, &request->lookup.answer, request->lookup.reason,
                 sizeof(result), &result);
    request->completion(request->context, &result);
    free(request);
    return 0;
}

/* Callbacks run in the pool, so that a slow one holds up no other lookup. */
static void finish(struct job *job)
{
    struct request *request = CONTAINER_OF(job, struct request, job);

    runtime_lock(LOCK_JOBS);
    table_remove(&cancellable, &request->node);
    if (job->cancelled)
        request->lookup.reason = IBAT_REASON_CANCELLED;
    runtime_unlock(LOCK_JOBS);
    if (!QueueUserWorkItem(complete, request, WT_EXECUTELONGFUNCTION))
        complete(request);
}

static IBAT_REASON submit(struct request *request)
{
    IBAT_REASON reason;

    if (resolve_if_cached(&request->lookup))
        return QueueUserWorkItem(complete, request, WT_EXECUTELONGFUNCTION) ? IBAT_REASON_NONE
                                                                            : IBAT_REASON_NO_MEMORY;
    runtime_lock(LOCK_JOBS);
    runtime_table_init(&cancellable);
    reason = engine_submit(&request->job);
    if (!reason)
        table_insert(&cancellable, &request->node, hash_of(request->ticket));
    runtime_unlock(LOCK_JOBS);
    return reason;
}

HRESULT WINAPI IbatResolveAsync(const struct sockaddr *source, const struct sockaddr *destination,
                                const IBAT_OPTIONS *options, IBAT_COMPLETION completion,
                                void *context, IBAT_TICKET *ticket)
{
    struct request *request;
    IBAT_OPTIONS valid;
    struct key key;
    IBAT_REASON reason = key_read(source, destination, &key);

    if (!completion)
        return E_POINTER;
    if (options_read(options, EVERY_FLAG & ~IBAT_NO_WAIT, &valid) || valid.Trace)
        return E_INVALIDARG;
    if (!reason)
        reason = runtime_start();
    if (reason)
        return reason_status(reason);
    request = malloc(sizeof(*request));
    if (!request)
        return E_OUTOFMEMORY;
    *request = (struct request){.job = {.lookups = &request->lookup,
                                        .count = 1,
                                        .patience = {valid.TimeoutMs, valid.Tries, false},
                                        .started = runtime_now(),
                                        .needs_first_round = true,
                                        .finish = finish},
                                .ticket = runtime_new_ticket(),
                                .completion = completion,
                                .context = context};
    options_apply(&valid, &key);
    lookup_init(&request->lookup, &key, valid.Flags);
    if (ticket)
        *ticket = request->ticket;
    reason = submit(request);
    if (reason)
        free(request);
    return reason_status(reason);
}

HRESULT WINAPI IbatCancel(IBAT_TICKET ticket)
{
    HRESULT status = S_FALSE;

    if (runtime_start())
        return status;
    runtime_lock(LOCK_JOBS);
    runtime_table_init(&cancellable);
    TABLE_FOR_EACH (node, &cancellable, hash_of(ticket)) {
        struct request *request = CONTAINER_OF(node, struct request, node);

        if (request->ticket == ticket) {
            request->job.cancelled = true;
            SetEvent(runtime_event(EVENT_ENGINE));
            status = S_OK;
        }
    }
    runtime_unlock(LOCK_JOBS);
    return status;
}
