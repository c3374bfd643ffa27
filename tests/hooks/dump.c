/* Prints packets that the hooks have written, for text2pcap: "dump ipoib", "dump dhcp" or "dump
 * sa". */
#include <stdio.h>

#include "recorder.h"

static void print(struct bytes frame)
{
    printf("000000");
    for (size_t i = 0; i < frame.length; i++)
        printf(" %02x", frame.data[i]);
    printf("\n");
}

/* As Linux captures IPoIB: 40 bytes of addresses, and then the IPoIB header. */
static void print_ipoib(uint16_t ethertype, struct bytes packet)
{
    struct bytes header = {44, {0x60, [40] = (uint8_t)(ethertype >> 8), (uint8_t)ethertype}};

    print(join(header, packet));
}

static void print_rewritten(uint16_t ethertype, struct bytes packet)
{
    REQUIRE(miniport_send(ethertype, packet, &packet) == IBAT_OK);
    print_ipoib(ethertype, packet);
}

static void print_solicitation(IBAT_IP source, IBAT_IP target)
{
    recorder.callbacks.Solicit(recorder.context, &source, &target);
    print_ipoib(miniport.sent_ethertype, miniport.sent);
}

static void dump_ipoib(void)
{
    struct bytes mac = miniport_learn(peer(1)), mtu = hex("05 01 0000 000007fc");

    print_rewritten(ARP,
                    arp_packet(ARP_REQUEST, hex(OWN_MAC), ip(OWN_IP), hex(NO_MAC), peer_ip(1)));
    print_rewritten(ARP, arp_packet(ARP_REPLY, hex(OWN_MAC), ip(OWN_IP), mac, peer_ip(1)));
    print_solicitation(ip(OWN_IP), peer_ip(2));
    for (unsigned type = ND_RS; type <= ND_REDIRECT; type++) {
        struct bytes option = nd_link_option(type < ND_NA ? ND_SOURCE_OPTION : ND_TARGET_OPTION,
                                             type == ND_REDIRECT ? mac : hex(OWN_MAC));

        print_rewritten(IPV6, nd_packet((struct nd){(uint8_t)type, 0, "fe80::1", "fe80::2",
                                                    "2001:db8::2", join(option, mtu)}));
    }
    print_solicitation(ip(OWN_IPV6), ip("2001:db8::2"));
}

/* A request as it goes out, and a reply as the IP stack gets it. */
static void dump_dhcp(void)
{
    struct bytes reply;

    print_rewritten(IPV4, dhcp_packet((struct dhcp){false, false, DHCP_ETHERNET, NULL,
                                                    "350101" DHCP_MAC_ID "ff", 7}));
    reply = dhcp_packet((struct dhcp){true, true, DHCP_IPOIB, NULL, "350102" DHCP_OFED_ID "ff", 7});
    REQUIRE(miniport_receive(1, IPV4, reply, &reply) == IBAT_OK);
    print_ipoib(IPV4, reply);
}

/* In the local route, base transport and datagram headers of a packet to queue pair 1. */
static void dump_sa(void)
{
    IBAT_PATH_RECORD query = {.DestinationGid = peer(1).Gid,
                              .SourceGid = gid(OWN_GID),
                              .PKey = swap16(0x8001),
                              .ServiceId = 0x0807060504030201,
                              .QosAndSl = swap16(0x1230)};
    struct bytes headers =
        hex("0002 0001 0048 000b 64 00 ffff 00000001 00000000 80010000 00000001");

    for (uint32_t more = 0; more < 2; more++) {
        recorder.callbacks.QueryPath(recorder.context, 0x01020304, &query,
                                     more * (IBAT_PATH_SERVICE_ID | IBAT_PATH_QOS_CLASS));
        print(join(join(headers, miniport.mad), hex("00000000 0000")));
    }
}

int main(int argc, char **argv)
{
    miniport_start_full(&recorder_provider);
    if (argc == 2 && !strcmp(argv[1], "sa"))
        dump_sa();
    else if (argc == 2 && !strcmp(argv[1], "dhcp"))
        dump_dhcp();
    else
        dump_ipoib();
    miniport_stop();
    return 0;
}
