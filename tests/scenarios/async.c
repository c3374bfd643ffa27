/* IbatResolveAsync and IbatCancel. Every scenario also ends by checking that each call that it
 * started has completed exactly once. */
#include "imports.h"

NEUTRAL_SCENARIO(a_completion_has_its_context_and_result_on_another_thread)
{
    struct peer peer = peer_new(&link_a1, "");

    for (int cold_then_warm = 0; cold_then_warm < 2; cold_then_warm++) {
        struct call *call = call_start(A1, peer.ip, NULL);

        assert_resolves(call_finish(call), A1_GID, peer.gid);
        assert_int_not_equal(call->ticket, 0);
        assert_int_not_equal(call->thread_id, GetCurrentThreadId());
    }
}

NEUTRAL_SCENARIO(failures_reach_the_completion)
{
    struct peer nobody = peer_absent(&link_a1);
    IBAT_RESULT result;

    assert_fails(call_finish(call_start(A1, NO_ROUTE_TO, NULL)), IBAT_E_NO_ROUTE,
                 IBAT_REASON_NO_ROUTE);
    ASK_AGAIN(
        (result = call_finish(call_start(A1, nobody.ip, OPTIONS(.TimeoutMs = BRIEF_MS)))).Status);
    assert_fails(result, IBAT_E_NO_ANSWER, IBAT_REASON_NO_ANSWER);
}

static void CALLBACK count(void *context, const IBAT_RESULT *result)
{
    (void)result;
    ++*(_Atomic int *)context;
}

SCENARIO(a_call_that_is_refused_never_completes)
{
    static _Atomic int completions;

    assert_status(IbatResolveAsync(NULL, SOCKADDR_OF(B1), NULL, NULL, NULL, NULL), E_POINTER);
    assert_status(IbatResolveAsync(NULL, NULL, NULL, count, &completions, NULL), E_POINTER);
    assert_status(
        IbatResolveAsync(NULL, SOCKADDR_OF(B1), &(IBAT_OPTIONS){0}, count, &completions, NULL),
        E_INVALIDARG);
    assert_status(IbatResolveAsync(NULL, SOCKADDR_OF(B1), NULL, count, &completions, NULL), S_OK);
    AWAIT(completions);
    assert_int_equal(completions, 1);
}

struct starter {
    struct peer peer;
    struct call *call;
};

static DWORD WINAPI start_and_exit(void *context)
{
    struct starter *starter = context;

    starter->call = call_start(A1, starter->peer.ip, OPTIONS(.Tries = 100));
    return 0;
}

NEUTRAL_SCENARIO(a_call_outlives_the_thread_that_started_it)
{
    struct starter starter = {.peer = peer_absent(&link_a1)};

    join(CreateThread(NULL, 0, start_and_exit, &starter, 0, NULL));
    peer_set(&starter.peer, "");
    assert_resolves(call_finish(starter.call), A1_GID, starter.peer.gid);
}

NEUTRAL_SCENARIO(cancelling_one_call_leaves_its_equal_running)
{
    struct peer peer = peer_absent(&link_a1);
    struct call *cancelled = call_start(A1, peer.ip, OPTIONS(.TimeoutMs = INFINITE));
    struct call *kept = call_start(A1, peer.ip, OPTIONS(.Tries = 100));

    AWAIT(times_asked(peer.ip));
    assert_status(IbatCancel(cancelled->ticket), S_OK);
    assert_fails(call_finish(cancelled), IBAT_E_CANCELLED, IBAT_REASON_CANCELLED);
    peer_set(&peer, "");
    assert_resolves(call_finish(kept), A1_GID, peer.gid);
}

SCENARIO(cancelling_too_late_or_nothing_says_so)
{
    struct call *call = call_start(A1, B1, NULL);

    call_finish(call);
    assert_status(IbatCancel(call->ticket), S_FALSE);
    assert_status(IbatCancel(0), S_FALSE);
    assert_status(IbatCancel(UINT64_MAX), S_FALSE);
}

SCENARIO(a_cancel_that_races_the_answer_tells_the_truth)
{
    for (int i = 0; i < 30; i++) {
        struct call *call = call_start(A1, NO_ROUTE_TO, NULL); /* quick, and never cached */
        HRESULT cancel;

        if (i % 2)
            SwitchToThread();
        cancel = IbatCancel(call->ticket);
        while (!call->completions)
            SwitchToThread();
        assert_status(call->result.Status, cancel == S_OK ? IBAT_E_CANCELLED : IBAT_E_NO_ROUTE);
    }
}

struct nested {
    SOCKADDR_INET second;
    IBAT_RESULT result;
    _Atomic bool done;
};

static void CALLBACK resolve_another(void *context, const IBAT_RESULT *first)
{
    struct nested *nested = context;

    (void)first;
    nested->result.Size = sizeof(nested->result);
    IbatResolveEx(NULL, (const struct sockaddr *)&nested->second, NULL, &nested->result);
    nested->done = true;
}

NEUTRAL_SCENARIO(a_completion_may_wait_for_another_cold_peer)
{
    static struct nested nested;
    struct peer first = peer_new(&link_a1, "");
    struct peer second = peer_new(&link_a1, "");

    nested.second = address(second.ip);
    assert_status(
        IbatResolveAsync(NULL, SOCKADDR_OF(first.ip), NULL, resolve_another, &nested, NULL), S_OK);
    AWAIT(nested.done);
    assert_resolves(nested.result, A1_GID, second.gid);
}

SCENARIO(a_provider_may_be_freed_while_its_completion_is_returning)
{
    HRESULT provider_connect(const struct sockaddr *peer, HANDLE *events, IBAT_TICKET *ticket);
    static HANDLE events[2];
    HMODULE provider = LoadLibraryW(L"provider.dll");
    IBAT_TICKET ticket;

    for (size_t i = 0; i < COUNT_OF(events); i++)
        events[i] = CreateEventW(NULL, FALSE, FALSE, NULL);
    assert_status(EXPORT(provider, provider_connect)(SOCKADDR_OF(B1), events, &ticket), S_OK);
    assert_int_equal(WaitForSingleObject(events[0], WATCHDOG_MS), WAIT_OBJECT_0);
    assert_true(FreeLibrary(provider));
    assert_non_null(GetModuleHandleW(L"provider.dll"));
    assert_status(IbatWait(ticket, 0), E_PENDING);
    SetEvent(events[1]);
    assert_status(IbatWait(ticket, WATCHDOG_MS), S_OK);
    assert_null(GetModuleHandleW(L"provider.dll"));
}
