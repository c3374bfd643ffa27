/* What is wrong with this host, or may mislead. */
#ifndef IBATCTL_HEALTH_H
#define IBATCTL_HEALTH_H

#include "output/findings.h"
#include "system/machine.h"

enum sa_state {
    SA_NOT_ASKED,
    SA_ANSWERS,
    SA_SILENT
};

struct health {
    struct findings problems, warnings;
    enum sa_state *sa; /* for each interface of the machine */
};

/* Asks each port's subnet administrator, and no peer. */
struct health health_examine(void);

/* Exits unless a back end works, and then says all that would make one work. */
void health_require_back_end(void);

/* Adds a warning if an address of another port that is up has this one in its subnet. */
bool health_warn_of_shared_subnet(struct findings *warnings, const IBAT_INTERFACE *rdma,
                                  const IBAT_IP *source);

/* ": GID and GID" if ibat.sys has heard both claim the address, or else "". */
const char *health_rivals_text(const IBAT_INTERFACE *rdma, const IBAT_IP *ip);
void health_warn_of_contested_address(struct findings *warnings, const IBAT_INTERFACE *rdma,
                                      const IBAT_IP *ip);

#endif
