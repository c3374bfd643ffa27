/* The WDM shell around the core. */
#ifndef DRIVER_DRIVER_H
#define DRIVER_DRIVER_H

#include <ntifs.h>

#include "core/core.h"
#include "events.h"

extern DRIVER_OBJECT *this_driver;

PASSIVE DRIVER_INITIALIZE DriverEntry;

/* device.c */
PASSIVE NTSTATUS devices_start(void);
PASSIVE void devices_stop(void);

/* irp.c */
PASSIVE void irp_set_dispatch(DRIVER_OBJECT *driver);

/* log.c. The event is one of events.mc, and speaks of the name, which is short and terminated. */
PASSIVE void log_event(NTSTATUS event, const UNICODE_STRING *name, NTSTATUS status);

/* seam.c */
PASSIVE void seam_start(void);
PASSIVE ULONG seam_no_execute_mapping(void); /* the flag for an MDL, where Windows has one */
PASSIVE NTSTATUS worker_start(void);
PASSIVE void worker_stop(void);

/* A device's extension. */
struct device {
    bool control;
};

#endif
