/* Every way in which a lookup can end. Each IBAT_REASON of ibat_lookup.h has a row here.
 *
 * A row holds the name after IBAT_REASON_, the word in ibatctl's JSON, the HRESULT, the earliest
 * step that a trace can blame, the sentence of IbatDescribe, and the cure that ibatctl prints. In a
 * sentence, $s, $d, $h, $m, $i, $p and $e stand for the source, the destination, the next hop, its
 * MAC, the interface, the P_Key and the result's Detail. $k and $n are the registry value that the
 * Detail names and its number, and $o is the RoCE version that the Detail is not. */
#ifndef BASE_REASONS_H
#define BASE_REASONS_H

/* clang-format off */
#define REASONS(X) \
    X(NONE, "none", S_OK, COUNT, "$d was resolved from $s on $i.", "") \
    X(PENDING, "pending", E_PENDING, NEIGHBOUR, "$d is still being resolved on $i.", "Ask again.") \
    X(NULL_ARGUMENT, "null_argument", E_POINTER, SOURCE, "A required argument is null.", \
      "Pass every required argument.") \
    X(BAD_OPTIONS, "bad_options", E_INVALIDARG, SOURCE, \
      "The options have a wrong size, or a flag or value that this call does not take.", \
      "Take ibat.dll and its caller from one release.") \
    X(BAD_FAMILY, "bad_family", E_INVALIDARG, SOURCE, "An address is neither IPv4 nor IPv6.", \
      "Give IPv4 or IPv6 addresses.") \
    X(MIXED_FAMILIES, "mixed_families", E_INVALIDARG, SOURCE, \
      "The source and the destination are of different address families.", \
      "Give two addresses of one family, or leave the source out.") \
    X(NO_DESTINATION, "no_destination", E_INVALIDARG, SOURCE, \
      "The destination is the wildcard address.", "Give the peer's own address.") \
    X(BAD_SCOPE, "bad_scope", E_INVALIDARG, SOURCE, \
      "A link-local address needs exactly one interface, but has no scope id or one that " \
      "conflicts with the source's.", \
      "Add the interface's index, as in fe80::2%7, or give a source on that interface.") \
    X(NO_IPV6, "no_ipv6", E_NOTIMPL, SOURCE, \
      "This version of Windows cannot resolve IPv6 neighbours.", \
      "Use IPv4, or Windows Server 2008 or later.") \
    X(NO_DRIVER, "no_driver", IBAT_E_NO_DRIVER, SOURCE, \
      "No RDMA interface is known: ibat.sys is not running, and no other back end has one.", \
      "As an administrator, run ibatctl attach for an InfiniBand or RoCE interface," \
      " or Enable-NetAdapterRdma for a RoCE adapter, or ibatctl install for a miniport with " \
      "hooks.") \
    X(DRIVER_VERSION, "driver_version", IBAT_E_VERSION, SOURCE, \
      "ibat.dll and the running driver share no version for this call.", \
      "Take ibat.sys and ibat.dll from one package.") \
    X(FOREIGN_SOURCE, "foreign_source", IBAT_E_NOT_RDMA, SOURCE, \
      "The source $s is not an address of this host.", \
      "Use a source that ibatctl addresses lists, or leave the source out.") \
    X(NOT_RDMA_SOURCE, "not_rdma_source", IBAT_E_NOT_RDMA, SOURCE, \
      "The source $s is on $i, which is not an RDMA interface.", \
      "Use a source that ibatctl addresses lists. For an RDMA adapter that it does not list, see " \
      "ibatctl attach.") \
    X(TENTATIVE_SOURCE, "tentative_source", IBAT_E_NOT_RDMA, SOURCE, \
      "The source $s on $i is not ready: it is tentative, a duplicate, or not yet known to " \
      "both the adapter and the IP stack.", \
      "Wait a few seconds. If ipconfig /all shows the address as a duplicate, another host has" \
      " it.") \
    X(NO_SOURCE, "no_source", IBAT_E_NOT_RDMA, SOURCE, \
      "No RDMA interface that could reach $d has an address of its family.", \
      "Give an RDMA interface an address of this family, and check with ibatctl ports that it " \
      "is up.") \
    X(PORT_DOWN, "port_down", IBAT_E_PORT_DOWN, PORT, "The port of $s is down, on $i.", \
      "Check the cable and the switch, and on InfiniBand that a subnet manager is running.") \
    X(NO_PKEY, "no_pkey", IBAT_E_PORT_DOWN, PKEY, \
      "Partition $p is not in the P_Key table of the port of $s, on $i.", \
      "Add this port to the partition in the subnet manager.") \
    X(NO_ROUTE, "no_route", IBAT_E_NO_ROUTE, ROUTE, "There is no route to $d from $s.", \
      "Check the address and the subnet masks, or add a route through the RDMA interface.") \
    X(NOT_RDMA_ROUTE, "not_rdma_route", IBAT_E_NO_ROUTE, ROUTE, \
      "The best route to $d leaves by $i, which is not an RDMA interface.", \
      "Use the peer's address on the RDMA network, or name an RDMA source, or give its route " \
      "the better metric.") \
    X(IP_GATEWAY, "ip_gateway", IBAT_E_NO_ROUTE, ROUTE, \
      "$d is behind the IP gateway $h, which InfiniBand cannot cross without a static mapping.", \
      "Map the peer's address to its GID with ibatctl load, or use an address of it that is " \
      "on-link.") \
    X(NOT_ROUTABLE, "not_routable", IBAT_E_NO_ROUTE, ROUTE, \
      "$d is behind the gateway $h, and RoCE v1 is not routable.", \
      "Use RoCE v2, which crosses routers.") \
    X(ROCE_BROADCAST, "roce_broadcast", IBAT_E_NO_ROUTE, ROUTE, \
      "$d is a broadcast address, and RoCE has none.", "Use a multicast group instead.") \
    X(LOCAL_UNREACHABLE, "local_unreachable", IBAT_E_NO_ROUTE, ROUTE, \
      "$d is an address of this host, on an interface that RDMA cannot reach from $s.", \
      "Use two local addresses on one link layer and partition, with both ports up.") \
    X(NO_GID_YET, "no_gid_yet", IBAT_E_NO_GID_YET, GID, \
      "The source $s has no GID of the wanted type yet on $i; try again.", \
      "Try again in a moment. If ibatctl gids never shows the address, the port's GID table " \
      "may be full.") \
    X(NO_SUCH_GID, "no_such_gid", IBAT_E_NOT_RDMA, SOURCE, "No RoCE port has that source GID.", \
      "Choose a slot that ibatctl gids lists.") \
    X(NO_ANSWER, "no_answer", IBAT_E_NO_ANSWER, NEIGHBOUR, \
      "The next hop $h did not answer in time on $i.", \
      "Check that the peer is up, has this address, and is in the same partition or VLAN.") \
    X(BAD_LINK_ADDRESS, "bad_link_address", E_UNEXPECTED, NEIGHBOUR, \
      "The link address of $h on $i is not 6 bytes long.", \
      "Delete the peer's entry from the neighbour table (arp -d).") \
    X(PEER_HAS_NO_GID, "peer_has_no_gid", IBAT_E_NO_PATH, GID, \
      "The peer $h has no GID: the neighbour table gives it the MAC $m, which is unknown to " \
      "$i.", \
      "Delete a static or stale entry for the peer (arp -d), or map its address with ibatctl " \
      "load.") \
    X(NOT_MAPPED, "not_mapped", IBAT_E_NO_PATH, NEIGHBOUR, \
      "$d has no static mapping, and with no fabric listing $i resolves only static mappings " \
      "and loopback.", \
      "Load the output of ibnetdiscover, or map the peer's address to its GID, with ibatctl load.") \
    X(NO_PATH, "no_path", IBAT_E_NO_PATH, PATH, "There is no path to $d in partition $p from $i.", \
      "Check that the peer's port is active in this subnet, and that one of the two is a full " \
      "member of the partition. A vendor's device also says this of a MAC that it does not know: " \
      "delete a static entry for the peer (arp -d).") \
    X(SA_SILENT, "sa_silent", IBAT_E_SA_SILENT, PATH, \
      "The subnet administrator did not answer in time for the path to $d from $i.", \
      "Check that the subnet manager is running. If it is overloaded, lower sa-limit or raise " \
      "deadline.") \
    X(CANCELLED, "cancelled", IBAT_E_CANCELLED, NEIGHBOUR, "The request for $d was cancelled.", \
      "Ask again.") \
    X(TOO_MANY, "too_many", IBAT_E_TOO_MANY, NEIGHBOUR, \
      "Too many peers are being resolved at once.", "Ask for fewer peers at once.") \
    X(NO_MEMORY, "no_memory", E_OUTOFMEMORY, SOURCE, "There is not enough memory.", \
      "Free some memory and ask again.") \
    X(SYSTEM, "system", E_FAIL, SOURCE, "A call to Windows failed.", \
      "Ask again. If it lasts, ibatctl explain shows the step.") \
    X(NOT_LISTED, "not_listed", IBAT_E_NO_PATH, GID, \
      "The listing of this fabric has no port with the MAC $m, which $h has on $i.", \
      "Load a new listing from ibnetdiscover with ibatctl load, or map the peer.") \
    X(AMBIGUOUS_MAC, "ambiguous_mac", IBAT_E_NO_PATH, GID, \
      "Two ports of the saved fabric listing would have the MAC $m, which $h has on $i.", \
      "Map the peer's address to its GID with ibatctl load.") \
    X(BAD_SAVED_DATA, "bad_saved_data", IBAT_E_BAD_DATA, SOURCE, \
      "The saved data, System32\\drivers\\etc\\ibat.dat, is damaged or is a later release's.", \
      "Restore the file; or move it away, and attach and load again.") \
    X(ACCESS_DENIED, "access_denied", E_ACCESSDENIED, SOURCE, \
      "This process is denied access to the IBAT device or the saved data.", \
      "Run it outside its AppContainer, and without a restricted token.") \
    X(THROTTLED, "throttled", IBAT_E_BUSY, NEIGHBOUR, \
      "Time ran out before $d, or the path to it, had been asked for long enough on $i.", \
      "Ask again, or allow more time, above all for many peers.") \
    X(UNKNOWN_PKEY, "unknown_pkey", IBAT_E_NO_PATH, GID, \
      "The vendor's device does not show the P_Key of $i: it answers for a port that has several " \
      "adapters, or does not say whether the port is a full member.", \
      "Declare the interface with ibatctl attach --pkey, which wins over a vendor's device, and " \
      "load a fabric listing.") \
    X(DEVICE_ERROR, "device_error", E_FAIL, GID, \
      "The vendor's device failed with Windows error $e when asked for $d on $i.", \
      "See the vendor's event log. Or declare the interface with ibatctl attach --pkey, which " \
      "wins over a vendor's device, and load a fabric listing.") \
    X(DEVICE_PKEY, "device_pkey", IBAT_E_NO_PATH, PATH, \
      "The vendor's device asks for paths with the bytes of the P_Key swapped, so it has none to " \
      "$d in the partition of $i.", \
      "Declare the interface with ibatctl attach --pkey, which wins over a vendor's device, and " \
      "load a fabric listing.") \
    X(DEVICE_TIMEOUT, "device_timeout", IBAT_E_SA_SILENT, PATH, \
      "The vendor's device gave no path to $d on $i in time: the subnet administrator is silent, " \
      "or the device is still waiting for the neighbour.", \
      "Check that the subnet manager is running, and that the peer is up.") \
    X(SLOW_SYSTEM, "slow_system", IBAT_E_BUSY, SOURCE, \
      "Time ran out while Windows was reading its tables for $d.", \
      "Ask again, or allow more time.") \
    X(SAVED_DATA_BUSY, "saved_data_busy", IBAT_E_BUSY, SOURCE, \
      "Another program keeps the saved data, System32\\drivers\\etc\\ibat.dat, from being read.", \
      "Ask again once the backup or virus scan has passed, or exclude the file from it.") \
    X(BAD_KEY_VALUE, "bad_key_value", IBAT_E_NOT_RDMA, SOURCE, \
      "The value $k in the registry key of $i is not a number in its range.", \
      "Set it again with Set-NetAdapterAdvancedProperty, or remove it.") \
    X(KEY_CONTRADICTS, "key_contradicts", IBAT_E_NOT_RDMA, SOURCE, \
      "The registry key of $i has $k = $n, which contradicts how it is attached.", \
      "Change that setting of the adapter, or detach the interface and attach it as it is.") \
    X(PORT_NOT_LISTED, "port_not_listed", IBAT_E_NOT_RDMA, SOURCE, \
      "No saved fabric listing has a port with the MAC of $i, so its GUID is unknown.", \
      "Load a new listing from ibnetdiscover with ibatctl load, or attach the interface with " \
      "--guid.") \
    X(PORT_AMBIGUOUS, "port_ambiguous", IBAT_E_NOT_RDMA, SOURCE, \
      "Two listed ports would have the MAC of $i, so its GUID is unknown.", \
      "Attach the interface with --guid.") \
    X(WRONG_GUID, "wrong_guid", IBAT_E_NOT_RDMA, SOURCE, \
      "The MAC of $i does not belong to the GUID that it was attached with: the adapter was " \
      "replaced, its MAC was changed, or the GUID is another port's.", \
      "Attach the interface with the right --guid, and with --force if its MAC is overridden. Or " \
      "detach it and attach it with none, to have the fabric listing name its port.") \
    X(WRONG_GID_TYPE, "wrong_gid_type", IBAT_E_NOT_RDMA, GID, \
      "RoCE v$o was asked for, but $i runs RoCE v$e.", \
      "Leave the version open, or change the adapter's NetworkDirectTechnology.")
/* clang-format on */

#endif
