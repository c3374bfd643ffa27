/* The step of a round that fetches paths from the driver, and ends the lookups that need none. */
#include "dll/exchange.h"

static IBAT_REASON pose(const struct round *round, struct lookup *lookup, struct exchange *exchange)
{
    IBAT_PATH_LOOKUP *question;

    if (lookup->answer.has_path)
        trace_pass(lookup, IBAT_STEP_PATH);
    if (lookup->answer.has_path || !lookup->wants_path)
        return IBAT_REASON_NONE;
    if (!(round->host->capabilities & IBAT_DRIVER_PATHS))
        return IBAT_REASON_DRIVER_VERSION;
    question = exchange_add(exchange);
    if (!question)
        return IBAT_REASON_NO_MEMORY;
    question->InterfaceId = lookup->answer.interface_id;
    question->Flags = (round->kind == ROUND_SWEEP ? 0 : IBAT_PATH_QUERY) |
                      (lookup->refresh_path ? IBAT_PATH_REFRESH : 0);
    question->Path.Record.DestinationGid = lookup->answer.destination_gid;
    lookup->excuse = IBAT_REASON_SA_SILENT;
    lookup->is_posed = true;
    return IBAT_REASON_PENDING;
}

static IBAT_REASON judge(struct lookup *lookup, const IBAT_PATH_LOOKUP *reply)
{
    lookup->refresh_path = reply->Flags & IBAT_PATH_REFRESH;
    switch (reply->State) {
    case IBAT_PATH_FOUND:
        answer_set_path(&lookup->answer, &reply->Path.Record);
        trace_pass(lookup, IBAT_STEP_PATH);
        return IBAT_REASON_NONE;
    case IBAT_PATH_NONE:
        return IBAT_REASON_NO_PATH;
    case IBAT_PATH_SA_SILENT:
        return IBAT_REASON_SA_SILENT;
    case IBAT_PATH_NO_INTERFACE:
        lookup->stage = STAGE_PLAN;
        return IBAT_REASON_PENDING;
    default:
        return IBAT_REASON_PENDING;
    }
}

void paths_find(const struct round *round)
{
    struct exchange exchange = {.round = round, .question_size = sizeof(IBAT_PATH_LOOKUP)};
    IBAT_REASON failure;

    for (size_t i = 0; i < round->count; i++) {
        struct lookup *lookup = round->batch[i];

        lookup->is_posed = false;
        if (lookup_is_pending(lookup) && lookup->stage == STAGE_PATH)
            lookup->reason = pose(round, lookup, &exchange);
    }
    failure = exchange_send(&exchange, IOCTL_IBAT_GET_PATHS);
    for (size_t i = 0, replies = 0; i < round->count; i++) {
        struct lookup *lookup = round->batch[i];

        if (lookup->is_posed)
            lookup->reason =
                failure ? failure : judge(lookup, exchange_reply(&exchange, replies++));
    }
    exchange_free(&exchange);
}
