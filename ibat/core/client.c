#include "core/client.h"

/* The system keeps a request's buffer resident while it pends, whatever size the caller gave it. So
 * a request costs one unit of the quotas for each 64 KiB of its buffer, or part of that. */
enum {
    BYTES_PER_UNIT = 65536
};

static GUARDED struct table clients;
static GUARDED struct list idle_clients, handles, finished;
static GUARDED uint32_t machine_quota_used, arrivals;

void client_start(void)
{
    core_table_init(&clients);
    list_init(&idle_clients);
    list_init(&handles);
    list_init(&finished);
}

static void free_client(struct client *client)
{
    list_remove(&client->idle);
    table_remove(&clients, &client->node);
    seam_free(client);
}

void client_stop(void)
{
    LIST_FOR_EACH (link, &idle_clients)
        free_client(CONTAINER_OF(link, struct client, idle));
}

/* A client is kept after its last handle has closed, until its budgets have refilled. Otherwise a
 * process could refill them by closing the device and opening it again. */
uint32_t client_expire(uint32_t now)
{
    struct client *client =
        list_entry(idle_clients.next, &idle_clients, offsetof(struct client, idle));
    uint32_t wait = client ? time_until(client->idle_since + BUDGET_REFILL_MS, now) : CORE_IDLE;

    if (!wait)
        free_client(client);
    return wait;
}

static LOCKED struct client *client_of(uintptr_t process)
{
    uint32_t hash = (uint32_t)hash_mix(core.seed, process);
    struct client *client;

    TABLE_FOR_EACH (struct client, known, node, &clients, hash) {
        if (known->process == process)
            return known;
    }
    client = core_allocate(sizeof(*client));
    if (client) {
        client->process = process;
        client->answer_slot = (uint8_t)(arrivals++ % ANSWER_SLOTS);
        list_init(&client->idle);
        table_insert(&clients, &client->node, hash);
    }
    return client;
}

enum core_status core_open(uintptr_t process, bool control, struct handle **handle)
{
    struct handle *opened = core_allocate(sizeof(*opened));
    enum core_status status = CORE_NO_MEMORY;

    if (!opened)
        return status;
    opened->control = control;
    list_init(&opened->requests);
    seam_lock();
    if (core.running)
        opened->client = client_of(process);
    else
        status = CORE_NOT_RUNNING;
    if (opened->client) {
        opened->client->handles++;
        list_remove(&opened->client->idle);
        list_append(&handles, &opened->link);
        status = CORE_OK;
    }
    seam_unlock();
    if (status == CORE_OK)
        *handle = opened;
    else
        seam_free(opened);
    return status;
}

void handle_end_requests(struct handle *handle)
{
    handle->closing = true;
    while (!list_is_empty(&handle->requests)) {
        pending_finish(CONTAINER_OF(handle->requests.next, struct pending, of_handle),
                       CORE_CANCELLED, 0);
        core_pause();
    }
}

void handle_free(struct handle *handle)
{
    struct client *client = handle->client;

    list_remove(&handle->link);
    handle_end_requests(handle);
    seam_free(handle);
    if (--client->handles)
        return;
    if (!client->solicitations.spent && !client->confirmations.spent && !client->sa_queries.spent &&
        !client->entries.spent) {
        free_client(client);
        return;
    }
    client->idle_since = seam_now();
    list_append(&idle_clients, &client->idle);
    core.has_work = true;
}

void client_close_all(void)
{
    while (!list_is_empty(&handles)) {
        handle_free(CONTAINER_OF(handles.next, struct handle, link));
        core_pause();
    }
}

enum core_status pending_begin(const struct core_call *call, size_t size, struct pending **pending)
{
    struct handle *handle = call->handle;
    size_t cost = 1 + (call->output_length - 1) / BYTES_PER_UNIT;
    struct pending *begun;

    if (handle->closing)
        return CORE_CANCELLED;
    if (handle->client->quota_used + cost > IBAT_MAX_PENDING_PER_PROCESS ||
        machine_quota_used + cost > IBAT_MAX_PENDING)
        return CORE_OVER_LIMIT;
    begun = core_allocate(size);
    if (!begun)
        return CORE_NO_MEMORY;
    begun->handle = handle;
    begun->request = call->request;
    begun->output = call->output;
    if (!seam_request_arm(call->request, begun)) {
        seam_free(begun);
        return CORE_CANCELLED;
    }
    list_init(&begun->link);
    list_append(&handle->requests, &begun->of_handle);
    begun->quota_used = (uint32_t)cost;
    handle->client->quota_used += begun->quota_used;
    machine_quota_used += begun->quota_used;
    core.statistics.PendingRequests++;
    *pending = begun;
    return CORE_PENDING;
}

static LOCKED void stop_waiting(struct pending *pending)
{
    if (!pending->handle)
        return;
    if (pending->detach)
        pending->detach(pending);
    list_remove(&pending->link);
    list_remove(&pending->of_handle);
    pending->handle->client->quota_used -= pending->quota_used;
    machine_quota_used -= pending->quota_used;
    pending->handle = NULL;
    core.statistics.PendingRequests--;
}

bool pending_finish(struct pending *pending, enum core_status status, size_t length)
{
    stop_waiting(pending);
    pending->status = status;
    pending->length = length;
    if (!seam_request_disarm(pending->request))
        return false;
    list_append(&finished, &pending->link);
    core.has_completions = true;
    return true;
}

bool pending_complete_one(void)
{
    struct pending *pending = list_entry(finished.next, &finished, offsetof(struct pending, link));

    if (!pending)
        return false;
    list_remove(&pending->link);
    seam_unlock();
    seam_request_complete(pending->request, pending->status, pending->length);
    seam_free(pending);
    seam_lock();
    return true;
}

void core_cancel(struct pending *pending)
{
    seam_lock();
    stop_waiting(pending);
    seam_unlock();
    seam_request_complete(pending->request, CORE_CANCELLED, 0);
    seam_free(pending);
}
