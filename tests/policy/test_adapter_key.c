/* What each value of an adapter's registry key means, alone and against what was attached. The
 * names and codes are those of Microsoft's INF keywords and of the vendors' manuals. */
#include "test.h"

#include <stdio.h>

#include "base/adapter_key.h"
#include "base/list.h"

#define RDMA "*NetworkDirect=1 "
#define V1 RDMA "*NetworkDirectTechnology=3 "
#define V2 RDMA "*NetworkDirectTechnology=4 "
#define ROCE .link = IBAT_LINK_ROCE
#define IB .link = IBAT_LINK_INFINIBAND
#define IS(type, id, bytes) \
    .roce = {.gid_type = IBAT_GID_ROCE_V##type, .vlan = (id), .mtu = (bytes)}
#define IS_NOT(why) .roce.not_rdma = IBAT_NOT_RDMA_##why
#define UNREADABLE(name) .roce.reason = IBAT_REASON_BAD_KEY_VALUE, .blamed = name "=0"
#define CONTRADICTS(value) .roce.reason = IBAT_REASON_KEY_CONTRADICTS, .blamed = (value)
#define NO_TAG IBAT_UNTAGGED

static const struct row {
    const char *name;
    const char *values; /* with blanks between. Within one, _ stands for a blank */
    /* What was attached, if there is a link: */
    uint8_t link, gid_type;
    uint16_t vlan, mtu;

    struct key_verdict roce;
    const char *blamed;
} rows[] = {
    /* clang-format off */
    {"an ordinary adapter", "*PhysicalMediaType=14 VlanID=junk", IS_NOT(ORDINARY)},
    {"RoCE v2", V2 "*PhysicalMediaType=14", IS(2, NO_TAG, 1024)},
    {"RoCE v1", V1, IS(1, NO_TAG, 1024)},
    {"RDMA is off", "*NetworkDirect=0 *NetworkDirectTechnology=4", IS_NOT(DISABLED)},
    {"iWARP", RDMA "*NetworkDirectTechnology=1", IS_NOT(IWARP)},
    {"InfiniBand", RDMA "*NetworkDirectTechnology=2", IS_NOT(UNATTACHED)},
    {"the device's default", RDMA "*NetworkDirectTechnology=0", IS_NOT(UNDECLARED)},
    {"an older driver", RDMA, IS_NOT(UNDECLARED)},
    {"the medium wins", V2 "*PhysicalMediaType=11", IS_NOT(UNATTACHED)},
    {"the medium alone", RDMA "*PhysicalMediaType=11", IS_NOT(UNATTACHED)},

    {"a VLAN", V2 "VlanID=7", IS(2, 7, 1024)},
    {"VLAN 0", V2 "VlanID=0", IS(2, NO_TAG, 1024)},
    {"the last VLAN", V2 "VlanID=4094", IS(2, 4094, 1024)},
    {"no tags", V2 "VlanID=7 *PriorityVLANTag=0", IS(2, NO_TAG, 1024)},
    {"priority alone", V2 "VlanID=7 *PriorityVLANTag=1", IS(2, NO_TAG, 1024)},
    {"VLAN alone", V2 "VlanID=7 *PriorityVLANTag=2", IS(2, 7, 1024)},
    {"priority and VLAN", V2 "VlanID=7 *PriorityVLANTag=3", IS(2, 7, 1024)},

    {"Microsoft's frame size", V2 "*NetworkDirectRoCEFrameSize=4096", IS(2, NO_TAG, 4096)},
    {"WinOF's", V2 "RoceMaxFrameSize=2048", IS(2, NO_TAG, 2048)},
    {"WinOF-2's", V2 "RoceFrameSize=512", IS(2, NO_TAG, 512)},
    {"Intel's", V2 "RdmaRoceFrameSize=256", IS(2, NO_TAG, 256)},
    {"others'", V2 "NetworkDirectMTU=4096", IS(2, NO_TAG, 4096)},
    {"the least", V2 "*NetworkDirectRoCEFrameSize=4096 RoceFrameSize=2048 NetworkDirectMTU=4096",
     IS(2, NO_TAG, 2048)},
    {"a size of 0", V2 "RoceMaxFrameSize=0", IS(2, NO_TAG, 1024)},
    {"0 is not the least", V2 "*NetworkDirectRoCEFrameSize=0 RoceFrameSize=4096", IS(2, NO_TAG, 4096)},

    {"blanks and zeros", V2 "VlanID=_007_", IS(2, 7, 1024)},
    {"a word", V2 "VlanID=seven", UNREADABLE("VlanID")},
    {"nothing", V2 "VlanID=", UNREADABLE("VlanID")},
    {"more than a number", V2 "VlanID=7,8", UNREADABLE("VlanID")},
    {"hexadecimal", V2 "RoceFrameSize=0x400", UNREADABLE("RoceFrameSize")},
    {"a sign", V2 "VlanID=-1", UNREADABLE("VlanID")},
    {"VLAN 4095", V2 "VlanID=4095", UNREADABLE("VlanID")},
    {"a number that would wrap to 7", V2 "VlanID=18446744073709551623", UNREADABLE("VlanID")},
    {"a size below any MTU", V2 "NetworkDirectMTU=5", UNREADABLE("NetworkDirectMTU")},
    {"an unknown technology", RDMA "*NetworkDirectTechnology=5", UNREADABLE("*NetworkDirectTechnology")},
    {"RDMA neither on nor off", "*NetworkDirect=yes", UNREADABLE("*NetworkDirect")},
    {"an unknown kind of tag", V2 "*PriorityVLANTag=4", UNREADABLE("*PriorityVLANTag")},
    {"an unreadable medium", V2 "*PhysicalMediaType=ib", UNREADABLE("*PhysicalMediaType")},
    {"with RDMA off the rest is moot", "*NetworkDirect=0 VlanID=seven", IS_NOT(DISABLED)},

    {"a team", "", ROCE, IS(2, NO_TAG, 1024)},
    {"a vNIC with all stated", RDMA, ROCE, .gid_type = IBAT_GID_ROCE_V1, .vlan = 9, .mtu = 4096,
     IS(1, 9, 4096)},
    {"the key fills in", V1 "VlanID=7 RoceFrameSize=2048", ROCE, IS(1, 7, 2048)},
    {"the key agrees", V2 "VlanID=7 RoceFrameSize=2048", ROCE, .gid_type = IBAT_GID_ROCE_V2,
     .vlan = 7, .mtu = 2048, IS(2, 7, 2048)},
    {"a smaller MTU", V2 "RoceFrameSize=4096", ROCE, .mtu = 512, IS(2, NO_TAG, 512)},
    {"not a larger one", V2 "RoceFrameSize=1024", ROCE, .mtu = 2048, CONTRADICTS("RoceFrameSize=1024")},
    {"not with RDMA off", "*NetworkDirect=0", ROCE, CONTRADICTS("*NetworkDirect=0")},
    {"not on iWARP", RDMA "*NetworkDirectTechnology=1", ROCE, CONTRADICTS("*NetworkDirectTechnology=1")},
    {"not on InfiniBand", RDMA "*NetworkDirectTechnology=2", ROCE, CONTRADICTS("*NetworkDirectTechnology=2")},
    {"nor on its medium", "*PhysicalMediaType=11", ROCE, CONTRADICTS("*PhysicalMediaType=11")},
    {"not another VLAN", V2 "VlanID=7", ROCE, .vlan = 9, CONTRADICTS("VlanID=7")},
    {"no VLAN without tags", V2 "VlanID=7 *PriorityVLANTag=1", ROCE, .vlan = 7, CONTRADICTS("*PriorityVLANTag=1")},
    {"not the other version", V1, ROCE, .gid_type = IBAT_GID_ROCE_V2, CONTRADICTS("*NetworkDirectTechnology=3")},
    {"stating cures no bad value", "VlanID=seven", ROCE, .vlan = 7, UNREADABLE("VlanID")},

    {"IPoIB that claims 802.3", "*PhysicalMediaType=14", IB},
    {"IPoIB that names RoCE", V2 "*PhysicalMediaType=11", IB},
    {"no InfiniBand on RoCE", V2 "*PhysicalMediaType=14", IB, CONTRADICTS("*NetworkDirectTechnology=4")},
    /* clang-format on */
};

static struct adapter_key key_of(const char *values)
{
    struct adapter_key key = {0};
    char copy[256];

    snprintf(copy, sizeof(copy), "%s", values);
    for (char *name = strtok(copy, " "); name; name = strtok(NULL, " ")) {
        char *text = strchr(name, '=');
        enum keyword keyword = 0;

        *text++ = '\0';
        for (char *blank = text; (blank = strchr(blank, '_')) != NULL;)
            *blank = ' ';
        while (strcmp(keywords[keyword].name, name) != 0)
            assert_true(++keyword < KEYWORD_COUNT);
        adapter_key_set_text(&key, keyword, text);
    }
    return key;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    struct adapter_key key = key_of(row->values);
    struct saved_port port = {.link_layer = row->link,
                              .gid_type = row->gid_type,
                              .vlan = row->vlan ? row->vlan : IBAT_UNTAGGED,
                              .mtu = row->mtu};
    struct key_verdict verdict = adapter_key_judge(&key, row->link ? &port : NULL);
    char blamed[64];

    assert_int_equal(verdict.reason, row->roce.reason);
    assert_int_equal(verdict.not_rdma, row->roce.not_rdma);
    assert_int_equal(verdict.gid_type, row->roce.gid_type);
    assert_int_equal(verdict.vlan, row->roce.vlan);
    assert_int_equal(verdict.mtu, row->roce.mtu);
    snprintf(blamed, sizeof(blamed), "%s=%u", keywords[DETAIL_KEYWORD(verdict.detail)].name,
             DETAIL_NUMBER(verdict.detail));
    if (verdict.reason)
        assert_string_equal(blamed, row->blamed);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows)];

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        tests[i] = (struct CMUnitTest){rows[i].name, check_row, .initial_state = (void *)&rows[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
