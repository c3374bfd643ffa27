/* One table says what each request must look like, and it is checked before any handler runs. */
#include "core/client.h"
#include "core/ioctl.h"

enum {
    ANY_VERSION = 0,
    OWN = IBAT_DEVICE_VERSION,

    CONTROL = 0x1,     /* only on the control device */
    LOCKS_ITSELF = 0x2 /* too much work for one hold of the spin lock */
};

struct operation {
    uint32_t code;
    uint32_t version;
    ioctl_handler *handler;
    size_t input;  /* the exact length of the fixed part */
    size_t output; /* the least room */
    unsigned flags;
    size_t element; /* if not 0, the input is an IBAT_ARRAY of these, and the reply the same */
};

#define PAGE_OF(type) (sizeof(IBAT_PAGE) + IBAT_MIN_PAGE * sizeof(type))

/* clang-format off */
static const struct operation operations[] = {
    {IOCTL_IBAT_PORTS,        5, ioctl_ports,         4, 32, 0, 0},
    {IOCTL_IBAT_IP_ADDRESSES, 5, ioctl_ip_addresses, 16, 28, 0, 0},
    {IOCTL_IBAT_IP_ADDRESSES, 6, ioctl_ip_addresses, 16, 36, 0, 0},
    {IOCTL_IBAT_MAC_TO_GID,   5, ioctl_mac_to_gid,   24, 16, 0, 0},
    {IOCTL_IBAT_IP_TO_PORT,   5, ioctl_ip_to_port,   24, 24, 0, 0},
    {IOCTL_IBAT_IP_TO_PORT,   6, ioctl_ip_to_port,   32, 24, 0, 0},
    {IOCTL_IBAT_MAC_TO_PATH,  5, ioctl_mac_to_path,  24, 64, 0, 0},
    {IOCTL_IBAT_QUERY_PATH,   6, ioctl_query_path,   60, 64, 0, 0},

    {IOCTL_IBAT_GET_INFO, ANY_VERSION, ioctl_get_info,
     sizeof(IBAT_REQUEST), sizeof(IBAT_DRIVER_INFO), 0, 0},
    {IOCTL_IBAT_GET_STATISTICS, OWN, ioctl_get_statistics,
     sizeof(IBAT_REQUEST), sizeof(UINT64), 0, 0},
    {IOCTL_IBAT_WAIT_CHANGE, OWN, ioctl_wait_change,
     sizeof(IBAT_WAIT), sizeof(IBAT_CHANGES) + sizeof(IBAT_CHANGE), 0, 0},
    {IOCTL_IBAT_GET_TOPOLOGY, OWN, ioctl_get_topology,
     sizeof(IBAT_REQUEST), sizeof(IBAT_TOPOLOGY), 0, 0},
    {IOCTL_IBAT_LOOKUP, OWN, ioctl_lookup,
     sizeof(IBAT_ARRAY), 0, LOCKS_ITSELF, sizeof(IBAT_LOOKUP)},
    {IOCTL_IBAT_GET_PATHS, OWN, ioctl_get_paths,
     sizeof(IBAT_ARRAY), 0, LOCKS_ITSELF, sizeof(IBAT_PATH_LOOKUP)},
    {IOCTL_IBAT_RESOLVE, OWN, ioctl_resolve,
     sizeof(IBAT_RESOLVE), sizeof(IBAT_RESOLVE), 0, 0},
    {IOCTL_IBAT_WAIT_ANSWERS, OWN, ioctl_wait_answers,
     sizeof(IBAT_WAIT), sizeof(IBAT_WAIT), 0, 0},
    {IOCTL_IBAT_LIST_NEIGHBOURS, OWN, ioctl_list_neighbours,
     sizeof(IBAT_PAGE), PAGE_OF(IBAT_NEIGHBOUR), LOCKS_ITSELF, 0},
    {IOCTL_IBAT_LIST_PATHS, OWN, ioctl_list_paths,
     sizeof(IBAT_PAGE), PAGE_OF(IBAT_PATH_LOOKUP), LOCKS_ITSELF, 0},

    {IOCTL_IBAT_FLUSH, OWN, ioctl_flush,
     sizeof(IBAT_REQUEST), 0, CONTROL | LOCKS_ITSELF, 0},
    {IOCTL_IBAT_RELOAD, OWN, ioctl_reload,
     sizeof(IBAT_REQUEST), 0, CONTROL | LOCKS_ITSELF, 0},
    {IOCTL_IBAT_RELEASE_ADAPTERS, OWN, ioctl_release_adapters,
     sizeof(IBAT_REQUEST), 0, CONTROL, 0},
};
/* clang-format on */

static enum core_status find_operation(const struct core_call *call, const struct operation **found)
{
    enum core_status status = CORE_BAD_CODE;

    for (const struct operation *each = operations; each < operations + COUNT_OF(operations);
         each++) {
        if (each->code != call->code)
            continue;
        if (each->flags & CONTROL && !call->handle->control)
            return CORE_DENIED;
        if (call->input_length < sizeof(IBAT_REQUEST))
            return CORE_INVALID;
        if (each->version == ANY_VERSION ||
            each->version == ((const IBAT_REQUEST *)call->input)->Version) {
            *found = each;
            return CORE_OK;
        }
        status = CORE_BAD_VERSION;
    }
    return status;
}

static enum core_status check_lengths(const struct operation *operation, struct ioctl *ioctl)
{
    const struct core_call *call = ioctl->call;
    size_t count;

    if (call->input_length < operation->input)
        return CORE_INVALID;
    memcpy(&ioctl->in, call->input, operation->input);
    count = operation->element ? ioctl->in.array.Count : 0;
    if (count > IBAT_MAX_BATCH)
        return CORE_OVER_LIMIT;
    ioctl->length = operation->element ? call->input_length : operation->output;
    if (call->input_length != operation->input + count * operation->element ||
        call->output_length < ioctl->length)
        return CORE_INVALID;
    return CORE_OK;
}

enum core_status core_ioctl(const struct core_call *call, size_t *length)
{
    struct ioctl ioctl = {.call = call, .out = call->output, .room = call->output_length};
    const struct operation *operation = NULL;
    enum core_status status;

    *length = 0;
    seam_lock();
    status = core.running ? find_operation(call, &operation) : CORE_NOT_RUNNING;
    if (operation)
        status = check_lengths(operation, &ioctl);
    if (!operation || status != CORE_OK) {
        seam_unlock();
        return status;
    }
    core.statistics.Ioctls++;
    if (operation->flags & LOCKS_ITSELF) {
        seam_unlock();
        status = operation->handler(&ioctl);
    } else {
        status = operation->handler(&ioctl);
        seam_unlock();
    }
    if (status == CORE_OK)
        *length = ioctl.length;
    core_deliver();
    return status;
}
