/* install, config and uninstall, in order, from a prefix that has no driver. */
#include <stdio.h>

#include "run.h"

#define SERVICE_KEY "'HKLM\\System\\CurrentControlSet\\Services\\ibat'"
#define INSTALLED_FILE "\"$WINEPREFIX/drive_c/windows/system32/drivers/ibat.sys\""

static void assert_nothing_is_installed(void)
{
    shell(1, "wine reg query " SERVICE_KEY);
    shell(1, "test -e " INSTALLED_FILE);
}

static void assert_starts_at_boot(void)
{
    shell(0, "cmp \"$IBAT_BIN/ibat.sys\" " INSTALLED_FILE " && wine reg query " SERVICE_KEY);
    assert_output_has("Start    REG_DWORD    0x0");
    assert_output_has("Type    REG_DWORD    0x1");
    assert_output_has("Group    REG_SZ    NDIS Wrapper");
}

static void the_miniport_carries_ping_with_no_driver(void **state)
{
    (void)state;
    shell(0, "{ ping -i 0.02 -c 30000 198.51.100.2 >pings 2>&1 & } && "
             "until grep -q icmp_seq=1 pings; do sleep 0.05; done");
}

static void no_ping_was_lost_in_all_that(void **state)
{
    (void)state;
    shell(0, "seen=$(wc -l <pings) && until [ $(wc -l <pings) -gt $seen ]; do sleep 0.05; done && "
             "awk -F '[= ]' 'NR > 1 && $6 != NR - 1 { print; exit 1 }' pings");
}

static void without_a_driver_commands_exit_with_3(void **state)
{
    static const char *const commands[] = {"ports", "resolve 192.0.2.2", "watch", "flush",
                                           "uninstall"};

    (void)state;
    for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++)
        ctl_json(3, commands[i], ".error == 'no_driver'");
}

static void a_failed_install_leaves_nothing(void **state)
{
    (void)state;
    ctl(1, "install missing.sys");
    assert_errors_have("cannot copy missing.sys");
    assert_nothing_is_installed();
    shell(1, "wine \"$IBAT_BIN32/ibatctl.exe\" install");
    assert_errors_have("use the 64-bit ibatctl.exe");
}

static void a_driver_that_is_refused_is_not_left_to_start_at_boot(void **state)
{
    (void)state;
    ctl_json(1, "install \"$IBAT_BIN/unsigned.sys\"", ".error == 'not_signed'");
    assert_nothing_is_installed();
    shell(0, "wine sc create ibat type= kernel start= system binPath= old.sys");
    ctl_json(1, "install \"$IBAT_BIN/unsigned.sys\"", ".error == 'not_signed'");
    shell(0, "wine reg query " SERVICE_KEY " && wine sc delete ibat");
    assert_output_has("Start    REG_DWORD    0x1");
    assert_output_has("old.sys");
}

static void install_says_when_the_old_driver_is_still_stopping(void **state)
{
    (void)state;
    ctl(0, "install \"$IBAT_BIN/stopping.sys\"");
    shell(1, "cd \"$WINEPREFIX/drive_c\" && mkfifo stopping release && "
             "exec 3<>stopping 4<>release && { wine net stop ibat >/dev/null & } && read -r _ <&3; "
             "ibatctl install --json; code=$?; echo >&4; wait $!; (exit $code)");
    assert_output_has("still_loaded");
    ctl(0, "uninstall");
}

static void install_starts_the_driver_beside_a_vendors(void **state)
{
    (void)state;
    shell(0, "wine sc create winofed type= kernel binPath= \"Z:$IBAT_BIN/winofed.sys\" && "
             "wine sc start winofed");
    ctl_json(3, "ports", ".error == 'driver_version'");
    shell(3, "wine \"$IBAT_BIN/ibat_resolve.exe\" 198.51.100.1 198.51.100.2");
    ctl_json(0, "install", ".changed and (.upgraded | not)");
    assert_starts_at_boot();
    ctl_json(0, "stats", ".mappings == 0");
    ctl_json(0, "install", ".changed == false");
    shell(0, "wine sc stop winofed");
}

static void settings_apply_at_once_and_outlast_the_driver(void **state)
{
    (void)state;
    ctl_json(0, "config",
             ". == {age_limit_ms: 2000, deadline_ms: 3000, sa_limit: 8, confirm_limit_ms: 30000, "
             "running: true}");
    ctl(0, "config deadline 150 sa-limit=256 confirm-limit 1000");
    ctl(2, "config age-limit 7 sa-limit 257");
    ctl(0, "config");
    assert_output(
        "age-limit: 2000 ms\ndeadline:  150 ms\nsa-limit:  256\nconfirm-limit: 1000 ms\n");
    shell(0, "wine sc stop ibat");
    ctl_json(0, "config sa-limit default", ".running == false");
    ctl(0, "install");
    ctl_json(0, "config",
             ". == {age_limit_ms: 2000, deadline_ms: 150, sa_limit: 8, confirm_limit_ms: 1000, "
             "running: true}");
}

static void paths_lists_what_the_subnet_administrator_gave(void **state)
{
    (void)state;
    shell(0, "ibatctl config deadline 60000 && lab driver start");
    ctl(0, "resolve 198.51.100.2");
    ctl_json(0, "paths",
             "length == 1 and (.[0] | contains({interface: 'ib0.8042', state: 'found', slid: 11, "
             "dlid: 12, dgid: 'fe80::2:c903:0:201', mtu: 2048}))");
}

static void assert_all_is_kept(const char *driver)
{
    char command[256];

    snprintf(command, sizeof(command), "cmp %s " INSTALLED_FILE " && ! ls " INSTALLED_FILE ".*",
             driver);
    shell(0, command);
    ctl_json(0, "resolve 10.9.0.2", ".dgid == 'fe80::a' and .sgid == 'fe80::2:c903:0:901'");
    ctl_json(0, "config", ".running and .confirm_limit_ms == 1000");
}

/* Bytes after its image make another build of the same driver. */
static void an_upgrade_keeps_everything_or_is_undone(void **state)
{
    (void)state;
    shell(0, "{ cat \"$IBAT_BIN/ibat.sys\"; echo; } >next.sys && echo junk >junk.sys && "
             "ibatctl attach vendor0 --guid 0002c90300000901 --pkey 0xffff --force && echo "
             "10.9.0.2 fe80::a | ibatctl load -");
    ctl_json(1, "install \"$IBAT_BIN/unsigned.sys\"",
             ".error == 'not_signed' and (.message | endswith('back and running.'))");
    ctl_json(1, "install \"$IBAT_BIN/winofed.sys\"", ".error == 'driver_version'");
    ctl_json(1, "install junk.sys", ".message | endswith('back and running.')");
    assert_all_is_kept("\"$IBAT_BIN/ibat.sys\"");
    assert_starts_at_boot();
    ctl_json(0, "install next.sys", ".upgraded");
    assert_all_is_kept("next.sys");
    shell(0, "until ibatctl resolve 198.51.100.2; do sleep 0.1; done"); /* the miniport is back */
}

static void an_upgrade_waits_for_the_programs_that_use_the_driver(void **state)
{
    (void)state;
    shell(1, "mkfifo ready && { ibatctl watch --count 1 >/dev/null 2>ready & } && exec 3<ready && "
             "read -r _ <&3; "
             "ibatctl install; code=$?; ibatctl flush; wait $!; (exit $code)");
    assert_errors_have("running programs use ibat.sys, so nothing has changed");
    assert_all_is_kept("next.sys");
}

static void uninstall_removes_everything(void **state)
{
    (void)state;
    ctl_json(0, "uninstall", ".unloaded and .file_removed");
    assert_nothing_is_installed();
    ctl_json(0, "config", ".running == false");
}

/* Wine checks no DACL, but it does deny access to a folder that stands in a file's place. */
static void a_file_that_cannot_be_changed_is_reported(void **state)
{
    (void)state;
    shell(0, "ibatctl install >/dev/null && rm " INSTALLED_FILE " && mkdir " INSTALLED_FILE);
    ctl(0, "uninstall");
    assert_output_has("could not be deleted");
    ctl_json(1, "install", ".error == 'access_denied' and (.message | contains('administrator'))");
    shell(0, "rmdir " INSTALLED_FILE);
}

static void the_inf_makes_a_service_that_starts_on_demand_until_install_says_otherwise(void **state)
{
    (void)state;
    shell(0, "cp \"$IBAT_BIN/ibat.sys\" \"$IBAT_BIN/../ibat.inf\" . && "
             "wine rundll32 setupapi,InstallHinfSection DefaultInstall 128 \"Z:$PWD/ibat.inf\" && "
             "wine sc start ibat && wine reg query " SERVICE_KEY);
    assert_output_has("Start    REG_DWORD    0x3");
    ctl_json(0, "install", ".changed and (.upgraded | not)");
    assert_starts_at_boot();
    ctl_json(0, "install next.sys", ".upgraded");
    ctl_json(0, "config", ".running");
    ctl(0, "uninstall");
}

static void an_upgrade_from_version_1_says_what_was_never_saved(void **state)
{
    (void)state;
    ctl(0, "install \"$IBAT_BIN/version1.sys\"");
    ctl(0, "install");
    assert_output_has("Upgraded");
    assert_errors_have("(mappings: 3, attachments: 2)");
    assert_starts_at_boot();
    ctl_json(0, "install next.sys", ".upgraded and (.warnings | length == 0)");
    ctl(0, "uninstall");
}

static void uninstall_says_when_the_driver_stays_loaded(void **state)
{
    (void)state;
    ctl(0, "install \"$IBAT_BIN/lingering.sys\"");
    ctl_json(0, "uninstall", ".unloaded == false and (.message | contains('open handles'))");
}

int service_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_miniport_carries_ping_with_no_driver),
        cmocka_unit_test(without_a_driver_commands_exit_with_3),
        cmocka_unit_test(a_failed_install_leaves_nothing),
        cmocka_unit_test(a_driver_that_is_refused_is_not_left_to_start_at_boot),
        cmocka_unit_test(install_says_when_the_old_driver_is_still_stopping),
        cmocka_unit_test(install_starts_the_driver_beside_a_vendors),
        cmocka_unit_test(settings_apply_at_once_and_outlast_the_driver),
        cmocka_unit_test(paths_lists_what_the_subnet_administrator_gave),
        cmocka_unit_test(an_upgrade_keeps_everything_or_is_undone),
        cmocka_unit_test(an_upgrade_waits_for_the_programs_that_use_the_driver),
        cmocka_unit_test(uninstall_removes_everything),
        cmocka_unit_test(a_file_that_cannot_be_changed_is_reported),
        cmocka_unit_test(
            the_inf_makes_a_service_that_starts_on_demand_until_install_says_otherwise),
        cmocka_unit_test(an_upgrade_from_version_1_says_what_was_never_saved),
        cmocka_unit_test(uninstall_says_when_the_driver_stays_loaded),
        cmocka_unit_test(no_ping_was_lost_in_all_that),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
