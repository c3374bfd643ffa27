/* The MACs of the peers that a port has heard of. Administrators know their hosts by the MACs that
 * WinOFED gave them, so its rules come first. No two peers share one. */
#include "hooks.h"
#include "base/guid_mac.h"

enum {
    MAX_IDLE_BINDINGS = IBAT_MAX_ENDPOINTS,
    SALTED_TRIES = 8 /* each collides with a chance of under one in 100 million */
};

/* A locally administered MAC. A salt of 0 gives the same on every host and after every restart;
 * administrators come to know these too, so a test pins the arithmetic. */
static void mac_from_gid(const IBAT_GID *gid, uint64_t salt, uint8_t *mac)
{
    uint64_t bits = hash_mix(hash_mix(salt, gid->unicast.prefix), gid->unicast.interface_id);

    memcpy(mac, &bits, IBAT_MAC_LEN);
    mac[0] = (uint8_t)((mac[0] & ~MAC_MULTICAST) | MAC_LOCAL);
}

/* The IP stack wants the MAC before any subnet manager has given a prefix, and it must not change
 * with one, so it is the MAC of the link-local GID. */
void ipoib_mac_of_port(const IPOIB_PORT_CONFIG *config, uint8_t *mac)
{
    IBAT_GID gid = {.raw = {0xfe, 0x80}};

    gid.unicast.interface_id = config->PortGuid;
    if (!mac_from_guid(gid.raw + 8, config->GuidMask, mac))
        mac_from_gid(&gid, 0, mac);
}

static uint32_t hash_gid(const IPOIB_PORT *port, const IBAT_GID *gid)
{
    return hash_key(port->config.Seed, 0, gid, sizeof(*gid));
}

static uint32_t hash_mac(const IPOIB_PORT *port, const uint8_t *mac)
{
    return hash_key(port->config.Seed, 0, mac, IBAT_MAC_LEN);
}

struct ipoib_binding *ipoib_binding_by_gid(const IPOIB_PORT *port, const IBAT_GID *gid,
                                           const struct ipoib_binding *after)
{
    uint32_t hash = after ? after->by_gid.hash : hash_gid(port, gid);
    struct table_node *node =
        after ? after->by_gid.next : *table_chain(&port->bindings_by_gid, hash);
    struct ipoib_binding *binding;

    while ((binding = table_match(node, hash, offsetof(struct ipoib_binding, by_gid))) &&
           !gid_equal(&binding->gid, gid))
        node = binding->by_gid.next;
    return binding;
}

struct ipoib_binding *ipoib_binding_by_mac(const IPOIB_PORT *port, const uint8_t *mac)
{
    uint32_t hash = hash_mac(port, mac);

    TABLE_FOR_EACH (struct ipoib_binding, binding, by_mac, &port->bindings_by_mac, hash) {
        if (mac_equal(binding->mac, mac))
            return binding;
    }
    return NULL;
}

struct ipoib_endpoint *ipoib_endpoint_of(const IPOIB_ADAPTER *adapter,
                                         const struct ipoib_binding *binding)
{
    struct ipoib_endpoint *endpoint = binding ? binding->endpoints : NULL;

    while (endpoint && endpoint->adapter != adapter)
        endpoint = endpoint->sibling;
    return endpoint;
}

static LOCKED bool is_free(const IPOIB_PORT *port, const uint8_t *mac)
{
    return !ipoib_binding_by_mac(port, mac) && !ipoib_mac_is_local(port, mac);
}

static LOCKED bool choose_predictable_mac(const IPOIB_PORT *port, const IBAT_GID *gid, uint8_t *mac)
{
    if (mac_from_guid(gid->raw + 8, port->config.GuidMask, mac) && is_free(port, mac))
        return true;
    mac_from_gid(gid, 0, mac);
    return is_free(port, mac);
}

/* Once a binding has been forgotten, a MAC that looks free may still be in a neighbour table. From
 * then on every MAC is salted with the port's seed, so that no GID can be aimed at an old one. */
static LOCKED bool choose_mac(const IPOIB_PORT *port, const IBAT_GID *gid, uint64_t nth,
                              uint8_t *mac)
{
    if (!port->has_forgotten_bindings && choose_predictable_mac(port, gid, mac))
        return true;
    for (uint64_t attempt = 1; attempt <= SALTED_TRIES; attempt++) {
        mac_from_gid(gid, hash_mix(port->config.Seed, nth << 8 | attempt), mac);
        if (is_free(port, mac))
            return true;
    }
    return false;
}

static LOCKED IBAT_STATUS add_binding(IPOIB_PORT *port, const IBAT_GID *gid, uint32_t nth,
                                      struct ipoib_binding **added)
{
    uint8_t mac[IBAT_MAC_LEN];
    struct ipoib_binding *binding;

    if (!choose_mac(port, gid, nth, mac))
        return IBAT_OVER_LIMIT;
    binding = ipoib_allocate(port, sizeof(*binding));
    if (!binding)
        return IBAT_NO_MEMORY;

    binding->gid = *gid;
    binding->nth = (uint8_t)nth;
    memcpy(binding->mac, mac, IBAT_MAC_LEN);
    table_insert(&port->bindings_by_gid, &binding->by_gid, hash_gid(port, gid));
    table_insert(&port->bindings_by_mac, &binding->by_mac, hash_mac(port, mac));
    *added = binding;
    return IBAT_OK;
}

/* A peer gets back the binding that its QPN had, or else the first that is free. So a GID with one
 * peer in each partition has one MAC. */
IBAT_STATUS ipoib_binding_acquire(IPOIB_ADAPTER *adapter, const IPOIB_ENDPOINT *peer,
                                  struct ipoib_binding **binding)
{
    IPOIB_PORT *port = adapter->port;
    struct ipoib_binding *best = NULL;
    uint32_t count = 0;

    for (struct ipoib_binding *each = NULL;
         (each = ipoib_binding_by_gid(port, &peer->Gid, each));) {
        count++;
        if (ipoib_endpoint_of(adapter, each) || (best && best->last_qpn == peer->Qpn))
            continue;
        if (!best || each->last_qpn == peer->Qpn || each->nth < best->nth)
            best = each;
    }
    if (!best)
        return add_binding(port, &peer->Gid, count, binding);
    if (!best->endpoints) {
        list_remove(&best->idle);
        port->idle_binding_count--;
    }
    *binding = best;
    return IBAT_OK;
}

void ipoib_binding_release(IPOIB_PORT *port, struct ipoib_binding *binding)
{
    if (port->idle_binding_count == MAX_IDLE_BINDINGS)
        ipoib_binding_forget_oldest(port);
    list_append(&port->idle_bindings, &binding->idle);
    port->idle_binding_count++;
}

void ipoib_binding_forget_oldest(IPOIB_PORT *port)
{
    struct ipoib_binding *binding =
        CONTAINER_OF(port->idle_bindings.next, struct ipoib_binding, idle);

    list_remove(&binding->idle);
    port->idle_binding_count--;
    port->has_forgotten_bindings = true;
    table_remove(&port->bindings_by_gid, &binding->by_gid);
    table_remove(&port->bindings_by_mac, &binding->by_mac);
    ipoib_free(port, binding);
}
