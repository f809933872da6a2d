#include "policy/match.h"
#include "preload/common/demangle.h"
#include "tests/unit/support/load.h"

#include <stdlib.h>

#define BLUR "_ZN3img4blurIfLj4EEEvPT_i" /* void img::blur<float, 4u>(float*, int) */
#define FLAGS "_Z4copyILb1ELs2EEvv"      /* void copy<true, (short)2>() */
#define HIDDEN "_ZN12_GLOBAL__N_14fillEPfi"
#define NESTED "_ZN2at6native6kernelILi4ENS0_3AddIfEEEEviT0_"

static void release(void *names)
{
    kernel_names_free(names);
}

static const struct kernel_names *names_of(const char *symbol)
{
    return unit_defer(release, kernel_names_new(symbol, unit_keep(demangle(symbol))));
}

static void assert_matches(const char *const (*rows)[2], size_t count, bool expected)
{
    for (size_t i = 0; i < count; i++)
        if (match_pattern(rows[i][1], names_of(rows[i][0])) != expected)
            unit_fail("%s should%s match %s", rows[i][1], expected ? "" : " not", rows[i][0]);
}

static void every_form_of_a_name_matches(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"saxpy", "saxpy"},
        {BLUR, BLUR},
        {BLUR, "blur"},
        {BLUR, "img::blur"},
        {BLUR, "blur<float, 4u>"},
        {BLUR, "img::blur<float, 4u>"},
        {BLUR, "void img::blur<float, 4u>(float*, int)"},
        {HIDDEN, "fill"},
        {HIDDEN, "fill(float*, int)"},
        {HIDDEN, "(anonymous namespace)::fill"},
        {NESTED, "kernel"},
        {NESTED, "at::native::kernel<4, at::native::Add<float>>"},
    };
    assert_matches(rows, COUNT_OF(rows), true);
}

static void spaces_suffixes_and_casts_do_not_count(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {BLUR, "blur<float,4>"},
        {BLUR, "blur < float , 4UL >"},
        {FLAGS, "copy<true, 2>"},
        {FLAGS, "copy<(bool)1, (short)2>"},
    };
    assert_matches(rows, COUNT_OF(rows), true);
}

static void wildcards_stand_for_any_text(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"saxpy", "*"},       {"saxpy", "?axpy"}, {"saxpy", "saxpy**"},     {"aab_ab", "*ab"},
        {BLUR, "blur<*, 4>"}, {BLUR, "img::*"},   {NESTED, "*Add<float>*"}, {"gemm_4u_nt", "*4u*"},
    };
    assert_matches(rows, COUNT_OF(rows), true);
}

static void a_pattern_must_cover_a_whole_form(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"saxpy", "axpy"},         {"saxpy", "sax"},      {"saxpy", "SAXPY"},
        {"saxpy", "saxpy?"},       {BLUR, "img"},         {BLUR, "blur<float>"},
        {BLUR, "blur<double, 4>"}, {BLUR, "other::blur"}, {FLAGS, "copy<false, 2>"},
        {NESTED, "Add"},           {"gemm_4_nt", "*4u*"},
    };
    assert_matches(rows, COUNT_OF(rows), false);
}

static void long_names_and_many_stars_are_matched_quickly(void **state)
{
    (void)state;
    const struct kernel_names *names = names_of(unit_repeat("a", 5000));
    assert_true(match_pattern(unit_repeat("*a", 500), names));
    assert_false(match_pattern(unit_format("%sb", unit_repeat("*a", 500)), names));
}

static void plain_and_instance_names_are_as_in_the_source(void **state)
{
    (void)state;
    static const char *const rows[][3] = {
        {"saxpy", "saxpy", "saxpy"},
        {"f", "f", "f"},
        {"_Znonsense", "_Znonsense", "_Znonsense"},
        {BLUR, "blur", "blur<float, 4u>"},
        {HIDDEN, "fill", "fill"},
        {"_Z4nameB5cxx11v", "name", "name"},
        {"_Z3runIZ4mainEUliE_EvT_", "run", "run<main::{lambda(int)#1}>"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_string_equal(kernel_names_plain(names_of(rows[i][0])), rows[i][1]);
        assert_string_equal(kernel_names_instance(names_of(rows[i][0])), rows[i][2]);
    }
}

static void a_rule_matches_by_any_of_its_patterns(void **state)
{
    (void)state;
    static const char *const lists[] = {"match: [blur<float, 4>, saxpy]",
                                        "match: saxpy, blur<float, 4>",
                                        "match:\n- '*<float, 4>'\n- sax*"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const struct rule *rule = load_rule(lists[i]);
        assert_int_equal(rule->pattern_count, 2);
        assert_true(match_rule(rule, names_of(BLUR)));
        assert_true(match_rule(rule, names_of("saxpy")));
        assert_false(match_rule(rule, names_of(HIDDEN)));
    }
}

static void a_comma_beside_a_wildcard_belongs_to_the_pattern(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("match: blur*float, 4*");
    assert_int_equal(rule->pattern_count, 1);
    assert_true(match_rule(rule, names_of(BLUR)));
}

/* Gives how many rules match. */
static size_t assert_index_agrees(const struct policy *policy, const struct pattern_index *index,
                                  bool (*matches)(const struct rule *, const struct kernel_names *),
                                  const char *symbol)
{
    const struct kernel_names *names = names_of(symbol);
    struct rule_list found = {0};
    assert_int_equal(match_find_rules(index, names, &found), 0);
    if (found.count)
        unit_defer(free, found.items);
    size_t count = 0;
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct rule *rule = &policy->rules[i];
        if (matches(rule, names) && (count == found.count || found.items[count++] != rule))
            unit_fail("the index misses %s for %s", rule->name, symbol);
    }
    assert_int_equal(count, found.count);
    return count;
}

static void the_index_finds_what_a_plain_search_finds(void **state)
{
    (void)state;
    const char *stem = unit_repeat("a", 254);
    const char *symbols[] = {BLUR,
                             FLAGS,
                             HIDDEN,
                             NESTED,
                             "k1",
                             "k12",
                             "k123",
                             "other",
                             stem,
                             unit_format("%sb", stem),
                             unit_format("%sbc", stem),
                             unit_format("%sbd", stem)};
    const char *patterns[] = {"*",
                              "blur",
                              "img :: blur<float, 4u>",
                              "blur<*>",
                              "b?ur",
                              "*::blur",
                              "void img::blur<float, 4>(float*, int)",
                              "copy<(bool)1, 2>",
                              "copy<(int*)1*",
                              "fill",
                              "(anonymous namespace)::fill",
                              "at::*Add*",
                              "_Z*",
                              NESTED,
                              "k1",
                              "k1*",
                              "k1?",
                              "k12",
                              "k",
                              "absent",
                              stem,
                              unit_format("%sb", stem),
                              unit_format("%sbc", stem),
                              unit_format("%sb?", stem)};
    struct text_builder text = {0};
    text_append_format(&text, "kernels:\n");
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        for (size_t j = 0; j < COUNT_OF(patterns); j++)
            text_append_format(&text, "- {match: ['%s', '%s'], resembles: ['%s'], variants: []}\n",
                               patterns[i], patterns[j], patterns[j]);
    const struct policy *policy = load_text(unit_keep(text_finish(&text)));
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        assert_in_range(assert_index_agrees(policy, policy->patterns, match_rule, symbols[i]), 1,
                        policy->rule_count - 1);
        assert_index_agrees(policy, policy->lookalikes, match_lookalike, symbols[i]);
    }
}

static void the_index_finds_one_rule_among_thousands(void **state)
{
    (void)state;
    const struct policy *policy =
        load_text(unit_format("kernels:\n%s", unit_repeat("- {match: k#, variants: []}\n", 16000)));
    assert_int_equal(assert_index_agrees(policy, policy->patterns, match_rule, "k1234"), 1);
    assert_int_equal(assert_index_agrees(policy, policy->patterns, match_rule, "k16001"), 0);
    assert_int_equal(assert_index_agrees(policy, policy->lookalikes, match_lookalike, "k1"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_form_of_a_name_matches),
        UNIT_TEST(spaces_suffixes_and_casts_do_not_count),
        UNIT_TEST(wildcards_stand_for_any_text),
        UNIT_TEST(a_pattern_must_cover_a_whole_form),
        UNIT_TEST(long_names_and_many_stars_are_matched_quickly),
        UNIT_TEST(plain_and_instance_names_are_as_in_the_source),
        UNIT_TEST(a_rule_matches_by_any_of_its_patterns),
        UNIT_TEST(the_index_finds_what_a_plain_search_finds),
        UNIT_TEST(the_index_finds_one_rule_among_thousands),
        UNIT_TEST(a_comma_beside_a_wildcard_belongs_to_the_pattern),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
