/* What resolve and explain share: the question, and the answer in words. */
#ifndef IBATCTL_LOOKUP_H
#define IBATCTL_LOOKUP_H

#include "commands/command.h"
#include "system/names.h"
#include "output/reasons.h"

#define UNKNOWN_NAME "No address was found for this name."

struct lookup {
    IBAT_OPTIONS options;
    struct host sources; /* none for the wildcard */
};

/* The value of --gid-type; IBAT_GID_ANY for NULL. Exits on a mistake. */
uint8_t lookup_gid_type(const char *text);

/* source may be NULL. Exits on a mistake. */
void lookup_prepare(struct lookup *lookup, const struct arguments *arguments, const char *source);

/* Of the addresses that two names have, picks a pair that RDMA can join, if there is one. */
IBAT_PEER lookup_choose(const struct lookup *lookup, const struct host *destinations);

/* Whether the best route is none that RDMA can follow, as inside a wide netmask it may be. */
bool lookup_is_routed_elsewhere(const SOCKADDR_INET *destination);

static inline const SOCKADDR *lookup_source(const IBAT_PEER *peer)
{
    return peer->Source.si_family ? (const SOCKADDR *)&peer->Source : NULL;
}

/* Resolves "[SOURCE] DESTINATION". trace may be NULL. Exits if no back end works. */
void lookup_run(const struct arguments *arguments, IBAT_TRACE *trace, IBAT_RESULT *result);

/* Turns "no path" into success where the port has no subnet administrator to ask and the peer has
 * been named: the GIDs are then the whole answer, and nothing is at fault. */
void lookup_accept_without_path(IBAT_RESULT *result);

/* The answer, or for a failure its error, message and cure. */
void lookup_describe(struct record *record, const IBAT_RESULT *result);

/* Two parts of that. */
void lookup_describe_ends(struct record *record, const IBAT_RESULT *result);
void lookup_describe_status(struct record *record, HRESULT status);

#endif
