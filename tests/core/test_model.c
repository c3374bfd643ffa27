/* Random events against a plain model of the tables, with a client that caches until it is told. */
#include "suite.h"

enum {
    ADAPTERS = 3,
    PEERS = 6,
    ADDRESSES = 8,
    LIMIT_MS = 30000
};

/* Peers and addresses are numbered from 1, and 0 is none. */
static struct model {
    struct view {
        bool knows[PEERS + 1];
        uint32_t owner[ADDRESSES + 1];
        uint64_t heard_at[ADDRESSES + 1];
        bool solicited[ADDRESSES + 1], withdrawn[ADDRESSES + 1];
    } views[ADAPTERS];
    uint32_t cached[ADAPTERS][ADDRESSES + 1];
    uint64_t expires[ADAPTERS][ADDRESSES + 1];
    struct request *wait;
    unsigned hits, expired, withdrawals;
} model;

static bool is_up(unsigned a)
{
    return rig.adapters[a].registration && rig.adapters[a].state.Up;
}

static uint32_t truth(unsigned a, uint32_t address)
{
    uint32_t owner = model.views[a].owner[address];

    if (!is_up(a))
        return 0;
    if (model.views[a].withdrawn[address] ||
        host.now - model.views[a].heard_at[address] >= LIMIT_MS)
        return 0;
    return model.views[a].knows[owner] ? owner : 0;
}

/* By LOOKUP or by RESOLVE. The answer is cached for the life that it is given. */
static void look_up(unsigned a, uint32_t address, bool resolves)
{
    const struct adapter *adapter = &rig.adapters[a];
    IBAT_LOOKUP lookup;

    if (resolves)
        lookup =
            REPLY(client_resolve(rig.user, adapter, peer_ip(address), 0, 0), IBAT_RESOLVE).Peer;
    else
        lookup = client_lookup(adapter, peer_ip(address), 0, NULL);
    model.cached[a][address] = lookup.ClaimGid.raw[15];
    model.expires[a][address] = host.now + lookup.LifeMs;
    assert_int_equal(model.cached[a][address], truth(a, address));
    /* RESOLVE asks a peer that it cannot name, and one in the last third of its life. */
    if (resolves &&
        (!lookup.LifeMs || (lookup.LifeMs <= LIMIT_MS / 3 && adapter->identity.Capabilities)))
        model.views[a].solicited[address] = true;
}

static void refresh(unsigned a, uint32_t address, uint32_t step)
{
    struct view *view = &model.views[a];

    client_lookup(&rig.adapters[a], peer_ip(address), step, NULL);
    if (step == IBAT_LOOKUP_SOLICIT) {
        view->solicited[address] = true;
    } else if (view->solicited[address]) {
        model.withdrawals += truth(a, address) != 0;
        view->withdrawn[address] = true;
    }
}

/* Drops no more than each change demands, so that one left unreported shows. */
static void apply(const IBAT_CHANGE *change)
{
    for (unsigned i = 0; i < ADAPTERS * ADDRESSES; i++) {
        uint32_t address = 1 + i % ADDRESSES, *entry = &model.cached[i / ADDRESSES][address];
        uint8_t subject = change->Subject.Ip.Bytes[15];

        if (change->Kind != IBAT_CHANGE_EVERYTHING && change->Luid != 1 + i / ADDRESSES)
            continue;
        if (change->Kind <= IBAT_CHANGE_INTERFACE ||
            (change->Kind == IBAT_CHANGE_NEIGHBOUR && subject == address) ||
            (change->Kind == IBAT_CHANGE_ENDPOINT && subject == *entry))
            *entry = 0;
    }
}

static void take_changes(void)
{
    while (model.wait->done) {
        const IBAT_CHANGES *header = &REPLY(model.wait, IBAT_CHANGES);

        for (uint32_t i = 0; i < header->Count; i++)
            apply((const IBAT_CHANGE *)(header + 1) + i);
        model.wait = client_wait(rig.user, header->Generation, 2);
    }
}

static void change_link(unsigned a, bool halt)
{
    struct adapter *adapter = &rig.adapters[a];

    if (!adapter->registration) {
        assert_int_equal(adapter_register(adapter), IBAT_OK);
        adapter_set_addresses(adapter, OWN_IP);
        adapter_set_link(adapter, true);
    } else if (halt) {
        adapter_halt(adapter);
    } else {
        adapter_set_link(adapter, !adapter->state.Up);
    }
    memset(&model.views[a], 0, sizeof(model.views[a]));
}

static void flush(void)
{
    client_call(rig.admin, IOCTL_IBAT_FLUSH, &(IBAT_REQUEST){IBAT_DEVICE_VERSION}, 4, 0);
    for (unsigned a = 0; a < ADAPTERS; a++) {
        memset(model.views[a].owner, 0, sizeof(model.views[a].owner));
        memset(model.views[a].solicited, 0, sizeof(model.views[a].solicited));
    }
}

/* Only a reply against a standing owner may be dropped. */
static void hear(unsigned a, uint32_t n, uint32_t address, IBAT_CLAIM how)
{
    struct view *view = &model.views[a];

    view->knows[n] = true;
    if (adapter_hear(&rig.adapters[a], n, peer_ip(address), how) != IBAT_OK) {
        assert_true(how == IBAT_CLAIM_REPLY && view->owner[address] && view->owner[address] != n);
        return;
    }
    view->owner[address] = n;
    view->heard_at[address] = host.now;
    view->solicited[address] = view->withdrawn[address] = false;
}

static void forget(unsigned a, uint32_t n, uint32_t address, bool endpoint)
{
    IBAT_GID gone = peer(n).Gid;
    IBAT_IP subject = peer_ip(address);

    if (endpoint) {
        core_provider.RemoveEndpoint(rig.adapters[a].registration, &gone);
        model.views[a].knows[n] = false;
    } else {
        core_provider.Claim(rig.adapters[a].registration, &subject, NULL, IBAT_CLAIM_UNASKED);
        model.views[a].owner[address] = 0;
        model.views[a].solicited[address] = false;
    }
    adapter_deliver();
}

static void happen(uint64_t *seed)
{
    unsigned a = random_below(seed, ADAPTERS), event = random_below(seed, 100);
    uint32_t n = 1 + random_below(seed, PEERS), address = 1 + random_below(seed, ADDRESSES);

    if (event < 2 || !is_up(a))
        change_link(a, event == 0);
    else if (event < 3)
        flush();
    else if (event < 14)
        forget(a, n, address, event % 2);
    else if (event < 24)
        system_wait(random_below(seed, n == 1 ? 20000 : 3000));
    else if (event < 60)
        hear(a, n, address, event % 3 ? IBAT_CLAIM_REPLY : IBAT_CLAIM_UNASKED);
    else if (event < 68)
        refresh(a, address, event % 2 ? IBAT_LOOKUP_SOLICIT : IBAT_LOOKUP_WITHDRAW);
    else
        look_up(a, address, event % 2);
}

TEST(answers_match_the_model_and_no_cached_one_goes_stale_unannounced)
{
    for (uint64_t run = 1; run <= 10; run++) {
        uint64_t seed = run;

        suite_restart();
        adapter_add(1, 0x8001, RIG_CONFIRMING, OWN_IP);
        adapter_add(2, 0xffff, 0, "");
        model = (struct model){.wait = client_wait(rig.user, client_generation(), 2)};
        for (unsigned step = 0; step < 5000; step++) {
            happen(&seed);
            take_changes();
            for (unsigned i = 0; i < ADAPTERS * ADDRESSES; i++) {
                uint32_t cached = model.cached[i / ADDRESSES][1 + i % ADDRESSES];

                if (cached && host.now >= model.expires[i / ADDRESSES][1 + i % ADDRESSES]) {
                    model.cached[i / ADDRESSES][1 + i % ADDRESSES] = cached = 0;
                    model.expired++;
                }
                if (cached && cached != truth(i / ADDRESSES, 1 + i % ADDRESSES))
                    fail_msg("stale in run %u at step %u", (unsigned)run, step);
                model.hits += cached != 0;
            }
        }
        assert_in_range(model.hits, 5000, UINT32_MAX);
        assert_in_range(model.expired, 5, UINT32_MAX);
        assert_in_range(model.withdrawals, 1, UINT32_MAX);
    }
}

int run_model(void)
{
    const struct CMUnitTest models[] = {
        CASE(answers_match_the_model_and_no_cached_one_goes_stale_unannounced),
    };

    return cmocka_run_group_tests(models, NULL, NULL);
}
