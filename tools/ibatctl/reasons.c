/* For each IBAT_REASON, a word for scripts and what to do about it. IbatDescribe has the cause. */
#include "lookup.h"

static const struct reason {
    const char *name;
    const char *cure;
} reasons[] = {
    [IBAT_REASON_PENDING] = {"pending", "Ask again."},
    [IBAT_REASON_NULL_ARGUMENT] = {"null_argument", "Pass every required argument."},
    [IBAT_REASON_BAD_OPTIONS] = {"bad_options", "Take ibat.dll and its caller from one release."},
    [IBAT_REASON_BAD_FAMILY] = {"bad_family", "Give IPv4 or IPv6 addresses."},
    [IBAT_REASON_MIXED_FAMILIES] = {"mixed_families",
                                    "Give two addresses of one family, or leave the source out."},
    [IBAT_REASON_NO_DESTINATION] = {"no_destination", "Give the peer's own address."},
    [IBAT_REASON_BAD_SCOPE] = {"bad_scope", "Add the interface's index, as in fe80::2%7, or give a "
                                            "source on that interface."},
    [IBAT_REASON_NO_IPV6] = {"no_ipv6", "Use IPv4, or Windows Server 2008 or later."},
    [IBAT_REASON_NO_DRIVER] = {"no_driver", "As an administrator, run ibatctl install."},
    [IBAT_REASON_DRIVER_VERSION] = {"driver_version",
                                    "Take ibat.sys and ibat.dll from one package."},
    [IBAT_REASON_FOREIGN_SOURCE] = {"foreign_source", "Use a source that ibatctl addresses lists, "
                                                      "or leave the source out."},
    [IBAT_REASON_NOT_RDMA_SOURCE] = {"not_rdma_source",
                                     "Use a source that ibatctl addresses lists. For an IPoIB "
                                     "adapter whose driver has no hooks, see ibatctl attach."},
    [IBAT_REASON_TENTATIVE_SOURCE] = {"tentative_source",
                                      "Wait a few seconds. If ipconfig /all shows the address as a "
                                      "duplicate, another host has it."},
    [IBAT_REASON_NO_SOURCE] = {"no_source", "Give an RDMA interface an address of this family, and "
                                            "check with ibatctl ports that it is up."},
    [IBAT_REASON_PORT_DOWN] = {"port_down", "Check the cable and the switch, and on InfiniBand "
                                            "that a subnet manager is running."},
    [IBAT_REASON_NO_PKEY] = {"no_pkey", "Add this port to the partition in the subnet manager."},
    [IBAT_REASON_NO_ROUTE] = {"no_route", "Check the address and the subnet masks, or add a route "
                                          "through the RDMA interface."},
    [IBAT_REASON_NOT_RDMA_ROUTE] = {"not_rdma_route",
                                    "Use the peer's address on the RDMA network, or name an RDMA "
                                    "source, or give its route the better metric."},
    [IBAT_REASON_IP_GATEWAY] = {"ip_gateway", "Map the peer's address to its GID with ibatctl "
                                              "load, or use an address of it that is on-link."},
    [IBAT_REASON_NOT_ROUTABLE] = {"not_routable", "Use RoCE v2, which crosses routers."},
    [IBAT_REASON_ROCE_BROADCAST] = {"roce_broadcast", "Use a multicast group instead."},
    [IBAT_REASON_LOCAL_UNREACHABLE] = {"local_unreachable",
                                       "Use two local addresses on one link layer and partition, "
                                       "with both ports up."},
    [IBAT_REASON_NO_GID_YET] = {"no_gid_yet", "Try again in a moment. If ibatctl gids never shows "
                                              "the address, the port's GID table may be full."},
    [IBAT_REASON_NO_SUCH_GID] = {"no_such_gid", "Choose a slot that ibatctl gids lists."},
    [IBAT_REASON_NO_ANSWER] = {"no_answer", "Check that the peer is up, has this address, and is "
                                            "in the same partition or VLAN."},
    [IBAT_REASON_BAD_LINK_ADDRESS] = {"bad_link_address",
                                      "Delete the peer's entry from the neighbour table (arp -d)."},
    [IBAT_REASON_PEER_HAS_NO_GID] = {"peer_has_no_gid",
                                     "Delete a static or stale entry for the peer (arp -d), or map "
                                     "its address with ibatctl load."},
    [IBAT_REASON_NOT_MAPPED] = {"not_mapped",
                                "Map the peer's address to its GID with ibatctl load."},
    [IBAT_REASON_NO_PATH] = {"no_path", "Check that the peer's port is active in this subnet, and "
                                        "that one of the two is a full member of the partition."},
    [IBAT_REASON_SA_SILENT] = {"sa_silent", "Check that the subnet manager is running. If it is "
                                            "overloaded, lower sa-limit or raise deadline."},
    [IBAT_REASON_CANCELLED] = {"cancelled", "Ask again."},
    [IBAT_REASON_TOO_MANY] = {"too_many", "Ask for fewer peers at once."},
    [IBAT_REASON_NO_MEMORY] = {"no_memory", "Free some memory and ask again."},
    [IBAT_REASON_SYSTEM] = {"system", "Ask again. If it lasts, ibatctl explain shows the step."},
};

/* A later ibat.dll may know more reasons. */
static const struct reason *find(uint32_t reason)
{
    bool known = reason < ARRAYSIZE(reasons) && reasons[reason].name;

    return &reasons[known ? reason : IBAT_REASON_SYSTEM];
}

const char *reason_name(uint32_t reason)
{
    return find(reason)->name;
}

const char *reason_cure(uint32_t reason)
{
    return find(reason)->cure;
}
