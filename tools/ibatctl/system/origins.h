/* Where each field of an answer comes from, on an interface that has no driver behind it. */
#ifndef IBATCTL_ORIGINS_H
#define IBATCTL_ORIGINS_H

#include "system/machine.h"

struct origin {
    const char *field;  /* its key in the JSON of resolve or of ports */
    const char *kind;   /* observed, stated, safe or unknown */
    const char *source; /* a phrase, such as "attach --pkey" */
};

/* For the fields that the interface decides. None unless it has IBAT_INTERFACE_NO_DRIVER. The
 * caller frees them. */
struct origin *origins_of(const IBAT_INTERFACE *rdma, size_t *count);

#endif
