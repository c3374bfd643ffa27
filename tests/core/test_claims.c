/* Who owns an address when ARP is lost, doubled, reordered or late. A and B are peers. */
#include "suite.h"

enum {
    A = 1,
    B,
    C
};

#define SHARED ip("192.0.2.50")

static bool replies(uint32_t n)
{
    return adapter_hear(ib0, n, SHARED, IBAT_CLAIM_REPLY) == IBAT_OK;
}

static void announces(uint32_t n)
{
    assert_int_equal(adapter_hear(ib0, n, SHARED, IBAT_CLAIM_UNASKED), IBAT_OK);
}

TEST(an_announcement_wins_at_once)
{
    uint64_t before = client_generation();
    IBAT_IP shared = SHARED;

    assert_true(replies(A));
    announces(B);
    announces(B);
    assert_int_equal(owner_of(shared), B);
    assert_true(changed_only(before, IBAT_CHANGE_NEIGHBOUR, &shared));
    assert_true(client_lookup(ib0, shared, 0, NULL).Found & IBAT_FOUND_CONTESTED);
    system_wait(60000);
    announces(B);
    assert_false(client_lookup(ib0, shared, 0, NULL).Found & IBAT_FOUND_CONTESTED);
}

TEST(late_copies_of_a_reply_never_undo_an_announcement)
{
    replies(A);
    announces(B);
    for (unsigned ms = 0; ms < 2000; ms += 50) {
        assert_false(replies(A));
        system_wait(50);
    }
    assert_int_equal(owner_of(SHARED), B);
    assert_int_equal(client_statistics().LateReplies, 40);
}

TEST(a_failover_whose_announcement_was_lost_takes_two_solicitations)
{
    replies(A);
    assert_false(replies(B));
    system_wait(0);
    assert_int_equal(rig.solicitations, 1);
    assert_ip(rig.solicited, SHARED);
    assert_ip(rig.solicited_from, ip(OWN_IP));
    system_wait(99);
    assert_false(replies(B));
    system_wait(100);
    assert_int_equal(rig.solicitations, 2);
    assert_false(replies(C));
    assert_true(replies(B));
    assert_int_equal(owner_of(SHARED), B);
}

TEST(an_owner_that_answers_keeps_the_address_and_the_link_stays_quiet)
{
    replies(A);
    for (unsigned ms = 0; ms < 10000; ms += 10) {
        assert_false(replies(B));
        assert_true(replies(A));
        system_wait(10);
    }
    assert_int_equal(owner_of(SHARED), A);
    assert_in_range(rig.solicitations, 2, 20);
}

TEST(a_reply_wins_once_the_owner_has_long_been_silent)
{
    replies(A);
    system_wait(9999);
    assert_false(replies(B));
    system_wait(1);
    assert_true(replies(C));
}

TEST(announcements_in_the_wrong_order_are_put_right)
{
    replies(A);
    announces(B);
    announces(A); /* sent before B's */
    system_wait(200);
    assert_int_equal(rig.solicitations, 2);
    assert_true(replies(B));
    assert_int_equal(owner_of(SHARED), B);
}

TEST(the_clock_may_wrap_at_any_moment_of_a_dispute)
{
    for (uint32_t before_wrap = 0; before_wrap < 400; before_wrap += 25) {
        for (unsigned half = 0; half < 2; half++) {
            suite_restart();
            host.now = (half << 31) - before_wrap;
            replies(A);
            system_wait(100);
            assert_false(replies(B));
            system_wait(50);
            assert_false(replies(B));
            system_wait(100);
            assert_int_equal(rig.solicitations, 2);
            assert_true(replies(B));
        }
    }
}

TEST(the_serial_shows_that_a_peer_was_heard_again)
{
    uint32_t serial;

    assert_int_equal(client_lookup(ib0, SHARED, 0, NULL).ClaimSerial, 0);
    replies(A);
    serial = client_lookup(ib0, SHARED, 0, NULL).ClaimSerial;
    replies(B);
    assert_int_equal(client_lookup(ib0, SHARED, 0, NULL).ClaimSerial, serial);
    replies(A);
    assert_int_not_equal(client_lookup(ib0, SHARED, 0, NULL).ClaimSerial, serial);
}

TEST(the_first_claim_is_a_change_if_a_client_had_the_mac_from_the_stack)
{
    uint64_t before = client_generation();
    IBAT_IP shared = SHARED;

    adapter_hear(ib0, A, peer_ip(A), IBAT_CLAIM_REPLY);
    assert_gid(client_lookup(ib0, shared, 0, peer_mac(A).data).Gid, peer(A).Gid);
    announces(B);
    assert_true(changed_only(before, IBAT_CHANGE_NEIGHBOUR, &shared));
}

TEST(claims_belong_to_one_interface)
{
    adapter_hear(adapter_add(1, 0x8001, 0, ""), A, SHARED, IBAT_CLAIM_UNASKED);
    assert_int_equal(client_lookup(ib0, SHARED, 0, peer_mac(A).data).Found,
                     IBAT_FOUND_INTERFACE | IBAT_FOUND_STALE);
}

TEST(a_roce_neighbour_is_given_and_its_end_is_a_change)
{
    struct adapter *roce = adapter_add_roce(2, IBAT_UNTAGGED);
    IBAT_IP cached = peer_ip(A), from_the_stack = peer_ip(B);
    uint64_t before = client_generation();

    core_provider.Claim(roce->registration, &cached, peer_mac(A).data, IBAT_CLAIM_UNASKED);
    assert_memory_equal(client_lookup(roce, cached, 0, NULL).ClaimMac, peer_mac(A).data, 6);
    core_provider.Claim(roce->registration, &cached, NULL, IBAT_CLAIM_UNASKED);
    assert_true(changed_only(before, IBAT_CHANGE_NEIGHBOUR, &cached));

    /* A client that asked just too early took the MAC from the IP stack. */
    assert_int_equal(client_lookup(roce, from_the_stack, 0, NULL).Found, IBAT_FOUND_INTERFACE);
    core_provider.Claim(roce->registration, &from_the_stack, peer_mac(B).data, IBAT_CLAIM_UNASKED);
    core_provider.Claim(roce->registration, &from_the_stack, NULL, IBAT_CLAIM_UNASKED);
    assert_true(changed_only(before + 1, IBAT_CHANGE_NEIGHBOUR, &from_the_stack));
}

TEST(lookups_close_together_share_a_solicitation)
{
    for (unsigned ms = 0; ms <= 100; ms += 10) {
        assert_true(client_lookup(ib0, SHARED, IBAT_LOOKUP_SOLICIT, NULL).Found &
                    IBAT_FOUND_SOLICITED);
        system_wait(10);
        assert_int_equal(rig.solicitations, ms < 100 ? 1 : 2);
    }
}

TEST(a_client_cannot_solicit_from_an_invented_source_or_for_a_group)
{
    struct adapter *other = adapter_add(2, 0xffff, RIG_HOOKED, "198.51.100.1");

    assert_int_equal(client_lookup(other, SHARED, IBAT_LOOKUP_SOLICIT, NULL).Found,
                     IBAT_FOUND_INTERFACE | IBAT_FOUND_STALE);
    client_lookup(ib0, ip("224.0.0.1"), IBAT_LOOKUP_SOLICIT, NULL);
    client_lookup(ib0, ip("2001:db8::2"), IBAT_LOOKUP_SOLICIT, NULL);
    system_wait(1000);
    assert_int_equal(rig.solicitations, 0);
}

TEST(the_listing_names_owner_and_rival)
{
    IBAT_NEIGHBOUR expected = {SHARED, peer(B).Gid,           peer(A).Gid, adapter_id(ib0),
                               500,    {2, 2, 0xc9, 0, 0, B}, peer(B).Lid};
    struct request *page;

    client_lookup(ib0, peer_ip(9), IBAT_LOOKUP_SOLICIT, NULL);
    replies(A);
    announces(B);
    system_wait(500);
    page = client_hex(IOCTL_IBAT_LIST_NEIGHBOURS, "02000000 00000000 0000000000000000", 8192);
    assert_bytes(bytes_of(page->reply, page->length),
                 join(hex("02000000 01000000 0000000000000000"), bytes_of(&expected, 64)));
}

int run_claims(void)
{
    const struct CMUnitTest claims[] = {
        CASE(an_announcement_wins_at_once),
        CASE(late_copies_of_a_reply_never_undo_an_announcement),
        CASE(a_failover_whose_announcement_was_lost_takes_two_solicitations),
        CASE(an_owner_that_answers_keeps_the_address_and_the_link_stays_quiet),
        CASE(a_reply_wins_once_the_owner_has_long_been_silent),
        CASE(announcements_in_the_wrong_order_are_put_right),
        CASE(the_clock_may_wrap_at_any_moment_of_a_dispute),
        CASE(the_serial_shows_that_a_peer_was_heard_again),
        CASE(the_first_claim_is_a_change_if_a_client_had_the_mac_from_the_stack),
        CASE(claims_belong_to_one_interface),
        CASE(a_roce_neighbour_is_given_and_its_end_is_a_change),
        CASE(lookups_close_together_share_a_solicitation),
        CASE(a_client_cannot_solicit_from_an_invented_source_or_for_a_group),
        CASE(the_listing_names_owner_and_rival),
    };

    return cmocka_run_group_tests(claims, NULL, NULL);
}
