/* From an IBAT_RESULT to the fields with which a verbs provider brings a queue pair to
 * ready-to-receive, on InfiniBand and on RoCE. What IBAT cannot know on some machines, the provider
 * does know: the tables of its own ports. */
#include <iba/ibat.h>
#include <stdio.h>

#define PARTITION(pkey) ((pkey)&0x7fff)

struct gid_slot {
    const char *gid;
    UINT8 type;
    UINT16 vlan;
};

struct port {
    UINT8 number, lmc;
    UINT16 active_mtu;
    UINT8 priority; /* RoCE: what the port's own settings give the traffic class */
    UINT16 pkeys[4];
    struct gid_slot gids[4];
};

/* A real provider reads these from its hardware. */
static const struct port ports[] = {
    {.number = 1,
     .active_mtu = 4096,
     .pkeys = {0xffff, 0x8001},
     .gids = {{"fe80::2:c903:0:101", IBAT_GID_INFINIBAND, IBAT_UNTAGGED}}},
    {.number = 2,
     .active_mtu = 2048,
     .priority = 3,
     .pkeys = {0xffff},
     .gids = {[2] = {"::ffff:203.0.113.1", IBAT_GID_ROCE_V1, 5},
              [3] = {"::ffff:203.0.113.1", IBAT_GID_ROCE_V2, 5}}}};

/* Named as in struct ibv_qp_attr and its ah_attr. Numbers are in host order. The peer's queue pair
 * and first sequence number come from the connection manager, not from IBAT. */
struct attributes {
    unsigned port_num, pkey_index, path_mtu; /* the last in bytes */
    unsigned dlid, sl, src_path_bits, static_rate, is_global;
    IN6_ADDR dgid;
    unsigned sgid_index, flow_label, hop_limit, traffic_class;
    UINT8 dmac[IBAT_MAC_LEN]; /* RoCE */
    unsigned vlan;            /* RoCE, or IBAT_UNTAGGED */
};

/* On InfiniBand, IBAT may have the prefix fe80:: where the port has its subnet's own. */
static BOOL slot_matches(const struct gid_slot *slot, const IBAT_RESULT *result)
{
    size_t from = result->LinkLayer == IBAT_LINK_INFINIBAND ? 8 : 0;
    IN6_ADDR gid;

    return slot->gid && inet_pton(AF_INET6, slot->gid, &gid) == 1 &&
           !memcmp(gid.s6_addr + from, result->SourceGid.s6_addr + from, sizeof(gid) - from) &&
           slot->type == result->GidType && slot->vlan == result->Vlan;
}

/* With no driver, Port.PortNum may be 0, its GUIDs made up, and GidIndex IBAT_NO_INDEX. The source
 * GID, its type and its VLAN are always known, and they give both the port and the index. */
static const struct port *find_port(const IBAT_RESULT *result, unsigned *gid_index)
{
    for (const struct port *port = ports; port < ports + ARRAYSIZE(ports); port++)
        for (*gid_index = 0; *gid_index < ARRAYSIZE(port->gids); ++*gid_index)
            if (slot_matches(&port->gids[*gid_index], result))
                return port;
    return NULL;
}

/* Without the index, IBAT has not seen the port's table. Its P_Key then names the partition, and
 * the table says whether the port is a full member. */
static unsigned find_pkey(const struct port *port, const IBAT_RESULT *result)
{
    if (result->PKeyIndex != IBAT_NO_INDEX)
        return result->PKeyIndex;
    for (unsigned i = 0; i < ARRAYSIZE(port->pkeys); i++)
        if (PARTITION(port->pkeys[i]) == PARTITION(ntohs(result->PKey)))
            return i;
    return IBAT_NO_INDEX;
}

/* result has a path. Returns FALSE if its source is on no port of this provider. */
static BOOL fill_in(const IBAT_RESULT *result, struct attributes *attributes)
{
    const IBAT_PATH_RECORD *path = &result->Path.Record; /* big-endian, as the SA has it */
    const struct port *port = find_port(result, &attributes->sgid_index);

    if (!port)
        return FALSE;
    attributes->port_num = port->number;
    attributes->pkey_index = find_pkey(port, result);
    attributes->path_mtu = min(result->Mtu, port->active_mtu);
    attributes->static_rate = path->Rate & 0x3f; /* if unknown it is 0, the port's full speed */
    attributes->sl = result->Sl;
    attributes->dgid = result->DestinationGid;
    attributes->flow_label = ntohl(path->FlowAndHops) >> 8 & 0xfffff;
    attributes->hop_limit = result->HopLimit;
    attributes->traffic_class = result->TrafficClass;
    if (result->LinkLayer == IBAT_LINK_INFINIBAND) {
        attributes->dlid = ntohs(path->DestinationLid);
        attributes->src_path_bits = ntohs(path->SourceLid) & ((1U << port->lmc) - 1);
        attributes->is_global = result->HopLimit > 1; /* the path crosses a router */
    } else {
        attributes->is_global = TRUE;
        attributes->vlan = result->Vlan;
        memcpy(attributes->dmac, result->DestinationMac, IBAT_MAC_LEN);
        if (result->GidIndex == IBAT_NO_INDEX) /* then IBAT has not seen the priorities either */
            attributes->sl = port->priority;
    }
    return attributes->pkey_index != IBAT_NO_INDEX;
}

static void print(const struct attributes *attributes, BOOL is_roce)
{
    const UINT8 *mac = attributes->dmac;
    char text[INET6_ADDRSTRLEN];

    printf("port_num %u, pkey_index %u, path_mtu %u, sl %u, static_rate %u, is_global %u\n",
           attributes->port_num, attributes->pkey_index, attributes->path_mtu, attributes->sl,
           attributes->static_rate, attributes->is_global);
    printf("dgid %s, sgid_index %u, flow_label %u, hop_limit %u, traffic_class %u\n",
           inet_ntop(AF_INET6, &attributes->dgid, text, sizeof(text)), attributes->sgid_index,
           attributes->flow_label, attributes->hop_limit, attributes->traffic_class);
    if (is_roce)
        printf("dmac %02x:%02x:%02x:%02x:%02x:%02x, vlan %u\n", mac[0], mac[1], mac[2], mac[3],
               mac[4], mac[5], attributes->vlan);
    else
        printf("dlid %u, src_path_bits %u\n", attributes->dlid, attributes->src_path_bits);
}

int main(int argc, char **argv)
{
    IBAT_OPTIONS options = {.Size = sizeof(options), .Flags = IBAT_WANT_PATH};
    IBAT_RESULT result = {.Size = sizeof(result)};
    SOCKADDR_IN peer = {.sin_family = AF_INET};
    struct attributes attributes = {0};
    char text[IBAT_MAX_SENTENCE];

    if (argc != 2 || inet_pton(AF_INET, argv[1], &peer.sin_addr) != 1) {
        fprintf(stderr, "usage: example_ready_to_receive IPV4-ADDRESS\n");
        return 2;
    }
    /* A fabric listing names a peer, but has no path to it. */
    if (IbatResolveEx(NULL, (SOCKADDR *)&peer, &options, &result) == IBAT_E_NO_PATH)
        IbatResolveEx(NULL, (SOCKADDR *)&peer, NULL, &result);
    if (FAILED(result.Status)) {
        fprintf(stderr, "%s\n", IbatDescribe(result.Status, &result, text, sizeof(text)));
        return 1;
    }
    if (!result.HasPath) {
        /* A real provider now sends that query, and takes the fields from the SA's answer. */
        printf("ask the SA for a path to %s with P_Key 0x%04x\n",
               inet_ntop(AF_INET6, &result.DestinationGid, text, sizeof(text)), ntohs(result.PKey));
        return 0;
    }
    if (!fill_in(&result, &attributes)) {
        fprintf(stderr, "No port of this provider has that source GID and partition.\n");
        return 1;
    }
    print(&attributes, result.LinkLayer == IBAT_LINK_ROCE);
    return 0;
}
