/* Handles, and the calls that give or take one. */
#include "machine.h"

static struct handle {
    enum object_kind kind; /* 0 if the slot is free */
    void *object;
} handles[8];

/* Any other kind would lie in the table of whichever process was calling, for it to close. */
HANDLE handle_create(ULONG attributes, enum object_kind kind, void *object)
{
    struct handle *handle = handles;

    REQUIRE(attributes & OBJ_KERNEL_HANDLE && machine.handles < COUNT_OF(handles));
    while (handle->kind)
        handle++;
    *handle = (struct handle){kind, object};
    machine.handles++;
    return handle;
}

void *handle_object(HANDLE handle, enum object_kind kind)
{
    REQUIRE(handle && ((struct handle *)handle)->kind == kind);
    return ((struct handle *)handle)->object;
}

static NTSTATUS NTAPI stand_in_ZwClose(HANDLE closed)
{
    struct handle *handle = closed;

    REQUIRE(machine.irql == PASSIVE_LEVEL && handle && handle->kind);
    if (handle->kind == OBJECT_FILE) {
        file_clean_up(handle->object);
        file_close(handle->object);
    }
    handle->kind = 0;
    machine.handles--;
    return STATUS_SUCCESS;
}

static NTSTATUS open_saved_file(HANDLE *handle, ACCESS_MASK access, ULONG attributes, ULONG share,
                                ULONG options)
{
    require_passive_and_unlocked();
    REQUIRE(machine.has_file_system && access == (FILE_READ_DATA | SYNCHRONIZE));
    REQUIRE(share == FILE_SHARE_VALID_FLAGS && options & FILE_SYNCHRONOUS_IO_NONALERT);
    if (machine_fails("ZwOpenFile"))
        return STATUS_INSUFFICIENT_RESOURCES;
    if (!machine.saved)
        return STATUS_OBJECT_NAME_NOT_FOUND;
    if (machine.saved_is_held)
        return STATUS_SHARING_VIOLATION;
    *handle = handle_create(attributes, OBJECT_SAVED_FILE, &machine);
    return STATUS_SUCCESS;
}

static NTSTATUS NTAPI stand_in_ZwReadFile(HANDLE file, HANDLE event, PIO_APC_ROUTINE routine,
                                          PVOID context, IO_STATUS_BLOCK *outcome, PVOID buffer,
                                          ULONG room, LARGE_INTEGER *offset, ULONG *key)
{
    require_passive_and_unlocked();
    REQUIRE(handle_object(file, OBJECT_SAVED_FILE) && !event && !routine && !context && !key);
    REQUIRE(offset && !offset->QuadPart);
    if (machine_fails("ZwReadFile"))
        return STATUS_INSUFFICIENT_RESOURCES;
    outcome->Information = room < machine.saved_size ? room : machine.saved_size;
    memcpy(buffer, machine.saved, outcome->Information);
    return machine.saved_size ? STATUS_SUCCESS : STATUS_END_OF_FILE;
}

static NTSTATUS NTAPI stand_in_ZwOpenFile(HANDLE *handle, ACCESS_MASK access,
                                          OBJECT_ATTRIBUTES *attributes, IO_STATUS_BLOCK *outcome,
                                          ULONG share, ULONG options)
{
    FILE_OBJECT *file;

    if (string_is(attributes->ObjectName, L"\\SystemRoot\\System32\\drivers\\etc\\ibat.dat"))
        return open_saved_file(handle, access, attributes->Attributes, share, options);
    REQUIRE(machine.irql == PASSIVE_LEVEL && access && share && !options);
    outcome->Status = machine_fails("ZwOpenFile")
                          ? STATUS_INSUFFICIENT_RESOURCES
                          : file_open(attributes->ObjectName->Buffer, &file);
    if (NT_SUCCESS(outcome->Status))
        *handle = handle_create(attributes->Attributes, OBJECT_FILE, file);
    return outcome->Status;
}

static NTSTATUS NTAPI stand_in_ObOpenObjectByPointer(PVOID object, ULONG attributes,
                                                     ACCESS_STATE *state, ACCESS_MASK access,
                                                     POBJECT_TYPE type, KPROCESSOR_MODE mode,
                                                     HANDLE *handle)
{
    REQUIRE(machine.irql <= APC_LEVEL && !state && access & WRITE_DAC);
    REQUIRE(type || mode == KernelMode);
    if (machine_fails("ObOpenObjectByPointer"))
        return STATUS_INSUFFICIENT_RESOURCES;
    *handle = handle_create(attributes, OBJECT_DEVICE, object);
    return STATUS_SUCCESS;
}

static NTSTATUS NTAPI stand_in_ZwSetSecurityObject(HANDLE handle, SECURITY_INFORMATION parts,
                                                   PSECURITY_DESCRIPTOR descriptor)
{
    DEVICE_OBJECT *device = handle_object(handle, OBJECT_DEVICE);

    REQUIRE(machine.irql == PASSIVE_LEVEL && parts & DACL_SECURITY_INFORMATION);
    if (machine_fails("ZwSetSecurityObject"))
        return STATUS_INSUFFICIENT_RESOURCES;
    device->SecurityDescriptor = descriptor;
    return STATUS_SUCCESS;
}

static NTSTATUS NTAPI stand_in_ZwOpenKey(HANDLE *handle, ACCESS_MASK access,
                                         OBJECT_ATTRIBUTES *attributes)
{
    REQUIRE(machine.irql == PASSIVE_LEVEL && access == KEY_READ);
    REQUIRE(!attributes->RootDirectory &&
            string_is(attributes->ObjectName, SERVICE_KEY L"\\Parameters"));
    if (machine_fails("ZwOpenKey"))
        return STATUS_INSUFFICIENT_RESOURCES;
    if (!machine.parameters)
        return STATUS_OBJECT_NAME_NOT_FOUND;
    *handle = handle_create(attributes->Attributes, OBJECT_PARAMETERS_KEY, &machine);
    return STATUS_SUCCESS;
}

static NTSTATUS NTAPI stand_in_ZwQueryValueKey(HANDLE key, UNICODE_STRING *name,
                                               KEY_VALUE_INFORMATION_CLASS form, PVOID buffer,
                                               ULONG room, ULONG *length)
{
    const ULONG header = offsetof(KEY_VALUE_PARTIAL_INFORMATION, Data);
    const struct registry_value *value = machine.parameters;
    KEY_VALUE_PARTIAL_INFORMATION *reply = buffer;

    REQUIRE(machine.irql == PASSIVE_LEVEL && handle_object(key, OBJECT_PARAMETERS_KEY));
    REQUIRE(form == KeyValuePartialInformation && room >= header);
    memset(buffer, kernel.poison, room);
    if (machine_fails("ZwQueryValueKey"))
        return STATUS_INSUFFICIENT_RESOURCES;
    while (value->name && !string_is(name, value->name))
        value++;
    if (!value->name)
        return STATUS_OBJECT_NAME_NOT_FOUND;
    reply->Type = value->type;
    reply->DataLength = value->size;
    *length = header + value->size;
    if (*length > room)
        return STATUS_BUFFER_OVERFLOW;
    memcpy((char *)buffer + header, &value->data, value->size);
    return STATUS_SUCCESS;
}

static NTSTATUS NTAPI stand_in_ZwOpenSymbolicLinkObject(HANDLE *handle, ACCESS_MASK access,
                                                        OBJECT_ATTRIBUTES *attributes)
{
    bool is_root = string_is(attributes->ObjectName, L"\\SystemRoot");
    const WCHAR *target = is_root ? L"\\Device\\BootDevice\\Windows" : machine.old_link;

    REQUIRE(machine.irql == PASSIVE_LEVEL && access == GENERIC_READ);
    REQUIRE(is_root || string_is(attributes->ObjectName, IBAT_DOS_DEV_NAME));
    if (!target)
        return STATUS_OBJECT_NAME_NOT_FOUND;
    *handle = handle_create(attributes->Attributes, OBJECT_LINK, (void *)target);
    return STATUS_SUCCESS;
}

static NTSTATUS NTAPI stand_in_ZwQuerySymbolicLinkObject(HANDLE link, UNICODE_STRING *target,
                                                         ULONG *needed)
{
    const WCHAR *text = handle_object(link, OBJECT_LINK);
    size_t size = wcslen(text) * sizeof(WCHAR);

    REQUIRE(machine.irql == PASSIVE_LEVEL && !needed);
    if (size > target->MaximumLength)
        return STATUS_BUFFER_TOO_SMALL;
    memcpy(target->Buffer, text, target->Length = (USHORT)size);
    return STATUS_SUCCESS;
}

const struct export object_exports[] = {
    EXPORT(ObOpenObjectByPointer),
    EXPORT(ZwClose),
    EXPORT(ZwOpenFile),
    EXPORT(ZwOpenKey),
    EXPORT(ZwOpenSymbolicLinkObject),
    EXPORT(ZwQuerySymbolicLinkObject),
    EXPORT(ZwQueryValueKey),
    EXPORT(ZwReadFile),
    EXPORT(ZwSetSecurityObject),
    {0},
};
