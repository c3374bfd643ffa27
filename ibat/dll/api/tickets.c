/* The calls that answer through a callback. */
#include "dll/api/arguments.h"

static void deliver(const struct lookup *lookup, const IBAT_OPTIONS_QOS *options,
                    IBAT_COMPLETION completion, void *context)
{
    IBAT_RESULT result;

    result_of_lookup(lookup, options, sizeof(result), &result);
    completion(context, &result);
}

HRESULT WINAPI IbatResolveAsync(const struct sockaddr *source, const struct sockaddr *destination,
                                const IBAT_OPTIONS *options, IBAT_COMPLETION completion,
                                void *context, IBAT_TICKET *ticket)
{
    struct lookup lookup;
    IBAT_OPTIONS_QOS valid;
    struct key key;
    IBAT_REASON reason = key_read(null_if_unspecified(source), destination, &key);

    if (!completion)
        return E_POINTER;
    if (options_read(options, EVERY_FLAG & ~IBAT_NO_WAIT, &valid) || valid.Options.Trace)
        return E_INVALIDARG;
    if (reason)
        return reason_status(reason);
    options_apply(&valid.Options, &key);
    lookup_init(&lookup, &key, valid.Options.Flags);
    return reason_status(async_start(&lookup, &valid, deliver, completion, context, ticket));
}

HRESULT WINAPI IbatCancel(IBAT_TICKET ticket)
{
    return async_cancel(ticket) ? S_OK : S_FALSE;
}

HRESULT WINAPI IbatWait(IBAT_TICKET ticket, DWORD timeoutMs)
{
    return reason_status(async_wait(ticket, timeoutMs));
}

HRESULT WINAPI IbatSubscribe(IBAT_NOTIFICATION notification, void *context, IBAT_TICKET *ticket)
{
    if (!notification || !ticket)
        return E_POINTER;
    return reason_status(
        subscription_start((struct subscriber){notification, NULL, context}, ticket));
}

HRESULT WINAPI IbatSubscribeEx(IBAT_NOTIFICATION_EX notification, void *context,
                               IBAT_TICKET *ticket)
{
    if (!notification || !ticket)
        return E_POINTER;
    return reason_status(
        subscription_start((struct subscriber){NULL, notification, context}, ticket));
}

HRESULT WINAPI IbatUnsubscribe(IBAT_TICKET ticket)
{
    return subscription_end(ticket) ? S_OK : S_FALSE;
}
