/* ARP in both directions, and what it teaches. */
#include "suite.h"

static void receive_ok(struct bytes packet, struct bytes *out)
{
    assert_int_equal(miniport_receive(peer(1).Lid, ARP, packet, out), IBAT_OK);
}

static struct bytes no_link_address(void)
{
    return (struct bytes){.length = 20};
}

TEST(a_request_goes_out_in_ipoib_form)
{
    struct bytes request = hex("0001 0800 06 04 0001 0202c9123456 c0000201 000000000000 c0000202");
    struct bytes expected =
        hex("0020 0800 14 04 0001 00000048 fe80000000000000 0002c90300123456 c0000201"
            "0000000000000000000000000000000000000000 c0000202");
    struct bytes out;

    assert_int_equal(miniport_send(ARP, request, &out), IBAT_OK);
    assert_bytes(out, expected);
    request.length = 46; /* padded to the smallest Ethernet frame */
    assert_int_equal(miniport_send(ARP, request, &out), IBAT_OK);
    assert_bytes(out, expected);
    assert_calls("");
}

TEST(a_reply_comes_in_as_ethernet_and_teaches_its_sender)
{
    struct bytes out;

    receive_ok(arp_from(1, ARP_REPLY, ip("192.0.2.2")), &out);
    assert_bytes(out, hex("0001 0800 06 04 0002 0202c9000001 c0000202 0202c9123456 c0000201"));
    assert_calls("SetEndpoint Claim Deliver");
    assert_gid(recorder.gid, gid("fe80::2:c903:0:1"));
    assert_int_equal(recorder.lid, swap16(101));
    assert_ip(recorder.claimed, ip("192.0.2.2"));
    assert_bytes(recorder.mac, peer_mac(1));
    assert_int_equal(recorder.how, IBAT_CLAIM_REPLY);

    receive_ok(arp_from(1, ARP_REPLY, ip("192.0.2.2")), NULL);
    assert_calls("SetEndpoint Claim Deliver");
}

TEST(a_reply_goes_out_only_to_a_known_peer)
{
    struct bytes reply = arp_packet(ARP_REPLY, hex(OWN_MAC), ip(OWN_IP), peer_mac(1), peer_ip(1));
    struct bytes out;

    assert_int_equal(miniport_send(ARP, reply, &out), IBAT_NOT_FOUND);
    receive_ok(arp_from(1, ARP_REQUEST, peer_ip(1)), NULL);
    assert_int_equal(recorder.how, IBAT_CLAIM_UNASKED);
    assert_int_equal(miniport_send(ARP, reply, &out), IBAT_OK);
    assert_bytes(out, arp_packet(ARP_REPLY, link_address(own_endpoint()), ip(OWN_IP),
                                 link_address(peer(1)), peer_ip(1)));
}

TEST(an_announcement_is_unasked_in_either_operation)
{
    const struct {
        struct bytes ipoib, ethernet;
    } targets[] = {{no_link_address(), hex(NO_MAC)},
                   {link_address(peer(1)), peer_mac(1)},
                   {link_address(peer(2)), hex(NO_MAC)},
                   {hex("00ffffff ff12401bffff0000 00000000ffffffff"), hex("ffffffffffff")}};
    struct bytes out;

    for (size_t i = 0; i < 2 * COUNT_OF(targets); i++) {
        uint8_t operation = i % 2 ? ARP_REPLY : ARP_REQUEST;

        recorder.how = IBAT_CLAIM_REPLY;
        receive_ok(arp_packet(operation, link_address(peer(1)), peer_ip(1), targets[i / 2].ipoib,
                              peer_ip(1)),
                   &out);
        assert_int_equal(recorder.how, IBAT_CLAIM_UNASKED);
        assert_bytes(out, arp_packet(operation, peer_mac(1), peer_ip(1), targets[i / 2].ethernet,
                                     peer_ip(1)));
    }
}

TEST(a_probe_claims_nothing)
{
    receive_ok(arp_from(1, ARP_REQUEST, ip("0.0.0.0")), NULL);
    assert_calls("SetEndpoint Deliver");
}

TEST(only_a_late_reply_is_kept_from_the_stack)
{
    struct bytes reply = arp_from(1, ARP_REPLY, peer_ip(1));

    recorder_refuse("Claim", IBAT_DROPPED);
    assert_int_equal(miniport_receive(1, ARP, reply, NULL), IBAT_DROPPED);
    recorder_refuse("Claim", IBAT_NO_MEMORY);
    receive_ok(reply, NULL);
}

TEST(an_owner_that_the_driver_cannot_take_ends_the_old_claim)
{
    recorder_refuse("SetEndpoint", IBAT_NO_MEMORY);
    receive_ok(arp_from(1, ARP_REQUEST, peer_ip(1)), NULL);
    assert_calls("SetEndpoint Claim Deliver");
    assert_int_equal(recorder.mac.length, 0);
}

TEST(the_ports_own_broadcast_is_dropped)
{
    struct bytes echo = arp_packet(ARP_REQUEST, link_address(own_endpoint()), ip(OWN_IP),
                                   no_link_address(), peer_ip(1));

    assert_int_equal(miniport_receive(swap16(OWN_LID), ARP, echo, NULL), IBAT_DROPPED);
    assert_calls("");
}

TEST(malformed_arp_teaches_nothing)
{
    static const struct {
        size_t offset;
        const char *bytes;
    } damage[] = {{1, "01"},        {0, "01"},
                  {2, "86dd"},      {4, "06"},
                  {5, "10"},        {7, "00"},
                  {7, "03"},        {6, "01"},
                  {9, "ffffff"},    {12, "ff12"},
                  {28, "e0000001"}, {28, "ffffffff"},
                  {28, "7f000001"}, {12, "0000000000000000 0000000000000000"}};
    const struct bytes good = arp_from(1, ARP_REPLY, peer_ip(1));
    const struct bytes request =
        arp_packet(ARP_REQUEST, hex(OWN_MAC), ip(OWN_IP), hex(NO_MAC), peer_ip(1));

    for (size_t i = 0; i < COUNT_OF(damage); i++) {
        struct bytes packet = good, patch = hex(damage[i].bytes);

        memcpy(packet.data + damage[i].offset, patch.data, patch.length);
        assert_int_equal(miniport_receive(1, ARP, packet, NULL), IBAT_INVALID);
    }
    for (size_t length = 0; length < good.length; length++)
        assert_int_equal(miniport_receive(1, ARP, bytes_of(good.data, length), NULL), IBAT_INVALID);
    assert_int_equal(miniport_send(ARP, bytes_of(request.data, 27), NULL), IBAT_INVALID);
    assert_int_equal(miniport_send(ARP, good, NULL), IBAT_INVALID);
    assert_int_equal(miniport_receive(1, 0x0800, good, NULL), IBAT_INVALID);
    assert_calls("");
}

TEST(a_short_buffer_is_refused_before_anything_is_learnt)
{
    struct bytes in = arp_from(1, ARP_REPLY, peer_ip(1)), out = {.length = 27};

    assert_int_equal(
        IpoibRewriteReceive(miniport.adapter, 1, ARP, in.data, in.length, out.data, &out.length),
        IBAT_TOO_SMALL);
    in = arp_packet(ARP_REQUEST, hex(OWN_MAC), ip(OWN_IP), hex(NO_MAC), peer_ip(1));
    out.length = 55;
    assert_int_equal(
        IpoibRewriteSend(miniport.adapter, ARP, in.data, in.length, out.data, &out.length),
        IBAT_TOO_SMALL);
    assert_calls("");
}

TEST(a_solicitation_is_a_broadcast_request)
{
    IBAT_IP source = ip(OWN_IP), target = ip("192.0.2.2");

    recorder.callbacks.Solicit(recorder.context, &source, &target);
    assert_int_equal(miniport.sent_ethertype, ARP);
    assert_gid(miniport.sent_to.Gid, gid("ff12:401b:ffff::ffff:ffff"));
    assert_int_equal(miniport.sent_to.Qpn, 0xffffff);
    assert_bytes(miniport.sent, arp_packet(ARP_REQUEST, link_address(own_endpoint()), source,
                                           no_link_address(), target));
    IpoibLinkDown(miniport.adapter);
    recorder.callbacks.Solicit(recorder.context, &source, &target);
    assert_int_equal(miniport.sends, 1);
}

/* The IP stack answers a request with the MAC that it was shown. */
TEST(any_link_address_survives_the_round_trip)
{
    uint64_t seed = 1;

    for (unsigned i = 0; i < 2000; i++) {
        IPOIB_ENDPOINT sender = {.Qpn = random_below(&seed, 0xffffff),
                                 .Flags = (uint8_t)random_below(&seed, 256)};
        struct bytes out;

        for (size_t at = 0; at < 16; at++)
            sender.Gid.raw[at] = (uint8_t)random_below(&seed, at ? 256 : 255);
        receive_ok(arp_packet(ARP_REQUEST, link_address(sender), peer_ip(i), no_link_address(),
                              ip(OWN_IP)),
                   &out);
        out =
            arp_packet(ARP_REPLY, hex(OWN_MAC), ip(OWN_IP), bytes_of(out.data + 8, 6), peer_ip(i));
        assert_int_equal(miniport_send(ARP, out, &out), IBAT_OK);
        assert_bytes(bytes_of(out.data + 32, 20), link_address(sender));
    }
}

int run_arp(void)
{
    const struct CMUnitTest arp[] = {
        CASE(a_request_goes_out_in_ipoib_form),
        CASE(a_reply_comes_in_as_ethernet_and_teaches_its_sender),
        CASE(a_reply_goes_out_only_to_a_known_peer),
        CASE(an_announcement_is_unasked_in_either_operation),
        CASE(a_probe_claims_nothing),
        CASE(only_a_late_reply_is_kept_from_the_stack),
        CASE(an_owner_that_the_driver_cannot_take_ends_the_old_claim),
        CASE(the_ports_own_broadcast_is_dropped),
        CASE(malformed_arp_teaches_nothing),
        CASE(a_short_buffer_is_refused_before_anything_is_learnt),
        CASE(a_solicitation_is_a_broadcast_request),
        CASE(any_link_address_survives_the_round_trip),
    };

    return cmocka_run_group_tests(arp, NULL, NULL);
}
