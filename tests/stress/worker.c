/* A client whose threads resolve in every way, and check every answer. */
#define IBAT_IOCTL_VERSION 6
#include "truth.h"

#include <stdio.h>

static struct truth *truth;
static atomic_uint notified;
static IBAT_PEER pairs[PEERS][2]; /* IPv4 and IPv6 */

struct attempt {
    unsigned peer, step;
    DWORD started;
    IBAT_PEER addresses;
    IBAT_RESULT result;
    HANDLE done;
};

static void CALLBACK on_change(void *context, const IBAT_CHANGE *change)
{
    unsigned marker = tail_of(&change->Subject.Ip, 16) - (0xc6336400 + FIRST_HOST);

    (void)context;
    if (change->Kind == IBAT_CHANGE_NEIGHBOUR && marker <= MAX_STEPS && marker > notified)
        notified = marker;
}

static void prepare(struct attempt *attempt, unsigned peer, unsigned *seed)
{
    attempt->peer = peer;
    attempt->step = notified;
    attempt->addresses = pairs[peer][peer < IB_PEERS && !truth->silent && random_below(seed, 2)];
    attempt->started = GetTickCount();
    attempt->result = (IBAT_RESULT){.Size = sizeof(IBAT_RESULT)};
}

static bool was_true(const struct attempt *attempt, unsigned version)
{
    unsigned peer = attempt->peer;
    DWORD gone_at;

    if (version > truth->begun[peer])
        return false;
    if (!truth->silent)
        return version >= truth->after_step[attempt->step][peer];
    gone_at = truth->gone_at[peer][version];
    raise_to(&truth->newest_seen[peer], version);
    return !gone_at || (LONG)(attempt->started - gone_at) <= IBAT_MIN_CONFIRM_LIMIT_MS;
}

static bool is_true(const struct attempt *attempt)
{
    const IBAT_RESULT *result = &attempt->result;
    const IBAT_PATH_RECORD *path = &result->Path.Record;
    unsigned peer = attempt->peer,
             version = tail_of(&result->DestinationGid, 16) - NAME_OF(peer, 0);
    unsigned lid_version = ntohs(path->DestinationLid) - LID_OF(peer, 0);

    if (peer >= IB_PEERS)
        return was_true(attempt, tail_of(result->DestinationMac, 6) - NAME_OF(peer, 0)) &&
               result->GidIndex == 3;
    if (tail_of(&result->SourceGid, 16) != 0x101 || result->PKey != 0xffff ||
        !(truth->managed ? version == 0 : was_true(attempt, version)))
        return false;
    return !result->HasPath ||
           (!memcmp(&path->DestinationGid, &result->DestinationGid, 16) &&
            was_true(attempt, lid_version) && (truth->managed || lid_version == version));
}

static bool is_excusable(HRESULT status)
{
    return status == IBAT_E_NOT_RDMA || status == IBAT_E_PORT_DOWN || status == IBAT_E_NO_ANSWER ||
           status == IBAT_E_NO_PATH || status == IBAT_E_SA_SILENT || status == IBAT_E_NO_GID_YET ||
           status == IBAT_E_CANCELLED || status == IBAT_E_BUSY || status == E_PENDING;
}

static void judge(const struct attempt *attempt, bool may_fail)
{
    const IBAT_RESULT *result = &attempt->result;

    if (result->Status == S_OK && is_true(attempt)) {
        truth->successes++;
        truth->paths += result->HasPath && attempt->peer < IB_PEERS;
    } else if (may_fail && is_excusable(result->Status)) {
        truth->failures++;
        truth->silences[attempt->peer] += result->Status == IBAT_E_NO_ANSWER;
    } else if (truth->lies++ < 10) {
        fprintf(stderr,
                "peer %u, versions %u to %u: status %#lx, reason %u, GID %x, LID %x, MAC %x\n",
                attempt->peer, truth->after_step[attempt->step][attempt->peer],
                truth->begun[attempt->peer], result->Status, result->Reason,
                tail_of(&result->DestinationGid, 16), ntohs(result->Path.Record.DestinationLid),
                tail_of(result->DestinationMac, 6));
    }
}

static void resolve_one(struct attempt *attempt, const IBAT_OPTIONS *options)
{
    IbatResolveEx((const void *)&attempt->addresses.Source,
                  (const void *)&attempt->addresses.Destination, options, &attempt->result);
}

static void CALLBACK on_completion(void *context, const IBAT_RESULT *result)
{
    struct attempt *attempt = context;

    attempt->result = *result;
    SetEvent(attempt->done);
}

static void resolve_later(struct attempt *attempt, const IBAT_OPTIONS *options, bool cancel)
{
    IBAT_TICKET ticket;
    HRESULT status = IbatResolveAsync((const void *)&attempt->addresses.Source,
                                      (const void *)&attempt->addresses.Destination, options,
                                      on_completion, attempt, &ticket);

    if (status != S_OK) {
        attempt->result.Status = status;
        return;
    }
    if (cancel)
        IbatCancel(ticket);
    WaitForSingleObject(attempt->done, INFINITE);
}

static void resolve_all(const IBAT_OPTIONS *options, unsigned *seed, bool may_fail)
{
    IBAT_RESULT results[PEERS] = {{.Size = sizeof(IBAT_RESULT), .Status = E_FAIL}};
    struct attempt attempts[PEERS];
    IBAT_PEER peers[PEERS];

    for (unsigned i = 0; i < PEERS; i++) {
        prepare(&attempts[i], i, seed);
        peers[i] = attempts[i].addresses;
    }
    IbatResolveBatch(peers, PEERS, options, results);
    for (unsigned i = 0; i < PEERS; i++) {
        attempts[i].result = results[i];
        judge(&attempts[i], may_fail);
    }
}

static void resolve_in_a_burst(unsigned *seed)
{
    static const IBAT_OPTIONS options = {.Size = sizeof(options), .Flags = IBAT_NO_WAIT};
    struct attempt attempt;
    unsigned count = 0;

    for (; count < truth->burst; count++) {
        prepare(&attempt, random_below(seed, PEERS), seed);
        resolve_one(&attempt, &options);
        if (attempt.result.Status != S_OK || !is_true(&attempt)) {
            judge(&attempt, true);
            break;
        }
    }
    truth->successes += count;
}

static DWORD WINAPI resolve_until_calm(void *number)
{
    static const UINT32 flags[] = {0,
                                   0,
                                   0,
                                   IBAT_WANT_PATH,
                                   IBAT_WANT_PATH,
                                   IBAT_WANT_PATH,
                                   IBAT_NO_WAIT,
                                   IBAT_WANT_PATH | IBAT_NO_WAIT};
    unsigned seed = truth->seed + THREADS * notified + (unsigned)(uintptr_t)number;
    struct attempt attempt = {.done = CreateEventW(NULL, FALSE, FALSE, NULL)};

    for (; !truth->calm; Sleep(random_below(&seed, 8) == 0)) {
        IBAT_OPTIONS options = {.Size = sizeof(options),
                                .Flags = flags[random_below(&seed, ARRAYSIZE(flags))],
                                .TimeoutMs = 20 + random_below(&seed, 300)};
        unsigned form = random_below(&seed, 100);

        if (form < 3) {
            resolve_all(&options, &seed, true);
            continue;
        }
        prepare(&attempt, random_below(&seed, PEERS), &seed);
        options.Flags |=
            form == 3 && !truth->silent && random_below(&seed, 4) == 0 ? IBAT_REFRESH : 0;
        if (form < 10 && !(options.Flags & IBAT_NO_WAIT))
            resolve_later(&attempt, &options, form == 4);
        else
            resolve_one(&attempt, &options);
        judge(&attempt, true);
        resolve_in_a_burst(&seed);
    }
    return 0;
}

/* So that a process which is killed always has a request pending in the driver. */
static DWORD WINAPI ask_for_nobody(void *unused)
{
    IOCTL_IBAT_QUERY_PATH_IN query = {6, address("192.0.2.1"), address("192.0.2.250")};
    HANDLE device = CreateFileW(IBAT_WIN32_NAME, GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
    IBAT_PATH_BLOB path;
    DWORD size;

    (void)unused;
    for (; !truth->calm; Sleep(5))
        truth->lies += DeviceIoControl(device, IOCTL_IBAT_QUERY_PATH, &query, sizeof(query), &path,
                                       sizeof(path), &size, NULL);
    return 0;
}

int run_worker(void)
{
    IBAT_OPTIONS patient = {
        .Size = sizeof(patient), .Flags = IBAT_WANT_PATH, .TimeoutMs = WATCHDOG_MS / 2};
    HANDLE threads[THREADS];
    IBAT_TICKET ticket;
    unsigned seed = 0, unset = 0;

    truth =
        MapViewOfFile(OpenFileMappingW(FILE_MAP_WRITE, FALSE, TRUTH_NAME), FILE_MAP_WRITE, 0, 0, 0);
    if (!truth || IbatSubscribe(on_change, NULL, &ticket) != S_OK)
        return 1;
    for (unsigned i = 0; i < 2 * PEERS; i++) {
        const char *source = i / 2 >= IB_PEERS ? "203.0.113.1"
                             : i % 2           ? "2001:db8::1"
                                               : "192.0.2.1";

        pairs[i / 2][i % 2] =
            (IBAT_PEER){address(source), address_after(source, FIRST_HOST - 1 + i / 2)};
    }
    /* Nothing has been cached yet, so the steps that have ended need no notification. */
    atomic_compare_exchange_strong(&notified, &unset, truth->steps);
    CreateThread(NULL, 0, ask_for_nobody, NULL, 0, NULL);
    for (uintptr_t i = 0; i < THREADS; i++)
        threads[i] = CreateThread(NULL, 0, resolve_until_calm, (void *)i, 0, NULL);
    WaitForMultipleObjects(THREADS, threads, TRUE, INFINITE);
    AWAIT(notified == truth->steps);
    resolve_all(&patient, &seed, false);
    return 0;
}
