/* Who has each IP address. peers.h says what a claim, an owner, a rival and a challenge are. */
#include "core/peers.h"

/* ARP has no sequence numbers, so a reply from somebody new may be a failover, or the old owner's
 * answer to a request from before one. The link is asked, and the rival wins only if it answers
 * again while the owner stays silent. */
enum {
    LONGEST_DELAY_MS = 10000, /* after this much silence from the owner, a reply cannot be late */
    ANNOUNCEMENT_GUARD_MS = 2000, /* no reply beats an announcement this young */
    OWNER_GRACE_MS = 100,
    CHALLENGE_GAP_MS = 1000, /* so that two hosts with one address do not flood the link */
    CHALLENGE_LIFE_MS = 3000,
    RIVAL_MEMORY_MS = 60000
};

struct lru neighbours;

static GUARDED uint32_t claims_heard;

static LOCKED void forget(struct entry *entry)
{
    const struct interface *interface = interface_find(entry->interface_id);

    if (interface)
        waiter_wake(&entry->key, &CONTAINER_OF(entry, struct neighbour, entry)->waiting_slots);
    /* Clients must drop the address: with no entry, its next move would pass for a new peer. */
    if (interface && entry->is_cached)
        change_record(IBAT_CHANGE_NEIGHBOUR, interface, &entry->key);
}

void neighbour_start(void)
{
    claims_heard = 0;
    lru_init(&neighbours, sizeof(struct neighbour), forget);
}

struct neighbour *neighbour_add(const struct interface *interface, const IBAT_IP *ip)
{
    struct neighbour *neighbour = lru_add(&neighbours, interface->id, ip);

    if (neighbour)
        neighbour->challenged_at = seam_now() - RIVAL_MEMORY_MS;
    return neighbour;
}

void neighbour_remove(const struct interface *interface, const IBAT_IP *ip)
{
    struct neighbour *neighbour = lru_find(&neighbours, interface->id, ip);

    if (!neighbour)
        return;
    /* Clients may have the MAC from the IP stack instead, so the removal is always reported. */
    lru_mark_cached(&neighbours, &neighbour->entry);
    lru_remove(&neighbours, &neighbour->entry);
}

static LOCKED void challenge(const struct interface *interface, struct neighbour *neighbour,
                             uint32_t now)
{
    /* Where the adapter cannot ask, the IP stack's own retries put the question to both. */
    neighbour->challenged = !interface_has(interface, IBAT_INTERFACE_SOLICITS) ||
                            solicit_twice(interface, &neighbour->entry.key.ip);
    neighbour->challenged_at = now;
}

static LOCKED bool rival_wins(const struct interface *interface, struct neighbour *neighbour,
                              const uint8_t *mac, uint32_t now)
{
    uint32_t waited = now - neighbour->challenged_at;
    bool guarded = neighbour->announced && now - neighbour->moved_at < ANNOUNCEMENT_GUARD_MS;
    bool answers_again =
        mac_equal(neighbour->rival, mac) && waited >= OWNER_GRACE_MS && waited < CHALLENGE_LIFE_MS;

    if (seam_uptime() - neighbour->heard_at >= LONGEST_DELAY_MS ||
        (answers_again && neighbour->challenged && !guarded))
        return true;
    neighbour->duplicated |= answers_again &&
                             (uint32_t)neighbour->heard_at - neighbour->challenged_at <= waited &&
                             !neighbour->challenged;
    if (waited >= CHALLENGE_GAP_MS) {
        memcpy(neighbour->rival, mac, IBAT_MAC_LEN);
        challenge(interface, neighbour, now);
    }
    return false;
}

static LOCKED void change_owner(const struct interface *interface, struct neighbour *neighbour,
                                const uint8_t *mac, IBAT_CLAIM how, uint32_t now)
{
    /* The previous owner may have taken the address back, or its announcement may just be late. */
    bool may_be_late = how == IBAT_CLAIM_UNASKED && mac_equal(neighbour->rival, mac) &&
                       now - neighbour->moved_at < LONGEST_DELAY_MS;

    if (neighbour->serial || neighbour->entry.is_cached)
        change_record(IBAT_CHANGE_NEIGHBOUR, interface, &neighbour->entry.key);
    memcpy(neighbour->rival, neighbour->owner, IBAT_MAC_LEN);
    memcpy(neighbour->owner, mac, IBAT_MAC_LEN);
    neighbour->moved_at = now;
    neighbour->announced = how == IBAT_CLAIM_UNASKED && !may_be_late;
    neighbour->challenged = neighbour->duplicated = false;
    if (may_be_late)
        challenge(interface, neighbour, now);
}

static LOCKED void hear_owner(const struct interface *interface, struct neighbour *neighbour)
{
    struct endpoint *endpoint = endpoint_by_mac(interface, neighbour->owner);

    if (endpoint)
        endpoint->address = neighbour->entry.key.ip;
    claims_heard = claims_heard % UINT32_MAX + 1;
    neighbour->serial = claims_heard;
    neighbour->heard_at = seam_uptime();
    neighbour->solicited = neighbour->unanswered = neighbour->withdrawn = false;
    lru_mark_heard(&neighbours, &neighbour->entry);
    waiter_wake(&neighbour->entry.key, &neighbour->waiting_slots);
}

enum core_status neighbour_claim(const struct interface *interface, const IBAT_IP *ip,
                                 const uint8_t *mac, IBAT_CLAIM how)
{
    uint32_t now = seam_now();
    struct neighbour *neighbour;

    if (!ip_is_unicast(ip) || bytes_are_zero(mac, IBAT_MAC_LEN))
        return CORE_INVALID;
    neighbour = lru_find(&neighbours, interface->id, ip);
    if (!neighbour)
        neighbour = neighbour_add(interface, ip);
    if (!neighbour)
        return CORE_NO_MEMORY;
    if (mac_equal(neighbour->owner, mac)) {
        neighbour->challenged = false;
    } else if (how == IBAT_CLAIM_UNASKED || !neighbour->serial ||
               rival_wins(interface, neighbour, mac, now)) {
        change_owner(interface, neighbour, mac, how, now);
    } else {
        core.statistics.LateReplies++;
        return CORE_DENIED;
    }
    hear_owner(interface, neighbour);
    return CORE_OK;
}

bool neighbour_has_rival(const struct neighbour *neighbour)
{
    uint32_t now = seam_now();

    return !bytes_are_zero(neighbour->rival, IBAT_MAC_LEN) &&
           time_sooner(now - neighbour->moved_at, now - neighbour->challenged_at) < RIVAL_MEMORY_MS;
}

bool neighbour_is_unheard(uint32_t interface_id, const IBAT_IP *target, uint32_t serial)
{
    const struct neighbour *neighbour = lru_find(&neighbours, interface_id, target);

    return !neighbour || !neighbour->serial || neighbour->serial == serial;
}

bool neighbour_describe(const struct entry *entry, void *ibat_neighbour)
{
    const struct neighbour *neighbour = CONTAINER_OF(entry, struct neighbour, entry);
    const struct interface *interface = interface_find(entry->interface_id);
    const struct endpoint *endpoint;
    IBAT_NEIGHBOUR *row = ibat_neighbour;
    uint64_t age = seam_uptime() - neighbour->heard_at;

    if (!interface || !neighbour->serial || neighbour->withdrawn)
        return false;
    *row = (IBAT_NEIGHBOUR){.Address = entry->key.ip,
                            .InterfaceId = interface->id,
                            .AgeMs = age < UINT32_MAX ? (uint32_t)age : UINT32_MAX};
    memcpy(row->Mac, neighbour->owner, IBAT_MAC_LEN);
    endpoint = endpoint_by_mac(interface, neighbour->owner);
    if (endpoint) {
        row->Gid = endpoint->gid;
        row->Lid = endpoint_lid(interface, &endpoint->gid);
    }
    endpoint = neighbour_has_rival(neighbour) ? endpoint_by_mac(interface, neighbour->rival) : NULL;
    if (endpoint)
        row->RivalGid = endpoint->gid;
    return true;
}
