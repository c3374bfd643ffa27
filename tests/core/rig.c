#include "rig.h"

#include <stdlib.h>

#include "miniport.h"

struct rig rig;

void rig_start(void)
{
    host = (struct system){.now = UINT32_MAX - 120};
    memset(&rig, 0, offsetof(struct rig, queries));
    list_init(&rig.requests);
    core_start(1, UINT64_MAX - 4);
    rig.user = client_open(1);
    REQUIRE(core_open(2, true, &rig.admin) == CORE_OK);
}

void rig_stop(void)
{
    for (unsigned i = 0; i < rig.adapter_count; i++)
        adapter_halt(&rig.adapters[i]);
    core_stop();
    free(atomic_exchange(&host.file, NULL));
    LIST_FOR_EACH (link, &rig.requests)
        request_free(CONTAINER_OF(link, struct request, link));
    list_init(&rig.requests);
    REQUIRE(!host.open_requests && !host.pins);
    REQUIRE(!kernel.blocks);
}

static struct adapter *enter_callback(void *context)
{
    struct adapter *adapter = context;

    REQUIRE(!kernel_holds_spin_lock() && adapter->registration);
    return adapter;
}

static void IBAT_CALL on_solicit(void *context, const IBAT_IP *source, const IBAT_IP *target)
{
    enter_callback(context);
    rig.solicitations++;
    rig.solicited_from = *source;
    rig.solicited = *target;
}

static void IBAT_CALL on_confirm(void *context, const IBAT_IP *source, const IBAT_IP *target,
                                 const UINT8 *mac)
{
    enter_callback(context);
    rig.confirmations++;
    rig.solicited_from = *source;
    rig.solicited = *target;
    memcpy(rig.confirmed, mac, IBAT_MAC_LEN);
}

static void IBAT_CALL on_query(void *context, UINT32 transaction, const IBAT_PATH_RECORD *query,
                               UINT32 fields)
{
    rig.queries[rig.query_count++ % RIG_QUERIES] =
        (struct sa_query){enter_callback(context), transaction, seam_now(), fields, *query};
}

static void IBAT_CALL on_release(void *context)
{
    enter_callback(context)->releases++;
}

struct adapter *adapter_describe(unsigned port, uint16_t partition, uint32_t capabilities)
{
    struct adapter *adapter = &rig.adapters[rig.adapter_count++];
    IBAT_GID own = gid(OWN_GID);

    REQUIRE(rig.adapter_count <= COUNT_OF(rig.adapters));
    own.raw[15] = (uint8_t)(own.raw[15] + port - 1);
    adapter->identity =
        (IBAT_INTERFACE_IDENTITY){.CaGuid = gid("::2:c903:12:3455").unicast.interface_id,
                                  .PortGuid = own.unicast.interface_id,
                                  .Luid = rig.adapter_count,
                                  .Mac = {0x02, 0x02, 0xc9, 0x12, 0x34, own.raw[15]},
                                  .Vlan = IBAT_UNTAGGED,
                                  .Capabilities = capabilities,
                                  .Partition = swap16(partition | 0x8000),
                                  .PortNum = (uint8_t)port,
                                  .LinkLayer = IBAT_LINK_INFINIBAND};
    adapter->state = (IBAT_INTERFACE_STATE){.Gid = own,
                                            .Lid = swap16((uint16_t)(OWN_LID + port - 1)),
                                            .PKey = swap16(partition),
                                            .Up = 1,
                                            .Group = miniport_broadcast};
    return adapter;
}

IBAT_STATUS adapter_register(struct adapter *adapter)
{
    static const IBAT_ADAPTER_CALLBACKS_2 callbacks = {on_solicit, on_query, on_confirm,
                                                       on_release};

    return core_provider.Register2(&adapter->identity, &callbacks, adapter, &adapter->registration);
}

struct adapter *adapter_add(unsigned port, uint16_t partition, uint32_t capabilities,
                            const char *addresses)
{
    struct adapter *adapter = adapter_describe(port, partition, capabilities);

    REQUIRE(adapter_register(adapter) == IBAT_OK);
    adapter_set_addresses(adapter, addresses);
    adapter_report_state(adapter);
    return adapter;
}

struct adapter *adapter_add_roce(unsigned port, uint16_t vlan)
{
    struct adapter *adapter = adapter_describe(port, 0xffff, IBAT_INTERFACE_TRACKS_NEIGHBOURS);

    adapter->identity.LinkLayer = IBAT_LINK_ROCE;
    adapter->identity.Vlan = vlan;
    adapter->state = (IBAT_INTERFACE_STATE){.PKey = 0xffff, .Up = 1, .Ethernet.Mtu = 1500};
    REQUIRE(adapter_register(adapter) == IBAT_OK);
    adapter_report_state(adapter);
    return adapter;
}

void adapter_halt(struct adapter *adapter)
{
    if (adapter->registration)
        core_provider.Deregister(adapter->registration);
    adapter->registration = NULL;
}

void adapter_deliver(void)
{
    core_provider.Deliver();
    system_wait(0);
}

void adapter_report_state(struct adapter *adapter)
{
    core_provider.SetState(adapter->registration, &adapter->state);
    adapter_deliver();
}

void adapter_set_link(struct adapter *adapter, bool up)
{
    adapter->state.Up = up;
    adapter_report_state(adapter);
}

void adapter_set_addresses(struct adapter *adapter, const char *addresses)
{
    IBAT_ADDRESS list[8];
    uint32_t count = 0;

    while (*addresses) {
        char word[64] = {0};
        size_t length = strcspn(addresses, " ");

        REQUIRE(count < COUNT_OF(list) && length < sizeof(word));
        REQUIRE(scoped_ip_parse(memcpy(word, addresses, length), &list[count++]));
        addresses += length + (addresses[length] == ' ');
    }
    REQUIRE(core_provider.SetAddresses(adapter->registration, list, count) == IBAT_OK);
    adapter_deliver();
}

IBAT_STATUS adapter_hear(struct adapter *adapter, uint32_t n, IBAT_IP address, IBAT_CLAIM how)
{
    IPOIB_ENDPOINT endpoint = peer(n);
    struct bytes mac = peer_mac(n);
    IBAT_STATUS status;

    kernel_lock(LOCK_PORT);
    status =
        core_provider.SetEndpoint(adapter->registration, mac.data, &endpoint.Gid, endpoint.Lid);
    if (status == IBAT_OK)
        status = core_provider.Claim(adapter->registration, &address, mac.data, how);
    kernel_unlock(LOCK_PORT);
    adapter_deliver();
    return status;
}

void adapter_answer(unsigned query, IBAT_SA_OUTCOME outcome, uint16_t lid)
{
    struct sa_query asked = rig.queries[query % RIG_QUERIES];

    REQUIRE(query < rig.query_count && rig.query_count - query <= RIG_QUERIES);
    asked.record.DestinationLid = swap16(lid);
    asked.record.SourceLid = asked.adapter->state.Lid;
    kernel_lock(LOCK_PORT);
    core_provider.PathReply(asked.adapter->registration, asked.transaction, outcome,
                            outcome == IBAT_SA_FOUND ? &asked.record : NULL);
    kernel_unlock(LOCK_PORT);
    adapter_deliver();
}
