/* One pass over some lookups, which takes each as far as it can go without waiting. They share one
 * view of the host and one read of the neighbour table, and go to the driver in batches. No
 * neighbour is asked here; see ask.h. */
#ifndef DLL_ROUND_H
#define DLL_ROUND_H

#include "dll/host.h"
#include "dll/neighbours.h"

enum round_kind {
    ROUND_SHARED,
    ROUND_LONE, /* for one peer, whose neighbour entry may be read by itself */
    ROUND_SWEEP /* renews expired answers, so it must not make the SA be asked either */
};

struct round {
    enum round_kind kind;
    uint64_t started;
    uint64_t position; /* in the journal */
    IBAT_REASON failure;
    struct host *host;
    struct neighbours neighbours;
    size_t count;
    struct lookup *batch[IBAT_MAX_BATCH];
};

void round_begin(struct round *round, enum round_kind kind);
/* The lookup must be pending. It is worked on by the time of the next flush, or the end. */
void round_add(struct round *round, struct lookup *lookup);
void round_flush(struct round *round);
void round_end(struct round *round);

#endif
