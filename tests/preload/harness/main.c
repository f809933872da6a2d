#include "tests/preload/harness/child.h"
#include "tests/preload/harness/parallel.h"
#include "tests/preload/harness/run.h"
#include "tests/preload/harness/world.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TESTS 512
#define SKIPPED 77

/* Processes take turns on a GPU, so more would gain little and disturb each other's timing. */
#define GPU_JOBS 4

static const char usage[] =
    "usage: preload-test [--gpu] [--trace=on|off|both] [--jobs=N] [PATTERN...]\n"
    "Runs the examples whose names fit a pattern, such as 'cache/*'.\n"
    "  --gpu     on a GPU, in place of the simulated driver\n"
    "  --trace   with the trace, without it, or both, which is the default and compares the two\n"
    "  --jobs    examples at a time; by default the cores and one more, or 4 on a GPU\n";

static struct {
    bool on_gpu;
    bool traced, untraced;
    unsigned jobs;
} settings = {.traced = true, .untraced = true};

/* The slowest come first, so that no core is idle at the end. But a tuner in the background has the
 * lowest priority, and would starve beside other groups. */
static const struct {
    const char *name;
    const struct example *examples;
} groups[] = {
    {"families", family_examples},
    {"interception", interception_examples},
    {"hosts", host_examples},
    {"reports", report_examples},
    {"results", result_examples},
    {"exactness", exactness_examples},
    {"sums", sum_examples},
    {"survival", survival_examples},
    {"rules", rule_examples},
    {"variants", variant_examples},
    {"launches", launches_examples},
    {"recompile", recompile_examples},
    {"run_time_code", run_time_code_examples},
    {"graphs", graph_examples},
    {"overlap", overlap_examples},
    {"choice", choice_examples},
    {"cache", cache_examples},
    {"unmatched", unmatched_examples},
    {"trust", trust_examples},
    {"standby", standby_examples},
    {"launcher", launcher_examples},
    {"captures", capture_examples},
    {"reviewing", reviewing_examples},
    {"compatibility", compatibility_examples},
    {"messages", message_examples},
    {"compilers", compiler_examples},
    {"sandbox", sandbox_examples},
    {"variables", variable_examples},
    {"tables", table_examples},
    {"auto", auto_examples},
    {"audit", audit_examples},
    {"background", background_examples},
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

/* Gives how many passed before one failed. */
static size_t carry_out(const struct run *runs, size_t count, bool traced, char **launches)
{
    size_t passed = 0;
    world_enter();
    world_list_launches();
    while (passed < count && run_passes(&runs[passed], traced, &launches[passed]))
        passed++;
    world_leave();
    return passed;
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
    char *launches[MAX_RUNS] = {0};
    size_t passed = settings.traced ? carry_out(runs, count, true, launches) : count;
    bool goes_on = settings.untraced && passed == count;
    if (goes_on)
        passed = carry_out(runs, count, false, launches);
    for (size_t i = 0; i < count; i++)
        free(launches[i]);
    if (passed < count)
        fail_msg("run %zu of %zu failed, %s the trace", passed + 1, count,
                 goes_on ? "without" : "with");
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

struct batch {
    struct CMUnitTest tests[MAX_TESTS];
    char names[MAX_TESTS][128];
    size_t count;
};

static void choose_tests(struct batch *together, struct batch *alone, char *const *patterns)
{
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) {
        for (const struct example *example = groups[i].examples; example->name; example++) {
            bool is_alone = settings.on_gpu ? example->whole_gpu : example->whole_cpu;
            struct batch *batch = is_alone ? alone : together;
            assert_in_range(batch->count, 0, MAX_TESTS - 1);
            char *name = batch->names[batch->count];
            snprintf(name, sizeof *batch->names, "%s/%s", groups[i].name, example->name);
            batch->tests[batch->count] = (struct CMUnitTest){
                .name = name, .test_func = test_example, .initial_state = (void *)example};
            batch->count += is_chosen(name, patterns);
        }
    }
}

static bool read_flag(const char *flag)
{
    if (strcmp(flag, "--gpu") == 0) {
        settings.on_gpu = true;
    } else if (fnmatch("--trace=@(on|off|both)", flag, FNM_EXTMATCH) == 0) {
        settings.traced = strcmp(flag, "--trace=off") != 0;
        settings.untraced = strcmp(flag, "--trace=on") != 0;
    } else {
        settings.jobs = parallel_read_jobs(flag);
        return settings.jobs;
    }
    return true;
}

int main(int argc, char **argv)
{
    static struct batch together, alone;
    int next = 1;
    bool understood = true;
    while (understood && next < argc && argv[next][0] == '-')
        understood = read_flag(argv[next++]);
    choose_tests(&together, &alone, argv + next);
    if (!understood || !(together.count + alone.count)) {
        fputs(usage, stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    world_start(settings.on_gpu);
    if (settings.on_gpu && !has_gpu()) {
        puts("SKIPPED: the preload tests found no GPU");
        return SKIPPED;
    }
    const char *title = settings.on_gpu ? "preload, on a GPU" : "preload, on the simulated driver";
    unsigned jobs = settings.jobs ?: settings.on_gpu ? GPU_JOBS : parallel_default_jobs();
    size_t failed = parallel_run(title, together.tests, together.count, jobs);
    failed += parallel_run("preload, those that run alone", alone.tests, alone.count, 1);
    return failed != 0;
}
