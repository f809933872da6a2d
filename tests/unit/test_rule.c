#include "tests/unit/support/load.h"

static void settings_have_defaults(void **state)
{
    (void)state;
    const struct rule *rule =
        load_text("\nkernels:\n  - {match: [a, b], variants: {block: 1}}")->rules;
    assert_string_equal(rule->name, "a");
    assert_string_equal(rule->file, unit_path("ktune.yaml"));
    assert_string_equal(rule->directory, unit_folder());
    assert_int_equal(rule->line, 3);
    assert_int_equal(rule->search, SEARCH_AUTO);
    assert_int_equal(rule->budget_ms, 10000);
    assert_int_equal(rule->max_keys, 64);
    assert_int_equal(rule->signature.parameter_count, 0);
    assert_true(rule->graphs);
    assert_false(rule->has_code || rule->load_early || rule->is_shipped);
}

static void settings_are_read(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("name: mine\ncode: 0123456789abcDEF\nsearch: coordinate\n"
                                        "budget_ms: 250\nmax_keys: 3\nload: early\ngraphs: false\n"
                                        "globals: table, ns::scale");
    assert_string_equal(rule->name, "mine");
    assert_true(rule->has_code && rule->load_early && !rule->graphs);
    assert_int_equal(rule->code, 0x0123456789abcdef);
    assert_int_equal(rule->search, SEARCH_COORDINATE);
    assert_int_equal(rule->budget_ms, 250);
    assert_int_equal(rule->max_keys, 3);
    assert_int_equal(rule->global_count, 2);
    assert_string_equal(rule->globals[1], "ns::scale");
    assert_int_equal(load_rule("search: exhaustive")->search, SEARCH_EXHAUSTIVE);
}

static void other_spellings_mean_the_same(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"reset_to_zero: [out]", "reset_to_zero: out"},
        {"ignore: [out, raw]", "ignore: out, raw"},
        {"key: [min(n, m), n]", "key: min(n, m), n"},
        {"budget_ms: 20000", "budget_ms: 2e4"},
        {"budget_ms: 20000", "budget_ms: '20_000'"},
        {"graphs: false", "graphs: No"},
        {"graphs: false", "graphs: 0"},
        {"search: coordinate", "search: Coordinate"},
        {"code: 00000000000000ff", "code: 0x00000000000000FF"},
        {"tolerance: {rtol: 1e-5}", "tolerance: {rtol: 0.00001f, atol: 0}"},
        {"", "restore_value: [out]"},
        {"", "load: lazy"},
    };
    assert_same_rules(in_rule, pairs);
}

static void each_list_marks_only_its_buffers(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("args: int a[1], int b[1], int *c, int *d\n"
                                        "reset_to_zero: a\nwrite_only: b\nignore: c");
    for (size_t i = 0; i < rule->signature.field_count; i++) {
        const struct buffer *buffer = &rule->signature.fields[i].buffer;
        assert_int_equal(buffer->reset_to_zero, i == 0);
        assert_int_equal(buffer->write_only, i == 1);
        assert_int_equal(buffer->ignore, i == 2);
    }
}

static void one_tolerance_covers_all_floating_point_buffers(void **state)
{
    (void)state;
    const struct rule *rule =
        load_rule("args: half *a, double2 *b, int *c\ntolerance: {rtol: 0.25, atol: 2}");
    for (size_t i = 0; i < 2; i++) {
        const struct buffer *buffer = &rule->signature.fields[i].buffer;
        assert_true(buffer->has_tolerance);
        assert_true(buffer->tolerance.rtol == 0.25 && buffer->tolerance.atol == 2);
    }
    assert_false(load_field(rule, "c")->buffer.has_tolerance);
}

static void a_tolerance_by_buffer_leaves_the_others_exact(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("tolerance: {raw: {atol: 0.5}}");
    const struct buffer *raw = &load_field(rule, "raw")->buffer;
    assert_true(raw->has_tolerance && raw->tolerance.rtol == 0 && raw->tolerance.atol == 0.5);
    assert_false(load_field(rule, "out")->buffer.has_tolerance);
}

static void while_tuning_gives_the_bytes_that_the_kernel_reads(void **state)
{
    (void)state;
    static const struct {
        const char *type;
        const char *value;
        uint64_t bits;
    } rows[] = {
        {"int", "-2", 0xfffffffe},
        {"int8_t", "-128", 0x80},
        {"bool", "true", 1},
        {"size_t", "0xffffffffffffffff", UINT64_MAX},
        {"float", "0.1", 0x3dcccccd},
        {"float", "-0.0", 0x80000000},
        {"double", "1", 0x3ff0000000000000},
        {"half", "65504", 0x7bff},
        {"half", "6e-8", 1},
        {"half", "1.9999", 0x4000},
        {"bfloat16", "-1.5", 0xbfc0},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct rule *rule = load_rule(
            unit_format("args: %s a, int b\nwhile_tuning: {a: %s}", rows[i].type, rows[i].value));
        const struct field *field = load_field(rule, "a");
        assert_true(field->has_tuning_value && !load_field(rule, "b")->has_tuning_value);
        assert_memory_equal(field->tuning_value, &rows[i].bits, field->size);
    }
}

static void for_repeats_the_rule_with_each_map(void **state)
{
    (void)state;
    const struct policy *policy = load_text(
        in_rule("for: [{T: float, N: 4}, {T: unsigned char, N: 16}]\nmatch: add<$T>\n"
                "args: $T *x\nvariants:\n- kernel: add_${N}x<$T, $W>\n  params: {W: $N}"));
    assert_string_equal(load_names(policy), "add<float> add<unsigned char>");
    const struct rule *second = &policy->rules[1];
    assert_int_equal(load_field(second, "x")->buffer.element_size, 1);
    assert_string_equal(second->variants->kernel, "add_16x<unsigned char, $W>");
    assert_int_equal(second->variants->groups->axes->values->number, 16);
}

static void for_replaces_whole_names_once(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("for: {T: a, TT: b, E: ''}\nname: $T-$TT-${T}T$E");
    assert_string_equal(rule->name, "a-b-aT");
}

static void wrong_settings_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"@reset_to_zeros: [out]", "is not a key of a rule; did you mean 'reset_to_zero'?"},
        {"@block: 64", "'block' is a key of a variant"},
        {"search: @exhaustiv", "did you mean 'exhaustive'?"},
        {"load: @eager", "is not early or lazy"},
        {"graphs: @maybe", "expected true or false"},
        {"budget_ms: @0", "is not from 1 to 4294967295"},
        {"budget_ms: @10 s", "expected a whole number"},
        {"budget_ms: @10.000", "expected a whole number"},
        {"max_keys: @1.5", "expected a whole number"},
        {"code: @c0ffee", "16 hexadecimal digits"},
        {"name: @[a]", "expected one value, not a list"},
        {"name: \"a\\nb\"", "'a<U+000A>b' holds a control character"},
        {"match: @[]", "needs a pattern"},
        {"match: \u201ck\u201d", "typographic"},
        {"match: a\uff0cb", "<U+FF0C> is a typographic or full-width character"},
        {"when:@", "a value is missing"},
        {"globals: [a, @a]", "listed twice"},
        {"globals: @a[4]", "not the name of a variable"},
        {"globals: table\nwhen: @table", "can only be used in `pass`"},
    };
    assert_refusals(in_rule, rows);
}

static void wrong_trial_settings_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"reset_to_zero: [@otu]", "is not a buffer in `args`; did you mean 'out'?"},
        {"reset_to_zero: @in", "'in' is const"},
        {"write_only: out, @raw", "needs the size of 'raw'"},
        {"reset_to_zero: out\nwrite_only: @out", "cannot be both"},
        {"ignore: @n", "is not a buffer"},
        {"restore_value: @rwa", "did you mean 'raw'?"},
        {"while_tuning: {@out: 0}", "is not a scalar"},
        {"while_tuning: {n: @2147483648}", "out of range for the type of 'n'"},
        {"while_tuning: {n: @0.5}", "expected a whole number"},
        {"while_tuning: {alpha: @1e39}", "out of range"},
        {"args: unsigned u\nwhile_tuning: {u: @-1}", "out of range"},
        {"tolerance: @1e-5", "expected a map such as {rtol:"},
        {"tolerance: @{}", "needs at least one of rtol, atol and mtol"},
        {"reference: @{source: k.cu}", "only for buffers with a `tolerance`"},
        {"tolerance: {rtol: 0}\nreference: @{kernel: a}", "needs a `source`"},
        {"tolerance: {rtol: 0}\nreference: @k.cu", "expected a map"},
        {"tolerance: {rtol: 0}\nreference: {source: k.cu, @params: {A: 1}}",
         "not a key of a reference"},
        {"tolerance: {mtol: @1}", "must be less than 1"},
        {"args: float *a\ntolerance: @{mtol: 0.1}", "'a', so that needs a size"},
        {"tolerance: {@rtoll: 1}", "did you mean 'rtol'?"},
        {"tolerance: {rtol: @-1}", "cannot be negative"},
        {"tolerance: {rtol: @.inf}", "a finite number"},
        {"tolerance:\n  rtol: @0,001", "such as 0.001"},
        {"tolerance: {out: @1e-5}", "expected a map"},
        {"args: int *a\ntolerance: {@a: {atol: 1}}", "compared exactly"},
        {"args: const float *a\ntolerance: @{atol: 1}", "that is not const"},
    };
    assert_refusals(in_rule, rows);
}

static void wrong_repeats_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"for: @[]", "at least one map"},
        {"for: [@float]", "expected a map"},
        {"for: {@T: [float, double]}", "needs one value in each map"},
        {"for: {@$T: float}", "is not a name"},
        {"for: {TYPE: float}\nmatch: k<$@TYEP>", "did you mean 'TYPE'?"},
        {"for: [{N: 1}, {N: 0}]\nmax_keys: @$N", "(with map 2 of `for`)"},
    };
    assert_refusals(in_rule, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(settings_have_defaults),
        UNIT_TEST(settings_are_read),
        UNIT_TEST(other_spellings_mean_the_same),
        UNIT_TEST(each_list_marks_only_its_buffers),
        UNIT_TEST(one_tolerance_covers_all_floating_point_buffers),
        UNIT_TEST(a_tolerance_by_buffer_leaves_the_others_exact),
        UNIT_TEST(while_tuning_gives_the_bytes_that_the_kernel_reads),
        UNIT_TEST(for_repeats_the_rule_with_each_map),
        UNIT_TEST(for_replaces_whole_names_once),
        UNIT_TEST(wrong_settings_are_refused),
        UNIT_TEST(wrong_trial_settings_are_refused),
        UNIT_TEST(wrong_repeats_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
