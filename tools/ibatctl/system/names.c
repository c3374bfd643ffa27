#include "system/names.h"

#include <stdlib.h>

/* Windows takes seconds over an unknown name, so many are looked up at once. */
enum {
    MOST_THREADS = 32
};

struct work {
    const struct hosts *hosts;
    volatile LONG taken;
};

static bool take_address(struct host *host)
{
    SOCKADDR_INET address;

    if (sockaddr_parse(host->rdma_name, &address))
        APPEND(host->addresses, host->count) = address;
    return host->count;
}

static void look_up(struct host *host)
{
    /* One socket type, or each address would come once for every type. */
    const ADDRINFOW hints = {.ai_socktype = SOCK_STREAM};
    wchar_t *wide = wide_from_utf8(host->rdma_name);
    ADDRINFOW *found = NULL;

    if (GetAddrInfoW(wide, NULL, &hints, &found) == 0) {
        for (const ADDRINFOW *a = found; a; a = a->ai_next) {
            SOCKADDR_INET address = {0};

            memcpy(&address, a->ai_addr, min(a->ai_addrlen, sizeof(address)));
            if (a->ai_family == AF_INET || a->ai_family == AF_INET6)
                APPEND(host->addresses, host->count) = address;
        }
        FreeAddrInfoW(found);
    }
    free(wide);
}

static DWORD WINAPI look_up_some(void *argument)
{
    struct work *work = argument;

    for (size_t next; (next = InterlockedIncrement(&work->taken) - 1) < work->hosts->count;) {
        if (!work->hosts->list[next].count)
            look_up(&work->hosts->list[next]);
    }
    return 0;
}

static void look_up_all(const struct hosts *hosts)
{
    struct work work = {hosts, 0};
    HANDLE threads[MOST_THREADS];
    DWORD count = 0;
    WSADATA winsock;
    int error;

    FOR_EACH (host, hosts->list, hosts->count)
        count += !take_address(host) && count < MOST_THREADS;
    if (!count)
        return;
    error = WSAStartup(MAKEWORD(2, 2), &winsock);
    if (error)
        fail_system(error, "start Winsock");
    for (DWORD i = 0; i < count; i++) {
        threads[i] = CreateThread(NULL, 0, look_up_some, &work, 0, NULL);
        if (!threads[i])
            fail_system(GetLastError(), "start a thread");
    }
    do
        console_progress("Looking up names", min((size_t)work.taken, hosts->count), hosts->count);
    while (WaitForMultipleObjects(count, threads, TRUE, CONSOLE_PROGRESS_MS) == WAIT_TIMEOUT);
    console_progress(NULL, 0, 0);
    while (count)
        CloseHandle(threads[--count]);
}

struct host names_require(const char *name)
{
    struct host host = {.name = text_of("%s", name)};
    const char *cause = host_mistake(name);

    if (cause)
        fail_usage("\"%s\" %s", name, cause);
    host.rdma_name = host.name;
    look_up_all(&(struct hosts){1, &host});
    if (!host.count)
        refuse("unknown_host", "no address was found for the name \"%s\"", name);
    return host;
}

static void add_host(void *context, const struct entry *entry)
{
    struct hosts *hosts = context;
    struct host host = {.name = text_of("%s", entry->host), .gid = entry->gid, .line = entry->line};

    host.rdma_name = entry->rdma_host == entry->host ? host.name : text_of("%s", entry->rdma_host);
    APPEND(hosts->list, hosts->count) = host;
}

struct hosts names_read_hosts_file(const char *path, struct reader *reader)
{
    struct hosts hosts = {0};

    hosts_file_read(reader, add_host, &hosts);
    file_require_no_mistake(path, reader);
    look_up_all(&hosts);
    return hosts;
}

static int compare_names(const struct host *a, const struct host *b)
{
    int order = _stricmp(a->name, b->name);

    return order ? order : _stricmp(a->rdma_name, b->rdma_name);
}

static int compare_places(const void *left, const void *right)
{
    const struct host *a = *(struct host *const *)left, *b = *(struct host *const *)right;
    int order = compare_names(a, b);

    return order ? order : (a > b) - (a < b);
}

/* Keeps the first of each host, in the list's order. */
static struct hosts look_up_once_each(struct hosts hosts)
{
    struct host **sorted = reallocate(NULL, hosts.count, sizeof(struct host *));
    size_t kept = 0;

    for (size_t i = 0; i < hosts.count; i++)
        sorted[i] = &hosts.list[i];
    qsort(sorted, hosts.count, sizeof(struct host *), compare_places);
    for (size_t i = hosts.count; i-- > 1;) {
        if (compare_names(sorted[i], sorted[i - 1]) == 0)
            sorted[i]->name = NULL;
    }
    free(sorted);
    FOR_EACH (host, hosts.list, hosts.count) {
        if (host->name)
            hosts.list[kept++] = *host;
    }
    hosts.count = kept;
    look_up_all(&hosts);
    return hosts;
}

struct hosts names_read_list(const char *path)
{
    struct reader reader = file_read_text(path, IBAT_MAX_PEERS);
    struct hosts hosts = {0};

    host_list_read(&reader, add_host, &hosts);
    file_require_no_mistake(path, &reader);
    if (!hosts.count)
        refuse("bad_file", "%s names no host", path);
    return look_up_once_each(hosts);
}

struct hosts names_read_words(char *const *words, int count)
{
    struct hosts hosts = {0};

    for (int i = 0; i < count; i++) {
        struct reader reader;

        if (!reader_start(&reader, words[i], strlen(words[i]), IBAT_MAX_PEERS) ||
            !reader_count(&reader, hosts.count) || !host_lines_read(&reader, add_host, &hosts))
            fail_usage("%s", reader.error);
    }
    if (!hosts.count)
        fail_usage("no host was given");
    return look_up_once_each(hosts);
}
