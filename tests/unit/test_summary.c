/* The summary at the end of `ktune run`. */
#include "preload/cli/run/summary.h"
#include "tests/unit/support/unit.h"

#include <stdio.h>

#define EVENT(event, rule, kernel, key, rest)                                                      \
    "{\"event\":\"" event "\",\"rule\":\"" rule "\",\"kernel\":\"" kernel "\",\"key\":\"" key      \
    "\"," rest "},"
#define TIMES(original, winner)                                                                    \
    "\"original_us\":" #original ".0,\"winner_us\":" #winner ".0,\"tuning_ms\":500.0"
#define PLAN(plan, original, winner)                                                               \
    "\"winner\":\"recompile\",\"params\":{\"plan\":\"" plan "\"}," TIMES(original, winner)
#define KEPT "\"winner\":\"original\"," TIMES(10, 10)
#define REASON "\"detail\":\"no memory\""

#define USAGE(gpu, saved, kernels)                                                                 \
    "{\"event\":\"usage\",\"usage\":{\"format\":1,\"program\":\"app\",\"runs\":1,\"gpu_ms\":" #gpu \
    ",\"saved_ms\":" #saved ",\"spent_ms\":20.0,\"kernels\":[" kernels "{}]}},"
#define USED(symbol, share, run, rest)                                                             \
    "{\"symbol\":\"" symbol "\",\"share\":" #share ",\"run_ms\":" #run "," rest "},"
#define AUTO "\"rule\":\"auto\",\"automatic\":true,"
#define SAVED(ms) AUTO "\"saved_ms\":" #ms
#define BECAUSE(reason) AUTO "\"reason\":\"" reason "\""

static const char *summary_of(const char *events)
{
    json_object *record =
        record_parse(unit_format("{\"all\":[%.*s]}", (int)strlen(events) - 1, events));
    assert_non_null(record);
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    bool has_printed = summary_print(stream, record_get(record, "all"));
    fclose(stream);
    assert_int_equal(has_printed, size > 0);
    json_object_put(record);
    return unit_keep(text);
}

static void winners_come_first_under_names_that_tell_kernels_apart(void **state)
{
    (void)state;
    const char *events = unit_format(
        "%s%s%s%s", EVENT("declined", "*", "fill(float*)", "a", REASON),
        EVENT("cached", "mine", "copy(float*)", "a", KEPT),
        EVENT("tuned", "*", "void each<main::{lambda(int)#1}>(int)", "a", PLAN("no_alias", 20, 10)),
        EVENT("tuned", "*", "void each<main::{lambda(int)#2}>(int)", "a",
              PLAN("block=32x4", 40, 10)));
    assert_string_equal(
        summary_of(events),
        "ktune: 2 keys tuned in 1.00 s, 1 from the cache, 1 not tuned\n"
        "ktune:   each<main::{lambda#2}>: recompile (block=32x4), 4.00x (40.0 us to 10.0 us)\n"
        "ktune:   each<main::{lambda#1}>: recompile (no_alias), 2.00x (20.0 us to 10.0 us)\n"
        "ktune:   mine: the original stays, from the cache\n"
        "ktune:   fill: not tuned: no memory\n");
}

static void a_key_counts_once_however_often_it_is_decided(void **state)
{
    (void)state;
    const char *events =
        unit_format("%s%s%s%s", EVENT("tuned", "k", "k", "a", PLAN("constants", 40, 10)),
                    EVENT("cached", "k", "k", "a", PLAN("constants", 40, 10)),
                    EVENT("tuned", "k", "k", "a changing=4", PLAN("no_alias", 40, 20)),
                    EVENT("declined", "k", "k", "a changing=4,grid", REASON));
    assert_string_equal(summary_of(events),
                        "ktune: 1 key tuned in 1.00 s, 0 from the cache, 0 not tuned\n"
                        "ktune:   k: recompile (no_alias), 2.00x (40.0 us to 20.0 us)\n");
}

static void a_kernel_has_one_line_for_all_its_keys(void **state)
{
    (void)state;
    const char *events =
        unit_format("%s%s%s", EVENT("tuned", "k", "k", "a", PLAN("constants", 40, 10)),
                    EVENT("tuned", "k", "k", "b", PLAN("no_alias", 60, 30)),
                    EVENT("tuned", "k", "k", "c", KEPT));
    unit_assert_contains(summary_of(events), "not tuned\nktune:   k: recompile (no_alias), 2.00x "
                                             "(60.0 us to 30.0 us); 2 of 3 keys gained\n");
}

static void many_kernels_without_a_gain_hide_no_winner(void **state)
{
    (void)state;
    const char *text =
        summary_of(unit_format("%s%s", unit_repeat(EVENT("tuned", "*", "k#", "a", KEPT), 32),
                               EVENT("tuned", "*", "last", "a", PLAN("no_alias", 20, 10))));
    unit_assert_contains(text, "not tuned\nktune:   last: recompile");
    unit_assert_contains(text, "k8: the original stays\nktune:   and 24 more kernels, of which 0 ");
}

static void hot_kernels_have_their_share_and_a_gain_or_a_reason(void **state)
{
    (void)state;
    const char *events =
        unit_format("%s%s%s", EVENT("tuned", "auto", "blur(float*)", "a", PLAN("no_alias", 40, 10)),
                    EVENT("declined", "auto", "cold", "a", REASON),
                    USAGE(500.0, 500.0,
                          USED("copy", 0.2, 200.0, BECAUSE("no candidate was faster"))
                              USED("_Z4blurPf", 0.75, 250.0, SAVED(500.0))));
    assert_string_equal(summary_of(events),
                        "ktune: the kernels took 500 ms; tuning saved 500 ms and cost 20.0 ms\n"
                        "ktune:   75.0%  blur: 3.00x as fast, with recompile (no_alias)\n"
                        "ktune:   20.0%  copy: no candidate was faster\n");
}

static void ranks_are_added_up(void **state)
{
    (void)state;
    const char *events = unit_format(
        "%s%s%s",
        USAGE(200.0, 100.0,
              USED("a", 0.5, 50.0, SAVED(100.0)) USED("b", 0.5, 150.0, BECAUSE("long"))),
        USAGE(0.0, 0.0, ""),
        USAGE(100.0, 0.0,
              USED("a", 0.9, 90.0, BECAUSE("late")) USED("b", 0.1, 10.0, BECAUSE("short"))));
    assert_string_equal(
        summary_of(events),
        "ktune: in 2 processes, the kernels took 300 ms; tuning saved 100 ms and cost 40.0 ms\n"
        "ktune:   60.0%  a: 1.71x as fast\n"
        "ktune:   40.0%  b: long\n");
}

static void kernels_of_other_rules_are_listed_once(void **state)
{
    (void)state;
    const char *events = unit_format(
        "%s%s%s%s", EVENT("tuned", "mine", "hot", "a", PLAN("no_alias", 20, 10)),
        EVENT("cached", "rare", "cold", "a", KEPT), EVENT("tuned", "auto", "other", "a", KEPT),
        USAGE(100.0, 0.0,
              USED("hot", 0.6, 60.0, "\"rule\":\"mine\"") USED("other", 0.4, 40.0, BECAUSE("no"))));
    assert_string_equal(summary_of(events),
                        "ktune: 1 key tuned in 500 ms, 1 from the cache, 0 not tuned\n"
                        "ktune:   rare: the original stays, from the cache\n"
                        "ktune: the kernels took 100 ms; tuning saved nothing and cost 20.0 ms\n"
                        "ktune:   60.0%  mine: recompile (no_alias), 2.00x (20.0 us to 10.0 us)\n"
                        "ktune:   40.0%  other: no\n");
}

static void without_a_usage_the_decisions_name_their_kernels(void **state)
{
    (void)state;
    const char *events =
        unit_format("%s%s", EVENT("tuned", "auto", "k", "a", PLAN("first", 40, 20)),
                    EVENT("tuned", "auto", "k", "a", PLAN("final", 40, 10)));
    assert_string_equal(summary_of(events),
                        "ktune: 1 key tuned in 500 ms, 0 from the cache, 0 not tuned\n"
                        "ktune:   k: recompile (final), 4.00x (40.0 us to 10.0 us)\n");
    assert_string_equal(summary_of(USAGE(0.0, 0.0, "")), "");
}

static void a_withdrawn_winner_is_no_gain(void **state)
{
    (void)state;
    const char *events =
        unit_format("%s%s%s", EVENT("tuned", "mine", "k(int)", "a", PLAN("no_alias", 40, 10)),
                    EVENT("withdrawn", "mine", "k(int)", "a", "\"detail\":\"it was\\u001bwrong\""),
                    EVENT("cached", "mine", "k(int)", "a", PLAN("no_alias", 40, 10)));
    assert_string_equal(summary_of(events),
                        "ktune: 1 key tuned in 500 ms, 0 from the cache, 0 not tuned\n"
                        "ktune:   mine: the original runs again\n"
                        "ktune: a winner for k was withdrawn: it was wrong\n");
    const char *cold = unit_format("%s%s", EVENT("withdrawn", "auto", "k", "a", REASON),
                                   USAGE(9.0, 0.0, USED("other", 1.0, 9.0, BECAUSE("no"))));
    unit_assert_contains(summary_of(cold), "no\nktune: a winner for k was withdrawn: no memory\n");
}

static void many_hot_kernels_without_a_gain_hide_no_gain(void **state)
{
    (void)state;
    const char *kernels = unit_repeat(USED("k#", 0.03, 3.0, BECAUSE("no")), 30);
    const char *text = summary_of(
        unit_format(USAGE(100.0, 1.0, "%s" USED("last", 0.02, 1.0, SAVED(1.0))), kernels));
    unit_assert_contains(text, "last: 2.00x as fast\nktune:   and 22 more kernels, of which 0 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(winners_come_first_under_names_that_tell_kernels_apart),
        UNIT_TEST(a_key_counts_once_however_often_it_is_decided),
        UNIT_TEST(a_kernel_has_one_line_for_all_its_keys),
        UNIT_TEST(many_kernels_without_a_gain_hide_no_winner),
        UNIT_TEST(hot_kernels_have_their_share_and_a_gain_or_a_reason),
        UNIT_TEST(ranks_are_added_up),
        UNIT_TEST(kernels_of_other_rules_are_listed_once),
        UNIT_TEST(without_a_usage_the_decisions_name_their_kernels),
        UNIT_TEST(a_withdrawn_winner_is_no_gain),
        UNIT_TEST(many_hot_kernels_without_a_gain_hide_no_gain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
