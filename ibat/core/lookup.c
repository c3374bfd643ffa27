/* What a client is told of a peer, and when the peer is solicited.
 *
 * On InfiniBand a claim holds for the confirm limit from when it was last heard. No timer watches
 * it: the lookup that finds it old has the peer solicited, so an idle peer costs nothing. */
#include "core/peers.h"

enum {
    SHARE_MS = 100,        /* lookups this close together share a solicitation */
    CONFIRM_GAP_MS = 1000, /* between confirmations of a peer that does not answer */
    CONFIRM_REPEATS = 2,   /* all three packets fit in a third of the shortest confirm limit */
    RETRY_MS = 10000,      /* a solicitation this soon after an unanswered one is a retry */
    SILENCE_MEMORY_MS = 60000
};

static bool solicits(const struct interface *interface)
{
    return interface_has(interface, IBAT_INTERFACE_SOLICITS);
}

static bool was_solicited_within(const struct neighbour *neighbour, uint32_t ms)
{
    return neighbour && neighbour->solicited && seam_now() - neighbour->solicited_at < ms;
}

static void mark_solicited(struct neighbour *neighbour)
{
    neighbour->solicited = true;
    neighbour->solicited_at = seam_now();
}

/* Returns NULL for a new address once the client has used up its budget for entries. */
static LOCKED struct neighbour *find_or_add(struct client *client,
                                            const struct interface *interface, const IBAT_IP *ip)
{
    struct neighbour *neighbour = lru_find(&neighbours, interface->id, ip);

    return neighbour || !budget_take(&client->entries, BUDGET_BURST, 1)
               ? neighbour
               : neighbour_add(interface, ip);
}

/* The milliseconds for which the claim still holds. */
static LOCKED uint32_t life_of(const struct neighbour *neighbour)
{
    uint64_t age = seam_uptime() - neighbour->heard_at;

    return !neighbour->withdrawn && age < core.settings.ConfirmLimitMs
               ? core.settings.ConfirmLimitMs - (uint32_t)age
               : 0;
}

static LOCKED bool is_due(uint32_t life)
{
    return life <= core.settings.ConfirmLimitMs / 3;
}

/* ---- Asking ---- */

/* Solicits the owner by unicast, and by broadcast if it stays silent. Returns false if a budget
 * forbids it. */
static LOCKED bool confirm(struct client *client, const struct interface *interface,
                           struct neighbour *neighbour, const IBAT_IP *source)
{
    struct solicitation solicitation = {.target = neighbour->entry.key.ip,
                                        .serial = neighbour->serial};

    if (!solicits(interface) || was_solicited_within(neighbour, CONFIRM_GAP_MS))
        return true;
    if (!source)
        source = local_address_nearest(interface, &solicitation.target);
    if (!source)
        return true;
    solicitation.source = *source;
    if (!was_solicited_within(neighbour, RETRY_MS)) {
        memcpy(solicitation.mac, neighbour->owner, IBAT_MAC_LEN);
        solicitation.repeats = CONFIRM_REPEATS;
    }
    if (!solicit_to_confirm(client, interface, &solicitation))
        return false;
    mark_solicited(neighbour);
    return true;
}

/* Peers learn the source from the packet, so a client must not be able to invent one. */
static LOCKED bool has_own_source(const struct interface *interface, const IBAT_LOOKUP *lookup)
{
    return ip_is_v4(&lookup->Source) == ip_is_v4(&lookup->Address) &&
           local_address_is_on(interface, &lookup->Source, 0);
}

/* Returns the bits for Found. */
static LOCKED uint32_t solicit(struct requester requester, const struct interface *interface,
                               const IBAT_LOOKUP *lookup)
{
    struct neighbour *neighbour = lru_find(&neighbours, interface->id, &lookup->Address);
    struct solicitation solicitation = {lookup->Source, lookup->Address,
                                        .serial = lookup->ClaimSerial};
    bool is_retry = lookup->Flags & IBAT_LOOKUP_RETRY || was_solicited_within(neighbour, RETRY_MS);

    if (was_solicited_within(neighbour, SHARE_MS))
        return IBAT_FOUND_SOLICITED;
    if (!has_own_source(interface, lookup))
        return 0;
    /* A peer that has only been idle is most likely where it was, so unicast goes first. */
    if (neighbour && neighbour->serial && !neighbour->solicited && !is_retry &&
        lookup->Flags & IBAT_LOOKUP_CONFIRM && lookup->Found & IBAT_FOUND_STALE &&
        interface_has(interface, IBAT_INTERFACE_CONFIRMS) &&
        endpoint_by_mac(interface, neighbour->owner)) {
        memcpy(solicitation.mac, neighbour->owner, IBAT_MAC_LEN);
        solicitation.repeats = 1;
    }
    if (!solicit_to_resolve(requester, interface, &solicitation, is_retry))
        return IBAT_FOUND_THROTTLED;
    if (!neighbour)
        neighbour = neighbour_add(interface, &lookup->Address);
    if (neighbour) {
        mark_solicited(neighbour);
        neighbour->duplicated = false; /* the replies will show whether it still is */
    }
    return IBAT_FOUND_SOLICITED;
}

/* For an adapter that cannot solicit, where the client has the IP stack do so. Noting that lets the
 * client wait for the reply here, or withdraw the claim if none comes. */
static LOCKED void note_solicitation(struct client *client, const struct interface *interface,
                                     const IBAT_IP *ip)
{
    struct neighbour *neighbour = find_or_add(client, interface, ip);

    if (neighbour)
        mark_solicited(neighbour);
}

/* Ends the claim of a peer that was solicited and stayed silent. The change costs every process
 * some work, so this returns false if the budget is used up. */
static LOCKED bool withdraw(struct client *client, const struct interface *interface,
                            struct neighbour *neighbour)
{
    if (!neighbour || !neighbour->solicited)
        return true;
    /* On RoCE, clients have answers from the IP stack that no claim stands behind. */
    if (interface_is_infiniband(interface) && (!neighbour->serial || neighbour->withdrawn))
        return true;
    if (!budget_take(&client->entries, BUDGET_BURST, 1))
        return false;
    neighbour->withdrawn = true;
    neighbour->solicited = interface_is_infiniband(interface);
    change_record(IBAT_CHANGE_NEIGHBOUR, interface, &neighbour->entry.key);
    return true;
}

/* ---- Answering ---- */

/* The client has this MAC from the IP stack, and will cache it for the address. So the address gets
 * an entry, whose first claim is reported as a move. If none can be made, the age limit applies. */
static LOCKED void answer_mac(struct client *client, const struct interface *interface,
                              IBAT_LOOKUP *lookup)
{
    struct endpoint *endpoint = endpoint_by_mac(interface, lookup->Mac);
    struct neighbour *neighbour;

    if (!endpoint)
        return;
    lru_mark_cached(&endpoints, &endpoint->entry);
    lookup->Gid = endpoint->gid;
    lookup->Found |= IBAT_FOUND_MAC;
    neighbour = find_or_add(client, interface, &lookup->Address);
    if (neighbour)
        lru_mark_cached(&neighbours, &neighbour->entry);
}

static LOCKED void answer_claim(struct neighbour *neighbour, IBAT_LOOKUP *lookup)
{
    lru_mark_cached(&neighbours, &neighbour->entry);
    memcpy(lookup->ClaimMac, neighbour->owner, IBAT_MAC_LEN);
    lookup->Found |= IBAT_FOUND_CLAIM;
    if (neighbour_has_rival(neighbour))
        lookup->Found |= IBAT_FOUND_CONTESTED | (neighbour->duplicated ? IBAT_FOUND_DUPLICATE : 0);
}

static LOCKED void answer_infiniband(const struct interface *interface, struct neighbour *neighbour,
                                     IBAT_LOOKUP *lookup)
{
    struct endpoint *endpoint = endpoint_by_mac(interface, neighbour->owner);

    if (!endpoint)
        return;
    /* With no SA to ask, only the peer can tell its LID under a new subnet manager. */
    if (interface_has(interface, IBAT_INTERFACE_ASKS_SA) || !solicits(interface) ||
        !endpoint_lid_is_outdated(interface, &endpoint->gid))
        lookup->LifeMs = life_of(neighbour);
    if (!lookup->LifeMs)
        return;
    lru_mark_cached(&endpoints, &endpoint->entry);
    lookup->ClaimGid = endpoint->gid;
    answer_claim(neighbour, lookup);
}

static LOCKED void answer(const struct interface *interface, struct neighbour *neighbour,
                          IBAT_LOOKUP *lookup)
{
    bool is_claimed = neighbour && neighbour->serial && !neighbour->withdrawn;

    lookup->ClaimSerial = neighbour ? neighbour->serial : 0;
    if (is_claimed && interface_is_infiniband(interface))
        answer_infiniband(interface, neighbour, lookup);
    else if (is_claimed)
        answer_claim(neighbour, lookup);
    if (interface_is_infiniband(interface) && !lookup->LifeMs)
        lookup->Found |= IBAT_FOUND_STALE;
}

static LOCKED void answer_former(const struct interface *interface,
                                 const struct neighbour *neighbour, IBAT_LOOKUP *lookup)
{
    const struct endpoint *endpoint;

    memset(lookup->Mac, 0, IBAT_MAC_LEN);
    if (neighbour)
        memcpy(lookup->Mac, lookup->Found & IBAT_FOUND_CLAIM ? neighbour->rival : neighbour->owner,
               IBAT_MAC_LEN);
    endpoint = endpoint_by_mac(interface, lookup->Mac);
    lookup->Gid = endpoint ? endpoint->gid : (IBAT_GID){{0}};
}

void lookup_peer(struct requester requester, IBAT_LOOKUP *lookup)
{
    const struct interface *interface = interface_find(lookup->InterfaceId);
    const IBAT_IP *ip = &lookup->Address;
    struct neighbour *neighbour;

    memset(lookup->ClaimMac, 0, sizeof(*lookup) - offsetof(IBAT_LOOKUP, ClaimMac));
    core.statistics.Lookups++;
    if (!interface || !interface_is_active(interface))
        return;
    lookup->Found = IBAT_FOUND_INTERFACE;
    if (!ip_is_unicast(ip))
        return;
    if (lookup->Flags & IBAT_LOOKUP_MAC)
        answer_mac(requester.client, interface, lookup);
    neighbour = lru_find(&neighbours, interface->id, ip);
    if (lookup->Flags & IBAT_LOOKUP_WITHDRAW && !withdraw(requester.client, interface, neighbour))
        lookup->Found |= IBAT_FOUND_THROTTLED;
    answer(interface, neighbour, lookup);
    if (lookup->Flags & IBAT_LOOKUP_FORMER)
        answer_former(interface, neighbour, lookup);

    if (lookup->Flags & IBAT_LOOKUP_SOLICIT) {
        if (solicits(interface))
            lookup->Found |= solicit(requester, interface, lookup);
        else
            note_solicitation(requester.client, interface, ip);
        neighbour = lru_find(&neighbours, interface->id, ip);
    } else if (lookup->Flags & IBAT_LOOKUP_CONFIRM && lookup->LifeMs && is_due(lookup->LifeMs) &&
               !confirm(requester.client, interface, neighbour,
                        has_own_source(interface, lookup) ? &lookup->Source : NULL)) {
        lookup->Found |= IBAT_FOUND_THROTTLED;
    }
    if (neighbour && (lookup->Flags & IBAT_LOOKUP_SOLICIT || !(lookup->Found & IBAT_FOUND_CLAIM)))
        neighbour->waiting_slots |= answer_slot_bit(requester.client);
}

bool lookup_mac(struct client *client, const struct interface *interface, const uint8_t *mac,
                IBAT_GID *gid)
{
    struct endpoint *endpoint = endpoint_by_mac(interface, mac);
    struct neighbour *neighbour;

    if (!endpoint)
        return false;
    neighbour = lru_find(&neighbours, interface->id, &endpoint->address);
    if (neighbour && mac_equal(neighbour->owner, mac) && solicits(interface)) {
        uint32_t life = life_of(neighbour);

        if (!was_solicited_within(neighbour, (CONFIRM_REPEATS + 1) * SOLICIT_REPEAT_MS))
            neighbour->unanswered = was_solicited_within(neighbour, SILENCE_MEMORY_MS);
        if (is_due(life) || endpoint_lid_is_outdated(interface, &endpoint->gid))
            confirm(client, interface, neighbour, NULL);
        if (!life && neighbour->unanswered)
            return false;
    }
    lru_mark_cached(&endpoints, &endpoint->entry);
    *gid = endpoint->gid;
    return true;
}
