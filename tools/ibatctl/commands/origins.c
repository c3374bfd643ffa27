/* For explain: whether each field of an answer was observed, was stated, is safe or is unknown. */
#include "base/declared.h"
#include "commands/command.h"
#include "system/saved.h"

#define LISTING "the fabric listing"
#define DRIVER_ALONE "only the adapter's driver knows it"

struct answer {
    const IBAT_RESULT *result;
    const IBAT_INTERFACE *rdma;
    const struct adapter *adapter;
    const struct saved_port *declared; /* NULL unless the interface is attached */
    const char *back_end;
    uint32_t via;
    const char *peer;
};

/* field is its key in the JSON of resolve or of ports. */
static void origin(const char *field, const char *kind, const char *source)
{
    record_open(NULL);
    record_text("field", "FIELD", field);
    record_text("kind", "KIND", kind);
    record_text("source", "FROM", source);
    record_close();
}

/* ---- InfiniBand ---- */

static bool needs_no_peer(const struct answer *a)
{
    return a->via == IBAT_VIA_LOOPBACK || a->via == IBAT_VIA_ARITHMETIC;
}

static void of_dgid(const struct answer *a, const char *kind, const char *source)
{
    origin("dgid", a->via == IBAT_VIA_MAPPING ? "stated" : kind,
           a->via == IBAT_VIA_MAPPING || needs_no_peer(a) ? a->peer : source);
}

static void stated_by(const char *field, bool is_listed, const char *option)
{
    const char *source = is_listed ? LISTING : option;

    origin(field, source ? "stated" : "unknown", source ? source : "nothing has stated it");
}

static void of_declared_port(const struct answer *a)
{
    const struct saved_port *port = a->declared;
    const char *option =
        port->is_forced ? "attach --guid --force" : "attach --guid, which fits the MAC";
    const struct listed_port *own;

    declared_identify(saved_peek()->file, port, a->adapter->mac, &own);
    origin("sgid", "stated",
           port->gid.unicast.interface_id ? option : LISTING ", by the interface's MAC");
    stated_by("ca_guid", own && own->ca_guid, port->ca_guid ? "attach --ca" : NULL);
    stated_by("port", own && own->port_number, port->port_number ? "attach --port" : NULL);
    stated_by("pkey", false, "attach --pkey");
    stated_by("pkey_index", false,
              port->pkey_index == IBAT_NO_INDEX ? NULL : "attach --pkey-index");
    of_dgid(a, "stated", LISTING ", by the peer's MAC");
    if (!a->result->HasPath) {
        origin("path", "unknown",
               port->has_static_paths ? "none was asked for, or a LID is unknown"
                                      : "a listing gives none without attach --static-paths");
        return;
    }
    origin("path", "stated", "attach --static-paths --sl, and the LIDs of " LISTING);
    origin("mtu", port->mtu ? "stated" : "safe",
           port->mtu ? "attach --mtu" : "no more than the interface's packets need");
}

static void of_reported_port(const struct answer *a)
{
    const char *path = a->back_end;
    bool has_index = a->result->PKeyIndex != IBAT_NO_INDEX;

    if (interface_has_hooks(a->rdma))
        path = interface_is(a->rdma, IBAT_INTERFACE_ASKS_SA) && !needs_no_peer(a)
                   ? "the subnet administrator"
                   : "the LIDs and the broadcast group that the adapter knows";
    origin("sgid", "observed", a->back_end);
    of_dgid(a, "observed", a->back_end);
    if (a->result->HasPath) {
        origin("path", "observed", path);
        origin("mtu", "observed", path);
    } else {
        origin("path", "unknown", "none was asked for, or the back end has none");
    }
    origin("pkey", a->result->PKey ? "observed" : "unknown", a->back_end);
    origin("pkey_index", has_index ? "observed" : "unknown",
           has_index ? a->back_end : DRIVER_ALONE);
}

/* ---- RoCE ---- */

static void in_key(const char *field, enum keyword keyword)
{
    origin(field, "observed", text_of("%s in the adapter's key", keywords[keyword].name));
}

static void of_mtu_without_driver(const struct answer *a, const struct adapter_key *key)
{
    enum keyword frame_size = adapter_key_frame_size(key);
    uint32_t cap = adapter_key_judge(key, a->declared).mtu;

    if (a->rdma->State.Ethernet.Mtu < cap + ROCE_HEADER_ROOM)
        origin("mtu", "observed", "the interface's MTU");
    else if (a->declared && a->declared->mtu)
        origin("mtu", "stated", "attach --mtu");
    else if (key->numbers[frame_size])
        in_key("mtu", frame_size);
    else
        origin("mtu", "safe", "the adapter's key gives no RoCE frame size");
}

static void of_roce_without_driver(const struct answer *a, const struct adapter_key *key)
{
    const struct saved_port *port = a->declared;

    origin("sgid", "observed", "the source address");
    origin("gid_index", "unknown", DRIVER_ALONE);
    if (key->numbers[KEYWORD_TECHNOLOGY])
        in_key("gid_type", KEYWORD_TECHNOLOGY);
    else
        origin("gid_type", "stated",
               port && port->gid_type ? "attach --gid-type" : "attach --link roce");
    if (key->numbers[KEYWORD_VLAN])
        in_key("vlan", a->rdma->Identity.Vlan == IBAT_UNTAGGED ? KEYWORD_TAGGING : KEYWORD_VLAN);
    else if (port)
        origin("vlan", "stated",
               port->vlan == IBAT_UNTAGGED ? "attach, with no --vlan" : "attach --vlan");
    else
        origin("vlan", "observed", "the adapter's key, which names none");
    of_mtu_without_driver(a, key);
    origin("smac", "observed", "the IP stack");
    origin("pkey", "safe", "the default partition, which every RoCE port is in");
    origin("pkey_index", "safe", "the default partition comes first");
}

static void of_roce(const struct answer *a)
{
    static const char *const of_port[] = {"sgid", "gid_index", "gid_type", "vlan",
                                          "mtu",  "smac",      "pkey",     "pkey_index"};
    bool has_driver = !a->adapter || interface_has_hooks(a->rdma);
    const char *kind = has_driver ? "observed" : "safe";
    const char *source = has_driver ? a->back_end : "best effort";

    for (size_t i = 0; has_driver && i < ARRAYSIZE(of_port); i++)
        origin(of_port[i], kind, source);
    if (!has_driver)
        of_roce_without_driver(a, &a->adapter->key);
    origin("dgid", "observed", "the destination address");
    origin("dmac", "observed", a->peer);
    origin("hop_limit", "observed", "the IP stack's setting and route");
    origin("tclass", OPTION(TCLASS) ? "stated" : kind, OPTION(TCLASS) ? "--tclass" : source);
    origin("sl", kind, source);
}

void origins_print(const IBAT_RESULT *result, uint32_t via, const char *peer)
{
    struct answer a = {result, machine_interface_of(result), .via = via, .peer = peer};

    a.adapter = machine_adapter(a.rdma);
    a.declared = a.adapter && interface_is(a.rdma, IBAT_INTERFACE_DECLARED)
                     ? saved_port_of(a.adapter->guid)
                     : NULL;
    a.back_end = interface_has_hooks(a.rdma) ? "the adapter's hooks" : "the vendor's device";
    if (result->LinkLayer == IBAT_LINK_ROCE)
        of_roce(&a);
    else
        (a.declared ? of_declared_port : of_reported_port)(&a);
}
