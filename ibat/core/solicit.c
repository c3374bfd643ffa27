/* Solicitations that wait for the worker, and the budgets that limit them. */
#include "core/peers.h"

/* The scales are for budget_take. */
enum {
    MACHINE_SCALE = 4, /* all processes together may cause four times as much as one */
    CONFIRM_SCALE = 2, /* a whole subnet's peers may fall due within a third of the confirm limit */
    MOST_QUEUED = BUDGET_BURST * (2 * MACHINE_SCALE + 2)
};

/* In order of priority. Within a queue, solicitations are in order of due time. */
enum queue {
    QUEUE_SMALL,
    QUEUE_REPEATS,
    QUEUE_CONFIRMATIONS,
    QUEUE_BULK,
    QUEUE_BULK_RETRIES,
    QUEUE_COUNT
};

struct queued {
    struct list link;
    uint32_t interface_id;
    uint32_t due;
    bool is_challenge;
    struct solicitation solicitation;
};

static GUARDED struct list queues[QUEUE_COUNT];
static GUARDED uint32_t queued_count;
static GUARDED struct budget for_clients, for_confirmations, for_challenges;
static GUARDED solicit_test *is_unheard;

void solicit_start(solicit_test *test)
{
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        list_init(&queues[i]);
    for_clients = for_confirmations = for_challenges = (struct budget){0};
    is_unheard = test;
}

static LOCKED void discard(struct queued *queued)
{
    list_remove(&queued->link);
    seam_free(queued);
    queued_count--;
}

void solicit_stop(void)
{
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        LIST_FOR_EACH_OF (struct queued, queued, link, &queues[i])
            discard(queued);
    }
}

static LOCKED struct queued *enqueue(enum queue queue, const struct interface *interface,
                                     const struct solicitation *solicitation)
{
    struct queued *queued = queued_count < MOST_QUEUED ? core_allocate(sizeof(*queued)) : NULL;

    if (!queued)
        return NULL;
    queued->interface_id = interface->id;
    queued->due = seam_now();
    queued->solicitation = *solicitation;
    if (!interface_has(interface, IBAT_INTERFACE_CONFIRMS))
        memset(queued->solicitation.mac, 0, IBAT_MAC_LEN);
    list_append(&queues[queue], &queued->link);
    queued_count++;
    core.has_work = true;
    return queued;
}

/* Spends from both budgets or from neither. */
static LOCKED bool charge(struct budget *own, uint32_t scale, struct budget *machine,
                          uint32_t ceiling)
{
    if (!budget_take(own, ceiling, scale))
        return false;
    if (budget_take(machine, ceiling, MACHINE_SCALE))
        return true;
    own->spent--;
    return false;
}

/* Retries get a lower ceiling than first tries, and large requests a lower one than small ones. So
 * dead addresses and large batches cannot use up a budget. */
static uint32_t ceiling_of(bool is_bulk, bool is_retry)
{
    if (is_bulk)
        return is_retry ? BUDGET_BURST / 2 : BUDGET_BURST;
    return BUDGET_BURST + (is_retry ? BUDGET_RESERVE / 2 : BUDGET_RESERVE);
}

bool solicit_to_resolve(struct requester requester, const struct interface *interface,
                        const struct solicitation *solicitation, bool is_retry)
{
    enum queue in_bulk = is_retry ? QUEUE_BULK_RETRIES : QUEUE_BULK;

    return charge(&requester.client->solicitations, 1, &for_clients,
                  ceiling_of(requester.is_bulk, is_retry)) &&
           enqueue(requester.is_bulk ? in_bulk : QUEUE_SMALL, interface, solicitation);
}

bool solicit_to_confirm(struct client *client, const struct interface *interface,
                        const struct solicitation *solicitation)
{
    return charge(&client->confirmations, CONFIRM_SCALE, &for_confirmations, BUDGET_BURST) &&
           enqueue(QUEUE_CONFIRMATIONS, interface, solicitation);
}

bool solicit_twice(const struct interface *interface, const IBAT_IP *target)
{
    const IBAT_IP *source = local_address_nearest(interface, target);
    struct queued *queued;

    if (!source || !budget_take(&for_challenges, BUDGET_BURST, 1))
        return false;
    queued = enqueue(QUEUE_CONFIRMATIONS, interface,
                     &(struct solicitation){.source = *source, .target = *target, .repeats = 1});
    if (queued)
        queued->is_challenge = true;
    return queued;
}

static LOCKED void take(struct queued *queued, uint32_t now, struct solicit_call *call)
{
    struct solicitation *solicitation = &queued->solicitation;

    if (queued->is_challenge ||
        is_unheard(queued->interface_id, &solicitation->target, solicitation->serial))
        call->interface = interface_find(queued->interface_id);
    call->solicitation = *solicitation;
    core.statistics.Solicitations += call->interface != NULL;
    if (!call->interface || !solicitation->repeats) {
        discard(queued);
        return;
    }
    solicitation->repeats--;
    memset(solicitation->mac, 0, IBAT_MAC_LEN);
    queued->due = now + SOLICIT_REPEAT_MS;
    list_move_to_end(&queues[QUEUE_REPEATS], &queued->link);
}

uint32_t solicit_next(uint32_t now, struct solicit_call *call)
{
    uint32_t wait = CORE_IDLE;

    for (size_t i = 0; wait && i < QUEUE_COUNT; i++) {
        struct queued *first =
            list_entry(queues[i].next, &queues[i], offsetof(struct queued, link));

        if (!first)
            continue;
        wait = time_sooner(wait, time_until(first->due, now));
        if (!wait)
            take(first, now, call);
    }
    return wait;
}

void solicit_call(const struct solicit_call *call)
{
    const struct interface *interface = call->interface;
    const struct solicitation *asked = &call->solicitation;

    if (bytes_are_zero(asked->mac, IBAT_MAC_LEN))
        interface->callbacks.Solicit(interface->context, &asked->source, &asked->target);
    else
        interface->callbacks.Confirm(interface->context, &asked->source, &asked->target,
                                     asked->mac);
}
