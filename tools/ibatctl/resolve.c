/* resolve: one destination, or every host of a list at once. */
#include <stdlib.h>

#include "lookup.h"
#include "machine.h"

struct host {
    struct host_list *list;
    char *name;
    IBAT_PEER peer; /* zero for an unknown name */
    IBAT_RESULT result;
};

struct host_list {
    struct lookup lookup;
    struct host *hosts;
    size_t count;
    volatile LONG unfinished;
    HANDLE finished;
};

static void add_host(void *context, const struct hosts_entry *entry, unsigned line, size_t total)
{
    struct host_list *list = context;
    struct host_addresses addresses;
    struct host *host;

    (void)line;
    if (!list->hosts)
        list->hosts = reallocate(NULL, total, sizeof(*host));
    console_progress("Looking up names", list->count, total);
    names_look_up(entry->host, &addresses);
    host = &list->hosts[list->count++];
    *host = (struct host){.list = list,
                          .name = strcpy(reallocate(NULL, strlen(entry->host) + 1, 1), entry->host),
                          .peer = lookup_choose(&list->lookup, &addresses)};
}

static void CALLBACK on_resolved(void *context, const IBAT_RESULT *result)
{
    struct host *host = context;

    host->result = *result;
    if (!InterlockedDecrement(&host->list->unfinished))
        SetEvent(host->list->finished);
}

static void start_host(struct host *host)
{
    const SOCKADDR *source = lookup_source(&host->peer);
    const SOCKADDR *destination = (const SOCKADDR *)&host->peer.Destination;
    const IBAT_OPTIONS *options = &host->list->lookup.options;
    IBAT_RESULT refusal = {.Size = sizeof(refusal)};

    if (SUCCEEDED(IbatResolveAsync(source, destination, options, on_resolved, host, NULL)))
        return;
    /* This form gives the reason too. */
    IbatResolveEx(source, destination, options, &refusal);
    on_resolved(host, &refusal);
}

/* Not IbatResolveBatch, which says nothing until its last peer is done. Returns the failures. */
static size_t resolve_hosts(struct host_list *list)
{
    size_t failed = 0;

    list->unfinished = (LONG)list->count;
    list->finished = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!list->finished)
        fail_system(GetLastError(), "create an event");
    for (size_t i = 0; i < list->count; i++)
        start_host(&list->hosts[i]);
    while (WaitForSingleObject(list->finished, CONSOLE_PROGRESS_MS) == WAIT_TIMEOUT)
        console_progress("Resolving", list->count - list->unfinished, list->count);
    console_progress(NULL, 0, 0);
    for (size_t i = 0; i < list->count; i++) {
        lookup_accept_without_path(&list->hosts[i].result);
        failed += FAILED(list->hosts[i].result.Status);
    }
    return failed;
}

static void describe_host(struct record *record, const void *rows, size_t index)
{
    static const char unknown[] = "No address was found for this name.";
    const struct host *host = (const struct host *)rows + index;
    const IBAT_RESULT *result = &host->result;
    bool known = host->peer.Destination.si_family != 0;
    char sentence[IBAT_MAX_SENTENCE];

    record_text(record, "host", "HOST", host->name);
    if (console_json && known) {
        lookup_describe(record, result);
    } else if (console_json) {
        record_text(record, "error", NULL, "unknown_host");
        record_text(record, "message", NULL, unknown);
    } else {
        record_text(record, NULL, "ADDRESS", sockaddr_text(&host->peer.Destination).text);
        record_null_if(record, !known);
        record_text(record, NULL, "STATE", FAILED(result->Status) ? "FAILED" : "ok");
        record_text(record, NULL, "DGID OR CAUSE", gid_text(&result->DestinationGid).text);
        if (FAILED(result->Status))
            record_show_as(record, "%s",
                           known ? IbatDescribe(result->Status, result, sentence, sizeof(sentence))
                                 : unknown);
    }
}

static void print_hosts(const struct host_list *list, size_t failed)
{
    struct record *record;

    json_open(NULL, '{');
    record_print_table("hosts", list->hosts, list->count, describe_host);
    record = record_start();
    record_number(record, "resolved", NULL, list->count - failed);
    record_number(record, "failed", NULL, failed);
    json_fields(record);
    json_close('}');
    if (!console_json)
        console_line(stdout, "%zu of %zu resolved, %zu failed.", list->count - failed, list->count,
                     failed);
}

static int resolve_list(const struct arguments *arguments, const char *path)
{
    /* Static, since the last callback may still be returning when this function does. */
    static struct host_list list;
    size_t failed;

    if (arguments->count > 1)
        fail(EXIT_USAGE, "usage", "with --file, resolve takes a SOURCE at most");
    lookup_prepare(&list.lookup, arguments, arguments->count ? arguments->words[0] : NULL);
    machine_get();
    names_read_file(path, false, IBAT_MAX_PEERS, add_host, &list);
    if (!list.count)
        fail(EXIT_REFUSED, "bad_file", "%s names no host", path);
    failed = resolve_hosts(&list);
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
