/* The files that ibatctl reads, and the notation of GIDs beside the C library's. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "files/formats.h"
#include "input.h"

enum {
    MOST = 64
};

struct names {
    size_t count;
    char text[MOST][WORD_SIZE];
};

static void keep(void *context, const struct entry *entry)
{
    struct names *names = context;

    REQUIRE(names->count < MOST && entry->line);
    REQUIRE(!entry->host || (!host_mistake(entry->host) && !host_mistake(entry->rdma_host)));
    snprintf(names->text[names->count++], WORD_SIZE, "%s", entry->host ? entry->host : "");
}

static bool read_file(format_reader *format, const void *data, size_t size, struct names *names)
{
    char *text = malloc(size + 1);
    struct reader reader;
    bool is_read;

    names->count = 0;
    is_read =
        reader_start(&reader, memcpy(text, data, size), size, MOST) && format(&reader, keep, names);
    REQUIRE(is_read ? !reader.error[0] && !*reader.next : reader.error[0]);
    free(text);
    return is_read;
}

static bool has_all(const struct names *names, const struct names *wanted)
{
    for (size_t i = 0; i < wanted->count; i++) {
        size_t at = 0;

        while (at < names->count && strcmp(names->text[at], wanted->text[i]) != 0)
            at++;
        if (at == names->count)
            return false;
    }
    return true;
}

/* What is folded reads as the same hosts. */
static void fold_and_read(const struct names *names)
{
    static struct names again;
    const char *list[MOST];
    char *folded;

    for (size_t i = 0; i < names->count; i++)
        list[i] = names->text[i];
    folded = fold_hosts(list, names->count);
    REQUIRE(read_file(host_lines_read, folded, strlen(folded), &again));
    REQUIRE(has_all(&again, names) && has_all(names, &again));
    free(folded);
}

static void compare_notation(struct input input)
{
    char word[64] = {0}, expected[INET6_ADDRSTRLEN];
    IBAT_GID ours, theirs;
    bool valid;

    take_bytes(&input, word, sizeof(word) - 1);
    valid = gid_parse(word, &ours);
    REQUIRE(valid == (inet_pton(AF_INET6, word, &theirs) == 1));
    REQUIRE(!valid || gid_equal(&ours, &theirs));
    REQUIRE(!strcmp(gid_text(word).text, inet_ntop(AF_INET6, word, expected, sizeof(expected))));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct names names;

    read_file(hosts_file_read, data, size, &names);
    read_file(listing_read, data, size, &names);
    if (read_file(host_list_read, data, size, &names))
        fold_and_read(&names);
    compare_notation((struct input){data, size});
    return 0;
}
