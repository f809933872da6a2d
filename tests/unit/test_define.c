/* `define`, `import`, and the product in `for`. */
#include "tests/unit/support/load.h"

/* The first line is the inside of `define`'s braces, and the others are a rule's. */
static const char *with_definitions(const char *part)
{
    size_t length = strcspn(part, "\n");
    return unit_format("define: {%.*s}\n%s", (int)length, part, in_rule(part + length + 1));
}

static void a_rule_is_what_its_expanded_text_says(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"\nwhen: n > 4", "BIG: n > 4\nwhen: $BIG"},
        {"\nwhen: n > 4 && m", "BIG: 'n > ${N}', N: 4\nwhen: $BIG && m"},
        {"\nwhen: n > 4", "BIG: n > $N\nfor: {N: 4}\nwhen: $BIG"},
        {"\nwhen: n > 4", "BIG: n > $N\nfor: {W: $BIG, N: 4}\nwhen: $W"},
        {"\nname: add_all", "STEM: $OP\nfor: {OP: add}\nname: ${STEM}_all"},
        {"\nkey: [n, m]", "K: [n, m]\nkey: $K"},
        {"\nkey: [1, n, m, 2]", "K: [n, m]\nkey: [1, $K, 2]"},
        {"\nkey: [n, m]", "\nfor: [{K: [n, m]}, {K: n}]\nkey: $K"},
        {"\nkey: min(n, 4, m)", "N: '4'\nkey: [min(n, $N, m)]"},
        {"\nbudget_ms: 7", "B: 7\nbudget_ms: $B"},
        {"\nvariants: [{block: 32, grid: 2}]",
         "V: {block: 64, grid: 2}\nvariants: [{<<: $V, block: 32}]"},
        {"\nvariants: [{block: 32, grid: 2}]",
         "A: {<<: $B, block: 32}, B: {grid: 2}\nvariants: [{<<: [{<<: $A}, {block: 1}]}]"},
        {"\nvariants: [{block: 32}]", "\nfor: {V: {block: 32}}\nvariants: [{<<: $V}]"},
        {"\nsizes: {raw: n}", "P: raw\nsizes: {$P: n}"},
        {"\nwhen: min(n, 1) > 4", "'OVER(a, b)': $a > $b\nwhen: $OVER(min(n, 1), 4)"},
        {"\nwhen: n + 1 + 1", "NEXT(a): $a + 1\nwhen: ${NEXT}($NEXT(n))"},
        {"\nwhen: n + 1", "NEXT(a): $a + 1, a: m\nwhen: $NEXT(n)"},
        {"\nwhen: n + m", "SUM(a): $a + $OTHER, OTHER: $a, a: m\nwhen: $SUM(n)"},
        {"\nwhen: min(n, m)", "F: min\nwhen: $F(n, m)"},
        {"\nkey: [n - m, 'min(1, n - 2)']",
         "'D(a, b)': $a - $b\nkey: [$D(n, m), min(1, $D(n, 2))]"},
        {"\nkey: [1, n, m]", "K: [n, m], FIRST(rest): [1, $rest]\nkey: $FIRST($K)"},
        {"\nvariants: [{source: k.cu, params: {B: 1}, kernel: k<$B>, options: -DX=$B}]",
         "K: k<$B>\nvariants: [{source: k.cu, params: {B: 1}, kernel: $K, options: -DX=$B}]"},
        {"\nvariants: [{source: k.cu, params: {B: 1}, kernel: k<$B>}]",
         "\nfor: {B: $B}\nvariants: [{source: k.cu, params: {B: 1}, kernel: k<$B>}]"},
    };
    assert_same_rules(with_definitions, pairs);
}

static void whole_rules_can_be_defined(void **state)
{
    (void)state;
    const struct policy *policy = load_text("define:\n"
                                            "  IDLE: {for: [{N: 1}, {N: 2}], variants: []}\n"
                                            "  BOTH(op):\n"
                                            "  - {<<: $IDLE, match: $op$N}\n"
                                            "  - {match: $op, variants: []}\n"
                                            "  ARGS: |\n"
                                            "    int n, // rows\n"
                                            "    int m\n"
                                            "kernels:\n"
                                            "- $BOTH(a)\n"
                                            "- {<<: $IDLE, match: b$N, args: $ARGS}\n");
    assert_string_equal(load_names(policy), "a1 a2 a b1 b2");
    assert_int_equal(policy->rules[0].line, 10);
    assert_int_equal(policy->rules[3].signature.parameter_count, 2);
}

static void lists_in_for_give_their_product(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"\nfor: [[{T: a}, {T: b}], [{N: 1}, {N: 2}, {N: 3}]]\nname: $T$N", "a1 a2 a3 b1 b2 b3"},
        {"TYPES: [$A, {<<: $A, T: b}], A: {T: a, W: 4}\nfor: [$TYPES, [{N: $W}]]\nname: $T$N",
         "a4 b4"},
        {"A: [{T: a}], B: [{T: b}]\nfor: [[$A, $B], [{N: 1}]]\nname: $T$N", "a1 b1"},
        {"ALL: [$A, [{N: 1}, {N: 2}]], A: [{T: a}]\nfor: $ALL\nname: $T$N", "a1 a2"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(load_names(load_text(with_definitions(rows[i][0]))), rows[i][1]);
}

static void automatic_leaves_out_single_copies(void **state)
{
    (void)state;
    const char *rule = in_rule("for: [{N: 1, D: false}, {N: 2, D: true}]\nname: r$N\n"
                               "deterministic: $D");
    assert_string_equal(load_names(load_text(unit_format("automatic: true\n%s", rule))), "r2");
}

static void imports_bring_definitions_and_no_rules(void **state)
{
    (void)state;
    unit_write("shipped/base/ktune.yaml", "define: {N: 4}");
    unit_write("lib/a.yaml", "import: [b.yaml, base]\ndefine: {V: {source: k.cu, kernel: k$N}}\n"
                             "kernels: {match: unused, variants: []}");
    unit_write("lib/b.yaml", "import: [a.yaml, base]\ndefine: {NAME: b$N}");
    unit_write("user/k.cu", "");
    unit_write("user/ktune.yaml", "import: ../lib/a.yaml\n"
                                  "kernels: {match: $NAME, args: void, variants: $V}");
    const struct policy *policy = load_list("user/ktune.yaml");
    assert_string_equal(load_names(policy), "b4");
    assert_string_equal(policy->rules->directory, unit_path("user"));
    assert_false(policy->rules->is_shipped);
    assert_string_equal(load_names(load_list("user/ktune.yaml:lib/a.yaml")), "b4 unused");
}

static void an_include_shares_no_definitions(void **state)
{
    (void)state;
    unit_write("inner.yaml", "kernels: {match: $NAME, variants: []}");
    unit_write("outer.yaml", "define: {NAME: a}\ninclude: inner.yaml");
    assert_non_null(strstr(load_list_error("outer.yaml"), "inner.yaml:1:19: 'NAME' is not"));
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"@$A: 1\n", "expected a name such as SIZE"},
        {"'F(a, @a)': 1\n", "named twice"},
        {"F(@): 1\n", "expected a name"},
        {"A @B: 1\n", "expected a colon"},
        {"@A: \n", "has no value"},
        {"A: 1, @A(x): 2\n", "defined twice"},
        {"A: $B, B: 1 + @$A\nwhen: $A", "go in a circle: 'A' uses itself"},
        {"F(a): $a\nwhen: 1 + @$F", "'F(a)' takes 1 argument, not 0"},
        {"F(a): $a\nwhen: @$F(1, 2)", "takes 1 argument, not 2"},
        {"F(a): $a\nwhen: $F@((1)", "not closed"},
        {"L: [1]\nwhen: 1 + @$L", "'L' is a list"},
        {"A: n + @zz\nwhen: $A", "(in the rule at "},
        {"A: 1\nwhen: n + @$B", "nor a definition"},
        {"A: 1\nvariants: [{<<: @$B}]", "'B' is not in `define`"},
        {"A: @1\nvariants: [{<<: $A}]", "<< takes a map"},
        {"A: 1\nfor: @$B", "'B' is not in `define`"},
        {"A: 1\nfor: {<<: @$B}", "'B' is not in `define`"},
        {"A: 1\nfor: {@A: 2}", "so `for` cannot set it"},
        {"\nfor: [[{A: 1}], [{@A: 2}]]", "set by two lists"},
        {"\nfor: [[{A: 1}], @{B: 2}]", "but not both"},
        {"\nfor: [[{A: 1}], @[]]", "at least one map"},
        {"\nfor: [[{A: 1}], [{N: 1}, {N: 0}]]\nmax_keys: @$N", "(with maps 1, 2 of `for`)"},
    };
    assert_refusals(with_definitions, rows);
    unit_write("other.yaml", "define: {A: 1}");
    static const struct refusal files[] = {
        {"define: @[A]", "expected a map"},
        {"import: @missing.yaml", "cannot read"},
        {"import: other.yaml\ndefine: {@A: 2}", "other.yaml:1"},
    };
    assert_refusals(in_file, files);
}

/* D0 is `first`. Each further definition is `step`, with the one before it for every #. */
static const char *chain(const char *first, const char *step, int count)
{
    const char *text = unit_format("D0: %s", first);
    for (int i = 1; i <= count; i++)
        text = unit_format("%s, D%d: %s", text, i,
                           unit_replace(step, "#", unit_format("$D%d", i - 1)));
    return unit_format("%s\nkey: $D%d", text, count);
}

static void what_definitions_expand_to_is_limited(void **state)
{
    (void)state;
    const struct refusal rows[] = {
        {chain("1", "#", 70), "limit of 64 levels"},
        {chain("12345678", "##", 30), "limit of 65536 bytes"},
        {chain("''", "##", 40), "limit of 32 MiB"},
        {chain("[1]", "[#, #]", 28), "limit of 32 MiB"},
        {unit_format("F(a): [[[[$a]]]]\nkey: %s1%s", unit_repeat("$F(", 12), unit_repeat(")", 12)),
         "limit of 32 levels"},
        {"'F(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)': 1\n", "limit of 16 arguments"},
        {unit_format("\nfor: [%s]", unit_repeat("[{}], ", 9)), "limit of 8 lists"},
    };
    assert_refusals(with_definitions, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_rule_is_what_its_expanded_text_says),
        UNIT_TEST(whole_rules_can_be_defined),
        UNIT_TEST(lists_in_for_give_their_product),
        UNIT_TEST(automatic_leaves_out_single_copies),
        UNIT_TEST(imports_bring_definitions_and_no_rules),
        UNIT_TEST(an_include_shares_no_definitions),
        UNIT_TEST(mistakes_are_refused),
        UNIT_TEST(what_definitions_expand_to_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
