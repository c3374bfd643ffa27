/* IBAT's own ioctls. Layouts are the same on x86 and x64.
 *
 * Every input starts with IBAT_DEVICE_VERSION and has exactly the length shown. The public device,
 * \\.\ibatown, answers questions. The control device, \\.\ibatctl, also takes orders, and only
 * SYSTEM and administrators can open it. */
#ifndef IBA_IBAT_DEVICE_H
#define IBA_IBAT_DEVICE_H

#include <iba/ib_at_ioctl.h>

#define IBAT_DEVICE_VERSION 2

/* Once an interface has registered, the public device also has WinOFED's name, \\.\ibat, if no
 * vendor's driver has that. */
#define IBAT_OWN_DEV_NAME L"\\Device\\ibatown"
#define IBAT_OWN_DOS_DEV_NAME L"\\DosDevices\\Global\\ibatown"
#define IBAT_OWN_WIN32_NAME L"\\\\.\\ibatown"

#define IBAT_CONTROL_DEV_NAME L"\\Device\\ibatctl"
#define IBAT_CONTROL_DOS_DEV_NAME L"\\DosDevices\\Global\\ibatctl"
#define IBAT_CONTROL_WIN32_NAME L"\\\\.\\ibatctl"
#define IBAT_CONTROL_SDDL "D:P(A;;FA;;;SY)(A;;FA;;;BA)"

#define IBAT_MAX_BATCH 1024 /* entries in one LOOKUP or GET_PATHS */
#define IBAT_REMEMBERED_CHANGES 1024

/* A request counts once for each 64 KiB of its buffer. Beyond either: ERROR_NOT_ENOUGH_QUOTA. */
#define IBAT_MAX_PENDING_PER_PROCESS 1024
#define IBAT_MAX_PENDING 16384

/* The whole input of a request that has no arguments. */
typedef struct IBAT_REQUEST {
    UINT32 Version;
} IBAT_REQUEST;

/* Starts the input and the output of a request that carries an array. */
typedef struct IBAT_ARRAY {
    UINT32 Version;
    UINT32 Count;
    UINT64 TopologyGeneration; /* out: as GET_TOPOLOGY would give it now */
} IBAT_ARRAY;

/* ---- Versions, settings and counters ---- */

/* For each of these the driver takes the DWORD value of the same name in its service's Parameters
 * key, or else what `ibatctl config` has saved, or else the default. A registry value that is out
 * of range is ignored, and gets an event log entry. */
typedef struct IBAT_SETTINGS {
    UINT32 AgeLimitMs; /* how long a process trusts what it read from the IP stack */
    UINT32 DeadlineMs; /* how long a lookup waits unless its caller says otherwise */
    UINT32 SaLimit;    /* path queries in flight on one port */
    IBAT_NAMELESS union {
        UINT32 ConfirmLimitMs; /* how long a peer may go unheard and still be named */
        UINT32 Reserved[5];
    };
} IBAT_SETTINGS;

#define IBAT_DEFAULT_AGE_LIMIT_MS 2000
#define IBAT_MAX_AGE_LIMIT_MS 3600000
#define IBAT_DEFAULT_DEADLINE_MS 3000
#define IBAT_MAX_DEADLINE_MS 600000
#define IBAT_DEFAULT_SA_LIMIT 8
#define IBAT_MAX_SA_LIMIT 256 /* each of these three is at least 1 */
#define IBAT_DEFAULT_CONFIRM_LIMIT_MS 30000
#define IBAT_MIN_CONFIRM_LIMIT_MS 1000
#define IBAT_MAX_CONFIRM_LIMIT_MS 3600000

/* IBAT_REQUEST -> IBAT_DRIVER_INFO. Answers whatever the version in the request. This,
 * GET_STATISTICS and RELEASE_ADAPTERS keep their codes and layouts in every version, so that an
 * installer can stop any driver. */
#define IOCTL_IBAT_GET_INFO IOCTL_IBAT(0x20)

typedef struct IBAT_DRIVER_INFO {
    UINT32 OldestVersion; /* of the ioctls in this header */
    UINT32 NewestVersion;
    UINT32 OldestLegacyVersion; /* of those in ib_at_ioctl.h */
    UINT32 NewestLegacyVersion;
    UINT32 Reserved[2];
    UINT64 Generation; /* counts changes */
    IBAT_SETTINGS Settings;
} IBAT_DRIVER_INFO;

/* IBAT_REQUEST -> IBAT_STATISTICS. Later releases append fields, as far as the buffer goes. */
#define IOCTL_IBAT_GET_STATISTICS IOCTL_IBAT(0x21)

typedef struct IBAT_STATISTICS {
    /* At present: */
    UINT64 Interfaces;
    UINT64 Endpoints;
    UINT64 Neighbours;
    UINT64 Paths;
    UINT64 Mappings; /* saved ones, which QUERY_PATH uses */
    UINT64 PendingRequests;
    UINT64 SaInFlight;
    UINT64 Bytes; /* held for endpoints, neighbours and paths, without the pool's overhead */
    /* Since the driver started: */
    UINT64 Ioctls;
    UINT64 Lookups;
    UINT64 Changes;
    UINT64 Solicitations;
    UINT64 Throttled;   /* solicitations and path queries put off by a rate limit */
    UINT64 LateReplies; /* held back because a newer claim stood */
    UINT64 Evictions;
    UINT64 SaQueries; /* sent, retries included */
    UINT64 SaRetries;
    UINT64 SaTimeouts;
    UINT64 SaMostInFlight; /* on one port */
} IBAT_STATISTICS;

/* ---- Changes ---- */

/* IBAT_WAIT -> IBAT_CHANGES, with room for 1 to IBAT_REMEMBERED_CHANGES. METHOD_OUT_DIRECT.
 * Pends until the driver's generation differs from the one given. Its Ready field is a doorbell: it
 * is set in the same instant as the change, and the rest of the reply follows on completion. That
 * holds for IBAT_MAX_DOORBELLS requests of a process, and 1,024 in all. */
#define IBAT_MAX_DOORBELLS 4
#define IOCTL_IBAT_WAIT_CHANGE (IOCTL_IBAT(0x22) | 2u)

typedef struct IBAT_WAIT {
    UINT32 Version;
    UINT32 Reserved;
    UINT64 Generation;
} IBAT_WAIT;

typedef struct IBAT_CHANGES {
    UINT32 Ready; /* set to 1 before the request completes, so a caller may poll it */
    UINT32 Count;
    UINT64 Generation; /* after these changes; give it to the next wait */
    /* IBAT_CHANGE[Count] */
} IBAT_CHANGES;

/* ---- This host ---- */

/* IBAT_REQUEST -> IBAT_TOPOLOGY, all of one moment. If Size exceeds the buffer, the header alone
 * is returned, with counts of 0. */
#define IOCTL_IBAT_GET_TOPOLOGY IOCTL_IBAT(0x23)

typedef struct IBAT_LOCAL_ADDRESS {
    IBAT_IP Ip;
    UINT32 ScopeId;
    UINT32 InterfaceId;
} IBAT_LOCAL_ADDRESS;

typedef struct IBAT_TOPOLOGY {
    UINT32 Size;
    UINT32 InterfaceCount;
    UINT32 AddressCount;
    UINT32 GidCount;
    UINT64 Generation; /* of the last change to anything in this reply */
    IBAT_SETTINGS Settings;
    /* IBAT_INTERFACE[InterfaceCount], oldest first; IBAT_LOCAL_ADDRESS[AddressCount];
     * IBAT_GID_ENTRY[GidCount], by port and index */
} IBAT_TOPOLOGY;

/* ---- Peers ---- */

/* A LOOKUP or GET_PATHS of up to this many entries goes before larger ones, and has budget kept for
 * it. */
#define IBAT_SMALL_BATCH 64

/* IBAT_ARRAY and IBAT_LOOKUP[Count] -> the same, filled in. Never pends. A claim is an ARP or
 * neighbour discovery packet in which a peer has said that it has an address. Static mappings are
 * the caller's to apply. */
#define IOCTL_IBAT_LOOKUP IOCTL_IBAT(0x24)

#define IBAT_LOOKUP_MAC 0x1     /* also find the endpoint that has Mac */
#define IBAT_LOOKUP_SOLICIT 0x2 /* have the adapter ask for Address, from Source */
/* The caller is using the peer. In the last third of the confirm limit the peer is solicited, once
 * for the whole machine: by unicast, and then by broadcast. With SOLICIT, so is a stale peer. */
#define IBAT_LOOKUP_CONFIRM 0x4
/* A refresh has failed. If Address has been solicited and not heard since, its claim ends,
 * which is a change. Where the adapter cannot solicit, a request that it should counts. */
#define IBAT_LOOKUP_WITHDRAW 0x8
#define IBAT_LOOKUP_RETRY 0x20 /* with SOLICIT: not the first, so others go before it */
/* The reply's Mac and Gid name who last had Address and has it no longer, or are zero. */
#define IBAT_LOOKUP_FORMER 0x40

#define IBAT_FOUND_INTERFACE 0x01 /* without it nothing else is set */
#define IBAT_FOUND_MAC 0x04       /* Gid is the endpoint that has Mac */
#define IBAT_FOUND_CLAIM 0x08     /* the Claim fields hold who last claimed Address */
#define IBAT_FOUND_SOLICITED 0x10 /* a solicitation is on its way; else try again later */
#define IBAT_FOUND_CONTESTED 0x20 /* another endpoint has answered for Address too */
/* On InfiniBand, nobody has been heard for Address within the confirm limit, or the claim has
 * ended. CLAIM is then not set. */
#define IBAT_FOUND_STALE 0x40
#define IBAT_FOUND_THROTTLED 0x80 /* a budget has put off SOLICIT, CONFIRM or WITHDRAW */
/* With CONTESTED: it is no move, since both went on answering when the link was asked. That
 * shows about 150 ms after a solicitation. */
#define IBAT_FOUND_DUPLICATE 0x100

typedef struct IBAT_LOOKUP {
    /* In: */
    UINT32 InterfaceId;
    UINT32 Flags;
    IBAT_IP Address;
    IBAT_IP Source;
    UINT8 Mac[IBAT_MAC_LEN];
    /* Out: */
    UINT8 ClaimMac[IBAT_MAC_LEN];
    UINT32 ClaimSerial; /* differs each time that the claim is heard; 0 if none ever was */
    UINT32 Found;
    UINT32 LifeMs; /* InfiniBand: how long until the claim is stale, unless heard again */
    IBAT_GID Gid;
    IBAT_GID ClaimGid; /* InfiniBand */
} IBAT_LOOKUP;

/* IBAT_ARRAY and IBAT_PATH_LOOKUP[Count] -> the same, filled in. Never pends: repeat a lookup that
 * is IBAT_PATH_PENDING. A query that nobody has asked after for a second is abandoned. */
#define IOCTL_IBAT_GET_PATHS IOCTL_IBAT(0x25)

#define IBAT_PATH_QUERY 0x1   /* ask the SA if the path is not known */
#define IBAT_PATH_REFRESH 0x2 /* ask even if it is; cleared in the reply once that has begun */
/* For the requests that follow a REFRESH: gives its outcome. Without this flag they get the old
 * path until the SA says otherwise. */
#define IBAT_PATH_AWAIT_REFRESH 0x4
#define IBAT_PATH_THROTTLED 0x8    /* out: pending because of a limit, not because of the SA */
#define IBAT_PATH_UNKNOWN_GID 0x40 /* out, with IBAT_PATH_NONE: the SA knows no such port */
/* IBAT_PATH_SERVICE_ID and IBAT_PATH_QOS_CLASS take those fields from Path. They are cleared in
 * the reply if no SA is told of them. */

#define IBAT_PATH_UNKNOWN 0
#define IBAT_PATH_PENDING 1
#define IBAT_PATH_FOUND 2
#define IBAT_PATH_NONE 3
#define IBAT_PATH_SA_SILENT 4
#define IBAT_PATH_NO_INTERFACE 5

typedef struct IBAT_PATH_LOOKUP {
    UINT32 InterfaceId;
    UINT32 Flags;
    UINT32 State;        /* out */
    UINT32 AgeMs;        /* out: since the SA last gave the path */
    IBAT_PATH_BLOB Path; /* in: the destination GID; out: the rest, if found */
} IBAT_PATH_LOOKUP;

/* IBAT_RESOLVE -> the same, filled in. Solicits, and pends until a claim names Peer;
 * with IBAT_PATH_QUERY or IBAT_PATH_REFRESH, also until the path to that GID has concluded. It
 * succeeds even when the time runs out or the interface goes: the reply shows what is missing. */
#define IOCTL_IBAT_RESOLVE IOCTL_IBAT(0x29)

typedef struct IBAT_RESOLVE {
    UINT32 Version;
    UINT32 TimeoutMs;          /* 0 does not pend; at most IBAT_MAX_DEADLINE_MS counts */
    UINT64 TopologyGeneration; /* out */
    IBAT_LOOKUP Peer;          /* of its flags only MAC counts; CONFIRM is implied */
    IBAT_PATH_LOOKUP Path;     /* its interface and destination are taken from Peer */
} IBAT_RESOLVE;

/* IBAT_WAIT -> IBAT_WAIT. Pends until the process's count of answers differs from the Generation
 * given, and returns it. The count rises when an address that the process has solicited is heard,
 * when a path that was pending for it no longer is, and at times for no reason. */
#define IOCTL_IBAT_WAIT_ANSWERS IOCTL_IBAT(0x2a)

/* ---- Listings ---- */

/* IBAT_PAGE -> IBAT_PAGE and entries, with room for IBAT_MIN_PAGE or more. Start with Cursor 0 and
 * repeat with the reply's until that is 0. A table that grows meanwhile may repeat an entry. */
#define IOCTL_IBAT_LIST_NEIGHBOURS IOCTL_IBAT(0x26) /* IBAT_NEIGHBOUR */
#define IOCTL_IBAT_LIST_PATHS IOCTL_IBAT(0x27)      /* IBAT_PATH_LOOKUP */

#define IBAT_MIN_PAGE 64

typedef struct IBAT_PAGE {
    UINT32 Version;
    UINT32 Count; /* out */
    UINT64 Cursor;
} IBAT_PAGE;

typedef struct IBAT_NEIGHBOUR {
    IBAT_IP Address;
    IBAT_GID Gid;      /* zero on RoCE */
    IBAT_GID RivalGid; /* another GID that claimed Address in the last minute, or zero */
    UINT32 InterfaceId;
    UINT32 AgeMs; /* since it was last heard */
    UINT8 Mac[IBAT_MAC_LEN];
    UINT16 Lid;
} IBAT_NEIGHBOUR;

/* A static mapping, as `ibatctl load` saves it. */
typedef struct IBAT_MAPPING {
    IBAT_IP Address;
    IBAT_GID Gid;
} IBAT_MAPPING;

/* ---- Orders, for the control device alone ---- */

/* IBAT_REQUEST. Rereads the saved settings and mappings, and empties the cache of every process. If
 * the file cannot be read, the driver goes on with what it has, and keeps trying. */
#define IOCTL_IBAT_RELOAD IOCTL_IBAT(0x48)

/* IBAT_REQUEST. The same, and also forgets neighbours and paths. */
#define IOCTL_IBAT_FLUSH IOCTL_IBAT(0x44)

/* IBAT_REQUEST -> IBAT_RELEASE, if there is room for it. Asks the adapters to deregister, so that
 * the driver can stop, and refuses new ones for IBAT_RELEASE_MS. Repeat until none is Leaving. */
#define IOCTL_IBAT_RELEASE_ADAPTERS IOCTL_IBAT(0x46)

#define IBAT_RELEASE_MS 30000

typedef struct IBAT_RELEASE {
    UINT32 Leaving; /* interfaces that have been asked, and are still registered */
    UINT32 Staying; /* those that cannot be asked, and hold the driver until they halt */
} IBAT_RELEASE;

#endif
