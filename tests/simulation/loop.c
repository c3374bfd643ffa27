#include "world.h"

enum {
    MOST_THREADS = 52,
    DEVICE_GIVES_UP_MS = 10000,
    STUCK_MS = 20000
};

static uint64_t wake_at;
static bool is_thread_coming, is_doorbell_due, has_ip_change, has_read_host;
static unsigned threads;

static uint64_t delay(void)
{
    if (chance(world.weather.late))
        return random_below(chance(200) ? 3 * SECOND : 100 * MS);
    return 5 + random_below(100);
}

static void note_weather(void)
{
    if (!bytes_are_zero(&world.weather, sizeof(world.weather)))
        world.weather_at = later(world.weather_at, world.now);
}

/* A step that takes more than a millisecond counts as rough weather until it ends. */
static void machine_step(uint64_t time, event_handler *handler, struct job *job)
{
    if (time > MS)
        world.weather_at = later(world.weather_at, world.now + time);
    after(time, handler, job, 0);
}

uint32_t tick_now(void)
{
    return world.first_tick + (uint32_t)(world.now / 15625 * 15625 / MS);
}

bool loop_is_caught_up(void)
{
    const IBAT_CHANGE *changes;

    return !has_ip_change && !driver_changes(&changes, false);
}

void loop_enter(void)
{
    if (has_ip_change) {
        resolver_set_time(world.resolver, world.now += 2, tick_now(), false);
        resolver_apply(world.resolver, &(IBAT_CHANGE){.Kind = IBAT_CHANGE_ROUTES}, 1);
        has_ip_change = false;
    }
    resolver_set_time(world.resolver, world.now += 2, tick_now(), loop_is_caught_up());
}

/* ---- Jobs. Each looks at the world at one moment, and returns at a later one. ---- */

static void end_job(void *subject, int unused)
{
    struct job *job = subject;

    (void)unused;
    note("job %d ends with %d", job->kind, job->failure);
    threads -= job->kind != JOB_AWAIT;
    loop_enter();
    resolver_end_job(world.resolver, job);
    loop_leave();
}

static void return_from(void *subject, int unused)
{
    struct job *job = subject;
    bool may_stick =
        job->kind == JOB_ENTRY || (job->kind >= JOB_VENDOR && job->kind <= JOB_RESOLVE);
    bool reads_table = job->kind == JOB_HOST || job->kind == JOB_TABLE_V4;
    uint64_t time = delay() + (reads_table ? world.weather.table_time : 0);

    (void)unused;
    time += job->kind == JOB_TABLE_V4 ? job->table.count * world.setup.row_time : 0;
    time = may_stick && chance(world.weather.stuck) ? STUCK_MS * MS : time;
    machine_step(time, end_job, job);
}

static void read_host(struct job *job)
{
    bool is_notified_of_all = world.setup.windows == CURRENT && world.setup.link != VENDOR &&
                              state_now()->has_driver == link_has_driver();

    /* As on Windows, this does not look at what should have been reported. */
    if (job->host && is_notified_of_all &&
        job->host->snapshot.ports.has_driver == state_now()->has_driver)
        return;
    if (state_now()->is_held && !has_read_host) {
        job->failure = IBAT_REASON_SAVED_DATA_BUSY;
        return;
    }
    has_read_host = true;
    job->new_host = host_read();
}

static void ask_route(struct route_question *question)
{
    int gateway = state_now()->gateway;

    question->is_answered = question->interface_only || world.setup.windows == CURRENT;
    question->route = (struct ip_route){.gateway = ip_of_peer(gateway == NO_GATEWAY ? 0 : gateway),
                                        .index = gateway == NO_GATEWAY ? OFFICE_INDEX : RDMA_INDEX};
    if (question->index && question->index != question->route.index)
        question->route.index = 0;
}

static void ask_driver(struct job *job)
{
    job->batch->TopologyGeneration = driver_topology_generation();
    for (size_t i = 0; i < job->batch->Count; i++) {
        if (job->kind == JOB_PEERS)
            driver_lookup((IBAT_LOOKUP *)(job->batch + 1) + i);
        else
            driver_get_path((IBAT_PATH_LOOKUP *)(job->batch + 1) + i);
    }
}

/* The number says whether it has solicited. */
static void await_peer(void *subject, int has_solicited)
{
    struct job *job = subject;
    IBAT_RESOLVE *await = &job->await;
    uint64_t waited = world.now - job->started, timeout = await->TimeoutMs * MS;
    uint32_t asked = has_solicited ? await->Peer.Found & IBAT_FOUND_SOLICITED : 0;
    bool is_done;

    await->TopologyGeneration = driver_topology_generation();
    driver_lookup(&await->Peer);
    if (!has_solicited && await->Peer.Found && !(await->Peer.Found & IBAT_FOUND_CLAIM)) {
        await->Peer.Flags |= IBAT_LOOKUP_SOLICIT;
        driver_lookup(&await->Peer);
        await->Peer.Flags &= ~(uint32_t)IBAT_LOOKUP_SOLICIT;
    }
    is_done = !await->Peer.Found || await->Peer.Found & IBAT_FOUND_CLAIM;
    await->Peer.Found |= await->Peer.Found ? asked : 0;
    if (await->Peer.Found & IBAT_FOUND_CLAIM && await->Path.Flags) {
        await->Path.Path.Record.DestinationGid = await->Peer.ClaimGid;
        driver_get_path(&await->Path);
        is_done = await->Path.State != IBAT_PATH_PENDING;
    }
    if (is_done || waited >= timeout)
        after(10, end_job, job, 0);
    else
        after(sooner(waited + 100, timeout - waited), await_peer, job, true);
}

static bool ask_vendor(struct job *job)
{
    const struct answer *answer = &job->vendor.answer;

    if (!gid_is_zero(&answer->destination_gid))
        violation("the vendor's device was given a GID for a peer");
    if (world.sa_is_silent) {
        job->failure = IBAT_REASON_DEVICE_TIMEOUT;
        world.sa_silent_at = later(world.sa_silent_at, world.now + DEVICE_GIVES_UP_MS * MS);
        after(DEVICE_GIVES_UP_MS * MS, return_from, job, 0);
        return false;
    }
    job->vendor.path = path_to_peer(peer_of_ip(&answer->next_hop), answer->destination_mac[5]);
    return true;
}

static void perform(void *subject, int unused)
{
    struct job *job = subject;
    bool is_for_driver = job->kind == JOB_PEERS || job->kind == JOB_PATHS || job->kind == JOB_AWAIT;
    bool has_returned = true;

    (void)unused;
    note_weather();
    if (is_for_driver && !state_now()->has_driver) {
        job->failure = chance(500) ? IBAT_REASON_DRIVER_VERSION : IBAT_REASON_NO_DRIVER;
    } else if (chance(world.weather.failed)) {
        job->failure = job->kind >= JOB_FLUSH && job->kind <= JOB_DATAGRAMS ? IBAT_REASON_NONE
                                                                            : IBAT_REASON_NO_MEMORY;
    } else if (job->kind == JOB_HOST) {
        read_host(job);
    } else if (job->kind == JOB_ROUTE) {
        ask_route(&job->route);
    } else if (job->kind == JOB_ENTRY) {
        job->probes->entry = stack_entry(peer_of_ip(&job->probes->neighbour.ip));
    } else if (job->kind == JOB_TABLE_V4) {
        job->table = stack_table();
        job->failure = job->table.rows ? IBAT_REASON_NONE : IBAT_REASON_NO_MEMORY;
    } else if (job->kind == JOB_AWAIT) {
        await_peer(job, false);
        has_returned = false;
    } else if (is_for_driver) {
        ask_driver(job);
    } else if (job->kind == JOB_VENDOR) {
        has_returned = ask_vendor(job);
    } else if (job->kind == JOB_FLUSH || job->kind == JOB_RESOLVE) {
        stack_resolve(job, return_from);
        has_returned = false;
    }
    for (size_t i = 0; job->kind == JOB_DATAGRAMS && i < job->count; i++) {
        job->probes[i].was_sent = !chance(world.weather.failed);
        if (job->probes[i].was_sent)
            stack_send_datagram(peer_of_ip(&job->probes[i].neighbour.ip));
    }
    if (has_returned)
        return_from(job, 0);
}

/* The resolver takes these three to ask as they start. */
void loop_start_job(struct job *job)
{
    bool is_prompt = job->kind == JOB_FLUSH || job->kind == JOB_RESOLVE || job->kind == JOB_AWAIT;
    uint64_t time = is_prompt ? 5 : delay();

    world.now = later(world.now, job->started);
    note("job %d starts", job->kind);
    world.jobs[job->kind]++;
    world.last_job_at = world.now;
    threads += job->kind != JOB_AWAIT;
    if (threads > MOST_THREADS)
        violation("the pool has %u threads", threads);
    machine_step(time, perform, job);
}

/* ---- Threads ---- */

static void take_jobs(void *subject, int unused)
{
    (void)subject, (void)unused;
    is_thread_coming = false;
    loop_enter();
    for (struct job *job; (job = resolver_take_job(world.resolver));)
        loop_start_job(job);
    loop_leave();
}

static void wake(void *subject, int unused)
{
    (void)subject, (void)unused;
    if (world.now < wake_at)
        return;
    wake_at = NEVER;
    loop_enter();
    loop_leave();
}

static void serve_doorbell(void *subject, int unused)
{
    const IBAT_CHANGE *changes;
    size_t count;

    (void)subject, (void)unused;
    is_doorbell_due = false;
    loop_enter();
    count = driver_changes(&changes, true);
    resolver_apply(world.resolver, changes, count);
    loop_enter();
    loop_leave();
}

void loop_on_changes(void)
{
    if (is_doorbell_due || loop_is_caught_up() || resolver_is_at_rest(world.resolver))
        return;
    is_doorbell_due = true;
    machine_step(delay(), serve_doorbell, NULL);
}

void loop_leave(void)
{
    uint64_t at;

    resolver_step(world.resolver);
    calls_notify();
    loop_on_changes();
    if (!is_thread_coming && resolver_has_job(world.resolver)) {
        is_thread_coming = true;
        machine_step(delay(), take_jobs, NULL);
    }
    at = resolver_wake_at(world.resolver);
    if (at < wake_at) {
        wake_at = at;
        after(at - sooner(at, world.now), wake, NULL, 0);
    }
}

static void take_answers(void *subject, int unused)
{
    (void)subject, (void)unused;
    loop_enter();
    resolver_take_answers(world.resolver);
    loop_leave();
}

void loop_on_answers(void)
{
    if (resolver_expects_answers(world.resolver))
        after(20, take_answers, NULL, 0);
}

static void notify(void *subject, int unused)
{
    (void)subject, (void)unused;
    has_ip_change = true;
    loop_on_changes();
}

void loop_on_ip_change(void)
{
    if (world.setup.windows == CURRENT)
        after(random_below(NOTIFICATION_DELAY_MS * MS - 100), notify, NULL, 0);
}

void world_set_weather(struct weather weather)
{
    note_weather();
    memset(&world.weather, 0, sizeof(world.weather));
    world.weather.table_time = weather.table_time;
    world.weather.late = weather.late;
    world.weather.failed = weather.failed;
    world.weather.stuck = weather.stuck;
    world.weather.throttled = weather.throttled;
    world.weather.no_memory = weather.no_memory;
    note_weather();
}

static uint32_t or_default(uint32_t value, uint32_t standard)
{
    return value ? value : standard;
}

void world_start(uint64_t seed, struct setup setup)
{
    bool is_verbose = world.is_verbose;

    clock_reset();
    memset(&world, 0, sizeof(world));
    world.seed = seed;
    world.is_verbose = is_verbose;
    world.now = 100 * SECOND;
    world.first_tick = (uint32_t)(UINT32_MAX - 100000 - random_below(60000)); /* about to wrap */
    setup.age_limit_ms = or_default(setup.age_limit_ms, IBAT_DEFAULT_AGE_LIMIT_MS);
    setup.deadline_ms = or_default(setup.deadline_ms, IBAT_DEFAULT_DEADLINE_MS);
    setup.confirm_limit_ms = or_default(setup.confirm_limit_ms, IBAT_DEFAULT_CONFIRM_LIMIT_MS);
    world.setup = setup;
    world.resolver = resolver_create(&world.cache);
    wake_at = NEVER;
    is_thread_coming = is_doorbell_due = has_ip_change = has_read_host = false;
    threads = 0;
    network_reset();
    driver_reset();
    host_reset();
    calls_reset();
    promises_reset();
}
