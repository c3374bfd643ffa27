/* One tour of everything that allocates or replies, with memory that fails or is dirty. */
#include "suite.h"

static unsigned refusals;
static uint64_t digest; /* of every reply */

/* Makes the call again if it lacked memory. The second time must work. */
#define TWICE(call, lacks_memory, success) \
    do { \
        int result = (call); \
        refusals += result == (lacks_memory); \
        assert_int_equal(result == (lacks_memory) ? (int)(call) : result, success); \
    } while (0)
#define PROVIDER(call) TWICE(call, IBAT_NO_MEMORY, IBAT_OK)
#define CLIENT(call, success) TWICE(call, CORE_NO_MEMORY, success)

static void soil_stack(void)
{
    volatile uint8_t stack[4096];

    for (size_t i = 0; i < sizeof(stack); i++)
        stack[i] = kernel.poison;
}

static void take_in(const void *reply, size_t length)
{
    for (size_t i = 0; i < length; i++)
        digest = digest * 1099511628211U + ((const uint8_t *)reply)[i];
}

static struct adapter *set_up_adapters(void)
{
    struct adapter *adapter = adapter_describe(2, 0x8001, RIG_HOOKED);
    struct adapter *roce = adapter_describe(3, 0xffff, 0);
    IBAT_ADDRESS addresses[] = {{.Ip = ip("198.51.100.1")}, {.Ip = ip("fe80::1"), .ScopeId = 7}};
    IBAT_GID value = gid("fd00::1");

    addresses[0].ScopeId = addresses[0].Reserved = kernel.poison;
    memset(adapter->state.Reserved, kernel.poison, sizeof(adapter->state.Reserved));
    memset(adapter->state.Group.Reserved, kernel.poison, sizeof(adapter->state.Group.Reserved));
    PROVIDER(adapter_register(adapter));
    PROVIDER(core_provider.SetAddresses(adapter->registration, addresses, 2));
    adapter_report_state(adapter);
    roce->identity.LinkLayer = IBAT_LINK_ROCE;
    PROVIDER(adapter_register(roce));
    PROVIDER(core_provider.SetGid(roce->registration, 3, &value, IBAT_GID_ROCE_V2));
    return adapter;
}

/* A read that lacked memory is tried again. */
static void save_a_mapping(void)
{
    admin_map(peer_ip(998), peer(1).Gid);
    system_wait(250);
    assert_int_equal(client_statistics().Mappings, 1);
}

/* A solicitation or a query that lacked memory is made up for at the next tick. */
static void resolve(struct adapter *adapter)
{
    struct handle *handle;
    struct request *query;

    CLIENT(core_open(3, false, &handle), CORE_OK);
    CLIENT(client_wait(handle, client_generation(), 4)->status, CORE_PENDING);
    CLIENT((query = client_query_path(handle, "198.51.100.1", "10.0.0.1"))->status, CORE_PENDING);
    system_wait(250);
    assert_int_not_equal(rig.solicitations, 0);
    PROVIDER(adapter_hear(adapter, 1, peer_ip(1), IBAT_CLAIM_REPLY));
    system_wait(250);
    adapter_answer(rig.query_count - 1, IBAT_SA_FOUND, 101);
    assert_int_equal(query->status, CORE_OK);

    assert_int_equal(adapter_hear(adapter, 1, peer_ip(1), IBAT_CLAIM_REPLY), IBAT_OK);
    TWICE(adapter_hear(adapter, 2, peer_ip(1), IBAT_CLAIM_REPLY), IBAT_NO_MEMORY, IBAT_DROPPED);
    PROVIDER(adapter_hear(adapter, 2, peer_ip(1), IBAT_CLAIM_UNASKED));
}

static void ask_everything(const struct adapter *adapter)
{
    static const struct {
        uint32_t code;
        const char *input;
    } questions[] = {
        {IOCTL_IBAT_PORTS, "05000000"},
        {IOCTL_IBAT_IP_ADDRESSES, "05000000 00000000 0000000000000000"},
        {IOCTL_IBAT_IP_ADDRESSES, "06000000 00000000 0000000000000000"},
        {IOCTL_IBAT_MAC_TO_GID, "05000000 00000000 0002c90300123457 0202c9000001 0000"},
        {IOCTL_IBAT_MAC_TO_PATH, "05000000 00000000 0002c90300123457 0202c9000001 0000"},
        {IOCTL_IBAT_IP_TO_PORT, "05000000 04 000000000000000000000000 c0000201 000000"},
        {IOCTL_IBAT_GET_INFO, "02000000"},
        {IOCTL_IBAT_GET_STATISTICS, "02000000"},
        {IOCTL_IBAT_GET_TOPOLOGY, "02000000"},
        {IOCTL_IBAT_WAIT_CHANGE, "02000000 00000000 fcffffffffffffff"},
        {IOCTL_IBAT_LIST_NEIGHBOURS, "02000000 00000000 0000000000000000"},
        {IOCTL_IBAT_LIST_PATHS, "02000000 00000000 0000000000000000"}};

    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        soil_stack();
        assert_int_equal(client_hex(questions[i].code, questions[i].input, 8192)->status, CORE_OK);
    }
    for (uint32_t n = 1; n <= 3; n++) {
        IBAT_LOOKUP lookup = client_lookup(adapter, peer_ip(n), 0, peer_mac(n).data);
        IBAT_PATH_LOOKUP path = client_path(rig.user, adapter, peer(n).Gid, n % 2);

        take_in(&lookup, sizeof(lookup));
        take_in(&path, sizeof(path));
    }
}

static void tour(uint32_t peers)
{
    struct adapter *adapter = set_up_adapters();

    digest = 0;
    save_a_mapping();
    resolve(adapter);
    for (uint32_t n = 10; n < 10 + peers; n++)
        PROVIDER(adapter_hear(ib0, n, peer_ip(n), IBAT_CLAIM_REPLY));
    for (uint32_t n = 10; n < 10 + peers; n += 50)
        assert_int_equal(owner_of(peer_ip(n)), n);
    ask_everything(adapter);
    LIST_FOR_EACH (link, &rig.requests) {
        const struct request *request = CONTAINER_OF(link, struct request, link);

        take_in(request->reply, request->length);
    }
}

/* 260 peers are enough to make the tables grow. */
TEST(each_allocation_may_fail)
{
    unsigned nth = 0;

    do {
        suite_restart();
        kernel_fail(++nth);
        tour(260);
    } while (kernel_has_failed());
    assert_in_range(refusals, 2 * 260, nth);
}

TEST(no_reply_depends_on_what_memory_held_before)
{
    uint64_t first;

    tour(3);
    first = digest;
    kernel.poison = (uint8_t)~kernel.poison;
    suite_restart();
    tour(3);
    assert_int_equal(digest, first);
}

int run_faults(void)
{
    const struct CMUnitTest faults[] = {
        CASE(each_allocation_may_fail),
        CASE(no_reply_depends_on_what_memory_held_before),
    };

    return cmocka_run_group_tests(faults, NULL, NULL);
}
