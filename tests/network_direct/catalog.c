/* A stand-in for Winsock's catalog, which is fixed under Wine. It takes the place of version.dll,
 * so that ibatctl.exe loads it, and then redirects that program's calls.
 *
 * ND_CATALOG has a word BITS:IVERSION:NAME for each provider, such as 64:0x20000:good. Each has an
 * entry for IPv4 and one for IPv6, and its DLL is %SystemRoot%\NAME.dll. */
#include <stdio.h>
#include <stdlib.h>
#include <ws2spi.h>

#include "import_table.h"

enum {
    MOST = 32
};

static WSAPROTOCOL_INFOW catalogs[2][MOST]; /* for 64 bits, and for 32 */
static int counts[2];

static void add_provider(int catalog, int version, const char *name)
{
    static DWORD id;
    WSAPROTOCOL_INFOW entry = {.dwServiceFlags1 = XP1_GUARANTEED_DELIVERY | XP1_GUARANTEED_ORDER |
                                                  XP1_MESSAGE_ORIENTED | XP1_CONNECT_DATA,
                               .dwProviderFlags =
                                   PFL_HIDDEN | (version == 1 ? 0 : PFL_NETWORKDIRECT_PROVIDER),
                               .ProviderId = {.Data1 = ++id},
                               .iVersion = version,
                               .iAddressFamily = AF_INET,
                               .iSocketType = -1};

    MultiByteToWideChar(CP_UTF8, 0, name, -1, entry.szProtocol, WSAPROTOCOL_LEN);
    catalogs[catalog][counts[catalog]++] = entry;
    entry.iAddressFamily = AF_INET6;
    catalogs[catalog][counts[catalog]++] = entry;
}

static void read_catalogs(void)
{
    char words[256] = "";

    GetEnvironmentVariableA("ND_CATALOG", words, sizeof(words));
    for (int i = 0; i < 2; i++) /* TCP, which is no provider's */
        catalogs[i][counts[i]++] = (WSAPROTOCOL_INFOW){
            .iVersion = 2, .iAddressFamily = AF_INET, .iSocketType = SOCK_STREAM, .iProtocol = 6};
    for (char *word = strtok(words, " "); word; word = strtok(NULL, " ")) {
        int catalog = strtol(word, &word, 10) == 32;
        int version = strtol(word + 1, &word, 0);

        if (counts[catalog] + 2 <= MOST)
            add_provider(catalog, version, word + 1);
    }
}

static int enumerate(int catalog, WSAPROTOCOL_INFOW *entries, DWORD *size, int *error)
{
    DWORD needed = counts[catalog] * sizeof(*entries);

    if (*size < needed) {
        *size = needed;
        *error = WSAENOBUFS;
        return SOCKET_ERROR;
    }
    memcpy(entries, catalogs[catalog], needed);
    return counts[catalog];
}

static int WINAPI enumerate_own(int *protocols, WSAPROTOCOL_INFOW *entries, DWORD *size, int *error)
{
    (void)protocols;
    return enumerate(sizeof(void *) == 4, entries, size, error);
}

static int WINAPI enumerate_32(int *protocols, WSAPROTOCOL_INFOW *entries, DWORD *size, int *error)
{
    (void)protocols;
    return enumerate(1, entries, size, error);
}

static int WINAPI get_path(GUID *id, WCHAR *path, int *length, int *error)
{
    const int own = sizeof(void *) == 4;

    for (int i = 0; i < counts[own]; i++) {
        if (catalogs[own][i].ProviderId.Data1 == id->Data1) {
            swprintf(path, *length, L"%%SystemRoot%%\\%ls.dll", catalogs[own][i].szProtocol);
            return 0;
        }
    }
    *error = WSAEINVAL;
    return SOCKET_ERROR;
}

static FARPROC WINAPI get_procedure(HMODULE module, const char *name)
{
    if (sizeof(void *) == 8 && strcmp(name, "WSCEnumProtocols32") == 0)
        return (FARPROC)(any_function)enumerate_32;
    return GetProcAddress(module, name);
}

BOOL WINAPI DllMain(HINSTANCE instance, DWORD reason, void *reserved);

BOOL WINAPI DllMain(HINSTANCE instance, DWORD reason, void *reserved)
{
    static struct import imports[MAX_IMPORTS];

    (void)instance;
    (void)reserved;
    if (reason != DLL_PROCESS_ATTACH)
        return TRUE;
    read_catalogs();
    for (size_t i = imports_list(GetModuleHandleW(NULL), imports); i--;) {
        if (strcmp(imports[i].name, "WSCEnumProtocols") == 0)
            import_redirect(&imports[i], (any_function)enumerate_own);
        if (strcmp(imports[i].name, "WSCGetProviderPath") == 0)
            import_redirect(&imports[i], (any_function)get_path);
        if (strcmp(imports[i].name, "GetProcAddress") == 0)
            import_redirect(&imports[i], (any_function)get_procedure);
    }
    return TRUE;
}
