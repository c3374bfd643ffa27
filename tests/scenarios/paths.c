/* Path records where there is no subnet manager: from the endpoints and the broadcast group. */
#include "scenario.h"

static IBAT_PATH_BLOB path_between(const char *source, const char *destination)
{
    IBAT_PATH_BLOB path;

    memset(&path, 0x5a, sizeof(path));
    assert_status(IbatQueryPath(SOCKADDR_OF(source), SOCKADDR_OF(destination), &path), S_OK);
    return path;
}

SCENARIO(a_path_has_every_byte_in_its_place)
{
    static const UINT8 zeros[8];
    IBAT_PATH_BLOB path = path_between(A1_SECOND_PARTITION, B1_SECOND_PARTITION);

    assert_memory_equal(path.byte, zeros, 8);
    assert_gid(path.byte + 8, B1_GID);
    assert_gid(path.byte + 24, A1_GID);
    assert_memory_equal(path.byte + 40, "\x00\x0c\x00\x0b", 4);
    assert_memory_equal(path.byte + 44, zeros, 5);
    assert_memory_equal(path.byte + 49, "\x01\x80\x01\x00\x00\x84\x83\x92", 8);
    assert_memory_equal(path.byte + 57, zeros, 7);
}

SCENARIO(a_path_to_oneself_has_no_lifetime)
{
    IBAT_PATH_BLOB path = path_between(A2, "127.0.0.1");

    assert_memory_equal(path.byte + 40, "\x00\x15\x00\x15", 4);
    assert_int_equal(path.Record.Lifetime, 0x80);
    assert_true(path.byte[49] & 0x80); /* reversible */
}

SCENARIO(a_group_has_the_link_s_parameters_and_no_lid_before_it_is_joined)
{
    IBAT_PATH_BLOB path = path_between(A1_SECOND_PARTITION, "224.0.0.1");

    assert_gid(path.byte + 8, "ff12:401b:8001::1");
    assert_memory_equal(path.byte + 40, "\x00\x00\x00\x0b", 4);
    assert_memory_equal(path.byte + 50, "\x80\x01\x00\x00\x84\x83\x92", 7);
}

SCENARIO(every_form_gives_the_same_path)
{
    struct peer peer = peer_new(&link_a1, "lid=77");
    IBAT_RESULT result = call_finish(call_start(A1, peer.ip, OPTIONS(.Flags = IBAT_WANT_PATH)));
    IBAT_PATH_BLOB path = path_between(A1, peer.ip);
    IBAT_PEER one = {address(A1), address(peer.ip)};

    assert_int_equal(ntohs(path.Record.DestinationLid), 77);
    assert_memory_equal(&result.Path, &path, sizeof(path));
    assert_true(result.HasPath);
    assert_int_equal(result.Mtu, 2048);
    forget_everything();
    assert_status(IbatResolveBatch(&one, 1, OPTIONS(.Flags = IBAT_WANT_PATH), &result), S_OK);
    assert_memory_equal(&result.Path, &path, sizeof(path));
    assert_status(IbatResolvePath(SOCKADDR_OF(A1), SOCKADDR_OF(peer.ip), &path, INFINITE), S_OK);
    assert_memory_equal(&result.Path, &path, sizeof(path));
}

NEUTRAL_SCENARIO(an_ipv6_peer_has_the_same_path_cold_and_warm)
{
    IBAT_PATH_BLOB expected = path_between(A1, B1);

    need_ipv6();
    forget_everything();
    assert_resolves(resolve(A1_V6, B1_V6), A1_GID, B1_GID); /* cached, but with no path */
    for (int cold_then_warm = 0; cold_then_warm < 2; cold_then_warm++) {
        IBAT_PATH_BLOB path = path_between(A1_V6, B1_V6);

        assert_memory_equal(&path, &expected, sizeof(path));
    }
}

NEUTRAL_SCENARIO(a_path_s_timeout_may_be_zero_or_run_out)
{
    struct peer nobody = peer_absent(&link_a1);
    const struct sockaddr *from = SOCKADDR_OF(A1);
    const struct sockaddr *to = SOCKADDR_OF(nobody.ip);
    IBAT_PATH_BLOB path = path_between(A1, B1);
    IBAT_PATH_BLOB before = path;
    HRESULT status;

    assert_status(IbatResolvePath(from, to, &path, 0), E_PENDING);
    ASK_AGAIN(status = IbatResolvePath(from, to, &path, BRIEF_MS));
    assert_status(status, IBAT_E_NO_ANSWER);
    assert_memory_equal(&path, &before, sizeof(path));
    assert_status(IbatQueryPath(from, to, NULL), E_POINTER);
}

SCENARIO(a_peer_s_new_lid_shows_in_its_path)
{
    struct peer peer = peer_new(&link_a1, "lid=78");

    assert_int_equal(ntohs(path_between(A1, peer.ip).Record.DestinationLid), 78);
    peer.moves--; /* so that it stays the port that it was */
    peer_move(&peer, "lid=79");
    await_change(IBAT_CHANGE_PATH, peer.gid);
    assert_int_equal(ntohs(path_between(A1, peer.ip).Record.DestinationLid), 79);
}
