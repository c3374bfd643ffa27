/* ibat.dat, the one store of what an administrator declares. base/saved.h has its format. */
#ifndef IBATCTL_SAVED_H
#define IBATCTL_SAVED_H

#include "output/console.h"

#include "base/saved.h"

struct saved_data {
    const struct saved *file; /* as it was read, in this release's version; never NULL */
    IBAT_SETTINGS settings;
    size_t port_count, mapping_count, listed_count;
    struct saved_port *ports;
    IBAT_MAPPING *mappings;           /* by address */
    const struct listed_port *listed; /* of all listings, by GUID */
    char *damage; /* why the file cannot be used, in which case the rest is empty */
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

/* The listed ports, by listing and then by LID. The caller frees them. */
struct listed_port *saved_by_listing(void);

struct saved_listing {
    unsigned number;
    size_t port_count;
    uint32_t loaded_at; /* in seconds since 1970; 0 if that is unknown */
};

uint32_t saved_now(void); /* on that scale */

/* By number. The caller frees them. */
struct saved_listing *saved_listings(size_t *count);

#endif
