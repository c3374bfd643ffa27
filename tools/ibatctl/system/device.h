/* ibat.sys, through its two devices. */
#ifndef IBATCTL_DEVICE_H
#define IBATCTL_DEVICE_H

#include "output/console.h"

#include <iba/ibat_device.h>

#define SERVICE_KEY L"SYSTEM\\CurrentControlSet\\Services\\ibat"
#define DRIVER_FILE L"\\drivers\\ibat.sys" /* below the system directory */

bool device_is_installed(void);
bool device_is_running(void);

/* Each is as it was at first use, and zero or empty with no driver. The lists are sorted. */
const IBAT_DRIVER_INFO *device_info(void);
const IBAT_STATISTICS *device_statistics(void);
const IBAT_NEIGHBOUR *device_neighbours(size_t *count);
const IBAT_NEIGHBOUR *device_neighbour(uint32_t interface_id, const IBAT_IP *ip); /* or NULL */

const IBAT_PATH_LOOKUP *device_paths(size_t *count);

/* Whether the hooks have heard two answers for the address. */
bool device_has_duplicate(uint32_t interface_id, const IBAT_IP *ip);

/* Has the subnet administrator asked for these paths now, and leaves none pending. However slow it
 * is, the rest count as IBAT_PATH_SA_SILENT only once it has answered nothing for so long. A path
 * in use is withdrawn only if the SA denies it. */
void sa_ask(IBAT_PATH_LOOKUP *requests, size_t count, uint32_t silence_ms);

/* For a code that fills in its input: an IBAT_ARRAY and up to IBAT_MAX_BATCH entries. */
void device_exchange(DWORD code, void *entries, size_t count, size_t entry_size);

/* For an order whose whole input is an IBAT_REQUEST. Returns Windows's error. */
DWORD device_order(DWORD code);

/* If ibat.sys runs, has it read the saved data again and tell every process. */
void device_reload(void);

/* Windows unloads a driver only once its handles are closed. */
void device_close(void);

#endif
