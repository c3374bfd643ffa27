/* The system thread that runs core_work. */
#include "driver/driver.h"
#include "core/seam.h"

static KEVENT wake;
static HANDLE thread;
static volatile bool running;

static void NTAPI run(void *context)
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
