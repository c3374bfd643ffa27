/* What docs/api.md promises of an answer, a failure, a deadline and a subscriber. */
#include "world.h"

enum {
    NO_WAIT_MS = 100,
    LONGEST_TIMEOUT_MS = 5000,
    SLACK_MS = 10, /* for the model's own steps, and for a round of renewals to do its reads */
    PACKETS_A_SECOND = 10
};

struct tally tally;

/* What the program knows of each peer. */
static struct knowledge {
    int version;         /* that it was last given while subscribed, or -1 */
    uint64_t told_at;    /* when it was last told of a change */
    uint64_t owed_since; /* 0 unless that answer no longer holds, and it has not been told */
    uint64_t shown_at;   /* 0 unless the machine has seen that too */
    uint64_t polled_at;  /* the first IBAT_NO_WAIT call, whose work a later one collects */
    double packets_left;
    uint64_t packets_at;
} * known;

static uint64_t subscribed_at, last_call_at;

void promises_reset(void)
{
    known = model_allocate(world.setup.peers * sizeof(*known));
    subscribed_at = NEVER;
    last_call_at = world.now;
    promises_forget_answers();
}

/* A process learns the machine's default deadline with its first reading. */
uint64_t promised_duration(const IBAT_OPTIONS *options)
{
    uint64_t ms = options->TimeoutMs ? options->TimeoutMs : world.setup.deadline_ms;

    if (!options->TimeoutMs && world.weather_at)
        ms = later(ms, IBAT_DEFAULT_DEADLINE_MS);
    if (options->TimeoutMs == UINT32_MAX && !options->Tries && !(options->Flags & IBAT_NO_WAIT))
        return NEVER;
    if (options->TimeoutMs == UINT32_MAX)
        ms = options->Tries * (uint64_t)1000;
    return (options->Flags & IBAT_NO_WAIT ? NO_WAIT_MS : ms) * MS + SLACK_MS * MS;
}

/* ---- Packets ---- */

/* Each call may ask as often as it says, and beyond that a peer is asked a few times a second. */
static void allow_packets(int peer, double count)
{
    struct knowledge *own = &known[peer];
    double earned = (double)(world.now - own->packets_at) / SECOND * PACKETS_A_SECOND;

    if (own->packets_left < PACKETS_A_SECOND)
        own->packets_left = own->packets_left + earned < PACKETS_A_SECOND
                                ? own->packets_left + earned
                                : PACKETS_A_SECOND;
    own->packets_left += count;
    own->packets_at = world.now;
}

void promises_on_packet(int peer)
{
    world.peers[peer].asked++;
    allow_packets(peer, 0);
    if (--known[peer].packets_left < 0)
        violation("peer %d is asked too often", peer);
}

void promises_on_start(const struct call *call)
{
    const IBAT_OPTIONS *options = &call->request.options.Options;

    last_call_at = world.now;
    for (int i = 0; i < (int)call->request.count; i++) {
        int peer = call->first_peer + i;

        for (int hop = peer == FAR_HOST ? 0 : peer; hop <= (peer == FAR_HOST ? 1 : peer); hop++) {
            allow_packets(hop, 1 + options->Tries);
            if (options->Flags & IBAT_NO_WAIT && !known[hop].polled_at)
                known[hop].polled_at = world.now;
        }
    }
}

/* ---- Answers ---- */

typedef bool state_test(const struct state *state, const struct lookup *lookup);

/* Whether the host has been so at any moment since then. */
static bool has_been(state_test *test, const struct lookup *lookup, uint64_t since)
{
    for (size_t i = world.state_count; i--;) {
        if (test(&world.states[i], lookup))
            return true;
        if (world.states[i].since < since)
            break;
    }
    return false;
}

static bool is_usable(const struct state *state, const struct lookup *lookup)
{
    (void)lookup;
    return state->is_up && state->has_driver == link_has_driver();
}

static bool is_unusable(const struct state *state, const struct lookup *lookup)
{
    return !is_usable(state, lookup);
}

static bool has_that_gateway(const struct state *state, const struct lookup *lookup)
{
    return state->gateway != NO_GATEWAY && state->gateway == peer_of_ip(&lookup->answer.next_hop);
}

static bool has_no_gateway(const struct state *state, const struct lookup *lookup)
{
    (void)lookup;
    return state->gateway == NO_GATEWAY;
}

static bool is_held(const struct state *state, const struct lookup *lookup)
{
    (void)lookup;
    return state->is_held;
}

static bool has_that_lid(const struct state *state, const struct lookup *lookup)
{
    const uint8_t *gid = lookup->answer.destination_gid.raw;
    IBAT_PATH_BLOB path;

    answer_get_path(&lookup->answer, &path);
    return path.Record.DestinationLid ==
           lid_of_peer(gid[13] << 8 | gid[14], gid[15], state->manager);
}

static uint64_t route_lag(void)
{
    return world.setup.windows == CURRENT ? NOTIFICATION_DELAY_MS * MS : age_limit();
}

static void check_host_facts(const struct lookup *lookup, uint64_t started)
{
    uint64_t lag = link_has_driver() ? 0 : age_limit();

    if (!has_been(is_usable, lookup, started - lag))
        violation("an answer came from a port that was down");
    if (peer_of_ip(&lookup->key.destination) == FAR_HOST &&
        !has_been(has_that_gateway, lookup, started - route_lag()))
        violation("an answer has an old gateway");
    if (lookup->flags & IBAT_WANT_PATH && !lookup->answer.has_path)
        violation("an answer lacks its path");
    if (lookup->answer.has_path && !link_is_roce() &&
        !has_been(has_that_lid, lookup, started - lag))
        violation("a path has an old LID");
}

static void check_answer(const struct call *call, const struct lookup *lookup)
{
    const struct answer *answer = &lookup->answer;
    int number = peer_of_ip(&answer->next_hop), version = answer->destination_mac[5];
    const struct peer *peer = &world.peers[number];
    IBAT_GID gid = gid_of_peer(number, version);
    bool can_prove = link_hears_peers() || world.setup.windows == CURRENT;
    uint64_t asked_at = lookup->flags & IBAT_NO_WAIT ? known[number].polled_at : call->started;
    uint8_t mac[IBAT_MAC_LEN];

    check_host_facts(lookup, call->started);
    if (world.setup.has_mapping && !link_is_roce() && number == MAPPED_PEER &&
        (!(lookup->flags & IBAT_CHECK) || lookup->trace.via == IBAT_VIA_MAPPING)) {
        gid = gid_of_peer(number, 0);
        if (!gid_equal(&answer->destination_gid, &gid))
            violation("a mapping was passed over");
        return;
    }
    mac_of_peer(number, version, mac);
    if (link_is_roce())
        memcpy(&gid, &lookup->key.destination, sizeof(gid));
    if (version > peer->version || !mac_equal(mac, answer->destination_mac) ||
        !gid_equal(&gid, &answer->destination_gid))
        violation("the answer for peer %d is nobody's", number);
    if (peer->good_until[version] < call->started)
        violation("version %d of peer %d was given %.3f s too late", version, number,
                  (double)(call->started - peer->good_until[version]) / SECOND);
    if (lookup->flags & (IBAT_REFRESH | IBAT_CHECK) && can_prove &&
        peer->spoke_at[version] < asked_at && stack_entry(number).state != NEIGHBOUR_PERMANENT)
        violation("a refresh gave peer %d, which has not answered", number);
    if (call->started < subscribed_at || lookup->flags & IBAT_CHECK ||
        peer_of_ip(&lookup->key.destination) == FAR_HOST)
        return;
    /* An answer that was out of date when it was given has yet to be taken back. */
    if (known[number].told_at < call->started && has_been(is_usable, lookup, world.now) &&
        !has_been(is_unusable, lookup, call->started - age_limit())) {
        known[number].version = version;
        if (!known[number].owed_since && (version != peer->version || peer->is_dead))
            known[number].owed_since = world.now;
    }
}

/* ---- Failures ---- */

static bool was_rough(uint64_t since)
{
    return world.weather_at >= since || !bytes_are_zero(&world.weather, sizeof(world.weather));
}

/* Whether the next hop has been dead, slow or moving, or its packets have been lost. */
static bool was_unreliable(const struct lookup *lookup, uint64_t since)
{
    return world.peers[peer_of_ip(&lookup->answer.next_hop)].unreliable_at >= since;
}

/* One failed allocation or read is tried again, until the deadline. */
static bool may_lack_memory(const struct call *call, const struct lookup *lookup, uint64_t since)
{
    uint64_t deadline =
        sooner(world.setup.deadline_ms * MS, promised_duration(&call->request.options.Options));

    return was_rough(since) && (world.weather.no_memory || lookup->flags & IBAT_NO_WAIT ||
                                call->ended - call->started + SLACK_MS * MS >= deadline);
}

/* IBAT_E_BUSY says nothing of the peer, but a plain lookup on a calm host must not end in it. */
static bool may_be_busy(const struct call *call, const struct lookup *lookup, uint64_t since)
{
    uint32_t timeout_ms = call->request.options.Options.TimeoutMs;

    if (lookup->flags & (IBAT_REFRESH | IBAT_CHECK | IBAT_NO_WAIT) ||
        (timeout_ms && timeout_ms <= 20) || world.setup.peers > NEIGHBOUR_LIMIT / 2)
        return true;
    return was_rough(since) || world.sa_silent_at >= since ||
           (lookup->answer.interface_id && was_unreliable(lookup, since - 3 * SECOND)) ||
           has_been(is_unusable, lookup, since - SECOND);
}

static bool is_true(const struct call *call, const struct lookup *lookup)
{
    int number = peer_of_ip(&lookup->answer.next_hop);
    bool is_far = peer_of_ip(&lookup->key.destination) == FAR_HOST;
    uint64_t since = call->started;

    /* A failure that is collected later is as old as the confirm limit at most. */
    if (lookup->flags & IBAT_NO_WAIT)
        since -= confirm_limit() + LONGEST_TIMEOUT_MS * MS;
    switch (lookup->reason) {
    case IBAT_REASON_PENDING:
        return lookup->flags & IBAT_NO_WAIT;
    case IBAT_REASON_CANCELLED:
        return call->was_cancelled;
    case IBAT_REASON_PEER_HAS_NO_GID: /* a driver that has started anew, and cannot ask */
        return has_been(is_unusable, lookup, 0) &&
               ((world.setup.link == MUTE_HOOKS && !link_hears_peers()) ||
                was_unreliable(lookup, since - 250 * MS));
    case IBAT_REASON_NO_ANSWER:
        return was_unreliable(lookup, since - 250 * MS) ||
               has_been(is_unusable, lookup, since - age_limit() - SECOND);
    case IBAT_REASON_PORT_DOWN:
    case IBAT_REASON_NO_DRIVER:
        return has_been(is_unusable, lookup, since);
    case IBAT_REASON_NOT_RDMA_ROUTE:
        return is_far && has_been(has_no_gateway, lookup,
                                  since - (world.setup.windows == CURRENT ? route_lag() : 0));
    case IBAT_REASON_IP_GATEWAY:
        return is_far && !link_is_roce() &&
               has_been(has_that_gateway, lookup,
                        since - route_lag() * (world.setup.windows == CURRENT));
    case IBAT_REASON_NO_PATH:
        return lookup->flags & IBAT_WANT_PATH &&
               (world.setup.link == LISTED ||
                (world.setup.link == VENDOR && world.setup.has_mapping && number == MAPPED_PEER));
    case IBAT_REASON_SA_SILENT:
    case IBAT_REASON_DEVICE_TIMEOUT:
        return world.sa_silent_at >= since - 2 * SECOND || was_rough(since) ||
               (lookup->reason == IBAT_REASON_DEVICE_TIMEOUT &&
                call->request.options.Options.TimeoutMs == 1) ||
               was_unreliable(lookup, since) || has_been(is_unusable, lookup, since);
    case IBAT_REASON_SAVED_DATA_BUSY:
        return has_been(is_held, lookup, since);
    case IBAT_REASON_NO_MEMORY:
        return may_lack_memory(call, lookup, since);
    case IBAT_REASON_THROTTLED:
    case IBAT_REASON_SLOW_SYSTEM:
        return may_be_busy(call, lookup, since);
    default:
        return false;
    }
}

void promises_on_end(const struct call *call)
{
    if (call->ended - call->started > promised_duration(&call->request.options.Options))
        violation("a call for peer %d has overrun its deadline", call->first_peer);
    last_call_at = world.now;
    for (const struct lookup *lookup = call->lookups; lookup < call->lookups + call->request.count;
         lookup++) {
        note("peer %d: reason %d, version %d", peer_of_ip(&lookup->key.destination), lookup->reason,
             lookup->answer.destination_mac[5]);
        tally.lookups++;
        tally.successes += !lookup->reason;
        if (!lookup->reason)
            check_answer(call, lookup);
        else if (!is_true(call, lookup))
            violation("peer %d was given the untrue reason %d",
                      peer_of_ip(&lookup->key.destination), lookup->reason);
    }
}

/* ---- Subscribers ---- */

void promises_forget_answers(void)
{
    for (int peer = 0; peer < world.setup.peers; peer++) {
        known[peer].version = -1;
        known[peer].owed_since = known[peer].shown_at = 0;
    }
}

void promises_on_subscription(bool is_subscribed)
{
    subscribed_at = is_subscribed ? world.now : NEVER;
    last_call_at = world.now;
    promises_forget_answers();
}

/* In calm weather, what the machine has seen is told within the age limit. */
static void check_told(void *subject, int peer)
{
    const struct knowledge *own = subject;

    if (own->shown_at && (link_hears_peers() || stack_entry(peer).state == NEIGHBOUR_DYNAMIC) &&
        world.now >= own->shown_at + age_limit() + SLACK_MS * MS &&
        world.weather_at + 2 * age_limit() + 10 * SECOND < own->shown_at)
        violation("no subscriber has heard in time that peer %d has moved", peer);
}

void promises_on_peer_change(int number, bool is_shown)
{
    const struct peer *peer = &world.peers[number];
    struct knowledge *own = &known[number];

    if (own->version < 0)
        return;
    if (own->version == peer->version && !peer->is_dead)
        own->owed_since = 0;
    else if (!own->owed_since)
        own->owed_since = world.now;
    if (is_shown && !own->shown_at && world.setup.peers < NEIGHBOUR_LIMIT) {
        own->shown_at = world.now;
        after(age_limit() + SLACK_MS * MS, check_told, own, number);
    }
}

static void tell(int peer, bool is_named)
{
    struct knowledge *own = &known[peer];

    own->told_at = world.now;
    if (own->owed_since || is_named)
        own->version = -1;
    own->owed_since = own->shown_at = 0;
}

void promises_on_notification(const struct change *change)
{
    const IBAT_CHANGE *what = &change->change;
    int peer = peer_of_ip(&what->Subject.Ip);

    note("subscribers are told of a change of kind %u", what->Kind);
    tally.notifications++;
    if (what->Kind == IBAT_CHANGE_NEIGHBOUR) {
        uint64_t *good_until = &world.peers[peer].good_until[change->from[5]];

        /* No call that starts from now on may be given the old MAC, unless it comes back. */
        if (!link_hears_peers() && change->from[0] && change->to[0] && *good_until != NEVER)
            *good_until = sooner(*good_until, world.now);
        tell(peer, true);
    }
    for (peer = 0; peer < world.setup.peers; peer++) {
        if (what->Kind == IBAT_CHANGE_EVERYTHING ||
            (what->Kind == IBAT_CHANGE_INTERFACE && what->InterfaceId == INTERFACE_ID))
            tell(peer, what->Kind == IBAT_CHANGE_EVERYTHING);
    }
}

/* Server 2003 never checks an entry, so IBAT is then as right as it. */
void promises_check_subscribers(void)
{
    bool follows_stack = !link_hears_peers() && world.setup.windows == SERVER_2003;

    for (int peer = 0; peer < world.setup.peers; peer++) {
        if (known[peer].owed_since &&
            !(follows_stack && world.peers[peer].good_until[known[peer].version] > world.now))
            violation("no subscriber has heard that peer %d is not as it was at %.3f", peer,
                      (double)known[peer].owed_since / SECOND);
    }
}

void promises_check_rest(void)
{
    size_t needed = 1 + (world.cache.allocated + CACHE_SLAB_ENTRIES - 1) / CACHE_SLAB_ENTRIES;

    for (const struct cache_index *index = world.cache.index; index; index = index->older)
        needed++;
    if (world.last_job_at > last_call_at + 60 * SECOND ||
        resolver_wake_at(world.resolver) != NEVER || !resolver_is_at_rest(world.resolver))
        violation("the process is still busy a minute after its last call");
    if (blocks_held() != needed || hosts_alive() > 1)
        violation("at rest the process holds %zu blocks, not %zu, and %u readings", blocks_held(),
                  needed, hosts_alive());
}
