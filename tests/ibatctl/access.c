/* Who may give the driver orders. Wine enforces no DACL on a device, so the driver's own
 * descriptors are put to AccessCheck. */
#include <windows.h>
#include <sddl.h>

#include <iba/ibat_device.h>

#include "driver/descriptor.h"
#include "test.h"

static HANDLE token_of(BOOL administrator)
{
    SID_AND_ATTRIBUTES administrators = {0};
    HANDLE own, restricted, token;

    assert_true(ConvertStringSidToSidW(L"S-1-5-32-544", &administrators.Sid));
    assert_true(OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &own));
    assert_true(CreateRestrictedToken(own, 0, administrator ? 0 : 1, &administrators, 0, NULL, 0,
                                      NULL, &restricted));
    assert_true(DuplicateToken(restricted, SecurityImpersonation, &token));
    CloseHandle(restricted);
    CloseHandle(own);
    LocalFree(administrators.Sid);
    return token;
}

static BOOL allows(const void *descriptor, BOOL administrator, DWORD access)
{
    GENERIC_MAPPING mapping = {FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_GENERIC_EXECUTE,
                               FILE_ALL_ACCESS};
    HANDLE token = token_of(administrator);
    PRIVILEGE_SET privileges;
    DWORD size = sizeof(privileges);
    DWORD granted;
    BOOL allowed;

    assert_true(AccessCheck((void *)descriptor, token, access, &mapping, &privileges, &size,
                            &granted, &allowed));
    CloseHandle(token);
    return allowed;
}

static void only_administrators_open_the_control_device(void **state)
{
    (void)state;
    assert_true(allows(descriptor_control, TRUE, FILE_ALL_ACCESS));
    /* The ioctls need no particular right, so a user must be granted none at all. */
    for (DWORD right = 1; right <= SYNCHRONIZE; right <<= 1) {
        if (right & FILE_ALL_ACCESS)
            assert_false(allows(descriptor_control, FALSE, right));
    }
}

static void the_control_descriptor_is_the_documented_one(void **state)
{
    char *text;

    (void)state;
    assert_true(ConvertSecurityDescriptorToStringSecurityDescriptorA(
        (void *)descriptor_control, SDDL_REVISION_1, DACL_SECURITY_INFORMATION, &text, NULL));
    assert_string_equal(text, IBAT_CONTROL_SDDL);
    LocalFree(text);
}

static void users_read_and_write_the_public_device(void **state)
{
    (void)state;
    assert_true(allows(descriptor_public, FALSE, FILE_GENERIC_READ | FILE_GENERIC_WRITE));
    assert_false(allows(descriptor_public, FALSE, WRITE_DAC));
    assert_false(allows(descriptor_public, FALSE, WRITE_OWNER));
}

static DWORD order(const wchar_t *name, DWORD code, const void *input, DWORD size)
{
    HANDLE device =
        CreateFileW(name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
    DWORD returned;
    DWORD error = NO_ERROR;

    assert_ptr_not_equal(device, INVALID_HANDLE_VALUE);
    if (!DeviceIoControl(device, code, (void *)input, size, NULL, 0, &returned, NULL))
        error = GetLastError();
    CloseHandle(device);
    return error;
}

/* The control device's success shows that nothing else is wrong with the order. */
static void assert_control_only(DWORD code, const void *input, DWORD size)
{
    assert_int_equal(order(IBAT_OWN_WIN32_NAME, code, input, size), ERROR_ACCESS_DENIED);
    assert_int_equal(order(IBAT_WIN32_NAME, code, input, size), ERROR_ACCESS_DENIED);
    assert_int_equal(order(IBAT_CONTROL_WIN32_NAME, code, input, size), NO_ERROR);
}

static void the_public_device_takes_no_orders(void **state)
{
    const IBAT_REQUEST plain = {IBAT_DEVICE_VERSION};

    (void)state;
    assert_control_only(IOCTL_IBAT_RELOAD, &plain, sizeof(plain));
    assert_control_only(IOCTL_IBAT_FLUSH, &plain, sizeof(plain));
    assert_control_only(IOCTL_IBAT_RELEASE_ADAPTERS, &plain, sizeof(plain));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_administrators_open_the_control_device),
        cmocka_unit_test(the_control_descriptor_is_the_documented_one),
        cmocka_unit_test(users_read_and_write_the_public_device),
        cmocka_unit_test(the_public_device_takes_no_orders),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
