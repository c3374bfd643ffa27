#include "dll/reason.h"

#define REASON(name, status, step, sentence) \
    [IBAT_REASON_##name] = {status, IBAT_STEP_##step, sentence}

static const struct {
    HRESULT status;
    IBAT_STEP step;
    const char *sentence;
} reasons[] = {
    REASON(NONE, S_OK, COUNT, "$d was resolved from $s on $i."),
    REASON(PENDING, E_PENDING, NEIGHBOUR, "$d is still being resolved on $i."),
    REASON(NULL_ARGUMENT, E_POINTER, SOURCE, "A required argument is null."),
    REASON(BAD_OPTIONS, E_INVALIDARG, SOURCE,
           "The options have a wrong size, or a flag or value that this call does not take."),
    REASON(BAD_FAMILY, E_INVALIDARG, SOURCE, "An address is neither IPv4 nor IPv6."),
    REASON(MIXED_FAMILIES, E_INVALIDARG, SOURCE,
           "The source and the destination are of different address families."),
    REASON(NO_DESTINATION, E_INVALIDARG, SOURCE, "The destination is the wildcard address."),
    REASON(BAD_SCOPE, E_INVALIDARG, SOURCE,
           "A link-local address needs exactly one interface, but has no scope id or one that "
           "conflicts with the source's."),
    REASON(NO_IPV6, E_NOTIMPL, SOURCE, "This version of Windows cannot resolve IPv6 neighbours."),
    REASON(NO_DRIVER, IBAT_E_NO_DRIVER, SOURCE, "The driver, ibat.sys, is not running."),
    REASON(DRIVER_VERSION, IBAT_E_VERSION, SOURCE,
           "ibat.dll and the running driver share no version for this call."),
    REASON(FOREIGN_SOURCE, IBAT_E_NOT_RDMA, SOURCE,
           "The source $s is not an address of this host."),
    REASON(NOT_RDMA_SOURCE, IBAT_E_NOT_RDMA, SOURCE,
           "The source $s is on $i, which is not an RDMA interface."),
    REASON(TENTATIVE_SOURCE, IBAT_E_NOT_RDMA, SOURCE,
           "The source $s on $i is not ready: it is tentative, a duplicate, or not yet known to "
           "both the adapter and the IP stack."),
    REASON(NO_SOURCE, IBAT_E_NOT_RDMA, SOURCE,
           "No RDMA interface that could reach $d has an address of its family."),
    REASON(PORT_DOWN, IBAT_E_PORT_DOWN, PORT, "The port of $s is down, on $i."),
    REASON(NO_PKEY, IBAT_E_PORT_DOWN, PKEY,
           "Partition $p is not in the P_Key table of the port of $s, on $i."),
    REASON(NO_ROUTE, IBAT_E_NO_ROUTE, ROUTE, "There is no route to $d from $s."),
    REASON(NOT_RDMA_ROUTE, IBAT_E_NO_ROUTE, ROUTE,
           "The best route to $d leaves by $i, which is not an RDMA interface."),
    REASON(IP_GATEWAY, IBAT_E_NO_ROUTE, ROUTE,
           "$d is behind the IP gateway $h, which InfiniBand cannot cross without a static "
           "mapping."),
    REASON(NOT_ROUTABLE, IBAT_E_NO_ROUTE, ROUTE,
           "$d is behind the gateway $h, and RoCE v1 is not routable."),
    REASON(ROCE_BROADCAST, IBAT_E_NO_ROUTE, ROUTE, "$d is a broadcast address, and RoCE has none."),
    REASON(LOCAL_UNREACHABLE, IBAT_E_NO_ROUTE, ROUTE,
           "$d is an address of this host, on an interface that RDMA cannot reach from $s."),
    REASON(NO_GID_YET, IBAT_E_NO_GID_YET, GID,
           "The source $s has no GID of the wanted type yet on $i; try again."),
    REASON(NO_SUCH_GID, IBAT_E_NOT_RDMA, SOURCE, "No RoCE port has that source GID."),
    REASON(NO_ANSWER, IBAT_E_NO_ANSWER, NEIGHBOUR, "The next hop $h did not answer in time on $i."),
    REASON(BAD_LINK_ADDRESS, E_UNEXPECTED, NEIGHBOUR,
           "The link address of $h on $i is not 6 bytes long."),
    REASON(PEER_HAS_NO_GID, IBAT_E_NO_PATH, GID,
           "The peer $h has no GID: the neighbour table gives it the MAC $m, which is unknown to "
           "$i."),
    REASON(
        NOT_MAPPED, IBAT_E_NO_PATH, NEIGHBOUR,
        "$d has no static mapping, and $i was attached without hooks, so it resolves only static "
        "mappings and loopback."),
    REASON(NO_PATH, IBAT_E_NO_PATH, PATH, "There is no path to $d in partition $p from $i."),
    REASON(SA_SILENT, IBAT_E_SA_SILENT, PATH,
           "The subnet administrator did not answer in time for the path to $d from $i."),
    REASON(CANCELLED, IBAT_E_CANCELLED, NEIGHBOUR, "The request for $d was cancelled."),
    REASON(TOO_MANY, IBAT_E_TOO_MANY, NEIGHBOUR, "Too many peers are being resolved at once."),
    REASON(NO_MEMORY, E_OUTOFMEMORY, SOURCE, "There is not enough memory."),
    REASON(SYSTEM, E_FAIL, SOURCE, "A call to Windows failed."),
};

HRESULT reason_status(IBAT_REASON reason)
{
    return reasons[reason].status;
}

IBAT_STEP reason_step(IBAT_REASON reason)
{
    return reasons[reason].step;
}

const char *reason_sentence(UINT32 reason)
{
    return reason < COUNT_OF(reasons) ? reasons[reason].sentence : NULL;
}
