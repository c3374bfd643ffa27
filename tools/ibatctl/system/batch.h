#ifndef IBATCTL_BATCH_H
#define IBATCTL_BATCH_H

#include "output/console.h"

struct query {
    IBAT_PEER peer;
    uint32_t flags; /* on top of the options' */
    bool is_due;
    IBAT_RESULT result;
};

/* Resolves the queries that are due, all at once. Those whose turn never came are asked again for
 * as long as others get theirs, and so are, with waits_for_sa, those that the SA had not come to.
 */
void batch_resolve(struct query *queries, size_t count, const IBAT_OPTIONS *options,
                   bool waits_for_sa);

#endif
