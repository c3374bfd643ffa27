/* Results as sentences, and as the providers' own codes. */
#include "base/adapter_key.h"
#include "base/reasons.h"
#include "dll/api/arguments.h"

#include <stdarg.h>
#include <stdio.h>

#include <mstcpip.h>

#define ND_PENDING 0x00000103
#define ND_BUFFER_OVERFLOW 0x80000005
#define ND_UNSUCCESSFUL 0xc0000001
#define ND_INVALID_PARAMETER 0xc000000d
#define ND_NO_MEMORY 0xc0000017
#define ND_INSUFFICIENT_RESOURCES 0xc000009a
#define ND_ACCESS_DENIED 0xc0000022
#define ND_IO_TIMEOUT 0xc00000b5
#define ND_BAD_NETWORK_NAME 0xc00000cc
#define ND_CANCELED 0xc0000120
#define ND_INVALID_ADDRESS 0xc0000141
#define ND_NETWORK_UNREACHABLE 0xc000023c
#define ND_HOST_UNREACHABLE 0xc000023d

#define SENTENCE(name, word, status, step, sentence, cure) [IBAT_REASON_##name] = (sentence),

static const char *const sentences[] = {REASONS(SENTENCE)};

/* For a status that comes without its result. With no sentence here, its one reason's serves. */
static const struct outcome {
    HRESULT status;
    ULONG nd_status;
    const char *sentence;
} outcomes[] = {
    {S_OK, 0, "The call succeeded."},
    {S_FALSE, ND_UNSUCCESSFUL, "The call succeeded only in part, or had nothing to do."},
    {E_PENDING, ND_PENDING, "Resolution has started, and has not finished."},
    {E_POINTER, ND_INVALID_PARAMETER, NULL},
    {E_INVALIDARG, ND_INVALID_ADDRESS, "An address, a scope id or an option is not valid."},
    {E_NOTIMPL, ND_INVALID_ADDRESS, NULL},
    {E_OUTOFMEMORY, ND_NO_MEMORY, NULL},
    {E_UNEXPECTED, ND_HOST_UNREACHABLE, "The neighbour's link address is not 6 bytes long."},
    {E_FAIL, ND_UNSUCCESSFUL, NULL},
    {E_ACCESSDENIED, ND_ACCESS_DENIED, NULL},
    {IBAT_E_BAD_DATA, ND_INVALID_ADDRESS, NULL},
    {IBAT_E_NO_DRIVER, ND_INVALID_ADDRESS, NULL},
    {IBAT_E_VERSION, ND_INVALID_ADDRESS, "ibat.dll and the running driver share no version."},
    {IBAT_E_NOT_RDMA, ND_INVALID_ADDRESS, "The source is not an address of an RDMA interface."},
    {IBAT_E_PORT_DOWN, ND_NETWORK_UNREACHABLE, "The port is down, or has left the partition."},
    {IBAT_E_NO_ROUTE, ND_NETWORK_UNREACHABLE, "There is no route that RDMA can follow."},
    {IBAT_E_NO_GID_YET, ND_NETWORK_UNREACHABLE, "The source has no GID yet; try again."},
    /* MS-MPI retries a connection on this status. */
    {IBAT_E_BUSY, ND_BAD_NETWORK_NAME, "Time ran out before the peer could be asked; try again."},
    {IBAT_E_NO_ANSWER, ND_BAD_NETWORK_NAME, "The neighbour did not answer in time."},
    {IBAT_E_NO_PATH, ND_HOST_UNREACHABLE, "The peer has no GID, or there is no path to it."},
    {IBAT_E_SA_SILENT, ND_IO_TIMEOUT, "The subnet administrator did not answer in time."},
    {IBAT_E_CANCELLED, ND_CANCELED, "The request was cancelled."},
    {IBAT_E_TOO_SMALL, ND_BUFFER_OVERFLOW, "The buffer is too small."},
    {IBAT_E_TOO_MANY, ND_INSUFFICIENT_RESOURCES, NULL},
};

static const struct outcome *outcome_of(HRESULT status)
{
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        if (outcomes[i].status == status)
            return &outcomes[i];
    }
    return NULL;
}

LONG WINAPI IbatToNdStatus(HRESULT status)
{
    const struct outcome *outcome = outcome_of(status);

    return (LONG)(outcome ? outcome->nd_status : ND_UNSUCCESSFUL);
}

/* Whatever went wrong, this is what makes the Winsock switch fall back to TCP. */
int WINAPI IbatToWsaError(HRESULT status)
{
    return SUCCEEDED(status) ? 0 : WSAEADDRNOTAVAIL;
}

/* The last byte is 0 and is never written, so the text is always terminated. */
struct text {
    char *next;
    const char *last;
};

static __attribute__((format(printf, 2, 3))) void put(struct text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    _vsnprintf(text->next, (size_t)(text->last - text->next), format, arguments);
    va_end(arguments);
    text->next += strlen(text->next);
}

static void put_address(struct text *text, const SOCKADDR_INET *address)
{
    IBAT_IP ip = sockaddr_to_ip(address);
    char printed[INET6_ADDRSTRLEN] = "any address";

    if (!ip_is_wildcard(&ip) && ip_is_v4(&ip))
        RtlIpv4AddressToStringA((const IN_ADDR *)(ip.Bytes + IP_V4_OFFSET), printed);
    else if (!ip_is_wildcard(&ip))
        RtlIpv6AddressToStringA(&address->Ipv6.sin6_addr, printed);
    put(text, "%s", printed);
}

static void put_interface(struct text *text, const IBAT_RESULT *result)
{
    WCHAR alias[256 + 1]; /* NDIS_IF_MAX_STRING_SIZE */
    bool has_alias =
        !runtime_start() && ip_interface_alias(result->InterfaceLuid, alias, COUNT_OF(alias));
    bool has_guid = result->Port.PortGuid && !IBAT_ID_IS_MADE_UP(result->Port.PortGuid);

    put(text, "interface %u", result->InterfaceIndex);
    if (!has_alias && !has_guid)
        return;
    put(text, " (");
    for (size_t i = 0; has_alias && alias[i] && i < 40; i++)
        put(text, "%c", alias[i] >= ' ' && alias[i] <= '~' ? alias[i] : '?');
    if (has_guid)
        put(text, "%sport %016I64x", has_alias ? ", " : "",
            __builtin_bswap64(result->Port.PortGuid));
    put(text, ")");
}

static void put_field(struct text *text, char name, const IBAT_RESULT *result)
{
    if (name == 's' || name == 'd')
        put_address(text, name == 's' ? &result->Source : &result->Destination);
    if (name == 'h')
        put_address(text, result->NextHop.si_family ? &result->NextHop : &result->Destination);
    if (name == 'i')
        put_interface(text, result);
    for (size_t i = 0; name == 'm' && i < IBAT_MAC_LEN; i++)
        put(text, i ? ":%02x" : "%02x", result->DestinationMac[i]);
    if (name == 'p')
        put(text, "0x%04x", swap16(result->PKey));
    if (name == 'e')
        put(text, "%u", result->Detail);
    if (name == 'k' && DETAIL_KEYWORD(result->Detail) < KEYWORD_COUNT)
        put(text, "%s", keywords[DETAIL_KEYWORD(result->Detail)].name);
    if (name == 'n')
        put(text, "%u%s", DETAIL_NUMBER(result->Detail), adapter_key_meaning(result->Detail));
    if (name == 'o')
        put(text, "%d", result->Detail == IBAT_GID_ROCE_V1 ? IBAT_GID_ROCE_V2 : IBAT_GID_ROCE_V1);
}

static const char *sentence_for(HRESULT status, const IBAT_RESULT *result)
{
    const struct outcome *outcome = outcome_of(status);

    if (result && result->Size >= sizeof(*result) && result->Status == status &&
        result->Reason < COUNT_OF(sentences) && reason_status(result->Reason) == status)
        return sentences[result->Reason];
    if (outcome && outcome->sentence)
        return outcome->sentence;
    for (unsigned reason = 0; reason < COUNT_OF(sentences); reason++) {
        if (reason_status(reason) == status)
            return sentences[reason];
    }
    return NULL;
}

const char *WINAPI IbatDescribe(HRESULT status, const IBAT_RESULT *result, char *text, SIZE_T size)
{
    const char *sentence = sentence_for(status, result);
    struct text writer;

    if (!text || !size)
        return text;
    writer = (struct text){text, text + size - 1};
    *text = text[size - 1] = '\0';
    if (!sentence)
        put(&writer, "The result 0x%08lx is not one of IBAT's.", status);
    for (; sentence && *sentence; sentence++) {
        if (*sentence == '$' && result)
            put_field(&writer, *++sentence, result);
        else
            put(&writer, "%c", *sentence);
    }
    return text;
}
