/* The settings in the service's Parameters key. */
#include "driver/driver.h"
#include "core/seam.h"

#define PARAMETERS_KEY L"\\Registry\\Machine\\System\\CurrentControlSet\\Services\\ibat\\Parameters"

static PASSIVE NTSTATUS query_number(HANDLE key, UNICODE_STRING *name, UINT32 *number)
{
    enum {
        DATA = offsetof(KEY_VALUE_PARTIAL_INFORMATION, Data)
    };
    union {
        KEY_VALUE_PARTIAL_INFORMATION value;
        UCHAR bytes[DATA + sizeof(*number)];
    } reply;
    ULONG length;
    NTSTATUS status =
        ZwQueryValueKey(key, name, KeyValuePartialInformation, &reply, sizeof(reply), &length);

    if (!NT_SUCCESS(status))
        return status == STATUS_BUFFER_OVERFLOW ? STATUS_INVALID_PARAMETER : status;
    if (reply.value.Type != REG_DWORD || reply.value.DataLength != sizeof(*number))
        return STATUS_INVALID_PARAMETER;
    memcpy(number, reply.bytes + DATA, sizeof(*number));
    return STATUS_SUCCESS;
}

static PASSIVE void log_if_ignored(const UNICODE_STRING *name, NTSTATUS status)
{
    if (status == STATUS_INVALID_PARAMETER)
        log_event(EVENT_BAD_SETTING, name, status);
    else if (!NT_SUCCESS(status) && status != STATUS_OBJECT_NAME_NOT_FOUND)
        log_event(EVENT_UNREADABLE_SETTING, name, status);
}

static PASSIVE UINT32 read_number(HANDLE key, const WCHAR *text, UINT32 least, UINT32 most)
{
    UNICODE_STRING name;
    UINT32 number = 0;
    NTSTATUS status;

    RtlInitUnicodeString(&name, text);
    status = query_number(key, &name, &number);
    if (NT_SUCCESS(status) && (number < least || number > most))
        status = STATUS_INVALID_PARAMETER;
    log_if_ignored(&name, status);
    return number;
}

IBAT_SETTINGS seam_read_registry(void)
{
    static UNICODE_STRING path = RTL_CONSTANT_STRING(PARAMETERS_KEY);
    static const UNICODE_STRING name = RTL_CONSTANT_STRING(L"Parameters");
    IBAT_SETTINGS settings = {0};
    OBJECT_ATTRIBUTES attributes;
    NTSTATUS status;
    HANDLE key;

    InitializeObjectAttributes(&attributes, &path, OBJ_KERNEL_HANDLE | OBJ_CASE_INSENSITIVE, NULL,
                               NULL);
    status = ZwOpenKey(&key, KEY_READ, &attributes);
    log_if_ignored(&name, status);
    if (!NT_SUCCESS(status))
        return settings;
    settings.AgeLimitMs = read_number(key, L"AgeLimitMs", 1, IBAT_MAX_AGE_LIMIT_MS);
    settings.DeadlineMs = read_number(key, L"DeadlineMs", 1, IBAT_MAX_DEADLINE_MS);
    settings.SaLimit = read_number(key, L"SaLimit", 1, IBAT_MAX_SA_LIMIT);
    settings.ConfirmLimitMs =
        read_number(key, L"ConfirmLimitMs", IBAT_MIN_CONFIRM_LIMIT_MS, IBAT_MAX_CONFIRM_LIMIT_MS);
    ZwClose(key);
    return settings;
}
