/* How a run's GPU time is added to what the cache has of its program. */
#include "preload/cache/usage.h"
#include "tests/unit/support/child.h"

#include <stdlib.h>

#define CACHE "KTUNE_CACHE_DIR=cache"
#define CLOSE 1e-3
#define TOO_MANY 2000

static void add_run(const char *program, struct kernel_usage *kernels, size_t count)
{
    const struct usage_times times = {.gpu_ms = 100, .saved_ms = 10, .spent_ms = 1, .tuning_ms = 5};
    usage_add_run(&(struct program_usage){program, .runs = 1, .latest = times, .total = times,
                                          .kernels = kernels, .kernel_count = count});
}

static void release(void *usage)
{
    usage_clear(usage);
    free(usage);
}

static const struct program_usage *load(const char *program)
{
    struct program_usage *usage = malloc(sizeof *usage);
    assert_non_null(usage);
    usage_load(usage, unit_keep(usage_path(program)));
    return unit_defer(release, usage);
}

static struct kernel_usage kernel(const char *symbol, double ms)
{
    return (struct kernel_usage){
        symbol, "auto", .launches = (int64_t)ms, .run_ms = ms, .undecided_ms = ms, .total_ms = ms};
}

static int add_up(const void *unused)
{
    (void)unused;
    add_run("app", (struct kernel_usage[]){kernel("gone", 60), kernel("both", 40)}, 2);
    add_run("app", (struct kernel_usage[]){kernel("new", 70), kernel("both", 30)}, 2);
    add_run("other", (struct kernel_usage[]){kernel("both", 1)}, 1);
    const struct program_usage *usage = load("app");
    assert_int_equal(usage->runs, 2);
    assert_float_equal(usage->latest.gpu_ms, 100, CLOSE);
    assert_float_equal(usage->total.gpu_ms, 200, CLOSE);
    assert_float_equal(usage->total.saved_ms, 20, CLOSE);
    assert_float_equal(usage->total.spent_ms, 2, CLOSE);
    assert_float_equal(usage->total.tuning_ms, 10, CLOSE);
    assert_int_equal(usage->kernel_count, 3);
    const struct kernel_usage *both = &usage->kernels[1], *gone = &usage->kernels[2];
    assert_string_equal(both->symbol, "both");
    assert_int_equal(both->last_run, 2);
    assert_int_equal(both->launches, 30);
    assert_float_equal(both->run_ms, 30, CLOSE);
    assert_float_equal(both->total_ms, 70, CLOSE);
    assert_float_equal(both->undecided_ms, 70, CLOSE);
    assert_string_equal(gone->symbol, "gone");
    assert_int_equal(gone->last_run, 1);
    assert_float_equal(gone->undecided_ms, 60, CLOSE);
    assert_int_equal(load("other")->runs, 1);
    return 0;
}

/* Each of two ranks may charge the same earlier time. */
static int use_up(const void *unused)
{
    (void)unused;
    struct kernel_usage tuned = kernel("k", 10);
    tuned.undecided_ms = -30;
    add_run("app", (struct kernel_usage[]){kernel("k", 40)}, 1);
    add_run("app", &tuned, 1);
    assert_float_equal(load("app")->kernels->undecided_ms, 10, CLOSE);
    add_run("app", &tuned, 1);
    assert_float_equal(load("app")->kernels->undecided_ms, 0, CLOSE);
    assert_float_equal(load("app")->kernels->total_ms, 60, CLOSE);
    return 0;
}

static int overflow(const void *unused)
{
    (void)unused;
    struct kernel_usage *kernels = unit_defer(free, calloc(TOO_MANY, sizeof *kernels));
    assert_non_null(kernels);
    for (size_t i = 0; i < TOO_MANY; i++)
        kernels[i] = kernel(unit_format("k%zu", i), 1);
    add_run("app", kernels, TOO_MANY);
    size_t most = load("app")->kernel_count;
    assert_in_range(most, 1, TOO_MANY - 1);
    add_run("app", (struct kernel_usage[]){kernel("latest", 1)}, 1);
    const struct program_usage *usage = load("app");
    assert_int_equal(usage->kernel_count, most);
    assert_non_null(usage_find(usage, "latest"));
    assert_non_null(usage_find(usage, "k0"));
    return 0;
}

static int start_over(const void *text)
{
    add_run("app", NULL, 0);
    const char *path = unit_keep(usage_path("app"));
    unit_write(strstr(path, "cache/usage/"), text);
    add_run("app", (struct kernel_usage[]){kernel("k", 5)}, 1);
    const struct program_usage *usage = load("app");
    assert_int_equal(usage->runs, 1);
    assert_int_equal(usage->kernel_count, 1);
    assert_float_equal(usage->kernels->total_ms, 5, CLOSE);
    return 0;
}

static int add_one(const void *unused)
{
    (void)unused;
    add_run("app", (struct kernel_usage[]){kernel("k", 5)}, 1);
    return 0;
}

static void assert_quiet(struct child child)
{
    assert_string_equal(child.errors, "");
    assert_int_equal(child.status, 0);
}

static void runs_add_up_and_the_latest_kernels_come_first(void **state)
{
    (void)state;
    assert_quiet(child_run(CACHE, add_up, NULL));
}

static void a_tuning_uses_up_time_but_leaves_no_debt(void **state)
{
    (void)state;
    assert_quiet(child_run(CACHE, use_up, NULL));
}

static void a_full_list_makes_room_for_the_latest_run(void **state)
{
    (void)state;
    assert_quiet(child_run(CACHE, overflow, NULL));
}

static void a_damaged_file_is_replaced(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "",
        "{\"format\":1,\"prog",
        "{\"format\":99,\"program\":\"app\",\"runs\":7}",
        "{\"format\":1,\"program\":\"app\",\"runs\":9223372036854775807,\"kernels\":[{},3]}",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_quiet(child_run(CACHE, start_over, texts[i]));
}

static void a_cache_that_is_missing_or_unwritable_does_no_harm(void **state)
{
    (void)state;
    assert_int_equal(child_run("", add_one, NULL).status, 0);
    unit_write("cache", "a file");
    assert_quiet(child_run(CACHE, add_one, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(runs_add_up_and_the_latest_kernels_come_first),
        UNIT_TEST(a_tuning_uses_up_time_but_leaves_no_debt),
        UNIT_TEST(a_full_list_makes_room_for_the_latest_run),
        UNIT_TEST(a_damaged_file_is_replaced),
        UNIT_TEST(a_cache_that_is_missing_or_unwritable_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
