#include "system/lookup.h"

#include <limits.h>

#include "system/machine.h"

/* IbatResolveBatch would do, but could show no progress. */
static struct query **due;
static size_t due_count;
static volatile LONG unfinished;
static HANDLE finished;

static const SOCKADDR *source_of(const IBAT_PEER *peer)
{
    return peer->Source.si_family ? (const SOCKADDR *)&peer->Source : NULL;
}

/* ---- Choosing the addresses ---- */

static IBAT_PEER pair_at(const struct host *sources, const struct host *destinations, size_t index)
{
    IBAT_PEER pair = {.Destination = destinations->addresses[index % destinations->count]};

    if (sources->count)
        pair.Source = sources->addresses[index / destinations->count];
    return pair;
}

static bool has_two_families(const IBAT_PEER *pair)
{
    return source_of(pair) && pair->Source.si_family != pair->Destination.si_family;
}

/* In a subnet of the source's interface, or with no source, of any that is up. */
static bool is_on_link(const IBAT_PEER *pair)
{
    IBAT_IP ip = sockaddr_to_ip(&pair->Destination);

    FOR_EACH_ADDRESS (local) {
        const IBAT_INTERFACE *rdma = machine_interface(local->InterfaceId);

        if ((source_of(pair) ? rdma == machine_interface_with(&pair->Source) : rdma->State.Up) &&
            machine_subnet_holds(local, &ip))
            return !has_two_families(pair);
    }
    return false;
}

/* Best is a route from the source's own interface; then any RDMA source; then any RDMA route. */
static int rank_by_route(const IBAT_PEER *pair)
{
    const IBAT_INTERFACE *from = source_of(pair) ? machine_interface_with(&pair->Source) : NULL;
    SOCKADDR_INET best;

    if (has_two_families(pair))
        return -1;
    if (FAILED(IbatBestLocalAddress((const SOCKADDR *)&pair->Destination, &best)))
        return from ? 2 : 0;
    return from ? 3 + (machine_interface_with(&best) == from) : 1;
}

bool lookup_is_routed_elsewhere(const SOCKADDR_INET *destination)
{
    SOCKADDR_INET source;

    return IbatBestLocalAddress((const SOCKADDR *)destination, &source) == IBAT_E_NO_ROUTE;
}

/* Subnets are tried first because a route that fails costs a reading of the IP stack's tables. */
IBAT_PEER lookup_choose(const struct lookup *lookup, const struct host *destinations)
{
    size_t pairs = max(lookup->sources.count, 1) * destinations->count;
    IBAT_PEER best = {0};
    int best_rank = INT_MIN;

    for (size_t i = 0; i < pairs; i++) {
        IBAT_PEER pair = pair_at(&lookup->sources, destinations, i);

        if (pairs == 1 || (is_on_link(&pair) && !lookup_is_routed_elsewhere(&pair.Destination)))
            return pair;
    }
    for (size_t i = 0; i < pairs; i++) {
        IBAT_PEER pair = pair_at(&lookup->sources, destinations, i);
        int rank = rank_by_route(&pair);

        best = rank > best_rank ? pair : best;
        best_rank = max(best_rank, rank);
    }
    return best;
}

/* ---- Resolving ---- */

bool lookup_has_gateway(const IBAT_RESULT *result)
{
    IBAT_IP ip = sockaddr_to_ip(&result->Destination), next_hop = sockaddr_to_ip(&result->NextHop);

    return result->NextHop.si_family && !ip_equal(&next_hop, &ip);
}

struct finding lookup_failure(const IBAT_RESULT *result)
{
    struct finding failure = finding_of_failure(result, NULL);

    if (result->Reason != IBAT_REASON_NOT_RDMA_ROUTE &&
        result->Reason != IBAT_REASON_NOT_RDMA_SOURCE)
        return failure;
    FOR_EACH_ADAPTER (adapter) {
        IBAT_NOT_RDMA code = adapter_key_judge(&adapter->key, NULL).not_rdma;
        const struct finding *why = finding_of_not_rdma(code);

        if (adapter->index == result->InterfaceIndex &&
            (code == IBAT_NOT_RDMA_UNATTACHED || code == IBAT_NOT_RDMA_UNDECLARED))
            failure.cure = text_of("%s %s. %s", adapter->name, why->message, why->cure);
    }
    return failure;
}

static void complete(struct query *query)
{
    IBAT_RESULT *result = &query->result;
    const IBAT_INTERFACE *rdma =
        result->Reason == IBAT_REASON_NO_PATH ? machine_interface_of(result) : NULL;

    if (!result->Destination.si_family)
        result->Destination = query->peer.Destination;
    if (!rdma || interface_is(rdma, IBAT_INTERFACE_ASKS_SA) ||
        bytes_are_zero(&result->DestinationGid, sizeof(IBAT_GID)))
        return;
    result->Status = S_OK;
    result->Reason = IBAT_REASON_NONE;
}

void lookup_run(struct query *query, const IBAT_OPTIONS *options)
{
    query->result = (IBAT_RESULT){.Size = sizeof(query->result)};
    IbatResolveEx(source_of(&query->peer), (const SOCKADDR *)&query->peer.Destination, options,
                  &query->result);
    complete(query);
}

void lookup_add(struct query *query)
{
    if (query->peer.Destination.si_family)
        APPEND(due, due_count) = query;
}

static void CALLBACK on_resolved(void *query, const IBAT_RESULT *result)
{
    ((struct query *)query)->result = *result;
    if (!InterlockedDecrement(&unfinished))
        SetEvent(finished);
}

static void start(struct query *query, const IBAT_OPTIONS *options)
{
    if (SUCCEEDED(IbatResolveAsync(source_of(&query->peer),
                                   (const SOCKADDR *)&query->peer.Destination, options, on_resolved,
                                   query, NULL)))
        return;
    lookup_run(query, options); /* which gives the reason too */
    on_resolved(query, &query->result);
}

void lookup_run_all(const IBAT_OPTIONS *options, bool waits_for_sa)
{
    size_t total = due_count;

    finished = finished ? finished : CreateEventW(NULL, FALSE, FALSE, NULL);
    if (!finished)
        fail_system(GetLastError(), "create an event");
    for (size_t started = SIZE_MAX; due_count && due_count < started;) {
        unfinished = (LONG)(started = due_count);
        FOR_EACH (query, due, started)
            start(*query, options);
        while (WaitForSingleObject(finished, CONSOLE_PROGRESS_MS) == WAIT_TIMEOUT)
            console_progress("Resolving", total - unfinished, total);
        due_count = 0;
        FOR_EACH (query, due, started) {
            uint32_t reason = (*query)->result.Reason;

            complete(*query);
            if (reason == IBAT_REASON_THROTTLED || reason == IBAT_REASON_SLOW_SYSTEM ||
                reason == IBAT_REASON_TOO_MANY || (reason == IBAT_REASON_SA_SILENT && waits_for_sa))
                due[due_count++] = *query;
        }
    }
    console_progress(NULL, 0, 0);
    due_count = 0;
}
