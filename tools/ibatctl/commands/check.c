/* check: reports on every rail of many hosts, and on each cause of failure once. */
#include <stdlib.h>

#include "system/health.h"
#include "system/verdict.h"

enum {
    LINE_WIDTH = 96
};

static const struct {
    const char *key, *noun;
} claims[CLAIMS] = {{"peer", "peer"}, {"gid", "GID"}, {"path", "SA's path"}, {"mtu", "MTU"}};

/* The hosts that have one kind of finding on one interface. */
struct group {
    const struct finding *first;
    bool is_failure;
    size_t count;
    const char **names;
};

struct report {
    struct verdict *verdicts, *end; /* one for each rail */
    size_t host_count, failed;
    size_t proofs[CLAIMS][PROVED + 1]; /* how many rails have each */
    size_t group_count;
    struct group *groups;
};

static void add_to_group(struct report *report, const struct verdict *verdict,
                         const struct finding *finding)
{
    const char *name = verdict->rail->host->name;
    struct group *group;
    size_t at = 0;

    while (at < report->group_count && !findings_are_alike(report->groups[at].first, finding))
        at++;
    if (at == report->group_count)
        APPEND(report->groups, report->group_count) =
            (struct group){.first = finding, .is_failure = verdict->error};
    group = &report->groups[at];
    if (!group->count || group->names[group->count - 1] != name)
        APPEND(group->names, group->count) = name;
}

static char *fold(const struct group *group)
{
    char *text = fold_hosts(group->names, group->count);

    if (!text)
        fail(EXIT_REFUSED, "no_memory", "out of memory");
    return text;
}

/* Moves *next past the rails of its host, and returns the first that failed, or else the first. */
static const struct verdict *take_host(const struct report *report, const struct verdict **next)
{
    const struct verdict *worst = *next;

    for (; *next < report->end && (*next)->rail->host == worst->rail->host; ++*next)
        worst = !worst->error && (*next)->error ? *next : worst;
    return worst;
}

static struct report make_report(const struct lookup *lookup, const struct hosts *hosts)
{
    size_t count;
    const struct rail *rails = rails_check(lookup, hosts, &count);
    struct report report = {.verdicts = reallocate(NULL, count, sizeof(struct verdict)),
                            .host_count = hosts->count};

    report.end = report.verdicts + count;
    for (struct verdict *verdict = report.verdicts; verdict < report.end; verdict++) {
        *verdict = verdict_on(rails++);
        for (size_t i = 0; i < verdict->findings.count; i++)
            add_to_group(&report, verdict, &verdict->findings.list[i]);
        for (enum claim claim = 0; claim < CLAIMS; claim++)
            report.proofs[claim][verdict->proofs[claim]]++;
    }
    for (const struct verdict *next = report.verdicts; next < report.end;)
        report.failed += take_host(&report, &next)->error != NULL;
    return report;
}

/* ---- JSON ---- */

static void print_rail_fields(const struct verdict *verdict)
{
    const struct rail *rail = verdict->rail;
    const struct finding *finding = verdict->findings.list;
    struct record *record = record_start();

    if (!verdict->error) {
        lookup_describe(record, rail->result);
    } else {
        findings_describe(record, "cause", finding);
        record_text(record, "error", NULL, verdict->error);
    }
    if (verdict->error && rail->host->count) {
        lookup_describe_ends(record, rail->result);
        lookup_describe_status(record,
                               FAILED(rail->result->Status) ? rail->result->Status : E_FAIL);
    }
    if (rail->echo->outcome == ECHO_BLOCKED) {
        record_number(record, "mtu", NULL, rail->result->Mtu);
        record_number(record, "largest_mtu", NULL, rail->echo->largest_mtu);
        record_null_if(record, !rail->echo->largest_mtu);
    }
    if (!verdict->error)
        record_text(record, "warning", NULL, finding ? finding->kind : NULL);
    json_fields(record);
    record = record_start();
    for (enum claim claim = 0; claim < CLAIMS; claim++) {
        record_flag(record, claims[claim].key, NULL, verdict->proofs[claim] == PROVED);
        record_null_if(record, verdict->proofs[claim] == NOT_APPLICABLE);
    }
    json_object("proved", record);
}

static void print_hosts_json(const struct report *report)
{
    json_open("hosts", '[');
    for (const struct verdict *next = report->verdicts; next < report->end;) {
        const struct verdict *verdict = next;

        json_open(NULL, '{');
        json_text("host", verdict->rail->host->name);
        print_rail_fields(take_host(report, &next));
        json_open("rails", '[');
        for (; verdict < next; verdict++) {
            json_open(NULL, '{');
            print_rail_fields(verdict);
            json_close('}');
        }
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
        struct record *record = record_start();
        char *hosts;

        if (group->is_failure != errors)
            continue;
        findings_describe(record, errors ? "cause" : "warning", group->first);
        record_number(record, "count", NULL, group->count);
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
    record = record_start();
    for (enum claim claim = 0; claim < CLAIMS; claim++)
        record_number(record, claims[claim].key, NULL, report->proofs[claim][UNPROVED]);
    json_object("unproved", record);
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
    const struct finding *finding = group->first;
    char *hosts = fold(group);

    console_line(stdout, "%s %s: %zu host%s%s%s", group->is_failure ? "FAILED" : "Warning",
                 finding->kind, group->count, plural(group->count),
                 finding->interface ? " on " : "", finding->interface ? finding->interface : "");
    print_hosts(hosts);
    console_line(stdout, "  %-6s %s", group->count > 1 ? "First:" : "Cause:", finding->message);
    if (finding->cure)
        console_line(stdout, "  Cure:  %s", finding->cure);
    putchar('\n');
    free(hosts);
}

/* The claims that hold on every rail that passed, or else those that do not; or nothing. */
static const char *sum_up(const struct report *report, enum proof proof)
{
    const char *text = "";

    for (enum claim claim = 0; claim < CLAIMS; claim++) {
        size_t unproved = report->proofs[claim][UNPROVED];

        if (proof == PROVED ? unproved || !report->proofs[claim][PROVED] : !unproved)
            continue;
        text = text_of("%s%s%s%s", text, *text ? ", " : "", claims[claim].noun,
                       unproved ? text_of(" on %zu rail%s", unproved, plural(unproved)) : "");
    }
    return *text ? text_of(" %s: %s.", proof == PROVED ? "Proved" : "Unproved", text) : "";
}

static void print_text(const struct report *report)
{
    size_t rails = 0;

    /* The failures come last, where a long report ends. */
    for (int failures = 0; failures <= 1; failures++) {
        for (size_t i = 0; i < report->group_count; i++) {
            if (report->groups[i].is_failure == failures)
                print_group(&report->groups[i]);
        }
    }
    for (const struct verdict *verdict = report->verdicts; verdict < report->end; verdict++)
        rails += verdict->rail->host->count != 0;
    console_line(stdout, "%zu of %zu passed, %zu failed. Checked %zu rail%s.%s%s",
                 report->host_count - report->failed, report->host_count, report->failed, rails,
                 plural(rails), sum_up(report, PROVED), sum_up(report, UNPROVED));
}

int command_check(const struct arguments *arguments)
{
    const char *path = arguments->options[OPTION_FILE];
    const char *source = arguments->options[OPTION_SOURCE];
    struct report report;
    struct lookup lookup;
    struct hosts hosts;

    if (path ? arguments->count > !source : !arguments->count)
        fail(EXIT_USAGE, "usage", "check takes HOST..., or [SOURCE] --file FILE");
    lookup_prepare(&lookup, arguments, path && arguments->count ? arguments->words[0] : source);
    health_require_back_end();
    hosts = path ? names_read_list(path) : names_read_words(arguments->words, arguments->count);
    report = make_report(&lookup, &hosts);
    (console_json ? print_json : print_text)(&report);
    return report.failed ? EXIT_REFUSED : 0;
}
