#include "tests/unit/support/sample.h"

static const char *all_candidates(const char *lines)
{
    struct candidate candidate = load_candidate(lines);
    const char *text = "";
    uint64_t count = 0;
    do {
        text = unit_format("%s%s;", text, unit_keep(candidate_text(&candidate)));
        count++;
    } while (candidate_next(&candidate));
    assert_int_equal(count, candidate_count(candidate.variant));
    return text;
}

/* The geometry for the sample launch, or why there is none. */
static const char *shape_of(const char *lines)
{
    struct candidate candidate = load_candidate(lines);
    struct shape shape;
    const char *reason = candidate_shape(&candidate, &sample_new()->scope, &shape);
    if (reason)
        return reason;
    return unit_format("%ux%ux%u of %ux%ux%u, cluster %ux%ux%u, shared %u%s", shape.grid[0],
                       shape.grid[1], shape.grid[2], shape.block[0], shape.block[1], shape.block[2],
                       shape.cluster[0], shape.cluster[1], shape.cluster[2], shape.shared,
                       shape.cooperative ? ", cooperative" : "");
}

static void params_give_every_combination_or_the_chosen_ones(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"name: v", "v;"},
        {"name: v\nparams: {A: [1, 0x10], B: [x, y]}",
         "v A=1 B=x;v A=1 B=y;v A=16 B=x;v A=16 B=y;"},
        {"name: v\nparams: [{A: 1, B: 2}, {B: [3, 4], A: -5}]", "v A=1 B=2;v A=-5 B=3;v A=-5 B=4;"},
        {"name: v\nparams: {T: [pair<int, int>, True, 0.5f]}",
         "v T=pair<int, int>;v T=true;v T=0.5f;"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(all_candidates(rows[i][0]), rows[i][1]);
}

static void huge_spaces_are_counted_but_never_listed(void **state)
{
    (void)state;
    const char *ten = unit_format("\n  P#: [%s]", unit_repeat("#, ", 10));
    const char *hundred = unit_format("\n  P#: [%s]", unit_repeat("#, ", 100));
    assert_int_equal(candidate_count(load_variant(unit_format("params:%s", unit_repeat(ten, 9)))),
                     1000000000);
    assert_int_equal(
        candidate_count(load_variant(unit_format("params:%s", unit_repeat(hundred, 16)))),
        UINT64_MAX);
}

static void labels_default_and_are_unique(void **state)
{
    (void)state;
    static const char *const names[] = {"reshape-2", "fast",    "k.cu",
                                        "k.cu-2",    "reshape", "original-2"};
    const struct rule *rule = load_rule("variants: [{block: 1}, {source: k.cu, kernel: fast}, "
                                        "{source: ./k.cu}, {source: k.cu}, {name: reshape}, "
                                        "{kernel: original}]");
    assert_int_equal(rule->variant_count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(rule->variants[i].name, names[i]);
}

static void geometry_follows_the_keys_or_the_original(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"name: same", "4x3x2 of 256x2x1, cluster 0x0x0, shared 512"},
        {"block: 100", "11x6x2 of 100x1x1"},
        {"block: 64, 4, 4", "16x2x1 of 64x4x4"},
        {"grid: n", "1000x1x1 of 256x2x1"},
        {"params: {B: 128}\nblock: B\ngrid: [ceil_div(n, B), 2]", "8x2x1 of 128x1x1"},
        {"cluster: 2\nshared: 0", "cluster 2x1x1, shared 0"},
        {"shared: shared + 4 * n\ncooperative: true", "shared 4512, cooperative"},
        {"params: {ON: true}\nwhen: ON && n > 999", "4x3x2"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        unit_assert_contains(shape_of(rows[i][0]), rows[i][1]);
}

static void a_candidate_says_why_it_is_not_for_a_launch(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"when: n % 16 == 0", "`when` does not hold"},
        {"block: 0", "its block"},
        {"grid: 1, m", "its grid"},
        {"grid: 1 << 32", "its grid"},
        {"cluster: n / 0", "its cluster"},
        {"shared: m", "its shared bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        unit_assert_contains(shape_of(rows[i][0]), rows[i][1]);
}

static void params_go_into_the_kernel_or_become_defines(void **state)
{
    (void)state;
    struct candidate candidate = load_candidate(
        "source: k.cu\nkernel: tile_$T<B, B2, 4>\nparams: {B: 64, T: half, UNROLL: 2, tile: 8}");
    assert_string_equal(unit_keep(candidate_kernel(&candidate)), "tile_half<64, B2, 4>");
    assert_string_equal(unit_keep(candidate_defines(&candidate)),
                        "#define UNROLL 2\n#define tile 8\n");
    assert_string_equal(unit_keep(candidate_expand(&candidate, "B-$B-${T}x")), "B-64-halfx");
}

static void options_are_split_into_words(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"--maxrregcount=$R  -I include", "--maxrregcount=$R|-I|include|"},
        {"-I 'my headers' -DA=\"1 + 2\"", "-I|my headers|-DA=1 + 2|"},
        {"[-I, my headers, -Iother headers, -DA=1 - 2]",
         "-I|my headers|-Iother headers|-DA=1 - 2|"},
        {"[-I my headers, --pre-include a.h]", "-I|my headers|--pre-include|a.h|"},
        {"[--use_fast_math -I include]", "--use_fast_math|-I|include|"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct variant *variant =
            load_variant(unit_format("source: k.cu\nparams: {R: 32}\noptions: %s", rows[i][0]));
        const char *words = "";
        for (size_t j = 0; j < variant->option_count; j++)
            words = unit_format("%s%s|", words, variant->options[j]);
        assert_string_equal(words, rows[i][1]);
    }
}

static void pass_has_values_copies_and_globals(void **state)
{
    (void)state;
    const struct variant *variant =
        load_rule("globals: a, b\nvariants:\n- pass: out + 4, alpha, b, min(n, 5)")->variants;
    struct sample *sample = sample_new();
    static const uint64_t addresses[] = {0xa00, 0xb00};
    sample->scope.globals = addresses;
    assert_true(variant->has_pass);
    assert_int_equal(variant->pass_count, 4);
    assert_int_equal(sample_evaluate(variant->pass[0].value, &sample->scope), sample->out + 4);
    assert_null(variant->pass[1].value);
    assert_int_equal(variant->pass[1].parameter, 5);
    assert_int_equal(variant->pass[1].size, sizeof(float));
    assert_int_equal(sample_evaluate(variant->pass[2].value, &sample->scope), 0xb00);
    assert_int_equal(sample_evaluate(variant->pass[3].value, &sample->scope), 5);
}

static void a_passed_struct_runs_to_the_parameters_end(void **state)
{
    (void)state;
    const struct passed *pass =
        load_rule("args: struct { int n; float f; } p\nvariants:\n- pass: p, p.f")->variants->pass;
    assert_true(!pass[0].value && pass[0].offset == 0 && pass[0].size == 0);
    assert_true(!pass[1].value && pass[1].offset == 4 && pass[1].size == 4);
}

static void launch_settings_are_read(void **state)
{
    (void)state;
    const struct rule *rule =
        load_rule("sizes: {raw: 1}\nwrite_only: out\nvariants: [{zero_before_launch: out, "
                  "dependent_launch: true}, {pass: []}]");
    const struct variant *variants = rule->variants;
    assert_int_equal(variants[0].zero_count, 1);
    static const struct refusal unsized[] = {
        {"write_only: out\nvariants: {zero_before_launch: @out}", "'raw' needs a size too"}};
    assert_refusals(in_rule, unsized);
    assert_ptr_equal(variants[0].zero_before_launch[0], load_field(rule, "out"));
    assert_true(variants[0].dependent_launch && !variants[0].cooperative && !variants[0].has_pass);
    assert_true(variants[1].has_pass && !variants[1].pass_count && !variants[1].dependent_launch);
}

static void other_spellings_mean_the_same(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"params: {B: [128]}", "params: {B: 128}"},
        {"params: {B: [1, 2]}", "params:\n  B: 1, 2"},
        {"block: 16, 8", "block: [16, 8]"},
        {"grid: ceil_div(n, 8), 1", "grid: [ceil_div(n, 8), 1]"},
        {"kernel: k<4, 2>\ngrid: min(n, m)", "{kernel: k<4, 2>, grid: min(n, m)}"},
        {"when: n < 4\nblock: 8", "{when: n < 4, block: 8}"},
    };
    assert_same_rules(in_variant, pairs);
}

static void wrong_params_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"params: {BLOCK: 1}\nblock: @BLCOK", "did you mean 'BLOCK'?"},
        {"params: {B: [1, big]}\nblock: @B", "has the value 'big', which is not an integer"},
        {"params:\n@BLOCK: 1", "if it belongs under `params`, indent it"},
        {"params: {B:[1, 2]}", "put a space after the colon"},
        {"params: {B: @[]}", "at least one value"},
        {"params: {B: [16, @0x10]}", "the value 16 is listed twice"},
        {"params: {B: [@064]}", "octal"},
        {"params: {@n: 1}", "has the name of an argument"},
        {"params: {@block: 1}", "has the name of a built-in"},
        {"params: {@2D: 1}", "is not a name for a param"},
        {"params: [@64, 128]", "expected a map"},
        {"params: [{A: 1}, {@B: 1}]", "the first map of `params` lacks 'B'"},
        {"params: [{A: 1, B: 1}, @{A: 2}]", "this map of `params` lacks 'B'"},
    };
    assert_refusals(in_variant, rows);
}

static void wrong_sources_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"source: @missing.cu", "missing.cu: No such file"},
        {"source: @kernels\\k.cu", "write / between folders"},
        {"source: @k.py", "does not end in .cu"},
        {"params: {E: [cu, c]}\nsource: @k.$E", "'k.c' does not end in"},
        {"params: {REGS: 1}\nsource: k.cu\noptions: -D$REG", "did you mean 'REGS'?"},
        {"options: @-O3", "needs a `source`"},
        {"source: k.ptx\noptions: @-O3", "compiled already"},
        {"source: k.cu\noptions: -I @'open", "is not closed"},
        {"source: k.cu\noptions: \u2013use_fast_math", "typographic"},
    };
    assert_refusals(in_variant, rows);
    unit_write("ktune.yaml", "kernels: {match: k, variants: {source: k.cu}}");
    unit_assert_contains(load_list_error("ktune.yaml"), "needs the rule's `args`");
}

static void wrong_settings_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"@blocks: 1", "is not a key of a variant; did you mean 'block'?"},
        {"block: 1\n@tolerance: {rtol: 1}", "'tolerance' is a key of a rule"},
        {"@256", "expected a map such as {block: 256}"},
        {"{block: 16, @8}", "put a value that holds a comma in quotes"},
        {"block: @1, 2, 3, 4", "one to three expressions, not 4"},
        {"name: @original", "is for the application's kernel"},
        {"cooperative: @2", "expected true or false"},
        {"zero_before_launch: @out", "must be in `write_only`"},
        {"zero_before_launch: @raw", "needs the size of 'raw'"},
        {"pass: out, @alpha * 2", "is floating-point"},
    };
    assert_refusals(in_variant, rows);
    static const struct refusal twins[] = {
        {"variants: [{name: a}, {name: @a}]", "another variant"}};
    assert_refusals(in_rule, twins);
}

static void each_launch_has_its_kernel_and_shape(void **state)
{
    (void)state;
    const struct variant *variant =
        load_rule("variants: {source: k.cu, params: {A: 2, B: 3, C: 4}, scratch: {b: A * n, a: 0}, "
                  "launches: [{kernel: 'one<A>', grid: B, pass: [b + 8]}, {kernel: 'two<B>'}]}")
            ->variants;
    struct candidate candidate;
    candidate_first(&candidate, variant, 0);
    assert_string_equal(unit_keep(candidate_defines(&candidate)), "#define C 4\n");
    struct candidate second = candidate_for_kernel(&candidate, 1);
    assert_string_equal(unit_keep(candidate_kernel(&second)), "two<3>");

    struct candidate first = candidate_for_kernel(&candidate, 0);
    struct scope scope = sample_new()->scope;
    scope.params = candidate.numbers;
    scope.globals = (const uint64_t[]){0x100, 0x200};
    struct shape shape;
    assert_null(candidate_shape(&first, &scope, &shape));
    assert_int_equal(shape.grid[0], 3);
    assert_int_equal(sample_evaluate(first.variant->pass[0].value, &scope), 0x208);
    uint64_t bytes[POLICY_MAX_SCRATCH];
    assert_true(variant_evaluate_scratch(variant, &scope, bytes));
    assert_true(bytes[0] == 0 && bytes[1] == 2000);
}

#define LAUNCHES "source: k.cu\nlaunches: {kernel: a}\n"

static void wrong_launches_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"launches: @{kernel: a}", "needs a `source`"},
        {"source: k.cu\nlaunches: @[]", "takes 1 to 8 launches, not 0"},
        {"source: k.cu\nlaunches: [@{grid: 1}]", "needs a `kernel`"},
        {"source: k.cu\nlaunches: [@a]", "expected a map"},
        {"source: k.cu\nlaunches: {kernel: a, @gird: 1}", "did you mean 'grid'?"},
        {"source: k.cu\nscratch: @{a: 1}", "needs `launches`"},
        {LAUNCHES "grid: @1", "`grid` belongs in each of them"},
        {LAUNCHES "dependent_launch: @true", "never start early"},
        {LAUNCHES "scratch: @4", "expected a map"},
        {LAUNCHES "scratch: {@n: 4}", "has the name of an argument"},
        {LAUNCHES "params: {B: 1}\nscratch: {@B: 4}", "has the name of a param"},
        {"source: k.cu\nscratch: {s: 4}\nlaunches: {kernel: a, grid: @s}",
         "only be used in `pass`"},
    };
    assert_refusals(in_variant, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(params_give_every_combination_or_the_chosen_ones),
        UNIT_TEST(huge_spaces_are_counted_but_never_listed),
        UNIT_TEST(labels_default_and_are_unique),
        UNIT_TEST(geometry_follows_the_keys_or_the_original),
        UNIT_TEST(a_candidate_says_why_it_is_not_for_a_launch),
        UNIT_TEST(params_go_into_the_kernel_or_become_defines),
        UNIT_TEST(options_are_split_into_words),
        UNIT_TEST(pass_has_values_copies_and_globals),
        UNIT_TEST(a_passed_struct_runs_to_the_parameters_end),
        UNIT_TEST(launch_settings_are_read),
        UNIT_TEST(other_spellings_mean_the_same),
        UNIT_TEST(wrong_params_are_refused),
        UNIT_TEST(wrong_sources_are_refused),
        UNIT_TEST(wrong_settings_are_refused),
        UNIT_TEST(each_launch_has_its_kernel_and_shape),
        UNIT_TEST(wrong_launches_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
