#include "system/rails.h"

#include <stdlib.h>

#include "commands/mappings.h"
#include "commands/peers.h"
#include "system/sa.h"
#include "system/saved.h"

enum {
    SA_SILENCE_MS = 10500, /* the driver's retries of one query take so long */
    RIVAL_MS = 250         /* for a second owner of an address to answer too */
};

/* What is learnt of a rail, besides its query's result. */
struct facts {
    const struct host *host;
    const IBAT_INTERFACE *rdma;
    const IBAT_MAPPING *mapping;
    const IBAT_NEIGHBOUR *neighbour;
    bool is_off_link; /* no local subnet has the address, which may be of another network */
    bool is_unasked;  /* the answer is the mapping's alone */
    bool is_contested;
    uint32_t sa_state;
    /* Where the SA has no path: whether the peer's port is in the subnet at all. */
    enum {
        MAYBE_IN_SUBNET,
        IN_SUBNET,
        NOT_IN_SUBNET
    } presence;
};

struct check {
    const struct lookup *lookup;
    size_t count;
    struct query *queries;
    struct facts *facts;
};

/* ---- Finding the rails ---- */

static void add_rail(struct check *check, const struct host *host, IBAT_PEER peer, bool is_off_link)
{
    size_t count = check->count;

    APPEND(check->queries, count) =
        (struct query){.peer = peer, .flags = IBAT_CHECK, .is_due = host->count};
    APPEND(check->facts, check->count) = (struct facts){.host = host, .is_off_link = is_off_link};
}

static bool may_be_source(const struct host *sources, const IBAT_IP *ip)
{
    for (size_t i = 0; i < sources->count; i++) {
        IBAT_IP source = sockaddr_to_ip(&sources->addresses[i]);

        if (ip_equal(&source, ip) || ip_is_wildcard(&source))
            return true;
    }
    return !sources->count;
}

/* One from each interface whose subnet has the address, or else the one that routing gives. */
static void add_rails_to(struct check *check, const struct host *host, SOCKADDR_INET *address)
{
    const struct machine *machine = machine_get();
    const struct adapter *used[IBAT_MAX_INTERFACES];
    IBAT_IP ip = sockaddr_to_ip(address);
    size_t count = 0;

    for (size_t i = 0; i < machine->topology->AddressCount && count < ARRAYSIZE(used); i++) {
        const IBAT_LOCAL_ADDRESS *local = &machine->addresses[i];
        size_t at = 0;

        if (!machine_subnet_holds(local, &ip) ||
            !may_be_source(&check->lookup->sources, &local->Ip))
            continue;
        used[count] = machine_adapter(machine_interface(local->InterfaceId));
        while (used[at] != used[count])
            at++;
        if (at < count)
            continue;
        count++;
        add_rail(check, host, (IBAT_PEER){sockaddr_make(&local->Ip, local->ScopeId), *address},
                 false);
    }
    if (!count)
        add_rail(check, host,
                 lookup_choose(check->lookup, &(struct host){.count = 1, .addresses = address}),
                 true);
}

/* As a host's management address is. */
static bool is_no_rail(const struct facts *facts, const IBAT_RESULT *result)
{
    return facts->is_off_link &&
           (result->Status == IBAT_E_NO_ROUTE || result->Status == IBAT_E_NOT_RDMA ||
            result->Status == E_INVALIDARG || result->Status == E_NOTIMPL);
}

/* ---- Asking ---- */

static bool cannot_name_peer(uint32_t reason)
{
    return reason == IBAT_REASON_IP_GATEWAY || reason == IBAT_REASON_NOT_MAPPED ||
           reason == IBAT_REASON_NOT_LISTED || reason == IBAT_REASON_AMBIGUOUS_MAC;
}

/* An ordinary lookup, for a peer that a mapping alone names, and for paths that no SA gives us. */
static void ask_back_ends(struct check *check, const IBAT_OPTIONS *options,
                          const IBAT_MAPPING *mappings, size_t count)
{
    bool wants_path = check->lookup->options.Flags & IBAT_WANT_PATH;

    for (size_t i = 0; i < check->count; i++) {
        struct query *query = &check->queries[i];
        struct facts *facts = &check->facts[i];
        IBAT_IP ip = sockaddr_to_ip(&query->peer.Destination);

        facts->rdma = machine_interface_of(&query->result);
        if (!facts->rdma || facts->rdma->Identity.LinkLayer != IBAT_LINK_INFINIBAND)
            continue;
        facts->mapping = mappings_find(mappings, count, &ip);
        facts->is_unasked = facts->mapping && cannot_name_peer(query->result.Reason);
        query->flags =
            wants_path && !interface_is(facts->rdma, IBAT_INTERFACE_ASKS_SA) ? IBAT_WANT_PATH : 0;
        query->is_due = facts->is_unasked ||
                        (query->flags && SUCCEEDED(query->result.Status) && !facts->mapping);
    }
    batch_resolve(check->queries, check->count, options, true);
    for (size_t i = 0; i < check->count; i++) {
        if (check->facts[i].is_unasked)
            check->facts[i].rdma = machine_interface_of(&check->queries[i].result);
    }
}

/* The peer's own, or that which a silent peer is believed to have. NULL if there is none. */
static const IBAT_GID *gid_for_sa(const struct facts *facts, const IBAT_RESULT *result)
{
    if (SUCCEEDED(result->Status))
        return result->DestinationGid.s6_addr[0] == 0xff
                   ? NULL
                   : (const IBAT_GID *)&result->DestinationGid;
    if (result->Reason != IBAT_REASON_NO_ANSWER)
        return NULL;
    if (facts->mapping)
        return &facts->mapping->Gid;
    return facts->neighbour && !gid_is_zero(&facts->neighbour->Gid) ? &facts->neighbour->Gid : NULL;
}

static void take_path(struct facts *facts, IBAT_RESULT *result, const IBAT_PATH_LOOKUP *reply)
{
    facts->sa_state = reply->State;
    facts->presence = reply->Flags & IBAT_PATH_UNKNOWN_GID ? NOT_IN_SUBNET : MAYBE_IN_SUBNET;
    if (FAILED(result->Status))
        return;
    if (reply->State == IBAT_PATH_FOUND) {
        result->HasPath = true;
        result->Path = reply->Path;
        return;
    }
    result->Reason = reply->State == IBAT_PATH_NONE        ? IBAT_REASON_NO_PATH
                     : reply->State == IBAT_PATH_SA_SILENT ? IBAT_REASON_SA_SILENT
                                                           : IBAT_REASON_PORT_DOWN;
    result->Status = reason_status_of(result->Reason);
}

/* Every port is in the default partition, so a full member of it has a path to any that is there.
 */
static const IBAT_INTERFACE *witness_for(const IBAT_INTERFACE *rdma)
{
    const struct machine *machine = machine_get();

    for (size_t i = 0; i < machine->topology->InterfaceCount; i++) {
        const IBAT_INTERFACE *other = &machine->interfaces[i];

        if (other->Identity.PortGuid == rdma->Identity.PortGuid &&
            other->State.PKey == UINT16_MAX && interface_is(other, IBAT_INTERFACE_ASKS_SA))
            return other;
    }
    return NULL;
}

static void ask_sa(struct check *check, const IBAT_INTERFACE *rdma)
{
    IBAT_PATH_LOOKUP *requests = reallocate(NULL, check->count, sizeof(*requests));
    size_t *rails = reallocate(NULL, check->count, sizeof(*rails));
    uint32_t timeout = check->lookup->options.TimeoutMs;
    const IBAT_INTERFACE *witness = witness_for(rdma);
    size_t count = 0, denied = 0;

    for (size_t i = 0; i < check->count; i++) {
        const IBAT_GID *gid = gid_for_sa(&check->facts[i], &check->queries[i].result);

        if (check->facts[i].rdma != rdma || !gid)
            continue;
        rails[count] = i;
        requests[count] = (IBAT_PATH_LOOKUP){.InterfaceId = rdma->Id};
        memcpy(&requests[count++].Path.Record.DestinationGid, gid, sizeof(*gid));
    }
    sa_ask(requests, count, timeout ? timeout : SA_SILENCE_MS);
    for (size_t i = 0; i < count; i++) {
        take_path(&check->facts[rails[i]], &check->queries[rails[i]].result, &requests[i]);
        if (witness && requests[i].State == IBAT_PATH_NONE) {
            rails[denied] = rails[i];
            requests[denied] = requests[i];
            requests[denied++].InterfaceId = witness->Id;
        }
    }
    if (witness != rdma)
        sa_ask(requests, denied, timeout ? timeout : SA_SILENCE_MS);
    for (size_t i = 0; i < denied; i++) {
        if (requests[i].State == IBAT_PATH_FOUND || requests[i].State == IBAT_PATH_NONE)
            check->facts[rails[i]].presence =
                requests[i].State == IBAT_PATH_FOUND ? IN_SUBNET : NOT_IN_SUBNET;
    }
    free(rails);
    free(requests);
}

/* Only the hooks hear a second answer. */
static void find_contested(struct check *check)
{
    static IBAT_LOOKUP requests[IBAT_MAX_BATCH];
    static struct facts *asked[IBAT_MAX_BATCH];
    /* An earlier driver cannot tell a duplicate from a recent move. */
    uint32_t sign = IBAT_FOUND_DUPLICATE;

    for (size_t next = 0; next < check->count;) {
        size_t count = 0;

        for (; next < check->count && count < IBAT_MAX_BATCH; next++) {
            if (!interface_has_hooks(check->facts[next].rdma))
                continue;
            asked[count] = &check->facts[next];
            requests[count++] =
                (IBAT_LOOKUP){.InterfaceId = check->facts[next].rdma->Id,
                              .Address = sockaddr_to_ip(&check->queries[next].peer.Destination)};
        }
        if (count)
            device_exchange(IOCTL_IBAT_LOOKUP, requests, count, sizeof(*requests));
        while (count--)
            asked[count]->is_contested = requests[count].Found & sign;
    }
}

static void find_neighbours(struct check *check)
{
    size_t count;
    const IBAT_NEIGHBOUR *neighbours = peers_list_neighbours(&count);

    for (size_t i = 0; i < check->count; i++) {
        struct facts *facts = &check->facts[i];
        IBAT_IP ip = sockaddr_to_ip(&check->queries[i].peer.Destination);

        facts->neighbour =
            facts->rdma ? peers_find_neighbour(neighbours, count, facts->rdma->Id, &ip) : NULL;
    }
}

/* ---- Judging ---- */

static struct finding cause(const char *kind, const char *message, const char *cure)
{
    return (struct finding){kind, NULL, message, cure};
}

/* The SA has answered for the peer's GID. */
static struct finding diagnose(const struct facts *facts, const IBAT_RESULT *result)
{
    const IBAT_GID *gid = result->Reason == IBAT_REASON_NO_PATH
                              ? (const IBAT_GID *)&result->DestinationGid
                              : gid_for_sa(facts, result);
    const char *port =
        text_of("the port %s of %s", gid_text(gid).text, sockaddr_text(&result->Destination).text);
    const char *doubt = facts->presence == IN_SUBNET ? "" : " Or that port has no cable.";
    uint16_t pkey = swap16(facts->rdma->State.PKey);

    if (facts->sa_state == IBAT_PATH_FOUND)
        return cause(
            "host_silent", text_of("The SA has a path to %s, but the host does not answer.", port),
            "Check that its system and its IPoIB interface are up, and have this address.");
    if (facts->presence == NOT_IN_SUBNET)
        return cause("no_cable", text_of("The subnet does not have %s.", port),
                     "Check the host's power, its cable and its switch port.");
    if (pkey & PKEY_FULL_MEMBER)
        return cause("other_partition",
                     text_of("Partition 0x%04x does not have %s.%s", pkey, port, doubt),
                     "Add that port to the partition in the subnet manager.");
    return cause(
        "limited_members",
        text_of("This port is a limited member of partition 0x%04x, and %s is one too%s.%s",
                pkey | PKEY_FULL_MEMBER, port, pkey == 0x7fff ? "" : " or is not in it", doubt),
        "Make one of the two a full member in the subnet manager.");
}

static struct finding duplicate(const struct facts *facts, const IBAT_RESULT *result)
{
    const IBAT_NEIGHBOUR *neighbour = facts->neighbour;
    bool has_gids = neighbour && !gid_is_zero(&neighbour->RivalGid);

    return cause("duplicate_address",
                 text_of("Two ports answer for %s%s.", sockaddr_text(&result->Destination).text,
                         has_gids ? text_of(": %s and %s", gid_text(&neighbour->Gid).text,
                                            gid_text(&neighbour->RivalGid).text)
                                  : ""),
                 "Give one of the two another address.");
}

static struct finding find_fault(const struct facts *facts, const IBAT_RESULT *result)
{
    bool has_spoken = result->Reason != IBAT_REASON_NO_ANSWER &&
                      !bytes_are_zero(&result->DestinationGid, sizeof(IBAT_GID));

    if (has_spoken && facts->is_contested)
        return duplicate(facts, result);
    if (has_spoken && facts->mapping &&
        memcmp(&facts->mapping->Gid, &result->DestinationGid, sizeof(IBAT_GID)))
        return cause("wrong_mapping",
                     text_of("%s is mapped to %s, but answers as %s.",
                             sockaddr_text(&result->Destination).text,
                             gid_text(&facts->mapping->Gid).text,
                             gid_text(&result->DestinationGid).text),
                     "Correct the mapping with ibatctl load, or remove it with ibatctl unmap.");
    return (struct finding){0};
}

static struct finding find_doubt(const struct facts *facts, const IBAT_RESULT *result)
{
    IBAT_IP next_hop = sockaddr_to_ip(&result->NextHop);
    IBAT_IP destination = sockaddr_to_ip(&result->Destination);

    if (facts->is_unasked)
        return cause("mapping_only",
                     text_of("%s cannot be asked for its GID, so its mapping was believed.",
                             ip_text(&destination).text),
                     NULL);
    if (result->NextHop.si_family && !ip_equal(&next_hop, &destination))
        return cause("gateway_only",
                     text_of("Only the gateway %s was asked, not %s itself.",
                             ip_text(&next_hop).text, ip_text(&destination).text),
                     NULL);
    return (struct finding){0};
}

static struct rail judge(const struct facts *facts, const IBAT_RESULT *result)
{
    struct rail rail = {facts->host, result, NULL, find_fault(facts, result)};
    char sentence[IBAT_MAX_SENTENCE];

    if (!facts->host->count)
        return (struct rail){
            facts->host, NULL, "unknown_host",
            cause("unknown_host", UNKNOWN_NAME, "Check DNS or the system's hosts file.")};
    if (rail.finding.kind) {
        rail.error = rail.finding.kind;
    } else if (SUCCEEDED(result->Status)) {
        rail.finding = find_doubt(facts, result);
    } else if (facts->sa_state == IBAT_PATH_FOUND || facts->sa_state == IBAT_PATH_NONE) {
        rail.error = reason_name(result->Reason);
        rail.finding = diagnose(facts, result);
    } else {
        rail.error = reason_name(result->Reason);
        IbatDescribe(result->Status, result, sentence, sizeof(sentence));
        rail.finding = cause(rail.error, text_of("%s", sentence), reason_cure(result->Reason));
    }
    rail.finding.interface = machine_name(facts->rdma);
    return rail;
}

/* A host with no rail at all keeps its first address, whose failure says why. */
static struct rail *judge_all(const struct check *check, size_t *count)
{
    struct rail *rails = NULL;

    *count = 0;
    for (size_t first = 0, i = 0; first < check->count; first = i) {
        size_t before = *count;

        for (; i < check->count && check->facts[i].host == check->facts[first].host; i++) {
            if (!is_no_rail(&check->facts[i], &check->queries[i].result))
                APPEND(rails, *count) = judge(&check->facts[i], &check->queries[i].result);
        }
        if (*count == before)
            APPEND(rails, *count) = judge(&check->facts[first], &check->queries[first].result);
    }
    return rails;
}

struct rail *rails_check(const struct lookup *lookup, const struct hosts *hosts, size_t *count)
{
    const struct machine *machine = machine_get();
    struct check check = {.lookup = lookup};
    IBAT_OPTIONS options = lookup->options;

    for (const struct host *host = hosts->list; host < hosts->list + hosts->count; host++) {
        for (size_t i = 0; i < host->count; i++)
            add_rails_to(&check, host, &host->addresses[i]);
        if (!host->count)
            add_rail(&check, host, (IBAT_PEER){0}, false);
    }
    options.Flags &= ~IBAT_WANT_PATH;
    batch_resolve(check.queries, check.count, &options, true);
    ask_back_ends(&check, &options, saved_get()->mappings, saved_get()->mapping_count);
    if (device_is_running())
        Sleep(RIVAL_MS);
    find_contested(&check);
    find_neighbours(&check);
    for (size_t i = 0; i < machine->topology->InterfaceCount; i++) {
        if (lookup->options.Flags & IBAT_WANT_PATH &&
            interface_is(&machine->interfaces[i], IBAT_INTERFACE_ASKS_SA))
            ask_sa(&check, &machine->interfaces[i]);
    }
    return judge_all(&check, count);
}
