/* The two calls that ask a neighbour, and block until it answers or three seconds have passed. */
#include "internal.h"

enum {
    PATIENCE_MS = 3000,
    SEND_ARP_BUFFER = 2 * sizeof(ULONG)
};

struct resolution {
    struct resolution *next;
    NET_IFINDEX index;
    struct linux_ip ip;
    _Atomic bool overtaken;
    _Atomic bool expired;
};

_Atomic int resolving;

static SRWLOCK lock = SRWLOCK_INIT;
static struct resolution *running;

static struct resolution *find(NET_IFINDEX index, const struct linux_ip *ip)
{
    struct resolution *at = running;

    while (at && (at->index != index || !ip_same(&at->ip, ip)))
        at = at->next;
    return at;
}

bool resolution_hides(const struct linux_row *neighbour)
{
    bool hidden;

    AcquireSRWLockShared(&lock);
    hidden = posed_as == STANDIN_SERVER_2003 && find(neighbour->index, &neighbour->ip);
    ReleaseSRWLockShared(&lock);
    return hidden;
}

void resolutions_expire(void)
{
    AcquireSRWLockShared(&lock);
    for (struct resolution *at = running; at; at = at->next)
        at->expired = true;
    ReleaseSRWLockShared(&lock);
}

static bool read_usable(const struct resolution *resolution, MIB_IPNET_ROW2 *row)
{
    return neighbour_read(resolution->index, &resolution->ip, row) && !row->IsUnreachable;
}

/* A second caller joins the first. Before Windows 8 it starts afresh, and the first then fails. */
static void start(struct resolution *resolution)
{
    struct resolution *earlier;
    MIB_IPNET_ROW2 row;

    AcquireSRWLockExclusive(&lock);
    earlier = find(resolution->index, &resolution->ip);
    if (earlier && posed_as == STANDIN_WINDOWS_7)
        earlier->overtaken = true;
    if (!earlier || earlier->overtaken) {
        state.usable_flushed += read_usable(resolution, &row);
        neighbour_flush(resolution->index, &resolution->ip);
        linux_solicit(resolution->index, &resolution->ip);
    }
    resolution->next = running;
    running = resolution;
    ReleaseSRWLockExclusive(&lock);
}

static void finish(const struct resolution *resolution)
{
    struct resolution **link = &running;

    AcquireSRWLockExclusive(&lock);
    while (*link != resolution)
        link = &(*link)->next;
    *link = resolution->next;
    if (posed_as == STANDIN_SERVER_2003 && !find(resolution->index, &resolution->ip))
        neighbour_flush(resolution->index, &resolution->ip);
    ReleaseSRWLockExclusive(&lock);
}

/* Linux repeats the request each second, as Windows does. */
static bool ask(struct resolution *resolution, MIB_IPNET_ROW2 *row)
{
    DWORD started = GetTickCount();
    bool answered;

    start(resolution);
    while (!(answered = read_usable(resolution, row)) && !resolution->expired &&
           GetTickCount() - started < PATIENCE_MS)
        Sleep(2);
    finish(resolution);
    return answered && !resolution->overtaken;
}

/* The interface that has this address, or 0. */
static NET_IFINDEX owner_of(const struct linux_ip *ip)
{
    struct linux_table addresses = linux_read(LINUX_ADDRESS);
    NET_IFINDEX index = 0;

    for (size_t i = 0; i < addresses.count; i++) {
        if (ip_same(&addresses.rows[i].ip, ip))
            index = addresses.rows[i].index;
    }
    free(addresses.rows);
    return index;
}

/* An interface, the one given unless that is 0, that reaches this address with no gateway. */
static NET_IFINDEX link_to(const struct linux_ip *ip, NET_IFINDEX given)
{
    struct linux_table routes = linux_read(LINUX_ROUTE);
    NET_IFINDEX index = 0;

    for (const struct linux_row *route = routes.rows; route != routes.rows + routes.count;
         route++) {
        if (!index && !route->ip.v6 && !route->routed && (!given || route->index == given) &&
            (ipv4_of(ip) & mask_of(route->prefix)) == ipv4_of(&route->ip))
            index = route->index;
    }
    free(routes.rows);
    return index;
}

static DWORD resolve_entry(MIB_IPNET_ROW2 *row, const SOCKADDR_INET *source)
{
    struct resolution resolution = {0};
    DWORD error = neighbour_check(row, ERROR_NOT_FOUND, &resolution.index);
    MIB_IPNET_ROW2 answer;

    if (error)
        return error;
    resolution.ip = ip_of(&row->Address);
    if (resolution.ip.v6 ? IN6_IS_ADDR_LOOPBACK(&row->Address.Ipv6.sin6_addr)
                         : resolution.ip.bytes[0] == 127)
        return violation("ResolveIpNetEntry2 was given loopback", ERROR_INVALID_PARAMETER);
    if (source && source->si_family != row->Address.si_family)
        return violation("ResolveIpNetEntry2 was given two families", ERROR_INVALID_PARAMETER);
    if (!ask(&resolution, &answer))
        return ERROR_BAD_NET_NAME;
    *row = answer;
    return NO_ERROR;
}

DWORD WINAPI ResolveIpNetEntry2(PMIB_IPNET_ROW2 Row, const SOCKADDR_INET *SourceAddress)
{
    DWORD error = call_enter(STANDIN_RESOLVE);

    return call_leave(STANDIN_RESOLVE, error ? error : resolve_entry(Row, SourceAddress));
}

/* Unlike ResolveIpNetEntry2, it answers from the table where it can. */
static DWORD send_arp(IPAddr destination, IPAddr source, MIB_IPNET_ROW2 *row)
{
    bool old = posed_as == STANDIN_SERVER_2003;
    struct resolution resolution = {0};
    struct linux_ip from = {0};
    NET_IFINDEX owner;

    memcpy(resolution.ip.bytes, &destination, sizeof(destination));
    memcpy(from.bytes, &source, sizeof(source));
    owner = owner_of(&from);
    if (source && !owner && !old)
        return ERROR_NOT_FOUND;
    resolution.index = link_to(&resolution.ip, owner);
    if (resolution.index && (read_usable(&resolution, row) || ask(&resolution, row)))
        return NO_ERROR;
    return old ? ERROR_GEN_FAILURE : ERROR_BAD_NET_NAME;
}

static DWORD check_buffer(const void *mac, const ULONG *length)
{
    bool old = posed_as == STANDIN_SERVER_2003;

    if (!mac || !length)
        return violation("SendARP was given a null pointer", ERROR_INVALID_PARAMETER);
    if (*length >= SEND_ARP_BUFFER)
        return NO_ERROR;
    violation("SendARP was given less than 8 bytes", 0);
    if (old)
        return *length ? NO_ERROR : ERROR_INVALID_USER_BUFFER;
    return *length < MAC_LENGTH ? ERROR_BUFFER_OVERFLOW : NO_ERROR;
}

DWORD WINAPI SendARP(IPAddr DestIP, IPAddr SrcIP, PVOID pMacAddr, PULONG PhyAddrLen)
{
    DWORD error = call_enter(STANDIN_RESOLVE);
    MIB_IPNET_ROW2 row = {0};

    if (!error)
        error = check_buffer(pMacAddr, PhyAddrLen);
    if (!error)
        error = send_arp(DestIP, SrcIP, &row);
    if (PhyAddrLen)
        *PhyAddrLen = error ? 0 : min(row.PhysicalAddressLength, *PhyAddrLen);
    if (!error)
        memcpy(pMacAddr, row.PhysicalAddress, *PhyAddrLen);
    return call_leave(STANDIN_RESOLVE, error);
}
