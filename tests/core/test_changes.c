/* Waiting for changes, and the ways in which a pending request can end. */
#include "suite.h"

static void make_changes(unsigned count)
{
    while (count--) {
        ib0->state.SubnetEpoch++;
        adapter_report_state(ib0);
    }
}

static struct request *wait_now(struct handle *handle)
{
    return client_wait(handle, client_generation(), 1);
}

TEST(a_wait_pends_until_a_peer_moves)
{
    uint64_t before = client_generation();
    struct request *waits[] = {wait_now(rig.user), wait_now(rig.admin)};
    struct {
        IBAT_CHANGES header;
        IBAT_CHANGE change;
    } expected = {{1, 1, before + 1}, {IBAT_CHANGE_NEIGHBOUR, adapter_id(ib0), 1, {peer_ip(1)}}};

    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_UNASKED);
    system_wait(100000);
    assert_int_equal(host.open_requests, 2);

    adapter_hear(ib0, 2, peer_ip(1), IBAT_CLAIM_UNASKED);
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        assert_bytes(bytes_of(waits[i]->reply, waits[i]->length),
                     bytes_of(&expected, sizeof(expected)));
}

TEST(no_change_is_lost_between_waits_as_the_generation_wraps)
{
    uint64_t generation = client_generation();

    make_changes(7);
    assert_true(client_generation() < generation);
    for (unsigned left = 7; left;) {
        IBAT_CHANGES header = REPLY(client_wait(rig.user, generation, 2), IBAT_CHANGES);

        assert_int_equal(header.Count, left < 2 ? left : 2);
        left -= header.Count;
        generation = header.Generation;
    }
    assert_false(client_wait(rig.user, generation, 2)->done);
}

TEST(a_client_that_missed_too_much_is_told_everything_changed)
{
    uint64_t before = client_generation();

    make_changes(IBAT_REMEMBERED_CHANGES);
    assert_int_equal(REPLY(client_wait(rig.user, before, 1024), IBAT_CHANGES).Count, 1024);
    make_changes(1);
    assert_true(changed_only(before, IBAT_CHANGE_EVERYTHING, NULL));
    assert_int_equal(REPLY(client_wait(rig.user, before, 1), IBAT_CHANGES).Generation,
                     client_generation());
}

TEST(so_is_a_client_of_another_run)
{
    assert_true(changed_only(client_generation() + 1, IBAT_CHANGE_EVERYTHING, NULL));
    assert_true(changed_only(client_generation() - 100, IBAT_CHANGE_EVERYTHING, NULL));
}

TEST(a_request_can_be_cancelled_before_while_and_after_it_pends)
{
    IBAT_WAIT wait = {IBAT_DEVICE_VERSION, 0, client_generation()};
    struct request *early = request_create(rig.user, IOCTL_IBAT_WAIT_CHANGE, &wait, 16, 48);
    struct request *pending = wait_now(rig.user), *late = wait_now(rig.user);

    request_cancel(early);
    assert_int_equal(request_start(early)->status, CORE_CANCELLED);
    request_free(early);
    request_cancel(pending);
    assert_int_equal(pending->status, CORE_CANCELLED);
    make_changes(1);
    request_cancel(late);
    assert_int_equal(late->status, CORE_OK);
    assert_int_equal(client_statistics().PendingRequests, 0);
}

TEST(a_cancellation_that_races_with_a_change_or_a_close_completes_once)
{
    struct handle *closing = client_open(3);
    struct request *waits[] = {wait_now(closing), wait_now(rig.user), wait_now(rig.user)};
    struct pending *routines[] = {request_take_cancel_routine(waits[0]),
                                  request_take_cancel_routine(waits[1])};

    core_close(closing);
    make_changes(1);
    assert_int_equal(waits[2]->status, CORE_OK);
    for (size_t i = 0; i < COUNT_OF(routines); i++) {
        assert_false(waits[i]->done);
        core_cancel(routines[i]);
        assert_int_equal(waits[i]->status, CORE_CANCELLED);
    }
}

TEST(cleanup_ends_the_requests_of_one_handle_and_admits_no_more)
{
    struct handle *sibling = client_open(1);
    struct request *ended = wait_now(sibling), *kept = wait_now(rig.user);

    core_cleanup(sibling);
    core_cleanup(sibling);
    assert_int_equal(ended->status, CORE_CANCELLED);
    assert_int_equal(wait_now(sibling)->status, CORE_CANCELLED);
    core_close(sibling);
    assert_false(kept->done);
}

TEST(an_endpoints_end_is_a_change_once_a_client_has_seen_it)
{
    IBAT_GID unseen = peer(1).Gid, seen = peer(2).Gid;
    uint64_t before = client_generation();

    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    adapter_hear(ib0, 2, peer_ip(2), IBAT_CLAIM_REPLY);
    owner_of(peer_ip(2));
    core_provider.RemoveEndpoint(ib0->registration, &unseen);
    core_provider.RemoveEndpoint(ib0->registration, &seen);
    assert_true(changed_only(before, IBAT_CHANGE_ENDPOINT, &seen));
    assert_int_equal(owner_of(peer_ip(2)), 0);
}

TEST(so_is_giving_its_mac_to_another_gid)
{
    IBAT_GID old = peer(1).Gid, successor = peer(2).Gid;
    uint64_t before = client_generation();

    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    owner_of(peer_ip(1));
    core_provider.SetEndpoint(ib0->registration, peer_mac(1).data, &successor, 0);
    assert_true(changed_only(before, IBAT_CHANGE_ENDPOINT, &old));
    assert_gid(client_lookup(ib0, peer_ip(1), 0, NULL).ClaimGid, successor);
}

int run_changes(void)
{
    const struct CMUnitTest changes[] = {
        CASE(a_wait_pends_until_a_peer_moves),
        CASE(no_change_is_lost_between_waits_as_the_generation_wraps),
        CASE(a_client_that_missed_too_much_is_told_everything_changed),
        CASE(so_is_a_client_of_another_run),
        CASE(a_request_can_be_cancelled_before_while_and_after_it_pends),
        CASE(a_cancellation_that_races_with_a_change_or_a_close_completes_once),
        CASE(cleanup_ends_the_requests_of_one_handle_and_admits_no_more),
        CASE(an_endpoints_end_is_a_change_once_a_client_has_seen_it),
        CASE(so_is_giving_its_mac_to_another_gid),
    };

    return cmocka_run_group_tests(changes, NULL, NULL);
}
