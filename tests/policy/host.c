#include "host.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROOM = 128
};

static struct ip_address ip_addresses[ROOM];
static struct ip_route routes[ROOM];
static struct rdma_interface interfaces[ROOM];
static struct rdma_address rdma_addresses[ROOM];
static IBAT_GID_ENTRY gids[2 * ROOM];
static struct snapshot host;

/* Reads up to a space or the end. */
static IBAT_IP prefix_of(const char *text, unsigned *length)
{
    char address[INET6_ADDRSTRLEN];
    size_t end = strcspn(text, "/ ");
    IBAT_IP ip;

    snprintf(address, sizeof(address), "%.*s", (int)end, text);
    *length = text[end] == '/' ? (unsigned)strtoul(text + end + 1, NULL, 10) : 0;
    if (inet_pton(AF_INET6, address, &ip) == 1)
        return ip;
    assert_int_equal(inet_pton(AF_INET, address, &ip), 1);
    *length += V4_PREFIX_BITS;
    return ip_from_v4(&ip);
}

IBAT_IP ip_of(const char *text)
{
    return prefix_of(text, &(unsigned){0});
}

struct key key_of(const char *source, const char *destination)
{
    const char *wildcard = strchr(destination, ':') ? "::" : "0.0.0.0";

    return (struct key){.source = ip_of(source ? source : wildcard),
                        .destination = ip_of(destination)};
}

const char *text_of_gid(const void *gid)
{
    static char text[INET6_ADDRSTRLEN];

    return inet_ntop(AF_INET6, gid, text, sizeof(text));
}

const char *text_of_mac(const uint8_t *mac)
{
    static char text[3 * IBAT_MAC_LEN];

    snprintf(text, sizeof(text), "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3],
             mac[4], mac[5]);
    return text;
}

void host_route(const char *prefix, const char *gateway, uint32_t index, uint32_t metric)
{
    struct ip_route *route = &routes[host.ip.route_count++];

    *route = (struct ip_route){.index = index, .metric = metric, .connected = true};
    route->prefix = prefix_of(prefix, &route->prefix_length);
    if (gateway)
        route->gateway = ip_of(gateway);
}

static void add_address(const struct nic *nic, const char *text, uint16_t slot)
{
    struct ip_address *address = &ip_addresses[host.ip.address_count++];

    *address = (struct ip_address){.luid = nic->index, .index = nic->index, .usable = *text != '?'};
    address->preferred = !strchr("?~", *text);
    address->skipped = *text == '!';
    text += strspn(text, "?~!");
    address->key.ip = prefix_of(text, &address->prefix_length);
    host_route(text, NULL, nic->index, nic->metric);
    if (nic->link)
        rdma_addresses[host.ports.address_count++] =
            (struct rdma_address){.key.ip = address->key.ip, .interface_id = nic->index};
    for (uint8_t i = 0; nic->link == IBAT_LINK_ROCE && !nic->no_gids && i < 2; i++) {
        IBAT_GID_ENTRY *entry = &gids[host.ports.gid_count++];

        *entry = (IBAT_GID_ENTRY){.PortGuid = host_interface(nic->index)->info.Identity.PortGuid,
                                  .InterfaceId = nic->index,
                                  .Index = (uint16_t)(slot + i),
                                  .Type = (uint8_t)(IBAT_GID_ROCE_V1 + i)};
        memcpy(&entry->Gid, &address->key.ip, sizeof(entry->Gid));
    }
}

struct rdma_interface *host_add(struct nic nic)
{
    uint64_t guid =
        __builtin_bswap64(0x0002c90300000100U + (nic.port_of ? nic.port_of : nic.index));
    uint16_t pkey = swap16(nic.partition ? nic.partition : 0xffff), slot = 2;
    struct rdma_interface *rdma = &interfaces[host.ports.interface_count];

    *rdma = (struct rdma_interface){
        .capabilities = nic.capabilities | (nic.no_pkey ? INTERFACE_SEES_PKEY_TABLE : 0),
        .info = {.Id = nic.index,
                 .Identity = {.PortGuid = guid,
                              .Luid = nic.index,
                              .Mac = {2, 0, 0, 0, 1, (uint8_t)nic.index},
                              .Vlan = nic.vlan ? nic.vlan : IBAT_UNTAGGED,
                              .Partition = pkey_as_full_member(pkey),
                              .LinkLayer = nic.link},
                 .State = {.Gid.unicast = {0x80fe, guid},
                           .PKey = pkey,
                           .PKeyIndex = nic.no_pkey ? IBAT_NO_INDEX : 0,
                           .Up = !nic.down,
                           .Group.Scope = 2,
                           .Ethernet.Mtu = nic.mtu ? nic.mtu : 1500}}};
    host.ports.interface_count += nic.link != 0;
    for (const char *text = nic.addresses; *text; text += strspn(text, " "), slot += 2) {
        add_address(&nic, text, slot);
        text += strcspn(text, " ");
    }
    return rdma;
}

struct rdma_interface *host_interface(uint32_t index)
{
    return ports_interface(&host.ports, index);
}

void host_reset(void)
{
    host = (struct snapshot){
        .ip = {.addresses = ip_addresses,
               .routes = routes,
               .has_ipv6 = true,
               .hop_limit_v4 = 128,
               .hop_limit_v6 = 64},
        .ports = {.interfaces = interfaces, .addresses = rdma_addresses, .gids = gids}};
    host_add((struct nic){A1, IBAT_LINK_INFINIBAND, "192.0.2.1/24 2001:db8::1/64 fe80::a1/64",
                          .capabilities = IBAT_INTERFACE_SOLICITS});
    host_add((struct nic){A2, IBAT_LINK_INFINIBAND,
                          .addresses = "198.18.0.1/21 2001:db8:2::1/64 fe80::a2/64"});
    host_add((struct nic){A1_8001, IBAT_LINK_INFINIBAND, "198.51.100.1/24 2001:db8:8001::1/64",
                          .port_of = A1, .partition = 0x8001});
    host_add((struct nic){ETH0, IBAT_LINK_ROCE,
                          .addresses = "203.0.113.1/24 2001:db8:e::1/64 fe80::e/64"});
    host_add((struct nic){OFFICE, .addresses = "198.19.0.1/24"});
    host_route("198.19.1.0/24", "192.0.2.254", A1, 0);
    host_route("198.19.2.0/24", "203.0.113.254", ETH0, 0);
    host_route("2001:db8:f::/64", "2001:db8:e::fe", ETH0, 0);
}

struct snapshot *host_snapshot(void)
{
    ip_keys_index(ip_addresses, host.ip.address_count, sizeof(*ip_addresses));
    snapshot_join(&host);
    return &host;
}
