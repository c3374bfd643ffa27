/* watch: one line for each change, as it happens. */
#include "commands/command.h"

static uint64_t left; /* changes still to print */

static const struct {
    const char *name;
    const char *text;
} kinds[] = {
    [IBAT_CHANGE_EVERYTHING] = {"everything", "any answer may have changed"},
    [IBAT_CHANGE_INTERFACE] = {"interface", "its parameters changed"},
    [IBAT_CHANGE_NEIGHBOUR] = {"neighbour", "has moved or gone"},
    [IBAT_CHANGE_ENDPOINT] = {"endpoint", "has gone"},
    [IBAT_CHANGE_PATH] = {"path", "needs a new path"},
    [IBAT_CHANGE_ROUTES] = {"routes", "the IP stack's routes or addresses changed"},
};

static const struct {
    const char *name;
    const char *noun;
} aspects[] = {
    [IBAT_ASPECT_PRESENCE] = {"presence", "interface"},
    [IBAT_ASPECT_LINK] = {"link", "link"},
    [IBAT_ASPECT_LID] = {"lid", "LID"},
    [IBAT_ASPECT_PKEY] = {"pkey", "P_Key"},
    [IBAT_ASPECT_MANAGER] = {"manager", "subnet manager"},
    [IBAT_ASPECT_MTU] = {"mtu", "MTU"},
    [IBAT_ASPECT_ADDRESS] = {"address", "address"},
    [IBAT_ASPECT_GID] = {"gid", "GID"},
    [IBAT_ASPECT_PEER_GID] = {"peer_gid", "GID"},
    [IBAT_ASPECT_PEER_MAC] = {"peer_mac", "MAC"},
};

/* Empty for none. */
static struct notation value_text(IBAT_ASPECT aspect, const IBAT_VALUE *value)
{
    struct notation text = {""};

    if (aspect == IBAT_ASPECT_PRESENCE)
        strcpy(text.text, value->Number ? "present" : "absent");
    else if (aspect == IBAT_ASPECT_LINK)
        strcpy(text.text, value->Number ? "up" : "down");
    else if (bytes_are_zero(value, sizeof(*value)) && aspect != IBAT_ASPECT_MANAGER)
        return text;
    else if (aspect < IBAT_ASPECT_ADDRESS)
        snprintf(text.text, sizeof(text.text), aspect == IBAT_ASPECT_PKEY ? "0x%04x" : "%u",
                 value->Number);
    else if (aspect == IBAT_ASPECT_PEER_MAC)
        return mac_text(value->Mac);
    else
        return aspect == IBAT_ASPECT_ADDRESS ? ip_text(&value->Ip) : gid_text(&value->Gid);
    return text;
}

static void put_in_words(IBAT_ASPECT aspect, const char *from, const char *to, char *text,
                         size_t size)
{
    const char *noun = aspects[aspect].noun;
    bool is_peer = aspect >= IBAT_ASPECT_PEER_GID;

    if (aspect == IBAT_ASPECT_PRESENCE)
        snprintf(text, size, "has %s", strcmp(to, "present") ? "gone" : "arrived");
    else if (aspect == IBAT_ASPECT_LINK)
        snprintf(text, size, "link went %s%s", strcmp(from, to) ? "" : "down and came ", to);
    else if (aspect == IBAT_ASPECT_MANAGER)
        snprintf(text, size, "has a new %s", noun);
    else if (is_peer)
        snprintf(text, size, "has %s%s%s%s%s", *to ? "moved" : "gone", *from ? " from " : "", from,
                 *to ? " to " : "", to);
    else if (*from && *to)
        snprintf(text, size, "%s changed from %s to %s", noun, from, to);
    else
        snprintf(text, size, "%s %s%s was %s", noun, from, to, *to ? "added" : "removed");
}

static void print_difference(const IBAT_DIFFERENCE *difference)
{
    const IBAT_CHANGE *change = &difference->Change;
    IBAT_ASPECT aspect = difference->Aspect < ARRAYSIZE(aspects) ? difference->Aspect : 0;
    struct notation from = value_text(aspect, &difference->From);
    struct notation to = value_text(aspect, &difference->To);
    char words[IBAT_MAX_SENTENCE];
    bool known = change->Kind < ARRAYSIZE(kinds) && kinds[change->Kind].name;
    uint32_t kind = known ? change->Kind : IBAT_CHANGE_EVERYTHING;
    bool has_ip = kind == IBAT_CHANGE_NEIGHBOUR;
    bool has_gid = kind == IBAT_CHANGE_ENDPOINT || kind == IBAT_CHANGE_PATH;
    struct notation subject = has_ip ? ip_text(&change->Subject.Ip) : gid_text(&change->Subject);
    struct notation now = time_text();
    const struct adapter *adapter;

    if (kind == IBAT_CHANGE_INTERFACE)
        machine_forget_adapters();
    adapter = machine_adapter_with_luid(change->Luid);
    record_open(NULL);
    record_text("time", NULL, now.text);
    record_text("change", NULL, kinds[kind].name);
    record_text("interface", NULL, adapter ? adapter->name : NULL);
    record_text("address", NULL, has_ip ? subject.text : NULL);
    record_text("gid", NULL, has_gid ? subject.text : NULL);
    record_text("what", NULL, aspects[aspect].name);
    record_text("from", NULL, *from.text ? from.text : NULL);
    record_text("to", NULL, *to.text ? to.text : NULL);
    record_close();
    if (aspect)
        put_in_words(aspect, from.text, to.text, words, sizeof(words));
    if (!console_json)
        console_line(stdout, "%s  %-10s  %-8s  %s%s%s", now.text, kinds[kind].name,
                     adapter ? adapter->name : "-", has_ip || has_gid ? subject.text : "",
                     has_ip || has_gid ? " " : "", aspect ? words : kinds[kind].text);
}

static void CALLBACK on_change(void *finished, const IBAT_DIFFERENCE *difference)
{
    if (!left)
        return;
    print_difference(difference);
    /* A reader that has gone away ends the watch too. */
    left = fflush(stdout) == 0 ? left - 1 : 0;
    if (!left)
        SetEvent(finished);
}

int command_watch(void)
{
    HANDLE finished = CreateEventW(NULL, TRUE, FALSE, NULL);
    char sentence[IBAT_MAX_SENTENCE];
    IBAT_TICKET ticket;
    HRESULT status;

    if (!finished)
        fail_system(GetLastError(), "create an event");
    left = option_number(OPTION_COUNT, 1, UINT32_MAX, UINT64_MAX);
    health_require_back_end();
    status = IbatSubscribeEx(on_change, finished, &ticket);
    if (FAILED(status))
        refuse("system", "%s", IbatDescribe(status, NULL, sentence, sizeof(sentence)));
    fputs("Watching for changes. Ctrl-C stops.\n", stderr);
    fflush(stderr);
    WaitForSingleObject(finished, INFINITE);
    IbatUnsubscribe(ticket);
    return 0;
}
