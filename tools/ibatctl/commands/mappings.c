/* load, mappings and unmap: an administrator's IP-to-GID mappings. */
#include "commands/mappings.h"

#include <stdlib.h>

#include "commands/command.h"
#include "commands/listings.h"
#include "system/names.h"
#include "system/saved.h"

struct mapping_line {
    IBAT_MAPPING mapping; /* first, for compare_addresses */
    unsigned line;
};

IBAT_MAPPING *mappings_find(const IBAT_MAPPING *mappings, size_t count, const IBAT_IP *ip)
{
    return count ? bsearch(ip, mappings, count, sizeof(*mappings), compare_addresses) : NULL;
}

/* ---- load ---- */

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

/* Sorted, and each address once. */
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
            fail(EXIT_REFUSED, "bad_file",
                 "%s, line %u: gives %s the GID %s, but line %u gives it %s", path, line[1].line,
                 ip_text(&line->mapping.Address).text, gid_text(&line[1].mapping.Gid).text,
                 line->line, gid_text(&line->mapping.Gid).text);
    }
    free(lines);
    return mappings;
}

static int load_hosts_file(const char *path, struct reader *reader, bool replaces)
{
    size_t loaded, count;
    IBAT_MAPPING *mappings = read_mappings(path, reader, &loaded);
    struct record *record = record_start();
    struct saved_data *saved;

    /* An empty file is more often a command that failed than a wish. */
    if (replaces && !loaded)
        fail(EXIT_REFUSED, "bad_file", "%s has no mapping; to remove them all, use unmap --all",
             path);
    saved = saved_begin();
    mappings = reallocate(mappings, loaded + saved->mapping_count, sizeof(*mappings));
    count = loaded;
    for (size_t i = 0; !replaces && i < saved->mapping_count; i++) {
        if (!mappings_find(mappings, loaded, &saved->mappings[i].Address))
            mappings[count++] = saved->mappings[i];
    }
    qsort(mappings, count, sizeof(*mappings), compare_addresses);
    saved->mappings = mappings;
    saved->mapping_count = count;
    saved_commit();
    record_number(record, "loaded", NULL, loaded);
    return record_done(record, "Loaded %zu mapping%s.", loaded, plural(loaded));
}

int command_load(const struct arguments *arguments)
{
    const char *path = arguments->words[0];
    bool replaces = arguments->options[OPTION_REPLACE];
    uint8_t mask = listings_mask(arguments);
    struct reader reader = file_read_text(path, IBAT_MAX_MAPPINGS);

    if (is_listing(&reader))
        return listings_load(path, &reader, mask, replaces);
    if (arguments->options[OPTION_MASK])
        fail(EXIT_USAGE, "usage", "--mask is for a fabric listing, which %s is not", path);
    return load_hosts_file(path, &reader, replaces);
}

/* ---- mappings ---- */

/* The heading is a comment, so that the table can be loaded again. */
static void describe_mapping(struct record *record, const void *rows, size_t index)
{
    const IBAT_MAPPING *mapping = (const IBAT_MAPPING *)rows + index;

    record_text(record, "address", "# ADDRESS", ip_text(&mapping->Address).text);
    record_text(record, "gid", "GID", gid_text(&mapping->Gid).text);
    record_flag(record, "saved", NULL, true);
}

int command_mappings(const struct arguments *arguments)
{
    const struct saved_data *saved = saved_get();

    (void)arguments;
    record_print_table(NULL, saved->mappings, saved->mapping_count, describe_mapping);
    return 0;
}

/* ---- unmap ---- */

/* Marks the host's mappings by zeroing their GIDs. */
static void mark_mappings(const struct host *host, struct saved_data *saved)
{
    bool any = false;

    for (size_t i = 0; i < host->count; i++) {
        IBAT_IP ip = sockaddr_to_ip(&host->addresses[i]);
        IBAT_MAPPING *found = mappings_find(saved->mappings, saved->mapping_count, &ip);

        any |= found != NULL;
        if (found)
            found->Gid = (IBAT_GID){{0}};
    }
    if (!any)
        fail(EXIT_REFUSED, "not_mapped", "%s has no mapping, so nothing was removed", host->name);
}

int command_unmap(const struct arguments *arguments)
{
    struct host *hosts = reallocate(NULL, arguments->count, sizeof(*hosts));
    bool is_all = arguments->options[OPTION_ALL];
    struct record *record = record_start();
    size_t kept = 0, removed, ports;
    struct saved_data *saved;

    if (is_all == (arguments->count > 0))
        fail(EXIT_USAGE, "usage", "unmap takes either hosts or --all");
    for (int i = 0; i < arguments->count; i++)
        hosts[i] = names_require(arguments->words[i]);
    saved = saved_begin();
    for (int i = 0; i < arguments->count; i++)
        mark_mappings(&hosts[i], saved);
    for (size_t i = 0; !is_all && i < saved->mapping_count; i++) {
        if (!gid_is_zero(&saved->mappings[i].Gid))
            saved->mappings[kept++] = saved->mappings[i];
    }
    removed = saved->mapping_count - kept;
    ports = is_all ? saved->listed_count : 0;
    saved->mapping_count = kept;
    saved->listed_count -= ports;
    saved_commit();
    free(hosts);
    record_number(record, "removed", NULL, removed);
    record_number(record, "ports_removed", NULL, ports);
    return record_done(record, "Removed %zu mapping%s%s.", removed, plural(removed),
                       ports ? " and the fabric listings" : "");
}
