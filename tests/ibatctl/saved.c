/* A machine with no driver of IBAT's, in order. Expected values are those of stock.fabric. */
#include "run.h"

#define FOLDER "\"$WINEPREFIX/drive_c/windows/system32/drivers/etc\""
#define SAVED FOLDER "/ibat.dat"

static void with_nothing_saved_the_messages_say_what_to_do(void **state)
{
    (void)state;
    ctl_json(1, "status", "any(.problems[]; .error == 'driver_stopped')");
    shell(0, "wine sc delete ibat");
    ctl_json(3, "resolve 192.0.2.2",
             ".error == 'no_driver' and (.message | contains('eth1 uses iWARP') and "
             "contains('--link roce'))");
    ctl_json(3, "attach ib0 --guid 0002c90300000101", ".message | contains('add --persistent')");
    ctl_json(3, "load /dev/null", ".message | contains('add --persistent')");
    ctl_json(1, "status",
             ".problems[0].error == 'no_driver' and "
             "([.warnings[].warning] | unique == ['iwarp', 'no_technology', 'unattached'])");
}

static void roce_needs_only_to_be_declared(void **state)
{
    (void)state;
    ctl(0, "attach eth0 --link roce --vlan 7");
    ctl(0, "config --persistent deadline 60000");
    ctl_json(0, "resolve 203.0.113.254",
             "contains({dgid: '::ffff:203.0.113.254', dmac: '02:00:00:00:00:fe', vlan: 7, "
             "gid_index: null, rate_gbps: null})");
    ctl_json(0, "ports",
             "map([.interface, .back_end, .hooks, .ca_guid, .port_guid, .port]) == [['eth0', "
             "'no-driver', false, null, null, null]]");
    ctl(1, "explain 10.9.0.1 10.9.0.2");
    assert_output_has("Its adapter uses iWARP");
    ctl_json(0, "neighbours", ". == []");
}

static void a_port_serves_one_interface_in_a_partition(void **state)
{
    (void)state;
    ctl(0, "attach ib0 --guid fe80:0000:0000:0000:0002:c903:0000:0101 --persistent");
    ctl_json(1, "attach ib1 --guid 0x2c90300000101 --pkey 7fff --persistent",
             ".error == 'port_in_use'");
    ctl(0, "attach ib1 --guid 0x2c90300000101 --pkey 8001 --persistent");
    assert_errors_have("read as decimal, which is 0x1f41; for the usual reading write 0x8001");
    ctl_json(0, "resolve 198.51.100.1", ".pkey == 8001 and .pkey_index == null");
    ctl(0, "detach ib1 --persistent");
    ctl_json(1, "status", "[.problems[] | [.error, .interface]] == [['no_peers', 'ib0']]");
}

static void what_ibnetdiscover_prints_names_the_peers(void **state)
{
    (void)state;
    shell(0, "ibnetdiscover -p | grep -v e41d2d0300000301 | ibatctl load --persistent -");
    assert_errors_have("would both have the MAC e4:1d:2d:00:04:01");
    ctl_json(0, "resolve 192.0.2.2",
             ".dgid == 'fe80::2:c903:0:201' and .dlid == 12 and .slid == 11");
    ctl_json(1, "resolve 192.0.2.3",
             ".error == 'not_listed' and .hresult == '0x800704D0' and (.cure | "
             "contains('ibnetdiscover'))");
    ctl_json(
        1, "resolve 192.0.2.4",
        ".error == 'ambiguous_mac' and .hresult == '0x800704D0' and (.cure | contains('Map'))");
    shell(0, "ibnetdiscover >fabric");
    ctl_json(0, "load --persistent --replace --mask 0xdb fabric",
             ".unnamed == 0 and .loaded == .listed");
    ctl_json(0, "load --persistent fabric", ".unnamed == 2 and .loaded == .listed");
    shell(0, "echo 192.0.2.4 fe80::e41d:2d03:0:401 | ibatctl load --persistent -");
    ctl_json(0, "check '192.0.2.[2-4]'", "[.hosts[].dlid] == [12, 13, 14]");
}

static void saved_data_survives_a_restart(void **state)
{
    (void)state;
    shell(0, "wineserver -k; wineserver -w; wineserver -p && wine hostname >/dev/null 2>&1");
    ctl_json(0, "resolve 192.0.2.3", ".dgid == 'fe80::e41d:2d03:0:301' and .dlid == 13");
    ctl_json(0, "status",
             ".saved.attached == 2 and .saved.mappings == 1 and .settings.deadline_ms == 60000");
}

static void writers_at_one_time_lose_nothing(void **state)
{
    (void)state;
    shell(0, "for i in 1 2 3 4; do seq -f \"fd00::$i:%g fe80::1\" 2000 | ibatctl load --persistent "
             "- & done; wait");
    ctl_json(0, "unmap --persistent 192.0.2.4", ".removed == 1");
    ctl_json(0, "mappings", "length == 8000 and all(.saved)");
}

static void a_refused_save_changes_nothing(void **state)
{
    (void)state;
    shell(0,
          "cp " SAVED " good && seq 0 65535 | awk '{ printf \"fd01::%x fe80::1\\n\", $1 }' >full");
    ctl_json(1, "load --persistent full", ".error == 'too_many'");
    ctl_json(1, "load --persistent --replace /dev/null", ".error == 'bad_file'");
    shell(0, "cmp good " SAVED " && test ! -e " SAVED ".new");
    ctl_json(0, "load --persistent --replace full", ".loaded == 65536");
}

static void damaged_data_is_reported_and_kept(void **state)
{
    (void)state;
    shell(0, "head -c 1000 good >bad && cp bad " SAVED);
    ctl_json(1, "resolve 192.0.2.2",
             ".error == 'bad_saved_data' and (.message | contains('ibat.dat is damaged'))");
    ctl_json(1, "unmap --all --persistent", ".error == 'bad_saved_data'");
    shell(0, "cmp bad " SAVED
             " && cp good bad && printf x | dd of=bad bs=1 seek=900 conv=notrunc && cp bad " SAVED);
    ctl_json(1, "status", ".problems[0].error == 'bad_saved_data'");
    shell(0, "printf '\\3' | dd of=bad bs=1 seek=16 conv=notrunc && cp bad " SAVED);
    ctl_json(1, "config --persistent deadline 5", ".message | contains('later release')");
    shell(0, "cmp bad " SAVED " && cp good " SAVED);
}

static void saved_mappings_win_over_the_drivers(void **state)
{
    (void)state;
    shell(0, "ibatctl install && printf 'fd00::1:1 fe80::2\\n192.0.2.9 fe80::9' | ibatctl load -");
    assert_errors_have("saved mappings win, and that of fd00::1:1 differs");
    ctl_json(0, "mappings",
             "map([.address, .gid, .saved])[:2] == [['192.0.2.9', 'fe80::9', false], ['fd00::1:1', "
             "'fe80::1', true]]");
    ctl_json(1, "unmap fd00::1:2", ".message | contains('add --persistent')");
    ctl_json(1, "detach ib0", ".message | contains('add --persistent')");
    ctl_json(0, "unmap --all --persistent", ".removed == 8000 and .ports_removed > 4");
    ctl(0, "detach eth0");
    ctl_json(0, "ports", "map(.interface) == ['ib0']");
}

int saved_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_nothing_saved_the_messages_say_what_to_do),
        cmocka_unit_test(roce_needs_only_to_be_declared),
        cmocka_unit_test(a_port_serves_one_interface_in_a_partition),
        cmocka_unit_test(what_ibnetdiscover_prints_names_the_peers),
        cmocka_unit_test(saved_data_survives_a_restart),
        cmocka_unit_test(writers_at_one_time_lose_nothing),
        cmocka_unit_test(a_refused_save_changes_nothing),
        cmocka_unit_test(damaged_data_is_reported_and_kept),
        cmocka_unit_test(saved_mappings_win_over_the_drivers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
