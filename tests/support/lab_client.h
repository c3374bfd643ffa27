/* What tests that call ibat.dll in a lab have in common. */
#ifndef SUPPORT_LAB_CLIENT_H
#define SUPPORT_LAB_CLIENT_H

#include <iba/ibat.h>
#include <iba/ibat_device.h>

#include "lab.h"
#include "test.h"

enum {
    WATCHDOG_MS = 60000
};

/* Polls, for a condition that nothing announces. */
#define AWAIT(condition) \
    for (DWORD since_ = GetTickCount(); !(condition); Sleep(2)) \
        if (GetTickCount() - since_ > WATCHDOG_MS) \
    fail_msg("never came true: %s", #condition)

#define ADDRESS(text) ((const struct sockaddr *)(SOCKADDR_INET[]){address_of(text, 0)})

/* The address that lies some steps after the one written. */
SOCKADDR_INET address_of(const char *text, unsigned steps);

/* The last four bytes of a GID or a MAC, where tests keep a peer's number. */
uint32_t tail_of(const void *bytes, size_t size);

IBAT_STATISTICS driver_statistics(void);
void driver_configure(IBAT_SETTINGS settings);

/* Starts this program again with one argument, and returns the process. */
HANDLE start_self(const char *argument);
/* Waits for a process, closes it and returns its exit code. */
DWORD finish_process(HANDLE process);

#endif
