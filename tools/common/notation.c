#include "common/notation.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    GROUPS = 8
};

static int digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    if ((c | 0x20) >= 'a' && (c | 0x20) <= 'f')
        return (c | 0x20) - 'a' + 10;
    return -1;
}

/* Returns the text after the digits, or NULL if there are none or their value is too great. */
static const char *read_digits(const char *text, int base, uint64_t most, uint64_t *number)
{
    const char *next = text;

    *number = 0;
    for (int digit; (digit = digit_value(*next)) >= 0 && digit < base; next++) {
        if ((uint64_t)digit > most || *number > (most - digit) / base)
            return NULL;
        *number = *number * base + digit;
    }
    return next == text ? NULL : next;
}

static bool has_hex_prefix(const char *text)
{
    return text[0] == '0' && (text[1] | 0x20) == 'x';
}

bool number_parse(const char *text, uint64_t most, uint64_t *number)
{
    uint64_t value;
    const char *end = has_hex_prefix(text) ? read_digits(text + 2, 16, most, &value)
                                           : read_digits(text, 10, most, &value);

    if (!end || *end)
        return false;
    *number = value;
    return true;
}

/* A leading zero is refused, since some programs read it as octal and others do not. */
static bool read_dotted(const char *text, uint8_t bytes[4])
{
    for (int i = 0; i < 4; i++) {
        uint64_t value;
        const char *end = read_digits(text, 10, UINT8_MAX, &value);

        if (!end || (text[0] == '0' && end != text + 1) || *end != (i < 3 ? '.' : '\0'))
            return false;
        bytes[i] = (uint8_t)value;
        text = end + 1;
    }
    return true;
}

/* Reads groups up to the end of the text or a "::", where it leaves *text. Returns how many bytes
 * they make, or -1. */
static int read_groups(const char **text, uint8_t bytes[16])
{
    int size = 0;

    while (**text && strncmp(*text, "::", 2) != 0) {
        const char *group = *text + (size ? 1 : 0);
        uint64_t value;

        if (size == 16 || (size && **text != ':'))
            return -1;
        if (size <= 12 && read_dotted(group, bytes + size)) {
            *text += strlen(*text);
            return size + 4;
        }
        *text = read_digits(group, 16, UINT16_MAX, &value);
        if (!*text || *text - group > 4)
            return -1;
        bytes[size++] = (uint8_t)(value >> 8);
        bytes[size++] = (uint8_t)value;
    }
    return size;
}

bool gid_parse(const char *text, IBAT_GID *gid)
{
    IBAT_GID parsed = {.raw = {0}};
    uint8_t tail[16];
    int head_size = read_groups(&text, parsed.raw);

    if (head_size < 0 || (!*text && head_size != 16))
        return false;
    if (*text) {
        int tail_size;

        text += 2;
        tail_size = read_groups(&text, tail);
        if (tail_size < 0 || *text || head_size + tail_size >= 16)
            return false;
        memcpy(parsed.raw + 16 - tail_size, tail, tail_size);
    }
    *gid = parsed;
    return true;
}

bool ip_parse(const char *text, IBAT_IP *ip)
{
    IBAT_GID bytes;

    if (read_dotted(text, bytes.raw))
        *ip = ip_from_v4(bytes.raw);
    else if (gid_parse(text, &bytes))
        *ip = ip_from_v6(bytes.raw);
    else
        return false;
    return true;
}

bool scoped_ip_parse(const char *text, IBAT_ADDRESS *address)
{
    struct notation bare = {{0}};
    size_t length = strcspn(text, "%");
    uint64_t scope = 0;
    IBAT_IP ip;

    if (length >= sizeof(bare.text))
        return false;
    memcpy(bare.text, text, length);
    if (!ip_parse(bare.text, &ip))
        return false;
    if (text[length] && (ip_is_v4(&ip) || !number_parse(text + length + 1, UINT32_MAX, &scope)))
        return false;
    *address = (IBAT_ADDRESS){.Ip = ip, .ScopeId = (uint32_t)scope};
    return true;
}

/* Exactly so many bytes in hexadecimal, with a colon between any two, after so many zeros that were
 * left out. */
static bool read_bytes(const char *text, size_t zeros, uint8_t *bytes, size_t size)
{
    size_t digits = zeros;

    memset(bytes, 0, size);
    for (; *text; text++) {
        if (*text == ':' && digits % 2 == 0 && text[1] != ':')
            continue;
        if (digit_value(*text) < 0 || digits == 2 * size)
            return false;
        bytes[digits / 2] = (uint8_t)(bytes[digits / 2] << 4 | digit_value(*text));
        digits++;
    }
    return digits == 2 * size;
}

bool guid_parse(const char *text, uint64_t *guid)
{
    uint8_t bytes[sizeof(*guid)];
    size_t length;
    bool is_short;

    text += has_hex_prefix(text) ? 2 : 0;
    length = strlen(text);
    /* No vendor's GUID has more than three leading zeros, so a MAC or a typing slip is refused. */
    is_short = length >= 13 && length < 16 && *text != '0' && !strchr(text, ':');
    if (!read_bytes(text, is_short ? 16 - length : 0, bytes, sizeof(bytes)))
        return false;
    memcpy(guid, bytes, sizeof(bytes));
    return true;
}

bool ipoib_address_parse(const char *text, IBAT_GID *gid)
{
    uint8_t bytes[4 + sizeof(*gid)];

    if (!read_bytes(text, 0, bytes, sizeof(bytes)))
        return false;
    memcpy(gid, bytes + 4, sizeof(*gid));
    return true;
}

bool prefix_parse(const char *text, IBAT_GID *gid)
{
    struct notation bare = {{0}};
    size_t length = strcspn(text, "/");
    IBAT_GID half = {.raw = {0}};

    if (length >= sizeof(bare.text) || (text[length] && strcmp(text + length, "/64") != 0))
        return false;
    memcpy(bare.text, text, length);
    if (gid_parse(bare.text, gid))
        return true;
    if (!read_bytes(bare.text + (has_hex_prefix(bare.text) ? 2 : 0), 0, half.raw, 8))
        return false;
    *gid = half;
    return true;
}

bool pkey_parse(const char *text, uint16_t *pkey, bool *is_ambiguous)
{
    uint64_t hex = 0, value = 0;
    const char *end;

    text = strchr(text, '=') ? strchr(text, '=') + 1 : text;
    end = read_digits(text, 16, UINT16_MAX, &hex);
    if (end && !*end)
        value = hex;
    if (!number_parse(text, UINT16_MAX, &value) && !value)
        return false;
    *pkey = (uint16_t)value;
    *is_ambiguous = end && !*end && hex != value;
    return true;
}

static __attribute__((format(__printf__, 2, 3))) void append(struct notation *out,
                                                             const char *format, ...)
{
    size_t used = strlen(out->text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(out->text + used, sizeof(out->text) - used, format, arguments);
    va_end(arguments);
}

static void append_dotted(struct notation *out, const uint8_t *bytes)
{
    append(out, "%d.%d.%d.%d", bytes[0], bytes[1], bytes[2], bytes[3]);
}

static unsigned group_at(const uint8_t *bytes, int index)
{
    return bytes[2 * index] << 8 | bytes[2 * index + 1];
}

/* The first of the longest runs of two or more zero groups (RFC 5952), or GROUPS. */
static int longest_gap(const uint8_t *bytes, int *length)
{
    int start = GROUPS;

    *length = 1;
    for (int i = 0, run = 0; i < GROUPS; i++) {
        run = group_at(bytes, i) ? 0 : run + 1;
        if (run > *length) {
            *length = run;
            start = i + 1 - run;
        }
    }
    return start;
}

struct notation gid_text(const void *gid)
{
    struct notation out = {{0}};
    IBAT_IP ip = ip_from_v6(gid);
    int length;
    int gap = longest_gap(ip.Bytes, &length);

    if (ip_is_v4(&ip) || (gap == 0 && length == 6)) {
        append(&out, ip_is_v4(&ip) ? "::ffff:" : "::");
        append_dotted(&out, ip.Bytes + IP_V4_OFFSET);
        return out;
    }
    for (int i = 0; i < GROUPS; i++) {
        if (i == gap)
            append(&out, "::");
        else if (i < gap || i >= gap + length)
            append(&out, i && i != gap + length ? ":%x" : "%x", group_at(ip.Bytes, i));
    }
    return out;
}

struct notation ip_text(const IBAT_IP *ip)
{
    struct notation out = {{0}};

    if (!ip_is_v4(ip))
        return gid_text(ip);
    append_dotted(&out, ip->Bytes + IP_V4_OFFSET);
    return out;
}

struct notation gid_full_text(const void *gid)
{
    struct notation out = {{0}};

    for (int i = 0; i < GROUPS; i++)
        append(&out, i ? ":%04x" : "%04x", group_at(gid, i));
    return out;
}

struct notation guid_text(uint64_t guid)
{
    struct notation out = {{0}};

    for (size_t i = 0; i < sizeof(guid); i++)
        append(&out, "%02x", ((const uint8_t *)&guid)[i]);
    return out;
}

struct notation mac_text(const uint8_t *mac)
{
    struct notation out = {{0}};

    for (int i = 0; i < IBAT_MAC_LEN; i++)
        append(&out, i ? ":%02x" : "%02x", mac[i]);
    return out;
}
