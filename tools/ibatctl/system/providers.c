#include "system/providers.h"

#include <stdlib.h>
#include <ws2spi.h>

#define SERVICE_FLAGS \
    (XP1_GUARANTEED_DELIVERY | XP1_GUARANTEED_ORDER | XP1_MESSAGE_ORIENTED | XP1_CONNECT_DATA)

enum {
    VERSION_2 = 0x20000, /* as MS-MPI takes it; it ignores an entry that says 2 */
    MOST_READS = 16      /* the catalog can grow between the call that sizes it and the next */
};

/* The start of IND2Provider, for which mingw-w64 has no header. */
struct nd2_provider {
    const struct {
        void *iunknown[3];
        HRESULT(WINAPI *QueryAddressList)(struct nd2_provider *, SOCKET_ADDRESS_LIST *, ULONG *);
    } * methods;
};

typedef HRESULT WINAPI get_class_object(const GUID *class, const GUID *iid, void **object);

static const GUID nd2_provider_iid = {
    0x49eae6c1, 0x76c4, 0x46d0, {0x80, 0x03, 0x5c, 0x2e, 0xaa, 0x2c, 0x9a, 0x8e}};

/* ---- The catalog ---- */

/* 0 for an entry of anything else. */
static int version_of(const WSAPROTOCOL_INFOW *entry)
{
    if ((entry->dwServiceFlags1 & SERVICE_FLAGS) != SERVICE_FLAGS ||
        !(entry->dwProviderFlags & PFL_HIDDEN) || entry->iSocketType != -1 || entry->iProtocol ||
        entry->iProtocolMaxOffset)
        return 0;
    if (entry->iVersion == VERSION_2 && entry->dwProviderFlags & PFL_NETWORKDIRECT_PROVIDER)
        return 2;
    return entry->iVersion == 1;
}

static const char *path_of(GUID id)
{
    wchar_t path[MAX_PATH + 1] = L"", expanded[4 * MAX_PATH];
    int length = MAX_PATH, error;

    if (WSCGetProviderPath(&id, path, &length, &error) != 0)
        return NULL;
    length = (int)ExpandEnvironmentStringsW(path, expanded, ARRAYSIZE(expanded));
    return length && length <= (int)ARRAYSIZE(expanded) ? utf8_from_wide(expanded) : NULL;
}

/* A provider has an entry for each address family. */
static void add_entry(struct providers *providers, const WSAPROTOCOL_INFOW *entry, int bits)
{
    static struct provider_answer unasked = {.state = PROVIDER_OTHER_BITNESS};
    struct provider found = {.id = entry->ProviderId, .version = version_of(entry), .bits = bits};
    size_t at = 0;

    if (!found.version)
        return;
    while (at < providers->count &&
           (memcmp(&providers->list[at].id, &found.id, sizeof(GUID)) != 0 ||
            providers->list[at].version != found.version || providers->list[at].bits != bits))
        at++;
    if (at == providers->count) {
        found.name = utf8_from_wide(entry->szProtocol);
        found.path = bits == PROCESS_BITS ? path_of(found.id) : NULL;
        found.answer = &unasked;
        APPEND(providers->list, providers->count) = found;
    }
    providers->list[at].has_ipv4 |= entry->iAddressFamily == AF_INET;
    providers->list[at].has_ipv6 |= entry->iAddressFamily == AF_INET6;
}

static void read_catalog(struct providers *providers, LPWSCENUMPROTOCOLS enumerate, int bits)
{
    WSAPROTOCOL_INFOW *entries = NULL;
    int count = SOCKET_ERROR, error = WSAENOBUFS;
    DWORD size = 0;

    for (int i = 0; i < MOST_READS && count == SOCKET_ERROR && error == WSAENOBUFS; i++) {
        entries = reallocate(entries, size, 1);
        count = enumerate(NULL, entries, &size, &error);
    }
    if (count == SOCKET_ERROR)
        warn("cannot read Winsock's %d-bit catalog: %s", bits, system_words(error));
    for (int i = 0; i < count; i++)
        add_entry(providers, &entries[i], bits);
    free(entries);
}

/* ---- The child ---- */

/* Unlike ExitProcess, this does not enter the provider's DLL again. */
static _Noreturn void end_child(DWORD code)
{
    TerminateProcess(GetCurrentProcess(), code);
    abort();
}

static LONG WINAPI end_crashed_child(EXCEPTION_POINTERS *exception)
{
    end_child(exception->ExceptionRecord->ExceptionCode);
}

static HRESULT list_addresses(struct nd2_provider *object, struct provider_answer *answer)
{
    ULONG size = PROVIDER_MOST_ADDRESSES * (sizeof(SOCKET_ADDRESS) + sizeof(SOCKADDR_STORAGE));
    SOCKET_ADDRESS_LIST *list = memset(reallocate(NULL, size, 1), 0, size);
    const SOCKET_ADDRESS *addresses = list->Address;
    HRESULT status = object->methods->QueryAddressList(object, list, &size);
    uint32_t scope;

    for (int i = 0; SUCCEEDED(status) && i < min(list->iAddressCount, PROVIDER_MOST_ADDRESSES); i++)
        answer->count +=
            sockaddr_read(addresses[i].lpSockaddr, &answer->addresses[answer->count], &scope);
    free(list);
    return status;
}

static enum provider_state ask(const struct provider *provider, struct provider_answer *answer)
{
    wchar_t *path = wide_from_utf8(provider->path ? provider->path : "");
    HMODULE library = LoadLibraryExW(path, NULL, 0);
    FARPROC entry = library ? GetProcAddress(library, "DllGetClassObject") : NULL;
    void *object = NULL;
    HRESULT status;

    answer->error = GetLastError();
    /* The loader has one error for a missing DLL and for a missing DLL that it imports. */
    if (!library && GetFileAttributesW(path) == INVALID_FILE_ATTRIBUTES)
        return PROVIDER_MISSING;
    if (!entry)
        return PROVIDER_DOES_NOT_LOAD;
    if (provider->version == 1)
        return PROVIDER_LOADS;
    status = ((get_class_object *)(void (*)(void))entry)(&provider->id, &nd2_provider_iid, &object);
    if (SUCCEEDED(status))
        status = list_addresses(object, answer);
    answer->error = status;
    return SUCCEEDED(status) ? PROVIDER_ANSWERS : PROVIDER_REFUSES;
}

/* The words are the name of the memory to answer in, and the provider's place in the catalog. */
void providers_run_child(wchar_t *const words[2])
{
    HANDLE memory = OpenFileMappingW(FILE_MAP_WRITE, FALSE, words[0]);
    struct provider_answer *answer = memory ? MapViewOfFile(memory, FILE_MAP_WRITE, 0, 0, 0) : NULL;
    size_t index = wcstoul(words[1], NULL, 10);
    struct providers providers = {0};
    WSADATA winsock;

    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    SetUnhandledExceptionFilter(end_crashed_child);
    WSAStartup(MAKEWORD(2, 2), &winsock); /* as a program has before it loads a provider */
    read_catalog(&providers, WSCEnumProtocols, PROCESS_BITS);
    if (!answer || index >= providers.count)
        end_child(EXIT_USAGE);
    answer->state = ask(&providers.list[index], answer);
    end_child(0);
}

/* ---- The parent ---- */

/* It inherits no handle: a child that is stuck in a driver would keep our caller's pipe open. */
static void start_child(struct provider *provider, size_t index, HANDLE job)
{
    char *name = text_of("ibatctl-%lu-%lu-%zu", GetCurrentProcessId(), GetTickCount(), index);
    wchar_t *command = wide_from_utf8(text_of("ibatctl " PROVIDERS_CHILD " %s %zu", name, index));
    HANDLE memory = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0,
                                       sizeof(struct provider_answer), wide_from_utf8(name));
    STARTUPINFOW startup = {.cb = sizeof(startup)};
    wchar_t program[MAX_PATH + 1] = L"";
    PROCESS_INFORMATION started;

    if (!memory || GetLastError() == ERROR_ALREADY_EXISTS ||
        !(provider->answer = MapViewOfFile(memory, FILE_MAP_WRITE, 0, 0, 0)) ||
        !GetModuleFileNameW(NULL, program, MAX_PATH) ||
        !CreateProcessW(program, command, NULL, NULL, FALSE, DETACHED_PROCESS, NULL, NULL, &startup,
                        &started))
        fail_system(GetLastError(), "start a process to ask a NetworkDirect provider");
    AssignProcessToJobObject(job, started.hProcess);
    CloseHandle(started.hThread);
    provider->child = started.hProcess;
}

static void await_child(const struct provider *provider, DWORD timeout_ms)
{
    struct provider_answer *answer = provider->answer;

    if (WaitForSingleObject(provider->child, timeout_ms) != WAIT_OBJECT_0) {
        TerminateProcess(provider->child, EXIT_REFUSED);
    } else if (answer->state == PROVIDER_HANGS) {
        answer->state = PROVIDER_CRASHES;
        GetExitCodeProcess(provider->child, &answer->error);
    }
    CloseHandle(provider->child);
}

static void ask_all(const struct providers *providers, DWORD timeout_ms)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    HANDLE job = CreateJobObjectW(NULL, NULL); /* ends the children if Ctrl-C ends this process */
    DWORD started_at;

    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof(limits));
    for (size_t i = 0; i < providers->count; i++)
        start_child(&providers->list[i], i, job);
    started_at = GetTickCount();
    FOR_EACH (provider, providers->list, providers->count) {
        DWORD spent = GetTickCount() - started_at;

        await_child(provider, timeout_ms - min(spent, timeout_ms));
    }
}

const struct providers *providers_get(DWORD timeout_ms)
{
    static struct providers providers;
    static bool is_read;
    /* Only a 64-bit process has it, and so sees both catalogs. */
    FARPROC enumerate_32 = GetProcAddress(GetModuleHandleW(L"ws2_32.dll"), "WSCEnumProtocols32");

    if (is_read)
        return &providers;
    is_read = true;
    read_catalog(&providers, WSCEnumProtocols, PROCESS_BITS);
    ask_all(&providers, timeout_ms);
    if (enumerate_32)
        read_catalog(&providers, (LPWSCENUMPROTOCOLS)(void (*)(void))enumerate_32, 32);
    return &providers;
}
