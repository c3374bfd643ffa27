/* A stand-in for a NetworkDirect provider of version 2, which lists the addresses in ND_ADDRESSES.
 * As hangs.dll, crashes.dll or refuses.dll it does that instead. */
#include <stdio.h>

#include "common/sockaddr.h"

#define ND_BUFFER_OVERFLOW ((HRESULT)0x80000005)
#define ND_DEVICE_NOT_READY ((HRESULT)0xc00000a3)

enum {
    MOST = 32
};

static bool is_called(const char *name)
{
    HMODULE own;

    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, name, &own);
    return own == GetModuleHandleA(name);
}

static HRESULT WINAPI query_address_list(void *self, SOCKET_ADDRESS_LIST *list, ULONG *size)
{
    SOCKADDR_INET addresses[MOST], *copies;
    char words[1024] = "";
    int count = 0;
    ULONG room = *size;

    (void)self;
    puts("A provider may print.");
    fflush(stdout);
    if (is_called("hangs.dll"))
        Sleep(INFINITE);
    if (is_called("crashes.dll"))
        RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, NULL);
    if (is_called("refuses.dll"))
        return ND_DEVICE_NOT_READY;
    GetEnvironmentVariableA("ND_ADDRESSES", words, sizeof(words));
    for (char *word = strtok(words, " "); word && count < MOST; word = strtok(NULL, " "))
        count += sockaddr_parse(word, &addresses[count]);
    *size = (ULONG)(sizeof(*list) + count * (sizeof(SOCKET_ADDRESS) + sizeof(*addresses)));
    if (room < *size)
        return ND_BUFFER_OVERFLOW;
    copies = memcpy((SOCKET_ADDRESS *)list->Address + count, addresses, count * sizeof(*addresses));
    list->iAddressCount = count;
    for (int i = 0; i < count; i++)
        ((SOCKET_ADDRESS *)list->Address)[i] =
            (SOCKET_ADDRESS){(SOCKADDR *)&copies[i], sizeof(*copies)};
    return S_OK;
}

HRESULT WINAPI DllGetClassObject(const GUID *class, const GUID *iid, void **object);

HRESULT WINAPI DllGetClassObject(const GUID *class, const GUID *iid, void **object)
{
    /* {49EAE6C1-76C4-46D0-8003-5C2EAA2C9A8E} */
    static const char nd2_provider[] =
        "\xc1\xe6\xea\x49\xc4\x76\xd0\x46\x80\x03\x5c\x2e\xaa\x2c\x9a\x8e";
    static void (*const methods[])(void) = {[3] = (void (*)(void))query_address_list};
    static const void *provider = methods;

    *object = &provider;
    return class->Data1 && memcmp(iid, nd2_provider, sizeof(*iid)) == 0 ? S_OK : E_NOINTERFACE;
}
