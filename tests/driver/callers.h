/* The miniport and the client that call the driver. */
#ifndef DRIVER_TEST_CALLERS_H
#define DRIVER_TEST_CALLERS_H

#include "machine.h"
#include "test.h"

#include <iba/ibat_wdm.h>

#define assert_status(status, expected) assert_int_equal((ULONG)(status), (ULONG)(expected))

extern const IBAT_PROVIDER *provider;
extern unsigned solicitations;

IBAT_STATUS adapter_register(IBAT_REGISTRATION **adapter);
/* At DISPATCH_LEVEL, as from a miniport's packet path. Its address is 192.0.2.1. */
IBAT_STATUS adapter_link_up(IBAT_REGISTRATION *adapter);

void get_provider(FILE_OBJECT *file);
/* Starts the driver, opens its public device and gets the provider. */
FILE_OBJECT *start_and_open(void);
void close_and_stop(FILE_OBJECT *file);

IBAT_DRIVER_INFO info_of(FILE_OBJECT *file);
/* Both return the request. The query is from 192.0.2.1 to 192.0.2.2, which never answers. */
struct request *prepare_wait(struct request *request, FILE_OBJECT *file, ULONG room);
struct request *prepare_query(struct request *request, FILE_OBJECT *file);

#endif
