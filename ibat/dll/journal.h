/* The changes that this process has applied, in order. Every call needs LOCK_STATE. */
#ifndef DLL_JOURNAL_H
#define DLL_JOURNAL_H

#include "dll/runtime.h"

/* Outdates cached answers first, and then lets subscribers know. */
void journal_apply(const IBAT_CHANGE *changes, size_t count);
void journal_apply_kind(uint32_t kind);

/* Counts changes; and the same, stopped at the last one that concerned this host itself. */
uint64_t journal_position(void);
uint64_t journal_host_position(void);

/* Takes the change at *position, if there is one. Those that are forgotten read as one change of
 * everything. */
bool journal_next(uint64_t *position, IBAT_CHANGE *change);

bool journal_outdates(uint64_t since, const struct answer *answer);

#endif
