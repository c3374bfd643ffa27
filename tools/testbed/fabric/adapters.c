/* Compares what each adapter should be with what softport.sys was last told, and sends the rest.
 * An interface has two adapter numbers, of which only a bond uses both. */
#include "fabric.h"

#include <stdlib.h>
#include <string.h>

enum {
    MELLANOX_GUID_MASK = 0xe7,
    /* The broadcast group: 2048 bytes, 10 Gb/s, about a second. */
    GROUP_MTU = 4,
    GROUP_RATE = 3,
    GROUP_LIFETIME = 0x12
};

static struct adapter {
    bool is_open, is_up;
    struct open_message settings;
    struct told {
        void *body;
        size_t size;
    } told[MESSAGE_KINDS];
    struct gid_message gids[MAX_SLOTS];
} adapters[SOFTPORT_ADAPTERS];
static uint32_t winofed_devices;

/* Each port of a bond keeps its number through a failover. */
unsigned adapter_of(const struct local *local)
{
    const struct line *line = &local->line;

    return 2 * local->id +
           (line->given[KEY_STANDBY] && line->value[KEY_STANDBY] < line->value[KEY_GUID]);
}

struct local *adapter_local(unsigned adapter)
{
    return adapter < SOFTPORT_ADAPTERS ? model->locals[adapter / 2] : NULL;
}

enum driver driver_of(const struct local *local)
{
    uint64_t driver = port_value(model, local, KEY_DRIVER);

    return (enum driver)(driver == DRIVER_UNSAID ? model->default_driver : driver);
}

/* The ioctl version of the vendor's device that serves an interface, or 0. */
static uint8_t winofed_version(const struct local *local)
{
    static const uint8_t versions[DRIVER_UNSAID] = {[DRIVER_WINOFED2] = 5, [DRIVER_WINOFED3] = 6};

    return local->line.value[KEY_LINK] == LINK_NONE ? 0 : versions[driver_of(local)];
}

bool adapter_is_up(const struct local *local)
{
    return !local->down && !local->halted;
}

IBAT_GID local_gid(const struct local *local)
{
    return gid_of(port_value(model, local, KEY_PREFIX), local->line.value[KEY_GUID]);
}

uint32_t local_qpn(const struct local *local)
{
    return 0x48 + local->id;
}

/* Returns false if there should be no such adapter. */
static bool describe(unsigned number, struct open_message *settings)
{
    const struct local *local = adapter_local(number);
    bool standby = local && number != adapter_of(local);
    const uint64_t *value;
    uint64_t guid, ca, port;

    if (!local || local->halted || local->line.value[KEY_LINK] == LINK_NONE ||
        (standby && !local->line.given[KEY_STANDBY]))
        return false;
    value = local->line.value;
    guid = value[standby ? KEY_STANDBY : KEY_GUID];
    ca = port_value(model, local, KEY_CA);
    port = port_value(model, local, KEY_PORT);
    *settings = (struct open_message){
        .ca_guid = htobe64(ca ? ca : guid),
        .port_guid = htobe64(guid),
        /* As Wine's iphlpapi makes it. */
        .luid = (uint64_t)IF_TYPE_ETHERNET << 48 | (uint64_t)stack_index(local) << 24,
        .pkey = htobe16((uint16_t)value[KEY_PKEY] | FULL_MEMBER),
        .vlan = (uint16_t)value[KEY_VLAN],
        .port_number = (uint8_t)(standby && ca ? 1 + (port == 1) : port),
        .link_layer = local->node ? IBAT_LINK_INFINIBAND : IBAT_LINK_ROCE,
        .solicits = local->node && value[KEY_SOLICIT],
        .asks_sa = local->node && model->managed,
        .tracks_neighbours = value[KEY_TRACKS] != 0,
        .feeds_ibat = driver_of(local) == DRIVER_HOOKS,
        .guid_mask = driver_of(local) == DRIVER_HOOKS ? 0 : MELLANOX_GUID_MASK,
        .winofed = winofed_version(local)};
    if (!local->node)
        store_be(settings->mac, IBAT_MAC_LEN, ethernet_mac(local));
    return true;
}

static void tell(unsigned number, enum message_kind kind, const void *body, size_t size)
{
    struct told *told = &adapters[number].told[kind];

    if (told->body && told->size == size && !memcmp(told->body, body, size))
        return;
    free(told->body);
    *told = (struct told){memcpy(allocate(size), body, size), size};
    channel_send(kind, number, body, size);
}

static void forget(struct adapter *adapter)
{
    if (!adapter->is_open)
        return;
    for (size_t kind = 0; kind < MESSAGE_KINDS; kind++)
        free(adapter->told[kind].body);
    memset(adapter, 0, sizeof(*adapter));
}

static void tell_port(unsigned number, const struct local *local)
{
    struct port_message port = {.gid = local_gid(local), .lid = htobe16(local->node->lid)};
    size_t count = port_pkeys(model, local, port.pkeys);

    for (size_t i = 0; i < count; i++)
        port.pkeys[i] = htobe16(port.pkeys[i]);
    tell(number, MESSAGE_PORT, &port, offsetof(struct port_message, pkeys) + 2 * count);
}

static void tell_addresses(unsigned number, const struct local *local)
{
    static IBAT_ADDRESS addresses[MAX_ADDRESSES];
    size_t count = local->line.value[KEY_IP];

    for (size_t i = 0; i < count; i++) {
        const struct ip *ip = &local->line.addresses[i].ip;

        memcpy(addresses[i].Ip.Bytes, ip->bytes, sizeof(IBAT_IP));
        addresses[i].ScopeId = ip_is_link_local(ip) ? stack_index(local) : 0;
    }
    tell(number, MESSAGE_ADDRESSES, addresses, count * sizeof(*addresses));
}

static void fill_pair(struct gid_message *slots, const void *gid)
{
    for (unsigned i = 0; i < 2; i++) {
        memcpy(&slots[i].gid, gid, sizeof(IBAT_GID));
        slots[i].type = IBAT_GID_ROCE_V1 + i;
    }
}

/* Slots are emptied in one pass over the adapters and filled in another, as one may change hands.
 */
static void tell_gids(unsigned number, const struct local *local, bool filling)
{
    struct gid_message slots[MAX_SLOTS] = {0}, *told = adapters[number].gids;
    uint64_t mac = ethernet_mac(local) ^ 0x020000000000;
    IBAT_GID base = gid_of(0xfe80ULL << 48, mac >> 24 << 40 | 0xfffeULL << 24 | (mac & 0xffffff));

    if (number == adapter_of(local)) {
        if (local_holds_defaults(model, local))
            fill_pair(slots, &base);
        for (size_t i = 0; local->slot != NO_SLOT && i < local->line.value[KEY_IP]; i++)
            fill_pair(&slots[local->slot + 2 * i], &local->line.addresses[i].ip);
    }
    for (unsigned i = 0; i < MAX_SLOTS; i++) {
        slots[i].index = told[i].index = i;
        if (slots[i].type == told[i].type && !memcmp(slots[i].gid.raw, told[i].gid.raw, 16))
            continue;
        told[i] = filling ? slots[i] : (struct gid_message){.index = i};
        if (filling || !slots[i].type)
            channel_send(MESSAGE_GID, number, &told[i], sizeof(told[i]));
    }
}

/* Returns whether the link has just come up. */
static bool tell_link(unsigned number, const struct local *local)
{
    const uint64_t *value = local->line.value;
    bool was_up = adapters[number].is_up;
    struct link_message link = {.up = !local->down,
                                .qpn = local_qpn(local),
                                .broadcast = {.Lid = htobe16(0xc000),
                                              .Scope = 2,
                                              .Sl = (uint8_t)value[KEY_SL],
                                              .Mtu = GROUP_MTU,
                                              .Rate = GROUP_RATE,
                                              .Lifetime = GROUP_LIFETIME},
                                .ethernet = {.Mtu = (uint32_t)value[KEY_MTU],
                                             .DefaultTrafficClass = (uint8_t)value[KEY_TCLASS]}};

    link.ethernet.SlOfDscp[value[KEY_TCLASS] >> 2] = (uint8_t)value[KEY_SL];
    tell(number, MESSAGE_LINK, &link, sizeof(link));
    adapters[number].is_up = link.up;
    return link.up && !was_up;
}

static void tell_error(unsigned number, const struct local *local)
{
    /* A Win32 error, and the NTSTATUS that gives it. */
    static const uint32_t statuses[][2] = {{0, 0},
                                           {5, 0xc0000022},
                                           {67, 0xc00000cc},
                                           {87, 0xc000000d},
                                           {121, 0xc00000b5},
                                           {1231, 0xc000023c},
                                           {1232, 0xc000023d},
                                           {1450, 0xc000009a}};

    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i][0] == local->line.value[KEY_ERROR])
            tell(number, MESSAGE_ERROR, &statuses[i][1], sizeof(statuses[i][1]));
}

static void take_away(unsigned number)
{
    struct open_message settings;

    if (!describe(number, &settings) ||
        memcmp(&settings, &adapters[number].settings, sizeof(settings))) {
        channel_send(MESSAGE_HALT, number, NULL, 0);
        forget(&adapters[number]);
    } else if (settings.link_layer == IBAT_LINK_ROCE) {
        tell_gids(number, adapter_local(number), false);
    }
}

static void tell_winofed_devices(void)
{
    uint32_t versions = 0;

    FOR_EACH_INTERFACE (local, model)
        versions |= 1U << winofed_version(local) & ~1U;
    if (versions != winofed_devices)
        channel_send(MESSAGE_WINOFED, 0, &versions, sizeof(versions));
    winofed_devices = versions;
}

void adapters_update(void)
{
    bool replay = false;

    for (unsigned number = 0; number < SOFTPORT_ADAPTERS; number++)
        if (adapters[number].is_open)
            take_away(number);
    for (unsigned number = 0; number < SOFTPORT_ADAPTERS; number++) {
        struct adapter *adapter = &adapters[number];
        const struct local *local = adapter_local(number);

        if (!describe(number, &adapter->settings))
            continue;
        adapter->is_open = true;
        tell(number, MESSAGE_OPEN, &adapter->settings, sizeof(adapter->settings));
        tell_addresses(number, local);
        tell_error(number, local);
        if (local->node)
            tell_port(number, local);
        else
            tell_gids(number, local, true);
        replay |= tell_link(number, local) && adapter->settings.tracks_neighbours;
    }
    tell_winofed_devices();
    if (replay)
        neighbours_replay();
}

void adapters_reset(void)
{
    winofed_devices = 0;
    for (size_t number = 0; number < SOFTPORT_ADAPTERS; number++)
        forget(&adapters[number]);
}

void adapters_new_manager(void)
{
    for (unsigned number = 0; number < SOFTPORT_ADAPTERS; number++)
        if (adapters[number].is_open && adapters[number].settings.asks_sa)
            channel_send(MESSAGE_NEW_MANAGER, number, NULL, 0);
}

/* What OID_802_3_MULTICAST_LIST would bring. Linux lists each device's MACs together. */
void adapters_tell_multicast(void)
{
    static uint8_t macs[SOFTPORT_MAX_MESSAGE / 8][IBAT_MAC_LEN];
    FILE *file = fopen("/proc/self/net/dev_mcast", "re");
    size_t count = 0;
    char row[128];
    int index = 0;

    for (bool more = file; more;) {
        const struct local *local = stack_local(index);
        int next = (more = fgets(row, sizeof(row), file)) ? (int)strtol(row, NULL, 10) : 0;

        if (next != index && local && local->node && adapters[adapter_of(local)].is_open)
            tell(adapter_of(local), MESSAGE_MULTICAST, macs, count * IBAT_MAC_LEN);
        count = next == index ? count : 0;
        index = next;
        if (more && count < COUNT_OF(macs))
            store_be(macs[count++], IBAT_MAC_LEN, strtoull(strrchr(row, ' '), NULL, 16));
    }
    if (file)
        fclose(file);
}
