/* The boundary to network drivers: each call takes the lock and translates the result. */
#include "core/peers.h"

enum {
    ADAPTER_CAPABILITIES = 0xff & ~IBAT_INTERFACE_DECLARED
};

static IBAT_STATUS translate(enum core_status status)
{
    switch (status) {
    case CORE_OK:
        return IBAT_OK;
    case CORE_NO_MEMORY:
        return IBAT_NO_MEMORY;
    case CORE_OVER_LIMIT:
        return IBAT_OVER_LIMIT;
    case CORE_NOT_RUNNING:
        return IBAT_NOT_RUNNING;
    case CORE_DENIED:
        return IBAT_DROPPED;
    default:
        return IBAT_INVALID;
    }
}

static ACQUIRES_LOCK struct interface *enter(IBAT_REGISTRATION *registration)
{
    seam_lock();
    return (struct interface *)registration;
}

static RELEASES_LOCK IBAT_STATUS leave(enum core_status status)
{
    seam_unlock();
    return translate(status);
}

static bool has_callbacks_for(uint32_t capabilities, const IBAT_ADAPTER_CALLBACKS_2 *callbacks)
{
    return !(capabilities & ~ADAPTER_CAPABILITIES) &&
           (!(capabilities & IBAT_INTERFACE_SOLICITS) || callbacks->Solicit) &&
           (!(capabilities & IBAT_INTERFACE_CONFIRMS) ||
            (capabilities & IBAT_INTERFACE_SOLICITS && callbacks->Confirm)) &&
           (!(capabilities & IBAT_INTERFACE_ASKS_SA) || callbacks->QueryPath);
}

static PASSIVE IBAT_STATUS IBAT_CALL register_adapter(const IBAT_INTERFACE_IDENTITY *identity,
                                                      const IBAT_ADAPTER_CALLBACKS_2 *callbacks,
                                                      void *context,
                                                      IBAT_REGISTRATION **registration)
{
    static const IBAT_ADAPTER_CALLBACKS_2 none = {0};
    struct interface *interface;
    enum core_status status;
    void *pin;

    if (!callbacks)
        callbacks = &none;
    if (!has_callbacks_for(identity->Capabilities, callbacks))
        return IBAT_INVALID;
    status = seam_pin_driver(&pin);
    if (status != CORE_OK)
        return translate(status);
    seam_lock();
    status = core.running && seam_uptime() >= core.refuse_until
                 ? interface_add(identity, &interface)
                 : CORE_NOT_RUNNING;
    if (status == CORE_OK) {
        interface->callbacks = *callbacks;
        interface->context = context;
        interface->pin = pin;
        *registration = (IBAT_REGISTRATION *)interface;
    }
    seam_unlock();
    if (status != CORE_OK) {
        seam_unpin_driver(pin);
        return translate(status);
    }
    seam_take_winofed_name();
    core_deliver();
    return IBAT_OK;
}

static PASSIVE void IBAT_CALL deregister(IBAT_REGISTRATION *registration)
{
    struct interface *interface;
    void *pin;

    seam_mutex_lock();
    interface = enter(registration);
    pin = interface->pin;
    interface_remove(interface);
    seam_unlock();
    seam_mutex_unlock();
    core_deliver();
    core_release_if_unused();
    seam_unpin_driver(pin);
}

static UNLOCKED void IBAT_CALL set_state(IBAT_REGISTRATION *registration,
                                         const IBAT_INTERFACE_STATE *state)
{
    interface_set_state(enter(registration), state);
    seam_unlock();
}

static UNLOCKED IBAT_STATUS IBAT_CALL set_addresses(IBAT_REGISTRATION *registration,
                                                    const IBAT_ADDRESS *addresses, UINT32 count)
{
    struct address_set prepared;
    enum core_status status = local_address_prepare(addresses, count, &prepared);

    if (status != CORE_OK)
        return translate(status);
    local_address_set(enter(registration), &prepared);
    return leave(CORE_OK);
}

static UNLOCKED IBAT_STATUS IBAT_CALL set_gid(IBAT_REGISTRATION *registration, UINT32 index,
                                              const IBAT_GID *gid, UINT8 type)
{
    return leave(gid_table_set(enter(registration), index, gid, type));
}

static UNLOCKED IBAT_STATUS IBAT_CALL set_endpoint(IBAT_REGISTRATION *registration,
                                                   const UINT8 *mac, const IBAT_GID *gid,
                                                   UINT16 lid)
{
    const struct interface *interface = enter(registration);
    enum core_status status = endpoint_set(interface, mac, gid);

    if (status == CORE_INVALID || !path_take_lid(interface, gid, lid))
        return leave(status);
    /* The peer has one LID in all its partitions. */
    LIST_FOR_EACH_OF (const struct interface, other, of_port, &interface->port->interfaces)
        path_take_lid(other, gid, lid);
    return leave(status);
}

static UNLOCKED void IBAT_CALL remove_endpoint(IBAT_REGISTRATION *registration, const IBAT_GID *gid)
{
    const struct interface *interface = enter(registration);
    struct endpoint *endpoint;

    path_drop(interface, gid);
    while ((endpoint = endpoint_by_gid(interface, gid))) {
        lru_remove(&endpoints, &endpoint->entry);
        core_pause();
    }
    seam_unlock();
}

static UNLOCKED IBAT_STATUS IBAT_CALL claim(IBAT_REGISTRATION *registration, const IBAT_IP *address,
                                            const UINT8 *mac, IBAT_CLAIM how)
{
    const struct interface *interface = enter(registration);

    if (mac)
        return leave(neighbour_claim(interface, address, mac, how));
    neighbour_remove(interface, address);
    return leave(CORE_OK);
}

static UNLOCKED void IBAT_CALL reply(IBAT_REGISTRATION *registration, UINT32 transaction,
                                     IBAT_SA_OUTCOME outcome, const IBAT_PATH_RECORD *path)
{
    path_reply(enter(registration), transaction, outcome, path);
    seam_unlock();
}

/* The caller may hold a spin lock, so completing requests is left to the worker. */
static UNLOCKED void IBAT_CALL deliver(void)
{
    seam_lock();
    core_unlock_and_wake();
}

const IBAT_PROVIDER core_provider = {.Register2 = register_adapter,
                                     .Deregister = deregister,
                                     .SetState = set_state,
                                     .SetAddresses = set_addresses,
                                     .SetGid = set_gid,
                                     .SetEndpoint = set_endpoint,
                                     .RemoveEndpoint = remove_endpoint,
                                     .Claim = claim,
                                     .PathReply = reply,
                                     .Deliver = deliver};
