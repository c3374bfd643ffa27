/* Replies from the SA, through the hooks and the core to a pending QUERY_PATH. */
#include "input.h"
#include "miniport.h"
#include "rig.h"

/* The right reply to the last query, with changes. */
static void reply(struct input *input)
{
    struct bytes mad = sa_reply(miniport.mad.data, 0, 101);
    uint8_t *exact;

    for (uint32_t patches = take_below(input, 8); patches; patches--) {
        uint32_t at = take_below(input, 128);

        take_bytes(input, mad.data + at, 1 + take_below(input, 16));
    }
    if (take_below(input, 4) == 1)
        mad.length = take_below(input, 300);
    exact = take_block(&(struct input){mad.data, mad.length}, mad.length);
    IpoibReceiveMad(miniport.adapter, exact, mad.length);
    free(exact);
}

static void require_own_answer(const struct request *query)
{
    const IBAT_PATH_RECORD *path = &REPLY(query, IBAT_PATH_RECORD);
    IBAT_GID source = gid(OWN_GID), destination = peer(1).Gid;

    if (query->status != CORE_OK) {
        REQUIRE(query->status == CORE_NO_PATH || query->status == CORE_SA_SILENT);
        return;
    }
    REQUIRE(gid_equal(&path->SourceGid, &source) && gid_equal(&path->DestinationGid, &destination));
    REQUIRE(path->DestinationLid && (swap16(path->PKey) & 0x7fff) == 0x7fff);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const IBAT_ADDRESS own = {.Ip = ip(OWN_IP)};
    struct input input = {data, size};
    struct request *query;

    rig_start();
    miniport_start(&core_provider);
    IpoibSetAddresses(miniport.adapter, &own, 1);
    miniport_receive(peer(1).Lid, ARP, arp_from(1, ARP_REPLY, peer_ip(1)), NULL);
    query = client_query_path(rig.user, OWN_IP, "10.0.0.1");
    while (input.left) {
        system_wait(8 * take_below(&input, 256));
        if (take_below(&input, 8) == 1)
            IpoibPortManagerChanged(miniport.port);
        reply(&input);
    }
    system_wait(20000);
    require_own_answer(query);
    miniport_stop();
    rig_stop();
    kernel_reset();
    return 0;
}
