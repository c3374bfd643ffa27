/* The settings in the service's Parameters key. */
#include "driver/driver.h"

static HANDLE open_key(HANDLE parent, UNICODE_STRING *name)
{
    OBJECT_ATTRIBUTES attributes;
    HANDLE key;

    InitializeObjectAttributes(&attributes, name, OBJ_KERNEL_HANDLE | OBJ_CASE_INSENSITIVE, parent,
                               NULL);
    return NT_SUCCESS(ZwOpenKey(&key, KEY_READ, &attributes)) ? key : NULL;
}

static UINT32 read_number(HANDLE key, const WCHAR *name)
{
    union {
        KEY_VALUE_PARTIAL_INFORMATION value;
        UCHAR bytes[offsetof(KEY_VALUE_PARTIAL_INFORMATION, Data) + sizeof(UINT32)];
    } reply;
    UNICODE_STRING value_name;
    ULONG length;
    UINT32 number = 0;

    RtlInitUnicodeString(&value_name, name);
    if (NT_SUCCESS(ZwQueryValueKey(key, &value_name, KeyValuePartialInformation, &reply,
                                   sizeof(reply), &length)) &&
        reply.value.Type == REG_DWORD && reply.value.DataLength == sizeof(number))
        memcpy(&number, reply.bytes + offsetof(KEY_VALUE_PARTIAL_INFORMATION, Data),
               sizeof(number));
    return number;
}

IBAT_SETTINGS settings_read(UNICODE_STRING *service_key)
{
    static UNICODE_STRING name = RTL_CONSTANT_STRING(L"Parameters");
    IBAT_SETTINGS settings = {0};
    HANDLE service = open_key(NULL, service_key);
    HANDLE parameters = service ? open_key(service, &name) : NULL;

    if (parameters) {
        settings.AgeLimitMs = read_number(parameters, L"AgeLimitMs");
        settings.DeadlineMs = read_number(parameters, L"DeadlineMs");
        settings.SaLimit = read_number(parameters, L"SaLimit");
        ZwClose(parameters);
    }
    if (service)
        ZwClose(service);
    return settings;
}
