#include "world.h"

#include <stdarg.h>
#include <stdio.h>

struct world world;

struct event {
    uint64_t at, serial;
    event_handler *handler;
    void *subject;
    int number;
};

struct block {
    _Alignas(16) struct list link;
    size_t size;
};

/* The linker sends the program's own calls to the __wrap_ functions. */
void *__real_malloc(size_t size);
void *__real_realloc(void *memory, size_t size);
void __real_free(void *memory);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);
void __wrap_free(void *memory);

static struct event *events;
static size_t event_count, event_room;
static uint64_t serial;
static struct list resolver_blocks = {&resolver_blocks, &resolver_blocks};
static struct list model_blocks = {&model_blocks, &model_blocks};

static bool is_before(const struct event *a, const struct event *b)
{
    return a->at != b->at ? a->at < b->at : a->serial < b->serial;
}

void after(uint64_t delay, event_handler *handler, void *subject, int number)
{
    struct event event = {world.now + delay, serial++, handler, subject, number};
    size_t at = event_count++;

    if (event_count > event_room) {
        event_room = 2 * event_count;
        events = __real_realloc(events, event_room * sizeof(*events));
        if (!events)
            abort();
    }
    for (; at && is_before(&event, &events[(at - 1) / 2]); at = (at - 1) / 2)
        events[at] = events[(at - 1) / 2];
    events[at] = event;
}

static struct event take_event(void)
{
    struct event first = events[0], last = events[--event_count];
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < event_count; at = child) {
        child += child + 1 < event_count && is_before(&events[child + 1], &events[child]);
        if (!is_before(&events[child], &last))
            break;
        events[at] = events[child];
    }
    events[at] = last;
    return first;
}

/* Each event takes a moment, so that the order of any two shows in their times. */
void run_for(uint64_t duration)
{
    uint64_t until = world.now + duration;

    while (event_count && events[0].at <= until) {
        struct event event = take_event();

        world.now = later(world.now + 1, event.at);
        event.handler(event.subject, event.number);
    }
    world.now = later(world.now + 1, until);
    calls_check_deadlines();
}

uint64_t random_below(uint64_t limit)
{
    return hash_mix(world.seed, ++world.random) % limit;
}

bool chance(unsigned thousandths)
{
    return thousandths && random_below(1000) < thousandths;
}

static __attribute__((format(printf, 1, 0))) void print(const char *format, va_list arguments)
{
    printf("%12.6f  ", (double)world.now / SECOND);
    vprintf(format, arguments);
    putchar('\n');
}

void note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (world.is_verbose)
        print(format, arguments);
    va_end(arguments);
}

void violation(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
    printf("A promise was broken. Replay it with: simulate --show %llu\n",
           (unsigned long long)world.seed);
    exit(1);
}

/* ---- Memory ---- */

static void *allocate(struct list *blocks, size_t size)
{
    struct block *block = __real_malloc(sizeof(*block) + size);

    if (!block)
        abort();
    block->size = size;
    list_append(blocks, &block->link);
    return block + 1;
}

void *model_allocate(size_t size)
{
    return memset(allocate(&model_blocks, size), 0, size);
}

void *__wrap_malloc(size_t size)
{
    return chance(world.weather.no_memory) ? NULL : allocate(&resolver_blocks, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    void *memory = __wrap_malloc(count * size);

    return memory ? memset(memory, 0, count * size) : NULL;
}

void *__wrap_realloc(void *memory, size_t size)
{
    void *larger = __wrap_malloc(size);

    if (larger && memory) {
        memcpy(larger, memory, sooner(size, ((struct block *)memory - 1)->size));
        __wrap_free(memory);
    }
    return larger;
}

void __wrap_free(void *memory)
{
    if (memory) {
        list_remove(&((struct block *)memory - 1)->link);
        __real_free((struct block *)memory - 1);
    }
}

/* A hash table keeps its buckets. */
size_t blocks_held(void)
{
    size_t count = 0;

    LIST_FOR_EACH_OF (struct block, block, link, &resolver_blocks)
        count += block->size != TABLE_SEGMENT * sizeof(void *);
    return count;
}

void clock_reset(void)
{
    list_splice(&model_blocks, &resolver_blocks);
    LIST_FOR_EACH_OF (struct block, block, link, &model_blocks)
        __wrap_free(block + 1);
    event_count = serial = 0;
}
