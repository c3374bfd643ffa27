#include "system/rails.h"

#include <iphlpapi.h>
#include <stdlib.h>

#include "base/declared.h"
#include "commands/mappings.h"
#include "commands/peers.h"
#include "system/sa.h"
#include "system/saved.h"

enum {
    SA_SILENCE_MS = 10500, /* the driver's retries of one query take so long */
    RIVAL_MS = 250         /* for a second owner of an address to answer too */
};

struct check {
    const struct lookup *lookup;
    size_t count;
    struct query *queries; /* one for each rail */
    struct rail *rails;
};

/* ---- Finding the rails ---- */

static void add_rail(struct check *check, const struct host *host, IBAT_PEER peer, bool is_off_link)
{
    size_t count = check->count;

    APPEND(check->queries, count) =
        (struct query){.peer = peer, .flags = IBAT_CHECK, .is_due = host->count};
    APPEND(check->rails, check->count) = (struct rail){.host = host, .is_off_link = is_off_link};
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
        const IBAT_INTERFACE *rdma = machine_interface(local->InterfaceId);
        size_t at = 0;

        if (!machine_subnet_holds(local, &ip) ||
            !may_be_source(&check->lookup->sources, &local->Ip))
            continue;
        /* The routes of a port that is down may have gone, but its rail is still to fail. */
        if (rdma->State.Up && lookup_is_routed_elsewhere(address))
            return;
        used[count] = machine_adapter(rdma);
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

/* A host with no rail at all gets one whose failure says why. */
static void add_rails_of(struct check *check, const struct host *host)
{
    size_t before = check->count;

    for (size_t i = 0; i < host->count; i++)
        add_rails_to(check, host, &host->addresses[i]);
    if (check->count == before)
        add_rail(check, host, lookup_choose(check->lookup, host), true);
}

/* As a host's management address is. */
static bool is_no_rail(const struct rail *rail)
{
    HRESULT status = rail->result->Status;

    return rail->is_off_link && (status == IBAT_E_NO_ROUTE || status == IBAT_E_NOT_RDMA ||
                                 status == E_INVALIDARG || status == E_NOTIMPL);
}

/* Returns how many are left. A host keeps its first address if it has nothing better. */
static size_t drop_what_is_no_rail(struct rail *rails, size_t count)
{
    size_t kept = 0;

    for (size_t next = 0; next < count;) {
        const struct rail first = rails[next];
        size_t before = kept;

        for (; next < count && rails[next].host == first.host; next++) {
            if (!is_no_rail(&rails[next]))
                rails[kept++] = rails[next];
        }
        if (kept == before)
            rails[kept++] = first;
    }
    return kept;
}

/* ---- Asking the peers ---- */

static bool is_own(const IBAT_IP *ip)
{
    const struct machine *machine = machine_get();
    bool any = ip_is_loopback(ip);

    for (size_t i = 0; i < machine->topology->AddressCount; i++)
        any |= ip_equal(&machine->addresses[i].Ip, ip);
    return any;
}

static FARPROC ip_helper_call(const char *name)
{
    return GetProcAddress(GetModuleHandleW(L"iphlpapi.dll"), name);
}

/* NULL if it cannot be read, as on Server 2003. */
static MIB_IPNET_TABLE2 *read_neighbour_table(ADDRESS_FAMILY family)
{
    DWORD(WINAPI * read_table)(ADDRESS_FAMILY, MIB_IPNET_TABLE2 **);
    MIB_IPNET_TABLE2 *table;

    *(FARPROC *)&read_table = ip_helper_call("GetIpNetTable2");
    return read_table && read_table(family, &table) == NO_ERROR ? table : NULL;
}

/* before is the neighbour table from before the lookup. The hooks ask an InfiniBand peer
 * themselves. Otherwise only ResolveIpNetEntry2 makes the IP stack drop what it holds and ask
 * again. */
static enum asked whom_lookup_asked(const struct rail *rail, const MIB_IPNET_TABLE2 *before)
{
    const IBAT_RESULT *result = rail->result;
    IBAT_IP ip = sockaddr_to_ip(&result->Destination), next_hop = sockaddr_to_ip(&result->NextHop);
    bool asks_again = ip_helper_call("ResolveIpNetEntry2") ||
                      (interface_has_hooks(rail->rdma) && result->LinkLayer != IBAT_LINK_ROCE);
    bool may_be_held = !before;

    if (is_own(&ip))
        return ASKED_SELF;
    if (result->DestinationGid.s6_addr[0] == 0xff || !ip_is_unicast(&ip))
        return ASKED_NOBODY;
    if (result->NextHop.si_family && !ip_equal(&next_hop, &ip))
        return ASKED_GATEWAY;
    for (size_t i = 0; before && i < before->NumEntries; i++) {
        const MIB_IPNET_ROW2 *row = (const MIB_IPNET_ROW2 *)before->Table + i;
        IBAT_IP held = sockaddr_to_ip(&row->Address);

        if (row->InterfaceLuid.Value != result->InterfaceLuid || !ip_equal(&held, &ip))
            continue;
        if (row->State == NlnsPermanent)
            return ASKED_NOBODY;
        may_be_held = row->State > NlnsIncomplete && !row->IsUnreachable;
    }
    return may_be_held && !asks_again ? ASKED_STACK : ASKED_PEER;
}

static void ask_peers(struct check *check)
{
    IBAT_OPTIONS options = check->lookup->options;
    const struct saved_data *saved = saved_get();
    const MIB_IPNET_TABLE2 *ipv4 = read_neighbour_table(AF_INET);
    const MIB_IPNET_TABLE2 *ipv6 = read_neighbour_table(AF_INET6);

    options.Flags &= ~IBAT_WANT_PATH;
    batch_resolve(check->queries, check->count, &options, true);
    for (size_t i = 0; i < check->count; i++) {
        struct rail *rail = &check->rails[i];
        IBAT_RESULT *result = rail->result = &check->queries[i].result;
        IBAT_IP ip = sockaddr_to_ip(&check->queries[i].peer.Destination);

        rail->rdma = machine_interface_of(result);
        if (rail->rdma && rail->rdma->Identity.LinkLayer == IBAT_LINK_INFINIBAND)
            rail->mapping = mappings_find(saved->mappings, saved->mapping_count, &ip);
        rail->asked = whom_lookup_asked(rail, ip_is_v4(&ip) ? ipv4 : ipv6);
    }
}

/* A miniport makes each peer's MAC from its GUID, by the rule that gave the port its own. */
static bool mac_contradicts_mapping(const struct rail *rail)
{
    const struct adapter *adapter = machine_adapter(rail->rdma);
    const uint8_t *mac = rail->result->DestinationMac;
    const struct saved *saved = saved_get()->file;

    return interface_is(rail->rdma, IBAT_INTERFACE_DECLARED) &&
           (rail->asked == ASKED_PEER || rail->asked == ASKED_STACK) &&
           !bytes_are_zero(mac, IBAT_MAC_LEN) &&
           declared_guid_fits(saved, rail->rdma->Identity.PortGuid, adapter->mac) &&
           !declared_guid_fits(saved, rail->mapping->Gid.unicast.interface_id, mac);
}

bool rails_has_wrong_mapping(const struct rail *rail)
{
    const IN6_ADDR *heard = &rail->result->DestinationGid;

    return rail->mapping && rail->result->Reason != IBAT_REASON_NO_ANSWER &&
           !bytes_are_zero(heard, sizeof(*heard)) &&
           (memcmp(&rail->mapping->Gid, heard, sizeof(*heard)) != 0 ||
            mac_contradicts_mapping(rail));
}

/* An ordinary lookup, for a path that comes from a vendor's device or was declared static. */
static void ask_back_ends_for_paths(struct check *check)
{
    for (size_t i = 0; i < check->count; i++) {
        const struct rail *rail = &check->rails[i];

        check->queries[i].flags = 0;
        check->queries[i].is_due = rail->rdma && SUCCEEDED(rail->result->Status) &&
                                   rail->result->LinkLayer == IBAT_LINK_INFINIBAND &&
                                   !interface_is(rail->rdma, IBAT_INTERFACE_ASKS_SA) &&
                                   !rails_has_wrong_mapping(rail);
    }
    batch_resolve(check->queries, check->count, &check->lookup->options, true);
}

/* For the MTU on RoCE, and for a sign of life from a host that the lookup did not ask. */
static void send_echoes(struct check *check)
{
    struct echo *echoes = reallocate(NULL, check->count, sizeof(*echoes));
    uint32_t timeout = check->lookup->options.TimeoutMs;

    for (size_t i = 0; i < check->count; i++) {
        struct rail *rail = &check->rails[i];
        const IBAT_RESULT *result = rail->result;
        bool is_due = rail->host->count && SUCCEEDED(result->Status) && rail->asked != ASKED_SELF &&
                      result->DestinationGid.s6_addr[0] != 0xff &&
                      (result->LinkLayer == IBAT_LINK_ROCE || rail->asked != ASKED_PEER);

        echoes[i] = (struct echo){.way = is_due ? result : NULL};
        rail->echo = &echoes[i];
    }
    echo_test(echoes, check->count,
              timeout ? timeout : machine_get()->topology->Settings.DeadlineMs);
}

/* ---- Asking ibat.sys and the SA ---- */

const IBAT_GID *rails_peer_gid(const struct rail *rail)
{
    const IBAT_RESULT *result = rail->result;

    if (result->Reason != IBAT_REASON_NO_ANSWER)
        return (SUCCEEDED(result->Status) || rail->sa_state) &&
                       result->DestinationGid.s6_addr[0] != 0xff
                   ? (const IBAT_GID *)&result->DestinationGid
                   : NULL;
    if (rail->mapping)
        return &rail->mapping->Gid;
    return rail->neighbour && !gid_is_zero(&rail->neighbour->Gid) ? &rail->neighbour->Gid : NULL;
}

static void take_path(struct rail *rail, const IBAT_PATH_LOOKUP *reply)
{
    IBAT_RESULT *result = rail->result;

    rail->sa_state = reply->State;
    rail->presence = reply->Flags & IBAT_PATH_UNKNOWN_GID ? NOT_IN_SUBNET : MAYBE_IN_SUBNET;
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

/* A full member of the default partition on the same port, or NULL. It has a path to every port
 * that is in the subnet at all. */
static const IBAT_INTERFACE *default_partition_of(const IBAT_INTERFACE *rdma)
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
    struct rail **asked = reallocate(NULL, check->count, sizeof(struct rail *));
    uint32_t timeout = check->lookup->options.TimeoutMs;
    const IBAT_INTERFACE *everywhere = default_partition_of(rdma);
    size_t count = 0, denied = 0;

    for (size_t i = 0; i < check->count; i++) {
        const IBAT_GID *gid = rails_peer_gid(&check->rails[i]);

        if (check->rails[i].rdma != rdma || !gid)
            continue;
        asked[count] = &check->rails[i];
        requests[count] = (IBAT_PATH_LOOKUP){.InterfaceId = rdma->Id};
        memcpy(&requests[count++].Path.Record.DestinationGid, gid, sizeof(*gid));
    }
    sa_ask(requests, count, timeout ? timeout : SA_SILENCE_MS);
    for (size_t i = 0; i < count; i++) {
        take_path(asked[i], &requests[i]);
        if (everywhere && requests[i].State == IBAT_PATH_NONE) {
            asked[denied] = asked[i];
            requests[denied] = requests[i];
            requests[denied++].InterfaceId = everywhere->Id;
        }
    }
    if (everywhere != rdma)
        sa_ask(requests, denied, timeout ? timeout : SA_SILENCE_MS);
    for (size_t i = 0; i < denied; i++) {
        if (requests[i].State == IBAT_PATH_FOUND || requests[i].State == IBAT_PATH_NONE)
            asked[i]->presence = requests[i].State == IBAT_PATH_FOUND ? IN_SUBNET : NOT_IN_SUBNET;
    }
    free(asked);
    free(requests);
}

/* Only the hooks hear a second answer. */
static void find_contested(struct check *check)
{
    static IBAT_LOOKUP requests[IBAT_MAX_BATCH];
    static struct rail *asked[IBAT_MAX_BATCH];

    for (size_t next = 0; next < check->count;) {
        size_t count = 0;

        for (; next < check->count && count < IBAT_MAX_BATCH; next++) {
            if (!interface_has_hooks(check->rails[next].rdma))
                continue;
            asked[count] = &check->rails[next];
            requests[count++] =
                (IBAT_LOOKUP){.InterfaceId = check->rails[next].rdma->Id,
                              .Address = sockaddr_to_ip(&check->queries[next].peer.Destination)};
        }
        if (count)
            device_exchange(IOCTL_IBAT_LOOKUP, requests, count, sizeof(*requests));
        while (count--)
            asked[count]->is_contested = requests[count].Found & IBAT_FOUND_DUPLICATE;
    }
}

static void find_neighbours(struct check *check)
{
    size_t count;
    const IBAT_NEIGHBOUR *neighbours = peers_list_neighbours(&count);

    for (size_t i = 0; i < check->count; i++) {
        struct rail *rail = &check->rails[i];
        IBAT_IP ip = sockaddr_to_ip(&check->queries[i].peer.Destination);

        rail->neighbour =
            rail->rdma ? peers_find_neighbour(neighbours, count, rail->rdma->Id, &ip) : NULL;
    }
}

struct rail *rails_check(const struct lookup *lookup, const struct hosts *hosts, size_t *count)
{
    const struct machine *machine = machine_get();
    struct check check = {.lookup = lookup};
    bool wants_paths = lookup->options.Flags & IBAT_WANT_PATH;

    for (size_t i = 0; i < hosts->count; i++)
        add_rails_of(&check, &hosts->list[i]);
    ask_peers(&check);
    if (wants_paths)
        ask_back_ends_for_paths(&check);
    if (device_is_running())
        Sleep(RIVAL_MS);
    find_contested(&check);
    find_neighbours(&check);
    for (size_t i = 0; i < machine->topology->InterfaceCount; i++) {
        if (wants_paths && interface_is(&machine->interfaces[i], IBAT_INTERFACE_ASKS_SA))
            ask_sa(&check, &machine->interfaces[i]);
    }
    send_echoes(&check);
    *count = drop_what_is_no_rail(check.rails, check.count);
    return check.rails;
}
