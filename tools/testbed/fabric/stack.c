/* Keeps Linux's devices, addresses and routes as the model has them, through `ip -batch`. */
#include "fabric.h"
#include "port_mac.h"

#include <net/if.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* What Linux was last told. */
static struct device {
    int index; /* 0 if there is none */
    uint64_t mac;
    unsigned serial;
    bool disconnected;
    struct line line;
} devices[MAX_LOCALS];
static struct route routes[MAX_ROUTES];
static size_t route_count;

static int far_namespace, last_index = 1;
static FILE *batch;

PRINTF(1) static void add(const char *format, ...)
{
    va_list arguments;

    if (!batch && !(batch = fopen("ip.batch", "we")))
        fail("cannot write in the lab's folder: %m");
    va_start(arguments, format);
    vfprintf(batch, format, arguments);
    va_end(arguments);
}

/* Without must_succeed, for orders that a command inside the lab may have made needless. */
static void run(bool must_succeed)
{
    const char *arguments[] = {"ip", "-force", "-batch", "ip.batch", NULL};
    int streams[] = {-1, -1, must_succeed ? STDERR_FILENO : -1}, status = 0;

    if (!batch)
        return;
    fclose(batch);
    batch = NULL;
    waitpid(process_start(arguments, streams), &status, 0);
    if (status && must_succeed) {
        show_file("ip.batch");
        fail("Linux refused one of those ip commands");
    }
}

void stack_start(void)
{
    /* Like Windows, an interface answers for its own addresses alone. Nothing is sent unasked. */
    static const char *const settings[][2] = {
        {"ipv4/conf/all/arp_ignore", "1"},
        {"ipv4/conf/all/arp_announce", "2"},
        {"ipv4/conf/all/rp_filter", "0"},
        {"ipv4/conf/default/rp_filter", "0"},
        {"ipv4/conf/all/promote_secondaries", "1"},
        {"ipv6/conf/default/accept_dad", "0"},
        {"ipv6/conf/default/accept_ra", "0"},
        {"ipv6/conf/default/addr_gen_mode", "1"},
        {"ipv6/conf/default/keep_addr_on_down", "1"},
        {"unix/max_dgram_qlen", "4096"}, /* ibsim and OpenSM block on each other's queues */
    };
    char path[64];

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        snprintf(path, sizeof(path), "/proc/sys/net/%s", settings[i][0]);
        write_text(path, settings[i][1]);
    }
    far_namespace = wire_start();
    add("link set dev lo up\n");
}

int stack_index(const struct local *local)
{
    return devices[local->id].index;
}

struct local *stack_local(int index)
{
    for (size_t id = 0; id < MAX_LOCALS; id++)
        if (devices[id].index == index)
            return model->locals[id];
    return NULL;
}

/* The line's own, or else its port's. A GUID that was made from a MAC gives it back. */
uint64_t ethernet_mac(const struct local *local)
{
    uint64_t guid = local->line.value[KEY_GUID], mac = local->line.value[KEY_MAC];

    if (!mac)
        mac = port_value(model, local, KEY_MAC);
    if (mac)
        return mac;
    if ((guid >> 24 & 0xffff) == 0xfffe)
        return (guid >> 40 & 0xfeffff) << 24 | (guid & 0xffffff);
    return 0x020000000000 | (guid ? guid & 0xffffffffff : local->id + 1);
}

static void add_link_address(uint64_t mac)
{
    add("address ");
    for (int shift = 40; shift >= 0; shift -= 8)
        add("%02x%c", (uint8_t)(mac >> shift), shift ? ':' : ' ');
}

static void add_mac(struct device *device, uint64_t mac)
{
    if (device->mac == mac)
        return;
    device->mac = mac;
    add("link set dev %s ", device->line.name);
    add_link_address(mac);
    add("\n");
}

void stack_set_mac(const struct local *local, uint64_t mac)
{
    add_mac(&devices[local->id], mac);
    run(true);
}

void stack_flush_neighbours(const struct local *local)
{
    add("neigh flush dev %s\n", local->line.name);
    run(false);
}

/* Wine never forgets the first index that it saw under a name, so a name gets its index back. */
static int index_for(const char *wanted)
{
    static struct {
        char name[NAME_SIZE];
        int index;
    } given[1024];
    char name[IF_NAMESIZE];
    size_t i = 0;

    while (i + 1 < COUNT_OF(given) && given[i].index && strcmp(given[i].name, wanted))
        i++;
    if (strcmp(given[i].name, wanted)) {
        while (if_indextoname(++last_index, name) || if_indextoname(last_index + FAR_END, name))
            continue;
        memcpy(given[i].name, wanted, NAME_SIZE);
        given[i].index = last_index;
    }
    return given[i].index;
}

/* Nor does Wine forget the first MAC, so a device starts with the one that it is going to have. */
static void create(struct device *device, const struct local *local)
{
    const struct line *line = &local->line;
    uint64_t mac = local->node ? port_mac(line->value[KEY_GUID]) : ethernet_mac(local);
    char name[IF_NAMESIZE], path[64];

    device->index = index_for(line->name);
    memcpy(device->line.name, line->name, NAME_SIZE);
    snprintf(name, sizeof(name), "far%d", device->index);
    add("link add name %s index %d ", line->name, device->index);
    if (mac)
        add_link_address(mac);
    add("type veth peer name %s index %d mtu 65535", *line->wire ? line->wire : name,
        device->index + FAR_END);
    if (*line->wire)
        add("\nlink set dev %s mtu %lu up\n", line->wire, line->value[KEY_MTU]);
    else
        add(" netns /proc/self/fd/%d\n", far_namespace);
    run(true);
    if (!*line->wire)
        wire_raise(name);
    /* Else Linux ignores a reply that comes within a second of another. */
    snprintf(path, sizeof(path), "/proc/sys/net/ipv4/neigh/%s/locktime", line->name);
    write_text(path, "0");
}

static bool has_address(const struct line *line, const struct subnet *address)
{
    for (size_t i = 0; i < line->value[KEY_IP]; i++)
        if (!memcmp(&line->addresses[i], address, sizeof(*address)))
            return true;
    return false;
}

/* For IPv6, Linux takes a metric of 0 to mean 256 or 1,024, which would lose to most others. */
static uint32_t linux_metric(const struct ip *ip, uint64_t metric)
{
    return (uint32_t)metric + (!ip_is_v4(ip) && metric < UINT32_MAX);
}

static void add_addresses(const struct line *line)
{
    char text[IP_TEXT_SIZE];

    for (size_t i = 0; i < line->value[KEY_IP]; i++) {
        const struct subnet *address = &line->addresses[i];

        add("address replace %s/%u dev %s metric %u %s\n", ip_text(&address->ip, text),
            address->length, line->name, linux_metric(&address->ip, line->value[KEY_METRIC]),
            ip_is_v4(&address->ip) ? "broadcast +" : "nodad");
    }
}

static void configure(struct device *device, const struct local *local)
{
    const struct line *line = &local->line, *old = &device->line;
    char text[IP_TEXT_SIZE];

    for (size_t i = 0; i < old->value[KEY_IP]; i++)
        if (!has_address(line, &old->addresses[i]))
            add("address del %s/%u dev %s\n", ip_text(&old->addresses[i].ip, text),
                old->addresses[i].length, line->name);
    run(false);
    if (!local->node) /* on InfiniBand the hooks choose it */
        add_mac(device, ethernet_mac(local));
    add("link set dev %s mtu %lu up\n", line->name, local->node ? 2044 : line->value[KEY_MTU]);
    add_addresses(line);
    run(true);
    device->line = *line;
    device->serial = local->serial;
    device->disconnected = false;
}

/* Wine calls an interface disconnected only if Linux has it down. With hooks, ibat.sys says so. */
static bool update_connection(struct device *device, const struct local *local)
{
    bool disconnected = !adapter_is_up(local) && driver_of(local) != DRIVER_HOOKS;

    if (disconnected == device->disconnected)
        return false;
    add("link set dev %s %s\n", device->line.name, disconnected ? "down" : "up");
    run(true);
    device->disconnected = disconnected;
    return true;
}

static void add_route(const char *verb, const struct route *route)
{
    char text[IP_TEXT_SIZE];

    add("route %s %s %s/%u metric %u", verb, route->unreachable ? "unreachable" : "",
        ip_text(&route->to.ip, text), route->to.length, linux_metric(&route->to.ip, route->metric));
    if (route->has_via)
        add(" via %s", ip_text(&route->via, text));
    add("%s%s\n", *route->device ? " dev " : "", route->device);
}

static bool has_route(const struct route *list, size_t count, const struct route *route)
{
    for (const struct route *each = list; each < list + count; each++)
        if (!memcmp(&each->to, &route->to, sizeof(route->to)) && each->metric == route->metric &&
            ip_equal(&each->via, &route->via) && !strcmp(each->device, route->device))
            return true;
    return false;
}

/* Linux drops a route with its gateway's subnet, so each is offered again when addresses change. */
static void update_routes(bool addresses_changed)
{
    for (size_t i = 0; i < route_count; i++)
        if (!has_route(model->routes, model->route_count, &routes[i]))
            add_route("del", &routes[i]);
    for (size_t i = 0; i < model->route_count; i++)
        if (addresses_changed || !has_route(routes, route_count, &model->routes[i]))
            add_route("append", &model->routes[i]);
    run(false);
    route_count = model->route_count;
    memcpy(routes, model->routes, route_count * sizeof(*routes));
}

void stack_update(void)
{
    bool changed = false;

    for (size_t id = 0; id < MAX_LOCALS; id++) {
        const struct local *local = model->locals[id];
        struct device *device = &devices[id];

        if (!local && device->index) {
            add("link del dev %s\n", device->line.name);
            memset(device, 0, sizeof(*device));
        } else if (local && local->serial != device->serial) {
            if (!device->index)
                create(device, local);
            configure(device, local);
            changed = true;
        }
        changed |= local && update_connection(device, local);
    }
    update_routes(changed);
}
