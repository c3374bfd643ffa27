#include "driver/driver.h"
#include "core/seam.h"

static PASSIVE void NTAPI unload(DRIVER_OBJECT *driver)
{
    (void)driver;
    worker_stop();
    core_stop();
    devices_stop();
}

/* The hash seed only has to be unknown to other hosts and to ordinary users. */
static PASSIVE void start_core(DRIVER_OBJECT *driver, UNICODE_STRING *service_key)
{
    IBAT_SETTINGS settings = settings_read(driver, service_key);
    LARGE_INTEGER counter = KeQueryPerformanceCounter(NULL);
    uint64_t seed =
        (uint64_t)counter.QuadPart ^ __builtin_ia32_rdtsc() << 24 ^ (uintptr_t)&settings;

    /* Changes come far more slowly than a million a millisecond, so generations never recur. */
    core_start(&settings, seed, (uint64_t)seam_now() << 20);
}

/* Nothing can open a device before this returns. */
NTSTATUS NTAPI DriverEntry(DRIVER_OBJECT *driver, UNICODE_STRING *service_key)
{
    NTSTATUS status;

    seam_start();
    irp_set_dispatch(driver);
    status = devices_start(driver);
    if (!NT_SUCCESS(status))
        return status;
    start_core(driver, service_key);
    status = worker_start();
    if (!NT_SUCCESS(status)) {
        core_stop();
        devices_stop();
        return status;
    }
    driver->DriverUnload = unload;
    return STATUS_SUCCESS;
}
