/* The commands, and the parts that one of them lends to another. */
#ifndef IBATCTL_COMMAND_H
#define IBATCTL_COMMAND_H

#include "commands/options.h"
#include "system/health.h"
#include "system/lookup.h"

/* Returns the exit code, or exits through fail(). */
typedef int command(void);

command command_ports, command_addresses, command_gids;
command command_neighbours, command_paths, command_stats, command_flush;
command command_resolve, command_explain, command_watch, command_check, command_status;
command command_load, command_mappings, command_listings, command_unmap;
command command_attach, command_detach;
command command_config, command_install, command_uninstall;

/* resolve.c: the lookup that the options ask for. source may be NULL. */
struct lookup resolve_prepare(const char *source);
/* Resolves "[SOURCE] DESTINATION". trace may be NULL. Exits if no back end works. */
IBAT_RESULT resolve_one(IBAT_TRACE *trace);

/* answer.c: the fields of an answer, or of a failure; and two parts of those. */
void answer_describe(const IBAT_RESULT *result);
void answer_describe_ends(const IBAT_RESULT *result);
void answer_describe_path(const IBAT_INTERFACE *rdma, const IBAT_PATH_RECORD *path, bool is_known,
                          bool is_in_table);

/* origins.c: the table of where each field of an answer came from. via is the trace's Via,
 * and peer the same in words. */
void origins_print(const IBAT_RESULT *result, uint32_t via, const char *peer);

/* listings.c: load, for a file that is a fabric listing. */
int listings_load(const char *path, struct reader *reader, uint8_t mask);

/* ports.c, config.c, peers.c and key_values.c: what status shows too. */
void ports_describe(const IBAT_INTERFACE *rdma);
void ports_describe_address(const IBAT_LOCAL_ADDRESS *address);
void ports_print_gids(const char *key);
void config_describe(IBAT_SETTINGS values);
void peers_describe_counters(void);
void peers_print_metrics(void (*print)(const char *, const char *, const char *, uint64_t));
void key_values_print(const struct adapter *adapter);

/* prometheus.c: writes to standard output, or with a path replaces that file in one step. A version
 * is NULL if it is unknown. */
void prometheus_write(const char *path, const struct health *health, const char *dll_version,
                      const char *driver_version);

#endif
