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

static const char *summary_of(const char *events)
{
    json_object *record =
        record_parse(unit_format("{\"all\":[%.*s]}", (int)strlen(events) - 1, events));
    assert_non_null(record);
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    summary_print(stream, record_get(record, "all"));
    fclose(stream);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(winners_come_first_under_names_that_tell_kernels_apart),
        UNIT_TEST(a_key_counts_once_however_often_it_is_decided),
        UNIT_TEST(a_kernel_has_one_line_for_all_its_keys),
        UNIT_TEST(many_kernels_without_a_gain_hide_no_winner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
