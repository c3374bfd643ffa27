/* Each piece of work is done again and again, with the DLL's first call to Windows failing, then
 * the second, and so on to the last. It must end in the right answer or an error that says what
 * happened, work the next time, and in the end hold no more than before. */
#include "saboteur.h"

enum {
    FIRST = 48, /* above the peers that other scenarios make */
    CROWD = 200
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

static struct cold cold_peers(unsigned number)
{
    char text[TEXT_SIZE];
    struct cold cold = {0};

    snprintf(text, sizeof(text), "198.18.1.%u", number);
    cold.peers[0] = (IBAT_PEER){address(A2), address(text)};
    snprintf(text, sizeof(text), "203.0.113.%u", number);
    cold.peers[1] = (IBAT_PEER){address(ETH0), address(text)};
    snprintf(cold.gid, sizeof(cold.gid), "fe80::2:c903:81:%x", number);
    snprintf(cold.mac, sizeof(cold.mac), "02:00:00:00:01:%02x", number);
    return cold;
}

static unsigned used;

static struct cold next_cold(void)
{
    if (used % CROWD == 0) {
        lab_do("ip neigh flush all");
        forget_everything();
    }
    return cold_peers(FIRST + used++ % CROWD);
}

static void add_peers(void)
{
    mute_stack_notifications();
    lab_do("lab set 'peer a2 guid=0002c90300810030 ip=198.18.1.48 count=%d'; "
           "lab set 'peer eth0 mac=02:00:00:00:01:30 ip=203.0.113.48 count=%d'",
           CROWD, CROWD);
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

/* Returns false if the work makes fewer than nth calls. */
static bool survive(const struct library *library, work *run, int nth)
{
    struct cold cold = next_cold();
    const char *victim;
    HRESULT status;

    saboteur_arm(nth);
    status = run(library, &cold);
    victim = saboteur_disarm();
    if (status != S_OK && (!victim || (status != E_OUTOFMEMORY && status != E_FAIL)))
        fail_msg("call %d, %s, ended in %#lx", nth, victim ? victim : "never made", status);
    cold = next_cold();
    status = run(library, &cold);
    if (status != S_OK)
        fail_msg("after call %d, %s, the next time ended in %#lx", nth, victim, status);
    return victim;
}

/* After a minute or two the DLL has let go of all that it can. It also keeps up to four handles to
 * the driver, as its threads happen to need them, and one failed request leaves it with one. */
static int held_now(const struct library *library)
{
    for (int minutes = 0; minutes < 2; minutes++) {
        saboteur_skip_a_minute();
        EXPORT(library->module, IbatCancel)(0); /* which has it look at its clock */
    }
    saboteur_fail_one_ioctl();
    EXPORT(library->module, IbatQueryInterfaces)(NULL, &(UINT32){0});
    return saboteur_held();
}

/* So that the cache does not grow later. */
static void resolve_every_peer(const struct library *library)
{
    static IBAT_PEER peers[4 * CROWD];
    static IBAT_RESULT results[COUNT_OF(peers)] = {{.Size = sizeof(*results)}};

    for (unsigned i = 0; i < COUNT_OF(peers); i++) {
        peers[i] = cold_peers(FIRST + i / 4).peers[i % 2];
        peers[i].Source = i % 4 < 2 ? peers[i].Source : address(NULL);
    }
    assert_status(library->resolve_batch(peers, COUNT_OF(peers), NULL, results), S_OK);
    used = 0;
}

/* The DLL's threads free some things a moment after the caller has its answer. */
static void fail_each_call(work *run, int at_least)
{
    struct library library = saboteur_load();
    int usual = INT_MAX, nth = 1;

    add_peers();
    resolve_every_peer(&library);
    assert_false(survive(&library, run, INT_MAX));
    forget_everything();
    for (int look = 0; look < 5; look++) {
        int held = held_now(&library);

        usual = min(usual, held);
    }
    used = 0; /* a renewal may have asked for the peers again before the DLL came to rest */
    while (survive(&library, run, nth))
        nth++;
    assert_in_range(nth, at_least, INT_MAX);
    AWAIT(held_now(&library) <= usual);
}

static HRESULT resolve_roce(const struct library *library, const struct cold *cold)
{
    return resolve_one(library, cold, 1, 0);
}

SCENARIO(a_first_lookup_survives_each_failure)
{
    int nth = 1;

    add_peers();
    for (struct library library = saboteur_load(); survive(&library, resolve_roce, nth); nth++)
        library = saboteur_load();
    assert_in_range(nth, 30, INT_MAX);
}

SCENARIO(a_later_lookup_survives_each_failure)
{
    fail_each_call(resolve_roce, 5);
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
    fail_each_call(resolve_batch, 3);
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
    fail_each_call(resolve_async_cold_then_warm, 3);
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

/* A list reads the host anew. */
static HRESULT list_this_host(const struct library *library, const struct cold *cold)
{
    IBAT_INTERFACE interfaces[16];
    UINT32 count = COUNT_OF(interfaces);
    HRESULT status = EXPORT(library->module, IbatQueryInterfaces)(interfaces, &count);

    (void)cold;
    assert_int_equal(count, status == S_OK ? 4 : 16);
    return status;
}

SCENARIO(the_lists_of_this_host_survive_each_failure)
{
    fail_each_call(list_this_host, 3);
}

static HRESULT start_without_waiting(const struct library *library, const struct cold *cold)
{
    HRESULT status;

    AWAIT((status = resolve_one(library, cold, 0, IBAT_NO_WAIT)) != E_PENDING);
    return status;
}

SCENARIO(a_polled_lookup_survives_each_failure)
{
    fail_each_call(start_without_waiting, 3);
}

static void CALLBACK count_changes(void *context, const IBAT_CHANGE *change)
{
    *(_Atomic int *)context += change->Kind == IBAT_CHANGE_EVERYTHING;
}

static HRESULT hear_a_change(const struct library *library, const struct cold *cold)
{
    static _Atomic int changes;
    IBAT_TICKET ticket;
    HRESULT status = library->subscribe(count_changes, &changes, &ticket);

    (void)cold;
    if (status != S_OK)
        return status;
    changes = 0;
    forget_everything();
    AWAIT(changes);
    return library->unsubscribe(ticket);
}

SCENARIO(a_subscription_survives_each_failure)
{
    fail_each_call(hear_a_change, 3);
}
