#include <stdlib.h>

#include "rig.h"

static const IBAT_REQUEST plain = {IBAT_DEVICE_VERSION};

struct handle *client_open(uintptr_t process)
{
    struct handle *handle;

    REQUIRE(core_open(process, false, &handle) == CORE_OK);
    return handle;
}

struct request *client_call(struct handle *handle, uint32_t code, const void *input, size_t length,
                            size_t room)
{
    struct request *request = request_create(handle, code, input, length, room);

    list_append(&rig.requests, &request->link);
    return request_start(request);
}

/* For a request that must succeed at once, and is not worth keeping. */
static void take_reply(struct request *request, size_t offset, void *reply, size_t size)
{
    REQUIRE(request->status == CORE_OK && request->length >= offset + size);
    memcpy(reply, request->reply + offset, size);
    list_remove(&request->link);
    request_free(request);
}

struct request *client_hex(uint32_t code, const char *input, size_t room)
{
    struct bytes bytes = hex(input);

    return client_call(rig.user, code, bytes.data, bytes.length, room);
}

struct request *client_array(struct handle *handle, uint32_t code, const void *elements,
                             uint32_t count, size_t size)
{
    size_t length = sizeof(IBAT_ARRAY) + count * size;
    IBAT_ARRAY *array = malloc(length);
    struct request *request;

    REQUIRE(array);
    *array = (IBAT_ARRAY){IBAT_DEVICE_VERSION, count, 0};
    if (count)
        memcpy(array + 1, elements, count * size);
    request = client_call(handle, code, array, length, length);
    free(array);
    return request;
}

struct request *client_wait(struct handle *handle, uint64_t generation, unsigned changes)
{
    IBAT_WAIT wait = {IBAT_DEVICE_VERSION, 0, generation};

    return client_call(handle, IOCTL_IBAT_WAIT_CHANGE, &wait, sizeof(wait),
                       sizeof(IBAT_CHANGES) + changes * sizeof(IBAT_CHANGE));
}

/* A SOCKADDR_INET as callers leave it: poison wherever it says nothing. */
static void put_socket_address(uint8_t *at, const char *text)
{
    IBAT_ADDRESS address;

    REQUIRE(scoped_ip_parse(text, &address));
    memset(at, kernel.poison, 28);
    at[1] = 0;
    if (strchr(text, ':')) {
        at[0] = 23;
        memcpy(at + 8, &address.Ip, 16);
        memcpy(at + 24, &address.ScopeId, 4);
    } else {
        at[0] = 2;
        memcpy(at + 4, address.Ip.Bytes + 12, 4);
    }
}

struct request *client_query_path(struct handle *handle, const char *source,
                                  const char *destination)
{
    uint8_t input[60] = {6};

    put_socket_address(input + 4, source);
    put_socket_address(input + 32, destination);
    return client_call(handle, 0x222018, input, sizeof(input), 64);
}

struct request *client_resolve(struct handle *handle, const struct adapter *adapter,
                               IBAT_IP address, uint32_t path_flags, uint32_t timeout_ms)
{
    IBAT_RESOLVE resolve;

    memset(&resolve, kernel.poison, sizeof(resolve));
    resolve.Version = IBAT_DEVICE_VERSION;
    resolve.TimeoutMs = timeout_ms;
    resolve.Peer = (IBAT_LOOKUP){adapter_id(adapter), .Address = address, .Source = ip(OWN_IP)};
    resolve.Path.Flags = path_flags;
    return client_call(handle, IOCTL_IBAT_RESOLVE, &resolve, sizeof(resolve), sizeof(resolve));
}

struct request *client_wait_answers(struct handle *handle, uint64_t count)
{
    IBAT_WAIT wait = {IBAT_DEVICE_VERSION, 0, count};

    return client_call(handle, IOCTL_IBAT_WAIT_ANSWERS, &wait, sizeof(wait), sizeof(wait));
}

IBAT_STATISTICS client_statistics(void)
{
    IBAT_STATISTICS reply;

    take_reply(
        client_call(rig.user, IOCTL_IBAT_GET_STATISTICS, &plain, sizeof(plain), sizeof(reply)), 0,
        &reply, sizeof(reply));
    return reply;
}

uint64_t client_generation(void)
{
    IBAT_DRIVER_INFO reply;

    take_reply(client_call(rig.user, IOCTL_IBAT_GET_INFO, &plain, sizeof(plain), sizeof(reply)), 0,
               &reply, sizeof(reply));
    return reply.Generation;
}

uint32_t adapter_id(const struct adapter *adapter)
{
    struct request *request =
        client_call(rig.user, IOCTL_IBAT_GET_TOPOLOGY, &plain, sizeof(plain), 4096);
    IBAT_INTERFACE found;
    size_t offset = sizeof(IBAT_TOPOLOGY);

    for (;; offset += sizeof(found)) {
        REQUIRE(offset < request->length);
        if (((IBAT_INTERFACE *)(request->reply + offset))->Identity.Luid == adapter->identity.Luid)
            break;
    }
    take_reply(request, offset, &found, sizeof(found));
    return found.Id;
}

IBAT_LOOKUP client_lookup(const struct adapter *adapter, IBAT_IP address, uint32_t flags,
                          const uint8_t *mac)
{
    IBAT_LOOKUP lookup = {.InterfaceId = adapter_id(adapter),
                          .Flags = flags | (mac ? IBAT_LOOKUP_MAC : 0),
                          .Address = address,
                          .Source = ip(OWN_IP)};

    if (mac)
        memcpy(lookup.Mac, mac, IBAT_MAC_LEN);
    memset(lookup.ClaimMac, kernel.poison, sizeof(lookup) - offsetof(IBAT_LOOKUP, ClaimMac));
    take_reply(client_array(rig.user, IOCTL_IBAT_LOOKUP, &lookup, 1, sizeof(lookup)),
               sizeof(IBAT_ARRAY), &lookup, sizeof(lookup));
    return lookup;
}

IBAT_PATH_LOOKUP client_path(struct handle *handle, const struct adapter *adapter, IBAT_GID value,
                             uint32_t flags)
{
    IBAT_PATH_LOOKUP lookup;

    memset(&lookup, kernel.poison, sizeof(lookup));
    lookup.InterfaceId = adapter_id(adapter);
    lookup.Flags = flags;
    lookup.Path.Record.DestinationGid = value;
    take_reply(client_array(handle, IOCTL_IBAT_GET_PATHS, &lookup, 1, sizeof(lookup)),
               sizeof(IBAT_ARRAY), &lookup, sizeof(lookup));
    return lookup;
}

void admin_write(IBAT_SETTINGS settings, const IBAT_MAPPING *mappings, uint32_t count)
{
    struct saved header = {SAVED_MAGIC, .version = SAVED_VERSION, .port_count = 1,
                           .mapping_count = count, .settings = settings};
    struct saved *file =
        calloc(1, sizeof(header) + sizeof(struct saved_port) + count * sizeof(*mappings));

    REQUIRE(file);
    *file = header;
    if (count)
        memcpy(saved_mappings(file), mappings, count * sizeof(*mappings));
    qsort(saved_mappings(file), count, sizeof(*mappings), compare_addresses);
    free(atomic_exchange(&host.file, file));
}

void admin_reload(void)
{
    REQUIRE(client_call(rig.admin, IOCTL_IBAT_RELOAD, &plain, sizeof(plain), 0)->status == CORE_OK);
}

void admin_map(IBAT_IP address, IBAT_GID value)
{
    admin_write((IBAT_SETTINGS){0}, &(IBAT_MAPPING){address, value}, 1);
    admin_reload();
}

void admin_configure(IBAT_SETTINGS settings)
{
    admin_write(settings, NULL, 0);
    admin_reload();
}
