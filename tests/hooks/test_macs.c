/* Which MAC a GID gets. */
#include <stdlib.h>

#include "suite.h"

static struct bytes mac_of(const char *text)
{
    return miniport_learn((IPOIB_ENDPOINT){.Gid = gid(text), .Qpn = 2});
}

static void restart_with(uint8_t mask, uint64_t seed)
{
    IPOIB_PORT_CONFIG_2 config = miniport_port_config();

    config.Base.GuidMask = mask;
    config.Base.Seed = seed;
    miniport_stop();
    miniport_create(config, &recorder_provider);
    miniport.adapter = miniport_open(miniport_adapter_config(0xffff));
}

static bool is_local_unicast(struct bytes mac)
{
    return (mac.data[0] & 3) == 2;
}

TEST(vendor_rules_give_winofeds_macs)
{
    struct bytes own = {.length = 6};

    IpoibAdapterGetMac(miniport.adapter, own.data);
    assert_bytes(own, hex("0202c9123456"));
    assert_bytes(mac_of("fe80::2:c902:12:3456"), hex("0002c9123456"));
    assert_bytes(mac_of("fe80::2:c903:ab:cdef"), hex("0202c9abcdef"));
    assert_bytes(mac_of("fe80::8:f104:396:1235"), hex("0008f111a3dd"));
    assert_bytes(mac_of("fe80::6:6a01:a000:1234"), hex("00066affcd99"));
}

TEST(the_mellanox_rule_covers_two_ranges_only)
{
    assert_int_not_equal(mac_of("fe80::2:c904:12:3457").data[2], 0xc9);
    assert_int_not_equal(mac_of("fe80::2:c903:112:3457").data[2], 0xc9);
}

TEST(listed_vendors_keep_their_outer_bytes)
{
    struct bytes ouis = hex("0003ba 0005ad 000d9d 00110a 001185 001279 001321 001438 001635 001708"
                            "0017a4 00188b 0018fe 0019bb 001a4b 001b78 001e0b 002128 002264 00237d"
                            "0024e8 002590 0025b3 003048 00805f 78e7d1 d8d385 f04da2");

    for (size_t i = 0; i < ouis.length; i += 3) {
        IPOIB_ENDPOINT endpoint = {.Gid = gid("fe80::33:4455:6677")};

        memcpy(endpoint.Gid.raw + 8, ouis.data + i, 3);
        assert_bytes(miniport_learn(endpoint), join(bytes_of(ouis.data + i, 3), hex("556677")));
    }
}

TEST(a_mask_serves_where_no_vendor_rule_does)
{
    restart_with(0xe7, 1);
    assert_bytes(mac_of("fe80::11:2233:4455:6677"), hex("001122556677"));
    restart_with(0x3f, 1);
    assert_bytes(mac_of("fe80::11:2233:4455:6677"), hex("223344556677"));
    assert_bytes(mac_of("fe80::2:c902:12:3456"), hex("0002c9123456"));
    assert_bytes(mac_of("fe80::6:6a01:a080:1234"), hex("6a01a0801234")); /* bit 23 is set */
}

TEST(a_mask_never_gives_a_multicast_or_zero_mac)
{
    restart_with(0x3f, 1);
    assert_true(is_local_unicast(mac_of("fe80::11:2333:4455:6677")));
    assert_true(is_local_unicast(mac_of("fe80::11:0:0:0")));
}

TEST(a_mask_needs_six_bits)
{
    IPOIB_PORT_CONFIG_2 config = miniport_port_config();
    IPOIB_PORT *port;

    config.Base.GuidMask = 0xe3;
    assert_int_equal(IpoibPortCreate(&config.Base, &port), IBAT_INVALID);
    config.Base.GuidMask = 0xf7;
    assert_int_equal(IpoibPortCreate(&config.Base, &port), IBAT_INVALID);
}

/* The value was worked out separately, in arbitrary precision. It must hold in every release. */
TEST(a_derived_mac_is_the_same_after_a_restart)
{
    assert_bytes(mac_of("fe80::11:2233:4455:6677"), hex("fa682407cd8c"));
    restart_with(0, 12345);
    assert_bytes(mac_of("fe80::11:2233:4455:6677"), hex("fa682407cd8c"));
}

TEST(the_second_gid_under_a_rule_gets_a_derived_mac)
{
    assert_bytes(mac_of("fe80::8:f104:396:1235"), hex("0008f111a3dd"));
    assert_true(is_local_unicast(mac_of("fe80::8:f105:396:1235")));
    assert_true(is_local_unicast(mac_of("fec0::8:f104:396:1235")));
    assert_memory_not_equal(mac_of("fec0::2:c903:12:3456").data, hex(OWN_MAC).data, 6);
}

TEST(partitions_share_names_and_keep_their_own_macs)
{
    IPOIB_ADAPTER_CONFIG config = miniport_adapter_config(0x8001);
    IPOIB_ENDPOINT rival = {.Gid = gid("fec0::2:c903:0:1")}, first = peer(1);
    struct bytes mac = {.length = 6};
    IPOIB_ADAPTER *other;

    miniport_learn(first);
    memcpy(config.Mac, peer_mac(1).data, 6);
    assert_int_equal(IpoibAdapterOpen(miniport.port, &config, &other), IBAT_INVALID);
    memcpy(config.Mac, peer_mac(2).data, 6);
    other = miniport_open(config);

    assert_memory_not_equal(miniport_learn(peer(2)).data, peer_mac(2).data, 6);
    assert_int_equal(IpoibLearnEndpoint(other, &rival, mac.data), IBAT_OK);
    assert_memory_not_equal(mac.data, peer_mac(1).data, 6);
    assert_int_equal(IpoibLearnEndpoint(other, &first, mac.data), IBAT_OK);
    assert_bytes(mac, peer_mac(1));
    IpoibAdapterHalt(other);
}

TEST(a_name_outlives_its_endpoint)
{
    miniport_learn(peer(1));
    IpoibLinkDown(miniport.adapter);
    IpoibLinkUp(miniport.adapter, OWN_QPN, 0, &miniport_broadcast);
    assert_memory_not_equal(mac_of("fec0::2:c903:0:1").data, peer_mac(1).data, 6);
    assert_bytes(miniport_learn(peer(1)), peer_mac(1));
}

static int compare_macs(const void *a, const void *b)
{
    return memcmp(a, b, 6);
}

/* Four prefixes and four values of a byte that the rule ignores: sixteen GIDs to a short MAC. */
TEST(no_two_gids_share_a_mac_whatever_the_order)
{
    static uint8_t macs[4096][6];
    uint64_t seed = 7;

    for (unsigned step = 0; step < 60000; step++) {
        uint32_t n = random_below(&seed, COUNT_OF(macs));
        IPOIB_ENDPOINT endpoint = {.Gid = gid("fe80::8:f100:0:0")};
        struct bytes mac;

        endpoint.Gid.raw[7] = n & 3;
        endpoint.Gid.raw[11] = n >> 2 & 3;
        endpoint.Gid.raw[15] = (uint8_t)(n >> 4);
        mac = miniport_learn(endpoint);
        assert_int_equal(mac.data[0] & 1, 0);
        if (!bytes_are_zero(macs[n], 6))
            assert_memory_equal(mac.data, macs[n], 6);
        memcpy(macs[n], mac.data, 6);
        if (random_below(&seed, 2))
            assert_int_equal(IpoibRemoveEndpoint(miniport.adapter, &endpoint.Gid), IBAT_OK);
    }
    qsort(macs, COUNT_OF(macs), 6, compare_macs);
    for (size_t i = 1; i < COUNT_OF(macs); i++)
        assert_memory_not_equal(macs[i - 1], macs[i], 6);
}

int run_macs(void)
{
    const struct CMUnitTest macs[] = {
        CASE(vendor_rules_give_winofeds_macs),
        CASE(the_mellanox_rule_covers_two_ranges_only),
        CASE(listed_vendors_keep_their_outer_bytes),
        CASE(a_mask_serves_where_no_vendor_rule_does),
        CASE(a_mask_never_gives_a_multicast_or_zero_mac),
        CASE(a_mask_needs_six_bits),
        CASE(a_derived_mac_is_the_same_after_a_restart),
        CASE(the_second_gid_under_a_rule_gets_a_derived_mac),
        CASE(partitions_share_names_and_keep_their_own_macs),
        CASE(a_name_outlives_its_endpoint),
        CASE(no_two_gids_share_a_mac_whatever_the_order),
    };

    return cmocka_run_group_tests(macs, NULL, NULL);
}
