/* check and status. Expected values are those of cluster.fabric, and the names of with-names. */
#include <stdlib.h>

#include "run.h"

#define CAUSES "[.problems[] | [.cause, .interface, .hosts]] == "

static void status_shows_a_healthy_host(void **state)
{
    (void)state;
    ctl(0, "status");
    assert_output_has("ibat.sys 2.");
    assert_output_has("\nib0        up     ibat.sys  infiniband  0002c90300000101  0xffff  -       "
                      " answers  10.1.0.1\n");
    assert_output_has("Nothing is wrong with IBAT itself.\n");
    ctl_json(0, "status",
             ".healthy and .problems == [] and [.warnings[].warning] == ['no_provider'] and "
             ".counters.interfaces == 6 and "
             ".versions.ibat_dll == .versions.ibatctl and .settings.sa_limit == 8 and "
             "[.ports[] | select(.bond) | [.port_guid, .bond]] == "
             "[['0002c9fffe000401', 'active'], ['0002c9fffe000402', 'standby']]");
    ctl_json(0, "explain 203.0.113.254",
             "[.warnings[].warning] == ['no_provider'] and .port_back_end == 'ibat.sys'");
}

static void a_name_follows_the_source(void **state)
{
    (void)state;
    ctl_json(0, "resolve 10.2.0.1 n012", ".destination == '10.2.0.12' and .dlid == 112");
    shell(0, "echo n011:4:ifhn=10.2.0.13 >one");
    ctl_json(0, "resolve --file one", ".hosts[0] | .host == 'n011' and .dlid == 113");
    ctl_json(0, "paths",
             "map(select(.state == 'found')) | length > 0 and "
             "all(.age_ms < 600000 and .rate == 3 and .rate_gbps == 10)");
}

static void check_asks_every_rail_now(void **state)
{
    (void)state;
    shell(0, "echo 'n[011-036]' >healthy && lab counters reset");
    ctl_json(0, "check --file healthy",
             ".resolved == 26 and .failed == 0 and .problems == [] and .hosts[1].dlid == 12 and "
             "[.hosts[1].rails[] | [.interface, .dlid]] == [['ib0', 12], ['ib1', 112]]");
    shell(0,
          "test $(lab counters sa_queries) -ge 52 && test $(lab counters asked 10.2.0.12) -ge 1");
    ctl(0, "check 10.2.0.1 --file healthy");
    assert_output(
        "26 of 26 passed, 0 failed. Checked 26 rails. Proved: peer, GID, SA's path, MTU.\n");
}

static void each_cause_is_reported_once(void **state)
{
    (void)state;
    ctl(1, "check 'n[011-042]' 10.1.0.201 198.18.0.1 --timeout 1500");
    assert_output_has(
        "FAILED no_answer: 4 hosts on ib1\n  Hosts: n[037-040]\n  First: The next hop 10.2.0.37 ");
    assert_output_has("FAILED unknown_host: 2 hosts\n  Hosts: n[041-042]\n");
    assert_output_has("FAILED duplicate_address: 1 host on ib0\n  Hosts: 10.1.0.201\n");
    assert_output_has("Warning gateway_only: 1 host on bond0\n");
    assert_output_has("\n27 of 34 passed, 7 failed. Checked 62 rails. Proved: SA's path. Unproved: "
                      "peer on 1 rail, GID on 1 rail, MTU on 1 rail.\n");
}

static void the_sa_tells_why_a_host_is_silent(void **state)
{
    (void)state;
    shell(0, "printf '%s fe80::2:c903:0:%s\\n' 10.1.0.12 1013 10.1.0.13 1013 10.1.0.99 9999 "
             "10.1.0.98 1011 "
             "10.3.0.11 1011 10.4.0.11 1011 | ibatctl load -");
    ctl_json(1, "check '10.1.0.[12-13,98-99]' '10.[3-4].0.11' --timeout 1500",
             ".resolved == 1 and .hosts[3].error == 'no_answer' and " CAUSES
             "[['wrong_mapping', 'ib0', '10.1.0.12'], ['host_silent', 'ib0', '10.1.0.98'], "
             "['no_cable', 'ib0', '10.1.0.99'], ['limited_members', 'ib0.8042', '10.3.0.11'], "
             "['other_partition', 'ib0.8043', '10.4.0.11']]");
    ctl(0, "unmap --all");
}

/* 26 queries, one at a time, take four times the deadline. */
static void a_slow_sa_fails_no_healthy_host(void **state)
{
    (void)state;
    shell(0, "lab set 'sm opensm delay=50' && ibatctl config sa-limit 1 deadline 300");
    ctl_json(0, "check 10.1.0.1 --file healthy", ".resolved == 26");
    shell(0, "lab set 'sm opensm' && ibatctl config sa-limit default");
}

static void a_dead_sa_is_found_and_costs_no_path(void **state)
{
    (void)state;
    shell(0, "lab set 'sm opensm drop=100000'");
    ctl_json(1, "check 10.1.0.1 --file healthy --timeout 1000",
             CAUSES "[['sa_silent', 'ib0', 'n[011-036]']]");
    ctl_json(0, "resolve 10.1.0.14 --timeout 60000", ".dlid == 14");
    shell(0, "lab down ib1");
    ctl_json(1, "status",
             "[.problems[] | [.error, .interface]] | sort == [['port_down', 'ib1'], "
             "['sa_silent', 'ib0'], ['sa_silent', 'ib0.8042'], ['sa_silent', 'ib0.8043']]");
    ctl_json(1, "check 'n[011-012]' --no-path --timeout 60000",
             CAUSES "[['port_down', 'ib1', 'n[011-012]']]");
}

static void promtool_accepts_the_metrics(void **state)
{
    (void)state;
    if (system("command -v promtool >/dev/null") != 0) {
        print_message("promtool could not be fetched from Debian\n");
        skip();
    }
    ctl(1, "status --prometheus --output ibat.prom");
    shell(0, "promtool check metrics <ibat.prom && test ! -e ibat.prom.new && cat ibat.prom");
    assert_output_has(
        "\nibat_port_up{interface=\"ib1\",port_guid=\"0002c90300000102\",partition=\"0xffff\","
        "link_layer=\"infiniband\",back_end=\"ibat.sys\"} 0\n");
    assert_output_has("\nibat_problems{kind=\"sa_silent\",interface=\"ib0\"} 1\n");
    assert_output_has("\nibat_driver_interfaces 6\n");
}

int cluster_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(status_shows_a_healthy_host),
        cmocka_unit_test(a_name_follows_the_source),
        cmocka_unit_test(check_asks_every_rail_now),
        cmocka_unit_test(each_cause_is_reported_once),
        cmocka_unit_test(the_sa_tells_why_a_host_is_silent),
        cmocka_unit_test(a_slow_sa_fails_no_healthy_host),
        cmocka_unit_test(a_dead_sa_is_found_and_costs_no_path),
        cmocka_unit_test(promtool_accepts_the_metrics),
    };

    return cmocka_run_group_tests(tests, allow_for_a_busy_machine, NULL);
}
