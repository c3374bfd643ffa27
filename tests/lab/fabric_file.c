#include <string.h>

#include "file/model.h"
#include "test.h"

#define IB0 "local ib0 guid=0002c90300000101 ip=192.0.2.1/24"
#define ETH0 "local eth0 link=roce guid=0002c9fffe000401 ip=203.0.113.1/24"
#define PEER "peer ib0 guid=0002c90300000201 ip=192.0.2.2"

static struct mistake mistake;
static struct line line;

static struct model *load(const char *text)
{
    struct model *model = model_load(text, strlen(text), &mistake);

    if (!model)
        fail_msg("line %u: %s", mistake.line, mistake.cause);
    return model;
}

static const struct line *parsed(const char *text)
{
    static char copy[200];

    strncpy(copy, text, sizeof(copy) - 1);
    assert_true(line_parse(copy, &line, &mistake));
    return &line;
}

static void assert_is_the_clean_file(const void *bytes, size_t size)
{
    struct model *model = model_load(bytes, size, &mistake);

    assert_non_null(model);
    assert_int_equal(model->peer_count, 1);
    assert_int_equal(model->locals[0]->line.addresses[0].length, 24);
    assert_int_equal(peer_of_line(model, parsed(PEER), 0)->node->guid, 0x0002c90300000201);
    model_free(model);
}

static void a_file_reads_the_same_however_it_was_saved(void **state)
{
    static const char *const forms[] = {
        IB0 "\n" PEER "\n",
        IB0 "\r\n\r\n" PEER,
        IB0 "\r" PEER "\r\x1a",
        "\xef\xbb\xbf" PEER "\n\xef\xbb\xbf" IB0,
        "# caf\xe9 \x83\x5c\n" IB0 "#\xff\n \t\n" PEER " # \xe2\x80\x94",
        "\tLOCAL\tIB0  GUID=0X0002C90300000101\tIP=192.0.2.1/24 LINK=IB \n"
        "Peer Ib0 Guid=0002:c903:0000:0201 Ip=192.0.2.2",
    };
    static const uint16_t wide[] = u"\ufeff# \u65e5\u0a0d\r\n" IB0 "\r\n" PEER "\r\n";
    uint16_t swapped[sizeof(wide) / 2];

    (void)state;
    for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++)
        assert_is_the_clean_file(forms[i], strlen(forms[i]));
    for (size_t i = 0; i < sizeof(wide) / 2; i++)
        swapped[i] = __builtin_bswap16(wide[i]);
    assert_is_the_clean_file(wide, sizeof(wide) - 2);
    assert_is_the_clean_file(swapped, sizeof(wide) - 2);
    assert_null(model_load(wide, sizeof(wide) - 3, &mistake));
    assert_non_null(strstr(mistake.cause, "cut short"));
    assert_null(model_load(u"" IB0, 2 * strlen(IB0), &mistake));
    assert_non_null(strstr(mistake.cause, "without a byte order mark"));
}

static void a_mistake_has_its_line_and_cause(void **state)
{
    static const char *const cases[][2] = {
        {"host ib0", "not local, peer, route or sm"},
        {"local guid=0002c90300000102", "needs an interface's name"},
        {"local ib1", "needs guid="},
        {"local lo guid=0002c90300000102", "keeps the name"},
        {"local ib1 guid=0002c9030000010", "16 hexadecimal digits"},
        {"local ib1 guid=0002c90300000101", "already has this guid and partition"},
        {"local ib1 guid=0002c90300000101 pkey=1 lid=6", "lid differs"},
        {"local ib1 guid=0002c90300000102 pkey=0x8000", "a P_Key"},
        {"local ib1 guid=0002c90300000102 vlan=1", "vlan means nothing with link=ib"},
        {"local ib1 guid=0002c90300000102 ip=192.0.2.1/33", "prefix length"},
        {"local IB0 guid=0002c90300000102", "already a local line"},
        {"local v1 link=roce guid=0002c9fffe000401 vlan=1 slot=3 ip=10.0.0.1/8", "are taken"},
        {"local ib1 guid=0002c90300000102 driver=mlx", "hooks, winofed2, winofed3 or none"},
        {"local ib1 guid=0002c90300000102 error=6", "0, 5, 67, 87"},
        {"local e link=none reg:=1", "a name of 1 to 63 characters"},
        {"local e link=none reg:VlanID=\"1\"", "no quotation mark"},
        {"local e link=none reg:VlanID=1 REG:vlanid=-", "reg:vlanid is given twice"},
        {"local e link=none reg:VlanID=dword:0x100000000", "not like dword:42"},
        {"local e link=none reg:VlanID=hex:01,2", "not like dword:42 or hex:2a,00"},
        {PEER " reg:VlanID=1", "not a key of peer lines"},
        {PEER " path_mtu=1500", "path_mtu means nothing with link=ib"},
        {PEER " colour=red", "unknown key 'colour'"},
        {PEER " slot=2", "not a key of peer lines"},
        {PEER " delay", "not KEY=VALUE"},
        {PEER " delay=1 delay=2", "given twice"},
        {PEER " loss=101", "from 0 to 100"},
        {PEER " lid=5", "lid 5 is that of port 0002c90300000101"},
        {PEER " pkey=0x8001", "not in the partition"},
        {PEER " prefix=fec0::1", "64-bit"},
        {PEER " count=50000", "more ports than"},
        {PEER "/24", "takes no prefix length"},
        {PEER ",224.0.0.1", "cannot be the address"},
        {PEER "\xc2\xa0", "byte 0xc2 in column 44"},
        {"peer ib9 guid=0002c90300000201 ip=192.0.2.2", "no local line has the name ib9"},
        {"peer ib0 guid=0002c90300000101 ip=192.0.2.2", "a port of this host"},
        {"peer eth0 ip=203.0.113.2", "needs mac="},
        {"peer eth0 mac=01:00:00:00:00:01 ip=203.0.113.2", "a unicast MAC"},
        {"route 198.18.0.1/15 via 203.0.113.9", "beyond its prefix length"},
        {"route 198.18.0.0/15 via 203.0.113.9 dev ib0", "in no subnet of ib0"},
        {"route 198.18.0.0/15", "via, dev or both"},
        {"sm other", "sm opensm"},
    };
    char text[400];

    (void)state;
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        char *end = stpcpy(stpcpy(text, IB0 " lid=5\r\n" ETH0 "\n\n"), cases[i][0]);

        if (model_load(text, end - text, &mistake) || mistake.line != 4 ||
            !strstr(mistake.cause, cases[i][1]))
            fail_msg("%s: line %u: %s", cases[i][0], mistake.line, mistake.cause);
    }
}

static void a_range_is_as_many_peers_each_with_a_lid_of_its_own(void **state)
{
    struct model *model = load(IB0 "\n" PEER " count=10000\n"
                                   "peer ib0 guid=0002c90300900000 ip=192.1.0.0 lid=3");
    const struct peer *last = peer_of_line(model, parsed("peer ib0 ip=192.0.41.17"), 0);

    (void)state;
    assert_int_equal(last->node->guid, 0x0002c90300000201 + 9999);
    assert_int_equal(last->node->lid, 10002);
    assert_int_equal(model->lids[3]->guid, 0x0002c90300900000);
    assert_true(model_set(model, parsed("peer ib0 guid=0002c90300900001 ip=192.0.2.9"), &mistake));
    assert_int_equal(model->peer_count, 10001);
    assert_true(model_remove(model, parsed("peer ib0 ip=192.0.2.2 count=9000"), &mistake));
    assert_int_equal(model->peer_count, 1001);
    model_free(model);
}

static void lines_with_one_guid_share_a_port(void **state)
{
    struct model *model = load(IB0 " ca=0002c90300000100\n"
                                   "local ib0.42 guid=0002c90300000101 pkey=0x0042");
    uint16_t table[MAX_PKEYS];

    (void)state;
    assert_int_equal(port_value(model, model->locals[1], KEY_CA), 0x0002c90300000100);
    assert_int_equal(port_pkeys(model, model->locals[0], table), 2);
    assert_memory_equal(table, ((uint16_t[]){0xffff, 0x0042}), 4);
    assert_true(model_set(model, parsed(IB0 " pkeys=0x7fff,0,0x8005"), &mistake));
    assert_int_equal(local_pkey(model, model->locals[0]), 0x7fff);
    assert_int_equal(local_pkey(model, model->locals[1]), 0);
    model_free(model);
}

static void a_new_interface_finds_its_port_down(void **state)
{
    struct model *model = load(IB0);

    (void)state;
    model->locals[0]->down = true;
    assert_true(model_set(model, parsed("local ib1 guid=0002c90300000101 pkey=1"), &mistake));
    assert_true(model_set(model, parsed("local ib2 guid=0002c90300000102"), &mistake));
    assert_true(model->locals[1]->down);
    assert_false(model->locals[2]->down);
    model_free(model);
}

static void a_refused_line_changes_nothing(void **state)
{
    struct model *model = load(IB0 " lid=20\n" PEER);

    (void)state;
    assert_false(model_set(
        model, parsed("peer ib0 guid=0002c90300000300 ip=192.0.2.2 lid=15 count=9"), &mistake));
    assert_int_equal(model->peer_count, 1);
    assert_int_equal(peer_of_line(model, parsed(PEER), 0)->node->guid, 0x0002c90300000201);
    assert_false(model_set(model, parsed("local ib1 guid=0002c90300000201"), &mistake));
    assert_non_null(strstr(mistake.cause, "a port of a peer"));
    assert_null(model->locals[1]);
    model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_mistake_has_its_line_and_cause),
        cmocka_unit_test(a_range_is_as_many_peers_each_with_a_lid_of_its_own),
        cmocka_unit_test(lines_with_one_guid_share_a_port),
        cmocka_unit_test(a_new_interface_finds_its_port_down),
        cmocka_unit_test(a_refused_line_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
