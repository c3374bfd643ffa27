/* Requests that wait for a peer to be heard, or for the SA to answer. */
#include "core/client.h"

/* A waiter is woken with the others in its hash bucket. One that is woken for nothing waits again.
 *
 * It is also tried again after a tick, which is the longest that fits in the time that it has left.
 * With a list for each length of tick, appending keeps every list in order of due time. */
enum {
    SUBJECT_BUCKETS = 1024,
    LONGEST_TICK_MS = 250,
    TICKS = 8 /* each half the last, down to 1 ms */
};

/* A waiter is on one list of the first line, and on one of the second. */
static GUARDED struct list by_subject[SUBJECT_BUCKETS], woken;
static GUARDED struct list ticking[TICKS], overdue;

/* WAIT_ANSWERS gives the sum of the process's counter and the common one. */
static GUARDED uint64_t counts[ANSWER_SLOTS], common_count;
static GUARDED struct list answer_waits[ANSWER_SLOTS], answered;

static void init_all(struct list *lists, size_t count)
{
    while (count--)
        list_init(&lists[count]);
}

void waiter_start(void)
{
    init_all(by_subject, COUNT_OF(by_subject));
    init_all(ticking, COUNT_OF(ticking));
    init_all(answer_waits, COUNT_OF(answer_waits));
    list_init(&woken);
    list_init(&overdue);
    list_init(&answered);
    memset(counts, 0, sizeof(counts));
    common_count = 0;
}

static LOCKED struct list *bucket_of(const void *subject)
{
    return &by_subject[hash_key(core.seed, 0, subject, sizeof(IBAT_IP)) % SUBJECT_BUCKETS];
}

static void detach(struct pending *pending)
{
    list_remove(&CONTAINER_OF(pending, struct waiter, pending)->by_subject);
}

void waiter_await(struct waiter *waiter, const void *subject, uint32_t most_ms)
{
    unsigned tick = 0;

    while (tick < TICKS - 1 && (uint32_t)LONGEST_TICK_MS >> tick > most_ms)
        tick++;
    if (waiter->pending.detach)
        detach(&waiter->pending);
    waiter->pending.detach = detach;
    waiter->due = seam_now() + (LONGEST_TICK_MS >> tick);
    list_append(bucket_of(subject), &waiter->by_subject);
    list_move_to_end(&ticking[tick], &waiter->pending.link);
}

void waiter_wake(const void *subject, uint64_t *waiting_slots)
{
    list_splice(&woken, bucket_of(subject));
    core.has_work |= !list_is_empty(&woken);
    for (unsigned i = 0; *waiting_slots; i++, *waiting_slots >>= 1) {
        if (*waiting_slots & 1) {
            counts[i]++;
            list_splice(&answered, &answer_waits[i]);
        }
    }
    core.has_completions |= !list_is_empty(&answered);
}

void waiter_wake_all(void)
{
    common_count++;
    if (!core.statistics.PendingRequests)
        return;
    for (size_t i = 0; i < TICKS; i++)
        list_splice(&overdue, &ticking[i]);
    for (size_t i = 0; i < ANSWER_SLOTS; i++)
        list_splice(&answered, &answer_waits[i]);
    core.has_work |= !list_is_empty(&overdue);
    core.has_completions |= !list_is_empty(&answered);
}

struct waiter *waiter_next(uint32_t now, uint32_t *wait)
{
    *wait = CORE_IDLE;
    for (size_t i = 0; i < TICKS; i++) {
        struct waiter *first =
            list_entry(ticking[i].next, &ticking[i], offsetof(struct waiter, pending.link));

        if (first)
            *wait = time_sooner(*wait, time_until(first->due, now));
        if (!*wait)
            return first;
    }
    if (!list_is_empty(&woken))
        return CONTAINER_OF(woken.next, struct waiter, by_subject);
    return list_entry(overdue.next, &overdue, offsetof(struct waiter, pending.link));
}

/* Writes the reply to WAIT_ANSWERS, and returns the count in it. */
static LOCKED uint64_t report_count(const struct client *client, IBAT_WAIT *reply)
{
    *reply = (IBAT_WAIT){.Version = IBAT_DEVICE_VERSION,
                         .Generation = counts[client->answer_slot] + common_count};
    return reply->Generation;
}

enum core_status waiter_wait_for_answers(const struct core_call *call, uint64_t count)
{
    const struct client *client = call->handle->client;
    struct pending *pending;
    enum core_status status;

    if (report_count(client, call->output) != count)
        return CORE_OK;
    status = pending_begin(call, sizeof(*pending), &pending);
    if (status == CORE_PENDING)
        list_append(&answer_waits[client->answer_slot], &pending->link);
    return status;
}

void waiter_finish_one_wait(void)
{
    LIST_FOR_EACH_OF (struct pending, pending, link, &answered) {
        report_count(pending->handle->client, pending->output);
        if (pending_finish(pending, CORE_OK, sizeof(IBAT_WAIT)))
            return;
    }
}
