/* conformance [CHECK]: holds the driver, simulated or real, to the behaviour that ktune relies on.
 *
 * Every check gets a fresh process, so neither a sticky error nor a hang reaches the next one. */
#include "tests/sim/conformance/child.h"
#include "tests/sim/conformance/gpu.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include <cmocka.h>

enum {
    CHECK_LIMIT_MS = 15000,
    MAX_CHECKS = 64,
};

static const struct check *const lists[] = {
    resolver_checks, code_checks,    launch_checks,  memory_checks, capture_checks,
    graph_checks,    waiting_checks, sandbox_checks, nvrtc_checks,
};

static void run_in_child(void **state)
{
    const struct check *check = *state;
    int status = child_wait(child_start(check->name), CHECK_LIMIT_MS);
    if (status == CHECK_SKIPPED)
        skip();
    if (status == CHILD_TIMED_OUT)
        fail_msg("%s had not ended after %d ms", check->name, CHECK_LIMIT_MS);
    assert_int_equal(status, EXIT_SUCCESS);
}

static int run_all(void)
{
    struct CMUnitTest tests[MAX_CHECKS];
    size_t count = 0;
    for (size_t i = 0; i < COUNT(lists); i++) {
        for (const struct check *check = lists[i]; check->name; check++) {
            check_require(EXPECT(count < MAX_CHECKS, "raise MAX_CHECKS"));
            tests[count++] = (struct CMUnitTest){
                .name = check->name, .test_func = run_in_child, .initial_state = (void *)check};
        }
    }
    return _cmocka_run_group_tests("conformance", tests, count, NULL, NULL) != 0;
}

static void run_if_listed(const struct check *check, const char *name)
{
    for (; check->name; check++) {
        if (strcmp(check->name, name) == 0) {
            gpu_start();
            check->run();
            check_finish();
        }
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    setenv("CUDA_MODULE_LOADING", "LAZY", true);
    if (argc > 1)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!gpu_open_driver())
        return CHECK_SKIPPED;
    if (argc == 1)
        return run_all();
    for (size_t i = 0; i < COUNT(lists); i++)
        run_if_listed(lists[i], argv[1]);
    run_if_listed(sandbox_roles, argv[1]);
    fprintf(stderr, "no check is named %s\n", argv[1]);
    return 2;
}
