#include "fabric.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_TALLIES = 1 << 20 /* targets past these count in the totals alone */
};

struct tally {
    struct tally *next;
    struct ip target;
    int device;
    uint64_t count;
};

uint64_t counters[COUNTERS];

const char *const counter_names[COUNTERS] = {
    "arp_requests", "solicitations",     "asked",  "frames_sent", "frames_received", "frames_lost",
    "sa_queries",   "sa_most_in_flight", "cpu_us", "crashes"};

static struct tally *tallies[BUCKETS];
static size_t tally_count;
static uint64_t cpu_us_at_reset;

static enum counter counter_for(const struct ip *target)
{
    return ip_is_v4(target) ? ARP_REQUESTS : SOLICITATIONS;
}

void counters_asked(const struct local *local, const struct ip *target)
{
    struct tally **chain = &tallies[ip_hash(target)], *tally = *chain;
    int device = stack_index(local);

    counters[ASKED]++;
    counters[counter_for(target)]++;
    while (tally && (tally->device != device || !ip_equal(&tally->target, target)))
        tally = tally->next;
    if (tally) {
        tally->count++;
    } else if (tally_count++ < MAX_TALLIES) {
        tally = allocate(sizeof(*tally));
        *tally = (struct tally){*chain, *target, device, 1};
        *chain = tally;
    }
}

static uint64_t cpu_us(void)
{
    struct timespec used;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

uint64_t counters_read(enum counter counter, const struct ip *target, const struct local *local)
{
    uint64_t sum = 0;

    if (!target)
        return counter == CPU_US ? cpu_us() - cpu_us_at_reset : counters[counter];
    if (counter != ASKED && counter != counter_for(target))
        return 0;
    for (const struct tally *tally = tallies[ip_hash(target)]; tally; tally = tally->next)
        if (ip_equal(&tally->target, target) && (!local || tally->device == stack_index(local)))
            sum += tally->count;
    return sum;
}

void counters_reset(void)
{
    for (size_t i = 0; i < BUCKETS; i++) {
        while (tallies[i]) {
            struct tally *tally = tallies[i];

            tallies[i] = tally->next;
            free(tally);
        }
    }
    tally_count = 0;
    memset(counters, 0, sizeof(counters));
    cpu_us_at_reset = cpu_us();
}
