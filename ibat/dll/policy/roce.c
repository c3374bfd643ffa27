/* What is particular to RoCE: the choice of GID, and a path that needs no SA. */
#include "base/roce.h"
#include "dll/policy/plan.h"

IBAT_IP roce_ip_of_gid(const void *gid)
{
    IBAT_IP ip = ip_from_v6(gid), group = ip;
    IBAT_GID v1;

    group.Bytes[0] = group.Bytes[1] = 0;
    v1 = roce_gid_of(&group, true);
    return bytes_equal(&v1, gid, sizeof(v1)) ? group : ip;
}

static uint8_t default_type(const struct rdma_interface *rdma)
{
    return rdma->capabilities & IBAT_INTERFACE_ROCE_V1 ? IBAT_GID_ROCE_V1 : IBAT_GID_ROCE_V2;
}

static const IBAT_GID_ENTRY *choose_gid(const struct snapshot *snapshot, const struct key *key,
                                        const struct rdma_address *source, uint8_t type)
{
    const IBAT_GID_ENTRY *slot = key->by_slot ? snapshot_gid_of_key(snapshot, key) : NULL;

    return slot ? slot
                : snapshot_find_gid(snapshot, &source->key.ip, &(IBAT_GID_FILTER){.Type = type},
                                    source->rdma->info.Id);
}

/* Windows makes its link-local addresses at random, and those hold no MAC. */
static bool is_eui64(const IBAT_IP *ip)
{
    return ip_is_link_local(ip) && ip->Bytes[11] == 0xff && ip->Bytes[12] == 0xfe;
}

static void undo_eui64(const IBAT_IP *ip, uint8_t *mac)
{
    memcpy(mac, ip->Bytes + 8, 3);
    memcpy(mac + 3, ip->Bytes + 13, 3);
    mac[0] ^= 0x02;
}

IBAT_REASON roce_plan(const struct snapshot *snapshot, const struct key *key, struct plan *plan)
{
    struct answer *answer = &plan->answer;
    const IBAT_IP *destination = &plan->destination;
    const struct rdma_interface *rdma = plan->source.rdma;
    const IBAT_ETHERNET *ethernet = &rdma->info.State.Ethernet;
    uint8_t type = key->gid_type ? key->gid_type : default_type(rdma);
    const IBAT_GID_ENTRY *entry = choose_gid(snapshot, key, &plan->source, type);
    bool v1 = (entry ? entry->Type : type) == IBAT_GID_ROCE_V1;
    uint8_t hop_limit =
        ip_is_v4(destination) ? snapshot->ip.hop_limit_v4 : snapshot->ip.hop_limit_v6;
    IBAT_PATH_RECORD path;

    if (rdma->capabilities & INTERFACE_ONE_GID_TYPE && type != default_type(rdma)) {
        plan->detail = default_type(rdma);
        return IBAT_REASON_WRONG_GID_TYPE;
    }
    if (v1 && !ip_equal(&answer->next_hop, destination))
        return IBAT_REASON_NOT_ROUTABLE;
    plan->passed |= STEP_BIT(ROUTE);
    if (!entry)
        return IBAT_REASON_NO_GID_YET;
    answer->source_gid = entry->Gid;
    answer->gid_index = entry->Index;
    answer->gid_type = entry->Type;
    answer->destination_gid = roce_gid_of(destination, v1);
    if (v1 && ip_is_multicast(destination)) {
        hop_limit = 1;
    } else if (v1 && is_eui64(destination) && !plan->via) {
        undo_eui64(destination, answer->destination_mac);
        plan->via = IBAT_VIA_ARITHMETIC;
    } else if (ip_is_v4(destination) != ip_is_v4(&answer->source)) {
        return IBAT_REASON_MIXED_FAMILIES; /* the slot's GID and the destination's */
    } else if (!ip_is_v4(destination) && !snapshot->ip.has_ipv6 && !plan->via) {
        return IBAT_REASON_NO_IPV6;
    }
    path = roce_path_build(
        ethernet, answer->pkey,
        key->has_traffic_class ? key->traffic_class : ethernet->DefaultTrafficClass, hop_limit);
    answer_set_path(answer, &path);
    return IBAT_REASON_NONE;
}
