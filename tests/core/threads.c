/* The hooks and the core together, on six threads, for ThreadSanitizer and the kernel's rules. */
#include <pthread.h>
#include <sched.h>

#include "checks.h"
#include "miniport.h"
#include "rig.h"

enum {
    ROUNDS = 1500,
    PEERS = 8,
    SUCCESSES = 50 /* each client goes on until it has had this many paths */
};

static _Atomic unsigned clients_at_work;

/* Sequentially consistent reads would order the threads, and so hide races. */
static bool clients_are_working(void)
{
    sched_yield();
    return atomic_load_explicit(&clients_at_work, memory_order_relaxed);
}

struct link {
    IPOIB_ADAPTER *adapter; /* plain, so that a callback after the halt is a race too */
};

/* The peer and the SA answer from inside the callback, as they might over a loopback. */
static void IBAT_CALL answer_arp(void *context, const IPOIB_ENDPOINT *to, UINT16 ethertype,
                                 const void *packet, size_t length)
{
    uint32_t n = ((const uint8_t *)packet)[length - 1];
    struct bytes out = {.length = 28}, reply = arp_from(n, ARP_REPLY, peer_ip(n));

    (void)to;
    IpoibRewriteReceive(((struct link *)context)->adapter, peer(n).Lid, ethertype, reply.data,
                        reply.length, out.data, &out.length);
}

static void IBAT_CALL answer_sa(void *context, const void *mad)
{
    struct bytes reply = sa_reply(mad, 0, 101);

    IpoibReceiveMad(((struct link *)context)->adapter, reply.data, reply.length);
}

static void open_link(struct link *link, uint16_t partition, const char *address)
{
    IPOIB_ADAPTER_CONFIG config = miniport_adapter_config(partition);

    config.Context = link;
    config.EndpointChanged = NULL;
    config.Send = answer_arp;
    config.SendMad = answer_sa;
    REQUIRE(IpoibAdapterOpen(miniport.port, &config, &link->adapter) == IBAT_OK);
    REQUIRE(IpoibSetAddresses(link->adapter, &(IBAT_ADDRESS){.Ip = ip(address)}, 1) == IBAT_OK);
    REQUIRE(IpoibLinkUp(link->adapter, OWN_QPN, 0, &miniport_broadcast) == IBAT_OK);
}

static void *work(void *unused)
{
    while (clients_are_working()) {
        core_work();
        atomic_fetch_add_explicit(&host.now, 10, memory_order_relaxed);
    }
    return unused;
}

static void *carry_packets(void *unused)
{
    uint64_t seed = 1;

    while (clients_are_working()) {
        uint32_t n = 1 + random_below(&seed, PEERS);
        IPOIB_ENDPOINT endpoint = peer(n);
        uint8_t mac[IBAT_MAC_LEN];

        miniport_receive(endpoint.Lid, ARP, arp_from(n, ARP_REQUEST, peer_ip(n)), NULL);
        miniport_receive(endpoint.Lid, ARP, arp_from(n, ARP_REQUEST, peer_ip(99)), NULL);
        if (IpoibSourceToMac(miniport.adapter, &endpoint, mac) == IBAT_OK)
            IpoibMacToEndpoint(miniport.adapter, mac, &endpoint);
        if (random_below(&seed, 4) == 0)
            IpoibRemoveEndpoint(miniport.adapter, &endpoint.Gid);
    }
    return unused;
}

static void *restart_adapters(void *unused)
{
    const uint16_t pkeys[] = {swap16(0xffff), swap16(0x8001)};

    for (unsigned round = 0; clients_are_working(); round++) {
        struct link link;

        open_link(&link, 0x8001, "198.51.100.1");
        sched_yield();
        IpoibPortSetPKeys(miniport.port, pkeys, 1);
        IpoibPortSetPKeys(miniport.port, pkeys, 2);
        if (round % 8 == 0) {
            IpoibPortManagerChanged(miniport.port);
            IpoibLinkDown(miniport.adapter);
            IpoibLinkUp(miniport.adapter, OWN_QPN, 0, &miniport_broadcast);
        }
        IpoibPortWork(miniport.port);
        IpoibAdapterHalt(link.adapter);
        link.adapter = NULL;
    }
    return unused;
}

static struct request *start(struct handle *handle, uint32_t code, struct bytes input, size_t room)
{
    return request_start(request_create(handle, code, input.data, input.length, room));
}

static void finish(struct request *request)
{
    while (!request->done)
        sched_yield();
    request_free(request);
}

static void *administer(void *unused)
{
    const struct bytes first_page = hex("02000000 00000000 0000000000000000");

    while (clients_are_working()) {
        finish(start(rig.admin, IOCTL_IBAT_RELOAD, hex("02000000"), 0));
        finish(start(rig.admin, IOCTL_IBAT_LIST_NEIGHBOURS, first_page, 8192));
        finish(start(rig.admin, IOCTL_IBAT_LIST_PATHS, first_page, 8192));
        finish(start(rig.admin, IOCTL_IBAT_GET_TOPOLOGY, hex("02000000"), 8192));
        finish(start(rig.admin, IOCTL_IBAT_FLUSH, hex("02000000"), 0));
    }
    return unused;
}

static struct request *start_wait(struct handle *handle)
{
    struct request *info = start(handle, IOCTL_IBAT_GET_INFO, hex("02000000"), 64);
    IBAT_WAIT wait = {IBAT_DEVICE_VERSION, 0, REPLY(info, IBAT_DRIVER_INFO).Generation};

    finish(info);
    return start(handle, IOCTL_IBAT_WAIT_CHANGE, bytes_of(&wait, sizeof(wait)), 48);
}

/* Returns whether it got a path, which must be the right one. */
static bool resolve(uint64_t *seed)
{
    struct handle *handle = client_open(10 + random_below(seed, 3));
    uint32_t n = 1 + random_below(seed, PEERS), ending = random_below(seed, 8);
    struct bytes input =
        hex(ending % 2 ? "06000000 0200 0000 c0000201" : "06000000 0200 0000 c6336401");
    struct request *query, *wait = start_wait(handle);
    IBAT_GID expected = peer(n).Gid;
    bool found;

    input.length = 60;
    input.data[32] = 2;
    memcpy(input.data + 36, peer_ip(n).Bytes + 12, 4);
    core_read_saved_once();
    query = start(handle, IOCTL_IBAT_QUERY_PATH, input, 64);
    if (ending < 2)
        request_cancel(query);
    else if (ending < 4)
        core_cleanup(handle);
    while (!query->done)
        sched_yield();
    found = query->status == CORE_OK;
    REQUIRE(!found || gid_equal(&REPLY(query, IBAT_PATH_RECORD).DestinationGid, &expected));
    request_cancel(wait);
    core_close(handle);
    finish(wait);
    finish(query);
    return found;
}

static void *be_client(void *seed)
{
    unsigned found = 0;

    for (unsigned round = 0; round < ROUNDS || found < SUCCESSES; round++)
        found += resolve(seed);
    clients_at_work--;
    return NULL;
}

/* Rules are checked as it runs. If clients got no answers, it would reach its time limit. */
TEST(everything_at_once_breaks_no_rule)
{
    void *(*const roles[])(void *) = {be_client,     be_client,        work,
                                      carry_packets, restart_adapters, administer};
    uint64_t seeds[COUNT_OF(roles)] = {1, 2};
    pthread_t threads[COUNT_OF(roles)];
    struct link link;

    rig_start();
    admin_write((IBAT_SETTINGS){0}, &(IBAT_MAPPING){peer_ip(1), peer(1).Gid}, 1);
    miniport_create(miniport_port_config(), &core_provider);
    open_link(&link, 0xffff, OWN_IP);
    miniport.adapter = link.adapter;
    clients_at_work = 2;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, roles[i], &seeds[i]), 0);
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_not_equal(client_statistics().SaQueries, 0);
    assert_int_equal(client_statistics().PendingRequests, 0);
    miniport_stop();
    rig_stop();
}

int main(void)
{
    const struct CMUnitTest threads[] = {cmocka_unit_test(everything_at_once_breaks_no_rule)};

    return cmocka_run_group_tests(threads, NULL, NULL);
}
