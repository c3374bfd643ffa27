#include "dll/backend/backend.h"

/* The first of these that lists an adapter has it. */
static const struct backend *const backends[] = {&driver_backend, &stock_backend, &vendor_backend,
                                                 NULL};

static uint32_t or_default(uint32_t value, uint32_t standard)
{
    return value ? value : standard;
}

IBAT_REASON backends_list_ports(struct ip_tables *ip, struct ports *ports)
{
    IBAT_REASON reason = saved_file_read(&ports->saved);
    IBAT_SETTINGS *settings = &ports->settings;

    if (reason)
        return reason;
    if (ports->saved)
        *settings = ports->saved->settings;
    ports->absent = IBAT_REASON_NO_DRIVER;
    for (const struct backend *const *backend = backends; *backend; backend++) {
        size_t first = ports->interface_count;

        reason = (*backend)->list_ports(ip, ports);
        if (reason && reason != IBAT_REASON_NO_DRIVER && reason != IBAT_REASON_DRIVER_VERSION &&
            reason != IBAT_REASON_ACCESS_DENIED)
            return reason;
        if (!reason || ports->absent == IBAT_REASON_NO_DRIVER)
            ports->absent = reason;
        while (first < ports->interface_count)
            ports->interfaces[first++].backend = *backend;
    }
    settings->AgeLimitMs = or_default(settings->AgeLimitMs, IBAT_DEFAULT_AGE_LIMIT_MS);
    settings->DeadlineMs = or_default(settings->DeadlineMs, IBAT_DEFAULT_DEADLINE_MS);
    settings->ConfirmLimitMs = or_default(settings->ConfirmLimitMs, IBAT_DEFAULT_CONFIRM_LIMIT_MS);
    return IBAT_REASON_NONE;
}

static bool is_absent(const WCHAR *device_name)
{
    HANDLE device;
    IBAT_REASON reason = device_open(device_name, 0, &device);

    if (device)
        CloseHandle(device);
    return reason == IBAT_REASON_NO_DRIVER;
}

/* Nobody reports a driver's start, a save without ibat.sys, or anything of a vendor's device. */
bool backends_are_unchanged(const struct ports *ports)
{
    const struct saved *saved = NULL;
    bool is_same = !saved_file_read(&saved) && saved == ports->saved;

    saved_file_release(saved);
    for (size_t i = 0; i < ports->interface_count; i++)
        is_same &= ports->interfaces[i].backend != &vendor_backend;
    if (!is_same || ports->has_driver)
        return is_same;
    return is_absent(IBAT_OWN_WIN32_NAME) && is_absent(IBAT_WIN32_NAME);
}
