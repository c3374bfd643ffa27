/* Neighbour discovery in both directions, and what it teaches. */
#include "suite.h"

#define PEER_IPV6 "2001:db8::2"
#define SOLICITED_NODE "ff02::1:ff00:2"

/* From peer 1, with the link address that the kind of message takes. */
static struct nd message_of(uint8_t type, uint8_t flags)
{
    return (struct nd){type,      flags,
                       "fe80::2", OWN_IPV6,
                       PEER_IPV6, nd_link_option(type >= ND_NA ? 2 : 1, link_address(peer(1)))};
}

static IBAT_STATUS receive(struct nd message, struct bytes *out)
{
    return miniport_receive(peer(1).Lid, IPV6, nd_packet(message), out);
}

static struct bytes ipoib_solicitation(void)
{
    return hex("60000000 0030 3a ff 20010db8000000000000000000000001"
               "ff0200000000000000000001ff000002 87 00 21df 00000000"
               "20010db8000000000000000000000002"
               "01 03 0000 00000048 fe80000000000000 0002c90300123456");
}

TEST(a_solicitation_grows_and_gets_a_new_checksum)
{
    struct bytes out, in = nd_packet((struct nd){ND_NS, 0, OWN_IPV6, SOLICITED_NODE, PEER_IPV6,
                                                 hex("01 01 0202c9123456")});

    assert_bytes(bytes_of(in.data + 42, 2), hex("1ebd"));
    assert_int_equal(miniport_send(IPV6, in, &out), IBAT_OK);
    assert_bytes(out, ipoib_solicitation());
}

TEST(the_drivers_solicitation_goes_to_the_solicited_node_group)
{
    IBAT_IP source = ip(OWN_IPV6), target = ip(PEER_IPV6), none = ip("::"), v4 = ip(OWN_IP);

    recorder.callbacks.Solicit(recorder.context, &source, &target);
    assert_int_equal(miniport.sent_ethertype, IPV6);
    assert_gid(miniport.sent_to.Gid, gid("ff12:601b:ffff::1:ff00:2"));
    assert_bytes(miniport.sent, ipoib_solicitation());
    recorder.callbacks.Solicit(recorder.context, &none, &target);
    recorder.callbacks.Solicit(recorder.context, &v4, &target);
    assert_int_equal(miniport.sends, 1);
}

TEST(each_message_claims_what_the_stack_would_believe)
{
    static const struct {
        uint8_t type, flags;
        const char *claimed;
        IBAT_CLAIM how;
    } cases[] = {{ND_RS, 0, "fe80::2", IBAT_CLAIM_UNASKED},
                 {ND_NA, ND_SOLICITED | ND_OVERRIDE, PEER_IPV6, IBAT_CLAIM_REPLY},
                 {ND_RA, 0, "fe80::2", IBAT_CLAIM_UNASKED},
                 {ND_NA, ND_SOLICITED, PEER_IPV6, IBAT_CLAIM_REPLY},
                 {ND_NS, 0, "fe80::2", IBAT_CLAIM_UNASKED},
                 {ND_REDIRECT, 0, PEER_IPV6, IBAT_CLAIM_REPLY},
                 {ND_NA, ND_OVERRIDE, PEER_IPV6, IBAT_CLAIM_UNASKED}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(receive(message_of(cases[i].type, cases[i].flags), NULL), IBAT_OK);
        assert_calls("SetEndpoint Claim Deliver");
        assert_ip(recorder.claimed, ip(cases[i].claimed));
        assert_bytes(recorder.mac, peer_mac(1));
        assert_int_equal(recorder.how, cases[i].how);
    }
    assert_int_equal(receive(message_of(ND_NA, 0), NULL), IBAT_OK);
    assert_calls("SetEndpoint Deliver");
}

TEST(a_redirect_does_not_give_its_target_the_routers_lid)
{
    assert_int_equal(receive(message_of(ND_REDIRECT, 0), NULL), IBAT_OK);
    assert_gid(recorder.gid, peer(1).Gid);
    assert_int_equal(recorder.lid, 0);
}

TEST(a_message_with_no_link_address_passes_unchanged)
{
    const struct nd messages[] = {
        {ND_NS, 0, "::", SOLICITED_NODE, PEER_IPV6, hex("0e01 010203040506")},
        {ND_RS, 0, "::", "ff02::2", NULL, hex("")},
        {ND_NA, ND_SOLICITED, PEER_IPV6, OWN_IPV6, PEER_IPV6, hex("")}};
    struct bytes out;

    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        assert_int_equal(receive(messages[i], &out), IBAT_OK);
        assert_bytes(out, nd_packet(messages[i]));
        assert_int_equal(miniport_send(IPV6, join(out, hex("0000")), &out), IBAT_OK);
        assert_bytes(out, nd_packet(messages[i]));
    }
    assert_calls("");
}

TEST(a_link_address_of_the_wrong_kind_is_left_out)
{
    struct nd message = message_of(ND_NS, 0);
    struct bytes out;

    message.options = join(nd_link_option(ND_TARGET_OPTION, peer_mac(2)), message.options);
    assert_int_equal(receive(message, &out), IBAT_OK);
    message.options = nd_link_option(ND_SOURCE_OPTION, peer_mac(1));
    assert_bytes(out, nd_packet(message));
}

TEST(a_damaged_header_is_refused)
{
    static const struct {
        size_t offset;
        uint8_t value;
    } damage[] = {{0, 0x40}, {5, 56},   {5, 47}, {5, 16}, {6, 0},  {7, 254},
                  {40, 132}, {40, 138}, {41, 1}, {65, 0}, {65, 1}, {65, 4}};
    const struct bytes good = nd_packet(message_of(ND_NS, 0));
    struct bytes packet = good;

    packet.data[43] ^= 1;
    assert_int_equal(miniport_receive(1, IPV6, packet, NULL), IBAT_INVALID);
    for (size_t i = 0; i < COUNT_OF(damage); i++) {
        packet = good;
        packet.data[damage[i].offset] = damage[i].value;
        nd_set_checksum(packet.data, 40 + packet.data[5]);
        assert_int_equal(miniport_receive(1, IPV6, packet, NULL), IBAT_INVALID);
    }
    for (size_t length = 0; length < good.length; length++)
        assert_int_equal(miniport_receive(1, IPV6, bytes_of(good.data, length), NULL),
                         IBAT_INVALID);
    assert_calls("");
}

TEST(a_message_that_breaks_the_rfc_is_refused)
{
    const struct bytes source = message_of(ND_NS, 0).options, target = message_of(ND_NA, 0).options;
    const struct nd messages[] = {
        {ND_RS, 0, "::", "ff02::2", NULL, source},
        {ND_RA, 0, PEER_IPV6, "ff02::1", NULL, source},
        {ND_NS, 0, "::", SOLICITED_NODE, PEER_IPV6, source},
        {ND_NS, 0, "::", "ff02::1", PEER_IPV6, hex("")},
        {ND_NS, 0, "ff02::1", OWN_IPV6, OWN_IPV6, source},
        {ND_NS, 0, PEER_IPV6, OWN_IPV6, "ff02::1", source},
        {ND_NS, 0, PEER_IPV6, OWN_IPV6, OWN_IPV6, join(source, source)},
        {ND_NS, 0, PEER_IPV6, OWN_IPV6, OWN_IPV6, nd_link_option(1, peer_mac(1))},
        {ND_NS, 0, PEER_IPV6, OWN_IPV6, OWN_IPV6, hex("0e00 000000000000")},
        {ND_NS, 0, PEER_IPV6, OWN_IPV6, OWN_IPV6, hex("0e02 000000000000")},
        {ND_NA, ND_SOLICITED, PEER_IPV6, "ff02::1", PEER_IPV6, target},
        {ND_NA, ND_OVERRIDE, PEER_IPV6, "ff02::1", "::", target},
        {ND_REDIRECT, 0, PEER_IPV6, OWN_IPV6, "fe80::3", target},
        /* These would take over an IPv4 address. */
        {ND_NS, 0, "::ffff:192.0.2.2", OWN_IPV6, OWN_IPV6, source},
        {ND_NA, ND_OVERRIDE, PEER_IPV6, "ff02::1", "::ffff:192.0.2.2", target}};

    for (size_t i = 0; i < COUNT_OF(messages); i++)
        assert_int_equal(receive(messages[i], NULL), IBAT_INVALID);
    assert_calls("");
}

TEST(the_room_needed_is_exact)
{
    struct bytes out, in = nd_packet(message_of(ND_NS, 0));
    size_t room = in.length - 17;

    assert_int_equal(
        IpoibRewriteReceive(miniport.adapter, 1, IPV6, in.data, in.length, out.data, &room),
        IBAT_TOO_SMALL);
    assert_calls("");
    room++;
    assert_int_equal(
        IpoibRewriteReceive(miniport.adapter, 1, IPV6, in.data, in.length, out.data, &room),
        IBAT_OK);
}

TEST(of_icmpv6_only_neighbour_discovery_and_mld_need_rewriting)
{
    struct bytes packet = nd_packet(message_of(ND_NS, 0));

    assert_true(IpoibNeedsRewriteEx(ARP, packet.data, 28));
    assert_false(IpoibNeedsRewriteEx(0x0800, packet.data, packet.length));
    assert_false(IpoibNeedsRewriteEx(IPV6, packet.data, 40));
    for (unsigned type = 0; type < 256; type++) {
        packet.data[40] = (uint8_t)type;
        assert_int_equal(IpoibNeedsRewriteEx(IPV6, packet.data, 48), type >= 133 && type <= 137);
    }
}

static struct bytes other_options(uint64_t *seed)
{
    struct bytes options = {0};

    for (uint32_t count = random_below(seed, 3); count; count--) {
        struct bytes option = {.length = 8 + 8 * random_below(seed, 4)};

        for (size_t i = 0; i < option.length; i++)
            option.data[i] = (uint8_t)(3 + random_below(seed, 253));
        option.data[1] = (uint8_t)(option.length / 8);
        options = join(options, option);
    }
    return options;
}

/* What comes in from peer 1 is sent out again, where only a redirect can still name that peer. */
TEST(every_message_survives_the_round_trip_among_other_options)
{
    uint64_t seed = 3;

    for (unsigned i = 0; i < 2000; i++) {
        struct nd message = message_of((uint8_t)(ND_RS + i % 5), (uint8_t)random_below(&seed, 256));
        struct bytes out, before = other_options(&seed), after = other_options(&seed);
        uint8_t kind = message.options.data[0];
        IPOIB_ENDPOINT named = message.type == ND_REDIRECT ? peer(1) : own_endpoint();

        message.options = join(join(before, message.options), after);
        assert_int_equal(receive(message, &out), IBAT_OK);
        message.options = join(join(before, nd_link_option(kind, peer_mac(1))), after);
        assert_bytes(out, nd_packet(message));

        assert_int_equal(miniport_send(IPV6, out, &out), IBAT_OK);
        message.options = join(join(before, nd_link_option(kind, link_address(named))), after);
        assert_bytes(out, nd_packet(message));
    }
}

int run_nd(void)
{
    const struct CMUnitTest nd[] = {
        CASE(a_solicitation_grows_and_gets_a_new_checksum),
        CASE(the_drivers_solicitation_goes_to_the_solicited_node_group),
        CASE(each_message_claims_what_the_stack_would_believe),
        CASE(a_redirect_does_not_give_its_target_the_routers_lid),
        CASE(a_message_with_no_link_address_passes_unchanged),
        CASE(a_link_address_of_the_wrong_kind_is_left_out),
        CASE(a_damaged_header_is_refused),
        CASE(a_message_that_breaks_the_rfc_is_refused),
        CASE(the_room_needed_is_exact),
        CASE(of_icmpv6_only_neighbour_discovery_and_mld_need_rewriting),
        CASE(every_message_survives_the_round_trip_among_other_options),
    };

    return cmocka_run_group_tests(nd, NULL, NULL);
}
