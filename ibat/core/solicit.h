/* Solicitations that wait for the worker to hand them to an adapter. */
#ifndef CORE_SOLICIT_H
#define CORE_SOLICIT_H

#include "core/client.h"
#include "core/interface.h"

void solicit_start(void);
void solicit_stop(void);

/* Both return false if nothing will be sent: the adapter cannot, or a limit is reached. */
bool solicit_for_client(struct client *client, const struct interface *interface,
                        const IBAT_IP *source, const IBAT_IP *target);
/* Now, and again once a live owner has had time to answer. */
bool solicit_twice(const struct interface *interface, const IBAT_IP *target);

/* Takes one step, which may fill in the callout. Returns the milliseconds until the next step: 0 if
 * it took one, CORE_IDLE if none is left. */
uint32_t solicit_next(uint32_t now, struct callout *callout);

#endif
