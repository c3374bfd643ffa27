/* The WDM shell around the core. Everything declared here runs at PASSIVE_LEVEL. */
#ifndef DRIVER_DRIVER_H
#define DRIVER_DRIVER_H

#include <ntifs.h>

#include "core/core.h"

DRIVER_INITIALIZE DriverEntry;

/* device.c */
NTSTATUS devices_start(DRIVER_OBJECT *driver);
void devices_stop(void);

/* irp.c */
void irp_set_dispatch(DRIVER_OBJECT *driver);

/* seam.c */
void seam_start(void);
ULONG seam_no_execute_mapping(void); /* the flag for an MDL's mapping, where Windows has one */

/* worker.c */
NTSTATUS worker_start(void);
void worker_stop(void);

/* settings.c. A value that cannot be read is left 0. */
IBAT_SETTINGS settings_read(UNICODE_STRING *service_key);

/* A device's extension. */
struct device {
    bool control;
};

#endif
