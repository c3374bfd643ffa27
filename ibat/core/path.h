/* The machine's one cache of path records, and the queries that fill it. */
#ifndef CORE_PATH_H
#define CORE_PATH_H

#include "core/client.h"
#include "core/endpoint.h"

extern struct store paths;

void path_start(void);
void path_stop(void);

/* Answers a lookup, and starts a query if it asks for that and none is under way. */
void path_lookup(struct client *client, IBAT_PATH_LOOKUP *lookup);

void path_reply(const struct interface *interface, uint32_t transaction, IBAT_SA_OUTCOME outcome,
                const IBAT_PATH_RECORD *record);

void path_drop(const struct interface *interface, const IBAT_GID *gid);
/* A packet has come from the endpoint with another LID than the one on file. */
void path_lid_heard(const struct interface *interface, const struct endpoint *endpoint,
                    uint16_t lid);

/* As solicit_next. */
uint32_t path_next(uint32_t now, struct callout *callout);

/* Returns false for a path that no longer holds. */
bool path_describe(const struct entry *entry, void *ibat_path_lookup);

#endif
