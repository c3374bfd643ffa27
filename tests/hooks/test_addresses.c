/* An adapter's addresses, given directly and as OID_GEN_NETWORK_LAYER_ADDRESSES. */
#include "suite.h"

#define V4(address) "1000 0200 0000 0000" address "0000000000000000"
#define V6(address, scope) "1c00 0300 0000 0000 00000000" address scope
#define LINK_LOCAL "fe800000000000000000000000000001"
#define IPX "0c00 0600 000000000000000000000000"

static IBAT_STATUS set_oid(const char *digits)
{
    struct bytes oid = hex(digits);

    return IpoibSetAddressesFromOid(miniport.adapter, oid.data, oid.length);
}

TEST(an_oid_replaces_only_the_families_that_it_speaks_of)
{
    assert_int_equal(set_oid("03000000 0200" V4("c0000201") IPX V6(LINK_LOCAL, "07000000")),
                     IBAT_OK);
    assert_calls("SetAddresses Deliver");
    assert_int_equal(recorder.address_count, 2);
    assert_ip(recorder.addresses[0].Ip, ip("192.0.2.1"));

    assert_int_equal(set_oid("01000000 0200" V4("c0000209")), IBAT_OK);
    assert_int_equal(recorder.address_count, 2);
    assert_ip(recorder.addresses[0].Ip, ip("192.0.2.9"));
    assert_ip(recorder.addresses[1].Ip, ip("fe80::1"));
    assert_int_equal(recorder.addresses[1].ScopeId, 7);

    assert_int_equal(set_oid("01000000 0300" V6(LINK_LOCAL, "08000000")), IBAT_OK);
    assert_int_equal(recorder.addresses[0].ScopeId, 8);
    assert_int_equal(set_oid("00000000 0600"), IBAT_OK);
    assert_int_equal(recorder.address_count, 2);
    assert_int_equal(set_oid("00000000 0300"), IBAT_OK);
    assert_int_equal(recorder.address_count, 1);
    assert_int_equal(set_oid("00000000 0200"), IBAT_OK);
    assert_int_equal(recorder.address_count, 0);
}

TEST(a_placeholder_in_an_oid_is_no_address)
{
    set_oid("01000000 0200" V4("c0000201"));
    assert_int_equal(set_oid("01000000 0200" V4("00000000")), IBAT_OK);
    assert_int_equal(recorder.address_count, 0);
}

TEST(a_malformed_oid_is_refused)
{
    struct bytes good = hex("02000000 0200" V4("c0000201") V6(LINK_LOCAL, "07000000"));

    for (size_t length = 0; length < good.length; length++)
        assert_int_equal(IpoibSetAddressesFromOid(miniport.adapter, good.data, length),
                         IBAT_INVALID);
    assert_int_equal(set_oid("ffffffff 0200" V4("c0000201")), IBAT_INVALID);
    assert_int_equal(set_oid("01000000 0200 0800 0200 00000000 c0000201"), IBAT_INVALID);
    assert_int_equal(set_oid("01000000 0200 ffff 0600"), IBAT_INVALID);
    assert_int_equal(set_oid("01040000 0200" V4("c0000201")), IBAT_OVER_LIMIT);
    assert_calls("");
}

TEST(a_failure_keeps_the_old_addresses)
{
    IBAT_ADDRESS other = {.Ip = ip("192.0.2.9")}, group = {.Ip = ip("224.0.0.1")};

    set_oid("01000000 0200" V4("c0000201"));
    assert_int_equal(IpoibSetAddresses(miniport.adapter, &group, 1), IBAT_INVALID);
    kernel_fail(1);
    assert_int_equal(IpoibSetAddresses(miniport.adapter, &other, 1), IBAT_NO_MEMORY);
    kernel_fail(1);
    assert_int_equal(set_oid("01000000 0200" V4("c0000209")), IBAT_NO_MEMORY);
    recorder_refuse("SetAddresses", IBAT_NO_MEMORY);
    assert_int_equal(IpoibSetAddresses(miniport.adapter, &other, 1), IBAT_NO_MEMORY);

    recorder_refuse(NULL, IBAT_OK);
    assert_int_equal(set_oid("00000000 0300"), IBAT_OK);
    assert_int_equal(recorder.address_count, 1);
    assert_ip(recorder.addresses[0].Ip, ip("192.0.2.1"));
}

TEST(the_limit_counts_both_families)
{
    static IBAT_ADDRESS addresses[IBAT_MAX_ADDRESSES + 1];

    for (uint32_t i = 0; i < COUNT_OF(addresses); i++)
        addresses[i].Ip = peer_ip(i);
    assert_int_equal(IpoibSetAddresses(miniport.adapter, addresses, COUNT_OF(addresses)),
                     IBAT_OVER_LIMIT);
    assert_int_equal(IpoibSetAddresses(miniport.adapter, addresses, IBAT_MAX_ADDRESSES), IBAT_OK);
    assert_int_equal(set_oid("01000000 0300" V6(LINK_LOCAL, "00000000")), IBAT_OVER_LIMIT);
    assert_calls("SetAddresses Deliver");
}

int run_addresses(void)
{
    const struct CMUnitTest addresses[] = {
        CASE(an_oid_replaces_only_the_families_that_it_speaks_of),
        CASE(a_placeholder_in_an_oid_is_no_address),
        CASE(a_malformed_oid_is_refused),
        CASE(a_failure_keeps_the_old_addresses),
        CASE(the_limit_counts_both_families),
    };

    return cmocka_run_group_tests(addresses, NULL, NULL);
}
