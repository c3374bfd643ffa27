#ifndef IBATCTL_CONFIG_H
#define IBATCTL_CONFIG_H

#include "output/record.h"

/* The settings in force: the running driver's, or else the saved ones. */
void config_describe(struct record *record);

#endif
