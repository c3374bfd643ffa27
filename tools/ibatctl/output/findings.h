/* Problems and warnings, each with a word for scripts, its cause and its cure. */
#ifndef IBATCTL_FINDINGS_H
#define IBATCTL_FINDINGS_H

#include "output/record.h"

struct finding {
    const char *kind;
    const char *interface; /* or NULL */
    const char *message;
    const char *cure; /* NULL if there is none, or the message has it */
};

struct findings {
    size_t count;
    struct finding *list;
};

/* What base/reasons.h has for an IBAT_REASON. IbatDescribe gives its sentence. */
struct reason {
    const char *word, *cure;
    HRESULT status;
};

const struct reason *reason_of(uint32_t code);
uint32_t reason_with_status(HRESULT status); /* for calls that give an HRESULT alone */

/* Why an adapter is no RDMA interface. The message is to follow the adapter's name. */
const struct finding *finding_of_not_rdma(uint32_t code); /* NULL for an ordinary adapter */

struct finding finding_of_failure(const IBAT_RESULT *result, const char *interface);

/* Of the same kind on the same interface. */
bool findings_are_alike(const struct finding *a, const struct finding *b);
size_t findings_count_alike(const struct findings *findings, const struct finding *like);

void findings_add(struct findings *findings, const char *kind, const char *interface,
                  const char *message, const char *cure);

/* key is that of the kind. */
void finding_describe(const char *key, const struct finding *finding);

/* As lines, or as the array "problems" or "warnings". */
void findings_print(const struct findings *findings, bool are_problems);

#endif
