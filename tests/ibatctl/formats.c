/* The files that ibatctl reads, and the folding of host names. */
#include <stdio.h>
#include <stdlib.h>

#include "base/list.h"
#include "files/formats.h"
#include "test.h"

#define GID "fe80::2:c903:0:201"

static char entries[4096];

static void note(const char *first, const char *second)
{
    size_t used = strlen(entries);

    snprintf(entries + used, sizeof(entries) - used, "%s%s%s%s", used ? " " : "", first,
             second ? "=" : "", second ? second : "");
}

static void note_host(void *context, const struct entry *entry)
{
    (void)context;
    note(entry->host, entry->rdma_host == entry->host ? NULL : entry->rdma_host);
}

static void note_mapping(void *context, const struct entry *entry)
{
    (void)context;
    note(entry->host, gid_text(&entry->gid).text);
}

static void note_port(void *context, const struct entry *entry)
{
    char facts[96];

    (void)context;
    snprintf(facts, sizeof(facts), "%d,%s/%d", swap16(entry->lid),
             entry->ca_guid ? guid_text(entry->ca_guid).text : "", entry->port_number);
    note(guid_text(entry->gid.unicast.interface_id).text, facts);
}

/* Gives the entries with blanks between, or "LINE: mistake". */
static const char *read_bytes(format_reader *format, entry_visitor *visit, const char *bytes,
                              size_t size)
{
    char *text = test_malloc(size + 1);
    struct reader reader;

    entries[0] = '\0';
    if (reader_start(&reader, memcpy(text, bytes, size), size, 100)) {
        assert_int_equal(is_listing(&reader), format == listing_read);
        format(&reader, visit, NULL);
    }
    if (reader.warning)
        note(reader.warning, NULL);
    if (reader.error[0])
        snprintf(entries, sizeof(entries), "%u: %s", reader.line, reader.error);
    test_free(text);
    return entries;
}

/* A mistake need only have its line and the words given: "2: has no GID". */
static void check(format_reader *format, entry_visitor *visit, const char *const cases[][2],
                  size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *found = read_bytes(format, visit, cases[i][0], strlen(cases[i][0]));
        const char *expected = cases[i][1];
        bool is_mistake = *expected && strncmp(expected + 1, ": ", 2) == 0;

        if (is_mistake ? strncmp(found, expected, 3) != 0 || !strstr(found, expected + 3)
                       : strcmp(found, expected) != 0)
            fail_msg("%s\ngave: %s\nnot:  %s", cases[i][0], found, expected);
    }
}

static void host_lists_give_the_hosts_that_the_launcher_would_use(void **state)
{
    static const char *const cases[][2] = {
        {"a 4\nb 4,0xf\nc 2,0x3:0,0xC:1 # MS-MPI", "a b c"},
        {"a:4\n192.0.2.1:2 binding=user:0,1\nc:4:ifhn=c-ib\nd ifhn=fd00::4\ne:2 -ifhn e-ib",
         "a 192.0.2.1 c=c-ib d=fd00::4 e=e-ib"},
        {"a:ifhn=a-ib\nb:4:ifhn=fd00::2\nc IFHN = c-ib user=me\nd", "a=a-ib b=fd00::2 c=c-ib d"},
        {"a slots = 4\nme@b slots=4 max_slots =8\nc slots= 2", "a b c"},
        {"n[008-011]\nn[9-10,3]-ib", "n008 n009 n010 n011 n9-ib n10-ib n3-ib"},
        {"r[1-2]n[1,3],gpu7*4, x:2,", "r1n1 r1n3 r2n1 r2n3 gpu7 x"},
        {"192.0.2.[9-10]:4\n2001:db8::1:4\nfe80::2%3\nrack1.7",
         "192.0.2.9 192.0.2.10 2001:db8::1:4 fe80::2%3 rack1.7"},
        {"a,4\n,\n\n", "a"},
        {"2 wn1 8 wn2 8", "wn1 wn2"},
        {"2 head login", "head login"},
        {"3 wn1 8 wn2 8", "1: starts with 3 as its number of hosts, but has 2"},
        {"wn1 8 login 8\nwn3 wn3 wn10 wn10", "wn1 login wn3 wn10"},
        {"wn1 8 rack", "1: a line of its own"},
        {"192.0.2.1 wn1", "1: a line of its own"},
        {"wn1 ,0x3\nwn2 ,0x3:0,0xC:1\na , b;8", "wn1 wn2 a b"},
        {"rank 0=wn1 slot=0\nrank 1 = wn2 slot=1:0-2\nrank 4", "wn1 wn2 rank"},
        {"wn1 8 all.q@wn1 UNDEFINED\nwn2 8 all.q@wn2 <NULL>", "wn1 wn2"},
        {"\"wn1\",\"8\"\n\"wn2\"", "wn1 wn2"},
        {"n[1-99]\nm\nm\nm ifhn=x", "4: more than 100 hosts"},
        {"a\na\na:4\nb\nb ifhn=x\nb", "a b b=x b"},
        {"-n 4 -host wn1", "1: \"-host\" follows"},
        {"wn1\n----", "2: neither an IP address nor a host name"},
        {"\na b", "2: a line of its own"},
        {"a 2001:db8::1", "1: a line of its own"},
        {"fe80:2:c903", "1: is not an IP address"},
        {"a:", "1: is not an IP address"},
        {"4", "1: is not an IP address"},
        {"192.0.2.[255-256]", "1: \"192.0.2.256\" is not an IP address"},
        {"a ifhn=192.0.2", "1: \"192.0.2\" is not an IP address"},
        {"n[1-2] ifhn=x", "1: ifhn names one host"},
        {"n[2-1]", "1: is not a range"},
        {"n[1-", "1: is not a range"},
        {"n[]", "1: is not a range"},
        {"n[a-c]", "1: is not a range"},
        {"n[1-60]\nm[1-41]", "2: more than 100 hosts"},
        {"n[0-999999999][0-999999999][0-999999999][0-999999999]", "1: more than 100 hosts"},
    };

    (void)state;
    check(host_list_read, note_host, cases, COUNT_OF(cases));
}

static void a_table_gives_its_hosts_and_no_word_of_its_header(void **state)
{
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
    static const char *const tables[] = {
        "\r\nName\r\n----\r\nwn1 \r\nwn2 \r\n\r\n",
        "\x1b[32;1mThing\x1b[0m\n-----\nwn1\nwn2",
        "OS          Cores NetBiosName State\n"
        "--          ----- ----------- -----\n"
        "S\xc3\xa9rver 2019     8 wn1         Online\n"
        "               16 wn2         Not ready",
        "#TYPE Selected.Node\n\"State\",\"Name\"\n\"Up, idle\",\"wn1\"\n\"a\nb\",\"wn2\"",
        "Host,Cores\nwn1,8\n,\nwn2,8\nHost,Cores\nTotal,16",
        "host\nwn1\nwn2",
        "server,cores\nwn1,8\nwn2,8",
        "sep=;\nOur nodes;;\nAs of 2026-01-05;;\n;;\nRack;IP address;Host "
        "name\n1;10.9.0.1;wn1\n2;;wn2",
        "Cluster nodes\n\nHost Cores\nwn1 8\nwn2 8",
        "Notes\tNode\nthe head node\twn1\n\twn2",
        "| Host | Cores |\n|---|---|\n| wn1 | 8 |\n| wn2 | 8 |",
        "OS          Memory Name\n--          ------ ----\nServer 17179869184 wn1\nA B             "
        " 8 wn2",
        "Rack Host\n---- ----\nrack12 wn1\nr2 wn2",
        "PARTITION AVAIL NODES STATE NODELIST\nbatch* up 2 idle wn[1-2]",
    };
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    static const char *const others[][2] = {
        {"server\nclient", "server client"},
        {"login # head, node\nwn1", "login wn1"},
        {"Rack #,Host\n4,wn1", "wn1"},
        {"server,client", "server client"},
        {"alpha\nhost\nbeta", "alpha host beta"},
        {"node 4\nhost slots=4", "node host"},
        {"Address\n192.0.2.1", "192.0.2.1"},
        {"Host\nwn1 login", "2: a line of its own"},
        {"Box,Cores\nwn1,8", "1: no column is headed Host"},
        {"Box Cores\n--- -----\nwn1     8", "1: no column is headed Host"},
        {"Host Cores\n---- -----\nnode100 8", "node100"},
        {"OS Host\n-- ----\nServer 2019 wn1", "3: does not line up with the dashes"},
        {"Host,Cores\nwn1,8\n,8", "3: has no host under \"Host\""},
        {"Host,Cores\nwn1,8\n192.0.2,8", "3: is not an IP address"},
        {"Host\nn[1-60]\nm[1-41]", "3: more than 100 hosts"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        check(host_list_read, note_host, &(const char *const[2]){tables[i], "wn1 wn2"}, 1);
    check(host_list_read, note_host, others, COUNT_OF(others));
}

static void a_line_that_no_list_has_is_refused_unread(void **state)
{
    size_t size = 9 << 20;
    char *line = memset(test_malloc(size), 'a', size);

    (void)state;
    assert_string_equal(read_bytes(host_list_read, note_host, line, size),
                        "1: is longer than 8 MiB, so this is no list");
    test_free(line);
}

static void hosts_files_read_alike_however_they_were_saved(void **state)
{
    static const char *const files[] = {
        "a fe80::1\n\nb fe80::2\n",
        "\xef\xbb\xbf"
        "a\tFE80::1\r\n \t\r\nb   fe80:0:0:0:0:0:0:0002",
        "a fe80::1#\x83\x5c\r# \xfc\rb fe80::2 # x\r\x1a",
        "  a\xc2\xa0"
        "fe80::1\r\r\n\r\r\n\xef\xbb\xbf"
        "b fe80::2 \r\r\n",
        "a,fe80::1,\n,,\n\"b\"; \"fe80::2\"",
        "Host GID\na fe80::1 # x\nb  fe80::2",
        "\r\nName GID\r\n---- ---\r\na    fe80::1\r\nb    fe80::2\r\n",
        "| Host | GID |\n|---|---|\n| a | fe80::1 |\n| b | fe80::2 |",
        "sep=;\nOur cluster;;\n;;\nRack;Port GID;Host name\nRack #4;fe80::1;a\n;;\n\"4;5\" ; "
        "fe80::2 ;b\n",
        "#TYPE Object\n\"Notes\",\"Name\",\"GID\"\n\"19\"\" "
        "wide,\nnew\",\"a\",\"fe80::1\"\n,b,fe80::2",
        "name\tIP address\tGUID\tGID\nx\ta\t1\tfe80::1\nb\t\t\tfe80::2",
        "notes,host,gid\n\"open,a,fe80::1\n\"x\",b,fe80::2",
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        check(hosts_file_read, note_mapping,
              &(const char *const[2]){files[i], "a=fe80::1 b=fe80::2"}, 1);
}

static void a_hosts_file_is_never_read_as_something_else(void **state)
{
    static const char *const cases[][2] = {
        {"\nnode", "2: has no GID"},
        {"node 192.0.2.1", "1: is not a GID"},
        {"node ::", "1: not the GID of a port"},
        {"node ff12::1", "1: not the GID of a port"},
        {"node fe80::1 rack4", "1: follows the GID"},
        {"192.0.2 fe80::1", "1: not an IP address"},
        {"192.0.2.010 fe80::1", "1: not an IP address"},
        {"0XC0.0.2.1 fe80::1", "1: not an IP address"},
        {"192.0.2.0x10 fe80::1", "1: not an IP address"},
        {"fe80::2%3 fe80::1", "1: has a scope"},
        {"node[1-4] fe80::1", "1: nor a host name"},
        {"a 00:02:c9:03:00:00:02:01",
         "1: is a GUID, not a GID; with the usual subnet prefix, write " GID},
        {"a 0002:c903:0000:0201", "1: write " GID},
        {"host,guid\na,0x2c90300000201", "2: write " GID},
        {"a fe80:0:0:0:2:c903:0:201", "a=" GID},
        {"a 80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:02:01", "a=" GID},
        {"00:02:c9:03:00:00:02:01 fd00::2", "1: is a GUID"},
        {GID " 192.0.2.2", "1: looks like a GID"},
        {GID " node2", "1: looks like a GID"},
        {GID " 2001:db8::2", "1: looks like a GID"},
        {GID " fe80::202:c903:0:201", "1: looks like a GID"},
        {"fd00::2:c903:0:201 2001:db8::2", "1: looks like a GID"},
        {"ip,gid\n" GID ",2001:db8::2", "2: looks like a GID"},
        {"gid,ip\n" GID ",2001:db8::2", "2001:db8::2=" GID},
        {"ip,gid\nfe80::2,fd00::5", "fe80::2=fd00::5"},
        {"fe80::202:c903:0:201 fd00::2:c903:0:201", "fe80::202:c903:0:201=fd00::2:c903:0:201"},
        {"ip,ipv6,gid\n", "1: two columns"},
        {"n,host,gid\n\"1\n2\",a,fe80::1\n3,,fe80::2", "4: has no host"},
        {"a fe80::1\nhost gid", "2: is not a GID"},
    };
    char long_word[WORD_SIZE];

    (void)state;
    check(hosts_file_read, note_mapping, cases, COUNT_OF(cases));
    assert_non_null(
        strstr(read_bytes(hosts_file_read, note_mapping, "\n#\0", 3), "2: holds a NUL"));
    memset(long_word, 'a', sizeof(long_word));
    assert_non_null(
        strstr(read_bytes(hosts_file_read, note_mapping, long_word, WORD_SIZE), "than 255"));
    assert_non_null(
        strstr(read_bytes(host_list_read, note_host, long_word, WORD_SIZE), "than 255"));
}

#define SWITCH_BLOCK \
    "Switch\t8 \"S-1\"\t# \"sw\" base port 0 lid 2 lmc 0\n" \
    "[1]\t\"H-200\"[1](201) \t# \"a\" lid 12 4xSDR\n" \
    "[2]\t\"H-300\"[2](302) \t# \"b\" lid 65535 4xSDR\n\n"
#define BLOCK_A "Ca\t2 \"H-200\"\t# \"a\"\n[1](201) \t\"S-1\"[1]\t# lid 12 lmc 0 \"sw\" lid 2\n\n"
#define BLOCK_B "Ca\t2 \"H-300\"\t# \"b\"\n[2](302) \t\"S-1\"[2]\t# lid 65535 lmc 0"
#define REPORT_A "CA 12 1 0x0000000000000201 4x SDR - SW 2 1 0x0000000000000001 ( 'a' - 'sw' )\n"
#define REPORT_B "CA 0 2 0x0000000000000302 4x SDR - SW 2 2 0x0000000000000001 ( 'b' - 'sw' )\n"
#define REPORT_SWITCH \
    "SW 2 3 0x0000000000000001 4x SDR 'sw'\n" \
    "SW 2 2 0x0000000000000001 4x SDR - CA 0 2 0x0000000000000302 ( 'sw' - 'b' )\n" \
    "SW 2 1 0x0000000000000001 4x SDR - CA 12 1 0x0000000000000201 ( 'sw' - 'a' )\n"
#define LINK "[  ] ==( 4X 2.5 Gbps Active/  LinkUp)==>  "
#define LINKS_A_AND_SWITCH \
    "CA: a:\n   0x0000000000000201  12  1" LINK "2  1[  ] \"sw\" ( )\n" \
    "Switch: 0x0000000000000001 sw:\n   2  1" LINK "12  1[  ] \"a\" ( )\n" \
    "   2  2" LINK "0  2[  ] \"b\" ( )\n   2  3[  ] ==(  Down/ Polling)==>  [  ] \"\" ( )\n"
#define PORTS "0000000000000201=12,/1 0000000000000302=0,/2"
#define PORTS_OF_BLOCKS \
    "0000000000000201=12,0000000000000200/1 0000000000000302=0,0000000000000300/2"

/* The lab's test has the real programs' output. These are the forms that ibsim does not give. */
static void listings_give_the_ports_of_adapters(void **state)
{
    static const char *const cases[][2] = {
        {"ibwarn: [7] a warning\nRt 1 \"R-1\"\n[1](8f10400000001) \"S-1\"[1] # lid 3 lmc 0\n"
         "Ca\t2 \"H-1\"\t# \"lid 9 (x)\"\n[1](201) \"H-1\"[2] (202) # lid 12 lmc 1 \"b\" lid 9\n"
         "[2][ext 4](202) \"H-1\"[1][ext 1] (201) # lid 0 lmc 0\n",
         "0000000000000201=12,0000000000000001/1 0000000000000202=0,0000000000000001/2"},
        {"[admin@head ~]$ ibnetdiscover\n" SWITCH_BLOCK BLOCK_A BLOCK_B
         "\n[1]+  Done\n\x1b[32m[admin@head ~]$ ",
         PORTS_OF_BLOCKS},
        {BLOCK_A BLOCK_B, PORTS_OF_BLOCKS},
        {REPORT_A REPORT_SWITCH "\x1b[01;31m\x1b[K" REPORT_B "$ ", PORTS},
        {REPORT_A REPORT_B, PORTS " lists no switch, so nothing shows whether it is complete"},
        {"RT 3 1 0x0008f10400000001 4x SDR\nCA 49151  2 0x0002c90300000201 4x ??? 'a'",
         "0002c90300000201=49151,/2"},
        {LINKS_A_AND_SWITCH "CA: b:\n   0x0000000000000302  0  2" LINK "2  2[  ] \"sw\"", PORTS},
        {"0x0000000000000201 \"  a\" 12 1" LINK "0x0000000000000001 2 1[  ] \"sw\"\n"
         "0x0000000000000001 \" sw\" 2 1" LINK "0x0000000000000201 12 1[  ] \"a\"\n"
         "0x0000000000000001 \" sw\" 2 2" LINK "0x0000000000000302 0 2[  ] \"b\"\n"
         "0x0000000000000302 \"  b\" 0 2" LINK "0x0000000000000001 2 2[  ] \"sw\"\n",
         PORTS},
        {"0x0000000000000201 0x000c 0x000d\n\n", "0000000000000201=12,/0"},
    };

    (void)state;
    check(listing_read, note_port, cases, COUNT_OF(cases));
}

static void what_is_no_whole_listing_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {SWITCH_BLOCK BLOCK_A, "3: incomplete"},
        {"[2]\t\"H-300\"[2](302) \t# \"b\" lid 7\n" BLOCK_B, "1: its start is missing"},
        {REPORT_A REPORT_SWITCH, "3: incomplete"},
        {REPORT_A "SW 2 3 0x0000000000000001 4x SDR 'sw'", "1: incomplete"},
        {REPORT_A REPORT_B REPORT_SWITCH
         "SW 2 4 0x0000000000000001 4x SDR - SW 3 1 0x0000000000000002 ( "
         "'sw' - 'far' )",
         "6: incomplete"},
        {REPORT_A "CA 0 2 0x0000000000000302 4x SDR - SW", "2: incomplete"},
        {LINKS_A_AND_SWITCH, "5: incomplete"},
        {"0x0000000000000201 0x000c 0x000c\n\n0x00000000000003", "3: incomplete"},
        {"0x0000000000000201 0x00", "1: incomplete"},
        {"vendid=0x2c9\ndevid=", "2: incomplete"},
        {"Ca 1 \"H-1\"\n[1](2c90300000201) \"S-1\"[2] # lid 1", "2: not a whole port"},
        {"Ca 1 \"H-1\"\n[1] \"H-2\"[1](2c90300000201) # lid 1 lmc 0", "2: not a whole port"},
        {"CA 12 1 0x0002c903000002", "1: not a whole port"},
        {"CA 65536 1 0x0002c90300000201", "1: not a whole port"},
        {"Ca\t: 0x0002c90300000200 ports 2 \"a\"", "1: ibhosts"},
        {"Ca      : 0x0002c90300000200 ports 2", "1: make a listing with ibnetdiscover"},
        {"CA 'mlx5_0'\n\tPort GUID: 0x0002c90300000201", "2: ibstat shows one host"},
    };

    (void)state;
    check(listing_read, note_port, cases, COUNT_OF(cases));
}

static void hosts_fold_as_slurm_writes_them(void **state)
{
    static const char *const cases[][2] = {
        {"node018 node017 node019 node040 node018", "node[017-019,040]"},
        {"n9 n10 n11 n099 n100", "n[9-11,099-100]"},
        {"n9 n09 n10", "n[9,09-10]"},
        {"n1-ib0 n2-ib0 n3-ib0 store login", "login,n[1-3]-ib0,store"},
        {"192.0.2.9 192.0.2.10 192.0.3.1", "192.0.2.[9-10],192.0.3.1"},
        {"n n1 n1 n12345678901234567890", "n,n1,n12345678901234567890"},
        {"", ""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *names[8];
        char words[64], *folded;
        size_t count = 0;

        snprintf(words, sizeof(words), "%s", cases[i][0]);
        for (char *word = strtok(words, " "); word; word = strtok(NULL, " "))
            names[count++] = word;
        folded = fold_hosts(names, count);
        assert_string_equal(folded, cases[i][1]);
        free(folded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_lists_give_the_hosts_that_the_launcher_would_use),
        cmocka_unit_test(a_table_gives_its_hosts_and_no_word_of_its_header),
        cmocka_unit_test(a_line_that_no_list_has_is_refused_unread),
        cmocka_unit_test(hosts_files_read_alike_however_they_were_saved),
        cmocka_unit_test(a_hosts_file_is_never_read_as_something_else),
        cmocka_unit_test(listings_give_the_ports_of_adapters),
        cmocka_unit_test(what_is_no_whole_listing_is_refused_with_its_cause),
        cmocka_unit_test(hosts_fold_as_slurm_writes_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
