/* neighbours, paths, stats and flush: what the driver has learnt. */
#include "commands/peers.h"

#include <stdlib.h>

#include "base/address.h"
#include "commands/command.h"
#include "system/health.h"

static int compare_ids(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int compare_neighbours(const void *left, const void *right)
{
    const IBAT_NEIGHBOUR *a = left;
    const IBAT_NEIGHBOUR *b = right;
    int order = compare_ids(a->InterfaceId, b->InterfaceId);

    return order ? order : memcmp(&a->Address, &b->Address, sizeof(a->Address));
}

IBAT_NEIGHBOUR *peers_list_neighbours(size_t *count)
{
    return device_list(IOCTL_IBAT_LIST_NEIGHBOURS, sizeof(IBAT_NEIGHBOUR), compare_neighbours,
                       count);
}

const IBAT_NEIGHBOUR *peers_find_neighbour(const IBAT_NEIGHBOUR *neighbours, size_t count,
                                           uint32_t interface_id, const IBAT_IP *ip)
{
    IBAT_NEIGHBOUR wanted = {.Address = *ip, .InterfaceId = interface_id};

    return bsearch(&wanted, neighbours, count, sizeof(wanted), compare_neighbours);
}

/* Called before a table, since it may fail. */
static void prepare_listing(const char *what)
{
    health_require_back_end();
    if (!device_is_running())
        warn("only ibat.sys keeps %s for the whole machine, and it is not running", what);
}

static void describe_neighbour(struct record *record, const void *rows, size_t index)
{
    const IBAT_NEIGHBOUR *neighbour = (const IBAT_NEIGHBOUR *)rows + index;

    record_text(record, "address", "ADDRESS", ip_text(&neighbour->Address).text);
    record_text(record, "interface", "INTERFACE",
                machine_name(machine_interface(neighbour->InterfaceId)));
    record_text(record, "mac", "MAC", mac_text(neighbour->Mac).text);
    record_text(record, "gid", "GID", gid_text(&neighbour->Gid).text);
    record_null_if(record, gid_is_zero(&neighbour->Gid));
    record_number(record, "lid", "LID", swap16(neighbour->Lid));
    record_null_if(record, !neighbour->Lid);
    record_number(record, "age_ms", "HEARD", neighbour->AgeMs);
    record_show_as(record, "%u s ago", neighbour->AgeMs / 1000);
    record_text(record, "rival_gid", "RIVAL", gid_text(&neighbour->RivalGid).text);
    record_null_if(record, gid_is_zero(&neighbour->RivalGid));
}

int command_neighbours(const struct arguments *arguments)
{
    size_t count;
    IBAT_NEIGHBOUR *neighbours = peers_list_neighbours(&count);

    (void)arguments;
    prepare_listing("neighbours");
    record_print_table(NULL, neighbours, count, describe_neighbour);
    free(neighbours);
    return 0;
}

static int compare_paths(const void *left, const void *right)
{
    const IBAT_PATH_LOOKUP *a = left;
    const IBAT_PATH_LOOKUP *b = right;
    int order = compare_ids(a->InterfaceId, b->InterfaceId);

    return order ? order
                 : memcmp(&a->Path.Record.DestinationGid, &b->Path.Record.DestinationGid,
                          sizeof(IBAT_GID));
}

/* In tenths of Gb/s; 0 for a code that names no rate. */
static unsigned rate_of(const IBAT_PATH_RECORD *path)
{
    static const uint16_t rates[64] = {[2] = 25, 100, 300, 50,   200,  400,  600,  800,
                                       1200,     140, 560, 1120, 1680, 250,  1000, 2000,
                                       3000,     280, 500, 4000, 6000, 8000, 12000};

    return rates[path_value(path->Rate)];
}

void peers_describe_path(struct record *record, const IBAT_INTERFACE *rdma,
                         const IBAT_PATH_RECORD *path, bool known, bool in_table)
{
    uint32_t flow_and_hops = swap32(path->FlowAndHops);
    const struct {
        const char *key;
        const char *label;
        const char *heading;
        uint32_t value;
    } fields[] = {
        {"dlid", "dlid", "DLID", swap16(path->DestinationLid)},
        {"slid", "slid", "SLID", swap16(path->SourceLid)},
        {"flow_label", "flow label", NULL, flow_and_hops >> 8 & 0xfffff},
        {"hop_limit", "hop limit", "HOPS", flow_and_hops & 0xff},
        {"tclass", "tclass", "TCLASS", path->TrafficClass},
        {"reversible", "reversible", NULL, path->ReversibleAndCount >> 7},
        {"sl", "sl", "SL", swap16(path->QosAndSl) & 0xf},
        {"mtu", "mtu", "MTU", 128U << (path->Mtu & 0x7)},
        {"rate", "rate", "RATE", path_value(path->Rate)},
        {"packet_lifetime", "packet lifetime", "LIFETIME", path_value(path->Lifetime)},
    };

    for (size_t i = 0; i < ARRAYSIZE(fields); i++) {
        const char *label = known ? fields[i].label : NULL;

        record_number(record, fields[i].key, in_table ? fields[i].heading : label, fields[i].value);
        record_null_if(record, !known || (strcmp(fields[i].key, "rate") == 0 && !fields[i].value &&
                                          !interface_is_of_driver(rdma)));
    }
    record_tenths(record, "rate_gbps",
                  in_table                 ? "GB/S"
                  : known && rate_of(path) ? "Gb/s"
                                           : NULL,
                  rate_of(path));
    record_null_if(record, !known || !rate_of(path));
}

static void describe_path(struct record *record, const void *rows, size_t index)
{
    static const char *const states[] = {[IBAT_PATH_UNKNOWN] = "unknown",
                                         [IBAT_PATH_PENDING] = "pending",
                                         [IBAT_PATH_FOUND] = "found",
                                         [IBAT_PATH_NONE] = "no_path",
                                         [IBAT_PATH_SA_SILENT] = "sa_silent"};
    const IBAT_PATH_LOOKUP *entry = (const IBAT_PATH_LOOKUP *)rows + index;
    const IBAT_PATH_RECORD *path = &entry->Path.Record;
    bool found = entry->State == IBAT_PATH_FOUND;

    record_text(record, "interface", "INTERFACE",
                machine_name(machine_interface(entry->InterfaceId)));
    record_text(record, "dgid", "DGID", gid_text(&path->DestinationGid).text);
    record_text(record, "sgid", NULL, gid_text(&path->SourceGid).text);
    record_null_if(record, !found);
    record_text(record, "state", "STATE",
                states[entry->State < ARRAYSIZE(states) ? entry->State : IBAT_PATH_UNKNOWN]);
    record_pkey(record, "PKEY", path->PKey);
    record_null_if(record, !found);
    peers_describe_path(record, machine_interface(entry->InterfaceId), path, found, true);
    record_number(record, "age_ms", "AGE", entry->AgeMs);
    record_show_as(record, "%u s", entry->AgeMs / 1000);
    record_null_if(record, !found);
}

int command_paths(const struct arguments *arguments)
{
    size_t count;
    IBAT_PATH_LOOKUP *paths =
        device_list(IOCTL_IBAT_LIST_PATHS, sizeof(*paths), compare_paths, &count);

    (void)arguments;
    prepare_listing("paths");
    record_print_table(NULL, paths, count, describe_path);
    free(paths);
    return 0;
}

#define AT(field) offsetof(IBAT_STATISTICS, field)

const struct counter counters[] = {
    {"interfaces", "interfaces", AT(Interfaces), false},
    {"endpoints", "endpoints", AT(Endpoints), false},
    {"neighbours", "neighbours", AT(Neighbours), false},
    {"paths", "paths", AT(Paths), false},
    {"mappings", "mappings", AT(Mappings), false},
    {"pending_requests", "pending requests", AT(PendingRequests), false},
    {"sa_in_flight", "SA queries in flight", AT(SaInFlight), false},
    {"bytes", "bytes of pool", AT(Bytes), false},
    {"ioctls", "ioctls", AT(Ioctls), true},
    {"lookups", "lookups", AT(Lookups), true},
    {"changes", "changes", AT(Changes), true},
    {"solicitations", "solicitations", AT(Solicitations), true},
    {"throttled", "throttled", AT(Throttled), true},
    {"late_replies", "late replies", AT(LateReplies), true},
    {"evictions", "evictions", AT(Evictions), true},
    {"sa_queries", "SA queries", AT(SaQueries), true},
    {"sa_retries", "SA retries", AT(SaRetries), true},
    {"sa_timeouts", "SA timeouts", AT(SaTimeouts), true},
    {"sa_most_in_flight", "most SA queries at once", AT(SaMostInFlight), false},
    {0}};

IBAT_STATISTICS peers_counters(void)
{
    IBAT_STATISTICS statistics = {0};

    if (device_is_running())
        device_ask(IOCTL_IBAT_GET_STATISTICS, &statistics, sizeof(statistics));
    return statistics;
}

void peers_describe_counters(struct record *record)
{
    IBAT_STATISTICS statistics = peers_counters();

    for (const struct counter *counter = counters; counter->key; counter++) {
        record_number(record, counter->key, counter->label, counter_in(&statistics, counter));
        record_null_if(record, !device_is_running());
    }
}

int command_stats(const struct arguments *arguments)
{
    struct record *record = record_start();

    (void)arguments;
    if (!device_is_running())
        prepare_listing("counters");
    peers_describe_counters(record);
    record_print(record);
    return 0;
}

int command_flush(const struct arguments *arguments)
{
    DWORD error;

    (void)arguments;
    if (!device_is_running())
        return record_done(record_start(),
                           "Without ibat.sys there is nothing to flush: each process reads the IP "
                           "stack anew within %u ms.",
                           health_require_back_end()->topology->Settings.AgeLimitMs);
    error = device_order(IOCTL_IBAT_FLUSH);
    if (error)
        fail_system(error, "give the driver this order");
    return record_done(record_start(),
                       "Flushed the neighbours, the paths and every process's cache.");
}
