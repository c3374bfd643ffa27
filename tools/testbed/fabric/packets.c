#include "packets.h"

#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/icmp6.h>
#include <string.h>

enum {
    ARP_HEADER = 8,
    IPV4_HEADER = 20,
    FRAGMENT_BITS = 0x3fff, /* "more fragments" and the offset */
    IPV6_HEADER = 40,
    ECHO_HEADER = 8,
    ICMP_ECHO = 8,
    ICMP_ECHOREPLY = 0,
    ND_HEADER = 24, /* the target is its last 16 bytes */
    ND_HOP_LIMIT = 255,
    ND_SOLICITED = 0x40,
    ND_OVERRIDE = 0x20
};

static uint16_t checksum(uint32_t sum, const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        sum += i % 2 ? bytes[i] : bytes[i] << 8;
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)~sum;
}

/* The two addresses end the header, so they and the message are summed as one run. */
static uint16_t icmpv6_checksum(const uint8_t *packet, size_t length)
{
    return checksum((uint32_t)length - IPV6_HEADER + IPPROTO_ICMPV6, packet + 8, length - 8);
}

static uint16_t hardware_type(size_t address_size)
{
    return address_size == IPOIB_ADDRESS ? ARPHRD_INFINIBAND : ARPHRD_ETHER;
}

/* The address ends the option: on IPoIB, two bytes of padding come before it. */
static size_t option_size(size_t address_size)
{
    return (2 + address_size + 7) / 8 * 8;
}

static bool read_arp(const uint8_t *packet, size_t size, struct question *question)
{
    if (question->length < ARP_HEADER + 2 * (size + 4) ||
        load_be(packet, 2) != hardware_type(size) || load_be(packet + 2, 2) != ETHERTYPE_IP ||
        packet[4] != size || packet[5] != 4 || load_be(packet + 6, 2) != ARPOP_REQUEST)
        return false;
    question->sender_address = packet + ARP_HEADER;
    question->sender = ip_from_v4(packet + ARP_HEADER + size);
    question->target = ip_from_v4(packet + ARP_HEADER + 2 * size + 4);
    return true;
}

static bool read_ipv4(const uint8_t *packet, struct question *question)
{
    if (question->length < IPV4_HEADER + ECHO_HEADER || packet[0] != 0x45 ||
        load_be(packet + 6, 2) & FRAGMENT_BITS || packet[9] != IPPROTO_ICMP ||
        packet[IPV4_HEADER] != ICMP_ECHO)
        return false;
    question->is_echo = true;
    question->sender = ip_from_v4(packet + 12);
    question->target = ip_from_v4(packet + 16);
    return true;
}

static bool read_options(const uint8_t *option, const uint8_t *end, size_t size,
                         struct question *question)
{
    for (; end - option >= 8; option += 8 * option[1]) {
        if (!option[1] || end - option < 8 * option[1])
            return false;
        if (option[0] != ND_OPT_SOURCE_LINKADDR)
            continue;
        if (8U * option[1] != option_size(size))
            return false;
        question->sender_address = option + option_size(size) - size;
    }
    return option == end;
}

static bool read_ipv6(const uint8_t *packet, size_t size, struct question *question)
{
    const uint8_t *message = packet + IPV6_HEADER;
    size_t length = question->length;

    if (length < IPV6_HEADER + ECHO_HEADER || packet[6] != IPPROTO_ICMPV6 ||
        load_be(packet + 4, 2) != length - IPV6_HEADER)
        return false;
    memcpy(question->sender.bytes, packet + 8, 16);
    memcpy(question->target.bytes, packet + 24, 16);
    /* Linux may leave an echo's checksum for the hardware to finish, but never a solicitation's. */
    question->is_echo = message[0] == ICMP6_ECHO_REQUEST;
    if (question->is_echo)
        return true;
    if (message[0] != ND_NEIGHBOR_SOLICIT || length < IPV6_HEADER + ND_HEADER ||
        packet[7] != ND_HOP_LIMIT || icmpv6_checksum(packet, length))
        return false;
    memcpy(question->target.bytes, message + 8, 16);
    return read_options(message + ND_HEADER, packet + length, size, question);
}

bool packet_read_question(uint16_t ethertype, const uint8_t *packet, size_t length,
                          size_t address_size, struct question *question)
{
    *question = (struct question){.packet = packet, .length = length};
    if (length > MAX_PACKET)
        return false;
    if (ethertype == ETHERTYPE_ARP)
        return read_arp(packet, address_size, question);
    if (ethertype == ETHERTYPE_IP)
        return read_ipv4(packet, question);
    return ethertype == ETHERTYPE_IPV6 && read_ipv6(packet, address_size, question);
}

/* With no address to answer to, it is a request. */
static void write_arp(const struct ip *from, const struct link_address *own, const struct ip *to,
                      const uint8_t *to_address, struct packet *packet)
{
    uint8_t *sender = packet->bytes + ARP_HEADER, *target = sender + own->size + 4;

    *packet = (struct packet){ETHERTYPE_ARP, (uint16_t)(ARP_HEADER + 2 * (own->size + 4)), {0}};
    store_be(packet->bytes, 2, hardware_type(own->size));
    store_be(packet->bytes + 2, 2, ETHERTYPE_IP);
    packet->bytes[4] = (uint8_t)own->size;
    packet->bytes[5] = 4;
    packet->bytes[7] = to_address ? ARPOP_REPLY : ARPOP_REQUEST;
    memcpy(sender, own->bytes, own->size);
    memcpy(sender + own->size, from->bytes + 12, 4);
    if (to_address)
        memcpy(target, to_address, own->size);
    memcpy(target + own->size, to->bytes + 12, 4);
}

static void finish_ipv6(const struct ip *from, const struct ip *to, struct packet *packet)
{
    uint8_t *bytes = packet->bytes, *sum = bytes + IPV6_HEADER + 2;

    packet->ethertype = ETHERTYPE_IPV6;
    bytes[0] = 6 << 4;
    store_be(bytes + 4, 2, packet->length - IPV6_HEADER);
    bytes[6] = IPPROTO_ICMPV6;
    bytes[7] = ND_HOP_LIMIT;
    memcpy(bytes + 8, from->bytes, 16);
    memcpy(bytes + 24, to->bytes, 16);
    store_be(sum, 2, 0);
    store_be(sum, 2, icmpv6_checksum(bytes, packet->length));
}

/* With no flags it is a solicitation. */
static void write_discovery(const struct ip *from, const struct link_address *own,
                            const struct ip *to, const struct ip *target, uint8_t flags,
                            struct packet *packet)
{
    uint8_t *message = packet->bytes + IPV6_HEADER, *option = message + ND_HEADER;
    size_t size = option_size(own->size);

    *packet = (struct packet){.length = (uint16_t)(IPV6_HEADER + ND_HEADER + size)};
    message[0] = flags ? ND_NEIGHBOR_ADVERT : ND_NEIGHBOR_SOLICIT;
    message[4] = flags;
    memcpy(message + 8, target->bytes, 16);
    option[0] = flags ? ND_OPT_TARGET_LINKADDR : ND_OPT_SOURCE_LINKADDR;
    option[1] = (uint8_t)(size / 8);
    memcpy(option + size - own->size, own->bytes, own->size);
    finish_ipv6(from, to, packet);
}

static void write_echo(const struct question *question, struct packet *packet)
{
    uint8_t *bytes = packet->bytes, *message = bytes + IPV4_HEADER;

    *packet = (struct packet){ETHERTYPE_IP, (uint16_t)question->length, {0}};
    memcpy(bytes, question->packet, question->length);
    if (!ip_is_v4(&question->target)) {
        bytes[IPV6_HEADER] = ICMP6_ECHO_REPLY;
        finish_ipv6(&question->target, &question->sender, packet);
        return;
    }
    memcpy(bytes + 12, question->target.bytes + 12, 4); /* a swap keeps the header's checksum */
    memcpy(bytes + 16, question->sender.bytes + 12, 4);
    store_be(message, 4, ICMP_ECHOREPLY);
    store_be(message + 2, 2, checksum(0, message, question->length - IPV4_HEADER));
}

void packet_write_answer(const struct question *question, const struct link_address *own,
                         struct packet *answer)
{
    if (question->is_echo)
        write_echo(question, answer);
    else if (ip_is_v4(&question->target))
        write_arp(&question->target, own, &question->sender, question->sender_address, answer);
    else
        write_discovery(&question->target, own, &question->sender, &question->target,
                        ND_SOLICITED | ND_OVERRIDE, answer);
}

struct ip packet_group_to_ask(const struct ip *target)
{
    struct ip group = {{0xff, 0x02, [11] = 1, 0xff}};

    memcpy(group.bytes + 13, target->bytes + 13, 3);
    return ip_is_v4(target) ? ip_from_v4((uint8_t[]){255, 255, 255, 255}) : group;
}

void packet_write_request(const struct ip *source, const struct link_address *own,
                          const struct ip *target, struct packet *request)
{
    struct ip group = packet_group_to_ask(target);

    if (ip_is_v4(target))
        write_arp(source, own, target, NULL, request);
    else
        write_discovery(source, own, &group, target, 0, request);
}

bool packet_is_report(uint16_t ethertype, const uint8_t *packet, size_t length)
{
    return length >= IPV4_HEADER && ((ethertype == ETHERTYPE_IP && packet[9] == IPPROTO_IGMP) ||
                                     (ethertype == ETHERTYPE_IPV6 && packet[6] == IPPROTO_HOPOPTS));
}

void packet_write_announcement(const struct ip *ip, const struct link_address *own,
                               struct packet *announcement)
{
    if (ip_is_v4(ip))
        write_arp(ip, own, ip, NULL, announcement);
    else
        write_discovery(ip, own, &ALL_NODES, ip, ND_OVERRIDE, announcement);
}
