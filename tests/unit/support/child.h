/* A part of a test in a process of its own, since the options are read once in each. */
#ifndef KTUNE_TESTS_CHILD_H
#define KTUNE_TESTS_CHILD_H

#include "tests/unit/support/unit.h"

struct child {
    int status;
    const char *output;
    const char *errors;
};

/* The body runs in the scratch folder and gives the exit status. An assertion that fails in it
 * fails the test. The environment is only the NAME=VALUE entries, separated by semicolons. */
struct child child_run(const char *environment, int (*body)(const void *), const void *argument);

#endif
