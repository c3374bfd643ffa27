/* The fabric process: everything around softport.sys. It has one thread and one event loop.
 *
 *     Linux IP stack -- wire.c -- channel.c -- softport.sys -- channel.c -- link.c: the peers
 *                          `------------ on Ethernet, directly -------------'
 */
#ifndef FABRIC_H
#define FABRIC_H

#include <stdio.h>
#include <sys/types.h>

#include "file/model.h"
#include "softport/protocol.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

enum {
    LAB_FAILED = 125, /* the exit status, as env and timeout have it */
    PATIENCE_MS = 120000,
    MAD_SIZE = 256,
    IF_TYPE_ETHERNET = 6
};

extern struct model *model;

/* serve.c. Brings the lab up, writes a byte to ready, and serves it. The process works in the lab's
 * own folder, and has it and the rest of its layout in the environment. */
_Noreturn void serve(int ready);
_Noreturn void fail(const char *format, ...) PRINTF(1);
/* Makes Linux, the subnet manager and the adapters what the model says. */
void apply_model(void);

/* events.c */
void events_watch(int fd, short events, void (*handler)(void)); /* no events: stop watching */
/* Calls back with a copy of the data. Timers due at one moment run in the order of their making. */
void events_later(uint32_t delay_ms, void (*handler)(void *data), const void *data, size_t size);
void events_turn(int timeout_ms);
/* Serves everything but commands until done() holds; false if PATIENCE_MS was not enough. */
bool events_await(bool (*done)(void));

/* process.c. streams are the child's 0, 1 and 2, with -1 for /dev/null. */
pid_t process_start(const char *const *arguments, const int streams[3]);
void process_end(pid_t *process);
void process_end_all(bool whole_namespace);

/* files.c */
bool write_text(const char *path, const char *text);
void show_file(const char *path);
void remove_folder(const char *path);

/* stack.c: the Linux devices, their addresses and routes. */
void stack_start(void);
void stack_update(void);
void stack_set_mac(const struct local *local, uint64_t mac);
void stack_flush_neighbours(const struct local *local);
int stack_index(const struct local *local);
struct local *stack_local(int index);
uint64_t ethernet_mac(const struct local *local);

/* registry.c. Writes drive_c/adapters.reg, and returns whether it has anything to import. */
bool registry_write_changes(void);

/* wire.c: the far ends of those devices, in a namespace of their own. */
enum {
    FAR_END = 100000 /* added to a device's index */
};
int wire_start(void); /* returns the namespace */
void wire_raise(const char *far_end);
void wire_drain(void);
void wire_to_stack(const struct local *local, const void *frame, size_t length);

/* channel.c: the FIFOs to softport.sys. Messages are dropped while it is not running. */
void channel_start(void);
bool channel_is_open(void);
void channel_send(enum message_kind kind, unsigned adapter, const void *body, size_t size);
/* Returns once softport.sys has acted on all that was sent, and the IP stack on its output. */
bool channel_settle(void);

/* adapters.c: tells softport.sys of each adapter's state, as its hardware would. */
void adapters_update(void);
void adapters_reset(void); /* it has started afresh */
void adapters_new_manager(void);
void adapters_tell_multicast(void);
unsigned adapter_of(const struct local *local);
struct local *adapter_local(unsigned adapter);
enum driver driver_of(const struct local *local);
bool adapter_is_up(const struct local *local);
IBAT_GID local_gid(const struct local *local);
uint32_t local_qpn(const struct local *local);

/* link.c: the peers. */
void link_frame(struct local *local, const uint8_t *frame, size_t length);
void link_packet(struct local *local, const struct packet_header *to, size_t length);
struct packet;
/* To this host; or to a group or the broadcast address, which on InfiniBand only members hear. */
void link_send(const struct peer *peer, const struct ip *group, const struct packet *packet);
void link_announce(const struct peer *peer);
void link_solicit(const struct peer *peer, const struct ip *source, const struct ip *target);
IBAT_GID gid_of(uint64_t prefix, uint64_t guid);

/* groups.c */
void groups_set(unsigned adapter, const IBAT_GID *mgid, bool member);
bool groups_have(unsigned adapter, const void *mgid);
void groups_print(unsigned adapter, FILE *output);

/* bridge.c. There is one bridge at a time. Returns false if there is no such device. */
bool bridge_open(const struct local *local, const struct ip *ip, const char *name);
void bridge_send(const struct local *local, const uint8_t *packet, size_t length);

/* neighbours.c: mirrors Linux's neighbour table to the adapters that track it. */
void neighbours_replay(void);
void neighbours_drain(void);
/* What Windows's ResolveIpNetEntry2 does for a vendor's driver. The answer goes to the channel. */
void neighbours_resolve(unsigned adapter, const struct resolve_message *request);

/* layout.c: the files from which ibsim and OpenSM learn the fabric. */
void layout_topology(FILE *file);
void layout_partitions(FILE *file);
void layout_lids(FILE *file, bool given_only);
uint64_t layout_prefix(void);
bool layout_holds(const struct node *node);

/* subnet.c: ibsim, OpenSM and the relay. */
void subnet_update(void);
void subnet_stop(void);
void subnet_restart(void);
void subnet_link(struct node *node, bool linked);

/* sa.c: carries path queries, and loses or refuses those that the sm line says. */
void sa_attach(int relay); /* or -1 */
void sa_query(unsigned adapter, const uint8_t *mad);

/* counters.c */
enum counter {
    ARP_REQUESTS,
    SOLICITATIONS,
    ASKED,
    FRAMES_SENT,
    FRAMES_RECEIVED,
    FRAMES_LOST,
    SA_QUERIES,
    SA_MOST_IN_FLIGHT,
    CPU_US,
    CRASHES,
    COUNTERS
};
extern uint64_t counters[COUNTERS];
extern const char *const counter_names[COUNTERS];
void counters_asked(const struct local *local, const struct ip *target);
/* target and local narrow the first three counters, and may be NULL. */
uint64_t counters_read(enum counter counter, const struct ip *target, const struct local *local);
void counters_reset(void);

/* control.c: carries a command from inside the lab to commands.c. */
void control_start(void);
void control_serve(void);
int control_request(char **words);
bool command_run(char **words, FILE *output, struct mistake *mistake);

#endif
