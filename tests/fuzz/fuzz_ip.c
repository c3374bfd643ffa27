/* DHCP, IGMP and MLD through the hooks, in both directions, among changes of the multicast list. */
#include "input.h"
#include "miniport.h"

static struct bytes take_tail(struct input *input, const char *start)
{
    struct bytes tail = {.length = take_below(input, 80)};

    take_bytes(input, tail.data, tail.length);
    return join(hex(start), tail);
}

/* A good packet of each kind, with changes: chance alone would never get past the headers. */
static struct bytes take_packet(struct input *input, uint16_t *ethertype)
{
    static const char *const options[] = {"", DHCP_MAC_ID "ff", "350102" DHCP_OFED_ID "ff"};
    static const char *const igmp[] = {"16000000 ef0000", "17000000 ef0000",
                                       "22000000 00000003 04000000 ef000001"};
    static const char *const mld[] = {"83000000 00000000 ff", "8f000000 00000002 04000000 ff"};
    uint32_t kind = take_below(input, 4);
    struct bytes packet;

    *ethertype = kind == 3 ? IPV6 : IPV4;
    if (kind == 3)
        packet = mld_packet(take_tail(input, mld[take_below(input, COUNT_OF(mld))]));
    else if (kind == 2)
        packet = igmp_packet(take_tail(input, igmp[take_below(input, COUNT_OF(igmp))]));
    else
        packet = join(dhcp_packet((struct dhcp){kind, false, kind ? DHCP_IPOIB : DHCP_ETHERNET,
                                                NULL, options[take_below(input, COUNT_OF(options))],
                                                take_below(input, 6)}),
                      take_tail(input, ""));
    for (uint32_t patches = take_below(input, 4); patches; patches--) {
        uint32_t at = take_below(input, (uint32_t)packet.length);

        take_bytes(input, packet.data + at, 1 + take_below(input, 4));
    }
    if (kind < 2 && take_below(input, 8) != 1)
        udp_seal(&packet);
    if (take_below(input, 8) == 1)
        packet.length = take_below(input, 376);
    return packet;
}

static void rewrite(struct input *input)
{
    uint16_t ethertype;
    struct bytes sealed, packet = take_packet(input, &ethertype);
    size_t room = take_below(input, 4) == 1 ? take_below(input, 400) : 2 * packet.length;
    uint8_t *in = take_block(&(struct input){packet.data, packet.length}, packet.length);
    uint8_t *out = take_block(&(struct input){packet.data, 0}, room);
    size_t size = room;
    IBAT_STATUS status =
        take_below(input, 2)
            ? IpoibRewriteReceive(miniport.adapter, 1, ethertype, in, packet.length, out, &size)
            : IpoibRewriteSend(miniport.adapter, ethertype, in, packet.length, out, &size);
    int needed = IpoibNeedsRewriteEx(ethertype, in, packet.length);

    REQUIRE(needed == IpoibNeedsRewriteEx(ethertype, in, packet.length < 64 ? packet.length : 64));
    REQUIRE(needed || status == IBAT_INVALID);
    REQUIRE((status != IBAT_TOO_SMALL || room < 2 * packet.length) && size <= room);
    /* What has been changed has the right lengths and checksums. */
    if (status == IBAT_OK && ethertype == IPV4 && in[0] == 0x45 &&
        (size != packet.length || memcmp(in, out, size) != 0)) {
        sealed = bytes_of(out, size);
        udp_seal(&sealed);
        REQUIRE(!memcmp(sealed.data, out, size));
    }
    free(out);
    free(in);
}

static void set_list(struct input *input)
{
    static const char *const starts[] = {"01005e0000", "3333ff0000", "3333000000", ""};
    struct bytes list = {0};

    for (uint32_t left = take_below(input, 8); left; left--) {
        struct bytes mac = hex(starts[take_below(input, COUNT_OF(starts))]);

        take_bytes(input, mac.data + mac.length, IBAT_MAC_LEN - mac.length);
        list = join(list, bytes_of(mac.data, IBAT_MAC_LEN));
    }
    IpoibSetMulticastList(miniport.adapter, list.data, (UINT32)list.length / IBAT_MAC_LEN);
}

/* The miniport requires that only a joined group is left, and that none outlasts the adapter. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};

    miniport_start_full(NULL);
    while (input.left) {
        uint32_t act = take_below(&input, 12);

        if (act == 11)
            kernel_fail(1 + take_below(&input, 4));
        else if (act == 10)
            IpoibPortManagerChanged(miniport.port);
        else if (act == 9)
            set_list(&input);
        else if (act == 8)
            miniport_work();
        else
            rewrite(&input);
    }
    miniport_stop();
    kernel_reset();
    return 0;
}
