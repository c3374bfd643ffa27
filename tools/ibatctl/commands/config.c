/* config: the settings, which are part of the saved data. */
#include "commands/command.h"
#include "system/device.h"
#include "system/saved.h"

#define TO_DEFAULT UINT32_MAX /* in a change */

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
    FOR_EACH (s, settings, ARRAYSIZE(settings)) {
        uint64_t number = TO_DEFAULT;

        if (_stricmp(name, s->name) != 0 && strcmp(name, s->key) != 0)
            continue;
        if (_stricmp(text, "default") != 0 &&
            (!number_parse(text, s->most, &number) || number < s->least))
            fail_usage("%s takes \"default\" or a number from %u to %u%s, not \"%s\"", s->name,
                       s->least, s->most, s->unit, text);
        *value_in(changes, s) = (uint32_t)number;
        return;
    }
    fail_usage("\"%s\" is none of age-limit, deadline, sa-limit and confirm-limit", name);
}

/* "NAME VALUE" or "NAME=VALUE". A setting that is not named stays 0. */
static IBAT_SETTINGS parse_changes(void)
{
    IBAT_SETTINGS changes = {0};

    for (int i = 0; i < arguments.count; i++) {
        char *name = arguments.words[i];
        char *text = strchr(name, '=');

        if (text)
            *text++ = '\0';
        else if (i + 1 < arguments.count)
            text = arguments.words[++i];
        parse_change(name, text ? text : "", &changes);
    }
    return changes;
}

/* ibat.sys prefers a value in its service's key, which is where earlier releases saved them. NULL
 * if there is no such key. */
static HKEY open_parameters(REGSAM access)
{
    HKEY key;
    LONG error = RegOpenKeyExW(HKEY_LOCAL_MACHINE, SERVICE_KEY L"\\Parameters", 0, access, &key);

    if (error && error != ERROR_FILE_NOT_FOUND)
        fail_system(error, "open the service's Parameters key");
    return error ? NULL : key;
}

/* As ibat.sys will have them at its next start. */
static IBAT_SETTINGS read_stored(void)
{
    IBAT_SETTINGS values = saved_get()->settings;
    HKEY key = open_parameters(KEY_QUERY_VALUE);

    for (const struct setting *s = settings; key && s < settings + ARRAYSIZE(settings); s++) {
        DWORD type, value = 0, size = sizeof(value);

        if (!RegQueryValueExW(key, s->registry_name, NULL, &type, (BYTE *)&value, &size) &&
            type == REG_DWORD && value >= s->least && value <= s->most)
            *value_in(&values, s) = value;
    }
    if (key)
        RegCloseKey(key);
    return values;
}

static void apply(IBAT_SETTINGS changes)
{
    struct saved_data *saved = saved_begin();
    HKEY key = open_parameters(KEY_SET_VALUE);

    FOR_EACH (s, settings, ARRAYSIZE(settings)) {
        uint32_t value = *value_in(&changes, s);

        if (value)
            *value_in(&saved->settings, s) = value == TO_DEFAULT ? 0 : value;
    }
    saved_commit();
    if (!key)
        return;
    FOR_EACH (s, settings, ARRAYSIZE(settings)) {
        LONG error = *value_in(&changes, s) ? RegDeleteValueW(key, s->registry_name) : NO_ERROR;

        if (error && error != ERROR_FILE_NOT_FOUND)
            fail_system(error, "remove the former %s from the registry", s->name);
    }
    RegCloseKey(key);
    device_reload();
}

/* Scripts know the column in which the values start, so the longest name does not move it. */
void config_describe(IBAT_SETTINGS values)
{
    FOR_EACH (s, settings, ARRAYSIZE(settings)) {
        uint32_t value = *value_in(&values, s) ? *value_in(&values, s) : s->standard;

        record_number(s->key, NULL, value);
        if (!console_json)
            console_line(stdout, "%-10s %u%s", text_of("%s:", s->name), value, s->unit);
    }
}

int command_config(void)
{
    IBAT_SETTINGS values;

    if (arguments.count)
        apply(parse_changes());
    values = device_is_running() ? device_info()->Settings : read_stored();
    record_open(NULL);
    config_describe(values);
    record_flag("running", NULL, device_is_running());
    if (!console_json && !device_is_running())
        console_line(stdout, "running:   no");
    record_close();
    return 0;
}
