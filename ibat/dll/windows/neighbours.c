#include "base/sockaddr.h"
#include "dll/windows/ip_helper.h"

#include <stdatomic.h>

/* Both link layers pose as Ethernet, so any other length means that this is not our interface. */
static struct neighbour_entry entry_of_mac(const void *mac, size_t length, IBAT_VIA via)
{
    struct neighbour_entry entry = {.state = NEIGHBOUR_DYNAMIC, .via = (uint8_t)via};

    if (length && length != IBAT_MAC_LEN)
        entry.state = NEIGHBOUR_MALFORMED;
    else if (!length || bytes_are_zero(mac, IBAT_MAC_LEN))
        entry.state = NEIGHBOUR_SILENT;
    else
        memcpy(entry.mac, mac, IBAT_MAC_LEN);
    return entry;
}

static struct neighbour_entry as_permanent(struct neighbour_entry entry, bool is_permanent)
{
    if (is_permanent && entry.state == NEIGHBOUR_DYNAMIC)
        entry.state = NEIGHBOUR_PERMANENT;
    return entry;
}

/* Stale is usable, and is the normal state, since RDMA traffic bypasses the stack. A Reachable
 * entry without a time may be Stale too: Wine shows them all so. */
static struct neighbour_entry entry_of_row(const MIB_IPNET_ROW2 *row, IBAT_VIA via)
{
    bool usable = row->State >= NlnsProbe && row->State <= NlnsPermanent && !row->IsUnreachable;
    struct neighbour_entry entry =
        entry_of_mac(row->PhysicalAddress, usable ? row->PhysicalAddressLength : 0, via);

    entry.is_stale = usable && (row->State == NlnsStale || (row->State == NlnsReachable &&
                                                            !row->ReachabilityTime.LastReachable));
    return as_permanent(entry, row->State == NlnsPermanent);
}

static struct neighbour_entry entry_of_old_row(const MIB_IPNETROW *row)
{
    bool usable = row->dwType != MIB_IPNET_TYPE_INVALID;

    return as_permanent(
        entry_of_mac(row->bPhysAddr, usable ? row->dwPhysAddrLen : 0, IBAT_VIA_NET_TABLE),
        row->dwType == MIB_IPNET_TYPE_STATIC);
}

static DWORD read_net_table(void *table, ULONG *size)
{
    return ip_helper.GetIpNetTable(table, size, FALSE);
}

static IBAT_REASON read_old_table(struct neighbour_table *table)
{
    MIB_IPNETTABLE *rows;
    IBAT_REASON reason = ip_helper_read_table(read_net_table, (void **)&rows);

    if (!rows)
        return reason;
    reason = RESIZE(table->rows, rows->dwNumEntries);
    for (size_t i = 0; !reason && i < rows->dwNumEntries; i++) {
        const MIB_IPNETROW *row = rows->table + i;

        table->rows[table->count++] = (struct neighbour_row){
            {.ip = ip_from_v4(&row->dwAddr)}, row->dwIndex, entry_of_old_row(row)};
    }
    free(rows);
    return reason;
}

static IBAT_REASON read_table(struct neighbour_table *table, ADDRESS_FAMILY family)
{
    MIB_IPNET_TABLE2 *rows;
    DWORD error;
    IBAT_REASON reason;

    if (!ip_helper.GetIpNetTable2)
        return family == AF_INET ? read_old_table(table) : IBAT_REASON_NONE;
    error = ip_helper.GetIpNetTable2(family, &rows);
    if (error)
        return ip_helper_table_reason(error);
    reason = RESIZE(table->rows, rows->NumEntries);
    for (size_t i = 0; !reason && i < rows->NumEntries; i++) {
        const MIB_IPNET_ROW2 *row = rows->Table + i;

        table->rows[table->count++] =
            (struct neighbour_row){{.ip = sockaddr_to_ip(&row->Address)},
                                   row->InterfaceIndex,
                                   entry_of_row(row, IBAT_VIA_NET_TABLE2)};
    }
    ip_helper.FreeMibTable(rows);
    return reason;
}

IBAT_REASON neighbours_read(struct neighbour_table *table, bool is_v4)
{
    IBAT_REASON reason = read_table(table, is_v4 ? AF_INET : AF_INET6);

    ip_keys_index(table->rows, table->count, sizeof(*table->rows));
    return reason;
}

static MIB_IPNET_ROW2 row_of(const struct neighbour *neighbour)
{
    return (MIB_IPNET_ROW2){.Address = sockaddr_make(&neighbour->ip, neighbour->index),
                            .InterfaceIndex = neighbour->index};
}

bool neighbours_can_read_one(void)
{
    return ip_helper.GetIpNetEntry2;
}

IBAT_REASON neighbours_read_one(const struct neighbour *neighbour, struct neighbour_entry *entry)
{
    MIB_IPNET_ROW2 row = row_of(neighbour);
    DWORD error = ip_helper.GetIpNetEntry2(&row);

    *entry = error ? (struct neighbour_entry){.state = NEIGHBOUR_ABSENT}
                   : entry_of_row(&row, IBAT_VIA_NET_ENTRY2);
    return error == ERROR_NOT_FOUND ? IBAT_REASON_NONE : reason_of_error(error);
}

/* ---- The blocking calls ---- */

static atomic_bool send_arp_is_a_stub; /* as in Wine */

IBAT_VIA neighbours_blocking_call(void)
{
    if (ip_helper.ResolveIpNetEntry2)
        return IBAT_VIA_RESOLVE_ENTRY2;
    return send_arp_is_a_stub ? IBAT_VIA_NOBODY : IBAT_VIA_SEND_ARP;
}

static bool send_arp(const IBAT_IP *source, const IBAT_IP *target, struct neighbour_entry *entry)
{
    ULONG mac[2] = {0}, length = sizeof(mac); /* eight bytes, although six are filled */
    DWORD error =
        ip_helper.SendARP(swap32(ip_v4_value(target)), swap32(ip_v4_value(source)), mac, &length);

    if (error == NO_ERROR)
        *entry = entry_of_mac(mac, length, IBAT_VIA_SEND_ARP);
    if (error == ERROR_NOT_SUPPORTED)
        send_arp_is_a_stub = true;
    /* The last is how Server 2003 says that nobody answered. */
    return error == NO_ERROR || error == ERROR_BAD_NET_NAME || error == ERROR_GEN_FAILURE;
}

bool neighbours_resolve(const struct neighbour *neighbour, bool flush,
                        struct neighbour_entry *entry)
{
    SOCKADDR_INET from = sockaddr_make(&neighbour->source, neighbour->index);
    MIB_IPNET_ROW2 row = row_of(neighbour);
    DWORD error;

    *entry = (struct neighbour_entry){.state = NEIGHBOUR_ABSENT};
    if (!ip_helper.ResolveIpNetEntry2)
        return send_arp(&neighbour->source, &neighbour->ip, entry);
    /* ResolveIpNetEntry2 flushes the entry, which somebody may have filled since it was read. */
    if (!flush && ip_helper.GetIpNetEntry2 && !neighbours_read_one(neighbour, entry) &&
        neighbour_has_mac(entry))
        return true;
    error = ip_helper.ResolveIpNetEntry2(&row, &from);
    *entry = error ? (struct neighbour_entry){.state = NEIGHBOUR_ABSENT}
                   : entry_of_row(&row, IBAT_VIA_RESOLVE_ENTRY2);
    return error == NO_ERROR || error == ERROR_BAD_NET_NAME;
}
