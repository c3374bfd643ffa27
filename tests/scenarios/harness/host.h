/* What host.fabric holds. */
#ifndef SCENARIO_HOST_H
#define SCENARIO_HOST_H

#include <stdbool.h>

#define IB_CA_GUID 0x0002c90300000100
#define ROCE_CA_GUID 0x0002c9fffe000400

#define A1 "192.0.2.1"
#define A1_V6 "2001:db8::1"
#define A1_GUID 0x0002c90300000101
#define A1_GID "fe80::2:c903:0:101"
#define A1_SECOND_PARTITION "198.51.100.1"

#define A2 "198.18.0.1"
#define A2_V6 "2001:db8:2::1"
#define A2_GUID 0x0002c90300000102
#define A2_GID "fe80::2:c903:0:102"

#define B1 "192.0.2.2"
#define B1_V6 "2001:db8::2"
#define B1_GID "fe80::2:c903:0:201"
#define B1_SECOND_PARTITION "198.51.100.2"
#define B2 "198.18.0.2"
#define B2_GID "fe80::2:c903:0:202"
#define BEYOND_IB_GATEWAY "198.19.1.2"

#define ETH0 "203.0.113.1"
#define ETH0_V6 "2001:db8:e::1"
#define ETH0_GUID 0x0002c9fffe000401
#define ETH0_MAC "00:02:c9:aa:bb:01"
#define ETH0_DEFAULT_GID "fe80::202:c9ff:feaa:bb01"
#define ROCE_PEER "203.0.113.2"
#define ROCE_PEER_MAC "02:00:00:00:00:02"
#define ROCE_GATEWAY "203.0.113.254"
#define ROCE_GATEWAY_MAC "02:00:00:00:00:fe"
#define BEYOND_ROCE_GATEWAY "198.19.2.2"
#define ROCE_GID(ipv4) "::ffff:" ipv4

#define OFFICE "198.19.0.1"
#define NO_ROUTE_TO "198.19.9.9"

/* Where scenarios put interfaces of their own. */
#define SPARE "198.19.16.1"
#define SPARE_PEER "198.19.16.2"
#define SPARE_GUID 0x0002c90300000501
#define SPARE_GID "fe80::2:c903:0:501"
#define SPARE_IB "spare guid=0002c90300000501 ip=" SPARE "/24 "
#define SPARE_ROCE "spare link=roce guid=0002c90300000501 mac=00:02:c9:00:05:01 "

/* A link on which scenarios make peers. */
struct link {
    const char *name;
    const char *subnet; /* the start of an address */
    const char *subnet_v6;
    bool roce;
};

extern const struct link link_a1, link_eth0, link_spare_ib, link_spare_roce;

#endif
