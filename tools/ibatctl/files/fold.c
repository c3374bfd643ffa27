#include "files/formats.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_DIGITS = 9,
    NUMBERS_TRIED = 4
};

/* A name, split around one of its numbers. */
struct split {
    const char *name;
    int prefix_length, digits;
    unsigned long number;
};

/* Around the number that has so many others after it, or else around its first. */
static struct split split_name(const char *name, int numbers_after)
{
    struct split split = {name, (int)strlen(name), 0, 0};

    for (int at = split.prefix_length; at-- && numbers_after >= 0;) {
        size_t digits = strspn(name + at, DIGITS);

        if (!digits || (at && strchr(DIGITS, name[at - 1])) || digits > MOST_DIGITS)
            continue;
        split = (struct split){name, at, (int)digits, strtoul(name + at, NULL, 10)};
        numbers_after--;
    }
    return split;
}

static const char *suffix_of(const struct split *split)
{
    return split->name + split->prefix_length + split->digits;
}

/* Equal if one bracket can hold both. */
static int compare_families(const struct split *a, const struct split *b)
{
    int shorter = a->prefix_length < b->prefix_length ? a->prefix_length : b->prefix_length;
    int order = memcmp(a->name, b->name, shorter);

    order = order ? order : a->prefix_length - b->prefix_length;
    order = order ? order : !b->digits - !a->digits;
    return order ? order : strcmp(suffix_of(a), suffix_of(b));
}

static int compare_splits(const void *left, const void *right)
{
    const struct split *a = left, *b = right;
    int order = compare_families(a, b);

    order = order ? order : a->digits - b->digits;
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* Whether a range that is as wide as its first number would spell this one next. */
static bool extends(const struct split *first, const struct split *last, const struct split *next)
{
    return next->number == last->number + 1 &&
           (next->digits == first->digits || next->name[next->prefix_length] != '0');
}

/* Writes the family that starts at *next, and moves that past it. */
static char *write_family(char *out, const struct split **next, const struct split *end)
{
    const struct split *family = *next, *after = family + 1;

    while (after < end && !compare_families(family, after))
        after++;
    *next = after;
    if (!compare_splits(family, after - 1))
        return out + sprintf(out, "%s", family->name);
    out += sprintf(out, "%.*s", family->prefix_length, family->name);
    for (const struct split *first = family, *last; first < after; first = last + 1) {
        last = first;
        while (last + 1 < after &&
               (!compare_splits(last, last + 1) || extends(first, last, last + 1)))
            last++;
        out += sprintf(out, "%c%0*lu", first == family ? '[' : ',', first->digits, first->number);
        if (last->number != first->number)
            out += sprintf(out, "-%0*lu", last->digits, last->number);
    }
    return out + sprintf(out, "]%s", suffix_of(family));
}

static size_t fold_around(const char *const *names, size_t count, int numbers_after,
                          struct split *splits, char *text)
{
    char *out = text;

    for (size_t i = 0; i < count; i++)
        splits[i] = split_name(names[i], numbers_after);
    qsort(splits, count, sizeof(*splits), compare_splits);
    for (const struct split *next = splits; next < splits + count;) {
        if (out != text)
            *out++ = ',';
        out = write_family(out, &next, splits + count);
    }
    *out = '\0';
    return out - text;
}

/* The number that counts the hosts is not always the last, as in node017-ib0. */
char *fold_hosts(const char *const *names, size_t count)
{
    struct split *splits = malloc((count + 1) * sizeof(*splits));
    size_t room = 1, shortest = SIZE_MAX;
    int best = 0;
    char *text;

    for (size_t i = 0; i < count; i++)
        room += strlen(names[i]) + sizeof("[]");
    text = splits ? malloc(room) : NULL;
    for (int i = 0; text && i < NUMBERS_TRIED; i++) {
        size_t length = fold_around(names, count, i, splits, text);

        best = length < shortest ? i : best;
        shortest = length < shortest ? length : shortest;
    }
    if (text)
        fold_around(names, count, best, splits, text);
    free(splits);
    return text;
}
