#include "win32.h"

#include <windows.h>

#include "kernel.h"

static void *main_fiber, *other_fiber;

void *image_map(const char *path)
{
    HMODULE image = LoadLibraryExA(path, NULL, DONT_RESOLVE_DLL_REFERENCES);

    REQUIRE(image);
    return image;
}

void image_unmap(void *image)
{
    REQUIRE(FreeLibrary(image));
}

any_function image_entry_point(void *image)
{
    char *base = image;
    const IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);

    return (any_function)(base + headers->OptionalHeader.AddressOfEntryPoint);
}

const wchar_t *image_message(void *image, unsigned long id, const wchar_t **strings)
{
    static wchar_t text[256];

    REQUIRE(FormatMessageW(FORMAT_MESSAGE_FROM_HMODULE | FORMAT_MESSAGE_ARGUMENT_ARRAY, image, id,
                           0, text, ARRAYSIZE(text), (va_list *)strings));
    return text;
}

void fiber_create(void(__stdcall *routine)(void *context), void *context)
{
    if (!main_fiber)
        main_fiber = ConvertThreadToFiber(NULL);
    REQUIRE(main_fiber && !other_fiber);
    other_fiber = CreateFiber(0, routine, context);
    REQUIRE(other_fiber);
}

void fiber_resume(void)
{
    SwitchToFiber(other_fiber);
}

void fiber_yield(void)
{
    SwitchToFiber(main_fiber);
}

void fiber_delete(void)
{
    DeleteFiber(other_fiber);
    other_fiber = NULL;
}
