#ifndef IBATCTL_KEY_VALUES_H
#define IBATCTL_KEY_VALUES_H

#include "system/machine.h"

/* With --json, prints "key": the values of the adapter's registry key that may bear on RDMA, as
 * they are stored. A file from a real machine then shows what IBAT misreads, or does not know. */
void key_values_print(const struct adapter *adapter);

#endif
