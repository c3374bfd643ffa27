/* The addressing rules that ibat.dll and the driver's QUERY_PATH both follow. */
#ifndef BASE_ADDRESSING_H
#define BASE_ADDRESSING_H

#include <iba/ibat_device.h>
#include <iba/ibat_lookup.h>

#include "base/address.h"

/* ---- The two ends ---- */

/* A scope is the interface index that a link-local address came with, or 0. */
static inline IBAT_REASON pair_check(const IBAT_IP *source, uint32_t source_scope,
                                     const IBAT_IP *destination, uint32_t destination_scope)
{
    if (ip_is_v4(source) != ip_is_v4(destination))
        return IBAT_REASON_MIXED_FAMILIES;
    if (source_scope && destination_scope && source_scope != destination_scope)
        return IBAT_REASON_BAD_SCOPE;
    return ip_is_wildcard(destination) ? IBAT_REASON_NO_DESTINATION : IBAT_REASON_NONE;
}

/* A loopback address on one side stands for the address on the other. Returns true if neither side
 * names an address, which leaves the choice of interface to the caller. */
static inline bool pair_apply_loopback(IBAT_IP *source, IBAT_IP *destination)
{
    if (ip_is_loopback(destination) && (ip_is_loopback(source) || ip_is_wildcard(source)))
        return true;
    if (ip_is_loopback(destination))
        *destination = *source;
    else if (ip_is_loopback(source))
        *source = *destination;
    return false;
}

enum destination {
    DESTINATION_OWN_INTERFACE,
    DESTINATION_OTHER_INTERFACE, /* of this host */
    DESTINATION_GROUP,
    DESTINATION_PEER
};

/* A link-local address that another interface of this host has may be a peer's on this link. */
static inline enum destination destination_classify(const IBAT_IP *ip, bool on_source_interface,
                                                    bool on_any_interface)
{
    if (on_source_interface || ip_is_loopback(ip))
        return DESTINATION_OWN_INTERFACE;
    if (on_any_interface && !ip_is_link_local(ip))
        return DESTINATION_OTHER_INTERFACE;
    return ip_is_unicast(ip) ? DESTINATION_PEER : DESTINATION_GROUP;
}

/* ---- Interfaces ---- */

static inline bool state_is_active(const IBAT_INTERFACE_STATE *state)
{
    return state->Up && state->PKeyIndex != IBAT_NO_INDEX;
}

/* Whether a source reaches the port of another interface of this host, by way of that interface.
 * On InfiniBand the destination may be any address of that port. Every port is in the default
 * partition, and two limited members cannot talk. */
static inline bool loopback_crosses(const IBAT_INTERFACE_IDENTITY *source,
                                    const IBAT_INTERFACE_STATE *source_state,
                                    const IBAT_INTERFACE_IDENTITY *other,
                                    const IBAT_INTERFACE_STATE *other_state)
{
    if (source->LinkLayer != other->LinkLayer)
        return false;
    if (source->LinkLayer == IBAT_LINK_ROCE)
        return source->Vlan == other->Vlan;
    return source->PortGuid == other->PortGuid || source_state->PKey == UINT16_MAX ||
           (source->Partition && source->Partition == other->Partition &&
            swap16(source_state->PKey | other_state->PKey) & PKEY_FULL_MEMBER);
}

/* Whether a source on that link layer can reach this interface of the same host. */
static inline bool loopback_reaches(uint8_t link_layer, const IBAT_INTERFACE_IDENTITY *identity,
                                    const IBAT_INTERFACE_STATE *state)
{
    return state_is_active(state) && identity->LinkLayer == link_layer;
}

static inline IBAT_PORT_RECORD port_record_of(const IBAT_INTERFACE_IDENTITY *identity,
                                              const IBAT_INTERFACE_STATE *state)
{
    return (IBAT_PORT_RECORD){.CaGuid = identity->CaGuid,
                              .PortGuid = identity->PortGuid,
                              .PKey = state->PKey,
                              .PortNum = identity->PortNum};
}

#endif
