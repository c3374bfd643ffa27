/* resolve: one destination, or every host of a list at once. */
#include "system/batch.h"
#include "system/health.h"
#include "system/lookup.h"

struct host_list {
    struct hosts hosts;
    struct query *queries;
};

static void describe_host(struct record *record, const void *rows, size_t index)
{
    const struct host_list *list = rows;
    const struct query *query = &list->queries[index];
    const IBAT_RESULT *result = &query->result;
    bool known = list->hosts.list[index].count;
    char sentence[IBAT_MAX_SENTENCE];

    record_text(record, "host", "HOST", list->hosts.list[index].name);
    if (console_json && known) {
        lookup_describe(record, result);
    } else if (console_json) {
        record_text(record, "error", NULL, "unknown_host");
        record_text(record, "message", NULL, UNKNOWN_NAME);
    } else {
        record_text(record, NULL, "ADDRESS", sockaddr_text(&query->peer.Destination).text);
        record_null_if(record, !known);
        record_text(record, NULL, "STATE", FAILED(result->Status) ? "FAILED" : "ok");
        record_text(record, NULL, "DGID OR CAUSE", gid_text(&result->DestinationGid).text);
        if (FAILED(result->Status))
            record_show_as(record, "%s",
                           known ? IbatDescribe(result->Status, result, sentence, sizeof(sentence))
                                 : UNKNOWN_NAME);
    }
}

static void print_hosts(const struct host_list *list, size_t failed)
{
    size_t count = list->hosts.count;
    struct record *record;

    json_open(NULL, '{');
    record_print_table("hosts", list, count, describe_host);
    record = record_start();
    record_number(record, "resolved", NULL, count - failed);
    record_number(record, "failed", NULL, failed);
    json_fields(record);
    json_close('}');
    if (!console_json)
        console_line(stdout, "%zu of %zu resolved, %zu failed.", count - failed, count, failed);
}

static int resolve_list(const struct arguments *arguments, const char *path)
{
    struct host_list list;
    struct lookup lookup;
    size_t failed = 0;

    if (arguments->count > 1)
        fail(EXIT_USAGE, "usage", "with --file, resolve takes a SOURCE at most");
    lookup_prepare(&lookup, arguments, arguments->count ? arguments->words[0] : NULL);
    health_require_back_end();
    list.hosts = names_read_list(path);
    list.queries = reallocate(NULL, list.hosts.count, sizeof(*list.queries));
    for (size_t i = 0; i < list.hosts.count; i++)
        list.queries[i] = (struct query){.peer = lookup_choose(&lookup, &list.hosts.list[i]),
                                         .is_due = list.hosts.list[i].count,
                                         .result.Status = E_FAIL};
    batch_resolve(list.queries, list.hosts.count, &lookup.options, false);
    for (size_t i = 0; i < list.hosts.count; i++)
        failed += FAILED(list.queries[i].result.Status);
    print_hosts(&list, failed);
    return failed ? EXIT_REFUSED : 0;
}

int command_resolve(const struct arguments *arguments)
{
    struct record *record = record_start();
    char sentence[IBAT_MAX_SENTENCE];
    IBAT_RESULT result;

    if (arguments->options[OPTION_FILE])
        return resolve_list(arguments, arguments->options[OPTION_FILE]);
    if (!arguments->count)
        fail(EXIT_USAGE, "usage", "resolve takes [SOURCE] DESTINATION, or [SOURCE] --file FILE");
    lookup_run(arguments, NULL, &result);
    lookup_describe(record, &result);
    if (console_json || SUCCEEDED(result.Status)) {
        record_print(record);
    } else {
        console_line(stderr, "ibatctl: %s (0x%08lX)",
                     IbatDescribe(result.Status, &result, sentence, sizeof(sentence)),
                     (unsigned long)result.Status);
        console_line(stderr, "%s", reason_cure(result.Reason));
    }
    return FAILED(result.Status) ? EXIT_REFUSED : 0;
}
