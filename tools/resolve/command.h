/* ibat_resolve's command line. */
#ifndef RESOLVE_COMMAND_H
#define RESOLVE_COMMAND_H

#include "common/sockaddr.h"

enum {
    EXIT_UNRESOLVED = 1,
    EXIT_USAGE = 2,
    EXIT_NO_DRIVER = 3,
    MOST_THREADS = MAXIMUM_WAIT_OBJECTS
};

struct command {
    SOCKADDR_INET source, destination;
    uint64_t count, threads, peers;
    bool compare;
};

/* Exits after --help, --version or a mistake. */
struct command command_parse(int argc, char **argv);

/* The address so many after this one. */
static inline SOCKADDR_INET address_plus(SOCKADDR_INET address, uint32_t offset)
{
    uint8_t *last = address.si_family == AF_INET ? (uint8_t *)&address.Ipv4.sin_addr
                                                 : address.Ipv6.sin6_addr.s6_addr + IP_V4_OFFSET;
    uint32_t value;

    memcpy(&value, last, sizeof(value));
    value = swap32(swap32(value) + offset);
    memcpy(last, &value, sizeof(value));
    return address;
}

#endif
