/* Lookups through ibat.dll, of one host or of many at once. */
#ifndef IBATCTL_LOOKUP_H
#define IBATCTL_LOOKUP_H

#include "output/findings.h"
#include "system/names.h"

#define UNKNOWN_NAME "No address was found for this name."

struct lookup {
    IBAT_OPTIONS options;
    struct host sources; /* none for the wildcard */
};

struct query {
    IBAT_PEER peer;
    /* "No path" becomes success where the peer has been named and the port has no subnet
     * administrator to ask: the GIDs are then the whole answer, and nothing is at fault. */
    IBAT_RESULT result;
};

/* Of the addresses that two names have, picks a pair that RDMA can join, if there is one. */
IBAT_PEER lookup_choose(const struct lookup *lookup, const struct host *destinations);

/* Whether the best route is none that RDMA can follow, as inside a wide netmask it may be. */
bool lookup_is_routed_elsewhere(const SOCKADDR_INET *destination);

/* Whether the next hop is another host than the destination. */
bool lookup_has_gateway(const IBAT_RESULT *result);

/* As finding_of_failure, but if the lookup met an adapter that has yet to be attached, that is the
 * cure. */
struct finding lookup_failure(const IBAT_RESULT *result);

void lookup_run(struct query *query, const IBAT_OPTIONS *options);

/* The second runs at once all that the first has added, less those with no destination. For as long
 * as some succeed, it repeats those that were throttled, and if told to, those that timed out in
 * the queue for the SA. */
void lookup_add(struct query *query);
void lookup_run_all(const IBAT_OPTIONS *options, bool waits_for_sa);

#endif
