/* The two requests that are kept pending in ibat.sys: for changes, and for answers. Each carries
 * the last count seen, so that nothing is lost between two of them. */
#include "dll/backend/backend.h"

enum {
    SCHEDULING_MS = 1000, /* the longest wait for the requester thread to run */
    RETRY_MS = 100
};

static bool has_completed(const OVERLAPPED *overlapped)
{
    return (DWORD)__atomic_load_n(&overlapped->Internal, __ATOMIC_ACQUIRE) != STATUS_PENDING;
}

/* Returns false if the request was refused at once. */
static bool start(HANDLE device, DWORD code, void *input, size_t size, void *reply, size_t room,
                  OVERLAPPED *overlapped)
{
    DWORD returned;

    return DeviceIoControl(device, code, input, (DWORD)size, reply, (DWORD)room, &returned,
                           overlapped) ||
           GetLastError() == ERROR_IO_PENDING;
}

/* ---- Answers. Without them the worker still polls. ---- */

void driver_expect_answers(void)
{
    static IBAT_WAIT wait = {.Version = IBAT_DEVICE_VERSION};
    static OVERLAPPED overlapped;
    static HANDLE device;
    static DWORD failed_at;
    IBAT_DRIVER_INFO info;
    DWORD returned;
    bool works;

    if (device)
        works = !has_completed(&overlapped) ||
                GetOverlappedResult(device, &overlapped, &returned, FALSE);
    else if (GetTickCount() - failed_at < RETRY_MS)
        return;
    else
        works = !driver_connect(&info) && !driver_open(FILE_FLAG_OVERLAPPED, &device);
    if (works && has_completed(&overlapped)) {
        overlapped.hEvent = runtime_event(EVENT_ANSWERS);
        wait.Version = IBAT_DEVICE_VERSION;
        works = start(device, IOCTL_IBAT_WAIT_ANSWERS, &wait, sizeof(wait), &wait, sizeof(wait),
                      &overlapped);
    }
    if (works)
        return;
    if (device)
        CloseHandle(device);
    device = NULL;
    overlapped = (OVERLAPPED){0};
    failed_at = GetTickCount();
}

/* ---- Changes ---- */

static HANDLE waiting_device;
static uint64_t generation;
static bool has_requester, request_failed;

/* Who has the doorbell's OVERLAPPED and reply. */
static enum {
    NOBODY,
    REQUESTER,
    SYSTEM
} holder;

static const IBAT_CHANGE everything = {.Kind = IBAT_CHANGE_EVERYTHING};

static enum hearing start_watching(struct doorbell *doorbell, change_handler *apply)
{
    IBAT_DRIVER_INFO info;
    IBAT_REASON reason = driver_connect(&info);

    if (reason && reason != IBAT_REASON_NO_MEMORY) { /* a doorbell that nobody can ring */
        __atomic_store_n(&doorbell->overlapped.Internal, STATUS_PENDING, __ATOMIC_RELEASE);
        __atomic_store_n(&doorbell->reply.header.Ready, 0, __ATOMIC_RELEASE);
        return HEARING_NOTHING;
    }
    if (reason)
        return HEARING_LOST;
    if (driver_open(FILE_FLAG_OVERLAPPED, &waiting_device)) {
        driver_disconnect();
        return HEARING_LOST;
    }
    generation = info.Generation;
    apply(&everything, 1);
    return HEARING_CHANGES;
}

/* A driver that has only refused the request, for want of quota, still has its changes. */
static bool after_failure(change_handler *apply)
{
    IBAT_REQUEST request = {IBAT_DEVICE_VERSION};
    OVERLAPPED overlapped = {0};
    IBAT_DRIVER_INFO info;
    DWORD returned;

    if (start(waiting_device, IOCTL_IBAT_GET_INFO, &request, sizeof(request), &info, sizeof(info),
              &overlapped) &&
        GetOverlappedResult(waiting_device, &overlapped, &returned, TRUE))
        return false;
    CloseHandle(waiting_device);
    waiting_device = NULL;
    driver_disconnect();
    apply(&everything, 1);
    return false;
}

/* A request is cancelled when the thread that made it exits, and Wine may then never write its
 * status. So they are all made by this thread, which does nothing else and never exits. */
static DWORD WINAPI run_requester(void *argument)
{
    struct doorbell *doorbell = argument;

    for (;;) {
        IBAT_WAIT wait = {.Version = IBAT_DEVICE_VERSION};

        if (WaitForSingleObject(runtime_event(EVENT_REQUESTER), INFINITE) != WAIT_OBJECT_0)
            continue;
        wait.Generation = generation;
        request_failed = !start(waiting_device, IOCTL_IBAT_WAIT_CHANGE, &wait, sizeof(wait),
                                &doorbell->reply, sizeof(doorbell->reply), &doorbell->overlapped);
        SetEvent(runtime_event(EVENT_REQUESTED));
    }
    return 0;
}

static bool request(struct doorbell *doorbell, change_handler *apply)
{
    if (!has_requester)
        has_requester = runtime_spawn(run_requester, doorbell);
    if (!has_requester)
        return false;
    if (holder == NOBODY) {
        doorbell->reply.header = (IBAT_CHANGES){0};
        doorbell->overlapped.hEvent = runtime_event(EVENT_DOORBELL);
        holder = REQUESTER;
        SetEvent(runtime_event(EVENT_REQUESTER));
    }
    if (WaitForSingleObject(runtime_event(EVENT_REQUESTED), SCHEDULING_MS) != WAIT_OBJECT_0)
        return false;
    holder = request_failed ? NOBODY : SYSTEM;
    return !request_failed || after_failure(apply);
}

static bool collect(struct doorbell *doorbell, change_handler *apply)
{
    DWORD returned;

    if (!has_completed(&doorbell->overlapped))
        WaitForSingleObject(doorbell->overlapped.hEvent, SCHEDULING_MS);
    if (!has_completed(&doorbell->overlapped))
        return false;
    holder = NOBODY;
    if (!GetOverlappedResult(waiting_device, &doorbell->overlapped, &returned, FALSE))
        return after_failure(apply);
    apply(doorbell->reply.changes, doorbell->reply.header.Count);
    generation = doorbell->reply.header.Generation;
    return true;
}

enum hearing driver_catch_up(struct doorbell *doorbell, change_handler *apply)
{
    enum hearing hearing = waiting_device ? HEARING_CHANGES : start_watching(doorbell, apply);

    if (hearing != HEARING_CHANGES)
        return hearing;
    /* Twice as many replies as would drain all that the driver remembers. */
    for (size_t i = 0; i < 2 * IBAT_REMEMBERED_CHANGES / COUNT_OF(doorbell->reply.changes); i++) {
        if (holder != SYSTEM && !request(doorbell, apply))
            return HEARING_LOST;
        if (!doorbell_news(doorbell))
            return HEARING_CHANGES;
        if (!collect(doorbell, apply))
            return HEARING_LOST;
    }
    apply(&everything, 1); /* changes come faster than they can be read */
    return HEARING_LOST;
}
