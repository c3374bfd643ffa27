/* Once a process has been told of a change, it never gives the old answer. The age limit is an hour
 * here, so nothing comes right by ageing. */
#include "imports.h"

static struct peer warm_peer(const char *keys)
{
    struct peer peer = peer_new(&link_a1, keys);

    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    return peer;
}

static void fail_over(struct peer *peer, const char *keys)
{
    peer_move(peer, keys);
    await_change(IBAT_CHANGE_NEIGHBOUR, peer->ip);
}

static void change_local(const char *line)
{
    lab_do("lab set 'local %s'", line);
    await_driver();
}

SCENARIO(a_peer_that_fails_over_and_back_is_followed)
{
    struct peer peer = warm_peer("");
    struct peer first = peer;

    fail_over(&peer, "");
    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    peer.moves = -1U;
    fail_over(&peer, "");
    assert_resolves(resolve(A1, peer.ip), A1_GID, first.gid);
}

SCENARIO(an_ipv6_peer_that_fails_over_is_followed)
{
    struct peer peer;

    need_ipv6();
    peer = peer_new(&link_a1, "");
    assert_resolves(resolve(A1_V6, peer.ip6), A1_GID, peer.gid);
    peer_move(&peer, "");
    await_change(IBAT_CHANGE_NEIGHBOUR, peer.ip6);
    assert_resolves(resolve(A1_V6, peer.ip6), A1_GID, peer.gid);
}

static void assert_path_to_local(const char *to_gid, UINT16 lid)
{
    IBAT_RESULT result = resolve_with("198.19.16.11", SPARE, .Flags = IBAT_WANT_PATH);

    assert_resolves(result, "fe80::2:c903:0:502", to_gid);
    assert_int_equal(ntohs(result.Path.Record.DestinationLid), lid);
}

SCENARIO(a_local_address_that_moves_takes_its_new_port_and_lid)
{
    local_add(SPARE_IB "lid=111");
    local_add("other guid=0002c90300000502 lid=121 ip=198.19.16.11/24");
    /* With no SA, nothing shows that the two ports are on one fabric. */
    assert_resolves(resolve("198.19.16.11", SPARE), "fe80::2:c903:0:502", SPARE_GID);
    assert_fails(resolve_with("198.19.16.11", SPARE, .Flags = IBAT_WANT_PATH), IBAT_E_NO_PATH,
                 IBAT_REASON_NO_PATH);
    change_local("spare guid=0002c90300000501 lid=111");
    change_local("other guid=0002c90300000502 lid=121 ip=198.19.16.11/24," SPARE "/24");
    assert_path_to_local("fe80::2:c903:0:502", 121);
}

SCENARIO(a_link_flap_shows_and_forgets_who_was_there)
{
    struct peer peer;

    local_add(SPARE_IB);
    peer = peer_new(&link_spare_ib, "");
    assert_resolves(resolve(SPARE, peer.ip), SPARE_GID, peer.gid);
    lab_do("lab down spare");
    await_driver();
    assert_fails(resolve(SPARE, peer.ip), IBAT_E_PORT_DOWN, IBAT_REASON_PORT_DOWN);
    peer_move(&peer, "announce=no");
    lab_do("lab up spare");
    await_driver();
    assert_resolves(resolve(SPARE, peer.ip), SPARE_GID, peer.gid);
}

SCENARIO(a_port_s_new_gid_and_its_halt_both_show)
{
    struct peer peer;

    local_add(SPARE_IB);
    peer = peer_new(&link_spare_ib, "prefix=fe80::");
    assert_resolves(resolve(SPARE, peer.ip), SPARE_GID, peer.gid);
    change_local(SPARE_IB "prefix=fec0:0:0:c::");
    assert_resolves(resolve(SPARE, peer.ip), "fec0:0:0:c:2:c903:0:501", peer.gid);
    lab_restore();
    await_driver();
    assert_status(resolve(SPARE, peer.ip).Status, IBAT_E_NOT_RDMA);
}

SCENARIO(a_lookup_that_is_waiting_ends_when_its_port_goes_down)
{
    struct peer nobody = peer_absent(&link_spare_ib);
    struct call *call;

    local_add(SPARE_IB);
    call = call_start(SPARE, nobody.ip, OPTIONS(.TimeoutMs = INFINITE));
    AWAIT(times_asked(nobody.ip));
    lab_do("lab down spare");
    assert_fails(call_finish(call), IBAT_E_PORT_DOWN, IBAT_REASON_PORT_DOWN);
}

SCENARIO(a_client_that_slept_through_more_changes_than_are_remembered_is_right)
{
    enum {
        CROWD = 200,
        ROUNDS = IBAT_REMEMBERED_CHANGES / CROWD + 2
    };
    struct peer peer = warm_peer("");
    UINT64 generation = driver_generation();

    /* The shell's parent is this process. Two rounds come first, to use up its pending wait. */
    lab_do(
        "crowd() { lab set \"peer a2 guid=0002c90300$((90 + $1))0001 ip=198.18.2.1 count=%d\"; }\n"
        "trap 'kill -CONT $PPID' EXIT; kill -STOP $PPID; set -e\n"
        "crowd 0; crowd 0; crowd 1; lab set 'peer a1 guid=0002c90300000601 ip=%s'\n"
        "for round in $(seq 2 %d); do crowd $round; done",
        CROWD, peer.ip, ROUNDS);
    assert_true(driver_generation() - generation > IBAT_REMEMBERED_CHANGES + CROWD);
    await_change(IBAT_CHANGE_EVERYTHING, NULL);
    recount_changes();
    assert_resolves(resolve(A1, peer.ip), A1_GID, "fe80::2:c903:0:601");
}

SCENARIO(doubled_replies_are_no_change)
{
    UINT64 generation = driver_generation();
    struct peer peer = warm_peer("copies=3");

    warm_peer(""); /* whose reply comes after the copies */
    assert_int_equal(driver_generation(), generation);
    fail_over(&peer, "copies=3");
    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
}

/* Moves a peer while its old port's reply is on the way, and has the new port heard first. */
static void overtake_a_reply(const char *move_keys, UINT32 flags)
{
    struct peer peer = peer_new(&link_a1, "delay=300");
    struct peer as_slow = peer_new(&link_a1, "delay=300");
    struct call *later_reply;

    call_start(A1, peer.ip, OPTIONS(.Tries = 1));
    AWAIT(times_asked(peer.ip));
    later_reply = call_start(A1, as_slow.ip, NULL);
    peer_move(&peer, move_keys);
    await_driver();
    assert_resolves(resolve_with(A1, peer.ip, .Flags = flags, .Tries = 200), A1_GID, peer.gid);
    assert_status(call_finish(later_reply).Status, S_OK);
    await_driver();
    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
}

SCENARIO(a_reply_overtaken_by_an_announcement_does_not_replace_it)
{
    overtake_a_reply("", 0);
}

SCENARIO(replies_that_arrive_in_reverse_order_leave_the_newer)
{
    overtake_a_reply("announce=no", IBAT_REFRESH);
}

SCENARIO(the_stack_s_old_mac_is_not_used_once_the_hooks_have_heard_a_new_one)
{
    struct peer peer = warm_peer("");
    struct peer old = peer;

    fail_over(&peer, "loss=100");
    stack_set_neighbour(&old, old.mac, "reachable");
    for (int returned_then_cached = 0; returned_then_cached < 2; returned_then_cached++)
        assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
}

static _Atomic enum {
    GATE_OPEN,
    GATE_SHUT,
    GATE_REACHED
} gate;

/* Keeps the driver's answer to a lookup from the DLL while the gate is shut. */
static BOOL WINAPI stall_lookup(HANDLE device, DWORD code, void *input, DWORD input_size,
                                void *output, DWORD room, DWORD *size, OVERLAPPED *overlapped)
{
    BOOL done;

    if (code != IOCTL_IBAT_LOOKUP && code != IOCTL_IBAT_RESOLVE)
        return DeviceIoControl(device, code, input, input_size, output, room, size, overlapped);
    done = ioctl_and_wait(device, code, input, input_size, output, room, size, overlapped);
    if (gate == GATE_SHUT)
        gate = GATE_REACHED;
    while (gate == GATE_REACHED)
        Sleep(1);
    return done;
}

static void CALLBACK count_neighbour_changes(void *context, const IBAT_CHANGE *change)
{
    *(_Atomic int *)context += change->Kind == IBAT_CHANGE_NEIGHBOUR;
}

SCENARIO(an_answer_read_before_a_change_and_stored_after_it_is_not_kept)
{
    static _Atomic int changes;
    struct peer peer = warm_peer("");
    struct library other = library_load();
    IBAT_TICKET ticket;
    struct call *call;

    assert_true(library_replace(&other, "DeviceIoControl", (any_function)stall_lookup));
    assert_status(other.subscribe(count_neighbour_changes, &changes, &ticket), S_OK);
    gate = GATE_SHUT;
    call = call_on_thread(other.resolve_ex, A1, peer.ip);
    AWAIT(gate == GATE_REACHED);
    peer_move(&peer, "");
    AWAIT(changes);
    gate = GATE_OPEN;
    assert_status(call_finish(call).Status, S_OK);
    assert_resolves(library_lookup(&other, A1, peer.ip, NULL), A1_GID, peer.gid);
    assert_status(other.unsubscribe(ticket), S_OK);
}

SCENARIO(a_client_with_no_subscription_follows_changes_after_its_first_thread_exits)
{
    struct peer peer = warm_peer("");
    struct library other = library_load();

    assert_resolves(call_finish(call_on_thread(other.resolve_ex, A1, peer.ip)), A1_GID, peer.gid);
    for (int move = 0; move < 2; move++) {
        IN6_ADDR moved;
        IBAT_RESULT result;

        assert_resolves(library_lookup(&other, A1, peer.ip, NULL), A1_GID, peer.gid);
        peer_move(&peer, "");
        moved = gid(peer.gid);
        AWAIT((result = library_lookup(&other, A1, peer.ip, NULL),
               IN6_ADDR_EQUAL(&result.DestinationGid, &moved)));
    }
}
