/* The requests that never pend. */
#include "old_client.h"

#include <string.h>

#define CA "\x00\x02\xc9\x03\x00\x00\x01\x00"
#define PORT_1 "\x00\x02\xc9\x03\x00\x00\x01\x01"
#define PORT_2 "\x00\x02\xc9\x03\x00\x00\x01\x02"
#define NO_SUCH_PORT "\x00\x02\xc9\x03\x00\x00\x01\x09"
#define EVERY_PORT "\0\0\0\0\0\0\0\0"
#define PREFIX "\xfe\xc0\0\0\0\0\0\x07"
#define PEER_GID PREFIX "\x00\x02\xc9\x03\x00\x00\x02\x01"
#define PEER_MAC "\x02\x02\xc9\x00\x02\x01"
#define RECORD(port, pkey, number) CA port pkey number "\0\0\0\0\0"

static uint32_t number_at(const uint8_t *bytes)
{
    uint32_t number;

    memcpy(&number, bytes, sizeof(number));
    return number;
}

/* As the providers do it: the smallest buffer first, and again while Size says more. */
static void read_list(struct call *call, DWORD smallest, DWORD size, DWORD count)
{
    assert_int_equal(call_make(call, smallest), 0);
    assert_int_equal(number_at(call->out), size);
    assert_int_equal(number_at(call->out + 4), count ? 1 : 0);
    if (size > call->returned)
        assert_int_equal(call_make(call, size), 0);
    assert_int_equal(call->returned, size);
    assert_int_equal(number_at(call->out + 4), count);
    assert_null(memchr(call->out, RUBBISH, size));
}

static void assert_listed(const struct call *call, size_t stride, const void *entry)
{
    for (size_t i = 0; i < number_at(call->out + 4); i++)
        if (!memcmp(call->out + 8 + i * stride, entry, stride))
            return;
    fail_msg("an entry is missing from the list");
}

static struct call call_for_port(DWORD code, uint32_t version, const char *guid, const char *mac)
{
    struct call call = call_of(code, version, mac ? 24 : 16);

    memcpy(call.in + 8, guid, 8);
    if (mac)
        memcpy(call.in + 16, mac, 6);
    return call;
}

static void a_second_exclusive_open_succeeds(void **state)
{
    HANDLE second = open_device();

    (void)state;
    assert_ptr_not_equal(device, INVALID_HANDLE_VALUE);
    assert_ptr_not_equal(second, INVALID_HANDLE_VALUE);
    CloseHandle(second);
}

static void ports_lists_each_partition_of_each_port(void **state)
{
    struct call call = call_of(PORTS, 5, 4);

    (void)state;
    read_list(&call, 32, 8 + 24 * 4, 4);
    assert_listed(&call, 24, RECORD(PORT_1, "\xff\xff", "\1"));
    assert_listed(&call, 24, RECORD(PORT_1, "\x80\x01", "\1"));
    assert_listed(&call, 24, RECORD(PORT_1, "\x00\x42", "\1"));
    assert_listed(&call, 24, RECORD(PORT_2, "\xff\xff", "\2"));
}

static void version_5_lists_ipv4_addresses_alone(void **state)
{
    static const uint8_t first[17] = {4, [13] = 192, 0, 2, 1};
    static const uint8_t second[17] = {4, [13] = 198, 18, 0, 1};
    struct call call = call_for_port(IP_ADDRESSES, 5, EVERY_PORT, NULL);

    (void)state;
    read_list(&call, 28, 11 + 17 * 4, 4);
    assert_listed(&call, 17, first);
    assert_listed(&call, 17, second);
    call = call_for_port(IP_ADDRESSES, 5, PORT_2, NULL);
    read_list(&call, 28, 11 + 17, 1);
    assert_listed(&call, 17, second);
    call = call_for_port(IP_ADDRESSES, 5, NO_SUCH_PORT, NULL);
    read_list(&call, 28, 11, 0);
}

static void version_6_lists_both_families(void **state)
{
    static const uint8_t ipv4[28] = {2, [4] = 203, 0, 113, 1};
    static const uint8_t ipv6[28] = {23, [8] = 0x20, 0x01, 0x0d, 0xb8, [23] = 1};
    struct call call = call_for_port(IP_ADDRESSES, 6, PORT_1, NULL);

    (void)state;
    read_list(&call, 36, 8 + 28 * 4, 4);
    assert_listed(&call, 28, ipv4);
    assert_listed(&call, 28, ipv6);
    call = call_for_port(IP_ADDRESSES, 6, EVERY_PORT, NULL);
    read_list(&call, 36, 8 + 28 * 5, 5);
    call = call_for_port(IP_ADDRESSES, 6, NO_SUCH_PORT, NULL);
    read_list(&call, 36, 8, 0);
}

static void assert_port_of(const char *address, const char *record)
{
    struct call calls[] = {call_of(IP_TO_PORT, 5, 24), call_of(IP_TO_PORT, 6, 32)};

    calls[0].in[4] = strchr(address, ':') ? 6 : 4;
    if (inet_pton(AF_INET6, address, calls[0].in + 5) != 1) {
        memset(calls[0].in + 5, RUBBISH, 12);
        inet_pton(AF_INET, address, calls[0].in + 17);
    }
    put_sockaddr(calls[1].in + 4, address);
    for (struct call *call = calls; call < calls + 2; call++) {
        assert_int_equal(call_make(call, 24), record ? 0 : 1168);
        if (!record)
            continue;
        assert_int_equal(call->returned, 24);
        assert_memory_equal(call->out, record, 24);
    }
}

static void an_address_gives_its_port_in_both_versions(void **state)
{
    (void)state;
    assert_port_of("198.51.100.1", RECORD(PORT_1, "\x80\x01", "\1"));
    assert_port_of("198.18.0.1", RECORD(PORT_2, "\xff\xff", "\2"));
    assert_port_of("2001:db8::1", RECORD(PORT_1, "\xff\xff", "\1"));
    assert_port_of("192.0.2.2", NULL);
    assert_port_of("2001:db8::2", NULL);
}

static void a_mac_gives_a_gid_once_the_peer_has_answered_arp(void **state)
{
    struct call call = call_for_port(MAC_TO_GID, 5, PORT_1, PEER_MAC);

    (void)state;
    assert_int_equal(call_make(&call, 16), 87);
    lab_do("ping -c1 -w60 203.0.113.2 >/dev/null");
    assert_int_equal(call_make(&call, 16), 0);
    assert_int_equal(call.returned, 16);
    assert_memory_equal(call.out, PEER_GID, 16);
    call = call_for_port(MAC_TO_GID, 5, PORT_2, PEER_MAC);
    assert_int_equal(call_make(&call, 16), 87);
    call = call_for_port(MAC_TO_GID, 5, NO_SUCH_PORT, PEER_MAC);
    assert_int_equal(call_make(&call, 16), 87);
}

static void assert_built_path(const char *mac, const char *gid, const char *from_byte_40)
{
    struct call call = call_for_port(MAC_TO_PATH, 5, PORT_1, mac);

    assert_int_equal(call_make(&call, 64), 0);
    assert_int_equal(call.returned, 64);
    assert_memory_equal(call.out, "\0\0\0\0\0\0\0\0", 8);
    assert_memory_equal(call.out + 8, gid, 16);
    assert_memory_equal(call.out + 24, PREFIX PORT_1, 16);
    assert_memory_equal(call.out + 40, from_byte_40, 24);
}

#define TAIL(dlid, pkey, sl, lifetime) \
    dlid "\0\x0b\0\0\0\0\0\1" pkey sl "\x84\x83" lifetime "\0\0\0\0\0\0\0"

static void a_mac_gives_a_path_in_the_lowest_partition_or_the_default(void **state)
{
    struct call unknown = call_for_port(MAC_TO_PATH, 5, PORT_1, "\x02\x02\xc9\x09\x09\x09");

    (void)state;
    lab_do("ping -c1 -w60 203.0.113.2 >/dev/null && ping -c1 -w60 198.51.100.2 >/dev/null");
    assert_built_path(PEER_MAC, PEER_GID, TAIL("\0\x0c", "\x80\x01", "\0\3", "\x92"));
    lab_do("ping -c1 -w60 192.0.2.2 >/dev/null");
    assert_built_path(PEER_MAC, PEER_GID, TAIL("\0\x0c", "\xff\xff", "\0\1", "\x92"));
    assert_built_path("\0\0\0\0\0\0", PREFIX PORT_1, TAIL("\0\x0b", "\xff\xff", "\0\1", "\x80"));
    assert_int_equal(call_make(&unknown, 64), 87);
    assert_int_equal(lab_counter("sa_queries"), 0);
}

static void wrong_lengths_versions_and_codes_are_told_apart(void **state)
{
    const struct {
        struct call call;
        DWORD room;
        uint32_t unserved;
    } forms[] = {
        {call_of(PORTS, 5, 4), 32, 4},
        {call_for_port(IP_ADDRESSES, 5, PORT_1, NULL), 28, 4},
        {call_for_port(IP_ADDRESSES, 6, PORT_1, NULL), 36, 7},
        {call_for_port(MAC_TO_GID, 5, PORT_1, PEER_MAC), 16, 6},
        {call_of(IP_TO_PORT, 5, 24), 24, 0},
        {call_of(IP_TO_PORT, 6, 32), 24, 7},
        {call_for_port(MAC_TO_PATH, 5, PORT_1, PEER_MAC), 64, 6},
        {query_of("192.0.2.1", "192.0.2.2"), 64, 5},
    };
    struct call call = call_of(0x22201c, 5, 4);

    (void)state;
    assert_int_equal(call_make(&call, 64), 1);
    for (size_t i = 0; i < ARRAYSIZE(forms); i++) {
        call = forms[i].call;
        assert_int_equal(call_make(&call, forms[i].room - 1), 87);
        call.size = forms[i].call.size - 1;
        assert_int_equal(call_make(&call, forms[i].room), 87);
        call.size = forms[i].call.size + 1;
        assert_int_equal(call_make(&call, forms[i].room), 87);
        call.size = forms[i].call.size;
        memcpy(call.in, &forms[i].unserved, 4);
        assert_int_equal(call_make(&call, forms[i].room), 1306);
    }
}

static void with_no_adapter_the_port_list_is_empty(void **state)
{
    struct call call = call_of(PORTS, 5, 4);

    (void)state;
    lab_do("for name in ib0 ib0.8001 ib0.8042 ib1; do lab halt $name; done");
    read_list(&call, 32, 32, 0);
    lab_do("for name in ib0 ib0.8001 ib0.8042 ib1; do lab restart $name; done");
    read_list(&call, 32, 8 + 24 * 4, 4);
}

int run_table_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_exclusive_open_succeeds),
        cmocka_unit_test(ports_lists_each_partition_of_each_port),
        cmocka_unit_test(version_5_lists_ipv4_addresses_alone),
        cmocka_unit_test(version_6_lists_both_families),
        cmocka_unit_test(an_address_gives_its_port_in_both_versions),
        cmocka_unit_test(a_mac_gives_a_gid_once_the_peer_has_answered_arp),
        cmocka_unit_test(a_mac_gives_a_path_in_the_lowest_partition_or_the_default),
        cmocka_unit_test(wrong_lengths_versions_and_codes_are_told_apart),
        cmocka_unit_test(with_no_adapter_the_port_list_is_empty),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
