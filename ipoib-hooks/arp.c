/* ARP between its Ethernet form and its IPoIB form (RFC 4391, section 9.2). */
#include "hooks.h"
#include "wire.h"

enum {
    HARDWARE_ETHERNET = 1,
    HARDWARE_INFINIBAND = 32,
    IPV4_SIZE = 4,
    REQUEST = 1,
    REPLY = 2
};

struct arp_header {
    uint8_t hardware[2], protocol[2], hardware_size, protocol_size, operation[2];
};

struct ethernet_arp {
    struct arp_header header;
    uint8_t sender[IBAT_MAC_LEN], sender_ip[IPV4_SIZE];
    uint8_t target[IBAT_MAC_LEN], target_ip[IPV4_SIZE];
};

struct ipoib_arp {
    struct arp_header header;
    uint8_t sender[LINK_ADDRESS_SIZE], sender_ip[IPV4_SIZE];
    uint8_t target[LINK_ADDRESS_SIZE], target_ip[IPV4_SIZE];
};

_Static_assert(sizeof(struct ethernet_arp) == 28, "no padding");
_Static_assert(sizeof(struct ipoib_arp) == 56, "no padding");

static struct arp_header make_header(uint8_t hardware, uint8_t operation)
{
    struct arp_header header = {.hardware = {0, hardware},
                                .hardware_size = hardware == HARDWARE_ETHERNET ? IBAT_MAC_LEN
                                                                               : LINK_ADDRESS_SIZE,
                                .protocol_size = IPV4_SIZE,
                                .operation = {0, operation}};

    wire_put16(header.protocol, IPOIB_ETHERTYPE_IPV4);
    return header;
}

/* Copies the packet, less any padding, and returns its operation; or 0 if it is malformed. */
static uint8_t read_packet(const struct ipoib_rewrite *rewrite, uint8_t hardware, void *packet,
                           size_t size)
{
    struct arp_header request = make_header(hardware, REQUEST);
    struct arp_header reply = make_header(hardware, REPLY);

    if (rewrite->length < size)
        return 0;
    memcpy(packet, rewrite->in, size);
    if (bytes_equal(packet, &request, sizeof(request)))
        return REQUEST;
    return bytes_equal(packet, &reply, sizeof(reply)) ? REPLY : 0;
}

static IBAT_STATUS write_packet(struct ipoib_rewrite *rewrite, const void *packet, size_t size)
{
    memcpy(rewrite->out, packet, size);
    rewrite->size = size;
    return IBAT_OK;
}

IBAT_STATUS ipoib_arp_send(IPOIB_ADAPTER *adapter, struct ipoib_rewrite *rewrite)
{
    struct ethernet_arp in;
    struct ipoib_arp out;
    IPOIB_ENDPOINT own, target = {0};
    uint8_t operation = read_packet(rewrite, HARDWARE_ETHERNET, &in, sizeof(in));

    if (!operation)
        return IBAT_INVALID;
    if (rewrite->size < sizeof(out))
        return IBAT_TOO_SMALL;
    if (ipoib_own_endpoint(adapter, &own) != IBAT_OK)
        return IBAT_DROPPED;

    /* A request's target means nothing, so there an unknown one is left zero. */
    if (mac_equal(in.target, adapter->config.Mac))
        target = own;
    else if (!bytes_are_zero(in.target, IBAT_MAC_LEN) &&
             IpoibMacToEndpoint(adapter, in.target, &target) != IBAT_OK && operation == REPLY)
        return IBAT_NOT_FOUND;

    out.header = make_header(HARDWARE_INFINIBAND, operation);
    wire_put_link_address(out.sender, &own);
    wire_put_link_address(out.target, &target);
    memcpy(out.sender_ip, in.sender_ip, IPV4_SIZE);
    memcpy(out.target_ip, in.target_ip, IPV4_SIZE);
    return write_packet(rewrite, &out, sizeof(out));
}

/* No peer is learnt from the target field. A third party's MAC there stays zero. */
static UNLOCKED void translate_target(IPOIB_ADAPTER *adapter, const struct ipoib_arp *in,
                                      struct ethernet_arp *out)
{
    IPOIB_ENDPOINT target = wire_get_link_address(in->target, 0);
    IPOIB_ENDPOINT own;

    if (gid_is_zero(&target.Gid))
        return;
    if (gid_is_multicast(&target.Gid))
        memset(out->target, 0xff, IBAT_MAC_LEN);
    else if (bytes_equal(in->target, in->sender, LINK_ADDRESS_SIZE))
        memcpy(out->target, out->sender, IBAT_MAC_LEN);
    else if (ipoib_own_endpoint(adapter, &own) == IBAT_OK && gid_equal(&target.Gid, &own.Gid))
        memcpy(out->target, adapter->config.Mac, IBAT_MAC_LEN);
}

static UNLOCKED IBAT_STATUS hear_sender(IPOIB_ADAPTER *adapter, uint16_t lid,
                                        const struct ipoib_arp *in, uint8_t operation, uint8_t *mac)
{
    IPOIB_ENDPOINT sender = wire_get_link_address(in->sender, lid);
    IBAT_IP address = ip_from_v4(in->sender_ip);
    bool is_probe = ip_is_wildcard(&address);
    bool is_announcement = bytes_equal(in->sender_ip, in->target_ip, IPV4_SIZE);
    IBAT_CLAIM how = operation == REPLY && !is_announcement ? IBAT_CLAIM_REPLY : IBAT_CLAIM_UNASKED;

    if (!is_probe && !ip_is_unicast(&address))
        return IBAT_INVALID;
    if (is_probe)
        address = ip_from_v4(in->target_ip);
    return ipoib_learn_sender(adapter, &sender, (struct ipoib_claim){&address, how, is_probe}, mac);
}

IBAT_STATUS ipoib_arp_receive(IPOIB_ADAPTER *adapter, uint16_t lid, struct ipoib_rewrite *rewrite)
{
    struct ipoib_arp in;
    struct ethernet_arp out = {0};
    uint8_t operation = read_packet(rewrite, HARDWARE_INFINIBAND, &in, sizeof(in));
    IBAT_STATUS status;

    if (!operation)
        return IBAT_INVALID;
    if (rewrite->size < sizeof(out))
        return IBAT_TOO_SMALL;
    status = hear_sender(adapter, lid, &in, operation, out.sender);
    if (status != IBAT_OK)
        return status;

    out.header = make_header(HARDWARE_ETHERNET, operation);
    translate_target(adapter, &in, &out);
    memcpy(out.sender_ip, in.sender_ip, IPV4_SIZE);
    memcpy(out.target_ip, in.target_ip, IPV4_SIZE);
    return write_packet(rewrite, &out, sizeof(out));
}

void ipoib_arp_solicit(IPOIB_ADAPTER *adapter, struct ipoib_solicitation ask)
{
    struct ipoib_arp request = {.header = make_header(HARDWARE_INFINIBAND, REQUEST)};
    IPOIB_ENDPOINT own, broadcast;

    if (ipoib_own_endpoint(adapter, &own) != IBAT_OK ||
        IpoibGroupToEndpoint(adapter, ask.target, &broadcast) != IBAT_OK)
        return;
    wire_put_link_address(request.sender, &own);
    memcpy(request.sender_ip, ask.source->Bytes + IP_V4_OFFSET, IPV4_SIZE);
    memcpy(request.target_ip, ask.target->Bytes + IP_V4_OFFSET, IPV4_SIZE);
    adapter->config.Send(adapter->config.Context, ask.peer ? ask.peer : &broadcast,
                         IPOIB_ETHERTYPE_ARP, &request, sizeof(request));
}
