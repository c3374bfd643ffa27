/* What is refused before any handler runs. */
#include "shapes.h"
#include "suite.h"

/* Returns the status, or CORE_OK if a handler ran, whatever that made of the zeros. */
static enum core_status screen(struct handle *handle, struct shape shape)
{
    uint32_t input[64] = {shape.version};
    uint64_t handled = client_statistics().Ioctls + 1;
    enum core_status status =
        client_call(handle, shape.code, input, shape.input, shape.room)->status;

    return client_statistics().Ioctls > handled ? CORE_OK : status;
}

TEST(the_input_has_one_length_and_the_output_a_least)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct shape shape = shapes[i];

        for (shape.input = 0; shape.input < shapes[i].input + 40; shape.input++)
            assert_int_equal(screen(rig.admin, shape),
                             shape.input == shapes[i].input ? CORE_OK : CORE_INVALID);
        shape = shapes[i];
        if (shape.room--)
            assert_int_equal(screen(rig.admin, shape), CORE_INVALID);
    }
}

TEST(another_version_has_an_error_of_its_own)
{
    static const uint32_t versions[] = {0, 1, 3, 7, 0x05000000, 0x10005, 0x10002};

    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(versions); i++) {
        struct shape shape = shapes[i / COUNT_OF(versions)];

        shape.version = versions[i % COUNT_OF(versions)];
        assert_int_equal(screen(rig.admin, shape),
                         shape.code == IOCTL_IBAT_GET_INFO ? CORE_OK : CORE_BAD_VERSION);
    }
    assert_int_equal(screen(rig.user, (struct shape){0x222004, 6, 4, 32, false}), CORE_BAD_VERSION);
    assert_int_equal(screen(rig.user, (struct shape){0x222018, 5, 60, 64, false}),
                     CORE_BAD_VERSION);
}

TEST(no_other_code_is_served_in_any_transfer_method)
{
    for (uint32_t code = 0x221ff0; code < 0x222200; code++) {
        bool known = false;

        for (size_t i = 0; i < COUNT_OF(shapes); i++)
            known |= shapes[i].code == code;
        assert_int_equal(screen(rig.admin, (struct shape){code, 2, 0, 0, false}),
                         known ? CORE_INVALID : CORE_BAD_CODE);
    }
}

TEST(the_public_device_takes_no_orders)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        assert_int_equal(screen(rig.user, shapes[i]), shapes[i].is_order ? CORE_DENIED : CORE_OK);
}

TEST(a_count_must_match_the_length_and_cannot_overflow_it)
{
    static IBAT_LOOKUP lookups[IBAT_MAX_BATCH + 1];

    assert_int_equal(
        client_hex(IOCTL_IBAT_LOOKUP, "02000000 01000000 0000000000000000", 112)->status,
        CORE_INVALID);
    /* 2^27 lookups of 96 bytes are 0 bytes in 32 bits. */
    assert_int_equal(
        client_hex(IOCTL_IBAT_LOOKUP, "02000000 00000008 0000000000000000", 16)->status,
        CORE_OVER_LIMIT);
    for (uint32_t count = IBAT_MAX_BATCH; count <= IBAT_MAX_BATCH + 1; count++) {
        enum core_status expected = count == IBAT_MAX_BATCH ? CORE_OK : CORE_OVER_LIMIT;

        assert_int_equal(client_array(rig.user, IOCTL_IBAT_LOOKUP, lookups, count, 96)->status,
                         expected);
        assert_int_equal(client_array(rig.user, IOCTL_IBAT_GET_PATHS, lookups, count, 80)->status,
                         expected);
    }
}

TEST(info_gives_versions_and_settings)
{
    assert_reply(client_hex(IOCTL_IBAT_GET_INFO, "63000000", 99),
                 "02000000 02000000 05000000 06000000 00000000 00000000 feffffffffffffff"
                 "d0070000 b80b0000 08000000 30750000 00000000 00000000 00000000 00000000");
}

TEST(statistics_go_as_far_as_the_buffer)
{
    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    adapter_hear(ib0, 1, peer_ip(2), IBAT_CLAIM_REPLY);
    assert_reply(client_hex(IOCTL_IBAT_GET_STATISTICS, "02000000", 24),
                 "0100000000000000 0100000000000000 0200000000000000");
    assert_int_equal(client_hex(IOCTL_IBAT_GET_STATISTICS, "02000000", 4096)->length,
                     sizeof(IBAT_STATISTICS));
}

int run_dispatch(void)
{
    const struct CMUnitTest dispatch[] = {
        CASE(the_input_has_one_length_and_the_output_a_least),
        CASE(another_version_has_an_error_of_its_own),
        CASE(no_other_code_is_served_in_any_transfer_method),
        CASE(the_public_device_takes_no_orders),
        CASE(a_count_must_match_the_length_and_cannot_overflow_it),
        CASE(info_gives_versions_and_settings),
        CASE(statistics_go_as_far_as_the_buffer),
    };

    return cmocka_run_group_tests(dispatch, NULL, NULL);
}
