/* Each piece of work is done again and again, by a new copy of the DLL in which the first call
 * fails, then the second, and so on to the last. It must end in the right answer or an error that
 * says what happened, work the next time, and hold no more than if nothing had failed. */
#include "saboteur.h"

enum {
    FIRST = 48, /* above the peers that other scenarios make */
    CROWD = 200,
    REPEATS = 8
};

/* Two peers that nobody has resolved, one on each link layer. */
struct cold {
    IBAT_PEER peers[2];
    char gid[TEXT_SIZE];
    char mac[TEXT_SIZE];
};

/* Returns the first failure, having checked every success. */
typedef HRESULT work(const struct library *library, const struct cold *cold);

/* Asks again soon, so that a failed probe costs little time. */
#define EAGER(flags) OPTIONS(.Flags = (flags), .TimeoutMs = 10000, .Tries = 500)

static struct cold next_cold(void)
{
    static unsigned used;
    unsigned number = used++ % CROWD + FIRST;
    char text[TEXT_SIZE];
    struct cold cold = {0};

    if (used == 1)
        lab_do("lab set 'peer a2 guid=0002c90300810030 ip=198.18.1.48 count=%d'; "
               "lab set 'peer eth0 mac=02:00:00:00:01:30 ip=203.0.113.48 count=%d'",
               CROWD, CROWD);
    if (number == FIRST) {
        lab_do("ip neigh flush all");
        forget_everything();
    }
    snprintf(text, sizeof(text), "198.18.1.%u", number);
    cold.peers[0] = (IBAT_PEER){address(A2), address(text)};
    snprintf(text, sizeof(text), "203.0.113.%u", number);
    cold.peers[1] = (IBAT_PEER){address(ETH0), address(text)};
    snprintf(cold.gid, sizeof(cold.gid), "fe80::2:c903:81:%x", number);
    snprintf(cold.mac, sizeof(cold.mac), "02:00:00:00:01:%02x", number);
    return cold;
}

static HRESULT checked(const IBAT_RESULT *result, const struct cold *cold)
{
    if (result->Status == S_OK && result->LinkLayer == IBAT_LINK_INFINIBAND) {
        assert_resolves(*result, A2_GID, cold->gid);
    } else if (result->Status == S_OK) {
        assert_mac(result->DestinationMac, cold->mac);
        assert_int_equal(result->GidIndex, 3);
        assert_int_equal(result->HopLimit, system_hop_limit());
    }
    return result->Status;
}

static HRESULT resolve_one(const struct library *library, const struct cold *cold, int which,
                           UINT32 flags)
{
    IBAT_RESULT result = {.Size = sizeof(result)};

    library->resolve_ex(NULL, (const struct sockaddr *)&cold->peers[which].Destination,
                        EAGER(flags), &result);
    return checked(&result, cold);
}

/* Returns the call that failed, or NULL if the work makes fewer than nth. */
static const char *survive(work *run, bool started, int nth)
{
    struct library library = saboteur_load();
    struct cold cold = next_cold();
    const char *victim;
    HRESULT status;

    if (started)
        assert_status(library_lookup(&library, A1, A1, NULL).Status, S_OK);
    saboteur_arm(nth);
    status = run(&library, &cold);
    victim = saboteur_disarm();
    if (status != S_OK && (!victim || (status != E_OUTOFMEMORY && status != E_FAIL)))
        fail_msg("call %d, %s, ended in %#lx", nth, victim ? victim : "never made", status);
    cold = next_cold();
    status = run(&library, &cold);
    if (status != S_OK)
        fail_msg("after call %d, %s, the next time ended in %#lx", nth, victim, status);
    return victim;
}

/* The DLL's threads free some things a moment after the caller has its answer. */
static int held_without_failure(work *run, bool started)
{
    assert_null(survive(run, started, INT_MAX));
    Sleep(BRIEF_MS);
    return saboteur_held();
}

static bool comes_to_hold(int most, DWORD patience_ms)
{
    for (DWORD since = GetTickCount(); saboteur_held() > most; Sleep(1)) {
        if (GetTickCount() - since > patience_ms)
            return false;
    }
    return true;
}

/* started leaves out the DLL's first use, which one scenario covers for all. What the DLL sets up
 * on first need depends on which of its threads is quicker, but a leak shows every time. */
static void fail_each_call(work *run, bool started, int at_least)
{
    int usual, nth = 1, excesses = 0;
    const char *victim;

    mute_stack_notifications();
    usual = held_without_failure(run, started);
    while ((victim = survive(run, started, nth))) {
        if (comes_to_hold(usual, (DWORD)BRIEF_MS << excesses)) {
            nth++;
            excesses = 0;
        } else if (++excesses == REPEATS) {
            fail_msg("call %d, %s, leaked %d", nth, victim, saboteur_held() - usual);
        } else {
            int again = held_without_failure(run, started);

            usual = max(usual, again);
        }
    }
    assert_in_range(nth, at_least, INT_MAX);
}

static HRESULT resolve_roce(const struct library *library, const struct cold *cold)
{
    return resolve_one(library, cold, 1, 0);
}

SCENARIO(a_first_lookup_survives_each_failure)
{
    fail_each_call(resolve_roce, false, 30);
}

static HRESULT resolve_batch(const struct library *library, const struct cold *cold)
{
    IBAT_RESULT results[2] = {{.Size = sizeof(*results)}};
    HRESULT status = library->resolve_batch(cold->peers, 2, EAGER(IBAT_WANT_PATH), results);

    if (FAILED(status))
        return status;
    assert_int_equal(status == S_OK, results[0].Status == S_OK && results[1].Status == S_OK);
    status = checked(&results[0], cold);
    return checked(&results[1], cold) == S_OK ? status : results[1].Status;
}

SCENARIO(a_batch_with_paths_survives_each_failure)
{
    fail_each_call(resolve_batch, true, 10);
}

static void CALLBACK keep_result(void *context, const IBAT_RESULT *result)
{
    struct call *call = context;

    call->result = *result;
    call->completions++;
}

static HRESULT resolve_async_cold_then_warm(const struct library *library, const struct cold *cold)
{
    static struct call call;
    static int accepted;
    HRESULT status = S_OK;

    for (int i = 0; i < 2 && status == S_OK; i++) {
        status = library->resolve_async(NULL, (const struct sockaddr *)&cold->peers[0].Destination,
                                        EAGER(0), keep_result, &call, NULL);
        accepted += status == S_OK;
        AWAIT(call.completions == accepted);
        status = status == S_OK ? checked(&call.result, cold) : status;
    }
    return status;
}

SCENARIO(an_asynchronous_lookup_survives_each_failure)
{
    fail_each_call(resolve_async_cold_then_warm, true, 10);
}

static BOOL WINAPI refuse_work(LPTHREAD_START_ROUTINE routine, void *context, ULONG flags)
{
    static _Atomic int refusals;

    return ++refusals > 3 && QueueUserWorkItem(routine, context, flags);
}

SCENARIO(a_completion_waits_for_a_pool_that_refuses_it_at_first)
{
    static struct call call;
    struct library library = library_load();

    assert_true(library_replace(&library, "QueueUserWorkItem", (any_function)refuse_work));
    assert_status(library.resolve_async(NULL, SOCKADDR_OF(B1), NULL, keep_result, &call, NULL),
                  S_OK);
    assert_resolves(call_finish(&call), A1_GID, B1_GID);
}

/* Each list reads the host anew. */
static HRESULT list_this_host(const struct library *library, const struct cold *cold)
{
    HMODULE dll = library->module;
    union {
        IBAT_INTERFACE interfaces[16];
        IBAT_GID_ENTRY gids[16];
        SOCKET_ADDRESS_LIST list;
    } out;
    UINT32 count = 16;
    HRESULT status = EXPORT(dll, IbatQueryInterfaces)(out.interfaces, &count);

    (void)cold;
    assert_int_equal(count, status == S_OK ? 4 : 16);
    if (status == S_OK)
        status = EXPORT(dll, IbatQueryGidTable)(0, out.gids, &(UINT32){16});
    if (status == S_OK)
        status = EXPORT(dll, IbatQueryAddressList)(0, &out.list, &(SIZE_T){sizeof(out)});
    return status;
}

/* The other scenarios compare with a run that did not fail, and so miss what both would leak. */
SCENARIO(reading_this_host_again_holds_no_more)
{
    struct library library = saboteur_load();
    int held;

    assert_status(list_this_host(&library, NULL), S_OK);
    held = saboteur_held();
    assert_status(list_this_host(&library, NULL), S_OK);
    assert_int_equal(saboteur_held(), held);
}

SCENARIO(the_lists_of_this_host_survive_each_failure)
{
    fail_each_call(list_this_host, true, 10);
}

static HRESULT start_without_waiting(const struct library *library, const struct cold *cold)
{
    HRESULT status;

    AWAIT((status = resolve_one(library, cold, 0, IBAT_NO_WAIT)) != E_PENDING);
    return status;
}

SCENARIO(a_polled_lookup_survives_each_failure)
{
    fail_each_call(start_without_waiting, true, 10);
}

static void CALLBACK count_changes(void *context, const IBAT_CHANGE *change)
{
    *(_Atomic int *)context += change->Kind == IBAT_CHANGE_EVERYTHING;
}

/* The flush expires every answer, and in so small a cache two misses renew the rest. */
static HRESULT hear_a_change_and_renew(const struct library *library, const struct cold *cold)
{
    static const char *const own[] = {A1, A2, ETH0};
    static _Atomic int changes;
    IBAT_TICKET ticket;
    HRESULT status = library->subscribe(count_changes, &changes, &ticket);
    bool subscribed = status == S_OK;

    (void)cold;
    for (size_t i = 0; i < 2 * COUNT_OF(own) && status == S_OK; i++) {
        if (i == COUNT_OF(own)) {
            changes = 0;
            forget_everything();
            AWAIT(changes);
        }
        status = library_lookup(library, NULL, own[i % COUNT_OF(own)], NULL).Status;
    }
    if (subscribed)
        assert_status(library->unsubscribe(ticket), S_OK);
    return status;
}

SCENARIO(a_subscription_and_a_renewal_survive_each_failure)
{
    fail_each_call(hear_a_change_and_renew, true, 10);
}
