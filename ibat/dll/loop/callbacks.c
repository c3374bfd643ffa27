/* A few threads of the system's pool run the program's callbacks. Another joins them only while
 * they are all stuck, so that a slow callback holds up no other for long. */
#include "dll/loop/loop.h"

enum {
    FEW_THREADS = 4,
    STUCK_MS = 50
};

/* Under LOCK_RESOLVER. */
static struct list queue = {&queue, &queue};
static unsigned threads;
static bool has_moved; /* since looked_at, a callback has been taken from the queue */
static uint64_t looked_at;

static DWORD WINAPI drain(void *unused)
{
    (void)unused;
    runtime_lock(LOCK_RESOLVER);
    while (!list_is_empty(&queue)) {
        struct callback *callback = CONTAINER_OF(queue.next, struct callback, link);

        list_remove(&callback->link);
        has_moved = true;
        runtime_unlock(LOCK_RESOLVER);
        callback->run(callback);
        runtime_lock(LOCK_RESOLVER);
    }
    threads--;
    runtime_unlock(LOCK_RESOLVER);
    return 0;
}

static void add_thread(void)
{
    threads += QueueUserWorkItem(drain, NULL, WT_EXECUTELONGFUNCTION) != FALSE;
}

/* This also tries again where the system had no thread to give. */
static uint64_t look_for_stuck_threads(struct resolver *resolver, uint64_t now)
{
    (void)resolver;
    if (list_is_empty(&queue))
        return NEVER;
    if (now >= looked_at + STUCK_MS * MS) {
        if (!has_moved)
            add_thread();
        has_moved = false;
        looked_at = now;
    }
    return looked_at + STUCK_MS * MS;
}

void callback_queue(struct callback *callback)
{
    chore_of_callbacks = look_for_stuck_threads;
    has_moved |= list_is_empty(&queue);
    list_append(&queue, &callback->link);
    if (threads < FEW_THREADS)
        add_thread();
}

IBAT_TICKET ticket_issue(void)
{
    static IBAT_TICKET issued;

    return ++issued;
}
