/* Everything about a lookup that this host alone decides: source, port, route and source GID. */
#ifndef DLL_PLAN_H
#define DLL_PLAN_H

#include "dll/host.h"
#include "dll/lookup.h"

/* Starts the answer afresh, and sets the stage. Sends nothing. */
IBAT_REASON plan_make(const struct host *host, struct lookup *lookup);

#endif
