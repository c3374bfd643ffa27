/* The NetworkDirect providers in Winsock's catalog, through which programs reach RDMA. */
#ifndef IBATCTL_PROVIDERS_H
#define IBATCTL_PROVIDERS_H

#include "output/console.h"

/* The first argument of the child process that asks one provider. */
#define PROVIDERS_CHILD "--ask-provider"
#define PROCESS_BITS (8 * (int)sizeof(void *))

enum {
    PROVIDER_MOST_ADDRESSES = 4096
};

enum provider_state {
    PROVIDER_HANGS, /* is 0, which the shared memory holds until the child writes */
    PROVIDER_CRASHES,
    PROVIDER_MISSING,
    PROVIDER_DOES_NOT_LOAD,
    PROVIDER_REFUSES,
    PROVIDER_LOADS, /* of version 1, which is not asked for its addresses */
    PROVIDER_ANSWERS,
    PROVIDER_OTHER_BITNESS /* only listed, since this process cannot load it */
};

/* What the child process writes. */
struct provider_answer {
    enum provider_state state;
    DWORD error; /* the Win32 error, HRESULT or exception code of a failure */
    size_t count;
    IBAT_IP addresses[PROVIDER_MOST_ADDRESSES];
};

struct provider {
    GUID id;
    const char *name;
    const char *path; /* of its DLL; NULL if the catalog has none */
    int version, bits;
    bool has_ipv4, has_ipv6; /* it has a catalog entry for that family */
    HANDLE child;
    struct provider_answer *answer;
};

struct providers {
    size_t count;
    struct provider *list;
};

/* On first use, asks all at once and waits up to timeout_ms. A provider is a vendor's code, which
 * may hang or crash, so each runs in a child process. */
const struct providers *providers_get(DWORD timeout_ms);

/* That child. words are those after PROVIDERS_CHILD. */
_Noreturn void providers_run_child(wchar_t *const words[2]);

#endif
