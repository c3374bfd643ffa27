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
    if (!reader_start(&reader, memcpy(text, bytes, size), size, 100) ||
        !format(&reader, visit, NULL))
        snprintf(entries, sizeof(entries), "%u: %s", reader.line, reader.error);
    else
        assert_int_equal(is_listing(&(struct reader){.next = text}), format == listing_read);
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

/* The lab's test has the real program's output. These are the forms that ibsim does not give. */
static void listings_give_the_ports_of_adapters(void **state)
{
    static const char *const cases[][2] = {
        {"ibwarn: [7] a warning\nRt 1 \"R-1\"\n[1](8f10400000001) \"S-1\"[1] # lid 3 lmc 0\n"
         "Ca\t2 \"H-1\"\t# \"lid 9 (x)\"\n[1](2c90300000201) \"H-2\"[1] (2c90300000301) # lid 12 "
         "lmc 1 \"b\" lid 9\n"
         "[2][ext 4](e41d2d0300000202) \"S-1\"[3][ext 1] # lid 0 lmc 0\n"
         "Switch\t8 \"S-1\"\n[3] \"H-1\"[2](e41d2d0300000202) # \"a\" lid 7",
         "0002c90300000201=12,0000000000000001/1 e41d2d0300000202=0,0000000000000001/2"},
        {"RT 3 1 0x0008f10400000001 4x SDR\nCA 49151  2 0x0002c90300000201 4x ??? 'a'",
         "0002c90300000201=49151,/2"},
        {"Ca 1 \"H-1\"\n[1](2c90300000201) \"S-1\"[2] # lid 1", "2: not a whole port"},
        {"Ca 1 \"H-1\"\n[1] \"H-2\"[1](2c90300000201) # lid 1 lmc 0", "2: not a whole port"},
        {"CA 12 1 0x0002c903000002", "1: not a whole port"},
        {"CA 65535 1 0x0002c90300000201", "0002c90300000201=0,/1"},
        {"\x1b[32mCA 12 1 0x0002c90300000201", "1: colour code"},
        {"Ca\t : 0x0002c90300000200 ports 2", "1: no adapter's port"},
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
        cmocka_unit_test(hosts_files_read_alike_however_they_were_saved),
        cmocka_unit_test(a_hosts_file_is_never_read_as_something_else),
        cmocka_unit_test(listings_give_the_ports_of_adapters),
        cmocka_unit_test(hosts_fold_as_slurm_writes_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
