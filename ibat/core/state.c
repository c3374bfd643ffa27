/* The state that all of the core shares, and its memory. */
#include "core/state.h"

struct core_state core;

static struct table *last_table;

void *core_allocate(size_t size)
{
    void *memory = seam_allocate(size);

    if (memory)
        memset(memory, 0, size);
    return memory;
}

static void *allocate_buckets(void *context, size_t size)
{
    (void)context;
    return seam_allocate(size);
}

static void free_buckets(void *context, void *memory)
{
    (void)context;
    seam_free(memory);
}

/* The allocator needs no context, so that field links the tables for core_tables_destroy. */
void core_table_init(struct table *table)
{
    table_init(table, (struct table_memory){allocate_buckets, free_buckets, last_table});
    last_table = table;
}

void core_tables_destroy(void)
{
    for (; last_table; last_table = last_table->memory.context)
        table_destroy(last_table);
}
