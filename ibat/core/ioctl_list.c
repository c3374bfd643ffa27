/* Listings, a page at a time. The lock is held for one bucket of a table, never for the page. */
#include "core/ioctl.h"
#include "core/peers.h"

struct page {
    uint8_t *next;
    size_t row_size;
    size_t room; /* in rows */
    uint32_t count;
    const struct lru *lru;
    bool (*describe)(const struct entry *entry, void *row);
};

enum bucket_outcome {
    COPIED,
    PAGE_FULL,
    NO_MORE
};

static LOCKED enum bucket_outcome copy_bucket(struct page *page, uint64_t bucket)
{
    const struct table_node *first;
    size_t length = 0;

    if (bucket >= page->lru->table.buckets)
        return NO_MORE;
    first = *table_bucket(&page->lru->table, (uint32_t)bucket);
    for (const struct table_node *node = first; node; node = node->next)
        length++;
    if (length > page->room && page->count)
        return PAGE_FULL;
    for (const struct table_node *node = first; node && page->room; node = node->next) {
        if (!page->describe(CONTAINER_OF(node, struct entry, node), page->next))
            continue;
        page->next += page->row_size;
        page->room--;
        page->count++;
    }
    return COPIED;
}

static UNLOCKED enum core_status fill(struct ioctl *ioctl, struct page page)
{
    IBAT_PAGE *header = ioctl->out;
    uint64_t cursor = ioctl->in.page.Cursor;
    enum bucket_outcome outcome;

    page.next = (uint8_t *)(header + 1);
    page.room = (ioctl->room - sizeof(*header)) / page.row_size;
    do {
        seam_lock();
        outcome = copy_bucket(&page, cursor);
        seam_unlock();
        cursor += outcome == COPIED;
    } while (outcome == COPIED);
    *header = (IBAT_PAGE){IBAT_DEVICE_VERSION, page.count, outcome == NO_MORE ? 0 : cursor};
    ioctl->length = sizeof(*header) + page.count * page.row_size;
    return CORE_OK;
}

enum core_status ioctl_list_neighbours(struct ioctl *ioctl)
{
    struct page page = {
        .row_size = sizeof(IBAT_NEIGHBOUR), .lru = &neighbours, .describe = neighbour_describe};

    return fill(ioctl, page);
}

enum core_status ioctl_list_paths(struct ioctl *ioctl)
{
    struct page page = {
        .row_size = sizeof(IBAT_PATH_LOOKUP), .lru = &paths, .describe = path_describe};

    return fill(ioctl, page);
}
