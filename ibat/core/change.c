#include "core/change.h"
#include "core/client.h"

struct wait {
    struct pending pending;
    uint64_t generation;
    size_t output_length;
};

/* The change that ended generation g is at g modulo the size. */
static IBAT_CHANGE recent[IBAT_REMEMBERED_CHANGES];
static uint32_t remembered;
static uint64_t generation, topology_generation;
static struct list waits; /* oldest generation first */

void change_start(uint64_t first_generation)
{
    generation = topology_generation = first_generation;
    remembered = 0;
    list_init(&waits);
}

void change_record(uint32_t kind, const struct interface *interface, const void *subject)
{
    IBAT_CHANGE *change = &recent[generation++ % COUNT_OF(recent)];

    *change = (IBAT_CHANGE){.Kind = kind};
    if (interface) {
        change->InterfaceId = interface->id;
        change->Luid = interface->identity.Luid;
    }
    if (subject)
        memcpy(&change->Subject, subject, sizeof(change->Subject));
    if (kind == IBAT_CHANGE_EVERYTHING || kind == IBAT_CHANGE_INTERFACE)
        topology_generation = generation;
    remembered += remembered < COUNT_OF(recent);
    core.statistics.Changes++;
}

uint64_t change_generation(void)
{
    return generation;
}

uint64_t change_topology_generation(void)
{
    return topology_generation;
}

/* The output is the client's own memory, so it may be misaligned and is never read back. */
static size_t report(uint64_t since, uint8_t *output, size_t output_length)
{
    static const IBAT_CHANGE everything = {.Kind = IBAT_CHANGE_EVERYTHING};
    size_t length = sizeof(IBAT_CHANGES);
    IBAT_CHANGES header = {.Ready = 1, .Generation = since};

    while (header.Generation != generation && length + sizeof(IBAT_CHANGE) <= output_length) {
        const IBAT_CHANGE *change = &everything;

        if (generation - header.Generation > remembered)
            header.Generation = generation;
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

    if (since != generation) {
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
    return status;
}

void change_finish_one_wait(void)
{
    /* A wait that is being cancelled gives nothing to complete, so it does not count as the one. */
    LIST_FOR_EACH (link, &waits) {
        struct wait *wait = CONTAINER_OF(link, struct wait, pending.link);

        if (wait->generation == generation)
            return;
        pending_finish(&wait->pending, CORE_OK,
                       report(wait->generation, wait->pending.output, wait->output_length));
        if (!list_is_empty(link))
            return;
    }
}
