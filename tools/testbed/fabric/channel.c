#include "fabric.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIFO_SIZE = 1 << 20,
    MAX_BACKLOG = 64 << 20 /* past this, traffic is lost; orders never are */
};

static int to_driver, from_driver;
static bool is_open;
static unsigned echoes_due;

static struct {
    uint8_t *bytes;
    size_t start, end, room;
} backlog;

static struct {
    _Alignas(8) uint8_t bytes[1 << 16];
    size_t size;
} received;

static void on_writable(void)
{
    ssize_t written = write(to_driver, backlog.bytes + backlog.start, backlog.end - backlog.start);

    backlog.start += written > 0 ? written : 0;
    if (backlog.start < backlog.end)
        return;
    backlog.start = backlog.end = 0;
    events_watch(to_driver, 0, on_writable);
}

static void make_room(size_t space)
{
    uint8_t *old = backlog.bytes;

    if (backlog.end + space <= backlog.room)
        return;
    backlog.end -= backlog.start;
    backlog.room = 2 * (backlog.end + space);
    backlog.bytes = allocate(backlog.room);
    if (old)
        memcpy(backlog.bytes, old + backlog.start, backlog.end);
    backlog.start = 0;
    free(old);
}

/* Written at the loop's next turn, together with everything else that this one brought. */
void channel_send(enum message_kind kind, unsigned adapter, const void *body, size_t size)
{
    struct message message = {(UINT16)kind, (UINT16)adapter, (UINT32)size};

    if (!is_open)
        return;
    if (backlog.end - backlog.start > MAX_BACKLOG &&
        (kind == MESSAGE_FRAME || kind == MESSAGE_PACKET)) {
        counters[FRAMES_LOST]++;
        return;
    }
    make_room(MESSAGE_SPACE(size));
    memcpy(backlog.bytes + backlog.end, &message, sizeof(message));
    if (size)
        memcpy(backlog.bytes + backlog.end + sizeof(message), body, size);
    backlog.end += MESSAGE_SPACE(size);
    events_watch(to_driver, POLLOUT, on_writable);
}

struct alarm {
    unsigned adapter;
    struct alarm_message message;
};

static void ring(void *data)
{
    const struct alarm *alarm = data;

    channel_send(MESSAGE_ALARM, alarm->adapter, &alarm->message, sizeof(alarm->message));
}

static void take_for_interface(struct local *local, const struct message *message)
{
    const void *body = message + 1;
    const struct refusal *refusal = body;
    const struct alarm_message *alarm = body;

    if (message->kind == MESSAGE_FRAME)
        wire_to_stack(local, body, message->size);
    else if (message->kind == MESSAGE_PACKET)
        link_packet(local, body, message->size - sizeof(struct packet_header));
    else if (message->kind == MESSAGE_MAD)
        sa_query(message->adapter, body);
    else if (message->kind == MESSAGE_RESOLVE)
        neighbours_resolve(message->adapter, body);
    else if (message->kind == MESSAGE_ALARM)
        events_later(alarm->delay_ms, ring, &(struct alarm){message->adapter, *alarm},
                     sizeof(struct alarm));
    else if (message->kind == MESSAGE_MAC)
        stack_set_mac(local, load_be(body, IBAT_MAC_LEN));
    else if (message->kind == MESSAGE_REFUSED)
        fprintf(stderr, "lab: %s: the hooks answered softport's message %u with IBAT_STATUS %u\n",
                local->line.name, refusal->kind, refusal->status);
}

static void take(const struct message *message)
{
    struct local *local = adapter_local(message->adapter);

    if (message->kind == MESSAGE_HELLO) {
        is_open = true;
        echoes_due = 0;
        adapters_reset();
        adapters_update();
    } else if (message->kind == MESSAGE_GOODBYE) {
        channel_send(MESSAGE_STOP, 0, NULL, 0);
        is_open = false;
        FOR_EACH_INTERFACE (each, model)
            if (each->node)
                stack_flush_neighbours(each);
    } else if (message->kind == MESSAGE_JOIN || message->kind == MESSAGE_LEAVE) {
        groups_set(message->adapter, (const void *)(message + 1), message->kind == MESSAGE_JOIN);
    } else if (message->kind == MESSAGE_CRASH) {
        counters[CRASHES]++;
        fputs("lab: WinOFED 3.2 completes that request twice, which would stop Windows\n", stderr);
    } else if (message->kind == MESSAGE_ECHO) {
        echoes_due--;
    } else if (message->kind == MESSAGE_REFUSED &&
               ((const struct refusal *)(message + 1))->kind == MESSAGE_WINOFED) {
        fputs("lab: WinOFED 2 goes without its device, whose name another driver has\n", stderr);
    } else if (local) {
        take_for_interface(local, message);
    }
}

static void on_readable(void)
{
    ssize_t added =
        read(from_driver, received.bytes + received.size, sizeof(received.bytes) - received.size);
    size_t start = 0;

    received.size += added > 0 ? added : 0;
    while (received.size - start >= sizeof(struct message)) {
        const struct message *message = (const void *)(received.bytes + start);

        if (received.size - start < MESSAGE_SPACE(message->size))
            break;
        take(message);
        start += MESSAGE_SPACE(message->size);
    }
    received.size -= start;
    memmove(received.bytes, received.bytes + start, received.size);
}

/* Open both ways, a FIFO outlasts the driver's stops and starts. */
static int make_fifo(const char *path)
{
    int fifo = mkfifo(path, 0600) ? -1 : open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

    if (fifo < 0)
        fail("cannot make %s: %m", path);
    fcntl(fifo, F_SETPIPE_SZ, FIFO_SIZE);
    return fifo;
}

void channel_start(void)
{
    to_driver = make_fifo("drive_c/to-softport");
    from_driver = make_fifo("drive_c/from-softport");
    events_watch(from_driver, POLLIN, on_readable);
}

bool channel_is_open(void)
{
    return is_open;
}

static bool all_echoed(void)
{
    return !is_open || !echoes_due;
}

/* A frame from the stack takes two trips, one to go out and one for its answer. */
bool channel_settle(void)
{
    for (int trip = 0; trip < 2; trip++) {
        wire_drain();
        adapters_tell_multicast();
        neighbours_drain();
        echoes_due++;
        channel_send(MESSAGE_ECHO, 0, NULL, 0);
        if (!events_await(all_echoed))
            return false;
    }
    return true;
}
