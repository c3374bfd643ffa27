#include "saquery.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ws2tcpip.h>

#include "lab.h"
#include "test.h"

static const struct field {
    const char *name;
    size_t offset, size;
    unsigned shift, bits;
} fields[] = {
    {"service_id", 0, 8, 0, 64}, {"dgid", 8, 16, 0, 0},
    {"sgid", 24, 16, 0, 0},      {"dlid", 40, 2, 0, 16},
    {"slid", 42, 2, 0, 16},      {"hop_flow_raw", 44, 4, 0, 32},
    {"tclass", 48, 1, 0, 8},     {"num_path_revers", 49, 1, 0, 8},
    {"pkey", 50, 2, 0, 16},      {"qos_class", 52, 2, 4, 12},
    {"sl", 52, 2, 0, 4},         {"mtu", 54, 1, 0, 8},
    {"rate", 55, 1, 0, 8},       {"pkt_life", 56, 1, 0, 8},
    {"preference", 57, 1, 0, 8},
};

static const char *ask(const char *source_gid, const char *destination_gid, unsigned pkey)
{
    static char dump[2048];

    return lab_output(dump, sizeof(dump), "saquery --sgid-to-dgid %s-%s --pkey %#x --reversible 1",
                      source_gid, destination_gid, pkey);
}

bool saquery_has_path(const char *source_gid, const char *destination_gid, unsigned pkey)
{
    return strstr(ask(source_gid, destination_gid, pkey), "PathRecord dump") != NULL;
}

/* A line of the dump is a tab, the name, dots and the value. */
static void compare(const char *dump, const struct field *field, const uint8_t *path)
{
    char label[32], value[64];
    const char *line;
    uint64_t ours = 0;
    uint8_t gid[16];

    snprintf(label, sizeof(label), "\t%s.", field->name);
    line = strstr(dump, label);
    if (!line || sscanf(line + strlen(label), "%*[.]%63s", value) != 1) {
        fail_msg("saquery gave no %s: %s", field->name, dump);
    } else if (field->size == sizeof(gid)) {
        assert_int_equal(inet_pton(AF_INET6, value, gid), 1);
        assert_memory_equal(path + field->offset, gid, sizeof(gid));
    } else {
        for (size_t i = 0; i < field->size; i++)
            ours = ours << 8 | path[field->offset + i];
        ours = ours >> field->shift & UINT64_MAX >> (64 - field->bits);
        if (ours != strtoull(value, NULL, 0))
            fail_msg("%s is %#x, but saquery says %s", field->name, (unsigned)ours, value);
    }
}

void assert_path_is_opensms(const uint8_t *path, const char *source_gid,
                            const char *destination_gid, unsigned pkey)
{
    const char *dump = ask(source_gid, destination_gid, pkey);

    for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
        compare(dump, &fields[i], path);
}
