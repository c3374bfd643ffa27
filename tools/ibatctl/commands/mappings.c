/* load, mappings and unmap: an administrator's IP-to-GID mappings, and the fabric listing. */
#include "commands/mappings.h"

#include <stdlib.h>

#include "base/guid_mac.h"
#include "commands/command.h"
#include "system/health.h"
#include "system/names.h"
#include "system/saved.h"

struct mapping_line {
    IBAT_MAPPING mapping; /* first, for compare_addresses */
    unsigned line;
};

struct listing {
    size_t count;
    struct listed_port *ports;
    uint8_t mask;
};

static const IBAT_ARRAY array_header = {.Version = IBAT_DEVICE_VERSION};

/* Of two sorted arrays. Where both have an entry, the later array's stays. */
static void *merge(const void *earlier, size_t *count, const void *later, size_t later_count,
                   size_t size, int (*compare)(const void *, const void *))
{
    char *merged = reallocate(NULL, *count + later_count, size);
    size_t earlier_count = *count;

    *count = 0;
    for (size_t i = 0, k = 0; i < earlier_count || k < later_count;) {
        int order = i == earlier_count ? 1 : -1;

        if (i < earlier_count && k < later_count)
            order = compare((const char *)earlier + i * size, (const char *)later + k * size);
        memcpy(merged + (*count)++ * size,
               order < 0 ? (const char *)earlier + i * size : (const char *)later + k * size, size);
        i += order <= 0;
        k += order >= 0;
    }
    return merged;
}

static IBAT_MAPPING *list_in_driver(size_t *count)
{
    return device_list(IOCTL_IBAT_LIST_MAPPINGS, sizeof(IBAT_MAPPING), compare_addresses, count);
}

IBAT_MAPPING *mappings_list(size_t *count)
{
    const struct saved_data *saved = saved_get();
    IBAT_MAPPING *in_driver = list_in_driver(count);
    IBAT_MAPPING *all = merge(in_driver, count, saved->mappings, saved->mapping_count, sizeof(*all),
                              compare_addresses);

    free(in_driver);
    return all;
}

IBAT_MAPPING *mappings_find(const IBAT_MAPPING *mappings, size_t count, const IBAT_IP *ip)
{
    return count ? bsearch(ip, mappings, count, sizeof(*mappings), compare_addresses) : NULL;
}

static const IBAT_MAPPING *find_saved(const IBAT_IP *ip)
{
    return mappings_find(saved_peek()->mappings, saved_peek()->mapping_count, ip);
}

/* ---- load: a hosts file ---- */

static int compare_lines(const void *left, const void *right)
{
    const struct mapping_line *a = left;
    const struct mapping_line *b = right;
    int order = compare_addresses(a, b);

    return order ? order : (a->line > b->line) - (a->line < b->line);
}

/* A name stands for all of its addresses, less the loopback one that this host's own has too. */
static struct mapping_line *lines_of(const char *path, const struct hosts *hosts, size_t *count)
{
    struct mapping_line *lines = NULL;

    *count = 0;
    for (const struct host *host = hosts->list; host < hosts->list + hosts->count; host++) {
        size_t before = *count;

        if (!host->count)
            fail(EXIT_REFUSED, "bad_file", "%s, line %u: no address was found for the name \"%s\"",
                 path, host->line, host->name);
        for (size_t i = 0; i < host->count; i++) {
            IBAT_IP ip = sockaddr_to_ip(&host->addresses[i]);

            if (ip_is_unicast(&ip))
                APPEND(lines, *count) = (struct mapping_line){{ip, host->gid}, host->line};
        }
        if (*count == before)
            fail(EXIT_REFUSED, "bad_file",
                 "%s, line %u: %s is a loopback, wildcard or group address, not one host's", path,
                 host->line, sockaddr_text(&host->addresses[0]).text);
    }
    return lines;
}

/* Of the lines for one address the last counts, as it would if each were loaded in turn. */
static IBAT_MAPPING *read_mappings(const char *path, struct reader *reader, size_t *count)
{
    struct hosts hosts = names_read(path, reader, hosts_file_read);
    size_t line_count;
    struct mapping_line *lines = lines_of(path, &hosts, &line_count);
    IBAT_MAPPING *mappings = reallocate(NULL, line_count, sizeof(*mappings));

    if (lines)
        qsort(lines, line_count, sizeof(*lines), compare_lines);
    *count = 0;
    for (size_t i = 0; lines && i < line_count; i++) {
        const struct mapping_line *line = &lines[i];

        if (i + 1 == line_count || compare_addresses(line, line + 1) != 0)
            mappings[(*count)++] = line->mapping;
        else if (!gid_equal(&line->mapping.Gid, &line[1].mapping.Gid))
            warn("%s, line %u: replaces line %u's GID for %s", path, line[1].line, line->line,
                 ip_text(&line->mapping.Address).text);
    }
    free(lines);
    return mappings;
}

static void load_into_driver(const char *path, const IBAT_MAPPING *mappings, size_t count,
                             bool replaces)
{
    const IBAT_MAPPING *hidden = NULL;

    if (replaces && !(device_info()->Capabilities & IBAT_DRIVER_CONFIRMS))
        fail(EXIT_NO_DRIVER, "driver_version",
             "this ibat.sys is too old for --replace; run ibatctl install");
    if (count > IBAT_MAX_MAPPINGS ||
        (count &&
         !device_order_array(replaces ? IOCTL_IBAT_REPLACE_MAPPINGS : IOCTL_IBAT_ADD_MAPPINGS,
                             &array_header, sizeof(array_header), mappings, count,
                             sizeof(*mappings), ERROR_NOT_ENOUGH_QUOTA)))
        fail(EXIT_REFUSED, "too_many", "%s would take the mappings past their limit of %d", path,
             IBAT_MAX_MAPPINGS);
    for (size_t i = 0; i < count && !hidden; i++) {
        const IBAT_MAPPING *saved = find_saved(&mappings[i].Address);

        hidden = saved && !gid_equal(&saved->Gid, &mappings[i].Gid) ? saved : NULL;
    }
    if (hidden)
        warn("saved mappings win, and that of %s differs; add --persistent to change it",
             ip_text(&hidden->Address).text);
}

static int load_hosts_file(const struct arguments *arguments, struct reader *reader)
{
    const char *path = arguments->words[0];
    bool replaces = arguments->options[OPTION_REPLACE];
    size_t count;
    IBAT_MAPPING *mappings = read_mappings(path, reader, &count);
    struct record *record = record_start();

    /* An empty file is more often a command that failed than a wish. */
    if (replaces && !count)
        fail(EXIT_REFUSED, "bad_file", "%s has no mapping; to remove them all, use unmap --all",
             path);
    if (arguments->options[OPTION_PERSISTENT]) {
        struct saved_data *saved = saved_begin();

        saved->mapping_count *= !replaces;
        saved->mappings = merge(saved->mappings, &saved->mapping_count, mappings, count,
                                sizeof(*mappings), compare_addresses);
        saved_commit();
    } else {
        load_into_driver(path, mappings, count, replaces);
    }
    free(mappings);
    record_number(record, "loaded", NULL, count);
    return record_done(record, "Loaded %zu mapping%s.", count, plural(count));
}

/* ---- load: a fabric listing ---- */

static void add_port(void *context, const struct entry *entry)
{
    struct listing *listing = context;
    struct listed_port port = {.guid = entry->gid.unicast.interface_id, .lid = entry->lid};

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
static size_t count_unnamed(const struct saved_data *saved)
{
    size_t count = saved->listed_count, unnamed = 0;
    struct listed_port *ports = reallocate(NULL, count, sizeof(*ports));

    qsort(memcpy(ports, saved->listed, count * sizeof(*ports)), count, sizeof(*ports),
          compare_listed_macs);
    for (size_t i = 0; i < count; i++) {
        bool has_none = bytes_are_zero(ports[i].mac, IBAT_MAC_LEN);
        bool has_twin = i + 1 < count && mac_equal(ports[i].mac, ports[i + 1].mac);

        if (!unnamed && has_none)
            warn("no rule gives the port %s a MAC; try --mask, or map its address",
                 guid_text(ports[i].guid).text);
        else if (!unnamed && has_twin)
            warn("the ports %s and %s would both have the MAC %s; map their addresses",
                 guid_text(ports[i].guid).text, guid_text(ports[i + 1].guid).text,
                 mac_text(ports[i].mac).text);
        unnamed += has_none || has_twin || (i && mac_equal(ports[i].mac, ports[i - 1].mac));
    }
    free(ports);
    return unnamed;
}

static int load_listing(const struct arguments *arguments, struct reader *reader, uint8_t mask)
{
    const char *path = arguments->words[0];
    struct listing listing = {.mask = mask};
    struct record *record = record_start();
    struct saved_data *saved;
    size_t unnamed;

    if (!arguments->options[OPTION_PERSISTENT])
        fail(EXIT_USAGE, "usage", "%s is a fabric listing, which only load --persistent takes",
             path);
    listing_read(reader, add_port, &listing);
    file_require_no_mistake(path, reader);
    drop_repeats(path, &listing);
    saved = saved_begin();
    saved->listed_count *= !arguments->options[OPTION_REPLACE];
    saved->listed = merge(saved->listed, &saved->listed_count, listing.ports, listing.count,
                          sizeof(*listing.ports), compare_listed_guids);
    saved_commit();
    unnamed = count_unnamed(saved);
    free(listing.ports);
    record_number(record, "loaded", NULL, listing.count);
    record_number(record, "listed", NULL, saved->listed_count);
    record_number(record, "unnamed", NULL, unnamed);
    return record_done(record, "Loaded %zu port%s.%s", listing.count, plural(listing.count),
                       unnamed ? text_of(" %zu cannot be told by MAC.", unnamed) : "");
}

int command_load(const struct arguments *arguments)
{
    uint8_t mask = (uint8_t)option_number(arguments, OPTION_MASK, 0, UINT8_MAX, OUTER_BYTES);
    struct reader reader;

    if (!guid_mask_is_valid(mask))
        fail(EXIT_USAGE, "usage", "--mask picks six of a GUID's eight bytes, as 0xe7 does");
    if (!arguments->options[OPTION_PERSISTENT])
        device_require_control();
    reader = file_read_text(arguments->words[0], IBAT_MAX_MAPPINGS);
    if (is_listing(&reader))
        return load_listing(arguments, &reader, mask);
    if (arguments->options[OPTION_MASK])
        fail(EXIT_USAGE, "usage", "--mask is for the output of ibnetdiscover, which %s is not",
             arguments->words[0]);
    return load_hosts_file(arguments, &reader);
}

/* ---- mappings ---- */

/* The heading and the mark are comments, so that the table can be loaded again. */
static void describe_mapping(struct record *record, const void *rows, size_t index)
{
    const IBAT_MAPPING *mapping = (const IBAT_MAPPING *)rows + index;

    record_text(record, "address", "# ADDRESS", ip_text(&mapping->Address).text);
    record_text(record, "gid", "GID", gid_text(&mapping->Gid).text);
    record_flag(record, "saved", "", find_saved(&mapping->Address));
    record_show_as(record, "%s", find_saved(&mapping->Address) ? "# saved" : "");
}

int command_mappings(const struct arguments *arguments)
{
    size_t count;
    IBAT_MAPPING *mappings = mappings_list(&count);

    (void)arguments;
    if (!count)
        health_require_back_end();
    record_print_table(NULL, mappings, count, describe_mapping);
    free(mappings);
    return 0;
}

/* ---- unmap ---- */

/* Marks them by zeroing their GIDs. */
static void choose_mappings(const struct arguments *arguments, const struct host *hosts,
                            IBAT_MAPPING *mappings, size_t count)
{
    for (size_t i = 0; !arguments->count && i < count; i++)
        mappings[i].Gid = (IBAT_GID){{0}};
    for (const struct host *host = hosts; host < hosts + arguments->count; host++) {
        bool any = false, is_saved = false;

        for (size_t i = 0; i < host->count; i++) {
            IBAT_IP ip = sockaddr_to_ip(&host->addresses[i]);
            IBAT_MAPPING *found = mappings_find(mappings, count, &ip);

            is_saved |= find_saved(&ip) != NULL;
            any |= found != NULL;
            if (found)
                found->Gid = (IBAT_GID){{0}};
        }
        if (!any && is_saved)
            fail(EXIT_REFUSED, "not_mapped",
                 "the mapping of %s is a saved one, so nothing was removed; add --persistent",
                 host->name);
        if (!any)
            fail(EXIT_REFUSED, "not_mapped", "%s has no %smapping, so nothing was removed",
                 host->name, arguments->options[OPTION_PERSISTENT] ? "saved " : "");
    }
}

static size_t unmap_in_driver(const struct arguments *arguments, const struct host *hosts)
{
    size_t count, removed = 0;
    IBAT_MAPPING *mappings = list_in_driver(&count);
    IBAT_IP *addresses = reallocate(NULL, count, sizeof(*addresses));

    choose_mappings(arguments, hosts, mappings, count);
    for (size_t i = 0; i < count; i++) {
        if (gid_is_zero(&mappings[i].Gid))
            addresses[removed++] = mappings[i].Address;
    }
    /* An empty order means all. */
    device_order_array(IOCTL_IBAT_REMOVE_MAPPINGS, &array_header, sizeof(array_header), addresses,
                       arguments->count ? removed : 0, sizeof(*addresses), NO_ERROR);
    if (!arguments->count && saved_peek()->mapping_count)
        warn("the saved mappings remain; add --persistent to remove them");
    free(addresses);
    free(mappings);
    return removed;
}

static size_t unmap_saved(const struct arguments *arguments, const struct host *hosts,
                          size_t *ports)
{
    struct saved_data *saved = saved_begin();
    size_t count = saved->mapping_count;

    choose_mappings(arguments, hosts, saved->mappings, count);
    saved->mapping_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!gid_is_zero(&saved->mappings[i].Gid))
            saved->mappings[saved->mapping_count++] = saved->mappings[i];
    }
    *ports = arguments->count ? 0 : saved->listed_count;
    saved->listed_count -= *ports;
    saved_commit();
    return count - saved->mapping_count;
}

int command_unmap(const struct arguments *arguments)
{
    struct host *hosts = reallocate(NULL, arguments->count, sizeof(*hosts));
    struct record *record = record_start();
    size_t removed, ports = 0;

    if (!arguments->count == !arguments->options[OPTION_ALL])
        fail(EXIT_USAGE, "usage", "unmap takes either hosts or --all");
    if (!arguments->options[OPTION_PERSISTENT])
        device_require_control();
    for (int i = 0; i < arguments->count; i++)
        hosts[i] = names_require(arguments->words[i]);
    removed = arguments->options[OPTION_PERSISTENT] ? unmap_saved(arguments, hosts, &ports)
                                                    : unmap_in_driver(arguments, hosts);
    free(hosts);
    record_number(record, "removed", NULL, removed);
    record_number(record, "ports_removed", NULL, ports);
    return record_done(record, "Removed %zu mapping%s%s.", removed, plural(removed),
                       ports ? " and the fabric listing" : "");
}
