/* What `ktune report` and `ktune clear` make of programs' usage and of automatic rules. */
#include "policy/base/hash.h"
#include "policy/match.h"
#include "preload/cache/build_inputs.h"
#include "preload/cache/listing.h"
#include "preload/cli/commands.h"
#include "preload/common/demangle.h"
#include "preload/common/options.h"
#include "tests/unit/support/child.h"
#include "tests/unit/support/load.h"

#include <stdlib.h>
#include <unistd.h>

#define BLUR "_Z4blurILi4EEvPf"
#define RECOMPILED                                                                                 \
    "\"winner\":\"recompile\",\"params\":{\"plan\":\"no_alias\"},\"recompiled\":[{}],"             \
    "\"original_us\":40.0,\"winner_us\":10.0"
#define RESHAPED "\"winner\":\"reshape\",\"original_us\":30.0,\"winner_us\":20.0"
#define KEPT "\"winner\":\"original\",\"original_us\":10.0,\"winner_us\":10.0"

#define USAGE_FILE "cache/usage/000000000000000a.json"
#define AUTO "\"rule\":\"auto\",\"automatic\":true"

static const char usage[] =
    "{\"format\":1,\"program\":\"app\",\"runs\":3,\"gpu_ms\":500.0,\"saved_ms\":500.0,"
    "\"spent_ms\":2.0,\"total_gpu_ms\":2000.0,\"total_saved_ms\":1000.0,\"total_spent_ms\":40.0,"
    "\"total_tuning_ms\":3000.0,\"kernels\":["
    "{\"symbol\":\"" BLUR "\"," AUTO ",\"share\":0.75,\"run_ms\":250.0,\"saved_ms\":500.0,"
    "\"last_run\":3},"
    "{\"symbol\":\"copy\"," AUTO ",\"share\":0.2,\"run_ms\":200.0,\"reason\":\"too short\","
    "\"last_run\":3},"
    "{\"symbol\":\"earlier\"," AUTO ",\"share\":0.9,\"last_run\":2}]}";

static int run_command(const void *line)
{
    char *argv[8] = {0};
    int argc = 0;
    for (char *rest = unit_defer(free, strdup(line)); rest;)
        argv[argc++] = strsep(&rest, " ");
    /* The options look for them beside the test program. */
    ((struct options *)options_get())->places.shipped = unit_path("shipped");
    return (text_after(line, "clear") ? command_clear : command_report)(argc, argv);
}

static struct child ktune(const char *line)
{
    return child_run("KTUNE_CACHE_DIR=cache", run_command, line);
}

static const char *output_of(const char *line)
{
    struct child child = ktune(line);
    assert_string_equal(child.errors, "");
    assert_int_equal(child.status, 0);
    return child.output;
}

static void assert_fails(const char *line, int status, const char *message)
{
    struct child child = ktune(line);
    unit_assert_contains(child.errors, message);
    assert_string_equal(child.output, "");
    assert_int_equal(child.status, status);
}

/* Its first rule is that of another shipped policy, and its second is the shared one. */
static const struct rule *install_auto(void)
{
    unit_write("shipped/family/ktune.yaml", "kernels: {match: rows, variants: {block: 64}}");
    unit_write("shipped/auto/last.yaml",
               "{automatic: true, kernels: {name: auto, match: '*', variants: {recompile: all}}}");
    unit_write("shipped/auto/ktune.yaml",
               "{automatic: true, include: [../family/ktune.yaml, last.yaml]}");
    return load_list("auto")->rules;
}

static void store(const struct rule *rule, const char *symbol, const char *key, const char *rest)
{
    struct cache_key place = {.gpu = "GPU", .rule = rule};
    assert_int_equal(source_hash(rule, &place.sources, &(struct error){0}), 0);
    json_object *record = record_parse(
        unit_format("{\"format\":1,\"gpu\":\"GPU\",\"rule\":\"%s\",\"policy\":\"%s\",\"symbol\":"
                    "\"%s\",\"key\":\"%s\",%s}",
                    rule->name, rule->file, symbol, key, rest));
    assert_non_null(record);
    record_put_hash(record, "checksum", cache_checksum(record));
    unit_write(unit_format("cache/decisions/" HASH_FORMAT "/" HASH_FORMAT ".json",
                           cache_folder(&place, false), hash_text(hash_text(0, symbol), key)),
               record_print(record));
    json_object_put(record);
}

static void a_report_begins_with_the_latest_run(void **state)
{
    (void)state;
    unit_write(USAGE_FILE, usage);
    assert_non_null(text_after(
        output_of("report"),
        "program: app, 3 runs, the latest at date unknown\n"
        "   75.0%  blur<4>: 3.00x as fast, which saved 500 ms\n"
        "   20.0%  copy: too short\n"
        "  latest run: the kernels took 500 ms; tuning saved 500 ms and cost 2.00 ms\n"
        "  all runs: the kernels took 2.00 s; tuning saved 1.00 s and cost 40.0 ms; the tuner "
        "worked for 3.00 s\n\nNo decisions in "));
    const char *json = output_of("report --json");
    unit_assert_contains(json, "\"total\":{\"gpu_ms\":2000.000,\"saved_ms\":1000.000,");
    unit_assert_contains(json, "\"saved_ms\":500.000,\"gain\":3.000},{\"kernel\":\"copy\"");
    unit_assert_contains(json, "\"reason\":\"too short\"}]}],\"decisions\":[]");
    const char *page = output_of("report --html -");
    unit_assert_contains(page, "blur&#60;4&#62;<td class=number>75.0%");
    unit_assert_contains(page, "<b>All runs:</b> the kernels took 2.00 s");
}

static void damaged_usage_does_no_harm(void **state)
{
    (void)state;
    unit_write("cache/usage/000000000000000b.json", "{\"format\":1,\"prog");
    unit_write(
        USAGE_FILE,
        "{\"format\":1,\"program\":\"<i>\\u001b\",\"runs\":-4,\"time_s\":9223372036854775807,"
        "\"gpu_ms\":1e999,\"saved_ms\":-3.0,\"spent_ms\":1e300,\"kernels\":[7,null,"
        "{\"symbol\":\"a\\u001b\",\"share\":9.0,\"run_ms\":1e-300,\"saved_ms\":1e11},"
        "{\"symbol\":\"b\",\"share\":-1.0,\"launches\":-1,\"reason\":\"<i>\\u001b\"}]}");
    const char *text = output_of("report");
    unit_assert_contains(text, "program: <i> , 0 runs, the latest at date unknown\n"
                               "  100.0%  a : it gained nothing\n"
                               "    0.0%  b: <i> \n"
                               "  latest run: the kernels took 0.00 us; tuning saved nothing and "
                               "cost nothing\n");
    unit_assert_contains(text, "Left out: 1 damaged file");
    assert_null(strstr(output_of("report --html -"), "<i>"));
    json_object *record = record_parse(output_of("report --json"));
    assert_int_equal(record_length(record_get(record, "programs")), 1);
    json_object_put(record);
    unit_assert_contains(output_of("clear"), "\nForgot the GPU time of 2 programs\n");
}

static void a_rule_that_an_automatic_policy_includes_is_not_outdated(void **state)
{
    (void)state;
    unit_write("own.yaml", "kernels: {match: own, variants: {block: 64}}");
    unit_write("top.yaml", "{automatic: true, include: own.yaml}");
    store(install_auto(), "rows", "a", RESHAPED);
    store(load_list("top.yaml")->rules, "own", "a", RESHAPED);
    const char *json = output_of("report --json");
    unit_assert_contains(json, "\"kernel\":\"own\",\"automatic\":true");
    unit_assert_contains(json, "\"kernel\":\"rows\",\"automatic\":true");
    unit_assert_contains(json, "\"outdated_left_out\":0");
    unit_write("own.yaml", "kernels: {match: own, variants: {block: 32}}");
    unit_assert_contains(output_of("report --json"), "\"outdated_left_out\":1");
}

static void decisions_of_the_shared_rule_go_by_their_kernels(void **state)
{
    (void)state;
    const struct rule *shared = install_auto() + 1;
    store(shared, BLUR, "a", RECOMPILED ",\"interim\":true");
    store(shared, "copy", "all keys", "\"declined\":\"it has no PTX\"");
    const char *text = output_of("report");
    unit_assert_contains(text, "\nauto: blur<4> [a]\n");
    unit_assert_contains(text, "its search was not finished");
    unit_assert_contains(text, "\nauto: copy [all keys]\n");
    unit_assert_contains(text, "This decline is kept until `ktune clear`");
    unit_assert_contains(output_of("report --json"), "\"interim\":true");
    assert_fails("report --source copy", 1, "the kernel 'copy' has no recompiled winner");
    assert_fails("clear *", 1, "nothing for a rule '*'");
    unit_assert_contains(output_of("clear blur"), "Removed 1 decision,");
    assert_fails("clear blur<4>", 1, "nothing for a rule");
    unit_assert_contains(output_of("clear copy"), "Removed 1 decision,");
}

static void usage_goes_with_all_decisions_or_with_those_of_its_automatic_rule(void **state)
{
    (void)state;
    const struct rule *rules = install_auto();
    const char *path = unit_write(USAGE_FILE, usage);
    assert_int_equal(cache_size(unit_path("cache")), strlen(usage));
    const char *foreign = unit_write("cache/usage/000000000000000b.json", "{\"mine\":1}");
    store(&rules[0], "rows", "a", RESHAPED);
    store(&rules[1], BLUR, "a", RECOMPILED);
    output_of("clear rows");
    output_of("clear blur");
    output_of("clear --older-than 1d");
    assert_int_equal(access(path, F_OK), 0);
    unit_assert_contains(output_of("clear auto"), "\nForgot the GPU time of 1 program\n");
    unit_write(USAGE_FILE, usage);
    unit_assert_contains(output_of("clear"), "Removed 0 decisions, 0 notes and 0 compiled kernels");
    assert_int_equal(access(path, F_OK), -1);
    assert_int_equal(access(foreign, F_OK), 0);
}

static size_t count_takers(const struct policy *policy, const char *symbol)
{
    struct kernel_names *names = demangle_names(symbol);
    size_t count = 0;
    for (size_t i = 0; i < policy->rule_count; i++)
        count += match_rule(&policy->rules[i], names);
    kernel_names_free(names);
    return count;
}

static void the_policy_takes_just_the_kernels_that_gained(void **state)
{
    (void)state;
    static const char *const winners[] = {BLUR, "_Z3addPf", "_Z3runIZ4mainEUliE_EvT_", "null",
                                          "rows"};
    static const char *const others[] = {"_Z4blurILi8EEvPf", "_Z3addPi", "copy", "fill", "own"};
    const struct rule *rules = install_auto();
    unit_write(USAGE_FILE, usage);
    unit_write("own.yaml", "kernels: {match: own, variants: {recompile: all}}");
    for (size_t i = 0; i < COUNT_OF(winners) - 1; i++) {
        store(&rules[1], winners[i], "a", RECOMPILED);
        store(&rules[1], winners[i], "b", RECOMPILED);
        store(&rules[1], others[i], "a", KEPT);
    }
    store(&rules[0], "rows", "a", RESHAPED);
    store(load_list("own.yaml")->rules, "own", "a", RECOMPILED);
    const char *text = output_of("report --policy-out -");
    unit_assert_contains(text, "\ninclude: [family]\n\nkernels:\n  # blur<4>\n"
                               "  # 75.0% of the GPU time of app.\n"
                               "  # 3.00x as fast in the latest run.\n"
                               "  - match: 'blur<4>'\n    variants:\n      - recompile: all\n");
    unit_assert_contains(text, "  # 4.00x as fast in the trials.\n  - match: _Z3addPf\n");
    const struct policy *policy = load_text(text);
    for (size_t i = 0; i < COUNT_OF(winners); i++) {
        assert_int_equal(count_takers(policy, winners[i]), 1);
        assert_int_equal(count_takers(policy, others[i]), 0);
        assert_false(policy->rules[i].is_automatic);
    }
}

static void a_policy_is_written_only_where_that_is_wanted_and_possible(void **state)
{
    (void)state;
    const struct rule *rules = install_auto();
    store(&rules[1], "copy", "a", KEPT);
    assert_fails("report --policy-out kept.yaml", 1, "there is no policy to write: no automatic");
    assert_int_equal(access(unit_path("kept.yaml"), F_OK), -1);
    store(&rules[0], "rows", "a", RESHAPED);
    const char *path = unit_write("kept.yaml", "# mine");
    assert_fails("report --policy-out kept.yaml", 1, "kept.yaml exists; give --force");
    assert_string_equal(unit_read(path), "# mine");
    output_of("report --policy-out kept.yaml -f");
    assert_string_equal(load_names(load_list("kept.yaml")), "rows");
    assert_fails("report --policy-out - --json", 2, "goes with none of");
    assert_fails("report --force", 2, "only with --policy-out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_report_begins_with_the_latest_run),
        UNIT_TEST(damaged_usage_does_no_harm),
        UNIT_TEST(a_rule_that_an_automatic_policy_includes_is_not_outdated),
        UNIT_TEST(decisions_of_the_shared_rule_go_by_their_kernels),
        UNIT_TEST(usage_goes_with_all_decisions_or_with_those_of_its_automatic_rule),
        UNIT_TEST(the_policy_takes_just_the_kernels_that_gained),
        UNIT_TEST(a_policy_is_written_only_where_that_is_wanted_and_possible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
