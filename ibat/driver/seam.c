/* The core's memory, locks, clock and worker thread, on WDM. */
#include "driver/driver.h"
#include "core/seam.h"

#define POOL_TAG 0x74616249 /* "Ibat" */

/* Windows 8 brought both; the headers hide them when building for older systems. */
#define NON_PAGED_POOL_NX ((POOL_TYPE)512)
#define MDL_MAPPING_NO_EXECUTE 0x40000000

static bool started, has_no_execute;
static KSPIN_LOCK lock; /* all that KeInitializeSpinLock does is to zero it */
static KIRQL irql_before_lock;
static FAST_MUTEX mutex; /* not a KMUTEX, whose waiters Wine 8 never wakes */

void seam_start(void)
{
    RTL_OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof(version)};

    /* Wine can restart the driver while an adapter, which may hold the mutex, still uses it. */
    if (started)
        return;
    has_no_execute = NT_SUCCESS(RtlGetVersion(&version)) &&
                     (version.dwMajorVersion << 8 | version.dwMinorVersion) >= 0x602;
    ExInitializeFastMutex(&mutex);
    started = true;
}

ULONG seam_no_execute_mapping(void)
{
    return has_no_execute ? MDL_MAPPING_NO_EXECUTE : 0;
}

void *seam_allocate(size_t size)
{
    return ExAllocatePoolWithTag(has_no_execute ? NON_PAGED_POOL_NX : NonPagedPool, size, POOL_TAG);
}

void seam_free(void *memory)
{
    ExFreePoolWithTag(memory, POOL_TAG);
}

/* The thread-safety analysis takes these two for the lock itself, and does not look inside. */
UNCHECKED void seam_lock(void)
{
    KIRQL irql;

    KeAcquireSpinLock(&lock, &irql);
    irql_before_lock = irql;
}

UNCHECKED void seam_unlock(void)
{
    KeReleaseSpinLock(&lock, irql_before_lock);
}

/* The unsafe form stays at PASSIVE_LEVEL, which the adapters' callbacks are promised. */
void seam_mutex_lock(void)
{
    KeEnterCriticalRegion();
    ExAcquireFastMutexUnsafe(&mutex);
}

void seam_mutex_unlock(void)
{
    ExReleaseFastMutexUnsafe(&mutex);
    KeLeaveCriticalRegion();
}

uint64_t seam_uptime(void)
{
    LARGE_INTEGER frequency;
    uint64_t ticks = (uint64_t)KeQueryPerformanceCounter(&frequency).QuadPart;

    return ticks / ((uint64_t)frequency.QuadPart / 1000);
}

/* Only an open handle defers an unload, and opening fails once an unload has begun. */
enum core_status seam_pin_driver(void **pin)
{
    static UNICODE_STRING name = RTL_CONSTANT_STRING(IBAT_CONTROL_DEV_NAME);
    OBJECT_ATTRIBUTES attributes;
    IO_STATUS_BLOCK outcome;
    NTSTATUS status;

    InitializeObjectAttributes(&attributes, &name, OBJ_KERNEL_HANDLE, NULL, NULL);
    status = ZwOpenFile(pin, FILE_READ_DATA, &attributes, &outcome,
                        FILE_SHARE_READ | FILE_SHARE_WRITE, 0);
    if (NT_SUCCESS(status))
        return CORE_OK;
    return status == STATUS_INSUFFICIENT_RESOURCES ? CORE_NO_MEMORY : CORE_NOT_RUNNING;
}

void seam_unpin_driver(void *pin)
{
    ZwClose(pin);
}

static KEVENT wake;
static HANDLE thread;
static volatile bool running;

static PASSIVE void NTAPI run(void *context)
{
    (void)context;
    while (running) {
        uint32_t wait = core_work();
        LARGE_INTEGER timeout = {.QuadPart = (LONGLONG)wait * -10000};

        if (wait)
            KeWaitForSingleObject(&wake, Executive, KernelMode, FALSE,
                                  wait == CORE_IDLE ? NULL : &timeout);
    }
    PsTerminateSystemThread(STATUS_SUCCESS);
}

NTSTATUS worker_start(void)
{
    OBJECT_ATTRIBUTES attributes;
    NTSTATUS status;

    InitializeObjectAttributes(&attributes, NULL, OBJ_KERNEL_HANDLE, NULL, NULL);
    KeInitializeEvent(&wake, SynchronizationEvent, FALSE);
    running = true;
    status = PsCreateSystemThread(&thread, SYNCHRONIZE, &attributes, NULL, NULL, run, NULL);
    if (!NT_SUCCESS(status))
        running = false;
    return status;
}

void worker_stop(void)
{
    running = false;
    KeSetEvent(&wake, IO_NO_INCREMENT, FALSE);
    ZwWaitForSingleObject(thread, FALSE, NULL);
    ZwClose(thread);
}

void seam_wake_worker(void)
{
    if (running)
        KeSetEvent(&wake, IO_NO_INCREMENT, FALSE);
}
