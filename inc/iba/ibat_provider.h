/* What ibat.sys offers to network drivers. A miniport gets it through <iba/ibat_wdm.h> and passes
 * it to the hooks (ipoib_hooks.h), which make these calls for it.
 *
 * Calls are made at DISPATCH_LEVEL or below unless marked. They never wait and never call back, so
 * the caller may hold a spin lock. After a series of them, call Deliver. */
#ifndef IBA_IBAT_PROVIDER_H
#define IBA_IBAT_PROVIDER_H

#include <iba/ibat_types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IBAT_PROVIDER_VERSION_2 2

typedef enum IBAT_STATUS {
    IBAT_OK = 0,
    IBAT_INVALID = 1, /* an argument or a packet is malformed */
    IBAT_NO_MEMORY = 2,
    IBAT_OVER_LIMIT = 3, /* see the limits in ibat_types.h */
    IBAT_NOT_FOUND = 4,
    IBAT_NOT_RUNNING = 5, /* ibat.sys is mapped, but has not started or is stopping */
    IBAT_TOO_SMALL = 6,   /* the output buffer */
    IBAT_DROPPED = 7      /* a well-formed packet that must go no further */
} IBAT_STATUS;

/* How an address was claimed. */
typedef enum IBAT_CLAIM {
    IBAT_CLAIM_UNASKED = 0, /* a request, a solicitation or an announcement: believed at once */
    IBAT_CLAIM_REPLY = 1    /* an answer, which may have been overtaken on its way */
} IBAT_CLAIM;

typedef enum IBAT_SA_OUTCOME {
    IBAT_SA_FOUND = 0,
    IBAT_SA_NO_PATH = 1,
    IBAT_SA_BUSY = 2,       /* or any other failure that is worth a retry */
    IBAT_SA_REFUSED = 3,    /* a failure that a retry cannot change */
    IBAT_SA_UNKNOWN_GID = 4 /* as NO_PATH, because the SA knows no such port */
} IBAT_SA_OUTCOME;

typedef struct IBAT_REGISTRATION IBAT_REGISTRATION;

/* Called at PASSIVE_LEVEL on a thread of ibat.sys, one at a time, with no spin lock held. They must
 * return promptly, and must not call Deregister. Each may be NULL if the interface lacks the
 * matching capability. */
typedef struct IBAT_ADAPTER_CALLBACKS_2 {
    void(IBAT_CALL *Solicit)(void *context, const IBAT_IP *source, const IBAT_IP *target);
    /* query holds the two GIDs, the P_Key, and those of IBAT_PATH_SERVICE_ID and
     * IBAT_PATH_QOS_CLASS that are in fields. Answer through PathReply, or not at all. */
    void(IBAT_CALL *QueryPath)(void *context, UINT32 transaction, const IBAT_PATH_RECORD *query,
                               UINT32 fields);
    /* With IBAT_INTERFACE_CONFIRMS: solicits the endpoint that has mac, and no other. If it sends
     * nothing, Solicit soon follows. */
    void(IBAT_CALL *Confirm)(void *context, const IBAT_IP *source, const IBAT_IP *target,
                             const UINT8 *mac);
    /* Optional. An administrator wants to stop ibat.sys: have another thread call Deregister.
     * It is called once. Registering then gives IBAT_NOT_RUNNING for a while, so keep trying now
     * and then. */
    void(IBAT_CALL *Release)(void *context);
} IBAT_ADAPTER_CALLBACKS_2;

typedef struct IBAT_PROVIDER {
    void *Reserved;
    /* PASSIVE_LEVEL. Once it returns, no callback is running or will run. */
    void(IBAT_CALL *Deregister)(IBAT_REGISTRATION *registration);

    /* Going down or losing the P_Key forgets the interface's endpoints, neighbours and paths. Any
     * other change forgets its paths. An equal state changes nothing. */
    void(IBAT_CALL *SetState)(IBAT_REGISTRATION *registration, const IBAT_INTERFACE_STATE *state);
    /* Replaces all of the interface's addresses. */
    IBAT_STATUS(IBAT_CALL *SetAddresses)
    (IBAT_REGISTRATION *registration, const IBAT_ADDRESS *addresses, UINT32 count);
    /* RoCE. Gives a slot of the port's table to this interface. A NULL gid empties the slot, if
     * this interface holds it. */
    IBAT_STATUS(IBAT_CALL *SetGid)
    (IBAT_REGISTRATION *registration, UINT32 index, const IBAT_GID *gid, UINT8 type);

    /* InfiniBand. Adds or updates an endpoint; repeating it is cheap and changes nothing. The MAC
     * must not name another GID on any interface of the port. A lid of 0 means unknown.
     * A GID may have any number of MACs. */
    IBAT_STATUS(IBAT_CALL *SetEndpoint)
    (IBAT_REGISTRATION *registration, const UINT8 *mac, const IBAT_GID *gid, UINT16 lid);
    /* Removes every endpoint that has the GID. */
    void(IBAT_CALL *RemoveEndpoint)(IBAT_REGISTRATION *registration, const IBAT_GID *gid);

    /* mac has claimed address; on InfiniBand, after SetEndpoint. IBAT_DROPPED: a newer claim
     * stands, so keep the packet from the IP stack. A NULL mac forgets the address. */
    IBAT_STATUS(IBAT_CALL *Claim)
    (IBAT_REGISTRATION *registration, const IBAT_IP *address, const UINT8 *mac, IBAT_CLAIM how);

    /* path is read only with IBAT_SA_FOUND. An unknown transaction is ignored. */
    void(IBAT_CALL *PathReply)(IBAT_REGISTRATION *registration, UINT32 transaction,
                               IBAT_SA_OUTCOME outcome, const IBAT_PATH_RECORD *path);

    /* Wakes the thread that completes the requests which the calls above have answered. */
    void(IBAT_CALL *Deliver)(void);

    /* PASSIVE_LEVEL. The interface starts down, with no addresses. Holds ibat.sys loaded. */
    IBAT_STATUS(IBAT_CALL *Register2)
    (const IBAT_INTERFACE_IDENTITY *identity, const IBAT_ADAPTER_CALLBACKS_2 *callbacks,
     void *context, IBAT_REGISTRATION **registration);
} IBAT_PROVIDER;

#ifdef __cplusplus
}
#endif

#endif
