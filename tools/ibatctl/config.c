/* config: the settings, in the registry for the next start and in the driver for now. */
#include <stddef.h>

#include "command.h"
#include "device.h"

#define SERVICE_KEY L"SYSTEM\\CurrentControlSet\\Services\\ibat"

static const struct setting {
    const char *name;
    const char *key;
    const char *unit;
    const wchar_t *registry_name;
    size_t offset;
    uint32_t standard;
    uint32_t most;
} settings[] = {
    {"age-limit", "age_limit_ms", " ms", L"AgeLimitMs", offsetof(IBAT_SETTINGS, AgeLimitMs),
     IBAT_DEFAULT_AGE_LIMIT_MS, IBAT_MAX_AGE_LIMIT_MS},
    {"deadline", "deadline_ms", " ms", L"DeadlineMs", offsetof(IBAT_SETTINGS, DeadlineMs),
     IBAT_DEFAULT_DEADLINE_MS, IBAT_MAX_DEADLINE_MS},
    {"sa-limit", "sa_limit", "", L"SaLimit", offsetof(IBAT_SETTINGS, SaLimit),
     IBAT_DEFAULT_SA_LIMIT, IBAT_MAX_SA_LIMIT},
};

static uint32_t *value_in(IBAT_SETTINGS *values, const struct setting *setting)
{
    return (uint32_t *)((char *)values + setting->offset);
}

static void parse_change(const char *name, const char *text, IBAT_SETTINGS *changes)
{
    for (const struct setting *s = settings; s < settings + ARRAYSIZE(settings); s++) {
        uint64_t number = s->standard;

        if (_stricmp(name, s->name) != 0 && strcmp(name, s->key) != 0)
            continue;
        if (_stricmp(text, "default") != 0 && (!number_parse(text, s->most, &number) || !number))
            fail(EXIT_USAGE, "usage", "%s takes \"default\" or a number from 1 to %u%s, not \"%s\"",
                 s->name, s->most, s->unit, text);
        *value_in(changes, s) = (uint32_t)number;
        return;
    }
    fail(EXIT_USAGE, "usage", "\"%s\" is none of age-limit, deadline and sa-limit", name);
}

/* "NAME VALUE" or "NAME=VALUE". A setting that is not named stays 0. */
static IBAT_SETTINGS parse_changes(const struct arguments *arguments)
{
    IBAT_SETTINGS changes = {0};

    for (int i = 0; i < arguments->count; i++) {
        char *name = arguments->words[i];
        char *text = strchr(name, '=');

        if (text)
            *text++ = '\0';
        else if (i + 1 < arguments->count)
            text = arguments->words[++i];
        parse_change(name, text ? text : "", &changes);
    }
    return changes;
}

/* Returns NULL if it is only to be read and nothing was ever saved. */
static HKEY open_parameters(bool to_write)
{
    HKEY service;
    HKEY key = NULL;
    LONG error = RegOpenKeyExW(HKEY_LOCAL_MACHINE, SERVICE_KEY, 0, KEY_READ, &service);

    if (error == ERROR_FILE_NOT_FOUND)
        fail(EXIT_NO_DRIVER, "no_driver",
             "ibat.sys is not installed; as an administrator, run ibatctl install");
    if (error)
        fail_system(error, "open the service's registry key");
    if (to_write)
        error = RegCreateKeyExW(service, L"Parameters", 0, NULL, 0, KEY_QUERY_VALUE | KEY_SET_VALUE,
                                NULL, &key, NULL);
    else
        error = RegOpenKeyExW(service, L"Parameters", 0, KEY_QUERY_VALUE, &key);
    RegCloseKey(service);
    if (error && (to_write || error != ERROR_FILE_NOT_FOUND))
        fail_system(error, "open the service's Parameters key");
    return error ? NULL : key;
}

/* As the driver would read it. */
static uint32_t saved_value(HKEY key, const struct setting *setting)
{
    DWORD type = REG_NONE;
    DWORD value = 0;
    DWORD size = sizeof(value);

    if (!key || RegQueryValueExW(key, setting->registry_name, NULL, &type, (BYTE *)&value, &size))
        return setting->standard;
    return type == REG_DWORD && value && value <= setting->most ? value : setting->standard;
}

static void apply(HKEY key, IBAT_SETTINGS *changes, IBAT_SETTINGS *current)
{
    IBAT_CONFIGURE order = {.Version = IBAT_DEVICE_VERSION};

    for (const struct setting *s = settings; s < settings + ARRAYSIZE(settings); s++) {
        uint32_t value = *value_in(changes, s);
        LONG error;

        if (!value)
            continue;
        error = RegSetValueExW(key, s->registry_name, 0, REG_DWORD, (BYTE *)&value, sizeof(value));
        if (error)
            fail_system(error, "save %s", s->name);
        *value_in(current, s) = value;
    }
    order.Settings = *current;
    if (device_is_running())
        device_order(IOCTL_IBAT_CONFIGURE, &order, sizeof(order), NO_ERROR);
}

int command_config(const struct arguments *arguments)
{
    IBAT_SETTINGS changes = parse_changes(arguments);
    HKEY key = open_parameters(arguments->count > 0);
    struct record *record = record_start();
    IBAT_DRIVER_INFO info = {0};

    if (device_is_running())
        device_ask(IOCTL_IBAT_GET_INFO, &info, sizeof(info));
    if (arguments->count)
        apply(key, &changes, &info.Settings);
    for (const struct setting *s = settings; s < settings + ARRAYSIZE(settings); s++) {
        uint32_t saved = saved_value(key, s);
        uint32_t value = device_is_running() ? *value_in(&info.Settings, s) : saved;

        record_number(record, s->key, s->name, value);
        if (value == saved)
            record_show_as(record, "%u%s", value, s->unit);
        else
            record_show_as(record, "%u%s (%u%s from the next start)", value, s->unit, saved,
                           s->unit);
    }
    record_flag(record, "running", device_is_running() ? NULL : "running", device_is_running());
    record_print(record);
    if (key)
        RegCloseKey(key);
    return 0;
}
