/* ports, addresses and gids: what this host has. */
#include "commands/command.h"

/* The first column reads as ibdev2netdev's lines do. */
void ports_describe(const IBAT_INTERFACE *rdma)
{
    const IBAT_INTERFACE_IDENTITY *identity = &rdma->Identity;
    const struct adapter *adapter = machine_adapter(rdma);
    const char *ca_guid = hardware_guid_text(identity->CaGuid);
    bool roce = identity->LinkLayer == IBAT_LINK_ROCE;

    record_text(NULL, "PORT",
                text_of("%s port %s ==> %s (%s)", ca_guid ? ca_guid : "-",
                        identity->PortNum ? text_of("%d", identity->PortNum) : "-",
                        adapter ? adapter->name : "-", rdma->State.Up ? "Up" : "Down"));
    record_text("interface", NULL, machine_name(rdma));
    record_nonzero("interface_index", NULL, adapter ? adapter->index : 0);
    record_flag("up", NULL, rdma->State.Up);
    record_text("ca_guid", NULL, ca_guid);
    record_nonzero("port", NULL, identity->PortNum);
    record_text("link_layer", "LINK", link_layer_name(identity->LinkLayer));
    record_guid("port_guid", "GUID", identity->PortGuid);
    record_gid("gid", NULL, roce ? &(IBAT_GID){{0}} : &rdma->State.Gid);
    record_nonzero("lid", "LID", swap16(rdma->State.Lid));
    record_pkey("PKEY", rdma->State.PKey);
    record_index("pkey_index", "INDEX", rdma->State.PKeyIndex);
    record_text("mac", NULL, mac_text(identity->Mac).text);
    record_vlan("VLAN", identity->Vlan);
    record_flag("hooks", "HOOKS", interface_has_hooks(rdma));
    record_flag("attached", NULL, interface_is(rdma, IBAT_INTERFACE_DECLARED));
    record_text("back_end", "BACK-END", back_end_name(rdma));
}

int command_ports(void)
{
    health_require_back_end();
    record_open_array(NULL);
    FOR_EACH_INTERFACE (rdma) {
        record_open(NULL);
        ports_describe(rdma);
        record_close();
    }
    record_close();
    return 0;
}

void ports_describe_address(const IBAT_LOCAL_ADDRESS *address)
{
    const IBAT_INTERFACE *rdma = machine_interface(address->InterfaceId);
    SOCKADDR_INET scoped = sockaddr_make(&address->Ip, address->ScopeId);
    unsigned prefix_length = machine_prefix_length(address);

    record_text("address", "ADDRESS", sockaddr_text(&scoped).text);
    if (prefix_length)
        record_show_as("%s/%u", sockaddr_text(&scoped).text, prefix_length);
    record_nonzero("prefix_length", NULL, prefix_length);
    record_text("interface", "INTERFACE", machine_name(rdma));
    record_flag("up", "UP", rdma->State.Up);
    record_guid("port_guid", "GUID", rdma->Identity.PortGuid);
    record_pkey("PKEY", rdma->State.PKey);
    record_vlan("VLAN", rdma->Identity.Vlan);
}

int command_addresses(void)
{
    health_require_back_end();
    record_open_array(NULL);
    FOR_EACH_ADDRESS (address) {
        record_open(NULL);
        ports_describe_address(address);
        record_close();
    }
    record_close();
    return 0;
}

/* The columns are those of show_gids. */
void ports_print_gids(const char *key)
{
    record_open_array(key);
    FOR_EACH (entry, machine_get()->gids, machine_get()->topology->GidCount) {
        const IBAT_INTERFACE *rdma = machine_interface(entry->InterfaceId);
        IBAT_IP ip = ip_from_v6(&entry->Gid);

        record_open(NULL);
        record_guid("ca_guid", "DEV", rdma->Identity.CaGuid);
        record_nonzero("port", "PORT", rdma->Identity.PortNum);
        record_guid("port_guid", NULL, entry->PortGuid);
        record_index("gid_index", "INDEX", entry->Index);
        record_gid("gid", "GID", &entry->Gid);
        record_show_as("%s", gid_full_text(&entry->Gid).text);
        record_text("ipv4", "IPv4", ip_is_v4(&ip) ? ip_text(&ip).text : NULL);
        record_text("gid_type", "VER", gid_type_name(entry->Type));
        record_text("interface", "DEV", machine_name(rdma));
        record_text("mac", NULL, mac_text(entry->Mac).text);
        record_vlan(NULL, entry->Vlan);
        record_close();
    }
    record_close();
}

int command_gids(void)
{
    health_require_back_end();
    ports_print_gids(NULL);
    return 0;
}
