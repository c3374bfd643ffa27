/* config: the settings. ibat.sys has them in its registry key for the next start and in memory for
 * now. While it is not running, ibat.dll takes them from the saved data. */
#include "commands/config.h"

#include <stddef.h>

#include "commands/command.h"
#include "system/device.h"
#include "system/health.h"
#include "system/saved.h"
#include "commands/service.h"

static const struct setting {
    const char *name;
    const char *key;
    const char *unit;
    const wchar_t *registry_name;
    size_t offset;
    uint32_t standard;
    uint32_t least, most;
} settings[] = {
    {"age-limit", "age_limit_ms", " ms", L"AgeLimitMs", offsetof(IBAT_SETTINGS, AgeLimitMs),
     IBAT_DEFAULT_AGE_LIMIT_MS, 1, IBAT_MAX_AGE_LIMIT_MS},
    {"deadline", "deadline_ms", " ms", L"DeadlineMs", offsetof(IBAT_SETTINGS, DeadlineMs),
     IBAT_DEFAULT_DEADLINE_MS, 1, IBAT_MAX_DEADLINE_MS},
    {"sa-limit", "sa_limit", "", L"SaLimit", offsetof(IBAT_SETTINGS, SaLimit),
     IBAT_DEFAULT_SA_LIMIT, 1, IBAT_MAX_SA_LIMIT},
    {"confirm-limit", "confirm_limit_ms", " ms", L"ConfirmLimitMs",
     offsetof(IBAT_SETTINGS, ConfirmLimitMs), IBAT_DEFAULT_CONFIRM_LIMIT_MS,
     IBAT_MIN_CONFIRM_LIMIT_MS, IBAT_MAX_CONFIRM_LIMIT_MS},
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
        if (_stricmp(text, "default") != 0 &&
            (!number_parse(text, s->most, &number) || number < s->least))
            fail(EXIT_USAGE, "usage",
                 "%s takes \"default\" or a number from %u to %u%s, not \"%s\"", s->name, s->least,
                 s->most, s->unit, text);
        *value_in(changes, s) = (uint32_t)number;
        return;
    }
    fail(EXIT_USAGE, "usage", "\"%s\" is none of age-limit, deadline, sa-limit and confirm-limit",
         name);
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

/* As the driver would read them. */
static IBAT_SETTINGS read_registry(void)
{
    IBAT_SETTINGS values = {0};
    HKEY key;
    LONG error =
        RegOpenKeyExW(HKEY_LOCAL_MACHINE, SERVICE_KEY L"\\Parameters", 0, KEY_QUERY_VALUE, &key);

    if (error == ERROR_FILE_NOT_FOUND)
        return values;
    if (error)
        fail_system(error, "open the service's Parameters key");
    for (const struct setting *s = settings; s < settings + ARRAYSIZE(settings); s++) {
        DWORD type, value = 0, size = sizeof(value);

        if (!RegQueryValueExW(key, s->registry_name, NULL, &type, (BYTE *)&value, &size) &&
            type == REG_DWORD && value >= s->least && value <= s->most)
            *value_in(&values, s) = value;
    }
    RegCloseKey(key);
    return values;
}

static void write_registry(IBAT_SETTINGS changes)
{
    HKEY key;
    LONG error = RegCreateKeyExW(HKEY_LOCAL_MACHINE, SERVICE_KEY L"\\Parameters", 0, NULL, 0,
                                 KEY_SET_VALUE, NULL, &key, NULL);

    if (error)
        fail_system(error, "open the service's Parameters key");
    for (const struct setting *s = settings; s < settings + ARRAYSIZE(settings); s++) {
        uint32_t value = *value_in(&changes, s);

        error = value ? RegSetValueExW(key, s->registry_name, 0, REG_DWORD, (BYTE *)&value,
                                       sizeof(value))
                      : NO_ERROR;
        if (error)
            fail_system(error, "save %s", s->name);
    }
    RegCloseKey(key);
}

static IBAT_SETTINGS with_changes(IBAT_SETTINGS values, IBAT_SETTINGS changes)
{
    for (const struct setting *s = settings; s < settings + ARRAYSIZE(settings); s++) {
        if (*value_in(&changes, s))
            *value_in(&values, s) = *value_in(&changes, s);
    }
    return values;
}

static void apply(IBAT_SETTINGS changes, bool is_persistent)
{
    IBAT_CONFIGURE order = {.Version = IBAT_DEVICE_VERSION,
                            .Settings = with_changes(device_info()->Settings, changes)};

    if (!is_persistent && !service_is_installed())
        fail(EXIT_NO_DRIVER, "no_driver",
             "ibat.sys is not installed; as an administrator, add --persistent, which needs no "
             "driver, or run ibatctl install");
    if (is_persistent) {
        struct saved_data *saved = saved_begin();

        saved->settings = with_changes(saved->settings, changes);
        saved_commit();
    }
    if (service_is_installed())
        write_registry(changes);
    if (!(device_info()->Capabilities & IBAT_DRIVER_CONFIRMS))
        order.Settings.ConfirmLimitMs = 0; /* it waits in the registry for a later driver */
    if (device_is_running())
        device_order(IOCTL_IBAT_CONFIGURE, &order, sizeof(order), NO_ERROR);
    device_close();
}

static uint32_t value_of(IBAT_SETTINGS values, const struct setting *setting)
{
    return *value_in(&values, setting) ? *value_in(&values, setting) : setting->standard;
}

static void describe(struct record *record, IBAT_SETTINGS now, IBAT_SETTINGS next)
{
    for (const struct setting *s = settings; s < settings + ARRAYSIZE(settings); s++) {
        record_number(record, s->key, s->name, value_of(now, s));
        if (value_of(now, s) == value_of(next, s))
            record_show_as(record, "%u%s", value_of(now, s), s->unit);
        else
            record_show_as(record, "%u%s (%u%s from the next start)", value_of(now, s), s->unit,
                           value_of(next, s), s->unit);
    }
}

void config_describe(struct record *record)
{
    IBAT_SETTINGS values = device_is_running() ? device_info()->Settings : saved_peek()->settings;

    describe(record, values, values);
}

int command_config(const struct arguments *arguments)
{
    IBAT_SETTINGS changes = parse_changes(arguments);
    bool is_persistent = arguments->options[OPTION_PERSISTENT];
    struct record *record = record_start();

    if (arguments->count)
        apply(changes, is_persistent);
    if (!is_persistent && !service_is_installed())
        health_require_back_end();
    if (is_persistent || !service_is_installed())
        describe(record, saved_get()->settings, saved_get()->settings);
    else
        describe(record, device_is_running() ? device_info()->Settings : read_registry(),
                 read_registry());
    record_flag(record, "running", device_is_running() ? NULL : "running", device_is_running());
    if (console_json)
        record_print(record);
    /* Scripts know the column in which the values start, so the longest name does not move it. */
    for (size_t i = 0; !console_json && i < record->count; i++) {
        if (record->fields[i].label)
            console_line(stdout, "%-10s %s", text_of("%s:", record->fields[i].label),
                         record->fields[i].shown);
    }
    return 0;
}
