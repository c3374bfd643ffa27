/* status: this host on one screen. */
#include "commands/command.h"
#include "system/device.h"
#include "system/network_direct.h"
#include "system/saved.h"

/* Unlike GetVersionEx, it does not pose as an earlier Windows. */
LONG WINAPI RtlGetVersion(RTL_OSVERSIONINFOW *version);

static struct health health;
static const char *dll_version, *driver_version; /* NULL if unknown */

static const char *version_of_file(const wchar_t *path)
{
    DWORD size = GetFileVersionInfoSizeW(path, NULL);
    void *block = reallocate(NULL, size, 1);
    VS_FIXEDFILEINFO *info;
    UINT length;

    if (!size || !GetFileVersionInfoW(path, 0, size, block) ||
        !VerQueryValueW(block, L"\\", (void **)&info, &length) || length < sizeof(*info))
        return NULL;
    return text_of("%d.%d.%d", HIWORD(info->dwFileVersionMS), LOWORD(info->dwFileVersionMS),
                   HIWORD(info->dwFileVersionLS));
}

static const char *driver_state(void)
{
    if (device_is_running())
        return "running";
    return device_is_installed() ? "stopped" : "not installed";
}

static const char *age_text(uint32_t seconds)
{
    if (seconds < 2 * 3600)
        return text_of("%u minute%s", seconds / 60, plural(seconds / 60));
    return seconds < 2 * 86400 ? text_of("%u hours", seconds / 3600)
                               : text_of("%u days", seconds / 86400);
}

static void print_listings(const struct saved_data *saved)
{
    const struct listed_port *end = saved->listed + saved->listed_count;

    record_open_array("listings");
    for (const struct listed_port *first = saved->listed, *next = first; first < end;
         first = next) {
        uint32_t now = saved_now(), age = now - min(first->loaded_at, now);

        while (next < end && next->listing == first->listing)
            next++;
        record_open(NULL);
        record_number("listing", NULL, first->listing);
        record_number("ports", NULL, next - first);
        record_number_if(first->loaded_at, "age_seconds", NULL, age);
        record_close();
        if (!console_json)
            console_line(stdout, "Listing %u: %td port%s, loaded %s", first->listing, next - first,
                         plural(next - first),
                         first->loaded_at ? text_of("%s ago", age_text(age))
                                          : "by an earlier release");
    }
    record_close();
}

/* The table is briefer than the JSON. */
static void describe_port(const IBAT_INTERFACE *rdma)
{
    static const char *const sa_words[] = {[SA_ANSWERS] = "answers", [SA_SILENT] = "silent"};
    const char *role = machine_has_gids(rdma) ? "active" : "standby";
    size_t count;
    const IBAT_LOCAL_ADDRESS *first = machine_first_address(rdma, &count);

    if (console_json) {
        ports_describe(rdma);
    } else {
        record_text(NULL, "INTERFACE", machine_name(rdma));
        record_text(NULL, "STATE", rdma->State.Up ? "up" : "DOWN");
        record_text(NULL, "BACK-END", back_end_name(rdma));
        record_text(NULL, "LINK", link_layer_name(rdma->Identity.LinkLayer));
        record_guid(NULL, "GUID", rdma->Identity.PortGuid);
        record_pkey("PKEY", rdma->State.PKey);
    }
    record_text("bond", "BOND", machine_is_bond_leg(rdma) ? role : NULL);
    record_text("sa", "SA", sa_words[health.sa[rdma - machine_get()->interfaces]]);
    record_number("capabilities", NULL, rdma->Identity.Capabilities);
    record_text(NULL, "ADDRESS", first ? ip_text(&first->Ip).text : NULL);
    if (first && count > 1)
        record_show_as("%s and %zu more", ip_text(&first->Ip).text, count - 1);
}

static void print_heading(const struct saved_data *saved)
{
    console_line(stdout, "ibatctl %s, ibat.dll %s, ibat.sys %s%s", IBAT_VERSION,
                 dll_version ? dll_version : "-",
                 driver_version ? text_of("%s ", driver_version) : "", driver_state());
    if (saved->port_count || saved->mapping_count || saved->listed_count)
        console_line(stdout, "Saved: %zu attached interface%s, %zu mapping%s, %zu listed port%s",
                     saved->port_count, plural(saved->port_count), saved->mapping_count,
                     plural(saved->mapping_count), saved->listed_count,
                     plural(saved->listed_count));
}

static void print_heading_json(const struct saved_data *saved)
{
    RTL_OSVERSIONINFOW windows = {.dwOSVersionInfoSize = sizeof(windows)};
    wchar_t name[MAX_COMPUTERNAME_LENGTH + 1];
    DWORD length = ARRAYSIZE(name);

    RtlGetVersion(&windows);
    record_flag("healthy", NULL, !health.problems.count);
    record_text("host", NULL, GetComputerNameW(name, &length) ? utf8_from_wide(name) : NULL);
    record_text("time", NULL, time_text().text);
    record_text("driver", NULL, driver_state());
    record_open("versions");
    record_text("ibatctl", NULL, IBAT_VERSION);
    record_text("ibat_dll", NULL, dll_version);
    record_text("ibat_sys", NULL, driver_version);
    record_text("windows", NULL,
                text_of("%lu.%lu.%lu", windows.dwMajorVersion, windows.dwMinorVersion,
                        windows.dwBuildNumber));
    record_nonzero("device", NULL, device_info()->NewestVersion);
    record_close();
    record_open("saved");
    record_number("attached", NULL, saved->port_count);
    record_number("mappings", NULL, saved->mapping_count);
    record_number("listed", NULL, saved->listed_count);
    record_close();
}

/* What a support case needs, and a screen has no room for. */
static void print_details_json(const struct saved_data *saved)
{
    record_open_array("addresses");
    FOR_EACH_ADDRESS (address) {
        record_open(NULL);
        ports_describe_address(address);
        network_direct_describe(machine_interface(address->InterfaceId), &address->Ip);
        record_close();
    }
    record_close();
    ports_print_gids("gids");
    record_open_array("adapters");
    FOR_EACH_ADAPTER (adapter) {
        record_open(NULL);
        record_text("interface", NULL, adapter->name);
        record_number("interface_index", NULL, adapter->index);
        record_text("guid", NULL, adapter->guid);
        record_text("mac", NULL, mac_text(adapter->mac).text);
        key_values_print(adapter);
        record_close();
    }
    record_close();
    record_open("settings");
    config_describe(device_is_running() ? device_info()->Settings : saved->settings);
    record_close();
    record_open("counters");
    peers_describe_counters();
    record_close();
}

static void print(const struct saved_data *saved)
{
    record_open(NULL);
    (console_json ? print_heading_json : print_heading)(saved);
    print_listings(saved);
    if (machine_get()->topology->InterfaceCount)
        record_blank_line();
    record_open_array("ports");
    FOR_EACH_INTERFACE (rdma) {
        record_open(NULL);
        describe_port(rdma);
        record_close();
    }
    record_close();
    record_blank_line();
    network_direct_print_providers(NULL);
    findings_print(&health.problems, true);
    findings_print(&health.warnings, false);
    if (console_json)
        print_details_json(saved);
    else if (!health.problems.count)
        console_line(stdout, "Nothing is wrong%s.",
                     health.warnings.count ? " with IBAT itself" : "");
    record_close();
}

int command_status(void)
{
    wchar_t dll[MAX_PATH + 1] = L"";

    if (OPTION(PROMETHEUS) ? console_json : OPTION(OUTPUT) != NULL)
        fail_usage("status takes --json, or --prometheus [--output FILE]");
    GetModuleFileNameW(GetModuleHandleW(L"ibat.dll"), dll, MAX_PATH);
    dll_version = version_of_file(dll);
    driver_version = version_of_file(system_file(DRIVER_FILE));
    health = health_examine();
    if (OPTION(PROMETHEUS))
        prometheus_write(OPTION(OUTPUT), &health, dll_version, driver_version);
    else
        print(saved_peek());
    return health.problems.count ? EXIT_REFUSED : 0;
}
