#ifndef IBATCTL_MAPPINGS_H
#define IBATCTL_MAPPINGS_H

#include "output/console.h"

#include <iba/ibat_device.h>

/* NULL if the address has none. */
IBAT_MAPPING *mappings_find(const IBAT_MAPPING *mappings, size_t count, const IBAT_IP *ip);

#endif
