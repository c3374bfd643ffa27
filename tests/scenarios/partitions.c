/* The P_Key and its index come from the port's table, and are never assumed. */
#include "scenario.h"

static void assert_pkey(IBAT_RESULT result, UINT16 pkey, UINT16 index)
{
    assert_fails(result, S_OK, IBAT_REASON_NONE);
    assert_int_equal(ntohs(result.PKey), pkey);
    assert_int_equal(result.PKeyIndex, index);
}

static void set_table(const char *keys)
{
    lab_do("lab set 'local " SPARE_IB "%s'", keys);
    await_driver();
}

SCENARIO(a_limited_member_gets_the_table_s_value_and_index)
{
    struct peer peer;

    local_add(SPARE_IB "pkey=0x8042 pkeys=0x7fff,0x0042");
    peer = peer_new(&link_spare_ib, "");
    assert_pkey(resolve(SPARE, peer.ip), 0x0042, 1);
}

SCENARIO(a_full_entry_is_preferred_to_a_limited_one)
{
    local_add(SPARE_IB "pkey=0x8042 pkeys=0x0042,0x8000,0xffff,0x8042");
    assert_pkey(resolve(SPARE, SPARE), 0x8042, 3);
}

SCENARIO(two_limited_members_cannot_talk)
{
    struct peer peer;

    local_add(SPARE_IB "pkey=0x8042 pkeys=0x7fff,0x0042");
    peer = peer_new(&link_spare_ib, "pkey=0x0042");
    assert_fails(resolve_with(SPARE, peer.ip, .TimeoutMs = BRIEF_MS), IBAT_E_NO_ANSWER,
                 IBAT_REASON_NO_ANSWER);
}

SCENARIO(a_key_is_followed_as_it_moves_and_goes)
{
    struct peer peer;

    local_add(SPARE_IB "pkey=0x8005 pkeys=0x7fff,0,0x8005");
    peer = peer_new(&link_spare_ib, "");
    assert_pkey(resolve(SPARE, peer.ip), 0x8005, 2);
    set_table("pkey=0x8005 pkeys=0x8005,0xffff");
    assert_pkey(resolve(SPARE, peer.ip), 0x8005, 0);
    set_table("pkey=0x8005 pkeys=0xffff");
    assert_fails(resolve(SPARE, peer.ip), IBAT_E_PORT_DOWN, IBAT_REASON_NO_PKEY);
    set_table("pkey=0x8005 pkeys=0xffff,0x0005");
    assert_pkey(resolve(SPARE, peer.ip), 0x0005, 1);
}
