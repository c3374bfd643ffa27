/* The driver's two devices. Each is opened on first use; with no driver, these exit. */
#ifndef IBATCTL_DEVICE_H
#define IBATCTL_DEVICE_H

#include "console.h"

#include <iba/ibat_device.h>

/* By any driver at all. */
bool device_name_is_taken(void);

bool device_is_running(void);
void device_require(void);

/* For a code whose whole input is an IBAT_REQUEST. */
void device_ask(DWORD code, void *reply, size_t size);

/* Every entry of a listing, sorted and without repeats. The caller frees them. */
void *device_list(DWORD code, size_t entry_size, int (*compare)(const void *, const void *),
                  size_t *count);

/* Exits now unless this user may give orders. */
void device_require_control(void);

/* Returns false for the one refusal that the caller can explain, and exits on any other. */
bool device_order(DWORD code, const void *input, size_t size, DWORD refusal);

#endif
