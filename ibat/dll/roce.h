/* What is particular to RoCE: the choice of GID, and a path that needs no SA. */
#ifndef DLL_ROCE_H
#define DLL_ROCE_H

#include "dll/host.h"
#include "dll/lookup.h"

/* Once the next hop is known. Leaves nothing open but, for a remote peer, the next hop's MAC. */
IBAT_REASON roce_plan(const struct host *host, const IBAT_INTERFACE *rdma,
                      const IBAT_IP *destination, struct lookup *lookup);

/* The address that a destination GID stands for. */
IBAT_IP roce_ip_of_gid(const void *gid);

#endif
