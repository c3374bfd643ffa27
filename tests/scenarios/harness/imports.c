#include "imports.h"

/* Machine code for `lock inc [calls]; jmp [target]`, which suits a function of any signature. */
struct __attribute__((packed, aligned(8))) counter {
    UINT8 increment[3];
    UINT32 calls_operand;
    UINT8 jump[2];
    UINT32 target_operand;
    UINT8 padding[3];
    any_function target;
    const char *name;
    UINT32 calls;
};

static struct counter *counters;
static size_t counter_count;

struct library library_load(void)
{
    static unsigned copies;
    char original[MAX_PATH];
    char copy[MAX_PATH];
    HMODULE module;

    assert_true(GetModuleFileNameA(GetModuleHandleA("ibat.dll"), original, sizeof(original)));
    snprintf(copy, sizeof(copy), "c:\\ibat-%lu-%u.dll", GetCurrentProcessId(), copies++);
    assert_true(CopyFileA(original, copy, FALSE));
    module = LoadLibraryA(copy);
    assert_non_null(module);
    return (struct library){module,
                            EXPORT(module, IbatResolve),
                            EXPORT(module, IbatResolveEx),
                            EXPORT(module, IbatResolveBatch),
                            EXPORT(module, IbatResolveAsync),
                            EXPORT(module, IbatSubscribe),
                            EXPORT(module, IbatUnsubscribe)};
}

IBAT_RESULT library_lookup(const struct library *library, const char *source,
                           const char *destination, const IBAT_OPTIONS *options)
{
    return lookup_through(library->resolve_ex, source, destination, options);
}

bool library_replace(const struct library *library, const char *import, any_function replacement)
{
    struct import imports[MAX_IMPORTS];
    size_t count = imports_list(library->module, imports);

    for (size_t i = 0; i < count; i++) {
        if (strcmp(imports[i].name, import) == 0) {
            import_redirect(&imports[i], replacement);
            return true;
        }
    }
    return false;
}

BOOL ioctl_and_wait(HANDLE device, DWORD code, void *input, DWORD input_size, void *output,
                    DWORD room, DWORD *size, OVERLAPPED *overlapped)
{
    DWORD unwanted;
    BOOL done = DeviceIoControl(device, code, input, input_size, output, room, size, overlapped);

    if (done || GetLastError() != ERROR_IO_PENDING)
        return done;
    done = GetOverlappedResult(device, overlapped, size ? size : &unwanted, TRUE);
    /* The wait may have reset the caller's event. */
    if (overlapped->hEvent)
        SetEvent(overlapped->hEvent);
    return done;
}

/* x86 names an address outright, and x64 by its distance from the next instruction. */
static UINT32 operand(const struct counter *counter, size_t offset, size_t next_instruction)
{
    return (UINT32)(sizeof(void *) == 4 ? (UINT_PTR)counter + offset : offset - next_instruction);
}

static bool is_code(any_function function)
{
    MEMORY_BASIC_INFORMATION page;

    return VirtualQuery((void *)function, &page, sizeof(page)) && page.Protect == PAGE_EXECUTE_READ;
}

void library_count_calls(const struct library *library)
{
    struct import imports[MAX_IMPORTS];

    counter_count = imports_list(library->module, imports);
    counters = VirtualAlloc(NULL, MAX_IMPORTS * sizeof(*counters), MEM_COMMIT | MEM_RESERVE,
                            PAGE_EXECUTE_READWRITE);
    assert_non_null(counters);
    for (size_t i = 0; i < counter_count; i++) {
        struct counter *counter = &counters[i];

        *counter =
            (struct counter){.increment = {0xf0, 0xff, 0x05},
                             .calls_operand = operand(counter, offsetof(struct counter, calls),
                                                      offsetof(struct counter, jump)),
                             .jump = {0xff, 0x25},
                             .target_operand = operand(counter, offsetof(struct counter, target),
                                                       offsetof(struct counter, padding)),
                             .target = *imports[i].slot,
                             .name = imports[i].name};
        if (is_code(counter->target))
            import_redirect(&imports[i], (any_function)counter);
    }
}

const char *library_busiest_import(const char *except, unsigned *calls)
{
    const char *busiest = "nothing";
    char word[TEXT_SIZE];

    *calls = 0;
    for (size_t i = 0; i < counter_count; i++) {
        snprintf(word, sizeof(word), " %s ", counters[i].name);
        if (counters[i].calls > *calls && !strstr(except, word)) {
            *calls = counters[i].calls;
            busiest = counters[i].name;
        }
    }
    return busiest;
}
