/* status --prometheus: the host's health in Prometheus's text format. */
#include "commands/command.h"
#include "system/device.h"
#include "system/saved.h"

enum {
    RETRY_MS = 20,
    RETRIES = 100
};

static void declare(const char *name, const char *type, const char *help)
{
    printf("# HELP ibat_%s %s\n# TYPE ibat_%s %s\n", name, help, name, type);
}

static void print_metric(const char *name, const char *type, const char *help, uint64_t value)
{
    declare(name, type, help);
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

static void print_ports(const enum sa_state *sa)
{
    declare("port_up", "gauge", "Whether the interface's port is up.");
    FOR_EACH_INTERFACE (rdma)
        print_port("port_up", rdma, rdma->State.Up);
    declare("port_bond_active", "gauge", "Whether the port is its bond's active leg.");
    FOR_EACH_INTERFACE (rdma) {
        if (machine_is_bond_leg(rdma))
            print_port("port_bond_active", rdma, machine_has_gids(rdma));
    }
    declare("port_sa_up", "gauge", "Whether the subnet administrator answered.");
    FOR_EACH_INTERFACE (rdma) {
        if (*sa != SA_NOT_ASKED)
            print_port("port_sa_up", rdma, *sa == SA_ANSWERS);
        sa++;
    }
}

/* A series may stand only once, so the first finding of a kind counts for all. */
static void print_findings(const char *name, const char *help, const struct findings *findings)
{
    declare(name, "gauge", help);
    FOR_EACH (finding, findings->list, findings->count) {
        if (findings_count_alike(&(struct findings){finding - findings->list, findings->list},
                                 finding))
            continue;
        printf("ibat_%s", name);
        print_label('{', "kind", finding->kind);
        print_label(',', "interface", finding->interface);
        printf("} %zu\n", findings_count_alike(findings, finding));
    }
}

static void print_all(const struct health *health, const char *dll_version,
                      const char *driver_version)
{
    declare("build_info", "gauge", "The versions.");
    fputs("ibat_build_info", stdout);
    print_label('{', "ibatctl", IBAT_VERSION);
    print_label(',', "dll", dll_version);
    print_label(',', "driver", driver_version);
    puts("} 1");
    print_metric("healthy", "gauge", "Whether ibatctl status found no problem.",
                 !health->problems.count);
    print_findings("problems", "What ibatctl status found wrong.", &health->problems);
    print_findings("warnings", "What ibatctl status warned of.", &health->warnings);
    print_ports(health->sa);
    print_metric("saved_mappings", "gauge", "Saved static mappings.", saved_peek()->mapping_count);
    print_metric("saved_listed_ports", "gauge", "Ports of the saved fabric listings.",
                 saved_peek()->listed_count);
    print_metric("driver_running", "gauge", "Whether ibat.sys is running.", device_is_running());
    if (device_is_running())
        peers_print_metrics(print_metric);
}

/* The collector reads *.prom at any moment, so it must never meet half a file. */
void prometheus_write(const char *path, const struct health *health, const char *dll_version,
                      const char *driver_version)
{
    wchar_t *draft = path ? wide_from_utf8(text_of("%s.new", path)) : NULL;
    DWORD error = ERROR_WRITE_FAULT;

    if (draft && !_wfreopen(draft, L"wb", stdout))
        fail_system(GetLastError(), "write %s.new", path);
    print_all(health, dll_version, driver_version);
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
