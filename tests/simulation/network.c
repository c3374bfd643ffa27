#include "world.h"

enum {
    FIRST_PEER = 0x0a000100,
    FAR_ADDRESS = 0x0a090005,
    REACHABLE_MS = 15000, /* then an entry is Stale */
    RETRANSMIT_MS = 1000,
    REQUESTS = 3,
    CHECK_MS = 5000 /* from the first use of a Stale entry to the stack's own check */
};

static struct row {
    enum {
        NONE,
        INCOMPLETE,
        UNREACHABLE,
        VALID,
        PINNED
    } state;
    int version;
    int epoch; /* differs after each change of state, which ends the timers of the last */
    bool is_being_checked;
    uint64_t confirmed_at;
    struct list by_age;
    struct job *call; /* that waits for it */
    event_handler *on_return;
} * rows;

static struct list by_age;
static size_t row_count;

IBAT_IP ip_of_peer(int peer)
{
    return ip_from_v4(&(uint32_t){swap32(peer == FAR_HOST ? FAR_ADDRESS : FIRST_PEER + peer)});
}

int peer_of_ip(const IBAT_IP *ip)
{
    return ip_v4_value(ip) == FAR_ADDRESS ? FAR_HOST : (int)(ip_v4_value(ip) - FIRST_PEER);
}

void mac_of_peer(int peer, int version, uint8_t *mac)
{
    memcpy(mac, (uint8_t[]){2, 2, 0xc9, (uint8_t)(peer >> 8), (uint8_t)peer, (uint8_t)version},
           IBAT_MAC_LEN);
}

IBAT_GID gid_of_peer(int peer, int version)
{
    return (IBAT_GID){.raw = {0xfe, 0x80, [9] = 2, 0xc9, 3, 0, (uint8_t)(peer >> 8), (uint8_t)peer,
                              (uint8_t)version}};
}

uint16_t lid_of_peer(int peer, int version, unsigned manager)
{
    return swap16((uint16_t)(1 + (manager % 64 * VERSIONS + version) * 64 + peer % 64));
}

void network_reset(void)
{
    world.peers = model_allocate(world.setup.peers * sizeof(*world.peers));
    rows = model_allocate(world.setup.peers * sizeof(*rows));
    for (int i = 0; i < world.setup.peers; i++) {
        list_init(&rows[i].by_age);
        world.peers[i].delay = 50 + random_below(chance(100) ? 3 * MS : 300);
    }
    list_init(&by_age);
    row_count = 0;
}

/* ---- The neighbour table ---- */

static bool has_mac(const struct row *row)
{
    return row->state >= VALID;
}

/* A MAC may be given while the table has it, and for so long after that. */
static void set_row(int peer, int state, int version, uint64_t grace)
{
    struct row *row = &rows[peer];
    bool was_pinned = row->state == PINNED;

    if (has_mac(row) && (!link_hears_peers() || was_pinned))
        world.peers[peer].good_until[row->version] = world.now + grace;
    if (has_mac(row) && state < VALID && world.setup.link == TRACKED_ROCE)
        driver_lose(peer);
    row_count += (state != NONE) - (row->state != NONE);
    row->state = state;
    row->version = version;
    row->epoch++;
    row->is_being_checked = false;
    list_remove(&row->by_age);
    if (state != NONE)
        list_append(&by_age, &row->by_age);
    if (has_mac(row) && (!link_hears_peers() || state == PINNED))
        world.peers[peer].good_until[version] = NEVER;
    if (has_mac(row) && world.setup.link == TRACKED_ROCE)
        driver_hear(peer, version);
}

/* The DLL may remember a neighbour that a crowded table has lost. */
static uint64_t grace_after_removal(void)
{
    return world.setup.peers >= NEIGHBOUR_LIMIT / 2 ? later(confirm_limit(), age_limit())
                                                    : age_limit();
}

static void stack_drop(int peer)
{
    uint64_t *good_until = world.peers[peer].good_until;

    if (rows[peer].state == NONE)
        return;
    /* A full table may evict an entry that has moved, before any read has seen the move. */
    for (int old = 0; !link_hears_peers() && old < rows[peer].version; old++) {
        if (good_until[old] > world.now && good_until[old] != NEVER)
            good_until[old] += grace_after_removal() - age_limit();
    }
    set_row(peer, NONE, 0, grace_after_removal());
}

void stack_drop_all(void)
{
    for (int peer = 0; peer < world.setup.peers; peer++)
        stack_drop(peer);
}

void stack_pin(int peer, int version)
{
    set_row(peer, PINNED, version, age_limit());
}

struct neighbour_entry stack_entry(int peer)
{
    const struct row *row = &rows[peer];
    struct neighbour_entry entry = {.state =
                                        row->state == NONE ? NEIGHBOUR_ABSENT : NEIGHBOUR_SILENT,
                                    .via = IBAT_VIA_NET_TABLE2};

    if (has_mac(row)) {
        entry.state = row->state == PINNED ? NEIGHBOUR_PERMANENT : NEIGHBOUR_DYNAMIC;
        entry.is_stale = row->state == VALID && world.setup.windows != SERVER_2003 &&
                         world.now > row->confirmed_at + REACHABLE_MS * MS;
        mac_of_peer(peer, row->version, entry.mac);
    }
    return entry;
}

struct neighbour_table stack_table(void)
{
    struct neighbour_table table = {.rows = malloc((row_count + 1) * sizeof(*table.rows))};

    LIST_FOR_EACH_OF (struct row, row, by_age, &by_age) {
        int peer = (int)(row - rows);

        if (table.rows)
            table.rows[table.count++] =
                (struct neighbour_row){{.ip = ip_of_peer(peer)}, RDMA_INDEX, stack_entry(peer)};
    }
    ip_keys_index(table.rows, table.count, sizeof(*table.rows));
    return table;
}

/* ---- Packets ---- */

static void end_call(int peer, int version, bool is_answered)
{
    struct row *row = &rows[peer];
    struct neighbour_entry *entry = &row->call->probes->entry;
    uint64_t *good_until = &world.peers[peer].good_until[version];

    if (is_answered) {
        entry->state = NEIGHBOUR_DYNAMIC;
        entry->via = world.setup.windows == CURRENT ? IBAT_VIA_RESOLVE_ENTRY2 : IBAT_VIA_SEND_ARP;
        mac_of_peer(peer, version, entry->mac);
        if (!link_hears_peers())
            *good_until = later(*good_until, world.now + grace_after_removal());
    }
    after(0, row->on_return, row->call, 0);
    row->call = NULL;
}

static void receive(int peer, int version, bool is_reply)
{
    struct row *row = &rows[peer];

    if (!state_now()->is_up || version != world.peers[peer].version)
        return;
    world.peers[peer].spoke_at[version] = world.now;
    if (world.setup.link <= MUTE_HOOKS)
        driver_hear(peer, version);
    if (row->state != NONE && row->state != PINNED) {
        set_row(peer, VALID, version, age_limit());
        row->confirmed_at = is_reply ? world.now : 0;
    }
    if (row->call && (is_reply || row->state == VALID))
        end_call(peer, version, true);
}

static void receive_reply(void *peer, int version)
{
    receive((int)((struct peer *)peer - world.peers), version, true);
}

void network_ask(int number)
{
    struct peer *peer = &world.peers[number];

    if (peer->is_dead || !state_now()->is_up)
        return;
    if (peer->losses) {
        peer->losses--;
        peer->unreliable_at = world.now + RETRANSMIT_MS * MS;
        return;
    }
    after(peer->delay, receive_reply, peer, peer->version);
}

void peer_move(int number, bool announces)
{
    struct peer *peer = &world.peers[number];
    bool has_entry = rows[number].state != NONE;

    if (peer->version == VERSIONS - 1 || peer->is_dead)
        return;
    note("peer %d moves to version %d%s", number, peer->version + 1,
         announces ? "" : " in silence");
    peer->version++;
    peer->unreliable_at = world.now + RETRANSMIT_MS * MS; /* a reply on its way is lost */
    promises_on_peer_change(number,
                            announces && state_now()->is_up && (has_entry || link_hears_peers()));
    if (announces)
        receive(number, peer->version, false);
}

void peer_lose_entry(int number)
{
    note("the stack drops peer %d", number);
    world.peers[number].unreliable_at = later(world.peers[number].unreliable_at, world.now);
    stack_drop(number);
}

void peer_set_dead(int number, bool is_dead)
{
    struct peer *peer = &world.peers[number];

    if (peer->is_dead == is_dead)
        return;
    note("peer %d %s", number, is_dead ? "dies" : "returns");
    peer->is_dead = is_dead;
    peer->unreliable_at = is_dead ? NEVER : world.now + RETRANSMIT_MS * MS;
    promises_on_peer_change(number, false);
}

/* ---- What the IP stack does by itself. number holds the row's epoch and a count. ---- */

static void retransmit(void *subject, int number)
{
    struct row *row = subject;
    int peer = (int)(row - rows);

    if (row->epoch != number / 4)
        return;
    if (number % 4 == REQUESTS) {
        set_row(peer, UNREACHABLE, 0, age_limit());
        return;
    }
    network_ask(peer);
    after(RETRANSMIT_MS * MS, retransmit, row, number + 1);
}

static void start_resolving(int peer)
{
    while (row_count >= NEIGHBOUR_LIMIT && !world.setup.row_time)
        stack_drop((int)(CONTAINER_OF(by_age.next, struct row, by_age) - rows));
    set_row(peer, INCOMPLETE, 0, age_limit());
    retransmit(&rows[peer], rows[peer].epoch * 4);
}

/* By unicast, which a peer that has moved does not hear. */
static void check(void *subject, int epoch)
{
    struct row *row = subject;
    int peer = (int)(row - rows);

    if (row->epoch != epoch)
        return;
    if (world.peers[peer].is_dead || world.peers[peer].version != row->version)
        set_row(peer, UNREACHABLE, 0, age_limit());
    else
        receive(peer, row->version, true);
}

void stack_send_datagram(int peer)
{
    struct row *row = &rows[peer];

    promises_on_packet(peer);
    if (row->state == NONE || row->state == UNREACHABLE) {
        start_resolving(peer);
    } else if (stack_entry(peer).is_stale && !row->is_being_checked) {
        row->is_being_checked = true;
        after(CHECK_MS * MS, check, row, row->epoch);
    }
}

static void give_up_call(void *job, int peer)
{
    if (rows[peer].call == job &&
        ((struct job *)job)->started + REQUESTS * RETRANSMIT_MS * MS <= world.now + SECOND / 2)
        end_call(peer, 0, false);
}

void stack_resolve(struct job *job, event_handler *on_return)
{
    int peer = peer_of_ip(&job->probes->neighbour.ip);
    struct row *row = &rows[peer];
    bool flushes = job->kind == JOB_FLUSH && world.setup.windows == CURRENT;

    if (row->call)
        violation("two blocking calls for peer %d at once", peer);
    if (row->state == PINNED && flushes)
        violation("a permanent entry was flushed");
    job->probes->was_sent = true;
    row->call = job;
    row->on_return = on_return;
    if (has_mac(row) && !flushes) {
        end_call(peer, row->version, true);
        return;
    }
    promises_on_packet(peer);
    if (world.setup.windows == CURRENT)
        start_resolving(peer);
    else
        network_ask(peer); /* SendARP fills no entry */
    after(REQUESTS * RETRANSMIT_MS * MS, give_up_call, job, peer);
}
