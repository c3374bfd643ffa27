/* Problems and warnings, as the commands that examine a host report them. */
#ifndef IBATCTL_FINDINGS_H
#define IBATCTL_FINDINGS_H

#include "output/record.h"

struct finding {
    const char *kind;      /* one word, for scripts */
    const char *interface; /* or NULL */
    const char *message;
    const char *cure; /* NULL if the message has it */
};

struct findings {
    size_t count;
    struct finding *list;
};

void findings_add(struct findings *findings, struct finding finding);

/* The reason of a lookup that failed, with its sentence and its cure. */
struct finding findings_of_failure(const IBAT_RESULT *result, const char *interface);

/* Of the same kind on the same interface. */
bool findings_are_alike(const struct finding *a, const struct finding *b);

/* The first that is like this one, or NULL. */
const struct finding *findings_find(const struct findings *findings, const struct finding *like);

/* key is that of the kind. */
void findings_describe(struct record *record, const char *key, const struct finding *finding);

/* As lines, or as the array "problems" or "warnings". */
void findings_print_problems(const struct findings *findings);
void findings_print_warnings(const struct findings *findings);

#endif
