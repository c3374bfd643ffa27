/* Paths made without the SA, from two endpoints and the broadcast group. */
#ifndef CORE_LOCAL_PATH_H
#define CORE_LOCAL_PATH_H

#include "core/interface.h"

/* Returns false, and writes nothing, if either LID is unknown. */
bool local_path_build(const struct interface *interface, const IBAT_GID *gid,
                      IBAT_PATH_RECORD *path);

#endif
