/* The table of next hops, and what the IP stack's neighbour table says of each. Windows reports no
 * change of a neighbour, so a hop remembers its last MAC, and a read that shows another is a move.
 */
#include "dll/resolver/state.h"

static uint32_t hash_of(uint32_t interface_id, const IBAT_IP *ip)
{
    return hash_key(0, interface_id, ip, sizeof(*ip));
}

static bool is_hop(const struct hop *hop, uint32_t interface_id, const IBAT_IP *ip)
{
    return hop && hop->interface_id == interface_id && ip_equal(&hop->neighbour.ip, ip);
}

static struct hop *find(struct resolver *r, uint32_t interface_id, const IBAT_IP *ip)
{
    TABLE_FOR_EACH (struct hop, hop, node, &r->hops, hash_of(interface_id, ip)) {
        if (is_hop(hop, interface_id, ip))
            return hop;
    }
    return NULL;
}

static bool has_had_mac(const struct hop *hop)
{
    return !bytes_are_zero(hop->mac, IBAT_MAC_LEN);
}

static void leave_queue(struct resolver *r, struct hop *hop)
{
    if (list_is_empty(&hop->turn))
        return;
    list_remove(&hop->turn);
    r->calls -= hop->is_calling;
    hop->is_calling = hop->is_probing = false;
}

static void discard(struct resolver *r, struct hop *hop)
{
    leave_queue(r, hop);
    list_remove(&hop->unused);
    table_remove(&r->hops, &hop->node);
    free(hop);
}

void hops_forget(struct resolver *r, uint64_t unused_since)
{
    LIST_FOR_EACH_OF (struct hop, hop, unused, &r->unused_hops) {
        if (hop->used_at >= unused_since && r->hops.count <= IBAT_MAX_PEERS)
            return;
        discard(r, hop);
    }
}

void hop_release(struct resolver *r, struct hop *hop)
{
    if (!hop || --hop->users)
        return;
    if (!has_had_mac(hop) && !hop->checked_at) {
        discard(r, hop);
        return;
    }
    if (hop->is_probing || hop->is_calling) /* and not for the check of a stale entry */
        leave_queue(r, hop);
    hop->probed_at = hop->probed_before = 0;
    hop->asked_via = IBAT_VIA_NOBODY;
    hop->call_failed = hop->was_called = false;
    hop->used_at = r->now;
    list_append(&r->unused_hops, &hop->unused);
    hops_forget(r, 0);
}

bool hop_join(struct resolver *r, struct lookup *lookup)
{
    const struct answer *answer = &lookup->answer;
    struct hop *hop = lookup->hop;

    if (!is_hop(hop, answer->interface_id, &answer->next_hop)) {
        hop_release(r, hop);
        lookup->probing = (struct probing){0};
        hop = lookup->hop = find(r, answer->interface_id, &answer->next_hop);
        if (!hop) {
            hop = lookup->hop = malloc(sizeof(*hop));
            if (!hop)
                return false;
            *hop = (struct hop){.interface_id = answer->interface_id, .luid = answer->luid};
            list_init(&hop->unused);
            list_init(&hop->turn);
            table_insert(&r->hops, &hop->node, hash_of(answer->interface_id, &answer->next_hop));
        }
        list_remove(&hop->unused);
        hop->users++;
    }
    hop->neighbour = (struct neighbour){answer->source, answer->next_hop, answer->interface_index};
    hop->capabilities = lookup->rdma->capabilities;
    return true;
}

/* ---- Entries ---- */

static void report(struct resolver *r, uint32_t interface_id, uint64_t luid, const IBAT_IP *ip,
                   const uint8_t *from, const uint8_t *to)
{
    struct change change = {{IBAT_CHANGE_NEIGHBOUR, interface_id, luid, {.Ip = *ip}}, {0}, {0}};

    memcpy(change.from, from, IBAT_MAC_LEN);
    memcpy(change.to, to, IBAT_MAC_LEN);
    changes_record(r, &change);
}

static void forget_entry(struct resolver *r, struct hop *hop)
{
    memset(hop->mac, 0, IBAT_MAC_LEN);
    hop->entry = (struct neighbour_entry){.state = NEIGHBOUR_ABSENT};
    hop->read_at = hop->read_ended_at = 0;
    hop->was_silent = true;
    hop->ignore_before = r->now;
}

/* Hooks that hear every peer see each packet before the IP stack does, and report its moves. */
static bool relies_on_stack(uint32_t capabilities)
{
    return !(capabilities & INTERFACE_HEARS_PEERS);
}

void hop_report_gone(struct resolver *r, struct hop *hop)
{
    report(r, hop->interface_id, hop->luid, &hop->neighbour.ip, hop->mac,
           (uint8_t[IBAT_MAC_LEN]){0});
    if (relies_on_stack(hop->capabilities)) {
        forget_entry(r, hop);
        r->moved_at = r->now;
    }
}

void hops_take_change(struct resolver *r, const IBAT_CHANGE *change)
{
    const struct rdma_interface *rdma =
        r->host ? ports_interface(&r->host->snapshot.ports, change->InterfaceId) : NULL;
    struct hop *hop = find(r, change->InterfaceId, &change->Subject.Ip);

    if (!rdma || !relies_on_stack(rdma->capabilities))
        return;
    r->moved_at = r->now;
    if (hop)
        forget_entry(r, hop);
}

void hop_take_entry(struct resolver *r, struct hop *hop, const struct neighbour_entry *entry,
                    uint64_t read_at, uint64_t ended_at)
{
    if (read_at <= hop->read_ended_at || read_at < hop->ignore_before)
        return;
    hop->entry = *entry;
    hop->read_at = read_at;
    hop->read_ended_at = ended_at;
    if (!neighbour_has_mac(entry)) {
        hop->missing_at = later(hop->missing_at, read_at);
        hop->was_silent |= entry->state != NEIGHBOUR_ABSENT;
    } else if (relies_on_stack(hop->capabilities)) {
        if (has_had_mac(hop) && !mac_equal(hop->mac, entry->mac)) {
            report(r, hop->interface_id, hop->luid, &hop->neighbour.ip, hop->mac, entry->mac);
            r->moved_at = later(r->moved_at, read_at);
        }
        memcpy(hop->mac, entry->mac, IBAT_MAC_LEN);
        hop->seen_at = read_at;
        hop->was_silent = false;
    }
}

static bool is_pinned(const struct neighbour_entry *entry)
{
    return entry->state == NEIGHBOUR_PERMANENT;
}

/* Subscribers hear of every neighbour, also of one that this process has never looked up. Where
 * hooks report the moves, that leaves the permanent entries. */
static void compare_entries(struct resolver *r, const struct rdma_interface *rdma,
                            const IBAT_IP *ip, const struct neighbour_entry *before,
                            const struct neighbour_entry *now)
{
    const struct hop *hop = find(r, rdma->info.Id, ip);
    bool has_moved = !mac_equal(before->mac, now->mac);

    if (relies_on_stack(rdma->capabilities))
        has_moved &= !(hop && has_had_mac(hop)) && neighbour_has_mac(before) &&
                     now->state != NEIGHBOUR_ABSENT &&
                     !(rdma->capabilities & INTERFACE_REPORTS_MOVES);
    else
        has_moved = is_pinned(before) != is_pinned(now) || (is_pinned(now) && has_moved);
    if (has_moved && ip_is_unicast(ip))
        report(r, rdma->info.Id, rdma->info.Identity.Luid, ip, before->mac, now->mac);
}

static void compare_tables(struct resolver *r, const struct rdma_interface *rdma,
                           const struct neighbour_table *before, const struct neighbour_table *now)
{
    for (size_t i = 0; i < before->count; i++) {
        const struct neighbour_row *row = &before->rows[i];
        struct neighbour_entry entry = neighbours_find(now, row->index, &row->key.ip);

        if (row->index == rdma->index)
            compare_entries(r, rdma, &row->key.ip, &row->entry, &entry);
    }
    for (size_t i = 0; i < now->count; i++) {
        const struct neighbour_row *row = &now->rows[i];
        struct neighbour_entry entry = neighbours_find(before, row->index, &row->key.ip);
        struct hop *hop = row->index == rdma->index ? find(r, rdma->info.Id, &row->key.ip) : NULL;

        if (row->index == rdma->index && entry.state == NEIGHBOUR_ABSENT)
            compare_entries(r, rdma, &row->key.ip, &entry, &row->entry);
        if (hop)
            hop_take_entry(r, hop, &row->entry, r->copies[ip_is_v4(&row->key.ip)].read_at, r->now);
    }
}

void hops_take_table(struct resolver *r, bool is_v4, struct neighbour_table table, uint64_t read_at)
{
    struct table_copy before = r->copies[is_v4];
    const struct ports *ports = &r->host->snapshot.ports;

    r->copies[is_v4] = (struct table_copy){.table = table, .read_at = read_at, .ended_at = r->now};
    for (size_t i = 0; r->has_subscribers && before.read_at && i < ports->interface_count; i++)
        compare_tables(r, &ports->interfaces[i], &before.table, &table);
    free(before.table.rows);
}

/* Within the age limit a MAC serves any lookup once, but only a new read shows that there is none.
 * With hooks all that matters is whether an entry is permanent, until the stack has to ask. */
static bool is_new_enough(const struct resolver *r, const struct lookup *lookup)
{
    const struct hop *hop = lookup->hop;
    bool wants_new = lookup->flags & REFRESHES || lookup->request->options.Options.Trace;

    if (hop->read_at > lookup->since && hop->read_at >= r->outdated_at)
        return true;
    if (hop->read_at > later(lookup->since, lookup->request->started))
        return true;
    if (!hop->read_at || lookup->flags & IS_RENEWAL || r->now >= hop->read_at + age_limit(r) ||
        hop->read_at < r->outdated_at)
        return false;
    if (!relies_on_stack(hop->capabilities))
        return hop->capabilities & IBAT_INTERFACE_SOLICITS || !lookup->probing.since;
    return neighbour_has_mac(&hop->entry) && hop->read_at > lookup->probing.looked_at &&
           (!wants_new || hop->read_at > lookup->request->started);
}

bool hop_give_entry(struct resolver *r, struct lookup *lookup)
{
    struct hop *hop = lookup->hop;
    const struct table_copy *copy = &r->copies[ip_is_v4(&hop->neighbour.ip)];

    if (copy->read_at > hop->read_at &&
        (copy->read_at >= r->moved_at || copy->read_at > lookup->request->started ||
         !relies_on_stack(hop->capabilities))) {
        struct neighbour_entry entry =
            neighbours_find(&copy->table, hop->neighbour.index, &hop->neighbour.ip);

        hop_take_entry(r, hop, &entry, copy->read_at, copy->ended_at);
    }
    if (!is_new_enough(r, lookup))
        return false;
    lookup->entry = hop->entry;
    lookup->probing.looked_at = hop->read_at;
    lookup->expires = sooner(lookup->expires, hop->read_at + age_limit(r));
    return true;
}

bool hop_may_be_evicted(struct resolver *r, const struct hop *hop)
{
    struct table_copy *copy = &r->copies[ip_is_v4(&hop->neighbour.ip)];

    if (copy->counted_index != hop->neighbour.index)
        copy->is_crowded = neighbours_are_crowded(&copy->table, hop->neighbour.index);
    copy->counted_index = hop->neighbour.index;
    return copy->is_crowded;
}

/* RDMA traffic bypasses the IP stack, which therefore evicts the entries of its peers first. */
uint64_t hop_recall_entry(struct resolver *r, struct lookup *lookup)
{
    const struct hop *hop = lookup->hop;

    if (lookup->entry.state != NEIGHBOUR_ABSENT || !has_had_mac(hop) || hop->was_silent ||
        hop->read_at != r->copies[ip_is_v4(&hop->neighbour.ip)].read_at ||
        r->now >= hop->seen_at + r->confirm_limit || !hop_may_be_evicted(r, hop))
        return 0;
    lookup->entry.state = NEIGHBOUR_DYNAMIC;
    lookup->entry.via = IBAT_VIA_NET_TABLE2;
    memcpy(lookup->entry.mac, hop->mac, IBAT_MAC_LEN);
    return hop->seen_at + r->confirm_limit;
}
