/* Echo requests that may not be fragmented, to find the largest RoCE MTU that reaches a host. */
#ifndef IBATCTL_ECHO_H
#define IBATCTL_ECHO_H

#include "output/console.h"

enum echo_outcome {
    ECHO_NOT_SENT, /* for IPv6, or this Windows cannot choose an echo's source */
    ECHO_SILENT,   /* which says nothing: Windows's firewall drops echo requests by default */
    ECHO_UNSTEADY, /* the host answered, but too seldom to judge the MTU by */
    ECHO_BLOCKED,
    ECHO_PASSED
};

struct echo {
    const IBAT_RESULT *way; /* its two ends, and on RoCE the MTU to test; NULL to send nothing */
    enum echo_outcome outcome;
    unsigned largest_mtu;    /* that got through; 0 for none */
    unsigned answered, lost; /* small echoes */
};

/* Tests all at once, in about deadline_ms if echoes are dropped. */
void echo_test(struct echo *echoes, size_t count, DWORD deadline_ms);

#endif
