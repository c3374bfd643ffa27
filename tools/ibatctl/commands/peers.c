/* neighbours, paths, stats and flush: what the driver has learnt. */
#include "commands/command.h"
#include "system/device.h"

#define AT(field) offsetof(IBAT_STATISTICS, field)

static const struct counter {
    const char *key, *label;
    size_t offset;
    bool only_rises;
} counters[] = {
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
};

static void warn_without_driver(const char *what)
{
    health_require_back_end();
    if (!device_is_running())
        warn("only ibat.sys keeps %s for the whole machine, and it is not running", what);
}

int command_neighbours(void)
{
    size_t count;
    const IBAT_NEIGHBOUR *neighbours = device_neighbours(&count);

    warn_without_driver("neighbours");
    record_open_array(NULL);
    FOR_EACH (each, neighbours, count) {
        record_open(NULL);
        record_text("address", "ADDRESS", ip_text(&each->Address).text);
        record_text("interface", "INTERFACE", machine_name(machine_interface(each->InterfaceId)));
        record_text("mac", "MAC", mac_text(each->Mac).text);
        record_gid("gid", "GID", &each->Gid);
        record_nonzero("lid", "LID", swap16(each->Lid));
        record_number("age_ms", "HEARD", each->AgeMs);
        record_show_as("%u s ago", each->AgeMs / 1000);
        record_gid("rival_gid", "RIVAL", &each->RivalGid);
        record_close();
    }
    record_close();
    return 0;
}

int command_paths(void)
{
    static const char *const states[] = {[IBAT_PATH_UNKNOWN] = "unknown",
                                         [IBAT_PATH_PENDING] = "pending",
                                         [IBAT_PATH_FOUND] = "found",
                                         [IBAT_PATH_NONE] = "no_path",
                                         [IBAT_PATH_SA_SILENT] = "sa_silent"};
    size_t count;
    const IBAT_PATH_LOOKUP *paths = device_paths(&count);

    warn_without_driver("paths");
    record_open_array(NULL);
    FOR_EACH (each, paths, count) {
        const IBAT_PATH_RECORD *path = &each->Path.Record;
        bool found = each->State == IBAT_PATH_FOUND;

        record_open(NULL);
        record_text("interface", "INTERFACE", machine_name(machine_interface(each->InterfaceId)));
        record_gid("dgid", "DGID", &path->DestinationGid);
        record_text("sgid", NULL, found ? gid_text(&path->SourceGid).text : NULL);
        record_text("state", "STATE",
                    states[each->State < ARRAYSIZE(states) ? each->State : IBAT_PATH_UNKNOWN]);
        record_pkey("PKEY", found ? path->PKey : 0);
        answer_describe_path(machine_interface(each->InterfaceId), path, found, true);
        record_number_if(found, "age_ms", "AGE", each->AgeMs);
        record_show_as("%u s", each->AgeMs / 1000);
        record_close();
    }
    record_close();
    return 0;
}

static uint64_t value_of(const struct counter *counter)
{
    return *(const uint64_t *)((const char *)device_statistics() + counter->offset);
}

void peers_describe_counters(void)
{
    FOR_EACH (counter, counters, ARRAYSIZE(counters))
        record_number_if(device_is_running(), counter->key, counter->label, value_of(counter));
}

void peers_print_metrics(void (*print)(const char *, const char *, const char *, uint64_t))
{
    FOR_EACH (counter, counters, ARRAYSIZE(counters))
        print(text_of("driver_%s%s", counter->key, counter->only_rises ? "_total" : ""),
              counter->only_rises ? "counter" : "gauge", counter->label, value_of(counter));
}

int command_stats(void)
{
    if (!device_is_running())
        warn_without_driver("counters");
    device_statistics(); /* which may fail, and so comes before any output */
    record_open(NULL);
    peers_describe_counters();
    record_close();
    return 0;
}

int command_flush(void)
{
    DWORD error = device_is_running() ? device_order(IOCTL_IBAT_FLUSH) : NO_ERROR;

    if (error)
        fail_system(error, "give the driver this order");
    if (!device_is_running())
        health_require_back_end();
    record_open(NULL);
    if (device_is_running())
        return record_done("Flushed the neighbours, the paths and every process's cache.");
    return record_done("Without ibat.sys there is nothing to flush: each process reads the IP "
                       "stack anew within %u ms.",
                       machine_get()->topology->Settings.AgeLimitMs);
}
