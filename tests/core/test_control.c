/* An administrator's orders. */
#include "suite.h"

static enum core_status add(const IBAT_MAPPING *mappings, uint32_t count)
{
    return client_array(rig.admin, IOCTL_IBAT_ADD_MAPPINGS, mappings, count, 32)->status;
}

static enum core_status unmap(const IBAT_IP *addresses, uint32_t count)
{
    return client_array(rig.admin, IOCTL_IBAT_REMOVE_MAPPINGS, addresses, count, 16)->status;
}

static enum core_status attach(const struct adapter *adapter, const char *address)
{
    struct {
        IBAT_ATTACH attach;
        IBAT_ADDRESS address;
    } input = {{IBAT_DEVICE_VERSION, 1, adapter->identity, adapter->state}, {.Ip = ip(address)}};

    return client_call(rig.admin, IOCTL_IBAT_ATTACH, &input, sizeof(input), 0)->status;
}

static enum core_status detach(const struct adapter *adapter)
{
    IBAT_DETACH input = {IBAT_DEVICE_VERSION, 0, adapter->identity.Luid};

    return client_call(rig.admin, IOCTL_IBAT_DETACH, &input, sizeof(input), 0)->status;
}

static bool is_local(const char *address)
{
    return client_query_path(rig.user, address, address)->status != CORE_BAD_SOURCE;
}

/* Reads the smallest pages, whose rows all start with the address of a peer from 1 to count. */
static void assert_lists_each_once(uint32_t code, size_t row_size, uint32_t count)
{
    static bool seen[IBAT_MAX_MAPPINGS + 1];
    IBAT_PAGE page = {IBAT_DEVICE_VERSION, 0, 0};

    memset(seen, 0, sizeof(seen));
    do {
        struct request *request =
            client_call(rig.user, code, &page, sizeof(page), 16 + IBAT_MIN_PAGE * row_size);

        page = REPLY(request, IBAT_PAGE);
        assert_int_equal(request->length, 16 + page.Count * row_size);
        for (size_t at = 16; at < request->length; at += row_size) {
            uint32_t n = ip_v4_value((IBAT_IP *)(request->reply + at)) & 0xffffff;

            assert_false(n > count || seen[n]);
            seen[n] = true;
        }
    } while (page.Cursor);
    assert_null(memchr(seen + 1, false, count));
}

TEST(a_mapping_wins_over_arp_until_it_is_removed)
{
    IBAT_IP address = peer_ip(1);
    uint64_t before = client_generation();
    IBAT_LOOKUP lookup;

    adapter_hear(ib0, 1, address, IBAT_CLAIM_UNASKED);
    client_map(address, peer(2).Gid);
    assert_true(changed_only(before, IBAT_CHANGE_EVERYTHING, NULL));
    client_map(address, peer(3).Gid);
    lookup = client_lookup(ib0, address, IBAT_LOOKUP_SOLICIT, peer_mac(1).data);
    assert_int_equal(lookup.Found, IBAT_FOUND_INTERFACE | IBAT_FOUND_MAPPING);
    assert_gid(lookup.Gid, peer(3).Gid);
    assert_int_equal(client_lookup(adapter_add_roce(2, 1), address, 0, NULL).Found,
                     IBAT_FOUND_INTERFACE);

    assert_int_equal(unmap(&address, 1), CORE_OK);
    assert_int_equal(owner_of(address), 1);
}

TEST(a_bad_order_changes_nothing)
{
    const IBAT_MAPPING good = {peer_ip(2), peer(2).Gid};
    uint64_t before;

    client_map(peer_ip(1), peer(1).Gid);
    before = client_generation();
    assert_int_equal(add((IBAT_MAPPING[]){good, {ip("224.0.0.1"), good.Gid}}, 2), CORE_INVALID);
    assert_int_equal(add((IBAT_MAPPING[]){good, {peer_ip(3), gid("::")}}, 2), CORE_INVALID);
    assert_int_equal(add((IBAT_MAPPING[]){good, {peer_ip(3), gid("ff12::1")}}, 2), CORE_INVALID);
    assert_int_equal(unmap((IBAT_IP[]){peer_ip(1), peer_ip(2)}, 2), CORE_NOT_FOUND);
    assert_int_equal(unmap((IBAT_IP[]){ip("::")}, 1), CORE_NOT_FOUND);
    assert_int_equal(client_set_sa_limit(0), CORE_INVALID);
    assert_int_equal(client_set_sa_limit(257), CORE_INVALID);
    assert_int_equal(client_generation(), before);
    assert_lists_each_once(IOCTL_IBAT_LIST_MAPPINGS, 32, 1);
}

TEST(mappings_fill_to_their_limit_and_list_in_pages)
{
    static IBAT_MAPPING mappings[IBAT_MAX_MAPPINGS + 1];

    for (uint32_t i = 0; i < COUNT_OF(mappings); i++)
        mappings[i] = (IBAT_MAPPING){peer_ip(i + 1), peer(i + 1).Gid};
    assert_int_equal(add(mappings, IBAT_MAX_MAPPINGS + 1), CORE_OVER_LIMIT);
    assert_int_equal(add(mappings, IBAT_MAX_MAPPINGS), CORE_OK);
    assert_int_equal(add(mappings + IBAT_MAX_MAPPINGS, 1), CORE_OVER_LIMIT);
    assert_int_equal(add(mappings, IBAT_MAX_MAPPINGS), CORE_OK);
    assert_in_range(kernel.bytes, 0, 130 * IBAT_MAX_MAPPINGS);
    assert_lists_each_once(IOCTL_IBAT_LIST_MAPPINGS, 32, IBAT_MAX_MAPPINGS);
    assert_int_equal(unmap(NULL, 0), CORE_OK);
    assert_int_equal(client_statistics().Mappings, 0);
}

TEST(neighbours_list_in_pages)
{
    for (uint32_t n = 1; n <= 1000; n++)
        adapter_hear(ib0, n, peer_ip(n), IBAT_CLAIM_REPLY);
    assert_lists_each_once(IOCTL_IBAT_LIST_NEIGHBOURS, 64, 1000);
    assert_reply(client_hex(IOCTL_IBAT_LIST_NEIGHBOURS, "01000000 00000000 0000000001000000", 8192),
                 "01000000 00000000 0000000000000000");
}

TEST(a_declared_port_can_be_replaced_and_detached)
{
    struct adapter *declared = adapter_describe(2, 0xffff, RIG_HOOKED);

    assert_int_equal(attach(declared, "198.51.100.1"), CORE_OK);
    assert_int_equal(attach(declared, "224.0.0.1"), CORE_INVALID);
    assert_true(is_local("198.51.100.1"));
    assert_int_equal(attach(declared, OWN_IP), CORE_OK);
    assert_false(is_local("198.51.100.1"));

    /* It has no callbacks, whatever capabilities it was given. */
    client_lookup(declared, peer_ip(1), IBAT_LOOKUP_SOLICIT, NULL);
    assert_int_equal(client_path(rig.user, declared, peer(1).Gid, IBAT_PATH_QUERY).State,
                     IBAT_PATH_NONE);
    system_wait(1000);
    assert_int_equal(client_statistics().Solicitations, 0);

    assert_int_equal(detach(declared), CORE_OK);
    assert_int_equal(detach(declared), CORE_NOT_FOUND);
}

TEST(hooks_outrank_a_declaration)
{
    struct adapter *adapter = adapter_describe(2, 0xffff, 0);

    attach(adapter, "198.51.100.1");
    assert_int_equal(adapter_register(adapter), IBAT_OK);
    assert_false(is_local("198.51.100.1"));
    assert_int_equal(attach(adapter, "198.51.100.1"), CORE_EXISTS);
    assert_int_equal(detach(adapter), CORE_NOT_FOUND);
}

TEST(a_flush_keeps_only_endpoints_and_mappings)
{
    IBAT_REQUEST flush = {IBAT_DEVICE_VERSION};
    uint64_t before;

    adapter_hear(ib0, 1, peer_ip(1), IBAT_CLAIM_REPLY);
    client_map(peer_ip(2), peer(2).Gid);
    client_path(rig.user, ib0, peer(1).Gid, IBAT_PATH_QUERY);
    system_wait(0);
    before = client_generation();
    assert_int_equal(client_call(rig.admin, IOCTL_IBAT_FLUSH, &flush, 4, 0)->status, CORE_OK);
    assert_true(changed_only(before, IBAT_CHANGE_EVERYTHING, NULL));
    /* Interfaces, endpoints, neighbours, paths, mappings, pending requests, queries in flight. */
    assert_reply(client_hex(IOCTL_IBAT_GET_STATISTICS, "01000000", 56),
                 "0100000000000000 0100000000000000 0000000000000000 0000000000000000"
                 "0100000000000000 0000000000000000 0000000000000000");
}

int run_control(void)
{
    const struct CMUnitTest control[] = {
        CASE(a_mapping_wins_over_arp_until_it_is_removed),    CASE(a_bad_order_changes_nothing),
        CASE(mappings_fill_to_their_limit_and_list_in_pages), CASE(neighbours_list_in_pages),
        CASE(a_declared_port_can_be_replaced_and_detached),   CASE(hooks_outrank_a_declaration),
        CASE(a_flush_keeps_only_endpoints_and_mappings),
    };

    return cmocka_run_group_tests(control, NULL, NULL);
}
