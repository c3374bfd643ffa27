/* The driver's copy of what an administrator has saved: the settings, and the static mappings that
 * QUERY_PATH needs. They come from ibat.dat, except that a setting in the registry goes first.
 *
 * A driver that starts at boot has no file system yet, so the file is first read when a program
 * sends a request. If it cannot be read, the last copy stays in use and the worker tries again. */
#include "base/retry.h"
#include "core/peers.h"

struct file_copy {
    IBAT_SETTINGS settings;
    uint32_t count;
    IBAT_MAPPING mappings[]; /* by address */
};

static GUARDED IBAT_SETTINGS from_registry;
static GUARDED struct file_copy *copy; /* NULL until the file has been read */

/* Reads of the file may overlap. They are numbered as they begin, and the highest number wins. */
static GUARDED uint64_t reads_begun, winning_read;
static GUARDED uint32_t failures, retry_at; /* since the last read that worked */

static uint32_t choose(uint32_t first, uint32_t second, uint32_t least, uint32_t most,
                       uint32_t fallback)
{
    if (first >= least && first <= most)
        return first;
    return second >= least && second <= most ? second : fallback;
}

static LOCKED void apply_settings(void)
{
    const IBAT_SETTINGS *first = &from_registry, *second = copy ? &copy->settings : first;
    IBAT_SETTINGS *now = &core.settings;

    now->AgeLimitMs = choose(first->AgeLimitMs, second->AgeLimitMs, 1, IBAT_MAX_AGE_LIMIT_MS,
                             IBAT_DEFAULT_AGE_LIMIT_MS);
    now->DeadlineMs = choose(first->DeadlineMs, second->DeadlineMs, 1, IBAT_MAX_DEADLINE_MS,
                             IBAT_DEFAULT_DEADLINE_MS);
    now->SaLimit =
        choose(first->SaLimit, second->SaLimit, 1, IBAT_MAX_SA_LIMIT, IBAT_DEFAULT_SA_LIMIT);
    now->ConfirmLimitMs =
        choose(first->ConfirmLimitMs, second->ConfirmLimitMs, IBAT_MIN_CONFIRM_LIMIT_MS,
               IBAT_MAX_CONFIRM_LIMIT_MS, IBAT_DEFAULT_CONFIRM_LIMIT_MS);
    core.has_work = true; /* the SA limit may have risen */
}

/* The mutex keeps an older reading from overwriting a newer one. */
void saved_read_registry(void)
{
    IBAT_SETTINGS settings;

    seam_mutex_lock();
    settings = seam_read_registry();
    seam_lock();
    from_registry = settings;
    apply_settings();
    seam_unlock();
    seam_mutex_unlock();
}

/* Leaves out the attachments and listings, which are ibat.dll's. Returns NULL on failure. */
static PASSIVE struct file_copy *copy_file(bool is_retry)
{
    static const struct saved nothing = {.version = SAVED_VERSION};
    struct saved *file = NULL;
    const struct saved *saved;
    struct file_copy *made;

    if (!seam_read_file(&file, is_retry))
        return NULL;
    saved = file ? file : &nothing;
    made = seam_allocate(sizeof(*made) + saved->mapping_count * sizeof(IBAT_MAPPING));
    if (made) {
        made->settings = saved->settings;
        made->count = saved->mapping_count;
        memcpy(made->mappings, saved_mappings(saved), made->count * sizeof(IBAT_MAPPING));
    }
    if (file)
        seam_free(file);
    return made;
}

void saved_forget(void)
{
    if (copy)
        seam_free(copy);
    copy = NULL;
    failures = 0;
}

/* made is NULL if the read has failed. */
static LOCKED void take_result(uint64_t number, struct file_copy *made)
{
    winning_read = number;
    if (!made) {
        retry_at = seam_now() + retry_gap_ms(failures++);
        core.has_work = true;
        return;
    }
    saved_forget();
    copy = made;
    core.statistics.Mappings = made->count;
    apply_settings();
}

/* Clients are told even of a save that cannot be read here, since they read the file themselves. */
static PASSIVE void read_file(bool is_retry)
{
    struct file_copy *made;
    uint64_t number;

    seam_lock();
    number = ++reads_begun;
    seam_unlock();
    made = copy_file(is_retry);
    seam_lock();
    if (made || !is_retry)
        change_record(IBAT_CHANGE_EVERYTHING, NULL, NULL);
    if (number > winning_read)
        take_result(number, made);
    else if (made)
        seam_free(made);
    seam_unlock();
}

void saved_reload(void)
{
    saved_read_registry();
    read_file(false);
}

bool saved_read_once(void)
{
    bool is_first;

    seam_lock();
    is_first = core.running && !copy && !failures;
    seam_unlock();
    if (is_first)
        read_file(false);
    return is_first;
}

uint32_t saved_retry(void)
{
    uint32_t wait;

    seam_lock();
    wait = failures ? time_until(retry_at, seam_now()) : CORE_IDLE;
    seam_unlock();
    if (!wait)
        read_file(true);
    return wait;
}

bool saved_is_unreadable(void)
{
    return !copy && failures;
}

/* The order of memcmp, which the 32-bit kernel does not export before Windows 8. */
static bool sorts_before(const IBAT_IP *a, const IBAT_IP *b)
{
    size_t i = 0;

    while (i < sizeof(a->Bytes) - 1 && a->Bytes[i] == b->Bytes[i])
        i++;
    return a->Bytes[i] < b->Bytes[i];
}

bool saved_find_mapping(const IBAT_IP *address, IBAT_GID *gid)
{
    for (uint32_t low = 0, high = copy ? copy->count : 0; low < high;) {
        uint32_t middle = (low + high) / 2;
        const IBAT_MAPPING *mapping = &copy->mappings[middle];

        if (ip_equal(&mapping->Address, address)) {
            *gid = mapping->Gid;
            return true;
        }
        if (sorts_before(&mapping->Address, address))
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}
