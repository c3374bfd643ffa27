/* What the scenarios are written in. Addresses, GIDs and MACs are text throughout. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "host.h"
#include "lab_client.h"
#include "standin.h"

enum {
    BRIEF_MS = 60,              /* the deadline of a lookup that is meant to run out */
    TICK_MS = 16,               /* the tick count moves in such steps */
    UNHOOKED_AGE_LIMIT_MS = 50, /* as on-driver sets it */
    TEXT_SIZE = 64
};

/* The lab's drivers, as IBAT_LAB_DEFAULT_DRIVER names them. */
enum {
    HOOKS = 0x1,
    WINOFED2 = 0x2,
    WINOFED3 = 0x4,
    NO_DRIVER = 0x8,
    VENDORS = WINOFED2 | WINOFED3,
    ANY_DRIVER = 0xf
};

/* Defines a cmocka test, and adds it to those that main.c runs in a lab with one of the drivers. */
#define SCENARIO_ON(drivers, name) \
    static void name(void **state); \
    __attribute__((constructor)) static void add_##name(void) \
    { \
        scenario_add(drivers, #name, name, __FILE__, __LINE__); \
    } \
    static void name(void **state __attribute__((unused)))

#define SCENARIO(name) SCENARIO_ON(HOOKS, name)
#define NEUTRAL_SCENARIO(name) SCENARIO_ON(ANY_DRIVER, name)

void scenario_add(unsigned drivers, const char *name, CMUnitTestFunction run, const char *file,
                  int line);

/* ---- system.c: which Windows this is, and its settings ---- */

extern const struct standin *standin; /* NULL on plain Wine */

/* With any but HOOKS, ibat.sys is stopped, eth0 has no driver, and nothing reports changes. */
unsigned lab_driver(void);

/* pose is "wine", "server2003", "windows7" or "current". False if that is not what has loaded. */
bool scenarios_begin(const char *pose);
/* Ends what a scenario left running, and fails it if it broke a contract of IP Helper. */
int scenario_end(void **state);

bool posing_as(enum standin_pose pose);
bool has_new_ip_helper(void);
/* These skip the scenario, saying why, on a system that lacks something. */
void need(bool present, const char *reason);
void need_standin(void);
void need_ipv6(void);
void need_new_ip_helper(void);

int system_hop_limit(void);
/* For a scenario that needs answers to stay cached: Linux reports some changes a second late. */
void mute_stack_notifications(void);

/* Until the scenario ends. Otherwise all outlast it, so that no scenario passes by ageing. */
void scenario_configure(UINT32 age_limit_ms, UINT32 deadline_ms);
void scenario_confirm_limit(UINT32 limit_ms);

/* ---- changes.c ---- */

bool follow_changes(void);
/* Returns once this process has been notified of every change that the driver has made; or, with no
 * hooks, once the age limit has passed. */
void await_driver(void);
/* The same after a flush, which also makes it read the IP stack anew. */
void forget_everything(void);
/* For await_driver's sake, after many changes have come as one and no more are coming. */
void recount_changes(void);

/* Waits for a notification since the last one awaited. subject may be NULL, for any. */
IBAT_CHANGE await_change(UINT32 kind, const char *subject);
/* Counts every notification so far as awaited. */
void skip_changes(void);

/* ---- lookups.c ---- */

IN6_ADDR gid(const char *text);
UINT64 guid(UINT64 host_order);

/* IBAT_E_BUSY is no verdict: it says that this machine was too slow for a brief deadline. */
#define ASK_AGAIN(status) AWAIT((status) != IBAT_E_BUSY)

/* The last arguments are fields of IBAT_OPTIONS. */
#define OPTIONS(...) (&(IBAT_OPTIONS){.Size = sizeof(IBAT_OPTIONS), __VA_ARGS__})
#define resolve_with(source, destination, ...) lookup(source, destination, OPTIONS(__VA_ARGS__))
IBAT_RESULT resolve(const char *source, const char *destination);
IBAT_RESULT lookup(const char *source, const char *destination, const IBAT_OPTIONS *options);
IBAT_RESULT lookup_through(__typeof__(IbatResolveEx) *resolve_ex, const char *source,
                           const char *destination, const IBAT_OPTIONS *options);

/* An asynchronous lookup. It must have completed once by the end of the scenario. */
struct call {
    IBAT_TICKET ticket;
    IBAT_RESULT result;
    DWORD thread_id; /* that completed it */
    _Atomic int completions;

    HANDLE thread; /* these are for call_on_thread */
    __typeof__(IbatResolveEx) *resolve_ex;
    IBAT_PEER peer;
};

struct call *call_start(const char *source, const char *destination, const IBAT_OPTIONS *options);
/* A blocking lookup, on a thread that has exited by the time call_finish returns. */
struct call *call_on_thread(__typeof__(IbatResolveEx) *resolve_ex, const char *source,
                            const char *destination);
IBAT_RESULT call_finish(struct call *call);
void join(HANDLE thread);
bool calls_end(void);

#define HERE __FILE__, __LINE__
#define assert_gid(bytes, text) check_gid(bytes, text, HERE)
#define assert_mac(bytes, text) check_mac(bytes, text, HERE)
#define assert_address(inet, text) check_address(inet, text, HERE)
#define assert_resolves(result, source_gid, destination_gid) \
    check_resolves(result, source_gid, destination_gid, HERE)
#define assert_fails(result, status, reason) check_status(result, status, reason, HERE)
#define assert_status(status, expected) assert_int_equal((ULONG)(status), (ULONG)(expected))

void check_gid(const void *bytes, const char *text, const char *file, int line);
void check_mac(const UINT8 *bytes, const char *text, const char *file, int line);
void check_address(const SOCKADDR_INET *inet, const char *text, const char *file, int line);
void check_status(IBAT_RESULT result, HRESULT status, UINT32 reason, const char *file, int line);
void check_resolves(IBAT_RESULT result, const char *source_gid, const char *destination_gid,
                    const char *file, int line);

/* ---- peers.c ---- */

/* Has a shell command run when the scenario ends, pass or fail; the last one given runs first. */
void at_end(const char *command);
bool lab_restore(void);
/* Adds an interface until the scenario ends. line is a `local` line without that word. */
void local_add(const char *line);

struct peer {
    const struct link *link;
    unsigned number;
    unsigned moves;
    char ip[TEXT_SIZE];
    char ip6[TEXT_SIZE];
    char gid[TEXT_SIZE]; /* on RoCE, that of ip */
    char mac[TEXT_SIZE];
};

/* Addresses that nobody has used yet, and for which nothing answers. */
struct peer peer_absent(const struct link *link);
/* The same, answering. keys go on the peer's line, as in the next two. */
struct peer peer_new(const struct link *link, const char *keys);
/* Changes how it behaves, without a word from it. */
void peer_set(const struct peer *peer, const char *keys);
/* Gives its addresses to another port, which announces them unless the keys say otherwise. */
void peer_move(struct peer *peer, const char *keys);

/* ARP requests and neighbour solicitations for an address that have left this host. */
unsigned times_asked(const char *ip);
/* Writes the IP stack's entry for the peer. nud is a state as `ip neigh` names it. */
void stack_set_neighbour(const struct peer *peer, const char *mac, const char *nud);

#endif
