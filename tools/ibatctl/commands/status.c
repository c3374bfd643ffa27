/* status: this host on one screen. */
#include <stdlib.h>

#include "commands/command.h"
#include "commands/config.h"
#include "commands/peers.h"
#include "commands/ports.h"
#include "output/prometheus.h"
#include "system/key_values.h"
#include "system/network_direct.h"
#include "system/saved.h"
#include "commands/service.h"

/* Unlike GetVersionEx, it does not pose as an earlier Windows. */
LONG WINAPI RtlGetVersion(RTL_OSVERSIONINFOW *version);

/* From its version resource. NULL if that cannot be read. */
static char *version_of_file(const wchar_t *path)
{
    DWORD size = GetFileVersionInfoSizeW(path, NULL);
    void *block = reallocate(NULL, size, 1);
    VS_FIXEDFILEINFO *info;
    char *version = NULL;
    UINT length;

    if (size && GetFileVersionInfoW(path, 0, size, block) &&
        VerQueryValueW(block, L"\\", (void **)&info, &length) && length >= sizeof(*info))
        version = text_of("%d.%d.%d", HIWORD(info->dwFileVersionMS), LOWORD(info->dwFileVersionMS),
                          HIWORD(info->dwFileVersionLS));
    free(block);
    return version;
}

static struct versions read_versions(void)
{
    wchar_t library[MAX_PATH + 1] = L"";
    RTL_OSVERSIONINFOW windows = {.dwOSVersionInfoSize = sizeof(windows)};

    RtlGetVersion(&windows);
    GetModuleFileNameW(GetModuleHandleW(L"ibat.dll"), library, MAX_PATH);
    return (struct versions){version_of_file(library), version_of_file(system_file(DRIVER_FILE)),
                             text_of("%lu.%lu.%lu", windows.dwMajorVersion, windows.dwMinorVersion,
                                     windows.dwBuildNumber)};
}

static const char *driver_state(void)
{
    if (device_is_running())
        return "running";
    return service_is_installed() ? "stopped" : "not installed";
}

static const char *bond_role(const IBAT_INTERFACE *rdma)
{
    if (!machine_is_bond_leg(rdma))
        return NULL;
    return machine_has_gids(rdma) ? "active" : "standby";
}

static const char *sa_text(enum sa_state state)
{
    return state == SA_NOT_ASKED ? NULL : state == SA_ANSWERS ? "answers" : "silent";
}

static const char *age_text(uint32_t seconds)
{
    if (seconds < 2 * 3600)
        return text_of("%u minute%s", seconds / 60, plural(seconds / 60));
    return seconds < 2 * 86400 ? text_of("%u hours", seconds / 3600)
                               : text_of("%u days", seconds / 86400);
}

static void print_listings(void)
{
    size_t count;
    struct saved_listing *listings = saved_listings(&count);

    json_open("listings", '[');
    for (const struct saved_listing *each = listings; each < listings + count; each++) {
        uint32_t now = saved_now(), age = now - min(each->loaded_at, now);
        struct record *record = record_start();

        record_number(record, "listing", NULL, each->number);
        record_number(record, "ports", NULL, each->port_count);
        record_number(record, "age_seconds", NULL, age);
        record_null_if(record, !each->loaded_at);
        json_object(NULL, record);
        if (!console_json)
            console_line(stdout, "Listing %u: %zu port%s, loaded %s", each->number,
                         each->port_count, plural(each->port_count),
                         each->loaded_at ? text_of("%s ago", age_text(age))
                                         : "by an earlier release");
    }
    json_close(']');
    free(listings);
}

/* ---- JSON ---- */

static void describe_port_fully(struct record *record, const void *health, size_t index)
{
    const IBAT_INTERFACE *rdma = &machine_get()->interfaces[index];

    ports_describe(record, rdma, 0);
    record_text(record, "bond", NULL, bond_role(rdma));
    record_text(record, "sa", NULL, sa_text(((const struct health *)health)->sa[index]));
    record_number(record, "capabilities", NULL, rdma->Identity.Capabilities);
}

static void describe_address(struct record *record, const void *rows, size_t index)
{
    const IBAT_LOCAL_ADDRESS *address = (const IBAT_LOCAL_ADDRESS *)rows + index;

    ports_describe_address(record, rows, index);
    network_direct_describe(record, machine_interface(address->InterfaceId), &address->Ip);
}

static void print_adapters_json(void)
{
    const struct machine *machine = machine_get();

    json_open("adapters", '[');
    for (size_t i = 0; i < machine->adapter_count; i++) {
        const struct adapter *adapter = &machine->adapters[i];
        struct record *record = record_start();

        record_text(record, "interface", NULL, adapter->name);
        record_number(record, "interface_index", NULL, adapter->index);
        record_text(record, "guid", NULL, adapter->guid);
        record_text(record, "mac", NULL, mac_text(adapter->mac).text);
        json_open(NULL, '{');
        json_fields(record);
        key_values_print(adapter);
        json_close('}');
    }
    json_close(']');
}

static void print_host_json(const struct health *health, const struct versions *versions)
{
    struct record *record = record_start();
    wchar_t name[MAX_COMPUTERNAME_LENGTH + 1];
    DWORD length = ARRAYSIZE(name);

    record_flag(record, "healthy", NULL, !health->problems.count);
    record_text(record, "host", NULL,
                GetComputerNameW(name, &length) ? utf8_from_wide(name, length, NULL) : NULL);
    record_text(record, "time", NULL, time_text().text);
    record_text(record, "driver", NULL, driver_state());
    json_fields(record);
    record = record_start();
    record_text(record, "ibatctl", NULL, IBAT_VERSION);
    record_text(record, "ibat_dll", NULL, versions->library);
    record_text(record, "ibat_sys", NULL, versions->driver);
    record_text(record, "windows", NULL, versions->windows);
    record_number(record, "device", NULL, device_info()->NewestVersion);
    record_null_if(record, !device_is_running());
    json_object("versions", record);
}

static void print_json(const struct health *health, const struct versions *versions)
{
    const struct machine *machine = machine_get();
    const struct saved_data *saved = saved_peek();
    struct record *record;

    json_open(NULL, '{');
    print_host_json(health, versions);
    findings_print_problems(&health->problems);
    findings_print_warnings(&health->warnings);
    record_print_table("ports", health, machine->topology->InterfaceCount, describe_port_fully);
    record_print_table("addresses", machine->addresses, machine->topology->AddressCount,
                       describe_address);
    network_direct_print_providers(NULL);
    record_print_table("gids", machine->gids, machine->topology->GidCount, ports_describe_gid);
    print_adapters_json();
    print_listings();
    config_describe(record = record_start());
    json_object("settings", record);
    record = record_start();
    record_number(record, "attached", NULL, saved->port_count);
    record_number(record, "mappings", NULL, saved->mapping_count);
    record_number(record, "listed", NULL, saved->listed_count);
    json_object("saved", record);
    peers_describe_counters(record = record_start());
    json_object("counters", record);
    json_close('}');
}

/* ---- Text ---- */

static void describe_port_briefly(struct record *record, const void *health, size_t index)
{
    const struct machine *machine = machine_get();
    const IBAT_INTERFACE *rdma = &machine->interfaces[index];
    const IBAT_LOCAL_ADDRESS *first = NULL;
    size_t count = 0;

    for (size_t i = 0; i < machine->topology->AddressCount; i++) {
        if (machine->addresses[i].InterfaceId == rdma->Id && !count++)
            first = &machine->addresses[i];
    }
    record_text(record, NULL, "INTERFACE", machine_name(rdma));
    record_text(record, NULL, "STATE", rdma->State.Up ? "up" : "DOWN");
    record_text(record, NULL, "BACK-END", back_end_name(rdma));
    record_text(record, NULL, "LINK", link_layer_name(rdma->Identity.LinkLayer));
    record_guid(record, NULL, "GUID", rdma->Identity.PortGuid);
    record_pkey(record, "PKEY", rdma->State.PKey);
    record_text(record, NULL, "BOND", bond_role(rdma));
    record_text(record, NULL, "SA", sa_text(((const struct health *)health)->sa[index]));
    record_text(record, NULL, "ADDRESS", first ? ip_text(&first->Ip).text : NULL);
    if (count > 1)
        record_show_as(record, "%s and %zu more", ip_text(&first->Ip).text, count - 1);
}

static void print_text(const struct health *health, const struct versions *versions)
{
    const struct saved_data *saved = saved_peek();
    size_t count = machine_get()->topology->InterfaceCount;

    console_line(stdout, "ibatctl %s, ibat.dll %s, ibat.sys %s%s%s", IBAT_VERSION,
                 versions->library ? versions->library : "-",
                 versions->driver ? versions->driver : "", versions->driver ? " " : "",
                 driver_state());
    if (saved->port_count || saved->mapping_count || saved->listed_count)
        console_line(stdout, "Saved: %zu attached interface%s, %zu mapping%s, %zu listed port%s",
                     saved->port_count, plural(saved->port_count), saved->mapping_count,
                     plural(saved->mapping_count), saved->listed_count,
                     plural(saved->listed_count));
    print_listings();
    if (count) {
        putchar('\n');
        record_print_table(NULL, health, count, describe_port_briefly);
    }
    putchar('\n');
    network_direct_print_providers(NULL);
    findings_print_problems(&health->problems);
    findings_print_warnings(&health->warnings);
    if (!health->problems.count)
        console_line(stdout, "Nothing is wrong%s.",
                     health->warnings.count ? " with IBAT itself" : "");
}

int command_status(const struct arguments *arguments)
{
    const char *const *options = arguments->options;
    struct versions versions = read_versions();
    struct health health;

    if (options[OPTION_PROMETHEUS] ? console_json : options[OPTION_OUTPUT] != NULL)
        fail(EXIT_USAGE, "usage", "status takes --json, or --prometheus [--output FILE]");
    health = health_examine();
    if (options[OPTION_PROMETHEUS])
        prometheus_write(options[OPTION_OUTPUT], &health, &versions);
    else
        (console_json ? print_json : print_text)(&health, &versions);
    return health.problems.count ? EXIT_REFUSED : 0;
}
