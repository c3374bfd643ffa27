/* What status and explain say of status.fabric's host, with the stand-ins of tests/network_direct.
 */
#include <stdlib.h>

#include "run.h"

#define GOOD "64:0x20000:good"
#define ALL "203.0.113.1 192.0.2.1"
#define WARNINGS "[.warnings[] | select(.warning != 'unattached') | .warning]"
#define ORIGINS "(.origins | map({(.field): .kind}) | add)"

static void install(const char *catalog, const char *addresses)
{
    setenv("ND_CATALOG", catalog, 1);
    setenv("ND_ADDRESSES", addresses, 1);
}

static void a_provider_that_serves_is_named(void **state)
{
    (void)state;
    install(GOOD " 32:0x20000:good", ALL);
    ctl_json(0, "status",
             WARNINGS " == [] and [.providers[] | [.bits, .state]] == [[64, 'answers'], "
                      "[32, 'not_asked']] and [.addresses[] | [.network_direct, .provider]] == "
                      "[['served', 'good'], ['served', 'good']]");
    ctl(0, "explain 192.0.2.2");
    assert_output_has("\nNetworkDirect: \"good\" serves 192.0.2.1.\n");
}

static void the_link_that_is_missing_is_a_warning(void **state)
{
    static const char *const cases[][3] = {
        {"", ALL, WARNINGS " == ['no_provider']"},
        {"64:2:good", ALL, WARNINGS " == ['no_provider']"},
        {"32:0x20000:good", ALL, WARNINGS " == ['provider_bitness']"},
        {"64:0x20000:gone", ALL, WARNINGS " == ['provider_missing']"},
        {"64:0x20000:broken", ALL, WARNINGS " == ['provider_does_not_load']"},
        {"64:0x20000:refuses 64:0x20000:crashes " GOOD, ALL,
         WARNINGS " == ['provider_refuses', 'provider_crashes'] and "
                  "(.warnings[-1].message | endswith('0xC0000005.')) and "
                  "all(.addresses[]; .provider == 'good')"},
        {GOOD, "192.0.2.1",
         WARNINGS " == ['address_not_served'] and .warnings[-1].interface == 'eth0'"},
        {"64:1:good", "", WARNINGS " == [] and all(.addresses[]; .network_direct == 'unknown')"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        install(cases[i][0], cases[i][1]);
        ctl_json(0, "status", cases[i][2]);
    }
    install(GOOD, "203.0.113.1");
    shell(0, "lab set 'local ib0 guid=0002c90300000101 ip=192.0.2.1/24 reg:*NetworkDirect=0'");
    ctl_json(0, "explain 192.0.2.2",
             ".network_direct == 'rdma_disabled' and " WARNINGS " == ['rdma_disabled']");
    ctl_json(0, "explain 203.0.113.2", ".network_direct == 'served' and .warnings == []");
}

static void a_provider_that_hangs_is_ended(void **state)
{
    (void)state;
    install("64:0x20000:hangs", ALL);
    ctl(0, "config deadline default");
    ctl_json(0, "status", ".providers[0].state == 'provider_hangs'");
    install("", "");
    ctl(0, "config deadline 60000");
}

static void the_key_is_shown_as_it_is_stored(void **state)
{
    (void)state;
    ctl_json(0, "status",
             ".adapters[] | select(.interface == 'eth0') | .key | map({(.name): .value}) | add | "
             ".RdmaOddity == '01fe' and .RoceMaxFrameSize == 1024 and .['*NetworkDirect'] == '1' "
             "and (has('*MaxRssProcessors') | not)");
}

static void an_id_that_was_made_up_is_never_shown(void **state)
{
    (void)state;
    shell(0, "for command in status 'status --json' 'status --prometheus' ports gids "
             "'explain 203.0.113.2'; do ibatctl $command; done >all && grep -q eth0 all && "
             "! grep 034942 all");
}

static void explain_says_where_each_field_came_from(void **state)
{
    (void)state;
    ctl_json(0, "explain 192.0.2.2", ORIGINS " | length == 6 and all(. == 'observed')");
    ctl_json(0, "explain 203.0.113.2 --tclass 8",
             ORIGINS " | [.mtu, .gid_index, .tclass, .dmac] == "
                     "['observed', 'unknown', 'stated', 'observed']");
    shell(0, "printf 'CA %s 1 0x0002c90300000%s\\n' 1 102 2 202 | ibatctl load - && "
             "ibatctl attach ib1 --pkey 0xffff");
    ctl_json(0, "explain 198.51.100.2",
             ORIGINS " | [.sgid, .dgid, .pkey, .path, .mtu] == "
                     "['stated', 'stated', 'stated', 'unknown', null]");
}

static void status_is_not_green_where_lookups_fail(void **state)
{
    (void)state;
    ctl_json(0, "status", ".listings | map(.ports) == [2] and .[0].age_seconds < 600");
    ctl(0, "attach ib1 --static-paths --sl 0");
    shell(0, "echo CA 65535 1 0x0002c90300000102 | ibatctl load -");
    ctl_json(1, "status", "[.problems[] | [.error, .interface]] == [['no_lid', 'ib1']]");
    shell(0, "echo CA 2 1 0x0002c90300000202 | ibatctl load --replace - && "
             "ibatctl attach ib1 --guid 0002c90300000102 --lid 1");
    ctl_json(1, "status", "[.problems[] | [.error, .interface]] == [['port_not_listed', 'ib1']]");
    ctl(0, "attach ib1 --force");
    ctl_json(0, "status", ".problems == []");
    shell(0, "ibatctl detach ib1 && ibatctl attach ib1 --pkey 0xffff && lab set 'local eth0 "
             "driver=none link=roce guid=0002c9fffe000401 ip=203.0.113.1/24 reg:VlanID=junk'");
    ctl_json(1, "status",
             "[.problems[] | [.error, .interface]] | sort == "
             "[['bad_key_value', 'eth0'], ['port_not_listed', 'ib1']]");
}

static void a_warning_is_in_the_json_too(void **state)
{
    (void)state;
    shell(0, "echo 'CA 2 1 0x0002c90300000202 4x SDR - SW 1 1 0x0002c90200000001' >filtered");
    ctl_json(0, "load filtered", ".warnings[0].message | startswith('filtered lists no switch')");
    assert_errors_have("warning: filtered lists no switch");
    shell(0, "echo 'CA 3 1 0x0002c90300000202' >>filtered");
    ctl_json(1, "load filtered", ".error == 'bad_file' and (.warnings | length) == 1");
}

int status_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_provider_that_serves_is_named),
        cmocka_unit_test(the_link_that_is_missing_is_a_warning),
        cmocka_unit_test(a_provider_that_hangs_is_ended),
        cmocka_unit_test(the_key_is_shown_as_it_is_stored),
        cmocka_unit_test(an_id_that_was_made_up_is_never_shown),
        cmocka_unit_test(explain_says_where_each_field_came_from),
        cmocka_unit_test(status_is_not_green_where_lookups_fail),
        cmocka_unit_test(a_warning_is_in_the_json_too),
    };

    return cmocka_run_group_tests(tests, allow_for_a_busy_machine, NULL);
}
