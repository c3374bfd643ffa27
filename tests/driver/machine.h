/* A stand-in for ntoskrnl.exe and hal.dll, on which the shipped ibat.sys runs inside a test.
 *
 * It holds the driver to the rules that Microsoft documents for each import, most of which Wine's
 * kernel lets pass, and it can fail any call that may fail. One thread runs at a time, and time
 * passes only when a test says so. A broken rule ends the program. */
#ifndef DRIVER_TEST_MACHINE_H
#define DRIVER_TEST_MACHINE_H

#include <ntifs.h>

#include <iba/ibat_device.h>
#include <iba/ibat_provider.h>

#include "base/list.h"
#include "kernel.h"
#include "win32.h"

#define SERVICE_KEY L"\\Registry\\Machine\\System\\CurrentControlSet\\Services\\ibat"

enum {
    SERVER_2003 = 0x502,
    WINDOWS_7 = 0x601,
    WINDOWS_8 = 0x602,
    WINDOWS_10 = 0xa00
};

struct registry_value {
    const WCHAR *name;
    ULONG type, size;
    UINT64 data;
};

struct machine {
    /* A test may set these. */
    unsigned version;
    const WCHAR *taken_name; /* another driver has a device of this name */
    const WCHAR *old_link;   /* where IBAT_DOS_DEV_NAME leads, whoever made it; or NULL */
    const struct registry_value *parameters; /* up to one with no name; NULL if there is no key */
    const void *saved;                       /* the bytes of ibat.dat, or NULL */
    size_t saved_size;
    bool saved_is_held;   /* by a program that shares it with nobody */
    bool has_file_system; /* which the first request from user mode shows */
    unsigned fail_in;     /* counts down the calls that may fail */

    const char *failed; /* the call that took it to 0 */
    unsigned logged;    /* entries of the event log, and the latest */
    WCHAR logged_string[32];
    ULONG logged_event;
    NTSTATUS logged_status;

    DRIVER_OBJECT driver;
    KIRQL irql;
    unsigned critical_regions, handles, links, files;
};

extern struct machine machine;

/* ---- machine.c ---- */

/* Maps a new copy of the image. */
void machine_boot(const char *path);
void machine_shut_down(void);

NTSTATUS driver_start(void);
void driver_stop(void);
/* The latest entry of the event log, as Event Viewer would put it into words. */
const WCHAR *logged_text(void);

/* For every way out of the driver. */
void require_passive_and_unlocked(void);

/* For an import that may fail: true if it is to fail this time. */
bool machine_fails(const char *name);
bool string_is(const UNICODE_STRING *string, const WCHAR *text);

/* Each file's list ends with an entry that has no name. The signature must be the DDK's. */
struct export
{
    const char *name;
    any_function function;
};
#define EXPORT(name) \
    { \
#name, (any_function)(true ? stand_in_##name : (__typeof__(name) *)NULL) \
    }

extern const struct export executive_exports[], io_exports[], object_exports[];

/* ---- executive.c ---- */

/* Lets time pass, and the system thread run. */
void machine_wait(unsigned ms);
bool machine_has_thread(void);

/* ---- objects.c ---- */

enum object_kind {
    OBJECT_THREAD = 1,
    OBJECT_DEVICE,
    OBJECT_FILE,
    OBJECT_LINK,
    OBJECT_SAVED_FILE,
    OBJECT_PARAMETERS_KEY
};

HANDLE handle_create(ULONG attributes, enum object_kind kind, void *object);
void *handle_object(HANDLE handle, enum object_kind kind);

/* ---- io.c ---- */

/* An ioctl. Its buffer holds poison past the input. */
struct request {
    IRP irp;
    IO_STACK_LOCATION stack;
    MDL mdl;
    bool done;
    _Alignas(16) UINT8 buffer[256];
    UINT8 mapped[256]; /* the output of METHOD_OUT_DIRECT */
};

/* The name may go on below a device's. */
NTSTATUS file_open(const WCHAR *name, FILE_OBJECT **file);
/* The last handle closes, and later the last reference goes. */
void file_clean_up(FILE_OBJECT *file);
void file_close(FILE_OBJECT *file);

void request_prepare(struct request *request, FILE_OBJECT *file, ULONG code, const void *input,
                     ULONG length, ULONG room);
/* Returns the final status, or STATUS_PENDING if there is none yet. So does request_status. */
NTSTATUS request_send(struct request *request);
NTSTATUS request_status(const struct request *request);
void request_cancel(struct request *request);

#endif
