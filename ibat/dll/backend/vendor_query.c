/* QUERY_PATH of a version 6 device blocks and cannot be cancelled. So it is made by threads that
 * nobody waits for, which leave their outcomes in a table and wake the worker. */
#define IBAT_IOCTL_VERSION 6
#include "base/sockaddr.h"
#include "dll/backend/backend.h"

enum {
    MOST_THREADS = 8,
    FAILURE_MEMORY_MS = 300, /* long enough for everyone who shared the query to look */
    UNWANTED_MS = 5000
};

struct query {
    struct table_node node;
    struct list by_use;  /* least recently wanted first */
    struct list in_turn; /* while it is queued */
    IBAT_IP source, target;
    uint32_t index;
    uint8_t mac[IBAT_MAC_LEN]; /* a neighbour that has moved is another query */
    bool is_running;
    uint32_t state; /* IBAT_PATH_*, of the last outcome */
    uint32_t wanted_at, answered_at;
    IBAT_PATH_BLOB path;
};

/* Under LOCK_DEVICE. */
static struct table queries;
static struct list by_use = {&by_use, &by_use}, queue = {&queue, &queue};
static unsigned threads;

static uint32_t state_of(DWORD error, const IBAT_PATH_BLOB *path)
{
    if (error == ERROR_SEM_TIMEOUT)
        return IBAT_PATH_SA_SILENT;
    if (error == ERROR_BAD_NET_NAME)
        return IBAT_PATH_UNKNOWN; /* the neighbour has just gone from the IP stack's table */
    if (error == ERROR_HOST_UNREACHABLE || (!error && !path->Record.SourceLid))
        return IBAT_PATH_NONE;
    return error ? IBAT_PATH_NO_INTERFACE : IBAT_PATH_FOUND;
}

static uint32_t ask(const struct query *query, IBAT_PATH_BLOB *path)
{
    IOCTL_IBAT_QUERY_PATH_IN request = {6, sockaddr_make(&query->source, query->index),
                                        sockaddr_make(&query->target, query->index)};
    HANDLE device;
    DWORD error;

    if (device_open(IBAT_WIN32_NAME, 0, &device))
        return IBAT_PATH_NO_INTERFACE;
    error =
        device_ask(device, IOCTL_IBAT_QUERY_PATH, &request, sizeof(request), path, sizeof(*path));
    CloseHandle(device);
    return state_of(error, path);
}

static DWORD WINAPI run(void *argument)
{
    (void)argument;
    runtime_lock(LOCK_DEVICE);
    while (!list_is_empty(&queue)) {
        struct query *query = CONTAINER_OF(queue.next, struct query, in_turn);
        IBAT_PATH_BLOB path = {{0}};
        uint32_t state;

        list_remove(&query->in_turn);
        if (GetTickCount() - query->wanted_at > UNWANTED_MS)
            continue;
        query->is_running = true;
        runtime_unlock(LOCK_DEVICE);
        state = ask(query, &path);
        runtime_lock(LOCK_DEVICE);
        query->is_running = false;
        query->state = state;
        query->path = path;
        query->answered_at = GetTickCount();
        SetEvent(runtime_event(EVENT_ANSWERS));
    }
    threads--;
    runtime_unlock(LOCK_DEVICE);
    return 0;
}

static void forget_unwanted(uint32_t now)
{
    LIST_FOR_EACH_OF (struct query, query, by_use, &by_use) {
        if (now - query->wanted_at <= UNWANTED_MS)
            return;
        if (query->is_running)
            continue;
        list_remove(&query->by_use);
        list_remove(&query->in_turn);
        table_remove(&queries, &query->node);
        free(query);
    }
}

static struct query *find_or_add(const struct answer *answer)
{
    uint32_t hash = hash_key(0, answer->interface_index, &answer->next_hop, sizeof(IBAT_IP));
    struct query *added;

    runtime_table_init(&queries);
    TABLE_FOR_EACH (struct query, query, node, &queries, hash) {
        if (query->index == answer->interface_index && ip_equal(&query->source, &answer->source) &&
            ip_equal(&query->target, &answer->next_hop) &&
            mac_equal(query->mac, answer->destination_mac))
            return query;
    }
    added = malloc(sizeof(*added));
    if (!added)
        return NULL;
    *added = (struct query){.source = answer->source,
                            .target = answer->next_hop,
                            .index = answer->interface_index,
                            .state = IBAT_PATH_PENDING};
    memcpy(added->mac, answer->destination_mac, IBAT_MAC_LEN);
    list_init(&added->by_use);
    list_init(&added->in_turn);
    table_insert(&queries, &added->node, hash);
    return added;
}

static bool start(struct query *query)
{
    if (query->is_running)
        return true;
    if (list_is_empty(&query->in_turn))
        list_append(&queue, &query->in_turn);
    if (threads < MOST_THREADS && runtime_spawn(run, NULL))
        threads++;
    return threads;
}

/* A path is good for the age limit, and is asked for again once a quarter of that has gone. */
static bool serve(struct query *query, uint32_t age_limit_ms, IBAT_PATH_LOOKUP *request)
{
    uint32_t age = query->wanted_at - query->answered_at;
    uint32_t life =
        query->state == IBAT_PATH_FOUND ? max(age_limit_ms, FAILURE_MEMORY_MS) : FAILURE_MEMORY_MS;

    if (age >= life || request->Flags & IBAT_PATH_REFRESH)
        query->state = IBAT_PATH_PENDING;
    request->Flags = 0;
    request->State = query->state;
    request->AgeMs = query->state == IBAT_PATH_FOUND ? age : 0;
    if (query->state == IBAT_PATH_FOUND)
        request->Path = query->path;
    if (query->state == IBAT_PATH_PENDING || (query->state == IBAT_PATH_FOUND && age > life / 4))
        return start(query);
    return true;
}

static IBAT_REASON vendor_query(const struct answer *answer, uint32_t age_limit_ms,
                                IBAT_PATH_LOOKUP *request)
{
    struct query *query;
    bool served = false;

    runtime_lock(LOCK_DEVICE);
    forget_unwanted(GetTickCount());
    query = find_or_add(answer);
    if (query) {
        query->wanted_at = GetTickCount();
        list_move_to_end(&by_use, &query->by_use);
        served = serve(query, age_limit_ms, request);
    }
    runtime_unlock(LOCK_DEVICE);
    return served ? IBAT_REASON_NONE : IBAT_REASON_NO_MEMORY;
}

static IBAT_REASON find_path_v5(const struct rdma_interface *rdma, struct answer answer,
                                IBAT_PATH_LOOKUP *request)
{
    uint32_t detail;
    IBAT_REASON reason =
        vendor_backend.path_to_neighbour(rdma, &answer, &request->Path.Record, &detail);

    request->Flags = 0;
    request->State = !reason                         ? IBAT_PATH_FOUND
                     : reason == IBAT_REASON_NO_PATH ? IBAT_PATH_NONE
                                                     : IBAT_PATH_UNKNOWN;
    if (reason == IBAT_REASON_UNKNOWN_PKEY)
        request->State = IBAT_PATH_FOUND; /* with a P_Key of 0 */
    return reason == IBAT_REASON_DEVICE_ERROR ? reason : IBAT_REASON_NONE;
}

IBAT_REASON vendor_find_paths(const struct ports *ports, struct batch *batch)
{
    IBAT_REASON reason = IBAT_REASON_NONE;

    for (size_t i = 0; !reason && i < batch->header.Count; i++) {
        const struct answer *answer = batch->answers[i];
        const struct rdma_interface *rdma = ports_interface(ports, answer->interface_id);
        IBAT_PATH_LOOKUP *request = &batch->paths[i];

        if (!rdma)
            request->State = IBAT_PATH_NO_INTERFACE;
        else if (bytes_are_zero(answer->destination_mac, IBAT_MAC_LEN))
            request->State = IBAT_PATH_NONE;
        else if (rdma->capabilities & IBAT_INTERFACE_VENDOR_V5)
            reason = find_path_v5(rdma, *answer, request);
        else
            reason = vendor_query(answer, ports->settings.AgeLimitMs, request);
    }
    return reason;
}
