/* What OpenSM tells saquery, as the 64 bytes of a path record. It uses none of IBAT's headers. */
#ifndef PATHS_SAQUERY_H
#define PATHS_SAQUERY_H

#include <stdbool.h>
#include <stdint.h>

/* The GIDs of subnet.fabric, by the last two groups of their GUIDs. */
#define GID(tail) "fec0:0:0:7:2:c903:" tail

bool saquery_has_path(const char *source_gid, const char *destination_gid, unsigned pkey);

/* Fails the test, naming the field, unless path is OpenSM's. */
void assert_path_is_opensms(const uint8_t *path, const char *source_gid,
                            const char *destination_gid, unsigned pkey);

#endif
