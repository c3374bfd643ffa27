/* Whom to believe about a next hop: the administrator, the IP stack or the adapter. */
#ifndef DLL_VERDICT_H
#define DLL_VERDICT_H

#include "dll/lookup.h"

/* Given lookup->sighting, each either moves the lookup to STAGE_PATH, leaves it to wait, or returns
 * a failure. */
IBAT_REASON verdict_infiniband(struct lookup *lookup, const IBAT_LOOKUP *driver);
IBAT_REASON verdict_roce(struct lookup *lookup);

#endif
