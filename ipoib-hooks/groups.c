/* The multicast groups that an adapter must be in. The IP stack's list of MACs has too few bits of
 * most groups, and its reports leave some out, so each completes the other. */
#include "hooks.h"

/* A group that was reported, or the likeliest one for a listed MAC. Only PASSIVE_LEVEL calls remove
 * one, so they can walk the adapter's list and release the lock on the way. */
struct group {
    struct table_node by_mac;
    struct list link;
    IPOIB_ADAPTER *adapter;
    IBAT_IP address;
    uint32_t listed; /* the number of the last list that had its MAC, or 0 */
    bool permanent, reported;
    bool joined;
    uint8_t joined_scope;
    uint32_t joined_epoch;
};

/* The IP stack never sends a report for these two. */
static const IBAT_IP all_hosts[] = {{.Bytes = {[10] = 0xff, 0xff, 224, 0, 0, 1}},
                                    {.Bytes = {0xff, 0x02, [15] = 1}}};

static uint64_t mac_of(const IBAT_IP *address)
{
    uint64_t mac = 0;

    mac_of_group(address, (uint8_t *)&mac);
    return mac;
}

static uint32_t hash_of(const IPOIB_ADAPTER *adapter, const IBAT_IP *address)
{
    return (uint32_t)hash_mix(adapter->seed, mac_of(address));
}

/* Returns false for a MAC that no IP group has. */
static bool likeliest_group(const uint8_t *mac, IBAT_IP *address)
{
    uint64_t given = 0;

    *address = all_hosts[mac[0] == 0x33];
    memcpy(address->Bytes + 13, mac + 3, 3);
    if (mac[0] == 0x33) {
        address->Bytes[11] = mac[2] == 0xff; /* ff02::1:ff00:0/104, the solicited nodes */
        address->Bytes[12] = mac[2];
    }
    memcpy(&given, mac, IBAT_MAC_LEN);
    return mac_of(address) == given;
}

/* The solicited-node groups and the link's well-known ones need no report to be believed. */
static bool is_certain(const IBAT_IP *likeliest)
{
    const uint8_t *low = likeliest->Bytes + IP_V4_OFFSET;

    return low[0] == 0xff || (!low[1] && !low[2] && (ip_is_v4(likeliest) || !low[0]));
}

static LOCKED bool is_wanted(const struct group *group)
{
    return group->adapter->link_up &&
           (group->permanent || group->reported || (group->listed && is_certain(&group->address)));
}

static LOCKED struct group *find(const IPOIB_ADAPTER *adapter, const IBAT_IP *address)
{
    uint32_t hash = hash_of(adapter, address);

    TABLE_FOR_EACH (struct group, each, by_mac, &adapter->port->groups_by_mac, hash) {
        if (each->adapter == adapter && ip_equal(&each->address, address))
            return each;
    }
    return NULL;
}

static LOCKED struct group *find_or_add(IPOIB_ADAPTER *adapter, const IBAT_IP *address)
{
    struct group *group = find(adapter, address);

    if (group || !(group = ipoib_allocate(adapter->port, sizeof(*group))))
        return group;
    group->adapter = adapter;
    group->address = *address;
    list_append(&adapter->groups, &group->link);
    table_insert(&adapter->port->groups_by_mac, &group->by_mac, hash_of(adapter, address));
    adapter->group_count++;
    return group;
}

static LOCKED void discard(struct group *group)
{
    IPOIB_ADAPTER *adapter = group->adapter;

    list_remove(&group->link);
    table_remove(&adapter->port->groups_by_mac, &group->by_mac);
    adapter->group_count--;
    ipoib_free(adapter->port, group);
}

IBAT_STATUS ipoib_groups_start(IPOIB_ADAPTER *adapter)
{
    for (size_t i = 0; adapter->join && i < COUNT_OF(all_hosts); i++) {
        struct group *group = find_or_add(adapter, &all_hosts[i]);

        if (!group)
            return IBAT_NO_MEMORY;
        group->permanent = true;
    }
    return IBAT_OK;
}

/* A group that finds no room is passed over. The stack reports it again later. */
void ipoib_group_report(IPOIB_ADAPTER *adapter, const IBAT_IP *address, bool member)
{
    struct group *group;

    if (!adapter->join)
        return;
    ipoib_lock(adapter->port);
    group = member && adapter->group_count < 2 * IPOIB_MAX_GROUPS + COUNT_OF(all_hosts)
                ? find_or_add(adapter, address)
                : find(adapter, address);
    if (group && group->reported != member) {
        group->reported = member;
        ipoib_defer(adapter->port, WORK_GROUPS);
    }
    ipoib_unlock(adapter->port);
}

static IBAT_GID joined_mgid(const struct group *group)
{
    return gid_of_group(&group->address, group->adapter->config.PKey, group->joined_scope);
}

/* An MGID drops an IPv6 group's scope, so ff02::1:3 and ff05::1:3 have the same. */
static LOCKED bool is_joined_for_another(const struct group *group, const IBAT_GID *mgid)
{
    TABLE_FOR_EACH (struct group, each, by_mac, &group->adapter->port->groups_by_mac,
                    group->by_mac.hash) {
        IBAT_GID other = joined_mgid(each);

        if (each->adapter == group->adapter && each->joined && gid_equal(&other, mgid))
            return true;
    }
    return false;
}

/* Calls Join or Leave as needed, and releases the lock for that. */
static LOCKED void settle(struct group *group)
{
    IPOIB_ADAPTER *adapter = group->adapter;
    IPOIB_PORT *port = adapter->port;
    IBAT_GID mgid = joined_mgid(group);

    if (group->joined && (!is_wanted(group) || group->joined_scope != adapter->broadcast.Scope)) {
        group->joined = false;
        if (!is_joined_for_another(group, &mgid)) {
            ipoib_unlock(port);
            adapter->leave(adapter->config.Context, &mgid);
            ipoib_lock(port);
        }
    }
    if (is_wanted(group) && (!group->joined || group->joined_epoch != port->subnet_epoch)) {
        group->joined = true;
        group->joined_scope = adapter->broadcast.Scope;
        group->joined_epoch = port->subnet_epoch;
        mgid = joined_mgid(group);
        ipoib_unlock(port);
        adapter->join(adapter->config.Context, &mgid);
        ipoib_lock(port);
    }
}

/* Calls visit for each group, and frees those that nothing needs afterwards. */
static PASSIVE void walk(IPOIB_ADAPTER *adapter, void (*visit)(struct group *group))
{
    ipoib_lock(adapter->port);
    for (struct list *link = adapter->groups.next; link != &adapter->groups;) {
        struct group *group = CONTAINER_OF(link, struct group, link);

        ipoib_unlock(adapter->port);
        ipoib_lock(adapter->port);
        visit(group);
        link = link->next;
        if (!group->permanent && !group->reported && !group->listed && !group->joined)
            discard(group);
    }
    ipoib_unlock(adapter->port);
}

void ipoib_groups_settle(IPOIB_ADAPTER *adapter)
{
    walk(adapter, settle);
}

static LOCKED void forget(struct group *group)
{
    group->permanent = group->reported = false;
    group->listed = 0;
}

void ipoib_groups_free(IPOIB_ADAPTER *adapter)
{
    walk(adapter, forget);
}

/* The stack need not say that it leaves: under IGMP 1 and 2, only the last to report does. */
static LOCKED void expire_if_unlisted(struct group *group)
{
    if (!group->listed || group->listed == group->adapter->multicast_lists)
        return;
    group->listed = 0;
    TABLE_FOR_EACH (struct group, each, by_mac, &group->adapter->port->groups_by_mac,
                    group->by_mac.hash) {
        if (each->adapter == group->adapter && mac_of(&each->address) == mac_of(&group->address))
            each->reported = false;
    }
}

PASSIVE IBAT_STATUS IBAT_CALL IpoibSetMulticastList(IPOIB_ADAPTER *adapter, const UINT8 *macs,
                                                    UINT32 count)
{
    IBAT_STATUS status = IBAT_OK;

    if (!adapter->join || (count && !macs))
        return IBAT_INVALID;
    if (count > IPOIB_MAX_GROUPS)
        return IBAT_OVER_LIMIT;

    adapter->multicast_lists += adapter->multicast_lists == UINT32_MAX ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        struct group *group;
        IBAT_IP address;

        if (!likeliest_group(macs + i * IBAT_MAC_LEN, &address))
            continue;
        ipoib_lock(adapter->port);
        group = find_or_add(adapter, &address);
        if (group)
            group->listed = adapter->multicast_lists;
        else
            status = IBAT_NO_MEMORY;
        ipoib_unlock(adapter->port);
    }
    walk(adapter, expire_if_unlisted);
    ipoib_groups_settle(adapter);
    return status;
}
