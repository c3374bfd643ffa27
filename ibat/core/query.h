/* QUERY_PATH: requests that pend while a neighbour, and then the SA, is asked. */
#ifndef CORE_QUERY_H
#define CORE_QUERY_H

#include "core/state.h"

void query_start(void);
void query_stop(void);

/* Writes the path record to the call's output, now or, after CORE_PENDING, later. */
enum core_status query_begin(const struct core_call *call, IBAT_ADDRESS source,
                             IBAT_ADDRESS destination);

/* There is news of an IP address or a GID, or of the whole interface. */
void query_wake(uint32_t interface_id, const void *subject);
void query_wake_interface(uint32_t interface_id);

/* Advances one query that is due. Returns as solicit_next does. */
uint32_t query_next(uint32_t now);

#endif
