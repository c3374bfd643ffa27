/* From MACs to IPoIB endpoints and back, for each packet. */
#include "cache.h"

static const uint8_t broadcast_mac[IBAT_MAC_LEN] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

IBAT_STATUS ipoib_own_endpoint(IPOIB_ADAPTER *adapter, IPOIB_ENDPOINT *own)
{
    IPOIB_PORT *port = adapter->port;
    bool up;

    ipoib_lock(port);
    up = ipoib_carries_ipoib(adapter);
    *own = (IPOIB_ENDPOINT){
        .Gid = port->gid, .Qpn = adapter->qpn, .Lid = port->lid, .Flags = adapter->flags};
    ipoib_unlock(port);
    return up ? IBAT_OK : IBAT_DROPPED;
}

/* Returns false if ibat.sys calls the packet a late reply. Its other failures drop nothing. */
static LOCKED bool report_claim(const struct ipoib_endpoint *endpoint, struct ipoib_claim claim)
{
    IPOIB_ADAPTER *adapter = endpoint->adapter;
    /* If ibat.sys cannot take the new owner, it must at least forget the old one. */
    const uint8_t *mac = ipoib_endpoint_report(endpoint) == IBAT_OK ? endpoint->binding->mac : NULL;

    if (claim.tentative || !adapter->registration)
        return true;
    return ipoib_provider(adapter->port)
               ->Claim(adapter->registration, claim.address, mac, claim.how) != IBAT_DROPPED;
}

IBAT_STATUS ipoib_learn_sender(IPOIB_ADAPTER *adapter, const IPOIB_ENDPOINT *peer,
                               struct ipoib_claim claim, uint8_t *mac)
{
    struct ipoib_endpoint *endpoint;
    IBAT_STATUS status;

    ipoib_lock(adapter->port);
    status = ipoib_endpoint_learn(adapter, peer, claim.address, &endpoint);
    if (status == IBAT_OK) {
        memcpy(mac, endpoint->binding->mac, IBAT_MAC_LEN);
        if (!report_claim(endpoint, claim))
            status = IBAT_DROPPED;
    }
    ipoib_unlock(adapter->port);
    return status;
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibLearnEndpoint(IPOIB_ADAPTER *adapter,
                                                  const IPOIB_ENDPOINT *endpoint,
                                                  UINT8 mac[IBAT_MAC_LEN])
{
    return ipoib_learn_sender(adapter, endpoint, (struct ipoib_claim){.tentative = true}, mac);
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibRemoveEndpoint(IPOIB_ADAPTER *adapter, const IBAT_GID *gid)
{
    IPOIB_PORT *port = adapter->port;
    struct ipoib_endpoint *endpoint;
    unsigned removed = 0;

    ipoib_lock(port);
    while (removed < IPOIB_MAX_QUEUE_PAIRS && (endpoint = ipoib_endpoint_by_gid(adapter, gid, 0))) {
        ipoib_endpoint_drop(endpoint);
        removed++;
        ipoib_unlock(port);
        ipoib_lock(port);
    }
    /* ibat.sys may still hold a peer that has been evicted here. */
    if (adapter->registration)
        ipoib_provider(port)->RemoveEndpoint(adapter->registration, gid);
    ipoib_unlock(port);
    return removed ? IBAT_OK : IBAT_NOT_FOUND;
}

static LOCKED struct ipoib_endpoint *endpoint_by_mac(const IPOIB_ADAPTER *adapter,
                                                     const uint8_t *mac)
{
    return ipoib_endpoint_of(adapter, ipoib_binding_by_mac(adapter->port, mac));
}

static NOT_INLINED UNLOCKED IBAT_STATUS look_up_destination(IPOIB_ADAPTER *adapter,
                                                            const uint8_t *mac,
                                                            IPOIB_ENDPOINT *endpoint,
                                                            void **context)
{
    struct cache_answer answer = {.mac.value = cache_mac(mac) | CACHE_FOR_SENDING};
    struct ipoib_endpoint *found;

    *context = NULL;
    if (mac_equal(mac, broadcast_mac))
        return IpoibGroupToEndpoint(adapter, &IP_BROADCAST, endpoint);
    if (ipoib_mac_is_group(mac))
        return IBAT_INVALID;

    ipoib_lock(adapter->port);
    found = endpoint_by_mac(adapter, mac);
    if (found) {
        *endpoint = answer.endpoint.value = ipoib_endpoint_read(found, context);
        answer.context = (uintptr_t)*context;
        if (ipoib_endpoint_use(found))
            cache_add(found, &answer);
    }
    ipoib_unlock(adapter->port);
    return found ? IBAT_OK : IBAT_NOT_FOUND;
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibMacToContext(IPOIB_ADAPTER *adapter, const UINT8 *mac,
                                                 IPOIB_ENDPOINT *endpoint, void **endpointContext)
{
    struct cache_answer answer = {.mac.value = cache_mac(mac) | CACHE_FOR_SENDING};

    if (!cache_find(adapter, &answer, true))
        return look_up_destination(adapter, mac, endpoint, endpointContext);
    *endpoint = answer.endpoint.value;
    *endpointContext = (void *)answer.context; /* NOLINT(performance-no-int-to-ptr): it was one */
    return IBAT_OK;
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibMacToEndpoint(IPOIB_ADAPTER *adapter, const UINT8 *mac,
                                                  IPOIB_ENDPOINT *endpoint)
{
    void *context;

    return IpoibMacToContext(adapter, mac, endpoint, &context);
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibSetContext(IPOIB_ADAPTER *adapter, const UINT8 *mac,
                                               const IPOIB_ENDPOINT *endpoint,
                                               void *endpointContext)
{
    IBAT_STATUS status = IBAT_NOT_FOUND;
    struct ipoib_endpoint *found;

    if (!adapter->free_context || !endpointContext)
        return IBAT_INVALID;

    ipoib_lock(adapter->port);
    found = endpoint_by_mac(adapter, mac);
    if (found) {
        IPOIB_ENDPOINT now = ipoib_endpoint_read(found, NULL);

        if (bytes_equal(&now, endpoint, offsetof(IPOIB_ENDPOINT, Reserved)))
            status = ipoib_endpoint_set_context(found, endpointContext);
    }
    ipoib_unlock(adapter->port);
    return status;
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibGroupToEndpoint(IPOIB_ADAPTER *adapter, const IBAT_IP *group,
                                                    IPOIB_ENDPOINT *endpoint)
{
    bool up;

    if (!ip_is_v4(group) && !ip_is_multicast(group))
        return IBAT_INVALID;

    ipoib_lock(adapter->port);
    up = ipoib_carries_ipoib(adapter);
    if (up)
        *endpoint = (IPOIB_ENDPOINT){
            .Gid = gid_of_group(group, adapter->config.PKey, adapter->broadcast.Scope),
            .Qpn = IPOIB_GROUP_QPN,
            .Lid = ip_is_multicast(group) ? 0 : ipoib_broadcast_lid(adapter)};
    ipoib_unlock(adapter->port);
    return up ? IBAT_OK : IBAT_DROPPED;
}

/* A peer may send from any queue pair, so only ARP and neighbour discovery can change the one that
 * it receives on. A new LID is believed from any packet. */
static LOCKED IBAT_STATUS find_source(IPOIB_ADAPTER *adapter, const IPOIB_ENDPOINT *source,
                                      struct ipoib_endpoint **found)
{
    IPOIB_ENDPOINT peer = *source;
    IBAT_STATUS status;

    if (gid_is_zero(&source->Gid)) {
        struct ipoib_endpoint *holder = ipoib_endpoint_by_lid(adapter, source->Lid);

        if (!holder)
            return IBAT_NOT_FOUND;
        *found = ipoib_endpoint_by_gid(adapter, &holder->binding->gid, source->Qpn);
        holder->cached |= *found != holder; /* the answer ends if it loses the LID */
        return IBAT_OK;
    }
    *found = ipoib_endpoint_by_gid(adapter, &source->Gid, source->Qpn);
    if (*found) {
        if (!source->Lid || ipoib_endpoint_has_lid(*found, source->Lid))
            return IBAT_OK;
        peer.Qpn = (*found)->qpn;
        peer.Flags = (*found)->flags;
    }
    status = ipoib_endpoint_learn(adapter, &peer, NULL, found);
    if (status == IBAT_OK)
        (void)ipoib_endpoint_report(*found);
    return status;
}

static struct cache_answer key_of(const IPOIB_ENDPOINT *source)
{
    struct cache_answer key = {.endpoint.value = *source};

    /* Flags and Reserved end the last word. */
    key.endpoint.words[CACHE_SENDER_WORDS - 1] &= UINTPTR_MAX >> 16;
    return key;
}

static NOT_INLINED UNLOCKED IBAT_STATUS look_up_source(IPOIB_ADAPTER *adapter,
                                                       const IPOIB_ENDPOINT *source, uint8_t *mac)
{
    struct cache_answer answer = key_of(source);
    struct ipoib_endpoint *endpoint;
    IBAT_STATUS status;

    ipoib_lock(adapter->port);
    status = find_source(adapter, &answer.endpoint.value, &endpoint);
    if (status == IBAT_OK) {
        memcpy(mac, endpoint->binding->mac, IBAT_MAC_LEN);
        answer.mac.value = cache_mac(mac);
        if (ipoib_endpoint_use(endpoint))
            cache_add(endpoint, &answer);
    }
    ipoib_unlock(adapter->port);
    return status;
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibSourceToMac(IPOIB_ADAPTER *adapter,
                                                const IPOIB_ENDPOINT *source,
                                                UINT8 mac[IBAT_MAC_LEN])
{
    struct cache_answer answer = key_of(source);

    if (!cache_find(adapter, &answer, false))
        return look_up_source(adapter, source, mac);
    memcpy(mac, &answer.mac.value, IBAT_MAC_LEN);
    return IBAT_OK;
}
