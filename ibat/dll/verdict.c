#include "dll/verdict.h"
#include "dll/neighbours.h"

static IBAT_REASON believe(struct lookup *lookup, const IBAT_GID *gid, const uint8_t *mac,
                           IBAT_VIA via)
{
    lookup->answer.destination_gid = *gid;
    if (mac)
        memcpy(lookup->answer.destination_mac, mac, IBAT_MAC_LEN);
    lookup->refresh_neighbour = false;
    trace_pass(lookup, IBAT_STEP_ROUTE);
    lookup_found(lookup, via);
    return IBAT_REASON_NONE;
}

/* Whether the peer has spoken since this lookup began. */
static bool is_heard(struct inquiry *inquiry, const IBAT_LOOKUP *driver)
{
    if (!inquiry->has_looked)
        inquiry->first_serial = driver->ClaimSerial;
    inquiry->has_looked = true;
    return sighting_has_mac(&inquiry->told) ||
           (driver->ClaimSerial && driver->ClaimSerial != inquiry->first_serial);
}

static IBAT_REASON keep_waiting(struct lookup *lookup, bool mac_is_unknown)
{
    const struct sighting *sighting = &lookup->sighting;

    lookup->excuse = mac_is_unknown ? IBAT_REASON_PEER_HAS_NO_GID : IBAT_REASON_NO_ANSWER;
    lookup->inquiry.entry_is_useless = sighting_has_mac(sighting) || lookup->refresh_neighbour;
    lookup->inquiry.entry_is_static = sighting->state == SIGHTING_STATIC;
    if (mac_is_unknown) {
        memcpy(lookup->answer.destination_mac, sighting->mac, IBAT_MAC_LEN);
        if (lookup->tracer)
            lookup->tracer->trace.Via = sighting->via;
        trace_pass(lookup, IBAT_STEP_NEIGHBOUR);
    }
    return IBAT_REASON_NONE;
}

IBAT_REASON verdict_infiniband(struct lookup *lookup, const IBAT_LOOKUP *driver)
{
    const struct sighting *sighting = &lookup->sighting;
    bool has_gid = driver->Found & IBAT_FOUND_MAC, has_claim = driver->Found & IBAT_FOUND_CLAIM;
    bool heard = is_heard(&lookup->inquiry, driver);

    if (driver->Found & IBAT_FOUND_MAPPING)
        return believe(lookup, &driver->Gid, NULL, IBAT_VIA_MAPPING);
    if (lookup->stage == STAGE_MAPPING)
        return ip_equal(&lookup->answer.next_hop, &driver->Address) ? IBAT_REASON_NOT_MAPPED
                                                                    : IBAT_REASON_IP_GATEWAY;
    if (lookup->tracer && driver->Found & IBAT_FOUND_CONTESTED)
        lookup->tracer->trace.Contested = true;
    if (sighting->state == SIGHTING_MALFORMED)
        return IBAT_REASON_BAD_LINK_ADDRESS;

    /* An administrator has pinned the address, so whoever else answers for it is not the peer. */
    if (sighting->state == SIGHTING_STATIC) {
        if (has_gid)
            return believe(lookup, &driver->Gid, sighting->mac, sighting->via);
        keep_waiting(lookup, true);
        return heard ? IBAT_REASON_PEER_HAS_NO_GID : IBAT_REASON_NONE;
    }
    if (!heard && (lookup->refresh_neighbour || sighting->state == SIGHTING_SILENT))
        return keep_waiting(lookup, false);
    /* Whatever the stack has learnt passed the hooks first, so where they differ the claim is
     * newer. */
    if (has_claim && !(has_gid && mac_equal(driver->ClaimMac, sighting->mac)))
        return believe(lookup, &driver->ClaimGid, driver->ClaimMac, IBAT_VIA_DRIVER);
    if (has_gid)
        return believe(lookup, &driver->Gid, sighting->mac, sighting->via);
    return keep_waiting(lookup, sighting_has_mac(sighting));
}

IBAT_REASON verdict_roce(struct lookup *lookup)
{
    const struct sighting *sighting = &lookup->sighting;
    bool trusted = !lookup->refresh_neighbour || lookup->inquiry.refreshed ||
                   sighting->state == SIGHTING_STATIC;

    if (sighting->state == SIGHTING_MALFORMED)
        return IBAT_REASON_BAD_LINK_ADDRESS;
    if (trusted && sighting_has_mac(sighting))
        return believe(lookup, &lookup->answer.destination_gid, sighting->mac, sighting->via);
    return keep_waiting(lookup, false);
}
