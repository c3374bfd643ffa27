/* Big-endian fields at any alignment, and the IPoIB link address (RFC 4391, section 9.1.1). */
#ifndef IPOIB_WIRE_H
#define IPOIB_WIRE_H

#include <stdint.h>
#include <string.h>

#include <iba/ipoib_hooks.h>

enum {
    LINK_ADDRESS_SIZE = 20
};

static inline uint16_t wire_get16(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

static inline uint32_t wire_get32(const uint8_t *at)
{
    return (uint32_t)wire_get16(at) << 16 | wire_get16(at + 2);
}

static inline void wire_put16(uint8_t *at, uint16_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static inline void wire_put32(uint8_t *at, uint32_t value)
{
    wire_put16(at, (uint16_t)(value >> 16));
    wire_put16(at + 2, (uint16_t)value);
}

static inline IPOIB_ENDPOINT wire_get_link_address(const uint8_t *at, uint16_t lid)
{
    IPOIB_ENDPOINT endpoint = {.Qpn = wire_get32(at) & 0xffffff, .Lid = lid, .Flags = at[0]};

    memcpy(&endpoint.Gid, at + 4, sizeof(endpoint.Gid));
    return endpoint;
}

static inline void wire_put_link_address(uint8_t *at, const IPOIB_ENDPOINT *endpoint)
{
    wire_put32(at, (uint32_t)endpoint->Flags << 24 | endpoint->Qpn);
    memcpy(at + 4, &endpoint->Gid, sizeof(endpoint->Gid));
}

#endif
