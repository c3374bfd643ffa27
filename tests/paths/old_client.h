/* A provider that was built years ago: it knows the device's name, codes and byte offsets, and
 * none of IBAT's headers. Like those providers, it leaves rubbish wherever the ABI lets it. */
#ifndef PATHS_OLD_CLIENT_H
#define PATHS_OLD_CLIENT_H

#include <ws2tcpip.h>

#include "lab.h"
#include "test.h"

enum {
    PORTS = 0x222004,
    IP_ADDRESSES = 0x222008,
    MAC_TO_GID = 0x22200c,
    IP_TO_PORT = 0x222010,
    MAC_TO_PATH = 0x222014,
    QUERY_PATH = 0x222018,
    RUBBISH = 0xcc,
    WATCHDOG_MS = 60000
};

struct call {
    DWORD code, size;
    uint8_t in[64];
    _Alignas(4) uint8_t out[256];
    DWORD returned;
    OVERLAPPED overlapped;
};

extern HANDLE device;

HANDLE open_device(void);
struct call call_of(DWORD code, uint32_t version, DWORD size);
struct call query_of(const char *local, const char *remote);
void put_sockaddr(uint8_t *at, const char *address);

/* These return the Win32 error; call_begin's may be ERROR_IO_PENDING. */
DWORD call_begin(HANDLE handle, struct call *call, DWORD room);
DWORD call_end(struct call *call);
DWORD call_make(struct call *call, DWORD room);

int run_table_tests(void);
int run_query_tests(void);
int abandon_a_query(void);

#endif
