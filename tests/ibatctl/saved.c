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
    ctl_json(1, "status",
             ".problems[0].error == 'no_driver' and "
             "([.warnings[].warning] | unique == ['iwarp', 'no_technology', 'unattached'])");
}

static void roce_needs_only_to_be_declared(void **state)
{
    (void)state;
    ctl(0, "attach eth0 --link roce --vlan 7");
    ctl(0, "config deadline 60000");
    ctl_json(0, "resolve 203.0.113.254",
             "contains({dgid: '::ffff:203.0.113.254', dmac: '02:00:00:00:00:fe', vlan: 7, "
             "gid_index: null, rate_gbps: null})");
    ctl_json(0, "ports",
             "map([.interface, .back_end, .hooks, .ca_guid, .port_guid, .port]) == [['eth0', "
             "'no-driver', false, null, null, null]]");
    ctl_json(1, "resolve 192.0.2.2", ".cure | contains('yet to be attached')");
    ctl_json(1, "check 192.0.2.2", ".problems[0].cure | contains('attach INTERFACE --pkey')");
    ctl(1, "explain 10.9.0.1 10.9.0.2");
    assert_output_has("Its adapter uses iWARP");
    ctl_json(0, "neighbours", ". == []");
}

#define ETH0 \
    "lab set 'local eth0 driver=none link=roce guid=0002c9fffe000401 ip=203.0.113.1/24 mtu=9000 "

static void the_adapters_key_has_the_last_word(void **state)
{
    (void)state;
    ctl_json(1, "attach eth1 --link roce",
             ".error == 'key_contradicts' and (.message | contains('Technology = 1 (iWARP)'))");
    shell(0, ETH0 "technology=v1'");
    ctl_json(0, "resolve 203.0.113.254", "[.gid_type, .vlan, .mtu] == ['v1', 7, 1024]");
    ctl_json(1, "resolve 203.0.113.254 --gid-type v2",
             ".error == 'wrong_gid_type' and (.message | test('v2 was asked for.* runs RoCE v1'))");
    ctl(0, "attach eth0 --mtu 4096");
    ctl_json(0, "resolve 203.0.113.254", "[.vlan, .mtu] == [7, 4096]");
    shell(0, ETH0 "reg:RoceFrameSize=dword:2048'");
    ctl_json(1, "resolve 203.0.113.254",
             ".error == 'key_contradicts' and (.message | contains('RoceFrameSize = 2048'))");
    shell(0, ETH0 "reg:VlanID=hex:07,00,00,00'");
    ctl_json(1, "resolve 203.0.113.254",
             ".error == 'bad_key_value' and (.message | contains('VlanID'))");
    shell(0, ETH0 "technology=absent'");
}

static void a_port_serves_one_interface_in_a_partition(void **state)
{
    (void)state;
    ctl(0, "attach ib0 --guid fe80:0000:0000:0000:0002:c903:0000:0101 --pkey ffff --persistent");
    ctl_json(1, "attach ib1 --guid 0x2c90300000101 --force --pkey 7fff", ".error == 'port_in_use'");
    ctl(0, "attach ib1 --guid 0x2c90300000101 --force --pkey 0x8001");
    ctl(0, "detach ib1 --persistent");
    ctl_json(1, "status", "[.problems[] | [.error, .interface]] == [['no_peers', 'ib0']]");
}

static void what_ibnetdiscover_prints_names_the_peers(void **state)
{
    (void)state;
    shell(0, "ibnetdiscover -p | grep -v e41d2d0300000301 | ibatctl load -");
    assert_errors_have("would both have the MAC e4:1d:2d:00:04:01");
    ctl_json(0, "resolve 192.0.2.2", ".dgid == 'fe80::2:c903:0:201'");
    ctl_json(1, "resolve 192.0.2.3",
             ".error == 'not_listed' and .hresult == '0x800704D0' and (.cure | "
             "contains('ibnetdiscover'))");
    ctl_json(
        1, "resolve 192.0.2.4",
        ".error == 'ambiguous_mac' and .hresult == '0x800704D0' and (.cure | contains('Map'))");
    shell(0, "ibnetdiscover >fabric");
    ctl_json(0, "load --replace --mask 0xdb fabric", ".unnamed == 0 and .loaded == .listed");
    ctl_json(0, "load fabric", ".unnamed == 2 and .loaded == .listed");
    shell(0, "echo 192.0.2.4 fe80::e41d:2d03:0:401 | ibatctl load -");
    ctl_json(0, "check '192.0.2.[2-4]'", "[.hosts[].dgid[-3:]] == ['201', '301', '401']");
}

static void saved_data_survives_a_restart(void **state)
{
    (void)state;
    restart_windows();
    ctl_json(0, "resolve 192.0.2.3", ".dgid == 'fe80::e41d:2d03:0:301'");
    ctl_json(0, "status",
             ".saved.attached == 2 and .saved.mappings == 1 and .settings.deadline_ms == 60000");
}

static void writers_at_one_time_lose_nothing(void **state)
{
    (void)state;
    shell(0, "for i in 1 2 3 4; do seq -f \"fd00::$i:%g fe80::1\" 2000 | ibatctl load - & done; "
             "for s in 'age-limit 70' 'sa-limit 7' 'confirm-limit 7000'; do ibatctl config $s & "
             "done; wait");
    ctl_json(0, "config",
             "[.age_limit_ms, .deadline_ms, .sa_limit, .confirm_limit_ms] == [70, 60000, 7, 7000]");
    ctl_json(0, "unmap 192.0.2.4", ".removed == 1");
    ctl_json(0, "mappings", "length == 8000 and all(.saved)");
}

static void a_refused_save_changes_nothing(void **state)
{
    (void)state;
    shell(0,
          "cp " SAVED " good && seq 0 65535 | awk '{ printf \"fd01::%x fe80::1\\n\", $1 }' >full");
    ctl_json(1, "load full", ".error == 'too_many'");
    ctl_json(1, "load --replace /dev/null", ".error == 'bad_file'");
    shell(0, "cmp good " SAVED " && test ! -e " SAVED ".new");
    ctl_json(0, "load --replace full", ".loaded == 65536");
}

static void damaged_data_is_reported_and_kept(void **state)
{
    (void)state;
    shell(0, "head -c 1000 good >bad && cp bad " SAVED);
    ctl_json(1, "resolve 192.0.2.2",
             ".error == 'bad_saved_data' and (.message | contains('ibat.dat is damaged'))");
    ctl_json(1, "unmap --all", ".error == 'bad_saved_data'");
    shell(0, "cmp bad " SAVED
             " && cp good bad && printf x | dd of=bad bs=1 seek=900 conv=notrunc && cp bad " SAVED);
    ctl_json(1, "status", ".problems[0].error == 'bad_saved_data'");
    shell(0, "printf '\\3' | dd of=bad bs=1 seek=16 conv=notrunc && cp bad " SAVED);
    ctl_json(1, "config deadline 5", ".message | contains('later release')");
    shell(0, "cmp bad " SAVED " && cp good " SAVED);
}

static void assert_has_all_of_version_1(void)
{
    ctl_json(0, "ports",
             "map([.interface, .gid, .ca_guid, .port, .lid, .pkey, .pkey_index, .vlan]) == ["
             "['ib0', 'fe80::2:c903:0:101', '0002c90300000101', 1, null, 65535, 0, null], "
             "['ib1', 'fec0::b:2:c903:0:102', '0002c90300000100', 2, 21, 32772, 3, null], "
             "['eth0', null, null, null, null, 65535, 0, 7]]");
    ctl_json(
        0, "listings",
        "map([.port_guid, .lid]) | sort == [['0002c90300000101', 11], ['0002c90300000102', 21], "
        "['0002c90300000201', 12], ['02000000fe000001', 1], ['e41d2d0300000301', 13], "
        "['e41d2d0300000401', 14], ['e41d2d0301000401', 15]]");
    ctl_json(0, "mappings",
             "map([.address, .gid]) == [['198.19.0.9', 'fec0::b:2:c903:0:901'], ['fd00::2', "
             "'fe80::2:c903:0:a01']]");
    ctl_json(
        0, "config",
        "[.age_limit_ms, .deadline_ms, .sa_limit, .confirm_limit_ms] == [250, 60000, 3, 45000]");
}

static void a_file_of_version_1_opens_whole(void **state)
{
    (void)state;
    shell(0, "sed 's/#.*//' \"$IBAT_ROOT/tests/ibatctl/version1.hex\" | tr -d ' \\n' | "
             "basenc --base16 -d >" SAVED);
    assert_has_all_of_version_1();
    ctl_json(0, "resolve 198.19.0.9", ".dgid == 'fec0::b:2:c903:0:901'");
    ctl_json(0, "resolve 192.0.2.3", ".dgid == 'fe80::e41d:2d03:0:301' and .dlid == null");
    ctl(0, "config sa-limit 3"); /* which saves it in today's version */
    assert_has_all_of_version_1();
    ctl(0, "attach ib0 --static-paths --sl 0");
    ctl_json(0, "resolve 192.0.2.3", "[.slid, .dlid] == [11, 13]");
}

#define PARAMETERS "'HKLM\\System\\CurrentControlSet\\Services\\ibat\\Parameters'"

/* Release 89b158e's config wrote them there, unless it was given --persistent too. */
static void settings_in_the_registry_hold_until_they_are_set(void **state)
{
    (void)state;
    shell(0, "wine reg add " PARAMETERS " /v SaLimit /t REG_DWORD /d 5 && "
             "wine reg add " PARAMETERS " /v AgeLimitMs /t REG_DWORD /d 90");
    ctl_json(0, "config", "[.age_limit_ms, .deadline_ms, .sa_limit] == [90, 60000, 5]");
    ctl(0, "install");
    ctl_json(0, "config sa-limit default",
             ".running and [.age_limit_ms, .deadline_ms, .sa_limit] == [90, 60000, 8]");
    shell(0, "for s in 'age-limit 71' 'deadline 60001' 'sa-limit 9' 'confirm-limit 7001'; do "
             "ibatctl config $s & done; wait");
    ctl_json(0, "config",
             "[.age_limit_ms, .deadline_ms, .sa_limit, .confirm_limit_ms] == [71, 60001, 9, 7001]");
    ctl_json(0, "unmap --all", ".removed == 2 and .ports_removed == 7");
}

int saved_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_nothing_saved_the_messages_say_what_to_do),
        cmocka_unit_test(roce_needs_only_to_be_declared),
        cmocka_unit_test(the_adapters_key_has_the_last_word),
        cmocka_unit_test(a_port_serves_one_interface_in_a_partition),
        cmocka_unit_test(what_ibnetdiscover_prints_names_the_peers),
        cmocka_unit_test(saved_data_survives_a_restart),
        cmocka_unit_test(writers_at_one_time_lose_nothing),
        cmocka_unit_test(a_refused_save_changes_nothing),
        cmocka_unit_test(damaged_data_is_reported_and_kept),
        cmocka_unit_test(a_file_of_version_1_opens_whole),
        cmocka_unit_test(settings_in_the_registry_hold_until_they_are_set),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
