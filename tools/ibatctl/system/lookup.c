#include "system/lookup.h"

#include "system/health.h"
#include "commands/peers.h"

enum {
    MOST_TRIES = 100
};

uint8_t lookup_gid_type(const char *text)
{
    if (!text)
        return IBAT_GID_ANY;
    if (_stricmp(text, "v1") == 0)
        return IBAT_GID_ROCE_V1;
    if (_stricmp(text, "v2") == 0)
        return IBAT_GID_ROCE_V2;
    fail(EXIT_USAGE, "usage", "--gid-type takes v1 or v2, not \"%s\"", text);
}

void lookup_prepare(struct lookup *lookup, const struct arguments *arguments, const char *source)
{
    const char *const *given = arguments->options;

    lookup->options = (IBAT_OPTIONS){
        .Size = sizeof(IBAT_OPTIONS),
        .Flags = (given[OPTION_NO_PATH] ? 0 : IBAT_WANT_PATH) |
                 (given[OPTION_REFRESH] ? IBAT_REFRESH : 0) |
                 (given[OPTION_TRAFFIC_CLASS] ? IBAT_SET_TRAFFIC_CLASS : 0),
        .TimeoutMs = (UINT32)option_number(arguments, OPTION_TIMEOUT, 1, IBAT_MAX_DEADLINE_MS, 0),
        .Tries = (UINT32)option_number(arguments, OPTION_TRIES, 1, MOST_TRIES, 0),
        .GidType = lookup_gid_type(given[OPTION_GID_TYPE]),
        .TrafficClass = (UINT8)option_number(arguments, OPTION_TRAFFIC_CLASS, 0, UINT8_MAX, 0)};
    lookup->sources = source ? names_require(source) : (struct host){0};
}

/* Of the interface that has this RDMA address; or NULL. */
static const IBAT_INTERFACE *interface_with(const SOCKADDR_INET *address)
{
    const struct machine *machine = machine_get();
    IBAT_IP ip = sockaddr_to_ip(address);

    for (size_t i = 0; i < machine->topology->AddressCount; i++) {
        if (ip_equal(&machine->addresses[i].Ip, &ip))
            return machine_interface(machine->addresses[i].InterfaceId);
    }
    return NULL;
}

static bool is_on_link(const IBAT_INTERFACE *from, const SOCKADDR_INET *destination)
{
    const struct machine *machine = machine_get();
    IBAT_IP ip = sockaddr_to_ip(destination);

    for (size_t i = 0; i < machine->topology->AddressCount; i++) {
        const IBAT_INTERFACE *rdma = machine_interface(machine->addresses[i].InterfaceId);

        if ((from ? rdma == from : rdma->State.Up) &&
            machine_subnet_holds(&machine->addresses[i], &ip))
            return true;
    }
    return false;
}

/* Best is a route from the source's own interface; then any RDMA source; then any RDMA route. */
static int rank_pair(const IBAT_PEER *pair)
{
    const IBAT_INTERFACE *from = lookup_source(pair) ? interface_with(&pair->Source) : NULL;
    SOCKADDR_INET best;

    if (lookup_source(pair) && pair->Source.si_family != pair->Destination.si_family)
        return -1;
    if (FAILED(IbatBestLocalAddress((const SOCKADDR *)&pair->Destination, &best)))
        return from ? 2 : 0;
    return from ? 3 + (interface_with(&best) == from) : 1;
}

static IBAT_PEER pair_at(const struct host *sources, const struct host *destinations, size_t index)
{
    IBAT_PEER pair = {.Destination = destinations->addresses[index % destinations->count]};

    if (sources->count)
        pair.Source = sources->addresses[index / destinations->count];
    return pair;
}

bool lookup_is_routed_elsewhere(const SOCKADDR_INET *destination)
{
    SOCKADDR_INET source;

    return IbatBestLocalAddress((const SOCKADDR *)destination, &source) == IBAT_E_NO_ROUTE;
}

/* Subnets are tried first because a route that fails costs a reading of the IP stack's tables. */
IBAT_PEER lookup_choose(const struct lookup *lookup, const struct host *destinations)
{
    size_t pairs = max(lookup->sources.count, 1) * destinations->count;
    IBAT_PEER best = {0};
    int best_rank = 0;

    for (size_t i = 0; i < pairs; i++) {
        IBAT_PEER pair = pair_at(&lookup->sources, destinations, i);
        const IBAT_INTERFACE *from = lookup_source(&pair) ? interface_with(&pair.Source) : NULL;

        if ((!lookup_source(&pair) ||
             (from && pair.Source.si_family == pair.Destination.si_family)) &&
            is_on_link(from, &pair.Destination) &&
            (pairs == 1 || !lookup_is_routed_elsewhere(&pair.Destination)))
            return pair;
    }
    for (size_t i = 0; i < pairs; i++) {
        IBAT_PEER pair = pair_at(&lookup->sources, destinations, i);
        int rank = pairs > 1 ? rank_pair(&pair) : 0;

        if (i == 0 || rank > best_rank) {
            best = pair;
            best_rank = rank;
        }
    }
    return best;
}

void lookup_accept_without_path(IBAT_RESULT *result)
{
    const IBAT_INTERFACE *rdma =
        result->Reason == IBAT_REASON_NO_PATH ? machine_interface_of(result) : NULL;

    if (!rdma || interface_is(rdma, IBAT_INTERFACE_ASKS_SA) ||
        bytes_are_zero(&result->DestinationGid, sizeof(IBAT_GID)))
        return;
    result->Status = S_OK;
    result->Reason = IBAT_REASON_NONE;
}

void lookup_run(const struct arguments *arguments, IBAT_TRACE *trace, IBAT_RESULT *result)
{
    struct lookup lookup;
    struct host destinations;
    IBAT_PEER peer;

    lookup_prepare(&lookup, arguments, arguments->count == 2 ? arguments->words[0] : NULL);
    destinations = names_require(arguments->words[arguments->count - 1]);
    peer = lookup_choose(&lookup, &destinations);
    lookup.options.Trace = trace;
    *result = (IBAT_RESULT){.Size = sizeof(*result)};
    IbatResolveEx(lookup_source(&peer), (const SOCKADDR *)&peer.Destination, &lookup.options,
                  result);
    if (result->Status != IBAT_E_NOT_RDMA && result->Status != IBAT_E_NO_ROUTE)
        health_require_back_end();
    lookup_accept_without_path(result);
    if (!result->Destination.si_family)
        result->Destination = peer.Destination;
}

static void describe_address(struct record *record, const char *key, const char *label,
                             const SOCKADDR_INET *address)
{
    record_text(record, key, label, sockaddr_text(address).text);
    record_null_if(record, !address->si_family);
}

void lookup_describe_ends(struct record *record, const IBAT_RESULT *result)
{
    describe_address(record, "source", "source", &result->Source);
    describe_address(record, "destination", "destination", &result->Destination);
}

void lookup_describe_status(struct record *record, HRESULT status)
{
    char text[sizeof("0x80000000")];

    snprintf(text, sizeof(text), "0x%08lX", (unsigned long)status);
    record_text(record, "hresult", NULL, text);
}

static void describe_failure(struct record *record, const IBAT_RESULT *result)
{
    char text[IBAT_MAX_SENTENCE];

    record_text(record, "error", NULL, reason_name(result->Reason));
    lookup_describe_status(record, result->Status);
    record_text(record, "message", NULL, IbatDescribe(result->Status, result, text, sizeof(text)));
    record_text(record, "cure", NULL, reason_cure(result->Reason));
}

static void describe_roce(struct record *record, const IBAT_RESULT *result)
{
    record_index(record, "gid_index", "gid index", result->GidIndex);
    record_text(record, "gid_type", "gid type", gid_type_name(result->GidType));
    describe_address(record, "next_hop", "next hop", &result->NextHop);
    record_text(record, "smac", "smac", mac_text(result->SourceMac).text);
    record_text(record, "dmac", "dmac", mac_text(result->DestinationMac).text);
    record_null_if(record, bytes_are_zero(result->DestinationMac, IBAT_MAC_LEN));
    record_vlan(record, "vlan", result->Vlan);
}

void lookup_describe(struct record *record, const IBAT_RESULT *result)
{
    const IBAT_INTERFACE *rdma = machine_interface_of(result);

    lookup_describe_ends(record, result);
    if (FAILED(result->Status)) {
        describe_failure(record, result);
        return;
    }
    record_text(record, "interface", "interface", machine_name(rdma));
    record_text(record, "link_layer", "link layer", link_layer_name(result->LinkLayer));
    record_text(record, "dgid", "dgid", gid_text(&result->DestinationGid).text);
    record_text(record, "sgid", "sgid", gid_text(&result->SourceGid).text);
    record_pkey(record, "pkey", result->PKey);
    record_index(record, "pkey_index", "pkey index", result->PKeyIndex);
    peers_describe_path(record, rdma, &result->Path.Record, result->HasPath, false);
    if (result->LinkLayer == IBAT_LINK_ROCE)
        describe_roce(record, result);
}
