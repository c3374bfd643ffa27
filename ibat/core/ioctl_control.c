/* An administrator's orders. */
#include "core/ioctl.h"
#include "core/peers.h"

enum core_status ioctl_reload(struct ioctl *ioctl)
{
    (void)ioctl;
    saved_reload();
    return CORE_OK;
}

static bool always(const struct entry *entry)
{
    (void)entry;
    return true;
}

/* Endpoints stay: MAC -> GID cannot go stale, and version 5 callers cannot learn it again. */
enum core_status ioctl_flush(struct ioctl *ioctl)
{
    lru_purge(&paths, always);
    lru_purge(&neighbours, always);
    return ioctl_reload(ioctl);
}

enum core_status ioctl_release_adapters(struct ioctl *ioctl)
{
    IBAT_RELEASE counts = {0};

    core.refuse_until = seam_uptime() + IBAT_RELEASE_MS;
    core.has_releases = core.has_work = true;
    FOR_EACH_INTERFACE (interface) {
        if (interface->callbacks.Release && interface->release == RELEASE_UNWANTED)
            interface->release = RELEASE_WANTED;
        if (interface->callbacks.Release)
            counts.Leaving++;
        else
            counts.Staying++;
    }
    if (ioctl->room >= sizeof(counts)) {
        memcpy(ioctl->out, &counts, sizeof(counts));
        ioctl->length = sizeof(counts);
    }
    return CORE_OK;
}
