#include "tests/differential/progress.h"

#include "policy/base/clock.h"
#include "policy/base/file.h"
#include "policy/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void progress_step(struct progress *progress, enum step_kind kind, const char *step)
{
    snprintf(progress->step, sizeof progress->step, "%s", step);
    progress->since_ms = clock_now_ms();
    progress->kind = kind;
}

void progress_set_plan(struct progress *progress, char *text)
{
    snprintf(progress->plan, sizeof progress->plan, "%s", text ? text : "none");
    free(text);
}

void progress_set_input(struct progress *progress, char *text)
{
    snprintf(progress->input, sizeof progress->input, "%s", text ? text : "none");
    free(text);
}

/* One write, so that the reports of two workers do not mix. */
void progress_report(const struct progress *progress, const struct test_kernel *kernel,
                     const char *cause)
{
    char *text =
        required(text_format("FAILED %s, while %s: %s\nplan: %s\ninput: %s\nsource:\n%s\n"
                             "To replay it, with the PTX and each candidate's source: %s\n\n",
                             kernel->replay, progress->step, cause, progress->plan, progress->input,
                             kernel->own_source, kernel->replay));
    file_write(STDERR_FILENO, text, strlen(text));
    free(text);
}
