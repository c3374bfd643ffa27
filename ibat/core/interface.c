/* The interfaces that have registered, and their ports. */
#include "core/client.h"
#include "core/interface.h"

enum {
    MOST_LMC = 7,
    DEFAULT_ROCE_FRAME_SIZE = 1024 /* Windows's, whatever the size of jumbo frames */
};

struct list interfaces;

static GUARDED struct port ports[IBAT_MAX_INTERFACES];

/* An id is a serial number times the size of this array, plus the slot. */
static GUARDED struct interface *slots[IBAT_MAX_INTERFACES];
static GUARDED uint32_t serial;
static GUARDED struct table by_port_guid;

void interface_start(void)
{
    serial = 0;
    list_init(&interfaces);
    core_table_init(&by_port_guid);
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        list_init(&ports[i].interfaces);
        list_init(&ports[i].sa_queues);
        list_init(&ports[i].sent_paths);
    }
}

struct interface *interface_find(uint32_t id)
{
    struct interface *interface = slots[id % COUNT_OF(slots)];

    return interface && interface->id == id ? interface : NULL;
}

struct port *port_find(uint64_t guid)
{
    uint32_t hash = (uint32_t)hash_mix(core.seed, guid);

    TABLE_FOR_EACH (struct interface, interface, by_port_guid, &by_port_guid, hash) {
        if (interface->identity.PortGuid == guid)
            return interface->port;
    }
    return NULL;
}

static LOCKED uint32_t new_id(uint32_t slot)
{
    serial = serial % (UINT32_MAX / IBAT_MAX_INTERFACES) + 1;
    return serial * IBAT_MAX_INTERFACES + slot;
}

static LOCKED void retire_id(void)
{
    waiter_wake_all();
    core.has_retired_ids = core.has_work = true;
}

const struct interface *interface_next_to_release(void)
{
    if (!core.has_releases)
        return NULL;
    FOR_EACH_INTERFACE (interface) {
        if (interface->release == RELEASE_WANTED) {
            interface->release = RELEASE_CALLED;
            return interface;
        }
    }
    core.has_releases = false;
    return NULL;
}

bool interface_has_left(const struct entry *entry)
{
    return !interface_find(entry->interface_id);
}

static bool fits_port(const IBAT_INTERFACE_IDENTITY *identity, const struct port *port)
{
    if (port)
        return identity->LinkLayer ==
               CONTAINER_OF(port->interfaces.next, struct interface, of_port)->identity.LinkLayer;
    return identity->LinkLayer == IBAT_LINK_INFINIBAND || identity->LinkLayer == IBAT_LINK_ROCE;
}

enum core_status interface_add(const IBAT_INTERFACE_IDENTITY *identity, struct interface **added)
{
    struct port *port = port_find(identity->PortGuid);
    struct interface *interface;
    uint32_t slot = 0;

    if (!identity->PortGuid || !fits_port(identity, port))
        return CORE_INVALID;
    if (core.statistics.Interfaces == IBAT_MAX_INTERFACES)
        return CORE_OVER_LIMIT;
    interface = core_allocate(sizeof(*interface));
    if (!interface)
        return CORE_NO_MEMORY;
    while (slots[slot])
        slot++;
    for (size_t i = 0; !port; i++)
        port = list_is_empty(&ports[i].interfaces) ? &ports[i] : NULL;

    interface->port = port;
    interface->id = new_id(slot);
    interface->identity = *identity;
    interface->identity.Partition = pkey_as_full_member(identity->Partition);
    interface->state.PKey = interface->identity.Partition;
    slots[slot] = interface;
    list_append(&interfaces, &interface->link);
    list_append(&port->interfaces, &interface->of_port);
    table_insert(&by_port_guid, &interface->by_port_guid,
                 (uint32_t)hash_mix(core.seed, identity->PortGuid));
    core.statistics.Interfaces++;
    change_record(IBAT_CHANGE_INTERFACE, interface, NULL);
    *added = interface;
    return CORE_OK;
}

void interface_remove(struct interface *interface)
{
    change_record(IBAT_CHANGE_INTERFACE, interface, NULL);
    local_address_free(&interface->addresses);
    list_remove(&interface->link);
    list_remove(&interface->of_port);
    gid_table_leave(interface);
    table_remove(&by_port_guid, &interface->by_port_guid);
    slots[interface->id % COUNT_OF(slots)] = NULL;
    retire_id();
    core.statistics.Interfaces--;
    seam_free(interface);
}

/* The state as clients get it: with no stray bytes, and with an MTU that RoCE can really use. */
static IBAT_INTERFACE_STATE clean_state(const IBAT_INTERFACE_STATE *state)
{
    IBAT_INTERFACE_STATE clean = *state;
    IBAT_ETHERNET *ethernet = &clean.Ethernet;
    uint32_t frame_size =
        ethernet->RoceFrameSize ? ethernet->RoceFrameSize : DEFAULT_ROCE_FRAME_SIZE;

    memset(clean.Reserved, 0, sizeof(clean.Reserved));
    clean.Lmc = state->Lmc <= MOST_LMC ? state->Lmc : 0;
    memset(clean.Group.Reserved, 0, sizeof(clean.Group.Reserved));
    memset(ethernet->Reserved, 0, sizeof(ethernet->Reserved));
    if (ethernet->Mtu > frame_size + ROCE_HEADER_ROOM)
        ethernet->Mtu = frame_size + ROCE_HEADER_ROOM;
    return clean;
}

void interface_set_state(struct interface *interface, const IBAT_INTERFACE_STATE *state)
{
    IBAT_INTERFACE_STATE clean = clean_state(state);
    bool forgets = (interface->state.Up && !state->Up) ||
                   (interface_is_active(interface) && state->PKeyIndex == IBAT_NO_INDEX);

    if (bytes_equal(&clean, &interface->state, sizeof(clean)))
        return;
    interface->lid_epoch +=
        interface->state.Up &&
        (clean.SubnetEpoch != interface->state.SubnetEpoch || clean.Lid != interface->state.Lid);
    interface->state = clean;
    interface->path_epoch++;
    interface->port->sent_due = seam_now();
    change_record(IBAT_CHANGE_INTERFACE, interface, NULL);
    if (forgets) {
        retire_id();
        interface->id = new_id(interface->id % COUNT_OF(slots));
    } else {
        waiter_wake_all();
        core.has_work |= interface->port->sent_count != 0;
    }
}
