/* The IP addresses of this host's interfaces. */
#ifndef CORE_LOCAL_ADDRESS_H
#define CORE_LOCAL_ADDRESS_H

#include "core/interface.h"

struct local_address {
    struct table_node node;
    struct interface *interface;
    IBAT_IP ip;
    uint32_t scope_id;
};

void local_address_start(void);
void local_address_stop(void);

/* Needs no lock. Checks and copies a list, which is NULL if empty; free it with seam_free. */
enum core_status local_address_prepare(const IBAT_ADDRESS *addresses, uint32_t count,
                                       struct local_address **prepared);
/* Takes over a prepared list. */
void local_address_set(struct interface *interface, struct local_address *prepared, uint32_t count);
void local_address_clear(struct interface *interface);

/* The interface that has the address; of several, an active one. A scope id of 0 matches any. */
struct interface *local_address_owner(const IBAT_IP *ip, uint32_t scope_id);
bool local_address_is_on(const struct interface *interface, const IBAT_IP *ip);

/* The interface's address that is most like the peer's, or NULL if it has none of that family. */
const IBAT_IP *local_address_nearest(const struct interface *interface, const IBAT_IP *peer);

#endif
