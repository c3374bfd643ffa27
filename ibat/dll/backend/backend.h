/* A back end is a source of RDMA facts. Its functions are plain blocking calls. To add one, fill in
 * a struct backend in a file of this folder, declare it below, and list it in backend.c. Interface
 * ids must be unique among all back ends, as claim_adapter's are. */
#ifndef BACKEND_BACKEND_H
#define BACKEND_BACKEND_H

#include "dll/windows/system.h"

/* The path to the answer's next hop, whose MAC the answer has. Its destination_gid is zero, unless
 * that is a port of this host. May block for seconds, and cannot be cancelled. It returns:
 * - NONE, with a whole path in the interface's partition, which also gives both GIDs;
 * - NO_PATH, with those GIDs and the P_Key if the peer was still named, and otherwise zeros;
 * - PEER_HAS_NO_GID or NO_ANSWER, which a word from the peer may mend;
 * - or any other reason, which is final. With DEVICE_ERROR, *detail is the Win32 error. */
typedef IBAT_REASON path_finder(const struct rdma_interface *rdma, const struct answer *answer,
                                IBAT_PATH_RECORD *path, uint32_t *detail);

struct backend {
    /* Appends the interfaces that no earlier back end has, with their addresses and GIDs. The
     * reasons NO_DRIVER, DRIVER_VERSION and ACCESS_DENIED mean that it has none to offer. */
    IBAT_REASON (*list_ports)(struct ip_tables *ip, struct ports *ports);

    path_finder *path_to_neighbour; /* for interfaces with INTERFACE_NAMES_BY_PATH */
};

extern const struct backend driver_backend, stock_backend, vendor_backend;

/* One thread at a time, into zeroed ports, which the caller frees even after a failure. */
IBAT_REASON backends_list_ports(struct ip_tables *ip, struct ports *ports);
/* Whether that would give the same again, if neither Windows nor ibat.sys has reported a change. */
bool backends_are_unchanged(const struct ports *ports);

/* driver.c. One request to ibat.sys, whose reply takes the place of its input. */
IBAT_REASON driver_call(DWORD code, void *buffer, size_t size, size_t room);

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

#endif
