/* The tools' notation, against the C library's. */
#include <arpa/inet.h>
#include <stdio.h>

#include "base/list.h"
#include "common/notation.h"
#include "test.h"

static void gids_print_as_inet_ntop_does(void **state)
{
    static const uint16_t fillers[] = {0x0001, 0xffff, 0x0a0b};

    (void)state;
    /* Every placing of zero groups. */
    for (unsigned i = 0; i < 256 * COUNT_OF(fillers); i++) {
        uint16_t groups[8];
        char expected[INET6_ADDRSTRLEN];
        IBAT_GID parsed;

        for (int k = 0; k < 8; k++)
            groups[k] = i >> k & 1 ? htons(fillers[i / 256]) : 0;
        inet_ntop(AF_INET6, groups, expected, sizeof(expected));
        assert_string_equal(gid_text(groups).text, expected);
        assert_true(gid_parse(expected, &parsed));
        assert_memory_equal(&parsed, groups, sizeof(groups));
        assert_true(gid_parse(gid_full_text(groups).text, &parsed));
        assert_memory_equal(&parsed, groups, sizeof(groups));
    }
}

static void addresses_parse_as_inet_pton_does(void **state)
{
    static const char *const pieces[] = {
        "",        ":",   "::",          "1",  "Fe80:",  "0:0", ".",
        "1.2.3.4", "256", "a:b:c:d:e:f", "00", "1.2.3.", "g"};
    const size_t n = COUNT_OF(pieces);

    (void)state;
    for (size_t i = 0; i < n * n * n * n * n; i++) {
        char text[64];
        uint8_t bytes[16];
        IBAT_IP ip;
        bool v4, v6;

        snprintf(text, sizeof(text), "%s%s%s%s%s", pieces[i % n], pieces[i / n % n],
                 pieces[i / n / n % n], pieces[i / n / n / n % n], pieces[i / n / n / n / n]);
        v4 = inet_pton(AF_INET, text, bytes);
        v6 = !v4 && inet_pton(AF_INET6, text, bytes);
        if (ip_parse(text, &ip) != (v4 || v6))
            fail_msg("\"%s\"", text);
        if (v4 || v6)
            assert_memory_equal(ip.Bytes + (v4 ? 12 : 0), bytes, v4 ? 4 : 16);
    }
}

static void numbers_stop_at_their_limit(void **state)
{
    uint64_t number = 0;

    (void)state;
    assert_true(number_parse("0xFFff", 65535, &number));
    assert_int_equal(number, 65535);
    assert_false(number_parse("65536", 65535, &number));
    assert_false(number_parse("18446744073709551616", UINT64_MAX, &number));
    assert_false(number_parse("-1", UINT64_MAX, &number));
    assert_false(number_parse("3s", UINT64_MAX, &number));
}

static void values_read_as_the_fabrics_tools_write_them(void **state)
{
    static const char *const guids[] = {"0x0002C90300000101", "0002:c903:0000:0101",
                                        "0x2c90300000101", "2c90300000101",
                                        "00:02:c9:03:00:00:01:01"};
    static const char *const slips[] = {
        "0002c903000001011", "0002c9030000101",         "e41d2d000101",
        "2:c903:0000:0101",  "fec0:0:0:a:2:c903:0:101", "fe80::0002:c903:0101"};
    static const char *const prefixes[] = {"fec0:0:0:b::", "fec0:0:0:b::/64", "0xfec000000000000b",
                                           "fec0:0000:0000:000b"};
    static const struct {
        const char *text;
        uint16_t pkey;
        bool is_doubtful;
    } pkeys[] = {{"0x8001", 0x8001, false},
                 {"ffff", 0xffff, false},
                 {"800A", 0x800a, false},
                 {"Storage=0x0042", 0x42, false},
                 {"32769", 0x8001, false},
                 {"8001", 8001, true},
                 {"5", 5, false}};
    uint64_t guid;
    uint16_t pkey;
    bool is_doubtful;
    IBAT_GID gid;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(guids); i++) {
        assert_true(guid_parse(guids[i], &guid));
        assert_memory_equal(&guid, "\x00\x02\xc9\x03\x00\x00\x01\x01", 8);
    }
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        assert_false(guid_parse(slips[i], &guid));
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        assert_true(prefix_parse(prefixes[i], &gid));
        assert_string_equal(gid_text(&gid).text, "fec0:0:0:b::");
    }
    assert_false(prefix_parse("fec0::/48", &gid));
    for (size_t i = 0; i < COUNT_OF(pkeys); i++) {
        assert_true(pkey_parse(pkeys[i].text, &pkey, &is_doubtful));
        assert_int_equal(pkey, pkeys[i].pkey);
        assert_int_equal(is_doubtful, pkeys[i].is_doubtful);
    }
    assert_false(pkey_parse("0x10000", &pkey, &is_doubtful));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gids_print_as_inet_ntop_does),
        cmocka_unit_test(addresses_parse_as_inet_pton_does),
        cmocka_unit_test(numbers_stop_at_their_limit),
        cmocka_unit_test(values_read_as_the_fabrics_tools_write_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
