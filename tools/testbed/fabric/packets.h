/* ARP, neighbour discovery and echo as a peer speaks them: on Ethernet, or on IPoIB by RFC 4391.
 * Nothing is shared with the hooks, so that a mistake there cannot be matched by one here. */
#ifndef FABRIC_PACKETS_H
#define FABRIC_PACKETS_H

#include "file/values.h"

enum {
    ETHERNET_ADDRESS = 6,
    IPOIB_ADDRESS = 20,
    MAX_PACKET = 9216 /* on Ethernet; on InfiniBand, what fits a slot of the ring in wire.c */
};

#define ALL_NODES ((struct ip){{0xff, 0x02, [15] = 1}})

struct link_address {
    size_t size;
    uint8_t bytes[IPOIB_ADDRESS];
};

struct packet {
    uint16_t ethertype;
    uint16_t length;
    uint8_t bytes[MAX_PACKET];
};

struct question {
    bool is_echo; /* else it asks for a link address */
    struct ip sender, target;
    const uint8_t *sender_address; /* NULL if the packet has none */
    const uint8_t *packet;
    size_t length;
};

/* Returns false unless this is a well-formed request, on a link with addresses of that size. */
bool packet_read_question(uint16_t ethertype, const uint8_t *packet, size_t length,
                          size_t address_size, struct question *question);
void packet_write_answer(const struct question *question, const struct link_address *own,
                         struct packet *answer);
/* Where neighbour discovery or ARP asks for an address. */
struct ip packet_group_to_ask(const struct ip *target);
void packet_write_request(const struct ip *source, const struct link_address *own,
                          const struct ip *target, struct packet *request);
/* Whether it is IGMP, or MLD, which alone has a hop-by-hop header. */
bool packet_is_report(uint16_t ethertype, const uint8_t *packet, size_t length);
/* A gratuitous ARP request, or an unsolicited advertisement to all nodes. */
void packet_write_announcement(const struct ip *ip, const struct link_address *own,
                               struct packet *announcement);

#endif
