/* What a network adapter's registry key says of RDMA, and whether that contradicts what an
 * administrator has declared of the adapter. */
#ifndef BASE_ADAPTER_KEY_H
#define BASE_ADAPTER_KEY_H

#include <iba/ibat_lookup.h>

#include "base/saved.h"

enum keyword {
    KEYWORD_MEDIUM,
    KEYWORD_NETWORK_DIRECT,
    KEYWORD_TECHNOLOGY,
    KEYWORD_VLAN,
    KEYWORD_TAGGING,
    KEYWORD_FRAME_SIZE, /* the cap on the RoCE MTU. The rest are vendors' names for the same */
    KEYWORD_COUNT = KEYWORD_FRAME_SIZE + 5
};

enum {
    MEDIUM_INFINIBAND = 11,
    TECHNOLOGY_IWARP = 1, /* 0 is the device's default, which may be any */
    TECHNOLOGY_INFINIBAND = 2,
    TECHNOLOGY_ROCE_V1 = 3,
    TECHNOLOGY_ROCE_V2 = 4,
    TAGGING_VLAN = 2, /* a bit */
    LAST_VLAN = 4094,
    SAFE_MTU = 1024 /* is right wherever a larger one is */
};

/* Those with a star are Microsoft's standardised INF keywords. 0 is in every range. */
static const struct {
    const char *name;
    uint32_t least, most;
} keywords[KEYWORD_COUNT] = {{"*PhysicalMediaType", 1, UINT32_MAX},
                             {"*NetworkDirect", 1, 1},
                             {"*NetworkDirectTechnology", 1, TECHNOLOGY_ROCE_V2},
                             {"VlanID", 1, LAST_VLAN},
                             {"*PriorityVLANTag", 1, 3},
                             {"*NetworkDirectRoCEFrameSize", 256, UINT16_MAX},
                             {"RoceMaxFrameSize", 256, UINT16_MAX},
                             {"RoceFrameSize", 256, UINT16_MAX},
                             {"RdmaRoceFrameSize", 256, UINT16_MAX},
                             {"NetworkDirectMTU", 256, UINT16_MAX}};

struct adapter_key {
    enum {
        VALUE_ABSENT,
        VALUE_READ,
        VALUE_UNREADABLE /* of another type, no number, or out of its range */
    } states[KEYWORD_COUNT];
    uint32_t numbers[KEYWORD_COUNT]; /* 0 unless read */
};

/* ---- Reading a value. INFs write numbers as text, and scripts often as DWORDs. ---- */

static inline void adapter_key_set_number(struct adapter_key *key, enum keyword keyword,
                                          uint64_t number)
{
    bool fits = !number || (number >= keywords[keyword].least && number <= keywords[keyword].most);

    key->states[keyword] = fits ? VALUE_READ : VALUE_UNREADABLE;
    key->numbers[keyword] = fits ? (uint32_t)number : 0;
}

/* Decimal digits, with any blanks around them. */
static inline void adapter_key_set_text(struct adapter_key *key, enum keyword keyword,
                                        const char *text)
{
    const char *digits = text + strspn(text, " \t"), *end = digits;
    uint64_t number = 0;

    for (; *end >= '0' && *end <= '9' && number <= UINT32_MAX; end++)
        number = number * 10 + (uint64_t)(*end - '0');
    adapter_key_set_number(key, keyword,
                           end == digits || end[strspn(end, " \t")] ? UINT64_MAX : number);
}

/* ---- What the values mean ---- */

struct key_verdict {
    IBAT_REASON reason; /* BAD_KEY_VALUE or KEY_CONTRADICTS, if the adapter must not be used */
    uint32_t detail;    /* of that reason: the keyword to blame, and its number */
    IBAT_NOT_RDMA not_rdma;
    /* Zero unless the adapter runs RoCE: */
    uint8_t gid_type;
    uint16_t vlan;
    uint16_t mtu; /* the cap, in bytes */
};

#define DETAIL_KEYWORD(detail) ((detail) >> 16)
#define DETAIL_NUMBER(detail) ((detail)&UINT16_MAX)

/* Words to follow a keyword and its number, where that is a code. */
static inline const char *adapter_key_meaning(uint32_t detail)
{
    static const char *const technologies[] = {"", " (iWARP)", " (InfiniBand)", " (RoCE v1)",
                                               " (RoCE v2)"};

    switch (DETAIL_KEYWORD(detail)) {
    case KEYWORD_MEDIUM:
        return technologies[TECHNOLOGY_INFINIBAND];
    case KEYWORD_NETWORK_DIRECT:
        return " (RDMA is off)";
    case KEYWORD_TECHNOLOGY:
        return technologies[DETAIL_NUMBER(detail) <= TECHNOLOGY_ROCE_V2 ? DETAIL_NUMBER(detail)
                                                                        : 0];
    case KEYWORD_TAGGING:
        return " (no VLAN tags)";
    default:
        return "";
    }
}

static inline struct key_verdict adapter_key_blame(const struct adapter_key *key,
                                                   enum keyword keyword)
{
    return (struct key_verdict){.reason = key->states[keyword] == VALUE_UNREADABLE
                                              ? IBAT_REASON_BAD_KEY_VALUE
                                              : IBAT_REASON_KEY_CONTRADICTS,
                                .detail = (uint32_t)keyword << 16 | key->numbers[keyword]};
}

/* Whether the key names an RDMA technology that runs over Ethernet. The medium alone does not tell,
 * since IPoIB often claims 802.3; and it wins, since IPoIB's key may name a technology as well. */
static inline bool adapter_key_says_ethernet(const struct adapter_key *key)
{
    uint32_t technology = key->numbers[KEYWORD_TECHNOLOGY];

    return key->numbers[KEYWORD_MEDIUM] != MEDIUM_INFINIBAND && technology &&
           technology != TECHNOLOGY_INFINIBAND;
}

/* The least of the frame sizes that are not 0; KEYWORD_FRAME_SIZE, with 0, if there is none. */
static inline enum keyword adapter_key_frame_size(const struct adapter_key *key)
{
    enum keyword least = KEYWORD_FRAME_SIZE;

    for (enum keyword each = least; each < KEYWORD_COUNT; each++) {
        if (key->numbers[each] &&
            (!key->numbers[least] || key->numbers[each] < key->numbers[least]))
            least = each;
    }
    return least;
}

/* A vNIC's or a team's key has none of these values, so what the key leaves at 0 may be stated. */
static inline struct key_verdict adapter_key_roce(const struct adapter_key *key,
                                                  const struct saved_port *stated)
{
    const uint32_t *numbers = key->numbers;
    enum keyword frame_size = adapter_key_frame_size(key);
    bool can_tag = !key->states[KEYWORD_TAGGING] || numbers[KEYWORD_TAGGING] & TAGGING_VLAN;
    struct key_verdict roce = {.gid_type = stated->gid_type ? stated->gid_type : IBAT_GID_ROCE_V2,
                               .vlan = stated->vlan,
                               .mtu =
                                   numbers[frame_size] ? (uint16_t)numbers[frame_size] : SAFE_MTU};

    if (numbers[KEYWORD_TECHNOLOGY])
        roce.gid_type =
            numbers[KEYWORD_TECHNOLOGY] == TECHNOLOGY_ROCE_V1 ? IBAT_GID_ROCE_V1 : IBAT_GID_ROCE_V2;
    if (stated->gid_type && stated->gid_type != roce.gid_type)
        return adapter_key_blame(key, KEYWORD_TECHNOLOGY);
    if (can_tag && numbers[KEYWORD_VLAN])
        roce.vlan = (uint16_t)numbers[KEYWORD_VLAN];
    if (stated->vlan != IBAT_UNTAGGED && (!can_tag || stated->vlan != roce.vlan))
        return adapter_key_blame(key, can_tag ? KEYWORD_VLAN : KEYWORD_TAGGING);
    if (numbers[frame_size] && stated->mtu > numbers[frame_size])
        return adapter_key_blame(key, frame_size);
    if (stated->mtu)
        roce.mtu = stated->mtu;
    return roce;
}

/* declared is the adapter's `attach`, or NULL. */
static inline struct key_verdict adapter_key_judge(const struct adapter_key *key,
                                                   const struct saved_port *declared)
{
    static const struct saved_port nothing_stated = {.vlan = IBAT_UNTAGGED};
    static const struct {
        enum keyword keyword;
        uint32_t number;
        IBAT_NOT_RDMA meaning;
    } not_roce[] = {{KEYWORD_NETWORK_DIRECT, 0, IBAT_NOT_RDMA_DISABLED},
                    {KEYWORD_MEDIUM, MEDIUM_INFINIBAND, IBAT_NOT_RDMA_UNATTACHED},
                    {KEYWORD_TECHNOLOGY, TECHNOLOGY_INFINIBAND, IBAT_NOT_RDMA_UNATTACHED},
                    {KEYWORD_TECHNOLOGY, TECHNOLOGY_IWARP, IBAT_NOT_RDMA_IWARP}};

    if (declared && declared->link_layer == IBAT_LINK_INFINIBAND)
        return adapter_key_says_ethernet(key) ? adapter_key_blame(key, KEYWORD_TECHNOLOGY)
                                              : (struct key_verdict){0};
    if (!declared && !key->states[KEYWORD_NETWORK_DIRECT])
        return (struct key_verdict){0};
    for (size_t i = 0; i < sizeof(not_roce) / sizeof(*not_roce); i++) {
        enum keyword keyword = not_roce[i].keyword;

        if (key->states[keyword] == VALUE_READ && key->numbers[keyword] == not_roce[i].number)
            return declared ? adapter_key_blame(key, keyword)
                            : (struct key_verdict){.not_rdma = not_roce[i].meaning};
    }
    for (enum keyword keyword = 0; keyword < KEYWORD_COUNT; keyword++) {
        if (key->states[keyword] == VALUE_UNREADABLE)
            return adapter_key_blame(key, keyword);
    }
    if (!declared && !key->numbers[KEYWORD_TECHNOLOGY])
        return (struct key_verdict){.not_rdma = IBAT_NOT_RDMA_UNDECLARED};
    return adapter_key_roce(key, declared ? declared : &nothing_stated);
}

#endif
