/* One batched ioctl: questions are added for some of a round's lookups, and answered in place. */
#ifndef DLL_EXCHANGE_H
#define DLL_EXCHANGE_H

#include "dll/round.h"

struct exchange {
    const struct round *round;
    size_t question_size;
    IBAT_ARRAY *array; /* NULL until the first question */
    size_t count;
};

/* Returns the next question, zeroed, or NULL. At most one for each lookup of the round's batch. */
void *exchange_add(struct exchange *exchange);
IBAT_REASON exchange_send(struct exchange *exchange, DWORD code);
const void *exchange_reply(const struct exchange *exchange, size_t position);
void exchange_free(struct exchange *exchange);

/* The two steps of a round that ask the driver. */
void next_hops_find(struct round *round);
void paths_find(const struct round *round);

#endif
