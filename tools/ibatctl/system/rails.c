#include "system/rails.h"

#include <iphlpapi.h>
#include <stdlib.h>

#include "base/declared.h"
#include "system/device.h"
#include "system/saved.h"

enum {
    SA_SILENCE_MS = 10500, /* the driver's retries of one query take so long */
    RIVAL_MS = 250         /* for a second owner of an address to answer too */
};

static struct rail *rails;
static size_t rail_count;

/* ---- Finding the rails ---- */

static void add_rail(const struct host *host, IBAT_PEER peer, bool is_off_link)
{
    APPEND(rails, rail_count) = (struct rail){host, sockaddr_to_ip(&peer.Destination), is_off_link,
                                              .query = {peer, {.Status = E_FAIL}}};
}

static bool may_be_source(const struct host *sources, const IBAT_IP *ip)
{
    FOR_EACH (address, sources->addresses, sources->count) {
        IBAT_IP source = sockaddr_to_ip(address);

        if (ip_equal(&source, ip) || ip_is_wildcard(&source))
            return true;
    }
    return !sources->count;
}

/* One from each adapter whose subnet has the address, or else the one that routing gives. */
static void add_rails_to(const struct lookup *lookup, const struct host *host,
                         SOCKADDR_INET *address)
{
    IBAT_IP ip = sockaddr_to_ip(address);
    size_t first = rail_count;

    FOR_EACH_ADDRESS (local) {
        const IBAT_INTERFACE *rdma = machine_interface(local->InterfaceId);
        bool is_new =
            machine_subnet_holds(local, &ip) && may_be_source(&lookup->sources, &local->Ip);

        /* The routes of a port that is down may have gone, but its rail is still to fail. */
        if (is_new && rdma->State.Up && lookup_is_routed_elsewhere(address))
            return;
        for (size_t i = first; i < rail_count; i++)
            is_new &= machine_adapter(rails[i].rdma) != machine_adapter(rdma);
        if (!is_new)
            continue;
        add_rail(host, (IBAT_PEER){sockaddr_make(&local->Ip, local->ScopeId), *address}, false);
        rails[rail_count - 1].rdma = rdma;
    }
    if (rail_count == first)
        add_rail(host, lookup_choose(lookup, &(struct host){.count = 1, .addresses = address}),
                 true);
}

/* True of an address that RDMA cannot reach at all, such as a management address. */
static bool is_no_rail(const struct rail *rail)
{
    HRESULT status = rail->query.result.Status;

    return rail->is_off_link && (status == IBAT_E_NO_ROUTE || status == IBAT_E_NOT_RDMA ||
                                 status == E_INVALIDARG || status == E_NOTIMPL);
}

/* A host keeps its first address if it has nothing better. */
static void drop_what_is_no_rail(void)
{
    size_t count = rail_count;

    rail_count = 0;
    for (size_t first = 0, next = 0; first < count; first = next) {
        size_t before = rail_count;

        for (const struct host *host = rails[first].host; next < count && rails[next].host == host;
             next++) {
            if (!is_no_rail(&rails[next]))
                rails[rail_count++] = rails[next];
        }
        if (rail_count == before)
            rails[rail_count++] = rails[first];
    }
}

/* ---- Asking the peers ---- */

static bool is_group(const struct rail *rail)
{
    return gid_is_multicast((const IBAT_GID *)&rail->query.result.DestinationGid);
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
 * themselves. Otherwise only ResolveIpNetEntry2 makes the IP stack drop an entry and ask again. */
static enum asked whom_lookup_asked(const struct rail *rail, const MIB_IPNET_TABLE2 *before)
{
    const IBAT_RESULT *result = &rail->query.result;
    bool asks_again = ip_helper_call("ResolveIpNetEntry2") ||
                      (interface_has_hooks(rail->rdma) && result->LinkLayer != IBAT_LINK_ROCE);
    bool may_be_held = !before;

    if (ip_is_loopback(&rail->ip) || machine_interface_with(&result->Destination))
        return ASKED_SELF;
    if (is_group(rail) || !ip_is_unicast(&rail->ip))
        return ASKED_NOBODY;
    if (lookup_has_gateway(result))
        return ASKED_GATEWAY;
    for (size_t i = 0; before && i < before->NumEntries; i++) {
        const MIB_IPNET_ROW2 *row = (const MIB_IPNET_ROW2 *)before->Table + i;
        IBAT_IP held = sockaddr_to_ip(&row->Address);

        if (row->InterfaceLuid.Value != result->InterfaceLuid || !ip_equal(&held, &rail->ip))
            continue;
        if (row->State == NlnsPermanent)
            return ASKED_NOBODY;
        may_be_held = row->State > NlnsIncomplete && !row->IsUnreachable;
    }
    return may_be_held && !asks_again ? ASKED_STACK : ASKED_PEER;
}

static void ask_peers(IBAT_OPTIONS options)
{
    const MIB_IPNET_TABLE2 *ipv4 = read_neighbour_table(AF_INET);
    const MIB_IPNET_TABLE2 *ipv6 = read_neighbour_table(AF_INET6);

    options.Flags = (options.Flags & ~IBAT_WANT_PATH) | IBAT_CHECK;
    FOR_EACH (rail, rails, rail_count)
        lookup_add(&rail->query);
    lookup_run_all(&options, true);
    FOR_EACH (rail, rails, rail_count) {
        rail->rdma = machine_interface_of(&rail->query.result);
        if (rail->rdma && rail->rdma->Identity.LinkLayer == IBAT_LINK_INFINIBAND)
            rail->mapping = saved_mapping_of(&rail->ip);
        rail->asked = whom_lookup_asked(rail, ip_is_v4(&rail->ip) ? ipv4 : ipv6);
    }
}

/* A miniport makes each peer's MAC from its GUID, by the rule that gave the port its own. */
static bool mac_contradicts_mapping(const struct rail *rail)
{
    const uint8_t *mac = rail->query.result.DestinationMac;
    const struct saved *saved = saved_get()->file;

    return interface_is(rail->rdma, IBAT_INTERFACE_DECLARED) &&
           (rail->asked == ASKED_PEER || rail->asked == ASKED_STACK) &&
           !bytes_are_zero(mac, IBAT_MAC_LEN) &&
           declared_guid_fits(saved, rail->rdma->Identity.PortGuid, rail->rdma->Identity.Mac) &&
           !declared_guid_fits(saved, rail->mapping->Gid.unicast.interface_id, mac);
}

bool rail_has_wrong_mapping(const struct rail *rail)
{
    const IN6_ADDR *heard = &rail->query.result.DestinationGid;

    return rail->mapping && rail->query.result.Reason != IBAT_REASON_NO_ANSWER &&
           !bytes_are_zero(heard, sizeof(*heard)) &&
           (memcmp(&rail->mapping->Gid, heard, sizeof(*heard)) != 0 ||
            mac_contradicts_mapping(rail));
}

/* An ordinary lookup, for a path that comes from a vendor's device or was declared static. */
static void ask_back_ends_for_paths(const IBAT_OPTIONS *options)
{
    FOR_EACH (rail, rails, rail_count) {
        if (rail->rdma && SUCCEEDED(rail->query.result.Status) &&
            rail->query.result.LinkLayer == IBAT_LINK_INFINIBAND &&
            !interface_is(rail->rdma, IBAT_INTERFACE_ASKS_SA) && !rail_has_wrong_mapping(rail))
            lookup_add(&rail->query);
    }
    lookup_run_all(options, true);
}

/* For the MTU on RoCE, and for a sign of life from a host that the lookup did not ask. */
static void send_echoes(uint32_t timeout_ms)
{
    FOR_EACH (rail, rails, rail_count) {
        const IBAT_RESULT *result = &rail->query.result;

        if (SUCCEEDED(result->Status) && rail->asked != ASKED_SELF && !is_group(rail) &&
            (result->LinkLayer == IBAT_LINK_ROCE || rail->asked != ASKED_PEER))
            echo_add(&rail->echo, result);
    }
    echo_run_all(timeout_ms ? timeout_ms : machine_get()->topology->Settings.DeadlineMs);
}

/* ---- Asking the SA ---- */

const IBAT_GID *rail_peer_gid(const struct rail *rail)
{
    const IBAT_RESULT *result = &rail->query.result;
    const IBAT_NEIGHBOUR *heard;

    if (result->Reason != IBAT_REASON_NO_ANSWER)
        return (SUCCEEDED(result->Status) || rail->sa_state) && !is_group(rail)
                   ? (const IBAT_GID *)&result->DestinationGid
                   : NULL;
    if (rail->mapping)
        return &rail->mapping->Gid;
    heard = device_neighbour(rail->rdma->Id, &rail->ip);
    return heard && !gid_is_zero(&heard->Gid) ? &heard->Gid : NULL;
}

/* A full member of the default partition has a path to every port that is in the subnet at all. */
static void take_presence(struct rail *rail, const IBAT_PATH_LOOKUP *reply)
{
    if (reply->State == IBAT_PATH_FOUND || reply->State == IBAT_PATH_NONE)
        rail->presence = reply->State == IBAT_PATH_FOUND ? IN_SUBNET : NOT_IN_SUBNET;
}

static void take_path(struct rail *rail, const IBAT_PATH_LOOKUP *reply)
{
    IBAT_RESULT *result = &rail->query.result;

    rail->sa_state = reply->State;
    if (reply->Flags & IBAT_PATH_UNKNOWN_GID)
        rail->presence = NOT_IN_SUBNET;
    if (rail->rdma->State.PKey == UINT16_MAX)
        take_presence(rail, reply);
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
    result->Status = reason_of(result->Reason)->status;
}

/* Asks from one interface about those rails of another whose sa_state is as given. */
static void ask_sa(const IBAT_INTERFACE *from, const IBAT_INTERFACE *rdma, uint32_t sa_state,
                   void (*take)(struct rail *, const IBAT_PATH_LOOKUP *), uint32_t silence_ms)
{
    IBAT_PATH_LOOKUP *requests = reallocate(NULL, rail_count, sizeof(*requests));
    size_t count = 0, taken = 0;

    FOR_EACH (rail, rails, rail_count) {
        if (rail->rdma == rdma && rail->sa_state == sa_state && rail_peer_gid(rail))
            requests[count++] = (IBAT_PATH_LOOKUP){
                .InterfaceId = from->Id, .Path.Record.DestinationGid = *rail_peer_gid(rail)};
    }
    sa_ask(requests, count, silence_ms);
    FOR_EACH (rail, rails, rail_count) {
        if (rail->rdma == rdma && rail->sa_state == sa_state && rail_peer_gid(rail))
            take(rail, &requests[taken++]);
    }
    free(requests);
}

/* Where the rail's partition has no path, the default partition of the same port is asked too. */
static void ask_for_paths(const IBAT_INTERFACE *rdma, uint32_t silence_ms)
{
    ask_sa(rdma, rdma, IBAT_PATH_UNKNOWN, take_path, silence_ms);
    FOR_EACH_INTERFACE (other) {
        if (other != rdma && other->Identity.PortGuid == rdma->Identity.PortGuid &&
            other->State.PKey == UINT16_MAX && interface_is(other, IBAT_INTERFACE_ASKS_SA))
            ask_sa(other, rdma, IBAT_PATH_NONE, take_presence, silence_ms);
    }
}

struct rail *rails_check(const struct lookup *lookup, const struct hosts *hosts, size_t *count)
{
    const IBAT_OPTIONS *options = &lookup->options;

    FOR_EACH (host, hosts->list, hosts->count) {
        FOR_EACH (address, host->addresses, host->count)
            add_rails_to(lookup, host, address);
        /* A host with no rail at all gets one whose failure says why. */
        if (!rail_count || rails[rail_count - 1].host != host)
            add_rail(host, lookup_choose(lookup, host), true);
    }
    ask_peers(*options);
    drop_what_is_no_rail();
    if (options->Flags & IBAT_WANT_PATH)
        ask_back_ends_for_paths(options);
    if (device_is_running())
        Sleep(RIVAL_MS);
    FOR_EACH (rail, rails, rail_count)
        rail->is_contested =
            interface_has_hooks(rail->rdma) && device_has_duplicate(rail->rdma->Id, &rail->ip);
    FOR_EACH_INTERFACE (rdma) {
        if (options->Flags & IBAT_WANT_PATH && interface_is(rdma, IBAT_INTERFACE_ASKS_SA))
            ask_for_paths(rdma, options->TimeoutMs ? options->TimeoutMs : SA_SILENCE_MS);
    }
    send_echoes(options->TimeoutMs);
    *count = rail_count;
    return rails;
}
