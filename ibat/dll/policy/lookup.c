#include "dll/policy/lookup.h"

void lookup_init(struct lookup *lookup, const struct key *key, uint32_t flags)
{
    bool refresh = flags & (IBAT_REFRESH | IBAT_CHECK);

    *lookup = (struct lookup){.key = *key,
                              .state = LOOKUP_PLANNING,
                              .reason = IBAT_REASON_PENDING,
                              .timeout_reason = IBAT_REASON_NO_ANSWER,
                              .wants_path = flags & IBAT_WANT_PATH,
                              .is_refresh = refresh,
                              .is_check = flags & IBAT_CHECK,
                              .refresh_peer = refresh,
                              .refresh_path = refresh};
}

static void end(struct lookup *lookup, IBAT_REASON reason)
{
    lookup->state = LOOKUP_ENDED;
    lookup->reason = reason;
}

void lookup_fail(struct lookup *lookup, IBAT_REASON failure)
{
    if (failure && failure != IBAT_REASON_PENDING && lookup_is_pending(lookup))
        end(lookup, failure);
}

/* A peer is called dead only if it was asked, and had time to answer. */
void lookup_time_out(struct lookup *lookup)
{
    const struct probing *probing = &lookup->probing;
    bool was_asked = probing->tries && (probing->had_time || !probing->was_held_back);

    lookup_fail(lookup, was_asked || lookup->state == LOOKUP_FINDING_PATH ? lookup->timeout_reason
                                                                          : IBAT_REASON_THROTTLED);
}

void lookup_cancel(struct lookup *lookup)
{
    end(lookup, IBAT_REASON_CANCELLED);
}

void lookup_take_cached(struct lookup *lookup, const struct answer *answer)
{
    lookup->answer = *answer;
    end(lookup, IBAT_REASON_NONE);
}

static void start_over(struct lookup *lookup)
{
    lookup->state = LOOKUP_PLANNING;
    lookup->has_peer = false;
}

void lookup_resume(struct lookup *lookup, bool is_outdated)
{
    if (lookup->state != LOOKUP_FINDING_PATH || is_outdated)
        start_over(lookup);
}

/* ---- The peer ---- */

static bool is_roce(const struct lookup *lookup)
{
    return lookup->answer.link_layer == IBAT_LINK_ROCE;
}

static void ask_for_path(struct lookup *lookup)
{
    lookup->state = LOOKUP_FINDING_PATH;
    lookup->timeout_reason = IBAT_REASON_SA_SILENT;
}

/* The answer has the destination's GID. */
static void found_peer(struct lookup *lookup, IBAT_VIA via)
{
    lookup->has_peer = true;
    lookup->trace.via = (uint8_t)via;
    lookup->trace.passed |= STEP_BIT(ROUTE) | STEP_BIT(NEIGHBOUR) | STEP_BIT(GID) |
                            (lookup->answer.has_path ? STEP_BIT(PATH) : 0);
    if (lookup->answer.has_path || !lookup->wants_path)
        end(lookup, IBAT_REASON_NONE);
    else
        ask_for_path(lookup);
}

static void decide_peer(struct lookup *lookup, const IBAT_LOOKUP *reply, bool heard)
{
    struct peer_choice choice = choose_peer(&lookup->entry, reply, lookup->refresh_peer, heard);

    if (choice.gid) {
        lookup->answer.destination_gid = *choice.gid;
        if (choice.mac)
            memcpy(lookup->answer.destination_mac, choice.mac, IBAT_MAC_LEN);
        if (choice.mac && lookup->capabilities & INTERFACE_HEARS_PEERS &&
            lookup->entry.state != NEIGHBOUR_PERMANENT)
            lookup->life_ms = reply->LifeMs;
        lookup->refresh_peer = false;
        lookup->trace.via = (uint8_t)choice.via;
        if (lookup->capabilities & INTERFACE_VENDOR)
            ask_for_path(lookup); /* which is how a vendor's device names a peer */
        else
            found_peer(lookup, choice.via);
        return;
    }
    if (choice.reason == IBAT_REASON_PEER_HAS_NO_GID) {
        memcpy(lookup->answer.destination_mac, lookup->entry.mac, IBAT_MAC_LEN);
        lookup->trace.via = lookup->entry.via;
        lookup->trace.passed |= STEP_BIT(NEIGHBOUR);
        if (reply->Found >> FOUND_FAILURE_SHIFT)
            choice.reason = reply->Found >> FOUND_FAILURE_SHIFT;
    }
    lookup->state = LOOKUP_PROBING;
    lookup->timeout_reason = choice.reason;
    if (choice.is_final)
        end(lookup, choice.reason);
}

/* On InfiniBand the back end must still turn the MAC into a GID. On RoCE the GID is the address. */
void lookup_take_entry(struct lookup *lookup, const struct neighbour_entry *entry)
{
    IBAT_LOOKUP reply = {.Found = neighbour_has_mac(entry) ? IBAT_FOUND_MAC : 0,
                         .Gid = lookup->answer.destination_gid};

    lookup->entry = *entry;
    /* The hooks know better whether a peer is alive, and the entry may be an age limit old. */
    if (lookup->capabilities & INTERFACE_HEARS_PEERS && entry->state == NEIGHBOUR_SILENT)
        lookup->entry.state = NEIGHBOUR_ABSENT;
    if (is_roce(lookup) || lookup->capabilities & INTERFACE_VENDOR)
        decide_peer(lookup, &reply, lookup->probing.was_answered);
    else
        lookup->state = LOOKUP_FINDING_PEER;
}

/* On Server 2003, SendARP's result is not left in the neighbour table. */
static void read_entry(struct lookup *lookup)
{
    if (lookup->probing.blocking_call_result.state == NEIGHBOUR_ABSENT)
        lookup->state = LOOKUP_READING_ENTRY;
    else
        lookup_take_entry(lookup, &lookup->probing.blocking_call_result);
}

IBAT_LOOKUP lookup_peer_request(const struct lookup *lookup)
{
    IBAT_LOOKUP request = {
        .InterfaceId = lookup->answer.interface_id,
        .Flags =
            (neighbour_has_mac(&lookup->entry) ? IBAT_LOOKUP_MAC : 0) |
            (lookup->is_idle || lookup->needs_mapping || lookup->entry.state == NEIGHBOUR_PERMANENT
                 ? 0
                 : IBAT_LOOKUP_CONFIRM),
        .Address = lookup->needs_mapping ? lookup->key.destination : lookup->answer.next_hop,
        .Source = lookup->answer.source};

    memcpy(request.Mac, lookup->entry.mac, IBAT_MAC_LEN);
    return request;
}

/* Whether the peer has spoken since this lookup began. */
static bool is_heard(struct probing *probing, const IBAT_LOOKUP *reply)
{
    if (!probing->has_read_claim)
        probing->first_claim = reply->ClaimSerial;
    probing->has_read_claim = true;
    return neighbour_has_mac(&probing->blocking_call_result) ||
           (reply->ClaimSerial && reply->ClaimSerial != probing->first_claim);
}

static void lacks_mapping(struct lookup *lookup)
{
    end(lookup, ip_equal(&lookup->answer.next_hop, &lookup->key.destination)
                    ? IBAT_REASON_NOT_MAPPED
                    : IBAT_REASON_IP_GATEWAY);
}

void lookup_take_peer(struct lookup *lookup, const IBAT_LOOKUP *reply)
{
    if (!(reply->Found & IBAT_FOUND_INTERFACE)) {
        start_over(lookup); /* the interface has just changed, and the next plan will see how */
    } else if (is_roce(lookup) && reply->Found & IBAT_FOUND_CLAIM && !lookup->refresh_peer) {
        memcpy(lookup->answer.destination_mac, reply->ClaimMac, IBAT_MAC_LEN);
        found_peer(lookup, IBAT_VIA_DRIVER);
    } else if (is_roce(lookup)) {
        read_entry(lookup);
    } else if (lookup->needs_mapping) {
        lacks_mapping(lookup);
    } else {
        lookup->trace.contested |= (reply->Found & IBAT_FOUND_CONTESTED) != 0;
        decide_peer(lookup, reply,
                    lookup_relies_on_stack(lookup) ? lookup->probing.was_answered
                                                   : is_heard(&lookup->probing, reply));
    }
}

/* ---- The path ---- */

IBAT_PATH_LOOKUP lookup_path_request(const struct lookup *lookup, bool may_ask_sa)
{
    uint32_t refresh = lookup->refresh_path ? IBAT_PATH_REFRESH : IBAT_PATH_AWAIT_REFRESH;

    return (IBAT_PATH_LOOKUP){
        .InterfaceId = lookup->answer.interface_id,
        .Flags = (may_ask_sa ? IBAT_PATH_QUERY : 0) | (lookup->is_refresh ? refresh : 0) |
                 lookup->qos.fields,
        .Path.Record = {.ServiceId = lookup->qos.service_id,
                        .DestinationGid = lookup->answer.destination_gid,
                        .QosAndSl = swap16((uint16_t)(lookup->qos.class << 4))}};
}

/* A vendor's path names the peer, and has the real P_Key. So may a reply that has no path. */
static void take_vendor_s_peer(struct lookup *lookup, const IBAT_PATH_LOOKUP *reply)
{
    const IBAT_PATH_RECORD *path = &reply->Path.Record;

    lookup->trace.passed |= STEP_BIT(NEIGHBOUR);
    if (reply->State == IBAT_PATH_FOUND) {
        lookup->answer.source_gid = path->SourceGid;
        lookup->answer.pkey = path->PKey;
        lookup->answer.link_layer = path->SourceLid ? IBAT_LINK_INFINIBAND : IBAT_LINK_ROCE;
        lookup->answer.gid_type = path->SourceLid ? IBAT_GID_INFINIBAND : IBAT_GID_ROCE_V1;
    } else if (reply->State != IBAT_PATH_NONE || gid_is_zero(&path->DestinationGid) ||
               !lookup->answer.pkey || lookup->wants_path || is_roce(lookup)) {
        return;
    }
    lookup->answer.destination_gid = path->DestinationGid;
    found_peer(lookup, lookup->trace.via);
}

void lookup_take_path(struct lookup *lookup, const IBAT_PATH_LOOKUP *reply)
{
    bool is_vendor_s = lookup->capabilities & INTERFACE_VENDOR;
    bool is_v5 = lookup->capabilities & IBAT_INTERFACE_VENDOR_V5;

    lookup->refresh_path = reply->Flags & IBAT_PATH_REFRESH;
    lookup->timeout_reason =
        reply->Flags & IBAT_PATH_THROTTLED ? IBAT_REASON_THROTTLED : IBAT_REASON_SA_SILENT;
    lookup->path_age_ms = is_vendor_s ? reply->AgeMs : 0;
    if (is_vendor_s && reply->State == IBAT_PATH_FOUND && !reply->Path.Record.PKey) {
        end(lookup, IBAT_REASON_UNKNOWN_PKEY);
        return;
    }
    if (is_vendor_s && !lookup->has_peer)
        take_vendor_s_peer(lookup, reply);
    if (reply->State == IBAT_PATH_FOUND) {
        answer_set_path(&lookup->answer, &reply->Path.Record);
        lookup->has_service_id = (reply->Flags & IBAT_PATH_SERVICE_ID) != 0;
        found_peer(lookup, lookup->trace.via);
    } else if (reply->State == IBAT_PATH_NO_INTERFACE) {
        start_over(lookup);
    } else if (is_vendor_s && !lookup->has_peer &&
               (reply->State == IBAT_PATH_UNKNOWN ||
                (reply->State == IBAT_PATH_NONE && is_v5 && !lookup->probing.was_answered))) {
        /* The device knows no such MAC, or no LID for it. A word from the peer may mend either. */
        decide_peer(lookup, &(IBAT_LOOKUP){0}, lookup->probing.was_answered && is_v5);
    } else if (reply->State == IBAT_PATH_SA_SILENT) {
        lookup_fail(lookup, IBAT_REASON_SA_SILENT);
    } else if (reply->State == IBAT_PATH_NONE ||
               (reply->State == IBAT_PATH_UNKNOWN && is_vendor_s)) {
        lookup_fail(lookup, IBAT_REASON_NO_PATH);
    }
}

/* ---- The plan ---- */

/* No SA has a path to a group: it comes with the join, and shares the link's parameters. */
static void take_group_s_path(struct lookup *lookup, const IBAT_INTERFACE_STATE *source)
{
    IBAT_PATH_RECORD path = path_to_group(source, &lookup->answer.destination_gid);

    if (source->Group.Mtu)
        answer_set_path(&lookup->answer, &path);
    else
        end(lookup, IBAT_REASON_NO_PATH);
}

void lookup_take_plan(struct lookup *lookup, const struct plan *plan, IBAT_REASON failure)
{
    if (plan->answer.interface_id != lookup->answer.interface_id ||
        !ip_equal(&plan->answer.next_hop, &lookup->answer.next_hop))
        lookup->probing = (struct probing){0};
    lookup->answer = plan->answer;
    lookup->trace.passed |= plan->passed;
    lookup->trace.not_rdma = plan->not_rdma;
    lookup->detail = plan->detail;
    lookup->life_ms = UINT32_MAX;
    if (failure) {
        end(lookup, failure);
        return;
    }
    lookup->backend = plan->source.rdma->backend;
    lookup->capabilities = plan->source.rdma->capabilities;
    lookup->needs_mapping = plan->needs_mapping;
    lookup->entry = (struct neighbour_entry){.state = NEIGHBOUR_ABSENT};
    if (lookup->wants_path && !is_roce(lookup) && gid_is_multicast(&lookup->answer.destination_gid))
        take_group_s_path(lookup, &plan->source.rdma->info.State);
    if (!lookup_is_pending(lookup))
        return;
    if (plan->via) {
        found_peer(lookup, plan->via);
    } else if (plan->mapping && (plan->needs_mapping || !lookup->is_check)) {
        lookup->answer.destination_gid = *plan->mapping;
        found_peer(lookup, IBAT_VIA_MAPPING);
    } else if (plan->needs_mapping && lookup->capabilities & INTERFACE_NOT_OURS) {
        lacks_mapping(lookup);
    } else if (plan->needs_mapping ||
               (is_roce(lookup) && lookup->capabilities & IBAT_INTERFACE_TRACKS_NEIGHBOURS)) {
        lookup->state = LOOKUP_FINDING_PEER;
    } else {
        read_entry(lookup);
    }
}
