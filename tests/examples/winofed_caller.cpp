// A caller that knows only WinOFED's names. It prints what it learns of 192.0.2.1 and 192.0.2.2.
#include <iba/ibat.h>
#include <iba/ib_at_ioctl.h>

#include <stdio.h>
#include <stdlib.h>

static HANDLE device;

template <typename In, typename Out> static void call(DWORD code, In &in, Out &out)
{
    DWORD size;

    in.Version = IBAT_IOCTL_VERSION;
    if (!DeviceIoControl(device, code, &in, sizeof(in), &out, sizeof(out), &size, NULL)) {
        printf("ioctl 0x%lx: error %lu\n", code, GetLastError());
        exit(1);
    }
}

static void print_gid(const char *label, const void *gid)
{
    char text[INET6_ADDRSTRLEN];

    printf("%s %s\n", label, inet_ntop(AF_INET6, gid, text, sizeof(text)));
}

static void ask_about_addresses()
{
    IOCTL_IBAT_IP_ADDRESSES_IN all = {};
    IOCTL_IBAT_IP_ADDRESSES_OUT addresses;
    IOCTL_IBAT_IP_TO_PORT_IN address = {};
    IOCTL_IBAT_IP_TO_PORT_OUT port;

    all.PortGuid = 0;
    call(IOCTL_IBAT_IP_ADDRESSES, all, addresses);
    address.Address = addresses.Address[0];
    call(IOCTL_IBAT_IP_TO_PORT, address, port);
    printf("%ld address in %lu bytes, on port %d\n", addresses.AddressCount, addresses.Size,
           port.Port.PortNum);
}

#if IBAT_IOCTL_VERSION == 5
static void ask_about_peer(const SOCKADDR_INET &, const SOCKADDR_INET &)
{
    static const UCHAR mac[IBAT_MAC_LEN] = {0x02, 0x02, 0xc9, 0x00, 0x02, 0x01};
    IOCTL_IBAT_PORTS_IN nothing;
    IOCTL_IBAT_PORTS_OUT ports;
    IOCTL_IBAT_MAC_TO_GID_IN for_gid;
    IOCTL_IBAT_MAC_TO_GID_OUT gid;
    IOCTL_IBAT_MAC_TO_PATH_IN for_path;
    IOCTL_IBAT_MAC_TO_PATH_OUT path;

    call(IOCTL_IBAT_PORTS, nothing, ports);
    const IBAT_PORT_RECORD &port = ports.Ports[ports.NumPorts - 1];
    for_gid.PortGuid = for_path.PortGuid = port.PortGuid;
    memcpy(for_gid.DestMac, mac, sizeof(mac));
    memcpy(for_path.DestMac, mac, sizeof(mac));
    call(IOCTL_IBAT_MAC_TO_GID, for_gid, gid);
    print_gid("MAC_TO_GID", &gid.DestGid);
    call(IOCTL_IBAT_MAC_TO_PATH, for_path, path);
    print_gid("MAC_TO_PATH", path.Path.byte + 8);
}
#else
static void ask_about_peer(const SOCKADDR_INET &local, const SOCKADDR_INET &remote)
{
    IOCTL_IBAT_QUERY_PATH_IN in;
    IOCTL_IBAT_QUERY_PATH_OUT out;

    in.LocalAddress = local;
    in.RemoteAddress = remote;
    call(IOCTL_IBAT_QUERY_PATH, in, out);
    print_gid("QUERY_PATH", out.Path.byte + 8);
}
#endif

int main()
{
    SOCKADDR_INET local = {}, remote = {};
    const SOCKADDR *from = (SOCKADDR *)&local, *to = (SOCKADDR *)&remote;
    IBAT_PATH_BLOB queried, resolved;
    IN6_ADDR source_gid, destination_gid;
    USHORT pkey;

    local.si_family = remote.si_family = AF_INET;
    inet_pton(AF_INET, "192.0.2.1", &local.Ipv4.sin_addr);
    inet_pton(AF_INET, "192.0.2.2", &remote.Ipv4.sin_addr);
    if (FAILED(IBAT::Resolve(from, to, &source_gid, &destination_gid, &pkey)) ||
        FAILED(IBAT::QueryPath(from, to, &queried)) ||
        FAILED(IBAT::ResolvePath(from, to, &resolved, INFINITE)))
        return 1;
    print_gid("Resolve", &destination_gid);
    print_gid("QueryPath", queried.byte + 8);
    print_gid("ResolvePath", resolved.byte + 24);

    device = CreateFileW(IBAT_WIN32_NAME, MAXIMUM_ALLOWED, 0, NULL, OPEN_EXISTING, 0, NULL);
    ask_about_addresses();
    ask_about_peer(local, remote);
    return 0;
}
