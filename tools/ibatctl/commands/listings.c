/* load and listings: the fabric listings, each of which names the ports of one fabric. */
#include <stdlib.h>

#include "base/declared.h"
#include "commands/command.h"
#include "system/saved.h"

struct listing {
    size_t count;
    struct listed_port *ports;
    uint8_t mask;
};

static void add_port(void *context, const struct entry *entry)
{
    struct listing *listing = context;
    struct listed_port port = {.guid = entry->gid.unicast.interface_id,
                               .lid = entry->lid,
                               .ca_guid = entry->ca_guid,
                               .port_number = entry->port_number};

    if (!mac_from_guid((const uint8_t *)&port.guid, listing->mask, port.mac))
        memset(port.mac, 0, sizeof(port.mac));
    APPEND(listing->ports, listing->count) = port;
}

/* Listings that were joined may repeat a port. */
static void drop_repeats(const char *path, struct listing *listing)
{
    struct listed_port *ports = listing->ports;
    size_t kept = 1;

    qsort(ports, listing->count, sizeof(*ports), compare_listed_guids);
    for (size_t i = 1; i < listing->count; i++) {
        if (ports[i].guid != ports[kept - 1].guid)
            ports[kept++] = ports[i];
        else if (ports[i].lid != ports[kept - 1].lid)
            refuse("bad_file", "%s gives the port %s two LIDs, %d and %d", path,
                   guid_text(ports[i].guid).text, swap16(ports[kept - 1].lid),
                   swap16(ports[i].lid));
    }
    listing->count = kept;
}

/* Returns the number of ports that their MAC does not name, and warns of the first. */
static size_t count_unnamed(struct listing *listing)
{
    struct listed_port *ports = listing->ports;
    size_t unnamed = 0;

    qsort(ports, listing->count, sizeof(*ports), compare_listed_macs);
    for (size_t i = 0; i < listing->count; i++) {
        bool has_none = bytes_are_zero(ports[i].mac, IBAT_MAC_LEN);
        bool has_twin = i + 1 < listing->count && mac_equal(ports[i].mac, ports[i + 1].mac);

        if (!unnamed && has_none)
            warn("no rule gives the port %s a MAC; try --mask, or map its address",
                 guid_text(ports[i].guid).text);
        else if (!unnamed && has_twin)
            warn("the ports %s and %s would both have the MAC %s; map their addresses",
                 guid_text(ports[i].guid).text, guid_text(ports[i + 1].guid).text,
                 mac_text(ports[i].mac).text);
        unnamed += has_none || has_twin || (i && mac_equal(ports[i].mac, ports[i - 1].mac));
    }
    return unnamed;
}

/* A stored listing that shares a port with the new one is of the same fabric, and goes. The new one
 * gets the lowest number that is then free. Returns how many ports went. */
static size_t store(const struct listing *listing, struct saved_data *saved)
{
    static bool is_replaced[UINT16_MAX + 1];
    const struct saved_data former = *saved;
    uint32_t now = saved_now();
    uint16_t number = 1;

    FOR_EACH (port, listing->ports, listing->count) {
        const struct listed_port *stored = listed_with_guid(saved->file, port->guid);

        if (stored)
            is_replaced[stored->listing] = true;
    }
    saved->listed = NULL;
    saved->listed_count = 0;
    FOR_EACH (port, former.listed, former.listed_count) {
        if (OPTION(REPLACE) || is_replaced[port->listing])
            continue;
        if (port->listing == number)
            number++;
        APPEND(saved->listed, saved->listed_count) = *port;
    }
    FOR_EACH (port, listing->ports, listing->count) {
        port->listing = number;
        port->loaded_at = now;
        APPEND(saved->listed, saved->listed_count) = *port;
    }
    return former.listed_count + listing->count - saved->listed_count;
}

int listings_load(const char *path, struct reader *reader, uint8_t mask)
{
    static struct listing listing;
    size_t replaced, unnamed;

    listing.mask = mask;
    listing_read(reader, add_port, &listing);
    file_require_no_mistake(path, reader);
    drop_repeats(path, &listing);
    replaced = store(&listing, saved_begin());
    saved_commit();
    unnamed = count_unnamed(&listing);
    record_open(NULL);
    record_number("loaded", NULL, listing.count);
    record_number("replaced", NULL, replaced);
    record_number("listed", NULL, saved_get()->listed_count);
    record_number("unnamed", NULL, unnamed);
    return record_done("Loaded %zu port%s%s.%s", listing.count, plural(listing.count),
                       replaced ? text_of(" in place of %zu", replaced) : "",
                       unnamed ? text_of(" %zu cannot be told by MAC.", unnamed) : "");
}

int command_listings(void)
{
    const struct saved_data *saved = saved_get();

    record_open_array(NULL);
    FOR_EACH (port, saved->listed, saved->listed_count) {
        record_open(NULL);
        record_number("listing", "LISTING", port->listing);
        record_guid("port_guid", "GUID", port->guid);
        record_guid("ca_guid", "CA", port->ca_guid);
        record_nonzero("port", "PORT", port->port_number);
        record_nonzero("lid", "LID", swap16(port->lid));
        record_mac("mac", "MAC", port->mac);
        record_close();
    }
    record_close();
    return 0;
}
