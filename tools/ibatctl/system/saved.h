/* What --persistent saves. base/saved.h has the file's format. */
#ifndef IBATCTL_SAVED_H
#define IBATCTL_SAVED_H

#include "output/console.h"

#include "base/saved.h"

struct saved_data {
    IBAT_SETTINGS settings;
    size_t port_count, mapping_count, listed_count;
    struct saved_port *ports;
    IBAT_MAPPING *mappings;     /* by address */
    struct listed_port *listed; /* by GUID */
    char *damage;               /* why the file cannot be used, in which case the rest is empty */
};

/* Read on first use, and empty if nothing was ever saved. The second exits on damage. */
const struct saved_data *saved_peek(void);
const struct saved_data *saved_get(void);

/* Waits for other writers and reads the data anew, for the caller to change. Exits on damage, or
 * unless the user is an administrator. Nothing is changed until the commit, and then all of it. */
struct saved_data *saved_begin(void);
void saved_commit(void);

#endif
