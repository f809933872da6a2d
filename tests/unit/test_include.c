#include "tests/unit/support/load.h"

#include <sys/stat.h>
#include <unistd.h>

/* A file with one rule, which comes after the includes in the text. */
static const char *write_policy(const char *file, const char *rule, const char *includes)
{
    return unit_write(
        file, unit_format("include: [%s]\nkernels: {match: %s, variants: {}}\n", includes, rule));
}

static void own_rules_come_first_and_each_file_counts_once(void **state)
{
    (void)state;
    write_policy("a.yaml", "a", "b.yaml, c.yaml");
    write_policy("b.yaml", "b", "d.yaml");
    write_policy("c.yaml", "c", "./d.yaml");
    write_policy("d.yaml", "d", "");
    assert_string_equal(load_names(load_list("a.yaml")), "a b d c");
    assert_string_equal(load_names(load_list(":c.yaml::a.yaml:")), "c d a b");
}

static void paths_start_from_the_file_that_names_them(void **state)
{
    (void)state;
    write_policy("top.yaml", "top", "deep/middle.yaml");
    write_policy("deep/middle.yaml", "middle", "end.yaml");
    write_policy("deep/end.yaml", "right", "");
    write_policy("end.yaml", "wrong", "");
    const struct policy *policy = load_list("top.yaml");
    assert_string_equal(load_names(policy), "top middle right");
    assert_string_equal(policy->rules[2].directory, unit_path("deep"));
}

static void a_link_stands_for_the_file_it_leads_to(void **state)
{
    (void)state;
    assert_int_equal(symlink(write_policy("real/a.yaml", "a", ""), unit_path("link.yaml")), 0);
    assert_string_equal(load_list("link.yaml")->rules->directory, unit_path("real"));
}

static void shipped_policies_go_by_name_and_are_marked(void **state)
{
    (void)state;
    write_policy("shipped/softmax/ktune.yaml", "shipped", "more.yaml");
    write_policy("shipped/softmax/more.yaml", "more", "");
    write_policy("own.yaml", "own", "softmax");
    const struct policy *policy = load_list("own.yaml");
    assert_string_equal(load_names(policy), "own shipped more");
    for (size_t i = 0; i < policy->rule_count; i++)
        assert_int_equal(policy->rules[i].is_shipped, i > 0);
    unit_assert_contains(load_list_error("sofmax"), "did you mean 'softmax'?");
}

static void a_file_hides_a_shipped_name_but_a_folder_does_not(void **state)
{
    (void)state;
    write_policy("shipped/a/ktune.yaml", "shipped-a", "");
    write_policy("shipped/b/ktune.yaml", "shipped-b", "");
    write_policy("a", "own-a", "");
    unit_write("b/app.cu", "");
    assert_string_equal(load_names(load_list("a:b")), "own-a shipped-b");
}

static void a_shipped_name_may_hold_slashes(void **state)
{
    (void)state;
    write_policy("shipped/a/b/ktune.yaml", "inner", "");
    write_policy("outside/ktune.yaml", "outside", "");
    const struct policy *policy = load_list("a/b");
    assert_string_equal(load_names(policy), "inner");
    assert_true(policy->rules->is_shipped);
    unit_assert_contains(load_list_error("a/c"), "did you mean 'a/b'?");
    unit_assert_contains(load_list_error("other/b"), "no shipped policy has that name");
    unit_assert_contains(load_list_error("a/../../outside"), "cannot read");
}

static void an_error_names_the_included_file(void **state)
{
    (void)state;
    write_policy("a.yaml", "a", "b.yaml");
    const char *path = unit_write("b.yaml", "\nkernel: []");
    unit_assert_contains(load_list_error("a.yaml"), unit_format("%s:2:1: ", path));
}

static void what_is_no_file_is_refused_without_waiting(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"missing.yaml", "missing.yaml: No such file"},
        {"unheard", "no shipped policy has that name"},
        {"~/a.yaml", "~ is not expanded"},
        {".", "not a regular file"},
        {"pipe.yaml", "not a regular file"},
        {":", "no policy is named"},
    };
    assert_int_equal(mkfifo(unit_path("pipe.yaml"), S_IRWXU), 0);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        unit_assert_contains(load_list_error(rows[i][0]), rows[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(own_rules_come_first_and_each_file_counts_once),
        UNIT_TEST(paths_start_from_the_file_that_names_them),
        UNIT_TEST(a_link_stands_for_the_file_it_leads_to),
        UNIT_TEST(shipped_policies_go_by_name_and_are_marked),
        UNIT_TEST(a_file_hides_a_shipped_name_but_a_folder_does_not),
        UNIT_TEST(a_shipped_name_may_hold_slashes),
        UNIT_TEST(an_error_names_the_included_file),
        UNIT_TEST(what_is_no_file_is_refused_without_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
