/* An administrator's orders. */
#include "core/ioctl.h"
#include "core/peers.h"

enum core_status ioctl_add_mappings(struct ioctl *ioctl)
{
    return mapping_add(ioctl->elements, ioctl->in.array.Count, false);
}

enum core_status ioctl_replace_mappings(struct ioctl *ioctl)
{
    return mapping_add(ioctl->elements, ioctl->in.array.Count, true);
}

enum core_status ioctl_remove_mappings(struct ioctl *ioctl)
{
    return mapping_remove(ioctl->elements, ioctl->in.array.Count);
}

static LOCKED struct interface *find_luid(uint64_t luid)
{
    FOR_EACH_INTERFACE (interface) {
        if (interface->identity.Luid == luid)
            return interface;
    }
    return NULL;
}

static LOCKED enum core_status declare(const IBAT_ATTACH *attach,
                                       const struct address_set *addresses)
{
    struct interface *earlier = find_luid(attach->Identity.Luid);
    struct interface *interface;
    enum core_status status;

    if (earlier && !interface_is_declared(earlier))
        return CORE_EXISTS;
    status = interface_add(&attach->Identity, &interface);
    if (status != CORE_OK)
        return status;
    if (earlier)
        interface_remove(earlier);
    interface_set_state(interface, &attach->State);
    local_address_set(interface, addresses);
    return CORE_OK;
}

enum core_status ioctl_attach(struct ioctl *ioctl)
{
    IBAT_ATTACH *attach = &ioctl->in.attach;
    struct address_set addresses;
    enum core_status status;

    if (!attach->Identity.Luid || attach->Identity.LinkLayer != IBAT_LINK_INFINIBAND ||
        gid_is_zero(&attach->State.Gid))
        return CORE_INVALID;
    status = local_address_prepare(ioctl->elements, attach->Count, &addresses);
    if (status != CORE_OK)
        return status;
    attach->Identity.Capabilities = IBAT_INTERFACE_DECLARED;
    seam_lock();
    status = declare(attach, &addresses);
    seam_unlock();
    if (status != CORE_OK)
        local_address_free(&addresses);
    return status;
}

enum core_status ioctl_detach(struct ioctl *ioctl)
{
    struct interface *interface = find_luid(ioctl->in.detach.Luid);

    if (!interface || !interface_is_declared(interface))
        return CORE_NOT_FOUND;
    interface_remove(interface);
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
    (void)ioctl;
    store_purge(&paths, always);
    store_purge(&neighbours, always);
    seam_lock();
    change_record(IBAT_CHANGE_EVERYTHING, NULL, NULL);
    seam_unlock();
    return CORE_OK;
}

enum core_status ioctl_reload(struct ioctl *ioctl)
{
    (void)ioctl;
    seam_lock();
    change_record(IBAT_CHANGE_EVERYTHING, NULL, NULL);
    seam_unlock();
    return CORE_OK;
}

enum core_status ioctl_configure(struct ioctl *ioctl)
{
    IBAT_SETTINGS *given = &ioctl->in.configure.Settings, valid;

    if (!given->ConfirmLimitMs)
        given->ConfirmLimitMs = core.settings.ConfirmLimitMs;
    valid = core_settings_with_defaults(given);
    if (!bytes_equal(&valid, given, sizeof(valid)))
        return CORE_INVALID;
    core.settings = valid;
    core.has_work = true; /* the SA limit may have risen */
    change_record(IBAT_CHANGE_EVERYTHING, NULL, NULL);
    return CORE_OK;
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
            counts.Staying += !interface_is_declared(interface);
    }
    if (ioctl->room >= sizeof(counts)) {
        memcpy(ioctl->out, &counts, sizeof(counts));
        ioctl->length = sizeof(counts);
    }
    return CORE_OK;
}
