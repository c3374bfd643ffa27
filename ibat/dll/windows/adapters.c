/* The network adapters that are present, each with its registry key. */
#include "dll/windows/ip_helper.h"

#include "dll/windows/class_key.h"

static DWORD read_adapter_list(void *list, ULONG *size)
{
    DWORD error =
        ip_helper.GetAdaptersAddresses(AF_UNSPEC,
                                       GAA_FLAG_SKIP_UNICAST | GAA_FLAG_SKIP_ANYCAST |
                                           GAA_FLAG_SKIP_MULTICAST | GAA_FLAG_SKIP_DNS_SERVER,
                                       NULL, list, size);

    return error == ERROR_BUFFER_OVERFLOW ? ERROR_INSUFFICIENT_BUFFER : error;
}

static IBAT_REASON read_present(struct ip_tables *tables)
{
    IP_ADAPTER_ADDRESSES_LH *list;
    IBAT_REASON reason = ip_helper_read_table(read_adapter_list, (void **)&list);

    for (const IP_ADAPTER_ADDRESSES_LH *row = list; row && !reason; row = row->Next) {
        /* Server 2003's structure ends before the LUID. */
        struct adapter adapter = {
            .luid = row->Length > offsetof(IP_ADAPTER_ADDRESSES_LH, Luid) ? row->Luid.Value : 0,
            .index = row->IfIndex ? row->IfIndex : row->Ipv6IfIndex,
            .mtu = row->Mtu,
            .up = row->OperStatus == IfOperStatusUp};

        lstrcpynA(adapter.name, row->AdapterName, sizeof(adapter.name));
        if (row->PhysicalAddressLength == IBAT_MAC_LEN)
            memcpy(adapter.mac, row->PhysicalAddress, IBAT_MAC_LEN);
        reason = RESIZE(tables->adapters, tables->adapter_count + 1);
        if (!reason)
            tables->adapters[tables->adapter_count++] = adapter;
    }
    free(list);
    return reason;
}

struct reading {
    struct ip_tables *tables;
    IBAT_REASON reason;
};

static void take_key(void *context, const char *name, HKEY key, const struct adapter_key *values)
{
    struct reading *reading = context;
    struct ip_tables *tables = reading->tables;

    (void)key;
    if (!tables->adapters && !reading->reason)
        reading->reason = read_present(tables);
    for (size_t i = 0; tables->adapters && i < tables->adapter_count; i++) {
        if (_stricmp(tables->adapters[i].name, name) == 0)
            tables->adapters[i].key = *values;
    }
}

IBAT_REASON adapters_read(struct ip_tables *tables, bool even_without_rdma)
{
    struct reading reading = {tables, IBAT_REASON_NONE};
    DWORD error = NO_ERROR;

    if (tables->adapters)
        return IBAT_REASON_NONE;
    if (even_without_rdma)
        reading.reason = read_present(tables);
    if (!reading.reason)
        error = class_key_visit(even_without_rdma, take_key, &reading);
    return error ? reason_of_error(error) : reading.reason;
}
