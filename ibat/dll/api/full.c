/* The calls that take options and give a whole result. */
#include "base/reasons.h"
#include "dll/api/arguments.h"

#define STEP(name, word, status, step, sentence, cure) [IBAT_REASON_##name] = IBAT_STEP_##step,

static const uint8_t step_of_reason[] = {REASONS(STEP)};

/* The resolver has timed the steps that passed. The one that failed took the rest. */
static void write_trace(const struct lookup *lookup, uint64_t took, IBAT_TRACE *trace)
{
    unsigned step = step_of_reason[lookup->reason];

    /* Some reasons can arise at any step, and then the first that has not passed is the one. */
    while (step < IBAT_STEP_PATH && lookup->trace.passed & 1U << step)
        step++;
    for (size_t i = 0; i < IBAT_STEP_COUNT; i++)
        took -= sooner(took, trace->Microseconds[i]);
    if (lookup->reason)
        trace->Microseconds[step] += (UINT32)took;
    trace->Passed = lookup->trace.passed;
    trace->FailedStep = step;
    trace->Via = lookup->trace.via;
    trace->AskedVia = lookup->trace.asked_via;
    trace->Tries = lookup->probing.tries;
    trace->Contested = lookup->trace.contested;
    trace->NotRdma = lookup->trace.not_rdma;
}

static __attribute__((noinline)) HRESULT resolve_cold(const struct key *key, IBAT_REASON reason,
                                                      const IBAT_OPTIONS_QOS *valid,
                                                      IBAT_RESULT *result)
{
    IBAT_TRACE *trace = valid->Options.Trace;
    uint64_t started = trace && !runtime_start() ? runtime_now() : 0;
    struct lookup lookup;

    if (trace)
        *trace = (IBAT_TRACE){0};
    lookup_init(&lookup, key, valid->Options.Flags);
    lookup.reason = reason ? reason : lookup.reason;
    loop_resolve(&lookup, 1, valid);
    if (trace)
        write_trace(&lookup, started ? runtime_now() - started : 0, trace);
    return result_of_lookup(&lookup, valid, result->Size, result);
}

/* reason says what is wrong with the key, if anything is. */
static HRESULT resolve_key(union cache_key *key, IBAT_REASON reason, const IBAT_OPTIONS *given,
                           IBAT_RESULT *result)
{
    HRESULT status = result_check(result);
    union cache_answer cached;
    IBAT_OPTIONS_QOS valid;
    const IBAT_OPTIONS *options = &valid.Options;

    if (FAILED(status))
        return status;
    if (options_read(given, EVERY_FLAG, &valid))
        reason = IBAT_REASON_BAD_OPTIONS;
    options_apply(options, &key->key);
    if (reason || options->Flags & UNCACHED_FLAGS || options->Trace ||
        !resolve_from_cache(key, false, GetTickCount(), &cached, sizeof(struct answer),
                            &(uint16_t){0}) ||
        (options->Flags & IBAT_WANT_PATH && !cached.answer.has_path))
        return resolve_cold(&key->key, reason, &valid, result);
    return result_write(&key->key, &cached.answer, IBAT_REASON_NONE, result->Size, result);
}

HRESULT WINAPI IbatResolveEx(const struct sockaddr *source, const struct sockaddr *destination,
                             const IBAT_OPTIONS *options, IBAT_RESULT *result)
{
    union cache_key key;
    IBAT_REASON reason = key_read(null_if_unspecified(source), destination, &key.key);

    return resolve_key(&key, reason, options, result);
}

static IBAT_REASON read_slot_key(uint64_t port_guid, uint32_t index, const IN6_ADDR *destination,
                                 struct key *key)
{
    *key = (struct key){.source.Halves = {port_guid, index}, .by_slot = BY_SLOT};
    if (!destination)
        return IBAT_REASON_NULL_ARGUMENT;
    key->destination = roce_ip_of_gid(destination);
    return ip_is_wildcard(&key->destination) ? IBAT_REASON_NO_DESTINATION : IBAT_REASON_NONE;
}

HRESULT WINAPI IbatResolveAddressHandle(UINT64 portGuid, UINT32 gidIndex,
                                        const IN6_ADDR *destinationGid, const IBAT_OPTIONS *options,
                                        IBAT_RESULT *result)
{
    union cache_key key;
    IBAT_REASON reason = read_slot_key(portGuid, gidIndex, destinationGid, &key.key);

    return resolve_key(&key, reason, options, result);
}

static IBAT_REASON read_reply_key(const IBAT_RECEIVED *packet, struct key *key)
{
    IBAT_GID_FILTER filter = {.PortGuid = packet->PortGuid,
                              .Vlan = packet->Vlan,
                              .MatchVlan = 1,
                              .Type = packet->GidType};
    const IBAT_GID_ENTRY *entry;
    const struct snapshot *snapshot;
    IBAT_REASON reason;

    if (!filter.PortGuid || (filter.Type != IBAT_GID_ROCE_V1 && filter.Type != IBAT_GID_ROCE_V2))
        return IBAT_REASON_BAD_OPTIONS;
    reason = snapshot_acquire(0, &snapshot);
    if (reason)
        return reason;
    entry = snapshot_find_gid(snapshot, &packet->DestinationGid, &filter, 0);
    reason = entry ? read_slot_key(entry->PortGuid, entry->Index, &packet->SourceGid, key)
                   : IBAT_REASON_NO_SUCH_GID;
    if (snapshot->ports.absent)
        reason = snapshot->ports.absent;
    if (entry && entry->Index == IBAT_NO_INDEX) {
        key->by_slot = BY_GID;
        key->source = ip_from_v6(&entry->Gid);
        key->scope = entry->InterfaceId;
    }
    snapshot_release(snapshot);
    return reason;
}

HRESULT WINAPI IbatResolveReply(const IBAT_RECEIVED *packet, const IBAT_OPTIONS *options,
                                IBAT_RESULT *result)
{
    union cache_key key = {.words = {0}};
    IBAT_REASON reason = packet ? read_reply_key(packet, &key.key) : IBAT_REASON_NULL_ARGUMENT;

    return resolve_key(&key, reason, options, result);
}

static void read_peer(const IBAT_PEER *peer, const IBAT_OPTIONS_QOS *valid, struct lookup *lookup)
{
    struct key key;
    IBAT_REASON reason = key_read(null_if_unspecified(&peer->Source), &peer->Destination, &key);

    options_apply(&valid->Options, &key);
    lookup_init(lookup, &key, valid->Options.Flags);
    lookup->reason = reason ? reason : lookup->reason;
}

HRESULT WINAPI IbatResolveBatch(const IBAT_PEER *peers, UINT32 count, const IBAT_OPTIONS *options,
                                IBAT_RESULT *results)
{
    HRESULT status = peers ? result_check(results) : E_POINTER;
    struct lookup *lookups;
    IBAT_OPTIONS_QOS valid;
    UINT32 stride;

    if (!count)
        return S_OK;
    if (FAILED(status))
        return status;
    if (options_read(options, EVERY_FLAG, &valid) || valid.Options.Trace)
        return E_INVALIDARG;
    if (count > IBAT_MAX_PEERS)
        return IBAT_E_TOO_MANY;
    lookups = malloc(count * sizeof(*lookups));
    if (!lookups)
        return E_OUTOFMEMORY;
    for (size_t i = 0; i < count; i++)
        read_peer(&peers[i], &valid, &lookups[i]);
    loop_resolve(lookups, count, &valid);
    stride = results->Size;
    for (size_t i = 0; i < count; i++) {
        if (result_of_lookup(&lookups[i], &valid, stride,
                             (IBAT_RESULT *)((char *)results + i * stride)) != S_OK)
            status = S_FALSE;
    }
    free(lookups);
    return status;
}
