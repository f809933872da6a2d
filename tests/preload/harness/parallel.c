#include "tests/preload/harness/parallel.h"

#include "policy/base/clock.h"
#include "policy/base/text.h"

#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_JOBS 1024

enum outcome {
    PASSED,
    SKIPPED,
    FAILED,
    OUTCOME_COUNT,
};

/* cmocka's own, so that one search finds the failures of all test programs. */
static const char *const labels[] = {"[       OK ]", "[  SKIPPED ]", "[  FAILED  ]"};

struct job {
    const struct CMUnitTest *test;
    pid_t process;
    FILE *output;
    double start_ms;
    enum outcome outcome;
};

unsigned parallel_default_jobs(void)
{
    cpu_set_t cores;
    return 1 + (sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1);
}

unsigned parallel_read_jobs(const char *argument)
{
    const char *digits = text_after(argument, "--jobs=");
    char *end;
    unsigned long jobs = digits ? strtoul(digits, &end, 10) : 0;
    return jobs && jobs <= MOST_JOBS && !*end ? (unsigned)jobs : 0;
}

static void start(struct job *job, const struct CMUnitTest *test)
{
    fflush(NULL);
    *job = (struct job){.test = test, .output = tmpfile(), .start_ms = clock_now_ms()};
    if (!job->output || (job->process = fork()) < 0)
        err(1, "cannot start %s", test->name);
    if (job->process)
        return;
    dup2(fileno(job->output), STDOUT_FILENO);
    dup2(fileno(job->output), STDERR_FILENO);
    /* Programs under test must not inherit the files of this job and the others. */
    closefrom(STDERR_FILENO + 1);
    exit(_cmocka_run_group_tests(test->name, test, 1, NULL, NULL) != 0);
}

/* cmocka's lines about a group of one begin with a bracket, and only a failure needs them. */
static void finish(struct job *job, int status)
{
    job->outcome = status ? FAILED : PASSED;
    rewind(job->output);
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, job->output) > 0;) {
        if (!status && text_after(line, labels[SKIPPED]))
            job->outcome = SKIPPED;
        if (status || (*line != '[' && !strstr(line, "SKIPPED TEST") && *line != '\n'))
            fputs(line, stdout);
    }
    free(line);
    fclose(job->output);
    job->process = 0;
    printf("%s %s (%.1f s)\n", labels[job->outcome], job->test->name,
           (clock_now_ms() - job->start_ms) / 1000);
}

static void finish_next(struct job *all, size_t started)
{
    for (;;) {
        int status;
        pid_t process = wait(&status);
        if (process < 0)
            err(1, "wait");
        for (size_t i = 0; i < started; i++) {
            if (all[i].process == process) {
                finish(&all[i], status);
                return;
            }
        }
    }
}

static size_t summarise(const char *title, const struct job *all, size_t count)
{
    size_t totals[OUTCOME_COUNT] = {0};
    for (size_t i = 0; i < count; i++)
        totals[all[i].outcome]++;
    printf("[==========] %s: %zu passed, %zu skipped, %zu failed.\n", title, totals[PASSED],
           totals[SKIPPED], totals[FAILED]);
    for (size_t i = 0; i < count; i++)
        if (all[i].outcome == FAILED)
            printf("%s %s\n", labels[FAILED], all[i].test->name);
    return totals[FAILED];
}

size_t parallel_run(const char *title, const struct CMUnitTest *tests, size_t count, unsigned jobs)
{
    if (!count)
        return 0;
    struct job *all = calloc(count, sizeof *all);
    if (!all)
        err(1, "calloc");
    printf("[==========] %s: %zu tests, %u at a time.\n", title, count, jobs);
    for (size_t started = 0, finished = 0; finished < count; finished++) {
        for (; started < count && started - finished < jobs; started++)
            start(&all[started], &tests[started]);
        finish_next(all, started);
    }
    size_t failed = summarise(title, all, count);
    free(all);
    return failed;
}
