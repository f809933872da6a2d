/* What a worker is doing. Its parent shares this, to report a worker that dies or hangs. */
#ifndef KTUNE_DIFFERENTIAL_PROGRESS_H
#define KTUNE_DIFFERENTIAL_PROGRESS_H

#include "policy/base/base.h"
#include "tests/differential/test_kernel.h"

#include <stdatomic.h>

enum step_kind {
    STEP_OWN,   /* The PTX compiler or a kernel runs. It is a failure if that does not end. */
    STEP_NVRTC, /* NVRTC takes minutes over a few sources, and that is no wrong result. */
};

struct progress {
    uint64_t item; /* Which of the run's kernels. */
    /* When the step began, or 0 between kernels. */
    _Atomic double since_ms;
    enum step_kind kind;
    char step[64];
    char plan[256];
    char input[4096];
};

void progress_step(struct progress *progress, enum step_kind kind, const char *step);

/* Each takes the text over. Null stands for none. */
void progress_set_plan(struct progress *progress, char *text);
void progress_set_input(struct progress *progress, char *text);

/* Prints all that it takes to understand and to replay a failure. */
void progress_report(const struct progress *progress, const struct test_kernel *kernel,
                     const char *cause);

#endif
