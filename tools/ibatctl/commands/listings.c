/* load and listings: the fabric listings, each of which names the ports of one fabric. */
#include "commands/listings.h"

#include <stdlib.h>

#include "base/declared.h"
#include "files/file.h"
#include "system/saved.h"

struct listing {
    size_t count;
    struct listed_port *ports;
    uint8_t mask;
};

uint8_t listings_mask(const struct arguments *arguments)
{
    uint8_t mask = (uint8_t)option_number(arguments, OPTION_MASK, 0, UINT8_MAX, OUTER_BYTES);

    if (!guid_mask_is_valid(mask))
        fail(EXIT_USAGE, "usage", "--mask picks six of a GUID's eight bytes, as 0xe7 does");
    return mask;
}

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
            fail(EXIT_REFUSED, "bad_file", "%s gives the port %s two LIDs, %d and %d", path,
                 guid_text(ports[i].guid).text, swap16(ports[kept - 1].lid), swap16(ports[i].lid));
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
 * gets the lowest number that is then free. */
static void store(const struct listing *listing, bool replaces_all, struct saved_data *saved)
{
    static enum {
        FREE,
        REPLACED,
        KEPT
    } numbers[UINT16_MAX + 1];
    struct listed_port *ports =
        reallocate(NULL, saved->listed_count + listing->count, sizeof(*ports));
    uint32_t now = saved_now();
    uint16_t number = 1;
    size_t count = 0;

    for (size_t i = 0; i < listing->count; i++) {
        const struct listed_port *stored = listed_with_guid(saved->file, listing->ports[i].guid);

        if (stored)
            numbers[stored->listing] = REPLACED;
    }
    for (size_t i = 0; !replaces_all && i < saved->listed_count; i++) {
        if (numbers[saved->listed[i].listing] == REPLACED)
            continue;
        numbers[saved->listed[i].listing] = KEPT;
        ports[count++] = saved->listed[i];
    }
    while (numbers[number] == KEPT)
        number++;
    for (size_t i = 0; i < listing->count; i++, count++) {
        ports[count] = listing->ports[i];
        ports[count].listing = number;
        ports[count].loaded_at = now;
    }
    qsort(ports, count, sizeof(*ports), compare_listed_guids);
    saved->listed = ports;
    saved->listed_count = count;
}

int listings_load(const char *path, struct reader *reader, uint8_t mask, bool replaces_all)
{
    struct listing listing = {.mask = mask};
    struct record *record = record_start();
    struct saved_data *saved;
    size_t replaced, unnamed;

    listing_read(reader, add_port, &listing);
    file_require_no_mistake(path, reader);
    drop_repeats(path, &listing);
    saved = saved_begin();
    store(&listing, replaces_all, saved);
    saved_commit();
    replaced = saved->file->listed_count + listing.count - saved->listed_count;
    unnamed = count_unnamed(&listing);
    free(listing.ports);
    record_number(record, "loaded", NULL, listing.count);
    record_number(record, "replaced", NULL, replaced);
    record_number(record, "listed", NULL, saved->listed_count);
    record_number(record, "unnamed", NULL, unnamed);
    return record_done(record, "Loaded %zu port%s%s.%s", listing.count, plural(listing.count),
                       replaced ? text_of(" in place of %zu", replaced) : "",
                       unnamed ? text_of(" %zu cannot be told by MAC.", unnamed) : "");
}

static void describe_port(struct record *record, const void *rows, size_t index)
{
    const struct listed_port *port = (const struct listed_port *)rows + index;

    record_number(record, "listing", "LISTING", port->listing);
    record_guid(record, "port_guid", "GUID", port->guid);
    record_guid(record, "ca_guid", "CA", port->ca_guid);
    record_number(record, "port", "PORT", port->port_number);
    record_null_if(record, !port->port_number);
    record_number(record, "lid", "LID", swap16(port->lid));
    record_null_if(record, !port->lid);
    record_text(record, "mac", "MAC", mac_text(port->mac).text);
    record_null_if(record, bytes_are_zero(port->mac, IBAT_MAC_LEN));
}

int command_listings(const struct arguments *arguments)
{
    size_t count = saved_get()->listed_count;
    struct listed_port *ports = saved_by_listing();

    (void)arguments;
    record_print_table(NULL, ports, count, describe_port);
    free(ports);
    return 0;
}
