/* Where a notification is missing, fails or never fires, the age limit stands in for it. One that
 * works shows that by the initial call, which Windows makes if it is asked to. */
#include "dll/windows/ip_helper.h"

#include <stdatomic.h>

#include "dll/windows/class_key.h"

enum {
    ROUTES = 1,
    ADDRESSES = 2,
    INTERFACES = 4,
    ALL = ROUTES | ADDRESSES | INTERFACES
};

static void (*subscriber)(void);
static atomic_uint proved;

#define ON_CHANGE(name, row_type, which) \
    static void WINAPI name(void *context, row_type *row, MIB_NOTIFICATION_TYPE type) \
    { \
        (void)context, (void)row; \
        if (type == MibInitialNotification) \
            proved |= (which); \
        else \
            subscriber(); \
    }

ON_CHANGE(on_route, MIB_IPFORWARD_ROW2, ROUTES)
ON_CHANGE(on_address, MIB_UNICASTIPADDRESS_ROW, ADDRESSES)
ON_CHANGE(on_interface, MIB_IPINTERFACE_ROW, INTERFACES)

static void watch_ip_stack(void)
{
    static bool routes, addresses, interfaces;
    HANDLE handle; /* for cancelling, which is never done */

    if (!routes && ip_helper.NotifyRouteChange2)
        routes = !ip_helper.NotifyRouteChange2(AF_UNSPEC, on_route, NULL, TRUE, &handle);
    if (!addresses && ip_helper.NotifyUnicastIpAddressChange)
        addresses =
            !ip_helper.NotifyUnicastIpAddressChange(AF_UNSPEC, on_address, NULL, TRUE, &handle);
    if (!interfaces && ip_helper.NotifyIpInterfaceChange)
        interfaces =
            !ip_helper.NotifyIpInterfaceChange(AF_UNSPEC, on_interface, NULL, TRUE, &handle);
}

/* The event is also set when the thread that asked exits, which only costs another reading. */
bool notifications_saw_key_change(void)
{
    return WaitForSingleObject(runtime_event(EVENT_REGISTRY), 0) != WAIT_TIMEOUT;
}

/* A request fires once. One that is repeated before that would pile up. */
static bool watch_keys(void)
{
    static HKEY class;
    static bool is_watching;

    if (is_watching && !notifications_saw_key_change())
        return true;
    if (!class && RegOpenKeyExA(HKEY_LOCAL_MACHINE, CLASS_KEY, 0, KEY_NOTIFY, &class))
        class = NULL;
    is_watching =
        class && ResetEvent(runtime_event(EVENT_REGISTRY)) &&
        !RegNotifyChangeKeyValue(class, TRUE, REG_NOTIFY_CHANGE_NAME | REG_NOTIFY_CHANGE_LAST_SET,
                                 runtime_event(EVENT_REGISTRY), TRUE);
    return is_watching;
}

bool notifications_start(void (*on_change)(void))
{
    if (!subscriber)
        subscriber = on_change;
    watch_ip_stack();
    return proved == ALL && watch_keys();
}
