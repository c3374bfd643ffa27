/* Which multicast groups the miniport is told to be in. */
#include "suite.h"

#define V4 "ff12:401b:ffff::"
#define V6 "ff12:601b:ffff::"
#define SITE_GROUP "ff050000000000000000000000010003"
#define LINK_GROUP "ff020000000000000000000000010003"

static bool is_member(const char *mgid)
{
    IBAT_GID wanted = gid(mgid);
    bool found = false;

    for (size_t i = 0; i < miniport.group_count; i++)
        found |= gid_equal(&miniport.groups[i], &wanted);
    return found;
}

static void set_list(const char *macs)
{
    struct bytes list = hex(macs);

    assert_int_equal(IpoibSetMulticastList(miniport.adapter, list.data, (UINT32)list.length / 6),
                     IBAT_OK);
}

static void report(uint16_t ethertype, const char *message)
{
    struct bytes out, packet = (ethertype == IPV4 ? igmp_packet : mld_packet)(hex(message));

    assert_true(
        IpoibNeedsRewriteEx(ethertype, packet.data, packet.length < 64 ? packet.length : 64));
    miniport.holds_own_lock = true;
    assert_int_equal(miniport_send(ethertype, packet, &out), IBAT_OK);
    miniport.holds_own_lock = false;
    assert_bytes(out, packet);
    miniport_work();
}

TEST(the_list_alone_gives_the_groups_that_a_mac_names_in_full)
{
    assert_true(is_member(V4 "1") && is_member(V6 "1"));
    set_list("3333ff0014a5 01005e0000fb 333300000002 01005e010203 333300010003 0180c200000e");
    assert_true(is_member(V6 "1:ff00:14a5") && is_member(V4 "fb") && is_member(V6 "2"));
    assert_int_equal(miniport.group_count, 5);
    set_list("01005e000001 3333ff0014a5");
    set_list("3333ff0014a5");
    assert_true(is_member(V4 "1") && is_member(V6 "1:ff00:14a5"));
    assert_int_equal(miniport.group_count, 3);
    assert_int_equal(miniport.joins, 5);
}

TEST(every_version_of_igmp_and_mld_joins_and_leaves)
{
    static const struct {
        uint16_t ethertype;
        const char *join, *leave, *mgid;
    } cases[] = {{IPV4, "12000000 ef810203", "17000000 ef810203", V4 "f81:203"},
                 {IPV4, "16000000 effffffa", "17000000 effffffa", V4 "fff:fffa"},
                 {IPV4, "22000000 00000002 06010001 e8000001 c0000202 00000000 04000000 ef810203",
                  "22000000 00000001 03000000 ef810203", V4 "f81:203"},
                 {IPV4, "22000000 00000001 05000001 e8000001 c0000202",
                  "22000000 00000001 01000000 e8000001", V4 "800:1"},
                 {IPV6, "83000000 00000000" SITE_GROUP, "84000000 00000000" SITE_GROUP, V6 "1:3"},
                 {IPV6, "8f000000 00000001 02000000" SITE_GROUP,
                  "8f000000 00000001 03000000" SITE_GROUP, V6 "1:3"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        report(cases[i].ethertype, cases[i].join);
        assert_true(is_member(cases[i].mgid));
        assert_int_equal(miniport.group_count, 3);
        report(cases[i].ethertype, cases[i].leave);
        assert_int_equal(miniport.group_count, 2);
    }
}

TEST(a_group_is_left_with_its_mac_though_the_stack_never_says_so)
{
    report(IPV4, "16000000 ef010203");
    set_list("01005e7ffffa");
    set_list("01005e7ffffa 01005e010203");
    report(IPV4, "16000000 ef810203");
    report(IPV4, "16000000 effffffa");
    assert_int_equal(miniport.group_count, 5);
    set_list("01005e7ffffa");
    assert_true(is_member(V4 "fff:fffa"));
    assert_int_equal(miniport.group_count, 3);
}

TEST(two_groups_with_one_mgid_hold_it_until_both_are_left)
{
    report(IPV6, "8f000000 00000002 04000000" SITE_GROUP "04000000" LINK_GROUP);
    report(IPV6, "84000000 00000000" SITE_GROUP);
    assert_true(is_member(V6 "1:3"));
    report(IPV6, "84000000 00000000" LINK_GROUP);
    assert_false(is_member(V6 "1:3"));
}

TEST(the_report_of_another_host_or_of_no_group_joins_nothing)
{
    assert_int_equal(miniport_receive(1, IPV4, igmp_packet(hex("16000000 ef010203")), NULL),
                     IBAT_OK);
    report(IPV4, "16000000 c0000202");
    report(IPV6, "83000000 00000000 00000000000000000000ffffef010203");
    report(IPV4, "22000000 0000ffff 04000000 ef0102");
    assert_int_equal(miniport.group_count, 2);
}

TEST(groups_are_joined_again_for_a_new_manager_link_or_scope)
{
    IBAT_GROUP wider = miniport_broadcast;

    report(IPV4, "16000000 ef810203");
    IpoibPortManagerChanged(miniport.port);
    miniport_work();
    assert_int_equal(miniport.joins, 6);
    IpoibLinkDown(miniport.adapter);
    assert_int_equal(miniport.group_count, 0);
    IpoibLinkUp(miniport.adapter, OWN_QPN, 0, &miniport_broadcast);
    assert_true(is_member(V4 "f81:203"));
    wider.Scope = 5;
    IpoibLinkUp(miniport.adapter, OWN_QPN, 0, &wider);
    assert_true(is_member("ff15:401b:ffff::f81:203"));
    assert_int_equal(miniport.group_count, 3);
}

TEST(the_list_is_bounded_and_may_lack_memory)
{
    static uint8_t macs[IPOIB_MAX_GROUPS + 1][IBAT_MAC_LEN];

    for (size_t i = 0; i < COUNT_OF(macs); i++)
        memcpy(macs[i], (uint8_t[]){0x33, 0x33, 0xff, 0, (uint8_t)(i >> 8), (uint8_t)i}, 6);
    assert_int_equal(IpoibSetMulticastList(miniport.adapter, *macs, COUNT_OF(macs)),
                     IBAT_OVER_LIMIT);
    kernel_fail(1);
    assert_int_equal(IpoibSetMulticastList(miniport.adapter, *macs, 2), IBAT_NO_MEMORY);
    assert_int_equal(IpoibSetMulticastList(miniport.adapter, *macs, IPOIB_MAX_GROUPS), IBAT_OK);
    assert_int_equal(miniport.group_count, IPOIB_MAX_GROUPS + 2);
    set_list("");
    assert_int_equal(miniport.group_count, 2);
    assert_in_range(kernel_most_freed_in_one_hold(), 1, 2);
}

int run_groups(void)
{
    const struct CMUnitTest groups[] = {
        CASE_FULL(the_list_alone_gives_the_groups_that_a_mac_names_in_full),
        CASE_FULL(every_version_of_igmp_and_mld_joins_and_leaves),
        CASE_FULL(a_group_is_left_with_its_mac_though_the_stack_never_says_so),
        CASE_FULL(two_groups_with_one_mgid_hold_it_until_both_are_left),
        CASE_FULL(the_report_of_another_host_or_of_no_group_joins_nothing),
        CASE_FULL(groups_are_joined_again_for_a_new_manager_link_or_scope),
        CASE_FULL(the_list_is_bounded_and_may_lack_memory),
    };

    return cmocka_run_group_tests(groups, NULL, NULL);
}
