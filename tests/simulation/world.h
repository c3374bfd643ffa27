/* A model machine for the resolver to run on, with a virtual clock. The model holds the truth, and
 * promises.c compares every outcome with it. A seed decides everything, so a history replays
 * exactly.
 *
 * The host is 10.0.0.1/16 on one RDMA interface, and has an office adapter with the default route.
 * Peer n is 10.0.1.0 plus n. Each move gives it its next version, which shows in its MAC, GID and
 * LID. FAR_HOST lies behind peer 0 or 1, or else behind the office's gateway. */
#ifndef SIMULATION_WORLD_H
#define SIMULATION_WORLD_H

#include "dll/resolver/resolver.h"

#define SECOND (1000 * MS)

enum {
    VERSIONS = 8,
    FAR_HOST = -1,
    MAPPED_PEER = 2, /* where the history has a mapping: to its first version */
    NO_GATEWAY = -1,
    RDMA_INDEX = 2,
    OFFICE_INDEX = 3,
    INTERFACE_ID = 7,
    MOST_STATES = 256,
    NOTIFICATION_DELAY_MS = 2
};

enum link {
    HOOKS,      /* InfiniBand, with an adapter that solicits */
    MUTE_HOOKS, /* and with one that cannot */
    ROCE_HOOKS,
    TRACKED_ROCE,
    PLAIN_ROCE, /* from here on there is no ibat.sys */
    LISTED,
    VENDOR,
    LINKS
};

enum windows {
    SERVER_2003,
    WINE, /* has no blocking call and no notifications */
    CURRENT,
    GENERATIONS
};

struct setup {
    enum link link;
    enum windows windows;
    int peers;
    uint32_t age_limit_ms, deadline_ms, confirm_limit_ms; /* 0 for the defaults */
    bool has_mapping;
    uint64_t row_time; /* what a row adds to a read of the neighbour table, then unbounded */
};

/* What goes wrong in the machine. All zero is calm. */
struct weather {
    uint64_t table_time; /* that each read of the host or of a neighbour table takes */
    unsigned late, failed, stuck, throttled, no_memory; /* in thousandths */
};

struct peer {
    int version;
    bool is_dead;
    unsigned losses;        /* of its next answers */
    uint64_t unreliable_at; /* the last moment at which it was dead or lost a packet */
    uint64_t delay;
    unsigned asked; /* packets and datagrams that the process has caused */
    /* For each version: when it last spoke, and until when a call that starts may be given it. */
    uint64_t spoke_at[VERSIONS], good_until[VERSIONS];
};

struct state {
    uint64_t since;
    bool is_up, has_driver, is_held; /* the last: another program keeps the saved data open */
    int gateway;
    unsigned manager; /* counts the subnet manager's starts, each of which gives out new LIDs */
};

extern struct world {
    uint64_t seed, random;
    uint64_t now;
    uint32_t first_tick;
    bool is_verbose;
    struct setup setup;
    struct weather weather;
    struct peer *peers;
    struct state states[MOST_STATES];
    size_t state_count;
    bool sa_is_silent;
    uint64_t sa_silent_at, weather_at; /* the last moments at which either was bad */
    struct resolver *resolver;
    struct cache cache;
    unsigned jobs[JOB_KINDS];
    uint64_t last_job_at;
} world;

static inline struct state *state_now(void)
{
    return &world.states[world.state_count - 1];
}

static inline bool link_has_driver(void)
{
    return world.setup.link < PLAIN_ROCE;
}

/* Otherwise the DLL goes by the IP stack's table. */
static inline bool link_hears_peers(void)
{
    return world.setup.link == HOOKS ||
           (world.setup.link == MUTE_HOOKS && world.setup.windows == CURRENT);
}

static inline bool link_is_roce(void)
{
    return world.setup.link >= ROCE_HOOKS && world.setup.link <= PLAIN_ROCE;
}

/* As the manual has it: three reads of a slow table, at no more than a millisecond a row. */
static inline uint64_t age_limit(void)
{
    return later(world.setup.age_limit_ms * MS,
                 3 * sooner(world.setup.row_time, MS) * world.setup.peers);
}

static inline uint64_t confirm_limit(void)
{
    return world.setup.confirm_limit_ms * MS;
}

/* ---- clock.c: events in virtual time, chance, and the resolver's memory ---- */

typedef void event_handler(void *subject, int number);

void clock_reset(void);
void after(uint64_t delay, event_handler *handler, void *subject, int number);
void run_for(uint64_t duration);

uint64_t random_below(uint64_t limit);
bool chance(unsigned thousandths);

/* Ends the program, and says how to replay the history. */
_Noreturn __attribute__((format(printf, 1, 2))) void violation(const char *format, ...);
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

/* Memory of the model's own, which never runs out. Like the resolver's, it goes with clock_reset.
 */
void *model_allocate(size_t size);
size_t blocks_held(void);

/* ---- network.c: the peers, and the IP stack's neighbour table ---- */

IBAT_IP ip_of_peer(int peer);
int peer_of_ip(const IBAT_IP *ip);
void mac_of_peer(int peer, int version, uint8_t *mac);
IBAT_GID gid_of_peer(int peer, int version);
uint16_t lid_of_peer(int peer, int version, unsigned manager);

void network_reset(void);
/* Sends an ARP request. The stack takes the reply if it has an entry, and hooks hear it. */
void network_ask(int number);
void peer_move(int number, bool announces);
/* The stack drops its entry, perhaps with an answer that nobody has read. */
void peer_lose_entry(int number);
void peer_set_dead(int number, bool is_dead);

struct neighbour_entry stack_entry(int peer);
struct neighbour_table stack_table(void);
void stack_send_datagram(int peer);
void stack_drop_all(void);
void stack_pin(int peer, int version);
/* The blocking call. on_return gets the job. */
void stack_resolve(struct job *job, event_handler *on_return);

/* ---- driver.c: ibat.sys, as ibat_device.h describes it ---- */

void driver_reset(void);
void driver_forget_peers(void);
void driver_hear(int peer, int version);
void driver_lose(int peer);
void driver_report(uint32_t kind, uint32_t interface_id, const void *subject);
/* Gives the changes that the process has yet to be given, and with take forgets them. */
size_t driver_changes(const IBAT_CHANGE **given, bool take);
uint64_t driver_topology_generation(void);
void driver_lookup(IBAT_LOOKUP *lookup);
void driver_get_path(IBAT_PATH_LOOKUP *lookup);
IBAT_PATH_RECORD path_to_peer(int peer, int version);

/* ---- host.c: this host's ports and routes, and what changes them ---- */

void host_reset(void);
struct host *host_read(void);
unsigned hosts_alive(void);
void host_set_link(bool is_up);
void host_set_driver(bool is_running);
void host_set_gateway(int gateway);
void host_hold_saved_data(bool is_held);
void host_restart_manager(void);
void host_change_unrelated(void);

/* ---- loop.c: drives the resolver as dll/loop does, and runs its jobs on the model ---- */

void world_start(uint64_t seed, struct setup setup);
void world_set_weather(struct weather weather);
void loop_enter(void);
void loop_leave(void);
void loop_start_job(struct job *job);
bool loop_is_caught_up(void);
uint32_t tick_now(void);
void loop_on_changes(void);
void loop_on_answers(void);
void loop_on_ip_change(void);

/* ---- calls.c: what a program does ---- */

struct call {
    struct request request;
    struct list link;
    uint64_t started, ended; /* the second is 0 until then */
    bool was_cancelled;
    int first_peer;
    struct lookup lookups[];
};

void calls_reset(void);
/* For count consecutive peers, or FAR_HOST. A caller that waits may run a job of its own. */
struct call *call_start(int first_peer, size_t count, IBAT_OPTIONS options, bool waits);
/* Starts a call that waits, and runs the world until it has ended. */
struct call *call_make(int first_peer, size_t count, IBAT_OPTIONS options);
void call_cancel(struct call *call);
void calls_cancel_all(void);
void calls_check_deadlines(void);
void subscribe(bool wanted);
void calls_notify(void);

/* ---- promises.c: the manual's promises, held against the truth ---- */

extern struct tally {
    uint64_t lookups, successes, hits, notifications;
} tally;

void promises_reset(void);
uint64_t promised_duration(const IBAT_OPTIONS *options);
void promises_on_start(const struct call *call);
void promises_on_end(const struct call *call);
void promises_on_packet(int peer);
void promises_on_subscription(bool is_subscribed);
void promises_on_notification(const struct change *change);
/* The peer is no longer, or is again, as it was; is_shown says that the machine has seen that. */
void promises_on_peer_change(int number, bool is_shown);
void promises_forget_answers(void);
/* After a long calm, and after a minute with no call. */
void promises_check_subscribers(void);
void promises_check_rest(void);

/* ---- history.c ---- */

void history_run(uint64_t seed);

#endif
