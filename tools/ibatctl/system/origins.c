#include "system/origins.h"

#include "base/declared.h"
#include "system/saved.h"

#define LISTING "the fabric listing"

struct origins {
    struct origin *list;
    size_t count;
};

static void add(struct origins *origins, const char *field, const char *kind, const char *source)
{
    APPEND(origins->list, origins->count) = (struct origin){field, kind, source};
}

static void add_if_stated(struct origins *origins, const char *field, const char *source)
{
    add(origins, field, source ? "stated" : "unknown", source ? source : "nothing has stated it");
}

static void of_infiniband(struct origins *origins, const struct adapter *adapter,
                          const struct saved_port *port)
{
    static const struct listed_port unlisted;
    const char *option =
        port->is_forced ? "attach --guid --force" : "attach --guid, which fits the MAC";
    const struct listed_port *own;

    declared_identify(saved_peek()->file, port, adapter->mac, &own);
    own = own ? own : &unlisted;
    add(origins, "sgid", "stated",
        port->gid.unicast.interface_id ? option : LISTING ", by the interface's MAC");
    add_if_stated(origins, "ca_guid",
                  own->ca_guid    ? LISTING
                  : port->ca_guid ? "attach --ca"
                                  : NULL);
    add_if_stated(origins, "port",
                  own->port_number    ? LISTING
                  : port->port_number ? "attach --port"
                                      : NULL);
    add(origins, "pkey", "stated", "attach --pkey");
    add_if_stated(origins, "pkey_index",
                  port->pkey_index == IBAT_NO_INDEX ? NULL : "attach --pkey-index");
    if (!port->has_static_paths) {
        add(origins, "path", "unknown", "a listing gives none without attach --static-paths");
        return;
    }
    add(origins, "path", "stated", "attach --static-paths --sl, and the LIDs of " LISTING);
    add(origins, "mtu", port->mtu ? "stated" : "safe",
        port->mtu ? "attach --mtu" : "no more than the interface's packets need");
}

static void add_from_key(struct origins *origins, const char *field, enum keyword keyword)
{
    add(origins, field, "observed", text_of("%s in the adapter's key", keywords[keyword].name));
}

static void of_roce(struct origins *origins, const IBAT_INTERFACE *rdma,
                    const struct adapter_key *key, const struct saved_port *port)
{
    enum keyword frame_size = adapter_key_frame_size(key);

    add(origins, "sgid", "observed", "the source address");
    add(origins, "gid_index", "unknown", "only the adapter's driver knows it");
    if (key->numbers[KEYWORD_TECHNOLOGY])
        add_from_key(origins, "gid_type", KEYWORD_TECHNOLOGY);
    else
        add(origins, "gid_type", "stated",
            port && port->gid_type ? "attach --gid-type" : "attach --link roce");
    if (key->numbers[KEYWORD_VLAN])
        add_from_key(origins, "vlan",
                     rdma->Identity.Vlan == IBAT_UNTAGGED ? KEYWORD_TAGGING : KEYWORD_VLAN);
    else if (port)
        add(origins, "vlan", "stated",
            port->vlan == IBAT_UNTAGGED ? "attach, with no --vlan" : "attach --vlan");
    else
        add(origins, "vlan", "observed", "the adapter's key, which names none");
    if (rdma->State.Ethernet.Mtu < (uint32_t)adapter_key_judge(key, port).mtu + ROCE_HEADER_ROOM)
        add(origins, "mtu", "observed", "the interface's MTU");
    else if (port && port->mtu)
        add(origins, "mtu", "stated", "attach --mtu");
    else if (key->numbers[frame_size])
        add_from_key(origins, "mtu", frame_size);
    else
        add(origins, "mtu", "safe", "the adapter's key gives no RoCE frame size");
}

struct origin *origins_of(const IBAT_INTERFACE *rdma, size_t *count)
{
    const struct adapter *adapter =
        interface_is(rdma, IBAT_INTERFACE_NO_DRIVER) ? machine_adapter(rdma) : NULL;
    const struct saved_port *port = adapter ? saved_port_of(adapter->guid) : NULL;
    struct origins origins = {0};

    if (adapter && rdma->Identity.LinkLayer == IBAT_LINK_ROCE)
        of_roce(&origins, rdma, &adapter->key, port);
    else if (port)
        of_infiniband(&origins, adapter, port);
    *count = origins.count;
    return origins.list;
}
