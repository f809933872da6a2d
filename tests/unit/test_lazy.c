/* Includes with `for_kernels`. */
#include "policy/lazy.h"
#include "tests/unit/support/load.h"

#include <pthread.h>
#include <stdlib.h>

#define RULE(name, pattern) "{name: " name ", match: '" pattern "', variants: []}"
#define THREADS 4

static void release(void *policy)
{
    policy_free(policy);
}

static const struct policy *load_lazily(const char *text)
{
    struct error error = {0};
    struct policy *policy =
        lazy_policy_new(unit_write("ktune.yaml", text),
                        &(struct policy_places){unit_folder(), unit_path("shipped")}, &error);
    if (!policy)
        unit_fail("%s", error_text(&error));
    return unit_defer(release, policy);
}

/* The names of the kernel's rules, or the error. */
static const char *find(const struct policy *policy, enum lazy_field field, const char *kernel)
{
    struct kernel_names *names = kernel_names_new("_Z", kernel);
    struct rule_list found = {0};
    struct error error = {0};
    const char *text = "";
    if (lazy_find_rules(policy, field, names, &found, &error) < 0)
        text = unit_format("%s", error_text(&error));
    for (size_t i = 0; !error.message && i < found.count; i++)
        text = unit_format("%s%s%s", text, i ? " " : "", found.items[i]->name);
    error_clear(&error);
    free(found.items);
    kernel_names_free(names);
    return text;
}

static void rules_keep_their_order(void **state)
{
    (void)state;
    static const char root[] = "kernels: " RULE(
        "first", "*") "\n"
                      "include: [{file: a.yaml, for_kernels: [add*, sum]}, middle.yaml,\n"
                      "          {file: b, for_kernels: add}, a.yaml]";
    unit_write("a.yaml",
               "kernels: [" RULE("a1", "add<*>") ", " RULE(
                   "a2", "void ns::sum(int)") "]\n"
                                              "include: {file: inner.yaml, for_kernels: add}");
    unit_write("inner.yaml", "kernels: " RULE("inner", "add"));
    unit_write("middle.yaml", "kernels: " RULE("middle", "*"));
    unit_write("shipped/b/ktune.yaml",
               "kernels: {name: b, match: add<int>, resembles: add, variants: []}");
    assert_string_equal(load_names(load_text(root)), "first a1 a2 inner middle b");
    const struct policy *policy = load_lazily(root);
    assert_string_equal(load_names(policy), "first middle");
    assert_string_equal(find(policy, LAZY_RESEMBLES, "void add<char>()"), "b");
    assert_string_equal(find(policy, LAZY_MATCH, "void ns::add<int>()"), "first a1 inner middle b");
    assert_string_equal(find(policy, LAZY_MATCH, "void ns::sum(int)"), "first a2 middle");
    assert_string_equal(find(policy, LAZY_MATCH, "other"), "first middle");
}

static void a_file_is_read_once_and_only_for_its_kernels(void **state)
{
    (void)state;
    unit_write("a.yaml", "not yet a policy");
    unit_write("b.yaml", "kernel: []");
    const struct policy *policy =
        load_lazily("include: [{file: a.yaml, for_kernels: a}, {file: b.yaml, for_kernels: b}]");
    assert_true(lazy_has_rules(policy));
    assert_false(lazy_has_automatic_rules(policy));
    assert_string_equal(find(policy, LAZY_MATCH, "other"), "");
    unit_write("a.yaml", "kernels: " RULE("old", "a"));
    for (int round = 0; round < 2; round++) {
        assert_string_equal(find(policy, LAZY_MATCH, "a"), "old");
        unit_assert_contains(find(policy, LAZY_MATCH, "b"), "b.yaml:1:1: ");
        unit_write("a.yaml", "kernels: " RULE("new", "a"));
        unit_write("b.yaml", "kernels: " RULE("new", "b"));
    }
}

static void a_wildcard_reaches_into_template_arguments(void **state)
{
    (void)state;
    unit_write("a.yaml", "kernels: " RULE("r", "*Add*"));
    const struct policy *policy = load_lazily("include: {file: a.yaml, for_kernels: '*Add*'}");
    assert_string_equal(find(policy, LAZY_MATCH, "void apply<Add>()"), "r");
}

static void a_check_finds_what_reading_on_demand_would(void **state)
{
    (void)state;
    unit_write("common.yaml", "kernels: " RULE("r", "b"));
    unit_write("a.yaml", "include: common.yaml");
    const struct policy *policy =
        load_lazily("include: [common.yaml, {file: a.yaml, for_kernels: a}]");
    unit_assert_contains(find(policy, LAZY_MATCH, "a"), "'b' is missing");
    unit_assert_contains(load_list_error("ktune.yaml"), "'b' is missing");
}

static void a_circle_is_found_late_too(void **state)
{
    (void)state;
    unit_write("a.yaml", "include: {file: ktune.yaml, for_kernels: a}");
    const struct policy *policy = load_lazily("include: {file: a.yaml, for_kernels: a}");
    unit_assert_contains(find(policy, LAZY_MATCH, "a"), "go in a circle");
}

static void *find_first_rule(void *policy)
{
    struct kernel_names *names = kernel_names_new("a", "a");
    struct rule_list found = {0};
    struct error error = {0};
    const struct rule *rule = NULL;
    if (lazy_find_rules(policy, LAZY_MATCH, names, &found, &error) == 0 && found.count)
        rule = found.items[0];
    free(found.items);
    kernel_names_free(names);
    return (void *)rule;
}

static void racing_threads_get_the_rule_that_loading_at_once_gives(void **state)
{
    (void)state;
    static const char root[] = "automatic: true\ninclude: {file: a.yaml, for_kernels: a}";
    unit_write("a.yaml", unit_format("kernels: [%s]", unit_repeat(RULE("r", "a") ", ", 2000)));
    const struct policy *policy = load_lazily(root);
    assert_true(lazy_has_automatic_rules(policy));
    pthread_t threads[THREADS];
    void *rules[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, find_first_rule, (void *)policy), 0);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], &rules[i]), 0);
    for (size_t i = 1; i < THREADS; i++)
        assert_ptr_equal(rules[i], rules[0]);
    const struct rule *rule = rules[0];
    assert_true(rule && rule->is_automatic &&
                rule->fingerprint == load_text(root)->rules->fingerprint);
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    unit_write("a.yaml", "kernels: " RULE("a", "a"));
    static const struct refusal rows[] = {
        {"include: @{file: a.yaml}", "needs both"},
        {"include: @{for_kernels: a}", "needs both"},
        {"include: {file: a.yaml, @for_kernel: a}", "did you mean 'for_kernels'"},
        {"include: {file: a.yaml, for_kernels: @a<int>}", "without namespaces"},
        {"include: {file: @missing.yaml, for_kernels: a}", "cannot read"},
    };
    assert_refusals(in_file, rows);
    static const char *const files[][2] = {
        {"kernels: " RULE("r", "a*<int>"), "'a*' is missing from `for_kernels`"},
        {"kernels: {match: a, resembles: b, variants: []}", "'b' is missing"},
        {"kernels: {match: a, load: early, variants: []}", "`load: early` needs"},
        {"automatic: true\ninclude: a.yaml", "an automatic rule needs"},
    };
    unit_write("outer.yaml", "include: {file: inner.yaml, for_kernels: a}");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        unit_write("inner.yaml", files[i][0]);
        unit_assert_contains(load_list_error("outer.yaml"), files[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(rules_keep_their_order),
        UNIT_TEST(a_file_is_read_once_and_only_for_its_kernels),
        UNIT_TEST(a_wildcard_reaches_into_template_arguments),
        UNIT_TEST(a_check_finds_what_reading_on_demand_would),
        UNIT_TEST(a_circle_is_found_late_too),
        UNIT_TEST(racing_threads_get_the_rule_that_loading_at_once_gives),
        UNIT_TEST(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
