#include "run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static char output[64 * 1024];
static char errors[4096];

static void read_file(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "r");

    assert_non_null(file);
    text[fread(text, 1, size - 1, file)] = '\0';
    fclose(file);
}

void shell(int code, const char *command)
{
    char line[4096];
    int status;

    snprintf(
        line, sizeof(line),
        "ibatctl() { wine \"$IBAT_BIN/ibatctl.exe\" \"$@\"; }; { %s\n} >.out 2>.err </dev/null",
        command);
    status = system(line);
    read_file(".out", output, sizeof(output));
    read_file(".err", errors, sizeof(errors));
    if (!WIFEXITED(status) || WEXITSTATUS(status) != code)
        fail_msg("%s\nexited with %d, not %d:\n%s%s", command, WEXITSTATUS(status), code, output,
                 errors);
}

void ctl(int code, const char *arguments)
{
    char command[1024];

    snprintf(command, sizeof(command), "ibatctl %s", arguments);
    shell(code, command);
}

void ctl_json(int code, const char *arguments, const char *expression)
{
    char command[1024];
    char filter[1024];

    snprintf(command, sizeof(command), "ibatctl %s --json", arguments);
    shell(code, command);
    snprintf(filter, sizeof(filter), "length == 1 and (.[0] | %s)", expression);
    for (char *quote = filter; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    setenv("FILTER", filter, 1);
    if (system("jq -es \"$FILTER\" .out >/dev/null") != 0)
        fail_msg("%s\nprinted %s\nof which this is not true: %s", command, output, expression);
}

void assert_output(const char *whole)
{
    assert_string_equal(output, whole);
}

void assert_output_has(const char *part)
{
    if (!strstr(output, part))
        fail_msg("\"%s\" is not in:\n%s", part, output);
}

void assert_errors_have(const char *part)
{
    if (!strstr(errors, part))
        fail_msg("\"%s\" is not in:\n%s", part, errors);
}

void restart_windows(void)
{
    shell(0, "wineserver -k; wineserver -w; wineserver -p && wine hostname >/dev/null 2>&1");
}

int allow_for_a_busy_machine(void **state)
{
    (void)state;
    ctl(0, "config deadline 60000");
    return 0;
}

int main(int count, char **words)
{
    int failed;

    setenv("LC_ALL", "C.UTF-8", 1); /* Wine takes the encoding of file names from it */
    if (count == 2 && strcmp(words[1], "service") == 0)
        return service_tests();
    if (count == 2 && strcmp(words[1], "cluster") == 0)
        return cluster_tests();
    if (count == 2 && strcmp(words[1], "declared") == 0)
        return declared_tests();
    if (count == 2 && strcmp(words[1], "saved") == 0)
        return saved_tests();
    if (count == 2 && strcmp(words[1], "job") == 0)
        return job_tests();
    if (count == 2 && strcmp(words[1], "back_ends") == 0)
        return back_end_tests();
    if (count == 2 && strcmp(words[1], "status") == 0)
        return status_tests();
    failed = lookup_tests(); /* first, since it lengthens the deadline for all */
    failed += inspect_tests();
    return failed + mapping_tests();
}
