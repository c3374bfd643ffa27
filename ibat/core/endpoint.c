/* The remote InfiniBand queue pairs that each interface knows, by MAC and by GID. */
#include "core/peers.h"

struct lru endpoints;

static GUARDED struct table by_gid;

static IBAT_IP key_of(const uint8_t *mac)
{
    IBAT_IP key = {.Halves = {0, 0}};

    memcpy(&key, mac, IBAT_MAC_LEN);
    return key;
}

static uint32_t hash_of(const struct interface *interface, const IBAT_GID *gid)
{
    return hash_key(core.seed, interface->id, gid, sizeof(*gid));
}

static LOCKED void promote_sibling(struct endpoint *endpoint)
{
    struct endpoint *next = CONTAINER_OF(endpoint->siblings.next, struct endpoint, siblings);

    table_remove(&by_gid, &endpoint->by_gid);
    if (next == endpoint)
        return;
    next->is_primary = true;
    next->lid = endpoint->lid;
    next->lid_epoch = endpoint->lid_epoch;
    table_insert(&by_gid, &next->by_gid, endpoint->by_gid.hash);
}

static LOCKED void forget(struct entry *entry)
{
    struct endpoint *endpoint = CONTAINER_OF(entry, struct endpoint, entry);
    const struct interface *interface = interface_find(entry->interface_id);

    if (endpoint->is_primary)
        promote_sibling(endpoint);
    list_remove(&endpoint->siblings);
    if (interface && entry->is_cached)
        change_record(IBAT_CHANGE_ENDPOINT, interface, &endpoint->gid);
}

void endpoint_start(void)
{
    lru_init(&endpoints, sizeof(struct endpoint), forget);
    core_table_init(&by_gid);
}

struct endpoint *endpoint_by_gid(const struct interface *interface, const IBAT_GID *gid)
{
    uint32_t hash = hash_of(interface, gid);

    TABLE_FOR_EACH (struct endpoint, endpoint, by_gid, &by_gid, hash) {
        if (endpoint->entry.interface_id == interface->id && gid_equal(&endpoint->gid, gid))
            return endpoint;
    }
    return NULL;
}

struct endpoint *endpoint_by_mac(const struct interface *interface, const uint8_t *mac)
{
    IBAT_IP key = key_of(mac);

    return lru_find(&endpoints, interface->id, &key);
}

static LOCKED struct endpoint *add(const struct interface *interface, const uint8_t *mac,
                                   const IBAT_GID *gid)
{
    IBAT_IP key = key_of(mac);
    struct endpoint *endpoint = lru_add(&endpoints, interface->id, &key);
    struct endpoint *sibling = endpoint_by_gid(interface, gid);

    if (!endpoint)
        return NULL;
    endpoint->gid = *gid;
    if (sibling) {
        list_append(&sibling->siblings, &endpoint->siblings);
    } else {
        list_init(&endpoint->siblings);
        endpoint->is_primary = true;
        table_insert(&by_gid, &endpoint->by_gid, hash_of(interface, gid));
    }
    return endpoint;
}

enum core_status endpoint_set(const struct interface *interface, const uint8_t *mac,
                              const IBAT_GID *gid)
{
    struct endpoint *endpoint = endpoint_by_mac(interface, mac);

    if (!interface_is_infiniband(interface) || gid_is_zero(gid) ||
        bytes_are_zero(mac, IBAT_MAC_LEN))
        return CORE_INVALID;
    if (endpoint && gid_equal(&endpoint->gid, gid)) {
        lru_mark_heard(&endpoints, &endpoint->entry);
        return CORE_OK;
    }
    if (endpoint)
        lru_remove(&endpoints, &endpoint->entry);
    return add(interface, mac, gid) ? CORE_OK : CORE_NO_MEMORY;
}

static uint16_t lid_of(const struct interface *interface, const struct endpoint *port)
{
    return port && port->lid_epoch == interface->lid_epoch ? port->lid : 0;
}

bool endpoint_take_lid(const struct interface *interface, const IBAT_GID *gid, uint16_t lid)
{
    struct endpoint *port = endpoint_by_gid(interface, gid);
    bool moved;

    if (!port)
        return false;
    moved = lid && port->lid && !interface_same_port(interface, lid, port->lid);
    port->lid = lid ? lid : lid_of(interface, port);
    port->lid_epoch = interface->lid_epoch;
    /* A path that was built locally is in no table here, but clients have cached it. */
    if (moved && !interface_has(interface, IBAT_INTERFACE_ASKS_SA) && port->entry.is_cached)
        change_record(IBAT_CHANGE_PATH, interface, gid);
    return moved;
}

bool endpoint_lid_is_outdated(const struct interface *interface, const IBAT_GID *gid)
{
    const struct endpoint *port = endpoint_by_gid(interface, gid);

    return port && port->lid_epoch != interface->lid_epoch;
}

uint16_t endpoint_lid(const struct interface *interface, const IBAT_GID *gid)
{
    return lid_of(interface, endpoint_by_gid(interface, gid));
}
