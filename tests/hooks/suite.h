#ifndef TESTS_HOOKS_SUITE_H
#define TESTS_HOOKS_SUITE_H

#include "checks.h"
#include "recorder.h"

/* A case starts with the default partition up and registered, and must leave nothing behind. */
#define CASE(name) cmocka_unit_test_setup_teardown(name, suite_set_up, suite_tear_down)
#define CASE_FULL(name) cmocka_unit_test_setup_teardown(name, suite_set_up_full, suite_tear_down)

#define assert_calls(names) assert_string_equal(recorder_take_calls(), names)

int suite_set_up(void **state);
int suite_set_up_full(void **state); /* with IPOIB_ADAPTER_CONFIG_2 */
int suite_tear_down(void **state);

int run_adapters(void);
int run_addresses(void);
int run_arp(void);
int run_dhcp(void);
int run_endpoints(void);
int run_groups(void);
int run_macs(void);
int run_nd(void);
int run_sa(void);

#endif
