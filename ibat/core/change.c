/* The recent changes, and the WAIT_CHANGE requests that wait for them. */
#include "core/client.h"
#include "core/interface.h"

enum {
    MOST_DOORBELLS = 1024
};

struct wait {
    struct pending pending;
    uint64_t generation;
    size_t output_length;
    uint32_t doorbell; /* its place among the doorbells, if it has one */
};

/* The change that ended generation g is at g modulo the size. */
static GUARDED IBAT_CHANGE recent[IBAT_REMEMBERED_CHANGES];
static GUARDED uint32_t remembered;
static GUARDED struct list waits; /* oldest generation first */

/* A doorbell is the Ready field in a waiting client's own memory. A change sets it at once, so that
 * the client stops trusting its cache before the request completes. An array is quicker to walk
 * under the lock than a list. */
static GUARDED struct doorbell {
    void *ready;
    struct wait *wait;
} doorbells[MOST_DOORBELLS];
static GUARDED uint32_t doorbell_count;

void change_start(void)
{
    remembered = 0;
    list_init(&waits);
}

static LOCKED void ring_doorbells(void)
{
    static const UINT32 ready = 1;

    while (doorbell_count)
        memcpy(doorbells[--doorbell_count].ready, &ready, sizeof(ready));
    core.has_completions |= !list_is_empty(&waits);
}

static LOCKED void remove_doorbell(struct pending *pending)
{
    const struct wait *wait = CONTAINER_OF(pending, struct wait, pending);

    if (wait->generation != core.generation)
        return; /* it has been rung */
    doorbells[wait->doorbell] = doorbells[--doorbell_count];
    doorbells[wait->doorbell].wait->doorbell = wait->doorbell;
    pending->handle->client->doorbells--;
}

static LOCKED void add_doorbell(struct wait *wait)
{
    struct client *client = wait->pending.handle->client;

    if (client->doorbell_generation != core.generation)
        client->doorbells = 0;
    client->doorbell_generation = core.generation;
    if (client->doorbells == IBAT_MAX_DOORBELLS || doorbell_count == MOST_DOORBELLS)
        return;
    client->doorbells++;
    wait->doorbell = doorbell_count++;
    wait->pending.detach = remove_doorbell;
    doorbells[wait->doorbell] = (struct doorbell){wait->pending.output, wait};
}

void change_record(uint32_t kind, const struct interface *interface, const void *subject)
{
    IBAT_CHANGE *change = &recent[core.generation++ % COUNT_OF(recent)];

    *change = (IBAT_CHANGE){.Kind = kind};
    if (interface) {
        change->InterfaceId = interface->id;
        change->Luid = interface->identity.Luid;
    }
    if (subject)
        memcpy(&change->Subject, subject, sizeof(change->Subject));
    if (kind == IBAT_CHANGE_EVERYTHING || kind == IBAT_CHANGE_INTERFACE)
        core.topology_generation = core.generation;
    remembered += remembered < COUNT_OF(recent);
    core.statistics.Changes++;
    ring_doorbells();
}

/* The output is the client's own memory, so it may be misaligned and is never read back. */
static LOCKED size_t report(uint64_t since, uint8_t *output, size_t output_length)
{
    static const IBAT_CHANGE everything = {.Kind = IBAT_CHANGE_EVERYTHING};
    size_t length = sizeof(IBAT_CHANGES);
    IBAT_CHANGES header = {.Ready = 1, .Generation = since};

    while (header.Generation != core.generation && length + sizeof(IBAT_CHANGE) <= output_length) {
        const IBAT_CHANGE *change = &everything;

        if (core.generation - header.Generation > remembered)
            header.Generation = core.generation;
        else
            change = &recent[header.Generation++ % COUNT_OF(recent)];
        memcpy(output + length, change, sizeof(*change));
        length += sizeof(*change);
        header.Count++;
    }
    memcpy(output, &header, sizeof(header));
    return length;
}

enum core_status change_wait(const struct core_call *call, uint64_t since, size_t *length)
{
    struct pending *pending;
    struct wait *wait;
    enum core_status status;

    if (since != core.generation) {
        *length = report(since, call->output, call->output_length);
        return CORE_OK;
    }
    status = pending_begin(call, sizeof(*wait), &pending);
    if (status != CORE_PENDING)
        return status;
    wait = CONTAINER_OF(pending, struct wait, pending);
    wait->generation = since;
    wait->output_length = call->output_length;
    list_append(&waits, &pending->link);
    add_doorbell(wait);
    return status;
}

void change_finish_one_wait(void)
{
    LIST_FOR_EACH_OF (struct wait, wait, pending.link, &waits) {
        if (wait->generation == core.generation ||
            pending_finish(&wait->pending, CORE_OK,
                           report(wait->generation, wait->pending.output, wait->output_length)))
            return;
    }
}
