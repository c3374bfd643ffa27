/* All that ibat.dll asks of Windows, with one file for each facility.
 *
 * Throughout the DLL a failure is an IBAT_REASON, and becomes an HRESULT only on the way out. */
#ifndef WINDOWS_SYSTEM_H
#define WINDOWS_SYSTEM_H

#include <stdlib.h>

#include <iba/ibat.h>

#include "base/answer.h"
#include "base/list.h"
#include "base/neighbours.h"

static inline IBAT_REASON reason_of_error(DWORD error)
{
    if (error == NO_ERROR)
        return IBAT_REASON_NONE;
    if (error == ERROR_ACCESS_DENIED)
        return IBAT_REASON_ACCESS_DENIED;
    return error == ERROR_NOT_ENOUGH_MEMORY || error == ERROR_OUTOFMEMORY ||
                   error == ERROR_NO_SYSTEM_RESOURCES
               ? IBAT_REASON_NO_MEMORY
               : IBAT_REASON_SYSTEM;
}

static inline bool error_is_not_found(DWORD error)
{
    return error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND;
}

enum {
    SYSTEM_PATH_SIZE = 2 * MAX_PATH
};

/* The system directory, followed by a name that starts with a backslash. */
static inline bool system_path(const WCHAR *name, WCHAR path[SYSTEM_PATH_SIZE])
{
    UINT length = GetSystemDirectoryW(path, MAX_PATH);

    return length && length < MAX_PATH && wcscpy(path + length, name);
}

/* ---- runtime.c: set-up, locks, threads, the clock and memory ---- */

/* Taken in this order, and never again by the thread that holds it. */
enum lock {
    LOCK_NOTIFICATION, /* held while a subscriber is being called */
    LOCK_RESOLVER,     /* guards all the rest */
    LOCK_COUNT
};

enum event {
    EVENT_LOOP, /* these two wake the threads of the same names */
    EVENT_POOL,
    EVENT_DOORBELL, /* manual reset: ibat.sys has changes to report */
    EVENT_ANSWERS,  /* manual reset: a peer or the SA has answered it */
    EVENT_REGISTRY, /* manual reset: an adapter's key has changed */
    EVENT_COUNT
};

/* Comes before every other call in this header, since DllMain must do nothing. Pins the DLL. After
 * a failure, the next call tries again. */
IBAT_REASON runtime_start(void);

void runtime_lock(enum lock lock);
void runtime_unlock(enum lock lock);
HANDLE runtime_event(enum event event);

/* The thread has a small stack, which is not for the program's own code. */
bool runtime_spawn(LPTHREAD_START_ROUTINE routine);

/* Keeps the module that holds a callback loaded until FreeLibrary. NULL if it is in none. */
HMODULE runtime_hold_module(void (*callback)(void));

/* Microseconds, for deadlines. The cache's ages are in GetTickCount's cheaper milliseconds. */
uint64_t runtime_now(void);

/* Makes room for count rows in the array that *rows points to, or leaves it as it was. */
IBAT_REASON runtime_resize(void *rows, size_t count, size_t row_size);
#define RESIZE(rows, count) runtime_resize(&(rows), count, sizeof(*(rows)))

/* ---- ip_tables.c: addresses and routes ---- */

/* Into zeroed tables. The caller frees both arrays, even after a failure. */
IBAT_REASON ip_tables_read(struct ip_tables *tables);
IBAT_REASON ip_tables_read_hop_limits(struct ip_tables *tables);

/* The name that the user knows an interface by. Returns false if it cannot be had. */
bool ip_interface_alias(uint64_t luid, WCHAR *alias, size_t room);

/* ---- notifications.c: what Windows reports by itself. One thread at a time. ---- */

/* From now on has Windows call on_change, on any thread, for routes, addresses and interfaces, and
 * watch the adapters' keys. Returns true if it has shown that it does all of that. */
bool notifications_start(void (*on_change)(void));
/* Since notifications_start was last called. */
bool notifications_saw_key_change(void);

/* ---- best_route.c ---- */

/* The interface that the IP stack would send by at this moment, or 0 if it has no route. Returns
 * false if the stack does not say. */
bool ip_best_interface(const IBAT_IP *destination, uint32_t *index);

/* The same for the route: of one interface or, with an index of 0, of all. */
bool ip_best_route(const IBAT_IP *destination, uint32_t index, struct ip_route *route);

/* ---- adapters.c ---- */

/* Adds the adapters to the tables, once. Listing them is slow, so unless the caller insists it is
 * left out where no registry key speaks of NetworkDirect. */
IBAT_REASON adapters_read(struct ip_tables *tables, bool even_without_rdma);

/* ---- saved_file.c ---- */

/* One thread at a time. Leaves *saved alone on failure, and if nothing is saved. */
IBAT_REASON saved_file_read(const struct saved **saved);
void saved_file_release(const struct saved *saved); /* or NULL */

/* ---- neighbours.c: the neighbour table ---- */

/* Neither of these sends a packet or flushes an entry. The first fills a zeroed table, and leaves
 * it so on failure. The second needs neighbours_can_read_one, and is reported to block at times. */
IBAT_REASON neighbours_read(struct neighbour_table *table, bool is_v4);
IBAT_REASON neighbours_read_one(const struct neighbour *neighbour, struct neighbour_entry *entry);
bool neighbours_can_read_one(void);

/* The blocking call with which this system resolves a neighbour, or IBAT_VIA_NOBODY. */
IBAT_VIA neighbours_blocking_call(void);

/* Makes that call, which cannot be cancelled. Without flush, it is left out if the table has a
 * usable entry by now. Returns false if it failed without asking the neighbour. */
bool neighbours_resolve(const struct neighbour *neighbour, bool flush,
                        struct neighbour_entry *entry);

/* ---- socket.c: making the IP stack ask for a neighbour, by sending to its discard port ---- */

/* A socket serves for as long as the source stays the same. */
struct sender {
    bool has_winsock;
    SOCKET socket;
    struct neighbour last;
};

void sender_open(struct sender *sender);
bool sender_send(struct sender *sender, const struct neighbour *neighbour);
void sender_close(struct sender *sender);

#endif
