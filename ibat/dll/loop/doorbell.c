/* The two requests that are kept pending in ibat.sys: for changes, and for answers. Each carries
 * the last count seen, so that nothing is lost between two of them. */
#include "dll/loop/doorbell.h"

enum {
    RETRY_MS = 100,
    /* Twice as many replies as would drain all that the driver remembers. */
    MOST_REPLIES = 2 * IBAT_REMEMBERED_CHANGES / COUNT_OF(doorbell.reply.changes)
};

/* Without ibat.sys it looks like a request that never completes. */
struct doorbell doorbell = {.overlapped.Internal = STATUS_PENDING};

static const IBAT_CHANGE everything = {.Kind = IBAT_CHANGE_EVERYTHING};

static HANDLE device;
static bool has_driver;
static uint64_t generation;
static bool awaits_changes, awaits_answers; /* the request is Windows's until it is collected */
static uint64_t changes_retry_at, answers_retry_at;
static OVERLAPPED answers;

static bool has_completed(const OVERLAPPED *overlapped)
{
    return (DWORD)__atomic_load_n(&overlapped->Internal, __ATOMIC_ACQUIRE) != STATUS_PENDING;
}

static DWORD start(DWORD code, IBAT_WAIT *wait, void *reply, size_t room, OVERLAPPED *overlapped)
{
    DWORD returned;

    wait->Version = IBAT_DEVICE_VERSION;
    if (DeviceIoControl(device, code, wait, sizeof(*wait), reply, (DWORD)room, &returned,
                        overlapped))
        return NO_ERROR;
    return GetLastError() == ERROR_IO_PENDING ? NO_ERROR : GetLastError();
}

static DWORD outcome(OVERLAPPED *overlapped)
{
    DWORD returned;

    return GetOverlappedResult(device, overlapped, &returned, FALSE) ? NO_ERROR : GetLastError();
}

void doorbell_apply_ip_change(struct resolver *resolver)
{
    unsigned flags = doorbell.flags;

    if (!(flags & DOORBELL_IP_CHANGED))
        return;
    /* One that comes meanwhile stays for the next time. Readers keep away throughout. */
    doorbell.flags = DOORBELL_UNARMED;
    resolver_apply(resolver, &(IBAT_CHANGE){.Kind = IBAT_CHANGE_ROUTES}, 1);
    if (!(flags & DOORBELL_UNARMED))
        doorbell.flags &= ~(unsigned)DOORBELL_UNARMED;
}

void doorbell_expect(uint64_t change_count)
{
    if (has_driver)
        return;
    has_driver = true;
    generation = change_count;
    changes_retry_at = 0;
    doorbell.flags |= DOORBELL_UNARMED;
}

/* ---- Changes ---- */

static DWORD request_changes(void)
{
    IBAT_REASON reason =
        device ? IBAT_REASON_NONE : device_open(IBAT_OWN_WIN32_NAME, FILE_FLAG_OVERLAPPED, &device);

    if (reason)
        return reason == IBAT_REASON_NO_MEMORY ? ERROR_NOT_ENOUGH_MEMORY : ERROR_FILE_NOT_FOUND;
    doorbell.reply.header = (IBAT_CHANGES){0};
    doorbell.overlapped.hEvent = runtime_event(EVENT_DOORBELL);
    return start(IOCTL_IBAT_WAIT_CHANGE, &(IBAT_WAIT){.Generation = generation}, &doorbell.reply,
                 sizeof(doorbell.reply), &doorbell.overlapped);
}

static DWORD collect_changes(struct resolver *resolver)
{
    DWORD error = outcome(&doorbell.overlapped);

    if (!error) {
        resolver_apply(resolver, doorbell.reply.changes, doorbell.reply.header.Count);
        generation = doorbell.reply.header.Generation;
    }
    return error;
}

/* The next reading finds the driver again, if it is there. */
static void lose_driver(struct resolver *resolver)
{
    if (device)
        CloseHandle(device);
    device = NULL;
    has_driver = false;
    resolver_apply(resolver, &everything, 1);
    __atomic_store_n(&doorbell.overlapped.Internal, STATUS_PENDING, __ATOMIC_RELEASE);
    __atomic_store_n(&doorbell.reply.header.Ready, 0, __ATOMIC_RELEASE);
}

/* Returns false while there may be changes that have yet to be applied. */
static bool catch_up(struct resolver *resolver, uint64_t now)
{
    doorbell.flags |= DOORBELL_UNARMED;
    for (int replies = 0; !awaits_changes || doorbell_news(); replies += !awaits_changes) {
        DWORD error;

        if (awaits_changes && !has_completed(&doorbell.overlapped))
            return false;
        if (replies == MOST_REPLIES) { /* they come faster than they can be read */
            resolver_apply(resolver, &everything, 1);
            return true;
        }
        error = awaits_changes ? collect_changes(resolver) : request_changes();
        awaits_changes = !awaits_changes && !error;
        /* A driver that has only refused the request still has its changes. */
        if (error == ERROR_NOT_ENOUGH_QUOTA || reason_of_error(error) == IBAT_REASON_NO_MEMORY) {
            changes_retry_at = now + RETRY_MS * MS;
            return false;
        }
        if (error) {
            lose_driver(resolver);
            break;
        }
    }
    doorbell.flags &= ~(unsigned)DOORBELL_UNARMED;
    return true;
}

static bool is_behind(void)
{
    return has_driver && (doorbell.flags & DOORBELL_UNARMED || doorbell_news());
}

/* ---- Answers. Without them the resolver still polls. ---- */

static bool lacks_answers(const struct resolver *resolver, uint64_t now)
{
    return device && !awaits_answers && now >= answers_retry_at &&
           resolver_expects_answers(resolver);
}

static void serve_answers(struct resolver *resolver, uint64_t now)
{
    static IBAT_WAIT wait;
    DWORD error = NO_ERROR;

    if (awaits_answers && has_completed(&answers)) {
        awaits_answers = false;
        error = device ? outcome(&answers) : NO_ERROR;
        resolver_take_answers(resolver);
    }
    if (!error && lacks_answers(resolver, now)) {
        answers.hEvent = runtime_event(EVENT_ANSWERS);
        error = start(IOCTL_IBAT_WAIT_ANSWERS, &wait, &wait, sizeof(wait), &answers);
        awaits_answers = !error;
    }
    if (error)
        answers_retry_at = now + RETRY_MS * MS;
}

bool doorbell_needs_loop(const struct resolver *resolver, uint64_t now)
{
    return (is_behind() && now >= changes_retry_at && !resolver_is_at_rest(resolver)) ||
           lacks_answers(resolver, now);
}

bool doorbell_serve(struct resolver *resolver, uint64_t now)
{
    bool is_caught_up = !is_behind();

    if (!is_caught_up && now >= changes_retry_at && !resolver_is_at_rest(resolver))
        is_caught_up = catch_up(resolver, now);
    serve_answers(resolver, now);
    return is_caught_up;
}

DWORD doorbell_events(const struct resolver *resolver, HANDLE *events, uint64_t *until)
{
    DWORD count = 0;

    if (resolver_is_at_rest(resolver))
        return count;
    if (awaits_changes)
        events[count++] = runtime_event(EVENT_DOORBELL);
    else if (has_driver)
        *until = sooner(*until, changes_retry_at);
    if (awaits_answers)
        events[count++] = runtime_event(EVENT_ANSWERS);
    return count;
}
