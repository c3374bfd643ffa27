/* What the fabric process and softport.sys say to each other, over a FIFO each way. To the driver,
 * the fabric stands for both NDIS above it and the hardware below. */
#ifndef SOFTPORT_PROTOCOL_H
#define SOFTPORT_PROTOCOL_H

#include <iba/ibat_types.h>

enum {
    SOFTPORT_ADAPTERS = 512,
    SOFTPORT_MAX_MESSAGE = 32768, /* to the driver */
    SOFTPORT_MAX_REPLY = 4096,    /* from it; as much as a FIFO takes in one piece */
    SOFTPORT_MAX_FRAME = 1024
};

enum message_kind {
    /* To the driver: */
    MESSAGE_OPEN,        /* struct open_message */
    MESSAGE_HALT,        /* nothing */
    MESSAGE_PORT,        /* struct port_message, cut after the last P_Key */
    MESSAGE_NEW_MANAGER, /* nothing */
    MESSAGE_LINK,        /* struct link_message */
    MESSAGE_ADDRESSES,   /* IBAT_ADDRESS[] */
    MESSAGE_GID,         /* struct gid_message */
    MESSAGE_NEIGHBOUR,   /* struct neighbour_message */
    MESSAGE_FORGET,      /* IBAT_GID */
    MESSAGE_MULTICAST,   /* the IP stack's list of MACs */
    MESSAGE_WINOFED, /* UINT32 with bit 5 or 6 set for each version of device that is to exist */
    MESSAGE_ERROR,   /* NTSTATUS with which that device fails a path to a peer, or 0 */
    MESSAGE_STOP,    /* nothing; the answer to GOODBYE, and the last message */
    /* Both ways: */
    MESSAGE_FRAME,   /* an Ethernet frame, from the IP stack or for it */
    MESSAGE_PACKET,  /* struct packet_header and a packet, from the IPoIB link or for it */
    MESSAGE_MAD,     /* 256 bytes, from the SA or for it */
    MESSAGE_ECHO,    /* nothing; comes back once all that went before it has been done */
    MESSAGE_RESOLVE, /* struct resolve_message; comes back with the outcome */
    MESSAGE_ALARM,   /* struct alarm_message; comes back after its delay */
    /* From the driver: */
    MESSAGE_HELLO,   /* nothing; it has started, with no adapters */
    MESSAGE_GOODBYE, /* nothing; it is being unloaded */
    MESSAGE_MAC,     /* the adapter's, after OPEN */
    MESSAGE_JOIN,    /* IBAT_GID, of a group */
    MESSAGE_LEAVE,   /* the same */
    MESSAGE_REFUSED, /* struct refusal */
    MESSAGE_CRASH,   /* nothing; the real WinOFED would have stopped the machine */
    MESSAGE_KINDS
};

struct message {
    UINT16 kind;
    UINT16 adapter;
    UINT32 size; /* of the body, which follows and is padded to 8 bytes */
};

#define MESSAGE_SPACE(size) (sizeof(struct message) + (((size) + 7) & ~(size_t)7))

struct open_message {
    UINT64 ca_guid, port_guid, luid;
    UINT16 pkey, vlan;
    UINT8 port_number, link_layer;
    UINT8 mac[IBAT_MAC_LEN];
    UINT8 solicits, asks_sa, tracks_neighbours;
    UINT8 feeds_ibat;
    UINT8 winofed; /* the ioctl version of the vendor's device that lists it, or 0 */
    UINT8 guid_mask;
    UINT8 reserved[6];
};

struct port_message {
    IBAT_GID gid;
    UINT16 lid;
    UINT16 pkeys[512];
};

struct link_message {
    UINT32 up;
    UINT32 qpn;
    IBAT_GROUP broadcast;
    IBAT_ETHERNET ethernet;
};

struct gid_message {
    IBAT_GID gid;
    UINT32 index;
    UINT32 type; /* 0 empties the slot */
};

struct neighbour_message {
    IBAT_IP address;
    UINT8 mac[IBAT_MAC_LEN];
    UINT16 known;
};

enum resolve_outcome {
    RESOLVE_FOUND,
    RESOLVE_OWN, /* an address of the interface itself */
    RESOLVE_SILENT,
    RESOLVE_INCOMPLETE, /* the IP stack was already asking */
    RESOLVE_NO_ROUTE
};

/* Asks the IP stack for a neighbour's MAC. */
struct resolve_message {
    UINT32 ticket, waited_ms;
    IBAT_IP source, target;
    UINT8 mac[IBAT_MAC_LEN];
    UINT16 outcome;
};

struct alarm_message {
    UINT32 ticket, delay_ms;
};

/* The other end: a received packet's source, or a sent one's destination. */
struct packet_header {
    IBAT_GID gid;
    UINT32 qpn;
    UINT16 lid;
    UINT16 ethertype; /* host order */
    UINT64 to_group;  /* received only */
};

struct refusal {
    UINT32 kind;
    UINT32 status; /* IBAT_STATUS */
};

#endif
