/* Path queries to the subnet administrator, through ibat.sys. */
#include "system/device.h"

enum {
    POLL_MS = 5
};

/* The requests that are with the driver, and the caller's entries that get their replies. */
struct window {
    size_t count;
    IBAT_PATH_LOOKUP requests[IBAT_MAX_BATCH];
    IBAT_PATH_LOOKUP *homes[IBAT_MAX_BATCH];
};

/* Returns whether the SA has answered any. */
static bool poll(struct window *window)
{
    bool answered = false;

    device_exchange(IOCTL_IBAT_GET_PATHS, window->requests, window->count,
                    sizeof(IBAT_PATH_LOOKUP));
    for (size_t i = window->count; i--;) {
        IBAT_PATH_LOOKUP *request = &window->requests[i];

        if (request->State == IBAT_PATH_PENDING) {
            request->Flags =
                IBAT_PATH_QUERY |
                (request->Flags & IBAT_PATH_REFRESH ? IBAT_PATH_REFRESH : IBAT_PATH_AWAIT_REFRESH);
            continue;
        }
        answered |= request->State != IBAT_PATH_SA_SILENT;
        *window->homes[i] = *request;
        *request = window->requests[--window->count];
        window->homes[i] = window->homes[window->count];
    }
    return answered;
}

void sa_ask(IBAT_PATH_LOOKUP *requests, size_t count, uint32_t silence_ms)
{
    static struct window window;
    DWORD answered_at = GetTickCount();
    size_t sent = 0;

    for (size_t i = 0; i < count; i++) {
        requests[i].Flags = IBAT_PATH_QUERY | IBAT_PATH_REFRESH;
        requests[i].State = IBAT_PATH_SA_SILENT;
    }
    for (window.count = 0; sent < count || window.count; Sleep(POLL_MS)) {
        bool is_last_poll = GetTickCount() - answered_at >= silence_ms;

        console_progress("Asking the SA", sent - window.count, count);
        for (; sent < count && window.count < IBAT_MAX_BATCH; sent++) {
            window.homes[window.count] = &requests[sent];
            window.requests[window.count++] = requests[sent];
        }
        if (poll(&window))
            answered_at = GetTickCount();
        else if (is_last_poll)
            break;
    }
    console_progress(NULL, 0, 0);
}
