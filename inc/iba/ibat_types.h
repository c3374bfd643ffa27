/* Types shared by the DLL, the device and the hooks. This header needs no operating system.
 *
 * In every IBAT header GUIDs, GIDs, P_Keys, LIDs and addresses are big-endian. Other numbers are
 * in host order. Reserved fields are zero. */
#ifndef IBA_IBAT_TYPES_H
#define IBA_IBAT_TYPES_H

#ifdef _WIN32
#include <basetsd.h>
#define IBAT_CALL __stdcall
typedef unsigned long IBAT_ULONG;
typedef long IBAT_LONG;
#else
#include <stdint.h>
#define IBAT_CALL
typedef uint8_t UINT8;
typedef uint16_t UINT16;
typedef uint32_t UINT32;
typedef uint64_t UINT64;
typedef uint32_t IBAT_ULONG;
typedef int32_t IBAT_LONG;
#endif

/* Marks a union in which a reserved field has gained a meaning. Strict C99 would refuse it. */
#ifdef __GNUC__
#define IBAT_NAMELESS __extension__
#elif defined(_MSC_VER)
#define IBAT_NAMELESS __pragma(warning(suppress : 4201))
#else
#define IBAT_NAMELESS
#endif

#define IBAT_MAC_LEN 6

/* Limits. A request beyond one is refused and changes nothing, except that endpoints, neighbours
 * and paths come from the network: there the least recently used entry makes room. */
#define IBAT_MAX_INTERFACES 256
#define IBAT_MAX_ADDRESSES 1024 /* on one interface */
#define IBAT_MAX_GIDS 256       /* slots on one port */
#define IBAT_MAX_ENDPOINTS 262144
#define IBAT_MAX_MAPPINGS 65536

/* Link layers. */
#define IBAT_LINK_INFINIBAND 1
#define IBAT_LINK_ROCE 2

/* GID types. */
#define IBAT_GID_ANY 0 /* in options: the port's default; in filters: every type */
#define IBAT_GID_ROCE_V1 1
#define IBAT_GID_ROCE_V2 2
#define IBAT_GID_INFINIBAND 3

#define IBAT_UNTAGGED 0xffff /* as a VLAN; differs from VLAN 0 */
#define IBAT_NO_INDEX 0xffff

typedef union IBAT_GID {
    UINT8 raw[16];
    struct {
        UINT64 prefix;
        UINT64 interface_id;
    } unicast;
} IBAT_GID;

/* An address of either family. IPv4 takes the mapped form, ::ffff:a.b.c.d. */
typedef union IBAT_IP {
    UINT8 Bytes[16];
    UINT64 Halves[2];
} IBAT_IP;

/* An address of this host. */
typedef struct IBAT_ADDRESS {
    IBAT_IP Ip;
    UINT32 ScopeId; /* of a link-local IPv6 address, where known; else 0 */
    UINT32 Reserved;
} IBAT_ADDRESS;

typedef struct IBAT_PORT_RECORD {
    UINT64 CaGuid;
    UINT64 PortGuid;
    UINT16 PKey;
    UINT8 PortNum;
    UINT8 Reserved[5];
} IBAT_PORT_RECORD;

/* A path record as it travels on the wire: every field is big-endian. */
typedef struct IBAT_PATH_RECORD {
    UINT64 ServiceId;
    IBAT_GID DestinationGid;
    IBAT_GID SourceGid;
    UINT16 DestinationLid;
    UINT16 SourceLid;
    UINT32 FlowAndHops; /* raw (bit 31), flow label (27-8), hop limit (7-0) */
    UINT8 TrafficClass;
    UINT8 ReversibleAndCount; /* reversible (bit 7), path count */
    UINT16 PKey;
    UINT16 QosAndSl; /* QoS class (12 bits), SL (4) */
    UINT8 Mtu;       /* selector (2 bits), value (6): 1 is 256 bytes, 5 is 4096 */
    UINT8 Rate;      /* selector, value */
    UINT8 Lifetime;  /* selector, value */
    UINT8 Preference;
    UINT8 Reserved[6];
} IBAT_PATH_RECORD;

typedef union IBAT_PATH_BLOB {
    UINT8 byte[64];
    IBAT_PATH_RECORD Record;
} IBAT_PATH_BLOB;

/* The optional fields of a path query. */
#define IBAT_PATH_SERVICE_ID 0x10 /* ServiceId */
#define IBAT_PATH_QOS_CLASS 0x20  /* the QoS class in QosAndSl */

/* Interface capabilities. An adapter may not set 0x100 or above, which are the DLL's. */
#define IBAT_INTERFACE_SOLICITS 0x1 /* sends ARP and neighbour solicitations when asked */
#define IBAT_INTERFACE_ASKS_SA 0x2  /* carries path queries; without it paths are built locally */
#define IBAT_INTERFACE_TRACKS_NEIGHBOURS 0x4 /* RoCE: reports IP -> MAC */
#define IBAT_INTERFACE_DECLARED 0x8          /* the DLL's: attached by an administrator */
#define IBAT_INTERFACE_CONFIRMS 0x10         /* also solicits one endpoint by unicast */

/* What never changes about an interface: (port, partition) on InfiniBand, (port, VLAN) on RoCE. */
typedef struct IBAT_INTERFACE_IDENTITY {
    UINT64 CaGuid;
    UINT64 PortGuid;
    UINT64 Luid; /* NET_LUID.Value, or 0 on a system without LUIDs */
    UINT8 Mac[IBAT_MAC_LEN];
    UINT16 Vlan; /* IBAT_UNTAGGED on InfiniBand */
    UINT32 Capabilities;
    UINT16 Partition; /* the P_Key with its full-member bit; 0xffff on RoCE */
    UINT8 PortNum;
    UINT8 LinkLayer;
} IBAT_INTERFACE_IDENTITY;

/* The IPoIB broadcast group, whose parameters serve for paths when no SA is asked. */
typedef struct IBAT_GROUP {
    UINT32 FlowLabel;
    UINT16 Lid;
    UINT8 Scope; /* of the link's MGIDs, normally 2 */
    UINT8 Sl;
    UINT8 Mtu; /* this and the next two: the 6-bit value, with no selector */
    UINT8 Rate;
    UINT8 Lifetime;
    UINT8 TrafficClass;
    UINT8 HopLimit;
    UINT8 Reserved[3];
} IBAT_GROUP;

typedef struct IBAT_ETHERNET {
    UINT32 Mtu; /* of the IP interface, in bytes. Clients get no more than RoCE can use of it. */
    UINT8 DefaultTrafficClass;
    UINT8 Reserved[1];
    UINT16 RoceFrameSize; /* the adapter's limit on a path's MTU, 256 to 4096. 0 means 1024. */
    UINT8 SlOfDscp[64];   /* indexed by the traffic class's top six bits */
} IBAT_ETHERNET;

/* What does change about an interface. */
typedef struct IBAT_INTERFACE_STATE {
    IBAT_GID Gid;       /* InfiniBand: the port's own */
    UINT32 SubnetEpoch; /* differs after each change or restart of the subnet manager */
    UINT16 Lid;
    UINT16 PKey;      /* as the port's table holds it, or the partition if it holds none */
    UINT16 PKeyIndex; /* IBAT_NO_INDEX if the table holds none; 0 on RoCE */
    UINT8 Up;
    IBAT_NAMELESS union {
        UINT8 Reserved[5];
        UINT8 Lmc; /* 0 to 7: this port, and so each peer, has 2^Lmc LIDs */
    };
    IBAT_GROUP Group;       /* InfiniBand */
    IBAT_ETHERNET Ethernet; /* RoCE */
} IBAT_INTERFACE_STATE;

typedef struct IBAT_INTERFACE {
    UINT32 Id; /* never 0; a new one is given whenever the link goes down or loses its P_Key */
    UINT32 Reserved;
    IBAT_INTERFACE_IDENTITY Identity;
    IBAT_INTERFACE_STATE State;
} IBAT_INTERFACE;

/* A filled slot of a port's GID table. An InfiniBand port has one, its own GID at index 0. */
typedef struct IBAT_GID_ENTRY {
    IBAT_GID Gid;
    UINT64 PortGuid;
    UINT64 Luid;
    UINT32 InterfaceId;
    UINT16 Index;
    UINT16 Vlan;
    UINT8 Mac[IBAT_MAC_LEN];
    UINT8 Type;
    UINT8 Reserved;
} IBAT_GID_ENTRY;

/* Kinds of change. Learning a new peer is none. Treat an unknown kind as EVERYTHING. */
#define IBAT_CHANGE_EVERYTHING 1 /* a flush, a save, or more changes than are remembered */
#define IBAT_CHANGE_INTERFACE 2  /* its arrival, departure, state, addresses or GIDs */
#define IBAT_CHANGE_NEIGHBOUR 3  /* Subject.Ip has moved or gone */
#define IBAT_CHANGE_ENDPOINT 4   /* Subject.Gid has gone */
#define IBAT_CHANGE_PATH 5       /* the path to Subject.Gid no longer holds */
#define IBAT_CHANGE_ROUTES 6     /* from the DLL alone: the IP stack's routes or addresses */

typedef struct IBAT_CHANGE {
    UINT32 Kind;
    UINT32 InterfaceId; /* this and Luid are 0 where the change is not one interface's */
    UINT64 Luid;
    union {
        IBAT_IP Ip;
        IBAT_GID Gid;
    } Subject;
} IBAT_CHANGE;

#endif
