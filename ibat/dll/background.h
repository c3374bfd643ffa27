/* Lookups whose callers would not wait. They go on in the engine, and a later call for the same
 * peer picks up how they ended. */
#ifndef DLL_BACKGROUND_H
#define DLL_BACKGROUND_H

#include "dll/ask.h"

/* Before the first round: a refresh that has succeeded in the background is not started again. */
void background_resume(struct lookup *lookup);

/* For a lookup that is still pending after it: PENDING, or a failure, which is reported once. */
IBAT_REASON background_pursue(const struct lookup *lookup, const struct patience *patience);

#endif
