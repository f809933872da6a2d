#include "preload/tuner/commands/commands.h"
#include "preload/tuner/job.h"
#include "preload/tuner/review/diagnosis.h"
#include "preload/tuner/review/rehearsal.h"
#include "preload/tuner/review/usage.h"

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

static int diagnose(struct diagnosis *diagnosis)
{
    diagnosis_of_files(diagnosis);
    diagnosis_of_machine(diagnosis);
    size_t problems = diagnosis->counts[HEALTH_PROBLEM];
    size_t warnings = diagnosis->counts[HEALTH_WARNING];
    printf("%zu problem%s, %zu warning%s\n", problems, usage_plural(problems), warnings,
           usage_plural(warnings));
    return problems > 0;
}

int command_doctor(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], REHEARSAL_WORD) == 0) {
        if (job_take_channel())
            rehearsal_act((unsigned)strtoul(argv[2], NULL, 10));
        return 2;
    }
    const char *seconds = NULL;
    const struct flag flags[] = {
        {"timeout", 0, "SECONDS", "the time for each check with the driver or NVRTC (60)",
         &seconds},
        {0},
    };
    const struct usage usage = {"ktune doctor", help, flags};
    int status = usage_read(&usage, argc, argv, 0);
    if (status != USAGE_GO_ON)
        return status;
    struct diagnosis diagnosis = {.seconds = DEFAULT_SECONDS};
    if (!usage_number(&usage, flags, MOST_SECONDS, &diagnosis.seconds))
        return 2;
    return usage_finish(&usage, diagnose(&diagnosis));
}
