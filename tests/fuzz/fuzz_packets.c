/* ARP and neighbour discovery through the hooks, in both directions, and into the core. */
#include "input.h"
#include "miniport.h"
#include "rig.h"

/* A good packet of each kind, with changes: chance alone would never get past the headers. */
static struct bytes take_packet(struct input *input, uint32_t kind, bool received)
{
    uint32_t n = 1 + take_below(input, 3);
    struct bytes address = received ? link_address(peer(n)) : peer_mac(n);
    struct bytes packet, tail = {.length = take_below(input, 100)};

    take_bytes(input, tail.data, tail.length);
    if (kind >= ND_RS)
        packet = nd_packet((struct nd){(uint8_t)kind, 0, "fe80::2", OWN_IPV6, "2001:db8::2",
                                       join(nd_link_option(kind < ND_NA ? 1 : 2, address), tail)});
    else
        packet = join(arp_packet((uint8_t)kind, address, peer_ip(1), address, ip(OWN_IP)), tail);

    for (uint32_t patches = take_below(input, 8); patches; patches--) {
        uint32_t at = take_below(input, 200);

        take_bytes(input, packet.data + at, 1 + take_below(input, 16));
    }
    if (kind >= ND_RS && take_below(input, 8) != 1)
        nd_set_checksum(packet.data, 40 + packet.data[5]);
    if (take_below(input, 8) == 1)
        packet.length = take_below(input, 256);
    return packet;
}

static void require_sound(uint16_t ethertype, const uint8_t *packet, size_t length)
{
    struct bytes copy = bytes_of(packet, length);

    REQUIRE(IpoibNeedsRewriteEx(ethertype, packet, length));
    if (ethertype == ARP)
        return;
    REQUIRE(length == 40 + (size_t)(packet[4] << 8 | packet[5]));
    nd_set_checksum(copy.data, length);
    REQUIRE(!memcmp(copy.data, packet, length));
}

static void rewrite(struct input *input)
{
    static const uint8_t kinds[] = {ARP_REQUEST, ARP_REPLY, ND_RS,      ND_RA,
                                    ND_NS,       ND_NA,     ND_REDIRECT};
    uint32_t kind = kinds[take_below(input, COUNT_OF(kinds))], received = take_below(input, 2);
    uint16_t ethertype = kind >= ND_RS ? IPV6 : ARP, lid = (uint16_t)take_below(input, 4);
    struct bytes packet = take_packet(input, kind, received);
    size_t room = take_below(input, 4) == 1 ? take_below(input, 256) : 2 * packet.length;
    uint8_t *in = take_block(&(struct input){packet.data, packet.length}, packet.length);
    uint8_t *out = take_block(&(struct input){packet.data, 0}, room);
    size_t size = room;
    IBAT_STATUS status =
        received
            ? IpoibRewriteReceive(miniport.adapter, lid, ethertype, in, packet.length, out, &size)
            : IpoibRewriteSend(miniport.adapter, ethertype, in, packet.length, out, &size);

    REQUIRE(IpoibNeedsRewriteEx(ethertype, in, packet.length) || status == IBAT_INVALID);
    REQUIRE(status != IBAT_TOO_SMALL || room < 2 * packet.length);
    REQUIRE(size <= room);
    if (status == IBAT_OK)
        require_sound(ethertype, out, size);
    free(out);
    free(in);
}

static void use_data_path(struct input *input)
{
    IPOIB_ENDPOINT found, source = peer(take_below(input, 4));
    uint8_t mac[IBAT_MAC_LEN];
    uint32_t act = take_below(input, 4);

    source.Lid = (uint16_t)take_below(input, 4);
    source.Gid.raw[7] = (uint8_t)take_below(input, 2);
    if (act == 0)
        IpoibRemoveEndpoint(miniport.adapter, &source.Gid);
    else if (act == 1)
        memset(&source.Gid, 0, sizeof(source.Gid));
    if (act == 0 || IpoibSourceToMac(miniport.adapter, &source, mac) != IBAT_OK)
        return;
    REQUIRE(IpoibMacToEndpoint(miniport.adapter, mac, &found) == IBAT_OK);
    REQUIRE(act == 1 ? found.Lid == source.Lid : gid_equal(&found.Gid, &source.Gid));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const IBAT_ADDRESS own[] = {{.Ip = ip(OWN_IP)}, {.Ip = ip(OWN_IPV6)}};
    struct input input = {data, size};

    rig_start();
    miniport_start(&core_provider);
    IpoibSetAddresses(miniport.adapter, own, COUNT_OF(own));
    while (input.left) {
        uint32_t act = take_below(&input, 8);

        if (act == 7)
            system_wait(20 * take_below(&input, 256));
        else if (act == 6)
            kernel_fail(1 + take_below(&input, 4));
        else if (act == 5)
            use_data_path(&input);
        else
            rewrite(&input);
    }
    miniport_stop();
    rig_stop();
    kernel_reset();
    return 0;
}
