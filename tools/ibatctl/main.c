/* ibatctl.exe: installs IBAT, shows what it knows, and explains why a lookup fails. */
#include "commands/command.h"

#include <limits.h>

#include "system/providers.h"

#define TAKES(option) (1ULL << OPTION_##option)
#define ANY_COMMAND (TAKES(JSON) | TAKES(HELP) | TAKES(VERSION))
#define LOOKUP \
    (TAKES(TIMEOUT) | TAKES(TRIES) | TAKES(REFRESH) | TAKES(NO_PATH) | TAKES(GID_TYPE) | \
     TAKES(TCLASS))
#define PORT_DETAILS \
    (TAKES(GUID) | TAKES(CA) | TAKES(PORT) | TAKES(PREFIX) | TAKES(PKEY) | TAKES(PKEY_INDEX) | \
     TAKES(LID) | TAKES(LINK) | TAKES(VLAN) | TAKES(FORCE) | TAKES(STATIC_PATHS) | TAKES(SL) | \
     TAKES(MTU) | TAKES(GID_TYPE))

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
            print_help_line("--", option_texts[i].name, option_texts[i].value,
                            option_texts[i].help);
    }
    puts("\nExit codes: 0 success, 1 unresolved or refused, 2 usage, 3 no driver.");
    return 0;
}

static const struct command_entry *take_command(void)
{
    const char *name = *arguments.words++;

    arguments.count--;
    if (_stricmp(name, "neighbors") == 0)
        name = "neighbours";
    FOR_EACH (entry, commands, ARRAYSIZE(commands)) {
        if (_stricmp(name, entry->name) == 0)
            return entry;
    }
    if (strcmp(name, "help") != 0 && strcmp(name, "/?") != 0)
        fail_usage("unknown command \"%s\"; see ibatctl --help", name);
    OPTION(HELP) = "";
    return NULL;
}

static int run(void)
{
    const struct command_entry *entry = arguments.count > 0 ? take_command() : NULL;

    if (OPTION(HELP))
        return print_help(entry);
    if (OPTION(VERSION)) {
        record_open(NULL);
        record_text("version", NULL, IBAT_VERSION);
        return record_done("ibatctl %s", IBAT_VERSION);
    }
    if (!entry)
        fail_usage("no command was given; see ibatctl --help");
    for (int i = 0; i < OPTIONS; i++) {
        if (arguments.options[i] && !((entry->options | ANY_COMMAND) & 1ULL << i))
            fail_usage("%s does not take --%s", entry->name, option_texts[i].name);
    }
    if (arguments.count < entry->least_words || arguments.count > entry->most_words)
        fail_usage("%s takes %s", entry->name, entry->words[0] ? entry->words : "no arguments");
    return entry->run();
}

int wmain(int count, wchar_t **wide_words);

int wmain(int count, wchar_t **wide_words)
{
    static char **words;
    int code;

    if (count == 4 && wcscmp(wide_words[1], L"" PROVIDERS_CHILD) == 0)
        providers_run_child(wide_words + 2);
    console_start();
    words = reallocate(NULL, (size_t)count + 1, sizeof(*words));
    for (int i = 0; i < count; i++) {
        words[i] = utf8_from_wide(wide_words[i]);
        /* Known before the rest, so that a mistake among them is reported in JSON too. */
        console_json |= strcmp(words[i], "--json") == 0;
    }
    words[count] = NULL;
    options_parse(count, words);
    console_json = OPTION(JSON) != NULL;
    code = run();
    if (fflush(stdout) != 0 || ferror(stdout)) {
        console_line(stderr, "ibatctl: the output could not be written");
        return EXIT_REFUSED;
    }
    return code;
}
