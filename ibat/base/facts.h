/* What ibat.dll knows of this host, as plain data: the IP stack's tables, which dll/windows reads,
 * and the RDMA ports, which the back ends list. dll/policy decides from these alone. */
#ifndef BASE_FACTS_H
#define BASE_FACTS_H

#include "base/adapter_key.h"
#include "base/addressing.h"

/* ---- Finding an array's rows by IP address ---- */

/* The first member of each row. The rows are their own hash buckets, so nothing is allocated. */
struct ip_key {
    IBAT_IP ip;
    struct ip_key *bucket, *next; /* NULL until the array is indexed */
};

static inline struct ip_key *ip_key_home(void *rows, size_t count, size_t size, const IBAT_IP *ip)
{
    return (void *)((char *)rows + hash_key(0, 0, ip, sizeof(*ip)) % count * size);
}

static inline void ip_keys_index(void *rows, size_t count, size_t size)
{
    for (size_t i = count; i--;) {
        struct ip_key *key = (void *)((char *)rows + i * size);
        struct ip_key *home = ip_key_home(rows, count, size, &key->ip);

        key->next = home->bucket;
        home->bucket = key;
    }
}

static inline void *ip_key_match(struct ip_key *key, const IBAT_IP *ip)
{
    while (key && !ip_equal(&key->ip, ip))
        key = key->next;
    return key;
}

/* Visits the rows that have an address, in the array's order. */
#define FOR_EACH_WITH_IP(row, rows, count, ip) \
    for (__typeof__(*(rows)) *row = \
             (count) ? ip_key_match(ip_key_home(rows, count, sizeof(*row), ip)->bucket, ip) \
                     : NULL; \
         row; row = ip_key_match(row->key.next, ip))

/* ---- The IP stack ---- */

/* Prefix lengths count from the start of an IBAT_IP, so an IPv4 /24 has 120. */
enum {
    V4_PREFIX_BITS = IP_V4_OFFSET * 8
};

/* Here and below, index is the IP stack's number for an interface, and 0 means unknown or any. */
struct ip_address {
    struct ip_key key;
    uint64_t luid; /* 0 on Server 2003 */
    uint32_t index;
    unsigned prefix_length;
    bool usable;    /* neither tentative nor duplicate */
    bool preferred; /* nor deprecated */
    bool skipped;   /* marked SkipAsSource */
};

struct ip_route {
    IBAT_IP prefix;
    IBAT_IP gateway; /* a wildcard if on-link */
    uint64_t metric; /* the route's and its interface's together */
    uint32_t index;
    unsigned prefix_length;
    bool connected;
};

/* A network adapter that is present. */
struct adapter {
    char name[ADAPTER_NAME_SIZE];
    uint64_t luid;
    uint32_t index, mtu;
    uint8_t mac[IBAT_MAC_LEN];
    bool up;
    struct adapter_key key;
    /* Why it is no RDMA interface. With a fault, it is meant to be one: */
    IBAT_NOT_RDMA not_rdma;
    IBAT_REASON fault;
    uint32_t fault_detail;
};

struct ip_tables {
    struct adapter *adapters; /* read only if a back end needs them */
    struct ip_address *addresses;
    struct ip_route *routes;
    size_t adapter_count, address_count, route_count;
    bool has_ipv6;
    uint8_t hop_limit_v4, hop_limit_v6; /* read only on a host with RoCE */
};

/* ---- The RDMA ports ---- */

struct rdma_interface {
    IBAT_INTERFACE info;
    const struct backend *backend;
    uint32_t capabilities; /* those of info.Identity that the back end can use */
    uint32_t index;        /* snapshot_join finds it, if the back end does not know it */
    /* Of a declared InfiniBand port, and otherwise zero: */
    const struct saved_port *declared;
    uint16_t listing; /* that of its fabric, if that is known */
    uint8_t path_mtu; /* for static paths */
};

/* What an interface's back end can do, beside the public IBAT_INTERFACE_ capabilities. */
enum {
    /* The hooks hear every peer, and ibat.sys names none that has outlived the confirm limit. */
    INTERFACE_HEARS_PEERS = 0x10000,
    INTERFACE_REPORTS_CHANGES = 0x20000, /* of its port, addresses and GIDs */
    INTERFACE_SEES_PKEY_TABLE = 0x40000, /* so a PKeyIndex of IBAT_NO_INDEX means "no member" */
    INTERFACE_FINDS_PATHS = 0x80000,     /* to any GID, through ibat.sys */
    INTERFACE_NAMES_BY_PATH = 0x100000,  /* path_to_neighbour names a peer, and gives its path */
    INTERFACE_IPV4_ONLY = 0x200000,
    INTERFACE_ONE_GID_TYPE = 0x400000, /* RoCE: the version that it lacks will not come later */
    /* With either, ibat.sys reports a peer that has moved. */
    INTERFACE_REPORTS_MOVES = INTERFACE_FINDS_PATHS | IBAT_INTERFACE_TRACKS_NEIGHBOURS,
    INTERFACE_PUBLIC_CAPABILITIES = 0xffff
};

static inline bool rdma_is_active(const struct rdma_interface *rdma)
{
    return rdma->capabilities & INTERFACE_SEES_PKEY_TABLE ? state_is_active(&rdma->info.State)
                                                          : rdma->info.State.Up;
}

struct rdma_address {
    struct ip_key key;
    uint32_t interface_id;
    /* Set by snapshot_join: */
    uint32_t index;
    struct rdma_interface *rdma;
    const struct ip_address *in_stack; /* NULL if the IP stack does not have the address */
    bool has_gid;                      /* on a bond, only the active port's has */
};

struct ports {
    struct rdma_interface *interfaces; /* oldest first */
    struct rdma_address *addresses;    /* in the order of their interfaces */
    IBAT_GID_ENTRY *gids;
    const struct saved *saved; /* or NULL */
    size_t interface_count, address_count, gid_count;
    IBAT_REASON absent; /* why no back end knows an RDMA interface, if none does */
    bool has_driver;
    IBAT_SETTINGS settings;
    uint64_t generation;   /* ibat.sys's, of the last change to any of this */
    uint64_t change_count; /* ibat.sys's, of all changes, before any of this was read */
};

static inline struct rdma_interface *ports_interface(const struct ports *ports, uint32_t id)
{
    for (size_t i = 0; i < ports->interface_count; i++) {
        if (ports->interfaces[i].info.Id == id)
            return &ports->interfaces[i];
    }
    return NULL;
}

#endif
