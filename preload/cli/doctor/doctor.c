#include "preload/cli/commands.h"
#include "preload/cli/doctor/checks.h"
#include "preload/cli/doctor/self_test.h"
#include "preload/cli/flags.h"
#include "preload/common/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_SECONDS 60
#define MOST_SECONDS 86400

static const char help[] =
    "usage: ktune doctor [OPTION...]\n"
    "\n"
    "Checks the library, the policy, the cache, the driver, the GPUs and NVRTC, tunes a tiny\n"
    "kernel in the sandbox, and says what to do about whatever does not work.\n"
    "Exits with 0 if there are at most warnings, with 1 for a problem, and with 2 for wrong "
    "usage.\n";

static int diagnose(struct checks *checks)
{
    checks_of_files(checks);
    checks_of_machine(checks);
    size_t problems = checks->counts[HEALTH_PROBLEM];
    size_t warnings = checks->counts[HEALTH_WARNING];
    printf("%zu problem%s, %zu warning%s\n", problems, usage_plural(problems), warnings,
           usage_plural(warnings));
    return problems > 0;
}

int command_doctor(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], SELF_TEST_WORD) == 0) {
        if (process_take_channel())
            self_test_launch((unsigned)strtoul(argv[2], NULL, 10));
        return 2;
    }
    const char *seconds = NULL;
    const struct flag flags[] = {
        {"timeout", 0, "SECONDS", "the time for each check with the driver or NVRTC (60)",
         &seconds},
        {0},
    };
    const struct usage usage = {"ktune doctor", help, flags};
    int status = flags_read_with_operands(&usage, argc, argv, 0);
    if (status != FLAGS_GO_ON)
        return status;
    struct checks checks = {.seconds = DEFAULT_SECONDS};
    if (!flags_read_number(&usage, flags, MOST_SECONDS, &checks.seconds))
        return 2;
    return flags_finish(&usage, diagnose(&checks));
}
