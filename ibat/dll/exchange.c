#include "dll/exchange.h"
#include "dll/device.h"

static void *question_at(const struct exchange *exchange, size_t position)
{
    return (uint8_t *)(exchange->array + 1) + position * exchange->question_size;
}

void *exchange_add(struct exchange *exchange)
{
    if (!exchange->array)
        exchange->array =
            calloc(1, sizeof(IBAT_ARRAY) + exchange->round->count * exchange->question_size);
    return exchange->array ? question_at(exchange, exchange->count++) : NULL;
}

IBAT_REASON exchange_send(struct exchange *exchange, DWORD code)
{
    const struct host *host = exchange->round->host;
    IBAT_REASON reason;

    if (!exchange->array)
        return IBAT_REASON_NONE;
    exchange->array->Count = (UINT32)exchange->count;
    reason = device_exchange(code, exchange->array, exchange->question_size);
    if (!reason && exchange->array->TopologyGeneration != host->topology->Generation)
        host_outdate(host);
    return reason;
}

const void *exchange_reply(const struct exchange *exchange, size_t position)
{
    return question_at(exchange, position);
}

void exchange_free(struct exchange *exchange)
{
    free(exchange->array);
}
