/* Addresses and numbers as people write them.
 *
 * Windows's own calls will not do: Server 2003 has no inet_pton, WSAStringToAddress takes "192.0.2"
 * for an address, and inet_ntop prints some GIDs as ISATAP addresses. */
#ifndef COMMON_NOTATION_H
#define COMMON_NOTATION_H

#include "base/address.h"

/* Returned by value, so that a call can stand in an argument list: puts(gid_text(gid).text). */
struct notation {
    char text[64];
};

/* Each of these takes all of the text or fails, and then leaves its output alone. */
bool number_parse(const char *text, uint64_t most, uint64_t *number); /* decimal, or 0x and hex */
bool ip_parse(const char *text, IBAT_IP *ip);
bool scoped_ip_parse(const char *text, IBAT_ADDRESS *address); /* also fe80::1%7 */
bool gid_parse(const char *text, IBAT_GID *gid);
/* 16 hex digits; 0x and colons are optional, and without colons so are leading zeros. */
bool guid_parse(const char *text, uint64_t *guid);
/* The 20 bytes that Linux shows as an IPoIB interface's link address. They end with its GID. */
bool ipoib_address_parse(const char *text, IBAT_GID *gid);
/* fe80::, fe80::/64, fe80:0000:0000:0000, 0xfe80000000000000, or a whole GID. */
bool prefix_parse(const char *text, IBAT_GID *gid);
/* A number, or hex digits with a letter among them, perhaps after partitions.conf's "Name=". In
 * host order. It is ambiguous if it was read as decimal and could as well be hexadecimal. */
bool pkey_parse(const char *text, uint16_t *pkey, bool *is_ambiguous);

struct notation ip_text(const IBAT_IP *ip);
struct notation gid_text(const void *gid); /* an IBAT_GID or an IN6_ADDR, as POSIX's inet_ntop */
struct notation gid_full_text(const void *gid);
struct notation guid_text(uint64_t guid);
struct notation mac_text(const uint8_t *mac);

#endif
