#include "output/findings.h"

#include "output/reasons.h"

void findings_add(struct findings *findings, struct finding finding)
{
    APPEND(findings->list, findings->count) = finding;
}

struct finding findings_of_failure(const IBAT_RESULT *result, const char *interface)
{
    char sentence[IBAT_MAX_SENTENCE];

    IbatDescribe(result->Status, result, sentence, sizeof(sentence));
    return (struct finding){reason_name(result->Reason), interface, text_of("%s", sentence),
                            reason_cure(result->Reason)};
}

bool findings_are_alike(const struct finding *a, const struct finding *b)
{
    return strcmp(a->kind, b->kind) == 0 && a->interface == b->interface;
}

const struct finding *findings_find(const struct findings *findings, const struct finding *like)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (findings_are_alike(&findings->list[i], like))
            return &findings->list[i];
    }
    return NULL;
}

void findings_describe(struct record *record, const char *key, const struct finding *finding)
{
    record_text(record, key, NULL, finding->kind);
    record_text(record, "interface", NULL, finding->interface);
    record_text(record, "message", NULL, finding->message);
    record_text(record, "cure", NULL, finding->cure);
}

static void print(const struct findings *findings, const char *array, const char *key,
                  const char *label)
{
    json_open(array, '[');
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->list[i];
        struct record *record = record_start();

        findings_describe(record, key, finding);
        json_object(NULL, record);
        if (!console_json)
            console_line(stdout, "%s: %s", label, finding->message);
        if (!console_json && finding->cure)
            console_line(stdout, "  Cure: %s", finding->cure);
    }
    json_close(']');
}

void findings_print_problems(const struct findings *findings)
{
    print(findings, "problems", "error", "Problem");
}

void findings_print_warnings(const struct findings *findings)
{
    print(findings, "warnings", "warning", "Warning");
}
