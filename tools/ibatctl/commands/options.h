/* The command line. */
#ifndef IBATCTL_OPTIONS_H
#define IBATCTL_OPTIONS_H

#include "output/console.h"

/* Each row has an option's id, its name, what its value is (NULL for a switch), and its help. */
#define ALL_OPTIONS(X) \
    X(FILE, "file", "FILE", "take the hosts from this list") \
    X(SOURCE, "source", "SOURCE", "check only the rails from this local address") \
    X(TIMEOUT, "timeout", "MS", "give up after this long (default: see config)") \
    X(TRIES, "tries", "N", "ask a silent neighbour this many times") \
    X(REFRESH, "refresh", NULL, "ask the peer and the subnet administrator again") \
    X(NO_PATH, "no-path", NULL, "stop at the GIDs and the P_Key") \
    X(GID_TYPE, "gid-type", "v1|v2", "RoCE version (default: the adapter's, or else v2)") \
    X(TCLASS, "tclass", "N", "RoCE traffic class (default: the port's)") \
    X(COUNT, "count", "N", "exit after this many changes") \
    X(ALL, "all", NULL, "remove every mapping, and every fabric listing") \
    X(GUID, "guid", "GUID", "the port's GUID or GID (default: from the fabric listing)") \
    X(FORCE, "force", NULL, "take that GUID although it does not give the MAC") \
    X(CA, "ca", "GUID", "the adapter's GUID (default: from the listing)") \
    X(PORT, "port", "N", "the port's number (default: from the listing)") \
    X(PREFIX, "prefix", "PREFIX", "the port's GID prefix (default: fe80::)") \
    X(PKEY, "pkey", "N", "the P_Key as the port holds it, such as 0xffff") \
    X(PKEY_INDEX, "pkey-index", "N", "its place in the port's table (default: unknown)") \
    X(LID, "lid", "N", "the port's LID (default: unknown)") \
    X(STATIC_PATHS, "static-paths", NULL, "the listing's LIDs are pinned: give paths") \
    X(SL, "sl", "N", "the service level of those paths") \
    X(MTU, "mtu", "N", "the MTU of RoCE or of those paths, 256 to 4096") \
    X(LINK, "link", "ib|roce", "the link layer (default: ib)") \
    X(VLAN, "vlan", "N", "RoCE: the VLAN (default: the adapter's own)") \
    X(REPLACE, "replace", NULL, "make the file the whole set") \
    X(MASK, "mask", "N", "the bytes of a GUID that make its MAC (default: 0xe7)") \
    X(PERSISTENT, "persistent", NULL, "has no effect, since every change is saved") \
    X(PROMETHEUS, "prometheus", NULL, "print metrics in Prometheus's text format") \
    X(OUTPUT, "output", "FILE", "replace this file with the metrics, in one step") \
    X(JSON, "json", NULL, "print results and errors as JSON") \
    X(HELP, "help", NULL, "show this; after a command, show its options") \
    X(VERSION, "version", NULL, "show the version")

#define OPTION_ID(id, name, value, help) OPTION_##id,

enum option_id {
    ALL_OPTIONS(OPTION_ID) OPTIONS
};

extern const struct option_text {
    const char *name, *value, *help;
} option_texts[OPTIONS];

extern struct arguments {
    int count;
    char **words;                 /* after the command's name */
    const char *options[OPTIONS]; /* NULL if not given, and empty for a switch */
} arguments;

#define OPTION(id) arguments.options[OPTION_##id]

/* These exit on a mistake. */
void options_parse(int count, char **words);
uint64_t option_number(enum option_id option, uint64_t least, uint64_t most, uint64_t otherwise);
uint8_t option_gid_type(uint8_t otherwise);

#endif
