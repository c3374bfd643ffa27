#ifndef IBATCTL_MAPPINGS_H
#define IBATCTL_MAPPINGS_H

#include "system/device.h"

/* Those that count, by address: the saved ones, and the driver's for other addresses. The caller
 * frees them. */
IBAT_MAPPING *mappings_list(size_t *count);

/* NULL if the address has none. */
IBAT_MAPPING *mappings_find(const IBAT_MAPPING *mappings, size_t count, const IBAT_IP *ip);

#endif
