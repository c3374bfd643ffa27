/* Each interface is one end of a veth pair. The other ends lie in a namespace with no addresses,
 * where one packet socket serves them all. Unlike a TAP, that needs no access to /dev/net/tun, and
 * a burst is read from a ring with no system call. */
#include "fabric.h"
#include "packets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SLOT_SIZE = 512, /* a frame of 446 bytes fits */
    SLOTS = 32768,
    BLOCK_SIZE = 32768
};

static int packets;
static uint8_t *ring;
static size_t next_slot;
static bool is_list_due;

static void take(const struct tpacket2_hdr *slot)
{
    static uint8_t jumbo[ETH_HLEN + MAX_PACKET];
    const uint8_t *frame = (const uint8_t *)slot + slot->tp_mac;
    const struct sockaddr_ll *from =
        (const void *)((const uint8_t *)slot + TPACKET_ALIGN(sizeof(*slot)));
    struct local *local = stack_local(from->sll_ifindex - FAR_END);
    /* Linux also queues the whole of a frame that is too long for its slot. */
    bool is_jumbo = slot->tp_status & TP_STATUS_COPY &&
                    recv(packets, jumbo, sizeof(jumbo), MSG_DONTWAIT) == slot->tp_len;

    if (!local || !adapter_is_up(local) || slot->tp_snaplen < ETH_HLEN)
        return;
    /* Nothing else announces that the list has changed. */
    if (local->node && packet_is_report((uint16_t)load_be(frame + 2 * ETH_ALEN, 2),
                                        frame + ETH_HLEN, slot->tp_snaplen - ETH_HLEN))
        is_list_due = true;
    if (is_jumbo && !local->node)
        link_frame(local, jumbo, slot->tp_len);
    else if (slot->tp_snaplen < slot->tp_len)
        counters[FRAMES_LOST]++;
    else if (local->node)
        channel_send(MESSAGE_FRAME, adapter_of(local), frame, slot->tp_len);
    else
        link_frame(local, frame, slot->tp_len);
}

void wire_drain(void)
{
    struct tpacket_stats statistics;
    socklen_t size = sizeof(statistics);

    for (size_t taken = 0; taken < SLOTS; taken++) {
        struct tpacket2_hdr *slot = (void *)(ring + next_slot * SLOT_SIZE);

        if (!(__atomic_load_n(&slot->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
            break;
        take(slot);
        __atomic_store_n(&slot->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
        next_slot = (next_slot + 1) % SLOTS;
    }
    if (is_list_due)
        adapters_tell_multicast();
    is_list_due = false;
    if (getsockopt(packets, SOL_PACKET, PACKET_STATISTICS, &statistics, &size) == 0)
        counters[FRAMES_LOST] += statistics.tp_drops;
}

void wire_to_stack(const struct local *local, const void *frame, size_t length)
{
    struct sockaddr_ll to = {.sll_family = AF_PACKET, .sll_ifindex = stack_index(local) + FAR_END};

    if (sendto(packets, frame, length, 0, (const struct sockaddr *)&to, sizeof(to)) < 0)
        counters[FRAMES_LOST]++;
}

void wire_raise(const char *far_end)
{
    struct ifreq request = {.ifr_flags = IFF_UP | IFF_NOARP};

    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", far_end);
    if (ioctl(packets, SIOCSIFFLAGS, &request))
        fail("cannot raise the far end of a device: %m");
}

static bool set_option(int option, int value)
{
    return setsockopt(packets, SOL_PACKET, option, &value, sizeof(value)) == 0;
}

static bool open_ring(void)
{
    struct tpacket_req shape = {BLOCK_SIZE, SLOTS * SLOT_SIZE / BLOCK_SIZE, SLOT_SIZE, SLOTS};

    packets = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, htons(ETH_P_ALL));
    /* Bypassing the queue also skips the moment for which a new device has none. */
    if (packets < 0 || !set_option(PACKET_VERSION, TPACKET_V2) ||
        !set_option(PACKET_QDISC_BYPASS, true) || !set_option(PACKET_COPY_THRESH, true) ||
        setsockopt(packets, SOL_PACKET, PACKET_RX_RING, &shape, sizeof(shape)))
        return false;
    ring = mmap(NULL, SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, packets, 0);
    return ring != MAP_FAILED;
}

static int open_namespace(void)
{
    int namespace = open("/proc/self/ns/net", O_RDONLY); /* for `ip` to inherit */

    if (namespace < 0)
        fail("cannot open /proc/self/ns/net: %m");
    return namespace;
}

int wire_start(void)
{
    int lab = open_namespace(), far;

    if (unshare(CLONE_NEWNET) || !open_ring())
        fail("cannot make a packet socket in a second namespace: %m");
    far = open_namespace();
    write_text("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
    if (setns(lab, CLONE_NEWNET))
        fail("cannot return to the lab's namespace: %m");
    close(lab);
    events_watch(packets, POLLIN, wire_drain);
    return far;
}
