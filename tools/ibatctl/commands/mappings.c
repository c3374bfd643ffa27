/* load, mappings and unmap: an administrator's IP-to-GID mappings. */
#include <limits.h>
#include <stdlib.h>

#include "base/guid_mac.h"
#include "commands/command.h"
#include "system/saved.h"

/* The file's mappings, and then those that were saved before. */
static struct candidate {
    IBAT_MAPPING mapping; /* first, for compare_addresses */
    unsigned line;        /* UINT_MAX for a saved one */
} * candidates;
static size_t candidate_count;

/* ---- load ---- */

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_addresses(a, b);

    return order ? order : (a->line > b->line) - (a->line < b->line);
}

/* A name stands for all of its addresses, less the loopback one that this host's own has too. */
static void add_host(const char *path, const struct host *host)
{
    size_t before = candidate_count;

    if (!host->count)
        refuse("bad_file", "%s, line %u: no address was found for the name \"%s\"", path,
               host->line, host->name);
    FOR_EACH (address, host->addresses, host->count) {
        IBAT_IP ip = sockaddr_to_ip(address);

        if (ip_is_unicast(&ip))
            APPEND(candidates, candidate_count) = (struct candidate){{ip, host->gid}, host->line};
    }
    if (candidate_count == before)
        refuse("bad_file",
               "%s, line %u: %s is a loopback, wildcard or group address, not one host's", path,
               host->line, sockaddr_text(host->addresses).text);
}

/* Keeps the first candidate for each address, and returns how many of those the file gave. */
static size_t merge(const char *path, struct saved_data *saved)
{
    const struct candidate *first = NULL;
    size_t loaded = 0;

    if (candidates)
        qsort(candidates, candidate_count, sizeof(*candidates), compare_candidates);
    saved->mappings = reallocate(NULL, candidate_count, sizeof(IBAT_MAPPING));
    saved->mapping_count = 0;
    FOR_EACH (each, candidates, candidate_count) {
        if (!first || compare_addresses(first, each) != 0) {
            first = each;
            saved->mappings[saved->mapping_count++] = each->mapping;
            loaded += each->line != UINT_MAX;
        } else if (each->line != UINT_MAX && !gid_equal(&first->mapping.Gid, &each->mapping.Gid)) {
            refuse("bad_file", "%s, line %u: gives %s the GID %s, but line %u gives it %s", path,
                   each->line, ip_text(&each->mapping.Address).text,
                   gid_text(&each->mapping.Gid).text, first->line,
                   gid_text(&first->mapping.Gid).text);
        }
    }
    return loaded;
}

int command_load(void)
{
    const char *path = arguments.words[0];
    uint8_t mask = (uint8_t)option_number(OPTION_MASK, 0, UINT8_MAX, OUTER_BYTES);
    struct reader reader;
    struct saved_data *saved;
    struct hosts hosts;
    size_t loaded;

    if (!guid_mask_is_valid(mask))
        fail_usage("--mask picks six of a GUID's eight bytes, as 0xe7 does");
    reader = file_read_text(path, IBAT_MAX_MAPPINGS);
    if (is_listing(&reader))
        return listings_load(path, &reader, mask);
    if (OPTION(MASK))
        fail_usage("--mask is for a fabric listing, which %s is not", path);
    hosts = names_read_hosts_file(path, &reader);
    FOR_EACH (host, hosts.list, hosts.count)
        add_host(path, host);
    /* An empty file is more often a command that failed than a wish. */
    if (OPTION(REPLACE) && !hosts.count)
        refuse("bad_file", "%s has no mapping; to remove them all, use unmap --all", path);
    saved = saved_begin();
    FOR_EACH (mapping, saved->mappings, OPTION(REPLACE) ? 0 : saved->mapping_count)
        APPEND(candidates, candidate_count) = (struct candidate){*mapping, UINT_MAX};
    loaded = merge(path, saved);
    saved_commit();
    record_open(NULL);
    record_number("loaded", NULL, loaded);
    return record_done("Loaded %zu mapping%s.", loaded, plural(loaded));
}

/* ---- mappings ---- */

/* The heading is a comment, so that the table can be loaded again. */
int command_mappings(void)
{
    const struct saved_data *saved = saved_get();

    record_open_array(NULL);
    FOR_EACH (mapping, saved->mappings, saved->mapping_count) {
        record_open(NULL);
        record_text("address", "# ADDRESS", ip_text(&mapping->Address).text);
        record_gid("gid", "GID", &mapping->Gid);
        record_flag("saved", NULL, true);
        record_close();
    }
    record_close();
    return 0;
}

/* ---- unmap ---- */

/* Marks the host's mappings by zeroing their GIDs. */
static void mark_mappings(const struct host *host)
{
    bool any = false;

    FOR_EACH (address, host->addresses, host->count) {
        IBAT_IP ip = sockaddr_to_ip(address);
        IBAT_MAPPING *found = saved_mapping_of(&ip);

        any |= found != NULL;
        if (found)
            found->Gid = (IBAT_GID){{0}};
    }
    if (!any)
        refuse("not_mapped", "%s has no mapping, so nothing was removed", host->name);
}

int command_unmap(void)
{
    static struct hosts hosts;
    bool is_all = OPTION(ALL);
    size_t kept = 0, removed, ports;
    struct saved_data *saved;

    if (is_all == (arguments.count > 0))
        fail_usage("unmap takes either hosts or --all");
    FOR_EACH (word, arguments.words, arguments.count)
        APPEND(hosts.list, hosts.count) = names_require(*word);
    saved = saved_begin();
    FOR_EACH (host, hosts.list, hosts.count)
        mark_mappings(host);
    FOR_EACH (mapping, saved->mappings, saved->mapping_count) {
        if (!is_all && !gid_is_zero(&mapping->Gid))
            saved->mappings[kept++] = *mapping;
    }
    removed = saved->mapping_count - kept;
    ports = is_all ? saved->listed_count : 0;
    saved->mapping_count = kept;
    saved->listed_count -= ports;
    saved_commit();
    record_open(NULL);
    record_number("removed", NULL, removed);
    record_number("ports_removed", NULL, ports);
    return record_done("Removed %zu mapping%s%s.", removed, plural(removed),
                       ports ? " and the fabric listings" : "");
}
