/* One random history: a machine, some rough weather in which anything happens, a calm in which all
 * must come right, and then rest. */
#include "world.h"

#define PICK(...) \
    (((const uint32_t[]){__VA_ARGS__})[random_below(COUNT_OF(((const uint32_t[]){__VA_ARGS__})))])

static struct setup random_setup(uint64_t seed)
{
    struct setup setup;

    world.seed = ~seed;
    world.random = 0;
    setup = (struct setup){.link = (enum link)random_below(LINKS)};
    setup.windows = PICK(SERVER_2003, WINE, CURRENT, CURRENT);
    setup.peers = chance(5) ? 600 : 4 + (int)random_below(9);
    setup.age_limit_ms = chance(30) && setup.peers < 100 ? 200 : PICK(0, 0, 0, 10000);
    setup.deadline_ms = PICK(0, 0, 500);
    setup.confirm_limit_ms = chance(50) && setup.peers < 100 ? 1000 : PICK(0, 0, 10000);
    setup.has_mapping = chance(300);
    return setup;
}

static struct weather random_weather(void)
{
    struct weather weather = {0};

    if (chance(400))
        return weather;
    weather.table_time = PICK(0, 0, 5, 300, 1500) * MS;
    weather.late = PICK(0, 20, 200);
    weather.failed = PICK(0, 20, 200);
    weather.stuck = PICK(0, 0, 100);
    weather.throttled = PICK(0, 0, 500);
    weather.no_memory = PICK(0, 0, 50);
    return weather;
}

static void random_call(int peer)
{
    IBAT_OPTIONS options = {.Flags = PICK(0, 0, 0, 0, 0, IBAT_REFRESH, IBAT_CHECK)};
    size_t count = chance(100) ? 1 + (size_t)random_below((uint64_t)(world.setup.peers - peer)) : 1;
    struct call *call;

    options.Flags |= PICK(0, 0, IBAT_WANT_PATH);
    options.Flags |= PICK(0, 0, 0, IBAT_NO_WAIT);
    options.TimeoutMs = PICK(0, 0, 0, 1, 50, 300, 5000, UINT32_MAX);
    options.Tries = PICK(0, 0, 0, 0, 1, 3, 20);
    if (options.Flags & IBAT_NO_WAIT && options.TimeoutMs == UINT32_MAX)
        options.TimeoutMs = 0; /* nobody could end it */
    if (options.TimeoutMs == UINT32_MAX && options.Tries > 3)
        options.Tries = 0;
    call = call_start(count == 1 && chance(120) ? FAR_HOST : peer, count, options, chance(700));
    if (chance(50)) {
        run_for(random_below(2 * MS));
        call_cancel(call);
    }
}

static void change_peer(int peer)
{
    uint64_t choice = random_below(10);

    if (choice < 5)
        peer_move(peer, choice < 3);
    else if (choice < 8)
        peer_set_dead(peer, !world.peers[peer].is_dead);
    else if (choice == 8)
        peer_lose_entry(peer);
    else
        world.peers[peer].losses = 1;
}

static void change_host(void)
{
    uint64_t choice = random_below(9);

    if (!state_now()->is_up || state_now()->has_driver != link_has_driver()) {
        host_set_driver(true);
        host_set_link(true);
    } else if (choice == 0) {
        host_set_link(false);
    } else if (choice == 1) {
        host_set_driver(false);
    } else if (choice < 4) {
        host_set_gateway((int)random_below(3) - 1);
    } else if (choice == 4) {
        host_restart_manager();
    } else if (choice == 5) {
        world.sa_is_silent = !world.sa_is_silent;
    } else if (choice == 6) {
        subscribe(chance(700));
    } else {
        host_change_unrelated();
    }
}

static void storm(void)
{
    for (uint64_t steps = 10 + random_below(50); steps; steps--) {
        int peer = (int)random_below(chance(500) ? 3 : (uint64_t)world.setup.peers);
        uint64_t choice = random_below(100);

        if (choice < 60)
            random_call(peer);
        else if (choice < 83)
            change_peer(peer);
        else if (choice < 98)
            change_host();
        else
            world_set_weather(random_weather());
        run_for(random_below(chance(8) ? 80 * SECOND : PICK(100, 5 * MS, 300 * MS, 2 * SECOND)));
    }
}

/* The floor: a resolver that failed every call would break no other promise. */
static void check_that_all_comes_right(void)
{
    struct call *call;

    for (int peer = 0; peer < world.setup.peers; peer++) {
        peer_set_dead(peer, false);
        world.peers[peer].losses = 0;
    }
    stack_drop_all();
    run_for(later(age_limit(), 4 * SECOND));
    call = call_make(0, (size_t)world.setup.peers, (IBAT_OPTIONS){.TimeoutMs = 5000});
    for (int peer = 0; peer < world.setup.peers; peer++) {
        if (call->lookups[peer].reason)
            violation("in calm weather, peer %d fails for reason %d", peer,
                      call->lookups[peer].reason);
    }
}

void history_run(uint64_t seed)
{
    world_start(seed, random_setup(seed));
    note("link %d, Windows %d, %d peers, age limit %u, deadline %u, confirm limit %u",
         world.setup.link, world.setup.windows, world.setup.peers, world.setup.age_limit_ms,
         world.setup.deadline_ms, world.setup.confirm_limit_ms);
    world_set_weather(random_weather());
    subscribe(chance(500));
    storm();

    note("calm");
    world_set_weather((struct weather){0});
    world.sa_is_silent = false;
    host_set_driver(true);
    host_set_link(true);
    calls_cancel_all();
    run_for(2 * confirm_limit() + 2 * age_limit() + 50 * SECOND);
    promises_check_subscribers();
    check_that_all_comes_right();

    subscribe(false);
    run_for(61 * SECOND);
    promises_check_rest();
}
