/* What a lookup can be asked, and how it can end. ibat.h includes this; by itself it needs no
 * operating system. */
#ifndef IBA_IBAT_LOOKUP_H
#define IBA_IBAT_LOOKUP_H

#include <iba/ibat_types.h>

#define IBAT_MAX_PEERS 262144 /* in one batch, and waiting in one process */

#define IBAT_NO_WAIT 0x1 /* start the work and return E_PENDING; call again for the outcome */
#define IBAT_REFRESH 0x2 /* trust nothing remembered: ask the peer, and the SA, again */
#define IBAT_WANT_PATH 0x4
#define IBAT_SET_TRAFFIC_CLASS 0x8 /* RoCE: use TrafficClass rather than the port's default */
#define IBAT_CHECK 0x10          /* as REFRESH, but ask even a mapped peer, and withdraw nothing */
#define IBAT_SET_SERVICE_ID 0x20 /* these two need IBAT_OPTIONS_QOS */
#define IBAT_SET_QOS_CLASS 0x40

/* Further capabilities of an interface, which name its back end. With none of the first three that
 * is ibat.sys. Other back ends give 0 for a LID, port number, rate or partition that they
 * cannot know, and IBAT_NO_INDEX for an index. */
#define IBAT_INTERFACE_VENDOR_V5 0x100 /* a vendor's IBAT device, as in WinOFED 2 */
#define IBAT_INTERFACE_VENDOR_V6 0x200 /* as in WinOFED 3.2 */
#define IBAT_INTERFACE_NO_DRIVER 0x400 /* its registry key or, if DECLARED, ibatctl attach */
#define IBAT_INTERFACE_LISTED 0x800    /* its peers are named from a saved fabric listing */
#define IBAT_INTERFACE_ROCE_V1 0x1000  /* it has no RoCE v2 */

/* Where a CaGuid or PortGuid is unknown, an id stands in that every call here accepts. It is never
 * 0 and lasts across restarts, but no hardware has it: it starts with the bytes 03 49 42. */
#define IBAT_MADE_UP_ID 0x424903
#define IBAT_ID_IS_MADE_UP(id) (((id)&0xffffff) == IBAT_MADE_UP_ID)

typedef enum IBAT_STEP {
    IBAT_STEP_SOURCE,
    IBAT_STEP_PORT,
    IBAT_STEP_ROUTE,
    IBAT_STEP_NEIGHBOUR,
    IBAT_STEP_GID,
    IBAT_STEP_PKEY,
    IBAT_STEP_PATH,
    IBAT_STEP_COUNT
} IBAT_STEP;

/* Who named the next hop. */
typedef enum IBAT_VIA {
    IBAT_VIA_NOBODY,
    IBAT_VIA_LOOPBACK,
    IBAT_VIA_ARITHMETIC,     /* multicast, broadcast, or a RoCE v1 link-local GID */
    IBAT_VIA_MAPPING,        /* an administrator's */
    IBAT_VIA_DRIVER,         /* what the adapter has heard */
    IBAT_VIA_NET_ENTRY2,     /* GetIpNetEntry2 */
    IBAT_VIA_NET_TABLE2,     /* GetIpNetTable2 */
    IBAT_VIA_NET_TABLE,      /* GetIpNetTable */
    IBAT_VIA_RESOLVE_ENTRY2, /* ResolveIpNetEntry2 */
    IBAT_VIA_SEND_ARP
} IBAT_VIA;

/* Why an adapter whose driver knows of NetworkDirect is no RDMA interface. */
typedef enum IBAT_NOT_RDMA {
    IBAT_NOT_RDMA_ORDINARY, /* it is not such an adapter */
    IBAT_NOT_RDMA_DISABLED,
    IBAT_NOT_RDMA_IWARP,
    IBAT_NOT_RDMA_UNDECLARED, /* its registry key names no technology */
    IBAT_NOT_RDMA_UNATTACHED  /* InfiniBand, which needs ibatctl attach */
} IBAT_NOT_RDMA;

/* What one resolution did. */
typedef struct IBAT_TRACE {
    UINT32 Passed;                        /* a bit for each step that succeeded */
    UINT32 FailedStep;                    /* IBAT_STEP_COUNT on success */
    UINT32 Microseconds[IBAT_STEP_COUNT]; /* spent in each step */
    UINT32 Via;                           /* IBAT_VIA */
    UINT32 AskedVia;  /* the blocking call that asked the neighbour, or IBAT_VIA_NOBODY */
    UINT32 Tries;     /* times that the neighbour was asked */
    UINT32 Contested; /* two GIDs have claimed the next hop's address in the last minute */
    IBAT_NAMELESS union {
        UINT32 Reserved[3];
        UINT32 NotRdma; /* IBAT_NOT_RDMA, of the interface that is to blame */
    };
} IBAT_TRACE;

/* Zero is the default for every field but Size. A NULL IBAT_OPTIONS means every default. */
typedef struct IBAT_OPTIONS {
    UINT32 Size; /* sizeof(IBAT_OPTIONS) */
    UINT32 Flags;
    UINT32 TimeoutMs; /* or INFINITE */
    UINT32 Tries;  /* ask a silent neighbour this often, spread over the timeout, 100/s at most */
    UINT8 GidType; /* RoCE: IBAT_GID_ROCE_V1 or V2; by default V2 where the port has it */
    UINT8 TrafficClass;
    UINT8 Reserved[6];
    IBAT_TRACE *Trace; /* IbatResolveEx alone: bypass this process's cache and report each step */
} IBAT_OPTIONS;

/* The same, with what the SA chooses a path by. Pass &Options, with the Size of the whole. Where no
 * SA is told of them, the path is the usual one, and its ServiceId is 0. */
typedef struct IBAT_OPTIONS_QOS {
    IBAT_OPTIONS Options;
    UINT64 ServiceId; /* big-endian */
    UINT16 QosClass;  /* below 4096 */
    UINT8 Reserved[6];
} IBAT_OPTIONS_QOS;

/* Why a call failed, more finely than its HRESULT says. Later releases append to this. */
typedef enum IBAT_REASON {
    IBAT_REASON_NONE,
    IBAT_REASON_PENDING,
    IBAT_REASON_NULL_ARGUMENT,
    IBAT_REASON_BAD_OPTIONS,
    IBAT_REASON_BAD_FAMILY,
    IBAT_REASON_MIXED_FAMILIES,
    IBAT_REASON_NO_DESTINATION,
    IBAT_REASON_BAD_SCOPE,
    IBAT_REASON_NO_IPV6,
    IBAT_REASON_NO_DRIVER,
    IBAT_REASON_DRIVER_VERSION,
    IBAT_REASON_FOREIGN_SOURCE,
    IBAT_REASON_NOT_RDMA_SOURCE,
    IBAT_REASON_TENTATIVE_SOURCE,
    IBAT_REASON_NO_SOURCE,
    IBAT_REASON_PORT_DOWN,
    IBAT_REASON_NO_PKEY,
    IBAT_REASON_NO_ROUTE,
    IBAT_REASON_NOT_RDMA_ROUTE,
    IBAT_REASON_IP_GATEWAY,
    IBAT_REASON_NOT_ROUTABLE,
    IBAT_REASON_ROCE_BROADCAST,
    IBAT_REASON_LOCAL_UNREACHABLE,
    IBAT_REASON_NO_GID_YET,
    IBAT_REASON_NO_SUCH_GID,
    IBAT_REASON_NO_ANSWER,
    IBAT_REASON_BAD_LINK_ADDRESS,
    IBAT_REASON_PEER_HAS_NO_GID,
    IBAT_REASON_NOT_MAPPED,
    IBAT_REASON_NO_PATH,
    IBAT_REASON_SA_SILENT,
    IBAT_REASON_CANCELLED,
    IBAT_REASON_TOO_MANY,
    IBAT_REASON_NO_MEMORY,
    IBAT_REASON_SYSTEM, /* a Windows call failed */
    IBAT_REASON_NOT_LISTED,
    IBAT_REASON_AMBIGUOUS_MAC,
    IBAT_REASON_BAD_SAVED_DATA,
    IBAT_REASON_ACCESS_DENIED,
    IBAT_REASON_THROTTLED,
    IBAT_REASON_UNKNOWN_PKEY,
    IBAT_REASON_DEVICE_ERROR,
    IBAT_REASON_DEVICE_PKEY,
    IBAT_REASON_DEVICE_TIMEOUT,
    IBAT_REASON_SLOW_SYSTEM,
    IBAT_REASON_SAVED_DATA_BUSY,
    IBAT_REASON_BAD_KEY_VALUE,
    IBAT_REASON_KEY_CONTRADICTS,
    IBAT_REASON_PORT_NOT_LISTED,
    IBAT_REASON_PORT_AMBIGUOUS,
    IBAT_REASON_WRONG_GUID,
    IBAT_REASON_WRONG_GID_TYPE
} IBAT_REASON;

/* What a change has altered. Later releases append to this. */
typedef enum IBAT_ASPECT {
    IBAT_ASPECT_UNKNOWN,
    /* Of an interface. These are numbers, in host order: */
    IBAT_ASPECT_PRESENCE, /* 0 or 1 */
    IBAT_ASPECT_LINK,     /* 1 for up. From 1 to 1, it has been down meanwhile */
    IBAT_ASPECT_LID,
    IBAT_ASPECT_PKEY,    /* 0 while the port's table lacks the partition */
    IBAT_ASPECT_MANAGER, /* its SubnetEpoch */
    IBAT_ASPECT_MTU,     /* RoCE, in bytes */
    /* In the rest, zero stands for none, or for a peer that is unknown: */
    IBAT_ASPECT_ADDRESS, /* one that can be a source */
    IBAT_ASPECT_GID,     /* the port's own, or one of its table */
    /* Of a neighbour: */
    IBAT_ASPECT_PEER_GID,
    IBAT_ASPECT_PEER_MAC /* where the back end has no GID for it */
} IBAT_ASPECT;

typedef union IBAT_VALUE {
    IBAT_IP Ip;
    IBAT_GID Gid;
    UINT8 Mac[IBAT_MAC_LEN];
    UINT32 Number;
} IBAT_VALUE;

typedef struct IBAT_DIFFERENCE {
    IBAT_CHANGE Change;
    UINT32 Aspect; /* IBAT_ASPECT */
    UINT32 Reserved;
    IBAT_VALUE From;
    IBAT_VALUE To;
} IBAT_DIFFERENCE;

typedef struct IBAT_GID_FILTER {
    UINT64 PortGuid; /* 0 for any */
    UINT64 Luid;     /* 0 for any */
    UINT16 Vlan;     /* compared if MatchVlan is set */
    UINT8 MatchVlan;
    UINT8 Type; /* or IBAT_GID_ANY */
    UINT32 Reserved;
} IBAT_GID_FILTER;

#endif
