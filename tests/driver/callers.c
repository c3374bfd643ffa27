#include "callers.h"

#include "base/address.h"

unsigned solicitations;
const IBAT_PROVIDER *provider;

static void IBAT_CALL on_solicit(void *context, const IBAT_IP *source, const IBAT_IP *target)
{
    (void)context, (void)source, (void)target;
    REQUIRE(machine.irql == PASSIVE_LEVEL);
    solicitations++;
}

IBAT_STATUS adapter_register(IBAT_REGISTRATION **adapter)
{
    static const IBAT_INTERFACE_IDENTITY identity = {.PortGuid = 1,
                                                     .Capabilities = IBAT_INTERFACE_SOLICITS,
                                                     .Partition = 0xffff,
                                                     .LinkLayer = IBAT_LINK_INFINIBAND};

    return provider->Register2(&identity, &(IBAT_ADAPTER_CALLBACKS_2){.Solicit = on_solicit}, NULL,
                               adapter);
}

IBAT_STATUS adapter_link_up(IBAT_REGISTRATION *adapter)
{
    IBAT_ADDRESS address = {.Ip = ip_from_v4((UINT8[]){192, 0, 2, 1})};
    IBAT_STATUS status;

    machine.irql = DISPATCH_LEVEL;
    status = provider->SetAddresses(adapter, &address, 1);
    provider->SetState(adapter, &(IBAT_INTERFACE_STATE){.Gid.raw = {0xfe, 0x80}, .Up = 1});
    provider->Deliver();
    assert_int_equal(machine.irql, DISPATCH_LEVEL);
    machine.irql = PASSIVE_LEVEL;
    return status;
}

void get_provider(FILE_OBJECT *file)
{
    struct request request;

    request_prepare(&request, file, IOCTL_IBAT_GET_PROVIDER, &(UINT32){2}, 4, sizeof(void *));
    request.stack.MajorFunction = IRP_MJ_INTERNAL_DEVICE_CONTROL;
    assert_status(request_send(&request), STATUS_SUCCESS);
    provider = *(const IBAT_PROVIDER **)request.buffer;
}

FILE_OBJECT *start_and_open(void)
{
    FILE_OBJECT *file;

    assert_status(driver_start(), STATUS_SUCCESS);
    assert_status(file_open(IBAT_OWN_DEV_NAME, &file), STATUS_SUCCESS);
    get_provider(file);
    return file;
}

void close_and_stop(FILE_OBJECT *file)
{
    file_clean_up(file);
    file_close(file);
    driver_stop();
}

IBAT_DRIVER_INFO info_of(FILE_OBJECT *file)
{
    struct request request;
    IBAT_DRIVER_INFO info;

    request_prepare(&request, file, IOCTL_IBAT_GET_INFO, &(UINT32){1}, 4, sizeof(info));
    assert_status(request_send(&request), STATUS_SUCCESS);
    return *(IBAT_DRIVER_INFO *)memcpy(&info, request.buffer, sizeof(info));
}

struct request *prepare_wait(struct request *request, FILE_OBJECT *file, ULONG room)
{
    IBAT_WAIT wait = {IBAT_DEVICE_VERSION, 0, info_of(file).Generation};

    request_prepare(request, file, IOCTL_IBAT_WAIT_CHANGE, &wait, sizeof(wait), room);
    return request;
}

struct request *prepare_query(struct request *request, FILE_OBJECT *file)
{
    static const UINT8 input[60] = {6, [4] = 2, [8] = 192, 0, 2, 1, [32] = 2, [36] = 192, 0, 2, 2};

    request_prepare(request, file, IOCTL_IBAT_QUERY_PATH, input, sizeof(input), 64);
    return request;
}
