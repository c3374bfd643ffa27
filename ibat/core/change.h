/* The recent changes, and the clients that wait to hear of them. */
#ifndef CORE_CHANGE_H
#define CORE_CHANGE_H

#include "core/interface.h"

void change_start(uint64_t first_generation);

/* interface and subject, which is 16 bytes long, may be NULL. */
void change_record(uint32_t kind, const struct interface *interface, const void *subject);

uint64_t change_generation(void);
uint64_t change_topology_generation(void);

/* Answers at once if there is news since that generation, and otherwise pends. */
enum core_status change_wait(const struct core_call *call, uint64_t since, size_t *length);

/* Finishes the oldest wait that has news, if there is one. */
void change_finish_one_wait(void);

#endif
