/* Stands for WinOFED's driver: holds \Device\ibat, and knows none of IBAT's own ioctls.
 * Without CAN_UNLOAD it also stands for a driver that open handles keep loaded, as Wine's never do.
 */
#include <wdm.h>

static UNICODE_STRING device_name = RTL_CONSTANT_STRING(L"\\Device\\ibat");
static UNICODE_STRING link_name = RTL_CONSTANT_STRING(L"\\DosDevices\\Global\\ibat");

static NTSTATUS NTAPI succeed(DEVICE_OBJECT *device, IRP *irp)
{
    (void)device;
    irp->IoStatus.Status = STATUS_SUCCESS;
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

static void NTAPI unload(DRIVER_OBJECT *driver)
{
    IoDeleteSymbolicLink(&link_name);
    IoDeleteDevice(driver->DeviceObject);
}

DRIVER_INITIALIZE DriverEntry;

NTSTATUS NTAPI DriverEntry(DRIVER_OBJECT *driver, UNICODE_STRING *service_key)
{
    DEVICE_OBJECT *device;
    NTSTATUS status =
        IoCreateDevice(driver, 0, &device_name, FILE_DEVICE_UNKNOWN, 0, FALSE, &device);

    (void)service_key;
    driver->MajorFunction[IRP_MJ_CREATE] = driver->MajorFunction[IRP_MJ_CLOSE] = succeed;
    driver->DriverUnload = CAN_UNLOAD ? unload : NULL;
    return NT_SUCCESS(status) ? IoCreateSymbolicLink(&link_name, &device_name) : status;
}
