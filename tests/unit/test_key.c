#include "policy/key.h"
#include "tests/unit/support/sample.h"

static struct key key_of(const struct rule *rule, const struct sample *sample)
{
    struct key key;
    assert_true(key_evaluate(rule, &sample->scope, &key));
    return key;
}

static const char *text_of(const struct rule *rule, const struct sample *sample)
{
    struct key key = key_of(rule, sample);
    return unit_keep(key_text(rule, key.words));
}

static void the_default_has_used_integers_and_the_divisors_of_others(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("");
    struct sample *sample = sample_new();
    assert_string_equal(text_of(rule, sample),
                        "n=1000 divisor(m)=1 grid=4x3x2 block=256x2 shared=512");
    sample->m = 64;
    assert_string_equal(text_of(rule, sample), "n=1000 grid=4x3x2 block=256x2 shared=512");
}

static void any_expression_uses_an_integer_but_handing_it_on_does_not(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"when: m", " m=-7"},
        {"sizes: {raw: m}", " m=-7"},
        {"variants: [{grid: m}]", " m=-7"},
        {"variants: [{pass: m + 1}]", " m=-7"},
        {"variants: [{pass: m}]", "divisor(m)=1"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        unit_assert_contains(text_of(load_rule(rows[i][0]), sample_new()), rows[i][1]);
}

static void a_given_key_replaces_the_grid_and_the_integers(void **state)
{
    (void)state;
    assert_string_equal(text_of(load_rule("key: bucket(n), min(m, 0)"), sample_new()),
                        "bucket(n)=1024/8 min(m, 0)=-7 block=256x2 shared=512");
    assert_string_equal(text_of(load_rule("key: []"), sample_new()), "block=256x2 shared=512");
}

static void a_bucket_is_a_power_of_two_and_a_divisor(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"1", "=1/1 "},       {"2", "=2/2 "},
        {"1022", "=1024/2 "}, {"1024", "=1024/16 "},
        {"1025", "=2048/1 "}, {"0", "=0/16 "},
        {"-4", "=0/4 "},      {"9223372036854775807", "=9223372036854775808/1 "},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct rule *rule = load_rule(unit_format("key: bucket(%s)", rows[i][0]));
        unit_assert_contains(text_of(rule, sample_new()), rows[i][1]);
    }
}

static void a_thousand_sizes_share_five_keys(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("key: bucket(n)");
    struct sample *sample = sample_new();
    const char *seen = "";
    size_t count = 0;
    for (sample->n = 1025; sample->n < 2025; sample->n++) {
        const char *text = text_of(rule, sample);
        if (!strstr(seen, text)) {
            seen = unit_format("%s%s\n", seen, text);
            count++;
        }
    }
    assert_int_equal(count, 5);
}

static void pointers_count_as_null_equal_or_aligned(void **state)
{
    (void)state;
    static const struct {
        uint64_t out, in, raw;
        const char *text;
    } rows[] = {
        {0x100, 0x210, 0x320, ""},          {0x100, 0x204, 0x301, " align(in)=4 align(raw)=1"},
        {0x100, 0, 0, " in=null raw=null"}, {0x108, 0x108, 0x108, " align(out)=8 in=out raw=out"},
        {0x100, 0x200, 0x200, " raw=in"},
    };
    const struct rule *rule = load_rule("key: []");
    struct sample *sample = sample_new();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        sample->out = rows[i].out;
        sample->in = rows[i].in;
        sample->raw = rows[i].raw;
        assert_string_equal(text_of(rule, sample),
                            unit_format("block=256x2 shared=512%s", rows[i].text));
    }
}

static void clusters_and_cooperation_are_always_in_the_key(void **state)
{
    (void)state;
    struct sample *sample = sample_new();
    sample->shape = (struct shape){.block = {32, 1, 1}, .cluster = {2, 1, 1}, .cooperative = true};
    assert_string_equal(text_of(load_rule("key: n"), sample),
                        "n=1000 block=32 cluster=2 cooperative");
}

static void each_word_has_a_name(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("");
    const char *names = "";
    for (size_t i = 0; i < key_of(rule, sample_new()).count; i++)
        names = unit_format("%s%s ", names, key_word_name(rule, i));
    assert_string_equal(names, "n m out in raw block.x block.y block.z shared cluster.x cluster.y "
                               "cluster.z cooperative grid.x grid.y grid.z ");
}

static void a_key_that_divides_by_zero_has_no_value(void **state)
{
    (void)state;
    struct key key;
    assert_false(key_evaluate(load_rule("key: n / (m + 7)"), &sample_new()->scope, &key));
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"key: n, @bucket(n) + 1", "only be a whole entry"},
        {"key: @buckets(n)", "did you mean 'bucket'?"},
        {"key: n,@, m", "a value is missing"},
        {"key: @BLOCK", "only a variant can use params"},
    };
    assert_refusals(in_rule, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(the_default_has_used_integers_and_the_divisors_of_others),
        UNIT_TEST(any_expression_uses_an_integer_but_handing_it_on_does_not),
        UNIT_TEST(a_given_key_replaces_the_grid_and_the_integers),
        UNIT_TEST(a_bucket_is_a_power_of_two_and_a_divisor),
        UNIT_TEST(a_thousand_sizes_share_five_keys),
        UNIT_TEST(pointers_count_as_null_equal_or_aligned),
        UNIT_TEST(clusters_and_cooperation_are_always_in_the_key),
        UNIT_TEST(each_word_has_a_name),
        UNIT_TEST(a_key_that_divides_by_zero_has_no_value),
        UNIT_TEST(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
