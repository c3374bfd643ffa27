/* The two devices of ibat.sys. Each is opened on first use; with no driver, most of these exit. */
#ifndef IBATCTL_DEVICE_H
#define IBATCTL_DEVICE_H

#include "output/console.h"

#include <iba/ibat_device.h>

bool device_is_running(void);

/* As it was at first use; all zero with no driver. */
const IBAT_DRIVER_INFO *device_info(void);

/* Windows unloads a driver only once its handles are closed. */
void device_close(void);

/* For a code whose whole input is an IBAT_REQUEST. */
void device_ask(DWORD code, void *reply, size_t size);

/* For a code that fills in its input: an IBAT_ARRAY and up to IBAT_MAX_BATCH entries. */
void device_exchange(DWORD code, void *entries, size_t count, size_t entry_size);

/* Every entry of a listing, sorted and without repeats; none with no driver. The caller frees it.
 */
void *device_list(DWORD code, size_t entry_size, int (*compare)(const void *, const void *),
                  size_t *count);

/* If ibat.sys runs, has it read the saved data again and tell every process. */
void device_reload(void);

/* For an order whose whole input is an IBAT_REQUEST. Returns Windows's error. */
DWORD device_order(DWORD code);

#endif
