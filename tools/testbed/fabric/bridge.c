/* Lets a real server stand for an InfiniBand peer. IPv4 datagrams pass between the link and a Linux
 * device as they are, so a DHCP server there gets what the hooks wrote. */
#include "fabric.h"
#include "packets.h"

#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <poll.h>
#include <unistd.h>

enum {
    AT_PROTOCOL = 9,
    AT_DESTINATION = 16,
    AT_UDP_CHECKSUM = 26
};

static int packets = -1, link_index;
static struct sockaddr_ll device;
static struct ip peer_ip;

static bool is_datagram(const uint8_t *packet, ssize_t length)
{
    return length >= AT_UDP_CHECKSUM + 2 && packet[0] == 0x45 && packet[AT_PROTOCOL] == IPPROTO_UDP;
}

static void on_readable(void)
{
    struct packet packet = {.ethertype = ETHERTYPE_IP};
    ssize_t length = recv(packets, packet.bytes, SOFTPORT_MAX_FRAME, MSG_DONTWAIT);
    const struct local *local = stack_local(link_index);
    const struct peer_address *address = local ? peer_with(model, local, &peer_ip, NULL) : NULL;
    struct ip to = ip_from_v4(packet.bytes + AT_DESTINATION);

    if (!address || !is_datagram(packet.bytes, length))
        return;
    packet.length = (uint16_t)length;
    store_be(packet.bytes + AT_UDP_CHECKSUM, 2, 0); /* Linux has left it for hardware to finish */
    link_send(address->peer, load_be(to.bytes + 12, 4) == INADDR_BROADCAST ? &to : NULL, &packet);
}

bool bridge_open(const struct local *local, const struct ip *ip, const char *name)
{
    device = (struct sockaddr_ll){.sll_family = AF_PACKET,
                                  .sll_protocol = htons(ETH_P_IP),
                                  .sll_ifindex = (int)if_nametoindex(name),
                                  .sll_halen = ETH_ALEN,
                                  .sll_addr = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
    if (packets < 0)
        packets = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (!device.sll_ifindex || bind(packets, (const struct sockaddr *)&device, sizeof(device)))
        return false;
    link_index = stack_index(local);
    peer_ip = *ip;
    events_watch(packets, POLLIN, on_readable);
    return true;
}

void bridge_send(const struct local *local, const uint8_t *packet, size_t length)
{
    if (stack_index(local) == link_index && is_datagram(packet, (ssize_t)length))
        sendto(packets, packet, length, 0, (const struct sockaddr *)&device, sizeof(device));
}
