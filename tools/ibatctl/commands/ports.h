/* The rows of ports, addresses and gids, which status shows too. */
#ifndef IBATCTL_PORTS_H
#define IBATCTL_PORTS_H

#include "output/record.h"

record_describer ports_describe, ports_describe_address, ports_describe_gid;

#endif
