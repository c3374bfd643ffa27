/* UDP, because a TCP socket could re-enter the Winsock Direct provider that is calling IBAT. */
#include "base/sockaddr.h"
#include "dll/windows/system.h"

enum {
    DISCARD_PORT = 9
};

_Static_assert(IP_UNICAST_IF == IPV6_UNICAST_IF, "one option for both families");

static void close_socket(struct sender *sender)
{
    if (sender->socket != INVALID_SOCKET)
        closesocket(sender->socket);
    sender->socket = INVALID_SOCKET;
}

static void open_socket(struct sender *sender, const struct neighbour *neighbour)
{
    SOCKADDR_INET source = sockaddr_make(&neighbour->source, neighbour->index);
    bool v4 = source.si_family == AF_INET, is_pinned;
    DWORD index = v4 ? swap32(neighbour->index) : neighbour->index;
    u_long non_blocking = 1;

    close_socket(sender);
    sender->last = *neighbour;
    sender->socket = socket(source.si_family, SOCK_DGRAM, 0);
    if (sender->socket == INVALID_SOCKET)
        return;
    SetHandleInformation((HANDLE)sender->socket, HANDLE_FLAG_INHERIT, 0);
    /* Either of these pins the interface. Server 2003 lacks the option, and a default GID is no
     * address to bind to. */
    is_pinned = !setsockopt(sender->socket, v4 ? IPPROTO_IP : IPPROTO_IPV6, IP_UNICAST_IF,
                            (const char *)&index, sizeof(index));
    is_pinned |= !bind(sender->socket, (const SOCKADDR *)&source, sockaddr_length(&source));
    if (!is_pinned || ioctlsocket(sender->socket, FIONBIO, &non_blocking))
        close_socket(sender);
}

/* One byte, since some stacks ignore an empty datagram. A stack that refuses it because the
 * neighbour is unreachable has asked already. */
static bool send_byte(const struct sender *sender, const struct neighbour *neighbour)
{
    SOCKADDR_INET target = sockaddr_make(&neighbour->ip, neighbour->index);

    target.Ipv4.sin_port = swap16(DISCARD_PORT); /* both families keep it in the same place */
    return sender->socket != INVALID_SOCKET &&
           (sendto(sender->socket, "", 1, 0, (const SOCKADDR *)&target, sockaddr_length(&target)) ==
                1 ||
            GetLastError() == WSAEHOSTUNREACH);
}

/* Winsock is started each time, so that the application's own count of starts is kept. */
void sender_open(struct sender *sender)
{
    WSADATA winsock;

    *sender = (struct sender){.has_winsock = WSAStartup(MAKEWORD(2, 2), &winsock) == 0,
                              .socket = INVALID_SOCKET};
}

bool sender_send(struct sender *sender, const struct neighbour *neighbour)
{
    if (!sender->has_winsock)
        return false;
    if (neighbour->index == sender->last.index &&
        ip_equal(&neighbour->source, &sender->last.source) && send_byte(sender, neighbour))
        return true;
    /* Datagrams that wait for their neighbours fill a socket's buffer, so try a new one. */
    open_socket(sender, neighbour);
    return send_byte(sender, neighbour);
}

void sender_close(struct sender *sender)
{
    close_socket(sender);
    if (sender->has_winsock)
        WSACleanup();
}
