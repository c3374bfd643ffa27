/* A fuzzer's input, read as a series of choices. Past its end, every choice is zero. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include <stdlib.h>
#include <string.h>

#include "kernel.h"

struct input {
    const uint8_t *next;
    size_t left;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void take_bytes(struct input *input, void *bytes, size_t size)
{
    size_t present = size < input->left ? size : input->left;

    memset(bytes, 0, size);
    memcpy(bytes, input->next, present);
    input->next += present;
    input->left -= present;
}

static inline uint32_t take_below(struct input *input, uint32_t limit)
{
    uint16_t value = 0;

    take_bytes(input, &value, limit > 256 ? 2 : 1);
    return value % limit;
}

/* In a block of its own, so that a read past the end is caught. The caller frees it. */
static inline uint8_t *take_block(struct input *input, size_t size)
{
    uint8_t *block = malloc(size); /* NOLINT(clang-analyzer-*): an empty block is a case too */

    REQUIRE(block);
    take_bytes(input, block, size);
    return block;
}

#endif
