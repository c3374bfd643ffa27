/* IbatResolve: its answer, each of its failures, and the sentences for them. */
#include "imports.h"

struct answer {
    IN6_ADDR source;
    IN6_ADDR destination;
    USHORT pkey;
};

static HRESULT ask(const SOCKADDR_INET *source, const SOCKADDR_INET *destination,
                   struct answer *answer)
{
    return IbatResolve((const struct sockaddr *)source, (const struct sockaddr *)destination,
                       &answer->source, &answer->destination, &answer->pkey);
}

/* The status of a call that must fail, and leave its outputs alone. */
static HRESULT failure(SOCKADDR_INET source, SOCKADDR_INET destination)
{
    struct answer answer;
    struct answer before;
    HRESULT status;

    memset(&answer, 0x5a, sizeof(answer));
    memcpy(&before, &answer, sizeof(before));
    status = ask(&source, &destination, &answer);
    assert_memory_equal(&answer, &before, sizeof(answer));
    return status;
}

static const char *sentence(IBAT_RESULT result, char text[IBAT_MAX_SENTENCE])
{
    return IbatDescribe(result.Status, &result, text, IBAT_MAX_SENTENCE);
}

static void assert_mentions(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("\"%s\" is not in: %s", words, text);
}

SCENARIO(a_peer_gives_both_gids_and_the_pkey_in_network_order)
{
    SOCKADDR_INET source = address(A1_SECOND_PARTITION);
    SOCKADDR_INET destination = address(B1_SECOND_PARTITION);
    struct answer answer;

    for (int cold_then_warm = 0; cold_then_warm < 2; cold_then_warm++) {
        memset(&answer, 0, sizeof(answer));
        assert_status(ask(&source, &destination, &answer), S_OK);
        assert_gid(&answer.source, A1_GID);
        assert_gid(&answer.destination, B1_GID);
        assert_memory_equal(&answer.pkey, "\x80\x01", 2);
    }
}

NEUTRAL_SCENARIO(a_cold_lookup_needs_no_set_up_not_even_winsock)
{
    struct peer peer = peer_new(&link_a1, "");
    struct library fresh = library_load();
    struct answer answer;

    assert_status(fresh.resolve(SOCKADDR_OF(A1), SOCKADDR_OF(peer.ip), &answer.source,
                                &answer.destination, &answer.pkey),
                  S_OK);
    assert_gid(&answer.destination, peer.gid);
}

SCENARIO(ports_and_unused_sockaddr_bytes_are_ignored)
{
    SOCKADDR_INET both[2];
    struct answer answer;

    memset(both, 0xcc, sizeof(both));
    both[0].si_family = both[1].si_family = AF_INET;
    both[0].Ipv4.sin_addr = address(A1).Ipv4.sin_addr;
    both[1].Ipv4.sin_addr = address(B1).Ipv4.sin_addr;
    assert_status(ask(&both[0], &both[1], &answer), S_OK);
    assert_gid(&answer.destination, B1_GID);
}

SCENARIO(flow_labels_and_a_global_address_s_scope_are_ignored)
{
    SOCKADDR_INET source = address(A1_V6);
    SOCKADDR_INET destination = address(B1_V6);
    struct answer answer;

    need_ipv6();
    source.Ipv6.sin6_port = destination.Ipv6.sin6_port = 0xcccc;
    source.Ipv6.sin6_flowinfo = destination.Ipv6.sin6_flowinfo = 0xcccccccc;
    source.Ipv6.sin6_scope_id = destination.Ipv6.sin6_scope_id = 0xcccccccc;
    assert_status(ask(&source, &destination, &answer), S_OK);
    assert_gid(&answer.destination, B1_GID);
}

SCENARIO(nothing_past_a_sockaddr_in_is_read)
{
    enum {
        PAGE = 4096
    };
    char *pages = VirtualAlloc(NULL, 2 * PAGE, MEM_RESERVE, PAGE_NOACCESS);
    SOCKADDR_IN *last = (SOCKADDR_IN *)(pages + PAGE) - 1;
    struct answer answer;

    assert_non_null(VirtualAlloc(pages, PAGE, MEM_COMMIT, PAGE_READWRITE));
    *last = address(A1).Ipv4;
    for (int cold_then_warm = 0; cold_then_warm < 2; cold_then_warm++)
        assert_status(ask((void *)last, (void *)last, &answer), S_OK);
    VirtualFree(pages, 0, MEM_RELEASE);
}

SCENARIO(each_null_argument_is_e_pointer)
{
    const struct sockaddr *from = SOCKADDR_OF(A1);
    const struct sockaddr *to = SOCKADDR_OF(B1);
    struct answer out;

    assert_status(IbatResolve(from, to, &out.source, &out.destination, &out.pkey), S_OK);
    assert_status(IbatResolve(NULL, to, &out.source, &out.destination, &out.pkey), E_POINTER);
    assert_status(IbatResolve(from, NULL, &out.source, &out.destination, &out.pkey), E_POINTER);
    assert_status(IbatResolve(from, to, NULL, &out.destination, &out.pkey), E_POINTER);
    assert_status(IbatResolve(from, to, &out.source, NULL, &out.pkey), E_POINTER);
    assert_status(IbatResolve(from, to, &out.source, &out.destination, NULL), E_POINTER);
}

SCENARIO(unknown_or_different_families_are_invalid)
{
    SOCKADDR_INET strange = address(B1);

    strange.si_family = AF_APPLETALK;
    assert_status(failure(address(A1), strange), E_INVALIDARG);
    assert_status(failure(strange, strange), E_INVALIDARG);
    assert_status(failure(address(NULL), address(B1)), E_INVALIDARG);
    assert_status(failure(address(A1), address(B1_V6)), E_INVALIDARG);
    assert_status(failure(address(A1_V6), address(B1)), E_INVALIDARG);
    assert_status(failure(address(A1), address("0.0.0.0")), E_INVALIDARG);
}

NEUTRAL_SCENARIO(each_kind_of_bad_source_has_its_own_explanation)
{
    IBAT_RESULT no_family = {.Size = sizeof(no_family)};
    IBAT_RESULT not_rdma = resolve(OFFICE, B1);
    IBAT_RESULT foreign = resolve("192.0.2.9", B1);
    char text[3][IBAT_MAX_SENTENCE];

    IbatResolveEx(&(struct sockaddr){.sa_family = AF_APPLETALK}, SOCKADDR_OF(B1), NULL, &no_family);
    assert_fails(no_family, E_INVALIDARG, IBAT_REASON_BAD_FAMILY);
    assert_fails(not_rdma, IBAT_E_NOT_RDMA, IBAT_REASON_NOT_RDMA_SOURCE);
    assert_fails(foreign, IBAT_E_NOT_RDMA, IBAT_REASON_FOREIGN_SOURCE);
    assert_mentions(sentence(no_family, text[0]), "neither IPv4 nor IPv6");
    assert_mentions(sentence(not_rdma, text[1]), OFFICE);
    assert_mentions(sentence(foreign, text[2]), "192.0.2.9");
    foreign.Source = not_rdma.Source;
    assert_string_not_equal(sentence(foreign, text[2]), text[1]);
    assert_status(failure(address(OFFICE), address(B1)), 0x80070490);
}

NEUTRAL_SCENARIO(a_port_that_is_down_says_so)
{
    at_end("lab up a2");
    lab_do("lab down a2");
    forget_everything();
    assert_status(failure(address(A2), address(B2)), 0x8007048F);
    assert_fails(resolve(A2, A2), IBAT_E_PORT_DOWN, IBAT_REASON_PORT_DOWN);
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
}

NEUTRAL_SCENARIO(no_route_and_an_ip_gateway_are_unreachable_networks)
{
    assert_status(failure(address(A1), address(NO_ROUTE_TO)), 0x800704CF);
    assert_status(failure(address(A1), address(BEYOND_IB_GATEWAY)), 0x800704CF);
}

NEUTRAL_SCENARIO(a_silent_neighbour_fails_at_the_configured_deadline)
{
    struct peer nobody = peer_absent(&link_a1);
    HRESULT status;

    scenario_configure(0, BRIEF_MS);
    ASK_AGAIN(status = failure(address(A1), address(nobody.ip)));
    assert_status(status, 0x80070043);
}

NEUTRAL_SCENARIO(a_timeout_names_the_next_hop_and_interface_and_is_not_remembered)
{
    enum {
        DEADLINE_MS = 500
    };
    struct peer peer = peer_absent(&link_a1);
    DWORD started = GetTickCount();
    IBAT_RESULT result = resolve_with(A1, peer.ip, .TimeoutMs = DEADLINE_MS);
    char text[IBAT_MAX_SENTENCE];
    char interface_name[TEXT_SIZE];

    assert_true(GetTickCount() - started >= DEADLINE_MS - TICK_MS);
    assert_fails(result, IBAT_E_NO_ANSWER, IBAT_REASON_NO_ANSWER);
    assert_address(&result.NextHop, peer.ip);
    assert_int_equal(result.InterfaceIndex, interface_index("a1"));
    snprintf(interface_name, sizeof(interface_name), "interface %u", result.InterfaceIndex);
    assert_mentions(sentence(result, text), peer.ip);
    assert_mentions(text, interface_name);

    peer_set(&peer, "delay=200");
    assert_resolves(resolve(A1, peer.ip), A1_GID, peer.gid);
}

SCENARIO(ipv6_is_not_implemented_on_server_2003_alone)
{
    if (posing_as(STANDIN_SERVER_2003))
        assert_status(failure(address(A1_V6), address(B1_V6)), E_NOTIMPL);
    else
        assert_resolves(resolve(A1_V6, B1_V6), A1_GID, B1_GID);
}

static const HRESULT statuses[] = {S_OK,
                                   E_POINTER,
                                   E_INVALIDARG,
                                   E_OUTOFMEMORY,
                                   E_PENDING,
                                   E_UNEXPECTED,
                                   E_NOTIMPL,
                                   IBAT_E_NO_DRIVER,
                                   IBAT_E_NOT_RDMA,
                                   IBAT_E_PORT_DOWN,
                                   IBAT_E_NO_ROUTE,
                                   IBAT_E_NO_ANSWER,
                                   IBAT_E_NO_PATH,
                                   IBAT_E_SA_SILENT,
                                   IBAT_E_VERSION,
                                   IBAT_E_NO_GID_YET,
                                   IBAT_E_CANCELLED,
                                   IBAT_E_TOO_SMALL,
                                   IBAT_E_TOO_MANY,
                                   IBAT_E_BAD_DATA,
                                   IBAT_E_BUSY,
                                   E_ACCESSDENIED,
                                   E_HANDLE};

SCENARIO(every_status_has_a_sentence_of_its_own)
{
    char text[COUNT_OF(statuses)][IBAT_MAX_SENTENCE];

    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        assert_ptr_equal(IbatDescribe(statuses[i], NULL, text[i], sizeof(text[i])), text[i]);
        assert_int_equal(text[i][strlen(text[i]) - 1], '.');
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_string_not_equal(text[i], text[earlier]);
    }
    assert_mentions(text[COUNT_OF(statuses) - 1], "80070006");
}

SCENARIO(every_reason_has_a_whole_sentence_even_with_the_longest_addresses)
{
    IBAT_RESULT result = resolve(A1, A1);
    char text[IBAT_MAX_SENTENCE];

    result.InterfaceIndex = UINT32_MAX;
    result.Source = address("fe80:1111:2222:3333:4444:5555:6666:7777");
    result.Destination = result.NextHop = result.Source;
    for (result.Reason = 0; result.Reason <= UINT8_MAX; result.Reason++) {
        for (size_t i = 0; i < COUNT_OF(statuses); i++) {
            result.Status = statuses[i];
            sentence(result, text);
            assert_int_equal(text[strlen(text) - 1], '.');
        }
    }
}

SCENARIO(a_sentence_is_cut_to_fit)
{
    char whole[IBAT_MAX_SENTENCE];
    char cut[12];

    IbatDescribe(IBAT_E_NO_DRIVER, NULL, whole, sizeof(whole));
    for (size_t room = 0; room < sizeof(cut); room++) {
        memset(cut, '#', sizeof(cut));
        IbatDescribe(IBAT_E_NO_DRIVER, NULL, cut, room);
        assert_int_equal(cut[room], '#');
        if (room) {
            assert_memory_equal(cut, whole, room - 1);
            assert_int_equal(cut[room - 1], '\0');
        }
    }
}
