#include "dll/journal.h"
#include "dll/cache.h"

static IBAT_CHANGE recent[IBAT_REMEMBERED_CHANGES];
static uint64_t end, host_end;

void journal_apply(const IBAT_CHANGE *changes, size_t count)
{
    cache_apply(changes, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t kind = changes[i].Kind;

        recent[end++ % COUNT_OF(recent)] = changes[i];
        if (kind != IBAT_CHANGE_NEIGHBOUR && kind != IBAT_CHANGE_ENDPOINT &&
            kind != IBAT_CHANGE_PATH)
            host_end = end;
    }
    SetEvent(runtime_event(EVENT_NOTIFIER));
}

void journal_apply_kind(uint32_t kind)
{
    journal_apply(&(IBAT_CHANGE){.Kind = kind}, 1);
}

uint64_t journal_position(void)
{
    return end;
}

uint64_t journal_host_position(void)
{
    return host_end;
}

bool journal_next(uint64_t *position, IBAT_CHANGE *change)
{
    if (*position == end)
        return false;
    if (end - *position > COUNT_OF(recent)) {
        *change = (IBAT_CHANGE){.Kind = IBAT_CHANGE_EVERYTHING};
        *position = end;
    } else {
        *change = recent[(*position)++ % COUNT_OF(recent)];
    }
    return true;
}

bool journal_outdates(uint64_t since, const struct answer *answer)
{
    IBAT_CHANGE change;

    while (journal_next(&since, &change)) {
        if (answer_is_outdated_by(answer, &change))
            return true;
    }
    return false;
}
