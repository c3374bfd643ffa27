/* The event log, for what goes wrong when no caller can be told. */
#include "driver/driver.h"

void log_event(NTSTATUS event, const UNICODE_STRING *name, NTSTATUS status)
{
    UCHAR size = (UCHAR)(sizeof(IO_ERROR_LOG_PACKET) + name->MaximumLength);
    IO_ERROR_LOG_PACKET *packet = IoAllocateErrorLogEntry(this_driver, size);

    if (!packet)
        return;
    *packet = (IO_ERROR_LOG_PACKET){.NumberOfStrings = 1,
                                    .StringOffset = sizeof(*packet),
                                    .ErrorCode = event,
                                    .FinalStatus = status};
    memcpy(packet + 1, name->Buffer, name->MaximumLength);
    IoWriteErrorLogEntry(packet);
}
