/* An administrator declares InfiniBand ports on a machine with no driver, in order. The listings
 * are a real ibnetdiscover's, and the paths are held to a real OpenSM's. */
#include "run.h"

#include <stdio.h>

#define OWN "fe80::2:c903:0:101"

/* Each field of the answer must be null or the SA's, and so many must not be null. */
static void assert_agrees_with_sa(const char *address, const char *gid, const char *pkey, int known)
{
    char command[512];

    snprintf(command, sizeof(command),
             "ibatctl resolve %s --json | \"$IBAT_ROOT/tests/ibatctl/agrees-with-sa\" " OWN
             " %s %s %d",
             address, gid, pkey, known);
    shell(0, command);
}

enum {
    GIDS_AND_PKEY = 3,
    ALL_BUT_THE_RATE = 12
};

static void attach_asks_for_what_it_cannot_know(void **state)
{
    (void)state;
    ctl(0, "config deadline 60000");
    ctl_json(2, "attach ib0", ".message | contains('needs --pkey')");
    ctl_json(2, "attach ib0 --pkey 8001", ".message | contains('0x8001 or 0x1f41')");
    ctl_json(2, "attach ib0 --pkey 0xffff --static-paths", ".message | contains('needs --sl')");
}

static void one_script_fits_every_node_in_either_order(void **state)
{
    (void)state;
    ctl_json(0, "attach ib0 --pkey 0xffff", ".gid == null");
    ctl_json(1, "resolve 192.0.2.2",
             ".error == 'port_not_listed' and (.message | contains('ib0'))");
    ctl_json(1, "attach ib0.8004 --pkey 0x7fff", ".error == 'port_in_use'");
    shell(0, "ibnetdiscover >fabric.txt && ibatctl load fabric.txt");
    ctl_json(0, "attach ib0.8004 --pkey 0x8004", ".gid == '" OWN "'");
    ctl_json(0, "ports",
             "map([.interface, .ca_guid, .port, .port_guid, .lid, .pkey_index]) == [['ib0', "
             "'0002c90300000100', 1, '0002c90300000101', null, null], ['ib0.8004', "
             "'0002c90300000100', 1, '0002c90300000101', null, null]]");
    assert_agrees_with_sa("192.0.2.3", "fe80::e41d:2d03:0:301", "0xffff", GIDS_AND_PKEY);
    assert_agrees_with_sa("198.51.100.2", "fe80::2:c903:0:201", "0x8004", GIDS_AND_PKEY);
}

static void that_holds_when_the_lids_change(void **state)
{
    (void)state;
    shell(0, "lab set 'peer ib0 guid=e41d2d0300000301 lid=33 ip=192.0.2.3' && "
             "lab set 'peer ib0 guid=0002c90300000401 lid=13 ip=192.0.2.4'");
    assert_agrees_with_sa("192.0.2.3", "fe80::e41d:2d03:0:301", "0xffff", GIDS_AND_PKEY);
    ctl_json(1, "resolve 192.0.2.4", ".error == 'not_listed'");
}

static void static_paths_are_the_sas(void **state)
{
    (void)state;
    shell(0, "ibnetdiscover >fabric.txt && ibatctl load fabric.txt && "
             "ibatctl attach ib0 --static-paths --sl 0 && "
             "ibatctl attach ib0.8004 --static-paths --sl 3");
    assert_agrees_with_sa("192.0.2.3", "fe80::e41d:2d03:0:301", "0xffff", ALL_BUT_THE_RATE);
    assert_agrees_with_sa("198.51.100.2", "fe80::2:c903:0:201", "0x8004", ALL_BUT_THE_RATE);
    ctl_json(0, "resolve 192.0.2.1 224.0.0.1", ".dgid == 'ff12:401b:ffff::1' and .sl == null");
    shell(0, "sed 's/# lid 33 lmc/# lid 12 lmc/' fabric.txt | ibatctl load -");
    ctl_json(0, "resolve 192.0.2.2", ".dgid == 'fe80::2:c903:0:201' and .dlid == null");
}

static void a_guid_must_give_the_mac(void **state)
{
    (void)state;
    ctl_json(1, "attach ib1 --pkey 0xffff --guid 0002c90300000201",
             ".error == 'wrong_guid' and (.message | contains('but to 0002c90300000102'))");
    ctl_json(1, "attach ib1 --pkey 0xffff --port 3", ".error == 'listing_contradicts'");
    ctl(0, "attach ib1 --pkey 0xffff --guid fec0:0:0:a:2:c903:0:102");
    ctl(0, "attach ib1 --pkey 0x8001");
    ctl_json(0, "resolve 10.2.0.2",
             "[.sgid, .dgid, .pkey] == ['fec0::a:2:c903:0:102', 'fec0::a:2:c903:0:202', 32769]");
    ctl(0, "attach ib1 --guid 1122334455667788 --force");
    ctl_json(0, "attach ib1 --pkey 0xffff", ".gid == 'fec0::a:1122:3344:5566:7788'");
    shell(0, "ibatctl detach ib1 && ibatctl attach ib1 --pkey 0xffff");
}

static void a_listing_is_one_fabric(void **state)
{
    (void)state;
    shell(0, "ibnetdiscover -p | grep ^CA >all && grep -E ' 0x0002c90300000[12]02 ' all >second && "
             "grep -vf second all >first && grep -v ' 0xe41d' first >retired");
    ctl_json(0, "load second", ".loaded == 2 and .listed == 2");
    ctl_json(0, "load first", ".replaced == 0 and .listed == .loaded + 2");
    ctl_json(0, "load retired", ".replaced == .loaded + 1 and .listed == .loaded + 2");
    ctl_json(0, "listings",
             "map(select(.listing == 1) | [.port_guid, .lid]) == [['0002c90300000102', 21], "
             "['0002c90300000202', 22]] and all(.port_guid != 'e41d2d0300000301')");
    ctl_json(1, "resolve 192.0.2.3", ".error == 'not_listed'");
    ctl_json(0, "resolve 10.2.0.2", ".dgid == 'fe80::2:c903:0:202'");
    ctl_json(1, "resolve 192.0.2.1 10.2.0.1", ".error == 'local_unreachable'");
}

/* As on Windows, an adapter is replaced while the machine is off. */
static void a_replaced_adapter_is_followed_or_noticed(void **state)
{
    (void)state;
    shell(0, "ibatctl attach ib0 --guid 0002c90300000101 && "
             "ip link set ib0 address 02:02:c9:00:09:01 && "
             "ip link set ib1 address 02:02:c9:00:09:02");
    restart_windows();
    ctl_json(1, "resolve 192.0.2.1",
             ".error == 'wrong_guid' and (.message | contains('replaced'))");
    ctl_json(1, "resolve 10.2.0.1", ".error == 'port_not_listed'");
    shell(0, "sed 's/1 0x0002c90300000102/2 0x0002c90300000902/' second | ibatctl load -");
    ctl_json(0, "ports", ".[] | select(.interface == 'ib1') | [.port, .ca_guid] == [2, null]");
    ctl_json(0, "resolve 10.2.0.1", ".sgid == 'fe80::2:c903:0:902'");
}

int declared_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attach_asks_for_what_it_cannot_know),
        cmocka_unit_test(one_script_fits_every_node_in_either_order),
        cmocka_unit_test(that_holds_when_the_lids_change),
        cmocka_unit_test(static_paths_are_the_sas),
        cmocka_unit_test(a_guid_must_give_the_mac),
        cmocka_unit_test(a_listing_is_one_fabric),
        cmocka_unit_test(a_replaced_adapter_is_followed_or_noticed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
