/* The system that the scenarios run on: its IP Helper, the driver's devices, and its changes. */
#include "scenario.h"

enum {
    LOGGED_CHANGES = 4096,
    PATIENT_DEADLINE_MS = 10000
};

const struct standin *standin;

static IBAT_CHANGE changes[LOGGED_CHANGES];
static _Atomic unsigned changes_heard;
static unsigned changes_awaited;
static _Atomic UINT64 generation_heard;
static bool configured;

bool posing_as(enum standin_pose pose)
{
    return standin && standin->pose == pose;
}

bool has_new_ip_helper(void)
{
    return standin && standin->pose >= STANDIN_WINDOWS_7;
}

void need(bool present, const char *reason)
{
    if (present)
        return;
    print_message("skipped: %s\n", reason);
    skip();
}

void need_standin(void)
{
    need(standin, "Wine's own IP Helper has no blocking calls and cannot be steered");
}

void need_ipv6(void)
{
    need(!posing_as(STANDIN_SERVER_2003), "Server 2003 cannot resolve IPv6");
}

void need_new_ip_helper(void)
{
    need(has_new_ip_helper(), "this needs the IP Helper of Vista or later");
}

int system_hop_limit(void)
{
    static int linux_s;
    char text[TEXT_SIZE];

    if (!standin && !linux_s)
        linux_s = (int)strtol(lab_output(text, sizeof(text), "sysctl -n net.ipv4.ip_default_ttl"),
                              NULL, 10);
    return standin ? STANDIN_HOP_LIMIT : linux_s;
}

void mute_stack_notifications(void)
{
    if (standin)
        standin->state->muted = true;
    forget_everything();
}

/* The device is open only briefly, so that a scenario can stop the driver. */
static void control(DWORD code, const void *input, size_t input_size, void *output, DWORD room)
{
    HANDLE device = CreateFileW(IBAT_CONTROL_WIN32_NAME, GENERIC_READ | GENERIC_WRITE, 0, NULL,
                                OPEN_EXISTING, 0, NULL);
    DWORD size;
    BOOL done =
        DeviceIoControl(device, code, (void *)input, (DWORD)input_size, output, room, &size, NULL);
    DWORD error = done ? NO_ERROR : GetLastError();

    CloseHandle(device);
    assert_int_equal(error, NO_ERROR);
}

void driver_order(DWORD code, const void *input, size_t size)
{
    control(code, input, size, NULL, 0);
}

static const IBAT_REQUEST request = {IBAT_DEVICE_VERSION};

IBAT_STATISTICS driver_statistics(void)
{
    IBAT_STATISTICS statistics;

    control(IOCTL_IBAT_GET_STATISTICS, &request, sizeof(request), &statistics, sizeof(statistics));
    return statistics;
}

UINT64 driver_generation(void)
{
    IBAT_DRIVER_INFO info;

    control(IOCTL_IBAT_GET_INFO, &request, sizeof(request), &info, sizeof(info));
    return info.Generation;
}

static void CALLBACK log_change(void *context, const IBAT_CHANGE *change)
{
    (void)context;
    changes[changes_heard % LOGGED_CHANGES] = *change;
    generation_heard += change->Kind != IBAT_CHANGE_ROUTES;
    changes_heard++;
}

IBAT_CHANGE await_change(UINT32 kind, const char *subject)
{
    char mapped[TEXT_SIZE];
    IN6_ADDR wanted = {0};
    IBAT_CHANGE change;

    if (subject) {
        snprintf(mapped, sizeof(mapped), "%s%s", strchr(subject, ':') ? "" : "::ffff:", subject);
        wanted = gid(mapped);
    }
    do {
        WAIT_UNTIL(changes_awaited != changes_heard);
        change = changes[changes_awaited++ % LOGGED_CHANGES];
    } while (change.Kind != kind || (subject && memcmp(&change.Subject, &wanted, sizeof(wanted))));
    return change;
}

void await_driver(void)
{
    UINT64 generation = driver_generation();

    WAIT_UNTIL(generation_heard >= generation);
}

void recount_changes(void)
{
    generation_heard = driver_generation();
}

void forget_everything(void)
{
    if (standin)
        standin->settle();
    driver_order(IOCTL_IBAT_FLUSH, &request, sizeof(request));
    await_driver();
    changes_awaited = changes_heard;
}

void driver_configure(UINT32 age_limit_ms, UINT32 deadline_ms)
{
    IBAT_CONFIGURE order = {
        .Version = IBAT_DEVICE_VERSION,
        .Settings = {.AgeLimitMs = age_limit_ms ? age_limit_ms : IBAT_MAX_AGE_LIMIT_MS,
                     .DeadlineMs = deadline_ms ? deadline_ms : PATIENT_DEADLINE_MS,
                     .SaLimit = IBAT_DEFAULT_SA_LIMIT}};

    driver_order(IOCTL_IBAT_CONFIGURE, &order, sizeof(order));
    configured = age_limit_ms || deadline_ms;
    forget_everything();
}

bool scenarios_begin(const char *pose)
{
    static const char *const poses[] = {"wine", "server2003", "windows7", "current"};
    IBAT_TICKET ticket;

    standin = (const void *)GetProcAddress(LoadLibraryA("iphlpapi.dll"), STANDIN_EXPORT);
    if (strcmp(pose, poses[standin ? standin->pose : 0]) != 0 ||
        IbatSubscribe(log_change, NULL, &ticket) != S_OK)
        return false;
    recount_changes();
    driver_configure(0, 0);
    return true;
}

static void CALLBACK raise_flag(void *flag, const IBAT_RESULT *result)
{
    (void)result;
    *(_Atomic bool *)flag = true;
}

/* A caller that polls can see the answer before the DLL's own thread does, which would then go on
 * polling the driver during the next scenario. Any request makes that thread look again. */
static void finish_background_lookups(void)
{
    static _Atomic bool done;
    SOCKADDR_INET loopback = address("127.0.0.1");

    done = false;
    assert_status(IbatResolveAsync(NULL, (SOCKADDR *)&loopback, OPTIONS(.Flags = IBAT_REFRESH),
                                   raise_flag, (void *)&done, NULL),
                  S_OK);
    WAIT_UNTIL(done);
}

int scenario_end(void **state)
{
    const char *violation = standin ? standin->state->violation : NULL;

    (void)state;
    if (standin)
        standin->release();
    if (!calls_end())
        violation = "a completion ran more than once";
    finish_background_lookups();
    if (standin)
        standin->reset();
    if (lab_restore() || configured)
        driver_configure(0, 0);
    changes_awaited = changes_heard;
    if (violation)
        print_error("%s\n", violation);
    return violation ? -1 : 0;
}
