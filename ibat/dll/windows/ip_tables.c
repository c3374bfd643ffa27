/* Copies the IP stack's addresses and routes into one form, whichever Windows they come from. */
#include "base/sockaddr.h"
#include "dll/windows/ip_helper.h"

enum {
    WINDOWS_HOP_LIMIT = 128
};

static DWORD read_address_table(void *table, ULONG *size)
{
    return ip_helper.GetIpAddrTable(table, size, FALSE);
}

static DWORD read_route_table(void *table, ULONG *size)
{
    return ip_helper.GetIpForwardTable(table, size, FALSE);
}

static unsigned length_of_mask(DWORD mask)
{
    return V4_PREFIX_BITS + (unsigned)__builtin_popcountl(mask);
}

static unsigned length_of_prefix(const IBAT_IP *ip, unsigned length)
{
    return ip_is_v4(ip) ? V4_PREFIX_BITS + length : length;
}

static IBAT_REASON read_old_addresses(struct ip_tables *tables)
{
    MIB_IPADDRTABLE *table;
    IBAT_REASON reason = ip_helper_read_table(read_address_table, (void **)&table);

    if (!table)
        return reason;
    reason = RESIZE(tables->addresses, table->dwNumEntries);
    for (size_t i = 0; !reason && i < table->dwNumEntries; i++) {
        const MIB_IPADDRROW *row = table->table + i;

        tables->addresses[tables->address_count++] =
            (struct ip_address){.key.ip = ip_from_v4(&row->dwAddr),
                                .index = row->dwIndex,
                                .prefix_length = length_of_mask(row->dwMask),
                                .usable = !(row->wType & MIB_IPADDR_DELETED),
                                .preferred = true};
    }
    free(table);
    return reason;
}

static IBAT_REASON read_addresses(struct ip_tables *tables)
{
    MIB_UNICASTIPADDRESS_TABLE *table;
    DWORD error = ip_helper.GetUnicastIpAddressTable(AF_UNSPEC, &table);
    IBAT_REASON reason;

    if (error)
        return ip_helper_table_reason(error);
    reason = RESIZE(tables->addresses, table->NumEntries);
    for (size_t i = 0; !reason && i < table->NumEntries; i++) {
        const MIB_UNICASTIPADDRESS_ROW *row = table->Table + i;
        IBAT_IP ip = sockaddr_to_ip(&row->Address);

        tables->addresses[tables->address_count++] = (struct ip_address){
            .key.ip = ip,
            .luid = row->InterfaceLuid.Value,
            .index = row->InterfaceIndex,
            .prefix_length = length_of_prefix(&ip, row->OnLinkPrefixLength),
            .usable = row->DadState == IpDadStatePreferred || row->DadState == IpDadStateDeprecated,
            .preferred = row->DadState == IpDadStatePreferred,
            .skipped = row->SkipAsSource};
    }
    ip_helper.FreeMibTable(table);
    return reason;
}

static IBAT_REASON read_old_routes(struct ip_tables *tables)
{
    MIB_IPFORWARDTABLE *table;
    IBAT_REASON reason = ip_helper_read_table(read_route_table, (void **)&table);

    if (!table)
        return reason;
    reason = RESIZE(tables->routes, tables->route_count + table->dwNumEntries);
    for (size_t i = 0; !reason && i < table->dwNumEntries; i++) {
        const MIB_IPFORWARDROW *row = table->table + i;
        /* Here an on-link route names the interface's own address as its next hop. */
        DWORD gateway = row->dwForwardType == MIB_IPROUTE_TYPE_DIRECT ? 0 : row->dwForwardNextHop;

        if (row->dwForwardType != MIB_IPROUTE_TYPE_INVALID)
            tables->routes[tables->route_count++] =
                (struct ip_route){.prefix = ip_from_v4(&row->dwForwardDest),
                                  .gateway = ip_from_v4(&gateway),
                                  .metric = row->dwForwardMetric1,
                                  .index = row->dwForwardIfIndex,
                                  .prefix_length = length_of_mask(row->dwForwardMask),
                                  .connected = true};
    }
    free(table);
    return reason;
}

/* Keeps the last row that it read, since an interface's routes tend to come together. */
static IBAT_REASON read_interface(ADDRESS_FAMILY family, NET_IFINDEX index,
                                  MIB_IPINTERFACE_ROW *row)
{
    if (row->InterfaceIndex == index)
        return IBAT_REASON_NONE;
    *row = (MIB_IPINTERFACE_ROW){.Family = family, .InterfaceIndex = index, .Connected = TRUE};
    if (ip_helper.GetIpInterfaceEntry) {
        DWORD error = ip_helper.GetIpInterfaceEntry(row);

        /* It may have gone since the routes were read, and then its routes are the worst. */
        if (error)
            *row = (MIB_IPINTERFACE_ROW){.InterfaceIndex = index, .Metric = ULONG_MAX};
        return error == ERROR_FILE_NOT_FOUND ? IBAT_REASON_NONE : ip_helper_table_reason(error);
    }
    return IBAT_REASON_NONE;
}

static IBAT_REASON read_routes(struct ip_tables *tables, ADDRESS_FAMILY family)
{
    MIB_IPINTERFACE_ROW link = {0};
    MIB_IPFORWARD_TABLE2 *table;
    DWORD error = ip_helper.GetIpForwardTable2(family, &table);
    IBAT_REASON reason;

    if (error)
        return ip_helper_table_reason(error);
    reason = RESIZE(tables->routes, tables->route_count + table->NumEntries);
    for (size_t i = 0; !reason && i < table->NumEntries; i++) {
        const MIB_IPFORWARD_ROW2 *row = table->Table + i;
        IBAT_IP prefix = sockaddr_to_ip(&row->DestinationPrefix.Prefix);

        reason = read_interface(family, row->InterfaceIndex, &link);
        tables->routes[tables->route_count++] = (struct ip_route){
            .prefix = prefix,
            .gateway = sockaddr_to_ip(&row->NextHop),
            .metric = (uint64_t)row->Metric + link.Metric,
            .index = row->InterfaceIndex,
            .prefix_length = length_of_prefix(&prefix, row->DestinationPrefix.PrefixLength),
            .connected = link.Connected};
    }
    ip_helper.FreeMibTable(table);
    return reason;
}

/* For a stack that shows IPv6 addresses but no IPv6 routes, as Wine's does. */
static IBAT_REASON assume_prefixes_on_link(struct ip_tables *tables)
{
    IBAT_REASON reason = RESIZE(tables->routes, tables->route_count + tables->address_count);

    for (size_t i = 0; !reason && i < tables->address_count; i++) {
        const struct ip_address *address = &tables->addresses[i];

        if (!ip_is_v4(&address->key.ip))
            tables->routes[tables->route_count++] =
                (struct ip_route){.prefix = address->key.ip,
                                  .index = address->index,
                                  .prefix_length = address->prefix_length,
                                  .connected = true};
    }
    return reason;
}

static IBAT_REASON read_both(struct ip_tables *tables)
{
    IBAT_REASON reason;
    size_t v4_routes;

    tables->has_ipv6 = ip_helper.GetUnicastIpAddressTable && ip_helper.GetIpForwardTable2;
    if (!tables->has_ipv6) {
        reason = read_old_addresses(tables);
        return reason ? reason : read_old_routes(tables);
    }
    reason = read_addresses(tables);
    if (!reason)
        reason = read_routes(tables, AF_INET);
    v4_routes = tables->route_count;
    if (!reason)
        reason = read_routes(tables, AF_INET6);
    if (!reason && tables->route_count == v4_routes)
        reason = assume_prefixes_on_link(tables);
    return reason;
}

IBAT_REASON ip_tables_read(struct ip_tables *tables)
{
    IBAT_REASON reason = read_both(tables);

    ip_keys_index(tables->addresses, tables->address_count, sizeof(*tables->addresses));
    return reason;
}

static IBAT_REASON read_hop_limit(ULONG family, uint8_t *hop_limit)
{
    MIB_IPSTATS statistics = {0};
    DWORD error = ip_helper.GetIpStatisticsEx(&statistics, family);

    *hop_limit = WINDOWS_HOP_LIMIT;
    if (error == NO_ERROR && statistics.dwDefaultTTL && statistics.dwDefaultTTL <= UINT8_MAX)
        *hop_limit = (uint8_t)statistics.dwDefaultTTL;
    /* This is how some systems say that the family is not installed. */
    return error == ERROR_INVALID_PARAMETER ? IBAT_REASON_NONE : ip_helper_table_reason(error);
}

IBAT_REASON ip_tables_read_hop_limits(struct ip_tables *tables)
{
    IBAT_REASON reason = read_hop_limit(AF_INET, &tables->hop_limit_v4);

    return reason ? reason : read_hop_limit(AF_INET6, &tables->hop_limit_v6);
}

bool ip_interface_alias(uint64_t luid, WCHAR *alias, size_t room)
{
    return luid && ip_helper.ConvertInterfaceLuidToAlias &&
           !ip_helper.ConvertInterfaceLuidToAlias(&(NET_LUID){.Value = luid}, alias, room);
}
