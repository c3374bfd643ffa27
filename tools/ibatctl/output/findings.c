#include "output/findings.h"

#include "base/reasons.h"

#define ROW(name, word, status, step, sentence, cure) [IBAT_REASON_##name] = {word, cure, status},

static const struct reason reasons[] = {REASONS(ROW)};

static const struct finding not_rdma[] = {
    [IBAT_NOT_RDMA_DISABLED] = {"rdma_disabled", NULL, "has RDMA switched off",
                                "As an administrator, run Enable-NetAdapterRdma for it."},
    [IBAT_NOT_RDMA_IWARP] = {"iwarp", NULL, "uses iWARP, which has no GIDs",
                             "If it can do RoCE, set its NetworkDirect Technology to RoCEv2."},
    [IBAT_NOT_RDMA_UNDECLARED] = {"no_technology", NULL,
                                  "has RDMA, but its driver does not say of which kind",
                                  "If it is RoCE, run ibatctl attach INTERFACE --link roce."},
    [IBAT_NOT_RDMA_UNATTACHED] = {"unattached", NULL, "is InfiniBand, and has yet to be attached",
                                  "Run ibatctl load with the output of ibnetdiscover, and ibatctl "
                                  "attach INTERFACE --pkey N."},
};

/* A later ibat.dll may know more reasons. */
const struct reason *reason_of(uint32_t code)
{
    return &reasons[code < ARRAYSIZE(reasons) ? code : IBAT_REASON_SYSTEM];
}

uint32_t reason_with_status(HRESULT status)
{
    for (uint32_t code = 0; code < ARRAYSIZE(reasons); code++) {
        if (reasons[code].status == status)
            return code;
    }
    return IBAT_REASON_SYSTEM;
}

const struct finding *finding_of_not_rdma(uint32_t code)
{
    return code && code < ARRAYSIZE(not_rdma) ? &not_rdma[code] : NULL;
}

struct finding finding_of_failure(const IBAT_RESULT *result, const char *interface)
{
    const struct reason *reason = reason_of(result->Reason);
    char sentence[IBAT_MAX_SENTENCE];

    IbatDescribe(result->Status, result, sentence, sizeof(sentence));
    return (struct finding){reason->word, interface, text_of("%s", sentence), reason->cure};
}

bool findings_are_alike(const struct finding *a, const struct finding *b)
{
    return strcmp(a->kind, b->kind) == 0 && a->interface == b->interface;
}

size_t findings_count_alike(const struct findings *findings, const struct finding *like)
{
    size_t count = 0;

    FOR_EACH (finding, findings->list, findings->count)
        count += findings_are_alike(finding, like);
    return count;
}

void findings_add(struct findings *findings, const char *kind, const char *interface,
                  const char *message, const char *cure)
{
    APPEND(findings->list, findings->count) = (struct finding){kind, interface, message, cure};
}

void finding_describe(const char *key, const struct finding *finding)
{
    record_text(key, NULL, finding->kind);
    record_text("interface", NULL, finding->interface);
    record_text("message", NULL, finding->message);
    record_text("cure", NULL, finding->cure);
}

void findings_print(const struct findings *findings, bool are_problems)
{
    record_open_array(are_problems ? "problems" : "warnings");
    FOR_EACH (finding, findings->list, findings->count) {
        record_open(NULL);
        finding_describe(are_problems ? "error" : "warning", finding);
        record_close();
        if (!console_json)
            console_line(stdout, "%s: %s", are_problems ? "Problem" : "Warning", finding->message);
        if (!console_json && finding->cure)
            console_line(stdout, "  Cure: %s", finding->cure);
    }
    record_close();
}
