/* The keys `automatic` and `background`. */
#include "tests/unit/support/load.h"

#define AUTOMATIC "automatic: true"

/* A file with one rule. */
static void write_policy(const char *name, const char *head, const char *keys)
{
    unit_write(unit_format("%s.yaml", name),
               unit_format("%s\nkernels: {match: %s, %s variants: {}}\n", head, name, keys));
}

/* Each rule's name, with + where it is automatic. */
static const char *describe(const char *list)
{
    const struct policy *policy = load_list(list);
    const char *text = "";
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct rule *rule = &policy->rules[i];
        assert_int_equal(rule->background, rule->is_automatic);
        text =
            unit_format("%s%s%s%s", text, i ? " " : "", rule->name, rule->is_automatic ? "+" : "");
    }
    return text;
}

static void a_rule_asks_for_the_background(void **state)
{
    (void)state;
    assert_false(load_rule("")->background);
    assert_false(load_rule("background: false")->background);
    const struct rule *rule = load_rule("background: true");
    assert_true(rule->background);
    assert_false(rule->is_automatic);
}

static void included_files_are_automatic_too(void **state)
{
    (void)state;
    write_policy("top", AUTOMATIC "\ninclude: middle.yaml", "background: false,");
    write_policy("middle", "automatic: false\ninclude: end.yaml", "");
    write_policy("end", "", "");
    assert_string_equal(describe("top.yaml"), "top+ middle+ end+");
    assert_string_equal(describe("middle.yaml"), "middle end");
}

static void other_files_are_not(void **state)
{
    (void)state;
    write_policy("top", "include: [first.yaml, second.yaml]", "");
    write_policy("first", AUTOMATIC, "");
    write_policy("second", "", "");
    assert_string_equal(describe("top.yaml"), "top first+ second");
    assert_string_equal(describe("first.yaml:second.yaml"), "first+ second");
}

static void a_file_that_the_user_names_first_stays_the_users(void **state)
{
    (void)state;
    write_policy("own", "", "");
    write_policy("all", AUTOMATIC "\ninclude: own.yaml", "");
    assert_string_equal(describe("own.yaml:all.yaml"), "own all+");
}

static void rules_that_are_not_deterministic_are_left_out(void **state)
{
    (void)state;
    write_policy("top", AUTOMATIC "\ninclude: [loose.yaml, exact.yaml]", "deterministic: false,");
    write_policy("loose", "", "deterministic: false, for: [{N: 1}, {N: 2}], name: loose$N,");
    write_policy("exact", "", "deterministic: true,");
    assert_string_equal(describe("top.yaml"), "exact+");
    assert_string_equal(describe("loose.yaml"), "loose1 loose2");
}

static void bad_values_are_refused(void **state)
{
    (void)state;
    static const struct refusal in_files[] = {
        {"automatic: @sometimes\nkernels: {match: k, variants: {}}", "true or false"},
        {"automatic: @[true]\nkernels: {match: k, variants: {}}", "not a list"},
        {AUTOMATIC "\nkernels: {match: k, deterministic: @2, variants: {}}", "true or false"},
        {"@background: true\nkernels: {match: k, variants: {}}", "background"},
    };
    static const struct refusal in_rules[] = {
        {"background: @later", "true or false"},
        {"@" AUTOMATIC, "automatic"},
    };
    assert_refusals(in_file, in_files);
    assert_refusals(in_rule, in_rules);
}

/* An automatic rule ignores tolerances, so it must not find the decisions of one that does not. */
static void only_automatic_changes_a_fingerprint(void **state)
{
    (void)state;
    static const char text[] =
        "kernels: {match: k, args: 'float x[n], int n', variants: {block: 64}}";
    uint64_t plain = load_text(text)->rules->fingerprint;
    /* As the release has it, whose caches must stay valid. */
    assert_int_equal(plain, UINT64_C(0xac8506d2527369d4));
    assert_int_equal(load_text(unit_format("automatic: false\n%s", text))->rules->fingerprint,
                     plain);
    assert_true(load_text(unit_format(AUTOMATIC "\n%s", text))->rules->fingerprint != plain);
    static const char *const pairs[][2] = {{"", "background: true"}};
    assert_same_rules(in_rule, pairs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_rule_asks_for_the_background),
        UNIT_TEST(included_files_are_automatic_too),
        UNIT_TEST(other_files_are_not),
        UNIT_TEST(a_file_that_the_user_names_first_stays_the_users),
        UNIT_TEST(rules_that_are_not_deterministic_are_left_out),
        UNIT_TEST(bad_values_are_refused),
        UNIT_TEST(only_automatic_changes_a_fingerprint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
