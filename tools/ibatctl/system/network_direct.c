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

static bool serves(const struct provider *provider, const IBAT_IP *ip)
{
    const struct provider_answer *answer = provider->answer;
    bool lists = false;

    for (size_t i = 0; i < min(answer->count, PROVIDER_MOST_ADDRESSES); i++)
        lists |= ip_equal(&answer->addresses[i], ip);
    return lists && answer->state == PROVIDER_ANSWERS &&
           (ip_is_v4(ip) ? provider->has_ipv4 : provider->has_ipv6);
}

static const struct provider *provider_of(const IBAT_IP *ip)
{
    FOR_EACH (provider, installed()->list, installed()->count) {
        if (serves(provider, ip))
            return provider;
    }
    return NULL;
}

/* Why no provider serves the address. The finding has no message if the cause is a broken provider,
 * which gets a warning of its own, or is unknown. */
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
                                finding_of_not_rdma(IBAT_NOT_RDMA_DISABLED)->cure};
    if (!providers->count)
        return (struct finding){"no_provider", NULL,
                                text_of("No NetworkDirect provider is registered for %d-bit "
                                        "programs, so MS-MPI and the like find no adapter.",
                                        PROCESS_BITS),
                                "Install the adapter vendor's driver package; the driver that "
                                "comes with Windows may have no provider."};
    FOR_EACH (provider, providers->list, providers->count) {
        least = min(least, provider->answer->state);
        any_answers |= provider->answer->state == PROVIDER_ANSWERS;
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
    findings_add(warnings, states[answer->state].word, NULL,
                 text_of("The NetworkDirect provider \"%s\" (%s) %s%s.", provider->name,
                         provider->path ? provider->path : "no path",
                         states[answer->state].predicate, detail),
                 states[answer->state].cure);
}

void network_direct_examine(struct findings *warnings, const IBAT_IP *only)
{
    FOR_EACH (provider, installed()->list, installed()->count)
        warn_of_provider(warnings, provider);
    FOR_EACH_ADDRESS (address) {
        const IBAT_INTERFACE *rdma = machine_interface(address->InterfaceId);
        const IBAT_IP *ip = &address->Ip;
        struct finding why;

        /* Every adapter has a link-local address, and few programs want it. */
        if ((only ? !ip_equal(ip, only) : ip_is_link_local(ip)) || !rdma->State.Up ||
            provider_of(ip))
            continue;
        why = why_not_served(rdma, ip);
        if (why.message && !findings_count_alike(warnings, &why))
            APPEND(warnings->list, warnings->count) = why;
    }
}

void network_direct_describe(const IBAT_INTERFACE *rdma, const IBAT_IP *ip)
{
    const struct provider *provider = provider_of(ip);

    record_text("network_direct", NULL, provider ? "served" : why_not_served(rdma, ip).kind);
    record_text("provider", NULL, provider ? provider->name : NULL);
}

static void print_provider(const struct provider *provider, const IBAT_IP *only)
{
    const char *list = "";

    FOR_EACH_ADDRESS (address) {
        if ((!only || ip_equal(&address->Ip, only)) && serves(provider, &address->Ip))
            list = text_of("%s%s%s", list, *list ? ", " : "", ip_text(&address->Ip).text);
    }
    if (*list)
        console_line(stdout, "NetworkDirect: \"%s\" serves %s.", provider->name, list);
    else if (provider->answer->state == PROVIDER_LOADS)
        console_line(stdout, "NetworkDirect: \"%s\" loads, but is of version 1 and was not asked.",
                     provider->name);
}

void network_direct_print_providers(const IBAT_IP *only)
{
    record_open_array("providers");
    FOR_EACH (provider, installed()->list, installed()->count) {
        record_open(NULL);
        record_text("name", NULL, provider->name);
        record_text("path", NULL, provider->path);
        record_number("version", NULL, provider->version);
        record_number("bits", NULL, provider->bits);
        record_flag("ipv4", NULL, provider->has_ipv4);
        record_flag("ipv6", NULL, provider->has_ipv6);
        record_text("state", NULL, states[provider->answer->state].word);
        record_close();
        if (!console_json)
            print_provider(provider, only);
    }
    record_close();
}
