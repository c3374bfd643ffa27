/* The DLL against a driver of another release, and against none. */
#include "imports.h"

#include <stdatomic.h>

static struct {
    bool is_later;        /* it serves only a later version than the DLL's */
    _Atomic int refusals; /* unless it is 0, WAIT_CHANGE is refused, and counted here */
} driver;

/* The real driver, with the faults and versions that a scenario gives it. */
static BOOL WINAPI other_release(HANDLE device, DWORD code, void *input, DWORD input_size,
                                 void *output, DWORD room, DWORD *size, OVERLAPPED *overlapped)
{
    int refusals = driver.refusals;

    if (code == IOCTL_IBAT_WAIT_CHANGE && refusals) {
        atomic_compare_exchange_strong(&driver.refusals, &(int){refusals}, refusals + 1);
        SetLastError(ERROR_NOT_ENOUGH_QUOTA);
        return FALSE;
    }
    *(UINT32 *)input -= driver.is_later;
    return DeviceIoControl(device, code, input, input_size, output, room, size, overlapped);
}

static struct library client_of_other_driver(void)
{
    struct library library = library_load();

    memset(&driver, 0, sizeof(driver));
    assert_true(library_replace(&library, "DeviceIoControl", (any_function)other_release));
    return library;
}

static void CALLBACK count_changes(void *context, const IBAT_CHANGE *change)
{
    *(_Atomic int *)context += change->Kind != IBAT_CHANGE_ROUTES;
}

SCENARIO(a_refused_wait_is_no_change_and_loses_none)
{
    static _Atomic int changes;
    struct library client = client_of_other_driver();
    struct peer peer = peer_new(&link_a1, "");
    IBAT_TICKET ticket;

    driver.refusals = 1;
    assert_resolves(library_lookup(&client, A1, peer.ip, NULL), A1_GID, peer.gid);
    assert_status(client.subscribe(count_changes, &changes, &ticket), S_OK);
    driver.refusals = 1;
    AWAIT(driver.refusals > 2);
    peer_move(&peer, "");
    assert_resolves(library_lookup(&client, A1, peer.ip, NULL), A1_GID, peer.gid);
    assert_int_equal(changes, 0);
    driver.refusals = 0;
    AWAIT(changes == 1);
    assert_status(client.unsubscribe(ticket), S_OK);
}

SCENARIO(a_driver_that_shares_no_version_is_refused_until_it_does)
{
    struct library client = client_of_other_driver();

    driver.is_later = true;
    assert_fails(library_lookup(&client, A1, B1, NULL), (HRESULT)0x8007051A,
                 IBAT_REASON_DRIVER_VERSION);
    driver.is_later = false;
    assert_resolves(library_lookup(&client, A1, B1, NULL), A1_GID, B1_GID);
}

static BOOL WINAPI winofed(HANDLE device, DWORD code, void *input, DWORD input_size, void *output,
                           DWORD room, DWORD *size, OVERLAPPED *overlapped)
{
    (void)code;
    return DeviceIoControl(device, IOCTL_IBAT(0x1f), input, input_size, output, room, size,
                           overlapped);
}

SCENARIO(a_driver_that_knows_none_of_the_codes_shares_no_version)
{
    struct library client = library_load();

    assert_true(library_replace(&client, "DeviceIoControl", (any_function)winofed));
    assert_fails(library_lookup(&client, A1, B1, NULL), IBAT_E_VERSION, IBAT_REASON_DRIVER_VERSION);
}

/* The last scenario of all, since the driver's generation starts anew. */
SCENARIO(a_stopped_driver_says_so_and_its_return_is_noticed)
{
    struct library late = library_load();

    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
    lab_do("lab driver stop");
    AWAIT(resolve(A1, B1).Status == (HRESULT)0x80070002);
    assert_fails(library_lookup(&late, A1, B1, NULL), IBAT_E_NO_DRIVER, IBAT_REASON_NO_DRIVER);
    lab_do("lab driver start");
    assert_resolves(library_lookup(&late, A1, B1, NULL), A1_GID, B1_GID);
    assert_resolves(resolve(A1, B1), A1_GID, B1_GID);
}
