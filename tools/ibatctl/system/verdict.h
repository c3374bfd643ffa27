/* What the things learnt of a rail prove, and why it fails if it does. */
#ifndef IBATCTL_VERDICT_H
#define IBATCTL_VERDICT_H

#include "output/findings.h"
#include "system/rails.h"

enum claim {
    CLAIM_PEER, /* the host itself answered */
    CLAIM_GID,
    CLAIM_PATH, /* the SA gave one, now */
    CLAIM_MTU,
    CLAIMS
};

enum proof {
    NOT_APPLICABLE, /* as the SA's path on RoCE, and all on a rail that failed */
    UNPROVED,
    PROVED
};

struct verdict {
    const struct rail *rail;
    const char *error; /* NULL if the rail has passed */
    enum proof proofs[CLAIMS];
    struct findings findings; /* the error's cause, or else why a claim is unproved */
};

struct verdict verdict_on(const struct rail *rail);

#endif
