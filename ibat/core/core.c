/* Starting and stopping, the worker, and what follows whenever the lock has been released. */
#include "core/peers.h"

enum {
    STEPS_PER_TURN = 256 /* after which the worker checks whether it should stop */
};

static GUARDED bool has_tables;

void core_unlock_and_wake(void)
{
    bool wake = core.has_work || core.has_completions;

    core.has_work = false;
    seam_unlock();
    if (wake)
        seam_wake_worker();
}

void core_deliver(void)
{
    seam_lock();
    while (core.has_completions) {
        change_finish_one_wait();
        waiter_finish_one_wait();
        if (!pending_complete_one())
            core.has_completions = false;
    }
    core_unlock_and_wake();
}

void core_read_saved_once(void)
{
    if (saved_read_once())
        core_deliver();
}

void core_cleanup(struct handle *handle)
{
    seam_lock();
    if (core.running)
        handle_end_requests(handle);
    seam_unlock();
    core_deliver();
}

void core_close(struct handle *handle)
{
    seam_lock();
    if (core.running)
        handle_free(handle);
    seam_unlock();
    core_deliver();
}

/* Frees the entries whose interface has gone or has a new id. Returns false if there were none. */
static UNLOCKED bool free_retired(void)
{
    bool retired;

    seam_lock();
    retired = core.has_retired_ids;
    core.has_retired_ids = false;
    seam_unlock();
    if (retired) {
        lru_purge(&paths, interface_has_left);
        lru_purge(&neighbours, interface_has_left);
        lru_purge(&endpoints, interface_has_left);
    }
    return retired;
}

/* One step of each kind, so that none can starve another. The mutex is held across the callbacks,
 * which is what deregistration waits on. */
static PASSIVE uint32_t step(void)
{
    struct solicit_call solicitation = {0};
    struct path_call query = {0};
    const struct interface *released;
    uint32_t now, wait;

    seam_mutex_lock();
    seam_lock();
    now = seam_now();
    wait = query_next(now);
    wait = time_sooner(wait, solicit_next(now, &solicitation));
    wait = time_sooner(wait, path_next(now, &query));
    wait = time_sooner(wait, client_expire(now));
    released = interface_next_to_release();
    core.has_work = false;
    seam_unlock();
    if (solicitation.interface)
        solicit_call(&solicitation);
    if (query.interface)
        path_call(&query);
    if (released)
        released->callbacks.Release(released->context);
    seam_mutex_unlock();
    return released ? 0 : wait;
}

uint32_t core_work(void)
{
    uint32_t wait = 0;

    for (unsigned i = 0; !wait && i < STEPS_PER_TURN; i++) {
        wait = step();
        core_deliver();
    }
    wait = time_sooner(wait, saved_retry());
    return free_retired() ? 0 : wait;
}

void core_start(uint64_t seed, uint64_t first_generation)
{
    seam_mutex_lock();
    seam_lock();
    if (!has_tables) {
        core = (struct core_state){.seed = seed};
        core.generation = core.topology_generation = first_generation;
        change_start();
        client_start();
        interface_start();
        endpoint_start();
        neighbour_start();
        solicit_start(neighbour_is_unheard);
        sa_queue_start();
        path_start();
        waiter_start();
        has_tables = true;
    }
    core.running = true;
    core.refuse_until = 0;
    seam_unlock();
    seam_mutex_unlock();
    saved_read_registry();
}

/* Nothing else can reach the tables any more, so this long work needs no spin lock. */
static UNCHECKED void free_tables(void)
{
    lru_clear(&paths);
    lru_clear(&neighbours);
    lru_clear(&endpoints);
    solicit_stop();
    client_stop();
    core_tables_destroy();
}

/* Windows defers unloading until every adapter has gone. Wine does not, so the tables live for as
 * long as either the driver or an adapter needs them. */
void core_release_if_unused(void)
{
    bool unused;

    seam_mutex_lock();
    seam_lock();
    unused = has_tables && !core.running && !core.statistics.Interfaces;
    has_tables &= !unused;
    seam_unlock();
    if (unused)
        free_tables();
    seam_mutex_unlock();
}

void core_stop(void)
{
    seam_lock();
    core.running = false;
    client_close_all();
    saved_forget();
    seam_unlock();
    core_deliver();
    core_release_if_unused();
}
