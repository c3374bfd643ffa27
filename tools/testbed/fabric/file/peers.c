#include "file/model.h"

#include <stdlib.h>

enum {
    MAX_PEER_ADDRESSES = 4 * MAX_PEERS
};

struct peer_address *peer_with(const struct model *model, const struct local *local,
                               const struct ip *ip, const struct peer_address *after)
{
    struct peer_address *address =
        after ? LIST_NEXT(after, bucket) : LIST_FIRST(&model->addresses[ip_hash(ip)]);

    while (address && (address->peer->local != local || !ip_equal(&address->ip, ip)))
        address = LIST_NEXT(address, bucket);
    return address;
}

struct peer *peer_of_line(const struct model *model, const struct line *line, uint32_t nth)
{
    const struct local *local = local_named(model, line->name, &(struct mistake){0});
    struct ip first = line->addresses[0].ip;
    struct peer_address *address = NULL;

    ip_advance(&first, nth);
    do
        address = peer_with(model, local, &first, address);
    while (address && address != address->peer->addresses);
    return address ? address->peer : NULL;
}

void peer_remove(struct model *model, struct peer *peer)
{
    for (size_t i = 0; i < peer->address_count; i++)
        LIST_REMOVE(&peer->addresses[i], bucket);
    TAILQ_REMOVE(&model->peers, peer, all);
    model->peer_count--;
    model->address_count -= peer->address_count;
    node_release(model, peer->node);
    free(peer);
}

static void add(struct model *model, struct local *local, const struct line *line, uint32_t nth)
{
    const uint64_t *value = line->value;
    struct peer *old = peer_of_line(model, line, nth);
    struct peer *peer = allocate(sizeof(*peer) + value[KEY_IP] * sizeof(peer->addresses[0]));

    peer->replaced = old != NULL;
    if (old) { /* in its place, so that an equal line changes nothing that is laid out in order */
        TAILQ_INSERT_AFTER(&model->peers, old, peer, all);
        peer_remove(model, old);
    } else {
        TAILQ_INSERT_TAIL(&model->peers, peer, all);
    }
    peer->local = local;
    peer->mac = value[KEY_MAC] + nth;
    peer->delay = (uint32_t)value[KEY_DELAY];
    peer->path_mtu = (uint16_t)value[KEY_PATH_MTU];
    peer->loss = (uint8_t)value[KEY_LOSS];
    peer->copies = (uint8_t)value[KEY_COPIES];
    peer->limited = !(value[KEY_PKEY] & FULL_MEMBER);
    if (local->node)
        peer->node = node_use(model, value[KEY_GUID] + nth, value[KEY_PREFIX],
                              (uint16_t)(value[KEY_LID] ? value[KEY_LID] + nth : 0));
    for (; peer->address_count < value[KEY_IP]; peer->address_count++) {
        struct peer_address *address = &peer->addresses[peer->address_count];

        address->peer = peer;
        address->ip = line->addresses[peer->address_count].ip;
        ip_advance(&address->ip, nth);
        LIST_INSERT_HEAD(&model->addresses[ip_hash(&address->ip)], address, bucket);
    }
    model->peer_count++;
    model->address_count += peer->address_count;
}

static bool suits_link(const struct local *local, const struct line *line, struct mistake *mistake)
{
    const uint64_t *ours = local->line.value, *theirs = line->value;
    enum key identity = local->node ? KEY_GUID : KEY_MAC;

    if (!line_suits(line, (enum link)ours[KEY_LINK], mistake))
        return false;
    if (!line->given[identity])
        return mistake_set(mistake, "a peer of %s needs %s=", line->name, key_name(identity));
    if (local->line.given[KEY_WIRE])
        return mistake_set(mistake, "%s has wire=, so its peers are real hosts", line->name);
    if (line->given[KEY_LINK] && theirs[KEY_LINK] != ours[KEY_LINK])
        return mistake_set(mistake, "link differs from that of %s", line->name);
    if (line->given[KEY_VLAN] && theirs[KEY_VLAN] != ours[KEY_VLAN])
        return mistake_set(mistake, "vlan differs from that of %s", line->name);
    if (line->given[KEY_PKEY] && (theirs[KEY_PKEY] ^ ours[KEY_PKEY]) & ~FULL_MEMBER)
        return mistake_set(mistake, "pkey 0x%04lx is not in the partition of %s, which is 0x%04lx",
                           theirs[KEY_PKEY], line->name, ours[KEY_PKEY]);
    return true;
}

static bool range_fits(const struct line *line, struct mistake *mistake)
{
    const uint64_t *value = line->value;
    uint32_t steps = (uint32_t)value[KEY_COUNT] - 1;

    for (size_t i = 0; i < value[KEY_IP]; i++) {
        struct ip last = line->addresses[i].ip;

        if (!ip_advance(&last, steps))
            return mistake_set(mistake, "count runs past the last unicast address");
    }
    if (value[KEY_GUID] + steps < steps || (value[KEY_MAC] + steps) >> 40 != value[KEY_MAC] >> 40 ||
        (value[KEY_LID] && value[KEY_LID] + steps > MAX_LID))
        return mistake_set(mistake, "count runs past the last GUID, MAC or LID");
    return true;
}

static bool port_is_free(const struct model *model, const struct line *line, uint32_t nth,
                         const struct peer *old, struct mistake *mistake)
{
    uint64_t guid = line->value[KEY_GUID] + nth, prefix = line->value[KEY_PREFIX];
    const struct node *node = node_find(model, guid, prefix), *own = node_find(model, guid, 0);
    uint64_t lid = line->value[KEY_LID] + nth;
    const struct node *holder = node_given_lid(model, lid);

    if (own && own->users)
        return mistake_set(mistake, "guid %016lx is a port of this host", guid);
    if (!line->given[KEY_LID])
        return true;
    if (holder && holder != node && !(old && old->node == holder))
        return mistake_set(mistake, "lid %lu is that of port %016lx", lid, holder->guid);
    if (!model->live && node && node->lid_given && node->lid != lid)
        return mistake_set(mistake, "port %016lx already has lid %u", guid, node->lid);
    return true;
}

static bool has_room(const struct model *model, const struct local *local, const struct line *line,
                     struct mistake *mistake)
{
    size_t peers = model->peer_count, addresses = model->address_count;
    size_t nodes = model->nodes_in_use;

    for (uint32_t nth = 0; nth < line->value[KEY_COUNT]; nth++) {
        const struct peer *old = peer_of_line(model, line, nth);
        const struct node *node =
            node_find(model, line->value[KEY_GUID] + nth, line->value[KEY_PREFIX]);

        if (old && !model->live)
            return mistake_set(mistake, "%s already has a peer with this first address",
                               line->name);
        if (local->node && !port_is_free(model, line, nth, old, mistake))
            return false;
        peers += !old;
        addresses += line->value[KEY_IP] - (old ? old->address_count : 0);
        nodes += local->node && !(node && node->users);
    }
    if (peers > MAX_PEERS || addresses > MAX_PEER_ADDRESSES)
        return mistake_set(mistake, "more than %d peers, or %d addresses of peers", MAX_PEERS,
                           MAX_PEER_ADDRESSES);
    return nodes <= MAX_LID || mistake_set(mistake, "more ports than the %d LIDs", MAX_LID);
}

static struct local *local_of(const struct model *model, const struct line *line,
                              struct mistake *mistake)
{
    if (line->given[KEY_IP])
        return local_named(model, line->name, mistake);
    mistake_set(mistake, "a peer needs ip=");
    return NULL;
}

bool peers_set(struct model *model, const struct line *line, struct mistake *mistake)
{
    struct local *local = local_of(model, line, mistake);

    if (!local || !suits_link(local, line, mistake) || !range_fits(line, mistake) ||
        !has_room(model, local, line, mistake))
        return false;
    for (uint32_t nth = 0; nth < line->value[KEY_COUNT]; nth++)
        add(model, local, line, nth);
    return true;
}

bool peers_remove(struct model *model, const struct line *line, struct mistake *mistake)
{
    bool found = false;

    if (!local_of(model, line, mistake))
        return false;
    for (uint32_t nth = 0; nth < line->value[KEY_COUNT]; nth++) {
        struct peer *peer = peer_of_line(model, line, nth);

        found |= peer != NULL;
        if (peer)
            peer_remove(model, peer);
    }
    return found || mistake_set(mistake, "%s has no peer with this first address", line->name);
}
