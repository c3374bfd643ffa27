/* Who has claimed each IP address on each interface. This is how the driver sees a peer move. */
#ifndef CORE_NEIGHBOUR_H
#define CORE_NEIGHBOUR_H

#include "core/client.h"
#include "core/interface.h"

struct neighbour {
    struct entry entry; /* keyed by IP address */
    uint32_t serial;    /* of the last claim heard; 0 while the address has only been asked for */
    uint32_t heard_at, moved_at, challenged_at, solicited_at;
    uint8_t owner[IBAT_MAC_LEN];
    uint8_t rival[IBAT_MAC_LEN]; /* the last other claimant, or zero */
    bool announced;              /* the owner took the address unasked, at moved_at */
    bool challenged;             /* the owner has been silent since challenged_at */
    bool solicited;              /* nobody has been heard since solicited_at */
};

extern struct store neighbours;

void neighbour_start(void);
void neighbour_stop(void);

/* Returns CORE_DENIED if a newer claim stands. */
enum core_status neighbour_claim(const struct interface *interface, const IBAT_IP *ip,
                                 const uint8_t *mac, IBAT_CLAIM how);
void neighbour_remove(const struct interface *interface, const IBAT_IP *ip);

/* Answers a lookup from mappings, endpoints and claims, and solicits if it asks for that. */
void neighbour_lookup(struct client *client, IBAT_LOOKUP *lookup);

/* Returns false for an address that nobody has claimed. */
bool neighbour_describe(const struct entry *entry, void *ibat_neighbour);

#endif
