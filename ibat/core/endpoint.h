/* The remote InfiniBand ports that each interface knows, by GID and by MAC. */
#ifndef CORE_ENDPOINT_H
#define CORE_ENDPOINT_H

#include "core/interface.h"

struct endpoint {
    struct entry entry; /* keyed by GID */
    struct table_node by_mac;
    uint8_t mac[IBAT_MAC_LEN];
    uint16_t lid; /* 0 if unknown */
};

extern struct store endpoints;

void endpoint_start(void);
void endpoint_stop(void);

enum core_status endpoint_set(const struct interface *interface, const uint8_t *mac,
                              const IBAT_GID *gid, uint16_t lid);
void endpoint_remove(const struct interface *interface, const IBAT_GID *gid);

struct endpoint *endpoint_by_gid(const struct interface *interface, const IBAT_GID *gid);
struct endpoint *endpoint_by_mac(const struct interface *interface, const uint8_t *mac);

/* MAC -> GID for a client, which may cache it. */
bool endpoint_serve(const struct interface *interface, const uint8_t *mac, IBAT_GID *gid);

#endif
