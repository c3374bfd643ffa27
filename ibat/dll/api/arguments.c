#include "dll/api/arguments.h"
#include "base/reasons.h"

/* Larger sizes than this release's are a later one's; larger than this, they were never set. */
enum {
    LARGEST_STRUCTURE = 4096,
    QOS_CLASSES = 4096
};

IBAT_REASON options_read(const IBAT_OPTIONS *given, uint32_t allowed, IBAT_OPTIONS_QOS *valid)
{
    const IBAT_OPTIONS_QOS *qos = (const IBAT_OPTIONS_QOS *)given;
    size_t known;

    *valid = (IBAT_OPTIONS_QOS){.Options.Size = 0};
    if (!given)
        return IBAT_REASON_NONE;
    if (given->Size < sizeof(*given) || given->Size > LARGEST_STRUCTURE)
        return IBAT_REASON_BAD_OPTIONS;
    known = given->Flags & (IBAT_SET_SERVICE_ID | IBAT_SET_QOS_CLASS)
                ? offsetof(IBAT_OPTIONS_QOS, Reserved)
                : sizeof(*given);
    /* A later release's options are welcome for as long as they ask for nothing new. */
    if (given->Size < known || !bytes_are_zero((const char *)given + known, given->Size - known) ||
        !bytes_are_zero(given->Reserved, sizeof(given->Reserved)) || given->Flags & ~allowed ||
        given->GidType > IBAT_GID_INFINIBAND ||
        (given->Flags & IBAT_SET_QOS_CLASS && qos->QosClass >= QOS_CLASSES))
        return IBAT_REASON_BAD_OPTIONS;
    valid->Options = *given;
    valid->ServiceId = given->Flags & IBAT_SET_SERVICE_ID ? qos->ServiceId : 0;
    valid->QosClass = given->Flags & IBAT_SET_QOS_CLASS ? qos->QosClass : 0;
    return IBAT_REASON_NONE;
}

void options_apply(const IBAT_OPTIONS *options, struct key *key)
{
    key->gid_type =
        options->GidType == IBAT_GID_INFINIBAND || key->by_slot ? IBAT_GID_ANY : options->GidType;
    key->has_traffic_class = (options->Flags & IBAT_SET_TRAFFIC_CLASS) != 0;
    key->traffic_class = key->has_traffic_class ? options->TrafficClass : 0;
}

/* A switch, so that the compiler insists on a row for every reason. */
HRESULT reason_status(IBAT_REASON reason)
{
#define STATUS(name, word, status, step, sentence, cure) \
    case IBAT_REASON_##name: \
        return status;
    switch (reason) {
        REASONS(STATUS) /* NOLINT(bugprone-branch-clone) */
    }
    return E_FAIL;
}

HRESULT result_check(const IBAT_RESULT *result)
{
    if (!result)
        return E_POINTER;
    return result->Size < sizeof(*result) || result->Size > LARGEST_STRUCTURE ||
                   result->Size % _Alignof(IBAT_RESULT)
               ? E_INVALIDARG
               : S_OK;
}

/* An address that has not been decided is left with no family. */
static void write_address(const IBAT_IP *ip, uint32_t index, SOCKADDR_INET *address)
{
    if (!ip_is_wildcard(ip))
        sockaddr_fill(address, ip, index);
}

static void write_path(const struct answer *answer, IBAT_RESULT *result)
{
    const IBAT_PATH_RECORD *path = &result->Path.Record;

    answer_get_path(answer, &result->Path);
    result->HasPath = true;
    result->Mtu = path_mtu_bytes(path_value(path->Mtu));
    result->HopLimit = (UINT8)swap32(path->FlowAndHops);
    result->TrafficClass = path->TrafficClass;
    result->Sl = swap16(path->QosAndSl) & 0xf;
}

HRESULT result_write(const struct key *key, const struct answer *answer, IBAT_REASON reason,
                     UINT32 size, IBAT_RESULT *result)
{
    uint32_t index = answer->interface_index ? answer->interface_index : key->scope;

    *result = (IBAT_RESULT){.Size = size};
    if (size > sizeof(*result))
        memset(result + 1, 0, size - sizeof(*result));
    result->Status = reason ? reason_status(reason) : S_OK;
    result->Reason = reason;
    result->InterfaceIndex = answer->interface_index;
    result->InterfaceLuid = answer->luid;
    write_address(answer->interface_id || key->by_slot ? &answer->source : &key->source, index,
                  &result->Source);
    write_address(&key->destination, index, &result->Destination);
    if (!answer->interface_id)
        return result->Status;
    write_address(&answer->next_hop, index, &result->NextHop);
    result->Port.CaGuid = answer->ca_guid;
    result->Port.PortGuid = answer->port_guid;
    result->Port.PKey = answer->pkey;
    result->Port.PortNum = answer->port_number;
    memcpy(&result->SourceGid, &answer->source_gid, sizeof(IN6_ADDR));
    memcpy(&result->DestinationGid, &answer->destination_gid, sizeof(IN6_ADDR));
    result->PKey = answer->pkey;
    result->PKeyIndex = answer->pkey_index;
    result->GidIndex = answer->gid_index;
    result->GidType = answer->gid_type;
    result->LinkLayer = answer->link_layer;
    memcpy(result->SourceMac, answer->source_mac, IBAT_MAC_LEN);
    memcpy(result->DestinationMac, answer->destination_mac, IBAT_MAC_LEN);
    if (answer->has_path)
        write_path(answer, result);
    result->Vlan = answer->vlan;
    result->Tagged = answer->vlan != IBAT_UNTAGGED;
    result->VlanTag = result->Tagged ? (UINT16)(answer->vlan | result->Sl << 13) : 0;
    return result->Status;
}

HRESULT result_of_lookup(const struct lookup *lookup, const IBAT_OPTIONS_QOS *options, UINT32 size,
                         IBAT_RESULT *result)
{
    result_write(&lookup->key, &lookup->answer, lookup->reason, size, result);
    result->Detail = lookup->detail;
    if (lookup->has_service_id)
        result->Path.Record.ServiceId = options->ServiceId;
    return result->Status;
}
