#include "resolve/command.h"

#include <stdlib.h>

enum {
    DEFAULT_COUNT = 2000
};

static const char usage[] =
    "usage: ibat_resolve SOURCE DESTINATION [-n COUNT] [--threads N] [--peers N] [--compare]\n";

static const char help[] =
    "\n"
    "Resolves an IPv4 or IPv6 address to GIDs and a P_Key, and times repeated lookups.\n"
    "A SOURCE of 0.0.0.0 or :: lets the best route choose.\n"
    "\n"
    "  -n COUNT     lookups on each thread after the first (2000)\n"
    "  --threads N  threads that look up at once (1)\n"
    "  --peers N    take N consecutive addresses in turn, from DESTINATION on (1)\n"
    "  --compare    also time the 2008 call sequence (IPv4 on InfiniBand)\n"
    "\n"
    "Exit status: 0 resolved, 1 not resolved, 2 usage, 3 no driver.\n";

static _Noreturn void refuse(const char *subject, const char *problem)
{
    fprintf(stderr, "ibat_resolve: %s %s\n%s", subject, problem, usage);
    exit(EXIT_USAGE);
}

static uint64_t read_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
    char problem[64];
    uint64_t number;

    if (text && number_parse(text, most, &number) && number >= least)
        return number;
    snprintf(problem, sizeof(problem), "takes a whole number from %lu to %lu", (unsigned long)least,
             (unsigned long)most);
    refuse(option, problem);
}

static void read_address(const char *text, struct command *command)
{
    SOCKADDR_INET *address = command->source.si_family ? &command->destination : &command->source;

    if (text[0] == '-')
        refuse(text, "is not an option");
    if (address->si_family)
        refuse(text, "is one address too many");
    if (!sockaddr_parse(text, address))
        refuse(text, "is not an IPv4 or IPv6 address");
}

static _Noreturn void inform(const char *first, const char *second)
{
    printf("%s%s", first, second);
    exit(EXIT_SUCCESS);
}

struct command command_parse(int argc, char **argv)
{
    struct command command = {.count = DEFAULT_COUNT, .threads = 1, .peers = 1};

    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];

        if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "/?"))
            inform(usage, help);
        else if (!strcmp(word, "--version"))
            inform("ibat_resolve ", IBAT_VERSION "\n");
        else if (!strcmp(word, "-n"))
            command.count = read_number(word, argv[++i], 0, UINT32_MAX);
        else if (!strcmp(word, "--threads"))
            command.threads = read_number(word, argv[++i], 1, MOST_THREADS);
        else if (!strcmp(word, "--peers"))
            command.peers = read_number(word, argv[++i], 1, IBAT_MAX_PEERS);
        else if (!strcmp(word, "--compare"))
            command.compare = true;
        else
            read_address(word, &command);
    }
    if (!command.destination.si_family)
        refuse("a source and a destination", "are needed");
    if (command.compare && (command.destination.si_family != AF_INET || !command.count))
        refuse("--compare", "needs IPv4 addresses and a COUNT of 1 or more");
    return command;
}
