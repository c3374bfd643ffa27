#ifndef IBATCTL_LISTINGS_H
#define IBATCTL_LISTINGS_H

#include "commands/command.h"
#include "files/formats.h"

/* The GUID mask that --mask gives. */
uint8_t listings_mask(const struct arguments *arguments);

/* The load command, for a file that is a fabric listing. */
int listings_load(const char *path, struct reader *reader, uint8_t mask, bool replaces_all);

#endif
