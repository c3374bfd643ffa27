/* One line of a fabric file, checked as far as it can be without the others. */
#ifndef FABRIC_LINE_H
#define FABRIC_LINE_H

#include "file/values.h"

enum {
    MAX_LOCALS = 256,
    MAX_ADDRESSES = 1024, /* on one line */
    MAX_PKEYS = 512,
    MAX_REGISTRY_VALUES = 16, /* on one line */
    MAX_SLOTS = 256,
    MAX_PEERS = 131072,
    MAX_ROUTES = 4096,
    MAX_LID = 0xbfff,
    NO_SLOT = 0xffff,
    UNTAGGED = 0xffff,
    FULL_MEMBER = 0x8000
};

struct mistake {
    unsigned line; /* from 1; 0 if it is the whole file's */
    char cause[200];
};

/* Returns false, for the caller to pass on. */
bool mistake_set(struct mistake *mistake, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

enum kind {
    KIND_BLANK,
    KIND_LOCAL,
    KIND_PEER,
    KIND_ROUTE,
    KIND_SM
};

enum link {
    LINK_IB,
    LINK_ROCE,
    LINK_NONE
};

enum driver {
    DRIVER_HOOKS,
    DRIVER_WINOFED2,
    DRIVER_WINOFED3,
    DRIVER_NONE,
    DRIVER_UNSAID
};

enum technology {
    TECHNOLOGY_V2,
    TECHNOLOGY_V1,
    TECHNOLOGY_IWARP,
    TECHNOLOGY_DEFAULT,
    TECHNOLOGY_ABSENT,
    TECHNOLOGY_OFF
};

enum key {
    KEY_GUID,
    KEY_CA,
    KEY_PORT,
    KEY_PREFIX,
    KEY_PKEY,
    KEY_PKEYS,
    KEY_LID,
    KEY_IP,
    KEY_LINK,
    KEY_MAC,
    KEY_VLAN,
    KEY_MTU,
    KEY_METRIC,
    KEY_SL,
    KEY_SOLICIT,
    KEY_SLOT,
    KEY_DEFAULTS,
    KEY_TCLASS,
    KEY_TRACKS,
    KEY_STANDBY,
    KEY_WIRE,
    KEY_DRIVER,
    KEY_TECHNOLOGY,
    KEY_ERROR,
    KEY_DELAY,
    KEY_LOSS,
    KEY_PATH_MTU,
    KEY_COPIES,
    KEY_COUNT,
    KEY_ANNOUNCE,
    KEY_DROP,
    KEY_BUSY,
    KEYS
};

struct route {
    struct subnet to;
    struct ip via;
    bool has_via, unreachable;
    uint32_t metric;
    char device[NAME_SIZE]; /* empty if the line names none */
};

/* A value in the adapter's registry key. */
struct registry_value {
    char name[64];
    char data[128]; /* as a .reg file has it: "text", dword:0000002a, hex:01,02, or - for none */
};

struct line {
    enum kind kind;
    char name[NAME_SIZE];
    bool given[KEYS];
    uint64_t value[KEYS]; /* the default where not given; for a list, its length */
    char wire[NAME_SIZE];
    struct route route;
    size_t registry_count;
    struct registry_value registry[MAX_REGISTRY_VALUES];
    uint16_t pkeys[MAX_PKEYS];
    struct subnet addresses[MAX_ADDRESSES];
};

/* text is one line without its ending, and is overwritten. */
bool line_parse(char *text, struct line *line, struct mistake *mistake);

/* Whether every key that the line gives means something on such a link. */
bool line_suits(const struct line *line, enum link link, struct mistake *mistake);

const struct registry_value *registry_value_named(const struct registry_value *values, size_t count,
                                                  const char *name);
bool parse_driver(const char *text, uint64_t *driver);
const char *key_name(enum key key);

#endif
