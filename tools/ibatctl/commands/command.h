/* What a command is given. Each returns the exit code, or exits through fail(). */
#ifndef IBATCTL_COMMAND_H
#define IBATCTL_COMMAND_H

#include "output/record.h"

enum option_id {
    OPTION_FILE,
    OPTION_SOURCE,
    OPTION_TIMEOUT,
    OPTION_TRIES,
    OPTION_REFRESH,
    OPTION_NO_PATH,
    OPTION_GID_TYPE,
    OPTION_TRAFFIC_CLASS,
    OPTION_COUNT,
    OPTION_ALL,
    OPTION_GUID,
    OPTION_FORCE,
    OPTION_CA,
    OPTION_PORT,
    OPTION_PREFIX,
    OPTION_PKEY,
    OPTION_PKEY_INDEX,
    OPTION_LID,
    OPTION_STATIC_PATHS,
    OPTION_SL,
    OPTION_MTU,
    OPTION_LINK,
    OPTION_VLAN,
    OPTION_REPLACE,
    OPTION_MASK,
    OPTION_PERSISTENT,
    OPTION_PROMETHEUS,
    OPTION_OUTPUT,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_VERSION,
    OPTIONS
};

struct arguments {
    int count;
    char **words;                 /* after the command's name */
    const char *options[OPTIONS]; /* NULL if not given, and empty for a switch */
};

uint64_t option_number(const struct arguments *arguments, enum option_id option, uint64_t least,
                       uint64_t most, uint64_t otherwise);

typedef int command(const struct arguments *arguments);

command command_ports, command_addresses, command_gids;
command command_neighbours, command_paths, command_stats, command_flush;
command command_resolve, command_explain, command_watch, command_check, command_status;
command command_load, command_mappings, command_listings, command_unmap;
command command_attach, command_detach;
command command_config, command_install, command_uninstall;

#endif
