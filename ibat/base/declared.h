/* Which port a declared InfiniBand interface is. Its miniport has made the interface's MAC from the
 * port's GUID, so the MAC finds the port in the fabric listings, and checks a GUID that was stated.
 */
#ifndef BASE_DECLARED_H
#define BASE_DECLARED_H

#include <stdlib.h>

#include <iba/ibat_lookup.h>

#include "base/guid_mac.h"
#include "base/saved.h"

/* NULL if no listing has it. */
static inline const struct listed_port *listed_with_guid(const struct saved *saved, uint64_t guid)
{
    return bsearch(&guid, saved_by_guid(saved), saved->listed_count, sizeof(struct listed_port),
                   compare_listed_guids);
}

/* Looks in one listing or, with 0, in all. Sets *found only if exactly one port has the MAC. */
static inline IBAT_REASON listed_with_mac(const struct saved *saved, uint16_t listing,
                                          const uint8_t *mac, const struct listed_port **found)
{
    const struct listed_port *first = saved_by_mac(saved), *end = first + saved->listed_count;
    const struct listed_port *port, *only = NULL;
    struct listed_port wanted;

    memcpy(wanted.mac, mac, IBAT_MAC_LEN);
    port = bsearch(&wanted, first, saved->listed_count, sizeof(wanted), compare_listed_macs);
    if (!port || bytes_are_zero(mac, IBAT_MAC_LEN))
        return IBAT_REASON_NOT_LISTED;
    while (port > first && mac_equal(port[-1].mac, mac))
        port--;
    for (; port < end && mac_equal(port->mac, mac); port++) {
        if (listing && port->listing != listing)
            continue;
        if (only)
            return IBAT_REASON_AMBIGUOUS_MAC;
        only = port;
    }
    if (only)
        *found = only;
    return only ? IBAT_REASON_NONE : IBAT_REASON_NOT_LISTED;
}

/* A listing knows the driver's GUID mask. An unlisted GUID fits only if no listed one does. */
static inline bool declared_guid_fits(const struct saved *saved, uint64_t guid, const uint8_t *mac)
{
    const struct listed_port *listed = listed_with_guid(saved, guid);
    uint8_t made[IBAT_MAC_LEN];

    if (listed)
        return mac_equal(listed->mac, mac);
    return mac_from_guid((const uint8_t *)&guid, OUTER_BYTES, made) && mac_equal(made, mac) &&
           listed_with_mac(saved, 0, mac, &listed) == IBAT_REASON_NOT_LISTED;
}

/* mac is the interface's at present. *own becomes the listed port, or NULL if the stated GUID is in
 * no listing. */
static inline IBAT_REASON declared_identify(const struct saved *saved,
                                            const struct saved_port *port, const uint8_t *mac,
                                            const struct listed_port **own)
{
    uint64_t guid = port->gid.unicast.interface_id;
    IBAT_REASON reason;

    if (guid) {
        *own = listed_with_guid(saved, guid);
        return (port->is_forced ? mac_equal(port->mac, mac) : declared_guid_fits(saved, guid, mac))
                   ? IBAT_REASON_NONE
                   : IBAT_REASON_WRONG_GUID;
    }
    *own = NULL;
    reason = listed_with_mac(saved, 0, mac, own);
    if (reason == IBAT_REASON_AMBIGUOUS_MAC)
        return IBAT_REASON_PORT_AMBIGUOUS;
    return reason ? IBAT_REASON_PORT_NOT_LISTED : IBAT_REASON_NONE;
}

/* The listing of the port's fabric, or 0 if that is unknown. A virtual port is in none, so it is
 * taken to be on the only fabric that there is. */
static inline uint16_t declared_listing(const struct saved *saved, const struct saved_port *port,
                                        const struct listed_port *own)
{
    const struct listed_port *listed = saved_by_guid(saved);

    if (own || !port->is_forced || !saved->listed_count)
        return own ? own->listing : 0;
    for (size_t i = 1; i < saved->listed_count; i++) {
        if (listed[i].listing != listed->listing)
            return 0;
    }
    return listed->listing;
}

/* The port's LID, or 0 if that is unknown. Nothing tells when a listing's LIDs go stale, so they
 * count only where they are stated to be static. */
static inline uint16_t declared_lid(const struct saved_port *port, const struct listed_port *own)
{
    if (!port->has_static_paths || !own || !own->lid)
        return port->lid;
    return own->shares_lid || (port->lid && port->lid != own->lid) ? 0 : own->lid;
}

#endif
