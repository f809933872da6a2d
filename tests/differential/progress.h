/* What a worker is doing. Its parent shares this, to report a worker that dies or hangs. */
#ifndef KTUNE_DIFFERENTIAL_PROGRESS_H
#define KTUNE_DIFFERENTIAL_PROGRESS_H

#include "policy/base/base.h"
#include "tests/differential/test_kernel.h"

#include <stdatomic.h>

struct progress {
    uint64_t item; /* Which of the run's kernels. */
    /* When the step began, or 0 between kernels. */
    _Atomic double since_ms;
    bool is_launch;
    char step[64];
    char plan[256];
    char input[4096];
};

void progress_step(struct progress *progress, const char *step, bool is_launch);

/* Each takes the text over. Null stands for none. */
void progress_set_plan(struct progress *progress, char *text);
void progress_set_input(struct progress *progress, char *text);

/* Prints all that it takes to understand and to replay a failure. */
void progress_report(const struct progress *progress, const struct test_kernel *kernel,
                     const char *cause);

#endif
