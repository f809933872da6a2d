/* How a policy's `recompile` is read. */
#include "policy/key.h"
#include "policy/recompiled.h"
#include "tests/unit/support/sample.h"

#define RECOMPILES "variants: [{recompile: all}]"

static const char *key_of(const struct rule *rule, const struct sample *sample)
{
    struct key key;
    assert_true(key_evaluate(rule, &sample->scope, &key));
    return unit_keep(key_text(rule, key.words));
}

static void it_takes_all_or_a_list(void **state)
{
    (void)state;
    assert_int_equal(load_variant("recompile: all")->recompile, TRANSFORM_ALL);
    assert_int_equal(load_variant("recompile: [merge, no_alias]")->recompile,
                     1U << TRANSFORM_MERGE | 1U << TRANSFORM_NO_ALIAS);
    for (unsigned i = 0; i < TRANSFORM_COUNT; i++)
        assert_int_equal(
            load_variant(unit_format("recompile: %s", transformation_names[i]))->recompile,
            1U << i);
    static const char *const same[][2] = {
        {"recompile: merge, reshape", "recompile: [reshape, merge]"},
        {"recompile: [all, merge]", "recompile: all"},
    };
    assert_same_rules(in_variant, same);
    assert_true(load_rule(RECOMPILES)->fingerprint !=
                load_rule("variants: [{recompile: merge}]")->fingerprint);
}

static void it_needs_no_args_and_has_a_default_name(void **state)
{
    (void)state;
    const struct rule *rule =
        load_text("kernels: [{match: k, variants: [{recompile: all}, {recompile: merge}, "
                  "{recompile: reshape, name: mine, when: grid.x > 8}]}]")
            ->rules;
    assert_true(rule->recompiles);
    assert_string_equal(rule->variants[0].name, "recompile");
    assert_string_equal(rule->variants[1].name, "recompile-2");
    assert_string_equal(rule->variants[2].name, "mine");
    assert_false(load_rule("")->recompiles);
}

static void the_default_key_has_a_bucket_of_the_blocks_and_no_unused_scalar(void **state)
{
    (void)state;
    static const struct {
        uint32_t grid[3];
        const char *blocks;
    } rows[] = {
        {{1, 1, 1}, "1"},   {{2, 1, 1}, "4"},  {{4, 4, 1}, "16"},
        {{17, 1, 1}, "64"}, {{4, 3, 2}, "64"}, {{65, 1, 1}, "256"},
    };
    const struct rule *rule = load_rule("args: float *out, float *in, int n, int m\n" RECOMPILES);
    struct sample *sample = sample_new();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        memcpy(sample->shape.grid, rows[i].grid, sizeof rows[i].grid);
        assert_string_equal(key_of(rule, sample),
                            unit_format("blocks<=%s block=256x2 shared=512", rows[i].blocks));
    }
}

static void used_integers_a_given_key_and_other_variants_change_the_key(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {RECOMPILES, "n=1000 blocks<=64 block=256x2 shared=512"},
        {"key: m\n" RECOMPILES, "m=-7 block=256x2 shared=512"},
        {"variants: [{recompile: all}, {block: 64}]",
         "n=1000 divisor(m)=1 grid=4x3x2 block=256x2 shared=512"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(key_of(load_rule(rows[i][0]), sample_new()), rows[i][1]);
}

static void graphs_get_winners_unless_the_rule_says_no(void **state)
{
    (void)state;
    assert_true(load_rule("")->graphs);
    assert_true(load_rule(RECOMPILES)->graphs);
    assert_false(load_rule("graphs: false\n" RECOMPILES)->graphs);
    assert_true(load_rule("graphs: true\n" RECOMPILES)->graphs);
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"recompile: @[]", "needs `all` or a list of transformations"},
        {"recompile: @reshap", "did you mean 'reshape'?"},
        {"recompile: [merge, @true]", "`all` or a transformation"},
        {"recompile: @{merge: 4}", "map"},
        {"recompile: all\n@block: 64", "`block` cannot go with `recompile`"},
        {"@source: k.cu\nrecompile: all", "`source` cannot go with `recompile`"},
        {"recompile: all\n@params: {B: 1}", "`params` cannot go with `recompile`"},
    };
    assert_refusals(in_variant, rows);
    static const struct refusal misplaced[] = {{"@recompile: all", "is a key of a variant"}};
    assert_refusals(in_rule, misplaced);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(it_takes_all_or_a_list),
        UNIT_TEST(it_needs_no_args_and_has_a_default_name),
        UNIT_TEST(the_default_key_has_a_bucket_of_the_blocks_and_no_unused_scalar),
        UNIT_TEST(used_integers_a_given_key_and_other_variants_change_the_key),
        UNIT_TEST(graphs_get_winners_unless_the_rule_says_no),
        UNIT_TEST(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
