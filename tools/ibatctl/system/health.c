#include "system/health.h"

#include <stdlib.h>

#include "commands/peers.h"
#include "output/reasons.h"
#include "system/network_direct.h"
#include "system/sa.h"
#include "system/saved.h"
#include "commands/service.h"

/* Partitions and VLANs share a port, and a bond's ports share an adapter. */
static bool are_one_way_out(const IBAT_INTERFACE *a, const IBAT_INTERFACE *b)
{
    return a == b || (a->Identity.PortGuid && a->Identity.PortGuid == b->Identity.PortGuid) ||
           (machine_adapter(a) && machine_adapter(a) == machine_adapter(b));
}

static const char *name_of(const IBAT_INTERFACE *rdma)
{
    const char *guid = hardware_guid_text(rdma->Identity.PortGuid);

    return machine_name(rdma) ? machine_name(rdma) : guid ? text_of("port %s", guid) : "A port";
}

bool health_warn_of_shared_subnet(struct findings *warnings, const IBAT_INTERFACE *rdma,
                                  const IBAT_IP *source)
{
    const struct machine *machine = machine_get();

    for (size_t i = 0; i < machine->topology->AddressCount; i++) {
        const IBAT_LOCAL_ADDRESS *address = &machine->addresses[i];
        const IBAT_INTERFACE *other = machine_interface(address->InterfaceId);

        if (are_one_way_out(rdma, other) || !other->State.Up ||
            !machine_subnet_holds(address, source))
            continue;
        findings_add(warnings,
                     (struct finding){"shared_subnet", machine_name(rdma),
                                      text_of("Two ports are in one subnet: %s (%s) and %s "
                                              "(%s). With no source given the metric "
                                              "picks one, and peers may answer the other. "
                                              "Name the source, or use two subnets.",
                                              name_of(rdma), ip_text(source).text, name_of(other),
                                              ip_text(&address->Ip).text),
                                      NULL});
        return true;
    }
    return false;
}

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
    const struct machine *machine = machine_get();

    for (const struct adapter *a = machine->adapters;
         a < machine->adapters + machine->adapter_count; a++) {
        IBAT_TRACE trace = {0};
        IBAT_OPTIONS options = {.Size = sizeof(options), .Trace = &trace};
        IBAT_RESULT result = {.Size = sizeof(result)};
        const struct not_rdma *why;
        SOCKADDR_INET own;

        if (!a->address_count)
            continue;
        own = sockaddr_make(&a->addresses[0].address.Ip, a->addresses[0].address.ScopeId);
        IbatResolveEx((SOCKADDR *)&own, (SOCKADDR *)&own, &options, &result);
        why = reason_not_rdma(trace.NotRdma);
        if (is_contradiction(result.Reason))
            findings_add(problems, findings_of_failure(&result, a->name));
        else if (why)
            findings_add(warnings,
                         (struct finding){why->name, a->name,
                                          text_of("%s %s.", a->name, why->cause), why->cure});
    }
}

static struct finding why_no_back_end(HRESULT status)
{
    IBAT_RESULT result = {
        .Size = sizeof(result), .Status = status, .Reason = reason_of_status(status)};

    if (status == IBAT_E_BAD_DATA && saved_peek()->damage)
        return (struct finding){reason_name(result.Reason), NULL, saved_peek()->damage, NULL};
    if (status == IBAT_E_BUSY && saved_peek()->damage)
        result.Reason = IBAT_REASON_SAVED_DATA_BUSY;
    return findings_of_failure(&result, NULL);
}

const struct machine *health_require_back_end(void)
{
    const struct machine *machine = machine_get();
    struct findings unused = {0};
    struct finding why;

    if (SUCCEEDED(machine->status))
        return machine;
    why = why_no_back_end(machine->status);
    if (machine->status == IBAT_E_NO_DRIVER)
        examine_adapters(&unused, &unused);
    for (size_t i = 0; i < unused.count; i++) {
        why.message = text_of("%s %s %s", why.message, unused.list[i].message, unused.list[i].cure);
        why.cure = NULL;
    }
    fail(machine->status == IBAT_E_NO_DRIVER || machine->status == IBAT_E_VERSION ? EXIT_NO_DRIVER
                                                                                  : EXIT_REFUSED,
         why.kind, "%s%s%s", why.message, why.cure ? " " : "", why.cure ? why.cure : "");
}

/* ---- Ports ---- */

static void add_problem(struct health *health, const IBAT_INTERFACE *rdma, const char *kind,
                        const char *predicate, const char *cure)
{
    findings_add(&health->problems,
                 (struct finding){kind, machine_name(rdma),
                                  text_of("%s %s.", name_of(rdma), predicate), cure});
}

static bool has_address(const IBAT_INTERFACE *rdma)
{
    const struct machine *machine = machine_get();
    bool any = false;

    for (size_t i = 0; i < machine->topology->AddressCount; i++)
        any |= machine->addresses[i].InterfaceId == rdma->Id;
    return any;
}

static bool has_active_leg(const IBAT_INTERFACE *rdma)
{
    const struct machine *machine = machine_get();
    bool any = machine_has_gids(rdma);

    for (size_t i = 0; machine_is_bond_leg(rdma) && i < machine->topology->InterfaceCount; i++) {
        const IBAT_INTERFACE *leg = &machine->interfaces[i];

        any |= leg->Identity.Luid == rdma->Identity.Luid && machine_has_gids(leg);
    }
    return any;
}

/* Only an attached InfiniBand port depends on what the administrator has loaded. */
static void examine_attached(struct health *health, const IBAT_INTERFACE *rdma)
{
    const struct saved_data *saved = saved_peek();
    const struct adapter *adapter = machine_adapter(rdma);
    const struct saved_port *port = adapter ? saved_port_of(adapter->guid) : NULL;

    if (!port)
        return;
    if (!saved->listed_count && !saved->mapping_count)
        add_problem(health, rdma, "no_peers", "is attached, but nothing names its peers",
                    "Load the output of ibnetdiscover, or a hosts file, with ibatctl load.");
    else if (saved->listed_count && !interface_is(rdma, IBAT_INTERFACE_LISTED))
        add_problem(health, rdma, "port_not_listed",
                    "is attached with a GUID that no fabric listing has",
                    "Check the GUID in ibatctl ports, or load a new listing.");
    else if (port->has_static_paths && !rdma->State.Lid)
        add_problem(health, rdma, "no_lid",
                    "is attached with static paths, but its LID is unset, is listed twice or "
                    "contradicts --lid, so it has no path",
                    "Load a new listing, or attach it with the right --lid.");
}

/* For the broadcast group, since the driver builds a port's path to itself. Any answer will do. */
static enum sa_state ask_sa(struct health *health, const IBAT_INTERFACE *rdma)
{
    IBAT_PATH_LOOKUP request = {.InterfaceId = rdma->Id,
                                .Path.Record.DestinationGid = gid_of_group(
                                    &IP_BROADCAST, rdma->State.PKey, rdma->State.Group.Scope)};

    sa_ask(&request, 1, machine_get()->topology->Settings.DeadlineMs);
    if (request.State != IBAT_PATH_SA_SILENT)
        return SA_ANSWERS;
    add_problem(health, rdma, reason_name(IBAT_REASON_SA_SILENT),
                "gets no answer from the subnet administrator", reason_cure(IBAT_REASON_SA_SILENT));
    return SA_SILENT;
}

static enum sa_state examine_port(struct health *health, const IBAT_INTERFACE *rdma)
{
    bool is_infiniband = rdma->Identity.LinkLayer == IBAT_LINK_INFINIBAND;

    if (!rdma->State.Up) {
        add_problem(health, rdma, reason_name(IBAT_REASON_PORT_DOWN),
                    machine_is_bond_leg(rdma) ? text_of("is a bond whose port %s is down",
                                                        guid_text(rdma->Identity.PortGuid).text)
                                              : "is down",
                    reason_cure(IBAT_REASON_PORT_DOWN));
        return SA_NOT_ASKED;
    }
    if (interface_has_hooks(rdma) && rdma->State.PKeyIndex == IBAT_NO_INDEX) {
        add_problem(health, rdma, reason_name(IBAT_REASON_NO_PKEY),
                    text_of("is in partition 0x%04x, which its port's P_Key table lacks",
                            swap16(rdma->Identity.Partition)),
                    reason_cure(IBAT_REASON_NO_PKEY));
        return SA_NOT_ASKED;
    }
    if (!has_address(rdma))
        add_problem(health, rdma, "no_address", "has no IP address", "Give it one, or disable it.");
    else if (!is_infiniband && !has_active_leg(rdma))
        add_problem(health, rdma, reason_name(IBAT_REASON_NO_GID_YET),
                    "has no GID for its addresses", reason_cure(IBAT_REASON_NO_GID_YET));
    if (is_infiniband && interface_is(rdma, IBAT_INTERFACE_DECLARED))
        examine_attached(health, rdma);
    return is_infiniband && interface_is(rdma, IBAT_INTERFACE_ASKS_SA) ? ask_sa(health, rdma)
                                                                       : SA_NOT_ASKED;
}

/* ---- The host ---- */

static void examine_back_ends(struct health *health)
{
    const struct machine *machine = machine_get();
    const struct saved_data *saved = saved_peek();

    if (FAILED(machine->status))
        findings_add(&health->problems, why_no_back_end(machine->status));
    else if (!machine->topology->InterfaceCount && !health->problems.count && device_is_running())
        findings_add(&health->problems,
                     (struct finding){"no_interface", NULL,
                                      "ibat.sys is running, but no RDMA interface is known.",
                                      "Enable the adapter that has hooks, or see ibatctl attach."});
    if (service_is_installed() && !device_is_running())
        findings_add(
            &health->problems,
            (struct finding){"driver_stopped", NULL,
                             "ibat.sys is installed, but is not running or is of another release.",
                             "As an administrator, run ibatctl install or ibatctl uninstall."});
    for (size_t i = 0; i < saved->port_count; i++) {
        if (!machine_adapter_with_guid(saved->ports[i].adapter))
            findings_add(
                &health->problems,
                (struct finding){"interface_missing", NULL,
                                 text_of("The attached interface %.38s is disabled or has gone.",
                                         saved->ports[i].adapter),
                                 "Enable it, or give that name to ibatctl detach."});
    }
}

const char *health_rivals_text(const IBAT_NEIGHBOUR *neighbour)
{
    if (!neighbour || gid_is_zero(&neighbour->RivalGid))
        return "";
    return text_of(": %s and %s", gid_text(&neighbour->Gid).text,
                   gid_text(&neighbour->RivalGid).text);
}

void health_warn_of_contested_address(struct findings *warnings, const IBAT_INTERFACE *rdma,
                                      const IBAT_IP *ip, const IBAT_NEIGHBOUR *neighbour)
{
    struct finding finding = {"contested_address", machine_name(rdma), NULL,
                              "Unless that was a failover, two hosts have the address: run ibatctl "
                              "check. ibatctl neighbours shows any others."};

    finding.message = text_of("%s was claimed by two %s in the last minute%s.", ip_text(ip).text,
                              rdma->Identity.LinkLayer == IBAT_LINK_ROCE ? "MACs" : "GIDs",
                              health_rivals_text(neighbour));
    findings_add(warnings, finding);
}

static void warn_of_contested_addresses(struct findings *warnings)
{
    size_t count, at = 0;
    IBAT_NEIGHBOUR *all = peers_list_neighbours(&count);

    while (at < count &&
           (gid_is_zero(&all[at].RivalGid) || !machine_interface(all[at].InterfaceId)))
        at++;
    if (at < count)
        health_warn_of_contested_address(warnings, machine_interface(all[at].InterfaceId),
                                         &all[at].Address, &all[at]);
    free(all);
}

struct health health_examine(void)
{
    const struct machine *machine = machine_get();
    struct health health = {
        .sa = reallocate(NULL, machine->topology->InterfaceCount, sizeof(*health.sa))};

    if (!saved_peek()->damage)
        examine_adapters(&health.problems, &health.warnings);
    examine_back_ends(&health);
    for (size_t i = 0; i < machine->topology->InterfaceCount; i++)
        health.sa[i] = examine_port(&health, &machine->interfaces[i]);
    network_direct_examine(&health.warnings, NULL);
    warn_of_contested_addresses(&health.warnings);
    for (size_t i = 0; i < machine->topology->AddressCount; i++) {
        const IBAT_INTERFACE *rdma = machine_interface(machine->addresses[i].InterfaceId);

        if (rdma->State.Up &&
            health_warn_of_shared_subnet(&health.warnings, rdma, &machine->addresses[i].Ip))
            break;
    }
    return health;
}
