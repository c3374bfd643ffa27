/* The same notation for Winsock's addresses. */
#ifndef COMMON_SOCKADDR_H
#define COMMON_SOCKADDR_H

#include <stdio.h>

#include <iba/ibat.h>

#include "common/notation.h"

static inline SOCKADDR_INET sockaddr_from_ip(const IBAT_IP *ip, uint32_t scope)
{
    SOCKADDR_INET address;

    memset(&address, 0, sizeof(address));
    address.si_family = ip_is_v4(ip) ? AF_INET : AF_INET6;
    if (ip_is_v4(ip)) {
        memcpy(&address.Ipv4.sin_addr, ip->Bytes + IP_V4_OFFSET, sizeof(IN_ADDR));
    } else {
        memcpy(&address.Ipv6.sin6_addr, ip, sizeof(IN6_ADDR));
        address.Ipv6.sin6_scope_id = scope;
    }
    return address;
}

/* address is a sockaddr of either family. */
static inline IBAT_IP sockaddr_ip(const void *address)
{
    if (((const SOCKADDR *)address)->sa_family == AF_INET)
        return ip_from_v4(&((const SOCKADDR_IN *)address)->sin_addr);
    return ip_from_v6(&((const SOCKADDR_IN6 *)address)->sin6_addr);
}

/* Numeric addresses only. */
static inline bool sockaddr_parse(const char *text, SOCKADDR_INET *address)
{
    IBAT_ADDRESS parsed;

    if (!scoped_ip_parse(text, &parsed))
        return false;
    *address = sockaddr_from_ip(&parsed.Ip, parsed.ScopeId);
    return true;
}

static inline struct notation sockaddr_text(const SOCKADDR_INET *address)
{
    IBAT_IP ip = sockaddr_ip(address);
    struct notation out = ip_text(&ip);
    size_t used = strlen(out.text);

    if (address->si_family == AF_INET6 && address->Ipv6.sin6_scope_id)
        snprintf(out.text + used, sizeof(out.text) - used, "%%%lu", address->Ipv6.sin6_scope_id);
    return out;
}

#endif
