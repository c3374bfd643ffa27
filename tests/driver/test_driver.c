/* usage: driver IBAT.SYS [PATTERN]
 * The WDM shell of the shipped driver. Every case also ends by checking that nothing is left. */
#include "callers.h"

#include "base/saved.h"

static const char *image;

static int boot(void **state)
{
    (void)state;
    machine_boot(image);
    solicitations = 0;
    return 0;
}

static int shut_down(void **state)
{
    (void)state;
    machine_shut_down();
    return 0;
}

/* Makes the call again if it lacked memory. The second time must work. */
#define TWICE(call, lacks_memory, success) \
    do { \
        ULONG result = (call); \
        assert_status(result == (ULONG)(lacks_memory) ? (ULONG)(call) : result, success); \
    } while (0)
#define SYSTEM(call, success) TWICE(call, STATUS_INSUFFICIENT_RESOURCES, success)
#define PROVIDER(call) TWICE(call, IBAT_NO_MEMORY, IBAT_OK)

static struct {
    struct saved header;
    IBAT_MAPPING mapping;
    UINT8 beyond;
} saved;

static void save(uint32_t version, UINT32 deadline_ms)
{
    saved.header = (struct saved){SAVED_MAGIC, .version = version, .mapping_count = 1,
                                  .settings.DeadlineMs = deadline_ms};
    saved.header.checksum = saved_checksum(&saved.header);
    machine.saved = &saved;
    machine.saved_size = sizeof(saved.header) + sizeof(saved.mapping);
}

/* The driver's whole life, with every import used. */
static void tour(void)
{
    static const struct registry_value parameters[] = {{L"SaLimit", REG_DWORD, 4, 5}, {0}};
    IBAT_REGISTRATION *adapter;
    struct request wait, query;
    FILE_OBJECT *file;

    machine.parameters = parameters;
    save(2, 77);
    SYSTEM(driver_start(), STATUS_SUCCESS);
    SYSTEM(file_open(IBAT_OWN_DEV_NAME, &file), STATUS_SUCCESS);
    get_provider(file);
    if (info_of(file).Settings.SaLimit != 5)
        assert_status(machine.logged_status, STATUS_INSUFFICIENT_RESOURCES);
    machine_wait(251);
    assert_int_equal(info_of(file).Settings.DeadlineMs, 77);
    PROVIDER(adapter_register(&adapter));
    SYSTEM(request_send(prepare_wait(&wait, file, 48)), STATUS_PENDING);
    PROVIDER(adapter_link_up(adapter));
    machine_wait(0);
    assert_status(request_status(&wait), STATUS_SUCCESS);
    assert_int_equal(wait.mapped[offsetof(IBAT_CHANGES, Ready)], 1);

    SYSTEM(request_send(prepare_query(&query, file)), STATUS_PENDING);
    machine_wait(300);
    assert_int_not_equal(solicitations, 0);
    provider->Deregister(adapter);
    machine_wait(0);
    assert_status(request_status(&query), STATUS_NETWORK_UNREACHABLE);
    close_and_stop(file);
}

static void each_call_to_the_kernel_may_fail(void **state)
{
    static const char *const fallible[] = {"ExAllocatePoolWithTag",
                                           "IoCreateDevice",
                                           "IoCreateSymbolicLink",
                                           "MmMapLockedPagesSpecifyCache",
                                           "ObOpenObjectByPointer",
                                           "PsCreateSystemThread",
                                           "ZwOpenFile",
                                           "ZwOpenKey",
                                           "ZwQueryValueKey",
                                           "ZwReadFile",
                                           "ZwSetSecurityObject"};
    bool has_failed[COUNT_OF(fallible)] = {false};
    unsigned nth = 0;

    do {
        shut_down(state);
        boot(state);
        machine.fail_in = ++nth;
        tour();
        for (size_t i = 0; machine.failed && i < COUNT_OF(fallible); i++)
            has_failed[i] |= !strcmp(machine.failed, fallible[i]);
    } while (machine.failed);
    assert_null(memchr(has_failed, false, sizeof(has_failed)));
}

/* The stand-in knows which kinds of pool and mapping each has. */
static void memory_cannot_be_executed_on_each_windows_that_can_forbid_it(void **state)
{
    static const unsigned versions[] = {SERVER_2003, WINDOWS_7, WINDOWS_8};

    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        shut_down(state);
        boot(state);
        machine.version = versions[i];
        tour();
    }
}

static void a_taken_name_fails_the_start_and_is_logged(void **state)
{
    static const WCHAR *const names[] = {IBAT_CONTROL_DEV_NAME, IBAT_OWN_DEV_NAME};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        machine.taken_name = names[i];
        assert_status(driver_start(), STATUS_OBJECT_NAME_COLLISION);
        assert_status(machine.logged_status, STATUS_OBJECT_NAME_COLLISION);
        assert_non_null(wcsstr(logged_text(), L"cannot create the device"));
        assert_non_null(wcsstr(logged_text(), names[i]));
    }
    machine.fail_in = 2;
    assert_status(driver_start(), STATUS_OBJECT_NAME_COLLISION);
    assert_string_equal(machine.failed, "IoAllocateErrorLogEntry");
    machine.taken_name = NULL;
    close_and_stop(start_and_open());
}

static bool has_winofed_name(void)
{
    FILE_OBJECT *file;

    if (!NT_SUCCESS(file_open(IBAT_DEV_NAME, &file)))
        return false;
    assert_int_equal(info_of(file).NewestLegacyVersion, 6);
    file_close(file);
    return true;
}

static void register_and_leave(void)
{
    IBAT_REGISTRATION *adapter;

    assert_int_equal(adapter_register(&adapter), IBAT_OK);
    provider->Deregister(adapter);
}

static void the_old_name_is_left_free_until_an_interface_registers(void **state)
{
    FILE_OBJECT *file = start_and_open();

    (void)state;
    assert_false(has_winofed_name() || machine.old_link);
    for (int adapters = 0; adapters < 2; adapters++) {
        register_and_leave();
        assert_true(has_winofed_name() && machine.old_link);
    }
    close_and_stop(file);
}

static void a_vendor_keeps_the_old_name_whichever_driver_starts_first(void **state)
{
    static const struct {
        const WCHAR *device, *target;
        bool comes_first;
    } vendors[] = {{IBAT_DEV_NAME, IBAT_DEV_NAME, true},
                   {NULL, L"\\Device\\ibal", true},
                   {NULL, L"\\Device\\ibal", false},
                   {NULL, L"\\Device\\ibat2", false}};
    FILE_OBJECT *file;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(vendors); i++) {
        machine.taken_name = vendors[i].device;
        machine.old_link = vendors[i].comes_first ? vendors[i].target : NULL;
        file = start_and_open();
        register_and_leave();
        assert_int_equal(has_winofed_name(), !vendors[i].comes_first);
        if (!vendors[i].comes_first)
            machine.old_link = vendors[i].target;
        close_and_stop(file);
        assert_ptr_equal(machine.old_link, vendors[i].target);
    }
}

static IBAT_SETTINGS settings_from(const struct registry_value *parameters)
{
    IBAT_SETTINGS settings;
    FILE_OBJECT *file;

    machine.parameters = parameters;
    machine.logged = 0;
    file = start_and_open();
    settings = info_of(file).Settings;
    close_and_stop(file);
    return settings;
}

static void settings_come_from_the_registry_and_missing_ones_are_no_error(void **state)
{
    static const struct registry_value two[] = {
        {L"DeadlineMs", REG_DWORD, 4, 600000}, {L"AgeLimitMs", REG_DWORD, 4, 1}, {0}};
    IBAT_SETTINGS settings = settings_from(two);

    (void)state;
    assert_memory_equal(&settings, ((UINT32[8]){1, 600000, 8, 30000}), sizeof(settings));
    assert_int_equal(machine.logged, 0);
    settings = settings_from(NULL);
    assert_memory_equal(&settings, ((UINT32[8]){2000, 3000, 8, 30000}), sizeof(settings));
    assert_int_equal(machine.logged, 0);
}

static void a_bad_setting_takes_its_default_and_is_logged(void **state)
{
    static const struct registry_value bad[] = {
        {L"SaLimit", REG_DWORD, 4, 0}, {L"SaLimit", REG_DWORD, 4, 257},
        {L"SaLimit", REG_DWORD, 2, 5}, {L"SaLimit", REG_BINARY, 4, 5},
        {L"SaLimit", REG_SZ, 4, '5'},  {L"SaLimit", REG_QWORD, 8, 5}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(settings_from((struct registry_value[]){bad[i], {0}}).SaLimit, 8);
        assert_int_equal(machine.logged, 1);
        assert_non_null(wcsstr(logged_text(), L"ignores the registry value SaLimit, because"));
        assert_status(machine.logged_status, STATUS_INVALID_PARAMETER);
    }
}

static void reload(void)
{
    struct request request;
    FILE_OBJECT *control;

    assert_status(file_open(IBAT_CONTROL_DEV_NAME, &control), STATUS_SUCCESS);
    request_prepare(&request, control, IOCTL_IBAT_RELOAD, &(UINT32){2}, 4, 0);
    assert_status(request_send(&request), STATUS_SUCCESS);
    file_close(control);
}

/* The stand-in ends the program if the file is opened before there is a file system. */
static void the_saved_file_is_read_when_a_program_asks_in_either_version(void **state)
{
    struct request request;
    FILE_OBJECT *file;

    (void)state;
    save(1, 11);
    file = start_and_open();
    request_prepare(&request, file, IOCTL_IBAT_PORTS, &(UINT32){5}, 4, 32);
    request.irp.RequestorMode = KernelMode;
    assert_status(request_send(&request), STATUS_SUCCESS);
    machine_wait(2000);
    assert_int_equal(info_of(file).Settings.DeadlineMs, 11);
    save(2, 22);
    reload();
    assert_int_equal(info_of(file).Settings.DeadlineMs, 22);
    machine.saved = NULL;
    reload();
    assert_int_equal(info_of(file).Settings.DeadlineMs, 3000);
    assert_int_equal(machine.logged, 0);
    close_and_stop(file);
}

static void assert_file_is_refused(FILE_OBJECT *file, NTSTATUS status)
{
    machine.logged = 0;
    reload();
    machine_wait(2000);
    assert_int_equal(info_of(file).Settings.DeadlineMs, 11);
    assert_int_equal(machine.logged, 1);
    assert_status(machine.logged_status, status);
    assert_non_null(wcsstr(logged_text(), L"cannot read ibat.dat"));
}

static void a_file_that_is_cut_changed_or_held_is_logged_and_changes_nothing(void **state)
{
    FILE_OBJECT *file = start_and_open();
    size_t whole;

    (void)state;
    save(2, 11);
    assert_int_equal(info_of(file).Settings.DeadlineMs, 11);
    save(2, 22);
    whole = machine.saved_size;
    for (machine.saved_size = 0; machine.saved_size <= whole + 1; machine.saved_size++) {
        if (machine.saved_size != whole)
            assert_file_is_refused(file, machine.saved_size ? STATUS_FILE_CORRUPT_ERROR
                                                            : STATUS_END_OF_FILE);
    }
    for (size_t at = 0; at < whole; at++) {
        save(2, 22);
        ((UINT8 *)&saved)[at] ^= 0x81;
        assert_file_is_refused(file, STATUS_FILE_CORRUPT_ERROR);
    }
    save(2, 22);
    machine.saved_is_held = true;
    assert_file_is_refused(file, STATUS_SHARING_VIOLATION);
    machine.saved_is_held = false;
    machine_wait(1001);
    assert_int_equal(info_of(file).Settings.DeadlineMs, 22);
    close_and_stop(file);
}

static void an_adapter_holds_the_driver_loaded(void **state)
{
    FILE_OBJECT *file = start_and_open();
    IBAT_REGISTRATION *adapter;

    (void)state;
    assert_int_equal(adapter_register(&adapter), IBAT_OK);
    file_close(file);
    assert_int_equal(machine.files, 1);
    provider->Deregister(adapter);
    driver_stop();
}

static void only_kernel_code_is_given_the_provider(void **state)
{
    static const struct {
        UCHAR function;
        UINT32 version;
        ULONG room;
        NTSTATUS status;
    } cases[] = {{IRP_MJ_DEVICE_CONTROL, 2, 8, STATUS_INVALID_DEVICE_REQUEST},
                 {IRP_MJ_INTERNAL_DEVICE_CONTROL, 1, 8, STATUS_REVISION_MISMATCH},
                 {IRP_MJ_INTERNAL_DEVICE_CONTROL, 3, 8, STATUS_REVISION_MISMATCH},
                 {IRP_MJ_INTERNAL_DEVICE_CONTROL, 2, 2, STATUS_INVALID_PARAMETER},
                 {IRP_MJ_INTERNAL_DEVICE_CONTROL, 2, 8, STATUS_SUCCESS}};
    FILE_OBJECT *file = start_and_open();
    struct request request;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        request_prepare(&request, file, IOCTL_IBAT_GET_PROVIDER, &cases[i].version, 4,
                        cases[i].room);
        request.stack.MajorFunction = cases[i].function;
        assert_status(request_send(&request), cases[i].status);
    }
    close_and_stop(file);
}

static void nothing_below_a_device_opens_and_only_one_takes_orders(void **state)
{
    FILE_OBJECT *public = start_and_open(), *control;
    struct request flush;

    (void)state;
    assert_status(file_open(IBAT_OWN_DEV_NAME L"\\x", &control), STATUS_OBJECT_NAME_NOT_FOUND);
    assert_status(file_open(IBAT_CONTROL_DEV_NAME, &control), STATUS_SUCCESS);
    request_prepare(&flush, public, IOCTL_IBAT_FLUSH, &(UINT32){2}, 4, 0);
    assert_status(request_send(&flush), STATUS_ACCESS_DENIED);
    request_prepare(&flush, control, IOCTL_IBAT_FLUSH, &(UINT32){2}, 4, 0);
    assert_status(request_send(&flush), STATUS_SUCCESS);
    file_close(control);
    close_and_stop(public);
}

/* Windows sends IRP_MJ_CLOSE only once every request has ended. */
static void a_request_ends_when_it_is_cancelled_or_its_handle_closes(void **state)
{
    FILE_OBJECT *file = start_and_open();
    struct request early, pending, left;

    (void)state;
    request_cancel(prepare_wait(&early, file, 48));
    assert_status(request_send(&early), STATUS_CANCELLED);
    assert_status(request_send(prepare_wait(&pending, file, 48)), STATUS_PENDING);
    assert_status(request_send(prepare_wait(&left, file, 48)), STATUS_PENDING);
    request_cancel(&pending);
    assert_status(request_status(&pending), STATUS_CANCELLED);
    assert_status(request_status(&left), STATUS_PENDING);
    file_clean_up(file);
    assert_status(request_status(&left), STATUS_CANCELLED);
    file_close(file);
    driver_stop();
}

static void a_wait_needs_a_buffer_and_locks_no_more_than_a_reply_can_fill(void **state)
{
    FILE_OBJECT *file = start_and_open();
    struct request wait;

    (void)state;
    assert_status(request_send(prepare_wait(&wait, file, 0)), STATUS_INVALID_PARAMETER);
    assert_status(request_send(prepare_wait(&wait, file, 32785)), STATUS_INVALID_PARAMETER);
    assert_status(request_send(prepare_wait(&wait, file, 32784)), STATUS_PENDING);
    close_and_stop(file);
}

static void a_silent_neighbour_takes_three_seconds_by_the_kernels_clock(void **state)
{
    FILE_OBJECT *file = start_and_open();
    IBAT_REGISTRATION *adapter;
    struct request query;

    (void)state;
    assert_int_equal(adapter_register(&adapter), IBAT_OK);
    assert_int_equal(adapter_link_up(adapter), IBAT_OK);
    request_send(prepare_query(&query, file));
    machine_wait(2990);
    assert_status(request_status(&query), STATUS_PENDING);
    machine_wait(20);
    assert_status(request_status(&query), STATUS_BAD_NETWORK_NAME);
    provider->Deregister(adapter);
    close_and_stop(file);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, boot, shut_down)

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {
        CASE(each_call_to_the_kernel_may_fail),
        CASE(memory_cannot_be_executed_on_each_windows_that_can_forbid_it),
        CASE(a_taken_name_fails_the_start_and_is_logged),
        CASE(the_old_name_is_left_free_until_an_interface_registers),
        CASE(a_vendor_keeps_the_old_name_whichever_driver_starts_first),
        CASE(settings_come_from_the_registry_and_missing_ones_are_no_error),
        CASE(a_bad_setting_takes_its_default_and_is_logged),
        CASE(the_saved_file_is_read_when_a_program_asks_in_either_version),
        CASE(a_file_that_is_cut_changed_or_held_is_logged_and_changes_nothing),
        CASE(an_adapter_holds_the_driver_loaded),
        CASE(only_kernel_code_is_given_the_provider),
        CASE(nothing_below_a_device_opens_and_only_one_takes_orders),
        CASE(a_request_ends_when_it_is_cancelled_or_its_handle_closes),
        CASE(a_wait_needs_a_buffer_and_locks_no_more_than_a_reply_can_fill),
        CASE(a_silent_neighbour_takes_three_seconds_by_the_kernels_clock),
    };

    image = words[1];
    if (count > 2)
        cmocka_set_test_filter(words[2]);
    return image ? cmocka_run_group_tests(tests, NULL, NULL) : 2;
}
