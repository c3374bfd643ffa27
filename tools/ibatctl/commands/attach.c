/* attach and detach: ports that an administrator declares for interfaces without hooks. */
#include "base/declared.h"
#include "commands/command.h"
#include "system/saved.h"

enum {
    LAST_UNICAST_LID = 0xbfff,
    LAST_SL = 15
};

static const struct adapter *find_adapter(const char *text)
{
    uint64_t index = UINT64_MAX;
    IBAT_IP ip;

    FOR_EACH_ADAPTER (adapter) {
        if (lstrcmpiW(wide_from_utf8(adapter->name), wide_from_utf8(text)) == 0)
            return adapter;
    }
    number_parse(text, UINT32_MAX, &index);
    FOR_EACH_ADAPTER (adapter) {
        if (adapter->index == index || (ip_parse(text, &ip) && adapter_address(adapter, &ip)))
            return adapter;
    }
    return NULL;
}

static _Noreturn void fail_no_interface(const char *text)
{
    refuse("unknown_interface",
           "no interface has the name, index or address \"%s\"; ipconfig lists them", text);
}

/* ---- The options. Each changes the port only if it is given. ---- */

/* ibv_devinfo gives a port's GUID only as the second half of its GID. A GUID alone leaves the
 * prefix as it is. */
static IBAT_GID with_guid(IBAT_GID gid, const char *text)
{
    if (!(guid_parse(text, &gid.unicast.interface_id) || gid_parse(text, &gid)) ||
        !gid.unicast.interface_id || !gid.unicast.prefix || gid_is_multicast(&gid))
        fail_usage("\"%s\" is not a GUID, such as 0002c90300000101", text);
    return gid;
}

static IBAT_GID with_prefix(IBAT_GID gid, const char *text)
{
    IBAT_GID prefix;

    if (!prefix_parse(text, &prefix) || !prefix.unicast.prefix || gid_is_multicast(&prefix) ||
        (prefix.unicast.interface_id && prefix.unicast.interface_id != gid.unicast.interface_id))
        fail_usage("\"%s\" is not a 64-bit GID prefix, such as fe80::", text);
    gid.unicast.prefix = prefix.unicast.prefix;
    return gid;
}

static uint16_t option_pkey(const char *text)
{
    uint16_t pkey;
    bool is_ambiguous;

    if (!pkey_parse(text, &pkey, &is_ambiguous) || !pkey)
        fail_usage("--pkey takes a P_Key from 0x0001 to 0xffff, not \"%s\"", text);
    if (pkey == PKEY_FULL_MEMBER)
        fail_usage("0x8000 is an empty slot, not a P_Key");
    if (is_ambiguous)
        fail_usage("--pkey %s can be read in two ways; write 0x%d or 0x%04x", text, pkey, pkey);
    return swap16(pkey);
}

static void state_guid(struct saved_port *port)
{
    uint64_t former = port->gid.unicast.interface_id;

    if (OPTION(GUID)) {
        port->gid = with_guid(port->gid, OPTION(GUID));
        port->is_forced = false;
    }
    if (OPTION(PREFIX))
        port->gid = with_prefix(port->gid, OPTION(PREFIX));
    if (port->gid.unicast.interface_id != former)
        port->ca_guid = 0; /* that was the former port's */
    if (OPTION(CA))
        port->ca_guid = with_guid(port->gid, OPTION(CA)).unicast.interface_id;
    port->is_forced |= OPTION(FORCE) != NULL;
    if (!port->gid.unicast.interface_id && (port->is_forced || port->ca_guid))
        fail_usage("--force and --ca need --guid");
}

static void state_infiniband(struct saved_port *port)
{
    if (OPTION(VLAN) || OPTION(GID_TYPE))
        fail_usage("--vlan and --gid-type are for --link roce");
    state_guid(port);
    if (OPTION(PKEY)) {
        uint16_t pkey = option_pkey(OPTION(PKEY));

        if (pkey != port->pkey)
            port->pkey_index = IBAT_NO_INDEX; /* that was the former P_Key's */
        port->pkey = pkey;
    }
    if (!port->pkey)
        fail_usage(
            "attach needs --pkey, the P_Key of the interface's partition, which is 0xffff for the "
            "default one; or --link roce");
    port->pkey_index =
        (uint16_t)option_number(OPTION_PKEY_INDEX, 0, IBAT_NO_INDEX - 1, port->pkey_index);
    port->port_number = (uint8_t)option_number(OPTION_PORT, 1, UINT8_MAX - 1, port->port_number);
    port->lid = swap16((uint16_t)option_number(OPTION_LID, 1, LAST_UNICAST_LID, swap16(port->lid)));
    if (OPTION(STATIC_PATHS) && !port->has_static_paths && !OPTION(SL))
        fail_usage("--static-paths needs --sl, the partition's service level");
    port->has_static_paths |= OPTION(STATIC_PATHS) != NULL;
    port->sl = (uint8_t)option_number(OPTION_SL, 0, LAST_SL, port->sl);
    if (!port->has_static_paths && (OPTION(SL) || OPTION(MTU)))
        fail_usage("on InfiniBand, --sl and --mtu are for --static-paths");
}

static void state_roce(struct saved_port *port)
{
    for (int option = OPTION_GUID; option <= OPTION_SL; option++) {
        if (arguments.options[option])
            fail_usage(
                "on RoCE, attach takes only --vlan, --mtu and --gid-type; for InfiniBand, give "
                "--link ib");
    }
    port->vlan = (uint16_t)option_number(OPTION_VLAN, 1, LAST_VLAN, port->vlan);
    port->gid_type = option_gid_type(port->gid_type);
}

static uint8_t option_link(const char *text, const struct saved_port *former)
{
    if (!text)
        return former ? former->link_layer : IBAT_LINK_INFINIBAND;
    if (!_stricmp(text, "ib") || !_stricmp(text, "infiniband"))
        return IBAT_LINK_INFINIBAND;
    if (_stricmp(text, "roce") != 0)
        fail_usage("--link takes ib or roce, not \"%s\"", text);
    return IBAT_LINK_ROCE;
}

/* former is what the interface is attached as, or NULL. */
static struct saved_port stated_port(const struct saved_port *former)
{
    struct saved_port port = {.gid.raw = {0xfe, 0x80},
                              .pkey_index = IBAT_NO_INDEX,
                              .vlan = IBAT_UNTAGGED,
                              .link_layer = option_link(OPTION(LINK), former)};

    if (former && former->link_layer == port.link_layer)
        port = *former;
    (port.link_layer == IBAT_LINK_ROCE ? state_roce : state_infiniband)(&port);
    port.mtu = (uint16_t)option_number(OPTION_MTU, 256, 4096, port.mtu);
    if (port.mtu & (port.mtu - 1))
        fail_usage("--mtu takes 256, 512, 1024, 2048 or 4096");
    return port;
}

/* ---- What contradicts a declaration ---- */

static struct key_verdict require_key_to_agree(const struct saved_port *port,
                                               const struct adapter *adapter)
{
    struct key_verdict verdict = adapter_key_judge(&adapter->key, port);
    const char *name = keywords[DETAIL_KEYWORD(verdict.detail)].name;

    if (verdict.reason == IBAT_REASON_BAD_KEY_VALUE)
        refuse(reason_of(verdict.reason)->word,
               "the value %s in the registry key of %s is not a number in its range. %s", name,
               adapter->name, reason_of(verdict.reason)->cure);
    if (verdict.reason)
        refuse(reason_of(verdict.reason)->word,
               "the registry key of %s says otherwise: it has %s = %u%s", adapter->name, name,
               DETAIL_NUMBER(verdict.detail), adapter_key_meaning(verdict.detail));
    return verdict;
}

static _Noreturn void fail_wrong_guid(const struct saved_port *port, const struct adapter *adapter)
{
    const struct listed_port *listed = NULL;

    listed_with_mac(saved_get()->file, 0, adapter->mac, &listed);
    refuse(
        reason_of(IBAT_REASON_WRONG_GUID)->word,
        "%s has the MAC %s, which does not belong to the GUID %s%s. Give the right --guid, or add "
        "--force if the MAC is overridden or the port is a virtual one",
        adapter->name, mac_text(adapter->mac).text, guid_text(port->gid.unicast.interface_id).text,
        listed ? text_of(" but to %s", guid_text(listed->guid).text) : "");
}

/* Returns the listed port, or NULL. One that cannot be found yet is no mistake, since its listing
 * may be loaded next. */
static const struct listed_port *identify(const struct saved_port *port,
                                          const struct adapter *adapter)
{
    const struct listed_port *own;
    IBAT_REASON reason = declared_identify(saved_get()->file, port, adapter->mac, &own);

    if (reason == IBAT_REASON_WRONG_GUID)
        fail_wrong_guid(port, adapter);
    if (reason && saved_get()->listed_count)
        warn("%s listed port has the MAC of %s, %s. %s",
             reason == IBAT_REASON_PORT_AMBIGUOUS ? "more than one" : "no", adapter->name,
             mac_text(adapter->mac).text, reason_of(reason)->cure);
    if (own && OPTION(CA) && own->ca_guid && own->ca_guid != port->ca_guid)
        refuse("listing_contradicts", "the fabric listing has the port %s on the adapter %s",
               guid_text(own->guid).text, guid_text(own->ca_guid).text);
    if (own && OPTION(PORT) && own->port_number && own->port_number != port->port_number)
        refuse("listing_contradicts", "the fabric listing has the port %s as number %d",
               guid_text(own->guid).text, own->port_number);
    if (!reason && port->has_static_paths && saved_get()->listed_count && !declared_lid(port, own))
        warn("%s gets no paths: its LID is not in the listing, is there twice, or differs from "
             "--lid",
             adapter->name);
    return own;
}

static _Noreturn void fail_in_use(const struct saved_port *port, const char *holder)
{
    refuse(
        "port_in_use",
        "that port already serves %s in partition 0x%04x; check --guid and --pkey, or detach that "
        "first",
        holder ? holder : "an interface that has gone", swap16(pkey_as_full_member(port->pkey)));
}

/* A port serves one interface in each partition. The MAC stands for a GUID that is unknown. */
static void require_free_port(const struct saved_port *port, uint64_t guid,
                              const struct adapter *adapter)
{
    uint16_t partition = pkey_as_full_member(port->pkey);

    FOR_EACH_INTERFACE (rdma) {
        if (machine_adapter(rdma) != adapter && guid && rdma->Identity.PortGuid == guid &&
            rdma->Identity.Partition == partition)
            fail_in_use(port, machine_name(rdma));
    }
    FOR_EACH (other, saved_get()->ports, saved_get()->port_count) {
        const struct adapter *holder = machine_adapter_with_guid(other->adapter);
        uint64_t other_guid = other->gid.unicast.interface_id;

        if (holder != adapter && other->link_layer == IBAT_LINK_INFINIBAND &&
            pkey_as_full_member(other->pkey) == partition &&
            (guid && other_guid ? guid == other_guid
                                : holder && mac_equal(holder->mac, adapter->mac)))
            fail_in_use(port, holder ? holder->name : NULL);
    }
}

/* ---- attach ---- */

/* gid has no GUID on RoCE, and while the port is unknown. */
static int report(const struct saved_port *port, const struct adapter *adapter, const IBAT_GID *gid,
                  const struct key_verdict *roce)
{
    size_t addresses = 0;

    FOR_EACH (own, adapter->addresses, adapter->address_count)
        addresses += ip_is_unicast(&own->address.Ip);
    record_open(NULL);
    record_text("interface", NULL, adapter->name);
    record_text("gid", NULL, gid->unicast.interface_id ? gid_text(gid).text : NULL);
    record_number("addresses", NULL, addresses);
    record_flag("saved", NULL, true);
    if (port->link_layer == IBAT_LINK_ROCE)
        return record_done("Attached %s as RoCE %s, %s, with an MTU of %d at most.", adapter->name,
                           gid_type_name(roce->gid_type),
                           roce->vlan == IBAT_UNTAGGED ? "untagged"
                                                       : text_of("on VLAN %d", roce->vlan),
                           roce->mtu);
    if (!gid->unicast.interface_id)
        return record_done("Attached %s with the P_Key 0x%04x. It resolves nothing until ibatctl "
                           "load gives a fabric listing that has its port.",
                           adapter->name, swap16(port->pkey));
    return record_done("Attached %s as %s with the P_Key 0x%04x. It resolves %s, %s.",
                       adapter->name, gid_text(gid).text, swap16(port->pkey),
                       saved_get()->listed_count ? "the ports of its fabric listing"
                                                 : "the peers that ibatctl load names",
                       port->has_static_paths ? text_of("with static paths on SL %d", port->sl)
                                              : "with no paths");
}

int command_attach(void)
{
    const struct adapter *adapter = find_adapter(arguments.words[0]);
    struct key_verdict verdict;
    struct saved_data *saved;
    struct saved_port port, *former;
    IBAT_GID gid;

    if (!adapter)
        fail_no_interface(arguments.words[0]);
    FOR_EACH_INTERFACE (rdma) {
        if (machine_adapter(rdma) == adapter && interface_has_hooks(rdma))
            refuse("has_hooks", "the driver of %s has hooks and reports its port itself",
                   adapter->name);
    }
    saved = saved_begin();
    former = saved_port_of(adapter->guid);
    port = stated_port(former);
    if (OPTION(FORCE))
        memcpy(port.mac, adapter->mac, IBAT_MAC_LEN);
    verdict = require_key_to_agree(&port, adapter);
    gid = port.gid;
    if (port.link_layer == IBAT_LINK_INFINIBAND) {
        const struct listed_port *own = identify(&port, adapter);

        if (own)
            gid.unicast.interface_id = own->guid;
        require_free_port(&port, gid.unicast.interface_id, adapter);
    }
    snprintf(port.adapter, sizeof(port.adapter), "%s", adapter->guid);
    if (former)
        *former = port;
    else
        APPEND(saved->ports, saved->port_count) = port;
    saved_commit();
    return report(&port, adapter, &gid, &verdict);
}

/* ---- detach ---- */

/* An interface that has been removed has no name left, only its adapter's GUID and its port's. */
static struct saved_port *find_removed(const struct saved_data *saved, const char *text)
{
    uint64_t guid = 0;

    guid_parse(text, &guid);
    FOR_EACH (port, saved->ports, saved->port_count) {
        if (guid && port->gid.unicast.interface_id == guid &&
            !machine_adapter_with_guid(port->adapter))
            return port;
    }
    return saved_port_of(text);
}

int command_detach(void)
{
    const struct adapter *adapter = find_adapter(arguments.words[0]);
    const char *name = adapter ? adapter->name : arguments.words[0];
    struct saved_data *saved = saved_begin();
    struct saved_port *port = adapter ? saved_port_of(adapter->guid) : find_removed(saved, name);

    if (!port && !adapter)
        fail_no_interface(name);
    if (!port)
        refuse("not_attached", "%s is not attached", name);
    memmove(port, port + 1, (saved->ports + --saved->port_count - port) * sizeof(*port));
    saved_commit();
    record_open(NULL);
    record_text("interface", NULL, name);
    return record_done("Detached %s.", name);
}
