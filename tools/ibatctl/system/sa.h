#ifndef IBATCTL_SA_H
#define IBATCTL_SA_H

#include "system/device.h"

/* Has the subnet administrator of one of the driver's interfaces asked for these paths now, and
 * leaves none pending. However slow it is, the rest count as IBAT_PATH_SA_SILENT only once it has
 * answered nothing for so long. A path in use is withdrawn only if the SA denies it. */
void sa_ask(IBAT_PATH_LOOKUP *requests, size_t count, uint32_t silence_ms);

#endif
