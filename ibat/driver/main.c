#include "driver/driver.h"
#include "core/seam.h"

DRIVER_OBJECT *this_driver;

static PASSIVE void NTAPI unload(DRIVER_OBJECT *driver)
{
    (void)driver;
    worker_stop();
    core_stop();
    devices_stop();
}

/* The hash seed only has to be unknown to other hosts and to ordinary users. */
static PASSIVE void start_core(void)
{
    LARGE_INTEGER counter = KeQueryPerformanceCounter(NULL);
    uint64_t seed = (uint64_t)counter.QuadPart ^ __builtin_ia32_rdtsc() << 24 ^ (uintptr_t)&counter;

    /* Changes come far more slowly than a million a millisecond, so generations never recur. */
    core_start(seed, (uint64_t)seam_now() << 20);
}

/* Nothing can open a device before this returns. */
NTSTATUS NTAPI DriverEntry(DRIVER_OBJECT *driver, UNICODE_STRING *service_key)
{
    NTSTATUS status;

    (void)service_key;
    this_driver = driver;
    seam_start();
    irp_set_dispatch(driver);
    status = devices_start();
    if (!NT_SUCCESS(status))
        return status;
    start_core();
    status = worker_start();
    if (!NT_SUCCESS(status)) {
        core_stop();
        devices_stop();
        return status;
    }
    driver->DriverUnload = unload;
    return STATUS_SUCCESS;
}
