/* What the things learnt of a rail prove, and why it fails if it does. */
#include "system/health.h"
#include "system/rails.h"

static void add_finding(struct rail *rail, const char *kind, const char *message, const char *cure)
{
    findings_add(&rail->findings, kind, machine_name(rail->rdma), message, cure);
}

/* ---- Why a rail fails ---- */

/* The SA has answered for the peer's GID. */
static void diagnose(struct rail *rail, const char *peer)
{
    const char *port = text_of("the port %s of %s", gid_text(rail_peer_gid(rail)).text, peer);
    const char *hedge = rail->presence == IN_SUBNET ? "" : " Or that port has no cable.";
    uint16_t pkey = swap16(rail->rdma->State.PKey);

    if (rail->sa_state == IBAT_PATH_FOUND)
        add_finding(rail, "host_silent",
                    text_of("The SA has a path to %s, but the host does not answer.", port),
                    "Check that its system and its IPoIB interface are up, and have this address.");
    else if (rail->presence == NOT_IN_SUBNET)
        add_finding(rail, "no_cable", text_of("The subnet does not have %s.", port),
                    "Check the host's power, its cable and its switch port.");
    else if (pkey & PKEY_FULL_MEMBER)
        add_finding(rail, "other_partition",
                    text_of("Partition 0x%04x does not have %s.%s", pkey, port, hedge),
                    "Add that port to the partition in the subnet manager.");
    else
        add_finding(
            rail, "limited_members",
            text_of("This port is a limited member of partition 0x%04x, and %s is one too%s.%s",
                    pkey | PKEY_FULL_MEMBER, port, pkey == 0x7fff ? "" : " or is not in it", hedge),
            "Make one of the two a full member in the subnet manager.");
}

static const char *wrong_answer(const struct rail *rail)
{
    const IBAT_RESULT *result = &rail->query.result;

    return memcmp(&rail->mapping->Gid, &result->DestinationGid, sizeof(IBAT_GID)) != 0
               ? text_of("as %s", gid_text(&result->DestinationGid).text)
               : text_of("with another port's MAC, %s", mac_text(result->DestinationMac).text);
}

/* Adds the fault, if the rail has one that a lookup does not fail for. */
static void find_fault(struct rail *rail, const char *peer)
{
    const IBAT_RESULT *result = &rail->query.result;
    unsigned largest = rail->echo.largest_mtu;

    if (!rail->host->count)
        add_finding(rail, "unknown_host", UNKNOWN_NAME, "Check DNS or the system's hosts file.");
    else if (rail->is_contested && result->Reason != IBAT_REASON_NO_ANSWER &&
             !bytes_are_zero(&result->DestinationGid, sizeof(IBAT_GID)))
        add_finding(
            rail, "duplicate_address",
            text_of("Two ports answer for %s%s.", peer, health_rivals_text(rail->rdma, &rail->ip)),
            "Give one of the two another address.");
    else if (rail_has_wrong_mapping(rail))
        add_finding(rail, "wrong_mapping",
                    text_of("%s is mapped to %s, but answers %s.", peer,
                            gid_text(&rail->mapping->Gid).text, wrong_answer(rail)),
                    "Correct the mapping with ibatctl load, or remove it with ibatctl unmap.");
    else if (rail->echo.outcome == ECHO_BLOCKED)
        add_finding(rail, "mtu_blocked",
                    text_of("Small echoes to %s return, but none that is as large as a packet at "
                            "the RoCE MTU of %d. %s",
                            peer, result->Mtu,
                            largest ? text_of("The largest MTU that gets through is %u.", largest)
                                    : "No RoCE MTU gets through."),
                    "Allow jumbo frames on every switch on the way and on that host, or lower this "
                    "adapter's RoCE frame size.");
}

/* ---- What a rail that passes has proved ---- */

/* Words to follow the peer's address. */
static const struct {
    const char *why, *cure;
} no_echo[ECHO_PASSED + 1] = {
    [ECHO_NOT_SENT] = {"can be sent no echo request, which takes IPv4 and Server 2008 or later",
                       NULL},
    [ECHO_SILENT] =
        {"answers no echo request",
         "Allow ICMP echo requests in that host's firewall, which drops them by default."},
    [ECHO_UNSTEADY] = {"answers too few echo requests", NULL},
};

static enum proof unproved(struct rail *rail, const char *kind, const char *why, const char *cure)
{
    add_finding(rail, kind, why, cure);
    return UNPROVED;
}

static enum proof prove_peer(struct rail *rail, const char *peer)
{
    if (rail->asked == ASKED_PEER || rail->asked == ASKED_SELF || rail->echo.outcome > ECHO_SILENT)
        return PROVED;
    if (rail->asked == ASKED_GATEWAY)
        return unproved(rail, "gateway_only",
                        text_of("%s is behind a gateway and %s, so nothing shows that it is up.",
                                peer, no_echo[rail->echo.outcome].why),
                        no_echo[rail->echo.outcome].cure);
    if (rail->asked == ASKED_STACK)
        return unproved(rail, "not_asked",
                        text_of("This IP stack cannot be made to ask again for %s, which %s, so "
                                "nothing shows that it is still up.",
                                peer, no_echo[rail->echo.outcome].why),
                        no_echo[rail->echo.outcome].cure);
    return unproved(rail, "not_asked",
                    text_of("%s has a static entry in the neighbour table or is a group's address, "
                            "so nothing shows that it is up.",
                            peer),
                    NULL);
}

/* A peer's GID is its address on RoCE. On InfiniBand the hooks or a vendor's device hear it, or the
 * MAC that it answers with picks it from a listing. */
static enum proof prove_gid(struct rail *rail, const char *peer)
{
    if (!rail->mapping || rail->asked == ASKED_SELF ||
        (rail->asked == ASKED_PEER && interface_has_hooks(rail->rdma)))
        return PROVED;
    return unproved(rail, "mapping_only",
                    text_of("%s cannot be asked for its GID, so its mapping was believed.", peer),
                    NULL);
}

static enum proof prove_path(struct rail *rail)
{
    if (rail->sa_state == IBAT_PATH_FOUND)
        return PROVED;
    if (interface_is(rail->rdma, IBAT_INTERFACE_ASKS_SA)) /* --no-path, or a group */
        return UNPROVED;
    return unproved(rail, "sa_not_asked",
                    interface_is(rail->rdma, VENDOR_DEVICE)
                        ? "The vendor's device may give a path from memory, so the path and its "
                          "MTU are unproved."
                        : "This port cannot ask the subnet administrator, so the path and its MTU "
                          "are unproved.",
                    NULL);
}

static enum proof prove_roce_mtu(struct rail *rail, const char *peer)
{
    if (rail->asked == ASKED_SELF || rail->echo.outcome == ECHO_PASSED)
        return PROVED;
    if (rail->proofs[CLAIM_PEER] == UNPROVED) /* which has been explained */
        return UNPROVED;
    return unproved(rail, "no_echo",
                    text_of("%s %s, so the MTU of %d is unproved.", peer,
                            no_echo[rail->echo.outcome].why, rail->query.result.Mtu),
                    no_echo[rail->echo.outcome].cure);
}

static void prove(struct rail *rail, const char *peer)
{
    enum proof *proofs = rail->proofs;

    proofs[CLAIM_GID] = prove_gid(rail, peer);
    proofs[CLAIM_PEER] = prove_peer(rail, peer);
    proofs[CLAIM_GID] = min(proofs[CLAIM_GID], proofs[CLAIM_PEER]);
    if (rail->query.result.LinkLayer == IBAT_LINK_ROCE)
        proofs[CLAIM_MTU] = prove_roce_mtu(rail, peer);
    else
        proofs[CLAIM_MTU] = proofs[CLAIM_PATH] = prove_path(rail);
}

void rail_judge(struct rail *rail)
{
    const IBAT_RESULT *result = &rail->query.result;
    struct notation peer = sockaddr_text(&result->Destination);

    find_fault(rail, peer.text);
    if (rail->findings.count) {
        rail->error = rail->findings.list->kind;
    } else if (SUCCEEDED(result->Status)) {
        prove(rail, peer.text);
    } else {
        struct finding failure = lookup_failure(result);

        rail->error = failure.kind;
        if (rail->sa_state == IBAT_PATH_FOUND || rail->sa_state == IBAT_PATH_NONE)
            diagnose(rail, peer.text);
        else
            add_finding(rail, failure.kind, failure.message, failure.cure);
    }
}
