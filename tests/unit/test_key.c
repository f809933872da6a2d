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

static void a_floating_point_argument_is_shown_as_a_number(void **state)
{
    (void)state;
    static const struct {
        const char *type;
        uint64_t bits;
        const char *text;
    } rows[] = {
        {"double", 0x3feb333333333333, "0.85"},
        {"double", 0x3feb333333333334, "0.8500000000000001"},
        {"double", 0x4059000000000000, "100"},
        {"double", 0x8000000000000000, "-0"},
        {"double", 0xffefffffffffffff, "-1.7976931348623157e+308"},
        {"double", 0x7ff8000000000001, "nan(0x7ff8000000000001)"},
        {"float", 0xbdcccccd, "-0.1"},
        {"float", 0x3dccccce, "0.10000001"},
        {"float", 0x7f800000, "inf"},
        {"half", 0xbe00, "-1.5"},
        {"half", 0x0001, "5.9604645e-08"},
        {"half", 0x7e00, "nan(0x7e00)"},
        {"bfloat16", 0x4020, "2.5"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct rule *rule =
            load_rule(unit_format("args: struct { %s dt; } p\nkey: p.dt", rows[i].type));
        struct sample *sample = sample_new();
        uint64_t bits = rows[i].bits;
        sample->arguments[0] = &bits;
        assert_string_equal(text_of(rule, sample),
                            unit_format("p.dt=%s block=256x2 shared=512", rows[i].text));
    }
}

static void the_advice_suits_what_keeps_changing(void **state)
{
    (void)state;
    static const char *const rows[][3] = {
        {"key: n", "n", "give a coarser `key`, as with bucket()"},
        {"", "grid.x", "give a coarser `key`, as with bucket()"},
        {"key: bucket(n)", "bucket(n)", "leave it out of `key`, or raise"},
        {"key: alpha", "alpha", "leave it out of `key` unless"},
        {"args: long, long, int, int, long, int bits\nkey: bits", "bits", "it is the float 0.85,"},
        {"args: long, long, int, int, long, int bits", "bits", "it is a float, so declare"},
        {"key: n", "shared", "every key holds that"},
        {"key: n", "raw", "every key holds that"},
        {"variants: [{source: k.cu, constants: {N: n}}]", "n", "out of `constants`"},
    };
    struct sample *sample = sample_new();
    sample->alpha = 0.85F;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct rule *rule = load_rule(rows[i][0]);
        struct key key = key_of(rule, sample);
        size_t word = key.count - 1;
        while (word && strcmp(key_word_name(rule, word), rows[i][1]) != 0)
            word--;
        const char *kernel =
            "void k<1, 2>(pair<int, float>*, int (*)(int, int), int, int, T*, float)";
        unit_assert_contains(unit_keep(key_advice(rule, &key, word, kernel)), rows[i][2]);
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
        {"key: bucket(@alpha)", "is floating-point"},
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
        UNIT_TEST(a_floating_point_argument_is_shown_as_a_number),
        UNIT_TEST(the_advice_suits_what_keeps_changing),
        UNIT_TEST(a_thousand_sizes_share_five_keys),
        UNIT_TEST(pointers_count_as_null_equal_or_aligned),
        UNIT_TEST(clusters_and_cooperation_are_always_in_the_key),
        UNIT_TEST(each_word_has_a_name),
        UNIT_TEST(a_key_that_divides_by_zero_has_no_value),
        UNIT_TEST(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
