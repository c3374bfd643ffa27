/* Assertions on the values of packets.h. */
#ifndef TESTS_CHECKS_H
#define TESTS_CHECKS_H

#include "packets.h"
#include "test.h"

#define assert_bytes(actual, expected) \
    do { \
        struct bytes actual_bytes = (actual), expected_bytes = (expected); \
        assert_int_equal(actual_bytes.length, expected_bytes.length); \
        assert_memory_equal(actual_bytes.data, expected_bytes.data, expected_bytes.length); \
    } while (0)

#define assert_gid(actual, expected) assert_memory_equal((actual).raw, (expected).raw, 16)
#define assert_ip(actual, expected) assert_memory_equal((actual).Bytes, (expected).Bytes, 16)

/* A case that needs nothing from cmocka but its name. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
