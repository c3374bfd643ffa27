/* A declared InfiniBand port: which port it is, whom it names, and when it has a path. */
#include "host.h"

#include <stdlib.h>

#include "base/declared.h"

#define FAILS(name) IBAT_REASON_##name

/* Two fabrics whose LIDs overlap. The MACs are those that WinOFED makes. */
static const struct {
    uint64_t guid, mac;
    uint16_t listing, lid;
    bool shares_lid;
} ports[] = {{0x0002c90300000101, 0x0202c9000101, 1, 11, false},
             {0x0002c90300000201, 0x0202c9000201, 1, 12, false},
             {0x0002c90300000301, 0x0202c9000301, 1, 0, false},
             {0x0002c90300000401, 0x0202c9000401, 1, 14, true},
             {0x0002c90300000501, 0x0202c9000501, 1, 14, true},
             {0xe41d2d0300000601, 0xe41d2d000601, 1, 16, false},
             {0xe41d2d0301000601, 0xe41d2d000601, 1, 17, false},
             {0xe41d2d0300000701, 0xe41d2d000701, 1, 18, false},
             {0x0102030405060708, 0, 1, 19, false},
             {0x0002c90300000102, 0x0202c9000102, 2, 12, false},
             {0x0002c90300000202, 0x0202c9000202, 2, 11, false},
             {0xe41d2d0301000701, 0xe41d2d000701, 2, 13, false}};

enum {
    FIRST_FABRIC = 9 /* ports */
};

static const uint8_t *mac_of(uint64_t number)
{
    static uint64_t bytes;

    bytes = __builtin_bswap64(number << 16);
    return (const uint8_t *)&bytes;
}

static const struct saved *listings(uint32_t count)
{
    static struct {
        struct saved header;
        struct listed_port ports[2 * COUNT_OF(ports)];
    } file;

    file.header = (struct saved){.version = SAVED_VERSION, .listed_count = count};
    for (size_t i = 0; i < count; i++) {
        file.ports[i] = (struct listed_port){.guid = __builtin_bswap64(ports[i].guid),
                                             .lid = swap16(ports[i].lid),
                                             .listing = ports[i].listing,
                                             .shares_lid = ports[i].shares_lid};
        memcpy(file.ports[i].mac, mac_of(ports[i].mac), IBAT_MAC_LEN);
        file.ports[count + i] = file.ports[i];
    }
    qsort(file.ports, count, sizeof(*file.ports), compare_listed_macs);
    qsort(file.ports + count, count, sizeof(*file.ports), compare_listed_guids);
    return &file.header;
}

static void the_mac_says_which_port_an_interface_is(void **state)
{
    static const struct {
        uint64_t stated, forced_with, mac;
        IBAT_REASON reason;
        uint64_t listed;
    } rows[] = {
        {0, 0, 0x0202c9000101, FAILS(NONE), 0x0002c90300000101},
        {0, 0, 0x0202c9000102, FAILS(NONE), 0x0002c90300000102},
        {0, 0, 0x0202c9000999, FAILS(PORT_NOT_LISTED), 0},
        {0, 0, 0, FAILS(PORT_NOT_LISTED), 0},
        {0, 0, 0xe41d2d000601, FAILS(PORT_AMBIGUOUS), 0},
        {0, 0, 0xe41d2d000701, FAILS(PORT_AMBIGUOUS), 0},
        {0xe41d2d0301000601, 0, 0xe41d2d000601, FAILS(NONE), 0xe41d2d0301000601},
        {0x0002c90300000999, 0, 0x0202c9000999, FAILS(NONE), 0},
        {0x0002c90300000102, 0, 0x0202c9000101, FAILS(WRONG_GUID), 0}, /* the other port */
        {0x0002c90300000998, 0, 0x0202c9000999, FAILS(WRONG_GUID), 0},
        {0xe41d2d0302000601, 0, 0xe41d2d000601, FAILS(WRONG_GUID), 0}, /* only the rule fits */
        {0x0002c90300000101, 0x020000000007, 0x020000000007, FAILS(NONE), 0x0002c90300000101},
        {0x0002c90300000101, 0x020000000007, 0x020000000008, FAILS(WRONG_GUID), 0}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct saved_port port = {.gid.unicast.interface_id = __builtin_bswap64(rows[i].stated),
                                  .is_forced = rows[i].forced_with != 0};
        const struct saved *saved = listings(COUNT_OF(ports));
        const struct listed_port *own;

        memcpy(port.mac, mac_of(rows[i].forced_with), IBAT_MAC_LEN);
        assert_int_equal(declared_identify(saved, &port, mac_of(rows[i].mac), &own),
                         rows[i].reason);
        if (!rows[i].reason)
            assert_int_equal(own ? __builtin_bswap64(own->guid) : 0, rows[i].listed);
    }
}

/* Makes an interface of the host the declared port with this GUID. */
static struct rdma_interface *declare(struct snapshot *host, uint32_t index, uint64_t guid,
                                      const struct saved_port *port)
{
    struct rdma_interface *rdma = host_interface(index);
    const struct listed_port *own = listed_with_guid(host->ports.saved, __builtin_bswap64(guid));

    rdma->info.Identity.PortGuid = __builtin_bswap64(guid);
    rdma->info.State.Gid.unicast.interface_id = __builtin_bswap64(guid);
    rdma->info.State.Lid = declared_lid(port, own);
    rdma->declared = port;
    rdma->listing = declared_listing(host->ports.saved, port, own);
    return rdma;
}

static struct snapshot *host_with(uint32_t listed_count)
{
    struct snapshot *host;

    host_reset();
    host = host_snapshot();
    host->ports.saved = listings(listed_count);
    return host;
}

static void a_port_names_the_peers_of_its_own_fabric(void **state)
{
    static const struct {
        uint64_t own, mac;
        IBAT_REASON reason;
        const char *gid;
    } rows[] = {{0x0002c90300000101, 0x0202c9000201, FAILS(NONE), "fe80::2:c903:0:201"},
                {0x0002c90300000101, 0x0202c9000202, FAILS(NOT_LISTED), NULL},
                {0x0002c90300000102, 0x0202c9000202, FAILS(NONE), "fe80::2:c903:0:202"},
                {0x0002c90300000101, 0xe41d2d000601, FAILS(AMBIGUOUS_MAC), NULL},
                {0x0002c90300000101, 0xe41d2d000701, FAILS(NONE), "fe80::e41d:2d03:0:701"},
                {0x0002c90300000102, 0xe41d2d000701, FAILS(NONE), "fe80::e41d:2d03:100:701"},
                {0x0002c90300000999, 0xe41d2d000701, FAILS(AMBIGUOUS_MAC), NULL},
                {0x0002c90300000999, 0x0202c9000202, FAILS(NONE), "fe80::2:c903:0:202"},
                {0x0002c90300000101, 0, FAILS(NOT_LISTED), NULL}};
    static const struct saved_port port;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct snapshot *host = host_with(COUNT_OF(ports));
        const struct rdma_interface *rdma = declare(host, A1, rows[i].own, &port);
        IBAT_GID gid;

        assert_int_equal(listing_name_peer(host, rdma, mac_of(rows[i].mac), &gid), rows[i].reason);
        if (rows[i].gid)
            assert_string_equal(text_of_gid(&gid), rows[i].gid);
    }
}

static void a_path_needs_static_lids_that_are_sound(void **state)
{
    static const struct {
        const char *name;
        uint64_t own;
        const char *peer;
        uint16_t slid, dlid; /* 0 for no path */
        uint16_t stated_lid;
        bool is_dynamic, is_forced, has_one_fabric;
    } rows[] = {
        /* clang-format off */
        {"static", 0x0002c90300000101, "fe80::2:c903:0:201", .slid = 11, 12},
        {"the other fabric", 0x0002c90300000102, "fe80::2:c903:0:202", .slid = 12, 11},
        {"to itself", 0x0002c90300000101, "fe80::2:c903:0:101", .slid = 11, 11},
        {"not static", 0x0002c90300000101, "fe80::2:c903:0:201", .is_dynamic = true, .stated_lid = 11},
        {"across fabrics", 0x0002c90300000101, .peer = "fe80::2:c903:0:202"},
        {"another subnet", 0x0002c90300000101, .peer = "fec0::2:c903:0:201"},
        {"a group", 0x0002c90300000101, .peer = "ff12:401b:ffff::1"},
        {"the peer's is unset", 0x0002c90300000101, .peer = "fe80::2:c903:0:301"},
        {"the peer's is listed twice", 0x0002c90300000101, .peer = "fe80::2:c903:0:401"},
        {"its own is unset", 0x0002c90300000301, .peer = "fe80::2:c903:0:201"},
        {"but stated", 0x0002c90300000301, "fe80::2:c903:0:201", .slid = 13, 12, .stated_lid = 13},
        {"as the peer's", 0x0002c90300000301, "fe80::2:c903:0:201", .stated_lid = 12},
        {"its own is listed twice", 0x0002c90300000401, .peer = "fe80::2:c903:0:201"},
        {"--lid agrees", 0x0002c90300000101, "fe80::2:c903:0:201", .slid = 11, 12, .stated_lid = 11},
        {"--lid differs", 0x0002c90300000101, "fe80::2:c903:0:201", .stated_lid = 13},
        {"an unlisted port", 0x0002c90300000999, "fe80::2:c903:0:201", .stated_lid = 9, .has_one_fabric = true},
        {"a virtual port", 0x0002c90300000999, "fe80::2:c903:0:201", .slid = 9, 12, .stated_lid = 9,
         .is_forced = true, .has_one_fabric = true},
        {"on one of two fabrics", 0x0002c90300000999, "fe80::2:c903:0:201", .stated_lid = 9, .is_forced = true},
        /* clang-format on */
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct saved_port port = {.lid = swap16(rows[i].stated_lid),
                                  .is_forced = rows[i].is_forced,
                                  .has_static_paths = !rows[i].is_dynamic,
                                  .sl = 3};
        struct snapshot *host = host_with(rows[i].has_one_fabric ? FIRST_FABRIC : COUNT_OF(ports));
        const struct rdma_interface *rdma = declare(host, A1, rows[i].own, &port);
        IBAT_IP peer = ip_of(rows[i].peer);
        IBAT_GID gid = {.unicast = {peer.Halves[0], peer.Halves[1]}};
        IBAT_PATH_RECORD path = {0};

        if (listing_path(host, rdma, &gid, &path) != (rows[i].dlid != 0) ||
            swap16(path.SourceLid) != rows[i].slid || swap16(path.DestinationLid) != rows[i].dlid)
            fail_msg("%s: LID %d to %d", rows[i].name, swap16(path.SourceLid),
                     swap16(path.DestinationLid));
        assert_int_equal(swap16(path.QosAndSl), rows[i].dlid ? 3 : 0);
    }
}

static void loopback_stays_within_a_fabric(void **state)
{
    static const struct saved_port port;
    struct snapshot *host = host_with(COUNT_OF(ports));
    struct key key = key_of("192.0.2.1", "198.18.0.1");
    struct plan plan;

    (void)state;
    declare(host, A1, 0x0002c90300000101, &port);
    declare(host, A2, 0x0002c90300000201, &port);
    assert_int_equal(plan_make(host, &key, NULL, &plan), IBAT_REASON_NONE);
    declare(host, A2, 0x0002c90300000102, &port);
    assert_int_equal(plan_make(host, &key, NULL, &plan), IBAT_REASON_LOCAL_UNREACHABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_mac_says_which_port_an_interface_is),
                                       cmocka_unit_test(a_port_names_the_peers_of_its_own_fabric),
                                       cmocka_unit_test(a_path_needs_static_lids_that_are_sound),
                                       cmocka_unit_test(loopback_stays_within_a_fabric)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
