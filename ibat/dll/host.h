/* This host at one moment: the driver's interfaces, joined with the IP stack's addresses and
 * routes. A host never changes, and is shared until a change or the age limit outdates it. */
#ifndef DLL_HOST_H
#define DLL_HOST_H

#include "dll/stack.h"

/* An address of an RDMA interface. */
struct source {
    IBAT_IP ip;
    const IBAT_INTERFACE *rdma;
    uint32_t index;                    /* the stack's for the interface; 0 if unknown */
    const struct stack_address *known; /* NULL if the stack does not have the address */
};

struct host {
    unsigned users;
    bool watched;      /* changes will be heard, so answers made from it may be cached */
    uint64_t position; /* in the journal, before it was read */
    uint64_t read_at;
    uint32_t tick;         /* the same moment */
    uint32_t capabilities; /* the driver's */
    uint8_t hop_limit_v4, hop_limit_v6;
    struct stack stack;
    IBAT_TOPOLOGY *topology;
    const IBAT_INTERFACE *interfaces;
    const IBAT_GID_ENTRY *gids;
    size_t source_count;
    struct source *sources; /* oldest interface first */
};

/* Gives a host that was read at not_before or later; pass 0 for any that is still good. */
IBAT_REASON host_acquire(uint64_t not_before, struct host **host);
void host_release(struct host *host);
/* The driver has shown that this host is out of date. */
void host_outdate(const struct host *host);

const IBAT_INTERFACE *host_interface(const struct host *host, uint32_t id);
uint32_t host_index_of(const struct host *host, const IBAT_INTERFACE *rdma);
const IBAT_GID_ENTRY *host_gid_in_slot(const struct host *host, uint64_t port_guid, uint64_t index);
/* An interface_id of 0 means any. */
const IBAT_GID_ENTRY *host_find_gid(const struct host *host, const void *gid,
                                    const IBAT_GID_FILTER *filter, uint32_t interface_id);

/* The setting, as it was when a host was last read. */
uint32_t host_deadline_ms(void);

static inline bool rdma_is_active(const IBAT_INTERFACE *rdma)
{
    return rdma->State.Up && rdma->State.PKeyIndex != IBAT_NO_INDEX;
}

static inline bool source_is_usable(const struct source *source)
{
    return source->known && source->known->usable;
}

#endif
