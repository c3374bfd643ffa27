/* Inside a lab on drivers.fabric: what a Windows program sees of each kind of driver. */
#include <winsock2.h>
#include <ws2tcpip.h>
#include <iphlpapi.h>
#include <stdio.h>

#include <iba/ibat_device.h>

#include "lab.h"
#include "test.h"

#define IB0 "local ib0 guid=0002c90300000101 lid=11 pkey=0x8001 ip=192.0.2.1/24,2001:db8::1/64"
#define ETH0 "local eth0 link=roce guid=0002c9fffe000401 mac=00:02:c9:00:04:01 ip=203.0.113.1/24"
#define PORT_GUID 0, 2, 0xc9, 3, 0, 0, 1, 1
#define PEER_GID "\xfe\x80\0\0\0\0\0\0\0\2\xc9\3\0\0\2\1"

static UINT8 reply[128];

/* Returns the Win32 error. */
static DWORD ask(const WCHAR *name, DWORD code, const UINT8 *input, DWORD size, DWORD room)
{
    HANDLE device = CreateFileW(name, GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
    DWORD error = device == INVALID_HANDLE_VALUE || !DeviceIoControl(device, code, (void *)input,
                                                                     size, reply, room, &size, NULL)
                      ? GetLastError()
                      : 0;

    CloseHandle(device);
    return error;
}

#define ASK(code, size, room, ...) ask(IBAT_WIN32_NAME, code, (UINT8[60]){__VA_ARGS__}, size, room)
#define QUERY_PATH(a, b, c, host) \
    ASK(IOCTL_IBAT(6), 60, 64, 6, [4] = AF_INET, [8] = a, b, c, 1, [32] = AF_INET, [36] = a, b, c, \
        host)

static DWORD ask_ibat_sys(void)
{
    return ask(IBAT_OWN_WIN32_NAME, IOCTL_IBAT_GET_INFO, (UINT8[4]){1}, 4,
               sizeof(IBAT_DRIVER_INFO));
}

static void winofed_2_serves_version_5_and_hides_the_partition(void **state)
{
    (void)state;
    assert_int_equal(ask_ibat_sys(), ERROR_FILE_NOT_FOUND);
    assert_int_equal(ASK(IOCTL_IBAT_IP_ADDRESSES, 16, 36, 6), 87);
    assert_int_equal(QUERY_PATH(192, 0, 2, 2), 87);
    assert_int_equal(ASK(IOCTL_IBAT_IP_ADDRESSES, 16, 128, 5), 0);
    assert_memory_equal(reply, ((UINT8[25]){28, [4] = 1, [8] = 4, [21] = 192, 0, 2, 1}), 25);
    assert_int_equal(ASK(IOCTL_IBAT_IP_TO_PORT, 24, 24, 5, [4] = 4, [17] = 192, 0, 2, 9), 1168);
    assert_int_equal(ASK(IOCTL_IBAT_PORTS, 4, 32, 5), 0);
    assert_memory_equal(reply + 16, ((UINT8[]){PORT_GUID, 0xff, 0xff, 1}), 11);
    assert_int_equal(ASK(IOCTL_IBAT_MAC_TO_PATH, 24, 64, 5, [8] = PORT_GUID), 0);
    assert_memory_equal(reply + 40, "\0\13\0\13\0\0\0\0\0\1\x80\1\0\0\x84\x83\x80", 17);

    assert_int_equal(ASK(IOCTL_IBAT_MAC_TO_GID, 24, 16, 5, [8] = PORT_GUID, 2, 2, 0xc9, 0, 2, 1),
                     87);
    lab_do("ping -qc 1 -w 60 192.0.2.2 >/dev/null");
    assert_int_equal(ASK(IOCTL_IBAT_MAC_TO_GID, 24, 16, 5, [8] = PORT_GUID, 2, 2, 0xc9, 0, 2, 1),
                     0);
    assert_memory_equal(reply, PEER_GID, 16);
    lab_do("ping -qc 1 -w 60 192.0.2.3 >/dev/null && ip neigh | grep -q 00:11:22:55:66:77");
    lab_do("ibnetdiscover -p | grep -q '^CA  *12  *1 0x0002c90300000201'");
}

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

static void winofed_3_takes_the_link_from_ibat_sys_and_serves_version_6(void **state)
{
    (void)state;
    lab_do("lab set '" IB0 " driver=none' && wine net start ibat >/dev/null");
    lab_do("lab set '" IB0 " driver=hooks'");
    assert_int_equal(ASK(IOCTL_IBAT_GET_INFO, 4, sizeof(IBAT_DRIVER_INFO), 1), 0);
    lab_do("lab set '" IB0 " driver=winofed3' && lab set '" ETH0 " driver=winofed3'");
    assert_int_equal(ask_ibat_sys(), 0);
    lab_do("wine net stop ibat >/dev/null && ip neigh flush all");

    assert_int_equal(ASK(IOCTL_IBAT_PORTS, 4, 32, 5), 1);
    assert_int_equal(ASK(IOCTL_IBAT_IP_TO_PORT, 32, 24, 6, [4] = AF_INET, [8] = 192, 0, 2, 1), 0);
    assert_memory_equal(reply + 16, &(UINT16){0x8001}, 2);
    assert_int_equal(QUERY_PATH(192, 0, 2, 2), 0);
    assert_memory_equal(reply + 8, PEER_GID, 16);
    assert_memory_equal(reply + 40, "\0\14\0\13", 4);
    assert_int_equal(lab_counter("sa_queries"), 1);
    assert_int_equal(ASK(IOCTL_IBAT(6), 60, 64, 6, [4] = AF_INET6, [12] = 0x20, 1, 0xd,
                         0xb8, [27] = 1, [32] = AF_INET6, [40] = 0x20, 1, 0xd, 0xb8, [55] = 2),
                     0);
    assert_int_equal(QUERY_PATH(203, 0, 113, 254), 0);
    assert_memory_equal(reply + 8, "\xfe\x80\0\0\0\0\0\0\0\0\0\xff\xfe\0\0\xfe", 16);
    assert_int_equal(reply[47], 255);
    lab_do("lab down eth0");
    assert_int_equal(QUERY_PATH(203, 0, 113, 254), 1231);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(winofed_2_serves_version_5_and_hides_the_partition),
        cmocka_unit_test(with_no_driver_an_adapter_has_its_key_and_shows_its_link),
        cmocka_unit_test(winofed_3_takes_the_link_from_ibat_sys_and_serves_version_6),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
