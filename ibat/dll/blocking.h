/* ResolveIpNetEntry2 and SendARP. Both block, and neither can be cancelled, so each runs on a
 * thread of its own that nobody waits for. Only the engine calls these. */
#ifndef DLL_BLOCKING_H
#define DLL_BLOCKING_H

#include "dll/lookup.h"

enum {
    BLOCKING_MOST_AT_ONCE = 4
};

struct blocking_result {
    uint32_t interface_id;
    IBAT_IP target;
    bool was_asked; /* false if the call failed without putting the question */
    struct sighting sighting;
};

/* The call that this system has for the address, or IBAT_VIA_NOBODY. */
IBAT_VIA blocking_call_for(const IBAT_IP *target);

/* Returns false if every slot is taken, or one is taken by this very neighbour. */
bool blocking_start(const struct answer *answer, bool flush);

/* Takes one call that has returned. Each return also wakes the engine. */
bool blocking_collect(struct blocking_result *result);

#endif
