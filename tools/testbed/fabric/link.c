/* Plays the peers: who hears a packet, and whether and when an answer comes back. */
#include "fabric.h"
#include "packets.h"

#include <net/ethernet.h>
#include <stdlib.h>
#include <string.h>

enum {
    GROUP_QPN = 0xffffff
};

/* Complete in itself, so that it still arrives when its peer has been replaced meanwhile. */
struct delivery {
    int device;
    size_t size;
    _Alignas(8) uint8_t bytes[sizeof(struct packet_header) + MAX_PACKET];
};

IBAT_GID gid_of(uint64_t prefix, uint64_t guid)
{
    return (IBAT_GID){.unicast = {htobe64(prefix), htobe64(guid)}};
}

static struct link_address ipoib_address(uint32_t qpn, IBAT_GID gid)
{
    struct link_address address = {.size = IPOIB_ADDRESS};

    store_be(address.bytes, 4, qpn);
    memcpy(address.bytes + 4, gid.raw, sizeof(gid));
    return address;
}

static struct link_address ethernet_address(uint64_t mac)
{
    struct link_address address = {.size = ETHERNET_ADDRESS};

    store_be(address.bytes, ETHERNET_ADDRESS, mac);
    return address;
}

static uint32_t peer_qpn(const struct peer *peer)
{
    return 0x400 + (peer->node->guid & 0xffff);
}

static struct link_address peer_address(const struct peer *peer)
{
    if (!peer->node)
        return ethernet_address(peer->mac);
    return ipoib_address(peer_qpn(peer), gid_of(peer->node->prefix, peer->node->guid));
}

/* Of an IPv6 group, or of IPv4's broadcast address. */
static struct link_address group_address(const struct local *local, struct ip group)
{
    uint64_t partition = (local->line.value[KEY_PKEY] | FULL_MEMBER) << 16;

    if (!local->node)
        return ethernet_address(ip_is_v4(&group) ? 0xffffffffffff
                                                 : 0x333300000000 | load_be(group.bytes + 12, 4));
    if (ip_is_v4(&group))
        return ipoib_address(GROUP_QPN, gid_of(0xff12401bULL << 32 | partition, 0xffffffff));
    return ipoib_address(GROUP_QPN,
                         gid_of(0xff12601bULL << 32 | partition, load_be(group.bytes + 8, 8)));
}

static bool is_in_touch(const struct peer *peer)
{
    uint16_t ours;

    if (!peer->node)
        return true;
    ours = local_pkey(model, peer->local);
    return ours && (ours & FULL_MEMBER || !peer->limited) && !peer->node->unlinked;
}

static void deliver(void *data)
{
    const struct delivery *delivery = data;
    const struct local *local = stack_local(delivery->device);

    if (!local || !adapter_is_up(local))
        return;
    counters[FRAMES_RECEIVED]++;
    if (local->node)
        channel_send(MESSAGE_PACKET, adapter_of(local), delivery->bytes, delivery->size);
    else
        wire_to_stack(local, delivery->bytes, delivery->size);
}

/* A mac of 0 sends to every host. */
static void wrap(const struct peer *peer, uint64_t mac, const struct packet *packet,
                 struct delivery *delivery)
{
    size_t header_size = ETH_HLEN;

    if (peer->node) {
        struct packet_header header = {gid_of(peer->node->prefix, peer->node->guid), peer_qpn(peer),
                                       htobe16(peer->node->lid), packet->ethertype, !mac};

        header_size = sizeof(header);
        memcpy(delivery->bytes, &header, header_size);
    } else {
        if (!mac)
            mac = packet->ethertype == ETHERTYPE_ARP ? 0xffffffffffff : 0x333300000001;
        store_be(delivery->bytes, ETH_ALEN, mac);
        store_be(delivery->bytes + ETH_ALEN, ETH_ALEN, peer->mac);
        store_be(delivery->bytes + 2 * ETH_ALEN, 2, packet->ethertype);
    }
    memcpy(delivery->bytes + header_size, packet->bytes, packet->length);
    delivery->device = stack_index(peer->local);
    delivery->size = header_size + packet->length;
}

static void answer(const struct peer *peer, const struct question *question)
{
    static unsigned short seed[3] = {0x1ba7, 0x1ba7, 0x1ba7};
    struct link_address own = peer_address(peer);
    struct delivery delivery;
    struct packet packet;

    if (peer->loss && nrand48(seed) % 100 < peer->loss)
        return;
    packet_write_answer(question, &own, &packet);
    wrap(peer, ethernet_mac(peer->local), &packet, &delivery);
    for (unsigned copy = 0; copy < peer->copies; copy++) {
        if (peer->delay)
            events_later(peer->delay, deliver, &delivery,
                         offsetof(struct delivery, bytes) + delivery.size);
        else
            deliver(&delivery);
    }
}

static bool is_at(const struct link_address *address, const uint8_t *bytes)
{
    size_t flags = address->size == IPOIB_ADDRESS;

    return !memcmp(address->bytes + flags, bytes + flags, address->size - flags);
}

static void carry(struct local *local, const struct link_address *from, const uint8_t *to,
                  uint16_t ethertype, const uint8_t *packet, size_t length)
{
    struct link_address group;
    struct question question;

    /* Linux sends reports at random moments, which would blur the count. */
    counters[FRAMES_SENT] += !packet_is_report(ethertype, packet, length);
    if (!packet_read_question(ethertype, packet, length, from->size, &question))
        return;
    if (!question.is_echo)
        counters_asked(local, &question.target);
    /* A peer answers to the address in the request, so a wrong one there loses the answer. */
    if (question.sender_address && !is_at(from, question.sender_address))
        return;
    group = group_address(local, packet_group_to_ask(&question.target));
    for (const struct peer_address *each = NULL;
         (each = peer_with(model, local, &question.target, each));) {
        struct link_address own = peer_address(each->peer);

        if ((is_at(&group, to) || is_at(&own, to)) && is_in_touch(each->peer) &&
            length <= each->peer->path_mtu)
            answer(each->peer, &question);
    }
}

void link_frame(struct local *local, const uint8_t *frame, size_t length)
{
    struct link_address from = ethernet_address(ethernet_mac(local));

    carry(local, &from, frame, (uint16_t)load_be(frame + 2 * ETH_ALEN, 2), frame + ETH_HLEN,
          length - ETH_HLEN);
}

void link_packet(struct local *local, const struct packet_header *to, size_t length)
{
    struct link_address from = ipoib_address(local_qpn(local), local_gid(local));
    struct link_address destination = ipoib_address(to->qpn, to->gid);

    if (!adapter_is_up(local))
        return;
    carry(local, &from, destination.bytes, to->ethertype, (const uint8_t *)(to + 1), length);
    if (to->ethertype == ETHERTYPE_IP)
        bridge_send(local, (const uint8_t *)(to + 1), length);
}

/* An adapter whose link is up is in the broadcast group. */
void link_send(const struct peer *peer, const struct ip *group, const struct packet *packet)
{
    struct delivery delivery;

    if (!is_in_touch(peer) ||
        (group && peer->node && !ip_is_v4(group) &&
         !groups_have(adapter_of(peer->local), group_address(peer->local, *group).bytes + 4)))
        return;
    wrap(peer, group ? 0 : ethernet_mac(peer->local), packet, &delivery);
    deliver(&delivery);
}

void link_announce(const struct peer *peer)
{
    struct link_address own = peer_address(peer);
    struct packet packet;

    for (size_t i = 0; i < peer->address_count; i++) {
        const struct ip *ip = &peer->addresses[i].ip;
        struct ip group = ip_is_v4(ip) ? packet_group_to_ask(ip) : ALL_NODES;

        packet_write_announcement(ip, &own, &packet);
        link_send(peer, &group, &packet);
    }
}

void link_solicit(const struct peer *peer, const struct ip *source, const struct ip *target)
{
    struct link_address own = peer_address(peer);
    struct ip group = packet_group_to_ask(target);
    struct packet packet;

    packet_write_request(source, &own, target, &packet);
    link_send(peer, &group, &packet);
}
