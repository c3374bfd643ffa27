#include "output/reasons.h"

#include "base/reasons.h"

#define ROW(name, word, status, step, sentence, cure) [IBAT_REASON_##name] = {word, cure, status},

static const struct reason {
    const char *name;
    const char *cure;
    HRESULT status;
} reasons[] = {REASONS(ROW)};

static const struct not_rdma not_rdma[] = {
    [IBAT_NOT_RDMA_DISABLED] = {"rdma_disabled", "has RDMA switched off",
                                "As an administrator, run Enable-NetAdapterRdma for it."},
    [IBAT_NOT_RDMA_IWARP] = {"iwarp", "uses iWARP, which has no GIDs",
                             "If it can do RoCE, set its NetworkDirect Technology to RoCEv2."},
    [IBAT_NOT_RDMA_UNDECLARED] = {"no_technology",
                                  "has RDMA, but its driver does not say of which kind",
                                  "If it is RoCE, run ibatctl attach INTERFACE --link roce."},
    [IBAT_NOT_RDMA_UNATTACHED] = {"unattached", "is InfiniBand, and has yet to be attached",
                                  "Run ibatctl load with the output of ibnetdiscover, and ibatctl "
                                  "attach INTERFACE --pkey N."},
};

/* A later ibat.dll may know more reasons. */
static const struct reason *find(uint32_t reason)
{
    return &reasons[reason < ARRAYSIZE(reasons) ? reason : IBAT_REASON_SYSTEM];
}

const char *reason_name(uint32_t reason)
{
    return find(reason)->name;
}

const char *reason_cure(uint32_t reason)
{
    return find(reason)->cure;
}

HRESULT reason_status_of(uint32_t reason)
{
    return find(reason)->status;
}

uint32_t reason_of_status(HRESULT status)
{
    for (uint32_t reason = 0; reason < ARRAYSIZE(reasons); reason++) {
        if (reasons[reason].status == status)
            return reason;
    }
    return IBAT_REASON_SYSTEM;
}

const struct not_rdma *reason_not_rdma(uint32_t code)
{
    return code && code < ARRAYSIZE(not_rdma) ? &not_rdma[code] : NULL;
}
