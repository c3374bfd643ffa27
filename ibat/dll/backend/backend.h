/* A back end is a source of RDMA facts: it lists ports, names peers, finds paths, and may report
 * changes. To add one, fill in a struct backend in a file of this folder, declare it below, and
 * list it in backend.c. Any thread may call a back end, and only await_peer may wait for the
 * network. Interface ids must be unique among all back ends, as claim_adapter's are. */
#ifndef BACKEND_BACKEND_H
#define BACKEND_BACKEND_H

#include <stdatomic.h>

#include "dll/windows/system.h"

/* Up to IBAT_MAX_BATCH requests, which are answered in place as ibat_device.h describes. The header
 * arrives with the generation of the ports. A back end that finds them outdated changes it. */
struct batch {
    IBAT_ARRAY header;
    union {
        IBAT_LOOKUP peers[IBAT_MAX_BATCH];
        IBAT_PATH_LOOKUP paths[IBAT_MAX_BATCH];
    };
    const struct answer *answers[IBAT_MAX_BATCH]; /* each request's lookup, as far as it has got */
};

/* The memory in which a pending request for changes will complete. A warm lookup reads it, and so
 * learns without a system call that its cached answer may be stale. */
struct doorbell {
    atomic_uint doubts; /* the engine's own reasons to distrust the cache */
    OVERLAPPED overlapped;
    struct {
        IBAT_CHANGES header;
        IBAT_CHANGE changes[64];
    } reply;
};

/* Windows writes the status a moment after completion, in the thread that made the request, but the
 * driver writes Ready itself, beforehand. Nonzero if either shows news. */
static inline DWORD doorbell_news(const struct doorbell *doorbell)
{
    DWORD status = (DWORD)__atomic_load_n(&doorbell->overlapped.Internal, __ATOMIC_ACQUIRE);

    return (status ^ STATUS_PENDING) |
           __atomic_load_n(&doorbell->reply.header.Ready, __ATOMIC_ACQUIRE);
}

typedef void change_handler(const IBAT_CHANGE *changes, size_t count);

enum hearing {
    HEARING_CHANGES,
    HEARING_NOTHING, /* there is nobody to report any, so the age limit does that work */
    HEARING_LOST     /* there may be changes that cannot be heard at present */
};

struct backend {
    /* Appends the interfaces that no earlier back end has, with their addresses and GIDs. The
     * reasons NO_DRIVER, DRIVER_VERSION and ACCESS_DENIED mean that it has none to offer. */
    IBAT_REASON (*list_ports)(struct ip_tables *ip, struct ports *ports);

    /* Each is given requests for the back end's own interfaces alone. A batch that only solicits or
     * withdraws, as an interface's capabilities allow, comes with NULL for ports and no answers. A
     * vendor's device has no find_peers: its paths name the peers. */
    IBAT_REASON (*find_peers)(const struct ports *ports, struct batch *batch);
    IBAT_REASON (*find_paths)(const struct ports *ports, struct batch *batch);

    /* The rest are optional. */

    /* Finds one peer and its path, and waits for them. Returns false if it could not try. */
    bool (*await_peer)(IBAT_RESOLVE *request);

    /* Has EVENT_ANSWERS set when the next solicitation or path query is answered. Worker only. */
    void (*expect_answers)(void);

    /* Under LOCK_STATE. Hands over the changes so far, and leaves a request pending in the
     * doorbell. A process has one doorbell, so only one back end can have this call. */
    enum hearing (*catch_up)(struct doorbell *doorbell, change_handler *apply);

    /* For an interface with INTERFACE_NAMES_BY_PATH: the path to the answer's next hop, whose MAC
     * the answer has. Its destination_gid is zero, unless that is a port of this host. May block
     * for seconds, and cannot be cancelled. It returns:
     * - NONE, with a whole path in the interface's partition, which also gives both GIDs;
     * - NO_PATH, with those GIDs and the P_Key if the peer was still named, and otherwise zeros;
     * - PEER_HAS_NO_GID or NO_ANSWER, which a word from the peer may mend;
     * - or any other reason, which is final. With DEVICE_ERROR, *detail is the Win32 error. */
    IBAT_REASON(*path_to_neighbour)
    (const struct rdma_interface *rdma, const struct answer *answer, IBAT_PATH_RECORD *path,
     uint32_t *detail);
};

extern const struct backend driver_backend, vendor_backend, stock_backend;

/* The first of these that lists an adapter has it. Ends with NULL. */
extern const struct backend *const backends[];

/* Under LOCK_READING, into zeroed ports, which the caller frees even after a failure. */
IBAT_REASON backends_list_ports(struct ip_tables *ip, struct ports *ports);

/* ---- For the back ends themselves ---- */

/* driver_device.c. Opens ibat.sys, under its own name or else the one that earlier releases had. */
IBAT_REASON driver_open(DWORD flags, HANDLE *device);
/* Opens the device if no handle is spare, and gives what the driver said when one was last opened.
 */
IBAT_REASON driver_connect(IBAT_DRIVER_INFO *info);
/* A failed request closes every spare handle, and the next opens the device again. */
IBAT_REASON driver_call(DWORD code, const void *input, size_t size, void *reply, size_t room);
void driver_disconnect(void);

/* driver_events.c */
void driver_expect_answers(void);
enum hearing driver_catch_up(struct doorbell *doorbell, change_handler *apply);

/* claim.c. Unless an earlier back end has the adapter, adds it with the IP stack's addresses and
 * their GIDs. info need not hold what the adapter itself says, and its Capabilities may have
 * those of facts.h too. */
IBAT_REASON claim_adapter(const struct ip_tables *ip, const struct adapter *adapter,
                          IBAT_INTERFACE info, struct ports *ports);

/* device.c */
IBAT_REASON device_open(const WCHAR *name, DWORD flags, HANDLE *device);
/* Returns Windows's error, which is ERROR_INVALID_DATA for a reply that leaves room unfilled. */
DWORD device_ask(HANDLE device, DWORD code, const void *input, size_t size, void *reply,
                 size_t room);
IBAT_REASON device_reason(DWORD error);

/* vendor_query.c */
IBAT_REASON vendor_find_paths(const struct ports *ports, struct batch *batch);

#endif
