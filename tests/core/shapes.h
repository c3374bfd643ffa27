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
              {0x222080, 1, 4, 64, false},
              {0x222084, 1, 4, 8, false},
              {0x22208a, 1, 16, 48, false},
              {0x22208c, 1, 4, 56, false},
              {0x222090, 1, 16, 16, false},
              {0x222094, 1, 16, 16, false},
              {0x222098, 1, 16, 16 + 64 * 64, false},
              {0x22209c, 1, 16, 16 + 64 * 80, false},
              {0x2220a0, 1, 16, 16 + 64 * 32, false},
              {0x2220a4, 1, 192, 192, false},
              {0x2220a8, 1, 16, 16, false},
              {0x222100, 1, 16, 0, true},
              {0x222104, 1, 16, 0, true},
              {0x222108, 1, 168, 0, true},
              {0x22210c, 1, 16, 0, true},
              {0x222110, 1, 4, 0, true},
              {0x222114, 1, 40, 0, true},
              {0x222118, 1, 4, 0, true},
              {0x22211c, 1, 16, 0, true},
              {0x222120, 1, 4, 0, true}};

#endif
