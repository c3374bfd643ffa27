/* load, mappings, unmap, attach and detach. */
#include "run.h"

#define TWO_MAPPINGS \
    "map([.address, .gid]) == [['192.0.2.2', 'fe80::a'], ['198.19.0.9', 'fec0:0:0:b::b']]"

static int unmap_all(void **state)
{
    (void)state;
    ctl(0, "unmap --all");
    return 0;
}

static void mappings_win_over_arp_and_cross_gateways(void **state)
{
    (void)state;
    shell(0, "printf 'node2 fe80::1\\n198.19.0.9 fec0:0:0:b::b\\n' >a; echo 192.0.2.2 fe80::a >b");
    ctl_json(0, "load a", ".loaded == 2");
    ctl(0, "load b");
    assert_output("Loaded 1 mapping.\n");
    ctl_json(0, "mappings", TWO_MAPPINGS);
    ctl_json(0, "resolve 192.0.2.2", ".dgid == 'fe80::a'");
    ctl_json(0, "explain 198.19.0.9", ".dgid == 'fec0:0:0:b::b' and .back_end == 'mapping'");
    ctl_json(1, "unmap node2 192.0.2.77", ".error == 'not_mapped'");
    ctl_json(0, "unmap node2 192.0.2.2", ".removed == 1");
    ctl_json(0, "resolve 192.0.2.2", ".dgid == 'fe80::2:c903:0:201'");
    shell(0, "printf 'GID;Rack;Host\\r\\nfe80::c;4;self\\r\\n' | ibatctl load --replace -");
    ctl(0, "mappings");
    assert_output("# ADDRESS  GID\n192.0.2.1  fe80::c\n");
}

static void files_load_however_they_were_saved(void **state)
{
    static const char *const savers[] = {
        "{ printf '\\377\\376'; iconv -f utf-8 -t utf-16le clean; } >'é 主机.txt'",
        "{ printf '\\376\\377'; iconv -f utf-8 -t utf-16be clean; } >'é 主机.txt'",
        "iconv -f utf-8 -t cp1252 clean >'é 主机.txt'",
        "ibatctl load clean && ibatctl mappings >'é 主机.txt' && ibatctl unmap --all"};

    (void)state;
    shell(0,
          "printf '# Müller\\r\\n\\r\\nNODE2\\tFE80::A\\r\\n198.19.0.9 fec0:0:0:b::b # é' >clean");
    for (size_t i = 0; i < sizeof(savers) / sizeof(*savers); i++) {
        shell(0, savers[i]);
        ctl(0, "load 'é 主机.txt'");
        ctl_json(0, "mappings", TWO_MAPPINGS);
        unmap_all(NULL);
    }
}

static void a_bad_file_changes_nothing(void **state)
{
    (void)state;
    shell(0, "printf '192.0.2.2 fe80::a\\n\\n192.0.2.3 \"\\\\\\033[2Jé\\n' >'bäd'; "
             "printf '192.0.2.2 fe80::a\\nnode9 fe80::b\\n' >unknown");
    ctl(1, "load bäd");
    assert_errors_have("bäd, line 3: \"\"\\\\x1b[2Jé\" is not a GID");
    ctl_json(1, "load bäd", ".message | startswith('bäd, line 3') and contains('\\\\\\u001b[2Jé')");
    ctl(1, "load unknown");
    assert_errors_have("unknown, line 2: no address was found for the name \"node9\"");
    shell(1, "printf 'node2 fe80::a\\n192.0.2.3 fe80::b\\n192.0.2.2 fe80::c' | ibatctl load -");
    assert_errors_have("line 3: gives 192.0.2.2 the GID fe80::c, but line 1 gives it fe80::a");
    ctl(1, "load missing");
    assert_errors_have("cannot open missing");
    ctl_json(0, "mappings", ". == []");
}

static void the_limit_is_kept(void **state)
{
    (void)state;
    shell(0, "seq 0 65535 | awk '{ printf \"fd00::%x fe80::1\\n\", $1 }' >full; "
             "echo 192.0.2.2 fe80::a >one; cat full one >over");
    ctl_json(1, "load over", ".error == 'too_many'");
    ctl_json(0, "load full", ".loaded == 65536");
    ctl_json(1, "load one", ".error == 'too_many'");
    ctl_json(0, "unmap --all", ".removed == 65536");
}

static void an_attached_port_resolves_mappings_and_loopback(void **state)
{
    (void)state;
    ctl_json(1, "attach ib0 --guid 0002c90300000901", ".error == 'has_hooks'");
    ctl_json(1, "attach vendor0 --guid 0002c90300000101 --force --pkey ffff",
             ".error == 'port_in_use'");
    ctl_json(1, "attach ib9 --guid 0002c90300000901", ".error == 'unknown_interface'");
    ctl(0, "attach VENDOR0 --guid 0002:C903:0000:0901 --force --prefix fec0:: --pkey 0x8005 "
           "--pkey-index 2");
    ctl_json(0, "resolve 10.9.0.1", ".dgid == 'fec0::2:c903:0:901' and .sgid == .dgid");
    ctl_json(1, "explain 10.9.0.2",
             ".error == 'not_mapped' and .warnings[0].warning == 'declared_port'");
    shell(0, "echo 10.9.0.2 fec0::c | ibatctl load -");
    ctl_json(0, "resolve 10.9.0.2",
             ".dgid == 'fec0::c' and .pkey == 32773 and .pkey_index == 2 and .dlid == null");
    ctl_json(0, "detach 10.9.0.1", ".interface == 'vendor0'");
    ctl_json(1, "detach vendor0", ".error == 'not_attached'");
    ctl(1, "resolve 10.9.0.2");
}

int mapping_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(mappings_win_over_arp_and_cross_gateways, unmap_all),
        cmocka_unit_test_teardown(files_load_however_they_were_saved, unmap_all),
        cmocka_unit_test_teardown(a_bad_file_changes_nothing, unmap_all),
        cmocka_unit_test_teardown(the_limit_is_kept, unmap_all),
        cmocka_unit_test_teardown(an_attached_port_resolves_mappings_and_loopback, unmap_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
