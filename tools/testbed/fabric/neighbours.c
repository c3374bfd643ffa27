#include "fabric.h"

#include <errno.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    USABLE = NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE | NUD_PERMANENT,
    RESOLVE_LIMIT_MS = 3000,
    DISCARD_PORT = 9
};

static int events = -1;

static void report(const struct nlmsghdr *message)
{
    const struct ndmsg *entry = NLMSG_DATA(message);
    const struct local *local = stack_local(entry->ndm_ifindex);
    const struct rtattr *field = (const void *)(entry + 1);
    long left = (long)NLMSG_PAYLOAD(message, sizeof(*entry));
    struct neighbour_message neighbour = {.address.Bytes = {[10] = 0xff, [11] = 0xff}};

    if (!local || !local->line.value[KEY_TRACKS] || entry->ndm_state & NUD_NOARP)
        return;
    for (; RTA_OK(field, left); field = RTA_NEXT(field, left)) {
        size_t size = RTA_PAYLOAD(field);

        if (field->rta_type == NDA_DST && size <= sizeof(IBAT_IP))
            memcpy(neighbour.address.Bytes + sizeof(IBAT_IP) - size, RTA_DATA(field), size);
        if (field->rta_type == NDA_LLADDR && size == IBAT_MAC_LEN) {
            memcpy(neighbour.mac, RTA_DATA(field), size);
            neighbour.known = message->nlmsg_type == RTM_NEWNEIGH && entry->ndm_state & USABLE;
        }
    }
    /* To both ports of a bond; an adapter that is not open ignores it. */
    channel_send(MESSAGE_NEIGHBOUR, adapter_of(local), &neighbour, sizeof(neighbour));
    channel_send(MESSAGE_NEIGHBOUR, adapter_of(local) ^ 1, &neighbour, sizeof(neighbour));
}

static void ask_for_table(void)
{
    struct {
        struct nlmsghdr header;
        struct ndmsg entry;
    } request = {.header = {sizeof(request), RTM_GETNEIGH, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}};

    send(events, &request, sizeof(request), 0);
}

void neighbours_drain(void)
{
    static _Alignas(struct nlmsghdr) char buffer[32768];
    bool overrun = false;

    while (events >= 0) {
        ssize_t left = recv(events, buffer, sizeof(buffer), MSG_DONTWAIT);
        struct nlmsghdr *message = (void *)buffer;

        if (left < 0 && errno == ENOBUFS) {
            overrun = true;
        } else if (left < 0 && overrun) {
            overrun = false;
            ask_for_table();
        } else if (left < 0) {
            return;
        }
        for (; NLMSG_OK(message, left); message = NLMSG_NEXT(message, left))
            if (message->nlmsg_type == RTM_NEWNEIGH || message->nlmsg_type == RTM_DELNEIGH)
                report(message);
    }
}

/* Listening starts only here, so that a lab with no such adapter pays nothing. */
void neighbours_replay(void)
{
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = RTMGRP_NEIGH};
    int room = 32 << 20;

    if (events < 0) {
        events = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
        if (events < 0 || bind(events, (const struct sockaddr *)&address, sizeof(address)))
            fail("cannot listen to the neighbour table: %m");
        if (setsockopt(events, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)))
            setsockopt(events, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room));
        events_watch(events, POLLIN, neighbours_drain);
    }
    ask_for_table();
    neighbours_drain();
}

struct resolution {
    unsigned adapter;
    struct resolve_message message;
};

/* Returns the state of Linux's entry for the target, and fills in its MAC. */
static unsigned read_entry(const struct local *local, struct resolve_message *message)
{
    static int table = -1;
    unsigned size = ip_is_v4((const struct ip *)&message->target) ? 4 : 16;
    struct {
        struct nlmsghdr header;
        struct ndmsg entry;
        struct rtattr field;
        uint8_t rest[256];
    } packet = {{(unsigned)NLMSG_LENGTH(sizeof(struct ndmsg) + RTA_LENGTH(size)), RTM_GETNEIGH,
                 NLM_F_REQUEST, 0, 0},
                {.ndm_family = size == 4 ? AF_INET : AF_INET6, .ndm_ifindex = stack_index(local)},
                {(unsigned short)RTA_LENGTH(size), NDA_DST},
                {0}};
    const struct rtattr *field = &packet.field;
    long left;

    memcpy(packet.rest, message->target.Bytes + 16 - size, size);
    if (table < 0)
        table = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (table < 0 || send(table, &packet, packet.header.nlmsg_len, 0) < 0 ||
        (left = recv(table, &packet, sizeof(packet), 0)) < 0)
        fail("cannot read the neighbour table: %m");
    if (packet.header.nlmsg_type != RTM_NEWNEIGH)
        return NUD_NONE;
    for (left -= NLMSG_LENGTH(sizeof(packet.entry)); RTA_OK(field, left);
         field = RTA_NEXT(field, left))
        if (field->rta_type == NDA_LLADDR && RTA_PAYLOAD(field) == IBAT_MAC_LEN)
            memcpy(message->mac, RTA_DATA(field), IBAT_MAC_LEN);
    return packet.entry.ndm_state;
}

/* A datagram makes the stack ask. The socket takes IPv4 in its mapped form. */
static bool provoke(const struct local *local, const struct resolve_message *message)
{
    int index = stack_index(local), udp = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in6 from = {.sin6_family = AF_INET6}, to = from;
    bool sent;

    memcpy(&from.sin6_addr, &message->source, sizeof(from.sin6_addr));
    memcpy(&to.sin6_addr, &message->target, sizeof(to.sin6_addr));
    to.sin6_port = htons(DISCARD_PORT);
    sent = !setsockopt(udp, SOL_SOCKET, SO_BINDTOIFINDEX, &index, sizeof(index)) &&
           !bind(udp, (const struct sockaddr *)&from, sizeof(from)) &&
           sendto(udp, "", 1, MSG_DONTROUTE, (const struct sockaddr *)&to, sizeof(to)) > 0;
    close(udp);
    return sent;
}

static bool is_own(const struct local *local, const IBAT_IP *ip)
{
    for (size_t i = 0; i < local->line.value[KEY_IP]; i++)
        if (!memcmp(&local->line.addresses[i].ip, ip, sizeof(*ip)))
            return true;
    return false;
}

static void look_again(void *data)
{
    struct resolution *resolution = data;
    struct resolve_message *message = &resolution->message;
    const struct local *local = adapter_local(resolution->adapter);
    unsigned state = local ? read_entry(local, message) : NUD_NONE;
    uint32_t pause_ms = 1 + message->waited_ms / 16;

    if (local && is_own(local, &message->target)) {
        message->outcome = RESOLVE_OWN;
    } else if (state & USABLE) {
        message->outcome = RESOLVE_FOUND;
    } else if (!message->waited_ms && state == NUD_INCOMPLETE) {
        message->outcome = RESOLVE_INCOMPLETE;
    } else if (!local || (!message->waited_ms && !provoke(local, message))) {
        message->outcome = RESOLVE_NO_ROUTE;
    } else if (message->waited_ms >= RESOLVE_LIMIT_MS) {
        message->outcome = RESOLVE_SILENT;
    } else {
        message->waited_ms += pause_ms;
        events_later(pause_ms, look_again, resolution, sizeof(*resolution));
        return;
    }
    channel_send(MESSAGE_RESOLVE, resolution->adapter, message, sizeof(*message));
}

void neighbours_resolve(unsigned adapter, const struct resolve_message *request)
{
    look_again(&(struct resolution){adapter, *request});
}
