/* What a lookup asks and what it finds, in the form that the cache keeps. */
#ifndef BASE_ANSWER_H
#define BASE_ANSWER_H

#include "base/address.h"

/* RoCE: a source may be an entry of a GID table instead of an address. */
enum {
    BY_SLOT = 1, /* the source's halves are the port GUID and the GID index */
    BY_GID       /* where the index is unknown: the source is the GID, and scope the interface id */
};

/* Has no padding, and unused fields are zero, so keys are compared as words. */
struct key {
    IBAT_IP source;
    IBAT_IP destination;
    uint32_t scope;   /* the interface index that a link-local address came with */
    uint8_t by_slot;  /* 0, BY_SLOT or BY_GID */
    uint8_t gid_type; /* RoCE: V1, V2, or ANY for the port's default */
    uint8_t has_traffic_class;
    uint8_t traffic_class;
};

struct answer {
    /* The first 64 bytes are all that IbatResolve and the path calls need. */
    IBAT_GID destination_gid, source_gid;
    uint8_t path_tail[PATH_TAIL_SIZE];
    uint16_t pkey;
    uint8_t has_path, port_number, link_layer, gid_type;
    uint16_t pkey_index;

    uint64_t ca_guid, port_guid, luid;
    IBAT_IP source, next_hop;
    uint32_t interface_id, interface_index;
    uint16_t gid_index, vlan;
    uint8_t source_mac[IBAT_MAC_LEN], destination_mac[IBAT_MAC_LEN];
};

_Static_assert(sizeof(struct key) == 40 && sizeof(struct answer) == 144, "no padding");

static inline void answer_set_path(struct answer *answer, const IBAT_PATH_RECORD *path)
{
    memcpy(answer->path_tail, (const uint8_t *)path + PATH_TAIL_OFFSET, sizeof(answer->path_tail));
    answer->has_path = true;
}

static inline void answer_get_path(const struct answer *answer, IBAT_PATH_BLOB *path)
{
    path->Record.ServiceId = 0;
    path->Record.DestinationGid = answer->destination_gid;
    path->Record.SourceGid = answer->source_gid;
    memcpy(path->byte + PATH_TAIL_OFFSET, answer->path_tail, sizeof(answer->path_tail));
}

static inline bool change_is_of_peer(const IBAT_CHANGE *change)
{
    return change->Kind == IBAT_CHANGE_NEIGHBOUR || change->Kind == IBAT_CHANGE_ENDPOINT ||
           change->Kind == IBAT_CHANGE_PATH;
}

static inline bool answer_is_outdated_by(const struct answer *answer, const IBAT_CHANGE *change)
{
    bool here = change->InterfaceId == answer->interface_id;

    switch (change->Kind) {
    case IBAT_CHANGE_NEIGHBOUR:
        return here && ip_equal(&change->Subject.Ip, &answer->next_hop);
    case IBAT_CHANGE_ENDPOINT:
        return here && gid_equal(&change->Subject.Gid, &answer->destination_gid);
    case IBAT_CHANGE_PATH:
        return here && answer->has_path &&
               gid_equal(&change->Subject.Gid, &answer->destination_gid);
    default:
        return true; /* one interface's change can alter the choice of source on any other */
    }
}

#endif
