#include "tests/unit/support/load.h"

/* No two of the parts may give one fingerprint. */
static void assert_distinct(load_context *context, const char *const *parts, size_t count)
{
    const char *seen = "";
    for (size_t i = 0; i < count; i++) {
        const struct rule *rule = load_text(context(parts[i]))->rules;
        const char *fingerprint = unit_format("<%jx>", (uintmax_t)rule->fingerprint);
        if (strstr(seen, fingerprint))
            unit_fail("\"%s\" has the fingerprint of an earlier rule", parts[i]);
        seen = unit_format("%s%s", seen, fingerprint);
    }
}

static void every_key_of_a_rule_counts(void **state)
{
    (void)state;
    static const char *const parts[] = {
        "",
        "name: other",
        "match: [k, l]",
        "code: '0000000000000000'",
        "code: '0000000000000001'",
        "args: int *a",
        "args: float *a",
        "args: const float *a",
        "args: volatile float *a",
        "args: float a[1]",
        "args: float a[2]",
        "args: int a",
        "args: unsigned a",
        "args: long a",
        "sizes: {raw: n}",
        "when: n > 1",
        "when: n >= 1",
        "when: m > 1",
        "key: []",
        "key: n",
        "key: bucket(n)",
        "key: n, m",
        "reset_to_zero: out",
        "write_only: out",
        "ignore: out",
        "ignore: raw",
        "while_tuning: {m: 0}",
        "while_tuning: {m: 1}",
        "globals: a",
        "globals: b",
        "tolerance: {rtol: 0}",
        "tolerance: {rtol: 1}",
        "tolerance: {atol: 1}",
        "tolerance: {atol: 1}\nreference: {source: k.cu}",
        "tolerance: {atol: 1}\nreference: {source: k.cu, grid: 1}",
        "tolerance: {out: {atol: 1, mtol: 0.5}}",
        "tolerance: {out: {atol: 1}}",
        "search: exhaustive",
        "budget_ms: 1",
        "max_keys: 1",
        "load: early",
        "graphs: false",
        "variants: [{block: 64}, {block: 32}]",
        "sizes: {raw: 1}\nwrite_only: out",
        "sizes: {raw: 1}\nwrite_only: out\nvariants: {block: 64, zero_before_launch: out}",
    };
    assert_distinct(in_rule, parts, COUNT_OF(parts));
}

static void every_key_of_a_variant_counts(void **state)
{
    (void)state;
    static const char *const parts[] = {
        "{}",
        "name: v",
        "{name: v, kernel: a}",
        "{name: v, source: k.cu}",
        "{name: v, source: k.ptx}",
        "{name: v, source: k.cu, options: -G}",
        "{source: k.cu, launches: {kernel: a}}",
        "{source: k.cu, launches: {kernel: a, grid: 2}}",
        "{source: k.cu, launches: [{kernel: a}, {kernel: b}]}",
        "{source: k.cu, launches: [{kernel: b}, {kernel: a}]}",
        "{source: k.cu, launches: {kernel: a}, scratch: {s: 1}}",
        "{source: k.cu, launches: {kernel: a}, scratch: {s: 2}}",
        "when: 2",
        "block: 2",
        "block: 2, 2",
        "grid: 2",
        "cluster: 2",
        "shared: 2",
        "pass: []",
        "pass: n",
        "pass: alpha",
        "cooperative: true",
        "dependent_launch: true",
        "params: {A: 1}",
        "params: {B: 1}",
        "params: {A: [1, 2]}",
        "params: {A: 1, B: 2}",
        "params: {A: 2, B: 1}",
        "{params: {A: 1, B: 2}, block: A}",
        "{params: {A: 1, B: 2}, block: B}",
    };
    assert_distinct(in_variant, parts, COUNT_OF(parts));
}

static void layout_comments_and_order_do_not_count(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"when: n>1", "# why\nwhen: ( n > 0x1 ) # so"},
        {"max_keys: 1\nwhen: n", "when: n\nmax_keys: 1"},
        {"variants: {params: {A: 1, B: 2}, block: B}",
         "variants: {block: B, params: {B: 2, A: 1}}"},
        {"when: n > 4", "for: {N: 4}\nwhen: n > $N"},
    };
    static const char *const files[][2] = {
        {"kernels: {match: k, variants: {block: 1}}",
         "version: 1\nkernels:\n- {match: k, variants: [{block: 1}]}\n- {match: l, variants: {}}"},
    };
    assert_same_rules(in_rule, pairs);
    assert_same_rules(in_file, files);
}

static void the_files_place_does_not_count(void **state)
{
    (void)state;
    const char *text = in_rule("when: n");
    assert_int_equal(load_list(unit_write("a/one.yaml", text))->rules->fingerprint,
                     load_list(unit_write("b/two.yaml", text))->rules->fingerprint);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_key_of_a_rule_counts),
        UNIT_TEST(every_key_of_a_variant_counts),
        UNIT_TEST(layout_comments_and_order_do_not_count),
        UNIT_TEST(the_files_place_does_not_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
