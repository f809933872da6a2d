/* usage: stress-test [PATTERN], from the repository's root. A pattern is such as 'a_killed_*'. */
#include "tests/stress/scene.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

/* Takes the value over. */
static void put_variable(char *assignment)
{
    if (!assignment || putenv(assignment) != 0)
        err(1, "putenv");
}

static int run_group(const char *name, const struct CMUnitTest *tests)
{
    size_t count = 0;
    while (tests[count].name)
        count++;
    return _cmocka_run_group_tests(name, tests, count, NULL, NULL);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    world_start(false);
    put_variable(
        text_format("LD_LIBRARY_PATH=%s/tests/stress:%s", world.build, getenv("LD_LIBRARY_PATH")));
    put_variable(
        text_format("STRESS_PRELOAD=%s %s/libktune.so", world.sanitizer ?: "", world.build));
    put_variable(text_format("KTUNE_SIM_L2=4K"));
    /* malloc would count the free blocks in its threads' caches as used. */
    put_variable(text_format("GLIBC_TUNABLES=glibc.malloc.tcache_count=0"));
    int failed = run_group("threads", thread_tests) + run_group("traces", trace_tests);
    /* The others count memory and instructions, or start MPI, which a sanitizer disturbs. */
    if (!world.sanitizer)
        failed += run_group("failures", failure_tests) + run_group("ranks", rank_tests) +
                  run_group("soak", soak_tests);
    return failed != 0;
}
