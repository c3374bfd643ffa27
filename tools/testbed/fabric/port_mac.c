/* Stands apart from fabric.h, since the product's headers use some of the same names. */
#include "port_mac.h"

#include "base/guid_mac.h"

uint64_t port_mac(uint64_t guid)
{
    uint64_t bytes = __builtin_bswap64(guid), mac = 0;

    if (!mac_from_guid((const uint8_t *)&bytes, OUTER_BYTES, (uint8_t *)&mac))
        return 0;
    return __builtin_bswap64(mac) >> 16;
}
