/* usage: simulate COUNT [FIRST-SEED]    runs so many random histories
 *        simulate --show SEED           replays one, and prints each of its events */
#include "world.h"

#include <stdio.h>

static bool read_number(const char *text, uint64_t *number)
{
    char *end;

    *number = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && !*end;
}

int main(int count, char **words)
{
    uint64_t histories = 1, first = 1;

    world.is_verbose = count == 3 && !strcmp(words[1], "--show");
    if (count < 2 || count > 3 || (!world.is_verbose && !read_number(words[1], &histories)) ||
        (count == 3 && !read_number(words[2], &first))) {
        fputs("usage: simulate COUNT [FIRST-SEED], or simulate --show SEED\n", stderr);
        return 2;
    }
    for (uint64_t i = 0; i < histories; i++)
        history_run(first + i);
    clock_reset();
    printf("%llu histories kept every promise: %llu lookups, %llu answered, %llu of those from the "
           "cache; %llu notifications\n",
           (unsigned long long)histories, (unsigned long long)tally.lookups,
           (unsigned long long)tally.successes, (unsigned long long)tally.hits,
           (unsigned long long)tally.notifications);
    return histories >= 100 && tally.successes < tally.lookups / 2;
}
