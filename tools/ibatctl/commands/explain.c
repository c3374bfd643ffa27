/* explain: puts the resolver's own trace into words, and warns of set-ups that mislead. */
#include "commands/command.h"
#include "system/network_direct.h"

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

static IBAT_RESULT result;
static IBAT_TRACE trace;
static const IBAT_INTERFACE *rdma;     /* NULL if the lookup did not get so far */
static const struct finding *not_rdma; /* or NULL */

static const struct via *via_of(uint32_t via)
{
    return &vias[via < ARRAYSIZE(vias) ? via : IBAT_VIA_NOBODY];
}

/* ---- What each step found ---- */

static const char *found_source(void)
{
    return text_of("%s on %s", sockaddr_text(&result.Source).text,
                   rdma ? machine_name(rdma) : "an interface with no port");
}

static const char *found_port(void)
{
    const char *guid = hardware_guid_text(result.Port.CaGuid);
    int number = result.Port.PortNum;

    return text_of("%s%s%s, up%s", guid ? text_of("%s%s", guid, number ? " " : ", ") : "",
                   number ? text_of("port %d, ", number) : "", link_layer_name(result.LinkLayer),
                   rdma ? text_of("; back end %s", back_end_name(rdma)) : "");
}

static const char *found_route(void)
{
    if (trace.Via == IBAT_VIA_LOOPBACK)
        return "the destination is this host";
    return lookup_has_gateway(&result)
               ? text_of("through the gateway %s", sockaddr_text(&result.NextHop).text)
               : "on-link";
}

static const char *with_tries(const char *finding)
{
    const struct via *asked = via_of(trace.AskedVia);

    return text_of("%s%s%s", finding,
                   trace.Tries ? text_of("; asked %u time%s", trace.Tries, plural(trace.Tries))
                               : "",
                   asked->name ? text_of(", with %s", asked->text) : "");
}

static const char *found_neighbour(void)
{
    const uint8_t *mac = result.DestinationMac;

    return with_tries(text_of(
        "%sfrom %s", bytes_are_zero(mac, IBAT_MAC_LEN) ? "" : text_of("%s, ", mac_text(mac).text),
        via_of(trace.Via)->text));
}

static const char *index_text(uint16_t index)
{
    return index == IBAT_NO_INDEX ? "an unknown index" : text_of("index %d", index);
}

static const char *found_gids(void)
{
    return text_of(
        "%s to %s%s", gid_text(&result.SourceGid).text, gid_text(&result.DestinationGid).text,
        result.LinkLayer == IBAT_LINK_ROCE
            ? text_of(", %s, %s", index_text(result.GidIndex), gid_type_name(result.GidType))
            : "");
}

static const char *found_pkey(void)
{
    uint16_t pkey = swap16(result.PKey);

    if (!pkey)
        return "unknown to the back end";
    if (interface_is(rdma, VENDOR_DEVICE))
        return text_of("0x%04x; the vendor's device does not show the index or the membership",
                       pkey);
    return text_of("0x%04x at %s, %s member", pkey, index_text(result.PKeyIndex),
                   pkey & PKEY_FULL_MEMBER ? "full" : "limited");
}

static const char *found_path(void)
{
    const char *lids = text_of("LID %d to %d, ", swap16(result.Path.Record.SourceLid),
                               swap16(result.Path.Record.DestinationLid));

    return text_of("%sSL %d, MTU %d, hop limit %d", result.LinkLayer == IBAT_LINK_ROCE ? "" : lids,
                   result.Sl, result.Mtu, result.HopLimit);
}

static void describe_step(uint32_t step)
{
    static const char *(*const found[IBAT_STEP_COUNT])(void) = {
        found_source, found_port, found_route, found_neighbour, found_gids, found_pkey, found_path};
    bool failed = FAILED(result.Status) && trace.FailedStep == step;
    bool asked_in_vain = failed && step == IBAT_STEP_NEIGHBOUR && trace.Tries;
    bool passed =
        !failed && trace.Passed & 1U << step && (step != IBAT_STEP_PATH || result.HasPath);
    const char *text = NULL;

    if (passed)
        text = found[step]();
    else if (asked_in_vain)
        text = with_tries(text_of("nothing usable for %s", sockaddr_text(&result.NextHop).text));
    else if (failed)
        text = finding_of_failure(&result, NULL).message;
    else if (trace.FailedStep == step)
        text = "none: there is no subnet administrator to ask, and no static path";
    if (failed && not_rdma)
        text = text_of("%s Its adapter %s. %s", text, not_rdma->message, not_rdma->cure);
    record_text("step", "STEP", step_names[step]);
    record_text("result", "RESULT", failed ? "failed" : passed ? "ok" : "skipped");
    record_number_if(passed || failed, "microseconds", "TIME", trace.Microseconds[step]);
    record_show_as("%.3f ms", trace.Microseconds[step] / 1000.0);
    record_text("finding", "FINDING", text);
    if (failed && !asked_in_vain)
        record_show_as("see the cause below");
}

/* ---- The whole ---- */

static void find_warnings(struct findings *warnings, const IBAT_IP *source)
{
    IBAT_IP next_hop = sockaddr_to_ip(&result.NextHop);

    if (interface_is(rdma, IBAT_INTERFACE_DECLARED) && !interface_is(rdma, IBAT_INTERFACE_LISTED) &&
        result.LinkLayer == IBAT_LINK_INFINIBAND)
        findings_add(warnings, "declared_port", NULL,
                     text_of("%s is attached and is in no fabric listing, so it resolves static "
                             "mappings and loopback only.",
                             machine_name(rdma)),
                     NULL);
    health_warn_of_shared_subnet(warnings, rdma, source);
    if (*health_rivals_text(rdma, &next_hop) || trace.Contested)
        health_warn_of_contested_address(warnings, rdma, &next_hop);
    network_direct_examine(warnings, source);
}

static void print_cause(bool follows_warnings)
{
    struct finding failure = finding_of_failure(&result, NULL);

    if (follows_warnings)
        putchar('\n');
    console_line(stdout, "Cause: %s (0x%08lX)", failure.message, result.Status);
    if (not_rdma)
        console_line(stdout, "Its adapter %s.", not_rdma->message);
    console_line(stdout, "Cure: %s", not_rdma ? not_rdma->cure : failure.cure);
}

int command_explain(void)
{
    struct findings warnings = {0};
    bool has_origins;
    IBAT_IP source;

    result = resolve_one(&trace);
    source = sockaddr_to_ip(&result.Source);
    rdma = machine_interface_of(&result);
    not_rdma = FAILED(result.Status) ? finding_of_not_rdma(trace.NotRdma) : NULL;
    has_origins = rdma && SUCCEEDED(result.Status);
    if (rdma)
        find_warnings(&warnings, &source);
    record_open(NULL);
    if (console_json)
        answer_describe(&result);
    record_text("back_end", NULL, via_of(trace.Via)->name);
    record_text("port_back_end", NULL, back_end_name(rdma));
    record_text("not_rdma", NULL, not_rdma ? not_rdma->kind : NULL);
    record_number("tries", NULL, trace.Tries);
    record_open_array("steps");
    for (uint32_t step = 0; step < IBAT_STEP_COUNT; step++) {
        record_open(NULL);
        describe_step(step);
        record_close();
    }
    record_close();
    record_blank_line();
    record_open_array("origins");
    if (has_origins)
        origins_print(&result, trace.Via, via_of(trace.Via)->text);
    record_close();
    if (has_origins)
        record_blank_line();
    if (rdma)
        network_direct_describe(rdma, &source);
    if (rdma && !console_json)
        network_direct_print_providers(&source);
    findings_print(&warnings, false);
    record_close();
    if (FAILED(result.Status) && !console_json)
        print_cause(warnings.count);
    return FAILED(result.Status) ? EXIT_REFUSED : 0;
}
