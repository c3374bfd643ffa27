/* ipoib-hooks: the library that an IPoIB miniport or a RoCE driver links to feed ibat.sys.
 *
 * A port holds one adapter for each partition or VLAN. On InfiniBand the hooks also give every peer
 * the MAC by which the IP stack knows it, and rewrite ARP and neighbour discovery; all of that goes
 * on working when ibat.sys does not.
 *
 * Calls are made at DISPATCH_LEVEL or below, from any thread, and never wait, unless marked
 * PASSIVE_LEVEL. The PASSIVE_LEVEL calls for one port must not overlap each other.
 *
 * The caller may hold its own spin locks across the other calls, which run no callback but the
 * allocator, the port's lock, QueueWork and EndpointChanged. */
#ifndef IBA_IPOIB_HOOKS_H
#define IBA_IPOIB_HOOKS_H

#include <stddef.h>

#include <iba/ibat_provider.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IPOIB_ETHERTYPE_IPV4 0x0800
#define IPOIB_ETHERTYPE_ARP 0x0806
#define IPOIB_ETHERTYPE_IPV6 0x86dd
#define IPOIB_MAD_SIZE 256
#define IPOIB_MAX_PKEYS 512
#define IPOIB_MAX_GROUPS 4096     /* in an adapter's multicast list, and as many again reported */
#define IPOIB_MAX_QUEUE_PAIRS 128 /* peers with one GID; the least recently heard makes room */

typedef struct IPOIB_PORT IPOIB_PORT;
typedef struct IPOIB_ADAPTER IPOIB_ADAPTER;

/* ---- Ports ---- */

/* The first part of IPOIB_PORT_CONFIG_2. */
typedef struct IPOIB_PORT_CONFIG {
    UINT32 Size; /* sizeof(IPOIB_PORT_CONFIG_2) */
    UINT8 PortNum;
    UINT8 LinkLayer;
    UINT8 GuidMask; /* picks the six GUID bytes of a MAC, bit 7 for the first; or 0 */
    UINT8 Reserved;
    UINT64 CaGuid;
    UINT64 PortGuid;
    UINT64 Seed;                   /* unpredictable, so that peers cannot aim at one hash bucket */
    const IBAT_PROVIDER *Provider; /* must be NULL */

    void *Context;
    void *(IBAT_CALL *Allocate)(void *context, size_t size); /* non-paged; called under the lock */
    void(IBAT_CALL *Free)(void *context, void *memory);
    void(IBAT_CALL *Lock)(void *context); /* a spin lock that belongs to the hooks of this port */
    void(IBAT_CALL *Unlock)(void *context);
} IPOIB_PORT_CONFIG;

/* Pass &Base to IpoibPortCreate. */
typedef struct IPOIB_PORT_CONFIG_2 {
    IPOIB_PORT_CONFIG Base;
    /* Have IpoibPortWork called soon. Runs inside any call, perhaps under the caller's spin lock,
     * so only queue a work item. */
    void(IBAT_CALL *QueueWork)(void *context);
    /* PASSIVE_LEVEL; both or neither. The first gives version 2 of the provider and keeps its code
     * loaded until the second, or NULL if ibat.sys is not running. See <iba/ibat_wdm.h>. */
    const IBAT_PROVIDER *(IBAT_CALL *OpenProvider)(void *context);
    void(IBAT_CALL *CloseProvider)(void *context);
} IPOIB_PORT_CONFIG_2;

/* PASSIVE_LEVEL. Halt every adapter, and then cancel the work item, before destroying the port. */
IBAT_STATUS IBAT_CALL IpoibPortCreate(const IPOIB_PORT_CONFIG *config, IPOIB_PORT **port);
void IBAT_CALL IpoibPortDestroy(IPOIB_PORT *port);

/* PASSIVE_LEVEL. Finds ibat.sys or lets it go, and runs the callbacks that other calls have put
 * off. Returns the milliseconds after which to call again, or 0 if QueueWork will say when.
 * Calling it more often is harmless. */
UINT32 IBAT_CALL IpoibPortWork(IPOIB_PORT *port);

/* InfiniBand: what the subnet manager has assigned. Call before link-up and on each change. */
void IBAT_CALL IpoibPortSetAddress(IPOIB_PORT *port, const IBAT_GID *gid, UINT16 lid);
IBAT_STATUS IBAT_CALL IpoibPortSetPKeys(IPOIB_PORT *port, const UINT16 *table, UINT32 count);
/* 0, the default, to 7. Every port of the subnet is taken to have 2^lmc LIDs. */
IBAT_STATUS IBAT_CALL IpoibPortSetLmc(IPOIB_PORT *port, UINT8 lmc);
/* Another subnet manager has taken over, or it has asked its clients to register again. Peers'
 * LIDs are unknown until they are heard again, as also after a new LID or LMC of this port's. So
 * is the broadcast group's, until the next IpoibLinkUp. */
void IBAT_CALL IpoibPortManagerChanged(IPOIB_PORT *port);

/* ---- Adapters ---- */

/* Where an IPoIB packet goes to or comes from. A group has QPN 0xffffff and its MGID. */
typedef struct IPOIB_ENDPOINT {
    IBAT_GID Gid;
    UINT32 Qpn;
    UINT16 Lid;  /* 0 if unknown */
    UINT8 Flags; /* the first byte of the link address */
    UINT8 Reserved;
} IPOIB_ENDPOINT;

#define IPOIB_GROUP_QPN 0xffffff

typedef struct IPOIB_ADAPTER_CONFIG {
    UINT32 Size; /* sizeof(IPOIB_ADAPTER_CONFIG) */
    UINT16 PKey; /* InfiniBand: the partition; the full-member bit is ignored */
    UINT16 Vlan; /* RoCE: or IBAT_UNTAGGED */
    UINT64 Luid;
    UINT8 Mac[IBAT_MAC_LEN]; /* on InfiniBand, all zero takes the MAC of the port's GUID */
    UINT8 TracksNeighbours;  /* RoCE: the driver will call RoceSetNeighbour */
    UINT8 Reserved;

    /* Each callback is optional and runs without the port's lock. */
    void *Context;
    /* An endpoint's QPN, LID or flags have changed, or it has gone: drop what was built on it.
     * DISPATCH_LEVEL or below, from inside a call to the hooks, so it cannot take a lock that is
     * held across one. FreeContext can. */
    void(IBAT_CALL *EndpointChanged)(void *context, const UINT8 *mac);
    /* Sends a solicitation, already in IPoIB form, to a group. PASSIVE_LEVEL. */
    void(IBAT_CALL *Send)(void *context, const IPOIB_ENDPOINT *to, UINT16 ethertype,
                          const void *packet, size_t length);
    /* Sends IPOIB_MAD_SIZE bytes to the SA, once: ibat.sys retries. PASSIVE_LEVEL. Without it,
     * paths are built from the endpoints and the broadcast group. */
    void(IBAT_CALL *SendMad)(void *context, const void *mad);
} IPOIB_ADAPTER_CONFIG;

/* The same with more callbacks. Pass &Base, with this structure's size in Base.Size.
 * Each callback is optional, runs inside one of the port's PASSIVE_LEVEL calls, and makes none. */
typedef struct IPOIB_ADAPTER_CONFIG_2 {
    IPOIB_ADAPTER_CONFIG Base;
    /* Both or neither. Join the group at the SA and attach the queue pair, retrying as needed; or
     * undo that. Join may be repeated for a group, and is after a change of subnet manager. One
     * Leave ends it. The broadcast group is never named. */
    void(IBAT_CALL *Join)(void *context, const IBAT_GID *mgid);
    void(IBAT_CALL *Leave)(void *context, const IBAT_GID *mgid);
    /* Gives back what IpoibSetContext took, since its endpoint has changed or gone. No later call
     * returns it; wait for senders that have it already, as by taking their locks once. */
    void(IBAT_CALL *FreeContext)(void *context, void *endpointContext);
    UINT8 SendsUnicast; /* Send may also be given one peer, to confirm that it is still there */
    UINT8 Reserved[7];
} IPOIB_ADAPTER_CONFIG_2;

/* PASSIVE_LEVEL. The adapter starts with its link down. Succeeds without ibat.sys. */
IBAT_STATUS IBAT_CALL IpoibAdapterOpen(IPOIB_PORT *port, const IPOIB_ADAPTER_CONFIG *config,
                                       IPOIB_ADAPTER **adapter);
/* PASSIVE_LEVEL, after every other call for this adapter has returned. No callback follows. */
void IBAT_CALL IpoibAdapterHalt(IPOIB_ADAPTER *adapter);
/* The MAC to give the IP stack as the adapter's own. */
void IBAT_CALL IpoibAdapterGetMac(IPOIB_ADAPTER *adapter, UINT8 mac[IBAT_MAC_LEN]);

/* PASSIVE_LEVEL. Call one once the link carries traffic, and again when its arguments change. qpn
 * and flags make the adapter's own link address. If the adapter is not registered with ibat.sys,
 * this tries again and returns how that went; the link is up whatever the result. */
IBAT_STATUS IBAT_CALL IpoibLinkUp(IPOIB_ADAPTER *adapter, UINT32 qpn, UINT8 flags,
                                  const IBAT_GROUP *broadcast);
IBAT_STATUS IBAT_CALL RoceLinkUp(IPOIB_ADAPTER *adapter, const IBAT_ETHERNET *ethernet);
/* PASSIVE_LEVEL. Forgets every endpoint and leaves every group. Keeps addresses and GIDs. */
void IBAT_CALL IpoibLinkDown(IPOIB_ADAPTER *adapter);

/* Replaces all of the adapter's addresses. On failure the old ones stay. */
IBAT_STATUS IBAT_CALL IpoibSetAddresses(IPOIB_ADAPTER *adapter, const IBAT_ADDRESS *addresses,
                                        UINT32 count);
/* The same from OID_GEN_NETWORK_LAYER_ADDRESSES, for the families that the list speaks of. */
IBAT_STATUS IBAT_CALL IpoibSetAddressesFromOid(IPOIB_ADAPTER *adapter, const void *buffer,
                                               size_t length);

/* PASSIVE_LEVEL. InfiniBand: OID_802_3_MULTICAST_LIST, IBAT_MAC_LEN bytes an entry. A group whose
 * MAC leaves the list is left. After IBAT_NO_MEMORY some of the new MACs are missing. */
IBAT_STATUS IBAT_CALL IpoibSetMulticastList(IPOIB_ADAPTER *adapter, const UINT8 *macs,
                                            UINT32 count);

/* ---- The InfiniBand data path ---- */

/* Packets are given without their Ethernet or IPoIB header, and ethertype is in host order. */

/* Nonzero for the packets that need the two calls below: ARP, neighbour discovery, DHCP, and the
 * IGMP and MLD messages that name groups. Reads no more than the first 64 bytes. */
int IBAT_CALL IpoibNeedsRewriteEx(UINT16 ethertype, const void *packet, size_t length);

/* Rewrite a packet from the IP stack as IPoIB, and a received one as Ethernet, into a buffer that
 * does not overlap it. *size is the room on entry and the new length on success; twice the length
 * is always enough. Receiving learns the sender, whose LID is given, and its address. On any
 * failure, drop the packet. */
IBAT_STATUS IBAT_CALL IpoibRewriteSend(IPOIB_ADAPTER *adapter, UINT16 ethertype, const void *packet,
                                       size_t length, void *rewritten, size_t *size);
IBAT_STATUS IBAT_CALL IpoibRewriteReceive(IPOIB_ADAPTER *adapter, UINT16 sourceLid,
                                          UINT16 ethertype, const void *packet, size_t length,
                                          void *rewritten, size_t *size);

/* Where to send a frame with this unicast or broadcast MAC. For a peer that is in use, this,
 * IpoibMacToContext and IpoibSourceToMac as a rule take no lock and write no shared memory. */
IBAT_STATUS IBAT_CALL IpoibMacToEndpoint(IPOIB_ADAPTER *adapter, const UINT8 *mac,
                                         IPOIB_ENDPOINT *endpoint);
/* The same, and the endpoint's context, or NULL if it has none. */
IBAT_STATUS IBAT_CALL IpoibMacToContext(IPOIB_ADAPTER *adapter, const UINT8 *mac,
                                        IPOIB_ENDPOINT *endpoint, void **endpointContext);
/* Gives a peer a context, such as an address handle made for endpoint. Needs FreeContext. On
 * failure it stays the caller's; IBAT_NOT_FOUND: the endpoint has changed since, or has one. */
IBAT_STATUS IBAT_CALL IpoibSetContext(IPOIB_ADAPTER *adapter, const UINT8 *mac,
                                      const IPOIB_ENDPOINT *endpoint, void *endpointContext);
/* Where to send a packet for a multicast address, of which a MAC keeps too few bits. */
IBAT_STATUS IBAT_CALL IpoibGroupToEndpoint(IPOIB_ADAPTER *adapter, const IBAT_IP *group,
                                           IPOIB_ENDPOINT *endpoint);

/* The source MAC for a received packet. With a GID, from the packet's global route header, an
 * unknown sender is learnt; source->Flags is ignored. With a zero GID, the LID must be known. */
IBAT_STATUS IBAT_CALL IpoibSourceToMac(IPOIB_ADAPTER *adapter, const IPOIB_ENDPOINT *source,
                                       UINT8 mac[IBAT_MAC_LEN]);

/* For a peer that the miniport learns of, or finds gone, in some other way. A new QPN replaces
 * that of the GID's peer last heard. Removal takes every peer that has the GID. */
IBAT_STATUS IBAT_CALL IpoibLearnEndpoint(IPOIB_ADAPTER *adapter, const IPOIB_ENDPOINT *endpoint,
                                         UINT8 mac[IBAT_MAC_LEN]);
IBAT_STATUS IBAT_CALL IpoibRemoveEndpoint(IPOIB_ADAPTER *adapter, const IBAT_GID *gid);

/* A reply to SendMad. Only the low 32 bits of its transaction id need have survived. */
IBAT_STATUS IBAT_CALL IpoibReceiveMad(IPOIB_ADAPTER *adapter, const void *mad, size_t length);

/* ---- RoCE ---- */

/* Gives a slot of the port's GID table to this adapter, whose MAC and VLAN the entry takes. A NULL
 * gid empties the slot, if this adapter holds it. A bond is an adapter on each of its ports, all
 * with one LUID, of which the active one holds the GIDs. */
IBAT_STATUS IBAT_CALL RoceSetGid(IPOIB_ADAPTER *adapter, UINT32 index, const IBAT_GID *gid,
                                 UINT8 type);

/* Reports a neighbour's MAC, or with NULL that it has none any more. */
IBAT_STATUS IBAT_CALL RoceSetNeighbour(IPOIB_ADAPTER *adapter, const IBAT_IP *address,
                                       const UINT8 *mac);

#ifdef __cplusplus
}
#endif

#endif
