/* The I/O manager: devices, files, IRPs and the event log. */
#include "machine.h"

#define MDL_MAPPING_NO_EXECUTE 0x40000000

struct device {
    DEVICE_OBJECT object;
    UNICODE_STRING name;
};

static bool holds_cancel_lock;

/* The device whose name this one starts with, up to a backslash or its end. */
static struct device *device_named(const WCHAR *name)
{
    for (DEVICE_OBJECT *each = machine.driver.DeviceObject; each; each = each->NextDevice) {
        struct device *device = CONTAINER_OF(each, struct device, object);
        size_t length = device->name.Length / sizeof(WCHAR);

        if (!wcsncmp(name, device->name.Buffer, length) && (!name[length] || name[length] == '\\'))
            return device;
    }
    return NULL;
}

static NTSTATUS NTAPI stand_in_IoCreateDevice(DRIVER_OBJECT *driver, ULONG extension_size,
                                              UNICODE_STRING *name, DEVICE_TYPE type,
                                              ULONG characteristics, BOOLEAN exclusive,
                                              DEVICE_OBJECT **object)
{
    struct device *device;

    REQUIRE(machine.irql <= APC_LEVEL && type == FILE_DEVICE_UNKNOWN && !exclusive);
    REQUIRE(characteristics & FILE_DEVICE_SECURE_OPEN && !device_named(name->Buffer));
    if (machine_fails("IoCreateDevice"))
        return STATUS_INSUFFICIENT_RESOURCES;
    if (machine.taken_name && string_is(name, machine.taken_name))
        return STATUS_OBJECT_NAME_COLLISION;
    device = kernel_allocate(sizeof(*device) + extension_size);
    *device = (struct device){.object = {.NextDevice = driver->DeviceObject,
                                         .Flags = DO_DEVICE_INITIALIZING,
                                         .DeviceExtension = memset(device + 1, 0, extension_size)},
                              .name = *name};
    *object = driver->DeviceObject = &device->object;
    return STATUS_SUCCESS;
}

static VOID NTAPI stand_in_IoDeleteDevice(DEVICE_OBJECT *object)
{
    DEVICE_OBJECT **link = &machine.driver.DeviceObject;

    REQUIRE(machine.irql <= APC_LEVEL);
    for (; *link != object; link = &(*link)->NextDevice)
        REQUIRE(*link);
    *link = object->NextDevice;
    kernel_free(object);
}

static NTSTATUS NTAPI stand_in_IoCreateSymbolicLink(UNICODE_STRING *link, UNICODE_STRING *name)
{
    const struct device *device = device_named(name->Buffer);

    REQUIRE(machine.irql == PASSIVE_LEVEL && link->Length);
    REQUIRE(device && device->object.SecurityDescriptor); /* protected before it can be reached */
    if (machine_fails("IoCreateSymbolicLink"))
        return STATUS_INSUFFICIENT_RESOURCES;
    if (!string_is(link, IBAT_DOS_DEV_NAME))
        machine.links++;
    else if (machine.old_link)
        return STATUS_OBJECT_NAME_COLLISION;
    else
        machine.old_link = name->Buffer;
    return STATUS_SUCCESS;
}

static NTSTATUS NTAPI stand_in_IoDeleteSymbolicLink(UNICODE_STRING *link)
{
    REQUIRE(machine.irql == PASSIVE_LEVEL && link->Length);
    if (string_is(link, IBAT_DOS_DEV_NAME))
        machine.old_link = NULL;
    else
        REQUIRE(machine.links--);
    return STATUS_SUCCESS;
}

static PVOID NTAPI stand_in_IoAllocateErrorLogEntry(PVOID source, UCHAR size)
{
    REQUIRE(source == &machine.driver && size < ERROR_LOG_MAXIMUM_SIZE);
    REQUIRE(size >= sizeof(IO_ERROR_LOG_PACKET));
    return machine_fails("IoAllocateErrorLogEntry") ? NULL : kernel_allocate(size);
}

static VOID NTAPI stand_in_IoWriteErrorLogEntry(PVOID entry)
{
    const IO_ERROR_LOG_PACKET *packet = entry;
    const WCHAR *string = (const WCHAR *)((const char *)entry + packet->StringOffset);

    REQUIRE(packet->NumberOfStrings == 1 && !packet->DumpDataSize);
    REQUIRE(wcslen(string) < COUNT_OF(machine.logged_string));
    wcscpy(machine.logged_string, string);
    machine.logged_event = packet->ErrorCode;
    machine.logged_status = packet->FinalStatus;
    machine.logged++;
    kernel_free(entry);
}

static PVOID NTAPI stand_in_MmMapLockedPagesSpecifyCache(MDL *mdl, KPROCESSOR_MODE mode,
                                                         MEMORY_CACHING_TYPE caching, PVOID address,
                                                         ULONG crashes_on_failure,
                                                         MM_PAGE_PRIORITY priority)
{
    REQUIRE(mode == KernelMode && caching == MmCached && !address && !crashes_on_failure);
    REQUIRE(!(priority & MDL_MAPPING_NO_EXECUTE) == (machine.version < WINDOWS_8));
    if (machine_fails("MmMapLockedPagesSpecifyCache"))
        return NULL;
    return CONTAINER_OF(mdl, struct request, mdl)->mapped;
}

static VOID FASTCALL stand_in_IofCompleteRequest(IRP *irp, CCHAR boost)
{
    struct request *request = CONTAINER_OF(irp, struct request, irp);
    ULONG room = request->stack.Parameters.DeviceIoControl.OutputBufferLength;

    REQUIRE(!kernel_holds_spin_lock() && !holds_cancel_lock && boost == IO_NO_INCREMENT);
    REQUIRE(!request->done && !irp->CancelRoutine && irp->IoStatus.Status != STATUS_PENDING);
    REQUIRE(irp->IoStatus.Information <= (NT_SUCCESS(irp->IoStatus.Status) ? room : 0));
    request->done = true;
}

static VOID NTAPI stand_in_IoReleaseCancelSpinLock(KIRQL irql)
{
    REQUIRE(holds_cancel_lock && !kernel_holds_spin_lock());
    holds_cancel_lock = false;
    machine.irql = irql;
}

void request_prepare(struct request *request, FILE_OBJECT *file, ULONG code, const void *input,
                     ULONG length, ULONG room)
{
    *request = (struct request){.stack = {.MajorFunction = IRP_MJ_DEVICE_CONTROL,
                                          .Parameters.DeviceIoControl = {room, length, code, NULL},
                                          .FileObject = file}};
    request->irp.RequestorMode = UserMode;
    request->irp.Tail.Overlay.CurrentStackLocation = &request->stack;
    memset(request->buffer, kernel.poison, sizeof(request->buffer));
    if (length)
        request->irp.AssociatedIrp.SystemBuffer = memcpy(request->buffer, input, length);
    if (room && METHOD_FROM_CTL_CODE(code) == METHOD_OUT_DIRECT)
        request->irp.MdlAddress = &request->mdl;
}

NTSTATUS request_status(const struct request *request)
{
    return request->done ? request->irp.IoStatus.Status : STATUS_PENDING;
}

NTSTATUS request_send(struct request *request)
{
    DRIVER_DISPATCH *dispatch = machine.driver.MajorFunction[request->stack.MajorFunction];
    NTSTATUS status;

    machine.has_file_system |= request->irp.RequestorMode == UserMode &&
                               request->stack.MajorFunction == IRP_MJ_DEVICE_CONTROL;
    status = dispatch(request->stack.FileObject->DeviceObject, &request->irp);
    require_passive_and_unlocked();
    if (request->stack.Control & SL_PENDING_RETURNED)
        REQUIRE(status == STATUS_PENDING && (request->done || request->irp.CancelRoutine));
    else
        REQUIRE(request->done && status == request->irp.IoStatus.Status);
    return request_status(request);
}

void request_cancel(struct request *request)
{
    DRIVER_CANCEL *routine = request->irp.CancelRoutine;

    request->irp.Cancel = TRUE;
    request->irp.CancelRoutine = NULL;
    if (!routine)
        return;
    request->irp.CancelIrql = machine.irql;
    machine.irql = DISPATCH_LEVEL;
    holds_cancel_lock = true;
    routine(request->stack.FileObject->DeviceObject, &request->irp);
    require_passive_and_unlocked();
}

static NTSTATUS send_to_file(FILE_OBJECT *file, UCHAR function)
{
    struct request request;

    request_prepare(&request, file, 0, NULL, 0, 0);
    request.stack.MajorFunction = function;
    return request_send(&request);
}

NTSTATUS file_open(const WCHAR *name, FILE_OBJECT **file)
{
    struct device *device = device_named(name);
    NTSTATUS status;

    if (!device)
        return STATUS_OBJECT_NAME_NOT_FOUND;
    if (device->object.Flags & DO_DEVICE_INITIALIZING)
        return STATUS_NO_SUCH_DEVICE;
    *file = kernel_allocate(sizeof(**file));
    **file = (FILE_OBJECT){.DeviceObject = &device->object};
    (*file)->FileName.Length = (USHORT)(wcslen(name) * sizeof(WCHAR) - device->name.Length);
    status = send_to_file(*file, IRP_MJ_CREATE);
    if (NT_SUCCESS(status))
        machine.files++;
    else
        kernel_free(*file);
    return status;
}

void file_clean_up(FILE_OBJECT *file)
{
    REQUIRE(send_to_file(file, IRP_MJ_CLEANUP) == STATUS_SUCCESS);
}

void file_close(FILE_OBJECT *file)
{
    REQUIRE(send_to_file(file, IRP_MJ_CLOSE) == STATUS_SUCCESS);
    kernel_free(file);
    machine.files--;
}

const struct export io_exports[] = {
    EXPORT(IoAllocateErrorLogEntry),      EXPORT(IoCreateDevice),
    EXPORT(IoCreateSymbolicLink),         EXPORT(IoDeleteDevice),
    EXPORT(IoDeleteSymbolicLink),         EXPORT(IoReleaseCancelSpinLock),
    EXPORT(IoWriteErrorLogEntry),         EXPORT(IofCompleteRequest),
    EXPORT(MmMapLockedPagesSpecifyCache), {0},
};
