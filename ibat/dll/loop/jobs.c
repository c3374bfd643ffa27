/* Turns each of the resolver's jobs into calls to Windows and the back ends. */
#include "dll/loop/loop.h"

static void destroy(struct host *host)
{
    free(host->snapshot.ip.adapters);
    free(host->snapshot.ip.addresses);
    free(host->snapshot.ip.routes);
    free(host->snapshot.ports.interfaces);
    free(host->snapshot.ports.addresses);
    free(host->snapshot.ports.gids);
    saved_file_release(host->snapshot.ports.saved);
    free(host);
}

static IBAT_REASON read_snapshot(struct snapshot *snapshot)
{
    IBAT_REASON reason = ip_tables_read(&snapshot->ip);

    if (!reason)
        reason = backends_list_ports(&snapshot->ip, &snapshot->ports);
    if (reason)
        return reason;
    snapshot_join(snapshot);
    for (size_t i = 0; i < snapshot->ports.interface_count; i++) {
        if (snapshot->ports.interfaces[i].info.Identity.LinkLayer == IBAT_LINK_ROCE)
            return ip_tables_read_hop_limits(&snapshot->ip);
    }
    return IBAT_REASON_NONE;
}

/* A few calls in place of many. Nothing reports a new hop limit, which is read only for RoCE. */
static bool is_still_true(const struct host *host)
{
    struct ip_tables ip = host->snapshot.ip;

    return host->is_notified && !notifications_saw_key_change() &&
           backends_are_unchanged(&host->snapshot.ports) &&
           (!ip.hop_limit_v4 || !ip_tables_read_hop_limits(&ip)) &&
           ip.hop_limit_v4 == host->snapshot.ip.hop_limit_v4 &&
           ip.hop_limit_v6 == host->snapshot.ip.hop_limit_v6;
}

static IBAT_REASON read_host(struct job *job, void (*on_ip_change)(void))
{
    /* Only the newest reading can be verified, since each one resets the registry's event. */
    static bool last_failed;
    struct host *host;
    IBAT_REASON reason;

    if (job->host && !last_failed && is_still_true(job->host))
        return IBAT_REASON_NONE;
    host = malloc(sizeof(*host));
    if (!host)
        return IBAT_REASON_NO_MEMORY;
    *host = (struct host){.is_notified = notifications_start(on_ip_change),
                          .reads_entries = neighbours_can_read_one(),
                          .blocking_call = neighbours_blocking_call(),
                          .users = 1,
                          .destroy = destroy};
    reason = read_snapshot(&host->snapshot);
    last_failed = reason;
    if (reason)
        destroy(host);
    else
        job->new_host = host;
    return reason;
}

static void ask_route(struct route_question *question)
{
    question->is_answered =
        question->interface_only
            ? ip_best_interface(&question->destination, &question->route.index)
            : ip_best_route(&question->destination, question->index, &question->route);
}

static void send_datagrams(struct probe *probes, size_t count)
{
    struct sender sender;

    sender_open(&sender);
    for (size_t i = 0; i < count; i++)
        probes[i].was_sent = sender_send(&sender, &probes[i].neighbour);
    sender_close(&sender);
}

static IBAT_REASON exchange(DWORD code, IBAT_ARRAY *batch, size_t each)
{
    size_t size = sizeof(*batch) + batch->Count * each;

    return driver_call(code, batch, size, size);
}

void job_run(struct job *job, void (*on_ip_change)(void))
{
    struct vendor_question *vendor = &job->vendor;

    switch (job->kind) {
    case JOB_HOST:
        job->failure = read_host(job, on_ip_change);
        break;
    case JOB_ROUTE:
        ask_route(&job->route);
        break;
    case JOB_ENTRY:
        job->failure = neighbours_read_one(&job->probes->neighbour, &job->probes->entry);
        break;
    case JOB_TABLE_V6:
    case JOB_TABLE_V4:
        job->failure = neighbours_read(&job->table, job->kind == JOB_TABLE_V4);
        break;
    case JOB_PEERS:
        job->failure = exchange(IOCTL_IBAT_LOOKUP, job->batch, sizeof(IBAT_LOOKUP));
        break;
    case JOB_PATHS:
        job->failure = exchange(IOCTL_IBAT_GET_PATHS, job->batch, sizeof(IBAT_PATH_LOOKUP));
        break;
    case JOB_VENDOR:
        job->failure = vendor->rdma->backend->path_to_neighbour(vendor->rdma, &vendor->answer,
                                                                &vendor->path, &vendor->detail);
        break;
    case JOB_FLUSH:
    case JOB_RESOLVE:
        job->probes->was_sent = neighbours_resolve(&job->probes->neighbour, job->kind == JOB_FLUSH,
                                                   &job->probes->entry);
        break;
    case JOB_DATAGRAMS:
        send_datagrams(job->probes, job->count);
        break;
    default:
        job->failure =
            driver_call(IOCTL_IBAT_RESOLVE, &job->await, sizeof(job->await), sizeof(job->await));
    }
}
