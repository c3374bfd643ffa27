#include "world.h"

enum {
    CONFIRM_GAP_MS = 1000,
    SA_GIVES_UP_MS = 10000
};

static struct claim {
    int version;
    uint32_t serial;
    bool is_standing;
    uint64_t heard_at, solicited_at;
    uint8_t known_versions; /* a bit for each whose MAC the adapter has seen */
    /* Its path, whichever the version. */
    bool has_path;
    uint64_t query_ends, query_at;
} * claims;

static IBAT_CHANGE changes[IBAT_REMEMBERED_CHANGES];
static size_t change_count;
static uint64_t generation, topology_generation;

void driver_reset(void)
{
    claims = model_allocate(world.setup.peers * sizeof(*claims));
    change_count = 0;
    generation = topology_generation = 1;
}

void driver_report(uint32_t kind, uint32_t interface_id, const void *subject)
{
    IBAT_CHANGE change = {.Kind = kind, .InterfaceId = interface_id};

    if (!link_has_driver())
        return;
    if (subject)
        memcpy(&change.Subject, subject, sizeof(change.Subject));
    if (change_count == COUNT_OF(changes)) {
        change = (IBAT_CHANGE){.Kind = IBAT_CHANGE_EVERYTHING};
        change_count = 0;
    }
    changes[change_count++] = change;
    generation++;
    topology_generation = change_is_of_peer(&change) ? topology_generation : generation;
    loop_on_changes();
}

size_t driver_changes(const IBAT_CHANGE **given, bool take)
{
    size_t count = change_count;

    *given = changes;
    change_count = take ? 0 : count;
    return count;
}

uint64_t driver_topology_generation(void)
{
    return topology_generation;
}

/* From this moment no call that starts may be given the claim. */
static void end_claim(int peer)
{
    uint64_t *good_until = &world.peers[peer].good_until[claims[peer].version];

    if (claims[peer].is_standing && link_hears_peers() && *good_until != NEVER)
        *good_until = sooner(*good_until, world.now);
    claims[peer].is_standing = false;
}

void driver_lose(int peer)
{
    IBAT_IP ip = ip_of_peer(peer);

    if (claims[peer].is_standing)
        driver_report(IBAT_CHANGE_NEIGHBOUR, INTERFACE_ID, &ip);
    end_claim(peer);
}

void driver_forget_peers(void)
{
    for (int peer = 0; peer < world.setup.peers; peer++) {
        end_claim(peer);
        claims[peer] = (struct claim){.serial = claims[peer].serial};
    }
}

void driver_hear(int peer, int version)
{
    struct claim *claim = &claims[peer];
    uint64_t *good_until = &world.peers[peer].good_until[version];

    if (!state_now()->has_driver)
        return;
    if (claim->version != version)
        driver_lose(peer);
    claim->version = version;
    claim->known_versions |= (uint8_t)(1 << version);
    claim->serial++;
    claim->is_standing = true;
    claim->heard_at = world.now;
    if (link_hears_peers() && *good_until != NEVER)
        *good_until = world.now + confirm_limit();
    if (claim->solicited_at)
        loop_on_answers();
    claim->solicited_at = 0;
}

static void solicit(int peer, IBAT_LOOKUP *lookup)
{
    if (world.setup.link == HOOKS && chance(world.weather.throttled)) {
        lookup->Found |= IBAT_FOUND_THROTTLED;
        return;
    }
    claims[peer].solicited_at = world.now;
    if (world.setup.link != HOOKS)
        return;
    lookup->Found |= IBAT_FOUND_SOLICITED;
    promises_on_packet(peer);
    network_ask(peer);
}

void driver_lookup(IBAT_LOOKUP *lookup)
{
    int peer = peer_of_ip(&lookup->Address);
    struct claim *claim = &claims[peer];
    uint64_t life =
        claim->heard_at + confirm_limit() - sooner(claim->heard_at + confirm_limit(), world.now);

    lookup->Found = state_now()->is_up ? IBAT_FOUND_INTERFACE : 0;
    if (!lookup->Found)
        return;
    if (lookup->Flags & IBAT_LOOKUP_MAC && claim->known_versions >> lookup->Mac[5] & 1) {
        lookup->Found |= IBAT_FOUND_MAC;
        lookup->Gid = gid_of_peer(peer, lookup->Mac[5]);
    }
    if (lookup->Flags & IBAT_LOOKUP_WITHDRAW && (claim->solicited_at || world.setup.link != HOOKS))
        driver_lose(peer);
    lookup->ClaimSerial = claim->serial;
    lookup->LifeMs = claim->is_standing && link_hears_peers() ? (uint32_t)(life / MS) : 0;
    if (claim->is_standing && (lookup->LifeMs || !link_hears_peers())) {
        lookup->Found |= IBAT_FOUND_CLAIM;
        mac_of_peer(peer, claim->version, lookup->ClaimMac);
        lookup->ClaimGid = gid_of_peer(peer, claim->version);
    } else if (link_hears_peers()) {
        lookup->Found |= IBAT_FOUND_STALE;
    }
    if (lookup->Flags & IBAT_LOOKUP_SOLICIT ||
        (lookup->Flags & IBAT_LOOKUP_CONFIRM && lookup->LifeMs && life <= confirm_limit() / 3 &&
         (!claim->solicited_at || world.now > claim->solicited_at + CONFIRM_GAP_MS * MS)))
        solicit(peer, lookup);
}

IBAT_PATH_RECORD path_to_peer(int peer, int version)
{
    return (IBAT_PATH_RECORD){.DestinationGid = gid_of_peer(peer, version),
                              .SourceGid.raw = {0xfe, 0x80, [15] = 1},
                              .DestinationLid = lid_of_peer(peer, version, state_now()->manager),
                              .PKey = UINT16_MAX};
}

static void announce_path(void *unused, int number)
{
    (void)unused, (void)number;
    loop_on_answers();
}

void driver_get_path(IBAT_PATH_LOOKUP *lookup)
{
    const uint8_t *gid = lookup->Path.Record.DestinationGid.raw;
    int peer = gid[13] << 8 | gid[14], version = gid[15];
    struct claim *claim = &claims[peer];
    bool awaits = lookup->Flags & (IBAT_PATH_REFRESH | IBAT_PATH_AWAIT_REFRESH), has_failed = false;

    if (claim->query_ends && world.now >= claim->query_ends) {
        has_failed = claim->query_ends - claim->query_at >= SA_GIVES_UP_MS * MS;
        claim->has_path |= !has_failed;
        claim->query_ends = 0;
    }
    if (!has_failed && !claim->query_ends && lookup->Flags & IBAT_PATH_QUERY &&
        (!claim->has_path || lookup->Flags & IBAT_PATH_REFRESH)) {
        claim->query_at = world.now;
        claim->query_ends =
            world.now + (world.sa_is_silent ? SA_GIVES_UP_MS * MS : 100 + random_below(MS));
        world.sa_silent_at =
            world.sa_is_silent ? later(world.sa_silent_at, claim->query_ends) : world.sa_silent_at;
        after(claim->query_ends - world.now, announce_path, NULL, 0);
    }
    lookup->Flags &= ~(uint32_t)IBAT_PATH_REFRESH;
    if (!state_now()->is_up)
        lookup->State = IBAT_PATH_NO_INTERFACE;
    else if (claim->has_path && !(awaits && (claim->query_ends || has_failed)))
        lookup->State = IBAT_PATH_FOUND;
    else if (has_failed && world.now < claim->query_at + SA_GIVES_UP_MS * MS + SECOND)
        lookup->State = IBAT_PATH_SA_SILENT;
    else
        lookup->State = claim->query_ends ? IBAT_PATH_PENDING : IBAT_PATH_UNKNOWN;
    if (lookup->State == IBAT_PATH_FOUND)
        lookup->Path.Record = path_to_peer(peer, version);
}
