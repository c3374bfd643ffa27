/* Making lookups and checking their results. */
#include "scenario.h"

enum {
    MAX_CALLS = 256
};

static struct call calls[MAX_CALLS];
static size_t call_count;

IN6_ADDR gid(const char *text)
{
    IN6_ADDR value;

    assert_int_equal(inet_pton(AF_INET6, text, &value), 1);
    return value;
}

UINT64 guid(UINT64 host_order)
{
    return _byteswap_uint64(host_order);
}

/* A deadline that this machine was too slow for is doubled. */
IBAT_RESULT lookup_through(__typeof__(IbatResolveEx) *resolve_ex, const char *source,
                           const char *destination, const IBAT_OPTIONS *options)
{
    IBAT_RESULT result = {.Size = sizeof(result)};
    IBAT_OPTIONS longer;

    for (DWORD since = GetTickCount();;) {
        HRESULT status = resolve_ex(source ? SOCKADDR_OF(source) : NULL, SOCKADDR_OF(destination),
                                    options, &result);

        assert_status(result.Status, status);
        if (status != IBAT_E_BUSY)
            return result;
        assert_in_range(GetTickCount() - since, 0, WATCHDOG_MS);
        if (options && options->Size == sizeof(longer) && options->TimeoutMs < WATCHDOG_MS) {
            longer = *options;
            longer.TimeoutMs *= 2;
            options = &longer;
        }
    }
}

IBAT_RESULT lookup(const char *source, const char *destination, const IBAT_OPTIONS *options)
{
    return lookup_through(IbatResolveEx, source, destination, options);
}

IBAT_RESULT resolve(const char *source, const char *destination)
{
    return lookup(source, destination, NULL);
}

static void CALLBACK complete(void *context, const IBAT_RESULT *result)
{
    struct call *call = context;

    call->result = *result;
    call->thread_id = GetCurrentThreadId();
    call->completions++;
}

static struct call *next_call(void)
{
    assert_in_range(call_count, 0, MAX_CALLS - 1);
    return memset(&calls[call_count], 0, sizeof(*calls));
}

struct call *call_start(const char *source, const char *destination, const IBAT_OPTIONS *options)
{
    struct call *call = next_call();

    assert_status(IbatResolveAsync(source ? SOCKADDR_OF(source) : NULL, SOCKADDR_OF(destination),
                                   options, complete, call, &call->ticket),
                  S_OK);
    call_count++;
    return call;
}

static DWORD WINAPI block(void *context)
{
    struct call *call = context;
    IBAT_RESULT result = {.Size = sizeof(result)};

    call->resolve_ex((const struct sockaddr *)&call->peer.Source,
                     (const struct sockaddr *)&call->peer.Destination, NULL, &result);
    complete(call, &result);
    return 0;
}

struct call *call_on_thread(__typeof__(IbatResolveEx) *resolve_ex, const char *source,
                            const char *destination)
{
    struct call *call = next_call();

    call->resolve_ex = resolve_ex;
    call->peer = (IBAT_PEER){address(source), address(destination)};
    call->thread = CreateThread(NULL, 0, block, call, 0, NULL);
    assert_non_null(call->thread);
    call_count++;
    return call;
}

void join(HANDLE thread)
{
    assert_int_equal(WaitForSingleObject(thread, WATCHDOG_MS), WAIT_OBJECT_0);
    CloseHandle(thread);
}

IBAT_RESULT call_finish(struct call *call)
{
    AWAIT(call->completions);
    if (call->thread)
        join(call->thread);
    call->thread = NULL;
    return call->result;
}

bool calls_end(void)
{
    bool once = true;

    for (size_t i = 0; i < call_count; i++)
        IbatCancel(calls[i].ticket);
    while (call_count) {
        call_finish(&calls[--call_count]);
        once &= calls[call_count].completions == 1;
    }
    return once;
}

static void check_ip(int family, const void *bytes, const void *wanted, const char *file, int line)
{
    char actual[TEXT_SIZE];
    char expected[TEXT_SIZE];

    _assert_string_equal(inet_ntop(family, bytes, actual, sizeof(actual)),
                         inet_ntop(family, wanted, expected, sizeof(expected)), file, line);
}

void check_gid(const void *bytes, const char *text, const char *file, int line)
{
    IN6_ADDR expected = gid(text);

    check_ip(AF_INET6, bytes, &expected, file, line);
}

void check_address(const SOCKADDR_INET *inet, const char *text, const char *file, int line)
{
    SOCKADDR_INET expected = address(text);

    _assert_int_equal(inet->si_family, expected.si_family, file, line);
    if (expected.si_family == AF_INET) {
        check_ip(AF_INET, &inet->Ipv4.sin_addr, &expected.Ipv4.sin_addr, file, line);
        return;
    }
    check_ip(AF_INET6, &inet->Ipv6.sin6_addr, &expected.Ipv6.sin6_addr, file, line);
    _assert_int_equal(inet->Ipv6.sin6_scope_id, expected.Ipv6.sin6_scope_id, file, line);
}

void check_mac(const UINT8 *bytes, const char *text, const char *file, int line)
{
    char actual[TEXT_SIZE];

    snprintf(actual, sizeof(actual), "%02x:%02x:%02x:%02x:%02x:%02x", bytes[0], bytes[1], bytes[2],
             bytes[3], bytes[4], bytes[5]);
    _assert_string_equal(actual, text, file, line);
}

void check_status(IBAT_RESULT result, HRESULT status, UINT32 reason, const char *file, int line)
{
    char sentence[IBAT_MAX_SENTENCE];

    if (result.Status == status && result.Reason == reason)
        return;
    print_error("expected %#lx for reason %u, but got %#lx for reason %u: %s\n", status, reason,
                result.Status, result.Reason,
                IbatDescribe(result.Status, &result, sentence, sizeof(sentence)));
    _fail(file, line);
}

void check_resolves(IBAT_RESULT result, const char *source_gid, const char *destination_gid,
                    const char *file, int line)
{
    check_status(result, S_OK, IBAT_REASON_NONE, file, line);
    check_gid(&result.SourceGid, source_gid, file, line);
    check_gid(&result.DestinationGid, destination_gid, file, line);
}
