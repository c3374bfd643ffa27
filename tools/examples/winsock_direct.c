/* The addressing in a Winsock Direct provider, and a main that stands for Windows's switch. */
#include <iba/ibat.h>
#include <stdio.h>

/* WSPIoctl(SIO_ADDRESS_LIST_QUERY). Returns a Winsock error. */
static int query_address_list(SOCKET_ADDRESS_LIST *list, DWORD room, DWORD *needed)
{
    SIZE_T size = room;
    HRESULT status = IbatQueryAddressList(0, list, &size);

    *needed = (DWORD)size;
    return status == IBAT_E_TOO_SMALL ? WSAEFAULT : IbatToWsaError(status);
}

/* The first step of WSPConnect. Every failure is WSAEADDRNOTAVAIL, on which the switch uses TCP. */
static int find_peer(const SOCKADDR *local, const SOCKADDR *remote, IN6_ADDR *gid, USHORT *pkey)
{
    IN6_ADDR local_gid;

    return IbatToWsaError(IbatResolve(local, remote, &local_gid, gid, pkey));
}

/* ---- The switch ---- */

static void print_addresses(void)
{
    static union {
        SOCKET_ADDRESS_LIST list;
        char room[64 * 1024];
    } buffer;
    const SOCKET_ADDRESS *entries = buffer.list.Address;
    char text[INET_ADDRSTRLEN];
    DWORD needed;

    if (query_address_list(&buffer.list, sizeof(buffer), &needed) != 0)
        return;
    for (int i = 0; i < buffer.list.iAddressCount; i++) {
        SOCKADDR_IN *address = (SOCKADDR_IN *)entries[i].lpSockaddr;

        if (address->sin_family == AF_INET)
            printf("serving %s\n", inet_ntop(AF_INET, &address->sin_addr, text, sizeof(text)));
    }
}

int main(int argc, char **argv)
{
    SOCKADDR_IN unbound = {.sin_family = AF_INET};

    print_addresses();
    for (int i = 1; i < argc; i++) {
        SOCKADDR_IN remote = {.sin_family = AF_INET, .sin_port = htons(445)};
        char text[INET6_ADDRSTRLEN];
        IN6_ADDR gid;
        USHORT pkey;
        int error;

        if (inet_pton(AF_INET, argv[i], &remote.sin_addr) != 1)
            return 2;
        error = find_peer((SOCKADDR *)&unbound, (SOCKADDR *)&remote, &gid, &pkey);
        if (error)
            printf("%s: error %d, so TCP\n", argv[i], error);
        else
            printf("%s: RDMA to %s, P_Key 0x%04x\n", argv[i],
                   inet_ntop(AF_INET6, &gid, text, sizeof(text)), ntohs(pkey));
    }
    return 0;
}
