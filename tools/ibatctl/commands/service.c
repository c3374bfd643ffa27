/* install and uninstall: the driver's file, its service and its event-log source. */
#include "commands/command.h"

#include <sddl.h>
#include <stdlib.h>

#include "system/device.h"

#ifndef ERROR_INVALID_IMAGE_HASH /* mingw-w64 lacks it */
#define ERROR_INVALID_IMAGE_HASH 577
#endif

#define SERVICE_NAME L"ibat"
#define DISPLAY_NAME L"InfiniBand address translation"
/* The boot loader reads drivers from here, and this group starts before NDIS's miniports. */
#define IMAGE_PATH L"\\SystemRoot\\System32\\drivers\\ibat.sys"
#define LOAD_GROUP L"NDIS Wrapper"
#define EVENT_SOURCE_KEY L"SYSTEM\\CurrentControlSet\\Services\\EventLog\\System\\ibat"

enum {
    PATH_ROOM = 1024,
    POLLS = 40,
    POLL_MS = 50,
    CONFIG_ROOM = 8192 /* the most that QueryServiceConfig needs */
};

/* An installation, and all that it takes to undo it. */
struct installation {
    SC_HANDLE manager, service;
    wchar_t *file, *new_file, *old_file; /* in the drivers folder */
    QUERY_SERVICE_CONFIGW *old_config;   /* NULL if there was no service */
    UINT32 old_version;                  /* of the running driver's ioctls; 0 if it answers none */
    bool was_running, has_old_file, has_new_file;
};

static SC_HANDLE open_manager(void)
{
    SC_HANDLE manager;
    BOOL emulated = FALSE;

    /* Its System32 is not the kernel's, and the driver beside it is the wrong one. */
    if (IsWow64Process(GetCurrentProcess(), &emulated) && emulated)
        fail(EXIT_REFUSED, "wrong_architecture", "on 64-bit Windows, use the 64-bit ibatctl.exe");
    manager = OpenSCManagerW(NULL, NULL, SC_MANAGER_CONNECT | SC_MANAGER_CREATE_SERVICE);
    if (!manager)
        fail_system(GetLastError(), "open the service manager");
    return manager;
}

/* NULL if it is not installed. */
static SC_HANDLE open_service(SC_HANDLE manager)
{
    SC_HANDLE service = OpenServiceW(manager, SERVICE_NAME, SERVICE_ALL_ACCESS);

    if (!service && GetLastError() != ERROR_SERVICE_DOES_NOT_EXIST)
        fail_system(GetLastError(), "open the service");
    return service;
}

static DWORD state_of(SC_HANDLE service)
{
    SERVICE_STATUS status;

    if (!QueryServiceStatus(service, &status))
        fail_system(GetLastError(), "query the service");
    return status.dwCurrentState;
}

/* The one that is named, or else the one beside this program. The caller frees the path. */
static wchar_t *find_driver(void)
{
    wchar_t *path;
    DWORD length;

    if (arguments.count)
        return wide_from_utf8(arguments.words[0]);
    path = reallocate(NULL, PATH_ROOM + ARRAYSIZE(L"ibat.sys"), sizeof(*path));
    length = GetModuleFileNameW(NULL, path, PATH_ROOM);
    if (!length || length == PATH_ROOM)
        fail_system(ERROR_FILENAME_EXCED_RANGE, "find this program's folder");
    while (length && path[length - 1] != L'\\')
        length--;
    wcscpy(path + length, L"ibat.sys");
    return path;
}

static bool same_contents(const wchar_t *first, const wchar_t *second)
{
    FILE *a = _wfopen(first, L"rb");
    FILE *b = _wfopen(second, L"rb");
    bool same = a && b;

    for (int c = 0; same && c != EOF;) {
        c = getc(a);
        same = c == getc(b);
    }
    if (a)
        fclose(a);
    if (b)
        fclose(b);
    return same;
}

/* Lets Event Viewer put the driver's entries into words. They are logged without it too. */
static void add_event_source(void)
{
    static const wchar_t messages[] =
        L"%SystemRoot%\\System32\\IoLogMsg.dll;%SystemRoot%\\System32\\drivers\\ibat.sys";
    const DWORD types = EVENTLOG_ERROR_TYPE | EVENTLOG_WARNING_TYPE | EVENTLOG_INFORMATION_TYPE;
    HKEY key;

    if (RegCreateKeyExW(HKEY_LOCAL_MACHINE, EVENT_SOURCE_KEY, 0, NULL, 0, KEY_SET_VALUE, NULL, &key,
                        NULL))
        return;
    RegSetValueExW(key, L"EventMessageFile", 0, REG_EXPAND_SZ, (const BYTE *)messages,
                   sizeof(messages));
    RegSetValueExW(key, L"TypesSupported", 0, REG_DWORD, (const BYTE *)&types, sizeof(types));
    RegCloseKey(key);
}

static DWORD error_unless(bool succeeded)
{
    return succeeded ? NO_ERROR : GetLastError();
}

/* ---- The file ---- */

/* The INF's PnpLockdown leaves the file to TrustedInstaller. The privilege to restore files lets an
 * administrator give it an ordinary driver's permissions. If this fails, so does the next step. */
static void unlock(const wchar_t *path)
{
    TOKEN_PRIVILEGES privileges = {1, {{.Attributes = SE_PRIVILEGE_ENABLED}}};
    HANDLE token, file;
    void *descriptor;

    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token))
        return;
    if (LookupPrivilegeValueW(NULL, L"SeRestorePrivilege", &privileges.Privileges[0].Luid))
        AdjustTokenPrivileges(token, FALSE, &privileges, 0, NULL, NULL);
    CloseHandle(token);
    file = CreateFileW(path, WRITE_DAC, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL, OPEN_EXISTING,
                       FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return;
    if (ConvertStringSecurityDescriptorToSecurityDescriptorW(
            L"D:(A;;FA;;;SY)(A;;FA;;;BA)(A;;FR;;;BU)", SDDL_REVISION_1, &descriptor, NULL)) {
        SetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION, descriptor);
        LocalFree(descriptor);
    }
    CloseHandle(file);
}

/* To a NULL name deletes. A driver's file can stay mapped for a moment after it has stopped. */
static DWORD move(const wchar_t *from, const wchar_t *to)
{
    for (int i = 0;; i++) {
        DWORD error =
            error_unless(to ? MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING) : DeleteFileW(from));

        if ((error != ERROR_ACCESS_DENIED && error != ERROR_SHARING_VIOLATION) || i == POLLS / 4)
            return error;
        if (i == 0)
            unlock(from);
        else
            Sleep(POLL_MS);
    }
}

/* One that stays mapped can still be renamed, which frees its name for the next installation. */
static void discard(const wchar_t *path)
{
    DWORD error = move(path, NULL);
    wchar_t aside[MAX_PATH];

    if (error && error != ERROR_FILE_NOT_FOUND &&
        GetTempFileNameW(system_file(L"\\drivers"), L"ibt", 0, aside) && !move(path, aside))
        MoveFileExW(aside, NULL, MOVEFILE_DELAY_UNTIL_REBOOT);
}

/* The old file is renamed and never written: it may be a link into the driver store. */
static DWORD swap_files(struct installation *it)
{
    DWORD attributes = GetFileAttributesW(it->file), error = NO_ERROR;

    if (attributes != INVALID_FILE_ATTRIBUTES && !(attributes & FILE_ATTRIBUTE_DIRECTORY)) {
        error = move(it->file, it->old_file);
        it->has_old_file = !error;
    }
    if (!error)
        error = move(it->new_file, it->file);
    it->has_new_file = !error;
    return error;
}

/* ---- Stopping ---- */

/* Windows unloads a driver only when its last handle has closed. */
static bool stop(SC_HANDLE service)
{
    SERVICE_STATUS status;

    device_close();
    ControlService(service, SERVICE_CONTROL_STOP, &status);
    for (int i = 0; i < POLLS && state_of(service) != SERVICE_STOPPED; i++)
        Sleep(POLL_MS);
    return state_of(service) == SERVICE_STOPPED;
}

/* Sends a request that is the same in every version of the driver, and so works with any. */
static bool ask_in_version(UINT32 version, DWORD code, void *reply, DWORD room)
{
    HANDLE device = CreateFileW(IBAT_CONTROL_WIN32_NAME, GENERIC_READ | GENERIC_WRITE,
                                FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    IBAT_REQUEST request = {version};
    DWORD returned;
    bool answered;

    if (device == INVALID_HANDLE_VALUE)
        return false;
    answered =
        DeviceIoControl(device, code, &request, sizeof(request), reply, room, &returned, NULL);
    CloseHandle(device);
    return answered;
}

/* 0 if no driver answers. */
static UINT32 running_version(void)
{
    IBAT_DRIVER_INFO info;

    return ask_in_version(IBAT_DEVICE_VERSION, IOCTL_IBAT_GET_INFO, &info, sizeof(info))
               ? info.NewestVersion
               : 0;
}

/* Asks the miniports to deregister. Returns how many have not. */
static IBAT_RELEASE release_adapters(UINT32 version)
{
    IBAT_RELEASE release = {0};

    for (int i = 0;
         i < POLLS &&
         ask_in_version(version, IOCTL_IBAT_RELEASE_ADAPTERS, &release, sizeof(release)) &&
         release.Leaving;
         i++)
        Sleep(POLL_MS);
    return release;
}

static IBAT_STATISTICS statistics_of(UINT32 version)
{
    IBAT_STATISTICS statistics = {0};

    ask_in_version(version, IOCTL_IBAT_GET_STATISTICS, &statistics, sizeof(statistics));
    return statistics;
}

/* Each process that uses ibat.dll has a request pending. */
static bool is_in_use(UINT32 version)
{
    for (int i = 0; i < POLLS / 4; i++) {
        if (!statistics_of(version).PendingRequests)
            return false;
        Sleep(POLL_MS);
    }
    return true;
}

static _Noreturn void fail_still_loaded(const struct installation *it, const char *message)
{
    discard(it->new_file);
    fail(EXIT_REFUSED, "still_loaded", "%s", message);
}

/* A stop cannot be taken back, and while it is pending no program can use the driver. */
static void stop_old_driver(struct installation *it)
{
    IBAT_STATISTICS left;
    IBAT_RELEASE release;

    it->old_version = running_version();
    if (is_in_use(it->old_version))
        fail_still_loaded(
            it, "running programs use ibat.sys, so nothing has changed; close them first");
    release = release_adapters(it->old_version);
    if (release.Leaving || release.Staying)
        fail_still_loaded(
            it, "an adapter with hooks holds ibat.sys, so nothing has changed; disable it first");
    left = statistics_of(it->old_version);
    if (!stop(it->service))
        fail_still_loaded(it,
                          "the old ibat.sys is kept, but open handles leave it stopping; close the "
                          "programs that use IBAT, or restart, and install again");
    /* Version 1 had a store of its own, and the interfaces that stay without hooks are in that. */
    if (it->old_version == 1 && (left.Mappings || left.Interfaces))
        warn(
            "what was loaded or attached without --persistent has ended with the old driver, as it "
            "would at a restart (mappings: %u, attachments: %u); repeat those commands, which now "
            "always save",
            (unsigned)left.Mappings, (unsigned)left.Interfaces);
}

/* ---- install ---- */

static bool set_start_type(SC_HANDLE service, DWORD start_type)
{
    return ChangeServiceConfigW(service, SERVICE_KERNEL_DRIVER, start_type, SERVICE_ERROR_NORMAL,
                                IMAGE_PATH, LOAD_GROUP, NULL, NULL, NULL, NULL, DISPLAY_NAME);
}

/* A driver that crashed the machine would do so at every boot, so the service starts on demand
 * until this file has started once. Windows writes the registry lazily, and a crash could lose
 * that. */
static DWORD configure_for_trial(struct installation *it)
{
    HKEY key;
    LONG error;

    if (!it->service)
        it->service =
            CreateServiceW(it->manager, SERVICE_NAME, DISPLAY_NAME, SERVICE_ALL_ACCESS,
                           SERVICE_KERNEL_DRIVER, SERVICE_DEMAND_START, SERVICE_ERROR_NORMAL,
                           IMAGE_PATH, LOAD_GROUP, NULL, NULL, NULL, NULL);
    if (!it->service || !set_start_type(it->service, SERVICE_DEMAND_START))
        return GetLastError();
    error = RegOpenKeyExW(HKEY_LOCAL_MACHINE, SERVICE_KEY, 0, KEY_QUERY_VALUE, &key);
    if (!error) {
        error = RegFlushKey(key);
        RegCloseKey(key);
    }
    return error;
}

/* Where the old driver answered, a new one that does not answer this ibatctl has not started. */
static DWORD start(const struct installation *it)
{
    if (!StartServiceW(it->service, 0, NULL))
        return GetLastError();
    device_close();
    if (!it->old_version || device_is_running())
        return NO_ERROR;
    release_adapters(running_version());
    stop(it->service);
    return ERROR_REVISION_MISMATCH;
}

/* A driver that will not start must not be left to load at boot, where its signature would stop
 * Windows. Returns the end of the message. */
static const char *undo(struct installation *it)
{
    const QUERY_SERVICE_CONFIGW *old = it->old_config;
    bool is_restored = !it->has_new_file || !move(it->file, it->new_file);

    if (it->has_old_file)
        is_restored = !move(it->old_file, it->file);
    discard(it->new_file);
    if (!old) {
        if (it->service)
            DeleteService(it->service);
        RegDeleteKeyW(HKEY_LOCAL_MACHINE, EVENT_SOURCE_KEY);
        return "";
    }
    if (!ChangeServiceConfigW(it->service, old->dwServiceType,
                              is_restored ? old->dwStartType : SERVICE_DEMAND_START,
                              old->dwErrorControl, old->lpBinaryPathName, old->lpLoadOrderGroup,
                              NULL, NULL, NULL, NULL, old->lpDisplayName) ||
        !is_restored)
        return " The old driver could not be put back; install it again before Windows restarts.";
    if (!it->was_running)
        return " The old driver is back.";
    if (!StartServiceW(it->service, 0, NULL))
        return " The old driver is back, but will start only when Windows restarts.";
    return " The old driver is back and running.";
}

static _Noreturn void fail_to_start(DWORD error, const char *outcome)
{
    switch (error) {
    case ERROR_ALREADY_EXISTS:
        fail(
            EXIT_REFUSED, "name_taken",
            "another driver holds a device name that this ibat.sys needs; remove that one first.%s",
            outcome);
    case ERROR_INVALID_IMAGE_HASH:
    case ERROR_DRIVER_BLOCKED:
        fail(EXIT_REFUSED, "not_signed",
             "Windows refuses the signature of ibat.sys; sign it, and for a test signature run "
             "bcdedit /set testsigning on and restart.%s",
             outcome);
    case ERROR_REVISION_MISMATCH:
        fail(EXIT_REFUSED, "driver_version",
             "the new driver does not answer this ibatctl; take both from one package.%s", outcome);
    case ERROR_SERVICE_MARKED_FOR_DELETE:
        fail(EXIT_REFUSED, "still_loaded",
             "the old driver is still being removed; close the programs that use IBAT, or restart");
    default:
        if (*outcome)
            fail(EXIT_REFUSED, "system", "cannot start the new driver: %s.%s", system_words(error),
                 outcome);
        fail_system(error, "install and start the driver");
    }
}

static QUERY_SERVICE_CONFIGW *config_of(SC_HANDLE service)
{
    QUERY_SERVICE_CONFIGW *config = reallocate(NULL, CONFIG_ROOM, 1);
    DWORD needed;

    if (!QueryServiceConfigW(service, config, CONFIG_ROOM, &needed))
        fail_system(GetLastError(), "query the service");
    return config;
}

static void install(struct installation *it, const wchar_t *driver)
{
    DWORD error = error_unless(CopyFileW(driver, it->new_file, FALSE));

    if (error)
        fail_system(error, "copy %s to the drivers folder", utf8_from_wide(driver));
    /* A copy from read-only media could be neither replaced nor deleted. */
    SetFileAttributesW(it->new_file, FILE_ATTRIBUTE_NORMAL);
    if (it->was_running)
        stop_old_driver(it);
    add_event_source();
    error = configure_for_trial(it);
    error = error ? error : swap_files(it);
    error = error ? error : start(it);
    if (error)
        fail_to_start(error, undo(it));
    discard(it->old_file);
}

int command_install(void)
{
    struct installation it = {.manager = open_manager(),
                              .file = system_file(DRIVER_FILE),
                              .new_file = system_file(DRIVER_FILE L".new"),
                              .old_file = system_file(DRIVER_FILE L".old")};
    wchar_t *driver = find_driver();
    bool is_new, changes;

    it.service = open_service(it.manager);
    if (it.service && state_of(it.service) == SERVICE_STOP_PENDING)
        fail_to_start(ERROR_SERVICE_MARKED_FOR_DELETE, "");
    it.old_config = it.service ? config_of(it.service) : NULL;
    it.was_running = it.service && state_of(it.service) != SERVICE_STOPPED;
    is_new = !it.was_running || !same_contents(driver, it.file);
    changes = is_new || it.old_config->dwStartType != SERVICE_BOOT_START;
    if (is_new)
        install(&it, driver);
    if (changes && !set_start_type(it.service, SERVICE_BOOT_START))
        fail_system(GetLastError(), "make the running driver start at boot");
    free(driver);
    CloseServiceHandle(it.service);
    CloseServiceHandle(it.manager);
    record_open(NULL);
    record_flag("changed", NULL, changes);
    record_flag("upgraded", NULL, is_new && it.was_running);
    if (!is_new)
        return record_done("This ibat.sys is already installed and running.%s",
                           changes ? " It will now start at every boot." : "");
    return record_done(it.was_running
                           ? "Upgraded ibat.sys, and kept its settings and all that is saved."
                           : "Installed and started ibat.sys. It will start at every boot.");
}

int command_uninstall(void)
{
    SC_HANDLE manager = open_manager();
    SC_HANDLE service = open_service(manager);
    bool unloaded, file_removed;
    DWORD error;

    if (!service)
        fail(EXIT_NO_DRIVER, "no_driver", "ibat.sys is not installed");
    release_adapters(running_version());
    unloaded = stop(service);
    if (!DeleteService(service) && GetLastError() != ERROR_SERVICE_MARKED_FOR_DELETE)
        fail_system(GetLastError(), "delete the service");
    CloseServiceHandle(service);
    CloseServiceHandle(manager);
    RegDeleteKeyW(HKEY_LOCAL_MACHINE, EVENT_SOURCE_KEY);
    /* Not deleted at the next boot instead: by then a new installation may own the file. */
    error = move(system_file(DRIVER_FILE), NULL);
    file_removed = !error || error == ERROR_FILE_NOT_FOUND;
    record_open(NULL);
    record_flag("file_removed", NULL, file_removed);
    record_flag("unloaded", NULL, unloaded);
    return record_done("%s%s",
                       unloaded
                           ? "Stopped and removed ibat.sys."
                           : "Removed the service, but open handles keep ibat.sys loaded until "
                             "every program and network driver that uses it has closed, or "
                             "Windows restarts.",
                       file_removed ? "" : " Its file in System32\\drivers could not be deleted.");
}
