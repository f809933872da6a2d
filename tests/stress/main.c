/* usage: stress-test [--jobs=N] [PATTERN], from the repository's root. A pattern is such as
 * 'a_trace_*'. */
#include "tests/preload/harness/parallel.h"
#include "tests/stress/scene.h"

#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_TESTS 64

static struct CMUnitTest chosen[MAX_TESTS];
static size_t chosen_count;

/* Takes the value over. */
static void put_variable(char *assignment)
{
    if (!assignment || putenv(assignment) != 0)
        err(1, "putenv");
}

static void choose(const struct CMUnitTest *tests, const char *pattern)
{
    for (; tests->name; tests++) {
        assert_in_range(chosen_count, 0, MAX_TESTS - 1);
        if (fnmatch(pattern, tests->name, FNM_EXTMATCH) == 0)
            chosen[chosen_count++] = *tests;
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    unsigned jobs = argc > 1 ? parallel_read_jobs(argv[1]) : 0;
    const char *pattern = argv[jobs ? 2 : 1] ?: "*";
    world_start(false);
    put_variable(
        text_format("LD_LIBRARY_PATH=%s/tests/stress:%s", world.build, getenv("LD_LIBRARY_PATH")));
    put_variable(
        text_format("STRESS_PRELOAD=%s %s/libktune.so", world.sanitizer ?: "", world.build));
    put_variable(text_format("KTUNE_SIM_L2=4K"));
    /* An audit changes launches as time passes, and keeps events for its samples. The tests of
     * audits ask for them. */
    put_variable(text_format("KTUNE_AUDIT=none"));
    /* malloc would count the free blocks in its threads' caches as used. */
    put_variable(text_format("GLIBC_TUNABLES=glibc.malloc.tcache_count=0"));
    /* These count memory and instructions, or start MPI, which a sanitizer disturbs. */
    if (!world.sanitizer) {
        choose(failure_tests, pattern);
        choose(rank_tests, pattern);
        choose(soak_tests, pattern);
    }
    choose(trace_tests, pattern);
    choose(thread_tests, pattern);
    choose(background_tests, pattern);
    if (!chosen_count)
        errx(2, "no test fits %s", pattern);
    return parallel_run("stress", chosen, chosen_count, jobs ?: parallel_default_jobs()) != 0;
}
