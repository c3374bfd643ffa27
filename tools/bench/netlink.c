/* netlink_bench DESTINATION: what a Linux program pays to ask its kernel for a route and then for
 * the neighbour. Runs natively, on one open socket. */
#include <arpa/inet.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "native.h"

enum {
    QUERIES = 100000
};

/* A route message and a neighbour message are of one size. */
struct query {
    struct nlmsghdr header;
    union {
        struct rtmsg route;
        struct ndmsg neighbour;
    };
    struct rtattr attribute;
    struct in_addr address;
};

/* Returns the first four bytes of the wanted attribute of the reply. */
static int ask(int kernel, const struct query *query, unsigned wanted)
{
    static uint32_t reply[1024];
    struct rtattr *attribute = (struct rtattr *)((char *)reply + offsetof(struct query, attribute));
    ssize_t left;
    int value;

    if (send(kernel, query, sizeof(*query), 0) < 0)
        give_up("sending");
    left = recv(kernel, reply, sizeof(reply), 0) - (ssize_t)offsetof(struct query, attribute);
    if (((struct nlmsghdr *)reply)->nlmsg_type == NLMSG_ERROR)
        give_up("a query");
    for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
        if (attribute->rta_type == wanted) {
            memcpy(&value, RTA_DATA(attribute), sizeof(value));
            return value;
        }
    }
    give_up("reading a reply");
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    static double samples[QUERIES];
    struct query route = {.header = {sizeof(route), RTM_GETROUTE, NLM_F_REQUEST, 0, 0},
                          .route = {.rtm_family = AF_INET, .rtm_dst_len = 32},
                          .attribute = {RTA_LENGTH(sizeof(route.address)), RTA_DST}};
    struct query neighbour = {.header = {sizeof(neighbour), RTM_GETNEIGH, NLM_F_REQUEST, 0, 0},
                              .neighbour = {.ndm_family = AF_INET},
                              .attribute = {RTA_LENGTH(sizeof(route.address)), NDA_DST}};
    int kernel = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    double total = 0;

    if (argc != 2 || inet_pton(AF_INET, argv[1], &route.address) != 1)
        give_up("reading the destination");
    neighbour.address = route.address;
    for (size_t i = 0; i < QUERIES; i++) {
        double start = now();

        neighbour.neighbour.ndm_ifindex = ask(kernel, &route, RTA_OIF);
        ask(kernel, &neighbour, NDA_LLADDR);
        samples[i] = now() - start;
        total += samples[i];
    }
    qsort(samples, QUERIES, sizeof(*samples), by_size);
    printf("netlink.seconds %g\nnetlink.tail %g\n", total / QUERIES,
           samples[QUERIES - QUERIES / 1000]);
    return EXIT_SUCCESS;
}
