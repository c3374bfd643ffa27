/* How often a neighbour that has not answered is solicited again, in the driver and in the DLL. */
#ifndef BASE_RETRY_H
#define BASE_RETRY_H

#include <stdint.h>

/* How long to wait after a solicitation that `tries` others came before: 250 ms after each of the
 * first four, 500 ms after the next four, and so on up to a second. */
static inline uint32_t retry_gap_ms(uint32_t tries)
{
    return tries < 12 ? 250 * (1 + tries / 4) : 1000;
}

#endif
