/* ports, addresses and gids: what this host has. */
#include "commands/ports.h"

#include "commands/command.h"
#include "system/health.h"

/* The first column reads as ibdev2netdev's lines do. */
void ports_describe(struct record *record, const void *rows, size_t index)
{
    const IBAT_INTERFACE *rdma = (const IBAT_INTERFACE *)rows + index;
    const IBAT_INTERFACE_IDENTITY *identity = &rdma->Identity;
    const struct adapter *adapter = machine_adapter(rdma);
    bool roce = identity->LinkLayer == IBAT_LINK_ROCE;

    record_text(record, "interface", "PORT", adapter ? adapter->name : NULL);
    record_show_as(record, "%s port %s ==> %s (%s)",
                   hardware_guid_text(identity->CaGuid) ? guid_text(identity->CaGuid).text : "-",
                   identity->PortNum ? text_of("%d", identity->PortNum) : "-",
                   adapter ? adapter->name : "-", rdma->State.Up ? "Up" : "Down");
    record_number(record, "interface_index", NULL, adapter ? adapter->index : 0);
    record_null_if(record, !adapter);
    record_flag(record, "up", NULL, rdma->State.Up);
    record_guid(record, "ca_guid", NULL, identity->CaGuid);
    record_number(record, "port", NULL, identity->PortNum);
    record_null_if(record, !identity->PortNum);
    record_text(record, "link_layer", "LINK", link_layer_name(identity->LinkLayer));
    record_guid(record, "port_guid", "GUID", identity->PortGuid);
    record_text(record, "gid", NULL,
                roce || gid_is_zero(&rdma->State.Gid) ? NULL : gid_text(&rdma->State.Gid).text);
    record_number(record, "lid", "LID", swap16(rdma->State.Lid));
    record_null_if(record, !rdma->State.Lid);
    record_pkey(record, "PKEY", rdma->State.PKey);
    record_index(record, "pkey_index", "INDEX", rdma->State.PKeyIndex);
    record_text(record, "mac", NULL, mac_text(identity->Mac).text);
    record_vlan(record, "VLAN", identity->Vlan);
    record_flag(record, "hooks", "HOOKS", interface_has_hooks(rdma));
    record_flag(record, "attached", NULL, interface_is(rdma, IBAT_INTERFACE_DECLARED));
    record_text(record, "back_end", "BACK-END", back_end_name(rdma));
}

int command_ports(const struct arguments *arguments)
{
    const struct machine *machine = health_require_back_end();

    (void)arguments;
    record_print_table(NULL, machine->interfaces, machine->topology->InterfaceCount,
                       ports_describe);
    return 0;
}

void ports_describe_address(struct record *record, const void *rows, size_t index)
{
    const IBAT_LOCAL_ADDRESS *address = (const IBAT_LOCAL_ADDRESS *)rows + index;
    const IBAT_INTERFACE *rdma = machine_interface(address->InterfaceId);
    SOCKADDR_INET scoped = sockaddr_make(&address->Ip, address->ScopeId);
    unsigned prefix_length = machine_prefix_length(address);

    record_text(record, "address", "ADDRESS", sockaddr_text(&scoped).text);
    if (prefix_length)
        record_show_as(record, "%s/%u", sockaddr_text(&scoped).text, prefix_length);
    record_number(record, "prefix_length", NULL, prefix_length);
    record_null_if(record, !prefix_length);
    record_text(record, "interface", "INTERFACE", machine_name(rdma));
    record_flag(record, "up", "UP", rdma->State.Up);
    record_guid(record, "port_guid", "GUID", rdma->Identity.PortGuid);
    record_pkey(record, "PKEY", rdma->State.PKey);
    record_vlan(record, "VLAN", rdma->Identity.Vlan);
}

int command_addresses(const struct arguments *arguments)
{
    const struct machine *machine = health_require_back_end();

    (void)arguments;
    record_print_table(NULL, machine->addresses, machine->topology->AddressCount,
                       ports_describe_address);
    return 0;
}

/* The columns are those of show_gids. */
void ports_describe_gid(struct record *record, const void *rows, size_t index)
{
    const IBAT_GID_ENTRY *entry = (const IBAT_GID_ENTRY *)rows + index;
    const IBAT_INTERFACE *rdma = machine_interface(entry->InterfaceId);
    IBAT_IP ip = ip_from_v6(&entry->Gid);

    record_guid(record, "ca_guid", "DEV", rdma->Identity.CaGuid);
    record_number(record, "port", "PORT", rdma->Identity.PortNum);
    record_null_if(record, !rdma->Identity.PortNum);
    record_guid(record, "port_guid", NULL, entry->PortGuid);
    record_index(record, "gid_index", "INDEX", entry->Index);
    record_text(record, "gid", "GID", gid_text(&entry->Gid).text);
    record_show_as(record, "%s", gid_full_text(&entry->Gid).text);
    record_text(record, "ipv4", "IPv4", ip_is_v4(&ip) ? ip_text(&ip).text : NULL);
    record_text(record, "gid_type", "VER", gid_type_name(entry->Type));
    record_text(record, "interface", "DEV", machine_name(rdma));
    record_text(record, "mac", NULL, mac_text(entry->Mac).text);
    record_vlan(record, NULL, entry->Vlan);
}

int command_gids(const struct arguments *arguments)
{
    const struct machine *machine = health_require_back_end();

    (void)arguments;
    record_print_table(NULL, machine->gids, machine->topology->GidCount, ports_describe_gid);
    return 0;
}
