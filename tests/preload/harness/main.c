#include "tests/preload/harness/child.h"
#include "tests/preload/harness/run.h"
#include "tests/preload/harness/world.h"

#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define MAX_TESTS 256
#define SKIPPED 77

static const char usage[] = "usage: preload-test [--gpu] [PATTERN...]\n"
                            "Runs the tests whose names fit a pattern, such as 'cache/*'.\n";

static const struct {
    const char *name;
    const struct example *examples;
} groups[] = {
    {"interception", interception_examples},
    {"hosts", host_examples},
    {"reports", report_examples},
    {"results", result_examples},
    {"survival", survival_examples},
    {"rules", rule_examples},
    {"variants", variant_examples},
    {"choice", choice_examples},
    {"cache", cache_examples},
    {"unmatched", unmatched_examples},
    {"trust", trust_examples},
    {"standby", standby_examples},
    {"families", family_examples},
    {"launcher", launcher_examples},
    {"captures", capture_examples},
    {"reviewing", reviewing_examples},
};

static int status_of(const char *command)
{
    world_enter();
    struct child child = child_run(command);
    int status = child.status;
    child_clear(&child);
    world_leave();
    return status;
}

static const char *reason_to_skip(const struct example *example)
{
    if (example->unsanitized_only && world.sanitizer)
        return "a sanitized build is linked differently";
    const char *reason = world.on_gpu ? example->simulation_only : example->gpu_only;
    if (reason || !example->needs || status_of(example->needs) == 0)
        return reason;
    print_message("`%s` fails\n", example->needs);
    return "this machine does not allow it";
}

static void test_example(void **state)
{
    const struct example *example = *state;
    const char *reason = reason_to_skip(example);
    if (reason) {
        print_message("skipped: %s\n", reason);
        skip();
    }
    const struct run *runs = example->runs;
    size_t count = 0;
    while (count < MAX_RUNS && (runs[count].app || runs[count].command))
        count++;
    assert_int_not_equal(count, 0);
    size_t passed = 0;
    world_enter();
    while (passed < count && run_passes(&runs[passed]))
        passed++;
    world_leave();
    if (passed < count)
        fail_msg("run %zu of %zu failed", passed + 1, count);
}

/* Any other failure of the application is left for the tests to show. */
static bool has_gpu(void)
{
    return status_of("unlinked-app") != SKIPPED;
}

static bool is_chosen(const char *name, char *const *patterns)
{
    bool chosen = !*patterns;
    for (; *patterns && !chosen; patterns++)
        chosen = fnmatch(*patterns, name, FNM_EXTMATCH) == 0;
    return chosen;
}

static size_t choose_tests(struct CMUnitTest *tests, char *const *patterns)
{
    static char names[MAX_TESTS][128];
    size_t count = 0;
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) {
        for (const struct example *example = groups[i].examples; example->name; example++) {
            assert_in_range(count, 0, MAX_TESTS - 1);
            snprintf(names[count], sizeof *names, "%s/%s", groups[i].name, example->name);
            tests[count] = (struct CMUnitTest){
                .name = names[count], .test_func = test_example, .initial_state = (void *)example};
            count += is_chosen(names[count], patterns);
        }
    }
    return count;
}

int main(int argc, char **argv)
{
    static struct CMUnitTest tests[MAX_TESTS];
    bool on_gpu = argc > 1 && strcmp(argv[1], "--gpu") == 0;
    size_t count = choose_tests(tests, argv + 1 + on_gpu);
    if (!count) {
        fputs(usage, stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    world_start(on_gpu);
    if (on_gpu && !has_gpu()) {
        puts("SKIPPED: the preload tests found no GPU");
        return SKIPPED;
    }
    const char *title = on_gpu ? "preload, on a GPU" : "preload, on the simulated driver";
    return _cmocka_run_group_tests(title, tests, count, NULL, NULL) != 0;
}
