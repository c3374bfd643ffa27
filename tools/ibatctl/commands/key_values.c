/* For status --json: the values of an adapter's registry key that may bear on RDMA, as they are
 * stored. A file from a real machine then shows what IBAT misreads, or does not know. */
#include "commands/command.h"

static bool bears_on_rdma(const char *name)
{
    static const char *const parts[] = {
        "networkdirect",  "rdma",       "roce",         "iwarp",     "vlan",
        "mediatype",      "pkey",       "jumbo",        "partition", "guidmask",
        "networkaddress", "driverdesc", "driverversion"};

    for (; *name; name++) {
        for (size_t i = 0; i < ARRAYSIZE(parts); i++) {
            if (_strnicmp(name, parts[i], strlen(parts[i])) == 0)
                return true;
        }
        if (_strnicmp(name, "proce", strlen("proce")) == 0) /* as in *MaxRssProcessors */
            name++;
    }
    return false;
}

/* Text stays text and a DWORD a number. Anything else is shown as hex digits. */
static void describe_value(DWORD type, const void *data, DWORD size)
{
    const char *hex = "";

    record_number("type", NULL, type);
    if (type == REG_SZ || type == REG_EXPAND_SZ) {
        record_text("value", NULL, utf8_from_wide(data));
    } else if (type == REG_DWORD && size == sizeof(DWORD)) {
        record_number("value", NULL, *(const DWORD *)data);
    } else {
        for (DWORD i = 0; i < size; i++)
            hex = text_of("%s%02x", hex, ((const BYTE *)data)[i]);
        record_text("value", NULL, hex);
    }
}

void key_values_print(const struct adapter *adapter)
{
    static wchar_t wide[16384]; /* the longest name that a value can have */

    record_open_array("key");
    for (DWORD i = 0; adapter->open_key; i++) {
        DWORD data[64 + 1] = {0}; /* the last one ends any text */
        DWORD length = ARRAYSIZE(wide), size = sizeof(data) - sizeof(*data), type;
        const char *name;

        if (RegEnumValueW(adapter->open_key, i, wide, &length, NULL, &type, NULL, NULL))
            break;
        name = utf8_from_wide(wide);
        if (!bears_on_rdma(name))
            continue;
        if (RegQueryValueExW(adapter->open_key, wide, NULL, NULL, (BYTE *)data, &size))
            size = data[0] = 0;
        record_open(NULL);
        record_text("name", NULL, name);
        describe_value(type, data, size);
        record_close();
    }
    record_close();
}
