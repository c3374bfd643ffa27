/* Stands for a driver that behaves as today's ibat.sys never does under Wine. Each ROLE is built as
 * a driver of its own. All but the last hold \Device\ibat, and know none of IBAT's own ioctls. */
#include <ntifs.h>
#include <stdbool.h>

#include <iba/ibat_device.h>

enum role {
    ROLE_WINOFED,
    ROLE_UNSIGNED,  /* fails to start with the status that Windows gives a bad signature */
    ROLE_LINGERING, /* cannot be stopped */
    ROLE_STOPPING,  /* stays stop-pending, as if handles were open, until the test releases it */
    ROLE_VERSION1 /* an ibat.sys of version 1 with a miniport, three mappings and two attachments */
};

static UNICODE_STRING device_name, link_name;
static UINT32 miniports = 1;

static NTSTATUS NTAPI succeed(DEVICE_OBJECT *device, IRP *irp)
{
    (void)device;
    irp->IoStatus.Status = STATUS_SUCCESS;
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

/* The miniport leaves when it has been asked twice. */
static NTSTATUS NTAPI answer_version_1(DEVICE_OBJECT *device, IRP *irp)
{
    static unsigned releases;
    const IO_STACK_LOCATION *stack = IoGetCurrentIrpStackLocation(irp);
    ULONG code = stack->Parameters.DeviceIoControl.IoControlCode;
    void *buffer = irp->AssociatedIrp.SystemBuffer;
    bool is_version_1 = *(UINT32 *)buffer == 1;

    if (code == 0x222080) {
        *(IBAT_DRIVER_INFO *)buffer = (IBAT_DRIVER_INFO){.OldestVersion = 1, .NewestVersion = 1};
    } else if (code == 0x222084 && is_version_1) {
        *(IBAT_STATISTICS *)buffer = (IBAT_STATISTICS){.Interfaces = 2 + miniports, .Mappings = 3};
    } else if (code == 0x222118 && is_version_1) {
        miniports = ++releases < 2;
        *(IBAT_RELEASE *)buffer = (IBAT_RELEASE){.Leaving = miniports};
    } else {
        irp->IoStatus.Status = STATUS_REVISION_MISMATCH;
        IoCompleteRequest(irp, IO_NO_INCREMENT);
        return STATUS_REVISION_MISMATCH;
    }
    irp->IoStatus.Information = stack->Parameters.DeviceIoControl.OutputBufferLength;
    return succeed(device, irp);
}

static bool starts_on_demand(UNICODE_STRING *service_key)
{
    static UNICODE_STRING name = RTL_CONSTANT_STRING(L"Start");
    KEY_VALUE_PARTIAL_INFORMATION value[2] = {0};
    OBJECT_ATTRIBUTES attributes;
    ULONG length;
    HANDLE key;

    InitializeObjectAttributes(&attributes, service_key, OBJ_KERNEL_HANDLE | OBJ_CASE_INSENSITIVE,
                               NULL, NULL);
    if (NT_SUCCESS(ZwOpenKey(&key, KEY_READ, &attributes))) {
        ZwQueryValueKey(key, &name, KeyValuePartialInformation, value, sizeof(value), &length);
        ZwClose(key);
    }
    return value->Data[0] == SERVICE_DEMAND_START;
}

/* Moves a newline through a FIFO that the test holds open. */
static void use_fifo(const WCHAR *path, ACCESS_MASK access, __typeof__(ZwReadFile) *transfer)
{
    OBJECT_ATTRIBUTES attributes;
    IO_STATUS_BLOCK outcome;
    UNICODE_STRING name;
    char newline = '\n';
    HANDLE fifo;

    RtlInitUnicodeString(&name, path);
    InitializeObjectAttributes(&attributes, &name, OBJ_KERNEL_HANDLE, NULL, NULL);
    if (!NT_SUCCESS(ZwOpenFile(&fifo, access | SYNCHRONIZE, &attributes, &outcome,
                               FILE_SHARE_READ | FILE_SHARE_WRITE, FILE_SYNCHRONOUS_IO_NONALERT)))
        return;
    transfer(fifo, NULL, NULL, NULL, &outcome, &newline, 1, NULL, NULL);
    ZwClose(fifo);
}

static void NTAPI unload(DRIVER_OBJECT *driver)
{
    if (ROLE == ROLE_STOPPING) {
        use_fifo(L"\\??\\C:\\stopping", FILE_WRITE_DATA, ZwWriteFile);
        use_fifo(L"\\??\\C:\\release", FILE_READ_DATA, ZwReadFile);
    }
    IoDeleteSymbolicLink(&link_name);
    IoDeleteDevice(driver->DeviceObject);
}

DRIVER_INITIALIZE DriverEntry;

NTSTATUS NTAPI DriverEntry(DRIVER_OBJECT *driver, UNICODE_STRING *service_key)
{
    DEVICE_OBJECT *device;
    NTSTATUS status;

    if (ROLE == ROLE_UNSIGNED) {
        /* Wine keeps the image of a driver that fails, and would find it again by its names. */
        UNICODE_STRING *names = (UNICODE_STRING *)((void **)driver->DriverSection + 9);

        names[0].Length = names[1].Length = 0;
        /* A driver that has never started must not be set to start at boot, even for a moment. */
        return starts_on_demand(service_key) ? STATUS_INVALID_IMAGE_HASH : STATUS_UNSUCCESSFUL;
    }
    RtlInitUnicodeString(&device_name,
                         ROLE == ROLE_VERSION1 ? IBAT_CONTROL_DEV_NAME : IBAT_DEV_NAME);
    RtlInitUnicodeString(&link_name,
                         ROLE == ROLE_VERSION1 ? IBAT_CONTROL_DOS_DEV_NAME : IBAT_DOS_DEV_NAME);
    if (ROLE == ROLE_VERSION1)
        driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = answer_version_1;
    status = IoCreateDevice(driver, 0, &device_name, FILE_DEVICE_UNKNOWN, 0, FALSE, &device);
    driver->MajorFunction[IRP_MJ_CREATE] = driver->MajorFunction[IRP_MJ_CLOSE] = succeed;
    driver->DriverUnload = ROLE == ROLE_LINGERING ? NULL : unload;
    return NT_SUCCESS(status) ? IoCreateSymbolicLink(&link_name, &device_name) : status;
}
