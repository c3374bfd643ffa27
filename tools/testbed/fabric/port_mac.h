#ifndef FABRIC_PORT_MAC_H
#define FABRIC_PORT_MAC_H

#include <stdint.h>

/* The MAC that a vendor's IPoIB miniport makes of its port's GUID, or 0 if no rule gives one. */
uint64_t port_mac(uint64_t guid);

#endif
