/* How ibatctl joins the driver's ports to the IP stack's adapters, on systems that Wine is not.
 * This file answers for both ibat.dll and GetAdaptersAddresses. */
#include "system/machine.h"

#include <iphlpapi.h>

#include "test.h"

enum {
    INDEX = 7,
    PREFIX_LENGTH = 24
};

#define LUID_OF(number) (6ULL << 48 | (number) << 24)

static struct {
    IBAT_TOPOLOGY header;
    IBAT_INTERFACE port;
    IBAT_LOCAL_ADDRESS address;
} listed = {.header = {.Size = sizeof(listed), .InterfaceCount = 1, .AddressCount = 1},
            .port.Id = 1,
            .address.InterfaceId = 1};

static bool is_server_2003;

HRESULT WINAPI IbatQueryTopology(IBAT_TOPOLOGY *topology, UINT32 *size)
{
    assert_true(*size >= sizeof(listed));
    memcpy(topology, &listed, sizeof(listed));
    return S_OK;
}

/* Where Server 2003's structures end, the later fields stand for whatever follows them. */
ULONG WINAPI GetAdaptersAddresses(ULONG family, ULONG flags, void *reserved,
                                  IP_ADAPTER_ADDRESSES *adapter, ULONG *size)
{
    static SOCKADDR_INET address;
    static IP_ADAPTER_UNICAST_ADDRESS_LH unicast = {.Address.lpSockaddr = (SOCKADDR *)&address,
                                                    .OnLinkPrefixLength = PREFIX_LENGTH};

    (void)family, (void)flags, (void)reserved;
    assert_true(*size >= sizeof(*adapter));
    assert_true(sockaddr_parse("192.0.2.1", &address));
    unicast.Length = is_server_2003 ? sizeof(IP_ADAPTER_UNICAST_ADDRESS_XP) : sizeof(unicast);
    *adapter = (IP_ADAPTER_ADDRESSES){.AdapterName = "{0}",
                                      .FriendlyName = L"IPoIB 1",
                                      .FirstUnicastAddress = &unicast,
                                      .Luid.Value = LUID_OF(1)};
    adapter->Length = is_server_2003 ? sizeof(IP_ADAPTER_ADDRESSES_XP) : sizeof(*adapter);
    adapter->IfIndex = INDEX;
    return NO_ERROR;
}

/* The name that ibatctl shows for a port with this LUID and the adapter's address. */
static const char *name_of_port(uint64_t luid)
{
    IBAT_INTERFACE port = listed.port;

    port.Identity.Luid = luid;
    return machine_name(&port);
}

static void start_on(bool server_2003)
{
    is_server_2003 = server_2003;
    assert_true(ip_parse("192.0.2.1", &listed.address.Ip));
    machine_forget_adapters();
}

static void server_2003_has_neither_luids_nor_prefix_lengths(void **state)
{
    (void)state;
    start_on(true);
    assert_int_equal(machine_get()->adapters[0].luid, INDEX);
    assert_int_equal(machine_prefix_length(&listed.address), 0);
    assert_string_equal(name_of_port(0), "IPoIB 1");
    assert_string_equal(name_of_port(INDEX + 1), "IPoIB 1"); /* attached before a restart */
}

static void an_address_joins_the_two_only_where_a_luid_cannot(void **state)
{
    (void)state;
    start_on(false);
    assert_int_equal(machine_prefix_length(&listed.address), PREFIX_LENGTH);
    assert_string_equal(name_of_port(LUID_OF(1)), "IPoIB 1");
    assert_string_equal(name_of_port(0), "IPoIB 1");
    assert_null(name_of_port(LUID_OF(2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(server_2003_has_neither_luids_nor_prefix_lengths),
        cmocka_unit_test(an_address_joins_the_two_only_where_a_luid_cannot),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
