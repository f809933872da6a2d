#include "preload/tuner/commands/commands.h"
#include "tests/unit/support/child.h"

#include <stdlib.h>

#define GOOD                                                                                       \
    "kernels:\n- {name: mine, match: [a, b], variants: [{params: {B: [1, 2, 3]}}, {name: v}]}"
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
    unit_assert_contains(child_run("", run_words, "check --help").output, "usage: ktune check");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_good_policy_is_summarised),
        UNIT_TEST(an_error_fails_the_command_but_not_the_next_policy),
        UNIT_TEST(the_default_is_what_the_library_would_load),
        UNIT_TEST(options_end_at_two_dashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
