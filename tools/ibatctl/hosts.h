/* The lines of a hosts file, "name-or-IP GID", and of a host list, "name-or-IP". Needs no OS. */
#ifndef IBATCTL_HOSTS_H
#define IBATCTL_HOSTS_H

#include "common/notation.h"

enum {
    HOSTS_MAX_WORD = 255
};

/* Set the first three fields and zero the rest. The text is UTF-8; comments may hold any bytes. */
struct hosts_reader {
    const char *next;
    const char *end;
    bool with_gids;
    unsigned line;                    /* of the last entry, or of the mistake */
    char error[HOSTS_MAX_WORD + 128]; /* empty unless a line is wrong */
};

struct hosts_entry {
    char host[HOSTS_MAX_WORD + 1];
    IBAT_GID gid;
};

/* False at the end of the text, and at the first mistake. */
bool hosts_next(struct hosts_reader *reader, struct hosts_entry *entry);

/* NULL for an IP address or a possible host name; else what the text is not. */
const char *hosts_check_host(const char *text);

#endif
