/* How long the driver's core stays at DISPATCH_LEVEL under its heaviest work: in one hold of its
 * spin lock, and in one call from a miniport. It runs on the tests' rig, with no driver. */
#include "native.h"
#include "rig.h"

enum {
    ROUNDS = 7,
    SLOTS = 1 << 23
};

const IBAT_GROUP miniport_broadcast = {.Scope = 2};

void __real_seam_lock(void), __real_seam_unlock(void); /* NOLINT: the linker's names */
void __wrap_seam_lock(void), __wrap_seam_unlock(void); /* NOLINT */

/* Each round makes the same holds in the same order. The shortest of a hold's times is the one in
 * which this process was not interrupted. */
static uint32_t shortest[SLOTS];
static size_t slot;
static uint64_t began;
static bool is_one_call;

static void end_span(void)
{
    uint32_t cycles = (uint32_t)(__builtin_ia32_rdtsc() - began);

    REQUIRE(slot < SLOTS);
    if (!shortest[slot] || cycles < shortest[slot])
        shortest[slot] = cycles;
    slot++;
}

void __wrap_seam_lock(void) /* NOLINT */
{
    __real_seam_lock();
    began = is_one_call ? began : __builtin_ia32_rdtsc();
}

void __wrap_seam_unlock(void) /* NOLINT */
{
    if (!is_one_call)
        end_span();
    __real_seam_unlock();
}

static void ask_for_all(const struct adapter *ib0)
{
    static IBAT_LOOKUP lookups[IBAT_MAX_BATCH];
    static IBAT_PATH_LOOKUP paths[IBAT_MAX_BATCH];
    uint32_t id = adapter_id(ib0);

    for (uint32_t i = 0; i < IBAT_MAX_BATCH; i++) {
        lookups[i] = (IBAT_LOOKUP){id, IBAT_LOOKUP_SOLICIT, peer_ip(1 + i), .Source = ip(OWN_IP)};
        paths[i] =
            (IBAT_PATH_LOOKUP){id, IBAT_PATH_QUERY, .Path.Record.DestinationGid = peer(1 + i).Gid};
    }
    client_array(rig.user, IOCTL_IBAT_LOOKUP, lookups, IBAT_MAX_BATCH, sizeof(*lookups));
    client_array(rig.user, IOCTL_IBAT_GET_PATHS, paths, IBAT_MAX_BATCH, sizeof(*paths));
    system_wait(0);
}

/* Full tables, the largest requests, and a link that goes down under all that may be pending. */
static void work(void)
{
    struct adapter *ib0;
    uint64_t generation;

    rig_start();
    ib0 = adapter_add(1, 0xffff, RIG_HOOKED, OWN_IP);
    for (uint32_t n = 1; n <= IBAT_MAX_ENDPOINTS + IBAT_MAX_BATCH; n++)
        adapter_hear(ib0, n, peer_ip(n), IBAT_CLAIM_UNASKED);
    ask_for_all(ib0);
    generation = client_generation();
    for (unsigned i = 0; i < IBAT_MAX_PENDING; i++)
        client_wait(client_open(100 + i / 64), generation, 64);
    ib0->state.Up = false;
    is_one_call = true;
    began = __builtin_ia32_rdtsc();
    core_provider.SetState(ib0->registration, &ib0->state);
    core_provider.Deliver();
    end_span();
    is_one_call = false;
    system_wait(1000);
    rig_stop();
}

int main(void)
{
    uint64_t first = __builtin_ia32_rdtsc();
    double start = now(), seconds_per_cycle;
    uint32_t longest = 0;

    for (int round = 0; round < ROUNDS; round++) {
        slot = 0;
        work();
    }
    seconds_per_cycle = (now() - start) / (double)(__builtin_ia32_rdtsc() - first);
    for (size_t i = 0; i < slot; i++)
        longest = shortest[i] > longest ? shortest[i] : longest;
    printf("lock.seconds %g\nlock.spans %zu\n", longest * seconds_per_cycle, slot);
    return 0;
}
