/* check: reports on every rail of many hosts, and on each cause of failure once. */
#include <stdlib.h>

#include "system/rails.h"

enum {
    LINE_WIDTH = 96
};

/* The rails that have one finding on one interface. */
struct group {
    const struct rail *first;
    size_t count;
    const char **names;
};

struct report {
    const struct rail *rails;
    size_t rail_count, host_count, failed;
    size_t group_count;
    struct group *groups;
};

static void add_to_group(struct report *report, const struct rail *rail)
{
    struct group *group = NULL;

    for (size_t i = 0; !group && i < report->group_count; i++) {
        const struct finding *finding = &report->groups[i].first->finding;

        if (!strcmp(finding->kind, rail->finding.kind) &&
            finding->interface == rail->finding.interface)
            group = &report->groups[i];
    }
    if (!group) {
        APPEND(report->groups, report->group_count) = (struct group){.first = rail};
        group = &report->groups[report->group_count - 1];
    }
    if (!group->count || group->names[group->count - 1] != rail->host->name)
        APPEND(group->names, group->count) = rail->host->name;
}

static char *fold(const struct group *group)
{
    char *text = fold_hosts(group->names, group->count);

    if (!text)
        fail(EXIT_REFUSED, "no_memory", "out of memory");
    return text;
}

/* Moves *next past the rails of its host, and returns the first that failed, or else the first. */
static const struct rail *take_host(const struct report *report, const struct rail **next)
{
    const struct rail *worst = *next;

    for (; *next < report->rails + report->rail_count && (*next)->host == worst->host; ++*next)
        worst = !worst->error && (*next)->error ? *next : worst;
    return worst;
}

/* ---- JSON ---- */

static const struct record *describe_rail(const struct rail *rail)
{
    struct record *record = record_start();
    const IBAT_RESULT *result = rail->result;

    if (result && !rail->error) {
        lookup_describe(record, result);
    } else {
        if (result)
            lookup_describe_ends(record, result);
        record_text(record, "error", NULL, rail->error);
        if (result)
            lookup_describe_status(record, FAILED(result->Status) ? result->Status : E_FAIL);
        record_text(record, "message", NULL, rail->finding.message);
        record_text(record, "cure", NULL, rail->finding.cure);
        record_text(record, "interface", NULL, rail->finding.interface);
    }
    record_text(record, rail->error ? "cause" : "warning", NULL, rail->finding.kind);
    return record;
}

static void print_hosts_json(const struct report *report)
{
    json_open("hosts", '[');
    for (const struct rail *next = report->rails; next < report->rails + report->rail_count;) {
        const struct rail *rail = next;

        json_open(NULL, '{');
        json_text("host", rail->host->name);
        json_fields(describe_rail(take_host(report, &next)));
        json_open("rails", '[');
        for (; rail < next; rail++)
            record_print(describe_rail(rail));
        json_close(']');
        json_close('}');
    }
    json_close(']');
}

static void print_groups_json(const struct report *report, bool errors)
{
    json_open(errors ? "problems" : "warnings", '[');
    for (size_t i = 0; i < report->group_count; i++) {
        const struct group *group = &report->groups[i];
        const struct finding *finding = &group->first->finding;
        struct record *record = record_start();
        char *hosts;

        if (!group->first->error == errors)
            continue;
        record_text(record, errors ? "cause" : "warning", NULL, finding->kind);
        record_text(record, "interface", NULL, finding->interface);
        record_number(record, "count", NULL, group->count);
        record_text(record, "message", NULL, finding->message);
        record_text(record, "cure", NULL, finding->cure);
        json_open(NULL, '{');
        json_fields(record);
        json_text("hosts", hosts = fold(group));
        json_close('}');
        free(hosts);
    }
    json_close(']');
}

static void print_json(const struct report *report)
{
    struct record *record;

    json_open(NULL, '{');
    print_hosts_json(report);
    record = record_start();
    record_number(record, "resolved", NULL, report->host_count - report->failed);
    record_number(record, "failed", NULL, report->failed);
    json_fields(record);
    print_groups_json(report, true);
    print_groups_json(report, false);
    json_close('}');
}

/* ---- Text ---- */

/* Breaks the lines after commas. */
static void print_hosts(const char *hosts)
{
    for (const char *label = "Hosts:"; *hosts; label = "") {
        size_t length = 0;

        while (hosts[length] && (length < LINE_WIDTH - 20 || hosts[length - 1] != ','))
            length++;
        console_line(stdout, "  %-6s %.*s", label, (int)length, hosts);
        hosts += length;
    }
}

static void print_group(const struct group *group)
{
    const struct finding *finding = &group->first->finding;
    char *hosts = fold(group);

    console_line(stdout, "%s %s: %zu host%s%s%s", group->first->error ? "FAILED" : "Warning",
                 finding->kind, group->count, plural(group->count),
                 finding->interface ? " on " : "", finding->interface ? finding->interface : "");
    print_hosts(hosts);
    console_line(stdout, "  %-6s %s", group->count > 1 ? "First:" : "Cause:", finding->message);
    if (finding->cure)
        console_line(stdout, "  Cure:  %s", finding->cure);
    putchar('\n');
    free(hosts);
}

static void print_text(const struct report *report)
{
    size_t rails = 0;

    for (size_t i = 0; i < report->group_count; i++)
        print_group(&report->groups[i]);
    for (size_t i = 0; i < report->rail_count; i++)
        rails += report->rails[i].result != NULL;
    console_line(stdout, "%zu of %zu passed, %zu failed. Checked %zu rail%s.",
                 report->host_count - report->failed, report->host_count, report->failed, rails,
                 plural(rails));
}

int command_check(const struct arguments *arguments)
{
    const char *path = arguments->options[OPTION_FILE];
    const char *source = arguments->options[OPTION_SOURCE];
    struct report report = {0};
    struct lookup lookup;
    struct hosts hosts;

    if (path ? arguments->count > !source : !arguments->count)
        fail(EXIT_USAGE, "usage", "check takes HOST..., or [SOURCE] --file FILE");
    lookup_prepare(&lookup, arguments, path && arguments->count ? arguments->words[0] : source);
    health_require_back_end();
    hosts = path ? names_read_list(path) : names_read_words(arguments->words, arguments->count);
    report.host_count = hosts.count;
    report.rails = rails_check(&lookup, &hosts, &report.rail_count);
    for (const struct rail *next = report.rails; next < report.rails + report.rail_count;)
        report.failed += take_host(&report, &next)->error != NULL;
    for (size_t i = 0; i < report.rail_count; i++) {
        if (report.rails[i].finding.kind)
            add_to_group(&report, &report.rails[i]);
    }
    (console_json ? print_json : print_text)(&report);
    return report.failed ? EXIT_REFUSED : 0;
}
