/* ibat.dat, the one store of what an administrator declares. base/saved.h has its format. */
#ifndef IBATCTL_SAVED_H
#define IBATCTL_SAVED_H

#include "output/console.h"

#include "base/saved.h"

struct saved_data {
    const struct saved *file; /* as it was read, in this release's version; never NULL */
    IBAT_SETTINGS settings;
    size_t port_count, mapping_count, listed_count;
    struct saved_port *ports;   /* APPEND may add one */
    IBAT_MAPPING *mappings;     /* by address */
    struct listed_port *listed; /* by listing, and then by LID */
    char *damage;               /* why the file cannot be used, in which case the rest is empty */
};

/* Read on first use, and empty if nothing was ever saved. The second exits on damage. */
const struct saved_data *saved_peek(void);
const struct saved_data *saved_get(void);

/* Waits for other writers and reads the data anew, for the caller to change. Exits on damage, or
 * unless the user is an administrator. Nothing is changed until the commit, and then all of it. */
struct saved_data *saved_begin(void);
void saved_commit(void);

/* What was attached to the adapter with this GUID in braces, or NULL. */
struct saved_port *saved_port_of(const char *adapter);

/* NULL if the address has none. */
IBAT_MAPPING *saved_mapping_of(const IBAT_IP *ip);

uint32_t saved_now(void); /* in seconds since 1970 */

#endif
