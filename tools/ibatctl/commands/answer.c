/* The fields of a lookup's answer, by ib_acme's names. */
#include "commands/command.h"

static void describe_address(const char *key, const char *label, const SOCKADDR_INET *address)
{
    record_text(key, label, address->si_family ? sockaddr_text(address).text : NULL);
}

void answer_describe_ends(const IBAT_RESULT *result)
{
    describe_address("source", "source", &result->Source);
    describe_address("destination", "destination", &result->Destination);
}

/* In Gb/s; NULL for a code that names no rate. */
static const char *rate_text(const IBAT_PATH_RECORD *path)
{
    static const char *const rates[64] = {
        [2] = "2.5", "10", "30",  "5",   "20",  "40", "60", "80",  "120", "14",  "56",  "112",
        "168",       "25", "100", "200", "300", "28", "50", "400", "600", "800", "1200"};

    return rates[path_value(path->Rate)];
}

/* All but the GIDs and the P_Key. A table has a column even for what is unknown. */
void answer_describe_path(const IBAT_INTERFACE *rdma, const IBAT_PATH_RECORD *path, bool is_known,
                          bool is_in_table)
{
    uint32_t flow_and_hops = swap32(path->FlowAndHops);
    bool has_rate = path_value(path->Rate) || interface_has_hooks(rdma);
    const char *rate = is_known ? rate_text(path) : NULL;
    const struct {
        const char *key, *label, *heading;
        uint32_t value;
    } fields[] = {
        {"dlid", "dlid", "DLID", swap16(path->DestinationLid)},
        {"slid", "slid", "SLID", swap16(path->SourceLid)},
        {"flow_label", "flow label", NULL, flow_and_hops >> 8 & 0xfffff},
        {"hop_limit", "hop limit", "HOPS", flow_and_hops & 0xff},
        {"tclass", "tclass", "TCLASS", path->TrafficClass},
        {"reversible", "reversible", NULL, path->ReversibleAndCount >> 7},
        {"sl", "sl", "SL", swap16(path->QosAndSl) & 0xf},
        {"mtu", "mtu", "MTU", 128U << (path->Mtu & 0x7)},
        {"rate", "rate", "RATE", path_value(path->Rate)},
        {"packet_lifetime", "packet lifetime", "LIFETIME", path_value(path->Lifetime)},
    };

    FOR_EACH (field, fields, ARRAYSIZE(fields)) {
        const char *label = is_known ? field->label : NULL;

        record_number_if(is_known && (has_rate || strcmp(field->key, "rate") != 0), field->key,
                         is_in_table ? field->heading : label, field->value);
    }
    record_literal("rate_gbps", is_in_table ? "GB/S" : rate ? "Gb/s" : NULL, rate);
}

void answer_describe(const IBAT_RESULT *result)
{
    const IBAT_INTERFACE *rdma = machine_interface_of(result);

    answer_describe_ends(result);
    if (FAILED(result->Status)) {
        struct finding failure = lookup_failure(result);

        record_text("error", NULL, failure.kind);
        record_text("hresult", NULL, text_of("0x%08lX", result->Status));
        record_text("message", NULL, failure.message);
        record_text("cure", NULL, failure.cure);
        return;
    }
    record_text("interface", "interface", machine_name(rdma));
    record_text("link_layer", "link layer", link_layer_name(result->LinkLayer));
    record_gid("dgid", "dgid", &result->DestinationGid);
    record_gid("sgid", "sgid", &result->SourceGid);
    record_pkey("pkey", result->PKey);
    record_index("pkey_index", "pkey index", result->PKeyIndex);
    answer_describe_path(rdma, &result->Path.Record, result->HasPath, false);
    if (result->LinkLayer != IBAT_LINK_ROCE)
        return;
    record_index("gid_index", "gid index", result->GidIndex);
    record_text("gid_type", "gid type", gid_type_name(result->GidType));
    describe_address("next_hop", "next hop", &result->NextHop);
    record_mac("smac", "smac", result->SourceMac);
    record_mac("dmac", "dmac", result->DestinationMac);
    record_vlan("vlan", result->Vlan);
}
