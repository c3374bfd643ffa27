/* For each IBAT_REASON, a word for scripts and what to do about it. IbatDescribe has the cause. */
#ifndef IBATCTL_REASONS_H
#define IBATCTL_REASONS_H

#include "output/console.h"

const char *reason_name(uint32_t reason);
const char *reason_cure(uint32_t reason);
HRESULT reason_status_of(uint32_t reason);

/* For calls that give an HRESULT alone. */
uint32_t reason_of_status(HRESULT status);

/* Why an adapter is no RDMA interface, as words that follow its name. NULL for an ordinary one. */
struct not_rdma {
    const char *name, *cause, *cure;
};

const struct not_rdma *reason_not_rdma(uint32_t code);

#endif
