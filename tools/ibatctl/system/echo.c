/* Each round sends a host a small echo beside the large one. Only a round in which the small one
 * returns counts against the MTU, so that a lossy link or a host that dies is not taken for it. */
#include "system/echo.h"

#include <iphlpapi.h>
#include <stdlib.h>

enum {
    LEAST_MTU = 256,
    MOST_MTU = 4096,
    SMALL_SIZE = 56,
    /* What the largest RoCE packet has beside its payload, less what an echo has too. v2: UDP, the
     * transport's headers and the CRC. v1 has no UDP, but a header of 40 bytes for IPv4's 20. */
    V2_OVERHEAD = 8 + 12 + 20 + 4 - 8,
    V1_OVERHEAD = V2_OVERHEAD - 8 + 20,
    MOST_SIZE = MOST_MTU + V1_OVERHEAD,
    REPLY_SPARE = 256, /* for the reply's structure, an ICMP error and the I/O status */
    ROUNDS_TO_BLOCK = 6,
    ROUNDS_TO_SILENCE = 3,
    LEAST_WAIT_MS = 500,
    MOST_WAIT_MS = 1000,
    MOST_IN_FLIGHT = 2048
};

struct request {
    struct echo *echo;
    unsigned mtu; /* 0 for the small one */
    HANDLE done;
    DWORD room;
    ICMP_ECHO_REPLY *reply;
};

static struct {
    HANDLE(WINAPI *create)(void);
    DWORD(WINAPI *send)
    (HANDLE, HANDLE, void *, void *, IPAddr, IPAddr, void *, WORD, IP_OPTION_INFORMATION *, void *,
     DWORD, DWORD);
    DWORD(WINAPI *parse)(void *, DWORD);
    HANDLE handle;
    DWORD wait_ms;
    size_t count;
    struct request requests[MOST_IN_FLIGHT];
} icmp;

static struct echo **echoes;
static size_t echo_count;

/* IcmpSendEcho2Ex is later than Server 2003. */
static bool start_icmp(void)
{
    HMODULE library = GetModuleHandleW(L"iphlpapi.dll");

    *(FARPROC *)&icmp.create = GetProcAddress(library, "IcmpCreateFile");
    *(FARPROC *)&icmp.send = GetProcAddress(library, "IcmpSendEcho2Ex");
    *(FARPROC *)&icmp.parse = GetProcAddress(library, "IcmpParseReplies");
    icmp.handle = icmp.create && icmp.send && icmp.parse ? icmp.create() : INVALID_HANDLE_VALUE;
    return icmp.handle != INVALID_HANDLE_VALUE;
}

static unsigned mtu_to_test(const struct echo *echo)
{
    return echo->way->LinkLayer == IBAT_LINK_ROCE ? min(echo->way->Mtu, MOST_MTU) : 0;
}

static void collect_replies(void)
{
    for (struct request *r = icmp.requests; r < icmp.requests + icmp.count; r++) {
        bool has_returned;

        WaitForSingleObject(r->done, INFINITE); /* the request has its own timeout */
        has_returned = icmp.parse(r->reply, r->room) && r->reply->Status == IP_SUCCESS &&
                       r->reply->Address == r->echo->way->Destination.Ipv4.sin_addr.s_addr;
        if (has_returned)
            r->echo->largest_mtu = max(r->echo->largest_mtu, r->mtu);
        r->echo->answered += !r->mtu && has_returned;
        r->echo->lost += !r->mtu && !has_returned;
        CloseHandle(r->done);
        free(r->reply);
    }
    icmp.count = 0;
}

static void send_request(struct echo *echo, unsigned mtu)
{
    static char payload[MOST_SIZE];
    IP_OPTION_INFORMATION options = {.Ttl = UINT8_MAX, .Flags = IP_FLAG_DF};
    const IBAT_RESULT *way = echo->way;
    unsigned overhead = way->GidType == IBAT_GID_ROCE_V1 ? V1_OVERHEAD : V2_OVERHEAD;
    WORD size = (WORD)(mtu ? mtu + overhead : SMALL_SIZE);
    struct request *r;

    if (icmp.count == MOST_IN_FLIGHT)
        collect_replies();
    r = &icmp.requests[icmp.count++];
    *r = (struct request){echo, mtu, CreateEventW(NULL, TRUE, FALSE, NULL), size + REPLY_SPARE,
                          NULL};
    if (!r->done)
        fail_system(GetLastError(), "create an event");
    r->reply = memset(reallocate(NULL, r->room, 1), 0, r->room);
    SetLastError(NO_ERROR);
    /* Microsoft documents ERROR_IO_PENDING both as the return value and as the last error. */
    if (icmp.send(icmp.handle, r->done, NULL, NULL, way->Source.Ipv4.sin_addr.s_addr,
                  way->Destination.Ipv4.sin_addr.s_addr, payload, size, &options, r->reply, r->room,
                  icmp.wait_ms) != ERROR_IO_PENDING &&
        GetLastError() != ERROR_IO_PENDING)
        SetEvent(r->done);
}

/* Sets the outcome so far, and returns whether more rounds could change it. */
static bool judge(struct echo *echo)
{
    bool has_answered = echo->answered || echo->largest_mtu;

    if (has_answered && echo->largest_mtu == mtu_to_test(echo))
        echo->outcome = ECHO_PASSED;
    else if (echo->answered == ROUNDS_TO_BLOCK)
        echo->outcome = ECHO_BLOCKED;
    else
        echo->outcome = has_answered ? ECHO_UNSTEADY : ECHO_SILENT;
    return echo->outcome < ECHO_BLOCKED &&
           echo->lost < (has_answered ? ROUNDS_TO_BLOCK : ROUNDS_TO_SILENCE);
}

void echo_add(struct echo *echo, const IBAT_RESULT *way)
{
    echo->way = way;
    if (way->Destination.si_family == AF_INET)
        APPEND(echoes, echo_count) = echo;
}

/* The search for the largest MTU takes a step each round: down until a size returns, and then up.
 */
static unsigned smaller_mtu_to_try(const struct echo *echo)
{
    unsigned mtu = echo->largest_mtu ? 2 * echo->largest_mtu
                                     : max(mtu_to_test(echo) >> echo->answered, LEAST_MTU);

    return mtu < mtu_to_test(echo) ? mtu : 0;
}

/* The large echoes go last, so that those that get no reply do not wait through all the others. */
static void run_round(void)
{
    FOR_EACH (echo, echoes, echo_count)
        send_request(*echo, 0);
    FOR_EACH (echo, echoes, echo_count) {
        if (smaller_mtu_to_try(*echo))
            send_request(*echo, smaller_mtu_to_try(*echo));
    }
    FOR_EACH (echo, echoes, echo_count) {
        if (mtu_to_test(*echo))
            send_request(*echo, mtu_to_test(*echo));
    }
    collect_replies();
}

void echo_run_all(DWORD deadline_ms)
{
    size_t total = echo_count;

    icmp.wait_ms = min(max(deadline_ms / ROUNDS_TO_BLOCK, LEAST_WAIT_MS), MOST_WAIT_MS);
    if (!total || !start_icmp())
        return;
    while (echo_count) {
        size_t count = echo_count;

        console_progress("Sending echoes", total - count, total);
        run_round();
        echo_count = 0;
        FOR_EACH (echo, echoes, count) {
            if (judge(*echo))
                echoes[echo_count++] = *echo;
        }
    }
    console_progress(NULL, 0, 0);
}
