/* The calls that the 2008 resolver made for every lookup, as a yardstick. */
#ifndef RESOLVE_LEGACY_H
#define RESOLVE_LEGACY_H

#include <iba/ibat.h>

/* Opens the device, asks IP_TO_PORT, finds the interface, reads the neighbour, asks MAC_TO_GID and
 * closes the device. A neighbour that is not in the table is asked for, for up to 3 s. Winsock must
 * have been started. Returns a Win32 error. */
DWORD legacy_resolve(IN_ADDR source, IN_ADDR destination, IN6_ADDR *destination_gid);

#endif
