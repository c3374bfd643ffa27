/* resolve: one destination, or every host of a list at once. */
#include "commands/command.h"

enum {
    MOST_TRIES = 100
};

struct lookup resolve_prepare(const char *source)
{
    IBAT_OPTIONS options = {
        .Size = sizeof(options),
        .Flags = (OPTION(NO_PATH) ? 0 : IBAT_WANT_PATH) | (OPTION(REFRESH) ? IBAT_REFRESH : 0) |
                 (OPTION(TCLASS) ? IBAT_SET_TRAFFIC_CLASS : 0),
        .TimeoutMs = (UINT32)option_number(OPTION_TIMEOUT, 1, IBAT_MAX_DEADLINE_MS, 0),
        .Tries = (UINT32)option_number(OPTION_TRIES, 1, MOST_TRIES, 0),
        .GidType = option_gid_type(IBAT_GID_ANY),
        .TrafficClass = (UINT8)option_number(OPTION_TCLASS, 0, UINT8_MAX, 0)};

    return (struct lookup){options, source ? names_require(source) : (struct host){0}};
}

IBAT_RESULT resolve_one(IBAT_TRACE *trace)
{
    struct lookup lookup = resolve_prepare(arguments.count == 2 ? arguments.words[0] : NULL);
    struct host destination = names_require(arguments.words[arguments.count - 1]);
    struct query query = {.peer = lookup_choose(&lookup, &destination)};

    lookup.options.Trace = trace;
    lookup_run(&query, &lookup.options);
    if (query.result.Status != IBAT_E_NOT_RDMA && query.result.Status != IBAT_E_NO_ROUTE)
        health_require_back_end();
    return query.result;
}

static void describe_host(const struct host *host, const struct query *query)
{
    const IBAT_RESULT *result = &query->result;

    record_text("host", "HOST", host->name);
    if (console_json && host->count) {
        answer_describe(result);
        return;
    }
    record_text("error", NULL, "unknown_host");
    record_text("message", NULL, UNKNOWN_NAME);
    record_text(NULL, "ADDRESS", host->count ? sockaddr_text(&query->peer.Destination).text : NULL);
    record_text(NULL, "STATE", FAILED(result->Status) ? "FAILED" : "ok");
    record_text(NULL, "DGID OR CAUSE", gid_text(&result->DestinationGid).text);
    if (FAILED(result->Status))
        record_show_as("%s", host->count ? finding_of_failure(result, NULL).message : UNKNOWN_NAME);
}

static int resolve_list(const char *path)
{
    struct lookup lookup = resolve_prepare(arguments.count ? arguments.words[0] : NULL);
    static struct query *queries;
    struct hosts hosts;
    size_t failed = 0;

    health_require_back_end();
    hosts = names_read_list(path);
    queries = reallocate(NULL, hosts.count, sizeof(*queries));
    for (size_t i = 0; i < hosts.count; i++) {
        queries[i] = (struct query){lookup_choose(&lookup, &hosts.list[i]), {.Status = E_FAIL}};
        lookup_add(&queries[i]);
    }
    lookup_run_all(&lookup.options, false);
    record_open(NULL);
    record_open_array("hosts");
    for (size_t i = 0; i < hosts.count; i++) {
        failed += FAILED(queries[i].result.Status);
        record_open(NULL);
        describe_host(&hosts.list[i], &queries[i]);
        record_close();
    }
    record_close();
    record_number("resolved", NULL, hosts.count - failed);
    record_number("failed", NULL, failed);
    record_close();
    if (!console_json)
        console_line(stdout, "%zu of %zu resolved, %zu failed.", hosts.count - failed, hosts.count,
                     failed);
    return failed ? EXIT_REFUSED : 0;
}

int command_resolve(void)
{
    IBAT_RESULT result;

    if (OPTION(FILE) ? arguments.count > 1 : !arguments.count)
        fail_usage("resolve takes [SOURCE] DESTINATION, or [SOURCE] --file FILE");
    if (OPTION(FILE))
        return resolve_list(OPTION(FILE));
    result = resolve_one(NULL);
    if (console_json || SUCCEEDED(result.Status)) {
        record_open(NULL);
        answer_describe(&result);
        record_close();
    } else {
        struct finding failure = lookup_failure(&result);

        console_line(stderr, "ibatctl: %s (0x%08lX)", failure.message, result.Status);
        console_line(stderr, "%s", failure.cure);
    }
    return FAILED(result.Status) ? EXIT_REFUSED : 0;
}
