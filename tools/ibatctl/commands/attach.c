/* attach and detach: ports that an administrator declares for interfaces without hooks. */
#include <stdlib.h>

#include "commands/command.h"
#include "system/device.h"
#include "system/machine.h"
#include "system/saved.h"

enum {
    LAST_UNICAST_LID = 0xbfff,
    LAST_VLAN = 4094
};

static bool has_name(const struct adapter *adapter, const char *name)
{
    wchar_t *a = wide_from_utf8(adapter->name);
    wchar_t *b = wide_from_utf8(name);
    bool equal = lstrcmpiW(a, b) == 0;

    free(a);
    free(b);
    return equal;
}

static bool has_index_or_address(const struct adapter *adapter, const char *text)
{
    uint64_t index;
    IBAT_IP ip;

    if (number_parse(text, UINT32_MAX, &index))
        return adapter->index == index;
    for (size_t i = 0; i < adapter->address_count && ip_parse(text, &ip); i++) {
        if (ip_equal(&adapter->addresses[i].address.Ip, &ip))
            return true;
    }
    return false;
}

static const struct adapter *find_adapter(const char *text)
{
    const struct machine *machine = machine_get();

    for (size_t i = 0; i < machine->adapter_count; i++) {
        if (has_name(&machine->adapters[i], text))
            return &machine->adapters[i];
    }
    for (size_t i = 0; i < machine->adapter_count; i++) {
        if (has_index_or_address(&machine->adapters[i], text))
            return &machine->adapters[i];
    }
    return NULL;
}

static _Noreturn void fail_no_interface(const char *text)
{
    fail(EXIT_REFUSED, "unknown_interface",
         "no interface has the name, index or address \"%s\"; ipconfig lists them", text);
}

/* ---- The options ---- */

/* ibv_devinfo gives a port's GUID only as the second half of its GID. */
static IBAT_GID option_guid(const char *text)
{
    IBAT_GID gid = {.raw = {0xfe, 0x80}};

    if (strstr(text, "::") || strlen(text) > sizeof("00:02:c9:03:00:00:01:01") ||
        !guid_parse(text, &gid.unicast.interface_id))
        gid_parse(text, &gid);
    if (!gid.unicast.interface_id || gid_is_multicast(&gid))
        fail(EXIT_USAGE, "usage", "\"%s\" is not a GUID, such as 0002c90300000101", text);
    return gid;
}

static IBAT_GID option_gid(const struct arguments *arguments)
{
    const char *text = arguments->options[OPTION_PREFIX];
    IBAT_GID gid = option_guid(arguments->options[OPTION_GUID]);
    IBAT_GID prefix = gid;

    if (text &&
        (!prefix_parse(text, &prefix) || gid_is_multicast(&prefix) ||
         (prefix.unicast.interface_id && prefix.unicast.interface_id != gid.unicast.interface_id)))
        fail(EXIT_USAGE, "usage", "\"%s\" is not a 64-bit GID prefix, such as fe80::", text);
    gid.unicast.prefix = prefix.unicast.prefix;
    return gid;
}

static uint16_t option_pkey(const char *text)
{
    uint16_t pkey = UINT16_MAX;
    bool is_doubtful = false;

    if (text && (!pkey_parse(text, &pkey, &is_doubtful) || !pkey))
        fail(EXIT_USAGE, "usage", "--pkey takes a P_Key from 0x0001 to 0xffff, not \"%s\"", text);
    if (pkey == PKEY_FULL_MEMBER)
        fail(EXIT_USAGE, "usage", "0x8000 is an empty slot, not a P_Key");
    if (is_doubtful)
        warn("--pkey %s is read as decimal, which is 0x%04x; for the usual reading write 0x%d",
             text, pkey, pkey);
    return swap16(pkey);
}

static struct saved_port infiniband_port(const struct arguments *arguments)
{
    const char *const *options = arguments->options;
    struct saved_port port = {.vlan = IBAT_UNTAGGED, .link_layer = IBAT_LINK_INFINIBAND};
    bool is_first;

    if (!options[OPTION_GUID])
        fail(EXIT_USAGE, "usage",
             "attach needs --guid, the GUID of the interface's port, or --link roce");
    if (options[OPTION_VLAN])
        fail(EXIT_USAGE, "usage", "--vlan is for --link roce");
    port.gid = option_gid(arguments);
    port.ca_guid =
        option_guid(options[options[OPTION_CA] ? OPTION_CA : OPTION_GUID]).unicast.interface_id;
    port.port_number = (uint8_t)option_number(arguments, OPTION_PORT, 1, UINT8_MAX - 1, 1);
    port.lid = swap16((uint16_t)option_number(arguments, OPTION_LID, 1, LAST_UNICAST_LID, 0));
    port.pkey = option_pkey(options[OPTION_PKEY]);
    /* The driver takes no index to mean that the port has left the partition. */
    is_first = !options[OPTION_PERSISTENT] || pkey_as_full_member(port.pkey) == UINT16_MAX;
    port.pkey_index = (uint16_t)option_number(arguments, OPTION_PKEY_INDEX, 0, IBAT_NO_INDEX - 1,
                                              is_first ? 0 : IBAT_NO_INDEX);
    return port;
}

static struct saved_port declared_port(const struct arguments *arguments)
{
    const char *link = arguments->options[OPTION_LINK];

    if (!link || !_stricmp(link, "ib") || !_stricmp(link, "infiniband"))
        return infiniband_port(arguments);
    if (_stricmp(link, "roce") != 0)
        fail(EXIT_USAGE, "usage", "--link takes ib or roce, not \"%s\"", link);
    for (int option = OPTION_GUID; option <= OPTION_LID; option++) {
        if (arguments->options[option])
            fail(EXIT_USAGE, "usage", "with --link roce, attach takes only --vlan");
    }
    return (struct saved_port){
        .vlan = (uint16_t)option_number(arguments, OPTION_VLAN, 1, LAST_VLAN, IBAT_UNTAGGED),
        .link_layer = IBAT_LINK_ROCE};
}

/* ---- attach ---- */

static _Noreturn void fail_has_hooks(const struct adapter *adapter)
{
    fail(EXIT_REFUSED, "has_hooks", "the driver of %s has hooks and reports its port itself",
         adapter->name);
}

static void require_other_partition(const struct saved_port *port, uint64_t guid, uint16_t pkey,
                                    const char *holder)
{
    if (port->link_layer == IBAT_LINK_INFINIBAND && port->gid.unicast.interface_id == guid &&
        pkey_as_full_member(port->pkey) == pkey_as_full_member(pkey))
        fail(EXIT_REFUSED, "port_in_use",
             "the port %s already serves %s in partition 0x%04x; check --guid and --pkey, or "
             "detach that first",
             guid_text(guid).text, holder ? holder : "an interface that has gone",
             swap16(pkey_as_full_member(pkey)));
}

/* Returns the interface that the adapter is at present, or NULL. */
static const IBAT_INTERFACE *require_free_port(const struct saved_port *port,
                                               const struct adapter *adapter,
                                               const struct saved_data *saved)
{
    const struct machine *machine = machine_get();
    const IBAT_INTERFACE *present = NULL;

    for (size_t i = 0; i < machine->topology->InterfaceCount; i++) {
        if (machine_adapter(&machine->interfaces[i]) == adapter)
            present = &machine->interfaces[i];
    }
    if (interface_has_hooks(present))
        fail_has_hooks(adapter);
    for (size_t i = 0; i < machine->topology->InterfaceCount; i++) {
        const IBAT_INTERFACE *rdma = &machine->interfaces[i];

        if (rdma != present)
            require_other_partition(port, rdma->Identity.PortGuid, rdma->Identity.Partition,
                                    machine_name(rdma));
    }
    for (const struct saved_port *p = saved->ports; p < saved->ports + saved->port_count; p++) {
        const struct adapter *holder = machine_adapter_with_guid(p->adapter);

        if (holder != adapter)
            require_other_partition(port, p->gid.unicast.interface_id, p->pkey,
                                    holder ? holder->name : NULL);
    }
    return present;
}

static void attach_in_driver(const struct saved_port *port, const struct adapter *adapter,
                             const IBAT_ADDRESS *addresses, size_t count)
{
    IBAT_ATTACH order = {
        .Version = IBAT_DEVICE_VERSION,
        .Identity = {.CaGuid = port->ca_guid,
                     .PortGuid = port->gid.unicast.interface_id,
                     .Luid = adapter->luid,
                     .Vlan = IBAT_UNTAGGED,
                     .Partition = pkey_as_full_member(port->pkey),
                     .PortNum = port->port_number,
                     .LinkLayer = IBAT_LINK_INFINIBAND},
        .State = {
            .Gid = port->gid,
            .Lid = port->lid,
            .PKey = port->pkey,
            .PKeyIndex = port->pkey_index,
            .Up = 1,
            /* What IPoIB's broadcast group has unless it is configured: 2,048 bytes at 10 Gb/s. */
            .Group = {.Scope = 2, .Mtu = 4, .Rate = 3, .Lifetime = 0x12}}};

    require_free_port(port, adapter, saved_peek());
    if (!count)
        fail(EXIT_REFUSED, "no_address",
             "%s has no address yet; attach it once it has, or add --persistent", adapter->name);
    memcpy(order.Identity.Mac, adapter->mac, IBAT_MAC_LEN);
    if (!device_order_array(IOCTL_IBAT_ATTACH, &order, sizeof(order), addresses, count,
                            sizeof(*addresses), ERROR_ALREADY_EXISTS))
        fail_has_hooks(adapter);
}

/* By its adapter's GUID; or if that has gone, by the GUID of its port too. NULL if there is none.
 */
static struct saved_port *find_saved(const struct saved_data *saved, const char *text)
{
    uint64_t guid = 0;

    guid_parse(text, &guid);
    for (struct saved_port *p = saved->ports; p < saved->ports + saved->port_count; p++) {
        if (_stricmp(p->adapter, text) == 0 ||
            (guid && p->gid.unicast.interface_id == guid && !machine_adapter_with_guid(p->adapter)))
            return p;
    }
    return NULL;
}

static void attach_saved(struct saved_port port, const struct adapter *adapter)
{
    struct saved_data *saved = saved_begin();
    const IBAT_INTERFACE *present = require_free_port(&port, adapter, saved);
    struct saved_port *slot = find_saved(saved, adapter->guid);

    if (!slot) {
        saved->ports = reallocate(saved->ports, saved->port_count + 1, sizeof(port));
        slot = &saved->ports[saved->port_count++];
    }
    snprintf(port.adapter, sizeof(port.adapter), "%s", adapter->guid);
    *slot = port;
    saved_commit();
    if (present && !interface_is(present, IBAT_INTERFACE_NO_DRIVER))
        warn("this takes effect once the back end %s no longer has %s", back_end_name(present),
             adapter->name);
}

int command_attach(const struct arguments *arguments)
{
    struct saved_port port = declared_port(arguments);
    bool is_roce = port.link_layer == IBAT_LINK_ROCE;
    bool is_saved = is_roce || arguments->options[OPTION_PERSISTENT];
    struct record *record = record_start();
    const struct adapter *adapter;
    IBAT_ADDRESS *addresses = NULL;
    size_t count = 0;

    if (!is_saved)
        device_require_control();
    adapter = find_adapter(arguments->words[0]);
    if (!adapter)
        fail_no_interface(arguments->words[0]);
    for (size_t i = 0; i < adapter->address_count; i++) {
        if (ip_is_unicast(&adapter->addresses[i].address.Ip))
            APPEND(addresses, count) = adapter->addresses[i].address;
    }
    if (is_saved)
        attach_saved(port, adapter);
    else
        attach_in_driver(&port, adapter, addresses, count);
    free(addresses);
    record_text(record, "interface", NULL, adapter->name);
    record_text(record, "gid", NULL, is_roce ? NULL : gid_text(&port.gid).text);
    record_number(record, "addresses", NULL, count);
    record_flag(record, "saved", NULL, is_saved);
    if (is_roce)
        return record_done(record, "Attached %s as RoCE, and saved that.", adapter->name);
    return record_done(record, "Attached %s as %s%s. It resolves %s.", adapter->name,
                       gid_text(&port.gid).text, is_saved ? ", and saved that" : "",
                       saved_peek()->listed_count ? "the ports of the fabric listing"
                       : is_saved                 ? "the peers that ibatctl load --persistent names"
                                                  : "static mappings and loopback only");
}

/* ---- detach ---- */

/* An interface that has been removed has no name left, only the GUID that `ports` shows. */
static uint64_t luid_of_declared_port(const char *text)
{
    const struct machine *machine = machine_get();
    uint64_t guid;

    for (size_t i = 0; i < machine->topology->InterfaceCount && guid_parse(text, &guid); i++) {
        const IBAT_INTERFACE_IDENTITY *identity = &machine->interfaces[i].Identity;

        if (identity->PortGuid == guid && identity->Capabilities & IBAT_INTERFACE_DECLARED &&
            !machine_adapter_with_luid(identity->Luid))
            return identity->Luid;
    }
    return 0;
}

static bool detach_in_driver(const struct adapter *adapter, const char *text)
{
    IBAT_DETACH order = {.Version = IBAT_DEVICE_VERSION,
                         .Luid = adapter ? adapter->luid : luid_of_declared_port(text)};

    device_require_control();
    return order.Luid && device_order(IOCTL_IBAT_DETACH, &order, sizeof(order), ERROR_NOT_FOUND);
}

static bool detach_saved(const char *text)
{
    struct saved_data *saved = saved_begin();
    struct saved_port *port = find_saved(saved, text);

    if (!port)
        return false;
    memmove(port, port + 1, (saved->ports + --saved->port_count - port) * sizeof(*port));
    saved_commit();
    return true;
}

int command_detach(const struct arguments *arguments)
{
    const struct adapter *adapter = find_adapter(arguments->words[0]);
    const char *name = adapter ? adapter->name : arguments->words[0];
    const char *key = adapter ? adapter->guid : name;
    const struct saved_port *port = find_saved(saved_peek(), key);
    bool is_saved =
        arguments->options[OPTION_PERSISTENT] || (port && port->link_layer == IBAT_LINK_ROCE);
    struct record *record = record_start();

    if (!(is_saved ? detach_saved(key) : detach_in_driver(adapter, name))) {
        if (port)
            fail(EXIT_REFUSED, "not_attached", "the port of %s is a saved one; add --persistent",
                 name);
        if (!adapter)
            fail_no_interface(name);
        fail(EXIT_REFUSED, "not_attached", "%s has no %s port", name,
             is_saved ? "saved" : "declared");
    }
    if (port && !is_saved)
        warn("its saved port remains; add --persistent to remove that");
    record_text(record, "interface", NULL, name);
    return record_done(record, "Detached %s.", name);
}
