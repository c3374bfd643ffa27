/* A running core with two clients, and the calls that they and the adapters make. */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "base/address.h"
#include "packets.h"
#include "system.h"

enum {
    RIG_QUERIES = 4096,
    RIG_HOOKED = IBAT_INTERFACE_SOLICITS | IBAT_INTERFACE_ASKS_SA,
    RIG_CONFIRMING = RIG_HOOKED | IBAT_INTERFACE_CONFIRMS
};

#define REPLY(request, type) (*(const type *)(request)->reply)

struct adapter {
    IBAT_REGISTRATION *registration; /* NULL once it has halted */
    IBAT_INTERFACE_IDENTITY identity;
    IBAT_INTERFACE_STATE state;
    unsigned releases;
};

struct sa_query {
    struct adapter *adapter;
    uint32_t transaction, at, fields;
    IBAT_PATH_RECORD record;
};

struct rig {
    struct handle *user, *admin;
    struct list requests; /* kept until the rig stops */
    struct adapter adapters[IBAT_MAX_INTERFACES + 1];
    unsigned adapter_count;

    unsigned solicitations;
    IBAT_IP solicited_from, solicited;
    unsigned confirmations; /* by unicast */
    uint8_t confirmed[IBAT_MAC_LEN];
    unsigned query_count;
    struct sa_query queries[RIG_QUERIES]; /* the latest, at their number modulo the size */
};

extern struct rig rig;

/* The clock and the generation start just short of wrapping, so that most tests cross both. */
void rig_start(void);
/* Requires that no memory, request or pin is left. */
void rig_stop(void);

/* ---- Adapters. Port 1 has OWN_GID and OWN_LID, and each later one the next of both. ---- */

/* Not yet registered. The partition is in host order; the LUID is the adapter's number from 1. */
struct adapter *adapter_describe(unsigned port, uint16_t partition, uint32_t capabilities);
IBAT_STATUS adapter_register(struct adapter *adapter);
/* Registered, up, and with these addresses. */
struct adapter *adapter_add(unsigned port, uint16_t partition, uint32_t capabilities,
                            const char *addresses);
struct adapter *adapter_add_roce(unsigned port, uint16_t vlan);
void adapter_halt(struct adapter *adapter);
/* Calls Deliver, and lets the worker complete what is ready. */
void adapter_deliver(void);
void adapter_report_state(struct adapter *adapter);
void adapter_set_link(struct adapter *adapter, bool up);
/* Separated by spaces; a link-local address may have a %scope. */
void adapter_set_addresses(struct adapter *adapter, const char *addresses);
uint32_t adapter_id(const struct adapter *adapter);

/* Peer n claims an address, as the hooks would report it. */
IBAT_STATUS adapter_hear(struct adapter *adapter, uint32_t n, IBAT_IP address, IBAT_CLAIM how);
/* Answers the SA query of that number. The LID is in host order. */
void adapter_answer(unsigned query, IBAT_SA_OUTCOME outcome, uint16_t lid);

/* ---- Clients ---- */

struct handle *client_open(uintptr_t process);
struct request *client_call(struct handle *handle, uint32_t code, const void *input, size_t length,
                            size_t room);
/* From the user's handle, with an input in hex. */
struct request *client_hex(uint32_t code, const char *input, size_t room);
struct request *client_array(struct handle *handle, uint32_t code, const void *elements,
                             uint32_t count, size_t size);
struct request *client_wait(struct handle *handle, uint64_t generation, unsigned changes);
struct request *client_query_path(struct handle *handle, const char *source,
                                  const char *destination);
/* From OWN_IP. */
struct request *client_resolve(struct handle *handle, const struct adapter *adapter,
                               IBAT_IP address, uint32_t path_flags, uint32_t timeout_ms);
struct request *client_wait_answers(struct handle *handle, uint64_t count);

IBAT_STATISTICS client_statistics(void);
uint64_t client_generation(void);
/* A solicitation is from OWN_IP. mac may be NULL. */
IBAT_LOOKUP client_lookup(const struct adapter *adapter, IBAT_IP address, uint32_t flags,
                          const uint8_t *mac);
IBAT_PATH_LOOKUP client_path(struct handle *handle, const struct adapter *adapter, IBAT_GID value,
                             uint32_t flags);

/* ---- The administrator ---- */

/* Replaces ibat.dat, and tells nobody. */
void admin_write(IBAT_SETTINGS settings, const IBAT_MAPPING *mappings, uint32_t count);
void admin_reload(void);
/* Each saves that alone, and reloads. */
void admin_map(IBAT_IP address, IBAT_GID value);
void admin_configure(IBAT_SETTINGS settings);

#endif
