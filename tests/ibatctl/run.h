/* Runs ibatctl.exe and checks what it printed. Arguments are as /bin/sh takes them. */
#ifndef IBATCTL_RUN_H
#define IBATCTL_RUN_H

#include "test.h"

/* Each fails the test unless the exit code is the one given. */
void shell(int code, const char *command);
void ctl(int code, const char *arguments);

/* Adds --json. The output must be one JSON value, of which the jq expression is true. In that,
 * ' stands for ". */
void ctl_json(int code, const char *arguments, const char *expression);

/* Of the last command. */
void assert_output(const char *whole);
void assert_output_has(const char *part);
void assert_errors_have(const char *part);

/* Ends every Windows process of this lab. Wine then reads the adapters anew. */
void restart_windows(void);

/* A group's set-up, which lengthens the deadline. */
int allow_for_a_busy_machine(void **state);

int back_end_tests(void);
int job_tests(void);
int status_tests(void);
int cluster_tests(void);
int declared_tests(void);
int inspect_tests(void);
int lookup_tests(void);
int mapping_tests(void);
int saved_tests(void);
int service_tests(void);

#endif
