/* Each request that the driver serves, with its input's length and the least room for its reply. */
#ifndef TESTS_SHAPES_H
#define TESTS_SHAPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static const struct shape {
    uint32_t code, version;
    size_t input, room;
    bool is_order;
} shapes[] = {{0x222004, 5, 4, 32, false},
              {0x222008, 5, 16, 28, false},
              {0x222008, 6, 16, 36, false},
              {0x22200c, 5, 24, 16, false},
              {0x222010, 5, 24, 24, false},
              {0x222010, 6, 32, 24, false},
              {0x222014, 5, 24, 64, false},
              {0x222018, 6, 60, 64, false},
              {0x222080, 2, 4, 64, false},
              {0x222084, 2, 4, 8, false},
              {0x22208a, 2, 16, 48, false},
              {0x22208c, 2, 4, 56, false},
              {0x222090, 2, 16, 16, false},
              {0x222094, 2, 16, 16, false},
              {0x222098, 2, 16, 16 + 64 * 64, false},
              {0x22209c, 2, 16, 16 + 64 * 80, false},
              {0x2220a4, 2, 192, 192, false},
              {0x2220a8, 2, 16, 16, false},
              {0x222110, 2, 4, 0, true},
              {0x222118, 2, 4, 0, true},
              {0x222120, 2, 4, 0, true}};

#endif
