/* SubnAdmGet(PathRecord) and its reply. ibat.sys decides when to ask, and keeps the answers. */
#include "hooks.h"
#include "wire.h"

/* Offsets in a management datagram. Those of 64-bit fields are of their low halves. */
enum {
    AT_BASE_VERSION = 0,
    AT_CLASS = 1,
    AT_CLASS_VERSION = 2,
    AT_METHOD = 3,
    AT_STATUS = 4,
    AT_TRANSACTION = 12,
    AT_ATTRIBUTE = 16,
    COMMON_HEADER_SIZE = 24,
    AT_COMPONENTS = 52,
    AT_RECORD = 56
};

enum {
    BASE_VERSION = 1,
    CLASS_SA = 3,
    CLASS_VERSION = 2,
    METHOD_GET = 0x01,
    METHOD_GET_RESPONSE = 0x81,
    ATTRIBUTE_PATH_RECORD = 0x35,

    COMPONENT_SERVICE_ID = 3 << 0, /* in two parts */
    COMPONENT_DGID = 1 << 2,
    COMPONENT_SGID = 1 << 3,
    COMPONENT_REVERSIBLE = 1 << 11,
    COMPONENT_COUNT = 1 << 12,
    COMPONENT_PKEY = 1 << 13,
    COMPONENT_QOS_CLASS = 1 << 14,
    QOS_CLASS_BITS = 0xfff0,
    ONE_REVERSIBLE_PATH = 0x81,

    STATUS_BUSY = 0x0001,
    STATUS_UNSUPPORTED =
        0x001e, /* a redirection, or a version, method or field that is not served */
    STATUS_INVALID_REQUEST = 0x0200,
    STATUS_NO_RECORDS = 0x0300,
    STATUS_TOO_MANY_RECORDS = 0x0400,
    STATUS_INVALID_GID = 0x0500,
    STATUS_TOO_FEW_COMPONENTS = 0x0600,
    STATUS_DENIED = 0x0700
};

void IBAT_CALL ipoib_sa_query(void *context, uint32_t transaction, const IBAT_PATH_RECORD *query,
                              uint32_t fields)
{
    const IPOIB_ADAPTER *adapter = context;
    uint8_t mad[IPOIB_MAD_SIZE] = {BASE_VERSION, CLASS_SA, CLASS_VERSION, METHOD_GET};
    IBAT_PATH_RECORD record = {.DestinationGid = query->DestinationGid,
                               .SourceGid = query->SourceGid,
                               .ReversibleAndCount = ONE_REVERSIBLE_PATH,
                               .PKey = query->PKey};
    uint32_t components =
        COMPONENT_DGID | COMPONENT_SGID | COMPONENT_REVERSIBLE | COMPONENT_COUNT | COMPONENT_PKEY;

    if (fields & IBAT_PATH_SERVICE_ID) {
        components |= COMPONENT_SERVICE_ID;
        record.ServiceId = query->ServiceId;
    }
    if (fields & IBAT_PATH_QOS_CLASS) {
        components |= COMPONENT_QOS_CLASS;
        record.QosAndSl = query->QosAndSl & swap16(QOS_CLASS_BITS);
    }
    wire_put32(mad + AT_TRANSACTION, transaction);
    wire_put16(mad + AT_ATTRIBUTE, ATTRIBUTE_PATH_RECORD);
    wire_put32(mad + AT_COMPONENTS, components);
    memcpy(mad + AT_RECORD, &record, sizeof(record));
    adapter->config.SendMad(adapter->config.Context, mad);
}

static bool is_path_reply(const uint8_t *mad, size_t length)
{
    return length >= COMMON_HEADER_SIZE && mad[AT_BASE_VERSION] == BASE_VERSION &&
           mad[AT_CLASS] == CLASS_SA && mad[AT_CLASS_VERSION] == CLASS_VERSION &&
           mad[AT_METHOD] == METHOD_GET_RESPONSE &&
           wire_get16(mad + AT_ATTRIBUTE) == ATTRIBUTE_PATH_RECORD;
}

static IBAT_SA_OUTCOME outcome_of(uint16_t status)
{
    if (status == STATUS_NO_RECORDS)
        return IBAT_SA_NO_PATH;
    if (status == STATUS_INVALID_GID)
        return IBAT_SA_UNKNOWN_GID;
    if (status == STATUS_INVALID_REQUEST || status == STATUS_TOO_MANY_RECORDS ||
        status == STATUS_TOO_FEW_COMPONENTS || status == STATUS_DENIED ||
        (status & STATUS_UNSUPPORTED && !(status & STATUS_BUSY)))
        return IBAT_SA_REFUSED;
    return status ? IBAT_SA_BUSY : IBAT_SA_FOUND;
}

/* The destination is for ibat.sys to check, which alone knows what each transaction asked. */
static bool starts_here(const IPOIB_ADAPTER *adapter, const IBAT_PATH_RECORD *path)
{
    return gid_equal(&path->SourceGid, &adapter->port->gid) &&
           pkey_as_full_member(path->PKey) == adapter->config.PKey;
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibReceiveMad(IPOIB_ADAPTER *adapter, const void *mad,
                                               size_t length)
{
    const uint8_t *bytes = mad;
    IBAT_PATH_RECORD path = {0};
    IBAT_SA_OUTCOME outcome;
    bool wanted;

    if (!is_path_reply(bytes, length))
        return IBAT_INVALID;
    outcome = outcome_of(wire_get16(bytes + AT_STATUS));
    if (outcome == IBAT_SA_FOUND) {
        if (length < AT_RECORD + sizeof(path))
            return IBAT_INVALID;
        memcpy(&path, bytes + AT_RECORD, sizeof(path));
        if (!path.DestinationLid)
            return IBAT_INVALID;
    }

    ipoib_lock(adapter->port);
    wanted = adapter->registration && (outcome != IBAT_SA_FOUND || starts_here(adapter, &path));
    if (wanted)
        ipoib_provider(adapter->port)
            ->PathReply(adapter->registration, wire_get32(bytes + AT_TRANSACTION), outcome, &path);
    ipoib_unlock(adapter->port);
    return wanted ? IBAT_OK : IBAT_DROPPED;
}
