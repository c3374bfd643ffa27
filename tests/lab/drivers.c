/* Inside a lab on drivers.fabric: what a Windows program sees of an adapter without hooks. */
#include <winsock2.h>
#include <ws2tcpip.h>
#include <iphlpapi.h>
#include <stdio.h>
#include <string.h>

#include "lab.h"
#include "test.h"

#define ETH0 "local eth0 link=roce guid=0002c9fffe000401 mac=00:02:c9:00:04:01 ip=203.0.113.1/24"

static void with_no_driver_an_adapter_has_its_key_and_shows_its_link(void **state)
{
    NET_LUID luid;
    MIB_IF_ROW2 row = {0};
    char text[512], expected[512];

    (void)state;
    assert_int_equal(ConvertInterfaceAliasToLuid(L"eth0", &luid), 0);
    row.InterfaceLuid = luid;
    lab_do("lab down eth0");
    assert_int_equal(GetIfEntry2(&row), 0);
    assert_int_equal(row.OperStatus, IfOperStatusDown);
    lab_do("lab up eth0 && ping -qc 1 -w 60 203.0.113.254 >/dev/null");
    lab_do("lab set '" ETH0 " driver=none technology=v1'");
    lab_output(
        text, sizeof(text),
        "wine reg query 'HKLM\\System\\CurrentControlSet\\Control\\Class\\"
        "{4d36e972-e325-11ce-bfc1-08002be10318}' /s | awk '/REG_/ { printf \"%%s=%%s \", $1, $3 }' "
        "| tr -d '\\r'");
    snprintf(expected, sizeof(expected),
             "*IfType=0x%x *NetworkDirect=1 *NetworkDirectTechnology=3 *PhysicalMediaType=0xe "
             "NetCfgInstanceId={%08lX-0000-0000-0000-4E6574446576} NetLuidIndex=0x%x VlanID=0 ",
             (unsigned)luid.Info.IfType, row.InterfaceGuid.Data1, (unsigned)luid.Info.NetLuidIndex);
    assert_memory_equal(row.InterfaceGuid.Data4, "\0\0NetDev", 8);
    if (!strstr(text, expected) || !strstr(text, "*IfType=0x6 *PhysicalMediaType=0xe "))
        fail_msg("%s", text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_driver_an_adapter_has_its_key_and_shows_its_link),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
