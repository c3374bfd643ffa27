/* Messages to and from the subnet administrator. */
#include "suite.h"

static struct bytes reply_to_query(uint16_t status)
{
    IBAT_PATH_RECORD query = {
        .DestinationGid = peer(1).Gid, .SourceGid = gid(OWN_GID), .PKey = swap16(0x7fff)};

    recorder.callbacks.QueryPath(recorder.context, 0x01020304, &query, 0);
    return sa_reply(miniport.mad.data, status, 101);
}

static IBAT_STATUS receive(struct bytes mad)
{
    return IpoibReceiveMad(miniport.adapter, mad.data, mad.length);
}

TEST(a_query_asks_for_one_reversible_path_in_the_partition)
{
    struct bytes expected = hex("01 03 02 01 0000 0000 0000000001020304 0035 0000 00000000"
                                "000000000000000000000000 0000000000000000 0000 0000"
                                "000000000000380c 0000000000000000"
                                "fe800000000000000002c90300000001 fe800000000000000002c90300123456"
                                "0000 0000 00000000 00 81 7fff");

    expected.length = 256;
    reply_to_query(0);
    assert_bytes(miniport.mad, expected);
}

TEST(a_service_id_and_a_qos_class_are_sent_only_if_asked_for)
{
    static const struct {
        uint32_t fields;
        const char *mask_and_service, *qos;
    } cases[] = {{0, "380c 0000000000000000", "0000"},
                 {IBAT_PATH_SERVICE_ID, "380f 0102030405060708", "0000"},
                 {IBAT_PATH_QOS_CLASS, "780c 0000000000000000", "abc0"}};
    IBAT_PATH_RECORD query = {.ServiceId = 0x0807060504030201, .QosAndSl = swap16(0xabcd)};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        recorder.callbacks.QueryPath(recorder.context, 1, &query, cases[i].fields);
        assert_bytes(bytes_of(miniport.mad.data + 54, 10), hex(cases[i].mask_and_service));
        assert_bytes(bytes_of(miniport.mad.data + 56 + 52, 2), hex(cases[i].qos));
    }
}

TEST(a_record_is_passed_on_whole)
{
    struct bytes reply = reply_to_query(0);

    memcpy(reply.data + 56 + 52, hex("0003 84 83 92").data, 5);
    assert_int_equal(receive(reply), IBAT_OK);
    assert_calls("PathReply Deliver");
    assert_int_equal(recorder.transaction, 0x01020304);
    assert_int_equal(recorder.outcome, IBAT_SA_FOUND);
    assert_memory_equal(&recorder.path, reply.data + 56, 64);
}

TEST(a_status_needs_no_record)
{
    static const struct {
        uint16_t status;
        IBAT_SA_OUTCOME outcome;
    } cases[] = {
        {0x0300, IBAT_SA_NO_PATH}, {0x0001, IBAT_SA_BUSY},    {0x0500, IBAT_SA_UNKNOWN_GID},
        {0x0100, IBAT_SA_BUSY},    {0x0200, IBAT_SA_REFUSED}, {0x0600, IBAT_SA_REFUSED},
        {0x0700, IBAT_SA_REFUSED}, {0x000c, IBAT_SA_REFUSED}, {0x0201, IBAT_SA_BUSY}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(receive(bytes_of(reply_to_query(cases[i].status).data, 24)), IBAT_OK);
        assert_int_equal(recorder.outcome, cases[i].outcome);
    }
}

TEST(a_reply_to_something_else_goes_no_further)
{
    static const struct {
        size_t offset;
        uint8_t value;
        IBAT_STATUS status;
    } damage[] = {{0, 2, IBAT_INVALID},       {1, 4, IBAT_INVALID},      {2, 1, IBAT_INVALID},
                  {3, 0x01, IBAT_INVALID},    {17, 0x38, IBAT_INVALID},  {56 + 41, 0, IBAT_INVALID},
                  {56 + 39, 0, IBAT_DROPPED}, {56 + 51, 1, IBAT_DROPPED}};
    const struct bytes good = reply_to_query(0);

    for (size_t i = 0; i < COUNT_OF(damage); i++) {
        struct bytes reply = good;

        reply.data[damage[i].offset] = damage[i].value;
        assert_int_equal(receive(reply), damage[i].status);
    }
    for (size_t length = 0; length < good.length; length++)
        assert_int_equal(IpoibReceiveMad(miniport.adapter, good.data, length), IBAT_INVALID);
    assert_calls("");
}

int run_sa(void)
{
    const struct CMUnitTest sa[] = {
        CASE(a_query_asks_for_one_reversible_path_in_the_partition),
        CASE(a_service_id_and_a_qos_class_are_sent_only_if_asked_for),
        CASE(a_record_is_passed_on_whole),
        CASE(a_status_needs_no_record),
        CASE(a_reply_to_something_else_goes_no_further),
    };

    return cmocka_run_group_tests(sa, NULL, NULL);
}
