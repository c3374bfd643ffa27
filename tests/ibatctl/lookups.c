/* resolve and explain. Expected values are those of ibatctl.fabric. */
#include "run.h"

static void resolve_gives_one_flat_object(void **state)
{
    (void)state;
    ctl_json(0, "resolve 192.0.2.1 192.0.2.2",
             "contains({source: '192.0.2.1', destination: '192.0.2.2', link_layer: 'infiniband', "
             "pkey: 65535, slid: 11, dlid: 12, sl: 0, mtu: 2048, hop_limit: 0}) and "
             ".sgid == 'fe80::2:c903:0:101' and .dgid == 'fe80::2:c903:0:201' and "
             "(has('error') or has('dmac') | not) and all(.[]; type != 'object')");
    ctl_json(0, "resolve 2001:DB8::2", ".source == '2001:db8::1' and .dlid == 12");
    ctl(0, "resolve 198.51.100.2");
    assert_output_has("dgid:            fe80::2:c903:0:201\n");
    assert_output_has("pkey:            0x0042\n");
}

static void resolve_on_roce_adds_the_ethernet_fields(void **state)
{
    (void)state;
    ctl_json(0, "resolve 198.18.0.7 --tclass 32",
             "contains({link_layer: 'roce', gid_index: 3, gid_type: 'v2', vlan: 100, mtu: 1024, "
             "smac: '00:02:c9:00:04:01', dmac: '02:00:00:00:00:fe', tclass: 32}) and "
             ".sgid == '::ffff:203.0.113.1' and .dgid == '::ffff:198.18.0.7'");
    ctl_json(1, "resolve 198.18.0.7 --gid-type v1", ".error == 'not_routable'");
}

static void a_name_means_its_rdma_address(void **state)
{
    (void)state;
    ctl_json(0, "resolve NODE3", ".destination == '192.0.2.3' and .dlid == 13");
    ctl_json(0, "resolve localhost --no-path", ".dgid == .sgid and .dlid == null");
    ctl_json(1, "resolve node9", ".error == 'unknown_host'");
}

static void a_failure_has_cause_and_cure(void **state)
{
    (void)state;
    ctl_json(1, "resolve 192.0.2.99 --timeout 100",
             ".error == 'no_answer' and .hresult == '0x80070043' and "
             "(.message | contains('192.0.2.99'))");
    ctl_json(1, "resolve 10.77.0.1", ".error == 'no_route' and .source == null");
    ctl(1, "resolve 198.19.0.9");
    assert_output("");
    assert_errors_have("0x800704CF");
    assert_errors_have("ibatctl load");
}

static void a_list_has_a_result_for_each_host(void **state)
{
    (void)state;
    shell(0, "seq -f '192.0.2.%g slots=4' 100 199 >all; printf 'node2\\nnode9\\n10.0.0.1' >some");
    ctl_json(0, "resolve --file all",
             ".resolved == 100 and .failed == 0 and [.hosts[].dlid] == [range(100; 200)]");
    shell(0, "printf 'node2\\nnode3\\nNODE2\\nnode3:4\\n' >cores");
    ctl_json(0, "resolve --file cores", ".resolved == 2 and [.hosts[].host] == ['node2', 'node3']");
    ctl(1, "resolve 192.0.2.1 -f - <some");
    assert_output_has("node2     192.0.2.2  ok      fe80::2:c903:0:201\n");
    assert_output_has("node9     -          FAILED  No address was found");
    assert_output_has("1 of 3 resolved, 2 failed.\n");
    ctl_json(1, "resolve --file /dev/null", ".error == 'bad_file'");
    ctl_json(1, "resolve 2001:db8::1 --file some", ".hosts[0].error == 'mixed_families'");
    shell(1, "script -qec 'wine ibatctl.exe resolve -f some' /dev/null"); /* gives it a terminal */
    assert_output_has("Looking");
}

static void explain_reports_each_step(void **state)
{
    (void)state;
    ctl_json(0, "explain 192.0.2.2",
             "[.steps[].step] == ['source', 'port', 'route', 'neighbour', 'gid', 'pkey', 'path'] "
             "and all(.steps[]; .result == 'ok' and .microseconds >= 0) and [.warnings[].warning] "
             "== ['no_provider'] and "
             ".back_end == 'driver' and (.steps[3].finding | contains('02:02:c9:00:02:01'))");
    ctl_json(1, "explain 192.0.2.99 --timeout 100",
             "[.steps[:5][].result] == ['ok', 'ok', 'ok', 'failed', 'skipped']");
    ctl_json(1, "explain 10.9.0.1 10.9.0.2",
             ".error == 'not_rdma_source' and .steps[0].result == 'failed'");
    shell(1, "lab down eth0; ibatctl explain 203.0.113.1 203.0.113.254; code=$?; lab up eth0; "
             "(exit $code)");
    assert_output_has("port       failed");
    assert_output_has("Cure: Check the cable");
}

static void explain_warns_of_two_ports_in_one_subnet(void **state)
{
    (void)state;
    shell(0, "lab set 'local ib1 guid=0002c90300000102 ip=192.0.2.11/24 metric=9'");
    ctl_json(0, "explain 192.0.2.1 192.0.2.2",
             ".warnings[0] | .warning == 'shared_subnet' and (.message | contains('ib1'))");
    shell(0, "lab remove 'local ib1'");
}

static void explain_warns_of_an_address_with_two_gids(void **state)
{
    (void)state;
    shell(0,
          "lab set 'peer ib0 guid=0002c90300000501 ip=192.0.2.5' && ibatctl resolve 192.0.2.5 && "
          "lab set 'peer ib0 guid=0002c90300000601 ip=192.0.2.5'");
    ctl(0, "explain 192.0.2.5");
    assert_output_has("Warning: 192.0.2.5 was claimed by two GIDs in the last minute: "
                      "fe80::2:c903:0:601 and fe80::2:c903:0:501.");
}

int lookup_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resolve_gives_one_flat_object),
        cmocka_unit_test(resolve_on_roce_adds_the_ethernet_fields),
        cmocka_unit_test(a_name_means_its_rdma_address),
        cmocka_unit_test(a_failure_has_cause_and_cure),
        cmocka_unit_test(a_list_has_a_result_for_each_host),
        cmocka_unit_test(explain_reports_each_step),
        cmocka_unit_test(explain_warns_of_two_ports_in_one_subnet),
        cmocka_unit_test(explain_warns_of_an_address_with_two_gids),
    };

    return cmocka_run_group_tests(tests, allow_for_a_busy_machine, NULL);
}
