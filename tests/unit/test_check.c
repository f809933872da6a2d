#include "preload/cli/commands.h"
#include "tests/unit/support/child.h"

#include <stdlib.h>

#define GOOD                                                                                       \
    "kernels:\n- {name: mine, match: [a, b], variants: [{params: {B: [1, 2, 3]}}, {name: v}]}"
#define KERNEL " extern \"C\" __global__ void k(int n) {}\n"
#define SPACE "params: {A: [1, 2, 3, 4, 5, 6, 7, 8, 9], B: [1, 2, 3, 4, 5, 6, 7, 8, 9]}"
#define MAX_WORDS 8

static int run_words(const void *line)
{
    char *words[MAX_WORDS] = {0};
    char *rest = unit_defer(free, strdup(line));
    int count = 0;
    while (rest && count < MAX_WORDS - 1)
        words[count++] = strsep(&rest, " ");
    return command_check(count, words);
}

static void a_good_policy_is_summarised(void **state)
{
    (void)state;
    const char *path = unit_write("good.yaml", GOOD);
    struct child child = child_run("", run_words, "check good.yaml");
    assert_int_equal(child.status, 0);
    assert_string_equal(child.errors, "");
    assert_string_equal(child.output, unit_format("%s\n"
                                                  "  mine (line 2), matches a or b\n"
                                                  "    reshape: 3 candidates\n"
                                                  "    v: 1 candidate\n"
                                                  "1 rule, 2 variants, 4 candidates\n",
                                                  path));
}

static void an_error_fails_the_command_but_not_the_next_policy(void **state)
{
    (void)state;
    unit_write("good.yaml", GOOD);
    unit_write("bad.yaml", "kernel: []");
    struct child child = child_run("", run_words, "check bad.yaml good.yaml");
    assert_int_equal(child.status, 1);
    unit_assert_contains(child.errors, "bad.yaml:1:1: ");
    unit_assert_contains(child.output, "4 candidates");
}

static void the_default_is_what_the_library_would_load(void **state)
{
    (void)state;
    struct child child = child_run("", run_words, "check");
    assert_int_equal(child.status, 1);
    unit_assert_contains(child.errors, "no policy");
    unit_write("ktune.yaml", GOOD);
    unit_write("other.yaml", GOOD);
    unit_assert_contains(child_run("", run_words, "check").output, "1 rule,");
    unit_assert_contains(child_run("KTUNE_POLICY=ktune.yaml:other.yaml", run_words, "check").output,
                         "2 rules,");
}

static void options_end_at_two_dashes(void **state)
{
    (void)state;
    unit_write("-x", GOOD);
    assert_int_equal(child_run("", run_words, "check -x").status, 2);
    assert_int_equal(child_run("", run_words, "check -- -x").status, 0);
    unit_assert_contains(child_run("", run_words, "check ./-x --no-compile -- -x -x").output,
                         "1 rule");
    assert_int_equal(child_run("", run_words, "check ./-x --samples").status, 2);
    assert_int_equal(child_run("", run_words, "check --samples 0 ./-x").status, 2);
    unit_assert_contains(child_run("", run_words, "check --help").output, "usage: ktune check");
}

/* The rule's one variant has the source k.cu, and these further keys. */
static struct child check_source(const char *source, const char *keys, const char *line)
{
    unit_write("k.cu", source);
    unit_write(
        "ktune.yaml",
        unit_format("kernels:\n- {match: k, args: 'int n', variants: [{source: k.cu, %s}]}", keys));
    return child_run("", run_words, line);
}

static void assert_passes_quietly(struct child child, const char *output)
{
    assert_string_equal(child.errors, "");
    assert_int_equal(child.status, 0);
    unit_assert_contains(child.output, output);
}

static void assert_broken(struct child child, const char *cause)
{
    assert_int_equal(child.status, 1);
    unit_assert_contains(child.errors, "ktune.yaml:2: error: ");
    unit_assert_contains(child.errors, cause);
}

static void it_says_how_much_it_compiled(void **state)
{
    (void)state;
    assert_passes_quietly(check_source(KERNEL, "params: {A: [1, 2, 3]}", "check"),
                          "compiled 3 candidates, from 1 of 1 variant ");
    assert_passes_quietly(check_source(KERNEL, SPACE, "check --samples=2"),
                          "compiled 2 candidates");
}

static void a_broken_source_fails_unless_compiling_is_off(void **state)
{
    (void)state;
    assert_broken(check_source("oops" KERNEL, SPACE, "check"), "k.cu(1): error");
    assert_broken(check_source(KERNEL, "kernel: misspelt", "check"), "misspelt");
    assert_broken(check_source(KERNEL, "options: --no-such-flag", "check"), "no-such-flag");
    assert_broken(check_source("#include <stdio.h>\noops" KERNEL, "", "check"), "k.cu(2): error");
    assert_passes_quietly(check_source("oops", "", "check --no-compile"), "1 candidate\n");
}

static void nvcc_is_named_where_it_was_needed(void **state)
{
    (void)state;
    assert_passes_quietly(check_source("#include <stdio.h>\n" KERNEL, "", "check"),
                          " and nvcc compiled 1 candidate,");
}

static void an_architecture_that_no_nvrtc_supports_is_an_error(void **state)
{
    (void)state;
    struct child child = check_source(KERNEL, "", "check --arch 999");
    assert_int_equal(child.status, 1);
    unit_assert_contains(child.errors, "supports sm_999");
}

static void excluded_candidates_need_not_compile(void **state)
{
    (void)state;
    assert_passes_quietly(check_source("static_assert(A * B == 35, \"\");" KERNEL,
                                       SPACE ", when: n == 768 && A * B == 35", "check"),
                          "compiled 2 candidates");
}

static void some_failures_are_only_a_warning(void **state)
{
    (void)state;
    struct child child = check_source("static_assert(A == 3, \"too small\");" KERNEL,
                                      "params: {A: [1, 2, 3]}", "check");
    assert_int_equal(child.status, 0);
    unit_assert_contains(child.errors, "warning: only some candidates compile");
    unit_assert_contains(child.errors, "too small");
    unit_assert_contains(child.output, "; 2 did not compile");
}

static void any_architecture_will_do(void **state)
{
    (void)state;
    const char *source = "#if __CUDA_ARCH__ != 750\n#error\n#endif\n" KERNEL;
    assert_passes_quietly(check_source(source, "when: device.cc == 75", "check"), "1 of 1");
    assert_passes_quietly(check_source(source, "", "check --arch 75"), "1 of 1");
    assert_int_equal(check_source(source, "", "check").status, 0);
}

static void a_variant_that_no_made_up_launch_admits_is_tried_blindly(void **state)
{
    (void)state;
    const char *keys = SPACE ", when: n == 19 * 53 && A * B == 81";
    struct child child = check_source("static_assert(A * B == 81, \"\");" KERNEL, keys, "check");
    assert_int_equal(child.status, 0);
    unit_assert_contains(child.errors, "warning: cannot tell");
    assert_broken(check_source("oops" KERNEL, keys, "check"), "oops");
}

static void each_source_that_a_param_chooses_is_judged_alone(void **state)
{
    (void)state;
    unit_write("good.cu", KERNEL);
    unit_write("ktune.yaml", "kernels:\n- {match: k, args: void, variants: "
                             "[{source: $FILE.cu, params: {FILE: [good, missing]}}]}");
    assert_broken(child_run("", run_words, "check --samples 1"), "missing.cu");
}

static void recompiling_is_described_without_a_count(void **state)
{
    (void)state;
    unit_write("one.yaml", "kernels: [{match: k, variants: [{recompile: all}]}]");
    unit_assert_contains(child_run("", run_words, "check --no-compile one.yaml").output,
                         "    recompile: candidates from the kernel's PTX, with all "
                         "transformations\n1 rule, 1 variant; recompiling makes its");
    unit_write("two.yaml", "kernels: [{match: k, variants: [{recompile: [merge, no_alias]}, {}]}]");
    unit_assert_contains(child_run("", run_words, "check --no-compile two.yaml").output,
                         "PTX, with no_alias, merge\n    reshape: 1 candidate\n"
                         "1 rule, 2 variants, 1 candidate; recompiling makes its");
}

static void constants_get_sample_values_that_the_variant_admits(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"static_assert(TILES >= 1 && TILES == N / 32 && N <= 1024);" KERNEL, ""},
        {"static_assert(N == 5000);" KERNEL, ", when: n == 5000"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct child child = check_source(
            rows[i][0], unit_format("constants: {N: n, TILES: n / 32}%s", rows[i][1]), "check");
        assert_int_equal(child.status, 0);
        assert_string_equal(child.errors, "");
        unit_assert_contains(child.output, "from 1 of 1 variant");
    }
}

static void a_source_that_refuses_the_sample_values_is_not_called_broken(void **state)
{
    (void)state;
    struct child child =
        check_source("static_assert(N == 77);" KERNEL, "constants: {N: n}", "check");
    assert_int_equal(child.status, 0);
    unit_assert_contains(child.errors, "cannot tell whether this variant compiles");
    unit_assert_contains(child.errors, "`k.cu N=");
    assert_int_equal(check_source("int a[N] b;" KERNEL, "constants: {N: n}", "check").status, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_good_policy_is_summarised),
        UNIT_TEST(an_error_fails_the_command_but_not_the_next_policy),
        UNIT_TEST(the_default_is_what_the_library_would_load),
        UNIT_TEST(options_end_at_two_dashes),
        UNIT_TEST(recompiling_is_described_without_a_count),
        UNIT_TEST(constants_get_sample_values_that_the_variant_admits),
        UNIT_TEST(a_source_that_refuses_the_sample_values_is_not_called_broken),
        UNIT_TEST(it_says_how_much_it_compiled),
        UNIT_TEST(a_broken_source_fails_unless_compiling_is_off),
        UNIT_TEST(nvcc_is_named_where_it_was_needed),
        UNIT_TEST(an_architecture_that_no_nvrtc_supports_is_an_error),
        UNIT_TEST(excluded_candidates_need_not_compile),
        UNIT_TEST(some_failures_are_only_a_warning),
        UNIT_TEST(any_architecture_will_do),
        UNIT_TEST(a_variant_that_no_made_up_launch_admits_is_tried_blindly),
        UNIT_TEST(each_source_that_a_param_chooses_is_judged_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
