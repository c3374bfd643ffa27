/* Hosts as users give them: by address or by name, on the command line or in a file. */
#ifndef IBATCTL_NAMES_H
#define IBATCTL_NAMES_H

#include "files/file.h"

struct host {
    char *name;
    char *rdma_name; /* the one that is looked up */
    IBAT_GID gid;    /* from a hosts file */
    unsigned line;
    size_t count; /* 0 for an unknown name */
    SOCKADDR_INET *addresses;
};

struct hosts {
    size_t count;
    struct host *list;
};

/* For a word of the command line: exits unless it has an address. */
struct host names_require(const char *name);

/* Looks names up only once the whole file has proved well-formed. Otherwise exits. */
struct hosts names_read_hosts_file(const char *path, struct reader *reader);

/* The same for a host list, which must name a host: a file, or the words of the command line.
 * A host that is repeated counts once. */
struct hosts names_read_list(const char *path);
struct hosts names_read_words(char *const *words, int count);

#endif
