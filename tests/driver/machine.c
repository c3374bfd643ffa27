/* Loading, starting and stopping the driver. */
#include "machine.h"

#include <stdio.h>

struct machine machine;

static void *image;

static any_function find_export(const char *name)
{
    const struct export *const lists[] = {executive_exports, io_exports, object_exports};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct export *each = lists[i]; each->name; each++) {
            if (!strcmp(each->name, name))
                return each->function;
        }
    }
    fprintf(stderr, "the stand-in kernel has no %s\n", name);
    abort();
}

void machine_boot(const char *path)
{
    struct import imports[MAX_IMPORTS];
    size_t count;

    machine = (struct machine){.version = WINDOWS_10};
    image = image_map(path);
    count = imports_list(image, imports);
    for (size_t i = 0; i < count; i++)
        import_redirect(&imports[i], find_export(imports[i].name));
}

static void require_nothing_left(void)
{
    REQUIRE(!machine.driver.DeviceObject && !machine.links);
    REQUIRE(!machine.old_link || machine.taken_name || wcscmp(machine.old_link, IBAT_DEV_NAME));
    REQUIRE(!machine.handles && !machine_has_thread());
    REQUIRE(!kernel.blocks);
}

void machine_shut_down(void)
{
    require_nothing_left();
    kernel_reset();
    image_unmap(image);
}

NTSTATUS driver_start(void)
{
    UNICODE_STRING service_key = RTL_CONSTANT_STRING(SERVICE_KEY);
    NTSTATUS status;

    machine.driver = (DRIVER_OBJECT){0};
    status = ((DRIVER_INITIALIZE *)image_entry_point(image))(&machine.driver, &service_key);
    require_passive_and_unlocked();
    /* After a failure Windows unmaps the image, and calls nothing first. */
    if (!NT_SUCCESS(status))
        require_nothing_left();
    for (DEVICE_OBJECT *each = machine.driver.DeviceObject; each; each = each->NextDevice)
        each->Flags &= ~DO_DEVICE_INITIALIZING;
    return status;
}

void driver_stop(void)
{
    REQUIRE(!machine.files); /* Windows would put the stop off */
    machine.driver.DriverUnload(&machine.driver);
    require_passive_and_unlocked();
    require_nothing_left();
}

const WCHAR *logged_text(void)
{
    return image_message(image, machine.logged_event,
                         (const WCHAR *[]){L"", machine.logged_string});
}

void require_passive_and_unlocked(void)
{
    REQUIRE(machine.irql == PASSIVE_LEVEL && !machine.critical_regions);
    REQUIRE(!kernel_holds_spin_lock() && !kernel_holds(LOCK_CORE_MUTEX));
}

bool machine_fails(const char *name)
{
    if (!machine.fail_in || --machine.fail_in)
        return false;
    machine.failed = name;
    return true;
}

bool string_is(const UNICODE_STRING *string, const WCHAR *text)
{
    return string->Length == wcslen(text) * sizeof(WCHAR) &&
           !memcmp(string->Buffer, text, string->Length);
}
