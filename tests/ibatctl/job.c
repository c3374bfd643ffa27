/* check on the 400 hosts of job.fabric, and on each back end of back_ends.fabric. */
#include "run.h"

#define PROBLEMS "([.problems[] | [.cause, .hosts]] | sort)"
#define WARNINGS "([.warnings[] | [.warning, .hosts]] | sort)"

static void each_fault_is_named_once_and_no_healthy_host(void **state)
{
    (void)state;
    shell(0, "seq -f 'w%03g 8' 400 >machines.txt && "
             "printf '%s fe80::2:c903:%s\\n' 10.1.1.200 1:1 10.1.2.100 2:356 10.1.2.101 2:357 "
             "10.3.0.59 2:359 10.4.0.60 2:360 | ibatctl load -");
    ctl_json(1, "check --file machines.txt --timeout 4000",
             ".resolved == 391 and .warnings == [] and (.unproved | add) == 0 and " PROBLEMS
             " == [['duplicate_address', 'w100'], ['host_silent', 'w357'], "
             "['limited_members', 'w359'], ['mtu_blocked', 'w400'], ['no_answer', 'w355'], "
             "['no_cable', 'w356'], ['other_partition', 'w360'], ['unknown_host', 'w358'], "
             "['wrong_mapping', 'w200']] and [.hosts[0, 360].proved] == "
             "[{peer: true, gid: true, path: true, mtu: true}, "
             "{peer: true, gid: true, path: null, mtu: true}]");
}

static void a_mapped_host_is_asked_too(void **state)
{
    (void)state;
    shell(0, "ibatctl attach ib0 --guid 0002c90300000101 --pkey 0xffff && "
             "printf '10.2.0.%s fe80::2:c903:0:%s\\n' 11 1011 12 1013 99 1099 | ibatctl load -");
    ctl_json(1, "check '10.2.0.[11-12,99]' --timeout 3000",
             PROBLEMS " == [['no_answer', '10.2.0.99'], ['wrong_mapping', '10.2.0.12']] and "
                      ".hosts[0].warning == 'mapping_only' and "
                      ".hosts[0].proved == {peer: true, gid: false, path: false, mtu: false}");
    ctl(0, "unmap --all");
}

static void a_listing_and_a_static_path_prove_no_path(void **state)
{
    (void)state;
    shell(0, "iblinkinfo() { (cd $IBAT_LAB; SIM_HOST=manager LD_PRELOAD=$IBAT_UMAD2SIM "
             "/usr/sbin/iblinkinfo); }; iblinkinfo | ibatctl load -");
    ctl(0, "attach ib0 --guid 0002c90300000101 --pkey 0xffff");
    ctl(0, "check '10.2.0.[11-13]'");
    assert_output_has("\n3 of 3 passed, 0 failed. Checked 3 rails. Proved: peer, GID. "
                      "Unproved: SA's path on 3 rails, MTU on 3 rails.\n");
    ctl(0, "attach ib0 --static-paths --sl 0");
    ctl_json(0, "check 10.2.0.12",
             ".hosts[0].dlid == 12 and .unproved.path == 1 and " WARNINGS
             " == [['sa_not_asked', '10.2.0.12']]");
}

static void a_static_neighbour_proves_nothing(void **state)
{
    (void)state;
    shell(0, "ip neigh replace 10.2.0.77 dev ib0 lladdr 02:02:c9:00:10:13 nud permanent");
    ctl_json(0, "check 10.2.0.77 --timeout 3000",
             ".hosts[0] | .warning == 'not_asked' and .proved.peer == false");
}

static void an_address_that_is_routed_elsewhere_is_no_rail(void **state)
{
    (void)state;
    ctl_json(0, "resolve node11", ".destination == '10.2.0.11'");
    ctl_json(0, "check node11", "[.hosts[].rails[].destination] == ['10.2.0.11']");
    ctl_json(1, "check 10.9.0.11", PROBLEMS " == [['not_rdma_route', '10.9.0.11']]");
}

static void a_vendor_device_proves_nothing_of_the_sa(void **state)
{
    (void)state;
    ctl_json(0, "check 192.0.2.2",
             ".hosts[0] | .dlid == 22 and .warning == 'sa_not_asked' and "
             ".proved == {peer: true, gid: true, path: false, mtu: false}");
    shell(0, "lab sm stop");
    ctl_json(0, "check 192.0.2.2", ".hosts[0].dlid == 22 and .unproved.path == 1");
    shell(0, "lab sm start");
}

static void the_roce_mtu_is_tested_end_to_end(void **state)
{
    (void)state;
    ctl_json(1, "check '203.0.113.[1-5]' --timeout 4000",
             PROBLEMS
             " == [['mtu_blocked', '203.0.113.[3-4]']] and .warnings == [] and "
             "[.hosts[] | [.mtu, .largest_mtu, .proved.mtu]] == [[4096, null, true], "
             "[4096, null, true], [4096, 1024, null], [4096, 2048, null], [4096, null, true]]");
}

static void lost_echoes_are_tried_again(void **state)
{
    (void)state;
    shell(0, "lab set 'peer eth0 mac=02:00:00:00:01:00 ip=203.0.113.100 count=40 loss=10'");
    ctl_json(0, "check '203.0.113.[100-139]' --timeout 4000 --tries 40", ".unproved.mtu == 0");
}

static void a_host_that_answers_no_echo_passes_unproved(void **state)
{
    (void)state;
    ctl_json(0, "check 203.0.113.6 --timeout 3000",
             WARNINGS " == [['no_echo', '203.0.113.6']] and .hosts[0].proved == {peer: true, gid: "
                      "true, path: null, mtu: false}");
}

static void behind_a_gateway_an_echo_proves_the_host(void **state)
{
    (void)state;
    ctl_json(0, "check '198.18.0.[1-2]' --timeout 4000",
             WARNINGS " == [['gateway_only', '198.18.0.1']] and "
                      ".unproved == {peer: 1, gid: 1, path: 0, mtu: 1}");
    shell(0, "printf '198.19.0.%s fec0::2:c903:0:900%s\\n' 1 1 2 2 | ibatctl load -");
    ctl_json(0, "check '198.19.0.[1-2]' --timeout 4000",
             "[.hosts[].proved | [.peer, .gid]] == [[false, false], [true, false]]");
}

/* Wine's own IP Helper cannot drop an entry; the stand-in for today's Windows can. */
static void a_host_that_was_switched_off_is_not_proved(void **state)
{
    (void)state;
    ctl_json(0, "check 10.2.0.11 203.0.113.2", ".unproved.peer == 0");
    shell(0, "lab remove 'peer ib0 ip=10.2.0.11' && lab remove 'peer eth0 ip=203.0.113.2'");
    ctl_json(0, "check 10.2.0.11 203.0.113.2 --no-path --timeout 3000",
             ".unproved.peer == 2 and all(.hosts[]; .warning == 'not_asked')");
    shell(0, "$IBAT_ROOT/tests/iphlpapi/pose current wine ibatctl check 10.2.0.11 203.0.113.2 "
             "--timeout 3000 | grep -c '^FAILED no_answer'");
    assert_output("2\n");
}

int job_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_named_once_and_no_healthy_host),
    };

    return cmocka_run_group_tests(tests, allow_for_a_busy_machine, NULL);
}

int back_end_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mapped_host_is_asked_too),
        cmocka_unit_test(a_listing_and_a_static_path_prove_no_path),
        cmocka_unit_test(a_static_neighbour_proves_nothing),
        cmocka_unit_test(an_address_that_is_routed_elsewhere_is_no_rail),
        cmocka_unit_test(a_vendor_device_proves_nothing_of_the_sa),
        cmocka_unit_test(the_roce_mtu_is_tested_end_to_end),
        cmocka_unit_test(lost_echoes_are_tried_again),
        cmocka_unit_test(a_host_that_answers_no_echo_passes_unproved),
        cmocka_unit_test(behind_a_gateway_an_echo_proves_the_host),
        cmocka_unit_test(a_host_that_was_switched_off_is_not_proved),
    };

    return cmocka_run_group_tests(tests, allow_for_a_busy_machine, NULL);
}
