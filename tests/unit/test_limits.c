#include "tests/unit/support/load.h"

static const char *nested(const char *open, const char *middle, const char *close, size_t depth)
{
    return unit_format("%s%s%s", unit_repeat(open, depth), middle, unit_repeat(close, depth));
}

static void a_limit_admits_its_number_and_names_it_beyond(void **state)
{
    (void)state;
    static const struct {
        load_context *context;
        const char *start, *piece, *end;
        size_t limit;
    } rows[] = {
        {in_variant, "params: {", "P#: 1, ", "}", 16},
        {in_variant, "pass: [", "n, ", "]", 256},
        {in_rule, "variants: [", "{block: #}, ", "]", 512},
        {in_rule, "globals: [", "g#, ", "]", 64},
        {in_rule, "args: void\nkey: [", "#, ", "]", 117},
        {in_rule, "for: {", "N#: 1, ", "}", 512},
        {in_rule, "name: ", "x", "", 65536},
        {in_args, "", "float a#, ", "", 256},
        {in_args, "float a", "[2]", "", 8},
        {in_file, "kernels: [", "{match: k, variants: {}}, ", "]", 16384},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *most =
            unit_format("%s%s", rows[i].start, unit_repeat(rows[i].piece, rows[i].limit));
        assert_true(load_text(rows[i].context(unit_format("%s%s", most, rows[i].end)))->rule_count);
        const char *more = unit_replace(rows[i].piece, "#", "0");
        const struct refusal beyond[] = {{unit_format("%s%s%s", most, more, rows[i].end),
                                          unit_format("limit of %zu ", rows[i].limit)}};
        assert_refusals(rows[i].context, beyond);
    }
}

static void deep_nesting_is_refused(void **state)
{
    (void)state;
    const struct refusal rows[] = {
        {unit_format("key: %s", nested("[", "n", "]", 10000)), "limit of 32 levels"},
        {unit_format("key: %s", nested("{a: ", "n", "}", 10000)), "limit of 32 levels"},
        {unit_format("when: %s", nested("(", "n", ")", 10000)), "limit of 64 levels"},
        {unit_format("when: %s", nested("min(1,", "n", ")", 5000)), "limit of 64 levels"},
        {unit_format("when: %s", nested("~", "n", "", 10000)), "limit of 64 levels"},
        {unit_format("when: %s", nested("1?1:", "n", "", 10000)), "limit of 64 levels"},
        {unit_format("when: %s", nested("1|1^1&1<1+1*(", "n", ")", 20)), "limit of 64 levels"},
        {unit_format("args: %s", nested("struct { ", "int a", "; } a", 1000)), "limit of 8 levels"},
    };
    assert_refusals(in_rule, rows);
}

static void big_parameters_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"struct { char a[32769]; } p", "limit of 32768 bytes"},
        {"struct { double a[4096]; char b; } p", "limit of 32768 bytes"},
        {"struct { float *a[1024]; } p", "limit of 1024 arguments and members"},
    };
    assert_refusals(in_args, rows);
}

static void aliases_and_repeats_that_multiply_are_refused(void **state)
{
    (void)state;
    const char *aliases = "a0: &a0 x\n";
    for (int i = 1; i < 12; i++)
        aliases = unit_format("%sa%d: &a%d [%s]\n", aliases, i, i,
                              unit_repeat(unit_format("*a%d, ", i - 1), 10));
    const char *long_name = unit_repeat("x", 60000);
    const struct refusal rows[] = {
        {aliases, "limit of 32 MiB"},
        {"kernels: &self [*self]", "no anchor &self comes before"},
        {in_rule(unit_format("name: %s\nfor: [%s]", long_name, unit_repeat("{}, ", 1000))),
         "limit of 32 MiB"},
        {in_rule(unit_format("name: $A$A\nfor: {A: %s}", long_name)), "limit of 65536 bytes"},
    };
    assert_refusals(in_file, rows);
}

static void the_most_variants_in_many_rules_all_get_labels(void **state)
{
    (void)state;
    const struct policy *policy =
        load_text(unit_format("kernels:\n- &r {match: k, variants: [%s]}\n%s",
                              unit_repeat("{}, ", 512), unit_repeat("- *r\n", 99)));
    assert_string_equal(policy->rules[99].variants[511].name, "reshape-512");
}

static void a_big_file_is_refused(void **state)
{
    (void)state;
    unit_write("big.yaml", unit_repeat("\n\n\n\n\n\n\n\n\n", 1 << 20));
    unit_assert_contains(load_list_error("big.yaml"), "limit of 8 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_limit_admits_its_number_and_names_it_beyond),
        UNIT_TEST(deep_nesting_is_refused),
        UNIT_TEST(big_parameters_are_refused),
        UNIT_TEST(aliases_and_repeats_that_multiply_are_refused),
        UNIT_TEST(the_most_variants_in_many_rules_all_get_labels),
        UNIT_TEST(a_big_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
