/* IbatSubscribe and IbatUnsubscribe. */
#include "imports.h"

struct listener {
    IBAT_TICKET ticket;
    SOCKADDR_INET peer;
    IBAT_RESULT result;
    _Atomic int entered;
    _Atomic int left;
};

/* Outlives a scenario that fails while subscribed. */
static struct listener listener;

static void listen_with(IBAT_NOTIFICATION notification)
{
    IbatUnsubscribe(listener.ticket);
    memset(&listener, 0, sizeof(listener));
    assert_status(IbatSubscribe(notification, &listener, &listener.ticket), S_OK);
}

SCENARIO(a_failover_names_the_address_and_its_interface)
{
    struct peer peer = peer_new(&link_a1, "");
    IBAT_RESULT result = resolve(A1, peer.ip);

    peer_move(&peer, "");
    assert_int_equal(await_change(IBAT_CHANGE_NEIGHBOUR, peer.ip).Luid, result.InterfaceLuid);
    assert_int_not_equal(result.InterfaceLuid, 0);
}

static void CALLBACK resolve_at_once(void *context, const IBAT_CHANGE *change)
{
    struct listener *self = context;

    if (change->Kind != IBAT_CHANGE_NEIGHBOUR)
        return;
    self->result.Size = sizeof(self->result);
    IbatResolveEx(NULL, (const struct sockaddr *)&self->peer, NULL, &self->result);
    self->left++;
}

SCENARIO(a_lookup_inside_the_notification_has_the_new_answer)
{
    struct peer peer = peer_new(&link_a1, "");

    assert_resolves(resolve(NULL, peer.ip), A1_GID, peer.gid);
    listen_with(resolve_at_once);
    listener.peer = address(peer.ip);
    peer_move(&peer, "");
    AWAIT(listener.left);
    assert_status(IbatUnsubscribe(listener.ticket), S_OK);
    assert_resolves(listener.result, A1_GID, peer.gid);
}

static void CALLBACK unsubscribe_at_once(void *context, const IBAT_CHANGE *change)
{
    struct listener *self = context;

    (void)change;
    self->result.Status = IbatUnsubscribe(self->ticket);
    self->left++;
}

SCENARIO(a_notification_may_end_its_own_subscription)
{
    listen_with(unsubscribe_at_once);
    for (int i = 0; i < 3; i++)
        forget_everything();
    assert_int_equal(listener.left, 1);
    assert_status(listener.result.Status, S_OK);
    assert_status(IbatUnsubscribe(listener.ticket), S_FALSE);
}

static void CALLBACK dawdle(void *context, const IBAT_CHANGE *change)
{
    struct listener *self = context;

    (void)change;
    self->entered++;
    Sleep(BRIEF_MS);
    self->left++;
}

SCENARIO(unsubscribing_waits_for_a_running_notification)
{
    IBAT_REQUEST flush = {IBAT_DEVICE_VERSION};

    listen_with(dawdle);
    driver_order(IOCTL_IBAT_FLUSH, &flush, sizeof(flush));
    AWAIT(listener.entered);
    assert_status(IbatUnsubscribe(listener.ticket), S_OK);
    assert_int_equal(listener.left, listener.entered);
}

SCENARIO(a_subscription_s_arguments_are_checked)
{
    IBAT_TICKET ticket;

    assert_status(IbatSubscribe(NULL, NULL, &ticket), E_POINTER);
    assert_status(IbatSubscribe(dawdle, NULL, NULL), E_POINTER);
    assert_status(IbatUnsubscribe(0), S_FALSE);
}

static IBAT_DIFFERENCE differences[IBAT_ASPECT_PEER_MAC + 1];
static _Atomic unsigned aspects_heard;

static void CALLBACK keep_difference(void *context, const IBAT_DIFFERENCE *difference)
{
    (void)context;
    if (!(aspects_heard & 1U << difference->Aspect))
        differences[difference->Aspect] = *difference;
    aspects_heard |= 1U << difference->Aspect;
}

static const IBAT_DIFFERENCE *await_difference(IBAT_ASPECT aspect)
{
    AWAIT(aspects_heard & 1U << aspect);
    return &differences[aspect];
}

NEUTRAL_SCENARIO(a_subscriber_is_told_what_changed_from_what_and_to_what)
{
    struct peer peer = peer_new(&link_a1, ""), before = peer;
    const IBAT_DIFFERENCE *difference;
    IBAT_TICKET ticket;

    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
    assert_status(IbatSubscribeEx(keep_difference, NULL, &ticket), S_OK);
    peer_move(&peer, "");
    if (lab_driver() == HOOKS) {
        difference = await_difference(IBAT_ASPECT_PEER_GID);
        assert_gid(&difference->From, before.gid);
        assert_gid(&difference->To, peer.gid);
    } else {
        difference = await_difference(IBAT_ASPECT_PEER_MAC);
        assert_mac(difference->From.Mac, before.mac);
        assert_mac(difference->To.Mac, peer.mac);
    }
    at_end("lab up a2");
    lab_do("lab down a2");
    difference = await_difference(IBAT_ASPECT_LINK);
    assert_true(difference->From.Number == 1 && difference->To.Number == 0);
    assert_status(IbatUnsubscribe(ticket), S_OK);
}
