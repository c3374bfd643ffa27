/* Path queries that wait for room in flight. The queues of a port take turns, so that no process
 * can starve another. */
#include "core/peers.h"

/* One process's small or large requests on one port. It exists only while it has members. */
struct sa_queue {
    struct table_node node;
    struct list turn; /* among its port's queues */
    struct list places;
    const struct port *port;
    uintptr_t process;
    uint32_t count;
    bool is_bulk;
};

static GUARDED struct table queues;

void sa_queue_start(void)
{
    core_table_init(&queues);
}

static uint32_t hash_of(struct requester requester, const struct port *port)
{
    return (uint32_t)hash_mix(hash_mix(core.seed, requester.client->process), (uintptr_t)port);
}

static LOCKED struct sa_queue *find(struct requester requester, const struct port *port)
{
    uint32_t hash = hash_of(requester, port);

    TABLE_FOR_EACH (struct sa_queue, queue, node, &queues, hash) {
        if (queue->port == port && queue->process == requester.client->process &&
            queue->is_bulk == requester.is_bulk)
            return queue;
    }
    return NULL;
}

bool sa_queue_is_full(struct requester requester, const struct port *port)
{
    const struct sa_queue *queue = find(requester, port);

    return queue && queue->count >= IBAT_MAX_BATCH;
}

static LOCKED struct sa_queue *create(struct requester requester, struct port *port)
{
    struct sa_queue *queue = core_allocate(sizeof(*queue));

    if (!queue)
        return NULL;
    queue->port = port;
    queue->process = requester.client->process;
    queue->is_bulk = requester.is_bulk;
    list_init(&queue->places);
    list_append(&port->sa_queues, &queue->turn);
    table_insert(&queues, &queue->node, hash_of(requester, port));
    return queue;
}

bool sa_queue_join(struct requester requester, struct port *port, struct sa_place *place)
{
    struct sa_queue *queue = find(requester, port);

    if (place->queue && 2 * ((queue ? queue->count : 0) + 1) > place->queue->count)
        return true;
    if (!queue)
        queue = create(requester, port);
    if (!queue)
        return false;
    sa_queue_leave(place);
    place->queue = queue;
    list_append(&queue->places, &place->link);
    queue->count++;
    return true;
}

void sa_queue_leave(struct sa_place *place)
{
    struct sa_queue *queue = place->queue;

    if (!queue)
        return;
    place->queue = NULL;
    list_remove(&place->link);
    if (--queue->count)
        return;
    list_remove(&queue->turn);
    table_remove(&queues, &queue->node);
    seam_free(queue);
}

struct sa_place *sa_queue_take(struct port *port)
{
    struct sa_queue *queue = CONTAINER_OF(port->sa_queues.next, struct sa_queue, turn);
    struct sa_place *place = CONTAINER_OF(queue->places.next, struct sa_place, link);

    list_move_to_end(&port->sa_queues, &queue->turn);
    sa_queue_leave(place);
    return place;
}
