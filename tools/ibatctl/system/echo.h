/* Echo requests that may not be fragmented, to find the largest RoCE MTU that reaches a host. */
#ifndef IBATCTL_ECHO_H
#define IBATCTL_ECHO_H

#include "output/console.h"

enum echo_outcome {
    ECHO_NOT_SENT, /* for IPv6, or where Windows cannot choose an echo's source */
    ECHO_SILENT,   /* which says nothing: Windows's firewall drops echo requests by default */
    ECHO_UNSTEADY, /* the host answered, but too seldom to judge the MTU by */
    ECHO_BLOCKED,
    ECHO_PASSED
};

struct echo {
    const IBAT_RESULT *way; /* its two ends, and on RoCE the MTU to test */
    enum echo_outcome outcome;
    unsigned largest_mtu;    /* that got through; 0 for none */
    unsigned answered, lost; /* small echoes */
};

/* The second tests at once all that the first has added, in about deadline_ms if echoes are
 * dropped. IPv6 is left out: Windows documents the flag that forbids fragments for IPv4 alone, and
 * a sender that has learnt of a narrow path fragments its echoes, which then prove nothing. */
void echo_add(struct echo *echo, const IBAT_RESULT *way);
void echo_run_all(DWORD deadline_ms);

#endif
