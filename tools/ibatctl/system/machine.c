#include "system/machine.h"

#include <iphlpapi.h>
#include <stddef.h>
#include <stdlib.h>

#include "dll/windows/class_key.h"

/* A list can grow between the call that sizes it and the next. */
enum {
    MOST_READS = 16
};

static struct machine machine;

/* Server 2003's structures end before the LUID and the prefix length. Only the adapter's Length
 * tells: on x86 an address's counts the padding where the prefix length was later put. */
static bool is_server_2003;

static void read_topology(void)
{
    UINT32 size = 4096;

    machine.status = IBAT_E_TOO_SMALL;
    for (int i = 0; i < MOST_READS && machine.status == IBAT_E_TOO_SMALL; i++) {
        machine.topology = reallocate(machine.topology, size, 1);
        machine.status = IbatQueryTopology(machine.topology, &size);
    }
    if (FAILED(machine.status))
        *machine.topology = (IBAT_TOPOLOGY){0};
    machine.interfaces = (const void *)(machine.topology + 1);
    machine.addresses = (const void *)(machine.interfaces + machine.topology->InterfaceCount);
    machine.gids = (const void *)(machine.addresses + machine.topology->AddressCount);
}

static void add_address(struct adapter *adapter, const IP_ADAPTER_UNICAST_ADDRESS_LH *entry)
{
    struct adapter_address added = {0};

    sockaddr_read(entry->Address.lpSockaddr, &added.address.Ip, &added.address.ScopeId);
    if (!is_server_2003 && entry->OnLinkPrefixLength <= 128)
        added.prefix_length = entry->OnLinkPrefixLength;
    APPEND(adapter->addresses, adapter->address_count) = added;
}

static void add_adapter(const IP_ADAPTER_ADDRESSES_LH *entry)
{
    struct adapter *adapter = &APPEND(machine.adapters, machine.adapter_count);

    *adapter = (struct adapter){.index = entry->IfIndex ? entry->IfIndex : entry->Ipv6IfIndex};
    adapter->name = utf8_from_wide(entry->FriendlyName);
    adapter->guid = text_of("%s", entry->AdapterName);
    is_server_2003 = entry->Length <= offsetof(IP_ADAPTER_ADDRESSES_LH, Luid);
    adapter->luid = is_server_2003 ? adapter->index : entry->Luid.Value;
    if (entry->PhysicalAddressLength == IBAT_MAC_LEN)
        memcpy(adapter->mac, entry->PhysicalAddress, IBAT_MAC_LEN);
    for (const IP_ADAPTER_UNICAST_ADDRESS_LH *a = entry->FirstUnicastAddress; a; a = a->Next)
        add_address(adapter, a);
}

static void take_key(void *context, const char *guid, HKEY key, const struct adapter_key *values)
{
    (void)context;
    FOR_EACH (adapter, machine.adapters, machine.adapter_count) {
        if (_stricmp(adapter->guid, guid) == 0) {
            adapter->key = *values;
            RegOpenKeyExW(key, L"", 0, KEY_QUERY_VALUE, &adapter->open_key);
        }
    }
}

static void read_adapters(void)
{
    const ULONG flags = GAA_FLAG_SKIP_ANYCAST | GAA_FLAG_SKIP_MULTICAST | GAA_FLAG_SKIP_DNS_SERVER;
    IP_ADAPTER_ADDRESSES_LH *list = NULL;
    ULONG size = 64 * 1024;
    ULONG error = ERROR_BUFFER_OVERFLOW;

    for (int i = 0; i < MOST_READS && error == ERROR_BUFFER_OVERFLOW; i++) {
        list = reallocate(list, size, 1);
        error = GetAdaptersAddresses(AF_UNSPEC, flags, NULL, list, &size);
    }
    if (error && error != ERROR_NO_DATA)
        fail_system(error, "list the network interfaces");
    for (const IP_ADAPTER_ADDRESSES_LH *entry = error ? NULL : list; entry; entry = entry->Next)
        add_adapter(entry);
    free(list);
    error = class_key_visit(true, take_key, NULL);
    if (error)
        fail_system(error, "read the adapters' registry keys");
}

const struct machine *machine_get(void)
{
    if (!machine.topology)
        read_topology();
    if (!machine.adapters)
        read_adapters();
    return &machine;
}

void machine_forget_adapters(void)
{
    FOR_EACH (adapter, machine.adapters, machine.adapter_count) {
        free(adapter->name);
        free(adapter->guid);
        free(adapter->addresses);
        if (adapter->open_key)
            RegCloseKey(adapter->open_key);
    }
    free(machine.adapters);
    machine.adapters = NULL;
    machine.adapter_count = 0;
}

const IBAT_INTERFACE *machine_interface(uint32_t id)
{
    FOR_EACH_INTERFACE (rdma) {
        if (rdma->Id == id)
            return rdma;
    }
    return NULL;
}

const IBAT_INTERFACE *machine_interface_of(const IBAT_RESULT *result)
{
    FOR_EACH_INTERFACE (rdma) {
        const struct adapter *adapter = machine_adapter(rdma);

        if (rdma->Identity.PortGuid == result->Port.PortGuid && adapter &&
            (adapter->luid == result->InterfaceLuid || adapter->index == result->InterfaceIndex))
            return rdma;
    }
    return NULL;
}

const IBAT_INTERFACE *machine_interface_with(const SOCKADDR_INET *own_address)
{
    IBAT_IP ip = sockaddr_to_ip(own_address);

    FOR_EACH_ADDRESS (address) {
        if (ip_equal(&address->Ip, &ip))
            return machine_interface(address->InterfaceId);
    }
    return NULL;
}

const IBAT_LOCAL_ADDRESS *machine_first_address(const IBAT_INTERFACE *rdma, size_t *count)
{
    const IBAT_LOCAL_ADDRESS *first = NULL;

    *count = 0;
    FOR_EACH_ADDRESS (address) {
        if (address->InterfaceId == rdma->Id && !(*count)++)
            first = address;
    }
    return first;
}

const struct adapter *machine_adapter_with_luid(uint64_t luid)
{
    FOR_EACH_ADAPTER (adapter) {
        if (adapter->luid == luid)
            return adapter;
    }
    return NULL;
}

const struct adapter *machine_adapter_with_guid(const char *guid)
{
    FOR_EACH_ADAPTER (adapter) {
        if (strcmp(adapter->guid, guid) == 0)
            return adapter;
    }
    return NULL;
}

const struct adapter_address *adapter_address(const struct adapter *adapter, const IBAT_IP *ip)
{
    for (size_t i = 0; adapter && i < adapter->address_count; i++) {
        if (ip_equal(&adapter->addresses[i].address.Ip, ip))
            return &adapter->addresses[i];
    }
    return NULL;
}

/* By LUID, or by an address in common where one side has no LUID. */
const struct adapter *machine_adapter(const IBAT_INTERFACE *rdma)
{
    const struct adapter *found = rdma ? machine_adapter_with_luid(rdma->Identity.Luid) : NULL;

    if (!rdma || found || (rdma->Identity.Luid && !is_server_2003))
        return found;
    FOR_EACH_ADDRESS (address) {
        FOR_EACH_ADAPTER (adapter) {
            if (address->InterfaceId == rdma->Id && adapter_address(adapter, &address->Ip))
                return adapter;
        }
    }
    return NULL;
}

const char *machine_name(const IBAT_INTERFACE *rdma)
{
    const struct adapter *adapter = machine_adapter(rdma);

    return adapter ? adapter->name : NULL;
}

unsigned machine_prefix_length(const IBAT_LOCAL_ADDRESS *address)
{
    const struct adapter_address *found =
        adapter_address(machine_adapter(machine_interface(address->InterfaceId)), &address->Ip);

    return found ? found->prefix_length : 0;
}

bool machine_subnet_holds(const IBAT_LOCAL_ADDRESS *local, const IBAT_IP *ip)
{
    unsigned length = machine_prefix_length(local);

    return length && ip_is_v4(&local->Ip) == ip_is_v4(ip) && !ip_is_link_local(ip) &&
           ip_common_bits(&local->Ip, ip) >= length + (ip_is_v4(ip) ? 8 * IP_V4_OFFSET : 0);
}

bool machine_is_bond_leg(const IBAT_INTERFACE *rdma)
{
    FOR_EACH_INTERFACE (other) {
        if (other != rdma && other->Identity.Luid && other->Identity.Luid == rdma->Identity.Luid)
            return true;
    }
    return false;
}

/* A port's default GID, fe80:: and its MAC, stays on a bond's standby leg. */
bool machine_has_gids(const IBAT_INTERFACE *rdma)
{
    FOR_EACH (entry, machine_get()->gids, machine.topology->GidCount) {
        IBAT_IP ip = ip_from_v6(&entry->Gid);

        if (entry->InterfaceId == rdma->Id &&
            (!ip_is_link_local(&ip) || adapter_address(machine_adapter(rdma), &ip)))
            return true;
    }
    return false;
}

const char *back_end_name(const IBAT_INTERFACE *rdma)
{
    if (interface_is(rdma, VENDOR_DEVICE))
        return interface_is(rdma, IBAT_INTERFACE_VENDOR_V5) ? "vendor-v5" : "vendor-v6";
    if (interface_is(rdma, IBAT_INTERFACE_NO_DRIVER))
        return "no-driver";
    return rdma ? "ibat.sys" : NULL;
}

const char *link_layer_name(uint8_t link_layer)
{
    return link_layer == IBAT_LINK_ROCE ? "roce" : "infiniband";
}

const char *gid_type_name(uint8_t type)
{
    if (type == IBAT_GID_INFINIBAND)
        return "ib";
    return type == IBAT_GID_ROCE_V1 ? "v1" : "v2";
}
