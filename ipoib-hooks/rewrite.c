/* Which packets the hooks must see, and who takes each kind. */
#include "hooks.h"

static bool is_dhcp(uint16_t ethertype, const uint8_t *packet, size_t length)
{
    return ethertype == IPOIB_ETHERTYPE_IPV4 && ipoib_is_dhcp(packet, length);
}

int IBAT_CALL IpoibNeedsRewriteEx(UINT16 ethertype, const void *packet, size_t length)
{
    return ethertype == IPOIB_ETHERTYPE_ARP ||
           (ethertype == IPOIB_ETHERTYPE_IPV6 && ipoib_is_nd(packet, length)) ||
           is_dhcp(ethertype, packet, length) || ipoib_is_report(ethertype, packet, length);
}

static IBAT_STATUS pass_unchanged(struct ipoib_rewrite *rewrite)
{
    if (rewrite->size < rewrite->length)
        return IBAT_TOO_SMALL;
    memcpy(rewrite->out, rewrite->in, rewrite->length);
    rewrite->size = rewrite->length;
    return IBAT_OK;
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibRewriteSend(IPOIB_ADAPTER *adapter, UINT16 ethertype,
                                                const void *packet, size_t length, void *rewritten,
                                                size_t *size)
{
    struct ipoib_rewrite rewrite = {packet, length, rewritten, *size};
    IBAT_STATUS status = IBAT_INVALID;

    if (ethertype == IPOIB_ETHERTYPE_ARP) {
        status = ipoib_arp_send(adapter, &rewrite);
    } else if (is_dhcp(ethertype, packet, length)) {
        status = ipoib_dhcp_send(adapter, &rewrite);
        if (status == IBAT_NOT_FOUND)
            status = pass_unchanged(&rewrite);
    } else if (ipoib_is_report(ethertype, packet, length)) {
        ipoib_report_read(adapter, ethertype, packet, length);
        status = pass_unchanged(&rewrite);
    } else if (ethertype == IPOIB_ETHERTYPE_IPV6) {
        status = ipoib_nd_send(adapter, &rewrite);
    }
    if (status == IBAT_OK)
        *size = rewrite.size;
    return status;
}

UNLOCKED IBAT_STATUS IBAT_CALL IpoibRewriteReceive(IPOIB_ADAPTER *adapter, UINT16 sourceLid,
                                                   UINT16 ethertype, const void *packet,
                                                   size_t length, void *rewritten, size_t *size)
{
    struct ipoib_rewrite rewrite = {packet, length, rewritten, *size};
    IBAT_STATUS status = IBAT_INVALID;

    if (ethertype == IPOIB_ETHERTYPE_ARP) {
        status = ipoib_arp_receive(adapter, sourceLid, &rewrite);
    } else if (is_dhcp(ethertype, packet, length)) {
        status = ipoib_dhcp_receive(adapter, &rewrite);
        if (status == IBAT_NOT_FOUND)
            status = pass_unchanged(&rewrite);
    } else if (ipoib_is_report(ethertype, packet, length)) {
        status = pass_unchanged(&rewrite);
    } else if (ethertype == IPOIB_ETHERTYPE_IPV6) {
        status = ipoib_nd_receive(adapter, sourceLid, &rewrite);
    }
    if (status == IBAT_OK)
        *size = rewrite.size;
    return status;
}
