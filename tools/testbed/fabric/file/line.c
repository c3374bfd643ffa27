#include "file/line.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t\v\f\x1a" /* the last ends files from old DOS tools */

enum type {
    NUMBER,
    PKEY,
    SLOT,
    SWITCH,
    GUID,
    MAC,
    GID_PREFIX,
    LINK,
    DRIVER,
    TECHNOLOGY,
    WIN32_ERROR,
    NAME,
    PKEY_LIST,
    ADDRESS_LIST
};

enum {
    LOCAL = 1 << KIND_LOCAL,
    PEER = 1 << KIND_PEER,
    SM = 1 << KIND_SM,
    IB = 1 << LINK_IB,
    ROCE = 1 << LINK_ROCE,
    NONE = 1 << LINK_NONE,
    ANY = IB | ROCE | NONE
};

static const struct rule {
    const char *name;
    enum type type;
    unsigned kinds, links;
    uint64_t fallback, least, most;
} rules[KEYS] = {
    [KEY_GUID] = {"guid", GUID, LOCAL | PEER, ANY, 0, 0, 0},
    [KEY_CA] = {"ca", GUID, LOCAL | PEER, IB | ROCE, 0, 0, 0},
    [KEY_PORT] = {"port", NUMBER, LOCAL | PEER, IB | ROCE, 1, 1, 254},
    [KEY_PREFIX] = {"prefix", GID_PREFIX, LOCAL | PEER, IB, 0xfe80000000000000, 0, 0},
    [KEY_PKEY] = {"pkey", PKEY, LOCAL | PEER, IB, 0xffff, 0, 0},
    [KEY_PKEYS] = {"pkeys", PKEY_LIST, LOCAL, IB, 0, 0, MAX_PKEYS},
    [KEY_LID] = {"lid", NUMBER, LOCAL | PEER, IB, 0, 1, MAX_LID},
    [KEY_IP] = {"ip", ADDRESS_LIST, LOCAL | PEER, ANY, 0, 0, MAX_ADDRESSES},
    [KEY_LINK] = {"link", LINK, LOCAL | PEER, ANY, LINK_IB, 0, 0},
    [KEY_MAC] = {"mac", MAC, LOCAL | PEER, ROCE | NONE, 0, 0, 0},
    [KEY_VLAN] = {"vlan", NUMBER, LOCAL | PEER, ROCE, UNTAGGED, 0, 4094},
    [KEY_MTU] = {"mtu", NUMBER, LOCAL | PEER, ROCE | NONE, 1500, 68, 65535},
    [KEY_METRIC] = {"metric", NUMBER, LOCAL, ANY, 0, 0, 9999},
    [KEY_SL] = {"sl", NUMBER, LOCAL, IB | ROCE, 0, 0, 15},
    [KEY_SOLICIT] = {"solicit", SWITCH, LOCAL, IB, true, 0, 0},
    [KEY_SLOT] = {"slot", SLOT, LOCAL, ROCE, 0, 0, MAX_SLOTS - 2},
    [KEY_DEFAULTS] = {"defaults", SWITCH, LOCAL, ROCE, true, 0, 0},
    [KEY_TCLASS] = {"tclass", NUMBER, LOCAL, ROCE, 0, 0, 255},
    [KEY_TRACKS] = {"tracks", SWITCH, LOCAL, ROCE, false, 0, 0},
    [KEY_STANDBY] = {"standby", GUID, LOCAL, ROCE, 0, 0, 0},
    [KEY_WIRE] = {"wire", NAME, LOCAL, ROCE | NONE, 0, 0, 0},
    [KEY_DRIVER] = {"driver", DRIVER, LOCAL, ANY, DRIVER_UNSAID, 0, 0},
    [KEY_TECHNOLOGY] = {"technology", TECHNOLOGY, LOCAL, IB | ROCE, TECHNOLOGY_V2, 0, 0},
    [KEY_ERROR] = {"error", WIN32_ERROR, LOCAL, IB | ROCE, 0, 0, 0},
    [KEY_DELAY] = {"delay", NUMBER, PEER | SM, ANY, 0, 0, 3600000},
    [KEY_LOSS] = {"loss", NUMBER, PEER, ANY, 0, 0, 100},
    [KEY_PATH_MTU] = {"path_mtu", NUMBER, PEER, ROCE | NONE, 65535, 68, 65535},
    [KEY_COPIES] = {"copies", NUMBER, PEER, ANY, 1, 1, 16},
    [KEY_COUNT] = {"count", NUMBER, PEER, ANY, 1, 1, MAX_PEERS},
    [KEY_ANNOUNCE] = {"announce", SWITCH, PEER, ANY, true, 0, 0},
    [KEY_DROP] = {"drop", NUMBER, SM, ANY, 0, 0, UINT32_MAX},
    [KEY_BUSY] = {"busy", NUMBER, SM, ANY, 0, 0, UINT32_MAX},
};

static const char *const expected[] = {
    [PKEY] = "a P_Key up to 0xffff, other than 0 and 0x8000",
    [SLOT] = "none, or a number from 0 to 254",
    [SWITCH] = "yes or no",
    [GUID] = "16 hexadecimal digits, not all zero",
    [MAC] = "a unicast MAC, such as 02:00:00:00:00:01",
    [GID_PREFIX] = "a 64-bit unicast prefix, such as fec0:0:0:b::",
    [LINK] = "ib, roce or none",
    [DRIVER] = "hooks, winofed2, winofed3 or none",
    [TECHNOLOGY] = "v2, v1, iwarp, default, absent or off",
    [WIN32_ERROR] = "0, 5, 67, 87, 121, 1231, 1232 or 1450",
    [NAME] = "up to 15 letters, digits, dots, dashes and underscores",
    [PKEY_LIST] = "a number up to 0xffff",
};

static const char *const kinds[] = {"", "local", "peer", "route", "sm", NULL};
static const char *const links[] = {"ib", "roce", "none", NULL};
static const char *const drivers[] = {"hooks", "winofed2", "winofed3", "none", NULL};
static const char *const technologies[] = {"v2", "v1", "iwarp", "default", "absent", "off", NULL};
static const char *const errors[] = {"0", "5", "67", "87", "121", "1231", "1232", "1450", NULL};
static const char *const switches[] = {"no", "yes", NULL};

bool mistake_set(struct mistake *mistake, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(mistake->cause, sizeof(mistake->cause), format, arguments);
    va_end(arguments);
    return false;
}

const char *key_name(enum key key)
{
    return rules[key].name;
}

static bool parse_choice(const char *text, const char *const *choices, uint64_t *index)
{
    for (*index = 0; choices[*index]; ++*index)
        if (!strcasecmp(text, choices[*index]))
            return true;
    return false;
}

bool parse_driver(const char *text, uint64_t *driver)
{
    return parse_choice(text, drivers, driver);
}

static bool parse_scalar(struct line *line, enum key key, const char *text)
{
    const struct rule *rule = &rules[key];
    uint64_t *value = &line->value[key];

    switch (rule->type) {
    case PKEY:
        return parse_number(text, value) && *value <= 0xffff && (*value & ~FULL_MEMBER);
    case SWITCH:
        return parse_choice(text, switches, value);
    case GUID:
        return parse_guid(text, value);
    case MAC:
        return parse_mac(text, value);
    case GID_PREFIX:
        return parse_gid_prefix(text, value);
    case LINK:
        return parse_choice(text, links, value);
    case DRIVER:
        return parse_driver(text, value);
    case TECHNOLOGY:
        return parse_choice(text, technologies, value);
    case WIN32_ERROR:
        return parse_choice(text, errors, value) && parse_number(text, value);
    case NAME:
        return parse_name(text, line->wire);
    default:
        *value = NO_SLOT;
        return (rule->type == SLOT && !strcasecmp(text, "none")) ||
               (parse_number(text, value) && *value >= rule->least && *value <= rule->most);
    }
}

static bool add_address(struct line *line, const char *text, struct mistake *mistake)
{
    struct subnet *added = &line->addresses[line->value[KEY_IP]];

    *added = (struct subnet){0};
    if (line->kind == KIND_LOCAL && !parse_subnet(text, added))
        return mistake_set(mistake, "ip: '%.60s' is not an address with its prefix length, %s",
                           text, "such as 192.0.2.1/24");
    if (line->kind == KIND_PEER && !parse_ip(text, &added->ip))
        return mistake_set(mistake, "ip: '%.60s' is not an address%s", text,
                           strchr(text, '/') ? "; a peer's takes no prefix length" : "");
    if (!ip_is_unicast(&added->ip))
        return mistake_set(mistake, "ip: %.60s cannot be the address of an interface", text);
    for (const struct subnet *other = line->addresses; other < added; other++)
        if (ip_equal(&other->ip, &added->ip))
            return mistake_set(mistake, "ip: %.60s is given twice", text);
    return true;
}

static bool add_pkey(struct line *line, const char *text, struct mistake *mistake)
{
    uint64_t pkey;

    if (!parse_number(text, &pkey) || pkey > 0xffff)
        return mistake_set(mistake, "pkeys: '%.60s' is not %s", text, expected[PKEY_LIST]);
    line->pkeys[line->value[KEY_PKEYS]] = (uint16_t)pkey;
    return true;
}

static bool parse_value(struct line *line, enum key key, char *text, struct mistake *mistake)
{
    const struct rule *rule = &rules[key];

    if (rule->type != PKEY_LIST && rule->type != ADDRESS_LIST) {
        if (parse_scalar(line, key, text))
            return true;
        if (rule->type != NUMBER)
            return mistake_set(mistake, "%s: '%.60s' is not %s", rule->name, text,
                               expected[rule->type]);
        return mistake_set(mistake, "%s: '%.60s' is not a whole number from %lu to %lu", rule->name,
                           text, rule->least, rule->most);
    }
    for (; text; line->value[key]++) {
        if (line->value[key] == rule->most)
            return mistake_set(mistake, "%s: more than %lu on one line", rule->name, rule->most);
        if (!(key == KEY_IP ? add_address : add_pkey)(line, strsep(&text, ","), mistake))
            return false;
    }
    return true;
}

const struct registry_value *registry_value_named(const struct registry_value *values, size_t count,
                                                  const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (!strcasecmp(values[i].name, name))
            return &values[i];
    return NULL;
}

/* Two hexadecimal digits for each byte, with commas between. */
static bool is_byte_list(const char *text)
{
    while (strspn(text, "0123456789abcdefABCDEF") == 2 && text[2] == ',')
        text += 3;
    return strspn(text, "0123456789abcdefABCDEF") == 2 && !text[2];
}

static bool parse_registry_data(const char *text, struct registry_value *value)
{
    uint64_t number;

    if (!strncasecmp(text, "dword:", 6))
        return parse_number(text + 6, &number) && number <= UINT32_MAX &&
               snprintf(value->data, sizeof(value->data), "dword:%08lx", number);
    if (!strncasecmp(text, "hex:", 4))
        return is_byte_list(text + 4) &&
               snprintf(value->data, sizeof(value->data), "hex:%s", text + 4);
    return snprintf(value->data, sizeof(value->data), strcmp(text, "-") ? "\"%s\"" : "%s", text);
}

static bool add_registry_value(struct line *line, const char *name, const char *text,
                               struct mistake *mistake)
{
    struct registry_value *added = &line->registry[line->registry_count];

    if (line->kind != KIND_LOCAL)
        return mistake_set(mistake, "reg: is not a key of %s lines", kinds[line->kind]);
    if (line->registry_count == MAX_REGISTRY_VALUES)
        return mistake_set(mistake, "reg: more than %d on one line", MAX_REGISTRY_VALUES);
    if (!*name || strlen(name) >= sizeof(added->name) || strlen(text) > 100 ||
        strpbrk(name, "\"\\") || strpbrk(text, "\"\\"))
        return mistake_set(mistake, "reg: takes a name of 1 to 63 characters and a value of up to "
                                    "100, with no quotation mark or backslash");
    if (registry_value_named(line->registry, line->registry_count, name))
        return mistake_set(mistake, "reg:%s is given twice", name);
    if (!parse_registry_data(text, added))
        return mistake_set(mistake, "reg:%s: '%.60s' is not like dword:42 or hex:2a,00", name,
                           text);
    snprintf(added->name, sizeof(added->name), "%s", name);
    line->registry_count++;
    return true;
}

static bool parse_pair(struct line *line, char *word, struct mistake *mistake)
{
    const char *name = strsep(&word, "=");
    enum key key = 0;

    if (!word)
        return mistake_set(mistake, "'%.60s' is not KEY=VALUE", name);
    if (!strncasecmp(name, "reg:", 4))
        return add_registry_value(line, name + 4, word, mistake);
    while (key < KEYS && strcasecmp(name, rules[key].name))
        key++;
    if (key == KEYS)
        return mistake_set(mistake, "unknown key '%.60s'", name);
    if (!(rules[key].kinds & 1U << line->kind))
        return mistake_set(mistake, "%s is not a key of %s lines", name, kinds[line->kind]);
    if (line->given[key])
        return mistake_set(mistake, "%s is given twice", name);
    line->given[key] = true;
    return parse_value(line, key, word, mistake);
}

static bool parse_route_option(struct route *route, const char *word, const char *value)
{
    uint64_t metric = 0;

    if (!strcasecmp(word, "via") && !route->has_via) {
        route->has_via = true;
        return parse_ip(value, &route->via) && ip_is_unicast(&route->via);
    }
    if (!strcasecmp(word, "dev") && !*route->device)
        return parse_name(value, route->device);
    if (strcasecmp(word, "metric") || !parse_number(value, &metric))
        return false;
    route->metric = (uint32_t)metric;
    return metric <= UINT32_MAX;
}

static bool parse_route(struct route *route, const char *to, char **rest, struct mistake *mistake)
{
    struct ip base;

    route->unreachable = !strcasecmp(to, "unreachable");
    if (route->unreachable && !(to = strtok_r(NULL, BLANKS, rest)))
        return mistake_set(mistake, "unreachable needs a destination");
    for (const char *word; (word = strtok_r(NULL, BLANKS, rest));) {
        const char *value = strtok_r(NULL, BLANKS, rest);

        if (!value || !parse_route_option(route, word, value))
            return mistake_set(mistake, "'%.40s %.60s' is not via ADDRESS, dev NAME or metric N",
                               word, value ? value : "");
    }
    if (!strcasecmp(to, "default"))
        to = route->has_via && !ip_is_v4(&route->via) ? "::/0" : "0.0.0.0/0";
    if (!parse_subnet(to, &route->to))
        return mistake_set(mistake, "'%.60s' is not a prefix, such as 198.18.0.0/15", to);
    base = subnet_base(&route->to);
    if (!ip_equal(&base, &route->to.ip))
        return mistake_set(mistake, "%.60s has bits set beyond its prefix length", to);
    if (route->has_via && ip_is_v4(&route->via) != ip_is_v4(&base))
        return mistake_set(mistake, "the destination and the gateway differ in family");
    return true;
}

/* Outside comments, so that a message never repeats a byte that a terminal would act on. */
static bool is_plain_text(const char *text, struct mistake *mistake)
{
    for (const char *at = text; *at; at++)
        if ((*at < ' ' || *at > '~') && !strchr(BLANKS, *at))
            return mistake_set(mistake, "byte 0x%02x in column %td is not printable ASCII; %s",
                               (unsigned char)*at, at - text + 1,
                               "other text, even a no-break space, belongs in comments");
    return true;
}

bool line_parse(char *text, struct line *line, struct mistake *mistake)
{
    char *word, *rest;
    uint64_t kind;

    memset(line, 0, offsetof(struct line, pkeys));
    for (enum key key = 0; key < KEYS; key++)
        line->value[key] = rules[key].fallback;
    text[strcspn(text, "#")] = '\0';
    if (!is_plain_text(text, mistake))
        return false;
    if (!(word = strtok_r(text, BLANKS, &rest)))
        return true;
    if (!parse_choice(word, kinds, &kind))
        return mistake_set(mistake, "'%.60s' is not local, peer, route or sm", word);
    line->kind = (enum kind)kind;

    word = strtok_r(NULL, BLANKS, &rest);
    if (kind == KIND_ROUTE)
        return parse_route(&line->route, word ? word : "", &rest, mistake);
    if (kind == KIND_SM && (!word || strcasecmp(word, "opensm")))
        return mistake_set(mistake, "the only subnet manager is 'sm opensm'");
    if (!word || !parse_name(word, line->name))
        return mistake_set(mistake, "%s needs an interface's name first: %s", kinds[kind],
                           expected[NAME]);
    while ((word = strtok_r(NULL, BLANKS, &rest)))
        if (!parse_pair(line, word, mistake))
            return false;
    return true;
}

bool line_suits(const struct line *line, enum link link, struct mistake *mistake)
{
    for (enum key key = 0; key < KEYS; key++)
        if (line->given[key] && !(rules[key].links & 1U << link))
            return mistake_set(mistake, "%s means nothing with link=%s", rules[key].name,
                               links[link]);
    return true;
}
