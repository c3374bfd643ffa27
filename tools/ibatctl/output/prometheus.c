#include "output/prometheus.h"

#include <stdlib.h>

#include "commands/peers.h"
#include "system/saved.h"

enum {
    RETRY_MS = 20,
    RETRIES = 100
};

static void declare(const char *name, const char *type, const char *help)
{
    printf("# HELP ibat_%s %s\n# TYPE ibat_%s %s\n", name, help, name, type);
}

static void print_gauge(const char *name, const char *help, uint64_t value)
{
    declare(name, "gauge", help);
    printf("ibat_%s %llu\n", name, value);
}

/* An empty value is the same as no label. */
static void print_label(char before, const char *name, const char *value)
{
    printf("%c%s=\"", before, name);
    for (; value && *value; value++) {
        if (strchr("\"\\\n", *value))
            putchar('\\');
        putchar(*value == '\n' ? 'n' : *value);
    }
    putchar('"');
}

/* The GUID tells a bond's ports apart, and the P_Key those of interfaces that have gone. */
static void print_port(const char *name, const IBAT_INTERFACE *rdma, bool value)
{
    printf("ibat_%s", name);
    print_label('{', "interface", machine_name(rdma));
    print_label(',', "port_guid", hardware_guid_text(rdma->Identity.PortGuid));
    print_label(',', "partition",
                rdma->Identity.Partition ? text_of("0x%04x", swap16(rdma->Identity.Partition))
                                         : NULL);
    print_label(',', "link_layer", link_layer_name(rdma->Identity.LinkLayer));
    print_label(',', "back_end", back_end_name(rdma));
    printf("} %d\n", value);
}

static void print_ports(const struct health *health)
{
    const IBAT_INTERFACE *interfaces = machine_get()->interfaces;
    size_t count = machine_get()->topology->InterfaceCount;

    declare("port_up", "gauge", "Whether the interface's port is up.");
    for (size_t i = 0; i < count; i++)
        print_port("port_up", &interfaces[i], interfaces[i].State.Up);
    declare("port_bond_active", "gauge", "Whether the port is its bond's active leg.");
    for (size_t i = 0; i < count; i++) {
        if (machine_is_bond_leg(&interfaces[i]))
            print_port("port_bond_active", &interfaces[i], machine_has_gids(&interfaces[i]));
    }
    declare("port_sa_up", "gauge", "Whether the subnet administrator answered.");
    for (size_t i = 0; i < count; i++) {
        if (health->sa[i] != SA_NOT_ASKED)
            print_port("port_sa_up", &interfaces[i], health->sa[i] == SA_ANSWERS);
    }
}

/* A series may stand only once. */
static void print_findings(const char *name, const char *help, const struct findings *findings)
{
    declare(name, "gauge", help);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->list[i];
        size_t count = 0;

        for (size_t k = i; k < findings->count; k++)
            count += findings_find(findings, &findings->list[k]) == finding;
        if (!count)
            continue;
        printf("ibat_%s", name);
        print_label('{', "kind", finding->kind);
        print_label(',', "interface", finding->interface);
        printf("} %zu\n", count);
    }
}

static void print_counters(void)
{
    IBAT_STATISTICS statistics = peers_counters();

    for (const struct counter *counter = counters; counter->key; counter++) {
        char *name = text_of("driver_%s%s", counter->key, counter->only_rises ? "_total" : "");

        declare(name, counter->only_rises ? "counter" : "gauge", counter->label);
        printf("ibat_%s %llu\n", name, counter_in(&statistics, counter));
        free(name);
    }
}

static void print_all(const struct health *health, const struct versions *versions)
{
    declare("build_info", "gauge", "The versions.");
    fputs("ibat_build_info", stdout);
    print_label('{', "ibatctl", IBAT_VERSION);
    print_label(',', "dll", versions->library);
    print_label(',', "driver", versions->driver);
    puts("} 1");
    print_gauge("healthy", "Whether ibatctl status found no problem.", !health->problems.count);
    print_findings("problems", "What ibatctl status found wrong.", &health->problems);
    print_findings("warnings", "What ibatctl status warned of.", &health->warnings);
    print_ports(health);
    print_gauge("saved_mappings", "Saved static mappings.", saved_peek()->mapping_count);
    print_gauge("saved_listed_ports", "Ports of the saved fabric listings.",
                saved_peek()->listed_count);
    print_gauge("driver_running", "Whether ibat.sys is running.", device_is_running());
    if (device_is_running())
        print_counters();
}

/* The collector reads *.prom at any moment, so it must never meet half a file. */
void prometheus_write(const char *path, const struct health *health,
                      const struct versions *versions)
{
    wchar_t *draft = path ? wide_from_utf8(text_of("%s.new", path)) : NULL;
    DWORD error = ERROR_WRITE_FAULT;

    if (draft && !_wfreopen(draft, L"wb", stdout))
        fail_system(GetLastError(), "write %s.new", path);
    print_all(health, versions);
    if (!draft)
        return;
    if (fflush(stdout) == 0 && !ferror(stdout) && _wfreopen(L"NUL", L"wb", stdout)) {
        for (int i = 0; error && i < RETRIES; i++) {
            Sleep(i ? RETRY_MS : 0);
            error = MoveFileExW(draft, wide_from_utf8(path), MOVEFILE_REPLACE_EXISTING)
                        ? NO_ERROR
                        : GetLastError();
        }
    }
    DeleteFileW(draft);
    if (error)
        fail_system(error, "write %s", path);
}
