/* Answers expire together, so renewing each on its own would read the same tables again and again.
 */
#ifndef DLL_SWEEP_H
#define DLL_SWEEP_H

#include "dll/runtime.h"

/* Told of each miss. When expired answers are being missed in quick succession, renews all of them
 * in one round. Sends no packet. */
void sweep_consider(const struct key *key);

#endif
