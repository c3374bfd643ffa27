#include "driver/descriptor.h"

#include <stddef.h>
#include <stdint.h>

enum {
    SELF_RELATIVE_WITH_PROTECTED_DACL = 0x9004,
    ALL_ACCESS = 0x1f01ff,     /* FILE_ALL_ACCESS */
    READ_AND_WRITE = 0x12019f, /* FILE_GENERIC_READ | FILE_GENERIC_WRITE */
};

/* Has room for two sub-authorities. An ACE may be longer than its SID needs. */
struct sid {
    uint8_t revision, count, authority[6];
    uint32_t sub_authorities[2];
};

struct allow {
    uint8_t type, flags;
    uint16_t size;
    uint32_t mask;
    struct sid sid;
};

struct dacl {
    uint8_t revision, reserved;
    uint16_t size, count, padding;
    struct allow entries[3];
};

struct descriptor {
    uint8_t revision, reserved;
    uint16_t control;
    uint32_t owner_offset, group_offset, sacl_offset, dacl_offset;
    struct sid owner;
    struct dacl dacl;
};

/* clang-format off */
#define EVERYONE       {1, 1, {0, 0, 0, 0, 0, 1}, {0}}       /* S-1-1-0 */
#define SYSTEM         {1, 1, {0, 0, 0, 0, 0, 5}, {18}}      /* S-1-5-18 */
#define ADMINISTRATORS {1, 2, {0, 0, 0, 0, 0, 5}, {32, 544}} /* S-1-5-32-544 */

#define ALLOW(mask, sid) {0, 0, sizeof(struct allow), mask, sid}

#define DESCRIPTOR(count, ...) \
    {1, 0, SELF_RELATIVE_WITH_PROTECTED_DACL, \
     offsetof(struct descriptor, owner), offsetof(struct descriptor, owner), \
     0, offsetof(struct descriptor, dacl), \
     ADMINISTRATORS, {2, 0, sizeof(struct dacl), count, 0, {__VA_ARGS__}}}
/* clang-format on */

static const struct descriptor control =
    DESCRIPTOR(2, ALLOW(ALL_ACCESS, SYSTEM), ALLOW(ALL_ACCESS, ADMINISTRATORS));

static const struct descriptor public =
    DESCRIPTOR(3, ALLOW(ALL_ACCESS, SYSTEM), ALLOW(ALL_ACCESS, ADMINISTRATORS),
               ALLOW(READ_AND_WRITE, EVERYONE));

const void *const descriptor_control = &control;
const void *const descriptor_public = &public;
