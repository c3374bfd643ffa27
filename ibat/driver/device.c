/* The devices and their names. */
#include "driver/driver.h"
#include "base/address.h"
#include "base/list.h"
#include "core/seam.h"
#include "driver/descriptor.h"

#define NAMES(device, dos) .name = RTL_CONSTANT_STRING(device), .link = RTL_CONSTANT_STRING(dos)

struct named_device {
    UNICODE_STRING name, link;
    bool control;
    DEVICE_OBJECT *object; /* NULL unless both the device and its link were made */
};

static struct named_device own = {NAMES(IBAT_OWN_DEV_NAME, IBAT_OWN_DOS_DEV_NAME)};
static struct named_device control = {NAMES(IBAT_CONTROL_DEV_NAME, IBAT_CONTROL_DOS_DEV_NAME),
                                      .control = true};

/* WinOFED 2 goes without its device if this name is taken, and ibat.sys starts before it. So the
 * name is left alone until an interface has registered. Both are under the seam's mutex. */
static struct named_device winofed = {NAMES(IBAT_DEV_NAME, IBAT_DOS_DEV_NAME)};
static bool is_running;

/* IoCreateDeviceSecure would do this, but it is in a static library of the WDK, not in Windows. */
static PASSIVE NTSTATUS protect(DEVICE_OBJECT *object, const void *descriptor)
{
    HANDLE handle;
    NTSTATUS status = ObOpenObjectByPointer(object, OBJ_KERNEL_HANDLE, NULL, WRITE_DAC, NULL,
                                            KernelMode, &handle);

    if (!NT_SUCCESS(status))
        return status;
    status = ZwSetSecurityObject(handle, DACL_SECURITY_INFORMATION, (void *)descriptor);
    ZwClose(handle);
    return status;
}

static PASSIVE NTSTATUS create(struct named_device *device)
{
    DEVICE_OBJECT *object;
    NTSTATUS status = IoCreateDevice(this_driver, sizeof(struct device), &device->name,
                                     FILE_DEVICE_UNKNOWN, FILE_DEVICE_SECURE_OPEN, FALSE, &object);

    if (!NT_SUCCESS(status))
        return status;
    ((struct device *)object->DeviceExtension)->control = device->control;
    status = protect(object, device->control ? descriptor_control : descriptor_public);
    if (NT_SUCCESS(status))
        status = IoCreateSymbolicLink(&device->link, &device->name);
    if (!NT_SUCCESS(status)) {
        IoDeleteDevice(object);
        return status;
    }
    device->object = object;
    return status;
}

/* WinOFED 3.2 replaces whatever link it finds with its own. */
static PASSIVE bool link_is_still_ours(struct named_device *device)
{
    WCHAR text[COUNT_OF(IBAT_DEV_NAME)];
    UNICODE_STRING target = {0, sizeof(text), text};
    OBJECT_ATTRIBUTES attributes;
    NTSTATUS status;
    HANDLE link;

    InitializeObjectAttributes(&attributes, &device->link, OBJ_KERNEL_HANDLE | OBJ_CASE_INSENSITIVE,
                               NULL, NULL);
    if (!NT_SUCCESS(ZwOpenSymbolicLinkObject(&link, GENERIC_READ, &attributes)))
        return false;
    status = ZwQuerySymbolicLinkObject(link, &target, NULL);
    ZwClose(link);
    return NT_SUCCESS(status) && target.Length == device->name.Length &&
           bytes_equal(text, device->name.Buffer, target.Length);
}

static PASSIVE void destroy(struct named_device *device)
{
    if (!device->object)
        return;
    if (device != &winofed || link_is_still_ours(device))
        IoDeleteSymbolicLink(&device->link);
    IoDeleteDevice(device->object);
    device->object = NULL;
}

static PASSIVE NTSTATUS create_or_log(struct named_device *device)
{
    NTSTATUS status = create(device);

    if (!NT_SUCCESS(status))
        log_event(EVENT_NO_DEVICE, &device->name, status);
    return status;
}

NTSTATUS devices_start(void)
{
    NTSTATUS status = create_or_log(&own);

    if (NT_SUCCESS(status))
        status = create_or_log(&control);
    is_running = NT_SUCCESS(status);
    if (!is_running)
        destroy(&own);
    return status;
}

/* If another driver has the name or the link, it keeps them. The next registration tries again. */
void seam_take_winofed_name(void)
{
    seam_mutex_lock();
    if (is_running && !winofed.object && NT_SUCCESS(create(&winofed)))
        winofed.object->Flags &= ~DO_DEVICE_INITIALIZING; /* Windows does so only for DriverEntry */
    seam_mutex_unlock();
}

void devices_stop(void)
{
    seam_mutex_lock();
    is_running = false;
    destroy(&winofed);
    seam_mutex_unlock();
    destroy(&control);
    destroy(&own);
}
