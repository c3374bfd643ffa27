/* ibat.dll: from IP addresses to GIDs, a P_Key and a path.
 *
 * Every call is thread-safe and needs no set-up, not even WSAStartup. None may be made from
 * DllMain. The DLL stays loaded once it has been used. Port numbers, flow labels and unused
 * sockaddr bytes are ignored, and ::ffff:a.b.c.d means a.b.c.d. */
#ifndef IBA_IBAT_H
#define IBA_IBAT_H

#include <winsock2.h>
#include <ws2tcpip.h>

#include <iba/ibat_types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Failures, besides E_POINTER, E_INVALIDARG, E_OUTOFMEMORY, E_PENDING, E_UNEXPECTED, E_NOTIMPL. */
#define IBAT_E_NO_DRIVER ((HRESULT)0x80070002L)  /* ibat.sys is not running */
#define IBAT_E_NOT_RDMA ((HRESULT)0x80070490L)   /* the source is on no RDMA interface */
#define IBAT_E_PORT_DOWN ((HRESULT)0x8007048FL)  /* its port is down or has left the partition */
#define IBAT_E_NO_ROUTE ((HRESULT)0x800704CFL)   /* or none that RDMA can follow */
#define IBAT_E_NO_ANSWER ((HRESULT)0x80070043L)  /* the neighbour did not answer in time */
#define IBAT_E_NO_PATH ((HRESULT)0x800704D0L)    /* it answered, but has no GID or no path */
#define IBAT_E_SA_SILENT ((HRESULT)0x80070079L)  /* the subnet administrator did not answer */
#define IBAT_E_VERSION ((HRESULT)0x8007051AL)    /* the DLL and the driver share no version */
#define IBAT_E_NO_GID_YET ((HRESULT)0x800704D5L) /* RoCE: the source has no GID; try again */
#define IBAT_E_CANCELLED ((HRESULT)0x800704C7L)
#define IBAT_E_TOO_SMALL ((HRESULT)0x8007007AL) /* the buffer; the size needed has been set */
#define IBAT_E_TOO_MANY ((HRESULT)0x80070718L)  /* more than IBAT_MAX_PEERS at once */

#define IBAT_MAX_PEERS 262144 /* in one batch, and waiting in one process */

/* ---- The short forms ---- */

/* Waits for an unresolved neighbour, 3 s by default, but never for the subnet administrator.
 * A wildcard source lets the best route choose. The outputs are untouched on failure. */
HRESULT WINAPI IbatResolve(const struct sockaddr *source, const struct sockaddr *destination,
                           IN6_ADDR *sourceGid, IN6_ADDR *destinationGid, USHORT *pkey);

/* The same for a whole path record; the one deadline covers the subnet administrator too. */
HRESULT WINAPI IbatQueryPath(const struct sockaddr *source, const struct sockaddr *destination,
                             IBAT_PATH_BLOB *path);

/* timeoutMs may be INFINITE, or 0 to get E_PENDING rather than wait. */
HRESULT WINAPI IbatResolvePath(const struct sockaddr *source, const struct sockaddr *destination,
                               IBAT_PATH_BLOB *path, DWORD timeoutMs);

/* ---- The full form ---- */

#define IBAT_NO_WAIT 0x1 /* start the work and return E_PENDING; call again for the outcome */
#define IBAT_REFRESH 0x2 /* trust nothing remembered: ask the peer, and the SA, again */
#define IBAT_WANT_PATH 0x4
#define IBAT_SET_TRAFFIC_CLASS 0x8 /* RoCE: use TrafficClass rather than the port's default */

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

/* What one resolution did. */
typedef struct IBAT_TRACE {
    UINT32 Passed;                        /* a bit for each step that succeeded */
    UINT32 FailedStep;                    /* IBAT_STEP_COUNT on success */
    UINT32 Microseconds[IBAT_STEP_COUNT]; /* spent in each step */
    UINT32 Via;                           /* IBAT_VIA */
    UINT32 AskedVia;  /* the blocking call that asked the neighbour, or IBAT_VIA_NOBODY */
    UINT32 Tries;     /* times that the neighbour was asked */
    UINT32 Contested; /* two GIDs have claimed the next hop's address in the last minute */
    UINT32 Reserved[3];
} IBAT_TRACE;

/* Zero is the default for every field but Size. A NULL IBAT_OPTIONS means every default. */
typedef struct IBAT_OPTIONS {
    UINT32 Size; /* sizeof(IBAT_OPTIONS) */
    UINT32 Flags;
    UINT32 TimeoutMs; /* or INFINITE */
    UINT32 Tries;     /* ask a silent neighbour this often, spread over the timeout */
    UINT8 GidType;    /* RoCE: IBAT_GID_ROCE_V1, or V2, which is the default */
    UINT8 TrafficClass;
    UINT8 Reserved[6];
    IBAT_TRACE *Trace; /* IbatResolveEx alone: bypass this process's cache and report each step */
} IBAT_OPTIONS;

/* Why, more finely than the HRESULT says. */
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
    IBAT_REASON_SYSTEM /* a Windows call failed */
} IBAT_REASON;

/* After a failure, the fields that had been decided are set and the rest are zero. */
typedef struct IBAT_RESULT {
    UINT32 Size; /* in: sizeof(IBAT_RESULT) */
    HRESULT Status;
    UINT32 Reason; /* IBAT_REASON */
    UINT32 InterfaceIndex;
    UINT64 InterfaceLuid;
    IBAT_PORT_RECORD Port;
    IN6_ADDR SourceGid;
    IN6_ADDR DestinationGid;
    SOCKADDR_INET Source; /* as chosen */
    SOCKADDR_INET Destination;
    SOCKADDR_INET NextHop;
    UINT16 PKey;
    UINT16 PKeyIndex;
    UINT16 GidIndex; /* of SourceGid */
    UINT8 GidType;
    UINT8 LinkLayer;
    UINT8 SourceMac[IBAT_MAC_LEN];
    UINT8 DestinationMac[IBAT_MAC_LEN]; /* the next hop's */
    UINT16 Vlan;                        /* or IBAT_UNTAGGED */
    UINT16 VlanTag;                     /* the VLAN with the SL in its top three bits */
    UINT8 Tagged;
    UINT8 HasPath; /* always on RoCE, else with IBAT_WANT_PATH; the fields below need it */
    UINT16 Mtu;    /* in bytes */
    UINT8 HopLimit;
    UINT8 TrafficClass;
    UINT8 Sl;
    UINT8 Reserved[5];
    IBAT_PATH_BLOB Path;
} IBAT_RESULT;

/* source may be NULL, which is the wildcard. Returns result->Status. */
HRESULT WINAPI IbatResolveEx(const struct sockaddr *source, const struct sockaddr *destination,
                             const IBAT_OPTIONS *options, IBAT_RESULT *result);

typedef struct IBAT_PEER {
    SOCKADDR_INET Source; /* all zero for the wildcard */
    SOCKADDR_INET Destination;
} IBAT_PEER;

/* Resolves every peer at once, under one deadline. Set results[0].Size; it is the array's stride.
 * Returns S_OK if all were resolved and S_FALSE if some were not. A failure is the call's own. */
HRESULT WINAPI IbatResolveBatch(const IBAT_PEER *peers, UINT32 count, const IBAT_OPTIONS *options,
                                IBAT_RESULT *results);

/* ---- Without blocking ---- */

/* Names a request or a subscription. Never 0, never reused, and needs no closing. */
typedef UINT64 IBAT_TICKET;

/* Runs on a pool thread, perhaps before IbatResolveAsync returns. result lasts for the call. */
typedef void(CALLBACK *IBAT_COMPLETION)(void *context, const IBAT_RESULT *result);

/* On S_OK the callback runs exactly once, even if the calling thread has exited; otherwise never.
 * The arguments are copied. ticket may be NULL, and is set before the callback runs. */
HRESULT WINAPI IbatResolveAsync(const struct sockaddr *source, const struct sockaddr *destination,
                                const IBAT_OPTIONS *options, IBAT_COMPLETION completion,
                                void *context, IBAT_TICKET *ticket);

/* Does not wait. S_OK: the callback will get IBAT_E_CANCELLED. S_FALSE: it is too late. */
HRESULT WINAPI IbatCancel(IBAT_TICKET ticket);

/* Runs on a thread of the DLL, one change at a time, and may call into the DLL. No lookup that
 * starts once it has been called gets the old answer. */
typedef void(CALLBACK *IBAT_NOTIFICATION)(void *context, const IBAT_CHANGE *change);

/* Reports every change after this call returns. Works while the driver is not running. */
HRESULT WINAPI IbatSubscribe(IBAT_NOTIFICATION notification, void *context, IBAT_TICKET *ticket);

/* Waits for a running notification, unless called from it. S_FALSE: no such subscription. */
HRESULT WINAPI IbatUnsubscribe(IBAT_TICKET ticket);

/* ---- Results in other words ---- */

#define IBAT_MAX_SENTENCE 320

/* Writes one ASCII sentence, cut to fit and terminated, and returns text. With the result, which
 * may be NULL, it names the exact cause and the addresses and interface involved. */
const char *WINAPI IbatDescribe(HRESULT status, const IBAT_RESULT *result, char *text, SIZE_T size);

/* The NTSTATUS that a NetworkDirect provider returns, and the error of a Winsock Direct one. */
LONG WINAPI IbatToNdStatus(HRESULT status);
int WINAPI IbatToWsaError(HRESULT status);

/* ---- This host ---- */

/* In these three, *count or *size is the room on entry and what the whole list takes on return.
 * With too little room the buffer, which may then be NULL, is untouched: IBAT_E_TOO_SMALL. */

/* One entry for each partition or VLAN of each port. */
HRESULT WINAPI IbatQueryInterfaces(IBAT_INTERFACE *interfaces, UINT32 *count);
/* The addresses that can be sources now, on one adapter or, with a caGuid of 0, on all. */
HRESULT WINAPI IbatQueryAddressList(UINT64 caGuid, SOCKET_ADDRESS_LIST *list, SIZE_T *size);
/* The filled slots of one port or, with a portGuid of 0, of all. */
HRESULT WINAPI IbatQueryGidTable(UINT64 portGuid, IBAT_GID_ENTRY *entries, UINT32 *count);

/* port->CaGuid is NetworkDirect's adapter id. */
HRESULT WINAPI IbatAddressToPort(const struct sockaddr *address, IBAT_PORT_RECORD *port);

/* The source that a wildcard would choose. Sends no packet. */
HRESULT WINAPI IbatBestLocalAddress(const struct sockaddr *destination, SOCKADDR_INET *source);

typedef struct IBAT_GID_FILTER {
    UINT64 PortGuid; /* 0 for any */
    UINT64 Luid;     /* 0 for any */
    UINT16 Vlan;     /* compared if MatchVlan is set */
    UINT8 MatchVlan;
    UINT8 Type; /* or IBAT_GID_ANY */
    UINT32 Reserved;
} IBAT_GID_FILTER;

/* The first entry that has this value and passes the filter, which may be NULL; or
 * IBAT_E_NOT_RDMA. */
HRESULT WINAPI IbatFindGid(const IN6_ADDR *gid, const IBAT_GID_FILTER *filter,
                           IBAT_GID_ENTRY *entry);

/* ---- For verbs providers, on RoCE ---- */

/* The MAC and VLAN for an address handle. The slot decides the GID type. */
HRESULT WINAPI IbatResolveAddressHandle(UINT64 portGuid, UINT32 gidIndex,
                                        const IN6_ADDR *destinationGid, const IBAT_OPTIONS *options,
                                        IBAT_RESULT *result);

typedef struct IBAT_RECEIVED {
    UINT64 PortGuid;
    IN6_ADDR SourceGid; /* as in the packet: the peer's */
    IN6_ADDR DestinationGid;
    UINT16 Vlan; /* or IBAT_UNTAGGED */
    UINT8 GidType;
    UINT8 Reserved[5];
} IBAT_RECEIVED;

/* The source index and the MAC with which to answer a packet. */
HRESULT WINAPI IbatResolveReply(const IBAT_RECEIVED *packet, const IBAT_OPTIONS *options,
                                IBAT_RESULT *result);

#ifdef __cplusplus
}

namespace IBAT
{
inline HRESULT Resolve(const struct sockaddr *source, const struct sockaddr *destination,
                       IN6_ADDR *sourceGid, IN6_ADDR *destinationGid, USHORT *pkey)
{
    return IbatResolve(source, destination, sourceGid, destinationGid, pkey);
}

inline HRESULT QueryPath(const struct sockaddr *source, const struct sockaddr *destination,
                         IBAT_PATH_BLOB *path)
{
    return IbatQueryPath(source, destination, path);
}

inline HRESULT ResolvePath(const struct sockaddr *source, const struct sockaddr *destination,
                           IBAT_PATH_BLOB *path, DWORD timeoutMs)
{
    return IbatResolvePath(source, destination, path, timeoutMs);
}
} // namespace IBAT
#endif

#endif
