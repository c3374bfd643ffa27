#include "recorder.h"

#include <stdio.h>

struct recorder recorder;

static IBAT_STATUS record(const char *call)
{
    size_t length = strlen(recorder.calls);

    if (length + strlen(call) + 2 <= sizeof(recorder.calls))
        sprintf(recorder.calls + length, length ? " %s" : "%s", call);
    return recorder.refused && !strcmp(call, recorder.refused) ? recorder.refusal : IBAT_OK;
}

/* Without the port's lock, two reports could reach ibat.sys in the wrong order. */
static IBAT_STATUS report(const IBAT_REGISTRATION *registration, const char *call)
{
    REQUIRE(registration && recorder.registered && kernel_holds(LOCK_PORT));
    return record(call);
}

static IBAT_STATUS IBAT_CALL on_register(const IBAT_INTERFACE_IDENTITY *identity,
                                         const IBAT_ADAPTER_CALLBACKS_2 *callbacks, void *context,
                                         IBAT_REGISTRATION **registration)
{
    IBAT_STATUS status = record("Register");

    REQUIRE(!kernel_holds_spin_lock());
    if (status != IBAT_OK)
        return status;
    recorder.registered++;
    recorder.identity = *identity;
    recorder.callbacks = *callbacks;
    recorder.context = context;
    *registration = context;
    return IBAT_OK;
}

static void IBAT_CALL on_deregister(IBAT_REGISTRATION *registration)
{
    REQUIRE(registration && recorder.registered && !kernel_holds_spin_lock());
    recorder.registered--;
    record("Deregister");
}

static void IBAT_CALL on_state(IBAT_REGISTRATION *registration, const IBAT_INTERFACE_STATE *state)
{
    recorder.state = *state;
    report(registration, "SetState");
}

static IBAT_STATUS IBAT_CALL on_addresses(IBAT_REGISTRATION *registration,
                                          const IBAT_ADDRESS *addresses, UINT32 count)
{
    REQUIRE(count <= IBAT_MAX_ADDRESSES);
    recorder.address_count = count;
    for (uint32_t i = 0; i < count; i++)
        recorder.addresses[i] = addresses[i];
    return report(registration, "SetAddresses");
}

static IBAT_STATUS IBAT_CALL on_gid(IBAT_REGISTRATION *registration, UINT32 index,
                                    const IBAT_GID *value, UINT8 type)
{
    (void)type;
    recorder.index = index;
    recorder.gid = value ? *value : (IBAT_GID){0};
    return report(registration, "SetGid");
}

static IBAT_STATUS IBAT_CALL on_endpoint(IBAT_REGISTRATION *registration, const UINT8 *mac,
                                         const IBAT_GID *value, UINT16 lid)
{
    recorder.endpoints_set++;
    recorder.mac = bytes_of(mac, IBAT_MAC_LEN);
    recorder.gid = *value;
    recorder.lid = lid;
    return report(registration, "SetEndpoint");
}

static void IBAT_CALL on_removal(IBAT_REGISTRATION *registration, const IBAT_GID *value)
{
    recorder.endpoints_removed++;
    recorder.gid = *value;
    report(registration, "RemoveEndpoint");
}

static IBAT_STATUS IBAT_CALL on_claim(IBAT_REGISTRATION *registration, const IBAT_IP *address,
                                      const UINT8 *mac, IBAT_CLAIM how)
{
    recorder.claimed = *address;
    recorder.mac = mac ? bytes_of(mac, IBAT_MAC_LEN) : (struct bytes){0};
    recorder.how = how;
    return report(registration, "Claim");
}

static void IBAT_CALL on_path(IBAT_REGISTRATION *registration, UINT32 transaction,
                              IBAT_SA_OUTCOME outcome, const IBAT_PATH_RECORD *path)
{
    recorder.transaction = transaction;
    recorder.outcome = outcome;
    if (outcome == IBAT_SA_FOUND)
        recorder.path = *path;
    report(registration, "PathReply");
}

static void IBAT_CALL on_deliver(void)
{
    REQUIRE(miniport.provider_is_open);
    record("Deliver");
}

const IBAT_PROVIDER recorder_provider = {NULL,    on_deregister, on_state,   on_addresses,
                                         on_gid,  on_endpoint,   on_removal, on_claim,
                                         on_path, on_deliver,    on_register};

const char *recorder_take_calls(void)
{
    static char taken[sizeof(recorder.calls)];

    memcpy(taken, recorder.calls, sizeof(taken));
    recorder.calls[0] = '\0';
    return taken;
}

void recorder_refuse(const char *call, IBAT_STATUS status)
{
    recorder.refused = call;
    recorder.refusal = status;
}
