#include "dll/watch.h"
#include "dll/device.h"
#include "dll/ip_helper.h"
#include "dll/journal.h"

#include <winioctl.h>

enum {
    WATCH_BEHIND = 0x1,        /* no request is known to be pending */
    WATCH_STACK_CHANGED = 0x2, /* IP Helper has called */
    PATIENCE_MS = 1000,        /* for the requester to be scheduled */
    /* Enough to drain all that the driver remembers. */
    MOST_REPLIES = 2 * IBAT_REMEMBERED_CHANGES / WATCH_CHANGES_AT_ONCE
};

struct watch watch = {.doubts = WATCH_BEHIND};

static HANDLE device;
static uint64_t generation;
static bool has_requester, request_failed;

/* Who has the OVERLAPPED and the reply. */
static enum {
    NOBODY,
    REQUESTER,
    SYSTEM
} holder;

static void on_stack_change(void)
{
    watch.doubts |= WATCH_STACK_CHANGED;
    SetEvent(runtime_event(EVENT_NOTIFIER));
}

#define STACK_CALLBACK(name, row_type) \
    static void WINAPI name(void *context, row_type *row, MIB_NOTIFICATION_TYPE type) \
    { \
        (void)context, (void)row, (void)type; \
        on_stack_change(); \
    }

STACK_CALLBACK(on_route, MIB_IPFORWARD_ROW2)
STACK_CALLBACK(on_address, MIB_UNICASTIPADDRESS_ROW)
STACK_CALLBACK(on_interface, MIB_IPINTERFACE_ROW)

/* For the life of the process. Where one fails or never fires, the age limit stands in for it. */
static void follow_the_stack(void)
{
    static HANDLE routes, addresses, interfaces;

    if (!routes && ip_helper.NotifyRouteChange2)
        ip_helper.NotifyRouteChange2(AF_UNSPEC, on_route, NULL, FALSE, &routes);
    if (!addresses && ip_helper.NotifyUnicastIpAddressChange)
        ip_helper.NotifyUnicastIpAddressChange(AF_UNSPEC, on_address, NULL, FALSE, &addresses);
    if (!interfaces && ip_helper.NotifyIpInterfaceChange)
        ip_helper.NotifyIpInterfaceChange(AF_UNSPEC, on_interface, NULL, FALSE, &interfaces);
}

static bool start_watching(void)
{
    IBAT_DRIVER_INFO info;
    IBAT_REASON reason = device_connect(&info);

    if (reason || !(info.Capabilities & IBAT_DRIVER_WAITS))
        return false;
    device = device_open(FILE_FLAG_OVERLAPPED, &reason);
    if (!device) {
        device_disconnect();
        return false;
    }
    follow_the_stack();
    generation = info.Generation;
    journal_apply_kind(IBAT_CHANGE_EVERYTHING);
    return true;
}

static bool stop_watching(void)
{
    CloseHandle(device);
    device = NULL;
    device_disconnect();
    journal_apply_kind(IBAT_CHANGE_EVERYTHING);
    return false;
}

static bool has_completed(void)
{
    return (DWORD)__atomic_load_n(&watch.overlapped.Internal, __ATOMIC_ACQUIRE) != STATUS_PENDING;
}

static bool has_news(void)
{
    return has_completed() || __atomic_load_n(&watch.reply.header.Ready, __ATOMIC_ACQUIRE);
}

/* A request is cancelled when the thread that made it exits, and Wine may then never write its
 * status. So they are all made by this thread, which does nothing else and never exits. Each
 * carries the last generation seen, so that nothing is lost between two of them. */
static DWORD WINAPI run_requester(void *argument)
{
    (void)argument;
    for (;;) {
        IBAT_WAIT wait = {.Version = IBAT_DEVICE_VERSION};
        DWORD returned;

        if (WaitForSingleObject(runtime_event(EVENT_REQUESTER), INFINITE) != WAIT_OBJECT_0)
            continue;
        wait.Generation = generation;
        request_failed =
            !DeviceIoControl(device, IOCTL_IBAT_WAIT_CHANGE, &wait, sizeof(wait), &watch.reply,
                             sizeof(watch.reply), &returned, &watch.overlapped) &&
            GetLastError() != ERROR_IO_PENDING;
        SetEvent(runtime_event(EVENT_REQUESTED));
    }
    return 0;
}

static bool request(void)
{
    if (!has_requester)
        has_requester = runtime_spawn(run_requester, NULL);
    if (!has_requester)
        return false;
    if (holder == NOBODY) {
        watch.reply.header = (IBAT_CHANGES){0};
        watch.overlapped.hEvent = runtime_event(EVENT_WATCH);
        holder = REQUESTER;
        SetEvent(runtime_event(EVENT_REQUESTER));
    }
    if (WaitForSingleObject(runtime_event(EVENT_REQUESTED), PATIENCE_MS) != WAIT_OBJECT_0)
        return false;
    holder = request_failed ? NOBODY : SYSTEM;
    return !request_failed || stop_watching();
}

static bool collect(void)
{
    DWORD returned;

    if (!has_completed())
        WaitForSingleObject(watch.overlapped.hEvent, PATIENCE_MS);
    if (!has_completed())
        return false;
    holder = NOBODY;
    if (!GetOverlappedResult(device, &watch.overlapped, &returned, FALSE))
        return stop_watching();
    journal_apply(watch.reply.changes, watch.reply.header.Count);
    generation = watch.reply.header.Generation;
    return true;
}

bool watch_catch_up(void)
{
    if (watch_is_quiet())
        return true;
    if (atomic_exchange(&watch.doubts, WATCH_BEHIND) & WATCH_STACK_CHANGED)
        journal_apply_kind(IBAT_CHANGE_ROUTES);
    if (!device && !start_watching())
        return false;
    for (int replies = 0; replies < MOST_REPLIES; replies++) {
        if (holder != SYSTEM && !request())
            return false;
        if (!has_news()) {
            watch.doubts &= ~WATCH_BEHIND;
            return true;
        }
        if (!collect())
            return false;
    }
    /* Changes come faster than they can be read. */
    journal_apply_kind(IBAT_CHANGE_EVERYTHING);
    return false;
}
