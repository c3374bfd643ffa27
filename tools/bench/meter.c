#include "bench/meter.h"
#include "base/list.h"

#include <malloc.h>
#include <stdlib.h>

#include <iba/ibat_device.h>

typedef void (*function)(void);

struct meter meter;

static function real_control;
/* By the last two bytes of an address, so that a renewal does not pass for a first answer. */
static bool was_named[UINT16_MAX + 1];

static BOOL WINAPI counted_control(HANDLE device, DWORD code, void *in, DWORD in_size, void *out,
                                   DWORD out_size, DWORD *returned, OVERLAPPED *overlapped)
{
    BOOL done = ((__typeof__(DeviceIoControl) *)real_control)(device, code, in, in_size, out,
                                                              out_size, returned, overlapped);
    const IBAT_ARRAY *array = out;
    bool named_a_peer = false;

    meter.calls++;
    meter.ioctls++;
    for (size_t i = 0; done && code == IOCTL_IBAT_LOOKUP && i < array->Count; i++) {
        const IBAT_LOOKUP *lookup = (const IBAT_LOOKUP *)(array + 1) + i;
        bool *is_known = &was_named[lookup->Address.Bytes[14] << 8 | lookup->Address.Bytes[15]];

        if (lookup->Found & IBAT_FOUND_CLAIM && !*is_known)
            named_a_peer = *is_known = true;
    }
    if (named_a_peer)
        meter.last_claim_at = stopwatch();
    return done;
}

static void *weigh(void *memory, int sign)
{
    int64_t bytes = memory ? sign * (int64_t)_msize(memory) : 0;
    int64_t heap = atomic_fetch_add(&meter.heap, bytes) + bytes;

    if (heap > meter.peak_heap)
        meter.peak_heap = heap;
    return memory;
}

static void *weighed_malloc(size_t size)
{
    return weigh(malloc(size), 1);
}

static void *weighed_calloc(size_t count, size_t size)
{
    return weigh(calloc(count, size), 1);
}

static void *weighed_realloc(void *memory, size_t size)
{
    return weigh(realloc(weigh(memory, -1), size), 1);
}

static void weighed_free(void *memory)
{
    free(weigh(memory, -1));
}

static bool stays_in_user_mode(const char *name)
{
    static const char *const parts[] = {"CriticalSection",
                                        "GetTickCount",
                                        "QueryPerformance",
                                        "LastError",
                                        "GetCurrent",
                                        "GetModuleHandle",
                                        "GetProcAddress",
                                        "FreeMibTable",
                                        "GetOverlapped",
                                        "TlsGetValue",
                                        "GetSystemDirectory",
                                        "lstr",
                                        "htons"};

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (strstr(name, parts[i]))
            return true;
    }
    return false;
}

/* Code that counts and jumps on, and so serves for any signature. */
static function counted(const char *name, function target)
{
    struct __attribute__((packed)) thunk {
        uint8_t load_counter[2];
        void *counter;
        uint8_t lock_increment[4], load_target[2];
        function target;
        uint8_t jump[2];
    } * thunk;

    if (!target || stays_in_user_mode(name))
        return target;
    thunk = VirtualAlloc(NULL, sizeof(*thunk), MEM_COMMIT | MEM_RESERVE, PAGE_EXECUTE_READWRITE);
    if (!thunk)
        give_up("redirecting an import", E_OUTOFMEMORY);
    *thunk = (struct thunk){{0x48, 0xb8}, &meter.calls, {0xf0, 0x48, 0xff, 0x00},
                            {0x48, 0xb8}, target,       {0xff, 0xe0}};
    return (function)thunk;
}

static function WINAPI counted_proc_address(HMODULE module, const char *name)
{
    return counted(name, (function)GetProcAddress(module, name));
}

static function replacement(const char *library, const char *name, function target, bool is_ibat)
{
    static const struct {
        const char *name;
        function by;
    } in_ibat[] = {{"malloc", (function)weighed_malloc},
                   {"calloc", (function)weighed_calloc},
                   {"realloc", (function)weighed_realloc},
                   {"free", (function)weighed_free},
                   {"GetProcAddress", (function)counted_proc_address}};

    for (size_t i = 0; is_ibat && i < COUNT_OF(in_ibat); i++) {
        if (!strcmp(name, in_ibat[i].name))
            return in_ibat[i].by;
    }
    if (!strcmp(name, "DeviceIoControl")) {
        real_control = target;
        return (function)counted_control;
    }
    if (!_stricmp(library, "msvcrt.dll") || !_stricmp(library, "ibat.dll") ||
        !strncmp(name, "Virtual", strlen("Virtual")))
        return target;
    return counted(name, target);
}

static IMAGE_NT_HEADERS *headers_of(char *base)
{
    return (IMAGE_NT_HEADERS *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
}

static void redirect(char *base, bool is_ibat)
{
    DWORD imports =
        headers_of(base)->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;

    for (IMAGE_IMPORT_DESCRIPTOR *library = (void *)(base + imports); library->Name; library++) {
        const IMAGE_THUNK_DATA *name = (void *)(base + library->OriginalFirstThunk);

        for (function *slot = (void *)(base + library->FirstThunk); *slot; slot++, name++) {
            const IMAGE_IMPORT_BY_NAME *import = (void *)(base + name->u1.AddressOfData);
            DWORD protection;

            VirtualProtect(slot, sizeof(*slot), PAGE_READWRITE, &protection);
            *slot = replacement(base + library->Name, (const char *)import->Name, *slot, is_ibat);
        }
    }
}

void meter_install(void)
{
    redirect((char *)GetModuleHandleW(L"ibat.dll"), true);
    redirect((char *)GetModuleHandleW(NULL), false);
}

void meter_reset_counts(void)
{
    meter.calls = meter.ioctls = 0;
}

void meter_report(const struct bench *bench, double per)
{
    fact(bench, "calls", (double)meter.calls / per);
    fact(bench, "ioctls", (double)meter.ioctls / per);
}

size_t meter_static_bytes(void)
{
    IMAGE_NT_HEADERS *headers = headers_of((char *)GetModuleHandleW(L"ibat.dll"));
    const IMAGE_SECTION_HEADER *sections = IMAGE_FIRST_SECTION(headers);
    size_t bytes = 0;

    for (size_t i = 0; i < headers->FileHeader.NumberOfSections; i++) {
        if (sections[i].Characteristics & IMAGE_SCN_MEM_WRITE)
            bytes += sections[i].Misc.VirtualSize;
    }
    return bytes;
}
