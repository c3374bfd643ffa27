/* The class key that Windows keeps for each network adapter, for interfaces without hooks
 * and those whose lines set a value in it. */
#include "fabric.h"

#include <stdarg.h>
#include <string.h>

#define CLASS_KEY \
    "HKEY_LOCAL_MACHINE\\System\\CurrentControlSet\\Control\\Class\\" \
    "{4d36e972-e325-11ce-bfc1-08002be10318}\\%04d"

enum {
    FIRST_KEY = 1000, /* clear of any that Wine makes */
    MEDIUM_INFINIBAND = 11,
    MEDIUM_ETHERNET = 14
};

struct adapter_key {
    size_t count;
    struct registry_value values[MAX_REGISTRY_VALUES + 7]; /* a line's own, and the usual ones */
};

/* What was last imported for each Linux device. The key of one that has gone stays behind. */
static struct adapter_key *imported[10000 - FIRST_KEY];

/* A value that the line gives takes the place of the usual one. */
PRINTF(3) static void add_usual(struct adapter_key *key, const char *name, const char *format, ...)
{
    struct registry_value *added = &key->values[key->count];
    va_list arguments;

    if (registry_value_named(key->values, key->count, name))
        return;
    snprintf(added->name, sizeof(added->name), "%s", name);
    va_start(arguments, format);
    vsnprintf(added->data, sizeof(added->data), format, arguments);
    va_end(arguments);
    key->count++;
}

static void describe(struct adapter_key *key, const struct local *local)
{
    static const unsigned codes[] = {
        [TECHNOLOGY_V2] = 4,      [TECHNOLOGY_V1] = 3,     [TECHNOLOGY_IWARP] = 1,
        [TECHNOLOGY_DEFAULT] = 0, [TECHNOLOGY_ABSENT] = 0, [TECHNOLOGY_OFF] = 4};
    const uint64_t *value = local->line.value;
    uint64_t technology = value[KEY_TECHNOLOGY];
    /* WinOFED is older than the NetworkDirect keywords, and poses as Ethernet. */
    bool rdma = value[KEY_LINK] != LINK_NONE && driver_of(local) == DRIVER_NONE;
    bool names_technology = rdma || local->line.given[KEY_TECHNOLOGY];
    int index = stack_index(local);

    key->count = local->line.registry_count;
    memcpy(key->values, local->line.registry, sizeof(local->line.registry));
    /* The GUID and the LUID are as Wine's iphlpapi makes them. */
    add_usual(key, "NetCfgInstanceId", "\"{%08X-0000-0000-0000-4E6574446576}\"", index);
    add_usual(key, "NetLuidIndex", "dword:%08x", index);
    add_usual(key, "*IfType", "dword:%08x", IF_TYPE_ETHERNET);
    add_usual(key, "*PhysicalMediaType", "dword:%08x",
              local->node && rdma ? MEDIUM_INFINIBAND : MEDIUM_ETHERNET);
    if (names_technology)
        add_usual(key, "*NetworkDirect", "\"%d\"", technology != TECHNOLOGY_OFF);
    if (names_technology && technology != TECHNOLOGY_ABSENT)
        add_usual(key, "*NetworkDirectTechnology", "\"%u\"",
                  local->node && codes[technology] == 4 ? 2 : codes[technology]);
    if (!local->node)
        add_usual(key, "VlanID", "\"%lu\"", value[KEY_VLAN] == UNTAGGED ? 0 : value[KEY_VLAN]);
}

/* The key is changed in place, so that a program that reads it meanwhile never finds it missing. */
static void write_change(FILE *script, int index, const struct adapter_key *old,
                         const struct adapter_key *key)
{
    fprintf(script, key->count ? "[" CLASS_KEY "]\n" : "[-" CLASS_KEY "]\n", FIRST_KEY + index);
    for (size_t i = 0; i < key->count; i++)
        fprintf(script, "\"%s\"=%s\n", key->values[i].name, key->values[i].data);
    for (size_t i = 0; key->count && i < old->count; i++)
        if (!registry_value_named(key->values, key->count, old->values[i].name))
            fprintf(script, "\"%s\"=-\n", old->values[i].name);
}

/* Returns whether it has added anything to the script. */
static bool add_change(FILE *script, const struct local *local)
{
    struct adapter_key key = {0}, **old = &imported[stack_index(local) % COUNT_OF(imported)];

    if (!*old)
        *old = allocate(sizeof(**old));
    if (driver_of(local) != DRIVER_HOOKS || local->line.registry_count)
        describe(&key, local);
    if (!memcmp(*old, &key, sizeof(key)))
        return false;
    write_change(script, stack_index(local), *old, &key);
    **old = key;
    return true;
}

bool registry_write_changes(void)
{
    FILE *script = fopen("drive_c/adapters.reg", "we");
    bool changed = false;

    if (!script)
        fail("cannot write in the lab's folder: %m");
    fputs("REGEDIT4\n", script);
    FOR_EACH_INTERFACE (local, model)
        changed |= add_change(script, local);
    fclose(script);
    return changed;
}
