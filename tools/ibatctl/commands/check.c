/* check: reports on every rail of many hosts, and on each cause of failure once. */
#include "commands/command.h"
#include "system/rails.h"

enum {
    HOSTS_WIDTH = 76 /* of a line, after which it breaks at the next comma */
};

static const struct {
    const char *key, *noun;
} claims[CLAIMS] = {{"peer", "peer"}, {"gid", "GID"}, {"path", "SA's path"}, {"mtu", "MTU"}};

/* The hosts that have one kind of finding on one interface. */
static struct group {
    const struct finding *first;
    bool is_failure;
    size_t count;
    const char **names;
} * groups;
static size_t group_count;

static struct rail *rails;
static size_t rail_count, proof_counts[CLAIMS][PROVED + 1];

static void add_to_group(const struct rail *rail, const struct finding *finding)
{
    struct group *group;
    size_t at = 0;

    while (at < group_count && !findings_are_alike(groups[at].first, finding))
        at++;
    if (at == group_count)
        APPEND(groups, group_count) = (struct group){.first = finding, .is_failure = rail->error};
    group = &groups[at];
    if (!group->count || group->names[group->count - 1] != rail->host->name)
        APPEND(group->names, group->count) = rail->host->name;
}

/* Returns how many hosts have failed. */
static size_t judge_rails(void)
{
    const struct host *last_failed = NULL;
    size_t failed = 0;

    FOR_EACH (rail, rails, rail_count) {
        rail_judge(rail);
        FOR_EACH (finding, rail->findings.list, rail->findings.count)
            add_to_group(rail, finding);
        for (enum claim claim = 0; claim < CLAIMS; claim++)
            proof_counts[claim][rail->proofs[claim]]++;
        failed += rail->error && rail->host != last_failed;
        last_failed = rail->error ? rail->host : last_failed;
    }
    return failed;
}

/* ---- The hosts, which only JSON has ---- */

static void describe_rail(const struct rail *rail)
{
    static const char *const truths[] = {[UNPROVED] = "false", [PROVED] = "true"};
    const IBAT_RESULT *result = &rail->query.result;

    if (rail->error) {
        finding_describe("cause", rail->findings.list);
        record_text("error", NULL, rail->error);
    } else {
        answer_describe(result);
        record_text("warning", NULL, rail->findings.count ? rail->findings.list->kind : NULL);
    }
    if (rail->error && rail->host->count) {
        answer_describe_ends(result);
        record_text("hresult", NULL,
                    text_of("0x%08lX", FAILED(result->Status) ? result->Status : E_FAIL));
    }
    if (rail->echo.outcome == ECHO_BLOCKED) {
        record_number("mtu", NULL, result->Mtu);
        record_nonzero("largest_mtu", NULL, rail->echo.largest_mtu);
    }
    record_open("proved");
    for (enum claim claim = 0; claim < CLAIMS; claim++)
        record_literal(claims[claim].key, NULL, truths[rail->proofs[claim]]);
    record_close();
}

/* A host has the fields of its first rail that failed, or else of its first. */
static void print_hosts(void)
{
    record_open_array("hosts");
    for (const struct rail *rail = rails, *end = rails + rail_count; rail < end;) {
        const struct rail *worst = rail;

        record_open(NULL);
        record_text("host", NULL, rail->host->name);
        record_open_array("rails");
        for (; rail < end && rail->host == worst->host; rail++) {
            worst = !worst->error && rail->error ? rail : worst;
            record_open(NULL);
            describe_rail(rail);
            record_close();
        }
        record_close();
        describe_rail(worst);
        record_close();
    }
    record_close();
}

/* ---- The causes, and the summary ---- */

static void print_group_text(const struct group *group, const char *hosts)
{
    const struct finding *finding = group->first;

    console_line(stdout, "%s %s: %zu host%s%s%s", group->is_failure ? "FAILED" : "Warning",
                 finding->kind, group->count, plural(group->count),
                 finding->interface ? " on " : "", finding->interface ? finding->interface : "");
    for (const char *label = "Hosts:"; *hosts; label = "") {
        size_t length = 0;

        while (hosts[length] && (length < HOSTS_WIDTH || hosts[length - 1] != ','))
            length++;
        console_line(stdout, "  %-6s %.*s", label, (int)length, hosts);
        hosts += length;
    }
    console_line(stdout, "  %-6s %s", group->count > 1 ? "First:" : "Cause:", finding->message);
    if (finding->cure)
        console_line(stdout, "  Cure:  %s", finding->cure);
    putchar('\n');
}

static void print_groups(bool failures)
{
    record_open_array(failures ? "problems" : "warnings");
    FOR_EACH (group, groups, group_count) {
        const char *hosts;

        if (group->is_failure != failures)
            continue;
        hosts = fold_hosts(group->names, group->count);
        if (!hosts)
            refuse("no_memory", "out of memory");
        record_open(NULL);
        finding_describe(failures ? "cause" : "warning", group->first);
        record_number("count", NULL, group->count);
        record_text("hosts", NULL, hosts);
        record_close();
        if (!console_json)
            print_group_text(group, hosts);
    }
    record_close();
}

/* The claims that hold on every rail that passed, or else those that do not; or nothing. */
static const char *sum_up(enum proof proof)
{
    const char *text = "";

    for (enum claim claim = 0; claim < CLAIMS; claim++) {
        size_t unproved = proof_counts[claim][UNPROVED];

        if (proof == PROVED ? unproved || !proof_counts[claim][PROVED] : !unproved)
            continue;
        text = text_of("%s%s%s%s", text, *text ? ", " : "", claims[claim].noun,
                       unproved ? text_of(" on %zu rail%s", unproved, plural(unproved)) : "");
    }
    return *text ? text_of(" %s: %s.", proof == PROVED ? "Proved" : "Unproved", text) : "";
}

static void print_summary(size_t hosts, size_t failed)
{
    size_t checked = 0;

    record_number("resolved", NULL, hosts - failed);
    record_number("failed", NULL, failed);
    record_open("unproved");
    for (enum claim claim = 0; claim < CLAIMS; claim++)
        record_number(claims[claim].key, NULL, proof_counts[claim][UNPROVED]);
    record_close();
    FOR_EACH (rail, rails, rail_count)
        checked += rail->host->count != 0;
    if (!console_json)
        console_line(stdout, "%zu of %zu passed, %zu failed. Checked %zu rail%s.%s%s",
                     hosts - failed, hosts, failed, checked, plural(checked), sum_up(PROVED),
                     sum_up(UNPROVED));
}

int command_check(void)
{
    const char *path = OPTION(FILE), *source = OPTION(SOURCE);
    struct lookup lookup;
    struct hosts hosts;
    size_t failed;

    if (path ? arguments.count > !source : !arguments.count)
        fail_usage("check takes HOST..., or [SOURCE] --file FILE");
    lookup = resolve_prepare(path && arguments.count ? arguments.words[0] : source);
    health_require_back_end();
    hosts = path ? names_read_list(path) : names_read_words(arguments.words, arguments.count);
    rails = rails_check(&lookup, &hosts, &rail_count);
    failed = judge_rails();
    record_open(NULL);
    if (console_json)
        print_hosts();
    print_groups(false);
    print_groups(true); /* last, where a long report ends */
    print_summary(hosts.count, failed);
    record_close();
    return failed ? EXIT_REFUSED : 0;
}
