#include "dll/windows/class_key.h"

struct value {
    DWORD type; /* REG_NONE unless it is text or a DWORD, and fits */
    union {
        char text[ADAPTER_NAME_SIZE]; /* terminated */
        DWORD number;
    };
};

static DWORD read_value(HKEY key, const char *name, struct value *value)
{
    DWORD size = sizeof(value->text) - 1, error;

    *value = (struct value){.text = ""};
    error = RegQueryValueExA(key, name, NULL, &value->type, (BYTE *)value->text, &size);
    if (error || (value->type == REG_DWORD ? size != sizeof(DWORD) : value->type != REG_SZ))
        value->type = REG_NONE;
    return error == ERROR_MORE_DATA ? NO_ERROR : error;
}

static DWORD read_keyword(HKEY key, enum keyword keyword, struct adapter_key *values)
{
    struct value value;
    DWORD error = read_value(key, keywords[keyword].name, &value);

    if (error)
        return error == ERROR_FILE_NOT_FOUND ? NO_ERROR : error;
    if (value.type == REG_DWORD)
        adapter_key_set_number(values, keyword, value.number);
    else
        adapter_key_set_text(values, keyword, value.type == REG_SZ ? value.text : "");
    return NO_ERROR;
}

static DWORD visit_key(HKEY key, bool every, class_key_visitor *visit, void *context)
{
    struct adapter_key values = {0};
    struct value adapter;
    DWORD error =
        every ? NO_ERROR : read_value(key, keywords[KEYWORD_NETWORK_DIRECT].name, &adapter);

    if (!error)
        error = read_value(key, "NetCfgInstanceId", &adapter);
    for (enum keyword keyword = 0; !error && keyword < KEYWORD_COUNT; keyword++)
        error = read_keyword(key, keyword, &values);
    if (!error && adapter.type == REG_SZ)
        visit(context, adapter.text, key, &values);
    return error;
}

DWORD class_key_visit(bool every, class_key_visitor *visit, void *context)
{
    char name[256]; /* the longest that a key can have */
    HKEY class, key;
    DWORD error = RegOpenKeyExA(HKEY_LOCAL_MACHINE, CLASS_KEY, 0, KEY_ENUMERATE_SUB_KEYS, &class);

    if (error)
        return error == ERROR_FILE_NOT_FOUND ? NO_ERROR : error;
    for (DWORD i = 0; !error && !(error = RegEnumKeyA(class, i, name, sizeof(name))); i++) {
        error = RegOpenKeyExA(class, name, 0, KEY_QUERY_VALUE, &key);
        if (!error) {
            error = visit_key(key, every, visit, context);
            RegCloseKey(key);
        }
        /* Nobody may read the subkey Properties, and a key may be removed at any moment. */
        if (error == ERROR_ACCESS_DENIED || error == ERROR_FILE_NOT_FOUND ||
            error == ERROR_KEY_DELETED)
            error = NO_ERROR;
    }
    RegCloseKey(class);
    return error == ERROR_NO_MORE_ITEMS ? NO_ERROR : error;
}
