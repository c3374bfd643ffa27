/* The peers that each adapter knows. The limit is the adapter's own, so that a flood in one
 * partition costs the others nothing. */
#include "cache.h"

enum {
    USES_BY_ARP = 3, /* how often one ARP exchange uses a peer; any more is real traffic */
    EVICTION_WINDOW = 16,
    BUCKETS_PER_SLICE = 32
};

/* A GID's peers on one adapter. */
#define FOR_EACH_PEER(each, adapter, gid) \
    for (struct ipoib_endpoint *each = NULL; (each = next_peer(adapter, gid, each));)

static LOCKED struct ipoib_endpoint *next_peer(const IPOIB_ADAPTER *adapter, const IBAT_GID *gid,
                                               const struct ipoib_endpoint *after)
{
    const struct ipoib_binding *binding = after ? after->binding : NULL;
    struct ipoib_endpoint *next = NULL;

    while (!next && (binding = ipoib_binding_by_gid(adapter->port, gid, binding)))
        next = ipoib_endpoint_of(adapter, binding);
    return next;
}

static bool heard_before(const struct ipoib_endpoint *a, const struct ipoib_endpoint *b)
{
    return (int32_t)(a->heard - b->heard) < 0;
}

struct ipoib_endpoint *ipoib_endpoint_by_gid(const IPOIB_ADAPTER *adapter, const IBAT_GID *gid,
                                             uint32_t qpn)
{
    struct ipoib_endpoint *latest = NULL;

    FOR_EACH_PEER (each, adapter, gid) {
        if (each->qpn == qpn)
            return each;
        if (!latest || heard_before(latest, each))
            latest = each;
    }
    return latest;
}

/* ---- LIDs ---- */

static LOCKED bool is_current(const struct ipoib_endpoint *endpoint)
{
    return endpoint->lid_epoch == endpoint->adapter->port->lid_epoch;
}

/* A port owns 2^LMC consecutive LIDs, and may send from any. */
static LOCKED uint16_t lid_range(const IPOIB_PORT *port, uint16_t lid)
{
    return (uint16_t)(swap16(lid) >> port->lmc);
}

bool ipoib_endpoint_has_lid(const struct ipoib_endpoint *endpoint, uint16_t lid)
{
    const IPOIB_PORT *port = endpoint->adapter->port;

    return lid && endpoint->lid && is_current(endpoint) &&
           lid_range(port, endpoint->lid) == lid_range(port, lid);
}

static LOCKED uint32_t hash_lid(const IPOIB_ADAPTER *adapter, uint16_t lid)
{
    return (uint32_t)hash_mix(adapter->seed, lid_range(adapter->port, lid));
}

struct ipoib_endpoint *ipoib_endpoint_by_lid(const IPOIB_ADAPTER *adapter, uint16_t lid)
{
    uint32_t hash = hash_lid(adapter, lid);

    TABLE_FOR_EACH (struct ipoib_endpoint, endpoint, by_lid, &adapter->port->endpoints_by_lid,
                    hash) {
        if (endpoint->adapter == adapter && ipoib_endpoint_has_lid(endpoint, lid))
            return endpoint;
    }
    return NULL;
}

static LOCKED void give_up_lid(struct ipoib_endpoint *endpoint)
{
    if (endpoint->holds_lid)
        table_remove(&endpoint->adapter->port->endpoints_by_lid, &endpoint->by_lid);
    endpoint->holds_lid = false;
    cache_forget(endpoint);
}

/* Any number of GIDs can stand behind one LID, as behind a router. Indexing only the latest keeps
 * the chains short, and is right when the subnet manager has given a LID to another port. */
static LOCKED void take_lid(struct ipoib_endpoint *endpoint, uint16_t lid)
{
    IPOIB_ADAPTER *adapter = endpoint->adapter;
    bool has_lid = ipoib_endpoint_has_lid(endpoint, lid);
    struct ipoib_endpoint *holder;

    if (!lid || (endpoint->holds_lid && has_lid))
        return;
    holder = ipoib_endpoint_by_lid(adapter, lid);
    if (holder)
        give_up_lid(holder);
    give_up_lid(endpoint);
    if (!has_lid)
        endpoint->lid = lid;
    endpoint->holds_lid = true;
    table_insert(&adapter->port->endpoints_by_lid, &endpoint->by_lid, hash_lid(adapter, lid));
}

/* ---- What the data path has built on an endpoint ---- */

static LOCKED void note_change(struct ipoib_endpoint *endpoint)
{
    IPOIB_ADAPTER *adapter = endpoint->adapter;

    cache_forget(endpoint);
    if (endpoint->context) {
        endpoint->context->next_retired = adapter->retired_contexts;
        adapter->retired_contexts = endpoint->context;
        endpoint->context = NULL;
        ipoib_defer(adapter->port, WORK_CONTEXTS);
    }
    if (adapter->config.EndpointChanged) {
        adapter->port->owed.changed = adapter;
        memcpy(adapter->port->owed.mac, endpoint->binding->mac, IBAT_MAC_LEN);
    }
}

static LOCKED void forget_old_lid(struct ipoib_endpoint *endpoint)
{
    if (is_current(endpoint))
        return;
    note_change(endpoint);
    give_up_lid(endpoint);
    endpoint->lid = 0;
    endpoint->lid_epoch = endpoint->adapter->port->lid_epoch;
}

IPOIB_ENDPOINT ipoib_endpoint_read(const struct ipoib_endpoint *endpoint, void **context)
{
    bool current = is_current(endpoint);

    if (context)
        *context = current && endpoint->context ? endpoint->context->value : NULL;
    return (IPOIB_ENDPOINT){.Gid = endpoint->binding->gid,
                            .Qpn = endpoint->qpn,
                            .Lid = current ? endpoint->lid : 0,
                            .Flags = endpoint->flags};
}

bool ipoib_endpoint_use(struct ipoib_endpoint *endpoint)
{
    if (endpoint->uses < UINT8_MAX)
        endpoint->uses++;
    return endpoint->uses > USES_BY_ARP;
}

IBAT_STATUS ipoib_endpoint_set_context(struct ipoib_endpoint *endpoint, void *context)
{
    forget_old_lid(endpoint);
    if (endpoint->context)
        return IBAT_NOT_FOUND;
    endpoint->context = ipoib_allocate(endpoint->adapter->port, sizeof(*endpoint->context));
    if (!endpoint->context)
        return IBAT_NO_MEMORY;
    endpoint->context->value = context;
    cache_forget(endpoint);
    return IBAT_OK;
}

void ipoib_contexts_free_retired(IPOIB_ADAPTER *adapter)
{
    ipoib_lock(adapter->port);
    while (adapter->retired_contexts) {
        struct ipoib_context retired = *adapter->retired_contexts;

        ipoib_free(adapter->port, adapter->retired_contexts);
        adapter->retired_contexts = retired.next_retired;
        ipoib_unlock(adapter->port);
        adapter->free_context(adapter->config.Context, retired.value);
        ipoib_lock(adapter->port);
    }
    ipoib_unlock(adapter->port);
}

/* ---- Coming and going ---- */

void ipoib_endpoint_drop(struct ipoib_endpoint *endpoint)
{
    IPOIB_ADAPTER *adapter = endpoint->adapter;
    struct ipoib_binding *binding = endpoint->binding;
    struct ipoib_endpoint **link = &binding->endpoints;

    note_change(endpoint);
    give_up_lid(endpoint);
    list_remove(&endpoint->by_age);
    adapter->endpoint_count--;
    while (*link != endpoint)
        link = &(*link)->sibling;
    *link = endpoint->sibling;
    if (!binding->endpoints)
        ipoib_binding_release(adapter->port, binding);
    ipoib_free(adapter->port, endpoint);
}

static LOCKED struct ipoib_endpoint *least_recently_heard(const IPOIB_ADAPTER *adapter)
{
    return CONTAINER_OF(adapter->endpoints.next, struct ipoib_endpoint, by_age);
}

/* The least recently heard peer is evicted, but one in use moves to the back instead. If that goes
 * on too long, the newest is evicted, which during a flood is an invented one. */
static LOCKED struct ipoib_endpoint *choose_victim(IPOIB_ADAPTER *adapter)
{
    struct list *latest = adapter->endpoints.previous;

    for (unsigned i = 0; i < EVICTION_WINDOW; i++) {
        struct ipoib_endpoint *oldest = least_recently_heard(adapter);

        if (oldest->uses <= USES_BY_ARP)
            return oldest;
        oldest->uses /= 2;
        cache_forget(oldest); /* so that its packets are counted again */
        list_move_to_end(&adapter->endpoints, &oldest->by_age);
    }
    return CONTAINER_OF(latest, struct ipoib_endpoint, by_age);
}

static LOCKED IBAT_STATUS add_endpoint(IPOIB_ADAPTER *adapter, const IPOIB_ENDPOINT *peer,
                                       struct ipoib_endpoint **added)
{
    struct ipoib_endpoint *endpoint = ipoib_allocate(adapter->port, sizeof(*endpoint));
    IBAT_STATUS status;

    if (!endpoint)
        return IBAT_NO_MEMORY;
    status = ipoib_binding_acquire(adapter, peer, &endpoint->binding);
    if (status != IBAT_OK) {
        ipoib_free(adapter->port, endpoint);
        return status;
    }
    /* The GID's other peers may have been credited with this one's packets. */
    FOR_EACH_PEER (other, adapter, &peer->Gid)
        cache_forget(other);
    endpoint->adapter = adapter;
    endpoint->lid_epoch = adapter->port->lid_epoch;
    endpoint->sibling = endpoint->binding->endpoints;
    endpoint->binding->endpoints = endpoint;

    /* ibat.sys is not told: what it holds of the victim stays true, and it has its own limit. */
    if (adapter->endpoint_count == IBAT_MAX_ENDPOINTS)
        ipoib_endpoint_drop(choose_victim(adapter));
    list_append(&adapter->endpoints, &endpoint->by_age);
    adapter->endpoint_count++;
    cache_grow(adapter);
    *added = endpoint;
    return IBAT_OK;
}

static uint32_t hash_address(const IPOIB_ADAPTER *adapter, const IBAT_IP *address)
{
    return hash_key(adapter->seed, 0, address, sizeof(*address)) | 1;
}

static bool has_address(const struct ipoib_endpoint *endpoint, uint32_t hash)
{
    bool has = false;

    for (size_t i = 0; i < ADDRESSES_REMEMBERED; i++)
        has |= endpoint->addresses[i] == hash;
    return has;
}

static void remember_address(struct ipoib_endpoint *endpoint, uint32_t hash)
{
    if (has_address(endpoint, hash))
        return;
    for (size_t i = ADDRESSES_REMEMBERED - 1; i; i--)
        endpoint->addresses[i] = endpoint->addresses[i - 1];
    endpoint->addresses[0] = hash;
}

/* Child interfaces and containers share their port's GID, and a restart changes a peer's QPN. Only
 * the address tells the two apart: a new QPN with a peer's address is that peer, restarted. A peer
 * that has given no address yet also matches, since it may have sent from any queue pair. */
static LOCKED struct ipoib_endpoint *recognise(const IPOIB_ADAPTER *adapter,
                                               const IPOIB_ENDPOINT *peer, uint32_t address)
{
    struct ipoib_endpoint *owner = NULL, *addressless = NULL, *oldest = NULL;
    unsigned count = 0;

    FOR_EACH_PEER (each, adapter, &peer->Gid) {
        if (each->qpn == peer->Qpn)
            return each;
        if (has_address(each, address) && (!owner || heard_before(owner, each)))
            owner = each;
        if (!each->addresses[0])
            addressless = each;
        if (!oldest || heard_before(each, oldest))
            oldest = each;
        count++;
    }
    if (owner || addressless)
        return owner ? owner : addressless;
    return count == IPOIB_MAX_QUEUE_PAIRS ? oldest : NULL;
}

static LOCKED void update(struct ipoib_endpoint *endpoint, const IPOIB_ENDPOINT *peer)
{
    forget_old_lid(endpoint);
    list_move_to_end(&endpoint->adapter->endpoints, &endpoint->by_age);
    if (endpoint->qpn != peer->Qpn || endpoint->flags != peer->Flags ||
        (peer->Lid && !ipoib_endpoint_has_lid(endpoint, peer->Lid)))
        note_change(endpoint);
    if (endpoint->qpn == peer->Qpn)
        return;
    /* This may be another peer that has taken over one address, so the others no longer identify
     * it. */
    memset(endpoint->addresses, 0, sizeof(endpoint->addresses));
    FOR_EACH_PEER (other, endpoint->adapter, &peer->Gid)
        cache_forget(other);
}

IBAT_STATUS ipoib_endpoint_learn(IPOIB_ADAPTER *adapter, const IPOIB_ENDPOINT *peer,
                                 const IBAT_IP *address, struct ipoib_endpoint **learnt)
{
    uint32_t hash = address ? hash_address(adapter, address) : 0;
    struct ipoib_endpoint *endpoint;

    if (gid_is_zero(&peer->Gid) || gid_is_multicast(&peer->Gid) || peer->Qpn >= IPOIB_GROUP_QPN)
        return IBAT_INVALID;
    /* The fabric hands a port its own multicasts back. */
    if (!ipoib_carries_ipoib(adapter) || gid_equal(&peer->Gid, &adapter->port->gid))
        return IBAT_DROPPED;

    endpoint = address ? recognise(adapter, peer, hash)
                       : ipoib_endpoint_by_gid(adapter, &peer->Gid, peer->Qpn);
    if (endpoint) {
        update(endpoint, peer);
    } else {
        IBAT_STATUS status = add_endpoint(adapter, peer, &endpoint);

        if (status != IBAT_OK)
            return status;
    }
    endpoint->qpn = endpoint->binding->last_qpn = peer->Qpn;
    endpoint->flags = peer->Flags;
    endpoint->heard = ++adapter->learn_count;
    if (address)
        remember_address(endpoint, hash);
    take_lid(endpoint, peer->Lid);
    *learnt = endpoint;
    return IBAT_OK;
}

IBAT_STATUS ipoib_endpoint_report(const struct ipoib_endpoint *endpoint)
{
    IPOIB_ADAPTER *adapter = endpoint->adapter;
    IPOIB_ENDPOINT peer = ipoib_endpoint_read(endpoint, NULL);

    if (!adapter->registration)
        return IBAT_NOT_RUNNING;
    return ipoib_provider(adapter->port)
        ->SetEndpoint(adapter->registration, endpoint->binding->mac, &peer.Gid, peer.Lid);
}

/* Returns false if it has stopped early, so that ipoib_unlock can call EndpointChanged. An endpoint
 * that ibat.sys cannot take now is reported again when it is next heard. */
static LOCKED bool update_bucket(IPOIB_PORT *port, uint32_t index, bool report)
{
    for (struct table_node *node = *table_bucket(&port->bindings_by_gid, index); node;
         node = node->next) {
        const struct ipoib_binding *binding = CONTAINER_OF(node, struct ipoib_binding, by_gid);

        for (struct ipoib_endpoint *each = binding->endpoints; each; each = each->sibling) {
            forget_old_lid(each);
            if (port->owed.changed)
                return false;
            if (report)
                (void)ipoib_endpoint_report(each);
        }
    }
    return true;
}

/* Walks the port's hash table, because the lists may be reordered while the lock is released. */
void ipoib_endpoints_update_all(IPOIB_PORT *port, bool report)
{
    ipoib_lock(port);
    for (uint32_t i = 0; i < port->bindings_by_gid.buckets;) {
        if (!update_bucket(port, i, report) || ++i % BUCKETS_PER_SLICE == 0) {
            ipoib_unlock(port);
            ipoib_lock(port);
        }
    }
    ipoib_unlock(port);
}

/* Ends because nothing is learnt while the link is down. */
void ipoib_endpoints_drop_all(IPOIB_ADAPTER *adapter)
{
    ipoib_lock(adapter->port);
    while (adapter->endpoint_count) {
        ipoib_endpoint_drop(least_recently_heard(adapter));
        ipoib_unlock(adapter->port);
        ipoib_lock(adapter->port);
    }
    ipoib_unlock(adapter->port);
}
