/* The format of ibat.dat, which holds all that an administrator has declared. ibatctl writes it,
 * and ibat.dll and ibat.sys read it. The file is these very bytes, on x86 and x64 alike: a header,
 * and then each of its arrays in turn. */
#ifndef BASE_SAVED_H
#define BASE_SAVED_H

#include <iba/ibat_device.h>

#include "base/address.h"
#include "base/table.h"

/* Below the system directory. Only administrators can write there, and WOW64 does not redirect it.
 */
#define SAVED_FILE L"\\drivers\\etc\\ibat.dat"
#define SAVED_MAGIC "IBATDATA"

enum {
    SAVED_VERSION = 2,
    SAVED_MAX_LISTED = 49151, /* a subnet has so many unicast LIDs */
    ADAPTER_NAME_SIZE = 40    /* a GUID in braces */
};

struct saved {
    char magic[8];
    uint64_t checksum; /* of all that follows */
    uint32_t version;
    uint32_t port_count;    /* struct saved_port */
    uint32_t mapping_count; /* IBAT_MAPPING, by address */
    uint32_t listed_count;  /* struct listed_port by MAC, and then the same by GUID */
    IBAT_SETTINGS settings; /* 0 is the default */
};

/* What `ibatctl attach` has stated of an interface. What it has not is 0, except as noted. */
struct saved_port {
    char adapter[ADAPTER_NAME_SIZE];
    IBAT_GID gid; /* InfiniBand: always a prefix. With no GUID, the listings say which port it is */
    uint64_t ca_guid;
    uint16_t lid, pkey;
    uint16_t pkey_index; /* or IBAT_NO_INDEX */
    uint16_t vlan;       /* or IBAT_UNTAGGED */
    uint8_t port_number, link_layer;
    /* From here on, version 1 has zeros or nothing. */
    uint8_t mac[IBAT_MAC_LEN]; /* the interface's, when the GUID was forced */
    uint8_t is_forced;         /* the GUID need not give that MAC, but holds only while it lasts */
    uint8_t has_static_paths;  /* the listing's LIDs are pinned, and the partition has this SL */
    uint8_t sl;
    uint8_t gid_type; /* RoCE */
    uint16_t mtu;     /* of paths, in bytes */
    uint8_t reserved[10];
};

/* A port of a fabric listing. No GUID is in two listings. What a listing does not say is 0. */
struct listed_port {
    uint64_t guid;
    uint8_t mac[IBAT_MAC_LEN]; /* 0 if no rule gives one */
    uint16_t lid;
    /* From here on, version 1 has nothing. */
    uint64_t ca_guid;
    uint32_t loaded_at; /* the listing, in seconds since 1970 */
    uint16_t listing;   /* its number, from 1 */
    uint8_t port_number;
    uint8_t shares_lid; /* with another port of its listing */
};

_Static_assert(sizeof(struct saved) == 64 && sizeof(struct saved_port) == 96 &&
                   sizeof(struct listed_port) == 32,
               "the format");

/* ---- For a file of either version ---- */

static inline size_t saved_port_size(const struct saved *saved)
{
    return saved->version == 1 ? offsetof(struct saved_port, is_forced) : sizeof(struct saved_port);
}

static inline size_t saved_listed_size(const struct saved *saved)
{
    return saved->version == 1 ? offsetof(struct listed_port, ca_guid) : sizeof(struct listed_port);
}

static inline IBAT_MAPPING *saved_mappings(const struct saved *saved)
{
    return (IBAT_MAPPING *)((char *)(saved + 1) + saved->port_count * saved_port_size(saved));
}

/* Of the whole file; or 0 if the header is not one of a known version. */
static inline size_t saved_size(const struct saved *saved)
{
    if (!bytes_equal(saved->magic, SAVED_MAGIC, sizeof(saved->magic)) || !saved->version ||
        saved->version > SAVED_VERSION || saved->port_count > IBAT_MAX_INTERFACES ||
        saved->mapping_count > IBAT_MAX_MAPPINGS || saved->listed_count > SAVED_MAX_LISTED)
        return 0;
    return sizeof(*saved) + saved->port_count * saved_port_size(saved) +
           saved->mapping_count * sizeof(IBAT_MAPPING) +
           saved->listed_count * saved_listed_size(saved) * 2;
}

static inline uint64_t saved_checksum(const struct saved *saved)
{
    size_t size = saved_size(saved);
    uint64_t sum = 0, word;

    for (size_t at = offsetof(struct saved, version); at < size; at += sizeof(word)) {
        memcpy(&word, (const char *)saved + at, sizeof(word));
        sum = hash_mix(sum + at, word);
    }
    return sum;
}

/* Whether so many bytes, which may be any, are an undamaged file. */
static inline bool saved_is_whole(const struct saved *saved, size_t size)
{
    return size >= sizeof(*saved) && saved_size(saved) == size &&
           saved_checksum(saved) == saved->checksum;
}

/* ---- For this version alone ---- */

static inline struct saved_port *saved_ports(const struct saved *saved)
{
    return (struct saved_port *)(saved + 1);
}

static inline struct listed_port *saved_by_mac(const struct saved *saved)
{
    return (struct listed_port *)(saved_mappings(saved) + saved->mapping_count);
}

static inline struct listed_port *saved_by_guid(const struct saved *saved)
{
    return saved_by_mac(saved) + saved->listed_count;
}

/* The room that saved_upgrade needs. */
static inline size_t saved_upgraded_size(struct saved header)
{
    header.version = SAVED_VERSION;
    return saved_size(&header);
}

/* Copies a whole file of either version into zeroed room, as this version. Each record of version 1
 * is the start of today's, so its listed ports become listing 1, of an unknown age. The checksum
 * stays the file's own, and so goes on naming that file. */
static inline void saved_upgrade(const struct saved *file, struct saved *upgraded)
{
    size_t port_size = saved_port_size(file), listed_size = saved_listed_size(file);
    const char *listed = (const char *)(saved_mappings(file) + file->mapping_count);

    *upgraded = *file;
    upgraded->version = SAVED_VERSION;
    for (size_t i = 0; i < file->port_count; i++)
        memcpy(&saved_ports(upgraded)[i], (const char *)(file + 1) + i * port_size, port_size);
    memcpy(saved_mappings(upgraded), saved_mappings(file),
           file->mapping_count * sizeof(IBAT_MAPPING));
    for (size_t i = 0; i < 2 * (size_t)file->listed_count; i++) {
        saved_by_mac(upgraded)[i].listing = 1;
        memcpy(&saved_by_mac(upgraded)[i], listed + i * listed_size, listed_size);
    }
}

/* ---- The orders of the arrays, for qsort and bsearch ---- */

/* For anything that starts with an IBAT_IP. */
static inline int compare_addresses(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(IBAT_IP));
}

static inline int compare_listed_macs(const void *a, const void *b)
{
    return memcmp(((const struct listed_port *)a)->mac, ((const struct listed_port *)b)->mac,
                  IBAT_MAC_LEN);
}

static inline int compare_listed_guids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

#endif
