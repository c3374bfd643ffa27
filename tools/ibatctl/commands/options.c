#include "commands/options.h"

#include <getopt.h>

#define OPTION_TEXT(id, name, value, help) {name, value, help},

enum {
    FIRST_ID = 256 /* for getopt_long, clear of the letters */
};

const struct option_text option_texts[OPTIONS] = {ALL_OPTIONS(OPTION_TEXT)};
struct arguments arguments;

void options_parse(int count, char **words)
{
    struct option table[OPTIONS + 1] = {{0}};

    for (int i = 0; i < OPTIONS; i++)
        table[i] =
            (struct option){option_texts[i].name, !!option_texts[i].value, NULL, FIRST_ID + i};
    opterr = 0;
    for (int found; (found = getopt_long(count, words, ":f:h", table, NULL)) != -1;) {
        if (found == ':')
            fail_usage("%s needs a value", words[optind - 1]);
        if (found == '?' && optopt > 0 && optopt < FIRST_ID)
            fail_usage("unknown option -%c; see ibatctl --help", optopt);
        if (found == '?')
            fail_usage("unknown option %s; see ibatctl --help", words[optind - 1]);
        if (found < FIRST_ID)
            found = FIRST_ID + (found == 'f' ? OPTION_FILE : OPTION_HELP);
        arguments.options[found - FIRST_ID] = optarg ? optarg : "";
    }
    arguments.count = count - optind;
    arguments.words = words + optind;
}

uint64_t option_number(enum option_id option, uint64_t least, uint64_t most, uint64_t otherwise)
{
    const char *text = arguments.options[option];
    uint64_t number = otherwise;

    if (text && (!number_parse(text, most, &number) || number < least))
        fail_usage("--%s takes a number from %llu to %llu, not \"%s\"", option_texts[option].name,
                   least, most, text);
    return number;
}

uint8_t option_gid_type(uint8_t otherwise)
{
    if (!OPTION(GID_TYPE))
        return otherwise;
    if (_stricmp(OPTION(GID_TYPE), "v1") == 0)
        return IBAT_GID_ROCE_V1;
    if (_stricmp(OPTION(GID_TYPE), "v2") == 0)
        return IBAT_GID_ROCE_V2;
    fail_usage("--gid-type takes v1 or v2, not \"%s\"", OPTION(GID_TYPE));
}
