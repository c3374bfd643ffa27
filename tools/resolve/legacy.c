#include "resolve/legacy.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <iphlpapi.h>
#include <winioctl.h>

#include <iba/ib_at_ioctl.h>

enum {
    PATIENCE_MS = 3000,
    DISCARD_PORT = 9,
    ROOM_TO_GROW = 4096
};

static DWORD ask(HANDLE device, DWORD code, void *in, DWORD in_size, void *out, DWORD out_size)
{
    DWORD returned;

    return DeviceIoControl(device, code, in, in_size, out, out_size, &returned, NULL)
               ? NO_ERROR
               : GetLastError();
}

static bool read_neighbour(DWORD index, IN_ADDR address, UINT8 *mac)
{
    static const UINT8 none[IBAT_MAC_LEN];
    MIB_IPNETTABLE *table;
    ULONG size = 0;
    bool found = false;

    if (GetIpNetTable(NULL, &size, FALSE) != ERROR_INSUFFICIENT_BUFFER)
        return false;
    size += ROOM_TO_GROW;
    table = malloc(size);
    if (table && GetIpNetTable(table, &size, FALSE) == NO_ERROR) {
        for (DWORD i = 0; !found && i < table->dwNumEntries; i++) {
            const MIB_IPNETROW *row = table->table + i;

            found = row->dwIndex == index && row->dwAddr == address.s_addr &&
                    row->dwPhysAddrLen == IBAT_MAC_LEN &&
                    memcmp(row->bPhysAddr, none, sizeof(none));
            if (found)
                memcpy(mac, row->bPhysAddr, IBAT_MAC_LEN);
        }
    }
    free(table);
    return found;
}

/* Where SendARP is a stub, as in Wine, a datagram makes the stack ask. */
static void send_datagram(IN_ADDR destination)
{
    SOCKADDR_IN to = {
        .sin_family = AF_INET, .sin_port = htons(DISCARD_PORT), .sin_addr = destination};
    SOCKET udp = socket(AF_INET, SOCK_DGRAM, 0);

    if (udp == INVALID_SOCKET)
        return;
    sendto(udp, "", 0, 0, (SOCKADDR *)&to, sizeof(to));
    closesocket(udp);
}

static DWORD find_mac(IN_ADDR source, IN_ADDR destination, UINT8 *mac)
{
    ULONG answer[2], length = sizeof(answer);
    DWORD index, started = GetTickCount();
    DWORD error = GetBestInterface(destination.s_addr, &index);

    if (error || read_neighbour(index, destination, mac))
        return error;
    error = SendARP(destination.s_addr, source.s_addr, answer, &length);
    if (!error)
        memcpy(mac, answer, IBAT_MAC_LEN);
    if (error != ERROR_NOT_SUPPORTED)
        return error;
    send_datagram(destination);
    while (GetTickCount() - started < PATIENCE_MS) {
        if (read_neighbour(index, destination, mac))
            return NO_ERROR;
    }
    return ERROR_BAD_NET_NAME;
}

DWORD legacy_resolve(IN_ADDR source, IN_ADDR destination, IN6_ADDR *destination_gid)
{
    IOCTL_IBAT_IP_TO_PORT_IN address = {.Version = IBAT_IOCTL_VERSION, .Address.IpVersion = 4};
    IOCTL_IBAT_MAC_TO_GID_IN peer = {.Version = IBAT_IOCTL_VERSION};
    IBAT_PORT_RECORD port = {0};
    HANDLE device = CreateFileW(IBAT_WIN32_NAME, MAXIMUM_ALLOWED, 0, NULL, OPEN_EXISTING, 0, NULL);
    DWORD error;

    if (device == INVALID_HANDLE_VALUE)
        return GetLastError();
    memcpy(address.Address.Address + 12, &source, sizeof(source));
    error = ask(device, IOCTL_IBAT_IP_TO_PORT, &address, sizeof(address), &port, sizeof(port));
    peer.PortGuid = port.PortGuid;
    if (!error)
        error = find_mac(source, destination, peer.DestMac);
    if (!error)
        error = ask(device, IOCTL_IBAT_MAC_TO_GID, &peer, sizeof(peer), destination_gid,
                    sizeof(*destination_gid));
    CloseHandle(device);
    return error;
}
