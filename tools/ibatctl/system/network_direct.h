/* Whether programs can use this host's RDMA addresses, and if not, which link is missing. */
#ifndef IBATCTL_NETWORK_DIRECT_H
#define IBATCTL_NETWORK_DIRECT_H

#include "output/findings.h"
#include "system/machine.h"

/* Warns of each provider that is broken, and of each usable address that none serves. With an
 * address, the other addresses are left out. */
void network_direct_examine(struct findings *warnings, const IBAT_IP *only);

/* Adds "network_direct", which is "served" or else the reason, and the "provider" that serves. */
void network_direct_describe(const IBAT_INTERFACE *rdma, const IBAT_IP *ip);

/* Prints a line for each provider that works, or with --json the array of all. */
void network_direct_print_providers(const IBAT_IP *only);

#endif
