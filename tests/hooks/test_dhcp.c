/* DHCP, by RFC 4390. */
#include "suite.h"

#define DISCOVER "35 01 01"
#define OFFER "35 01 02"
#define CHOSEN_ID "3d 04 00 616263"

static struct bytes sent(struct dhcp message)
{
    struct bytes packet = dhcp_packet(message);

    assert_true(IpoibNeedsRewriteEx(IPV4, packet.data, 64));
    assert_int_equal(miniport_send(IPV4, packet, &packet), IBAT_OK);
    return packet;
}

static struct bytes received(struct dhcp message)
{
    struct bytes packet;

    assert_int_equal(miniport_receive(1, IPV4, dhcp_packet(message), &packet), IBAT_OK);
    return packet;
}

TEST(a_request_has_no_hardware_address_and_its_reply_has_what_the_stack_sent)
{
    static const struct {
        const char *stack, *wire, *reply, *reply_for_stack;
    } options[] = {{DISCOVER DHCP_MAC_ID "0c0161 ff", DISCOVER DHCP_OFED_ID "0c0161 ff",
                    OFFER DHCP_OFED_ID "ff", OFFER DHCP_MAC_ID "ff 00000000000000000000000000"},
                   {DISCOVER DHCP_MAC_ID "ff", DISCOVER DHCP_OFED_ID "ff", OFFER "ff", OFFER "ff"},
                   {"00" DISCOVER "ff 00", "00" DISCOVER DHCP_OFED_ID "ff 00",
                    OFFER DHCP_OFED_ID "ff",
                    OFFER "ff 00000000000000000000000000000000000000000000"},
                   {DISCOVER CHOSEN_ID "ff", DISCOVER CHOSEN_ID "ff", OFFER CHOSEN_ID "ff",
                    OFFER CHOSEN_ID "ff"}};

    for (uint32_t i = 0; i < COUNT_OF(options); i++)
        assert_bytes(sent((struct dhcp){false, i == 1, DHCP_ETHERNET, NULL, options[i].stack, i}),
                     dhcp_packet((struct dhcp){false, true, DHCP_IPOIB, NULL, options[i].wire, i}));
    for (uint32_t i = 0; i < COUNT_OF(options); i++)
        assert_bytes(received((struct dhcp){true, true, DHCP_IPOIB, NULL, options[i].reply, i}),
                     dhcp_packet((struct dhcp){true, i == 1, DHCP_ETHERNET, NULL,
                                               options[i].reply_for_stack, i}));
}

TEST(a_renewal_asks_for_no_broadcast)
{
    assert_bytes(
        sent((struct dhcp){false, true, DHCP_ETHERNET, OWN_IP, "ff", 1}),
        dhcp_packet((struct dhcp){false, false, DHCP_IPOIB, OWN_IP, DHCP_OFED_ID "ff", 1}));
}

TEST(the_messages_of_other_hosts_pass_as_they_are)
{
    static const struct dhcp others[] = {
        {true, true, DHCP_IPOIB, NULL, OFFER "ff", 2},
        {true, true, DHCP_IPOIB, NULL, "3d 14 ff 000000 0000 02 0000 02c9 00 0002c90300000001 ff",
         1},
        {false, true, DHCP_IPOIB, NULL, DISCOVER CHOSEN_ID "ff", 1},
        {false, true, "01 06 020000000009", NULL, DISCOVER "ff", 3}};

    sent((struct dhcp){false, false, DHCP_ETHERNET, NULL, DISCOVER "ff", 1});
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_bytes(received(others[i]), dhcp_packet(others[i]));
        assert_bytes(sent(others[i]), dhcp_packet(others[i]));
    }
}

TEST(a_damaged_message_gets_no_good_checksum)
{
    struct dhcp request = {false, false, DHCP_ETHERNET, NULL, DISCOVER "ff", 1};
    struct bytes reply = dhcp_packet((struct dhcp){true, true, DHCP_IPOIB, NULL, OFFER "ff", 1});

    sent(request);
    reply.data[44]++;
    assert_int_equal(miniport_receive(1, IPV4, reply, NULL), IBAT_INVALID);
    reply.data[26] = reply.data[27] = 0; /* UDP's is optional */
    assert_int_equal(miniport_receive(1, IPV4, reply, NULL), IBAT_OK);
    reply.length--;
    assert_int_equal(miniport_receive(1, IPV4, reply, NULL), IBAT_INVALID);
    request.options = DISCOVER "3d 09 01";
    assert_int_equal(miniport_send(IPV4, dhcp_packet(request), NULL), IBAT_INVALID);
}

TEST(a_later_fragment_is_not_taken_for_dhcp)
{
    struct bytes packet = dhcp_packet((struct dhcp){false, false, DHCP_ETHERNET, NULL, "ff", 1});

    assert_true(IpoibNeedsRewriteEx(IPV4, packet.data, packet.length));
    packet.data[7] = 1; /* the fragment offset, so that the first bytes are no ports */
    assert_false(IpoibNeedsRewriteEx(IPV4, packet.data, packet.length));
}

int run_dhcp(void)
{
    const struct CMUnitTest dhcp[] = {
        CASE(a_request_has_no_hardware_address_and_its_reply_has_what_the_stack_sent),
        CASE(a_renewal_asks_for_no_broadcast),
        CASE(the_messages_of_other_hosts_pass_as_they_are),
        CASE(a_damaged_message_gets_no_good_checksum),
        CASE(a_later_fragment_is_not_taken_for_dhcp),
    };

    return cmocka_run_group_tests(dhcp, NULL, NULL);
}
