/* Neighbour discovery (RFC 4861) between its Ethernet form and its IPoIB form (RFC 4391, section
 * 9.3). Only the link-address option differs, and with it the length and the checksum. */
#include "hooks.h"
#include "wire.h"

/* Offsets from the start of the IPv6 header. */
enum {
    AT_PAYLOAD_LENGTH = 4,
    AT_NEXT_HEADER = 6,
    AT_HOP_LIMIT = 7,
    AT_SOURCE = 8,
    AT_DESTINATION = 24,
    AT_TYPE = 40,
    AT_CODE = 41,
    AT_CHECKSUM = 42,
    AT_FLAGS = 44,
    AT_TARGET = 48
};

enum {
    ROUTER_SOLICITATION = 133,
    ROUTER_ADVERTISEMENT,
    NEIGHBOUR_SOLICITATION,
    NEIGHBOUR_ADVERTISEMENT,
    REDIRECT
};

enum {
    IP_VERSION = 6,
    HEADER_SIZE = 40,
    ICMPV6 = 58,
    ON_LINK_HOP_LIMIT = 255,
    FLAG_SOLICITED = 0x40,
    FLAG_OVERRIDE = 0x20,
    SOLICITATION_SIZE = 64,

    SOURCE_LINK_ADDRESS = 1,
    TARGET_LINK_ADDRESS = 2,
    OPTION_UNIT = 8,
    ETHERNET_OPTION_SIZE = 8,
    IPOIB_OPTION_SIZE = 24,
    SOLICITED_NODE_PREFIX_SIZE = 13
};

static const IBAT_IP solicited_nodes = {.Bytes = {0xff, 0x02, [11] = 0x01, 0xff}};

/* For each message from ROUTER_SOLICITATION on. */
static const struct layout {
    uint8_t options; /* where they start */
    uint8_t link_option;
} layouts[] = {{48, SOURCE_LINK_ADDRESS},
               {56, SOURCE_LINK_ADDRESS},
               {SOLICITATION_SIZE, SOURCE_LINK_ADDRESS},
               {64, TARGET_LINK_ADDRESS},
               {80, TARGET_LINK_ADDRESS}};

struct message {
    const uint8_t *packet;
    size_t length; /* without any padding from the link */
    uint8_t type;
    struct layout layout;
    IBAT_IP source, target;
    const uint8_t *link_option; /* the one that this kind of message takes, or NULL */
    size_t other_size;          /* of everything but link-address options */
};

bool ipoib_is_nd(const uint8_t *packet, size_t length)
{
    return length > AT_TYPE && packet[AT_NEXT_HEADER] == ICMPV6 &&
           packet[AT_TYPE] >= ROUTER_SOLICITATION && packet[AT_TYPE] <= REDIRECT;
}

/* 0 for a packet whose checksum is right. The addresses end the header, so they join the run. */
static uint16_t checksum(const uint8_t *packet, size_t length)
{
    return wire_checksum(ICMPV6 + (uint32_t)(length - HEADER_SIZE), packet + AT_SOURCE,
                         length - AT_SOURCE);
}

static void seal(uint8_t *packet, size_t length)
{
    wire_put16(packet + AT_PAYLOAD_LENGTH, (uint16_t)(length - HEADER_SIZE));
    wire_put16(packet + AT_CHECKSUM, 0);
    wire_put16(packet + AT_CHECKSUM, checksum(packet, length));
}

static size_t option_size(const uint8_t *option)
{
    return (size_t)option[1] * OPTION_UNIT;
}

static bool is_link_option(const uint8_t *option)
{
    return option[0] == SOURCE_LINK_ADDRESS || option[0] == TARGET_LINK_ADDRESS;
}

/* A repeated link address is refused: the IP stack might believe the other one. */
static bool parse_options(struct message *message, size_t link_option_size)
{
    size_t size;

    message->other_size = message->length;
    for (size_t at = message->layout.options; at < message->length; at += size) {
        const uint8_t *option = message->packet + at;

        size = option_size(option);
        if (!size || size > message->length - at)
            return false;
        if (is_link_option(option))
            message->other_size -= size;
        if (option[0] != message->layout.link_option)
            continue;
        if (size != link_option_size || message->link_option)
            return false;
        message->link_option = option;
    }
    return true;
}

/* A mapped address would pass for an IPv4 neighbour in ibat.sys. */
static bool is_host(const IBAT_IP *address)
{
    return !ip_is_v4(address) && ip_is_unicast(address);
}

/* RFC 4861, sections 6.1, 7.1 and 8.1. */
static bool addresses_are_valid(const struct message *message)
{
    const uint8_t *packet = message->packet;
    IBAT_IP destination = ip_from_v6(packet + AT_DESTINATION);
    bool is_probe = bytes_are_zero(&message->source, sizeof(IBAT_IP)) && !message->link_option;

    switch (message->type) {
    case ROUTER_SOLICITATION:
        return is_probe || is_host(&message->source);
    case ROUTER_ADVERTISEMENT:
        return ip_is_link_local(&message->source);
    case NEIGHBOUR_SOLICITATION:
        is_probe &= bytes_equal(&destination, &solicited_nodes, SOLICITED_NODE_PREFIX_SIZE);
        return (is_probe || is_host(&message->source)) && is_host(&message->target);
    case NEIGHBOUR_ADVERTISEMENT:
        return is_host(&message->source) && is_host(&message->target) &&
               !(ip_is_multicast(&destination) && packet[AT_FLAGS] & FLAG_SOLICITED);
    default:
        return ip_is_link_local(&message->source) && is_host(&message->target);
    }
}

static bool parse(struct message *message, const struct ipoib_rewrite *rewrite,
                  size_t link_option_size)
{
    const uint8_t *packet = rewrite->in;

    if (!ipoib_is_nd(packet, rewrite->length))
        return false;
    *message = (struct message){.packet = packet,
                                .length = HEADER_SIZE + wire_get16(packet + AT_PAYLOAD_LENGTH),
                                .type = packet[AT_TYPE],
                                .layout = layouts[packet[AT_TYPE] - ROUTER_SOLICITATION],
                                .source = ip_from_v6(packet + AT_SOURCE)};
    if (message->length > rewrite->length || message->length < message->layout.options ||
        message->length % OPTION_UNIT)
        return false;
    if (packet[0] >> 4 != IP_VERSION || packet[AT_HOP_LIMIT] != ON_LINK_HOP_LIMIT ||
        packet[AT_CODE] || checksum(packet, message->length))
        return false;
    if (message->type >= NEIGHBOUR_SOLICITATION)
        message->target = ip_from_v6(packet + AT_TARGET);
    return parse_options(message, link_option_size) && addresses_are_valid(message);
}

static IBAT_STATUS check_room(const struct message *message, size_t link_option_size, size_t room)
{
    size_t size = message->other_size + (message->link_option ? link_option_size : 0);

    if (size - HEADER_SIZE > UINT16_MAX)
        return IBAT_INVALID;
    return size > room ? IBAT_TOO_SMALL : IBAT_OK;
}

/* Leaves out a link address of the kind that the message does not take. Receivers must ignore it,
 * and it could not be translated without trusting it. */
static void write_message(const struct message *message, const uint8_t *new_link_option,
                          struct ipoib_rewrite *rewrite)
{
    size_t written = message->layout.options;

    memcpy(rewrite->out, message->packet, written);
    for (size_t at = written; at < message->length; at += option_size(message->packet + at)) {
        const uint8_t *option = message->packet + at;

        if (option == message->link_option)
            option = new_link_option;
        else if (is_link_option(option))
            continue;
        memcpy(rewrite->out + written, option, option_size(option));
        written += option_size(option);
    }
    seal(rewrite->out, written);
    rewrite->size = written;
}

static void put_ipoib_option(uint8_t *option, uint8_t type, const IPOIB_ENDPOINT *endpoint)
{
    option[0] = type;
    option[1] = IPOIB_OPTION_SIZE / OPTION_UNIT;
    wire_put16(option + 2, 0);
    wire_put_link_address(option + 4, endpoint);
}

IBAT_STATUS ipoib_nd_send(IPOIB_ADAPTER *adapter, struct ipoib_rewrite *rewrite)
{
    uint8_t option[IPOIB_OPTION_SIZE];
    struct message message;
    IPOIB_ENDPOINT endpoint;
    IBAT_STATUS status;

    if (!parse(&message, rewrite, ETHERNET_OPTION_SIZE))
        return IBAT_INVALID;
    status = check_room(&message, sizeof(option), rewrite->size);
    if (status == IBAT_OK)
        status = ipoib_own_endpoint(adapter, &endpoint);
    /* Only a redirect gives another host's link address. */
    if (status == IBAT_OK && message.type == REDIRECT && message.link_option)
        status = IpoibMacToEndpoint(adapter, message.link_option + 2, &endpoint);
    if (status != IBAT_OK)
        return status;

    put_ipoib_option(option, message.layout.link_option, &endpoint);
    write_message(&message, option, rewrite);
    return IBAT_OK;
}

static UNLOCKED IBAT_STATUS hear_link_option(IPOIB_ADAPTER *adapter, uint16_t lid,
                                             const struct message *message, uint8_t *mac)
{
    IPOIB_ENDPOINT peer = wire_get_link_address(message->link_option + 4, lid);
    struct ipoib_claim claim = {&message->target, IBAT_CLAIM_UNASKED, false};
    uint8_t flags = message->packet[AT_FLAGS];

    if (message->layout.link_option == SOURCE_LINK_ADDRESS) {
        claim.address = &message->source;
    } else if (message->type == REDIRECT) {
        /* A redirect has a router's LID, and must not overrule the target's own claim. */
        claim.how = IBAT_CLAIM_REPLY;
        peer.Lid = 0;
    } else if (flags & FLAG_SOLICITED) {
        claim.how = IBAT_CLAIM_REPLY;
    } else {
        claim.tentative = !(flags & FLAG_OVERRIDE);
    }
    return ipoib_learn_sender(adapter, &peer, claim, mac);
}

IBAT_STATUS ipoib_nd_receive(IPOIB_ADAPTER *adapter, uint16_t lid, struct ipoib_rewrite *rewrite)
{
    uint8_t option[ETHERNET_OPTION_SIZE] = {0, ETHERNET_OPTION_SIZE / OPTION_UNIT};
    struct message message;
    IBAT_STATUS status;

    if (!parse(&message, rewrite, IPOIB_OPTION_SIZE))
        return IBAT_INVALID;
    status = check_room(&message, sizeof(option), rewrite->size);
    if (status == IBAT_OK && message.link_option)
        status = hear_link_option(adapter, lid, &message, option + 2);
    if (status != IBAT_OK)
        return status;

    option[0] = message.layout.link_option;
    write_message(&message, option, rewrite);
    return IBAT_OK;
}

/* Even for one peer the IPv6 destination is the group (RFC 6085), since the answer to a unicast
 * address may leave out the link address. */
void ipoib_nd_solicit(IPOIB_ADAPTER *adapter, struct ipoib_solicitation ask)
{
    uint8_t packet[SOLICITATION_SIZE + IPOIB_OPTION_SIZE] = {
        IP_VERSION << 4, [AT_NEXT_HEADER] = ICMPV6, [AT_HOP_LIMIT] = ON_LINK_HOP_LIMIT,
        [AT_TYPE] = NEIGHBOUR_SOLICITATION};
    IBAT_IP destination = *ask.target;
    IPOIB_ENDPOINT own, group;

    memcpy(&destination, &solicited_nodes, SOLICITED_NODE_PREFIX_SIZE);
    if (ipoib_own_endpoint(adapter, &own) != IBAT_OK ||
        IpoibGroupToEndpoint(adapter, &destination, &group) != IBAT_OK)
        return;
    memcpy(packet + AT_SOURCE, ask.source, sizeof(IBAT_IP));
    memcpy(packet + AT_DESTINATION, &destination, sizeof(destination));
    memcpy(packet + AT_TARGET, ask.target, sizeof(IBAT_IP));
    put_ipoib_option(packet + SOLICITATION_SIZE, SOURCE_LINK_ADDRESS, &own);
    seal(packet, sizeof(packet));
    adapter->config.Send(adapter->config.Context, ask.peer ? ask.peer : &group,
                         IPOIB_ETHERTYPE_IPV6, packet, sizeof(packet));
}
