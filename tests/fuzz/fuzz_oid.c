/* OID_GEN_NETWORK_LAYER_ADDRESSES, on an adapter that has an address of each family. */
#include "input.h"
#include "recorder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const IBAT_ADDRESS own[] = {{.Ip = ip(OWN_IP)}, {.Ip = ip(OWN_IPV6)}};
    IBAT_STATUS status;

    miniport_start(&recorder_provider);
    IpoibSetAddresses(miniport.adapter, own, COUNT_OF(own));
    recorder_take_calls();
    status = IpoibSetAddressesFromOid(miniport.adapter, data, size);
    REQUIRE(!strcmp(recorder_take_calls(), status == IBAT_OK ? "SetAddresses Deliver" : ""));
    REQUIRE(recorder.address_count <= COUNT_OF(own) + size / 20);
    for (uint32_t i = 0; i < recorder.address_count; i++)
        REQUIRE(ip_is_unicast(&recorder.addresses[i].Ip));
    miniport_stop();
    kernel_reset();
    return 0;
}
