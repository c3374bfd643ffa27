/* Not IbatResolveBatch, which says nothing until its last peer is done. */
#include "system/batch.h"

#include "system/lookup.h"

static volatile LONG unfinished;
static HANDLE finished;

static void CALLBACK on_resolved(void *context, const IBAT_RESULT *result)
{
    *(IBAT_RESULT *)context = *result;
    if (!InterlockedDecrement(&unfinished))
        SetEvent(finished);
}

static void start(struct query *query, IBAT_OPTIONS options)
{
    const SOCKADDR *source = lookup_source(&query->peer);
    const SOCKADDR *destination = (const SOCKADDR *)&query->peer.Destination;
    IBAT_RESULT refusal = {.Size = sizeof(refusal)};

    options.Flags |= query->flags;
    if (SUCCEEDED(
            IbatResolveAsync(source, destination, &options, on_resolved, &query->result, NULL)))
        return;
    /* This form gives the reason too. */
    IbatResolveEx(source, destination, &options, &refusal);
    on_resolved(&query->result, &refusal);
}

static void run_round(struct query *queries, size_t count, size_t due, const IBAT_OPTIONS *options)
{
    unfinished = (LONG)due;
    for (size_t i = 0; i < count; i++) {
        if (queries[i].is_due)
            start(&queries[i], *options);
    }
    while (WaitForSingleObject(finished, CONSOLE_PROGRESS_MS) == WAIT_TIMEOUT)
        console_progress("Resolving", count - unfinished, count);
    console_progress(NULL, 0, 0);
}

void batch_resolve(struct query *queries, size_t count, const IBAT_OPTIONS *options,
                   bool waits_for_sa)
{
    size_t due = 0, due_before = SIZE_MAX;

    if (!finished)
        finished = CreateEventW(NULL, FALSE, FALSE, NULL);
    if (!finished)
        fail_system(GetLastError(), "create an event");
    for (size_t i = 0; i < count; i++)
        due += queries[i].is_due;
    while (due && due < due_before) {
        run_round(queries, count, due, options);
        due_before = due;
        due = 0;
        for (struct query *query = queries; query < queries + count; query++) {
            uint32_t reason = query->result.Reason;

            query->is_due &= reason == IBAT_REASON_THROTTLED || reason == IBAT_REASON_SLOW_SYSTEM ||
                             reason == IBAT_REASON_TOO_MANY ||
                             (reason == IBAT_REASON_SA_SILENT && waits_for_sa);
            due += query->is_due;
        }
    }
    for (struct query *query = queries; query < queries + count; query++) {
        query->is_due = false;
        lookup_accept_without_path(&query->result);
    }
}
