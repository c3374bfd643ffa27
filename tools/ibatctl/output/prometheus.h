#ifndef IBATCTL_PROMETHEUS_H
#define IBATCTL_PROMETHEUS_H

#include "system/health.h"

/* Each is NULL if it is unknown. */
struct versions {
    const char *library, *driver, *windows;
};

/* Writes Prometheus's text format to standard output, or with a path replaces that file at once. */
void prometheus_write(const char *path, const struct health *health,
                      const struct versions *versions);

#endif
