/* ibatctl.exe: installs IBAT, shows what it knows, and explains why a lookup fails. */
#include "commands/command.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

#include "system/providers.h"

#define TAKES(option) (1ULL << OPTION_##option)
#define ANY_COMMAND (TAKES(JSON) | TAKES(HELP) | TAKES(VERSION))
#define LOOKUP \
    (TAKES(TIMEOUT) | TAKES(TRIES) | TAKES(REFRESH) | TAKES(NO_PATH) | TAKES(GID_TYPE) | \
     TAKES(TRAFFIC_CLASS))
#define PORT_DETAILS \
    (TAKES(GUID) | TAKES(CA) | TAKES(PORT) | TAKES(PREFIX) | TAKES(PKEY) | TAKES(PKEY_INDEX) | \
     TAKES(LID) | TAKES(LINK) | TAKES(VLAN) | TAKES(FORCE) | TAKES(STATIC_PATHS) | TAKES(SL) | \
     TAKES(MTU) | TAKES(GID_TYPE))

static const struct {
    const char *name;
    const char *value; /* NULL for a switch */
    const char *help;
} options[OPTIONS] = {
    [OPTION_FILE] = {"file", "FILE", "take the hosts from this list"},
    [OPTION_SOURCE] = {"source", "SOURCE", "check only the rails from this local address"},
    [OPTION_TIMEOUT] = {"timeout", "MS", "give up after this long (default: see config)"},
    [OPTION_TRIES] = {"tries", "N", "ask a silent neighbour this many times"},
    [OPTION_REFRESH] = {"refresh", NULL, "ask the peer and the subnet administrator again"},
    [OPTION_NO_PATH] = {"no-path", NULL, "stop at the GIDs and the P_Key"},
    [OPTION_GID_TYPE] = {"gid-type", "v1|v2", "RoCE version (default: the adapter's, or else v2)"},
    [OPTION_TRAFFIC_CLASS] = {"tclass", "N", "RoCE traffic class (default: the port's)"},
    [OPTION_COUNT] = {"count", "N", "exit after this many changes"},
    [OPTION_ALL] = {"all", NULL, "remove every mapping, and every fabric listing"},
    [OPTION_GUID] = {"guid", "GUID", "the port's GUID or GID (default: from the fabric listing)"},
    [OPTION_FORCE] = {"force", NULL, "take that GUID although it does not give the MAC"},
    [OPTION_CA] = {"ca", "GUID", "the adapter's GUID (default: from the listing)"},
    [OPTION_PORT] = {"port", "N", "the port's number (default: from the listing)"},
    [OPTION_PREFIX] = {"prefix", "PREFIX", "the port's GID prefix (default: fe80::)"},
    [OPTION_PKEY] = {"pkey", "N", "the P_Key as the port holds it, such as 0xffff"},
    [OPTION_PKEY_INDEX] = {"pkey-index", "N", "its place in the port's table (default: unknown)"},
    [OPTION_LID] = {"lid", "N", "the port's LID (default: unknown)"},
    [OPTION_STATIC_PATHS] = {"static-paths", NULL, "the listing's LIDs are pinned: give paths"},
    [OPTION_SL] = {"sl", "N", "the service level of those paths"},
    [OPTION_MTU] = {"mtu", "N", "the MTU of RoCE or of those paths, 256 to 4096"},
    [OPTION_LINK] = {"link", "ib|roce", "the link layer (default: ib)"},
    [OPTION_VLAN] = {"vlan", "N", "RoCE: the VLAN (default: the adapter's own)"},
    [OPTION_REPLACE] = {"replace", NULL, "make the file the whole set"},
    [OPTION_MASK] = {"mask", "N", "the bytes of a GUID that make its MAC (default: 0xe7)"},
    [OPTION_PERSISTENT] = {"persistent", NULL, "has no effect, since every change is saved"},
    [OPTION_PROMETHEUS] = {"prometheus", NULL, "print metrics in Prometheus's text format"},
    [OPTION_OUTPUT] = {"output", "FILE", "replace this file with the metrics, in one step"},
    [OPTION_JSON] = {"json", NULL, "print results and errors as JSON"},
    [OPTION_HELP] = {"help", NULL, "show this; after a command, show its options"},
    [OPTION_VERSION] = {"version", NULL, "show the version"},
};

static const struct command_entry {
    const char *name;
    const char *words;
    const char *help;
    command *run;
    int least_words;
    int most_words;
    uint64_t options;
} commands[] = {
    {"status", "", "show this host's state, and what is wrong", command_status, 0, 0,
     TAKES(PROMETHEUS) | TAKES(OUTPUT)},
    {"check", "HOST... | [SOURCE] -f FILE", "ask every rail of each host, and the SA, now",
     command_check, 0, INT_MAX, (LOOKUP & ~TAKES(REFRESH)) | TAKES(FILE) | TAKES(SOURCE)},
    {"ports", "", "list RDMA ports and their interfaces", command_ports, 0, 0, 0},
    {"addresses", "", "list this host's RDMA addresses", command_addresses, 0, 0, 0},
    {"gids", "", "list the ports' GID tables", command_gids, 0, 0, 0},
    {"neighbours", "", "list the peers that have been heard", command_neighbours, 0, 0, 0},
    {"paths", "", "list the cached path records", command_paths, 0, 0, 0},
    {"stats", "", "show the driver's counters", command_stats, 0, 0, 0},
    {"resolve", "[SOURCE] DESTINATION", "find the GIDs, the P_Key and the path", command_resolve, 0,
     2, LOOKUP | TAKES(FILE)},
    {"explain", "[SOURCE] DESTINATION", "show each step of a lookup, then cause and cure",
     command_explain, 1, 2, LOOKUP},
    {"watch", "", "print changes as they happen", command_watch, 0, 0, TAKES(COUNT)},
    {"flush", "", "forget neighbours and paths", command_flush, 0, 0, 0},
    {"load", "FILE", "add \"name-or-IP GID\" lines, or a fabric listing", command_load, 1, 1,
     TAKES(PERSISTENT) | TAKES(REPLACE) | TAKES(MASK)},
    {"mappings", "", "list the static mappings", command_mappings, 0, 0, 0},
    {"listings", "", "list the ports of the fabric listings", command_listings, 0, 0, 0},
    {"unmap", "HOST... | --all", "remove static mappings", command_unmap, 0, INT_MAX,
     TAKES(ALL) | TAKES(PERSISTENT)},
    {"attach", "INTERFACE --pkey N", "declare the port of an interface that has no hooks",
     command_attach, 1, 1, PORT_DETAILS | TAKES(PERSISTENT)},
    {"detach", "INTERFACE", "withdraw that declaration", command_detach, 1, 1, TAKES(PERSISTENT)},
    {"config", "[SETTING VALUE]...", "show or set the settings", command_config, 0, INT_MAX,
     TAKES(PERSISTENT)},
    {"install", "[DRIVER]", "install or upgrade ibat.sys, and start it", command_install, 0, 1, 0},
    {"uninstall", "", "stop and remove it", command_uninstall, 0, 0, 0},
};

uint64_t option_number(const struct arguments *arguments, enum option_id option, uint64_t least,
                       uint64_t most, uint64_t otherwise)
{
    const char *text = arguments->options[option];
    uint64_t number = otherwise;

    if (text && (!number_parse(text, most, &number) || number < least))
        fail(EXIT_USAGE, "usage", "--%s takes a number from %llu to %llu, not \"%s\"",
             options[option].name, least, most, text);
    return number;
}

static void print_help_line(const char *prefix, const char *name, const char *rest,
                            const char *help)
{
    int used = printf("  %s%s %s", prefix, name, rest ? rest : "");

    printf("%*s%s\n", 36 - used, "", help);
}

static int print_help(const struct command_entry *entry)
{
    uint64_t shown = entry ? entry->options | TAKES(JSON) : ANY_COMMAND;

    puts(entry ? "Usage:" : "Usage: ibatctl COMMAND [OPTION]...\n\nCommands:");
    for (size_t i = 0; i < ARRAYSIZE(commands); i++) {
        if (!entry || entry == &commands[i])
            print_help_line("", commands[i].name, commands[i].words, commands[i].help);
    }
    puts("\nOptions:");
    for (int i = 0; i < OPTIONS; i++) {
        if (shown & 1ULL << i)
            print_help_line("--", options[i].name, options[i].value, options[i].help);
    }
    puts("\nExit codes: 0 success, 1 unresolved or refused, 2 usage, 3 no driver.");
    return 0;
}

static int print_version(void)
{
    struct record *record = record_start();

    record_text(record, "version", NULL, IBAT_VERSION);
    return record_done(record, "ibatctl %s", IBAT_VERSION);
}

static void parse(int count, char **words, struct arguments *arguments)
{
    enum {
        FIRST_ID = 256 /* clear of the letters */
    };
    struct option table[OPTIONS + 1] = {{0}};

    for (int i = 0; i < OPTIONS; i++)
        table[i] = (struct option){options[i].name, options[i].value != NULL, NULL, FIRST_ID + i};
    opterr = 0;
    for (int found; (found = getopt_long(count, words, ":f:h", table, NULL)) != -1;) {
        if (found == ':')
            fail(EXIT_USAGE, "usage", "%s needs a value", words[optind - 1]);
        if (found == '?' && optopt > 0 && optopt < FIRST_ID)
            fail(EXIT_USAGE, "usage", "unknown option -%c; see ibatctl --help", optopt);
        if (found == '?')
            fail(EXIT_USAGE, "usage", "unknown option %s; see ibatctl --help", words[optind - 1]);
        if (found < FIRST_ID)
            found = FIRST_ID + (found == 'f' ? OPTION_FILE : OPTION_HELP);
        arguments->options[found - FIRST_ID] = optarg ? optarg : "";
    }
    arguments->count = count - optind;
    arguments->words = words + optind;
}

static const struct command_entry *take_command(struct arguments *arguments)
{
    const char *name = *arguments->words++;

    arguments->count--;
    if (_stricmp(name, "neighbors") == 0)
        name = "neighbours";
    for (size_t i = 0; i < ARRAYSIZE(commands); i++) {
        if (_stricmp(name, commands[i].name) == 0)
            return &commands[i];
    }
    if (strcmp(name, "help") != 0 && strcmp(name, "/?") != 0)
        fail(EXIT_USAGE, "usage", "unknown command \"%s\"; see ibatctl --help", name);
    arguments->options[OPTION_HELP] = "";
    return NULL;
}

static int run(struct arguments *arguments)
{
    const struct command_entry *entry = arguments->count > 0 ? take_command(arguments) : NULL;

    if (arguments->options[OPTION_HELP])
        return print_help(entry);
    if (arguments->options[OPTION_VERSION])
        return print_version();
    if (!entry)
        fail(EXIT_USAGE, "usage", "no command was given; see ibatctl --help");
    for (int i = 0; i < OPTIONS; i++) {
        if (arguments->options[i] && !((entry->options | ANY_COMMAND) & 1ULL << i))
            fail(EXIT_USAGE, "usage", "%s does not take --%s", entry->name, options[i].name);
    }
    if (arguments->count < entry->least_words || arguments->count > entry->most_words)
        fail(EXIT_USAGE, "usage", "%s takes %s", entry->name,
             entry->words[0] ? entry->words : "no arguments");
    return entry->run(arguments);
}

int wmain(int count, wchar_t **wide_words);

int wmain(int count, wchar_t **wide_words)
{
    static char **words;
    struct arguments arguments = {0};
    int code;

    if (count == 4 && wcscmp(wide_words[1], L"" PROVIDERS_CHILD) == 0)
        providers_run_child(wide_words + 2);
    console_start();
    words = reallocate(NULL, (size_t)count + 1, sizeof(*words));
    for (int i = 0; i < count; i++) {
        words[i] = utf8_from_wide(wide_words[i], wcslen(wide_words[i]), NULL);
        /* Known before the rest, so that a mistake among them is reported in JSON too. */
        console_json |= strcmp(words[i], "--json") == 0;
    }
    words[count] = NULL;
    parse(count, words, &arguments);
    console_json = arguments.options[OPTION_JSON] != NULL;
    code = run(&arguments);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        console_line(stderr, "ibatctl: the output could not be written");
        return EXIT_REFUSED;
    }
    return code;
}
