/* A long trace has each launch once and in order, however the application or its writer ends. */
#include "tests/stress/app/tracing.h"
#include "tests/stress/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Their lines fill the spool twice and more. */
#define LAUNCHES 50000

#define MOST_SERIES (2 + TRACING_THREADS)

struct series {
    long launches;
    long process;
};

static long number_after(const char *line, const char *lead, char **end)
{
    const char *found = strstr(line, lead);
    return found ? strtol(found + strlen(lead), end, 10) : 0;
}

/* Gives the number of processes that they came from. */
static size_t expect_series(size_t count)
{
    assert_true(scene_count("@(right|original*)") >= count * LAUNCHES);
    struct series all[MOST_SERIES] = {0};
    FILE *trace = fopen("trace.jsonl", "re");
    assert_non_null(trace);
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, trace) > 0;) {
        char *end = line;
        long place = number_after(line, "\"grid\":[", &end);
        long number = place ? strtol(end + 1, NULL, 10) : 1;
        assert_in_range(number, 1, 1 + count);
        if (number > 1) {
            assert_int_equal(place, ++all[number].launches);
            all[number].process = number_after(line, "\"pid\":", NULL);
        }
    }
    free(line);
    fclose(trace);
    size_t processes = 1;
    for (size_t i = 2; i < 2 + count; i++) {
        assert_int_equal(all[i].launches, LAUNCHES);
        processes += all[i].process != all[2].process;
    }
    return processes;
}

static void run_quietly(const char *scenario, int status)
{
    const struct child *run = scene_run(SCENE_APP " %s %d", scenario, LAUNCHES);
    SCENE_EXPECT(run->status == status && !*run->errors);
}

static void a_trace_is_whole_after_an_exit(void **state)
{
    (void)state;
    run_quietly("trace-exit", 0);
    expect_series(1);
}

static void a_trace_is_whole_after_a_kill(void **state)
{
    (void)state;
    run_quietly("trace-die", SCENE_KILLED);
    expect_series(1);
}

static void a_trace_is_whole_and_in_order_without_its_writer(void **state)
{
    (void)state;
    run_quietly("trace-bereft", 0);
    expect_series(1);
    char *trace = world_read("trace.jsonl");
    char *before_tuning = text_format("\"grid\":[%d,", LAUNCHES - 1);
    assert_non_null(strstr(strstr(trace, before_tuning), "\"event\":\"tuned\""));
    free(before_tuning);
    free(trace);
}

static void a_trace_gives_a_subreaper_no_child(void **state)
{
    (void)state;
    run_quietly("trace-reaping", 0);
    expect_series(1);
}

static void a_trace_takes_threads(void **state)
{
    (void)state;
    run_quietly("trace-threads", 0);
    assert_int_equal(expect_series(TRACING_THREADS), 1);
}

static void a_trace_takes_a_forked_child(void **state)
{
    (void)state;
    run_quietly("trace-forked", 0);
    assert_int_equal(expect_series(3), 2);
}

static void a_trace_that_outgrows_a_limit_gets_one_warning(void **state)
{
    (void)state;
    const struct child *run =
        scene_run("prlimit --fsize=6000000 env " SCENE_APP " trace-exit %d", LAUNCHES);
    SCENE_EXPECT(run->status == 0 && strstr(run->errors, "cannot write KTUNE_TRACE"));
    SCENE_EXPECT(text_ends_with(run->errors, "File too large\n") && !strchr(run->errors, '\n')[1]);
}

const struct CMUnitTest trace_tests[] = {
    SCENE_TEST(a_trace_is_whole_after_an_exit),
    SCENE_TEST(a_trace_is_whole_after_a_kill),
    SCENE_TEST(a_trace_is_whole_and_in_order_without_its_writer),
    SCENE_TEST(a_trace_gives_a_subreaper_no_child),
    SCENE_TEST(a_trace_takes_threads),
    SCENE_TEST(a_trace_takes_a_forked_child),
    SCENE_TEST(a_trace_that_outgrows_a_limit_gets_one_warning),
    {0},
};
