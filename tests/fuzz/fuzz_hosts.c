/* Hosts files and host lists, and the notation of GIDs beside the C library's. */
#include <arpa/inet.h>

#include "hosts.h"
#include "input.h"

static void read_file(const char *text, size_t size, bool with_gids)
{
    struct hosts_reader reader = {.next = text, .end = text + size, .with_gids = with_gids};
    struct hosts_entry entry;
    size_t entries = 0;

    while (hosts_next(&reader, &entry)) {
        REQUIRE(++entries <= reader.line && reader.line <= size);
        REQUIRE(!hosts_check_host(entry.host));
    }
    REQUIRE(memchr(reader.error, 0, sizeof(reader.error)));
    REQUIRE(reader.error[0] ? reader.line : reader.next == reader.end);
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
    read_file((const char *)data, size, true);
    read_file((const char *)data, size, false);
    compare_notation((struct input){data, size});
    return 0;
}
