/* Change notifications. Each registration has its own thread, so their callbacks overlap. */
#include "internal.h"

enum {
    MAX_REGISTRATIONS = 64
};

union row {
    MIB_IPINTERFACE_ROW link;
    MIB_UNICASTIPADDRESS_ROW address;
    MIB_IPFORWARD_ROW2 route;
};

/* The three kinds of callback differ only in the row that they point to. */
typedef VOID(WINAPI *change_callback)(PVOID context, union row *row, MIB_NOTIFICATION_TYPE type);

struct registration {
    enum linux_kind kind;
    ADDRESS_FAMILY family;
    int watch;
    SRWLOCK lock;             /* held while the callback runs */
    change_callback callback; /* NULL before it starts and once cancelled */
    void *context;
    _Atomic DWORD calling_thread;
};

static struct registration registrations[MAX_REGISTRATIONS];
static struct registration never_fires;
static _Atomic int registered;

static void report(const struct registration *to, const struct linux_row *event)
{
    MIB_NOTIFICATION_TYPE type = event->removed ? MibDeleteInstance : MibAddInstance;
    union row row;

    memset(&row, 0, sizeof(row));
    if (to->kind == LINUX_LINK) {
        row.link.Family = to->family ? to->family : AF_INET;
        row.link.InterfaceLuid = luid_of(event->index);
        row.link.InterfaceIndex = event->index;
        to->callback(to->context, &row, event->removed ? type : MibParameterNotification);
    } else if (family_has(to->family, &event->ip)) {
        (to->kind == LINUX_ROUTE ? route_to_row : address_to_row)(event, &row);
        to->callback(to->context, &row, type);
    }
}

/* False once the registration has been cancelled. */
static bool deliver(struct registration *to)
{
    struct linux_table events = {0};
    bool live;

    AcquireSRWLockExclusive(&to->lock);
    live = to->callback;
    if (live)
        events = linux_events(to->watch);
    to->calling_thread = GetCurrentThreadId();
    for (size_t i = 0; i < events.count && !state.muted; i++)
        report(to, &events.rows[i]);
    to->calling_thread = 0;
    ReleaseSRWLockExclusive(&to->lock);
    free(events.rows);
    return live;
}

static DWORD WINAPI listen_for_changes(void *context)
{
    struct registration *registration = context;

    do
        linux_wait(registration->watch);
    while (deliver(registration));
    return 0;
}

void notifications_settle(void)
{
    for (int i = 0; i < min(registered, MAX_REGISTRATIONS); i++)
        deliver(&registrations[i]);
}

static DWORD start(const struct registration *wanted, BOOLEAN initial, HANDLE *handle)
{
    struct registration *registration;
    int slot;

    if (!wanted->callback || !handle || !family_is_valid(wanted->family))
        return violation("a registration has a bad argument", ERROR_INVALID_PARAMETER);
    *handle = &never_fires;
    if (state.muted)
        return NO_ERROR;
    slot = registered++;
    if (slot >= MAX_REGISTRATIONS)
        return violation("registrations are piling up", ERROR_NOT_ENOUGH_MEMORY);
    registration = &registrations[slot];
    AcquireSRWLockExclusive(&registration->lock);
    registration->kind = wanted->kind;
    registration->family = wanted->family;
    registration->watch = linux_watch(wanted->kind);
    registration->callback = wanted->callback;
    registration->context = wanted->context;
    if (initial)
        wanted->callback(wanted->context, NULL, MibInitialNotification);
    ReleaseSRWLockExclusive(&registration->lock);
    CloseHandle(CreateThread(NULL, 0, listen_for_changes, registration, 0, NULL));
    *handle = registration;
    return NO_ERROR;
}

static DWORD notify(enum linux_kind kind, ADDRESS_FAMILY family, change_callback callback,
                    void *context, BOOLEAN initial, HANDLE *handle)
{
    struct registration wanted = {
        .kind = kind, .family = family, .callback = callback, .context = context};
    DWORD error = call_enter(STANDIN_REGISTER);

    return call_leave(STANDIN_REGISTER, error ? error : start(&wanted, initial, handle));
}

DWORD WINAPI NotifyIpInterfaceChange(ADDRESS_FAMILY Family, PIPINTERFACE_CHANGE_CALLBACK Callback,
                                     PVOID CallerContext, BOOLEAN InitialNotification,
                                     HANDLE *NotificationHandle)
{
    return notify(LINUX_LINK, Family, (change_callback)Callback, CallerContext, InitialNotification,
                  NotificationHandle);
}

DWORD WINAPI NotifyUnicastIpAddressChange(ADDRESS_FAMILY Family,
                                          PUNICAST_IPADDRESS_CHANGE_CALLBACK Callback,
                                          PVOID CallerContext, BOOLEAN InitialNotification,
                                          HANDLE *NotificationHandle)
{
    return notify(LINUX_ADDRESS, Family, (change_callback)Callback, CallerContext,
                  InitialNotification, NotificationHandle);
}

DWORD WINAPI NotifyRouteChange2(ADDRESS_FAMILY AddressFamily, PIPFORWARD_CHANGE_CALLBACK Callback,
                                PVOID CallerContext, BOOLEAN InitialNotification,
                                HANDLE *NotificationHandle)
{
    return notify(LINUX_ROUTE, AddressFamily, (change_callback)Callback, CallerContext,
                  InitialNotification, NotificationHandle);
}

DWORD WINAPI CancelMibChangeNotify2(HANDLE NotificationHandle)
{
    struct registration *registration = NotificationHandle;

    if (!registration)
        return violation("no registration to cancel", ERROR_INVALID_PARAMETER);
    if (registration->calling_thread == GetCurrentThreadId())
        return violation("a cancel inside its callback deadlocks", ERROR_POSSIBLE_DEADLOCK);
    AcquireSRWLockExclusive(&registration->lock);
    registration->callback = NULL;
    ReleaseSRWLockExclusive(&registration->lock);
    return NO_ERROR;
}
