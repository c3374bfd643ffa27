/* A rail is one way from this host to another: a local interface and an address of that host. */
#ifndef IBATCTL_RAILS_H
#define IBATCTL_RAILS_H

#include "system/batch.h"
#include "system/health.h"
#include "system/lookup.h"

struct rail {
    const struct host *host;
    const IBAT_RESULT *result; /* NULL for an unknown name */
    const char *error;         /* NULL if the rail is healthy */
    struct finding finding;    /* the cause of the error, or else a warning; or no kind */
};

/* Asks every host and the SA now. Gives at least one rail for each host, in the hosts' order. */
struct rail *rails_check(const struct lookup *lookup, const struct hosts *hosts, size_t *count);

#endif
