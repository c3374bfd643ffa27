#ifndef IBATCTL_SERVICE_H
#define IBATCTL_SERVICE_H

#include "output/console.h"

#define SERVICE_KEY L"SYSTEM\\CurrentControlSet\\Services\\ibat"
#define DRIVER_FILE L"\\drivers\\ibat.sys" /* below the system directory */

bool service_is_installed(void);

#endif
