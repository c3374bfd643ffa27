#include "dll/engine/internal.h"

/* Replaced under both LOCK_READING and LOCK_STATE, so either is enough to read it. */
static struct shared_snapshot *current;
static atomic_bool needs_polling = true;

struct engine_settings settings = {IBAT_DEFAULT_AGE_LIMIT_MS, IBAT_DEFAULT_DEADLINE_MS,
                                   IBAT_DEFAULT_CONFIRM_LIMIT_MS};

static void drop(struct shared_snapshot *shared)
{
    if (!shared || --shared->users)
        return;
    free(shared->snapshot.ip.adapters);
    free(shared->snapshot.ip.addresses);
    free(shared->snapshot.ip.routes);
    free(shared->snapshot.ports.interfaces);
    free(shared->snapshot.ports.addresses);
    free(shared->snapshot.ports.gids);
    saved_file_release(shared->snapshot.ports.saved);
    free(shared->neighbours[0].rows);
    free(shared->neighbours[1].rows);
    free(shared);
}

/* After 49 days the tick count wraps, and an untouched answer would look young again. */
static void expire_before_ticks_wrap(uint32_t tick)
{
    static uint32_t half;

    if (tick >> 31 != half)
        cache_apply(&(IBAT_CHANGE){.Kind = IBAT_CHANGE_EVERYTHING}, 1);
    half = tick >> 31;
}

static IBAT_REASON read_snapshot(struct snapshot *snapshot)
{
    IBAT_REASON reason = ip_tables_read(&snapshot->ip);

    if (!reason)
        reason = backends_list_ports(&snapshot->ip, &snapshot->ports);
    if (reason)
        return reason;
    snapshot_join(snapshot);
    for (size_t i = 0; i < snapshot->ports.interface_count; i++) {
        if (snapshot->ports.interfaces[i].info.Identity.LinkLayer == IBAT_LINK_ROCE)
            return ip_tables_read_hop_limits(&snapshot->ip);
    }
    return IBAT_REASON_NONE;
}

static void take_settings(const struct ports *ports)
{
    bool polls = !ports->has_driver;

    for (size_t i = 0; i < ports->interface_count; i++)
        polls |= ports->interfaces[i].backend != backends[0];
    needs_polling = polls;
    settings.age_limit_ms = ports->settings.AgeLimitMs;
    settings.deadline_ms = ports->settings.DeadlineMs;
    settings.confirm_limit_ms = ports->settings.ConfirmLimitMs;
}

/* An interface is one change, however much of it differs. */
static void apply_difference(void *last, const IBAT_DIFFERENCE *difference)
{
    if (*(uint32_t *)last != difference->Change.InterfaceId)
        changes_apply(&difference->Change, 1);
    *(uint32_t *)last = difference->Change.InterfaceId;
}

/* Makes changes of the differences that no back end reports. They are no reason to read again. */
static void publish(struct shared_snapshot *shared, enum hearing hearing)
{
    struct shared_snapshot *before = current;
    bool is_overtaken;

    runtime_lock(LOCK_STATE);
    if (hearing == HEARING_NOTHING && shared->snapshot.ports.has_driver)
        changes_reconnect();
    else
        shared->is_watched = hearing != HEARING_LOST;
    is_overtaken = shared->change_count < changes_count_to_snapshot;
    expire_before_ticks_wrap(shared->tick);
    take_settings(&shared->snapshot.ports);
    if (before)
        snapshot_compare(&before->snapshot, &shared->snapshot, INTERFACE_NOT_OURS, apply_difference,
                         &(uint32_t){0});
    if (before && before->snapshot.ports.saved != shared->snapshot.ports.saved)
        changes_apply(&(IBAT_CHANGE){.Kind = IBAT_CHANGE_EVERYTHING}, 1);
    if (!is_overtaken)
        shared->change_count = changes_count;
    current = shared;
    runtime_unlock(LOCK_STATE);
    drop(before);
}

/* Under LOCK_READING. */
static IBAT_REASON replace_current(bool with_neighbours)
{
    struct shared_snapshot *shared = calloc(1, sizeof(*shared));
    enum hearing hearing;
    IBAT_REASON reason;

    if (!shared)
        return IBAT_REASON_NO_MEMORY;
    runtime_lock(LOCK_STATE);
    hearing = changes_catch_up();
    shared->change_count = changes_count;
    runtime_unlock(LOCK_STATE);
    shared->users = 1;
    shared->read_at = runtime_now();
    shared->tick = GetTickCount();
    reason = read_snapshot(&shared->snapshot);
    if (reason) {
        drop(shared);
        return reason;
    }
    for (size_t is_v4 = 0; with_neighbours && is_v4 < 2; is_v4++) {
        if (current->neighbours[is_v4].is_read)
            snapshot_neighbours(&shared->snapshot, is_v4);
    }
    publish(shared, hearing);
    return IBAT_REASON_NONE;
}

/* One that was read during the call serves it, whatever has happened since. */
static bool is_good(const struct shared_snapshot *shared, uint64_t called_at, uint64_t not_before)
{
    uint32_t age_limit_ms = shared->snapshot.ports.settings.AgeLimitMs;
    bool is_heard = changes_catch_up() != HEARING_LOST;

    if (shared->is_outdated || shared->read_at < not_before)
        return false;
    return shared->read_at > called_at ||
           (is_heard && shared->is_watched && shared->change_count >= changes_count_to_snapshot &&
            (runtime_now() - shared->read_at) / MS < age_limit_ms &&
            GetTickCount() - shared->tick < age_limit_ms);
}

static bool share(uint64_t called_at, uint64_t not_before, const struct snapshot **snapshot)
{
    runtime_lock(LOCK_STATE);
    if (current && is_good(current, called_at, not_before)) {
        current->users++;
        *snapshot = &current->snapshot;
    }
    runtime_unlock(LOCK_STATE);
    return *snapshot;
}

IBAT_REASON snapshot_acquire_for(uint64_t called_at, uint64_t not_before,
                                 const struct snapshot **snapshot)
{
    IBAT_REASON reason = IBAT_REASON_NONE;

    *snapshot = NULL;
    if (share(called_at, not_before, snapshot))
        return reason;
    runtime_lock(LOCK_READING);
    if (!share(called_at, not_before, snapshot))
        reason = replace_current(false);
    if (!reason && !*snapshot) {
        current->users++;
        *snapshot = &current->snapshot;
    }
    runtime_unlock(LOCK_READING);
    return reason;
}

IBAT_REASON snapshot_acquire(uint64_t not_before, const struct snapshot **snapshot)
{
    IBAT_REASON reason = runtime_start();

    *snapshot = NULL;
    return reason ? reason : snapshot_acquire_for(runtime_now(), not_before, snapshot);
}

void snapshot_release(const struct snapshot *snapshot)
{
    if (snapshot)
        drop(SHARED(snapshot));
}

const struct neighbour_table *snapshot_neighbours(const struct snapshot *snapshot, bool is_v4)
{
    struct neighbour_table *table = &SHARED(snapshot)->neighbours[is_v4];

    if (!table->is_read) {
        runtime_lock(LOCK_READING);
        neighbours_read(table, is_v4);
        runtime_unlock(LOCK_READING);
    }
    if (table->failure)
        SHARED(snapshot)->is_outdated = true;
    return table;
}

void snapshot_renew(void)
{
    runtime_lock(LOCK_READING);
    if (current && GetTickCount() - current->tick >= settings.age_limit_ms / 2)
        replace_current(true);
    runtime_unlock(LOCK_READING);
}

bool snapshot_needs_polling(void)
{
    return needs_polling;
}
