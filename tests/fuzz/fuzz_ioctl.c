/* Requests of any shape from three handles, mixed with adapter events, time and lack of memory. */
#include "input.h"
#include "rig.h"
#include "shapes.h"

static struct handle *handles[3]; /* the last is on the control device */

static const char *const addresses[] = {
    OWN_IP,      "10.0.0.1", "10.0.0.2",    "192.0.2.11", "127.0.0.1", "0.0.0.0", "255.255.255.255",
    "224.0.0.1", OWN_IPV6,   "2001:db8::2", "fe80::1%7",  "fe80::2%8", "::1",     "ff02::1"};

static const char *take_text(struct input *input)
{
    return addresses[take_below(input, COUNT_OF(addresses))];
}

static IBAT_ADDRESS take_address(struct input *input)
{
    IBAT_ADDRESS address;

    REQUIRE(scoped_ip_parse(take_text(input), &address));
    return address;
}

static uint32_t take_interface_id(struct input *input)
{
    const IBAT_TOPOLOGY *all =
        &REPLY(client_hex(IOCTL_IBAT_GET_TOPOLOGY, "02000000", 2048), IBAT_TOPOLOGY);
    uint32_t nth = take_below(input, 5);

    return nth < all->InterfaceCount ? ((const IBAT_INTERFACE *)(all + 1))[nth].Id : nth;
}

static void send_anything(struct input *input, struct handle *handle)
{
    uint32_t code = IOCTL_IBAT(0) + take_below(input, 0x120), length = take_below(input, 400);
    uint32_t room = take_below(input, 6000);
    uint8_t *block = take_block(input, length);

    client_call(handle, code, block, length, room);
    free(block);
}

/* Arguments that name things which exist, for the requests that no other act makes. */
static void suggest_arguments(struct input *input, uint32_t code, uint8_t *request)
{
    const IBAT_INTERFACE_IDENTITY *own =
        &rig.adapters[take_below(input, rig.adapter_count)].identity;
    IBAT_IP address = take_address(input).Ip;
    struct bytes mac = peer_mac(take_below(input, 4));

    if (code == IOCTL_IBAT_IP_TO_PORT && request[0] == 5) {
        request[4] = ip_is_v4(&address) ? 4 : 6;
        memcpy(request + 5, &address, sizeof(address));
    } else if (code == IOCTL_IBAT_IP_TO_PORT) {
        request[4] = 23;
        memcpy(request + 12, &address, sizeof(address));
    } else if (code < IOCTL_IBAT_GET_INFO && take_below(input, 4) != 1) {
        memcpy(request + 8, &own->PortGuid, sizeof(own->PortGuid));
        memcpy(request + 16, mac.data, mac.length);
    }
}

/* A good request of any kind, with changes: chance alone would never get past the checks. */
static void send_well_formed(struct input *input, struct handle *handle)
{
    const struct shape *shape = &shapes[take_below(input, COUNT_OF(shapes))];
    uint8_t request[256] = {(uint8_t)shape->version};

    suggest_arguments(input, shape->code, request);
    for (uint32_t patches = take_below(input, 4); patches; patches--) {
        uint32_t at = 4 + take_below(input, (uint32_t)shape->input);

        take_bytes(input, request + at, 1 + take_below(input, 16));
    }
    client_call(handle, shape->code, request, shape->input, shape->room + take_below(input, 1024));
}

static IBAT_LOOKUP take_lookup(struct input *input)
{
    IBAT_LOOKUP lookup = {.InterfaceId = take_interface_id(input)};

    lookup.Flags = take_below(input, 64);
    lookup.Address = take_address(input).Ip;
    lookup.Source = take_address(input).Ip;
    memcpy(lookup.Mac, peer_mac(take_below(input, 4)).data, IBAT_MAC_LEN);
    return lookup;
}

static IBAT_PATH_LOOKUP take_path_lookup(struct input *input)
{
    IBAT_PATH_LOOKUP lookup = {.InterfaceId = take_interface_id(input)};

    lookup.Flags = take_below(input, 128);
    lookup.Path.Record.ServiceId = take_below(input, 20);
    lookup.Path.Record.QosAndSl = (uint16_t)take_below(input, 3);
    lookup.Path.Record.DestinationGid = peer(take_below(input, 16)).Gid;
    return lookup;
}

static void send_lookup(struct input *input, struct handle *handle)
{
    IBAT_LOOKUP lookup = take_lookup(input);

    client_array(handle, IOCTL_IBAT_LOOKUP, &lookup, 1, sizeof(lookup));
}

static void send_path_lookup(struct input *input, struct handle *handle)
{
    IBAT_PATH_LOOKUP lookup = take_path_lookup(input);

    client_array(handle, IOCTL_IBAT_GET_PATHS, &lookup, 1, sizeof(lookup));
}

static void send_resolve(struct input *input, struct handle *handle)
{
    IBAT_RESOLVE resolve = {IBAT_DEVICE_VERSION, .TimeoutMs = 77 * take_below(input, 256)};

    resolve.Peer = take_lookup(input);
    resolve.Path = take_path_lookup(input);
    client_call(handle, IOCTL_IBAT_RESOLVE, &resolve, sizeof(resolve), sizeof(resolve));
}

/* The first finds the count, so that the second pends. */
static void send_wait_answers(struct input *input, struct handle *handle)
{
    const struct request *first = client_wait_answers(handle, take_below(input, 4));

    if (first->status == CORE_OK)
        client_wait_answers(handle, REPLY(first, IBAT_WAIT).Generation);
}

static void send_query(struct input *input, struct handle *handle)
{
    const char *source = take_text(input);

    client_query_path(handle, source, take_text(input));
}

static void send_wait(struct input *input, struct handle *handle)
{
    client_wait(handle, client_generation() - take_below(input, 3), 2);
}

/* The file may be held by another program for a while. */
static void save(struct input *input, struct handle *handle)
{
    IBAT_MAPPING mapping = {take_address(input).Ip, peer(1).Gid};
    IBAT_SETTINGS settings = {1, 1, take_below(input, 4), {500 * take_below(input, 4)}};

    admin_write(settings, &mapping, take_below(input, 2));
    host.file_is_held = take_below(input, 4) == 1;
    client_call(handle, IOCTL_IBAT_RELOAD, &(IBAT_REQUEST){IBAT_DEVICE_VERSION}, 4, 0);
}

static void cancel(struct input *input, struct handle *handle)
{
    uint32_t skipped = take_below(input, 4);

    LIST_FOR_EACH (link, &rig.requests) {
        struct request *request = CONTAINER_OF(link, struct request, link);

        if (!request->done && request->call.handle == handle && !skipped--)
            request_cancel(request);
    }
}

static void act_as_client(struct input *input)
{
    static void (*const acts[])(struct input *, struct handle *) = {send_anything,
                                                                    send_well_formed,
                                                                    send_lookup,
                                                                    send_path_lookup,
                                                                    send_query,
                                                                    send_wait,
                                                                    save,
                                                                    send_resolve,
                                                                    send_wait_answers,
                                                                    cancel};
    uint32_t which = take_below(input, COUNT_OF(handles));
    uint32_t act = take_below(input, COUNT_OF(acts) + 2);

    if (!handles[which]) {
        core_open(10 + take_below(input, 2), which == 2, &handles[which]);
    } else if (act < COUNT_OF(acts)) {
        acts[act](input, handles[which]);
    } else if (act == COUNT_OF(acts)) {
        core_cleanup(handles[which]);
    } else {
        core_close(handles[which]);
        handles[which] = NULL;
    }
}

static void report_state(struct input *input, struct adapter *adapter)
{
    adapter->state.Up = take_below(input, 4) != 1;
    adapter->state.PKeyIndex = take_below(input, 4) == 1 ? IBAT_NO_INDEX : 0;
    adapter->state.Lid = (uint16_t)take_below(input, 3);
    adapter->state.Lmc = (uint8_t)take_below(input, 9);
    adapter_report_state(adapter);
}

static void report(struct input *input, IBAT_REGISTRATION *registration)
{
    uint32_t n = take_below(input, 4), kind = take_below(input, 6), other = take_below(input, 4);
    IBAT_ADDRESS some[2];
    IBAT_GID value = peer(n).Gid;
    struct bytes mac = peer_mac(kind == 1 ? other : n);

    some[0] = take_address(input);
    some[1] = take_address(input);
    kernel_lock(LOCK_PORT);
    if (kind <= 1)
        core_provider.SetEndpoint(registration, mac.data, &value, (uint16_t)other);
    else if (kind == 2)
        core_provider.RemoveEndpoint(registration, &value);
    else if (kind == 3)
        core_provider.Claim(registration, &some[0].Ip, n ? mac.data : NULL, other % 2);
    else if (kind == 4)
        core_provider.SetAddresses(registration, some, other % 3);
    else
        core_provider.SetGid(registration, other * 85 + n / 3, n ? &value : NULL, (uint8_t)n);
    core_provider.Deliver();
    kernel_unlock(LOCK_PORT);
}

static void act_as_adapter(struct input *input)
{
    struct adapter *adapter = &rig.adapters[take_below(input, rig.adapter_count)];
    uint32_t act = take_below(input, 8);

    if (!adapter->registration)
        adapter_register(adapter);
    else if (act == 0)
        adapter_halt(adapter);
    else if (act == 1)
        report_state(input, adapter);
    else if (act == 2)
        adapter_hear(adapter, 1 + take_below(input, 3), peer_ip(1), IBAT_CLAIM_REPLY);
    else
        report(input, adapter->registration);
}

static void act_as_world(struct input *input)
{
    uint32_t act = take_below(input, 7), amount = take_below(input, 256);
    unsigned query = rig.query_count - 1 - amount % 8;

    if (act == 0)
        kernel_fail(1 + amount % 4);
    else if (act == 1)
        system_wait(amount * amount / 4);
    else if (query < rig.query_count && rig.queries[query % RIG_QUERIES].adapter->registration)
        adapter_answer(query, (IBAT_SA_OUTCOME)(act - 2), (uint16_t)(amount / 8));
}

/* Left alone, everything but a wait for changes comes to an end. */
static void require_rest(void)
{
    system_wait(IBAT_MAX_DEADLINE_MS + 30000);
    REQUIRE(!client_statistics().SaInFlight);
    REQUIRE(client_statistics().PendingRequests == host.open_requests);
    LIST_FOR_EACH (link, &rig.requests) {
        const struct request *request = CONTAINER_OF(link, struct request, link);

        REQUIRE(request->done || request->call.code == IOCTL_IBAT_WAIT_CHANGE ||
                request->call.code == IOCTL_IBAT_WAIT_ANSWERS);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const actors[])(struct input *) = {act_as_client, act_as_adapter, act_as_world};
    struct input input = {data, size};

    rig_start();
    memset(handles, 0, sizeof(handles));
    adapter_add(1, 0xffff, RIG_CONFIRMING, OWN_IP " " OWN_IPV6 " fe80::1%7");
    adapter_add(1, 0x8001, 0, "192.0.2.11");
    adapter_add(3, 0xffff, RIG_HOOKED, OWN_IP);
    adapter_add_roce(2, 0);
    adapter_add_roce(2, 1);
    while (input.left)
        actors[take_below(&input, COUNT_OF(actors))](&input);
    require_rest();
    rig_stop();
    kernel_reset();
    return 0;
}
