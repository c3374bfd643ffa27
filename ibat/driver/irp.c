/* IRPs in, core calls out. */
#include "driver/driver.h"
#include "core/seam.h"

#include <iba/ibat_wdm.h>

static const NTSTATUS nt_status[CORE_STATUS_COUNT] = {
    [CORE_OK] = STATUS_SUCCESS,
    [CORE_PENDING] = STATUS_PENDING,
    [CORE_INVALID] = STATUS_INVALID_PARAMETER,
    [CORE_BAD_VERSION] = STATUS_REVISION_MISMATCH,
    [CORE_BAD_CODE] = STATUS_INVALID_DEVICE_REQUEST,
    [CORE_DENIED] = STATUS_ACCESS_DENIED,
    [CORE_NOT_FOUND] = STATUS_NOT_FOUND,
    [CORE_NO_MEMORY] = STATUS_INSUFFICIENT_RESOURCES,
    [CORE_OVER_LIMIT] = STATUS_QUOTA_EXCEEDED,
    [CORE_CANCELLED] = STATUS_CANCELLED,
    [CORE_NOT_RUNNING] = STATUS_NO_SUCH_DEVICE,
    [CORE_BAD_SOURCE] = STATUS_INVALID_ADDRESS,
    [CORE_PORT_GONE] = STATUS_NETWORK_UNREACHABLE,
    [CORE_NEIGHBOUR_SILENT] = STATUS_BAD_NETWORK_NAME,
    [CORE_SA_SILENT] = STATUS_IO_TIMEOUT,
    [CORE_NO_PATH] = STATUS_HOST_UNREACHABLE,
    [CORE_SAVED_UNREADABLE] = STATUS_DEVICE_NOT_READY,
};

static NTSTATUS complete(IRP *irp, NTSTATUS status, size_t length)
{
    irp->IoStatus.Status = status;
    irp->IoStatus.Information = length;
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return status;
}

static FILE_OBJECT *file_of(IRP *irp)
{
    return IoGetCurrentIrpStackLocation(irp)->FileObject;
}

/* Sharing is not enforced: callers in the field open with share mode 0 and keep the handle. */
static PASSIVE NTSTATUS NTAPI on_create(DEVICE_OBJECT *object, IRP *irp)
{
    const struct device *device = object->DeviceExtension;
    FILE_OBJECT *file = file_of(irp);
    struct handle *handle = NULL;
    enum core_status status;

    if (file->FileName.Length || file->RelatedFileObject)
        return complete(irp, STATUS_OBJECT_NAME_NOT_FOUND, 0);
    status = core_open((uintptr_t)PsGetCurrentProcessId(), device->control, &handle);
    file->FsContext = handle;
    return complete(irp, nt_status[status], 0);
}

static PASSIVE NTSTATUS NTAPI on_cleanup(DEVICE_OBJECT *object, IRP *irp)
{
    struct handle *handle = file_of(irp)->FsContext;

    (void)object;
    if (handle)
        core_cleanup(handle);
    return complete(irp, STATUS_SUCCESS, 0);
}

static PASSIVE NTSTATUS NTAPI on_close(DEVICE_OBJECT *object, IRP *irp)
{
    struct handle *handle = file_of(irp)->FsContext;

    (void)object;
    if (handle)
        core_close(handle);
    return complete(irp, STATUS_SUCCESS, 0);
}

/* The buffer stays locked while the request pends, so one larger than any reply is refused. */
static PASSIVE NTSTATUS map_direct_output(IRP *irp, struct core_call *call)
{
    enum {
        MOST = sizeof(IBAT_CHANGES) + IBAT_REMEMBERED_CHANGES * sizeof(IBAT_CHANGE)
    };

    if (!irp->MdlAddress || call->output_length > MOST)
        return STATUS_INVALID_PARAMETER;
    call->output = MmGetSystemAddressForMdlSafe(irp->MdlAddress,
                                                NormalPagePriority | seam_no_execute_mapping());
    return call->output ? STATUS_SUCCESS : STATUS_INSUFFICIENT_RESOURCES;
}

static PASSIVE NTSTATUS NTAPI on_ioctl(DEVICE_OBJECT *object, IRP *irp)
{
    const IO_STACK_LOCATION *stack = IoGetCurrentIrpStackLocation(irp);
    struct core_call call = {.handle = stack->FileObject ? stack->FileObject->FsContext : NULL,
                             .request = irp,
                             .code = stack->Parameters.DeviceIoControl.IoControlCode,
                             .input = irp->AssociatedIrp.SystemBuffer,
                             .input_length = stack->Parameters.DeviceIoControl.InputBufferLength,
                             .output = irp->AssociatedIrp.SystemBuffer,
                             .output_length = stack->Parameters.DeviceIoControl.OutputBufferLength};
    NTSTATUS status = call.handle ? STATUS_SUCCESS : STATUS_INVALID_DEVICE_REQUEST;
    size_t length = 0;

    (void)object;
    if (irp->RequestorMode == UserMode)
        core_read_saved_once();
    if (NT_SUCCESS(status) && call.code == IOCTL_IBAT_WAIT_CHANGE)
        status = map_direct_output(irp, &call);
    if (NT_SUCCESS(status))
        status = nt_status[core_ioctl(&call, &length)];
    return status == STATUS_PENDING ? status : complete(irp, status, length);
}

/* Only kernel code can send an internal request, so the reply may be a pointer. */
static PASSIVE NTSTATUS NTAPI on_internal_ioctl(DEVICE_OBJECT *object, IRP *irp)
{
    const IO_STACK_LOCATION *stack = IoGetCurrentIrpStackLocation(irp);
    void *buffer = irp->AssociatedIrp.SystemBuffer;

    (void)object;
    if (stack->Parameters.DeviceIoControl.IoControlCode != IOCTL_IBAT_GET_PROVIDER)
        return complete(irp, STATUS_INVALID_DEVICE_REQUEST, 0);
    if (stack->Parameters.DeviceIoControl.InputBufferLength != sizeof(UINT32) ||
        stack->Parameters.DeviceIoControl.OutputBufferLength < sizeof(void *))
        return complete(irp, STATUS_INVALID_PARAMETER, 0);
    if (*(const UINT32 *)buffer != IBAT_PROVIDER_VERSION_2)
        return complete(irp, STATUS_REVISION_MISMATCH, 0);
    *(const IBAT_PROVIDER **)buffer = &core_provider;
    return complete(irp, STATUS_SUCCESS, sizeof(void *));
}

void irp_set_dispatch(DRIVER_OBJECT *driver)
{
    driver->MajorFunction[IRP_MJ_CREATE] = on_create;
    driver->MajorFunction[IRP_MJ_CLEANUP] = on_cleanup;
    driver->MajorFunction[IRP_MJ_CLOSE] = on_close;
    driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = on_ioctl;
    driver->MajorFunction[IRP_MJ_INTERNAL_DEVICE_CONTROL] = on_internal_ioctl;
}

static UNLOCKED void NTAPI on_cancel(DEVICE_OBJECT *object, IRP *irp)
{
    (void)object;
    IoReleaseCancelSpinLock(irp->CancelIrql);
    core_cancel(irp->Tail.Overlay.DriverContext[0]);
}

bool seam_request_arm(void *request, struct pending *pending)
{
    IRP *irp = request;

    irp->Tail.Overlay.DriverContext[0] = pending;
    (void)IoSetCancelRoutine(irp, on_cancel);
    if (irp->Cancel && seam_request_disarm(irp))
        return false;
    IoMarkIrpPending(irp);
    return true;
}

bool seam_request_disarm(void *request)
{
    return IoSetCancelRoutine((IRP *)request, NULL) != NULL;
}

void seam_request_complete(void *request, enum core_status status, size_t length)
{
    complete(request, nt_status[status], length);
}
