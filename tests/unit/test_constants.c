/* A variant's `constants`. */
#include "policy/key.h"
#include "policy/launch_inputs.h"
#include "tests/unit/support/sample.h"

#define WITH(constants) "variants: [{source: k.cu, constants: {" constants "}}]"

static const char *key_of(const char *lines)
{
    const struct rule *rule = load_rule(lines);
    struct key key;
    assert_true(key_evaluate(rule, &sample_new()->scope, &key));
    return unit_keep(key_text(rule, key.words));
}

static void they_go_into_the_kernel_or_become_defines(void **state)
{
    (void)state;
    struct candidate candidate =
        load_candidate("source: k.cu\nkernel: tile<B, N, N2>\nparams: {B: 64, UNROLL: 2}\n"
                       "constants: {TILES: n / 32, N: n, M: m, WIDE: block.x > 128}");
    struct constant_values values;
    assert_true(variant_evaluate_constants(candidate.variant, &sample_new()->scope, &values));
    assert_string_equal(unit_keep(candidate_compiled_kernel(&candidate, &values)),
                        "tile<64, 1000, N2>");
    assert_string_equal(unit_keep(candidate_compiled_defines(&candidate, &values)),
                        "#define UNROLL 2\n#define M -7\n#define TILES 31\n#define WIDE 1\n");
}

static void each_is_in_the_key_once(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {WITH("N: n, M: m"), "n=1000 m=-7 grid=4x3x2 block=256x2 shared=512"},
        {"key: []\n" WITH("TILES: n / 32, N: n"), "n=1000 n / 32=31 block=256x2 shared=512"},
        {"key: n\n" WITH("N: n, ALSO: n"), "n=1000 block=256x2 shared=512"},
        {"key: bucket(n)\n" WITH("N: n"), "bucket(n)=1024/8 n=1000 block=256x2 shared=512"},
        {"key: []\nvariants: [{source: k.cu, constants: {A: m}}, {block: 64},"
         " {source: k.cu, constants: {A: grid.y, B: m}}]",
         "m=-7 grid.y=3 block=256x2 shared=512"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(key_of(rows[i][0]), rows[i][1]);
}

static void a_launch_without_a_value_has_no_key(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("key: []\n" WITH("N: n / (m + 7)"));
    struct key key;
    struct constant_values values;
    assert_false(key_evaluate(rule, &sample_new()->scope, &key));
    assert_false(variant_evaluate_constants(rule->variants, &sample_new()->scope, &values));
}

static bool launch_cache_sees_m(const char *lines)
{
    const struct rule *rule = load_rule(lines);
    struct sample *sample = sample_new();
    struct input_plan plan;
    struct launch_inputs before = {0};
    struct launch_inputs after = {0};
    assert_true(input_plan_fill(&plan, &rule, 1));
    assert_true(launch_inputs_read(&plan, &sample->scope, &before));
    sample->m += 64;
    assert_true(launch_inputs_read(&plan, &sample->scope, &after));
    return memcmp(before.words, after.words, sizeof before.words) != 0;
}

static void the_launch_cache_reads_their_arguments(void **state)
{
    (void)state;
    assert_false(launch_cache_sees_m("key: []\n" WITH("N: n")));
    assert_true(launch_cache_sees_m("key: []\n" WITH("M: m / 2")));
}

static void names_and_values_count_in_the_fingerprint_but_not_their_order(void **state)
{
    (void)state;
    static const char *const different[] = {
        "key: n, m\nvariants: [{source: k.cu}]",
        "key: n, m\n" WITH("A: n"),
        "key: n, m\n" WITH("B: n"),
        "key: n, m\n" WITH("A: m"),
        "key: n, m\n" WITH("A: n, B: m"),
        "key: n, m\n" WITH("A: m, B: n"),
    };
    for (size_t i = 0; i < COUNT_OF(different); i++)
        for (size_t j = 0; j < i; j++)
            assert_true(load_rule(different[i])->fingerprint !=
                        load_rule(different[j])->fingerprint);
    static const char *const same[][2] = {
        {WITH("A: n / 2, B: m + 1"), WITH("B: m+1, A: n/2")},
        {WITH(""), "variants: [{source: k.cu}]"},
    };
    assert_same_rules(in_rule, same);
}

static void wrong_ones_are_refused(void **state)
{
    (void)state;
    const struct refusal rows[] = {
        {"constants: @{N: n}", "`constants` needs a `source`"},
        {"source: k.ptx\nconstants: @{N: n}", "needs a .cu or .cuh source, and 'k.ptx' is"},
        {"source: k.$E\nparams: {E: [cu, ptx]}\nconstants: @{N: n}", "'k.ptx' is compiled already"},
        {"source: k.cu\nconstants: @[n]", "{N: n}"},
        {"source: k.cu\nconstants: {@2N: n}", "'2N' is not a name for a constant"},
        {"source: k.cu\nparams: {N: 1}\nconstants: {@N: n}", "has the name of a param"},
        {"source: k.cu\nparams: {B: 1}\nconstants: {N: @n / B}", "cannot use the param 'B'"},
        {"source: k.cu\nconstants: {A: @alpha}", "alpha"},
        {"source: k.cu\nconstants: {A: @size}", "size"},
        {"source: k.cu\nconstants: {A: @[n]}", "list"},
        {"recompile: all\n@constants: {N: n}", "cannot go with `recompile`"},
        {unit_format("source: k.cu\nconstants: @{%s}", unit_repeat("C#: n, ", 17)),
         "limit of 16 constants"},
    };
    assert_refusals(in_variant, rows);
}

static void they_count_toward_the_limit_of_a_key(void **state)
{
    (void)state;
    const char *variant = "{source: k.cu, constants: {C: n + #}}, ";
    const char *head = "args: int n\nkey: @[]\nvariants: [";
    const char *fitting = unit_format("%s%s]", head, unit_repeat(variant, 117));
    assert_int_equal(load_rule(unit_replace(fitting, "@", ""))->key->part_count, 117);
    const struct refusal rows[] = {
        {unit_format("%s%s]", head, unit_repeat(variant, 118)), "over the limit of 117"},
        {unit_format("%s%s]", head, unit_repeat(variant, 200)), "over the limit of 117"},
    };
    assert_refusals(in_rule, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(they_go_into_the_kernel_or_become_defines),
        UNIT_TEST(each_is_in_the_key_once),
        UNIT_TEST(a_launch_without_a_value_has_no_key),
        UNIT_TEST(the_launch_cache_reads_their_arguments),
        UNIT_TEST(names_and_values_count_in_the_fingerprint_but_not_their_order),
        UNIT_TEST(wrong_ones_are_refused),
        UNIT_TEST(they_count_toward_the_limit_of_a_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
