#include "system/network_direct.h"

#include "system/providers.h"

#define REINSTALL "Reinstall the adapter's driver package, which registers its provider."

enum {
    LEAST_TIMEOUT_MS = 5000
};

static const struct {
    const char *word, *predicate, *cure;
} states[] = {
    [PROVIDER_HANGS] = {"provider_hangs", "did not answer in time",
                        "Restart the adapter or the host; then update the adapter's driver."},
    [PROVIDER_CRASHES] = {"provider_crashes", "crashed when it was asked",
                          "Update or reinstall the adapter's driver package."},
    [PROVIDER_MISSING] = {"provider_missing", "is registered, but its DLL is gone",
                          REINSTALL " If the adapter was removed, use the vendor's uninstaller."},
    [PROVIDER_DOES_NOT_LOAD] = {"provider_does_not_load", "does not load", REINSTALL},
    [PROVIDER_REFUSES] =
        {"provider_refuses", "failed to list its addresses",
         "Check that the adapter's driver is running, and is of the same package."},
    [PROVIDER_LOADS] = {.word = "loads"},
    [PROVIDER_ANSWERS] = {.word = "answers"},
    [PROVIDER_OTHER_BITNESS] = {.word = "not_asked"},
};

static const struct providers *installed(void)
{
    return providers_get(max(machine_get()->topology->Settings.DeadlineMs, LEAST_TIMEOUT_MS));
}

static bool has_family_of(const struct provider *provider, const IBAT_IP *ip)
{
    return ip_is_v4(ip) ? provider->has_ipv4 : provider->has_ipv6;
}

static bool serves(const struct provider *provider, const IBAT_IP *ip)
{
    const struct provider_answer *answer = provider->answer;
    bool lists = false;

    for (size_t i = 0; i < min(answer->count, PROVIDER_MOST_ADDRESSES); i++)
        lists |= ip_equal(&answer->addresses[i], ip);
    return lists && answer->state == PROVIDER_ANSWERS && has_family_of(provider, ip);
}

static const struct provider *provider_of(const IBAT_IP *ip)
{
    const struct providers *providers = installed();

    for (size_t i = 0; i < providers->count; i++) {
        if (serves(&providers->list[i], ip))
            return &providers->list[i];
    }
    return NULL;
}

/* The first link that is missing. It has no message where that is a broken provider, which has a
 * warning of its own, or where nothing is known. */
static struct finding why_not_served(const IBAT_INTERFACE *rdma, const IBAT_IP *ip)
{
    const struct providers *providers = installed();
    const struct adapter *adapter = machine_adapter(rdma);
    const char *name = machine_name(rdma);
    enum provider_state least = PROVIDER_OTHER_BITNESS;
    bool any_answers = false;

    if (adapter && adapter->key.states[KEYWORD_NETWORK_DIRECT] == VALUE_READ &&
        !adapter->key.numbers[KEYWORD_NETWORK_DIRECT])
        return (struct finding){"rdma_disabled", name,
                                text_of("%s has RDMA switched off, so NetworkDirect programs "
                                        "cannot use it.",
                                        name),
                                "As an administrator, run Enable-NetAdapterRdma for it."};
    if (!providers->count)
        return (struct finding){"no_provider", NULL,
                                text_of("No NetworkDirect provider is registered for %d-bit "
                                        "programs, so MS-MPI and the like find no adapter.",
                                        PROCESS_BITS),
                                "Install the adapter vendor's driver package; the driver that "
                                "comes with Windows may have no provider."};
    for (size_t i = 0; i < providers->count; i++) {
        least = min(least, providers->list[i].answer->state);
        any_answers |= providers->list[i].answer->state == PROVIDER_ANSWERS;
    }
    if (least == PROVIDER_OTHER_BITNESS)
        return (struct finding){"provider_bitness", NULL,
                                "A NetworkDirect provider is registered for 32-bit programs "
                                "alone, so 64-bit ones find no adapter.",
                                REINSTALL};
    if (!any_answers)
        return (struct finding){.kind = least == PROVIDER_LOADS ? "unknown" : states[least].word};
    return (struct finding){"address_not_served", name,
                            text_of("No NetworkDirect provider lists %s of %s, so programs cannot "
                                    "use RDMA from it.",
                                    ip_text(ip).text, name ? name : "its port"),
                            "Check with Get-NetAdapterRdma that RDMA is on, and that this "
                            "adapter's own vendor has a provider in ibatctl status --json."};
}

static void warn_of_provider(struct findings *warnings, const struct provider *provider)
{
    const struct provider_answer *answer = provider->answer;
    const char *detail = "";

    if (answer->state >= PROVIDER_LOADS)
        return;
    if (answer->state == PROVIDER_DOES_NOT_LOAD)
        detail = text_of(": %s", system_words(answer->error));
    else if (answer->state == PROVIDER_CRASHES || answer->state == PROVIDER_REFUSES)
        detail = text_of(": 0x%08lX", answer->error);
    findings_add(warnings, (struct finding){states[answer->state].word, NULL,
                                            text_of("The NetworkDirect provider \"%s\" (%s) %s%s.",
                                                    provider->name,
                                                    provider->path ? provider->path : "no path",
                                                    states[answer->state].predicate, detail),
                                            states[answer->state].cure});
}

void network_direct_examine(struct findings *warnings, const IBAT_IP *only)
{
    const struct machine *machine = machine_get();

    for (size_t i = 0; i < installed()->count; i++)
        warn_of_provider(warnings, &installed()->list[i]);
    for (size_t i = 0; i < machine->topology->AddressCount; i++) {
        const IBAT_INTERFACE *rdma = machine_interface(machine->addresses[i].InterfaceId);
        const IBAT_IP *ip = &machine->addresses[i].Ip;
        struct finding why;

        /* Every adapter has a link-local address, and few programs want it. */
        if ((only ? !ip_equal(ip, only) : ip_is_link_local(ip)) || !rdma->State.Up ||
            provider_of(ip))
            continue;
        why = why_not_served(rdma, ip);
        if (why.message && !findings_find(warnings, &why))
            findings_add(warnings, why);
    }
}

void network_direct_describe(struct record *record, const IBAT_INTERFACE *rdma, const IBAT_IP *ip)
{
    const struct provider *provider = provider_of(ip);

    record_text(record, "network_direct", NULL,
                provider ? "served" : why_not_served(rdma, ip).kind);
    record_text(record, "provider", NULL, provider ? provider->name : NULL);
}

static void describe_provider(struct record *record, const void *rows, size_t index)
{
    const struct provider *provider = (const struct provider *)rows + index;

    record_text(record, "name", NULL, provider->name);
    record_text(record, "path", NULL, provider->path);
    record_number(record, "version", NULL, provider->version);
    record_number(record, "bits", NULL, provider->bits);
    record_flag(record, "ipv4", NULL, provider->has_ipv4);
    record_flag(record, "ipv6", NULL, provider->has_ipv6);
    record_text(record, "state", NULL, states[provider->answer->state].word);
}

static void print_provider(const struct provider *provider, const IBAT_IP *only)
{
    const struct machine *machine = machine_get();
    const char *served = NULL;

    for (size_t i = 0; i < machine->topology->AddressCount; i++) {
        const IBAT_IP *ip = &machine->addresses[i].Ip;

        if ((!only || ip_equal(ip, only)) && serves(provider, ip))
            served = text_of("%s%s%s", served ? served : "", served ? ", " : "", ip_text(ip).text);
    }
    if (served)
        console_line(stdout, "NetworkDirect: \"%s\" serves %s.", provider->name, served);
    else if (provider->answer->state == PROVIDER_LOADS)
        console_line(stdout, "NetworkDirect: \"%s\" loads, but is of version 1 and was not asked.",
                     provider->name);
}

void network_direct_print_providers(const IBAT_IP *only)
{
    if (console_json)
        record_print_table("providers", installed()->list, installed()->count, describe_provider);
    for (size_t i = 0; !console_json && i < installed()->count; i++)
        print_provider(&installed()->list[i], only);
}
