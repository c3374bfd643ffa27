#include "system/verdict.h"

#include "system/health.h"

static struct finding cause(const char *kind, const char *message, const char *cure)
{
    return (struct finding){kind, NULL, message, cure};
}

/* ---- Why a rail fails ---- */

/* The SA has answered for the peer's GID. */
static struct finding diagnose(const struct rail *rail)
{
    const IBAT_RESULT *result = rail->result;
    const IBAT_GID *gid = rails_peer_gid(rail);
    const char *port =
        text_of("the port %s of %s", gid_text(gid).text, sockaddr_text(&result->Destination).text);
    const char *hedge = rail->presence == IN_SUBNET ? "" : " Or that port has no cable.";
    uint16_t pkey = swap16(rail->rdma->State.PKey);

    if (rail->sa_state == IBAT_PATH_FOUND)
        return cause(
            "host_silent", text_of("The SA has a path to %s, but the host does not answer.", port),
            "Check that its system and its IPoIB interface are up, and have this address.");
    if (rail->presence == NOT_IN_SUBNET)
        return cause("no_cable", text_of("The subnet does not have %s.", port),
                     "Check the host's power, its cable and its switch port.");
    if (pkey & PKEY_FULL_MEMBER)
        return cause("other_partition",
                     text_of("Partition 0x%04x does not have %s.%s", pkey, port, hedge),
                     "Add that port to the partition in the subnet manager.");
    return cause(
        "limited_members",
        text_of("This port is a limited member of partition 0x%04x, and %s is one too%s.%s",
                pkey | PKEY_FULL_MEMBER, port, pkey == 0x7fff ? "" : " or is not in it", hedge),
        "Make one of the two a full member in the subnet manager.");
}

static struct finding wrong_mapping(const struct rail *rail)
{
    const IBAT_RESULT *result = rail->result;
    bool has_gid = memcmp(&rail->mapping->Gid, &result->DestinationGid, sizeof(IBAT_GID)) != 0;

    return cause(
        "wrong_mapping",
        text_of("%s is mapped to %s, but answers %s %s.", sockaddr_text(&result->Destination).text,
                gid_text(&rail->mapping->Gid).text, has_gid ? "as" : "with another port's MAC,",
                has_gid ? gid_text(&result->DestinationGid).text
                        : mac_text(result->DestinationMac).text),
        "Correct the mapping with ibatctl load, or remove it with ibatctl unmap.");
}

static struct finding blocked_mtu(const struct rail *rail)
{
    unsigned largest = rail->echo->largest_mtu;

    return cause("mtu_blocked",
                 text_of("Small echoes to %s return, but none that is as large as a packet at the "
                         "RoCE MTU of %d. %s",
                         sockaddr_text(&rail->result->Destination).text, rail->result->Mtu,
                         largest ? text_of("The largest MTU that gets through is %u.", largest)
                                 : "No RoCE MTU gets through."),
                 "Allow jumbo frames on every switch on the way and on that host, or lower this "
                 "adapter's RoCE frame size.");
}

/* What a lookup does not fail for. No kind if there is nothing. */
static struct finding find_fault(const struct rail *rail)
{
    const IBAT_RESULT *result = rail->result;

    if (!rail->host->count)
        return cause("unknown_host", UNKNOWN_NAME, "Check DNS or the system's hosts file.");
    if (rail->is_contested && result->Reason != IBAT_REASON_NO_ANSWER &&
        !bytes_are_zero(&result->DestinationGid, sizeof(IBAT_GID)))
        return cause("duplicate_address",
                     text_of("Two ports answer for %s%s.", sockaddr_text(&result->Destination).text,
                             health_rivals_text(rail->neighbour)),
                     "Give one of the two another address.");
    if (rails_has_wrong_mapping(rail))
        return wrong_mapping(rail);
    return rail->echo->outcome == ECHO_BLOCKED ? blocked_mtu(rail) : (struct finding){0};
}

/* ---- What a rail that passes has proved ---- */

static void add_finding(struct verdict *verdict, struct finding finding)
{
    finding.interface = machine_name(verdict->rail->rdma);
    findings_add(&verdict->findings, finding);
}

static enum proof unproved(struct verdict *verdict, const char *kind, const char *why,
                           const char *cure)
{
    add_finding(verdict, cause(kind, why, cure));
    return UNPROVED;
}

static const char *why_no_echo(const struct rail *rail)
{
    if (rail->echo->outcome == ECHO_NOT_SENT)
        return "can be sent no echo request, which takes IPv4 and Server 2008 or later";
    return rail->echo->outcome == ECHO_SILENT ? "answers no echo request"
                                              : "answers too few echo requests";
}

static const char *cure_for_no_echo(const struct rail *rail)
{
    return rail->echo->outcome == ECHO_SILENT
               ? "Allow ICMP echo requests in that host's firewall, which drops them by default."
               : NULL;
}

static enum proof prove_peer(struct verdict *verdict, const char *peer)
{
    const struct rail *rail = verdict->rail;

    if (rail->asked == ASKED_PEER || rail->asked == ASKED_SELF || rail->echo->outcome > ECHO_SILENT)
        return PROVED;
    if (rail->asked == ASKED_GATEWAY)
        return unproved(verdict, "gateway_only",
                        text_of("%s is behind a gateway and %s, so nothing shows that it is up.",
                                peer, why_no_echo(rail)),
                        cure_for_no_echo(rail));
    if (rail->asked == ASKED_STACK)
        return unproved(verdict, "not_asked",
                        text_of("This IP stack cannot be made to ask again for %s, which %s, so "
                                "nothing shows that it is still up.",
                                peer, why_no_echo(rail)),
                        cure_for_no_echo(rail));
    return unproved(verdict, "not_asked",
                    text_of("%s has a static entry in the neighbour table or is a group's address, "
                            "so nothing shows that it is up.",
                            peer),
                    NULL);
}

/* A peer's GID is its address on RoCE. On InfiniBand the hooks or a vendor's device hear it, or the
 * MAC that it answers with picks it from a listing. */
static enum proof prove_gid(struct verdict *verdict, const char *peer)
{
    const struct rail *rail = verdict->rail;

    if (!rail->mapping || rail->asked == ASKED_SELF ||
        (rail->asked == ASKED_PEER && interface_has_hooks(rail->rdma)))
        return PROVED;
    return unproved(verdict, "mapping_only",
                    text_of("%s cannot be asked for its GID, so its mapping was believed.", peer),
                    NULL);
}

static enum proof prove_path(struct verdict *verdict)
{
    const struct rail *rail = verdict->rail;

    if (rail->sa_state == IBAT_PATH_FOUND)
        return PROVED;
    if (interface_is(rail->rdma, IBAT_INTERFACE_ASKS_SA)) /* --no-path, or a group */
        return UNPROVED;
    return unproved(verdict, "sa_not_asked",
                    interface_is(rail->rdma, VENDOR_DEVICE)
                        ? "The vendor's device may give a path from memory, so the path and its "
                          "MTU are unproved."
                        : "This port cannot ask the subnet administrator, so the path and its MTU "
                          "are unproved.",
                    NULL);
}

static enum proof prove_roce_mtu(struct verdict *verdict, const char *peer)
{
    const struct rail *rail = verdict->rail;

    if (rail->asked == ASKED_SELF || rail->echo->outcome == ECHO_PASSED)
        return PROVED;
    if (verdict->proofs[CLAIM_PEER] == UNPROVED) /* which has been explained */
        return UNPROVED;
    return unproved(
        verdict, "no_echo",
        text_of("%s %s, so the MTU of %d is unproved.", peer, why_no_echo(rail), rail->result->Mtu),
        cure_for_no_echo(rail));
}

static void prove(struct verdict *verdict)
{
    const struct rail *rail = verdict->rail;
    struct notation peer = sockaddr_text(&rail->result->Destination);
    enum proof *proofs = verdict->proofs;

    proofs[CLAIM_GID] = prove_gid(verdict, peer.text);
    proofs[CLAIM_PEER] = prove_peer(verdict, peer.text);
    proofs[CLAIM_GID] = min(proofs[CLAIM_GID], proofs[CLAIM_PEER]);
    if (rail->result->LinkLayer == IBAT_LINK_ROCE)
        proofs[CLAIM_MTU] = prove_roce_mtu(verdict, peer.text);
    else
        proofs[CLAIM_MTU] = proofs[CLAIM_PATH] = prove_path(verdict);
}

struct verdict verdict_on(const struct rail *rail)
{
    struct finding fault = find_fault(rail);
    struct verdict verdict = {.rail = rail, .error = fault.kind};

    if (fault.kind) {
        add_finding(&verdict, fault);
    } else if (FAILED(rail->result->Status)) {
        verdict.error = reason_name(rail->result->Reason);
        add_finding(&verdict, rail->sa_state == IBAT_PATH_FOUND || rail->sa_state == IBAT_PATH_NONE
                                  ? diagnose(rail)
                                  : findings_of_failure(rail->result, NULL));
    } else {
        prove(&verdict);
    }
    return verdict;
}
