#include "system/key_values.h"

#include "output/record.h"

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
static void describe_value(struct record *record, DWORD type, const void *data, DWORD size)
{
    const char *hex = "";

    record_number(record, "type", NULL, type);
    if (type == REG_SZ || type == REG_EXPAND_SZ) {
        record_text(record, "value", NULL, utf8_from_wide(data, size / sizeof(wchar_t), NULL));
    } else if (type == REG_DWORD && size == sizeof(DWORD)) {
        record_number(record, "value", NULL, *(const DWORD *)data);
    } else {
        for (DWORD i = 0; i < size; i++)
            hex = text_of("%s%02x", hex, ((const BYTE *)data)[i]);
        record_text(record, "value", NULL, hex);
    }
}

void key_values_print(const struct adapter *adapter)
{
    static wchar_t wide[16384]; /* the longest name that a value can have */

    json_open("key", '[');
    for (DWORD i = 0; adapter->open_key; i++) {
        DWORD data[64], length = ARRAYSIZE(wide), size = sizeof(data), type;
        struct record *record = record_start();
        const char *name;

        if (RegEnumValueW(adapter->open_key, i, wide, &length, NULL, &type, NULL, NULL))
            break;
        name = utf8_from_wide(wide, length, NULL);
        if (!bears_on_rdma(name))
            continue;
        size =
            RegQueryValueExW(adapter->open_key, wide, NULL, NULL, (BYTE *)data, &size) ? 0 : size;
        record_text(record, "name", NULL, name);
        describe_value(record, type, data, size);
        record_print(record);
    }
    json_close(']');
}
