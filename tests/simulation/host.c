#include "world.h"

enum {
    STOPPING_MS = 20 /* for so long a driver that has stopped still has its device, which refuses */
};

struct reading {
    struct host host;
    struct ip_address addresses[2];
    struct ip_route routes[4];
    struct rdma_interface interface;
    struct rdma_address address;
    IBAT_GID_ENTRY gid;
};

static struct saved *saved;
static unsigned alive;

static IBAT_IP ip_of(uint32_t address)
{
    return ip_from_v4(&(uint32_t){swap32(address)});
}

/* Both orders of the listing are the same here. */
static void save(void)
{
    struct saved header = {.version = SAVED_VERSION,
                           .port_count = 1,
                           .mapping_count = world.setup.has_mapping && !link_is_roce(),
                           .listed_count =
                               world.setup.link == LISTED ? world.setup.peers * VERSIONS : 0};

    memcpy(header.magic, SAVED_MAGIC, sizeof(header.magic));
    saved = model_allocate(saved_size(&header));
    *saved = header;
    if (header.mapping_count)
        *saved_mappings(saved) =
            (IBAT_MAPPING){ip_of_peer(MAPPED_PEER), gid_of_peer(MAPPED_PEER, 0)};
    for (int i = 0; i < (int)header.listed_count; i++) {
        struct listed_port port = {gid_of_peer(i / VERSIONS, i % VERSIONS).unicast.interface_id,
                                   .listing = 1};

        mac_of_peer(i / VERSIONS, i % VERSIONS, port.mac);
        saved_by_mac(saved)[i] = saved_by_guid(saved)[i] = port;
    }
}

void host_reset(void)
{
    world.states[0] = (struct state){.is_up = true, .has_driver = link_has_driver()};
    world.state_count = 1;
    alive = 0;
    save();
}

static struct rdma_interface describe_interface(void)
{
    static const uint32_t with_driver = INTERFACE_REPORTS_CHANGES | INTERFACE_SEES_PKEY_TABLE;
    const uint32_t capabilities[LINKS] = {
        [HOOKS] =
            with_driver | INTERFACE_HEARS_PEERS | INTERFACE_FINDS_PATHS | IBAT_INTERFACE_SOLICITS,
        [MUTE_HOOKS] = with_driver | INTERFACE_HEARS_PEERS | INTERFACE_FINDS_PATHS,
        [ROCE_HOOKS] = with_driver,
        [TRACKED_ROCE] = with_driver | IBAT_INTERFACE_TRACKS_NEIGHBOURS,
        [LISTED] = IBAT_INTERFACE_DECLARED | IBAT_INTERFACE_LISTED,
        [VENDOR] = INTERFACE_NAMES_BY_PATH};
    bool is_listed = world.setup.link == LISTED;

    return (struct rdma_interface){
        .info = {.Id = INTERFACE_ID,
                 .Identity = {.PortGuid = 1,
                              .Luid = RDMA_INDEX,
                              .Vlan = IBAT_UNTAGGED,
                              .LinkLayer = link_is_roce() ? IBAT_LINK_ROCE : IBAT_LINK_INFINIBAND},
                 .State = {.Gid.raw = {0xfe, 0x80, [15] = 1},
                           .SubnetEpoch = link_has_driver() ? state_now()->manager : 0,
                           .PKey = UINT16_MAX,
                           .Up = state_now()->is_up,
                           .Ethernet.Mtu = 1500}},
        .capabilities = capabilities[world.setup.link],
        .declared = is_listed ? saved_ports(saved) : NULL,
        .listing = is_listed};
}

static void destroy(struct host *host)
{
    alive--;
    free(host);
}

static void read_ip_stack(struct reading *reading)
{
    const struct state *state = state_now();
    struct ip_tables *ip = &reading->host.snapshot.ip;

    reading->addresses[0] = (struct ip_address){
        {.ip = ip_of(0x0a000001)}, RDMA_INDEX, RDMA_INDEX, V4_PREFIX_BITS + 16, true, true, false};
    reading->addresses[1] = (struct ip_address){{.ip = ip_of(0xc0a80001)},
                                                OFFICE_INDEX,
                                                OFFICE_INDEX,
                                                V4_PREFIX_BITS + 24,
                                                true,
                                                true,
                                                false};
    reading->routes[0] =
        (struct ip_route){ip_of(0x0a000000), ip_of(0), 1, RDMA_INDEX, V4_PREFIX_BITS + 16, true};
    reading->routes[1] =
        (struct ip_route){ip_of(0), ip_of(0xc0a800fe), 1, OFFICE_INDEX, V4_PREFIX_BITS, true};
    reading->routes[2] = (struct ip_route){ip_of(0x0a090000), ip_of_peer(state->gateway), 1,
                                           RDMA_INDEX,        V4_PREFIX_BITS + 16,        true};
    *ip = (struct ip_tables){.addresses = reading->addresses,
                             .routes = reading->routes,
                             .address_count = 2,
                             .route_count = state->gateway == NO_GATEWAY ? 2 : 3,
                             .hop_limit_v4 = 64};
    ip_keys_index(ip->addresses, ip->address_count, sizeof(*ip->addresses));
}

struct host *host_read(void)
{
    static const IBAT_VIA calls[GENERATIONS] = {
        [SERVER_2003] = IBAT_VIA_SEND_ARP, [CURRENT] = IBAT_VIA_RESOLVE_ENTRY2};
    const struct state *state = state_now();
    struct reading *reading = model_allocate(sizeof(*reading));
    struct ports *ports = &reading->host.snapshot.ports;
    bool has_port = state->has_driver || !link_has_driver();

    reading->host = (struct host){.is_notified = world.setup.windows == CURRENT,
                                  .reads_entries = world.setup.windows == CURRENT,
                                  .blocking_call = calls[world.setup.windows],
                                  .users = 1,
                                  .destroy = destroy};
    read_ip_stack(reading);
    reading->interface = describe_interface();
    reading->address =
        (struct rdma_address){.key.ip = ip_of(0x0a000001), .interface_id = INTERFACE_ID};
    reading->gid = (IBAT_GID_ENTRY){.InterfaceId = INTERFACE_ID, .Type = IBAT_GID_ROCE_V2};
    memcpy(&reading->gid.Gid, &reading->address.key.ip, sizeof(IBAT_GID));
    *ports = (struct ports){.interfaces = &reading->interface,
                            .addresses = &reading->address,
                            .gids = &reading->gid,
                            .saved = saved,
                            .interface_count = has_port,
                            .address_count = has_port,
                            .gid_count = has_port && link_is_roce(),
                            .has_driver = state->has_driver,
                            .settings = {world.setup.age_limit_ms,
                                         world.setup.deadline_ms,
                                         1,
                                         {world.setup.confirm_limit_ms}},
                            .generation = driver_topology_generation()};
    if (!has_port && world.now < state->since + STOPPING_MS * MS)
        ports->absent = chance(500) ? IBAT_REASON_ACCESS_DENIED : IBAT_REASON_DRIVER_VERSION;
    else if (!has_port)
        ports->absent = IBAT_REASON_NO_DRIVER;
    snapshot_join(&reading->host.snapshot);
    alive++;
    return &reading->host;
}

unsigned hosts_alive(void)
{
    return alive;
}

/* ---- Changes ---- */

static struct state *next_state(void)
{
    if (world.state_count == MOST_STATES)
        abort();
    world.states[world.state_count] = *state_now();
    world.state_count++;
    state_now()->since = world.now;
    return state_now();
}

static void report_interface(void)
{
    if (state_now()->has_driver)
        driver_report(IBAT_CHANGE_INTERFACE, INTERFACE_ID, NULL);
}

void host_set_link(bool is_up)
{
    if (state_now()->is_up == is_up || state_now()->has_driver != link_has_driver())
        return;
    note("the link goes %s", is_up ? "up" : "down");
    next_state()->is_up = is_up;
    driver_forget_peers();
    stack_drop_all();
    promises_forget_answers();
    report_interface();
    loop_on_ip_change();
}

/* Nobody tells a process that a driver has started. */
void host_set_driver(bool is_running)
{
    if (!link_has_driver() || state_now()->has_driver == is_running ||
        (!is_running && world.now < state_now()->since + SECOND))
        return;
    note("the driver %s", is_running ? "starts" : "stops");
    next_state()->has_driver = is_running;
    driver_forget_peers();
    promises_forget_answers();
    if (!is_running)
        driver_report(IBAT_CHANGE_EVERYTHING, 0, NULL);
}

void host_set_gateway(int gateway)
{
    if (state_now()->has_driver != link_has_driver())
        return;
    note("the far host is behind %d", gateway);
    next_state()->gateway = gateway;
    loop_on_ip_change();
}

void host_hold_saved_data(bool is_held)
{
    next_state()->is_held = is_held;
}

void host_restart_manager(void)
{
    if (link_is_roce() || state_now()->has_driver != link_has_driver())
        return;
    note("the subnet manager restarts");
    next_state()->manager++;
    report_interface();
}

void host_change_unrelated(void)
{
    note("something unrelated changes");
    if (state_now()->has_driver && chance(500))
        driver_report(IBAT_CHANGE_INTERFACE, INTERFACE_ID + 1, NULL);
    else
        loop_on_ip_change();
}
