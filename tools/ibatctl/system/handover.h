/* What ibat.sys keeps in memory alone, carried from the driver that stops to the one that starts.
 */
#ifndef IBATCTL_HANDOVER_H
#define IBATCTL_HANDOVER_H

#include "system/device.h"

struct handover {
    IBAT_TOPOLOGY *topology; /* NULL if no driver answered */
    IBAT_MAPPING *mappings;
    size_t mapping_count;
    size_t with_hooks; /* interfaces */
};

struct handover handover_take(void);

/* Loads the mappings and attaches the interfaces again. */
void handover_give(const struct handover *handover);

#endif
