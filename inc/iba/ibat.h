/* ibat.dll: from IP addresses to GIDs, a P_Key and a path.
 *
 * Unless a call says otherwise:
 *   - It is thread-safe and needs no set-up, not even WSAStartup. It must not be made from DllMain.
 *   - The caller owns all that it passes. No pointer is kept, and there is nothing to free.
 *   - An address is a sockaddr_in or a sockaddr_in6. Ports, flow labels and unused bytes are
 *     ignored, ::ffff:a.b.c.d means a.b.c.d, and a wildcard source lets the best route choose.
 *   - It fails with E_POINTER for a NULL argument, E_INVALIDARG for a malformed one, E_OUTOFMEMORY,
 *     E_FAIL if a call to Windows fails, IBAT_E_NO_DRIVER, IBAT_E_VERSION, IBAT_E_BAD_DATA, or
 *     E_ACCESSDENIED if this process may not open the driver.
 *
 * "Blocks" means that it may wait for the network. "Fails as a lookup" adds IBAT_E_NOT_RDMA to
 * IBAT_E_NO_GID_YET below, IBAT_E_TOO_MANY, IBAT_E_BUSY, E_UNEXPECTED if the neighbour's link
 * address is not 6 bytes long, and E_NOTIMPL for IPv6 on Server 2003. The DLL stays loaded once it
 * has been used. */
#ifndef IBA_IBAT_H
#define IBA_IBAT_H

#include <winsock2.h>
#include <ws2tcpip.h>

#include <iba/ibat_lookup.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IBAT_E_NO_DRIVER ((HRESULT)0x80070002L)  /* no back end knows an RDMA interface */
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
#define IBAT_E_BAD_DATA ((HRESULT)0x8007000DL)  /* what ibatctl has saved is damaged */
#define IBAT_E_BUSY ((HRESULT)0x800700AAL)      /* time ran out with nothing proved; try again */

/* ---- The short forms ---- */

/* Gives the GIDs of both ends, and the source's P_Key in network order.
 *
 * Blocks while an unknown neighbour is asked, 3 s at most by default, and for the subnet
 * administrator only on a vendor's device of version 6. Fails as a lookup, and then leaves the
 * three outputs untouched. */
HRESULT WINAPI IbatResolve(const struct sockaddr *source, const struct sockaddr *destination,
                           IN6_ADDR *sourceGid, IN6_ADDR *destinationGid, USHORT *pkey);

/* Gives the path record from source to destination.
 *
 * Blocks for the neighbour and then the subnet administrator, 3 s in all by default. Fails as a
 * lookup, and then leaves *path untouched. */
HRESULT WINAPI IbatQueryPath(const struct sockaddr *source, const struct sockaddr *destination,
                             IBAT_PATH_BLOB *path);

/* IbatQueryPath, blocking for timeoutMs at most, which may be INFINITE. With 0 it never blocks: it
 * starts the work and returns E_PENDING, and the same call later gives the outcome. */
HRESULT WINAPI IbatResolvePath(const struct sockaddr *source, const struct sockaddr *destination,
                               IBAT_PATH_BLOB *path, DWORD timeoutMs);

/* ---- The full form ---- */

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
    UINT8 Reserved;
    UINT32 Detail; /* of a failure, for IbatDescribe. With DEVICE_ERROR it is the Win32 error */
    IBAT_PATH_BLOB Path;
} IBAT_RESULT;

/* Gives all that is known of the way from source to destination.
 *
 * source   NULL is the wildcard, and so is a SOCKADDR_INET that is all zero.
 * options  NULL is every default.
 * result   Set its Size. It is filled in on failure too, unless it is NULL or that Size is wrong.
 *
 * Blocks until the options' timeout. With IBAT_NO_WAIT it gives this host's own tables 100 ms, and
 * then returns E_PENDING. Fails as a lookup. Returns result->Status. */
HRESULT WINAPI IbatResolveEx(const struct sockaddr *source, const struct sockaddr *destination,
                             const IBAT_OPTIONS *options, IBAT_RESULT *result);

typedef struct IBAT_PEER {
    SOCKADDR_INET Source; /* all zero for the wildcard */
    SOCKADDR_INET Destination;
} IBAT_PEER;

/* IbatResolveEx for count peers at once. Blocks until one deadline for them all.
 *
 * options  NULL is every default. Trace must be NULL.
 * results  One for each peer, in order. Set results[0].Size, which is the array's stride.
 *
 * Returns S_OK if all were resolved, and S_FALSE if the Status of some says otherwise. A failure,
 * such as IBAT_E_TOO_MANY, is the call's own and leaves the results untouched. */
HRESULT WINAPI IbatResolveBatch(const IBAT_PEER *peers, UINT32 count, const IBAT_OPTIONS *options,
                                IBAT_RESULT *results);

/* ---- Without blocking ---- */

/* Names a request or a subscription. Never 0, never reused, and needs no closing. */
typedef UINT64 IBAT_TICKET;

/* Runs on a pool thread, perhaps before IbatResolveAsync returns. The DLL owns result, which lasts
 * until the callback returns. The callback's module is kept loaded until then too. */
typedef void(CALLBACK *IBAT_COMPLETION)(void *context, const IBAT_RESULT *result);

/* Starts what IbatResolveEx does, and never blocks.
 *
 * options  NULL is every default. IBAT_NO_WAIT and Trace are refused.
 * context  Handed to completion. Keep both valid until that has run.
 * ticket   May be NULL. Is set before completion runs.
 *
 * On S_OK completion runs exactly once, even if the calling thread has exited, and gets the
 * lookup's outcome. On a failure, such as IBAT_E_TOO_MANY, it never runs. */
HRESULT WINAPI IbatResolveAsync(const struct sockaddr *source, const struct sockaddr *destination,
                                const IBAT_OPTIONS *options, IBAT_COMPLETION completion,
                                void *context, IBAT_TICKET *ticket);

/* Ends the request that has this ticket. Never blocks or fails. S_OK: its completion will get
 * IBAT_E_CANCELLED. S_FALSE: it is too late, or there is no such request. */
HRESULT WINAPI IbatCancel(IBAT_TICKET ticket);

/* Blocks until a request's completion has returned, after which its context may be freed. S_OK: it
 * has, or there is no such request. E_PENDING: timeoutMs, which may be INFINITE, ran out first, or
 * the caller is that very completion. */
HRESULT WINAPI IbatWait(IBAT_TICKET ticket, DWORD timeoutMs);

/* Runs on a pool thread, one change at a time, and may call into the DLL. change lasts until it
 * returns. No lookup that starts once it has been called gets the old answer. */
typedef void(CALLBACK *IBAT_NOTIFICATION)(void *context, const IBAT_CHANGE *change);

/* Has notification called for every change after this call returns. Keep it and context valid until
 * IbatUnsubscribe(*ticket) has returned. Never blocks, and succeeds without the driver. */
HRESULT WINAPI IbatSubscribe(IBAT_NOTIFICATION notification, void *context, IBAT_TICKET *ticket);

/* IbatSubscribe, with what has changed, from what and to what. A change may give several calls, or
 * none if an earlier one has covered it. The values are read when notification is due. */
typedef void(CALLBACK *IBAT_NOTIFICATION_EX)(void *context, const IBAT_DIFFERENCE *difference);
HRESULT WINAPI IbatSubscribeEx(IBAT_NOTIFICATION_EX notification, void *context,
                               IBAT_TICKET *ticket);

/* Ends a subscription. Waits for its notification if that is running, unless called from it. Never
 * fails. S_FALSE: there is no such subscription. */
HRESULT WINAPI IbatUnsubscribe(IBAT_TICKET ticket);

/* ---- Results in other words. None of these blocks or fails. ---- */

#define IBAT_MAX_SENTENCE 320

/* Writes status as one ASCII sentence, terminated and cut to size bytes, and returns text. With the
 * result, which may be NULL, it names the exact cause and the addresses and interface involved. */
const char *WINAPI IbatDescribe(HRESULT status, const IBAT_RESULT *result, char *text, SIZE_T size);

/* The NTSTATUS that a NetworkDirect provider returns for status. Only S_OK is a success: of a batch
 * that gave S_FALSE, translate each result's own Status. */
LONG WINAPI IbatToNdStatus(HRESULT status);

/* The error that a Winsock Direct provider reports: 0, or the one that falls back to TCP. */
int WINAPI IbatToWsaError(HRESULT status);

/* ---- This host. None of these blocks or sends a packet. ---- */

/* In the next four, *count or *size is the room on entry and what the whole list takes on return.
 * With too little room the buffer, which may then be NULL, is untouched: IBAT_E_TOO_SMALL. */

/* Lists the RDMA interfaces: one for each partition or VLAN of each port. */
HRESULT WINAPI IbatQueryInterfaces(IBAT_INTERFACE *interfaces, UINT32 *count);

/* Gives the interfaces, addresses and GIDs of every back end, and the settings, all of one moment
 * and laid out as ibat_device.h shows. *size is in bytes. */
struct IBAT_TOPOLOGY;
HRESULT WINAPI IbatQueryTopology(struct IBAT_TOPOLOGY *topology, UINT32 *size);

/* Lists the addresses that can be sources now, on one adapter or, with a caGuid of 0, on all. *size
 * is in bytes. The list points into the caller's own buffer, so it cannot be moved. */
HRESULT WINAPI IbatQueryAddressList(UINT64 caGuid, SOCKET_ADDRESS_LIST *list, SIZE_T *size);

/* Lists the filled GID slots of one port or, with a portGuid of 0, of all. */
HRESULT WINAPI IbatQueryGidTable(UINT64 portGuid, IBAT_GID_ENTRY *entries, UINT32 *count);

/* Gives the port that has a local address; port->CaGuid is NetworkDirect's adapter id. Fails with
 * IBAT_E_NOT_RDMA if none has, and then leaves *port untouched. */
HRESULT WINAPI IbatAddressToPort(const struct sockaddr *address, IBAT_PORT_RECORD *port);

/* Gives the source that a wildcard would choose for destination. Fails as a lookup does before it
 * asks anybody, and then leaves *source untouched. */
HRESULT WINAPI IbatBestLocalAddress(const struct sockaddr *destination, SOCKADDR_INET *source);

/* Gives the first entry of any GID table that holds gid and passes the filter, which may be NULL.
 * Fails with IBAT_E_NOT_RDMA if there is none, and then leaves *entry untouched. */
HRESULT WINAPI IbatFindGid(const IN6_ADDR *gid, const IBAT_GID_FILTER *filter,
                           IBAT_GID_ENTRY *entry);

/* A number that compares as the versions do. */
#define IBAT_MAKE_VERSION(major, minor, patch) ((UINT32)(major) << 16 | (minor) << 8 | (patch))

/* Gives the version of the ibat.dll that is loaded, as IBAT_MAKE_VERSION makes it. Never fails, and
 * does not keep the DLL loaded. Version 1.0.0 lacks this call. */
UINT32 WINAPI IbatGetVersion(void);

/* ---- For verbs providers, on RoCE ---- */

/* Gives the MAC and VLAN for an address handle, from slot gidIndex of a port to destinationGid. The
 * slot decides the GID type; an empty one is IBAT_E_NOT_RDMA. Otherwise as IbatResolveEx. */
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

/* Gives the GID index and the MAC with which to answer a packet. IBAT_E_NOT_RDMA: no slot of the
 * port has the packet's destination GID, type and VLAN. Otherwise as IbatResolveEx. */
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
