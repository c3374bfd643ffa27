#include "system/health.h"

#include "base/declared.h"
#include "system/device.h"
#include "system/lookup.h"
#include "system/network_direct.h"
#include "system/saved.h"

static struct health health;

static const char *name_of(const IBAT_INTERFACE *rdma)
{
    const char *guid = hardware_guid_text(rdma->Identity.PortGuid);

    return machine_name(rdma) ? machine_name(rdma) : guid ? text_of("port %s", guid) : "A port";
}

/* ---- Back ends ---- */

/* The adapter is meant for RDMA, but what is known of it does not agree. */
static bool is_contradiction(uint32_t reason)
{
    return reason == IBAT_REASON_BAD_KEY_VALUE || reason == IBAT_REASON_KEY_CONTRADICTS ||
           reason == IBAT_REASON_PORT_NOT_LISTED || reason == IBAT_REASON_PORT_AMBIGUOUS ||
           reason == IBAT_REASON_WRONG_GUID || reason == IBAT_REASON_UNKNOWN_PKEY ||
           reason == IBAT_REASON_DEVICE_PKEY;
}

/* A lookup from an adapter's address to itself sends nothing, and says why it cannot be used. */
static void examine_adapters(struct findings *problems, struct findings *warnings)
{
    FOR_EACH_ADAPTER (adapter) {
        IBAT_TRACE trace = {0};
        const struct finding *why;
        struct query own = {0};

        if (!adapter->address_count)
            continue;
        own.peer.Source =
            sockaddr_make(&adapter->addresses->address.Ip, adapter->addresses->address.ScopeId);
        own.peer.Destination = own.peer.Source;
        lookup_run(&own, &(IBAT_OPTIONS){.Size = sizeof(IBAT_OPTIONS), .Trace = &trace});
        why = finding_of_not_rdma(trace.NotRdma);
        if (is_contradiction(own.result.Reason))
            APPEND(problems->list, problems->count) =
                finding_of_failure(&own.result, adapter->name);
        else if (why)
            findings_add(warnings, why->kind, adapter->name,
                         text_of("%s %s.", adapter->name, why->message), why->cure);
    }
}

static struct finding why_no_back_end(HRESULT status)
{
    IBAT_RESULT result = {
        .Size = sizeof(result), .Status = status, .Reason = reason_with_status(status)};

    if (status == IBAT_E_BAD_DATA && saved_peek()->damage)
        return (struct finding){reason_of(result.Reason)->word, NULL, saved_peek()->damage, NULL};
    if (status == IBAT_E_BUSY && saved_peek()->damage)
        result.Reason = IBAT_REASON_SAVED_DATA_BUSY;
    return finding_of_failure(&result, NULL);
}

void health_require_back_end(void)
{
    HRESULT status = machine_get()->status;
    struct finding why;

    if (SUCCEEDED(status))
        return;
    why = why_no_back_end(status);
    if (status == IBAT_E_NO_DRIVER)
        examine_adapters(&health.problems, &health.problems);
    FOR_EACH (adapter, health.problems.list, health.problems.count) {
        why.message = text_of("%s %s %s", why.message, adapter->message, adapter->cure);
        why.cure = NULL;
    }
    fail(status == IBAT_E_NO_DRIVER || status == IBAT_E_VERSION ? EXIT_NO_DRIVER : EXIT_REFUSED,
         why.kind, "%s%s%s", why.message, why.cure ? " " : "", why.cure ? why.cure : "");
}

static void examine_back_ends(struct findings *problems)
{
    const struct machine *machine = machine_get();

    if (FAILED(machine->status))
        APPEND(problems->list, problems->count) = why_no_back_end(machine->status);
    else if (!machine->topology->InterfaceCount && !problems->count && device_is_running())
        findings_add(problems, "no_interface", NULL,
                     "ibat.sys is running, but no RDMA interface is known.",
                     "Enable the adapter that has hooks, or see ibatctl attach.");
    if (device_is_installed() && !device_is_running())
        findings_add(problems, "driver_stopped", NULL,
                     "ibat.sys is installed, but is not running or is of another release.",
                     "As an administrator, run ibatctl install or ibatctl uninstall.");
    FOR_EACH (port, saved_peek()->ports, saved_peek()->port_count) {
        if (!machine_adapter_with_guid(port->adapter))
            findings_add(
                problems, "interface_missing", NULL,
                text_of("The attached interface %.38s is disabled or has gone.", port->adapter),
                "Enable it, or give that name to ibatctl detach.");
    }
}

/* ---- Ports ---- */

/* The predicate follows the interface's name. */
static void add_problem(const IBAT_INTERFACE *rdma, const char *kind, const char *predicate,
                        const char *cure)
{
    findings_add(&health.problems, kind, machine_name(rdma),
                 text_of("%s %s.", name_of(rdma), predicate), cure);
}

static void add_reason(const IBAT_INTERFACE *rdma, IBAT_REASON reason, const char *predicate)
{
    add_problem(rdma, reason_of(reason)->word, predicate, reason_of(reason)->cure);
}

static bool has_active_leg(const IBAT_INTERFACE *rdma)
{
    bool any = machine_has_gids(rdma);

    FOR_EACH_INTERFACE (leg)
        any |= leg->Identity.Luid && leg->Identity.Luid == rdma->Identity.Luid &&
               machine_has_gids(leg);
    return any;
}

/* An attached InfiniBand port depends on what the administrator has loaded. */
static void examine_attached(const IBAT_INTERFACE *rdma)
{
    const struct saved_data *saved = saved_peek();
    const struct adapter *adapter = machine_adapter(rdma);
    const struct saved_port *port = adapter ? saved_port_of(adapter->guid) : NULL;

    if (!port)
        return;
    if (!saved->listed_count && !saved->mapping_count)
        add_problem(rdma, "no_peers", "is attached, but nothing names its peers",
                    "Load the output of ibnetdiscover, or a hosts file, with ibatctl load.");
    else if (saved->listed_count && !port->is_forced &&
             !listed_with_guid(saved->file, rdma->Identity.PortGuid))
        add_problem(rdma, "port_not_listed", "is attached with a GUID that no fabric listing has",
                    "Check the GUID in ibatctl ports, or load a new listing.");
    else if (port->has_static_paths && !rdma->State.Lid)
        add_problem(rdma, "no_lid",
                    "is attached with static paths, but its LID is unset, is listed twice or "
                    "contradicts --lid, so it has no path",
                    "Load a new listing, or attach it with the right --lid.");
}

/* Asks for a path to the broadcast group, since a port's path to itself needs no SA. Any answer
 * will do. */
static enum sa_state ask_sa(const IBAT_INTERFACE *rdma)
{
    IBAT_PATH_LOOKUP request = {.InterfaceId = rdma->Id,
                                .Path.Record.DestinationGid = gid_of_group(
                                    &IP_BROADCAST, rdma->State.PKey, rdma->State.Group.Scope)};

    sa_ask(&request, 1, machine_get()->topology->Settings.DeadlineMs);
    if (request.State != IBAT_PATH_SA_SILENT)
        return SA_ANSWERS;
    add_reason(rdma, IBAT_REASON_SA_SILENT, "gets no answer from the subnet administrator");
    return SA_SILENT;
}

static enum sa_state examine_port(const IBAT_INTERFACE *rdma)
{
    bool is_infiniband = rdma->Identity.LinkLayer == IBAT_LINK_INFINIBAND;
    size_t address_count;

    if (!rdma->State.Up) {
        add_reason(rdma, IBAT_REASON_PORT_DOWN,
                   machine_is_bond_leg(rdma) ? text_of("is a bond whose port %s is down",
                                                       guid_text(rdma->Identity.PortGuid).text)
                                             : "is down");
        return SA_NOT_ASKED;
    }
    if (interface_has_hooks(rdma) && rdma->State.PKeyIndex == IBAT_NO_INDEX) {
        add_reason(rdma, IBAT_REASON_NO_PKEY,
                   text_of("is in partition 0x%04x, which its port's P_Key table lacks",
                           swap16(rdma->Identity.Partition)));
        return SA_NOT_ASKED;
    }
    if (!machine_first_address(rdma, &address_count))
        add_problem(rdma, "no_address", "has no IP address", "Give it one, or disable it.");
    else if (!is_infiniband && !has_active_leg(rdma))
        add_reason(rdma, IBAT_REASON_NO_GID_YET, "has no GID for its addresses");
    if (is_infiniband && interface_is(rdma, IBAT_INTERFACE_DECLARED))
        examine_attached(rdma);
    return is_infiniband && interface_is(rdma, IBAT_INTERFACE_ASKS_SA) ? ask_sa(rdma)
                                                                       : SA_NOT_ASKED;
}

/* ---- Addresses ---- */

/* Partitions and VLANs share a port, and a bond's ports share an adapter. */
static bool share_port_or_adapter(const IBAT_INTERFACE *a, const IBAT_INTERFACE *b)
{
    return a == b || (a->Identity.PortGuid && a->Identity.PortGuid == b->Identity.PortGuid) ||
           (machine_adapter(a) && machine_adapter(a) == machine_adapter(b));
}

bool health_warn_of_shared_subnet(struct findings *warnings, const IBAT_INTERFACE *rdma,
                                  const IBAT_IP *source)
{
    FOR_EACH_ADDRESS (address) {
        const IBAT_INTERFACE *other = machine_interface(address->InterfaceId);

        if (share_port_or_adapter(rdma, other) || !other->State.Up ||
            !machine_subnet_holds(address, source))
            continue;
        findings_add(warnings, "shared_subnet", machine_name(rdma),
                     text_of("Two ports are in one subnet: %s (%s) and %s (%s). With no source "
                             "given the metric picks one, and peers may answer the other. Name the "
                             "source, or use two subnets.",
                             name_of(rdma), ip_text(source).text, name_of(other),
                             ip_text(&address->Ip).text),
                     NULL);
        return true;
    }
    return false;
}

const char *health_rivals_text(const IBAT_INTERFACE *rdma, const IBAT_IP *ip)
{
    const IBAT_NEIGHBOUR *neighbour = device_neighbour(rdma->Id, ip);

    if (!neighbour || gid_is_zero(&neighbour->RivalGid))
        return "";
    return text_of(": %s and %s", gid_text(&neighbour->Gid).text,
                   gid_text(&neighbour->RivalGid).text);
}

void health_warn_of_contested_address(struct findings *warnings, const IBAT_INTERFACE *rdma,
                                      const IBAT_IP *ip)
{
    findings_add(warnings, "contested_address", machine_name(rdma),
                 text_of("%s was claimed by two %s in the last minute%s.", ip_text(ip).text,
                         rdma->Identity.LinkLayer == IBAT_LINK_ROCE ? "MACs" : "GIDs",
                         health_rivals_text(rdma, ip)),
                 "Unless that was a failover, two hosts have the address: run ibatctl check. "
                 "ibatctl neighbours shows any others.");
}

/* Of each kind, the first is enough. */
static void examine_addresses(struct findings *warnings)
{
    size_t count;
    const IBAT_NEIGHBOUR *neighbours = device_neighbours(&count);

    FOR_EACH (neighbour, neighbours, count) {
        const IBAT_INTERFACE *rdma = machine_interface(neighbour->InterfaceId);

        if (rdma && !gid_is_zero(&neighbour->RivalGid)) {
            health_warn_of_contested_address(warnings, rdma, &neighbour->Address);
            break;
        }
    }
    FOR_EACH_ADDRESS (address) {
        const IBAT_INTERFACE *rdma = machine_interface(address->InterfaceId);

        if (rdma->State.Up && health_warn_of_shared_subnet(warnings, rdma, &address->Ip))
            break;
    }
}

struct health health_examine(void)
{
    size_t count = 0;

    if (!saved_peek()->damage)
        examine_adapters(&health.problems, &health.warnings);
    examine_back_ends(&health.problems);
    FOR_EACH_INTERFACE (rdma)
        APPEND(health.sa, count) = examine_port(rdma);
    network_direct_examine(&health.warnings, NULL);
    examine_addresses(&health.warnings);
    return health;
}
