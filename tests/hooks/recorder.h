/* Stands where ibat.sys would, and records what the hooks tell it. */
#ifndef TESTS_RECORDER_H
#define TESTS_RECORDER_H

#include "miniport.h"

/* The arguments are those of the last call that had them. */
struct recorder {
    char calls[256];     /* their names, as far as they fit */
    const char *refused; /* the name of a call that is to fail */
    IBAT_STATUS refusal;
    unsigned registered, endpoints_set, endpoints_removed;

    IBAT_INTERFACE_IDENTITY identity;
    IBAT_ADAPTER_CALLBACKS_2 callbacks;
    void *context;
    IBAT_INTERFACE_STATE state;
    IBAT_ADDRESS addresses[IBAT_MAX_ADDRESSES];
    uint32_t address_count;
    uint32_t index;
    IBAT_GID gid; /* zero for NULL */
    uint16_t lid;
    struct bytes mac; /* empty for NULL */
    IBAT_IP claimed;
    IBAT_CLAIM how;
    uint32_t transaction;
    IBAT_SA_OUTCOME outcome;
    IBAT_PATH_RECORD path;
};

extern struct recorder recorder;
extern const IBAT_PROVIDER recorder_provider;

/* The names of the calls since the last time, with spaces between. */
const char *recorder_take_calls(void);
void recorder_refuse(const char *call, IBAT_STATUS status);

#endif
