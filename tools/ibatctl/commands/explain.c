/* explain: puts the resolver's own trace into words, and warns of set-ups that mislead. */
#include <stdlib.h>

#include "system/health.h"
#include "system/lookup.h"
#include "system/network_direct.h"
#include "system/origins.h"
#include "commands/peers.h"

struct explanation {
    IBAT_RESULT result;
    IBAT_TRACE trace;
    IBAT_IP source;
    const IBAT_INTERFACE *rdma; /* NULL if the lookup did not get so far */
    const char *name;           /* of that interface */
    const struct not_rdma *not_rdma;
    bool has_traffic_class;
    size_t origin_count;
    struct origin *origins;
    struct findings warnings;
};

static const char *const step_names[IBAT_STEP_COUNT] = {"source", "port", "route", "neighbour",
                                                        "gid",    "pkey", "path"};

static const struct via {
    const char *name;
    const char *text;
} vias[] = {
    [IBAT_VIA_NOBODY] = {NULL, "nobody"},
    [IBAT_VIA_LOOPBACK] = {"loopback", "this host's own ports"},
    [IBAT_VIA_ARITHMETIC] = {"arithmetic", "the address itself"},
    [IBAT_VIA_MAPPING] = {"mapping", "a static mapping"},
    [IBAT_VIA_DRIVER] = {"driver", "what the adapter has heard"},
    [IBAT_VIA_NET_ENTRY2] = {"GetIpNetEntry2", "GetIpNetEntry2"},
    [IBAT_VIA_NET_TABLE2] = {"GetIpNetTable2", "GetIpNetTable2"},
    [IBAT_VIA_NET_TABLE] = {"GetIpNetTable", "GetIpNetTable"},
    [IBAT_VIA_RESOLVE_ENTRY2] = {"ResolveIpNetEntry2", "ResolveIpNetEntry2"},
    [IBAT_VIA_SEND_ARP] = {"SendARP", "SendARP"},
};

static const struct via *via_of(uint32_t via)
{
    return &vias[via < ARRAYSIZE(vias) ? via : IBAT_VIA_NOBODY];
}

static PRINTF_LIKE(2) void append(char text[RECORD_MAX_TEXT], const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + used, RECORD_MAX_TEXT - used, format, arguments);
    va_end(arguments);
}

/* ---- The steps ---- */

static void find_route(const struct explanation *e, char *text)
{
    IBAT_IP next_hop = sockaddr_to_ip(&e->result.NextHop);
    IBAT_IP destination = sockaddr_to_ip(&e->result.Destination);

    if (e->trace.Via == IBAT_VIA_LOOPBACK)
        append(text, "the destination is this host");
    else if (!e->result.NextHop.si_family || ip_equal(&next_hop, &destination))
        append(text, "on-link");
    else
        append(text, "through the gateway %s", ip_text(&next_hop).text);
}

static void find_neighbour(const struct explanation *e, bool passed, char *text)
{
    const uint8_t *mac = e->result.DestinationMac;

    if (!passed)
        append(text, "nothing usable for %s", sockaddr_text(&e->result.NextHop).text);
    else if (!bytes_are_zero(mac, IBAT_MAC_LEN))
        append(text, "%s, from %s", mac_text(mac).text, via_of(e->trace.Via)->text);
    else
        append(text, "from %s", via_of(e->trace.Via)->text);
    if (e->trace.Tries)
        append(text, "; asked %u time%s", e->trace.Tries, e->trace.Tries == 1 ? "" : "s");
    if (via_of(e->trace.AskedVia)->name)
        append(text, ", with %s", via_of(e->trace.AskedVia)->text);
}

static void find_path(const IBAT_RESULT *result, char *text)
{
    if (result->LinkLayer != IBAT_LINK_ROCE)
        append(text, "LID %d to %d, ", swap16(result->Path.Record.SourceLid),
               swap16(result->Path.Record.DestinationLid));
    append(text, "SL %d, MTU %d, hop limit %d", result->Sl, result->Mtu, result->HopLimit);
}

static const char *index_text(uint16_t index)
{
    return index == IBAT_NO_INDEX ? "an unknown index" : text_of("index %d", index);
}

static void find(const struct explanation *e, IBAT_STEP step, char *text)
{
    const IBAT_RESULT *r = &e->result;

    switch (step) {
    case IBAT_STEP_SOURCE:
        append(text, "%s on %s", sockaddr_text(&r->Source).text, e->name);
        break;
    case IBAT_STEP_PORT:
        if (hardware_guid_text(r->Port.CaGuid))
            append(text, "%s%s", guid_text(r->Port.CaGuid).text, r->Port.PortNum ? " " : ", ");
        if (r->Port.PortNum)
            append(text, "port %d, ", r->Port.PortNum);
        append(text, "%s, up", link_layer_name(r->LinkLayer));
        if (e->rdma)
            append(text, "; back end %s", back_end_name(e->rdma));
        break;
    case IBAT_STEP_ROUTE:
        find_route(e, text);
        break;
    case IBAT_STEP_NEIGHBOUR:
        find_neighbour(e, true, text);
        break;
    case IBAT_STEP_GID:
        append(text, "%s to %s", gid_text(&r->SourceGid).text, gid_text(&r->DestinationGid).text);
        if (r->LinkLayer == IBAT_LINK_ROCE)
            append(text, ", %s, %s", index_text(r->GidIndex), gid_type_name(r->GidType));
        break;
    case IBAT_STEP_PKEY:
        if (r->PKey && interface_is(e->rdma, VENDOR_DEVICE))
            append(text, "0x%04x; the vendor's device does not show the index or the membership",
                   swap16(r->PKey));
        else if (r->PKey)
            append(text, "0x%04x at %s, %s member", swap16(r->PKey), index_text(r->PKeyIndex),
                   swap16(r->PKey) & PKEY_FULL_MEMBER ? "full" : "limited");
        else
            append(text, "unknown to the back end");
        break;
    default:
        find_path(r, text);
    }
}

static void describe_step(struct record *record, const void *explanation, size_t step)
{
    const struct explanation *e = explanation;
    bool failed = FAILED(e->result.Status) && e->trace.FailedStep == step;
    bool asked_in_vain = failed && step == IBAT_STEP_NEIGHBOUR && e->trace.Tries;
    bool passed = !failed && e->trace.Passed & 1U << step;
    char text[RECORD_MAX_TEXT] = "";

    if (step == IBAT_STEP_PATH && !e->result.HasPath)
        passed = false;
    if (passed)
        find(e, (IBAT_STEP)step, text);
    else if (asked_in_vain)
        find_neighbour(e, false, text);
    else if (failed)
        IbatDescribe(e->result.Status, &e->result, text, sizeof(text));
    else if (e->trace.FailedStep == step)
        append(text, "none: there is no subnet administrator to ask, and no static path");
    if (failed && e->not_rdma)
        append(text, " Its adapter %s. %s", e->not_rdma->cause, e->not_rdma->cure);
    record_text(record, "step", "STEP", step_names[step]);
    record_text(record, "result", "RESULT", failed ? "failed" : passed ? "ok" : "skipped");
    record_number(record, "microseconds", "TIME", e->trace.Microseconds[step]);
    record_show_as(record, "%.3f ms", e->trace.Microseconds[step] / 1000.0);
    record_null_if(record, !passed && !failed);
    record_text(record, "finding", "FINDING", text[0] ? text : NULL);
    if (failed && !asked_in_vain)
        record_show_as(record, "see the cause below");
}

/* ---- Where each field came from ---- */

/* Unless the field has one already. */
static void add_origin(struct explanation *e, const char *field, const char *kind,
                       const char *source)
{
    for (size_t i = 0; i < e->origin_count; i++) {
        if (strcmp(e->origins[i].field, field) == 0)
            return;
    }
    APPEND(e->origins, e->origin_count) = (struct origin){field, kind, source};
}

static void add_infiniband_origins(struct explanation *e, const char *back_end)
{
    const char *path = back_end;

    if (e->trace.Via == IBAT_VIA_MAPPING)
        add_origin(e, "dgid", "stated", via_of(e->trace.Via)->text);
    else if (e->trace.Via == IBAT_VIA_LOOPBACK || e->trace.Via == IBAT_VIA_ARITHMETIC)
        add_origin(e, "dgid", e->origins->kind, via_of(e->trace.Via)->text); /* as good as sgid */
    else if (interface_is(e->rdma, IBAT_INTERFACE_NO_DRIVER))
        add_origin(e, "dgid", "stated", "the fabric listing, by the peer's MAC");
    add_origin(e, "dgid", "observed", back_end);
    if (!e->result.HasPath) {
        add_origin(e, "path", "unknown", "none was asked for, or the back end has none");
        return;
    }
    if (interface_has_hooks(e->rdma))
        path = interface_is(e->rdma, IBAT_INTERFACE_ASKS_SA) && e->trace.Via != IBAT_VIA_LOOPBACK &&
                       e->trace.Via != IBAT_VIA_ARITHMETIC
                   ? "the subnet administrator"
                   : "the LIDs and the broadcast group that the adapter knows";
    add_origin(e, "path", "observed", path);
    add_origin(e, "mtu", "observed", path);
}

static void add_roce_origins(struct explanation *e, const char *back_end)
{
    bool has_hooks = interface_has_hooks(e->rdma);

    add_origin(e, "gid_index", "observed", back_end);
    add_origin(e, "gid_type", "observed", back_end);
    add_origin(e, "vlan", "observed", back_end);
    add_origin(e, "mtu", "observed", back_end);
    add_origin(e, "dgid", "observed", "the destination address");
    add_origin(e, "smac", "observed", has_hooks ? back_end : "the IP stack");
    add_origin(e, "dmac", "observed", via_of(e->trace.Via)->text);
    add_origin(e, "hop_limit", "observed", "the IP stack's setting and route");
    if (e->has_traffic_class)
        add_origin(e, "tclass", "stated", "--tclass");
    add_origin(e, "tclass", has_hooks ? "observed" : "safe", has_hooks ? back_end : "best effort");
    add_origin(e, "sl", has_hooks ? "observed" : "safe", has_hooks ? back_end : "best effort");
    if (has_hooks)
        return;
    add_origin(e, "pkey", "safe", "the default partition, which every RoCE port is in");
    add_origin(e, "pkey_index", "safe", "the default partition comes first");
}

/* origins_of() has those that an interface with no driver decides. */
static void find_origins(struct explanation *e)
{
    const char *back_end = interface_is(e->rdma, VENDOR_DEVICE) ? "the vendor's device"
                           : interface_has_hooks(e->rdma)       ? "the adapter's hooks"
                                                                : "the adapter's key";
    size_t count;
    struct origin *known = origins_of(e->rdma, &count);

    for (size_t i = 0; i < count; i++) {
        bool is_of_path = !strcmp(known[i].field, "mtu") ||
                          (!strcmp(known[i].field, "path") && strcmp(known[i].kind, "unknown"));

        if (e->result.HasPath || !is_of_path)
            add_origin(e, known[i].field, known[i].kind, known[i].source);
    }
    free(known);
    add_origin(e, "sgid", "observed", back_end);
    (e->result.LinkLayer == IBAT_LINK_ROCE ? add_roce_origins : add_infiniband_origins)(e,
                                                                                        back_end);
    add_origin(e, "pkey", e->result.PKey ? "observed" : "unknown", back_end);
    if (e->result.PKeyIndex == IBAT_NO_INDEX)
        add_origin(e, "pkey_index", "unknown", "only the adapter's driver knows it");
    add_origin(e, "pkey_index", "observed", back_end);
}

static void describe_origin(struct record *record, const void *rows, size_t index)
{
    const struct origin *origin = (const struct origin *)rows + index;

    record_text(record, "field", "FIELD", origin->field);
    record_text(record, "kind", "KIND", origin->kind);
    record_text(record, "source", "FROM", origin->source);
}

/* ---- Warnings, and the whole ---- */

static void warn_of_rivals(struct explanation *e)
{
    IBAT_IP next_hop = sockaddr_to_ip(&e->result.NextHop);
    size_t count;
    IBAT_NEIGHBOUR *neighbours = peers_list_neighbours(&count);
    const IBAT_NEIGHBOUR *n = peers_find_neighbour(neighbours, count, e->rdma->Id, &next_hop);

    if (*health_rivals_text(n) || e->trace.Contested)
        health_warn_of_contested_address(&e->warnings, e->rdma, &next_hop, n);
    free(neighbours);
}

static void add_warnings(struct explanation *e)
{
    if (interface_is(e->rdma, IBAT_INTERFACE_DECLARED) &&
        !interface_is(e->rdma, IBAT_INTERFACE_LISTED) &&
        e->result.LinkLayer == IBAT_LINK_INFINIBAND)
        findings_add(&e->warnings,
                     (struct finding){
                         .kind = "declared_port",
                         .message = text_of(
                             "%s is attached and is in no fabric listing, so it resolves static "
                             "mappings and loopback only.",
                             e->name)});
    health_warn_of_shared_subnet(&e->warnings, e->rdma, &e->source);
    warn_of_rivals(e);
    network_direct_examine(&e->warnings, &e->source);
}

static void print_json(const struct explanation *e)
{
    struct record *record = record_start();

    lookup_describe(record, &e->result);
    record_text(record, "back_end", NULL, via_of(e->trace.Via)->name);
    record_text(record, "port_back_end", NULL, back_end_name(e->rdma));
    record_text(record, "not_rdma", NULL, e->not_rdma ? e->not_rdma->name : NULL);
    record_number(record, "tries", NULL, e->trace.Tries);
    if (e->rdma)
        network_direct_describe(record, e->rdma, &e->source);
    json_open(NULL, '{');
    json_fields(record);
    record_print_table("steps", e, IBAT_STEP_COUNT, describe_step);
    record_print_table("origins", e->origins, e->origin_count, describe_origin);
    findings_print_warnings(&e->warnings);
    json_close('}');
}

static void print_text(const struct explanation *e)
{
    char sentence[IBAT_MAX_SENTENCE];

    record_print_table(NULL, e, IBAT_STEP_COUNT, describe_step);
    putchar('\n');
    if (e->origin_count) {
        record_print_table(NULL, e->origins, e->origin_count, describe_origin);
        putchar('\n');
    }
    if (e->rdma)
        network_direct_print_providers(&e->source);
    findings_print_warnings(&e->warnings);
    if (SUCCEEDED(e->result.Status))
        return;
    if (e->warnings.count)
        putchar('\n');
    console_line(stdout, "Cause: %s (0x%08lX)",
                 IbatDescribe(e->result.Status, &e->result, sentence, sizeof(sentence)),
                 (unsigned long)e->result.Status);
    if (e->not_rdma)
        console_line(stdout, "Its adapter %s.", e->not_rdma->cause);
    console_line(stdout, "Cure: %s",
                 e->not_rdma ? e->not_rdma->cure : reason_cure(e->result.Reason));
}

int command_explain(const struct arguments *arguments)
{
    struct explanation e = {.has_traffic_class = arguments->options[OPTION_TRAFFIC_CLASS]};

    lookup_run(arguments, &e.trace, &e.result);
    e.source = sockaddr_to_ip(&e.result.Source);
    e.rdma = machine_interface_of(&e.result);
    e.name = e.rdma ? machine_name(e.rdma) : "an interface with no port";
    e.not_rdma = FAILED(e.result.Status) ? reason_not_rdma(e.trace.NotRdma) : NULL;
    if (e.rdma)
        add_warnings(&e);
    if (e.rdma && SUCCEEDED(e.result.Status))
        find_origins(&e);
    if (console_json)
        print_json(&e);
    else
        print_text(&e);
    return FAILED(e.result.Status) ? EXIT_REFUSED : 0;
}
